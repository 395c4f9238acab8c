//! Kafka's wire format, for both the operator and the relay. It does no I/O and uses only the standard library.
//!
//! `wire` has the primitive types, `api` the API keys and headers, and `code` the error codes. The other modules hold
//! the formats that both programs read or write. They borrow from the frame and allocate nothing, so each program
//! decides what to keep. A format that only one needs is in `kafka::messages` or `relay::protocol`.

mod api;
pub mod brokers;
mod code;
pub mod groups;
mod wire;

pub use api::{Api, Header};
pub use code::Code;
pub use wire::{Decoded, Edit, Fault, List, MAX_ENTRIES, Meter, Reader, Varint, Writer, utf8};
