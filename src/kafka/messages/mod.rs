//! The requests that the operator sends, and what it keeps of their replies.

pub mod cluster;
pub mod commit;
pub mod describe;
pub mod fetch;
pub mod leave;
pub mod offsets;
pub mod sasl;
pub mod share;
pub mod streams;

use std::{ops::RangeInclusive, time::Duration};

use super::codec::{
    api::{Api, Header},
    code::Code,
    wire::{Decoded, Fault, Meter, Reader, Writer},
};

const CLIENT_ID: &str = "evenkeel";

pub trait Request: Send + Sync {
    const API: Api;
    /// The versions that `encode` and `decode` know.
    const VERSIONS: RangeInclusive<i16>;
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

/// Returns a whole frame, with its length in front.
pub fn encode_frame<R: Request>(request: &R, version: i16, correlation_id: i32) -> Vec<u8> {
    let mut out = Header { api: R::API, version, correlation_id }.request(Some(CLIENT_ID.as_bytes()));
    request.encode(&mut out, version);
    Writer::new(false).bytes(&out.tags().finish()).finish()
}

/// `frame` comes without its length. Also returns the broker's throttle time.
pub fn decode_frame<R: Request>(
    request: &R,
    version: i16,
    correlation_id: i32,
    frame: &[u8],
    meter: Meter,
) -> Decoded<(R::Reply, Duration)> {
    if !frame.starts_with(&correlation_id.to_be_bytes()) {
        return Err(Fault::Malformed);
    }
    let mut reader = R::API.read_reply(version, frame)?;
    reader.meter = meter;
    Ok((request.decode(&mut reader, version)?, reader.throttle))
}

/// The group of a request in a version that carries only one.
fn only(groups: &[String]) -> &str {
    groups.first().map_or("", String::as_str)
}
