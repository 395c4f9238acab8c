//! Evenkeel runs Kafka consumers on Kubernetes. The product is the `evenkeel` command; `docs/architecture.md` maps
//! the modules.

mod api;
mod cli;
mod controller;
mod group;
mod kafka;
mod plan;
mod render;
mod telemetry;
mod yaml;

pub use cli::main;
