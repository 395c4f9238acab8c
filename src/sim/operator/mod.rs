//! The operator: the real planner, inside a copy of the worker's loop whose every call can be late, lost or its last.

mod admission;
mod cache;
mod call;
mod calls;
mod events;
mod pass;
pub mod snapshots;
mod state;
mod troubles;

pub use self::state::{Operator, Planner};
