//! The requests we send, and what we keep of their replies.

pub mod cluster;
pub mod describe;
pub mod fetch;
pub mod leave;
pub mod offsets;
pub mod sasl;

use std::ops::RangeInclusive;

use bytes::BufMut;

use super::{
    code::Code,
    wire::{Decoded, Fault, Reader},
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

/// A whole frame, with its length in front.
pub fn encode_frame<R: Request>(request: &R, version: i16, correlation_id: i32) -> Vec<u8> {
    let mut out = Vec::new();
    out.put_i16(R::API.key);
    out.put_i16(version);
    out.put_i32(correlation_id);
    out.put_i16(CLIENT_ID.len() as i16);
    out.put_slice(CLIENT_ID.as_bytes());
    let no_tags: &[u8] = if R::FLEXIBLE { &[0] } else { &[] };
    out.put_slice(no_tags);
    request.encode(&mut out, version);
    out.put_slice(no_tags);
    [(out.len() as u32).to_be_bytes().as_slice(), &out].concat()
}

/// `frame` comes without its length.
pub fn decode_frame<R: Request>(request: &R, version: i16, correlation_id: i32, frame: &[u8]) -> Decoded<R::Reply> {
    let mut reader = if R::FLEXIBLE { Reader::compact(frame) } else { Reader::classic(frame) };
    if reader.i32()? != correlation_id {
        return Err(Fault::Malformed);
    }
    // The one reply that must be readable before versions are agreed keeps the old header.
    if R::FLEXIBLE && R::API.key != cluster::ApiVersions::API.key {
        reader.skip_tags()?;
    }
    request.decode(&mut reader, version)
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
