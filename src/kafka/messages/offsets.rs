//! Reading and writing a group's commits, and reading the two ends of a partition's log.

use std::{
    collections::{BTreeMap, HashMap},
    ops::RangeInclusive,
};

use super::{GroupRequest, PerGroup, Request, only};
use crate::kafka::codec::{Api, Code, Decoded, Reader, Writer};

/// By topic and partition. Kafka's -1 is `None`.
pub type Offsets = HashMap<String, BTreeMap<i32, Result<Option<i64>, Code>>>;

fn offset(error: Code, offset: i64) -> Result<Option<i64>, Code> {
    error.or((offset >= 0).then_some(offset))
}

/// Asks for all of each group's commits, so it need not wait to learn the topics. The broker silently drops topics that
/// we may not describe, but Metadata refuses those too, so they are never taken for topics with no commit.
pub struct OffsetFetch;

impl GroupRequest for OffsetFetch {
    const API: Api = Api::OffsetFetch;
    const VERSIONS: RangeInclusive<i16> = 3..=8;
    const BATCHED_SINCE: i16 = 8;
    type Answer = Offsets;

    fn encode(groups: &[String], out: &mut Writer, version: i16) {
        let all_topics_of = |out: &mut Writer, group: &str| {
            out.string(group);
            out.null_array();
        };
        if version < Self::BATCHED_SINCE {
            all_topics_of(out, only(groups));
        } else {
            out.structs(groups.iter().map(String::as_str), all_topics_of);
        }
        if version >= 7 {
            out.bool(false); // wait for commits in open transactions
        }
    }

    fn decode(groups: &[String], reader: &mut Reader, version: i16) -> Decoded<PerGroup<Self::Answer>> {
        reader.throttle_time()?;
        if version < Self::BATCHED_SINCE {
            return Ok(vec![(only(groups).to_owned(), commits(reader, version)?)]);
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

/// By topic and partition: the records that are still to be delivered or acknowledged, where the broker counts them.
pub type Unacknowledged = HashMap<String, BTreeMap<i32, i64>>;

/// A partition's start offset, below which every record is done with, serves as its commit.
pub struct DescribeShareGroupOffsets;

impl GroupRequest for DescribeShareGroupOffsets {
    const API: Api = Api::DescribeShareGroupOffsets;
    const VERSIONS: RangeInclusive<i16> = 0..=1;
    type Answer = (Offsets, Unacknowledged);

    fn encode(groups: &[String], out: &mut Writer, _: i16) {
        out.structs(groups.iter(), |out, group| {
            out.string(group);
            out.null_array(); // all topics
        });
    }

    fn decode(_: &[String], reader: &mut Reader, version: i16) -> Decoded<PerGroup<Self::Answer>> {
        reader.throttle_time()?;
        let partition = |reader: &mut Reader| {
            let (number, start, _epoch) = (reader.i32()?, reader.i64()?, reader.i32()?);
            let lag = if version >= 1 { reader.i64()? } else { -1 };
            let (error, _message) = (reader.code()?, reader.bytes()?);
            Ok(((number, offset(error, start)), (number, lag)))
        };
        let topic = |reader: &mut Reader| {
            let (name, _id) = (reader.owned_string()?, reader.take(16)?);
            let (starts, mut lags): (_, BTreeMap<_, _>) = reader.structs(partition)?;
            lags.retain(|_, lag| *lag >= 0);
            Ok(((name.clone(), starts), (name, lags)))
        };
        reader.structs(|reader| {
            let (group, progress) = (reader.owned_string()?, reader.structs(topic)?);
            let (error, _message) = (reader.code()?, reader.bytes()?);
            Ok((group, error.or(progress)))
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mark {
    Start,
    LastStable,
    End,
    /// The first record from this time on, in milliseconds.
    Time(i64),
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
                out.i64(match self.mark {
                    Mark::Start => -2,
                    Mark::LastStable | Mark::End => -1,
                    Mark::Time(millis) => millis.max(0),
                });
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

/// By topic, each partition's number and offset.
pub type Commits<'a> = BTreeMap<&'a str, Vec<(i32, i64)>>;
/// Each topic's name, and a code for each of its partitions.
pub type CodesByTopic = Vec<(String, Vec<Code>)>;

/// A commit from outside the group. The broker takes it only while the group has no members.
pub struct OffsetCommit<'a> {
    pub group: &'a str,
    pub commits: &'a Commits<'a>,
}

impl Request for OffsetCommit<'_> {
    const API: Api = Api::OffsetCommit;
    const VERSIONS: RangeInclusive<i16> = 3..=8;
    type Reply = Result<CodesByTopic, Code>;

    fn encode(&self, out: &mut Writer, version: i16) {
        out.string(self.group);
        out.i32(-1); // no generation
        out.string(""); // no member id
        if version >= 7 {
            out.nullable_string(None); // no instance id
        }
        if version <= 4 {
            out.i64(-1); // the broker's own retention
        }
        out.structs(self.commits.iter(), |out, (topic, partitions)| {
            out.string(topic);
            out.structs(partitions.iter(), |out, (number, offset)| {
                out.i32(*number);
                out.i64(*offset);
                if version >= 6 {
                    out.i32(-1); // no leader epoch
                }
                out.string(""); // no metadata
            });
        });
    }

    fn decode(&self, reader: &mut Reader, _: i16) -> Decoded<Self::Reply> {
        reader.throttle_time()?;
        let partition = |reader: &mut Reader| reader.i32().and_then(|_number| reader.code());
        reader.structs(|reader| Ok((reader.owned_string()?, reader.structs(partition)?))).map(Ok)
    }
}

/// The same for a share group.
pub struct AlterShareGroupOffsets<'a> {
    pub group: &'a str,
    pub commits: &'a Commits<'a>,
}

impl Request for AlterShareGroupOffsets<'_> {
    const API: Api = Api::AlterShareGroupOffsets;
    const VERSIONS: RangeInclusive<i16> = 0..=0;
    type Reply = Result<CodesByTopic, Code>;

    fn encode(&self, out: &mut Writer, _: i16) {
        out.string(self.group);
        out.structs(self.commits.iter(), |out, (topic, partitions)| {
            out.string(topic);
            out.structs(partitions.iter(), |out, (number, offset)| {
                out.i32(*number);
                out.i64(*offset);
            });
        });
    }

    fn decode(&self, reader: &mut Reader, _: i16) -> Decoded<Self::Reply> {
        reader.throttle_time()?;
        let (error, _message) = (reader.code()?, reader.bytes()?);
        let partition = |reader: &mut Reader| {
            let (_number, error, _message) = (reader.i32()?, reader.code()?, reader.bytes()?);
            Ok(error)
        };
        let topics = reader.structs(|reader| {
            let (name, _id) = (reader.owned_string()?, reader.take(16)?);
            Ok((name, reader.structs(partition)?))
        })?;
        Ok(error.or(topics))
    }
}
