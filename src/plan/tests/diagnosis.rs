use serde_json::json;

use super::world::*;
use crate::{
    api::{
        Cause::{self, *},
        Phase,
    },
    group::snapshot::{Member, Snapshot, State},
    plan::{Reason, Workload},
};

const FIRST: &str = "orders-abcde-0-p1";
const SECOND: &str = "orders-abcde-1-p1";

#[track_caller]
fn assert_last(world: &mut World, cause: Cause, words: &str) {
    world.run(8);
    let last = world.status.rebalances.last().unwrap();
    assert!(last.cause == cause && last.message.contains(words), "{:#?}", world.status.rebalances);
}

fn advice(world: &World) -> Vec<String> {
    world.status.advice.iter().map(|advice| format!("{}={}", advice.setting, advice.value)).collect()
}

#[test]
fn the_operators_own_changes_are_put_down_to_it() {
    let mut world = World::settled(4, json!({}));
    world.edit(json!({"scaling": {"maxReplicas": 2}}));
    assert_last(&mut world, Resize, "Evenkeel resized the group from 4 to 2 pods");
    world.deploy("v2");
    world.settle();
    let [.., before, last] = &world.status.rebalances[..] else { panic!("too few") };
    assert!(before.cause == Resize && last.cause == Rollout && last.count > Some(1), "{before:?} {last:?}");
    let pod = world.present().remove(0);
    world.delete_pod(&pod);
    assert_last(&mut world, PodReplaced, "it was deleted");
    world.settle();
    world.add_stranger();
    assert_last(&mut world, MemberJoined, "joined");
}

#[test]
fn a_workload_that_shrinks_before_its_first_snapshot_is_put_down_to_the_operator() {
    let mut world = World::new(3, json!({"template": null}));
    (0..3).for_each(|_| world.add_stranger());
    world.run(20);
    let workload = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "orders"});
    world.edit(json!({"workloadRef": workload, "scaling": {"pausedReplicas": 2}}));
    (world.workload, world.kafka_down) = (Some(Workload { replicas: 3, pods: 3 }), true);
    world.step();
    (world.workload, world.kafka_down) = (Some(Workload { replicas: 2, pods: 2 }), false);
    world.members[0].client_id = "stopped".into();
    world.drop_members("stopped");
    assert_last(&mut world, Resize, "Evenkeel resized Deployment orders from 3 to 2 pods");
}

#[test]
fn a_cold_roll_records_no_rebalance_but_its_restart() {
    let mut world =
        World::settled(3, json!({"rollout": {"handover": "Cold"}, "consumer": {"sessionTimeoutSeconds": 1}}));
    let before = world.status.rebalances.clone();
    world.deploy("v2");
    world.settle();
    assert_eq!(world.status.rebalances, before);
    assert_eq!(world.status.restart_seconds, Some(1));
    assert_eq!(advice(&world), ["heartbeat.interval.ms=1000", "session.timeout.ms=5000"]);
    world.restart_operator();
    world.run(5);
    assert_eq!((&world.status.rebalances, advice(&world).len(), world.noted(Reason::Advice).len()), (&before, 2, 0));
}

#[test]
fn partitions_count_from_when_the_members_see_them() {
    let mut world = World::settled(2, json!({"scaling": {"maxReplicas": 2}}));
    world.topics.insert("orders".into(), 4);
    world.run(60);
    world.add_stranger();
    assert_last(&mut world, PartitionsAdded, "orders went from 2 to 4 partitions");
}

#[test]
fn a_topic_that_a_pattern_comes_to_match_is_the_cause_and_no_member() {
    let mut world = World::settled(2, json!({"topics": [], "topicPattern": "orders.*", "scaling": {"maxReplicas": 2}}));
    world.topics.insert("orders-eu".into(), 2);
    world.members.iter_mut().for_each(|member| _ = member.subscription.insert("orders-eu".into()));
    world.rebalance();
    assert_last(&mut world, SubscriptionChanged, "the pattern now matches orders-eu");
}

#[test]
fn a_rebalance_that_changes_nothing_has_no_known_cause() {
    let mut world = World::settled(2, json!({}));
    world.distort = rebalancing;
    world.run(2);
    world.distort = |_| {};
    assert_last(&mut world, Unknown, "as before");
}

#[test]
fn a_silence_as_long_as_the_session_timeout_is_told_from_a_slow_poll() {
    for (silence, cause) in [(30, SessionTimeout), (100, DroppedOut)] {
        let mut world =
            World::new(2, json!({"consumer": {"sessionTimeoutSeconds": 30, "maxPollIntervalSeconds": 100}}));
        world.under_load = true;
        world.settle();
        world.paused.insert(0);
        world.run(silence);
        world.silent.insert(FIRST.into());
        world.drop_members(FIRST);
        assert_last(&mut world, cause, FIRST);
        assert_eq!(world.noted(Reason::MemberLost).len(), 1);
    }
}

#[test]
fn a_record_that_outlasts_the_poll_interval_is_named_until_it_is_passed() {
    let mut world = World::new(2, json!({"consumer": {"maxPollIntervalSeconds": 10}}));
    world.under_load = true;
    world.settle();
    world.paused.insert(1);
    for _ in 0..2 {
        assert_eq!(advice(&world), [""; 0]);
        world.run(10);
        let owns = |member: &&Member| member.partitions().any(|(_, number)| number == 1);
        let owner = world.members.iter().find(owns).unwrap().client_id.clone();
        world.drop_members(&owner);
        world.run(5);
    }
    assert_eq!(advice(&world), ["max.poll.interval.ms=20000"]);
    let message = &world.status.advice[0].message;
    assert!(message.starts_with("Each owner of orders/1 at offset") && message.contains("(10 s)"), "{message}");
    world.paused.clear();
    world.run(2);
    assert_eq!(advice(&world), [""; 0]);
}

#[test]
fn a_batch_that_nearly_fills_the_poll_interval_gets_a_smaller_value() {
    fn batches_of_500_in(seconds: i64, snapshot: &mut Snapshot) {
        let partition = &mut snapshot.topics.get_mut("orders").unwrap()[0];
        (partition.commit, partition.lag) = (Some(snapshot.started.as_second() / seconds * 500), Some(100_000));
        partition.end = partition.commit.map(|commit| commit + 100_000);
    }
    let slow: fn(&mut Snapshot) = |snapshot| batches_of_500_in(275, snapshot);
    for (distort, consumer, expected) in [
        (slow, json!({"maxPollRecords": 500, "maxPollIntervalSeconds": 300}), &["max.poll.records=270"][..]),
        (slow, json!({}), &["max.poll.records=270"]),
        (|snapshot| batches_of_500_in(100, snapshot), json!({"maxPollRecords": 500}), &[]),
    ] {
        let mut world = World::settled(1, json!({"consumer": consumer}));
        world.distort = distort;
        world.run(1200);
        assert_eq!(advice(&world), expected);
    }
}

#[test]
fn an_assignor_or_a_partition_count_is_advised_on_only_where_it_costs() {
    let advised = |assignor, widths: &[usize], pods: u32| {
        let names = &["orders", "refunds"][..widths.len()];
        let mut world =
            World::new(0, json!({"topics": names, "consumer": {}, "scaling": {"mode": "Manual"}, "replicas": pods}));
        (world.assignor, world.topics) =
            (assignor, names.iter().map(|it| it.to_string()).zip(widths.to_vec()).collect());
        world.settle();
        world
    };
    let change = ["partition.assignment.strategy=cooperative-sticky"];
    assert_eq!(advice(&advised("range", &[4, 4], 4)), change);
    assert_eq!(advice(&advised("cooperative-sticky", &[7], 3)), ["partitions=9"]);
    assert_eq!(advice(&advised("cooperative-sticky", &[24], 5)), [""; 0]);
    let mut world = advised("range", &[4], 2);
    assert_eq!(advice(&world), [""; 0]);
    world.deploy("v2");
    world.settle();
    assert_eq!(advice(&world), change);
}

#[test]
fn pods_outside_the_group_are_replaced_one_at_a_time_within_the_shared_rate_limit() {
    for changes in [json!({}), cold(), json!({"rollout": {"handover": "Warm"}})] {
        let mut world = World::settled(3, changes);
        world.has_turns = false;
        for pod in [FIRST, SECOND] {
            world.silent.insert(pod.into());
            world.drop_members(pod);
        }
        world.run(200);
        assert!(world.condition("PodsJoined").contains(FIRST) && world.actions.is_empty());
        world.has_turns = true;
        world.run_until(|world| !world.present().contains(&FIRST.to_owned()));
        let pause = world.run_until(|world| !world.present().contains(&SECOND.to_owned()));
        assert!(pause >= 15 && world.members.len() == 2, "the second went after {pause} s, beside {:?}", world.members);
        world.run_until(World::is_done);
        assert_eq!((world.noted(Reason::ReplacingPod).len(), world.present().len(), world.members.len()), (2, 3, 3));
    }
}

#[test]
fn pods_that_drop_out_before_their_first_commit_are_replaced_too() {
    let mut world = World::new(3, cold());
    world.under_load = true;
    world.run_until(|world| world.status.members == Some(3));
    assert!([0, 1].iter().all(|seat| world.seat(*seat).phase == Phase::Starting));
    for pod in [FIRST, SECOND] {
        world.silent.insert(pod.into());
        world.drop_members(pod);
    }
    world.run_until(|world| world.is_done() && world.members.len() == 3);
    assert_eq!(world.present(), [pod_name(0, 2), pod_name(1, 2), pod_name(2, 1)]);
}

#[test]
fn no_further_pod_is_replaced_while_the_first_replacement_stays_outside_the_group_too() {
    let mut world = World::settled(3, cold());
    for pod in world.present().into_iter().chain([pod_name(0, 2)]) {
        world.drop_members(&pod);
        world.silent.insert(pod);
    }
    world.run(900);
    assert_eq!(world.requested(), [pod_name(0, 2)]);
}

#[test]
fn a_pod_that_has_lost_one_of_its_two_members_is_reported_and_replaced() {
    let mut world = World::new(4, json!({}));
    world.threads = 2;
    world.settle();
    world.distort = |snapshot| {
        if let Some(at) = snapshot.members.iter().position(|member| member.client_id == FIRST) {
            let lost = snapshot.members.remove(at);
            snapshot.members[0].assignment.entry("orders".into()).or_default().extend(&lost.assignment["orders"]);
        }
    };
    world.run(30);
    world.assert_condition("PodsJoined", "False MembersMissing", FIRST);
    world.run_until(|world| !world.present().contains(&FIRST.to_owned()) && world.is_done());
    assert_eq!((world.noted(Reason::ReplacingPod).len(), world.members.len()), (1, 4));
}

#[test]
fn the_cooperative_assignor_is_advised_only_to_a_client_that_has_it() {
    let lacks_it =
        |snapshot: &mut Snapshot| snapshot.members.iter_mut().for_each(|member| member.may_lack_cooperative = true);
    let clients: [(fn(&mut _), _); 2] = [(|_| {}, 1), (lacks_it, 0)];
    for (client, pieces) in clients {
        let mut world = World::new(4, json!({}));
        (world.assignor, world.distort) = ("range", client);
        world.settle();
        world.deploy("v2");
        world.settle();
        assert_eq!(advice(&world), vec!["partition.assignment.strategy=cooperative-sticky"; pieces]);
    }
}

#[test]
fn each_rebalance_that_a_snapshot_proves_is_counted() {
    fn completing(snapshot: &mut Snapshot) {
        rebalancing(snapshot);
        snapshot.state = State::CompletingRebalance;
    }
    fn completing_with_another_member(snapshot: &mut Snapshot) {
        completing(snapshot);
        snapshot.members.push(Member { id: "visitor".into(), ..Member::default() });
    }
    fn reconciling(snapshot: &mut Snapshot) {
        (snapshot.state, snapshot.assignment_epoch) = (State::Reconciling, Some(snapshot.started.as_second() as i32));
    }
    type Distort = fn(&mut Snapshot);
    let cases: [(Vec<Distort>, _); 4] = [
        (vec![rebalancing, rebalancing, completing, completing], None),
        ([rebalancing as Distort, completing].repeat(8), Some(8)),
        (vec![completing, completing_with_another_member, completing], Some(3)),
        // The step back to a classic snapshot is one more.
        (vec![reconciling as Distort; 6], Some(7)),
    ];
    for (snapshots, count) in cases {
        let mut world = World::settled(2, json!({}));
        for distort in snapshots {
            world.distort = distort;
            world.step();
        }
        world.distort = |_| {};
        world.run(8);
        assert_eq!(world.status.rebalances.last().unwrap().count, count, "{:#?}", world.status.rebalances);
        let events = world.noted(Reason::Rebalanced);
        assert!(count.is_none_or(|count| events[0].ends_with(&format!("(at least {count} rebalances)"))), "{events:?}");
    }
}

#[test]
fn partitions_are_not_advised_for_members_that_only_overlap() {
    let mut world = World::new(4, json!({"template": null}));
    (0..2).for_each(|_| world.add_stranger());
    world.run(700);
    world.add_stranger();
    world.run(120);
    assert_eq!((advice(&world), world.noted(Reason::Advice).len()), (vec![], 0));
    world.run(500);
    assert_eq!(advice(&world), ["partitions=6"]);
    world.restart_operator();
    world.run(5);
    assert_eq!(advice(&world), ["partitions=6"]);
}

#[test]
fn advice_names_the_clients_own_setting_unless_a_framework_applies_the_field() {
    let in_app = "Set heartbeat.interval.ms to 2000 in the app's Kafka client";
    let declared = format!("{in_app}, and declare that as consumer.heartbeatIntervalSeconds: 2");
    let by_variable = format!(
        "{in_app} (consumer.heartbeatIntervalSeconds: 2 does that if the app reads EVENKEEL_HEARTBEAT_INTERVAL_MS)"
    );
    for (mut changes, expected) in [
        (json!({"consumer": {"framework": "SpringBoot"}}), ". Set consumer.heartbeatIntervalSeconds to 2"),
        (json!({"consumer": {"relay": {}}}), &declared),
        (json!({"template": null}), &declared),
        (json!({}), &by_variable),
    ] {
        changes["consumer"]["sessionTimeoutSeconds"] = 6.into();
        let mut world = World::new(2, changes);
        world.run(5);
        assert!(world.status.advice[0].message.ends_with(expected), "{:?}", world.status.advice);
    }
    let mut world = World::new(4, json!({"template": null, "consumer": {}}));
    world.assignor = "range";
    for _ in 0..4 {
        world.add_stranger();
        world.run(5);
    }
    let message = &world.status.advice[0].message;
    assert!(message.contains("Set partition.assignment.strategy to cooperative-sticky in the app's"), "{message}");
    assert!(!message.contains("consumer.assignor"), "{message}");
}
