//! Replies and members' blobs that lie.

use bytes::Bytes;
use kafka_protocol::messages::ApiKey;
use proptest::{
    collection::vec,
    prelude::*,
    sample::{Index, select},
    test_runner::{RngSeed, TestRunner},
};

use super::{clusters, fake::Fake, named, next, query, world::*};
use crate::{
    group::source::Topics,
    kafka::{
        codec::Decoded,
        messages::{GroupRequest, Request, cluster::*, decode_frame, describe::*, leave::*, offsets::*},
    },
};

#[tokio::test]
async fn a_reply_that_is_not_kafkas_is_named_for_what_it_is() {
    let huge_array = b"\0\0\0\x0b\0\0\0\x01\0\0\xff\xff\xff\xff\x0f";
    for (key, bytes, reason, cause) in [
        (ApiKey::ApiVersions, &huge_array[..], "BadReply", "not in Kafka's protocol"),
        (ApiKey::ApiVersions, b"\0\0\0\x07\0\0\0\x63\0\0\x01", "BadReply", "not in Kafka's protocol"),
        (ApiKey::ApiVersions, b"\x15\x03\x03\0\x02\x02\x50", "TlsFailed", "speaks TLS"),
        (ApiKey::ApiVersions, b"HTTP/1.1 400 Bad Request", "BadReply", "speaks HTTP"),
        (ApiKey::ApiVersions, b"\0\0\0\x0a\0\0\0\x01\0\x23\0\0\0\0", "UnsupportedBroker", "too old"),
        (ApiKey::Metadata, b"\xff\xff\xff\xff", "TooLarge", "64 MiB"),
    ] {
        let fake = Fake::start(1).await;
        fake.world().misbehaviour = Some((0, key, Misbehaviour::Send(bytes.into())));
        let error = next(&mut clusters().watch(fake.endpoint(), named("g", &["orders"]))).await.unwrap_err();
        assert!(error.reason() == reason && error.to_string().contains(cause), "{error:?}");
    }
}

#[tokio::test]
async fn garbage_from_one_member_and_wild_partition_numbers_spoil_nothing_else() {
    let fake = Fake::start(1).await;
    fake.world().topic("orders", &[0, 0])[1].number = i32::MAX;
    let lie = Bytes::from_static(b"\0\x01\x7f\xff\xff\xff");
    let liar = classic_member("a", "orders", &[]).with_member_metadata(lie.clone()).with_member_assignment(lie);
    let members = vec![liar, classic_member("b", "orders", &[-5, 0, i32::MAX])];
    fake.world().group("g").classic = classic_group("Stable", members);

    let snapshot = next(&mut clusters().watch(fake.endpoint(), query("g", Topics::Subscribed))).await.unwrap();
    assert_eq!(snapshot.members.iter().map(|member| member.partition_count()).collect::<Vec<_>>(), [0, 2]);
    assert_eq!(snapshot.topics["orders"].iter().map(|partition| partition.lag).collect::<Vec<_>>(), [Some(100), None]);
}

/// One real reply of every kind and version that a session uses.
async fn recorded_replies() -> Vec<(ApiKey, i16, Vec<u8>)> {
    let mut replies = Vec::new();
    for old in [true, false] {
        let (fake, clusters) = (Fake::start(1).await, clusters());
        fake.world().old = old;
        fake.world().topic("orders", &[0, 0]);
        fake.world().group("a").commits.insert("orders".into(), vec![1, 2]);
        fake.world().group("a").classic = classic_group("Stable", vec![classic_member("a", "orders", &[0, 1])]);
        fake.world().group("b").modern = modern_group(vec![modern_member("b", "orders", &[0, 1])]);
        let [mut watch, _other] = ["a", "b"].map(|id| clusters.watch(fake.endpoint(), named(id, &["orders"])));
        let snapshot = next(&mut watch).await.unwrap();
        watch.remove_members(&snapshot.members, "").await.unwrap();
        assert_eq!(watch.release_member(&snapshot.members[0]).await.is_err(), old);
        replies.append(&mut fake.world().replies);
    }
    replies
}

fn decode(key: ApiKey, version: i16, frame: &[u8]) -> Decoded<()> {
    fn reply_to(request: impl Request, version: i16, frame: &[u8]) -> Decoded<()> {
        let correlation_id = frame.first_chunk().map_or(0, |bytes| i32::from_be_bytes(*bytes));
        decode_frame(&request, version, correlation_id, frame, &|_| true).map(drop)
    }
    let group = || vec!["g".to_owned()];
    match key {
        ApiKey::ApiVersions => reply_to(ApiVersions, version, frame),
        ApiKey::Metadata => reply_to(Metadata::AllTopics, version, frame),
        ApiKey::FindCoordinator => reply_to(FindCoordinator::about(group()), version, frame),
        ApiKey::OffsetFetch => reply_to(OffsetFetch::about(group()), version, frame),
        ApiKey::DescribeGroups => reply_to(DescribeGroups::about(group()), version, frame),
        ApiKey::ConsumerGroupDescribe => reply_to(ConsumerGroupDescribe::about(group()), version, frame),
        ApiKey::ListOffsets => {
            reply_to(ListOffsets { mark: Mark::End, partitions: &Partitions::new() }, version, frame)
        }
        ApiKey::LeaveGroup => reply_to(LeaveGroup { group: "g", members: &[], reason: "" }, version, frame),
        _ => reply_to(ClosingHeartbeat { group: "g", member_id: "a", instance_id: "a" }, version, frame),
    }
}

#[tokio::test]
async fn a_damaged_reply_never_panics_and_a_cut_one_is_refused() {
    let replies = recorded_replies().await;
    for (key, version, frame) in &replies {
        assert_eq!(decode(*key, *version, frame), Ok(()), "{key:?}");
        assert!(decode(*key, *version, &frame[..frame.len() / 3]).is_err(), "{key:?}");
    }
    let byte = prop_oneof![any::<u8>(), select(&[0, 1, 0x7f, 0x80, 0xff][..])];
    let damage = vec((any::<Index>(), vec(byte, 0..6)), 1..5);
    let config = ProptestConfig {
        cases: 5000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    };
    let outcome = TestRunner::new(config).run(&(select(replies), damage), |((key, version, mut frame), damage)| {
        for (place, bytes) in damage {
            let place = place.index(frame.len());
            frame.splice(place..=place, bytes);
        }
        prop_assert!(std::panic::catch_unwind(|| decode(key, version, &frame)).is_ok());
        Ok(())
    });
    outcome.unwrap();
}
