//! Which member is whose, which are dead, and what they have been seen to do.

mod commits;
mod members;
mod shape;
mod sighting;

pub use self::{
    commits::Commits,
    members::{Membership, Own},
    shape::Shape,
    sighting::Sightings,
};
