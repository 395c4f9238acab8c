//! Kafka's API keys, and the headers of requests and replies.

use super::wire::{Decoded, Reader, Writer};

macro_rules! apis {
    ($($name:ident = $key:literal, flexible from $flexible:expr;)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[allow(clippy::enum_variant_names, reason = "they are Kafka's")]
        pub enum Api { $($name = $key),+ }

        impl Api {
            pub fn of(key: i16) -> Option<Self> {
                match key { $($key => Some(Self::$name),)+ _ => None }
            }

            pub fn name(self) -> &'static str {
                match self { $(Self::$name => stringify!($name)),+ }
            }

            /// Whether this version has compact lengths and tagged fields.
            pub fn is_flexible(self, version: i16) -> bool {
                version >= match self { $(Self::$name => $flexible),+ }
            }
        }
    };
}

const NEVER: i16 = i16::MAX;

apis! {
    Produce = 0, flexible from 9;
    Fetch = 1, flexible from 12;
    ListOffsets = 2, flexible from 6;
    Metadata = 3, flexible from 9;
    OffsetCommit = 8, flexible from 8;
    OffsetFetch = 9, flexible from 6;
    FindCoordinator = 10, flexible from 3;
    JoinGroup = 11, flexible from 6;
    Heartbeat = 12, flexible from 4;
    LeaveGroup = 13, flexible from 4;
    SyncGroup = 14, flexible from 4;
    DescribeGroups = 15, flexible from 5;
    ListGroups = 16, flexible from 3;
    SaslHandshake = 17, flexible from NEVER;
    ApiVersions = 18, flexible from 3;
    TxnOffsetCommit = 28, flexible from 3;
    DescribeConfigs = 32, flexible from 4;
    SaslAuthenticate = 36, flexible from 2;
    DescribeCluster = 60, flexible from 0;
    ConsumerGroupHeartbeat = 68, flexible from 0;
    ConsumerGroupDescribe = 69, flexible from 0;
    ShareGroupHeartbeat = 76, flexible from 0;
    ShareGroupDescribe = 77, flexible from 0;
    ShareFetch = 78, flexible from 0;
    ShareAcknowledge = 79, flexible from 0;
    StreamsGroupHeartbeat = 88, flexible from 0;
    StreamsGroupDescribe = 89, flexible from 0;
    DescribeShareGroupOffsets = 90, flexible from 0;
    AlterShareGroupOffsets = 91, flexible from 0;
}

impl Api {
    /// Returns a reader at the body of a reply. `frame` comes without its length.
    pub fn read_reply(self, version: i16, frame: &[u8]) -> Decoded<Reader<'_>> {
        let mut reader = Reader::new(frame, self.is_flexible(version));
        let _correlation_id = reader.i32()?;
        // A client reads this reply before it knows the broker's versions, so its header never has tagged fields.
        if self != Self::ApiVersions {
            reader.tags()?;
        }
        Ok(reader)
    }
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

    /// Starts a request. Its client id has the classic encoding in every version.
    pub fn request(self, client_id: Option<&[u8]>) -> Writer {
        let mut out = Writer::new(false);
        out.i16(self.api as i16).i16(self.version).i32(self.correlation_id).nullable_string(client_id);
        out.flexible = self.is_flexible();
        out.tags();
        out
    }

    /// Returns the client id of the request that begins with this header, and a reader at its body.
    pub fn read_request(self, frame: &[u8]) -> Decoded<(Option<&[u8]>, Reader<'_>)> {
        let mut reader = Reader::new(frame, false);
        let (_header, client_id) = (reader.take(8)?, reader.nullable_string()?);
        reader.flexible = self.is_flexible();
        reader.tags()?;
        Ok((client_id, reader))
    }

    /// Starts the reply to this request.
    pub fn reply(self) -> Writer {
        let mut out = Writer::new(self.is_flexible());
        out.i32(self.correlation_id).when(self.api != Api::ApiVersions, Writer::tags);
        out
    }
}

#[cfg(test)]
mod tests {
    use kafka_protocol::messages::ApiKey;

    use super::*;

    #[test]
    fn keys_names_and_flexible_versions_agree_with_another_implementation() {
        let known: Vec<_> = (0..128).filter_map(|key| Some((Api::of(key)?, ApiKey::try_from(key).ok()?))).collect();
        assert!(known.len() >= 26, "{known:?}");
        for (api, theirs) in known {
            assert_eq!(api.name(), format!("{theirs:?}"));
            for version in theirs.valid_versions().min..=theirs.valid_versions().max {
                assert_eq!(api.is_flexible(version), theirs.request_header_version(version) == 2, "{api:?} {version}");
            }
        }
    }
}
