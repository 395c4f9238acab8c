//! Worked rollouts of the lab's group.

use serde_json::json;

use super::bench::against_deployment;
use super::play::{Outcome, play};
use super::setting::{Flaw, Setting, Trouble};
use crate::api::{Failure, Handover};
use crate::plan::Reason;
use crate::sim::kafka::{Flavour, Mishap};

const HANGS: Flaw = Flaw::Hangs { after: 0.0, blocks: true };
const FLAWS: [(Flaw, Failure); 3] =
    [(HANGS, Failure::NoProgress), (Flaw::TooSlow(0.5), Failure::TooSlow), (Flaw::Crashes(1.0), Failure::Crashing)];

fn with(flaw: Flaw) -> Setting {
    Setting { flaw: Some(flaw), commits_in_background: true, ..Setting::LAB }
}

#[track_caller]
fn rolled_back(setting: &Setting, failure: Failure) -> Outcome {
    let outcome = play(setting, json!({}), 1);
    let reason = outcome.status.abort().map(|abort| abort.reason);
    assert!(reason == Some(failure) && outcome.harm.is_some(), "{setting:?}\n{}", outcome.story());
    outcome
}

#[test]
fn a_bad_canary_is_gone_within_two_minutes_with_no_rebalance_whatever_the_lag_target() {
    for ((flaw, failure), lag_target) in FLAWS.into_iter().flat_map(|it| [(it, None), (it, Some(15))]) {
        let outcome = rolled_back(&Setting { lag_target, ..with(flaw) }, failure);
        let figures = (outcome.harm <= Some(110.0), outcome.rebalances, outcome.most_flawed, outcome.done);
        assert_eq!(figures, (true, 0, 1, None), "{flaw:?}, {lag_target:?}\n{}", outcome.story());
    }
}

#[test]
fn a_bad_version_is_taken_back_under_each_handover_in_later_batches_and_by_a_new_leader() {
    for (flaw, failure) in FLAWS {
        for handover in [Handover::Cold, Handover::Surge] {
            rolled_back(&Setting { handover, ..with(flaw) }, failure);
        }
        rolled_back(&Setting { spares_canary: true, ..with(flaw) }, failure);
        rolled_back(&Setting { leader_changes: Some(30.0), ..with(flaw) }, failure);
    }
}

#[test]
fn pods_that_hang_only_after_the_abort_do_not_hold_up_the_rollback() {
    // The group grows by the bad revision while its hung pod blocks the rebalance, so the newcomers have no record yet.
    let group = Setting { pods: 2, partitions: 12, lag_target: Some(15), spares_canary: true, ..with(HANGS) };
    let mut most_flawed = 0;
    for (flavour, commits_in_background) in [(Flavour::Eager, false), (Flavour::Cooperative, true)] {
        let (trouble, trouble_lasts) = (Trouble::Surge(4.0), 30.0..f64::INFINITY);
        let setting = Setting { flavour, commits_in_background, trouble, trouble_lasts, ..group.clone() };
        let outcome = rolled_back(&Setting { handover: Handover::Surge, ..setting }, Failure::NoProgress);
        most_flawed = most_flawed.max(outcome.most_flawed);
    }
    assert!(most_flawed > 2, "the group never grew by the bad revision");
}

#[test]
fn a_recreate_is_taken_back_too() {
    for handover in [Handover::Warm, Handover::Cold, Handover::Surge] {
        let outcome = play(&Setting { handover, ..with(HANGS) }, json!({"strategy": "Recreate"}), 1);
        assert!(outcome.harm.is_some(), "{handover:?}\n{}", outcome.story());
    }
}

#[test]
fn a_rebalance_that_an_old_pod_blocks_is_not_held_against_the_canary() {
    let (trouble, trouble_lasts) = (Trouble::Poison(Some(Mishap::Blocks)), -60.0..f64::INFINITY);
    let outcome = play(&Setting { handover: Handover::Surge, trouble, trouble_lasts, ..Setting::LAB }, json!({}), 1);
    assert_eq!(outcome.aborted, None, "{}", outcome.story());
}

#[test]
fn a_record_that_stops_a_pod_just_before_its_handover_or_after_its_first_work_aborts_nothing() {
    for (troubled_partition, from) in [(0, -3.0), (12, 24.0)] {
        let (trouble, trouble_lasts) = (Trouble::Poison(Some(Mishap::Blocks)), from..f64::INFINITY);
        let outcome = play(&Setting { trouble, trouble_lasts, troubled_partition, ..Setting::LAB }, json!({}), 1);
        assert!(outcome.aborted.is_none() && outcome.done.is_some(), "from {from} s\n{}", outcome.story());
    }
}

#[test]
fn halt_takes_nothing_back_and_replaces_nothing_more() {
    let outcome = play(&with(HANGS), json!({"onFailure": "Halt"}), 1);
    assert!(outcome.aborted.is_some() && outcome.harm.is_none() && outcome.most_flawed == 1, "{}", outcome.story());
    let status = &outcome.status;
    assert_eq!((status.replicas, status.updated_replicas), (Some(8), Some(1)));
    assert!(status.condition("Stalled").unwrap().message.contains("The rollout is halted"));
}

#[test]
fn trouble_that_meets_the_canary_aborts_no_good_version() {
    let troubles = [
        Trouble::SlowMinute(0.1),
        Trouble::Surge(5.0),
        Trouble::HotPartition(2.0),
        Trouble::Poison(None),
        Trouble::SlowDatabase(0.1),
        Trouble::SlowDatabase(0.0),
        Trouble::Outage,
    ];
    let during = |trouble| Setting { trouble, trouble_lasts: 20.0..200.0, ..Setting::LAB };
    let others = [
        Setting { trouble_lasts: -60.0..f64::INFINITY, ..during(Trouble::Poison(Some(Mishap::Blocks))) },
        Setting { commit_interval: 60.0, ..Setting::LAB },
        Setting { rate: 0.01, ..Setting::LAB },
    ];
    for setting in troubles.map(during).iter().chain(&others) {
        let outcome = play(setting, json!({}), 1);
        assert!(outcome.aborted.is_none() && outcome.done.is_some(), "{setting:?}\n{}", outcome.story());
    }
}

#[test]
fn a_version_that_is_slower_but_keeps_up_is_reported_and_sized_for() {
    // It handles 38 records a second where the last handled 49, and two pods get 36 each.
    let slower = Setting { pods: 1, rate: 3.0, lag_target: Some(30), ..with(Flaw::TooSlow(38.0 / 72.0)) };
    let outcome =
        play(&Setting { trouble: Trouble::Surge(2.0), trouble_lasts: 200.0..f64::INFINITY, ..slower }, json!({}), 1);
    let slower = outcome.events.iter().find(|(_, note)| note.reason == Reason::RevisionSlower);
    assert!(
        outcome.aborted.is_none() && slower.is_some_and(|(_, note)| note.message.contains(", 0.7")),
        "{}",
        outcome.story()
    );
    assert!(outcome.status.replicas >= Some(4));
}

#[test]
fn max_surge_bounds_the_spare_pods() {
    for (rollout, spare) in [(json!({}), 8), (json!({"maxSurge": "25%"}), 2), (json!({"batchSize": 1}), 1)] {
        let outcome = play(&Setting::LAB, rollout, 1);
        assert_eq!((outcome.most_pods - 8, outcome.rebalances, outcome.done.is_some()), (spare, 0, true));
    }
}

#[test]
fn a_roll_takes_at_most_half_as_long_again_as_a_deployments() {
    let [time, _] = against_deployment(&Setting::LAB, 3);
    assert!(time <= 1.5, "{time}");
}
