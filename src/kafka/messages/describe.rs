//! A group's state and members: in a classic group, and in a consumer (KIP-848), share (KIP-932) or streams (KIP-1071)
//! group.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    net::IpAddr,
    ops::RangeInclusive,
};

use super::{GroupRequest, PerGroup, Request};
use crate::{
    group::{
        names::{Protocol, STREAMS_ASSIGNOR},
        snapshot::{Lacks, Member, State},
    },
    kafka::codec::{
        Api, Code, Decoded, List, Reader, Writer,
        groups::{
            ClassicAssignment, ClassicGroup, ClassicMember, ClassicSubscription, ConsumerMember, EpochGroup,
            INSTANCE_IDS_SHOWN_SINCE, RELEASED_EPOCH, TopicPartitions, broker_assignment,
        },
    },
};

type Assignment = BTreeMap<String, BTreeSet<i32>>;
/// Each is a subtopology and a partition.
type Tasks = BTreeSet<(i32, i32)>;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Description {
    pub state: State,
    pub protocol: Option<Protocol>,
    /// The protocol type of a group whose members are not consumers, such as `connect`.
    pub foreign_type: Option<String>,
    pub assignor: Option<String>,
    pub assignment_epoch: Option<i32>,
    /// How many active tasks the members hold, if this is a stable Kafka Streams group.
    pub tasks: Option<u32>,
    /// Each with the regular expression that it subscribes by, if any.
    pub members: Vec<(Member, Option<String>)>,
    pub may_read: Option<bool>,
    /// KIP-1071 only: the topics that each subtopology reads.
    pub subtopologies: Vec<Vec<String>>,
    pub lacks: Lacks,
}

/// The ids of the groups with members that a broker coordinates, of those that we may describe.
pub struct ListGroups;

impl Request for ListGroups {
    const API: Api = Api::ListGroups;
    const VERSIONS: RangeInclusive<i16> = 4..=4;
    type Reply = Result<Vec<String>, Code>;

    fn encode(&self, out: &mut Writer, _: i16) {
        out.strings(
            &["Stable", "PreparingRebalance", "CompletingRebalance", "Assigning", "Reconciling"].map(String::from),
        );
    }

    fn decode(&self, reader: &mut Reader, _: i16) -> Decoded<Self::Reply> {
        reader.throttle_time()?;
        let code = reader.code()?;
        let id = |reader: &mut Reader| {
            let (id, _protocol_type, _state) = (reader.owned_string()?, reader.string()?, reader.string()?);
            Ok(id)
        };
        Ok(code.or(reader.structs(id)?))
    }
}

pub struct DescribeGroups;

impl GroupRequest for DescribeGroups {
    const API: Api = Api::DescribeGroups;
    const VERSIONS: RangeInclusive<i16> = 1..=5;
    type Answer = Description;

    fn decode(_: &[String], reader: &mut Reader, version: i16) -> Decoded<PerGroup<Self::Answer>> {
        reader.throttle_time()?;
        reader.structs(|reader| {
            let group = ClassicGroup::read(reader)?;
            let (id, state) = (reader.copy(group.id)?, state(group.state));
            // A group that has only ever had offsets committed for it has no type, and either protocol may join it.
            let (protocol_type, assignor) =
                (reader.copy_unless_empty(group.protocol_type)?, reader.copy_unless_empty(group.assignor)?);
            let of_consumers = protocol_type.as_deref() == Some("consumer");
            let stable = of_consumers && state == State::Stable;
            let mut tasks = (stable && assignor.as_deref() == Some(STREAMS_ASSIGNOR)).then(Tasks::new);
            let members = reader.structs(|reader| Ok((classic_member(reader, version, stable, &mut tasks)?, None)))?;
            let description = Description {
                state,
                protocol: (of_consumers && state != State::Dead).then_some(Protocol::Classic),
                foreign_type: if of_consumers { None } else { protocol_type },
                assignor: if stable { assignor } else { None },
                tasks: tasks.map(|tasks| tasks.len() as u32).filter(|count| *count > 0),
                members,
                may_read: if version >= 3 { may_read(reader)? } else { None },
                lacks: Lacks { static_members: version < INSTANCE_IDS_SHOWN_SINCE, ..Lacks::default() },
                ..Description::default()
            };
            Ok((id, group.code.or(description)))
        })
    }
}

fn classic_member(reader: &mut Reader, version: i16, stable: bool, tasks: &mut Option<Tasks>) -> Decoded<Member> {
    let shown = ClassicMember::read(reader, version)?;
    let mut member = copy_member(reader, shown.id, shown.instance_id, shown.client_id, shown.host)?;
    if !stable {
        return Ok(member);
    }
    if let Some(subscription) = ClassicSubscription::read(shown.subscription) {
        member.may_lack_cooperative = subscription.version < 2;
        member.subscription = reader.copy_list(subscription.topics, Reader::copy)?;
    }
    let mut user_data: &[u8] = &[];
    if let Some(assignment) = ClassicAssignment::read(shown.assignment) {
        (member.assignment, user_data) = (copy_assignment(reader, assignment.topics)?, assignment.user_data);
    }
    if let Some(known) = tasks {
        match reader.embedded(user_data, active_tasks)? {
            Some(own) => known.extend(own),
            None => *tasks = None,
        }
    }
    Ok(member)
}

fn copy_member(reader: &mut Reader, id: &[u8], instance_id: &[u8], client_id: &[u8], host: &[u8]) -> Decoded<Member> {
    Ok(Member {
        id: reader.copy(id)?,
        instance_id: reader.copy_unless_empty(instance_id)?,
        client_id: reader.copy(client_id)?,
        host: canonical_host(&reader.copy(host)?),
        ..Member::default()
    })
}

/// The start of Kafka Streams' `AssignmentInfo`.
fn active_tasks(info: &mut Reader) -> Decoded<Tasks> {
    let version = info.i32()?;
    if version >= 3 {
        let _newest_version = info.i32()?;
    }
    info.array(|info| {
        let task = (info.i32()?, info.i32()?);
        if version >= 10 {
            let topology_name_length = info.i32()?.max(0) as usize;
            info.take(2 * topology_name_length)?;
        }
        Ok(task)
    })
}

/// Joins the entries of a topic that is listed twice, and drops negative partition numbers.
fn copy_assignment<'a>(reader: &mut Reader, topics: List<'a, TopicPartitions<'a>>) -> Decoded<Assignment> {
    let topics: Vec<(String, Vec<i32>)> = reader.copy_list(topics, |reader, (topic, numbers)| {
        Ok((reader.copy(topic)?, reader.copy_list(numbers, |_, number| Ok(number))?))
    })?;
    let mut assignment = Assignment::new();
    for (topic, numbers) in topics {
        assignment.entry(topic).or_default().extend(numbers.into_iter().filter(|number| *number >= 0));
    }
    assignment.retain(|_, numbers| !numbers.is_empty());
    Ok(assignment)
}

pub struct ConsumerGroupDescribe;

impl GroupRequest for ConsumerGroupDescribe {
    const API: Api = Api::ConsumerGroupDescribe;
    const VERSIONS: RangeInclusive<i16> = 0..=1;
    type Answer = Description;

    fn decode(_: &[String], reader: &mut Reader, version: i16) -> Decoded<PerGroup<Self::Answer>> {
        descriptions(reader, Protocol::Consumer, |reader, description| {
            description.assignor = reader.optional_string()?;
            reader.structs(|reader| consumer_member(reader, version))
        })
    }
}

/// The descriptions of consumer, share and streams groups begin and end alike. `members` reads what lies between.
fn descriptions(
    reader: &mut Reader,
    protocol: Protocol,
    members: impl Fn(&mut Reader, &mut Description) -> Decoded<Vec<(Member, Option<String>)>>,
) -> Decoded<PerGroup<Description>> {
    reader.throttle_time()?;
    reader.structs(|reader| {
        let group = EpochGroup::read(reader)?;
        let (state, assignment_epoch) = (state(group.state), Some(group.assignment_epoch));
        let mut description =
            Description { state, protocol: Some(protocol), assignment_epoch, ..Description::default() };
        let (members, may_read) = (members(reader, &mut description)?, may_read(reader)?);
        Ok((reader.copy(group.id)?, group.code.or(Description { members, may_read, ..description })))
    })
}

fn consumer_member(reader: &mut Reader, version: i16) -> Decoded<(Member, Option<String>)> {
    let shown = ConsumerMember::read(reader, version)?;
    let member = Member {
        released: shown.epoch == RELEASED_EPOCH,
        subscription: reader.copy_list(shown.topics, Reader::copy)?,
        assignment: copy_assignment(reader, shown.assignment)?,
        ..copy_member(reader, shown.id, shown.instance_id, shown.client_id, shown.host)?
    };
    Ok((member, reader.copy_unless_empty(shown.regex)?))
}

/// One bit for each operation that we may perform on the group or topic. A broker that does not say sets the sign bit alone.
pub fn may_read(reader: &mut Reader) -> Decoded<Option<bool>> {
    const READ: i32 = 1 << 3;
    let operations = reader.i32()?;
    Ok((operations > 0).then_some(operations & READ != 0))
}

fn state(shown: &[u8]) -> State {
    use State::*;
    let shown = String::from_utf8_lossy(shown).replace('_', "");
    let known = [Stable, PreparingRebalance, CompletingRebalance, Assigning, Reconciling, NotReady, Empty, Dead];
    known.into_iter().find(|state| state.name().eq_ignore_ascii_case(&shown)).unwrap_or(Unknown)
}

/// Java prints `name/address`, mostly with no name, and an IPv6 address with all of its zeros and its scope.
fn canonical_host(shown: &str) -> String {
    let host = shown.rsplit('/').next().unwrap_or_default();
    let address = host.trim_start_matches('[').split([']', '%']).next().unwrap_or_default();
    address.parse::<IpAddr>().map_or_else(|_| host.to_owned(), |address| address.to_canonical().to_string())
}

pub struct ShareGroupDescribe;

impl GroupRequest for ShareGroupDescribe {
    const API: Api = Api::ShareGroupDescribe;
    const VERSIONS: RangeInclusive<i16> = 1..=1;
    type Answer = Description;

    fn decode(_: &[String], reader: &mut Reader, _: i16) -> Decoded<PerGroup<Self::Answer>> {
        descriptions(reader, Protocol::Share, |reader, description| {
            description.assignor = reader.optional_string()?;
            reader.structs(|reader| Ok((share_member(reader)?, None)))
        })
    }
}

fn share_member(reader: &mut Reader) -> Decoded<Member> {
    let (id, _rack, _epoch) = (reader.string()?, reader.bytes()?, reader.i32()?);
    let (client_id, host) = (reader.string()?, reader.string()?);
    let subscription = reader.array(Reader::owned_string)?;
    let assignment = broker_assignment(reader).and_then(|topics| copy_assignment(reader, topics))?;
    Ok(Member { subscription, assignment, ..copy_member(reader, id, &[], client_id, host)? })
}

/// By subtopology: its source topics and repartition topics.
type Topology = HashMap<String, Vec<String>>;

pub struct StreamsGroupDescribe;

impl GroupRequest for StreamsGroupDescribe {
    const API: Api = Api::StreamsGroupDescribe;
    const VERSIONS: RangeInclusive<i16> = 0..=0;
    type Answer = Description;

    fn decode(_: &[String], reader: &mut Reader, _: i16) -> Decoded<PerGroup<Self::Answer>> {
        descriptions(reader, Protocol::Streams, |reader, description| {
            let topology = reader.nullable_struct(topology)?.unwrap_or_default();
            let members = reader.structs(|reader| Ok((streams_member(reader, &topology)?, None)));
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

fn streams_member(reader: &mut Reader, topology: &Topology) -> Decoded<Member> {
    let (id, released, instance_id) = (reader.string()?, reader.i32()? == RELEASED_EPOCH, reader.string()?);
    let (_rack, client_id, host) = (reader.string()?, reader.string()?, reader.string()?);
    let (_topology_epoch, _process) = (reader.i32()?, reader.bytes()?);
    let _endpoint = reader.nullable_struct(|reader| reader.bytes().and_then(|_| reader.i16()))?;
    skip_pairs(reader)?;
    for _offsets in ["present", "end"] {
        reader.structs::<_, ()>(|reader| reader.bytes().and_then(|_| reader.take(12)).map(drop))?;
    }
    let (active, _target, _is_classic) =
        (active_in_assignment(reader)?, active_in_assignment(reader)?, reader.take(1)?);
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
    Ok(Member { released, subscription, assignment, ..copy_member(reader, id, instance_id, client_id, host)? })
}

fn active_in_assignment(reader: &mut Reader) -> Decoded<Vec<(String, BTreeSet<i32>)>> {
    let mut tasks = || reader.structs::<_, Vec<_>>(|reader| Ok((reader.owned_string()?, reader.array(Reader::i32)?)));
    let (active, _standby, _warming_up) = (tasks()?, tasks()?, tasks()?);
    reader.tags().map(|()| active)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_host_is_written_as_a_pods_address_is() {
        for (shown, expected) in [
            ("/10.0.0.7", "10.0.0.7"),
            ("app.shop/10.0.0.7", "10.0.0.7"),
            ("/fd00:10:0:0:0:0:0:A", "fd00:10::a"),
            ("/[fe80:0:0:0:0:0:0:1%eth0]", "fe80::1"),
            ("/0:0:0:0:0:ffff:a00:7", "10.0.0.7"),
            ("some-proxy", "some-proxy"),
        ] {
            assert_eq!(super::canonical_host(shown), expected);
        }
    }
}
