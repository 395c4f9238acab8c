//! What comes into the planner and what goes out, and its deadlines.

mod action;
mod calls;
mod condition;
pub mod deadlines;
mod observation;
mod pod;
mod sidecar;
mod steady;
mod words;

pub use self::action::{Action, Note, Reason, Size, Step, Witness};
pub use self::calls::{Calls, Outcome, Refusal};
pub use self::condition::{COMMITS_KEPT, Condition, FROZEN, UNCHECKED};
pub use self::observation::{AdditionalGroup, Fallback, Observation, SuccessorEvents, Workload, fresh};
pub use self::pod::{Crowding, Gate, Life, Pod, SidecarImage, SidecarStart, most_nodes_are_lost};
pub use self::sidecar::*;
pub use self::words::{capitalised, count, some_of};
pub use self::{deadlines::passed, steady::Steady};
