//! What to do next, as a function of an observation, a memory and the time. It does no I/O.
//!
//! ```text
//! model ─> seat ─> membership ─> sizing ─> policy ─> effects ─> diagnosis ─> report
//! ```
//!
//! Each uses only those to its left. `pass` runs them in that order. The controller stores the seats, conditional on the
//! resource's version, before it takes any of the plan's actions. `docs/architecture.md` lists the guarantees that follow.

mod diagnosis;
mod effects;
mod membership;
mod memory;
mod model;
mod pass;
mod policy;
mod report;
mod rollout;
mod seat;
mod sizing;
#[cfg(test)]
mod tests;

#[cfg(test)]
pub use self::memory::Decided;
pub use self::model::{
    Action, AdditionalGroup, COMMITS_KEPT, Condition, Crowding, FROZEN, Fallback, Gate, Heard, Life, Note, Observation,
    Outcome, Pod, Reason, Refusal, RelayReport, SidecarImage, SidecarStart, Size, SuccessorEvents, UNCHECKED, Witness,
    Workload, count, deadlines::UNCLAIMED_POD, most_nodes_are_lost, passed, some_of,
};
pub use self::pass::{Plan, plan};
pub use self::report::{ABORTED, Report, evictable, is_pause};
pub use self::{effects::workload::Rescale, memory::Memory, seat::stable_revision};
