//! What comes into the planner and what goes out, and its timeouts.

mod action;
mod calls;
pub mod deadlines;
mod messages;
mod observation;
mod pod;
mod reset;
mod sidecar;
mod since;
mod steering;

pub use self::action::{Action, FailingPod, Size, Step};
pub use self::calls::{Calls, Outcome, Refusal};
pub use self::deadlines::passed;
pub use self::messages::{COMMITS_KEPT, Condition, FROZEN, Note, Reason, UNCHECKED, capitalised, count, some_of};
pub use self::observation::{AdditionalGroup, Fallback, Observation, Resource, SuccessorEvents, Workload, fresh};
pub use self::pod::{Crowding, Gate, Life, Pod, SidecarImage, SidecarStart, most_nodes_are_lost};
pub use self::reset::{Lookup, ResetAnswer, ResetRequest};
pub use self::sidecar::{RelayConsumer, RelayReport, SidecarState};
pub use self::since::{Since, SinceByPod};
pub use self::steering::{EncodedPlacement, Steering};
