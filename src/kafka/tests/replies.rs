//! How a fake broker answers each request.

use bytes::Bytes;
use kafka_protocol::{
    messages::{
        api_versions_response::ApiVersion, consumer_group_describe_response as modern,
        describe_groups_response as classic, find_coordinator_response::Coordinator,
        leave_group_response::MemberResponse, list_offsets_response::*, metadata_response::*, offset_fetch_response::*,
        *,
    },
    protocol::{Decodable, Encodable},
};

use super::world::{Misbehaviour, Partition, World, text};
use crate::kafka::codec::Code;

/// Each API's newest version in Kafka 2.8 and in 4.x.
const VERSIONS: [(ApiKey, Option<i16>, i16); 10] = [
    (ApiKey::ApiVersions, Some(3), 4),
    (ApiKey::Metadata, Some(11), 13),
    (ApiKey::FindCoordinator, Some(3), 6),
    (ApiKey::OffsetFetch, Some(7), 10),
    (ApiKey::OffsetCommit, Some(8), 9),
    (ApiKey::ListOffsets, Some(6), 11),
    (ApiKey::DescribeGroups, Some(5), 6),
    (ApiKey::LeaveGroup, Some(4), 5),
    (ApiKey::ConsumerGroupDescribe, None, 1),
    (ApiKey::ConsumerGroupHeartbeat, None, 1),
];

pub fn reply(world: &mut World, node: i32, key: ApiKey, version: i16, body: Bytes) -> Result<Vec<u8>, Misbehaviour> {
    if key == ApiKey::DescribeGroups {
        let request = DescribeGroupsRequest::decode(&mut body.clone(), version).unwrap();
        if request.groups.iter().any(|id| world.group(id).huge) {
            return Err(Misbehaviour::Send(i32::MAX.to_be_bytes().into()));
        }
    }
    let call = Call { world, node, version };
    Ok(match key {
        ApiKey::ApiVersions => call.answer(body, Call::api_versions),
        ApiKey::Metadata => call.answer(body, Call::metadata),
        ApiKey::FindCoordinator => call.answer(body, Call::find_coordinator),
        ApiKey::OffsetFetch => call.answer(body, Call::offset_fetch),
        ApiKey::OffsetCommit => call.answer(body, Call::offset_commit),
        ApiKey::DescribeShareGroupOffsets => call.answer(body, Call::share_offsets),
        ApiKey::AlterShareGroupOffsets => call.answer(body, Call::alter_share_offsets),
        ApiKey::ListOffsets => call.answer(body, Call::list_offsets),
        ApiKey::DescribeGroups => call.answer(body, Call::describe_groups),
        ApiKey::ConsumerGroupDescribe => call.answer(body, Call::consumer_group_describe),
        ApiKey::LeaveGroup => call.answer(body, Call::leave_group),
        ApiKey::ConsumerGroupHeartbeat => call.answer(body, Call::heartbeat),
        other => panic!("unexpected request {other:?}"),
    })
}

struct Call<'a> {
    world: &'a mut World,
    node: i32,
    version: i16,
}

impl Call<'_> {
    fn answer<Q: Decodable, R: Encodable>(mut self, mut body: Bytes, handle: fn(&mut Self, Q) -> R) -> Vec<u8> {
        let request = Q::decode(&mut body, self.version).unwrap();
        assert!(body.is_empty(), "the request has bytes left over");
        let mut out = Vec::new();
        handle(&mut self, request).encode(&mut out, self.version).unwrap();
        out
    }

    fn group_error(&mut self, id: &str) -> i16 {
        let group = self.world.group(id);
        if group.coordinator == self.node { group.error } else { Code::NOT_COORDINATOR.0 }
    }

    fn api_versions(&mut self, _: ApiVersionsRequest) -> ApiVersionsResponse {
        let offered = VERSIONS.into_iter().filter_map(|(key, old, new)| {
            let newest = if self.world.old { old? } else { new };
            Some(ApiVersion::default().with_api_key(key as i16).with_max_version(newest))
        });
        let mut offered: Vec<_> = offered.collect();
        if self.world.has_share_groups {
            let keys = [ApiKey::DescribeShareGroupOffsets, ApiKey::AlterShareGroupOffsets];
            offered.extend(keys.map(|key| ApiVersion::default().with_api_key(key as i16)));
        }
        ApiVersionsResponse::default().with_api_keys(offered)
    }

    fn metadata(&mut self, request: MetadataRequest) -> MetadataResponse {
        assert!(!request.allow_auto_topic_creation);
        let names: Vec<_> = match request.topics {
            Some(topics) => {
                assert!(!topics.is_empty());
                topics.into_iter().map(|topic| topic.name.unwrap().to_string()).collect()
            }
            None => {
                self.world.listings_of_all_topics += 1;
                self.world.topics.keys().cloned().collect()
            }
        };
        let partition = |partition: &Partition| {
            MetadataResponsePartition::default()
                .with_partition_index(partition.number)
                .with_leader_id(partition.leader.into())
                .with_replica_nodes(vec![0.into(), 1.into()])
                .with_isr_nodes(vec![0.into()])
        };
        let topic = |name: &String| {
            let mut topic = MetadataResponseTopic::default().with_name(Some(text(name)));
            if request.include_topic_authorized_operations {
                topic.topic_authorized_operations = 1 << 8 | i32::from(!self.world.unreadable.contains(name)) << 3;
            }
            match self.world.topics.get(name) {
                Some(partitions) => topic
                    .with_is_internal(name.starts_with("__"))
                    .with_partitions(partitions.iter().rev().map(partition).collect()),
                None => topic.with_error_code(Code::UNKNOWN_TOPIC_OR_PARTITION.0),
            }
        };
        let broker = |(id, port): (i32, &u16)| {
            let broker = MetadataResponseBroker::default().with_node_id(id.into());
            // A tagged field from some later version.
            broker.with_host(text("127.0.0.1")).with_port((*port).into()).with_unknown_tagged_field(77, "new".into())
        };
        MetadataResponse::default()
            .with_throttle_time_ms(self.world.throttle)
            .with_brokers((0..).zip(&self.world.ports).map(broker).collect())
            .with_topics(names.iter().map(topic).collect())
    }

    fn find_coordinator(&mut self, request: FindCoordinatorRequest) -> FindCoordinatorResponse {
        assert_eq!(request.key_type, 0);
        let error = self.world.lookup_errors.pop().unwrap_or(Code::NONE).0;
        let mut port_of = |id: &str| {
            let node = self.world.group(id).coordinator;
            i32::from(self.world.ports[node as usize])
        };
        let response = FindCoordinatorResponse::default();
        if self.version < 4 {
            return response.with_error_code(error).with_host(text("127.0.0.1")).with_port(port_of(&request.key));
        }
        let coordinators = request.coordinator_keys.into_iter().map(|key| {
            let coordinator = Coordinator::default().with_error_code(error).with_host(text("127.0.0.1"));
            coordinator.with_port(port_of(&key)).with_key(key)
        });
        response.with_coordinators(coordinators.collect())
    }

    fn offset_fetch(&mut self, request: OffsetFetchRequest) -> OffsetFetchResponse {
        assert!(!request.require_stable);
        // The two versions have the same fields under different type names.
        macro_rules! commits {
            ($id:expr, $topic:ident, $partition:ident) => {{
                let partition = |(number, &commit)| {
                    $partition::default().with_partition_index(number).with_committed_offset(commit)
                };
                let topics = self.world.group($id).commits.iter().map(|(name, commits)| {
                    $topic::default().with_name(text(name)).with_partitions((0..).zip(commits).map(partition).collect())
                });
                topics.collect()
            }};
        }
        let response = OffsetFetchResponse::default();
        if self.version < 8 {
            assert_eq!(request.topics, None);
            let topics = commits!(&request.group_id, OffsetFetchResponseTopic, OffsetFetchResponsePartition);
            return response.with_topics(topics).with_error_code(self.group_error(&request.group_id));
        }
        let groups = request.groups.into_iter().map(|group| {
            assert_eq!(group.topics, None);
            OffsetFetchResponseGroup::default()
                .with_topics(commits!(&group.group_id, OffsetFetchResponseTopics, OffsetFetchResponsePartitions))
                .with_error_code(self.group_error(&group.group_id))
                .with_group_id(group.group_id)
        });
        response.with_groups(groups.collect())
    }

    fn commit(&mut self, group: &str, topic: &str, partition: i32, offset: i64) -> i16 {
        if self.world.member_error == 0 {
            self.world.group(group).commits.get_mut(topic).unwrap()[partition as usize] = offset;
        }
        self.world.member_error
    }

    fn offset_commit(&mut self, request: OffsetCommitRequest) -> OffsetCommitResponse {
        use offset_commit_response::*;
        assert_eq!((request.generation_id_or_member_epoch, &*request.member_id), (-1, ""));
        let topics = request.topics.into_iter().map(|topic| {
            let partitions = topic.partitions.iter().map(|it| {
                let code = self.commit(&request.group_id, &topic.name, it.partition_index, it.committed_offset);
                OffsetCommitResponsePartition::default().with_error_code(code)
            });
            OffsetCommitResponseTopic::default().with_partitions(partitions.collect()).with_name(topic.name)
        });
        OffsetCommitResponse::default().with_topics(topics.collect())
    }

    fn share_offsets(&mut self, request: DescribeShareGroupOffsetsRequest) -> DescribeShareGroupOffsetsResponse {
        use describe_share_group_offsets_response::{
            DescribeShareGroupOffsetsResponseGroup as Group, DescribeShareGroupOffsetsResponsePartition as Start,
            DescribeShareGroupOffsetsResponseTopic as Topic,
        };
        let start = |(number, offset)| Start::default().with_partition_index(number).with_start_offset(offset);
        let groups = request.groups.into_iter().map(|group| {
            let topics = self.world.group(&group.group_id).commits.iter().map(|(name, starts)| {
                Topic::default()
                    .with_topic_name(text(name))
                    .with_partitions((0..).zip(starts.clone()).map(start).collect())
            });
            Group::default().with_topics(topics.collect()).with_group_id(group.group_id)
        });
        DescribeShareGroupOffsetsResponse::default().with_groups(groups.collect())
    }

    fn alter_share_offsets(&mut self, request: AlterShareGroupOffsetsRequest) -> AlterShareGroupOffsetsResponse {
        for topic in &request.topics {
            for partition in &topic.partitions {
                self.commit(&request.group_id, &topic.topic_name, partition.partition_index, partition.start_offset);
            }
        }
        AlterShareGroupOffsetsResponse::default().with_error_code(self.world.member_error)
    }

    fn list_offsets(&mut self, request: ListOffsetsRequest) -> ListOffsetsResponse {
        assert_eq!(request.replica_id, -1);
        let topics = request.topics.into_iter().map(|topic| {
            let partitions = topic.partitions.iter().map(|asked| {
                let partition = self.world.topics[topic.name.as_str()][asked.partition_index as usize];
                assert_eq!(partition.leader, self.node);
                let offset = match (asked.timestamp, request.isolation_level) {
                    (-2, _) => partition.start,
                    (-1, 0) => partition.end,
                    (-1, 1) => partition.end - partition.in_transaction,
                    other => panic!("unexpected timestamp and isolation level {other:?}"),
                };
                ListOffsetsPartitionResponse::default().with_partition_index(asked.partition_index).with_offset(offset)
            });
            ListOffsetsTopicResponse::default().with_partitions(partitions.collect()).with_name(topic.name)
        });
        ListOffsetsResponse::default().with_topics(topics.collect())
    }

    fn describe_groups(&mut self, request: DescribeGroupsRequest) -> DescribeGroupsResponse {
        let groups = request.groups.into_iter().map(|id| {
            let dead = classic::DescribedGroup::default().with_group_state(text("Dead"));
            let group = self.world.group(&id).classic.clone().unwrap_or(dead);
            group.with_error_code(self.group_error(&id)).with_group_id(id)
        });
        DescribeGroupsResponse::default().with_groups(groups.collect())
    }

    fn consumer_group_describe(&mut self, request: ConsumerGroupDescribeRequest) -> ConsumerGroupDescribeResponse {
        let groups = request.group_ids.into_iter().map(|id| {
            let refusal = |code| modern::DescribedGroup::default().with_error_code(code);
            let group = match self.group_error(&id) {
                0 => self.world.group(&id).modern.clone().unwrap_or(refusal(Code::GROUP_ID_NOT_FOUND.0)),
                code => refusal(code),
            };
            group.with_group_id(id)
        });
        ConsumerGroupDescribeResponse::default().with_groups(groups.collect())
    }

    fn leave_group(&mut self, request: LeaveGroupRequest) -> LeaveGroupResponse {
        let members = vec![MemberResponse::default().with_error_code(self.world.member_error); request.members.len()];
        let error = self.group_error(&request.group_id);
        self.world.leaves.push(request);
        LeaveGroupResponse::default().with_error_code(error).with_members(members)
    }

    fn heartbeat(&mut self, request: ConsumerGroupHeartbeatRequest) -> ConsumerGroupHeartbeatResponse {
        self.world.heartbeats.push(request);
        ConsumerGroupHeartbeatResponse::default().with_error_code(self.world.member_error)
    }
}
