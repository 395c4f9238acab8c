//! Sleep, pauses, floors, steps and the other things that a user can set.

use serde_json::{Value, json};

use super::{
    group::Group,
    work::{App, Work},
};
use crate::group::names::OffsetReset;
use crate::sim::time::Millis;

fn up_and_down() -> Work {
    Work::stages(App::LAB, &[0], &[(200, 72.0), (300, 312.0), (200, 72.0)])
}

/// The sizes from the first jump on, with these settings added just before it, and the condition AbleToScale.
fn steps_with(mut settings: Value) -> (Vec<usize>, String) {
    let work = up_and_down();
    let mut group = Group::with_target(&work, 1);
    group.run(190);
    group.sizes.clear();
    settings["targetLagSeconds"] = 30.into();
    group.edit(settings);
    group.run(usize::MAX);
    (group.steps(), group.condition("AbleToScale"))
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
        let (steps, able_to_scale) = steps_with(settings);
        assert_eq!(steps, expected);
        assert!(able_to_scale.starts_with("False Paused"));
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
    let group = Group::with_scaling(&work, 2, json!({"mode": "Manual", "targetLagSeconds": 300})).play();
    assert_eq!(group.steps(), [2]);
    assert!(group.world.resource.status.desired_replicas >= Some(8), "{:?}", group.world.resource.status);
}

#[test]
fn a_rival_is_named_and_left_alone() {
    let work = up_and_down();
    let mut group = Group::with_scaling(&work, 3, json!({}));
    group.world.operator.rival_autoscaler = Some("HorizontalPodAutoscaler orders".into());
    group.run(usize::MAX);
    assert_eq!(group.steps(), [3]);
    let condition = group.condition("AbleToScale");
    assert!(condition.starts_with("False OtherAutoscaler") && condition.contains("Autoscaler orders"), "{condition}");
}

#[test]
fn whatever_keeps_resetting_the_replicas_is_not_fought() {
    let work = up_and_down();
    let mut group = Group::with_scaling(&work, 3, json!({}));
    for _ in 0..10 {
        group.run(31);
        group.set_replicas(3);
    }
    assert_eq!(group.resizes().len(), 2);
    assert!(group.condition("AbleToScale").starts_with("False ReplicasContested"));
}

#[test]
fn an_outage_holds_the_size_or_raises_it_to_the_fallback() {
    for (scaling, pods, expected) in [
        (json!({"minReplicas": 0}), 3, vec![3]),
        (json!({"minReplicas": 0}), 0, vec![0, 1]),
        (json!({"fallback": {"replicas": 5}}), 3, vec![3, 5]),
        (json!({"fallback": {"replicas": 5}}), 8, vec![8]),
    ] {
        let work = up_and_down();
        let mut group = Group::with_scaling(&work, pods, scaling);
        group.world.operator.troubles.kafka_is_unreachable = Millis::MAX;
        group.run(usize::MAX);
        assert_eq!((group.steps(), group.sizes[55]), (expected, pods.max(1)));
        assert!(group.condition("KafkaReadable").starts_with("False BrokerUnreachable"));
    }
}

#[test]
fn a_timed_floor_comes_and_goes_and_a_wrong_one_keeps_the_pods() {
    // The load begins at 00:02 UTC, which is 19:02 in New York.
    let floor = |zone| {
        let schedule = json!({"start": "4 19 * * *", "end": "9 19 * * *", "timeZone": zone, "minReplicas": 6});
        json!({"targetLagSeconds": 30, "schedules": [schedule]})
    };
    let work = Work::stages(App::LAB, &[0], &[(590, 72.0)]);
    let group = Group::with_scaling(&work, 1, floor("America/New_York")).play();
    assert_eq!([group.sizes[115], group.sizes[125], group.sizes[415], group.sizes[589]], [2, 6, 6, 2]);
    let group = Group::with_scaling(&work, 6, floor("New York")).play();
    assert_eq!(group.steps(), [6]);
    assert!(group.condition("AbleToScale").contains("InvalidSchedule: spec.scaling.schedules[0].timeZone"));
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
        let work = quiet_topic(1);
        let mut group = Group::with_scaling(&work, 1, json!({"minReplicas": 0, "targetLagSeconds": 30}));
        group.run(499);
        assert_eq!(group.steps(), [1, 0]);
        if restart {
            group.world.operator.uninstall();
            group.run(5);
            group.restart_operator();
        }
        group.run(3);
        assert_eq!(group.replicas(), 1);
        assert_eq!(group.play().steps(), [1, 0, 1, 0]);
    }
}

#[test]
fn a_threshold_and_a_quiet_time_are_kept() {
    for (records, expected) in [(10, vec![1, 0]), (11, vec![1, 0, 1, 0])] {
        let sleep = json!({"thresholdRecords": 10, "afterSeconds": 100});
        let work = quiet_topic(records);
        let mut group = Group::with_scaling(&work, 1, json!({"minReplicas": 0, "sleep": sleep}));
        group.world.resource.edit(|spec| spec.consumer.offset_reset = Some(OffsetReset::Earliest));
        group.run(usize::MAX);
        assert_eq!((group.steps(), group.sizes[99], group.sizes[121]), (expected, 1, 0), "{:#?}", group.resizes());
    }
}

#[test]
fn a_sleeping_group_is_woken_before_its_commits_expire() {
    let work = Work::stages(App { partitions: 1, ..App::LAB }, &[40], &[(13 * 3600, 0.0)]);
    assert_eq!(Group::with_scaling(&work, 1, json!({"minReplicas": 0})).play().steps(), [1, 0, 1, 0]);
}

#[test]
fn a_batch_wakes_as_many_pods_as_it_needs_in_one_step() {
    let mut work = Work::stages(App::LAB, &[200], &[(700, 0.0)]);
    work.ends[600..].iter_mut().flatten().for_each(|end| *end += 2000);
    let steps = Group::with_scaling(&work, 1, json!({"minReplicas": 0, "targetLagSeconds": 30})).play().steps();
    assert!(steps.windows(2).any(|pair| pair == [0, 24]), "{steps:?}");
}

#[test]
fn a_lag_that_cannot_be_told_from_a_marker_keeps_a_pod() {
    let work = quiet_topic(1);
    let mut group = Group::with_scaling(&work, 1, json!({"minReplicas": 0}));
    group.world.kafka.log.markers = 1;
    assert_eq!(group.play().steps(), [1]);
}
