//! The requests we send, and what we keep of their replies.

pub mod cluster;
pub mod commit;
pub mod describe;
pub mod fetch;
mod frame;
pub mod leave;
pub mod offsets;
pub mod sasl;
pub mod share;
pub mod streams;

use std::{ops::RangeInclusive, time::Duration};

pub use self::frame::{decode_frame, encode_frame};
use super::{
    code::Code,
    wire::{Decoded, Reader, Writer},
};

const CLIENT_ID: &str = "evenkeel";

pub struct Api {
    pub name: &'static str,
    pub key: i16,
    /// The versions we speak.
    pub versions: RangeInclusive<i16>,
}

pub trait Request: Send + Sync {
    const API: Api;
    /// The first version with compact lengths and tagged fields.
    const FLEXIBLE_SINCE: i16 = 0;
    type Reply: Send;

    /// Writes the body, up to its closing tagged fields.
    fn encode(&self, out: &mut Writer, version: i16);

    /// Reads the body as far as it is of use.
    fn decode(&self, reader: &mut Reader, version: i16) -> Decoded<Self::Reply>;
}

/// Each group's id, and its answer or error.
pub type PerGroup<T> = Vec<(String, Result<T, Code>)>;

/// A request that asks the same of many groups.
pub trait GroupRequest: Request<Reply = PerGroup<Self::Answer>> {
    /// Older versions carry one group.
    const BATCHED_SINCE: i16;
    type Answer: Send;

    fn about(groups: Vec<String>) -> Self;
}

fn code(reader: &mut Reader) -> Decoded<Code> {
    reader.i16().map(Code)
}

fn note_throttle_time(reader: &mut Reader) -> Decoded<()> {
    reader.throttle = Duration::from_millis(reader.i32()?.try_into().unwrap_or(0));
    Ok(())
}

/// The group of a request in a version that carries only one.
fn only(groups: &[String]) -> &str {
    groups.first().map_or("", String::as_str)
}
