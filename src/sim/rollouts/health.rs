//! Worked cases of versions that fail late, and of what status says about unread partitions.

use serde_json::json;

use super::play::{Outcome, play};
use super::setting::{Flaw, Setting, Trouble};
use crate::api::{Failure, Handover, PARTITIONS_READ, UnreadReason};
use crate::plan::Reason;
use crate::sim::kafka::Mishap;

const SMALL: Setting = Setting { pods: 3, partitions: 6, ..Setting::LAB };
const FOR_EVER: f64 = f64::INFINITY;

fn events(outcome: &Outcome, reason: Reason) -> Vec<&str> {
    outcome.events.iter().filter(|(_, note)| note.reason == reason).map(|(_, note)| note.message.as_str()).collect()
}

#[track_caller]
fn assert_rolled_back(setting: &Setting, failure: Failure) -> Outcome {
    let outcome = play(setting, json!({}), 1);
    let reason = outcome.status.abort().map(|abort| abort.reason);
    assert!(reason == Some(failure) && outcome.recovered.is_some(), "{setting:?}\n{}", outcome.story());
    outcome
}

#[test]
fn a_healthy_rollout_reports_no_unread_partition() {
    let outcome = play(&SMALL, json!({}), 1);
    assert!(outcome.done.is_some() && events(&outcome, Reason::PartitionsUnread).is_empty(), "{}", outcome.story());
}

#[test]
fn a_version_that_hangs_late_is_rolled_back_within_two_minutes_of_the_stall() {
    for (after, handover) in [(45.0, Handover::Warm), (45.0, Handover::Surge), (299.0, Handover::Cold)] {
        let setting = Setting { handover, flaw: Some(Flaw::Hangs { after, blocks: true }), ..SMALL };
        let outcome = assert_rolled_back(&setting, Failure::NoProgress);
        assert!(outcome.recovered.unwrap() - outcome.stalled.unwrap() <= 120.0, "{setting:?}\n{}", outcome.story());
    }
}

#[test]
fn a_canary_that_hangs_within_min_ready_seconds_is_not_proved() {
    let setting = Setting { flaw: Some(Flaw::Hangs { after: 30.0, blocks: false }), ..SMALL };
    let outcome = play(&setting, json!({"minReadySeconds": 120}), 1);
    assert!(outcome.aborted.is_some() && events(&outcome, Reason::RevisionProved).is_empty(), "{}", outcome.story());
}

#[test]
fn a_version_that_crashes_every_90_seconds_is_rolled_back() {
    assert_rolled_back(&Setting { flaw: Some(Flaw::Crashes(90.0)), ..SMALL }, Failure::Crashing);
}

#[test]
fn the_stable_revision_outlives_sleep_and_a_recreate() {
    let asleep = Setting { sleeps_until: Some(400.0), lag_target: Some(15), ..SMALL };
    assert_rolled_back(
        &Setting { flaw: Some(Flaw::Hangs { after: 0.0, blocks: true }), ..asleep.clone() },
        Failure::NoProgress,
    );
    let no_image = |setting| Setting { flaw: Some(Flaw::MissingImage), ..setting };
    assert_rolled_back(&no_image(asleep), Failure::NotJoining);
    assert_rolled_back(&no_image(Setting { handover: Handover::Surge, recreate: true, ..SMALL }), Failure::NotJoining);
    assert_rolled_back(&no_image(Setting { handover: Handover::Cold, ..SMALL }), Failure::NotJoining);
}

#[test]
fn a_sink_that_commits_full_batches_is_neither_rolled_back_nor_reported_at_night() {
    let night = Setting { trouble: Trouble::Surge(0.01), trouble_lasts: -100.0..FOR_EVER, ..SMALL };
    let outcome = play(&Setting { commit_size: Some(100), leader_changes: Some(60.0), ..night }, json!({}), 1);
    assert!(outcome.aborted.is_none() && outcome.done.is_some() && !outcome.false_alarm, "{}", outcome.story());
}

#[test]
fn a_record_that_stops_the_only_pod_is_tried_on_the_stable_revision_and_aborts_nothing() {
    for mishap in [Mishap::Stalls, Mishap::Blocks, Mishap::Crashes] {
        let poisoned = Setting { trouble: Trouble::Poison(Some(mishap)), trouble_lasts: 100.0..FOR_EVER, ..SMALL };
        let outcome = play(&Setting { pods: 1, partitions: 2, ..poisoned }, json!({}), 1);
        let cleared = events(&outcome, Reason::RevisionCleared);
        assert!(outcome.aborted.is_none() && cleared.len() == 1, "{mishap:?}\n{}", outcome.story());
        assert!(cleared[0].contains("orders/0 at offset"), "{cleared:?}");
    }
}

#[test]
fn one_stuck_partition_is_named_with_its_pod_and_leaves_the_group_ready() {
    let setting =
        Setting { trouble: Trouble::Poison(None), trouble_lasts: 100.0..FOR_EVER, troubled_partition: 4, ..SMALL };
    let outcome = play(&setting, json!({}), 1);
    let unread = outcome.status.unread.as_deref().unwrap();
    let listed: Vec<_> = unread.partitions.iter().map(|it| (it.partition, it.reason, it.pod.is_some())).collect();
    assert_eq!((unread.count, listed), (1, vec![(4, UnreadReason::Stuck, true)]));
    let conditions = [PARTITIONS_READ, "Ready"].map(|kind| outcome.status.condition(kind).unwrap().status.as_str());
    assert_eq!((conditions, events(&outcome, Reason::PartitionsUnread).len()), (["False", "True"], 1));
}

#[test]
fn a_group_that_reads_nothing_is_not_ready_until_it_reads_again() {
    let setting = Setting { trouble: Trouble::SlowDatabase(0.0), trouble_lasts: 500.0..700.0, ..SMALL };
    let story = play(&setting, json!({}), 1).story();
    let (_, after) = story.split_once("Ready=False PartitionsStuck").unwrap_or_else(|| panic!("{story}"));
    assert!(after.contains("Ready=True") && after.contains("PartitionsRead=True"), "{story}");
}
