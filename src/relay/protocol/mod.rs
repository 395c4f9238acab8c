//! The parts of Kafka's protocol that the relay reads or changes, as pure functions on top of `kafka::codec`.
//!
//! A frame comes without its length, and perhaps only its first part: a parser says `Truncated` until it has
//! what it needs, and the rest is streamed past it.

pub mod addresses;
pub mod assignment;
pub mod declared;
pub mod group;
pub mod hints;
pub mod join;
pub mod question;
pub mod reply;
pub mod request;
