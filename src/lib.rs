//! Evenkeel runs Kafka consumers on Kubernetes. The product is the `evenkeel` command; `docs/architecture.md` maps
//! the modules.

mod cli;
mod group;
mod kafka;

pub use cli::main;
