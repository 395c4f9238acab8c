//! Calls to the API server that are refused, fail, or have their effect late.

use serde_json::json;

use super::world::*;
use crate::{
    api::{Cause, Phase, Problem},
    plan::{Action, Outcome, Reason, Refusal, UNCHECKED},
};

fn webhook_is_down(action: &Action) -> Option<Outcome> {
    matches!(action, Action::Create { .. }).then(|| Outcome::Refused(Refusal::NotNow, "failed calling webhook".into()))
}

#[track_caller]
fn assert_seat_is_kept(handover: &str, fault: fn(&Action) -> Option<Outcome>, error: &str) {
    let mut world = World::settled(3, with(handover));
    world.fault = fault;
    world.delete_pod(&pod_name(0, 1));
    world.run(130);
    assert!((10..=14).contains(&world.requested().len()), "{handover}: {:?}", world.requested());
    world.assert_condition("Stalled", "True PodNotCreated", error);
    world.fault = |_| None;
    world.run_until(World::is_done);
    assert_eq!((world.seat_numbers(), world.running("v1")), (vec![0, 1, 2], 3), "{handover}");
    assert_eq!(world.noted(Reason::PodLost), [""; 0], "{handover}");
}

#[test]
fn a_seat_whose_pod_is_refused_is_kept_and_its_pod_asked_for_again() {
    for handover in HANDOVERS {
        assert_seat_is_kept(handover, webhook_is_down, "failed calling webhook");
    }
}

#[test]
fn a_create_that_fails_keeps_the_seat_if_the_pod_would_not_have_had_the_id() {
    for handover in ["Warm", "Surge"] {
        assert_seat_is_kept(handover, creates_time_out, "timed out");
    }
}

/// Seat 0's pod was deleted, and the call to make the next has just timed out.
fn after_a_failed_cold_create() -> World {
    let mut world = World::settled(3, manual("Cold", 3));
    world.fault = creates_time_out;
    world.delete_pod(&pod_name(0, 1));
    world.step();
    world.fault = |_| None;
    assert_eq!(world.requested(), [pod_name(0, 2)]);
    world
}

#[test]
fn a_cold_create_that_fails_costs_one_seat_since_its_pod_may_run_with_the_id() {
    let mut world = after_a_failed_cold_create();
    assert!(world.wants_dry_runs(), "so that the next failure is a certain one");
    world.fault = webhook_is_down;
    world.run(130);
    world.fault = |_| None;
    world.run_until(World::is_done);
    assert_eq!((world.seat_numbers(), world.wants_dry_runs()), (vec![1, 2, 3], false));
    assert!(matches!(world.noted(Reason::PodLost)[..], [note] if note.contains("may have been made")));
}

#[test]
fn a_pod_that_is_made_after_its_seat_was_given_up_is_stopped_and_its_member_removed() {
    // Before its seat is forgotten, in that very pass, and after.
    for seconds in 1..15 {
        let mut world = after_a_failed_cold_create();
        world.run(seconds);
        assert!(![1, 14].contains(&seconds) || world.seat_numbers().contains(&0) == (seconds == 1));
        world.create_late(&pod_name(0, 2));
        world.step();
        assert_eq!(world.shares(&pod_name(0, 2)).len(), 1);
        assert_eq!((world.seat(0).phase, world.noted(Reason::ScaledDown).len()), (Phase::Retiring, 0));
        world.run(20);
        assert_eq!((world.seat_numbers(), world.running("v1"), world.members.len()), (vec![1, 2, 3], 3, 3));
    }
}

#[test]
fn a_late_pod_that_is_already_stopping_when_it_is_found_is_waited_for() {
    let (mut world, late) = (after_a_failed_cold_create(), pod_name(0, 2));
    world.step();
    assert_eq!(world.seat(0).phase, Phase::Lost);
    world.create_late(&late);
    world.frozen.insert(late.clone());
    world.delete_pod(&late);
    world.run(10);
    assert_eq!(world.seat(0).phase, Phase::Retiring);
    world.frozen.clear();
    world.run(20);
    assert_eq!((world.seat_numbers(), world.running("v1"), world.members.len()), (vec![1, 2, 3], 3, 3));
}

#[test]
fn a_late_pods_member_is_not_taken_for_its_predecessors_while_the_watch_is_behind() {
    let mut world = after_a_failed_cold_create();
    world.run(20);
    assert_eq!((world.seat_numbers(), world.removals()), (vec![1, 2, 3], vec![1]));
    world.unwatched.insert(pod_name(0, 2));
    world.create_late(&pod_name(0, 2));
    world.run(5);
    assert!(world.unwatched.is_empty(), "the pods were not listed");
    // The world fails the test if the member is removed before its pod has exited.
    world.run(20);
    assert_eq!((world.running("v1"), world.members.len()), (3, 3));
}

#[test]
fn a_dry_run_with_no_answer_holds_the_rollout_but_is_no_stall() {
    let mut world = World::settled(4, cold());
    world.deploy("v2");
    world.refusal = Some(Problem::new(UNCHECKED, "waiting for the API server to check a pod"));
    world.run(60);
    assert_eq!(world.actions, []);
    world.assert_condition("Stalled", "False", "");
    world.assert_condition("Reconciling", "True RollingOut", "waiting for the API server to check a pod");
    world.refusal = None;
    world.run_until(World::is_done);
    assert_eq!(world.running("v2"), 4);
}

#[test]
fn a_reset_of_replicas_that_was_not_stored_does_not_count_as_undone() {
    let mut world = World::settled(4, cold());
    (world.spec["replicas"], world.replicas_manager) = (1.into(), Some("kubectl"));
    world.writes_fail = true;
    world.step();
    assert!(world.unstored_notes.iter().any(|note| note.reason == Reason::ReplicasReset));
    world.writes_fail = false;
    world.step();
    assert_eq!((&world.spec["replicas"], world.noted(Reason::ReplicasReset).len()), (&json!(4), 1));
    world.assert_condition("ReplicasOwned", "True", "");
}

#[test]
fn a_resize_that_was_not_stored_is_not_shown_and_explains_no_rebalance() {
    let mut world = World::settled(4, with("Surge"));
    world.edit(json!({"scaling": {"maxReplicas": 2}}));
    world.writes_fail = true;
    world.step();
    assert!(world.unstored_notes.iter().any(|note| note.reason == Reason::ScaledDown));
    assert_eq!(world.view().desired_replicas, Some(4));
    world.edit(json!({"scaling": {}}));
    world.writes_fail = false;
    world.frozen.insert(pod_name(3, 1));
    world.kill(&pod_name(3, 1));
    world.run(8);
    let last = world.status.rebalances.last().unwrap();
    assert!(last.cause != Cause::Resize && last.message.contains(&pod_name(3, 1)), "{last:?}");
}
