//! Clients with habits of their own, and what the operator may ask of a relay.

use std::io::Read;

use kafka_protocol::messages::*;

use crate::{messages::*, peers::*, process::TICKET_HASH, signing::*};

const COORDINATOR_LOAD_IN_PROGRESS: i16 = 14;
const REBALANCE_IN_PROGRESS: i16 = 27;

#[test]
fn the_id_of_an_unknown_assignors_predecessor_is_removed_before_it_joins() {
    let (pod, mut first) = (Pod::serving(), join("", &["orders"]));
    first.protocols[0].name = text("faust");
    let link = pod.link();
    link.send(&first, 5);
    let removal = link.at_broker::<LeaveGroupRequest>();
    assert_eq!(removal.request.members[0].group_instance_id, Some(text(ID)));
    link.reply(&removal, &LeaveGroupResponse::default());
    link.reply(&link.at_broker::<JoinGroupRequest>(), &joined("m"));
    assert_eq!(link.at_app::<JoinGroupResponse>(5).error_code, 0);
    let (rejoin, _) = link.exchange(&first.with_member_id(text("m")), 5, &joined("m"));
    assert_eq!(rejoin.request.group_instance_id, Some(text(ID)));
}

#[test]
fn a_connect_workers_join_makes_its_pod_ready_and_passes_untouched_at_go() {
    let (pod, worker) = (Pod::waiting(&[]), join("", &[]).with_protocol_type(text("connect")));
    assert_eq!(pod.link().exchange(&worker, 5, &joined("w")).0.request, worker);
    assert!(!pod.relay.is_ready());
    let (link, worker) = (pod.link(), worker.with_group_id(GroupId(text("workers"))));
    link.send(&worker, 5);
    eventually("it is ready", || pod.relay.is_ready());
    pod.relay.go();
    assert_eq!(link.at_broker::<JoinGroupRequest>().request, worker);
}

#[test]
fn a_rejoin_for_a_commit_that_queued_behind_the_join_comes_as_a_restart_and_so_starts_no_rebalance() {
    for (assignor, beats, is_restart) in
        [("range", false, true), ("range", true, false), ("cooperative-sticky", false, false)]
    {
        let (pod, mut rejoin) = (Pod::serving(), join("m", &["orders"]));
        rejoin.protocols[0].name = text(assignor);
        let link = pod.link();
        link.join_as("m", &["orders"]);
        link.exchange(&commit("m"), 7, &OffsetCommitResponse::default());
        link.exchange(&sync("m"), 3, &SyncGroupResponse::default());
        if beats {
            link.exchange(&heartbeat("m"), 3, &HeartbeatResponse::default());
        }
        assert_eq!(link.exchange(&rejoin, 5, &joined("m")).0.request.member_id.is_empty(), is_restart);
        let (behind, _) = link.exchange(&commit("m"), 7, &OffsetCommitResponse::default());
        assert_eq!(behind.request.group_instance_id.is_none(), is_restart);
    }
}

#[test]
fn a_kip_848_join_with_no_topics_is_put_off_a_few_times() {
    let (pod, empty) = (Pod::serving(), at_epoch("n", 0).with_subscribed_topic_names(Some(Vec::new())));
    let link = pod.link();
    for _ in 0..4 {
        assert_eq!(link.ask(&empty, 1).error_code, COORDINATOR_LOAD_IN_PROGRESS);
    }
    assert_eq!(link.exchange(&empty, 1, &epoch_reply("n", 1)).1.error_code, 0);
}

#[test]
fn a_consumer_that_closes_early_is_kept_alive_until_the_group_rebalances() {
    let pod = Pod::serving();
    let (early, late) = (pod.link(), pod.link());
    early.join_as("m", &["orders"]);
    late.join_as("n", &["refunds"]);
    early.exchange(&heartbeat("m").with_generation_id(7), 3, &HeartbeatResponse::default());
    pod.relay.stop();
    early.send(&leave("m", 3), 3);
    assert_eq!(early.at_app::<LeaveGroupResponse>(3).error_code, 0);
    for code in [0, REBALANCE_IN_PROGRESS] {
        let beat = early.at_broker::<HeartbeatRequest>();
        assert_eq!(beat.request, heartbeat("m").with_generation_id(7).with_group_instance_id(Some(text(ID))));
        early.reply(&beat, &HeartbeatResponse::default().with_error_code(code));
    }
    early.assert_broker_saw_nothing();
}

#[test]
fn a_rebalance_that_the_operator_asks_for_starts_once() {
    let pod = Pod::waiting(&[("RELAY_GO_FILE", ""), ("OPERATOR_PUBLIC_KEY", &public_key())]);
    let link = pod.link();
    link.join_as("m", &["orders"]);
    let beat = || link.exchange(&heartbeat("m"), 3, &HeartbeatResponse::default()).1.error_code;
    let path = format!("/rebalance/7/{TICKET_HASH}");
    let ask = || {
        let mut reply = String::new();
        call_from_outside(pod.relay.control_port, &path, Some(&signature(&path))).read_to_string(&mut reply).unwrap();
        assert!(reply.starts_with("HTTP/1.1 200"), "{reply}");
    };
    assert_eq!(beat(), 0);
    ask();
    assert_eq!(beat(), REBALANCE_IN_PROGRESS);
    let (rejoin, _) = link.exchange(&join("m", &["orders"]), 5, &joined("m"));
    assert_eq!(rejoin.request.protocols.last().unwrap().name, text("evenkeel-7"));
    ask();
    assert_eq!(beat(), 0);
}
