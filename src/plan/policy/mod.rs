//! What should happen to the seats and the rollout. Each policy reads the facts and returns proposals; none changes anything.

pub mod analysis;
pub mod batches;
pub mod canary;
pub mod evictions;
pub mod isolation;
pub mod placement;
pub mod pods;
pub mod recreate;
pub mod repair;
pub mod reset;
pub mod resize;
mod room;
pub mod sidecar_image;
pub mod volumes;
