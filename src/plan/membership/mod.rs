//! Which member is whose, which are dead, and what they have been seen to do.

mod commits;
mod death;
mod members;
mod shape;
mod sighting;
pub mod unassigned;

pub use self::members::{Membership, Own, Sightings};
pub use self::{commits::Commits, death::Death, shape::Count, shape::Shape};
