//! Metrics, health, and the live view of a group.

mod groups;
mod health;
mod metrics;
mod server;
mod viewers;

pub use self::{
    groups::GroupSeries,
    health::Health,
    metrics::Metrics,
    server::{serve, serve_views},
    viewers::{Requests, Viewers},
};
