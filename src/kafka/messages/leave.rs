//! Requests that speak for a member whose process has gone. Each replies with its error codes.

use std::ops::RangeInclusive;

use super::Request;
use crate::{
    group::snapshot::Member,
    kafka::codec::{
        Api, Code, Decoded, Reader, Writer,
        groups::{LEAVING_EPOCH, write_release},
    },
};

const MAX_REASON_BYTES: usize = 255;

pub struct LeaveGroup<'a> {
    pub group: &'a str,
    pub members: &'a [Member],
    pub reason: &'a str,
}

impl Request for LeaveGroup<'_> {
    const API: Api = Api::LeaveGroup;
    const VERSIONS: RangeInclusive<i16> = 3..=5;
    type Reply = Vec<Code>;

    fn encode(&self, out: &mut Writer, version: i16) {
        out.string(self.group);
        out.structs(self.members.iter(), |out, member| {
            // With both ids, the broker leaves alone a successor that has taken over the instance id.
            out.string(&member.id);
            out.nullable_string(member.instance_id.as_ref().map(String::as_bytes));
            if version >= 5 {
                out.string(&self.reason[..self.reason.floor_char_boundary(MAX_REASON_BYTES)]);
            }
        });
    }

    fn decode(&self, reader: &mut Reader, _: i16) -> Decoded<Vec<Code>> {
        reader.throttle_time()?;
        let overall = reader.code()?;
        let members: Vec<_> = reader.structs(|reader| {
            let (_id, _instance_id) = (reader.string()?, reader.string()?);
            reader.code()
        })?;
        Ok([overall].into_iter().chain(members).collect())
    }
}

/// The last heartbeat that a static KIP-848 member sends when it closes.
pub struct ClosingHeartbeat<'a> {
    pub group: &'a str,
    pub member_id: &'a str,
    pub instance_id: &'a str,
}

impl Request for ClosingHeartbeat<'_> {
    const API: Api = Api::ConsumerGroupHeartbeat;
    const VERSIONS: RangeInclusive<i16> = 0..=1;
    type Reply = Vec<Code>;

    fn encode(&self, out: &mut Writer, version: i16) {
        write_release(out, version, self.group, self.member_id, self.instance_id);
    }

    fn decode(&self, reader: &mut Reader, _: i16) -> Decoded<Vec<Code>> {
        heartbeat_reply(reader)
    }
}

/// The last heartbeat of a share group's member. LeaveGroup does not know these groups.
pub struct ShareLeave<'a> {
    pub group: &'a str,
    pub member_id: &'a str,
}

impl Request for ShareLeave<'_> {
    const API: Api = Api::ShareGroupHeartbeat;
    const VERSIONS: RangeInclusive<i16> = 1..=1;
    type Reply = Vec<Code>;

    fn encode(&self, out: &mut Writer, _: i16) {
        out.string(self.group);
        out.string(self.member_id);
        out.i32(LEAVING_EPOCH);
        out.nullable_string(None); // rack
        out.null_array(); // topics
    }

    fn decode(&self, reader: &mut Reader, _: i16) -> Decoded<Vec<Code>> {
        heartbeat_reply(reader)
    }
}

/// The same for a streams group.
pub struct StreamsLeave<'a> {
    pub group: &'a str,
    pub member: &'a Member,
}

impl Request for StreamsLeave<'_> {
    const API: Api = Api::StreamsGroupHeartbeat;
    const VERSIONS: RangeInclusive<i16> = 0..=0;
    type Reply = Vec<Code>;

    fn encode(&self, out: &mut Writer, _: i16) {
        const NO_STRUCT: i8 = -1;
        out.string(self.group);
        out.string(&self.member.id);
        out.i32(LEAVING_EPOCH);
        out.i32(0); // the endpoints' epoch
        out.nullable_string(self.member.instance_id.as_ref().map(String::as_bytes));
        // All the rest says "unchanged".
        out.nullable_string(None); // rack
        out.i32(-1); // rebalance timeout
        out.i8(NO_STRUCT); // topology
        for _field in ["active tasks", "standby tasks", "warm-up tasks", "process"] {
            out.null_array();
        }
        out.i8(NO_STRUCT); // endpoint
        for _field in ["tags", "offsets", "end offsets"] {
            out.null_array();
        }
        out.bool(false); // shut the application down
    }

    fn decode(&self, reader: &mut Reader, _: i16) -> Decoded<Vec<Code>> {
        heartbeat_reply(reader)
    }
}

fn heartbeat_reply(reader: &mut Reader) -> Decoded<Vec<Code>> {
    reader.throttle_time()?;
    Ok(vec![reader.code()?])
}
