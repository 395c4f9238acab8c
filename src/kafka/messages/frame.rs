//! The header around a request and its reply.

use std::time::Duration;

use bytes::BufMut;

use super::{CLIENT_ID, Request, cluster::ApiVersions};
use crate::kafka::wire::{Decoded, Fault, Meter, Reader, Writer};

/// A whole frame, with its length in front.
pub fn encode_frame<R: Request>(request: &R, version: i16, correlation_id: i32) -> Vec<u8> {
    let mut out = Writer::new(version >= R::FLEXIBLE_SINCE);
    out.put_i16(R::API.key);
    out.put_i16(version);
    out.put_i32(correlation_id);
    out.put_i16(CLIENT_ID.len() as i16);
    out.put_slice(CLIENT_ID.as_bytes());
    out.put_no_tags();
    request.encode(&mut out, version);
    out.put_no_tags();
    [(out.len() as u32).to_be_bytes().as_slice(), out.as_slice()].concat()
}

/// `frame` comes without its length. Also returns how long the broker wants to hear nothing.
pub fn decode_frame<R: Request>(
    request: &R,
    version: i16,
    correlation_id: i32,
    frame: &[u8],
    meter: Meter,
) -> Decoded<(R::Reply, Duration)> {
    let mut reader = if version >= R::FLEXIBLE_SINCE { Reader::compact(frame) } else { Reader::classic(frame) };
    reader.meter = meter;
    if reader.i32()? != correlation_id {
        return Err(Fault::Malformed);
    }
    // The one reply that must be readable before versions are agreed keeps the old header.
    if R::API.key != ApiVersions::API.key {
        reader.skip_tags()?;
    }
    Ok((request.decode(&mut reader, version)?, reader.throttle))
}
