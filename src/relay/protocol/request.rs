//! Sorts the app's requests by what the relay must do with them, and keeps the app to versions that the relay can read.

use super::group::GroupRequest;
use crate::kafka::codec::{Api, Code, Decoded, Edit, Fault, Header, Reader, brokers::visit_versions};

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
    let (client_id, mut reader) = header.read_request(frame)?;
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

const ANY_VERSION: i16 = i16::MAX;

impl Api {
    /// Returns `None` for a request that the relay does not look into.
    pub fn inspected(key: i16) -> Option<Self> {
        Self::of(key).filter(|api| api.newest() != ANY_VERSION)
    }

    /// The newest version that the relay lets the app use.
    pub fn newest(self) -> i16 {
        match self {
            // Where the cluster has the second version of transactions, a producer needs Produce 12, so the relay cannot
            // keep it below the versions that carry brokers' addresses.
            Api::Produce => 13,
            // Fetch 16 adds nothing for a consumer but those addresses.
            Api::Fetch => 15,
            Api::Metadata => 13,
            Api::OffsetCommit => 10,
            Api::FindCoordinator => 6,
            Api::JoinGroup => 9,
            Api::Heartbeat => 4,
            Api::LeaveGroup | Api::SyncGroup | Api::TxnOffsetCommit => 5,
            Api::ApiVersions => 4,
            Api::SaslAuthenticate | Api::DescribeCluster | Api::ShareFetch | Api::ShareAcknowledge => 2,
            Api::SaslHandshake | Api::ConsumerGroupHeartbeat | Api::ShareGroupHeartbeat => 1,
            Api::StreamsGroupHeartbeat => 0,
            _ => ANY_VERSION,
        }
    }
}

/// Edits an ApiVersions reply, so that the app keeps to the versions that the relay can read.
pub fn cap_versions(frame: &[u8], version: i16) -> Decoded<Edit> {
    let mut capped = Vec::new();
    visit_versions(&mut Api::ApiVersions.read_reply(version, frame)?, |offered| {
        if let Some(limit) = Api::of(offered.key).map(Api::newest)
            && offered.newest > limit
        {
            capped.push((offered.place, limit.to_be_bytes().into()));
        }
    })?;
    Ok(Edit::splice(frame, capped))
}

/// What a broker replies to an ApiVersions request that is too new for it. The client then asks again.
pub fn ask_for_older_versions(correlation_id: i32) -> Vec<u8> {
    let mut out = Header { api: Api::ApiVersions, version: 0, correlation_id }.reply();
    out.code(Code::UNSUPPORTED_VERSION)
        .count(1)
        .i16(Api::ApiVersions as i16)
        .i16(0)
        .i16(Api::ApiVersions.newest())
        .finish()
}
