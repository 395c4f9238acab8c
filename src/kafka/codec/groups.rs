//! Groups and their members as a coordinator describes them, with their subscriptions and assignments.

use super::{
    api::Api,
    code::Code,
    wire::{Decoded, List, Reader, Writer},
};

/// The member epoch with which a member leaves a consumer, share or streams group.
pub const LEAVING_EPOCH: i32 = -1;
/// The epoch of a static KIP-848 member that has closed. Its instance id and partitions wait for its return.
pub const RELEASED_EPOCH: i32 = -2;
/// From this version on, DescribeGroups shows instance ids.
pub const INSTANCE_IDS_SHOWN_SINCE: i16 = 4;
/// A classic assignment of version 0, with no partitions and null for the assignor's own data.
pub const EMPTY_ASSIGNMENT: [u8; 10] = [0, 0, 0, 0, 0, 0, 0xff, 0xff, 0xff, 0xff];

pub type Topics<'a> = List<'a, &'a [u8]>;
/// A topic's name and partition numbers.
pub type TopicPartitions<'a> = (&'a [u8], List<'a, i32>);

/// Writes the body of a request to describe groups of any protocol.
pub fn write_describe(out: &mut Writer, api: Api, version: i16, groups: &[impl AsRef<[u8]>], with_operations: bool) {
    out.strings(groups).when(api != Api::DescribeGroups || version >= 3, |out| out.bool(with_operations));
}

/// Writes the body of the ConsumerGroupHeartbeat that a static member sends as it closes.
pub fn write_release(out: &mut Writer, version: i16, group: &str, member_id: &str, instance_id: &str) {
    out.string(group).string(member_id).i32(RELEASED_EPOCH).string(instance_id);
    // All other fields say "unchanged".
    out.nullable_string(None); // rack
    out.i32(-1); // rebalance timeout
    out.null_array(); // topics
    if version >= 1 {
        out.nullable_string(None); // regular expression
    }
    out.nullable_string(None); // assignor
    out.null_array(); // owned partitions
}

/// A group in a DescribeGroups reply, up to its members.
pub struct ClassicGroup<'a> {
    pub code: Code,
    pub id: &'a [u8],
    pub state: &'a [u8],
    pub protocol_type: &'a [u8],
    pub assignor: &'a [u8],
}

impl<'a> ClassicGroup<'a> {
    pub fn read(reader: &mut Reader<'a>) -> Decoded<Self> {
        let (code, id, state) = (reader.code()?, reader.string()?, reader.string()?);
        Ok(Self { code, id, state, protocol_type: reader.string()?, assignor: reader.string()? })
    }
}

pub struct ClassicMember<'a> {
    pub id: &'a [u8],
    /// Empty if it has none.
    pub instance_id: &'a [u8],
    pub client_id: &'a [u8],
    pub host: &'a [u8],
    /// Members write these two and the broker passes them on unchecked, so they may be garbage.
    pub subscription: &'a [u8],
    pub assignment: &'a [u8],
}

impl<'a> ClassicMember<'a> {
    pub fn read(reader: &mut Reader<'a>, version: i16) -> Decoded<Self> {
        let id = reader.string()?;
        let instance_id = if version >= INSTANCE_IDS_SHOWN_SINCE { reader.string()? } else { &[] };
        let (client_id, host) = (reader.string()?, reader.string()?);
        Ok(Self { id, instance_id, client_id, host, subscription: reader.bytes()?, assignment: reader.bytes()? })
    }
}

/// The start of a classic consumer's subscription. Later versions only add fields at the end.
pub struct ClassicSubscription<'a> {
    pub version: i16,
    pub topics: Topics<'a>,
}

impl<'a> ClassicSubscription<'a> {
    /// Returns `None` for garbage.
    pub fn read(bytes: &'a [u8]) -> Option<Self> {
        let mut reader = Reader::new(bytes, false);
        Some(Self { version: reader.i16().ok()?, topics: reader.list(Reader::string).ok()? })
    }
}

/// The start of a classic consumer's assignment. Later versions only add fields at the end.
pub struct ClassicAssignment<'a> {
    pub topics: List<'a, TopicPartitions<'a>>,
    /// The assignor's own data.
    pub user_data: &'a [u8],
}

impl<'a> ClassicAssignment<'a> {
    /// Returns `None` for garbage.
    pub fn read(bytes: &'a [u8]) -> Option<Self> {
        let mut reader = Reader::new(bytes, false);
        let (_version, topics) = (reader.i16().ok()?, reader.list(topic_partitions).ok()?);
        Some(Self { topics, user_data: reader.bytes().unwrap_or_default() })
    }
}

fn topic_partitions<'a>(reader: &mut Reader<'a>) -> Decoded<TopicPartitions<'a>> {
    Ok((reader.string()?, reader.list(Reader::i32)?))
}

/// The fields with which the description of a consumer, share or streams group begins.
pub struct EpochGroup<'a> {
    pub code: Code,
    pub id: &'a [u8],
    pub state: &'a [u8],
    pub assignment_epoch: i32,
}

impl<'a> EpochGroup<'a> {
    pub fn read(reader: &mut Reader<'a>) -> Decoded<Self> {
        let (code, _message, id) = (reader.code()?, reader.string()?, reader.string()?);
        let (state, _group_epoch, assignment_epoch) = (reader.string()?, reader.i32()?, reader.i32()?);
        Ok(Self { code, id, state, assignment_epoch })
    }
}

/// A member in a ConsumerGroupDescribe reply (KIP-848).
pub struct ConsumerMember<'a> {
    pub id: &'a [u8],
    /// Empty if it has none.
    pub instance_id: &'a [u8],
    pub epoch: i32,
    pub client_id: &'a [u8],
    pub host: &'a [u8],
    pub topics: Topics<'a>,
    /// Empty if it has none.
    pub regex: &'a [u8],
    pub assignment: List<'a, TopicPartitions<'a>>,
}

impl<'a> ConsumerMember<'a> {
    pub fn read(reader: &mut Reader<'a>, version: i16) -> Decoded<Self> {
        let (id, instance_id, _rack, epoch) = (reader.string()?, reader.string()?, reader.string()?, reader.i32()?);
        let (client_id, host) = (reader.string()?, reader.string()?);
        let (topics, regex) = (reader.list(Reader::string)?, reader.string()?);
        let (assignment, _target) = (broker_assignment(reader)?, broker_assignment(reader)?);
        reader.skip_if(version >= 1, 1)?; // the member's type
        Ok(Self { id, instance_id, epoch, client_id, host, topics, regex, assignment })
    }
}

/// Reads an assignment that the broker made, for a member of a consumer group or a share group.
pub fn broker_assignment<'a>(reader: &mut Reader<'a>) -> Decoded<List<'a, TopicPartitions<'a>>> {
    let topics = reader.list(|reader| {
        let (_topic_id, topic) = (reader.take(16)?, topic_partitions(reader)?);
        reader.tags().map(|()| topic)
    })?;
    reader.tags().map(|()| topics)
}
