//! The two messages in which a classic group's leader learns of the members and assigns their partitions: the reply to
//! its JoinGroup, and its SyncGroup.

use super::join::{Joined, STATIC_SINCE};
use crate::{
    group::placement::Partition,
    kafka::codec::{Api, Decoded, Fault, Reader, Writer},
};

/// A longer reply to a JoinGroup, or a longer SyncGroup, streams through unread and keeps the client's assignment.
pub const LONGEST_MESSAGE: usize = 2 << 20;

/// The broker's reply to the JoinGroup of a generation's leader.
#[derive(Clone, Debug, PartialEq)]
pub struct LeadersReply {
    pub version: i16,
    pub frame: Vec<u8>,
}

#[derive(Debug)]
pub struct Generation<'a> {
    pub number: i32,
    pub assignor: &'a [u8],
    pub members: Vec<Subscriber<'a>>,
}

#[derive(Debug, Default)]
pub struct Subscriber<'a> {
    pub member_id: &'a str,
    /// Empty for a dynamic member.
    pub instance_id: &'a str,
    pub subscription: Subscription<'a>,
}

/// What a consumer tells the leader.
#[derive(Debug, Default)]
pub struct Subscription<'a> {
    /// Sorted.
    pub topics: Vec<&'a str>,
    /// `None` if the client does not say, which only an eager one may do.
    pub owned: Option<Vec<Partition<'a>>>,
    /// The generation in which it got those.
    pub generation: Option<i32>,
    pub has_rack: bool,
}

impl LeadersReply {
    /// `None` for a group of anything but consumers, and if any member's subscription cannot be read.
    pub fn generation(&self) -> Option<Generation<'_>> {
        let mut reader = Api::JoinGroup.read_reply(self.version, &self.frame).ok()?;
        let joined = Joined::read(&mut reader, self.version).ok()?;
        let mut members = Vec::new();
        let read_member = |reader: &mut _| {
            members.push(Subscriber::read(reader)?);
            Ok(())
        };
        reader.visit_structs(read_member).ok()?;
        let is_of_consumers = joined.protocol_type.is_none_or(|kind| kind == b"consumer");
        (is_of_consumers && self.version >= STATIC_SINCE).then_some(Generation {
            number: joined.generation,
            assignor: joined.protocol_name,
            members,
        })
    }
}

impl<'a> Subscriber<'a> {
    fn read(reader: &mut Reader<'a>) -> Decoded<Self> {
        let (member_id, instance_id) = (reader.text()?, reader.text()?);
        Ok(Self { member_id, instance_id, subscription: Subscription::read(reader.bytes()?)? })
    }
}

impl<'a> Subscription<'a> {
    pub fn read(bytes: &'a [u8]) -> Decoded<Self> {
        let mut reader = Reader::new(bytes, false);
        let version = reader.i16()?;
        let mut topics: Vec<_> = reader.list(Reader::text)?.collect();
        topics.sort_unstable();
        let _user_data = reader.bytes()?;
        // kafka-go calls its subscription version 1, and ends it here.
        if version < 1 || reader.position() == bytes.len() {
            return Ok(Self { topics, ..Self::default() });
        }
        let owned = Some(read_partitions(&mut reader)?);
        let generation = if version >= 2 { Some(reader.i32()?) } else { None };
        let has_rack = version >= 3 && !reader.string()?.is_empty();
        Ok(Self { topics, owned, generation, has_rack })
    }
}

/// One member's assignment, as the leader's own assignor made it.
#[derive(Clone, Debug)]
pub struct Assignment<'a> {
    version: i16,
    pub partitions: Vec<Partition<'a>>,
    /// The assignor's own data, and any field of a later version.
    rest: &'a [u8],
}

impl Default for Assignment<'_> {
    fn default() -> Self {
        const NO_USER_DATA: &[u8] = &[0xff; 4];
        Self { version: 0, partitions: Vec::new(), rest: NO_USER_DATA }
    }
}

impl<'a> Assignment<'a> {
    pub fn read(bytes: &'a [u8]) -> Decoded<Self> {
        if bytes.is_empty() {
            return Ok(Self::default());
        }
        let mut reader = Reader::new(bytes, false);
        let (version, partitions) = (reader.i16()?, read_partitions(&mut reader)?);
        Ok(Self { version, partitions, rest: &bytes[reader.position()..] })
    }

    /// The same assignment with other partitions, which must be sorted.
    pub fn write(&self, assignor: &[u8], partitions: &[Partition]) -> Vec<u8> {
        let mut out = Writer::new(false);
        write_partitions(out.i16(self.version), partitions);
        match (assignor, self.sticky_history()) {
            (b"sticky", Ok((generation, rest))) => {
                out.bytes(&write_partitions(&mut Writer::new(false), partitions).i32(generation).finish()).raw(rest)
            }
            _ => out.raw(self.rest),
        };
        out.finish()
    }

    /// sarama's sticky assignor repeats the partitions in its own data, with the generation, and reads them back in the
    /// next rebalance. Returns that generation, and what follows the data.
    fn sticky_history(&self) -> Decoded<(i32, &'a [u8])> {
        let mut outer = Reader::new(self.rest, false);
        let user_data = outer.bytes()?;
        let mut reader = Reader::new(user_data, false);
        let (_partitions, generation) = (read_partitions(&mut reader)?, reader.i32()?);
        let is_whole = reader.position() == user_data.len();
        if is_whole { Ok((generation, &self.rest[outer.position()..])) } else { Err(Fault::Malformed) }
    }
}

/// Reads the assignments that end a SyncGroup, each with its member's id. A follower sends none.
pub fn read_assignments<'a>(reader: &mut Reader<'a>) -> Decoded<Vec<(&'a str, Assignment<'a>)>> {
    let mut assignments = Vec::new();
    reader.visit_structs(|reader| {
        assignments.push((reader.text()?, Assignment::read(reader.bytes()?)?));
        Ok(())
    })?;
    Ok(assignments)
}

fn read_partitions<'a>(reader: &mut Reader<'a>) -> Decoded<Vec<Partition<'a>>> {
    let topics = reader.list(|reader| Ok((reader.text()?, reader.list(Reader::i32)?)))?;
    Ok(topics.flat_map(|(topic, numbers)| numbers.map(move |number| (topic, number))).collect())
}

/// The partitions must be sorted.
pub fn write_partitions<'w>(out: &'w mut Writer, partitions: &[Partition]) -> &'w mut Writer {
    let topics = || partitions.chunk_by(|one, next| one.0 == next.0);
    out.count(topics().count());
    for of_topic in topics() {
        out.string(of_topic[0].0).count(of_topic.len());
        of_topic.iter().for_each(|(_, number)| _ = out.i32(*number));
    }
    out
}
