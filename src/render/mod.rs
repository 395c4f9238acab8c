//! The pods and the status that a plan calls for. No I/O.

mod conditions;
mod frameworks;
mod gate;
mod list;
mod pod;
mod settings;
mod status;
mod variables;

pub use self::{
    gate::GateSettings,
    pod::{Mould, owner, pod},
    status::status,
};
