//! One of the app's connections, and the one to a broker that stands behind it.
//!
//! `requests` passes frames up, with `groups` for those of the pod's groups, and `replies` passes them down. Kafka
//! answers in order, so a queue from one to the other says what each reply is.

mod budget;
mod carry;
mod context;
mod frames;
mod groups;
mod login;
mod memory;
mod replies;
mod requests;
mod sockets;
mod splice;
mod uplink;

pub use self::{
    carry::carry,
    context::{Context, Seen},
    memory::Memory,
    sockets::prepare_listener,
};
