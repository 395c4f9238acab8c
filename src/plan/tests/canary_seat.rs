//! A revision that has yet to prove itself gets one seat, and status says which.

use serde_json::json;

use super::world::*;
use crate::{
    api::Status,
    plan::{Action, Outcome},
};

fn on_canary(handover: &str) -> World {
    let mut world = World::tolerant(4, with(handover));
    world.deploy(NEVER_COMMITS);
    world.run(100);
    assert_one_canary(&world, handover);
    world
}

#[track_caller]
fn assert_one_canary(world: &World, case: &str) {
    let images: Vec<_> = world.canaries().iter().map(|seat| world.image(&seat.pod)).collect();
    assert_eq!((images, world.running(NEVER_COMMITS), world.running("v1")), (vec![NEVER_COMMITS], 1, 3), "{case}");
}

#[test]
fn a_new_leader_gives_the_unproved_revision_to_the_canarys_seat_and_no_other() {
    for handover in HANDOVERS {
        let mut world = on_canary(handover);
        let canary = world.canaries()[0].number;
        world.restart_operator();
        world.present().iter().for_each(|pod| world.delete_pod(pod));
        world.run(100);
        assert_one_canary(&world, handover);
        assert_eq!(world.canaries()[0].pod, pod_name(canary, if handover == "Surge" { 2 } else { 3 }));
    }
}

#[test]
fn a_leader_that_dies_before_its_calls_leaves_one_canary_whenever_that_is() {
    for (handover, seconds) in HANDOVERS.into_iter().flat_map(|one| (0..12).map(move |seconds| (one, seconds))) {
        let mut world = World::tolerant(4, with(handover));
        world.deploy(NEVER_COMMITS);
        world.run(seconds);
        world.fault = |_| Some(Outcome::Dropped);
        world.step();
        world.restart_operator();
        world.fault = |_| None;
        for _ in 0..100 {
            world.step();
            assert!(world.canaries().len() <= 1 && world.running(NEVER_COMMITS) <= 1, "{handover} at {seconds} s");
        }
        assert_one_canary(&world, &format!("{handover} at {seconds} s"));
    }
}

#[test]
fn a_canary_whose_pod_was_made_by_a_call_that_failed_is_not_doubled() {
    for handover in HANDOVERS {
        let mut world = World::tolerant(4, with(handover));
        world.fault = creates_time_out;
        world.deploy(NEVER_COMMITS);
        world.run_until(|world| world.requested().len() == 1);
        world.fault = |_| None;
        world.run(2);
        let late = world.requested().remove(0);
        world.create_late(&late);
        world.run(100);
        assert_one_canary(&world, handover);
    }
}

#[test]
fn the_seat_that_stands_in_for_a_lost_canary_is_the_canary() {
    for handover in HANDOVERS {
        let mut world = on_canary(handover);
        let lost = world.canaries()[0].pod.clone();
        world.force_delete(&lost);
        world.end_zombies();
        world.restart_operator();
        world.actions.clear();
        world.run(100);
        assert_one_canary(&world, handover);
        assert!(!world.actions.iter().any(|action| matches!(action, Action::Stop { .. })), "{handover}");
    }
}

#[test]
fn a_seat_is_no_canary_just_because_it_ran_that_revision_before() {
    let mut world = World::new(4, cold());
    world.deploy(NEVER_COMMITS);
    world.settle();
    world.deploy("v2");
    world.run_until(|world| world.running("v2") == 1);
    world.edit(json!({"rollout": {"handover": "Cold", "paused": true}}));
    world.under_load = true;
    world.run(20);
    world.deploy(NEVER_COMMITS);
    world.step();
    assert_eq!((world.stable(), &world.seat(3).revision), (Some("v2"), &world.status.revision));
    world.restart_operator();
    world.delete_pod(&pod_name(3, 1));
    world.run(5);
    assert_eq!(world.image(&pod_name(3, 2)), "v2");
}

#[test]
fn the_canary_is_found_again_in_the_first_releases_status() {
    for handover in HANDOVERS {
        let mut world = on_canary(handover);
        world.status.rollout = None;
        world.status.seats.iter_mut().for_each(|seat| seat.canary = false);
        world.restart_operator();
        world.actions.clear();
        world.run(100);
        assert_one_canary(&world, handover);
        assert_eq!((world.stable(), &world.actions[..]), (Some("v1"), &[][..]), "{handover}");
    }
}

#[test]
fn with_lost_status_the_unproved_revision_keeps_its_one_pod() {
    for handover in HANDOVERS {
        let mut world = on_canary(handover);
        world.status = Status::default();
        world.restart_operator();
        world.actions.clear();
        world.run(100);
        assert_eq!((world.stable(), &world.actions[..]), (Some("v1"), &[][..]), "{handover}");
        world.present().iter().for_each(|pod| world.delete_pod(pod));
        world.run(100);
        assert_one_canary(&world, handover);
    }
}
