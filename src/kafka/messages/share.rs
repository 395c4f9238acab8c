//! A share group's members and its progress (KIP-932).

use std::{
    collections::{BTreeMap, HashMap},
    ops::RangeInclusive,
};

use super::{
    GroupRequest, PerGroup, Request,
    describe::{Description, copy_assignment, copy_host, descriptions},
    offsets::{Offsets, offset},
};
use crate::{
    group::{names::Protocol, snapshot::Member},
    kafka::codec::{
        api::Api,
        groups::{broker_assignment, write_describe},
        wire::{Decoded, Reader, Writer},
    },
};

pub struct ShareGroupDescribe(Vec<String>);

impl Request for ShareGroupDescribe {
    const API: Api = Api::ShareGroupDescribe;
    const VERSIONS: RangeInclusive<i16> = 1..=1;
    type Reply = PerGroup<Description>;

    fn encode(&self, out: &mut Writer, version: i16) {
        write_describe(out, Self::API, version, &self.0, true);
    }

    fn decode(&self, reader: &mut Reader, _: i16) -> Decoded<Self::Reply> {
        descriptions(reader, Protocol::Share, |reader, description| {
            description.assignor = reader.optional_string()?;
            reader.structs(|reader| Ok((member(reader)?, None)))
        })
    }
}

fn member(reader: &mut Reader) -> Decoded<Member> {
    let (id, _rack, _epoch) = (reader.owned_string()?, reader.bytes()?, reader.i32()?);
    let (client_id, host) = (reader.owned_string()?, reader.string().and_then(|host| copy_host(reader, host))?);
    let subscription = reader.array(Reader::owned_string)?;
    let assignment = broker_assignment(reader).and_then(|topics| copy_assignment(reader, topics))?;
    Ok(Member { id, client_id, host, subscription, assignment, ..Member::default() })
}

impl GroupRequest for ShareGroupDescribe {
    const BATCHED_SINCE: i16 = 0;
    type Answer = Description;

    fn about(groups: Vec<String>) -> Self {
        Self(groups)
    }
}

/// By topic and partition: the records that are still to be delivered or acknowledged, where the broker counts them.
pub type Unacknowledged = HashMap<String, BTreeMap<i32, i64>>;

/// A partition's start offset, below which every record is done with, serves as its commit.
pub struct DescribeShareGroupOffsets(Vec<String>);

impl Request for DescribeShareGroupOffsets {
    const API: Api = Api::DescribeShareGroupOffsets;
    const VERSIONS: RangeInclusive<i16> = 0..=1;
    type Reply = PerGroup<(Offsets, Unacknowledged)>;

    fn encode(&self, out: &mut Writer, _: i16) {
        out.structs(self.0.iter(), |out, group| {
            out.string(group);
            out.null_array(); // all topics
        });
    }

    fn decode(&self, reader: &mut Reader, version: i16) -> Decoded<Self::Reply> {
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

impl GroupRequest for DescribeShareGroupOffsets {
    const BATCHED_SINCE: i16 = 0;
    type Answer = (Offsets, Unacknowledged);

    fn about(groups: Vec<String>) -> Self {
        Self(groups)
    }
}
