//! The relay's decisions, with no socket and no clock: when a group request waits, is answered or passes, under which
//! id, which assignment a leader hands out, and when the pod has provably closed.
//!
//! ```text
//! waiting ── go ──> serving ── stop ──> stopping ── all have left, or SIGTERM ──> closed
//! joins are held    ids are added       leaves are kept back                     nothing passes
//! ```

pub mod assign;
#[cfg(test)]
mod assign_tests;
mod consumers;
mod decide;
mod state;
mod steering;
#[cfg(test)]
pub mod testing;
#[cfg(test)]
mod tests;

pub use self::{
    consumers::{ConnectionId, Time},
    decide::{Call, Step},
    state::{Flight, Proof, Record, Seat},
};
