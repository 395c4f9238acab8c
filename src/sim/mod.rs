//! Kafka and Kubernetes in virtual time, driving the real planner. `docs/simulator.md` says what is modelled.

mod app;
mod chance;
mod checks;
mod cluster;
mod kafka;
mod operator;
mod rollouts;
mod scaling;
mod script;
mod seeds;
mod tests;
mod time;
mod trace;
mod world;
