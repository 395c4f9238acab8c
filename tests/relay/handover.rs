//! Go, stop and the proof, through the control port and across restarts.

use std::{fs, net::TcpStream};

use kafka_protocol::messages::*;
use serde_json::{Value, json};

use crate::{
    messages::*,
    peers::*,
    process::{TICKET, TICKET_HASH, UID},
};

fn proof() -> Option<(u16, String)> {
    Some((200, UID.into()))
}

/// A report's consumers after the tests' usual join, with these further fields.
fn reported(mut consumer: Value) -> Value {
    let declared = json!({
        "group": GROUP, "clientId": "app", "topics": ["orders"], "assignors": ["range", "roundrobin"],
        "sessionTimeoutMs": 45_000, "rebalanceTimeoutMs": 45_000,
    });
    consumer.as_object_mut().unwrap().extend(declared.as_object().unwrap().clone());
    json!([consumer])
}

#[test]
fn a_join_waits_for_the_annotation_or_the_ticket() {
    for by_ticket in [false, true] {
        let mut pod = Pod::waiting(&[]);
        let _idle: Vec<_> =
            (0..300).map(|_| TcpStream::connect(("127.0.0.1", pod.relay.control_port)).unwrap()).collect();
        fs::write(pod.relay.folder.join("annotation"), "the-uid-of-the-original").unwrap();
        for path in [format!("/go/{TICKET_HASH}"), format!("/stop/{TICKET}"), "/closed/".into()] {
            assert_eq!(pod.relay.get(&path).0, 404);
        }
        assert!(!pod.relay.is_ready());
        let gone = pod.link();
        gone.send(&join("", &["orders"]), 5);
        eventually("it is ready", || pod.relay.is_ready());
        assert_eq!(pod.relay.status()["consumers"], reported(json!({"state": "Held"})));
        drop(gone);
        eventually("it is no longer ready", || !pod.relay.is_ready());

        pod.restart_relay();
        let link = pod.link();
        link.send(&join("", &["orders"]), 5);
        eventually("it is ready again", || pod.relay.is_ready());
        if by_ticket {
            pod.relay.go()
        } else {
            fs::write(pod.relay.folder.join("annotation"), UID).unwrap()
        }
        assert_eq!(link.at_broker::<JoinGroupRequest>().request.group_instance_id, Some(text(ID)));
        pod.restart_relay();
        assert!(pod.relay.is_ready());
    }
}

#[test]
fn a_successor_that_is_stopped_never_joins() {
    let pod = Pod::waiting(&[]);
    let link = pod.link();
    link.send(&join("", &["orders"]), 5);
    eventually("it is ready", || pod.relay.is_ready());
    pod.relay.stop();
    assert_eq!(pod.relay.get(&format!("/go/{TICKET}")).0, 503);
    assert_eq!(link.at_app::<JoinGroupResponse>(5).error_code, 0);
    link.assert_broker_saw_nothing();
}

#[test]
fn the_proof_waits_for_every_consumer_and_commit_and_outlasts_a_restart() {
    let mut pod = Pod::waiting(&[("RELAY_GO_FILE", ""), ("RELAY_ADDITIONAL_GROUPS", r#"["audit"]"#)]);
    let (first, second, producer, audit) = (pod.link(), pod.link(), pod.link(), GroupId(text("audit")));
    first.join_as("m", &["orders"]);
    let (seen, _) = second.exchange(&at_epoch("n", 0).with_group_id(audit.clone()), 1, &epoch_reply("n", 1));
    assert_eq!(seen.request.instance_id, Some(text(ID)));
    let closed = pod.relay.poll_closed();
    (0..200).for_each(|_| assert!(pod.relay.is_ready()));

    // The leave is ahead of the hook.
    first.send(&leave("m", 1), 1);
    assert_eq!(first.at_app::<LeaveGroupResponse>(1).error_code, 0);
    pod.relay.stop();
    first.assert_broker_saw_nothing();
    assert_eq!(first.ask(&heartbeat("m"), 3).error_code, 25);

    producer.send(&commit_in_transaction("n").with_group_id(audit.clone()), 3);
    let committing = producer.at_broker::<TxnOffsetCommitRequest>();
    let (seen, got) = second.exchange(&at_epoch("n", -1).with_group_id(audit), 1, &epoch_reply("n", -2));
    assert_eq!((seen.request.member_epoch, seen.request.instance_id, got.member_epoch), (-2, Some(text(ID)), -1));
    // Though the app has hung up, the broker may still be at work on its commit.
    producer.app.shutdown(std::net::Shutdown::Both).unwrap();
    assert!(pod.relay.status()["closed"] == false && !closed.is_answered());
    producer.reply(&committing, &Default::default());
    assert_eq!(closed.answer(), proof());

    pod.restart_relay();
    assert_eq!(pod.relay.poll_closed().answer(), proof());
    let late = pod.link();
    assert_eq!(late.ask(&join("", &["orders"]), 5).generation_id, 0);
    assert_eq!(late.ask(&commit(""), 8).topics[0].partitions[0].error_code, 25);
    late.exchange(&heartbeat("m").with_group_id(text("another").into()), 3, &Default::default());
}

#[test]
fn sigterm_closes_the_pod_only_if_someone_asks() {
    let mut pod = Pod::serving();
    pod.link().join_as("m", &["orders"]);
    pod.relay.terminate();
    pod.relay.await_exit();
    pod.relay.resume();
    let link = pod.link();
    assert_eq!(link.exchange(&heartbeat("m"), 3, &Default::default()).0.request.group_instance_id, Some(text(ID)));
    let closed = pod.relay.poll_closed();
    drop(link);
    pod.relay.terminate();
    assert_eq!(closed.answer(), proof());
    pod.relay.await_exit();
    pod.relay.resume();
    assert_eq!(pod.link().ask(&heartbeat("m"), 3).error_code, 25);
}

#[test]
fn there_is_no_proof_while_a_request_is_unanswered_or_it_cannot_be_saved() {
    let pod = Pod::serving();
    let link = pod.link();
    link.send(&join("", &["orders"]), 5);
    link.at_broker::<JoinGroupRequest>();
    let closed = pod.relay.poll_closed();
    pod.relay.terminate();
    assert_eq!(closed.answer(), None);

    let pod = Pod::serving();
    let spare = pod.relay.folder.join(format!("evenkeel-relay-{UID}-seat.new"));
    fs::remove_file(&spare).and_then(|()| fs::create_dir(&spare)).unwrap();
    pod.relay.stop();
    assert_eq!(pod.relay.poll_closed().answer().unwrap().0, 500);
}

#[test]
fn a_leave_in_mid_life_goes_through_though_the_app_has_gone() {
    let pod = Pod::serving();
    let link = pod.link();
    link.join_as("m", &["orders"]);
    link.send(&leave("m", 4), 4);
    link.app.shutdown(std::net::Shutdown::Both).unwrap();
    assert_eq!(link.at_broker::<LeaveGroupRequest>().request.members[0].group_instance_id, Some(text(ID)));
    assert_eq!(pod.link().join_as("n", &["orders"]).as_deref(), Some(ID));
}

#[test]
fn the_predecessors_id_is_found_by_what_it_reads_and_released_if_it_crashed() {
    let pod = Pod::serving();
    let classic = |(id, topic)| {
        let member = describe_groups_response::DescribedGroupMember::default().with_group_instance_id(Some(text(id)));
        member.with_member_metadata(subscription(&[topic, "b"]))
    };
    pod.broker.facts.lock().unwrap().classic_members =
        [("seat-10", "a"), ("seat-1-0", "c"), ("seat-1-1", "a")].map(classic).into();
    assert_eq!(pod.link().join_as("m", &["b", "a"]).as_deref(), Some("seat-1-1"));

    use consumer_group_describe_response::*;
    let assignment =
        Assignment::default().with_topic_partitions(vec![TopicPartitions::default().with_partitions(vec![1, 2])]);
    let crashed =
        Member::default().with_member_id(text("old")).with_instance_id(Some(text("seat-1"))).with_member_epoch(5);
    let crashed = crashed.with_subscribed_topic_names(vec![text("orders").into()]).with_assignment(assignment);
    pod.broker.facts.lock().unwrap().consumer_members = vec![Member::default(), crashed];
    let (link, id) = (pod.link(), Some(text("seat-1")));
    link.send(&at_epoch("new", 0), 1);
    let (release, join) = (link.at_broker(), link.at_broker());
    assert_eq!(release.request, at_epoch("old", -2).with_instance_id(id.clone()));
    assert_eq!(join.request, at_epoch("new", 0).with_instance_id(id));
    link.reply::<ConsumerGroupHeartbeatRequest>(&release, &Default::default());
    link.reply::<ConsumerGroupHeartbeatRequest>(&join, &ConsumerGroupHeartbeatResponse::default().with_error_code(111));
    assert_eq!(link.at_app::<ConsumerGroupHeartbeatResponse>(1).error_code, 14);
}

#[test]
fn what_cannot_have_an_id_passes_as_it_is() {
    for (id, newest_join, reason) in [("", 9, "NoSeatId"), ("seat-1", 4, "BrokerTooOld")] {
        let pod = Pod::waiting(&[("RELAY_GO_FILE", ""), ("RELAY_INSTANCE_ID", id)]);
        pod.broker.facts.lock().unwrap().newest_join = newest_join;
        let link = pod.link();
        for (member, code) in [("", 79), ("m", 0)] {
            let (seen, _) = link.exchange(&join(member, &["orders"]), 4, &joined("m").with_error_code(code));
            assert_eq!((seen.version, seen.request), (4, join(member, &["orders"])));
        }
        assert_eq!(
            pod.relay.status()["consumers"],
            reported(json!({"state": "Dynamic", "reason": reason, "memberId": "m"}))
        );
        let closed = pod.relay.poll_closed();
        pod.relay.stop();
        link.exchange(&commit("m"), 2, &Default::default());
        assert!(!closed.is_answered());
        assert_eq!(link.exchange(&leave("m", 0), 0, &Default::default()).0.request, leave("m", 0));
    }
}
