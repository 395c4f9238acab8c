//! Metrics and health.

mod groups;
mod metrics;
mod server;

pub use self::{groups::GroupSeries, metrics::Metrics, server::serve};
