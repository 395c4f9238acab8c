//! What the tests are written with: synchronous wrappers around kubectl, helm and `lab/lab`.
//!
//! A test starts with a [`Scene`]. Calls panic when a tool fails, except those named `try_…`.

pub mod broker;
pub mod cluster;
pub mod command;
pub mod consumer;
pub mod group;
pub mod journal;
pub mod network;
pub mod node;
pub mod objects;
pub mod operator;
pub mod prometheus;
pub mod protocols;
pub mod resource;
pub mod scene;
pub mod secured;
pub mod stock;
pub mod stock_pods;
pub mod topic;
pub mod volumes;
pub mod wait;

pub use consumer::Client;
pub use scene::Scene;
pub use wait::{ensure, eventually};
