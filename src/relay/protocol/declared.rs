//! The settings that a client reveals in its requests. The relay only reports them, so what cannot be read is left out.

use serde::{Deserialize, Serialize};

use super::{
    assignment::{LONGEST_MESSAGE, Subscription},
    group::GroupRequest,
    join::{Join, STATIC_SINCE},
};
use crate::kafka::codec::{
    Api, Decoded, Header, Reader,
    groups::{ClassicSubscription, Topics},
};

/// A list of names that takes more bytes than this is not kept. A pattern can match thousands of topics.
const LONGEST_LIST: usize = 2048;

/// What a consumer says about itself when it joins.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct Declared {
    /// Sorted. `None` if the list is too long, or if the broker resolves a pattern for the consumer.
    pub topics: Option<Vec<String>>,
    /// The preferred one comes first.
    pub assignors: Vec<String>,
    /// Only the classic protocol lets the client choose it.
    pub session_timeout_ms: Option<u32>,
    pub rebalance_timeout_ms: Option<u32>,
    /// A classic consumer names its rack, so that its assignor can keep its reads there.
    pub has_rack: bool,
}

impl Declared {
    pub fn in_join(request: &GroupRequest) -> Self {
        let declared = match request.header.api {
            Api::JoinGroup => Self::in_join_group(request),
            Api::ConsumerGroupHeartbeat => Self::in_first_heartbeat(request),
            _ => Ok(Self::default()),
        };
        declared.unwrap_or_default()
    }

    fn in_join_group(request: &GroupRequest) -> Decoded<Self> {
        let join = Join::read(&mut request.body(), request.header.version)?;
        let mut assignors = Vec::new();
        join.protocols.clone().visit_structs(|reader| {
            assignors.push(reader.string()?);
            reader.bytes().map(drop)
        })?;
        let topics = match join.protocol_type {
            "consumer" => ClassicSubscription::read(join.preferred.1).and_then(|it| sorted(it.topics)),
            _ => None,
        };
        Ok(Self {
            topics,
            assignors: names(assignors).unwrap_or_default(),
            session_timeout_ms: join.session_timeout_ms.try_into().ok(),
            rebalance_timeout_ms: join.rebalance_timeout_ms.try_into().ok(),
            has_rack: join.preferred.1.len() <= LONGEST_MESSAGE
                && Subscription::read(join.preferred.1).is_ok_and(|it| it.has_rack),
        })
    }

    fn in_first_heartbeat(request: &GroupRequest) -> Decoded<Self> {
        let mut reader = request.after_id();
        let (_rack, rebalance_timeout_ms, topics) =
            (reader.string()?, reader.i32()?, sorted(reader.list(Reader::string)?));
        let has_pattern = request.header.version >= 1 && !reader.string()?.is_empty();
        Ok(Self {
            topics: if has_pattern { None } else { topics },
            assignors: names(Vec::from_iter(reader.nullable_string()?)).unwrap_or_default(),
            session_timeout_ms: None,
            rebalance_timeout_ms: rebalance_timeout_ms.try_into().ok(),
            has_rack: false,
        })
    }
}

fn sorted(topics: Topics) -> Option<Vec<String>> {
    // One more than can fit is enough to tell that the list is too long.
    let mut topics: Vec<_> = topics.take(LONGEST_LIST + 1).collect();
    topics.sort_unstable();
    names(topics)
}

fn names(list: Vec<&[u8]>) -> Option<Vec<String>> {
    let fits = list.iter().map(|name| name.len() + 1).sum::<usize>() <= LONGEST_LIST;
    fits.then(|| list.into_iter().map(|name| String::from_utf8_lossy(name).into_owned()).collect())
}

/// Whether a Fetch has `isolation.level=read_committed`.
pub fn reads_committed(fetch: &[u8], header: Header) -> Decoded<bool> {
    let (version, (_, mut reader)) = (header.version, header.read_request(fetch)?);
    if version < 4 {
        return Ok(false);
    }
    // The longest wait and two limits on bytes come first, and before version 15 a replica's id.
    reader.skip(if version < 15 { 16 } else { 12 })?;
    Ok(reader.fixed::<1>()? == [1])
}

/// Whether a JoinGroup is from a worker of Kafka Connect. Its list of assignors may be long, and is not needed.
pub fn is_workers_join(frame: &[u8], header: Header) -> Decoded<bool> {
    let (version, (_, mut reader)) = (header.version, header.read_request(frame)?);
    let (_group, _timeouts) = (reader.string()?, reader.skip(if version >= 1 { 8 } else { 4 })?);
    (0..if version >= STATIC_SINCE { 2 } else { 1 }).try_for_each(|_ids| reader.string().map(drop))?;
    Ok(reader.string()? == b"connect")
}

/// The group that a JoinGroup, or a heartbeat of the newer protocols, names.
pub fn group_id(frame: &[u8], header: Header) -> Decoded<String> {
    Ok(header.read_request(frame)?.1.text()?.chars().take(255).collect())
}
