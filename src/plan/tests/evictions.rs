//! A seat whose pod is evicted in mid-rollout.

use serde_json::json;

use super::world::*;
use crate::{api::Phase, plan::Reason};

/// The pod takes five seconds to stop.
fn drain(world: &mut World, pod: &str) {
    world.actions.clear();
    world.frozen.insert(pod.into());
    world.evict(pod);
    world.run(5);
    world.frozen.remove(pod);
    let note = format!("Replacing pod {pod} (Drain): it was evicted");
    assert!(world.noted(Reason::ReplacingPod).contains(&&*note), "{:#?}", world.notes);
}

fn requested_images(world: &World) -> Vec<&str> {
    world.requested().iter().map(|pod| world.image(pod)).collect()
}

fn on_canary(handover: &str) -> World {
    let mut world = World::tolerant(4, with(handover));
    world.deploy(NEVER_COMMITS);
    world.run(100);
    assert_eq!((world.stable(), world.running(NEVER_COMMITS), world.present().len()), (Some("v1"), 1, 4));
    world
}

#[test]
fn before_the_canary_has_passed_an_evicted_pod_is_followed_by_a_stable_one() {
    // Cold alone makes no pod until the holder has exited, and Surge alone gives up the seat.
    for (handover, made_early, next) in [("Warm", 1, 3), ("Cold", 0, 3), ("Surge", 1, 5)] {
        let mut world = on_canary(handover);
        world.rebalances = 0;
        drain(&mut world, &pod_name(3, 1));
        assert_eq!(world.requested().len(), made_early, "{handover}");
        world.run(30);
        assert_eq!((requested_images(&world), world.running("v1")), (vec!["v1"], 3), "{handover}");
        assert_eq!((world.seat(next).phase, world.rebalances > 0), (Phase::Active, handover == "Surge"));
    }
}

#[test]
fn an_evicted_canary_is_followed_by_a_canary_and_no_other_pod_is_touched() {
    for handover in HANDOVERS {
        let mut world = on_canary(handover);
        let canary = world.canaries()[0].pod.clone();
        drain(&mut world, &canary);
        world.run(30);
        assert_eq!(requested_images(&world), [NEVER_COMMITS], "{handover}");
        assert_eq!((world.canaries().len(), world.running(NEVER_COMMITS), world.running("v1")), (1, 1, 3));
    }
}

#[test]
fn after_the_canary_has_passed_an_evicted_pod_goes_straight_to_the_new_revision() {
    for handover in HANDOVERS {
        let mut world = World::loaded(4, json!({"rollout": {"handover": handover, "batchSize": 1}}));
        world.deploy("v2");
        world.run_until(|world| world.stable() == Some("v2"));
        assert_eq!((world.seat(3).phase, &world.seat(3).successor), (Phase::Active, &None));
        drain(&mut world, &pod_name(3, 1));
        world.run_until(World::is_done);
        assert_eq!((world.running("v2"), world.pods.len()), (4, 8), "{handover}: each seat took one new pod");
        assert_eq!(world.rebalances > 0, handover == "Surge");
    }
}

#[test]
fn a_warm_successor_that_waits_takes_the_evicted_holders_id_once_that_has_exited() {
    let mut world = World::loaded(4, json!({"rollout": {"handover": "Warm", "batchSize": 1}}));
    world.deploy("v2");
    world.run_until(|world| world.stable() == Some("v2") && world.seat(2).successor.is_some());
    drain(&mut world, &pod_name(2, 1));
    assert_eq!((world.seat(2).phase, world.shares(&pod_name(2, 2))), (Phase::Terminating, vec![]));
    world.run(2);
    assert_eq!((world.shares(&pod_name(2, 2)), world.image(&pod_name(2, 2))), (vec![1], "v2"));
    world.run_until(World::is_done);
    assert_eq!((world.running("v2"), world.pods.len(), world.rebalances), (4, 8, 0));
}

#[test]
fn an_evicted_warm_successor_is_made_again_and_its_holder_runs_on() {
    let mut world = World::loaded(2, warm());
    world.deploy("v2");
    world.run(2);
    world.evict(&pod_name(0, 2));
    world.run(5);
    assert_eq!((world.seat(0).phase, world.running("v1")), (Phase::Active, 2));
    world.run_until(World::is_done);
    assert_eq!((&world.seat(0).pod, world.running("v2"), world.rebalances), (&pod_name(0, 3), 2, 0));
}

#[test]
fn a_cold_pod_that_is_evicted_while_the_rollout_stops_it_is_replaced_once() {
    let mut world = World::loaded(2, cold());
    world.frozen.insert(pod_name(0, 1));
    world.deploy("v2");
    world.run(2);
    assert_eq!(world.seat(0).phase, Phase::Terminating);
    world.evict(&pod_name(0, 1));
    world.run(5);
    world.frozen.clear();
    world.run_until(World::is_done);
    assert_eq!((requested_images(&world), world.rebalances), (vec!["v2"; 2], 0));
}

#[test]
fn a_surge_replacement_that_is_on_its_way_takes_the_evicted_pods_place() {
    let mut world = World::loaded(2, with("Surge"));
    world.frozen.insert(pod_name(2, 1));
    world.deploy("v2");
    world.run(2);
    assert_eq!(world.seat(2).replaces, Some(0));
    drain(&mut world, &pod_name(0, 1));
    assert_eq!((world.seat(2).replaces, world.requested()), (None, vec![]));
    world.frozen.clear();
    world.run_until(World::is_done);
    assert_eq!((world.seat_numbers(), world.running("v2")), (vec![2, 3], 2));
}
