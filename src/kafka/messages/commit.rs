//! Commits made from outside a group. The broker takes them only while the group has no members.

use std::{collections::BTreeMap, ops::RangeInclusive};

use super::Request;
use crate::kafka::codec::{
    api::Api,
    code::Code,
    wire::{Decoded, Reader, Writer},
};

/// By topic, each partition's number and offset.
pub type Commits<'a> = BTreeMap<&'a str, Vec<(i32, i64)>>;
/// Each topic's name, and a code for each of its partitions.
pub type CodesByTopic = Vec<(String, Vec<Code>)>;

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
