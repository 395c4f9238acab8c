//! End-to-end tests. They run inside the lab, in parallel: `make e2e`, or see docs/lab.md.

// Outside `#[test]` functions too, a panic is how a test fails.
#![allow(clippy::unwrap_used)]

mod chart;
mod connecting;
mod coordinator;
mod disasters;
mod examples;
mod faults;
mod harness;
mod kinds;
mod lab;
mod lag;
mod pods;
mod reading;
mod resource;
mod revisions;
mod rollouts;
mod scaling;
mod sizing;
mod tenants;
mod warm;
mod warm_faults;
