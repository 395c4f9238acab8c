//! Metrics, health, and the live view of a group.

mod groups;
mod health;
mod metrics;
mod partitions;
mod server;
mod viewers;

pub use self::partitions::{PartitionSample, USUAL_PARTITION_LIMIT};
pub use self::{
    groups::{GroupSeries, unread_count},
    health::Health,
    metrics::Metrics,
    server::{routes, view_routes},
    viewers::{Requests, Viewers},
};
