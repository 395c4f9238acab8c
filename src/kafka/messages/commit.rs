//! Commits made from outside a group. The broker takes them only while the group has no members.

use std::collections::BTreeMap;

use bytes::BufMut;

use super::{Api, Request, code, note_throttle_time};
use crate::kafka::{
    code::Code,
    wire::{Decoded, Reader, Writer},
};

/// By topic, each partition's number and offset.
pub type Commits<'a> = BTreeMap<&'a str, Vec<(i32, i64)>>;
/// Each topic's name, and a code for each of its partitions.
pub type Verdicts = Vec<(String, Vec<Code>)>;

pub struct OffsetCommit<'a> {
    pub group: &'a str,
    pub commits: &'a Commits<'a>,
}

impl Request for OffsetCommit<'_> {
    const API: Api = Api { name: "OffsetCommit", key: 8, versions: 3..=8 };
    const FLEXIBLE_SINCE: i16 = 8;
    type Reply = Result<Verdicts, Code>;

    fn encode(&self, out: &mut Writer, version: i16) {
        out.put_string(self.group);
        out.put_i32(-1); // no generation
        out.put_string(""); // no member id
        if version >= 7 {
            out.put_optional_string(None); // no instance id
        }
        if version <= 4 {
            out.put_i64(-1); // the broker's own retention
        }
        out.put_structs(self.commits.iter(), |out, (topic, partitions)| {
            out.put_string(topic);
            out.put_structs(partitions.iter(), |out, (number, offset)| {
                out.put_i32(*number);
                out.put_i64(*offset);
                if version >= 6 {
                    out.put_i32(-1); // no leader epoch
                }
                out.put_string(""); // no metadata
            });
        });
    }

    fn decode(&self, reader: &mut Reader, _: i16) -> Decoded<Self::Reply> {
        note_throttle_time(reader)?;
        let partition = |reader: &mut Reader| reader.i32().and_then(|_number| code(reader));
        reader.structs(|reader| Ok((reader.string()?, reader.structs(partition)?))).map(Ok)
    }
}

pub struct AlterShareGroupOffsets<'a> {
    pub group: &'a str,
    pub commits: &'a Commits<'a>,
}

impl Request for AlterShareGroupOffsets<'_> {
    const API: Api = Api { name: "AlterShareGroupOffsets", key: 91, versions: 0..=0 };
    type Reply = Result<Verdicts, Code>;

    fn encode(&self, out: &mut Writer, _: i16) {
        out.put_string(self.group);
        out.put_structs(self.commits.iter(), |out, (topic, partitions)| {
            out.put_string(topic);
            out.put_structs(partitions.iter(), |out, (number, offset)| {
                out.put_i32(*number);
                out.put_i64(*offset);
            });
        });
    }

    fn decode(&self, reader: &mut Reader, _: i16) -> Decoded<Self::Reply> {
        note_throttle_time(reader)?;
        let (error, _message) = (code(reader)?, reader.bytes()?);
        let partition = |reader: &mut Reader| {
            let (_number, error, _message) = (reader.i32()?, code(reader)?, reader.bytes()?);
            Ok(error)
        };
        let topics = reader.structs(|reader| {
            let (name, _id) = (reader.string()?, reader.take(16)?);
            Ok((name, reader.structs(partition)?))
        })?;
        Ok(error.or(topics))
    }
}
