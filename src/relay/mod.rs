//! The relay: a sidecar through which an unchanged app reaches Kafka, and which gives its consumers the seat's identity.
//!
//! `protocol` reads and rewrites bytes, and `seat` decides; neither has a socket or a clock. `connection` carries one
//! of the app's connections to a broker, `ports` gives each broker a local port, and `control` runs the server that
//! answers the kubelet and the operator. It all runs on one thread.

mod connection;
mod control;
mod log;
mod ports;
mod program;
pub(crate) mod protocol;
pub(crate) mod seat;
mod settings;
mod shared;
mod store;
mod upstream;

pub use program::main;
