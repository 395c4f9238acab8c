//! Watches the cluster, holds the lease, and does the I/O around `step`, which makes the decisions.
//!
//! Each resource has a task of its own (`worker`), so that one that is broken or slow delays no other.

mod actions;
mod admission;
pub mod budget;
mod claims;
mod config;
mod events;
pub mod history;
mod kubernetes;
mod leader;
mod lease;
mod operator;
mod peers;
pub mod pod_view;
mod pods;
mod rate_limits;
mod references;
mod resets;
mod secrets;
mod seed;
mod sidecar;
mod sidecar_calls;
mod source;
mod store;
mod survey;
#[cfg(test)]
mod tests;
mod watches;
mod worker;
mod workload;

pub use self::{
    leader::run,
    operator::{Operator, Options},
    secrets::read_secret,
    seed::operator_key,
};
