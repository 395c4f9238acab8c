//! The operator: the real step, inside a model of the worker's loop in which every call can be late, lost or its last.

mod cache;
mod call;
mod effects;
pub mod snapshots;
mod state;
mod worker;

pub use self::state::{Operator, Planner};
