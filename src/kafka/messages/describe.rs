//! A group's state and members, under either protocol.

use std::collections::{BTreeMap, BTreeSet};

use super::{Api, GroupRequest, PerGroup, Request, code, skip_throttle_time};
use crate::{
    group::{
        names::Protocol,
        reading::{Member, State},
    },
    kafka::wire::{Decoded, Reader, Writer},
};

type Assignment = BTreeMap<String, BTreeSet<i32>>;

/// The epoch of a static member that has closed but keeps its partitions.
pub const RELEASED_EPOCH: i32 = -2;

#[derive(Clone, Debug, PartialEq)]
pub struct Description {
    pub state: State,
    pub protocol: Option<Protocol>,
    /// The protocol type of a group whose members are not consumers, such as `connect`.
    pub foreign_type: Option<String>,
    pub assignor: Option<String>,
    pub assignment_epoch: Option<i32>,
    /// Each with the regular expression that it subscribes by, if any.
    pub members: Vec<(Member, Option<String>)>,
}

pub struct DescribeGroups(Vec<String>);

impl Request for DescribeGroups {
    const API: Api = Api { name: "DescribeGroups", key: 15, versions: 5..=5 };
    type Reply = PerGroup<Description>;

    fn encode(&self, out: &mut Vec<u8>, _: i16) {
        out.put_strings(&self.0);
        out.put_bool(false); // list the allowed operations
    }

    fn decode(&self, reader: &mut Reader, _: i16) -> Decoded<Self::Reply> {
        skip_throttle_time(reader)?;
        reader.structs(|reader| {
            let (error, group, state) = (code(reader)?, reader.string()?, state(reader)?);
            // A group that has only ever had offsets committed for it has no type, and either protocol may join it.
            let (protocol_type, assignor) = (reader.optional_string()?, reader.optional_string()?);
            let of_consumers = protocol_type.as_deref() == Some("consumer");
            let stable = of_consumers && state == State::Stable;
            let description = Description {
                state,
                protocol: (of_consumers && state != State::Dead).then_some(Protocol::Classic),
                foreign_type: protocol_type.filter(|_| !of_consumers),
                assignor: assignor.filter(|_| stable),
                assignment_epoch: None,
                members: reader.structs(|reader| Ok((classic_member(reader, stable)?, None)))?,
            };
            let _operations = reader.i32()?;
            Ok((group, error.or(description)))
        })
    }
}

fn classic_member(reader: &mut Reader, stable: bool) -> Decoded<Member> {
    let (id, instance_id) = (reader.string()?, reader.optional_string()?);
    let mut member = Member { id, instance_id, client_id: reader.string()?, host: host(reader)?, ..Member::default() };
    let (subscription, assignment) = (reader.bytes()?, reader.bytes()?);
    if stable {
        // Members write these and the broker passes them on unchecked, so one may be garbage.
        member.subscription = subscription_blob(subscription).unwrap_or_default();
        member.assignment = assignment_blob(assignment).unwrap_or_default();
    }
    Ok(member)
}

/// Every version of both blobs begins alike; later ones only add fields at the end.
fn after_version(blob: &[u8]) -> Decoded<Reader<'_>> {
    let mut reader = Reader::classic(blob);
    reader.i16()?;
    Ok(reader)
}

fn subscription_blob(blob: &[u8]) -> Decoded<BTreeSet<String>> {
    after_version(blob)?.array(Reader::string)
}

fn assignment_blob(blob: &[u8]) -> Decoded<Assignment> {
    after_version(blob)?.array(topic_partitions).map(merge)
}

fn topic_partitions(reader: &mut Reader) -> Decoded<(String, Vec<i32>)> {
    Ok((reader.string()?, reader.array(Reader::i32)?))
}

fn merge(topics: Vec<(String, Vec<i32>)>) -> Assignment {
    let mut assignment = Assignment::new();
    for (topic, numbers) in topics {
        assignment.entry(topic).or_default().extend(numbers.into_iter().filter(|number| *number >= 0));
    }
    assignment.retain(|_, numbers| !numbers.is_empty());
    assignment
}

impl GroupRequest for DescribeGroups {
    const BATCHED_SINCE: i16 = 0;
    type Answer = Description;

    fn about(groups: Vec<String>) -> Self {
        Self(groups)
    }
}

pub struct ConsumerGroupDescribe(Vec<String>);

impl Request for ConsumerGroupDescribe {
    const API: Api = Api { name: "ConsumerGroupDescribe", key: 69, versions: 0..=1 };
    type Reply = PerGroup<Description>;

    fn encode(&self, out: &mut Vec<u8>, _: i16) {
        out.put_strings(&self.0);
        out.put_bool(false); // list the allowed operations
    }

    fn decode(&self, reader: &mut Reader, version: i16) -> Decoded<Self::Reply> {
        skip_throttle_time(reader)?;
        reader.structs(|reader| {
            let (error, _message, group) = (code(reader)?, reader.bytes()?, reader.string()?);
            let (state, _group_epoch) = (state(reader)?, reader.i32()?);
            let description = Description {
                state,
                protocol: Some(Protocol::Consumer),
                foreign_type: None,
                assignment_epoch: Some(reader.i32()?),
                assignor: reader.optional_string()?,
                members: reader.structs(|reader| consumer_member(reader, version))?,
            };
            let _operations = reader.i32()?;
            Ok((group, error.or(description)))
        })
    }
}

fn consumer_member(reader: &mut Reader, version: i16) -> Decoded<(Member, Option<String>)> {
    let (id, instance_id, _rack) = (reader.string()?, reader.optional_string()?, reader.bytes()?);
    let (released, client_id, host) = (reader.i32()? == RELEASED_EPOCH, reader.string()?, host(reader)?);
    let (subscription, regex) = (reader.array(Reader::string)?, reader.optional_string()?);
    let (assignment, _target) = (consumer_assignment(reader)?, consumer_assignment(reader)?);
    if version >= 1 {
        let _member_type = reader.take(1)?;
    }
    Ok((Member { id, instance_id, client_id, host, released, subscription, assignment }, regex))
}

fn consumer_assignment(reader: &mut Reader) -> Decoded<Assignment> {
    let topics = reader.structs(|reader| {
        let _topic_id = reader.take(16)?;
        topic_partitions(reader)
    })?;
    reader.skip_tags()?;
    Ok(merge(topics))
}

impl GroupRequest for ConsumerGroupDescribe {
    const BATCHED_SINCE: i16 = 0;
    type Answer = Description;

    fn about(groups: Vec<String>) -> Self {
        Self(groups)
    }
}

fn state(reader: &mut Reader) -> Decoded<State> {
    use State::*;
    let shown = reader.string()?;
    let known = [Stable, PreparingRebalance, CompletingRebalance, Assigning, Reconciling, Empty, Dead];
    Ok(known.into_iter().find(|state| state.name().eq_ignore_ascii_case(&shown)).unwrap_or(Unknown))
}

/// Java prints an address as `name/address`, mostly with no name.
fn host(reader: &mut Reader) -> Decoded<String> {
    Ok(reader.string()?.rsplit('/').next().unwrap_or_default().to_owned())
}
