//! What a fake cluster holds.

use std::collections::BTreeMap;

use bytes::{BufMut, Bytes};
use kafka_protocol::{
    messages::{
        ApiKey, ConsumerGroupHeartbeatRequest, ConsumerProtocolAssignment, ConsumerProtocolSubscription,
        LeaveGroupRequest, consumer_group_describe_response as modern, consumer_protocol_assignment::TopicPartition,
        describe_groups_response as classic,
    },
    protocol::{Encodable, StrBytes},
};

use crate::kafka::codec::Code;

#[derive(Default)]
pub struct World {
    /// A node's id is its index.
    pub ports: Vec<u16>,
    /// Offers only the versions of Kafka 2.8.
    pub old: bool,
    /// Offers the requests that read and write their offsets.
    pub has_share_groups: bool,
    /// In milliseconds, in each reply to Metadata.
    pub throttle: i32,
    pub topics: BTreeMap<String, Vec<Partition>>,
    /// The topics that we may describe, but not read.
    pub unreadable: Vec<String>,
    pub groups: BTreeMap<String, Group>,
    /// Records that are written to every partition, and committed by every group, after each request.
    pub traffic: i64,
    /// Refusals for the next FindCoordinator requests.
    pub lookup_errors: Vec<Code>,
    /// The answer for each member that leaves or is released, and for each commit.
    pub member_error: i16,
    pub misbehaviour: Option<(i32, ApiKey, Misbehaviour)>,

    pub requests: Vec<ApiKey>,
    /// Each with its version.
    pub replies: Vec<(ApiKey, i16, Vec<u8>)>,
    pub leaves: Vec<LeaveGroupRequest>,
    pub heartbeats: Vec<ConsumerGroupHeartbeatRequest>,
    pub listings_of_all_topics: usize,
    pub connections_made: usize,
    pub connections_open: usize,
}

#[derive(Clone)]
pub enum Misbehaviour {
    Stall,
    /// Begins a reply of this length, and stalls.
    Promise(u32),
    /// Sends these bytes and hangs up.
    Send(Vec<u8>),
}

#[derive(Clone, Copy, Default)]
pub struct Partition {
    pub number: i32,
    pub leader: i32,
    pub start: i64,
    pub in_transaction: i64,
    pub end: i64,
}

#[derive(Default)]
pub struct Group {
    pub coordinator: i32,
    pub classic: Option<classic::DescribedGroup>,
    pub modern: Option<modern::DescribedGroup>,
    pub commits: BTreeMap<String, Vec<i64>>,
    pub error: i16,
    /// Any reply that describes it is too large.
    pub huge: bool,
}

impl World {
    /// One partition for each leader, each with 100 records.
    pub fn topic(&mut self, name: &str, leaders: &[i32]) -> &mut Vec<Partition> {
        let partition = |(number, &leader)| Partition { number, leader, end: 100, ..Partition::default() };
        self.topics.entry(name.into()).insert_entry((0..).zip(leaders).map(partition).collect()).into_mut()
    }

    pub fn group(&mut self, id: &str) -> &mut Group {
        self.groups.entry(id.into()).or_default()
    }

    pub fn count(&self, key: ApiKey) -> usize {
        self.requests.iter().filter(|request| **request == key).count()
    }

    pub fn flow(&mut self) {
        self.topics.values_mut().flatten().for_each(|partition| partition.end += self.traffic);
        let commits = self.groups.values_mut().flat_map(|group| group.commits.values_mut().flatten());
        commits.for_each(|commit| *commit += self.traffic);
    }
}

pub fn text<T: From<StrBytes>>(text: &str) -> T {
    StrBytes::from_string(text.into()).into()
}

pub fn classic_group(state: &str, members: Vec<classic::DescribedGroupMember>) -> Option<classic::DescribedGroup> {
    let group = classic::DescribedGroup::default().with_group_state(text(state)).with_members(members);
    Some(group.with_protocol_type(text("consumer")).with_protocol_data(text("range")))
}

pub fn classic_member(id: &str, topic: &str, partitions: &[i32]) -> classic::DescribedGroupMember {
    let owned = TopicPartition::default().with_topic(text(topic)).with_partitions(partitions.to_vec());
    classic::DescribedGroupMember::default()
        .with_member_id(text(id))
        .with_group_instance_id(Some(text(&format!("seat-{id}"))))
        .with_client_id(text("app"))
        .with_client_host(text("/10.0.0.7"))
        .with_member_metadata(blob(ConsumerProtocolSubscription::default().with_topics(vec![text(topic)])))
        .with_member_assignment(blob(ConsumerProtocolAssignment::default().with_assigned_partitions(vec![owned])))
}

fn blob(message: impl Encodable) -> Bytes {
    let mut bytes = Vec::new();
    bytes.put_i16(3);
    message.encode(&mut bytes, 3).unwrap();
    bytes.into()
}

pub fn modern_group(members: Vec<modern::Member>) -> Option<modern::DescribedGroup> {
    let group = modern::DescribedGroup::default().with_group_state(text("Stable")).with_members(members);
    Some(group.with_group_epoch(9).with_assignment_epoch(8).with_assignor_name(text("uniform")))
}

pub fn modern_member(id: &str, topic: &str, partitions: &[i32]) -> modern::Member {
    let assignment = |partitions: &[i32]| {
        let owned =
            modern::TopicPartitions::default().with_topic_name(text(topic)).with_partitions(partitions.to_vec());
        modern::Assignment::default().with_topic_partitions(vec![owned])
    };
    modern::Member::default()
        .with_member_id(text(id))
        .with_instance_id(Some(text(&format!("seat-{id}"))))
        .with_rack_id(Some(text("rack")))
        .with_member_epoch(8)
        .with_client_id(text("app"))
        .with_client_host(text("/10.0.0.7"))
        .with_subscribed_topic_names(vec![text(topic)])
        .with_assignment(assignment(partitions))
        .with_target_assignment(assignment(&[99]))
}
