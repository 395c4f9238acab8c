//! A *seat* is one identity in the group, held by one pod at a time. `machine` has the one function that changes it.

mod machine;
mod restore;
mod seats;

pub use self::machine::{Event, Proposal};
pub use self::restore::{restore, stable_revision};
pub use self::seats::{Doubt, Seats};
