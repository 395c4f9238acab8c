//! The requests we send, and what we keep of their replies.

pub mod cluster;
pub mod describe;
pub mod fetch;
mod frame;
pub mod leave;
pub mod offsets;
pub mod sasl;

use std::ops::RangeInclusive;

pub use self::frame::{decode_frame, encode_frame};
use super::{
    code::Code,
    wire::{Decoded, Reader},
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
    /// Whether it has compact lengths and tagged fields.
    const FLEXIBLE: bool = true;
    type Reply: Send;

    /// Writes the body, up to its closing tagged fields.
    fn encode(&self, out: &mut Vec<u8>, version: i16);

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

fn skip_throttle_time(reader: &mut Reader) -> Decoded<()> {
    reader.i32().map(drop)
}

/// The group of a request in a version that carries only one.
fn only(groups: &[String]) -> &str {
    groups.first().map_or("", String::as_str)
}
