//! What should happen to the seats. Each policy reads them and proposes events; none changes anything.

pub mod analysis;
pub mod canary;
pub mod departures;
pub mod drain;
pub mod overstay;
pub mod pods;
pub mod recreate;
pub mod repair;
pub mod resize;
pub mod rollout;
mod room;
pub mod sidecar_image;
pub mod volumes;
