//! A group's commits, and the two ends of a partition's log.

use std::{
    collections::{BTreeMap, HashMap},
    ops::RangeInclusive,
};

use super::{GroupRequest, PerGroup, Request, only};
use crate::kafka::codec::{
    api::Api,
    code::Code,
    wire::{Decoded, Reader, Writer},
};

/// By topic and partition. Kafka's -1 is `None`.
pub type Offsets = HashMap<String, BTreeMap<i32, Result<Option<i64>, Code>>>;

pub fn offset(error: Code, offset: i64) -> Result<Option<i64>, Code> {
    error.or((offset >= 0).then_some(offset))
}

/// Asks for all of each group's commits, so it need not wait to learn the topics. The broker silently drops topics that
/// we may not describe, but Metadata refuses those too, so they are never taken for topics with no commit.
pub struct OffsetFetch(Vec<String>);

impl Request for OffsetFetch {
    const API: Api = Api::OffsetFetch;
    const VERSIONS: RangeInclusive<i16> = 3..=8;
    type Reply = PerGroup<Offsets>;

    fn encode(&self, out: &mut Writer, version: i16) {
        let all_topics_of = |out: &mut Writer, group: &str| {
            out.string(group);
            out.null_array();
        };
        if version < Self::BATCHED_SINCE {
            all_topics_of(out, only(&self.0));
        } else {
            out.structs(self.0.iter().map(String::as_str), all_topics_of);
        }
        if version >= 7 {
            out.bool(false); // wait for commits in open transactions
        }
    }

    fn decode(&self, reader: &mut Reader, version: i16) -> Decoded<Self::Reply> {
        reader.throttle_time()?;
        if version < Self::BATCHED_SINCE {
            return Ok(vec![(only(&self.0).to_owned(), commits(reader, version)?)]);
        }
        reader.structs(|reader| Ok((reader.owned_string()?, commits(reader, version)?)))
    }
}

fn commits(reader: &mut Reader, version: i16) -> Decoded<Result<Offsets, Code>> {
    let partition = |reader: &mut Reader| {
        let (number, commit) = (reader.i32()?, reader.i64()?);
        reader.skip_if(version >= 5, 4)?; // the leader's epoch
        let _metadata = reader.string()?;
        Ok((number, offset(reader.code()?, commit)))
    };
    let topics = reader.structs(|reader| Ok((reader.owned_string()?, reader.structs(partition)?)))?;
    Ok(reader.code()?.or(topics))
}

impl GroupRequest for OffsetFetch {
    const BATCHED_SINCE: i16 = 8;
    type Answer = Offsets;

    fn about(groups: Vec<String>) -> Self {
        Self(groups)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mark {
    Start,
    LastStable,
    End,
}

/// Partition numbers by topic.
pub type Partitions = BTreeMap<String, Vec<i32>>;

/// A partition may appear only once in a request, so each mark takes its own.
pub struct ListOffsets<'a> {
    pub mark: Mark,
    pub partitions: &'a Partitions,
}

impl Request for ListOffsets<'_> {
    const API: Api = Api::ListOffsets;
    const VERSIONS: RangeInclusive<i16> = 2..=6;
    type Reply = Offsets;

    fn encode(&self, out: &mut Writer, version: i16) {
        out.i32(-1); // not a replica
        out.bool(self.mark == Mark::LastStable); // read committed
        out.structs(self.partitions.iter(), |out, (topic, numbers)| {
            out.string(topic);
            out.structs(numbers.iter(), |out, number| {
                out.i32(*number);
                if version >= 4 {
                    out.i32(-1); // any leader epoch
                }
                out.i64(if self.mark == Mark::Start { -2 } else { -1 });
            });
        });
    }

    fn decode(&self, reader: &mut Reader, version: i16) -> Decoded<Offsets> {
        let partition = |reader: &mut Reader| {
            let (number, error, _timestamp) = (reader.i32()?, reader.code()?, reader.i64()?);
            let found = reader.i64()?;
            reader.skip_if(version >= 4, 4)?; // the leader's epoch
            Ok((number, offset(error, found)))
        };
        reader.throttle_time()?;
        reader.structs(|reader| Ok((reader.owned_string()?, reader.structs(partition)?)))
    }
}
