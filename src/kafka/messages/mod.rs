//! The requests that the operator sends, and what it keeps of their replies.

pub mod cluster;
pub mod describe;
pub mod fetch;
pub mod leave;
pub mod offsets;

use std::{marker::PhantomData, ops::RangeInclusive, time::Duration};

use super::codec::{Api, Code, Decoded, Fault, Header, Meter, Reader, Writer, groups::write_describe};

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

/// A request that asks the same of many groups. `about` makes a `Request` of it.
pub trait GroupRequest: Send + Sync + Sized {
    const API: Api;
    const VERSIONS: RangeInclusive<i16>;
    /// Older versions carry one group.
    const BATCHED_SINCE: i16 = 0;
    type Answer: Send;

    /// The requests that describe groups all have this body.
    fn encode(groups: &[String], out: &mut Writer, version: i16) {
        write_describe(out, Self::API, version, groups, true);
    }

    fn decode(groups: &[String], reader: &mut Reader, version: i16) -> Decoded<PerGroup<Self::Answer>>;

    fn about(groups: Vec<String>) -> About<Self> {
        About(groups, PhantomData)
    }
}

pub struct About<R>(Vec<String>, PhantomData<R>);

impl<R: GroupRequest> Request for About<R> {
    const API: Api = R::API;
    const VERSIONS: RangeInclusive<i16> = R::VERSIONS;
    type Reply = PerGroup<R::Answer>;

    fn encode(&self, out: &mut Writer, version: i16) {
        R::encode(&self.0, out, version);
    }

    fn decode(&self, reader: &mut Reader, version: i16) -> Decoded<Self::Reply> {
        R::decode(&self.0, reader, version)
    }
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
