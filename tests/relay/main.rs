//! The relay as a process, between this test as the app and this test as the broker. Another implementation of Kafka's
//! protocol writes and reads every message. `make relay` has the real clients and brokers.

#![allow(clippy::unwrap_used)]

mod control;
mod faults;
mod habits;
mod handover;
mod limits;
mod messages;
mod passing;
mod peers;
mod process;
mod report;
mod signing;
mod sockets;
mod versions;
