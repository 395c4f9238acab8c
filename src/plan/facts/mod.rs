//! What is true of the group. Each fact is worked out here once, and no policy but a reset of the offsets reads a snapshot.
//!
//! | Question | Answer |
//! |---|---|
//! | Is the group rebalancing? | `group` |
//! | Whose is this member, and does it still have a process? | `owner`, `members` and `untraced` |
//! | Is this partition being read? | `partitions`, from the timelines in `group::flow` |
//! | What state is this pod in? | `pods` |
//! | How many members does a pod have, and under which assignor? | `shape` |
//! | Can the partitions be placed, and who reads them now? | `layout` |
//! | Which partition holds the record that a consumer fails on? | `suspects` |
//! | Is this pod on a node that has just been lost? | `unresponsive` |
//! | Does a topic wait for a rebalance? | `unassigned` |

mod gather;
mod group;
mod layout;
mod members;
mod owner;
mod partitions;
mod pods;
mod shape;
mod suspects;
mod unassigned;
mod unresponsive;
mod untraced;

pub use self::gather::{FactMemory, Facts, MemberCapacity};
pub use self::group::GroupState;
pub use self::layout::{Layout, NotPlaced, Unit};
pub use self::members::Members;
pub use self::owner::{Death, SeatMember};
pub use self::partitions::Partitions;
pub use self::partitions::index;
pub use self::pods::{Fault, Loss, PodState};
pub use self::shape::Shape;
