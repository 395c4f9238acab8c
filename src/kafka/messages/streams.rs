//! A streams group's topology and members (KIP-1071).

use std::{
    collections::{BTreeSet, HashMap},
    ops::RangeInclusive,
};

use super::{
    GroupRequest, PerGroup, Request,
    describe::{Assignment, Description, copy_host, descriptions},
};
use crate::{
    group::{
        names::Protocol,
        snapshot::{Member, STREAMS_ASSIGNOR},
    },
    kafka::codec::{
        api::Api,
        groups::{RELEASED_EPOCH, write_describe},
        wire::{Decoded, Reader, Writer},
    },
};

/// By subtopology: its source topics and repartition topics.
type Topology = HashMap<String, Vec<String>>;

pub struct StreamsGroupDescribe(Vec<String>);

impl Request for StreamsGroupDescribe {
    const API: Api = Api::StreamsGroupDescribe;
    const VERSIONS: RangeInclusive<i16> = 0..=0;
    type Reply = PerGroup<Description>;

    fn encode(&self, out: &mut Writer, version: i16) {
        write_describe(out, Self::API, version, &self.0, true);
    }

    fn decode(&self, reader: &mut Reader, _: i16) -> Decoded<Self::Reply> {
        descriptions(reader, Protocol::Streams, |reader, description| {
            let topology = reader.nullable_struct(topology)?.unwrap_or_default();
            let members = reader.structs(|reader| Ok((member(reader, &topology)?, None)));
            description.assignor = Some(STREAMS_ASSIGNOR.into());
            description.subtopologies = topology.into_values().collect();
            members
        })
    }
}

fn topology(reader: &mut Reader) -> Decoded<Topology> {
    let _epoch = reader.i32()?;
    reader.structs(|reader| {
        let (id, sources): (_, Vec<_>) = (reader.owned_string()?, reader.array(Reader::owned_string)?);
        let (_sinks, _changelogs): (Vec<_>, _) = (reader.array(Reader::bytes)?, internal_topics(reader)?);
        Ok((id, [sources, internal_topics(reader)?].concat()))
    })
}

fn internal_topics(reader: &mut Reader) -> Decoded<Vec<String>> {
    reader.structs(|reader| {
        let (name, _partitions, _replicas) = (reader.owned_string()?, reader.i32()?, reader.i16()?);
        skip_pairs(reader).map(|()| name)
    })
}

fn skip_pairs(reader: &mut Reader) -> Decoded<()> {
    reader.structs(|reader| reader.bytes().and_then(|_| reader.bytes()).map(drop))
}

fn member(reader: &mut Reader, topology: &Topology) -> Decoded<Member> {
    let (id, released, instance_id) =
        (reader.owned_string()?, reader.i32()? == RELEASED_EPOCH, reader.optional_string()?);
    let (_rack, client_id, host) = (reader.string()?, reader.owned_string()?, reader.string()?);
    let host = copy_host(reader, host)?;
    let (_topology_epoch, _process) = (reader.i32()?, reader.bytes()?);
    let _endpoint = reader.nullable_struct(|reader| reader.bytes().and_then(|_| reader.i16()))?;
    skip_pairs(reader)?;
    for _offsets in ["present", "end"] {
        reader.structs::<_, ()>(|reader| reader.bytes().and_then(|_| reader.take(12)).map(drop))?;
    }
    let (active, _target, _is_classic) = (active_tasks(reader)?, active_tasks(reader)?, reader.take(1)?);
    let mut assignment = Assignment::new();
    for (subtopology, numbers) in active.iter().filter(|(_, numbers)| !numbers.is_empty()) {
        for topic in topology.get(subtopology).into_iter().flatten() {
            reader.charge_entries::<i32>(numbers.len())?;
            reader.charge_bytes(topic.len())?;
            assignment.entry(topic.clone()).or_default().extend(numbers);
        }
    }
    reader.charge_entries::<String>(topology.values().map(Vec::len).sum())?;
    reader.charge_bytes(topology.values().flatten().map(String::len).sum())?;
    let subscription = topology.values().flatten().cloned().collect();
    Ok(Member { id, instance_id, client_id, host, released, subscription, assignment, ..Member::default() })
}

fn active_tasks(reader: &mut Reader) -> Decoded<Vec<(String, BTreeSet<i32>)>> {
    let mut tasks = || reader.structs::<_, Vec<_>>(|reader| Ok((reader.owned_string()?, reader.array(Reader::i32)?)));
    let (active, _standby, _warming_up) = (tasks()?, tasks()?, tasks()?);
    reader.tags().map(|()| active)
}

impl GroupRequest for StreamsGroupDescribe {
    const BATCHED_SINCE: i16 = 0;
    type Answer = Description;

    fn about(groups: Vec<String>) -> Self {
        Self(groups)
    }
}
