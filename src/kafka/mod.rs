//! A small Kafka client that reads groups, removes members and writes first commits. It speaks to brokers 2.8 to 4.x.
//!
//! From the top: `watch` is the interface, `schedule` decides when a group is read, `round` reads a batch (through
//! `coordinators`, `layout` and `logs`) and `tracker`, with `tails`, turns the answers into a snapshot. Under them, `client` picks a
//! `broker`, whose `connection` carries the `messages` once `secure` has opened it. Each round runs up a `tab` on
//! the `budget`, for its replies and for the `weight` of what it makes of them.

mod address;
mod backoff;
mod broker;
mod budget;
mod client;
pub mod codec;
mod commit;
mod connection;
mod coordinators;
mod error;
mod layout;
mod logs;
mod messages;
mod patiently;
mod race;
mod removal;
mod round;
mod schedule;
mod secure;
mod share_limit;
mod tab;
mod tails;
#[cfg(test)]
mod tests;
mod tracker;
mod watch;
mod watched;
mod weight;

pub use address::{Address, Endpoint};
pub use budget::Budget;
pub use race::first_success;
pub use secure::{Dialer, Stream, explain_tls};
pub use watch::{Clusters, GroupWatch, read_once};
