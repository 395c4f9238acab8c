//! Metrics, health, and the live view of a group.

mod groups;
mod metrics;
mod server;
mod viewers;

pub use self::{
    groups::GroupSeries,
    metrics::Metrics,
    server::serve,
    viewers::{Requests, Viewers},
};
