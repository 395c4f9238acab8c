//! The relay between stock apps and real brokers, all as plain processes: `make relay`.

mod brokers;
mod clients;
#[path = "../../relay/process.rs"]
#[allow(dead_code, reason = "the tests that need no lab use the rest")]
mod process;
mod secured;
mod trial;
