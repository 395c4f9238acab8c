//! Watches the cluster, carries out plans and holds the lease. It decides nothing.
//!
//! Each resource has a task of its own (`worker`), so that one that is broken or slow delays no other.

mod actions;
mod allowance;
pub mod budget;
mod claims;
mod config;
mod connections;
mod deployments;
mod dry_run;
mod events;
mod groups;
mod guests;
mod handovers;
pub mod history;
mod kubernetes;
mod latest;
mod leader;
mod lease;
mod limit_ranges;
mod operator;
mod pod_events;
pub mod pod_view;
mod pods;
mod reachability;
mod relays;
mod rivals;
mod secrets;
mod seed;
mod sidecar;
mod source;
mod store;
mod template;
mod template_ref;
#[cfg(test)]
mod tests;
mod turns;
mod watches;
mod worker;
mod workload;

pub use self::{
    leader::run,
    operator::{Operator, Options},
    secrets::read_secret,
    seed::operator_key,
};
