//! Sorts the app's requests by what the relay must do with them.

use super::{
    api::{Api, Header},
    group::GroupRequest,
    wire::{Decoded, Fault, Reader},
};

#[derive(Debug)]
pub enum Request {
    /// Neither it nor its reply is looked into.
    Other { correlation_id: i32 },
    /// It passes as it is, though its reply may not.
    Known(Header),
    /// A Produce with `acks=0`.
    Unanswered { correlation_id: i32 },
    /// A SaslHandshake. After one of version 0, this many messages of the login come with no header.
    Login { header: Header, bare_messages: u8 },
    /// Newer than the relay offered.
    TooNew(Header),
    /// About a membership of, or a commit for, one of the pod's groups.
    Group(GroupRequest),
}

pub fn read(frame: &[u8], groups: &[String]) -> Decoded<Request> {
    let mut reader = Reader::new(frame, false);
    let (key, version, correlation_id) = (reader.i16()?, reader.i16()?, reader.i32()?);
    if key < 0 || version < 0 {
        return Err(Fault::Malformed);
    }
    let Some(api) = Api::inspected(key) else { return Ok(Request::Other { correlation_id }) };
    let header = Header { api, version, correlation_id };
    if version > api.newest() {
        return Ok(Request::TooNew(header));
    }
    let client_id = reader.nullable_string()?;
    reader.flexible = header.is_flexible();
    reader.tags()?;
    if api == Api::TxnOffsetCommit || (api == Api::Produce && version >= 3) {
        let _transactional_id = reader.string()?;
    }
    Ok(match api {
        Api::Produce if reader.i16()? == 0 => Request::Unanswered { correlation_id },
        Api::SaslHandshake if version > 0 => Request::Login { header, bare_messages: 0 },
        Api::SaslHandshake => {
            Request::Login { header, bare_messages: if reader.string()?.starts_with(b"SCRAM") { 2 } else { 1 } }
        }
        Api::JoinGroup
        | Api::SyncGroup
        | Api::Heartbeat
        | Api::LeaveGroup
        | Api::OffsetCommit
        | Api::TxnOffsetCommit
        | Api::ConsumerGroupHeartbeat
        | Api::ShareGroupHeartbeat
        | Api::StreamsGroupHeartbeat => {
            let named = reader.string()?;
            match groups.iter().find(|group| group.as_bytes() == named) {
                Some(group) => Request::Group(GroupRequest::read(frame, reader, header, client_id, group)?),
                None => Request::Known(header),
            }
        }
        _ => Request::Known(header),
    })
}
