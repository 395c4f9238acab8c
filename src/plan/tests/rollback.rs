//! An aborted revision: what ends the abort, and config that cannot be brought back. `sim::rollouts` has the verdicts.

use super::world::*;
use crate::plan::Reason;

fn has_failed(world: &World) -> bool {
    world.status.abort().is_some()
}

fn rolled_back(image: &str) -> World {
    let mut world = World::loaded(4, warm());
    world.deploy(image);
    world.run_until(has_failed);
    world.run(60);
    assert_eq!((world.running("v1"), world.present().len()), (4, 4));
    world
}

#[test]
fn a_pod_that_never_joins_gives_its_seat_back_and_status_says_why() {
    let mut world = rolled_back(NEVER_JOINS);
    world.assert_condition("Stalled", "True RolloutAborted", "(NotJoining): pod orders-abcde-0-p2 has run for 60 s");
    assert_eq!((world.noted(Reason::RolloutAborted).len(), world.status.updated_replicas), (1, Some(0)));
    assert_ne!(world.status.revision, world.status.good_revision);
    world.actions.clear();
    world.restart_operator();
    world.run(700);
    assert!(has_failed(&world) && world.actions.is_empty());
}

#[test]
fn a_retry_counts_once_and_a_force_or_another_template_ends_the_abort() {
    let mut world = rolled_back(NEVER_JOINS);
    world.retry = Some("again".into());
    world.run_until(|world| world.running(NEVER_JOINS) == 1);
    world.run_until(has_failed);
    world.retry = None;
    world.run(700);
    assert_eq!((world.noted(Reason::RolloutAborted).len(), world.running("v1")), (2, 4));
    world.forced = true;
    world.run_until(|world| world.running(NEVER_JOINS) == 4);
    world.forced = false;
    world.deploy("v2");
    world.run_until(World::is_done);
    assert!(!has_failed(&world) && world.running("v2") == 4);
}

#[test]
fn a_paused_rollout_is_not_judged() {
    let mut world = World::loaded(4, warm());
    world.deploy(NEVER_JOINS);
    world.run_until(|world| world.running(NEVER_JOINS) == 1);
    world.spec["rollout"]["paused"] = true.into();
    world.run(700);
    assert!(!has_failed(&world));
}

#[test]
fn a_canary_that_fails_on_new_config_is_stopped_and_no_pod_is_made_until_that_is_mended() {
    let mut world = World::loaded(4, warm());
    world.config_stamp = Some("bad".into());
    world.silent.insert(pod_name(0, 2));
    world.run_until(has_failed);
    world.assert_condition("Stalled", "True RolloutAborted", "Cannot roll back a ConfigMap or Secret");
    world.actions.clear();
    world.run(700);
    assert_eq!((world.present(), world.requested()), ([1, 2, 3].map(|seat| pod_name(seat, 1)).into(), Vec::new()));
    assert_eq!(world.present().iter().flat_map(|pod| world.shares(pod)).sum::<usize>(), 4);
    world.assert_condition("Stalled", "True RolloutAborted", "Cannot roll back a ConfigMap or Secret");
    world.config_stamp = None;
    world.run_until(World::is_done);
    assert_eq!((world.present().len(), world.requested().len()), (4, 1));
}
