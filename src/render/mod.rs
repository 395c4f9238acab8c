//! The pods and the status that a plan calls for. No I/O.

mod conditions;
mod pod;
mod status;
mod variables;

pub use self::{pod::pod, status::status};
