use serde_json::json;

use super::world::*;
use crate::{api::Status, plan::Reason};

#[test]
fn it_runs_the_fewest_pods_that_do_as_well_as_the_maximum() {
    for (partitions, max, pods) in [(6, 100, 6), (8, 5, 4), (24, 11, 8), (24, 23, 12), (126, 30, 26), (64, 65, 64)] {
        let mut world = World::new(partitions, json!({"scaling": {"maxReplicas": max}}));
        world.run(1);
        assert_eq!(world.present().len(), pods, "{partitions} partitions, at most {max} pods");
    }
}

#[test]
fn several_members_a_pod_never_make_one_idle() {
    for (partitions, threads, pods) in [(24, 4, 6), (10, 4, 2), (2, 4, 1)] {
        let mut world = World::new(partitions, json!({"consumer": {"membersPerPod": threads}}));
        world.threads = threads;
        world.run(100);
        assert_eq!((world.present().len(), world.noted(Reason::ScaledUp).len()), (pods, 1));
    }
}

#[test]
fn what_the_broker_shows_wins_over_what_is_declared() {
    let mut world = World::new(8, json!({"topics": ["orders", "refunds"]}));
    world.topics.insert("refunds".into(), 4);
    (world.assignor, world.threads) = ("range", 2);
    world.settle();
    assert_eq!(world.present().len(), 4);
    assert!(world.condition("SettingsMatch").contains("assignor is CooperativeSticky, but the broker shows Range"));
}

#[test]
fn an_undeclared_assignor_is_taken_for_range_until_it_shows() {
    let mut world = World::new(4, json!({"topics": ["orders", "refunds"], "consumer": {}}));
    world.topics.insert("refunds".into(), 2);
    world.run(1);
    assert_eq!(world.present().len(), 4);
    world.settle();
    assert_eq!(world.present().len(), 6);
    world.distort = rebalancing;
    world.restart_operator();
    world.run(100);
    assert_eq!((world.status.desired_replicas, world.status.idle_members), (Some(6), Some(0)));
}

#[test]
fn the_minimum_is_kept_above_the_ceiling_and_the_idle_are_reported() {
    let world = World::settled(2, json!({"scaling": {"minReplicas": 3}}));
    assert_eq!((world.present().len(), world.status.idle_members), (3, Some(1)));
    assert!(world.condition("MembersBusy").contains("Lower minReplicas"));
}

#[test]
fn partitions_that_the_clients_have_not_seen_explain_the_idle_pods() {
    let mut world = World::settled(2, json!({}));
    world.distort = |snapshot| {
        let partitions = snapshot.topics.get_mut("orders").unwrap();
        partitions.resize(4, partitions[0].clone());
    };
    world.run(300);
    assert_eq!(world.present().len(), 4);
    assert!(world.condition("MembersBusy").starts_with("False PartitionsNotYetSeen"));
    assert!(world.noted(Reason::ScaledDown).is_empty());
}

#[test]
fn growing_by_itself_keeps_ready() {
    let mut world = World::settled(2, json!({}));
    world.topics.insert("orders".into(), 4);
    world.run(1);
    assert!(world.condition("Ready").starts_with("True") && world.condition("Reconciling").starts_with("True"));
}

#[test]
fn missing_or_stale_data_never_shrinks() {
    let faults: [fn(&mut World); 4] = [
        |world| world.kafka_down = true,
        |world| world.distort = |snapshot| snapshot.started = jiff::Timestamp::UNIX_EPOCH,
        |world| world.distort = |snapshot| snapshot.topics.get_mut("orders").unwrap()[0].lag = None,
        |world| world.distort = |snapshot| drop(snapshot.missing_topics.insert("refunds".into(), "unknown".into())),
    ];
    for fault in faults {
        let mut world = World::settled(6, json!({}));
        fault(&mut world);
        world.edit(json!({"scaling": {"maxReplicas": 2}, "replicas": 1}));
        world.run(100);
        assert_eq!((world.present().len(), &world.spec["replicas"]), (6, &json!(6)));
        world.kafka_down = false;
        world.distort = |_| {};
        world.run(1);
        assert_eq!(world.present().len(), 2);
    }
}

#[test]
fn a_new_group_that_cannot_be_read_starts_at_its_minimum() {
    let mut world = World::new(6, json!({"scaling": {"minReplicas": 2}}));
    world.kafka_down = true;
    world.run(20);
    assert_eq!(world.present().len(), 2);
    assert!(world.condition("Ready").starts_with("False BrokerUnreachable"));
}

#[test]
fn other_members_count_toward_the_ceiling_once_they_last() {
    let mut world = World::settled(6, json!({}));
    world.add_stranger();
    world.run(5);
    world.members.retain(|member| !member.id.starts_with("stranger"));
    world.run(60);
    assert!(world.notes.iter().all(|note| note.reason == Reason::Rebalanced));
    (0..2).for_each(|_| world.add_stranger());
    world.settle();
    assert_eq!((world.present().len(), world.status.other_members), (4, Some(2)));
    world.members.retain(|member| !member.id.starts_with("stranger"));
    world.settle();
    assert_eq!(world.present().len(), 6);
}

#[test]
fn manual_mode_obeys_replicas_and_still_advises() {
    let mut world = World::settled(6, json!({"scaling": {"mode": "Manual"}, "replicas": 2}));
    assert_eq!((world.present().len(), world.status.desired_replicas), (2, Some(6)));
    world.edit(json!({"replicas": 0}));
    world.settle();
    assert!(world.present().is_empty());
}

#[test]
fn auto_mode_puts_replicas_back_without_touching_a_pod() {
    let mut world = World::settled(6, json!({}));
    world.edit(json!({"replicas": 1}));
    world.replicas_manager = Some("kubectl");
    world.run(5);
    assert_eq!(
        (&world.spec["replicas"], world.actions.len(), world.noted(Reason::ReplicasReset).len()),
        (&json!(6), 0, 1)
    );
}

#[test]
fn with_no_template_it_only_advises() {
    let mut world = World::new(6, json!({"template": null}));
    world.add_stranger();
    world.run(30);
    assert!(matches!(world.status, Status { desired_replicas: Some(6), members: Some(1), replicas: Some(0), .. }));
    assert!(world.actions.is_empty() && world.spec.get("replicas").is_none());
    world.deploy("v1");
    world.run(1);
    assert_eq!(world.present().len(), 5);
}

#[test]
fn kafka_streams_is_sized_by_its_tasks_and_does_not_shrink_while_they_are_unknown() {
    let mut world = World::new(8, cold());
    world.assignor = "stream";
    world.distort = |snapshot| snapshot.tasks = Some(4);
    world.settle();
    assert_eq!(world.present().len(), 4);
    world.topics.insert("orders".into(), 2);
    world.distort = |_| {};
    world.run(60);
    assert_eq!(world.present().len(), 4);
}

/// Puts a load into a snapshot. Each partition gets an equal share of the records that
/// have `arrived` and been `handled` by a given second, and commits come every 5 s.
fn set_load(snapshot: &mut crate::group::snapshot::Snapshot, arrived: fn(i64) -> i64, handled: fn(i64) -> i64) {
    let (now, partitions) = (snapshot.started.as_second(), snapshot.topics.get_mut("orders").unwrap());
    let width = partitions.len() as i64;
    let (end, commit) = (arrived(now) / width, handled(now / 5 * 5) / width);
    for partition in partitions {
        (partition.end, partition.commit, partition.lag) = (Some(end), Some(commit), Some(end - commit));
    }
}

/// As in `make demo`: a pod handles 46 records a second, and the load goes from 30 to 160, which 4 pods carry. A small
/// backlog at the start lets the capacity be measured. If new pods were taken to need 30 s, the group would get 6.
#[test]
fn the_first_scale_up_allows_for_the_start_up_time_of_the_first_pod_and_keeps_its_reason() {
    let mut world = World::new(12, json!({"scaling": {"targetLagSeconds": 30}}));
    world.distort = |snapshot| {
        let arrived = |at: i64| 480 + 30 * at + 130 * (at - 50).max(0);
        set_load(snapshot, arrived, |at| (46 * at).min(480 + 30 * at + 16 * (at - 50).max(0)));
    };
    world.run_until(|world| world.status.desired_replicas > Some(1));
    let reason = world.status.size_reason.clone().unwrap();
    assert_eq!(world.status.desired_replicas, Some(4), "{reason}");
    assert!(world.noted(Reason::ScaledUp).last().unwrap().ends_with(&reason));
    world.silent.insert(pod_name(3, 1));
    world.run(5);
    assert_eq!(world.status.size_reason, Some(reason));
}

#[test]
fn a_member_that_has_never_had_a_backlog_is_not_said_to_be_busy() {
    let mut world = World::new(4, json!({"scaling": {"targetLagSeconds": 30}}));
    world.distort = |snapshot| set_load(snapshot, |at| 12 * at, |at| 12 * at);
    world.run(120);
    let reason = world.status.size_reason.unwrap();
    assert!(reason.contains("handles at least") && reason.ends_with("the busiest has 4 partitions"), "{reason}");
}

#[test]
fn a_group_that_needs_more_pods_for_its_backlog_is_not_said_to_need_fewer() {
    let scaling = json!({"targetLagSeconds": 30, "maxReplicas": 2, "scaleDown": {"delaySeconds": 600}});
    let mut world = World::new(8, json!({"scaling": scaling}));
    world.distort = |snapshot| set_load(snapshot, |at| 12_000 + 8 * at, |at| (96 * at).min(12_000 + 8 * at));
    let mut late_passes = 0;
    for _ in 0..200 {
        world.step();
        if world.status.condition("LagOnTarget").is_some_and(|it| it.reason == "AtMaxReplicas") {
            late_passes += 1;
            let reason = world.status.size_reason.as_ref().unwrap();
            assert!(!reason.contains("fewer"), "{reason}");
        }
    }
    assert!(late_passes > 30, "{late_passes}");
}
