//! What to do next, as a function of an observation, a memory and the time. It does no I/O.
//!
//! ```text
//! model ─> state ─> facts ─> sizing ─> policy ─> effects ─> diagnosis ─> report
//! ```
//!
//! Each uses only those to its left. `pass` runs them in that order. The controller stores the seats, conditional on the
//! resource's version, before it takes any of the plan's actions. `docs/architecture.md` lists the guarantees that follow.

mod diagnosis;
mod effects;
mod facts;
mod memory;
mod model;
mod pass;
mod policy;
mod report;
mod sizing;
mod state;
#[cfg(test)]
mod tests;

pub use self::model::{
    Action, AdditionalGroup, COMMITS_KEPT, Condition, Crowding, EncodedPlacement, FROZEN, FailingPod, Fallback, Gate,
    Life, Lookup, Note, Observation, Outcome, Pod, Reason, Refusal, RelayReport, ResetAnswer, ResetRequest, Resource,
    SidecarImage, SidecarStart, SidecarState, Size, Steering, SuccessorEvents, UNCHECKED, Workload, count,
    deadlines::UNCLAIMED_POD, most_nodes_are_lost, passed, some_of,
};
pub use self::pass::{Plan, plan};
pub use self::report::{ABORTED, BAD_RECORD, PartitionFigures, Report, evictable, is_pause};
pub use self::{effects::replicas::Rescale, memory::Memory, state::stable_revision};
