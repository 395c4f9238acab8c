//! A small Kafka client that reads groups, removes members and writes first commits. It speaks to brokers 2.8 to 4.x.
//!
//! - `watch` is the interface, and `schedule` decides when each group is read.
//! - `round` reads a batch of groups through `coordinators`, `layout` and `logs`. `tracker` and `tails` turn the replies
//!   into snapshots. `admin` changes a group.
//! - `client` picks a `broker`. Its `connection`, which `secure` opens, carries the `messages`.
//! - `codec` is the wire format, which the relay uses too.
//! - `budget` limits the memory that replies may take, and `footprint` estimates it.

mod address;
mod admin;
mod broker;
mod budget;
mod client;
pub mod codec;
mod connection;
mod coordinators;
mod error;
mod footprint;
mod layout;
mod logs;
mod messages;
mod race;
mod round;
mod schedule;
mod secure;
mod tails;
#[cfg(test)]
mod tests;
mod tracker;
mod watch;
mod watched;

pub use address::{Address, Endpoint};
pub use budget::Budget;
pub use race::first_success;
pub use secure::{Dialer, Stream, explain_tls};
pub use watch::{Clusters, GroupWatch, read_once};
