//! One consumer group: its coordinator, and the client library in each of its consumers.
//!
//! A heartbeat is an event only when the coordinator has news for it, so a group at rest costs nothing.

mod assign;
mod classic;
mod coordinator;
mod describe;
mod group;
mod kip848;
pub mod log;
mod reading;
mod steered;
mod steering;
mod work;

pub use self::group::{ClientId, Flavour, Kafka, Leave, Member, SESSION, Settings};
pub use self::reading::{Commits, Health, Hindrances, Mishap, Poison, Reading};
