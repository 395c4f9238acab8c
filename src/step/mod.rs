//! Everything that the operator decides about one resource, as a function of its inputs, a memory and the time.
//!
//! ```text
//! gather ─> step ─> write the status ─> act
//! ```
//!
//! The controller and the simulator do the other three. The status write is conditional on the version of the resource
//! that was gathered, and the effects are carried out only if it succeeds. So a former leader, or one that saw an
//! outdated resource, changes nothing.

pub mod claims;
pub mod disruption_budget;
mod events;
mod inputs;
pub mod joined;
mod pass;
pub mod pods_of;
pub mod references;
pub mod revisions;
pub mod rivals;
#[cfg(test)]
mod tests;

#[cfg(test)]
pub use self::pass::step_with;
pub use self::{
    events::failure,
    inputs::{Inputs, expected_pods, needs_pod_list},
    pass::{BUSY_INTERVAL, Memory, StatusWrite, Step, step},
};

/// A change that a step asks for in an object that the resource owns.
#[derive(Debug, PartialEq)]
pub enum Write<K> {
    Create(Box<K>),
    /// It is conditional on the version that was read.
    Replace(Box<K>),
    /// It is conditional on the UID that was read.
    Delete(Box<K>),
}
