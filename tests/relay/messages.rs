//! Messages as a client with no instance id sends them.

use bytes::Bytes;
use kafka_protocol::{
    messages::*,
    protocol::{Encodable, StrBytes},
};

use crate::peers::Link;

pub const GROUP: &str = "orders";
/// Of the first consumer of the topic `orders`. Pods of different releases must agree on it.
pub const ID: &str = "seat-1-1c168adb-0";

pub fn text(text: &str) -> StrBytes {
    StrBytes::from_string(text.into())
}

pub fn group() -> GroupId {
    text(GROUP).into()
}

pub fn subscription(topics: &[&str]) -> Bytes {
    let mut bytes = vec![0, 0];
    ConsumerProtocolSubscription::default()
        .with_topics(topics.iter().map(|it| text(it)).collect())
        .encode(&mut bytes, 0)
        .unwrap();
    bytes.into()
}

pub fn join(member: &str, topics: &[&str]) -> JoinGroupRequest {
    let protocol = |name| {
        join_group_request::JoinGroupRequestProtocol::default()
            .with_name(text(name))
            .with_metadata(subscription(topics))
    };
    let join = JoinGroupRequest::default().with_group_id(group()).with_member_id(text(member));
    let join = join.with_session_timeout_ms(45_000).with_rebalance_timeout_ms(45_000);
    join.with_protocol_type(text("consumer")).with_protocols(vec![protocol("range"), protocol("roundrobin")])
}

pub fn joined(member: &str) -> JoinGroupResponse {
    JoinGroupResponse::default()
        .with_member_id(text(member))
        .with_generation_id(4)
        .with_protocol_name(Some(text("range")))
}

pub fn sync(member: &str) -> SyncGroupRequest {
    SyncGroupRequest::default().with_group_id(group()).with_generation_id(4).with_member_id(text(member))
}

pub fn heartbeat(member: &str) -> HeartbeatRequest {
    HeartbeatRequest::default().with_group_id(group()).with_generation_id(4).with_member_id(text(member))
}

pub fn leave(member: &str, version: i16) -> LeaveGroupRequest {
    let (leave, member) = (LeaveGroupRequest::default().with_group_id(group()), text(member));
    match version {
        ..3 => leave.with_member_id(member),
        _ => leave.with_members(vec![leave_group_request::MemberIdentity::default().with_member_id(member)]),
    }
}

pub fn commit(member: &str) -> OffsetCommitRequest {
    use offset_commit_request::*;
    let partition =
        |index| OffsetCommitRequestPartition::default().with_partition_index(index).with_committed_offset(9);
    let topic = OffsetCommitRequestTopic::default()
        .with_name(text("orders").into())
        .with_partitions([3, 5].map(partition).into());
    OffsetCommitRequest::default().with_group_id(group()).with_member_id(text(member)).with_topics(vec![topic; 2])
}

pub fn commit_in_transaction(member: &str) -> TxnOffsetCommitRequest {
    use txn_offset_commit_request::*;
    let partition =
        |index| TxnOffsetCommitRequestPartition::default().with_partition_index(index).with_committed_offset(9);
    let topic = TxnOffsetCommitRequestTopic::default()
        .with_name(text("orders").into())
        .with_partitions([3, 5].map(partition).into());
    let commit = TxnOffsetCommitRequest::default().with_transactional_id(text("writer").into()).with_group_id(group());
    commit.with_member_id(text(member)).with_topics(vec![topic; 2])
}

pub fn at_epoch(member: &str, epoch: i32) -> ConsumerGroupHeartbeatRequest {
    let topics = (epoch == 0).then(|| vec![text("orders").into()]);
    let heartbeat = ConsumerGroupHeartbeatRequest::default().with_group_id(group()).with_member_id(text(member));
    heartbeat.with_member_epoch(epoch).with_subscribed_topic_names(topics)
}

pub fn epoch_reply(member: &str, epoch: i32) -> ConsumerGroupHeartbeatResponse {
    ConsumerGroupHeartbeatResponse::default().with_member_id(Some(text(member))).with_member_epoch(epoch)
}

impl Link {
    /// A first join, which the broker answers with `member`. Returns the instance id that it came with.
    pub fn join_as(&self, member: &str, topics: &[&str]) -> Option<String> {
        let (seen, _) = self.exchange(&join("", topics), 5, &joined(member));
        seen.request.group_instance_id.map(|id| id.to_string())
    }
}
