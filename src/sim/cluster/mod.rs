//! Kubernetes: the API server's pods, and what happens to them and to their nodes.

mod api_server;
mod deployment;
mod kubelet;
mod nodes;
pub mod pod;
mod relay;
pub mod reset;
pub mod resource;
pub mod sidecar;
mod state;
pub mod view;

pub use self::deployment::Deployment;
pub use self::state::{Cluster, GRACE, NODES, Node, Obstacle, Variant};
