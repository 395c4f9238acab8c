//! Evenkeel runs Kafka consumers on Kubernetes. The product is the `evenkeel` command and the two sidecars,
//! `evenkeel-gate` and `evenkeel-relay`. The linker leaves in each program only what it calls, so the sidecars hold no
//! Kubernetes client. `docs/architecture.md` maps the modules.

mod api;
mod cli;
mod clock;
mod controller;
mod gate;
mod group;
mod kafka;
mod plan;
mod relay;
mod render;
mod sidecar;
#[cfg(test)]
mod sim;
mod step;
mod sync;
mod telemetry;
mod yaml;

pub use {cli::main, gate::main as gate_main, relay::main as relay_main};
