//! A cluster of one namespace, with no broker and no controller but ours.

mod cluster;
mod kubelet;
mod objects;
mod server;

pub use self::{
    cluster::{Cluster, GROUP, NAME, WRITE_STATUS, manual, wait},
    server::{ALWAYS, BUSY, CONFLICT, FORBIDDEN, Fault},
};
