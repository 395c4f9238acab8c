//! Evenkeel runs Kafka consumers on Kubernetes. The product is the `evenkeel` command; `docs/architecture.md` maps
//! the modules.

mod api;
#[path = "gate/calls.rs"]
mod calls;
mod cli;
mod clock;
mod controller;
#[path = "gate/contract.rs"]
mod gate_contract;
mod group;
#[path = "gate/hold.rs"]
mod hold;
mod kafka;
mod plan;
mod relay;
mod relay_contract;
mod render;
mod sidecar;
#[cfg(test)]
mod sim;
#[allow(dead_code, unused_imports)]
mod step;
mod sync;
mod telemetry;
mod yaml;

pub use cli::main;
