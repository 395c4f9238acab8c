//! The header around a request and its reply.

use bytes::BufMut;

use super::{CLIENT_ID, Request, cluster::ApiVersions};
use crate::kafka::wire::{Decoded, Fault, Reader};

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
    if R::FLEXIBLE && R::API.key != ApiVersions::API.key {
        reader.skip_tags()?;
    }
    request.decode(&mut reader, version)
}
