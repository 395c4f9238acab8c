//! End-to-end tests. They run inside the lab, in parallel: `make e2e`, or see docs/lab.md.
//!
//! List each new module in tests/suites/suites.toml too.

// Outside `#[test]` functions too, a panic is how a test fails.
#![allow(clippy::unwrap_used)]

mod chart;
mod claims;
mod commands;
mod config;
mod connecting;
mod coordinator;
mod diagnosis;
mod disasters;
mod examples;
mod faults;
mod gitops;
mod harness;
mod health;
mod ipv6;
mod kinds;
mod lab;
mod lag;
mod manual;
mod moving;
mod nodes;
mod older_requests;
mod on_call;
mod placement;
mod plain_relay;
mod pods;
mod reading;
mod references;
mod relay;
mod release;
mod resource;
mod revisions;
mod rollback;
mod rollouts;
mod scaling;
mod sidecar_image;
mod sidecars;
mod signals;
mod sizing;
mod sleep;
mod surface;
mod template_ref;
mod tenants;
mod tour;
mod upgrade;
mod warm;
mod warm_faults;
mod watching;
