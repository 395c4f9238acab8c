//! Sleep, pauses, floors, steps and the other things that a user can set.

use serde_json::{Value, json};

use super::{
    group::Group,
    operator::Operator,
    work::{App, Work},
};
use crate::{api::Problem, group::names::OffsetReset};

fn up_and_down() -> Work {
    Work::stages(App::LAB, &[0], &[(200, 72.0), (300, 312.0), (200, 72.0)])
}

/// The sizes from the first jump on, with these settings added just before it.
fn steps_with(mut settings: Value) -> (Vec<usize>, Operator) {
    let work = up_and_down();
    let (mut group, mut operator) = (Group::new(&work, 1), Operator::with_target(&work.app));
    group.run(190, &mut operator);
    group.sizes.clear();
    settings["targetLagSeconds"] = 30.into();
    operator.edit(settings);
    (group.play(&mut operator).steps(), operator)
}

#[test]
fn pauses_hold_one_direction_or_both_or_a_count() {
    assert_eq!(steps_with(json!({})).0, [2, 8, 2]);
    for (settings, expected) in [
        (json!({"paused": true}), vec![2]),
        (json!({"scaleUp": {"paused": true}}), vec![2]),
        (json!({"scaleDown": {"paused": true}}), vec![2, 8]),
        (json!({"paused": true, "pausedReplicas": 7}), vec![2, 7]),
    ] {
        let (steps, operator) = steps_with(settings);
        assert_eq!(steps, expected);
        assert!(operator.condition("AbleToScale").starts_with("False Paused"));
    }
}

#[test]
fn steps_delays_and_bounds_are_kept() {
    assert_eq!(steps_with(json!({"scaleDown": {"maxStep": 2, "periodSeconds": 20}})).0, [2, 8, 6, 4, 2]);
    assert_eq!(steps_with(json!({"scaleUp": {"maxStep": 3}})).0[..3], [2, 5, 8]);
    assert_eq!(steps_with(json!({"scaleDown": {"delaySeconds": 600}})).0, [2, 8]);
    assert_eq!(steps_with(json!({"minReplicas": 3})).0, [2, 3, 8, 3]);
    assert_eq!(steps_with(json!({"maxReplicas": 7})).0, [2, 6, 2]);
}

#[test]
fn manual_mode_advises_and_writes_nothing() {
    let work = Work::stages(App::LAB, &[0], &[(300, 312.0)]);
    let mut operator = Operator::new(json!({"mode": "Manual", "targetLagSeconds": 300}));
    assert_eq!(Group::new(&work, 2).play(&mut operator).steps(), [2]);
    assert!(operator.status.desired_replicas >= Some(8), "{:?}", operator.status);
}

#[test]
fn a_rival_is_named_and_left_alone() {
    let (work, mut operator) = (up_and_down(), Operator::new(json!({})));
    operator.rival = Some(Problem::new("OtherAutoscaler", "hpa"));
    assert_eq!(Group::new(&work, 3).play(&mut operator).steps(), [3]);
    assert_eq!(operator.condition("AbleToScale"), "False OtherAutoscaler: hpa");
}

#[test]
fn whatever_keeps_resetting_the_replicas_is_not_fought() {
    let (work, mut operator) = (up_and_down(), Operator::new(json!({})));
    let mut group = Group::new(&work, 3);
    for _ in 0..10 {
        group.run(30, &mut operator);
        group.run(1, &mut 3);
    }
    assert_eq!(operator.events.len(), 2);
    assert!(operator.condition("AbleToScale").starts_with("False ReplicasContested"));
}

#[test]
fn an_outage_holds_the_size_or_raises_it_to_the_fallback() {
    for (scaling, pods, expected) in [
        (json!({"minReplicas": 0}), 3, vec![3]),
        (json!({"minReplicas": 0}), 0, vec![0, 1]),
        (json!({"fallback": {"replicas": 5}}), 3, vec![3, 5]),
        (json!({"fallback": {"replicas": 5}}), 8, vec![8]),
    ] {
        let (work, mut operator) = (up_and_down(), Operator::new(scaling));
        operator.kafka_down = true;
        let group = Group::new(&work, pods).play(&mut operator);
        assert_eq!((group.steps(), group.sizes[55]), (expected, pods.max(1)));
        assert!(operator.condition("KafkaReadable").starts_with("False BrokerUnreachable"));
    }
}

#[test]
fn a_timed_floor_comes_and_goes_and_a_wrong_one_keeps_the_pods() {
    let floor =
        |zone| json!({"schedules": [{"start": "0 8 * * *", "end": "5 8 * * *", "timeZone": zone, "minReplicas": 6}]});
    let work = Work::stages(App::LAB, &[0], &[(590, 72.0)]);
    let with_target = |mut scaling: Value| {
        scaling["targetLagSeconds"] = 30.into();
        let mut operator = Operator::new(scaling);
        operator.epoch = "2027-07-01T07:58:00-04:00".parse().unwrap();
        operator
    };
    let group = Group::new(&work, 1).play(&mut with_target(floor("America/New_York")));
    assert_eq!([group.sizes[115], group.sizes[125], group.sizes[415], group.sizes[589]], [2, 6, 6, 2]);
    let mut operator = with_target(floor("New York"));
    assert_eq!(Group::new(&work, 6).play(&mut operator).steps(), [6]);
    assert!(operator.condition("AbleToScale").contains("InvalidSchedule: spec.scaling.schedules[0].timeZone"));
}

/// One partition that ends at 40, and gets so many records at second 500.
fn quiet_topic(records: i64) -> Work {
    let mut work = Work::stages(App { partitions: 1, ..App::LAB }, &[40], &[(900, 0.0)]);
    work.ends[500..].iter_mut().for_each(|ends| ends[0] += records);
    work
}

#[test]
fn an_empty_group_sleeps_and_one_record_wakes_it_even_across_a_restart() {
    for restart in [false, true] {
        let (work, mut operator) = (quiet_topic(1), Operator::new(json!({"minReplicas": 0, "targetLagSeconds": 30})));
        let mut group = Group::new(&work, 1);
        group.run(499, &mut operator);
        assert_eq!(group.steps(), [1, 0]);
        if restart {
            group.run(5, &mut 0);
            operator.restart();
        }
        group.run(3, &mut operator);
        assert_eq!(group.pods.len(), 1);
        assert_eq!(group.play(&mut operator).steps(), [1, 0, 1, 0]);
    }
}

#[test]
fn a_threshold_and_a_quiet_time_are_kept() {
    for (records, expected) in [(10, vec![1, 0]), (11, vec![1, 0, 1, 0])] {
        let sleep = json!({"thresholdRecords": 10, "afterSeconds": 100});
        let (work, mut operator) = (quiet_topic(records), Operator::new(json!({"minReplicas": 0, "sleep": sleep})));
        operator.spec.consumer.offset_reset = Some(OffsetReset::Earliest);
        let group = Group::new(&work, 1).play(&mut operator);
        assert_eq!((group.steps(), group.sizes[99], group.sizes[120]), (expected, 1, 0));
    }
}

#[test]
fn a_sleeping_group_is_woken_before_its_commits_expire() {
    let work = Work::stages(App { partitions: 1, ..App::LAB }, &[40], &[(13 * 3600, 0.0)]);
    assert_eq!(Group::new(&work, 1).play(&mut Operator::new(json!({"minReplicas": 0}))).steps(), [1, 0, 1, 0]);
}

#[test]
fn a_batch_wakes_as_many_pods_as_it_needs_in_one_step() {
    let mut work = Work::stages(App::LAB, &[200], &[(700, 0.0)]);
    work.ends[600..].iter_mut().flatten().for_each(|end| *end += 2000);
    let mut operator = Operator::new(json!({"minReplicas": 0, "targetLagSeconds": 30}));
    let steps = Group::new(&work, 1).play(&mut operator).steps();
    assert!(steps.windows(2).any(|pair| pair == [0, 24]), "{steps:?}");
}

#[test]
fn a_lag_that_cannot_be_told_from_a_marker_keeps_a_pod() {
    let (work, mut operator) = (quiet_topic(1), Operator::new(json!({"minReplicas": 0})));
    operator.markers = 1;
    assert_eq!(Group::new(&work, 1).play(&mut operator).steps(), [1]);
}
