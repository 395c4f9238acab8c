//! The requests that the relay looks into, and how new a version of each it can read. All others pass as they are.

use super::wire::{Decoded, Edit};
use crate::kafka::codec::brokers::visit_versions;
pub use crate::kafka::codec::{
    api::{Api, Header},
    code,
};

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
    out.i16(code::UNSUPPORTED_VERSION)
        .count(1)
        .i16(Api::ApiVersions as i16)
        .i16(0)
        .i16(Api::ApiVersions.newest())
        .finish()
}
