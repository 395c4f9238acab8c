//! Sleep never costs a record. The app here starts at the latest offset, and commits only what it has read.

use serde_json::json;

use super::world::*;
use crate::plan::{Action, Outcome, Refusal};

fn sleepy(logs: &[Log]) -> World {
    let scaling = json!({"minReplicas": 0, "sleep": {"afterSeconds": 20}});
    let mut world = World::new(logs.len(), json!({"scaling": scaling, "rollout": {"handover": "Cold"}}));
    world.logs = logs.into();
    world
}

fn read_up_to(end: i64) -> Log {
    Log { end, commit: Some(end), ..Log::default() }
}

fn fall_asleep(world: &mut World) {
    world.run_until(|world| world.status.asleep.is_some() && world.present().is_empty());
}

/// Writes ten records to the last partition, and waits until they are all read.
fn assert_reads_what_arrives(world: &mut World) {
    let log = world.logs.last_mut().unwrap();
    log.end += 10;
    let before = log.handled;
    world.run_until(|world| !world.present().is_empty() && world.is_done());
    assert_eq!(world.logs.last().unwrap().handled - before, 10);
}

#[test]
fn a_new_group_on_an_empty_topic_sleeps_at_once_and_skips_nothing() {
    let mut world = sleepy(&[Log::default(); 2]);
    world.run(5);
    assert!(world.status.asleep.is_some() && world.requested().is_empty());
    assert_reads_what_arrives(&mut world);
}

#[test]
fn a_record_that_arrives_while_the_last_pod_stops_is_read_even_by_a_new_leader() {
    let mut world = sleepy(&[Log { end: 5, commit: Some(0), ..Log::default() }, Log::default()]);
    world.fault = |action| matches!(action, Action::Commit { .. }).then(|| Outcome::Failed("timed out".into()));
    world.run_until(|world| world.present().len() == 2 && world.is_done());
    world.fault = |_| None;
    fall_asleep(&mut world);
    assert_eq!(world.logs[1].commit, None);
    world.run_until(|world| world.pods.iter().all(|pod| pod.gone));
    world.restart_operator();
    assert_reads_what_arrives(&mut world);
}

#[test]
fn a_partition_that_is_added_during_sleep_is_read_from_its_start_whatever_wakes_the_group() {
    for least in [0, 1] {
        let mut world = sleepy(&[read_up_to(5)]);
        fall_asleep(&mut world);
        world.topics.insert("orders".into(), 2);
        world.logs.push(Log::default());
        world.spec["scaling"]["minReplicas"] = least.into();
        assert_reads_what_arrives(&mut world);
    }
}

#[test]
fn a_commit_that_retention_has_passed_is_moved_to_the_start() {
    let mut world = sleepy(&[read_up_to(5)]);
    fall_asleep(&mut world);
    (world.logs[0].start, world.logs[0].end) = (6, 6);
    assert_reads_what_arrives(&mut world);
}

#[test]
fn a_commit_that_is_deleted_during_sleep_replays_nothing() {
    let mut world = sleepy(&[read_up_to(5)]);
    fall_asleep(&mut world);
    world.logs[0].commit = None;
    world.run(60);
    assert_eq!((world.present().len(), world.logs[0].commit, world.logs[0].handled), (1, None, 0));
}

#[test]
fn old_records_with_no_commit_keep_one_pod_until_the_app_commits() {
    let mut world = sleepy(&[read_up_to(5), read_up_to(5), Log { end: 7, ..Log::default() }]);
    world.run(120);
    assert_eq!(world.present().len(), 1);
    world.assert_condition("AbleToScale", "False CommitsMissing", "orders/2");
    assert_reads_what_arrives(&mut world);
    fall_asleep(&mut world);
}

#[test]
fn a_pod_stays_if_the_operator_may_not_commit() {
    let mut world = sleepy(&[Log::default()]);
    world.fault =
        |action| matches!(action, Action::Commit { .. }).then(|| Outcome::Refused(Refusal::NotNow, "no ACL".into()));
    world.run(30);
    for _ in 0..300 {
        world.step();
        assert_eq!(world.present().len(), 1);
    }
    world.assert_condition("AbleToScale", "False CommitsMissing", "no ACL");
}

#[test]
fn a_group_that_is_only_advised_gets_no_commit() {
    let mut world = sleepy(&[Log::default()]);
    world.edit(json!({"scaling": {"mode": "Manual", "minReplicas": 0}, "replicas": 0}));
    world.run(60);
    assert_eq!(world.logs[0].commit, None);
}

#[test]
fn unknown_lag_means_one_pod() {
    let mut world = sleepy(&[read_up_to(5)]);
    fall_asleep(&mut world);
    world.kafka_down = true;
    assert!((25..40).contains(&world.run_until(|world| world.present().len() == 1)));
    world.kafka_down = false;
    fall_asleep(&mut world);

    world.distort = |snapshot| snapshot.topics.values_mut().flatten().for_each(|it| it.lag = Some(1));
    world.run(200);
    assert_eq!(world.present().len(), 1, "a lag of 1 may be a record");
}

#[test]
fn members_that_read_only_other_topics_neither_keep_a_group_asleep_nor_cap_it() {
    let mut world = sleepy(&[read_up_to(5), read_up_to(5)]);
    (0..3).for_each(|_| world.add_stranger());
    world.members.iter_mut().for_each(|member| member.subscription = ["audit".into()].into());
    world.rebalance();
    fall_asleep(&mut world);
    assert_reads_what_arrives(&mut world);
    assert_eq!(world.present().len(), 2);
}

#[test]
fn another_cluster_with_lower_offsets_replays_nothing() {
    let mut world = sleepy(&[read_up_to(900)]);
    world.distort = |snapshot| snapshot.cluster_id = Some("first".into());
    fall_asleep(&mut world);
    world.logs = vec![Log { end: 50, ..Log::default() }];
    world.distort = |snapshot| snapshot.cluster_id = Some("mirror".into());
    world.run(60);
    assert_eq!((world.present().len(), world.logs[0].commit), (1, None));
}

#[test]
fn a_new_leader_looks_for_added_partitions_before_a_floor_wakes_the_group() {
    let mut world = sleepy(&[read_up_to(5)]);
    fall_asleep(&mut world);
    world.run(10);
    world.restart_operator();
    world.topics.insert("orders".into(), 2);
    world.logs.push(Log::default());
    (world.spec["scaling"]["minReplicas"], world.snapshot_delay) = (1.into(), 8);
    assert_reads_what_arrives(&mut world);
}

#[test]
fn a_commit_that_keeps_timing_out_is_reported() {
    let mut world = sleepy(&[Log { end: 5, commit: Some(0), ..Log::default() }, Log::default()]);
    world.fault = |action| matches!(action, Action::Commit { .. }).then(|| Outcome::Failed("timed out".into()));
    world.run(200);
    assert_eq!(world.present().len(), 1);
    world.assert_condition("AbleToScale", "False CommitsMissing", "timed out");
}
