//! What is read from the descriptions of share groups and streams groups.

use std::collections::{BTreeMap, BTreeSet};

use kafka_protocol::{
    messages::{ShareGroupDescribeResponse, share_group_describe_response as share},
    protocol::Encodable,
};

use super::world::text;
use crate::{
    group::{
        names::{Protocol, STREAMS_ASSIGNOR},
        snapshot::{Member, State},
    },
    kafka::{
        codec::{Code, Writer},
        messages::{
            GroupRequest, PerGroup, decode_frame,
            describe::{Description, ShareGroupDescribe, StreamsGroupDescribe},
        },
    },
};

const MAY_READ: i32 = 1 << 3;
const MAY_DESCRIBE: i32 = 1 << 8;

fn decode<R: GroupRequest>(version: i16, body: &[u8]) -> PerGroup<R::Answer> {
    // The header is a correlation id and no tagged fields.
    let frame = [&[0; 5], body].concat();
    decode_frame(&R::about(Vec::new()), version, 0, &frame, &|_| true).unwrap().0
}

fn assignment(topics: &[(&str, &[i32])]) -> BTreeMap<String, BTreeSet<i32>> {
    topics.iter().map(|(topic, numbers)| (topic.to_string(), numbers.iter().copied().collect())).collect()
}

#[test]
fn a_share_group_is_read_as_another_implementation_writes_it() {
    let orders = share::TopicPartitions::default().with_topic_name(text("orders")).with_partitions(vec![2, 0]);
    let busy = share::Member::default()
        .with_member_id(text("m1"))
        .with_rack_id(Some(text("rack")))
        .with_member_epoch(4)
        .with_client_id(text("app"))
        .with_client_host(text("/10.0.0.7"))
        .with_subscribed_topic_names(vec![text("orders"), text("refunds")])
        .with_assignment(share::Assignment::default().with_topic_partitions(vec![orders]))
        .with_unknown_tagged_field(77, "new".into());
    let group = share::DescribedGroup::default()
        .with_group_id(text("g"))
        .with_group_state(text("Stable"))
        .with_group_epoch(6)
        .with_assignment_epoch(5)
        .with_assignor_name(text("simple"))
        .with_members(vec![busy, share::Member::default().with_member_id(text("m2"))])
        .with_authorized_operations(MAY_DESCRIBE | MAY_READ);
    let missing = share::DescribedGroup::default()
        .with_group_id(text("other"))
        .with_error_code(Code::GROUP_ID_NOT_FOUND.0)
        .with_error_message(Some(text("not a share group")));
    let mut body = Vec::new();
    ShareGroupDescribeResponse::default().with_groups(vec![group, missing]).encode(&mut body, 1).unwrap();

    let busy = Member {
        id: "m1".into(),
        client_id: "app".into(),
        host: "10.0.0.7".into(),
        subscription: ["orders".into(), "refunds".into()].into(),
        assignment: assignment(&[("orders", &[0, 2])]),
        ..Member::default()
    };
    let expected = Description {
        state: State::Stable,
        protocol: Some(Protocol::Share),
        assignor: Some("simple".into()),
        assignment_epoch: Some(5),
        members: vec![(busy, None), (Member { id: "m2".into(), ..Member::default() }, None)],
        may_read: Some(true),
        ..Description::default()
    };
    assert_eq!(
        decode::<ShareGroupDescribe>(1, &body),
        [("g".into(), Ok(expected)), ("other".into(), Err(Code::GROUP_ID_NOT_FOUND))]
    );
}

/// `kafka-protocol` lacks this message, so the fields are written in the order of Kafka's
/// `StreamsGroupDescribeResponse.json`.
fn streams_reply() -> Vec<u8> {
    const PRESENT: i8 = 1;
    const NULL: i8 = -1;
    let internal_topic = |out: &mut Writer, name: &str| {
        out.count(1).string(name).i32(4).i16(3); // partitions and replicas
        out.count(1).string("cleanup.policy").string("compact").tags().tags();
    };
    let one_task = |out: &mut Writer, subtopology: &str, partition: i32| {
        out.count(1).string(subtopology).count(1).i32(partition).tags();
    };
    let mut out = Writer::new(true);
    out.i32(0).count(2); // throttle time and groups
    out.code(Code::NONE).nullable_string(None).string("g").string("Reconciling").i32(6).i32(5);

    out.i8(PRESENT).i32(1).count(2); // topology, its epoch and subtopologies
    out.string("0").strings(&["orders", "refunds"]).strings(&["g-repartition"]).count(0).count(0).tags();
    out.string("1").count(0).count(0);
    internal_topic(&mut out, "g-changelog");
    internal_topic(&mut out, "g-repartition");
    out.tags().tags();

    out.count(2); // members
    out.string("m1").i32(5).string("seat-0").string("rack").string("app").string("/10.0.0.7");
    out.i32(1).string("process").i8(PRESENT).string("endpoint").i16(8080).tags();
    out.count(1).string("zone").string("a").tags(); // client tags
    for _offsets in ["present", "end"] {
        out.count(1).string("1").i32(3).i64(900).tags();
    }
    out.count(2).string("0").count(2).i32(0).i32(2).tags().string("1").count(1).i32(3).tags(); // active
    one_task(&mut out, "1", 0); // standby
    one_task(&mut out, "1", 1); // warming up
    out.tags();
    one_task(&mut out, "0", 1); // the target assignment
    out.count(0).count(0).tags().bool(false).tags();

    out.string("m2").i32(-2).nullable_string(None).nullable_string(None).string("idle").string("/10.0.0.8");
    out.i32(1).string("process").i8(NULL).count(0).count(0).count(0);
    for _assignment in ["present", "target"] {
        out.count(0).count(0).count(0).tags();
    }
    out.bool(false).tags();
    out.i32(MAY_DESCRIBE).tags();

    out.code(Code::GROUP_ID_NOT_FOUND).string("not a streams group").string("other").string("").i32(0).i32(0);
    out.i8(NULL).count(0).i32(i32::MIN).tags();
    out.tags().finish()
}

#[test]
fn a_streams_member_holds_the_partitions_that_its_active_tasks_read() {
    let mut groups = decode::<StreamsGroupDescribe>(0, &streams_reply());
    groups[0].1.as_mut().unwrap().subtopologies.sort();

    let subscription = BTreeSet::from(["orders", "refunds", "g-repartition"].map(String::from));
    let busy = Member {
        id: "m1".into(),
        instance_id: Some("seat-0".into()),
        client_id: "app".into(),
        host: "10.0.0.7".into(),
        subscription: subscription.clone(),
        assignment: assignment(&[("orders", &[0, 2]), ("refunds", &[0, 2]), ("g-repartition", &[3])]),
        ..Member::default()
    };
    let closed = Member {
        id: "m2".into(),
        client_id: "idle".into(),
        host: "10.0.0.8".into(),
        released: true,
        subscription,
        ..Member::default()
    };
    let expected = Description {
        state: State::Reconciling,
        protocol: Some(Protocol::Streams),
        assignor: Some(STREAMS_ASSIGNOR.into()),
        assignment_epoch: Some(5),
        members: vec![(busy, None), (closed, None)],
        may_read: Some(false),
        subtopologies: vec![vec!["g-repartition".into()], vec!["orders".into(), "refunds".into()]],
        ..Description::default()
    };
    assert_eq!(groups, [("g".into(), Ok(expected)), ("other".into(), Err(Code::GROUP_ID_NOT_FOUND))]);
}
