//! The calls that the seats' states ask for. Each carries the precondition under which it is still right.

pub mod go;
pub mod holds;
pub mod members;
pub mod orphans;
pub mod pods;
pub mod replicas;
pub mod workload;
