//! The calls that the seats' states ask for. Each carries the precondition under which it is still right.

pub mod dead_members;
pub mod pods;
pub mod replicas;
