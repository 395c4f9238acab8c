//! A group's state and members, under the classic protocol and KIP-848.

use std::{
    collections::{BTreeMap, BTreeSet},
    net::IpAddr,
};

use super::{Api, GroupRequest, PerGroup, Request, code, note_throttle_time};
use crate::{
    group::{
        names::Protocol,
        snapshot::{Lacks, Member, STREAMS_ASSIGNOR, State},
    },
    kafka::wire::{Decoded, Reader, Writer},
};

pub type Assignment = BTreeMap<String, BTreeSet<i32>>;
/// Each is a subtopology and a partition.
type Tasks = BTreeSet<(i32, i32)>;

/// The epoch of a static member that has closed but keeps its partitions.
pub const RELEASED_EPOCH: i32 = -2;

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

pub struct DescribeGroups(Vec<String>);

impl Request for DescribeGroups {
    const API: Api = Api { name: "DescribeGroups", key: 15, versions: 1..=5 };
    const FLEXIBLE_SINCE: i16 = 5;
    type Reply = PerGroup<Description>;

    fn encode(&self, out: &mut Writer, version: i16) {
        out.put_strings(&self.0);
        if version >= 3 {
            out.put_bool(true); // list the allowed operations
        }
    }

    fn decode(&self, reader: &mut Reader, version: i16) -> Decoded<Self::Reply> {
        note_throttle_time(reader)?;
        reader.structs(|reader| {
            let (error, group, state) = (code(reader)?, reader.string()?, state(reader)?);
            // A group that has only ever had offsets committed for it has no type, and either protocol may join it.
            let (protocol_type, assignor) = (reader.optional_string()?, reader.optional_string()?);
            let of_consumers = protocol_type.as_deref() == Some("consumer");
            let stable = of_consumers && state == State::Stable;
            let mut tasks = (stable && assignor.as_deref() == Some(STREAMS_ASSIGNOR)).then(Tasks::new);
            let members = reader.structs(|reader| Ok((classic_member(reader, version, stable, &mut tasks)?, None)))?;
            let description = Description {
                state,
                protocol: (of_consumers && state != State::Dead).then_some(Protocol::Classic),
                foreign_type: protocol_type.filter(|_| !of_consumers),
                assignor: assignor.filter(|_| stable),
                tasks: tasks.map(|tasks| tasks.len() as u32).filter(|count| *count > 0),
                members,
                may_read: if version >= 3 { may_read(reader)? } else { None },
                lacks: Lacks { static_members: version < 4, ..Lacks::default() },
                ..Description::default()
            };
            Ok((group, error.or(description)))
        })
    }
}

fn classic_member(reader: &mut Reader, version: i16, stable: bool, tasks: &mut Option<Tasks>) -> Decoded<Member> {
    let (id, instance_id) = (reader.string()?, if version >= 4 { reader.optional_string()? } else { None });
    let mut member = Member { id, instance_id, client_id: reader.string()?, host: host(reader)?, ..Member::default() };
    let (subscription, assignment) = (reader.bytes()?, reader.bytes()?);
    if stable {
        // Members write these and the broker passes them on unchecked, so one may be garbage.
        (member.may_lack_cooperative, member.subscription) = reader.blob(subscription, subscribed)?.unwrap_or_default();
        let assigned = reader.blob(assignment, |blob| Ok((assigned_partitions(blob)?, blob.bytes())))?;
        let (partitions, user_data) = assigned.unwrap_or((Assignment::new(), Ok(&[])));
        member.assignment = partitions;
        if let Some(known) = tasks {
            match reader.blob(user_data.unwrap_or_default(), active_tasks)? {
                Some(own) => known.extend(own),
                None => *tasks = None,
            }
        }
    }
    Ok(member)
}

/// Every version of both blobs begins alike; later ones only add fields at the end.
fn subscribed(blob: &mut Reader) -> Decoded<(bool, BTreeSet<String>)> {
    Ok((blob.i16()? < 2, blob.array(Reader::string)?))
}

fn assigned_partitions(blob: &mut Reader) -> Decoded<Assignment> {
    let _version = blob.i16()?;
    blob.array(topic_partitions).map(merge)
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

    fn encode(&self, out: &mut Writer, _: i16) {
        ask_about(&self.0, out);
    }

    fn decode(&self, reader: &mut Reader, version: i16) -> Decoded<Self::Reply> {
        descriptions(reader, Protocol::Consumer, |reader, description| {
            description.assignor = reader.optional_string()?;
            reader.structs(|reader| consumer_member(reader, version))
        })
    }
}

/// Consumer, share and streams groups are asked for alike.
pub fn ask_about(groups: &[String], out: &mut Writer) {
    out.put_strings(groups);
    out.put_bool(true); // list the allowed operations
}

/// Their descriptions begin and end alike too. `members` reads what lies between.
pub fn descriptions(
    reader: &mut Reader,
    protocol: Protocol,
    members: impl Fn(&mut Reader, &mut Description) -> Decoded<Vec<(Member, Option<String>)>>,
) -> Decoded<PerGroup<Description>> {
    note_throttle_time(reader)?;
    reader.structs(|reader| {
        let (error, _message, group) = (code(reader)?, reader.bytes()?, reader.string()?);
        let (state, _group_epoch, assignment_epoch) = (state(reader)?, reader.i32()?, Some(reader.i32()?));
        let mut description =
            Description { state, protocol: Some(protocol), assignment_epoch, ..Description::default() };
        let (members, may_read) = (members(reader, &mut description)?, may_read(reader)?);
        Ok((group, error.or(Description { members, may_read, ..description })))
    })
}

fn consumer_member(reader: &mut Reader, version: i16) -> Decoded<(Member, Option<String>)> {
    let (id, instance_id, _rack) = (reader.string()?, reader.optional_string()?, reader.bytes()?);
    let (released, client_id, host) = (reader.i32()? == RELEASED_EPOCH, reader.string()?, host(reader)?);
    let (subscription, regex) = (reader.array(Reader::string)?, reader.optional_string()?);
    let (assignment, _target) = (consumer_assignment(reader)?, consumer_assignment(reader)?);
    if version >= 1 {
        let _member_type = reader.take(1)?;
    }
    Ok((Member { id, instance_id, client_id, host, released, subscription, assignment, ..Member::default() }, regex))
}

pub fn consumer_assignment(reader: &mut Reader) -> Decoded<Assignment> {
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

/// One bit for each operation that we may perform on the group or topic. A broker that does not say sets the sign bit alone.
pub fn may_read(reader: &mut Reader) -> Decoded<Option<bool>> {
    const READ: i32 = 1 << 3;
    let operations = reader.i32()?;
    Ok((operations > 0).then_some(operations & READ != 0))
}

fn state(reader: &mut Reader) -> Decoded<State> {
    use State::*;
    let shown = reader.string()?;
    let known = [Stable, PreparingRebalance, CompletingRebalance, Assigning, Reconciling, NotReady, Empty, Dead];
    Ok(known.into_iter().find(|state| state.name().eq_ignore_ascii_case(&shown.replace('_', ""))).unwrap_or(Unknown))
}

pub fn host(reader: &mut Reader) -> Decoded<String> {
    Ok(canonical_host(&reader.string()?))
}

/// Java prints `name/address`, mostly with no name, and an IPv6 address with all of its zeros and its scope.
fn canonical_host(shown: &str) -> String {
    let host = shown.rsplit('/').next().unwrap_or_default();
    let address = host.trim_start_matches('[').split([']', '%']).next().unwrap_or_default();
    address.parse::<IpAddr>().map_or_else(|_| host.to_owned(), |address| address.to_canonical().to_string())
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
