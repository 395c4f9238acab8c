//! What the operator decides and stores: the seats and the rollout. Each is a state machine with one transition function.
//!
//! A *seat* is one identity in the group, held by one pod at a time. Policies read the state and return proposals, and
//! only `Seats::apply` changes it.

mod rollout;
mod seat;
mod seat_machine;
mod seats;
mod status;

pub use self::rollout::{RolloutEvent, RolloutState};
pub use self::seat::{Seat, SeatState};
pub use self::seat_machine::{Proposal, SeatEvent};
pub use self::seats::{Doubt, Seats};
pub use self::status::{restore, stable_revision};
