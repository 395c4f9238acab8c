//! The requests that the relay looks into, and how new a version of each it can read. All others pass as they are.

use std::ops::Range;

use super::wire::{Decoded, Edit, Fault, Reader, Writer};

macro_rules! apis {
    ($($name:ident = $key:literal, up to $newest:literal, flexible from $flexible:literal;)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[allow(clippy::enum_variant_names, reason = "they are Kafka's")]
        pub enum Api { $($name = $key),+ }

        impl Api {
            pub fn of(key: i16) -> Option<Self> {
                match key { $($key => Some(Self::$name),)+ _ => None }
            }

            pub fn newest(self) -> i16 {
                match self { $(Self::$name => $newest),+ }
            }

            pub fn is_flexible(self, version: i16) -> bool {
                version >= match self { $(Self::$name => $flexible),+ }
            }
        }
    };
}

// Fetch 16 adds nothing for a consumer but brokers' addresses. Produce cannot be capped likewise: where the cluster
// has the second version of transactions, a producer needs Produce 12.
apis! {
    Produce = 0, up to 13, flexible from 9;
    Fetch = 1, up to 15, flexible from 12;
    Metadata = 3, up to 13, flexible from 9;
    OffsetCommit = 8, up to 10, flexible from 8;
    FindCoordinator = 10, up to 6, flexible from 3;
    JoinGroup = 11, up to 9, flexible from 6;
    Heartbeat = 12, up to 4, flexible from 4;
    LeaveGroup = 13, up to 5, flexible from 4;
    SyncGroup = 14, up to 5, flexible from 4;
    SaslHandshake = 17, up to 1, flexible from 2;
    ApiVersions = 18, up to 4, flexible from 3;
    TxnOffsetCommit = 28, up to 5, flexible from 3;
    SaslAuthenticate = 36, up to 2, flexible from 2;
    DescribeCluster = 60, up to 2, flexible from 0;
    ConsumerGroupHeartbeat = 68, up to 1, flexible from 0;
    ShareGroupHeartbeat = 76, up to 1, flexible from 0;
    ShareFetch = 78, up to 2, flexible from 0;
    ShareAcknowledge = 79, up to 2, flexible from 0;
    StreamsGroupHeartbeat = 88, up to 0, flexible from 0;
}

/// Kafka's error codes.
pub mod code {
    pub const NONE: i16 = 0;
    pub const COORDINATOR_LOAD_IN_PROGRESS: i16 = 14;
    pub const UNKNOWN_MEMBER_ID: i16 = 25;
    pub const REBALANCE_IN_PROGRESS: i16 = 27;
    pub const UNSUPPORTED_VERSION: i16 = 35;
    pub const MEMBER_ID_REQUIRED: i16 = 79;
    pub const UNRELEASED_INSTANCE_ID: i16 = 111;
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Header {
    pub api: Api,
    pub version: i16,
    pub correlation_id: i32,
}

impl Header {
    pub fn is_flexible(self) -> bool {
        self.api.is_flexible(self.version)
    }

    pub fn reply(self) -> Writer {
        Writer::reply(self.correlation_id, self.is_flexible())
    }
}

/// Visits each key that an ApiVersions reply lists, with its newest version and where that stands.
pub fn offered(frame: &[u8], version: i16, mut visit: impl FnMut(i16, i16, Range<usize>)) -> Decoded<()> {
    // It must be readable before versions are agreed, so its header is never flexible, and a refusal is of version 0.
    let mut reader = Reader::reply(frame, false)?;
    reader.flexible = reader.i16()? != code::UNSUPPORTED_VERSION && Api::ApiVersions.is_flexible(version);
    if reader.clone().count()? > i16::MAX as usize {
        return Err(Fault::Malformed);
    }
    reader.structs(|reader| {
        let (key, _oldest, (newest, place)) = (reader.i16()?, reader.i16()?, reader.located(Reader::i16)?);
        visit(key, newest, place);
        Ok(())
    })
}

/// Keeps the app to the versions that the relay can read.
pub fn cap_versions(frame: &[u8], version: i16) -> Decoded<Edit> {
    let mut capped = Vec::new();
    offered(frame, version, |key, newest, place| {
        if let Some(api) = Api::of(key).filter(|api| newest > api.newest()) {
            capped.push((place, api.newest().to_be_bytes().into()));
        }
    })?;
    Ok(Edit::splice(frame, capped))
}

/// What a broker says to an ApiVersions that is too new for it, upon which the client asks again.
pub fn ask_for_older_versions(correlation_id: i32) -> Vec<u8> {
    let mut out = Writer::reply(correlation_id, false);
    out.i16(code::UNSUPPORTED_VERSION).count(1).i16(Api::ApiVersions as i16).i16(0).i16(Api::ApiVersions.newest());
    out.finish()
}
