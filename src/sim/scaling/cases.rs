//! Loads that have misled other autoscalers.

use std::rc::Rc;

use super::{
    bench::{Judge, step_load},
    group::Group,
    work::{App, Work},
};
use crate::sim::kafka::{Flavour, Hindrances, log::Partitions};
use crate::sim::time::SECOND;

fn play<'a>(work: &'a Work, pods: usize, prepare: impl Fn(&mut Hindrances)) -> Group<'a> {
    let mut group = Group::with_target(work, pods);
    prepare(&mut group.world.kafka.hindrances);
    group.run(usize::MAX);
    group.resizes().iter().for_each(|(at, event)| println!("{at:>6} {event}"));
    group
}

#[test]
fn a_step_in_load_is_met_in_one_step_whatever_the_commit_interval() {
    for (commit_interval, target) in [(1, 30), (5, 30), (60, 120)] {
        let app = App { commit_interval, target, ..App::LAB };
        let work = Work::stages(app, &[0], &[(400, 72.0), (420, 312.0), (200, 72.0)]);
        let group = play(&work, 1, |_| {});
        assert_eq!([group.sizes[399], group.sizes[819], group.sizes[1019]], [2, 8, 2], "{commit_interval}");
        assert!(group.steps().ends_with(&[2, 8, 2]), "{commit_interval}: {:?}", group.steps());
        assert!(Judge::strict(&work).score(&group).on_time > 0.99, "{commit_interval}");
    }
}

#[test]
fn the_reason_has_its_numbers() {
    let work = step_load();
    let reason = play(&work, 1, |_| {}).world.resource.status.size_reason.clone().unwrap();
    let pattern = r"^7\d(\.\d)? records a second arrive and a member handles (4[789]|50)(\.\d)?; with 2 pods the busiest has 12 partitions and works 7\d% of the time$";
    assert!(regex::Regex::new(pattern).unwrap().is_match(&reason), "{reason}");
}

#[test]
fn a_load_for_22_pods_on_126_partitions_gets_26() {
    let work = Work::stages(App { partitions: 126, ..App::LAB }, &[0], &[(100, 60.0), (300, 22.0 * 49.0)]);
    assert_eq!(play(&work, 1, |_| {}).replicas(), 26);
}

#[test]
fn a_deep_backlog_takes_63_pods_to_64_and_no_further() {
    let work = Work::stages(App { partitions: 64, ..App::LAB }, &[100_000], &[(400, 100.0)]);
    let group = play(&work, 63, |_| {});
    assert_eq!(group.steps(), [63, 64]);
    assert!(group.condition("LagOnTarget").starts_with("False TooFewPartitions"));
}

#[test]
fn a_hot_partition_counts_for_one_member() {
    let work = Work::stages(App { partitions: 3, ..App::LAB }, &[0, 0, 1_000_000], &[(600, 0.0)]);
    let group = play(&work, 1, |_| {});
    assert_eq!(group.steps(), [1]);
    let condition = group.condition("LagOnTarget");
    assert!(condition.starts_with("False PartitionSkew") && condition.contains("orders/2"), "{condition}");

    let mut backlog = [0; 24];
    backlog[5] = 1_000_000;
    let work = Work::stages(App { in_turns: true, ..App::LAB }, &backlog, &[(900, 72.0)]);
    assert!(play(&work, 2, |_| {}).sizes.iter().all(|pods| *pods <= 4));
}

#[test]
fn a_frozen_or_paused_partition_is_named_and_adds_no_pod() {
    for (pods, rate) in [(3, 110.0), (12, 400.0)] {
        let work = Work::stages(App { partitions: 12, ..App::LAB }, &[0], &[(900, rate)]);
        let group = play(&work, pods, |hindrances| hindrances.paused = Partitions::one(4));
        assert!(group.sizes.iter().all(|size| *size <= pods), "{:?}", group.steps());
        let condition = group.condition("LagOnTarget");
        assert!(condition.starts_with("False PartitionStuck: The commit of orders/4 does"), "{condition}");
    }
}

#[test]
fn slow_commits_and_zero_replicas_are_not_stuck() {
    let work = Work::stages(App { commit_interval: 60, ..App::LAB }, &[0], &[(900, 30.0)]);
    let mut group = Group::with_target(&work, 1);
    while group.now < 400 {
        group.run(1);
        assert!(!group.condition("LagOnTarget").starts_with("False"), "at {}", group.now);
    }
    assert_eq!(group.steps(), [1]);
    assert!(group.condition("SettingsMatch").starts_with("False TargetFinerThanCommits"));
    group.edit(serde_json::json!({"targetLagSeconds": 30, "pausedReplicas": 0}));
    group.run(500);
    assert!(group.condition("LagOnTarget").starts_with("False CatchingUp"));
}

#[test]
fn the_lag_of_a_long_rebalance_triggers_no_further_step() {
    let app = App { capacity: 420.0, flavour: Flavour::Eager, target: 60, ..App::LAB };
    let work = Work::stages(app, &[0], &[(200, 700.0), (380, 1000.0)]);
    let mut group = Group::with_target(&work, 1);
    group.run(199);
    (group.world.kafka.sync_takes, group.sizes) = (20 * SECOND, Vec::new());
    group.run(380);
    assert_eq!(group.steps(), [2, 3], "{:#?}", group.resizes());
}

#[test]
fn pods_that_only_wait_for_a_database_are_taken_back() {
    let work = Work::stages(App::LAB, &[0], &[(200, 72.0), (330, 312.0)]);
    let group = play(&work, 1, |hindrances| hindrances.shared_limit = 100.0);
    let [.., before, tried, after] = group.steps()[..] else { panic!("{:?}", group.steps()) };
    assert!(tried > before && after == before && after <= 4, "{:?}", group.steps());
    assert!(group.condition("LagOnTarget").starts_with("False NoGainFromPods"));
}

#[test]
fn a_steady_load_sees_only_ever_rarer_trials() {
    let work = Work::stages(App::LAB, &[0], &[(6 * 3600, 210.0)]);
    let group = play(&work, 1, |_| {});
    let later: Vec<_> = group.resizes().into_iter().filter(|(at, _)| *at > 300).collect();
    assert!(later.chunks_exact(2).all(|pair| pair[0].1.contains("from 5 to 4") && pair[1].1.contains("from 4 to 5")));
    let waits: Vec<_> = later.windows(3).step_by(2).map(|three| three[2].0 - three[0].0).collect();
    assert!(waits.len() >= 3 && waits.windows(2).all(|pair| pair[1] > pair[0] * 3 / 2), "{waits:?}");
    assert_eq!(group.late[300..].iter().sum::<f64>(), 0.0);
}

#[test]
fn a_group_with_too_many_pods_steps_down_to_what_it_needs() {
    let work = Work::stages(App::LAB, &[0], &[(1200, 170.0)]);
    let group = play(&work, 24, |_| {});
    assert_eq!(group.steps(), [24, 12, 8, 6, 5, 4, 3, 4]);
    assert_eq!(group.late.iter().sum::<f64>(), 0.0);
}

#[test]
fn what_was_learned_survives_a_restart() {
    let work = Work::stages(App { commit_interval: 60, target: 120, ..App::LAB }, &[0], &[(400, 72.0), (100, 312.0)]);
    let mut group = Group::with_target(&work, 1);
    group.run(390);
    group.restart_operator();
    // Too soon for two commits.
    group.run(55);
    assert!(group.steps().ends_with(&[2, 8]), "{:#?}", group.resizes());
}

#[test]
fn a_new_template_has_its_capacity_checked_again() {
    let mut work = Work::stages(App::LAB, &[0], &[(900, 215.0)]);
    work.seconds[200..].iter_mut().for_each(|second| second.capacity *= 2.0);
    type Roll = fn(&mut Group);
    let rollouts: [(Roll, _); 3] = [
        (|_| {}, 5),
        (|group| group.roll(), 3),
        (
            |group| {
                Rc::make_mut(&mut group.world.resource.status).learned.as_mut().unwrap().revision =
                    Some("earlier".into());
                group.restart_operator();
            },
            3,
        ),
    ];
    for (roll, pods) in rollouts {
        let mut group = Group::with_target(&work, 1);
        group.run(200);
        roll(&mut group);
        group.run(700);
        assert_eq!(group.replicas(), pods, "{:#?}", group.resizes());
    }
}

#[test]
fn a_load_that_comes_back_every_two_minutes_soon_keeps_its_pods() {
    let work = Work::stages(App::LAB, &[0], &[(80, 40.0), (40, 312.0)].repeat(15));
    let group = play(&work, 1, |_| {});
    let resizes = group.sizes[900..].windows(2).filter(|pair| pair[0] != pair[1]).count();
    assert!(resizes <= 2, "{:?}", group.steps());
}

#[test]
fn a_group_that_stalls_keeps_its_pods() {
    let work = Work::stages(App::LAB, &[0], &[(600, 312.0)]);
    let mut group = Group::with_target(&work, 1);
    group.run(300);
    (group.world.kafka.hindrances.paused, group.sizes) = (Partitions::of_topics(1), Vec::new());
    group.run(usize::MAX);
    assert_eq!(group.steps(), [8]);
    assert!(group.condition("LagOnTarget").starts_with("False PartitionStuck"));
}

#[test]
fn short_bursts_that_the_target_absorbs_take_few_pods() {
    let work = Work::stages(App { target: 300, ..App::LAB }, &[0], &[(55, 0.0), (5, 600.0)].repeat(30));
    let group = play(&work, 2, |_| {});
    let score = Judge::strict(&work).score(&group);
    assert!(score.pod_seconds < 3 * 1800 && score.on_time == 1.0, "{score:?}");
}

#[test]
fn a_backlog_that_is_skipped_is_not_taken_for_speed() {
    let work = Work::stages(App::LAB, &[50_000], &[(400, 312.0)]);
    let mut group = Group::with_target(&work, 1);
    group.run(150);
    group.skip_backlog();
    assert_eq!(group.play().steps(), [1, 24, 8]);
}
