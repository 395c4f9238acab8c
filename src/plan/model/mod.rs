//! What comes into the planner and what goes out, and its deadlines.

mod action;
mod calls;
mod condition;
pub mod deadlines;
mod observation;
mod pod;
mod steady;
mod words;

pub use self::{
    action::{Action, Note, Reason, Size, Step, Witness},
    calls::{Calls, Outcome, Refusal},
    condition::{COMMITS_KEPT, Condition, FROZEN, UNCHECKED},
    deadlines::passed,
    observation::{AdditionalGroup, Fallback, Observation, Workload, fresh},
    pod::{Gate, Life, Pod},
    steady::Steady,
    words::{capitalised, count, some_of},
};
