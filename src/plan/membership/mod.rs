//! Which member is whose, which are dead, and what they have been seen to do.

mod death;
mod members;
pub mod partitions;
mod shape;
mod sighting;
pub mod unassigned;

pub use self::members::{Membership, Own, Sightings};
pub use self::{death::Death, partitions::Partitions, shape::Count, shape::Shape};
