//! Rollouts in which the old pods leave before a new one joins.

use serde_json::{Value, json};

use super::world::*;
use crate::plan::{Gate, Reason};

fn recreate() -> Value {
    json!({"rollout": {"handover": "Warm", "strategy": "Recreate"}})
}

#[test]
fn a_recreate_does_not_wait_at_the_gate_for_a_pod_that_is_past_it() {
    let mut world = World::settled(1, recreate());
    let new = pod_name(1, 1);
    world.silent.insert(new.clone());
    world.deploy("v2");
    world.step();
    world.edit(warm());
    world.run_until(|world| world.running("v2") == 1);
    assert_eq!((world.gate(&new), world.seat(1).replaces, world.running("v1")), (Some(Gate::Open), Some(0), 1));
    world.edit(recreate());
    world.run(3);
    assert_eq!(world.running("v1"), 0);
    world.silent.clear();
    world.run_until(World::is_done);
    assert_eq!(world.present(), [new]);
}

#[test]
fn old_pods_that_are_evicted_before_a_recreate_stops_them_do_not_come_back_beside_the_new() {
    let mut world = World::loaded(1, recreate());
    world.deploy(NEVER_COMMITS);
    world.step();
    world.evict(&pod_name(0, 1));
    world.run_until(|world| world.running(NEVER_COMMITS) == 1);
    assert_eq!(world.noted(Reason::RollingPod), [""; 0], "the rollout stopped no pod");
    world.topics.insert("orders".into(), 2);
    world.run(30);
    assert_eq!(world.requested().iter().map(|pod| world.image(pod)).collect::<Vec<_>>(), [NEVER_COMMITS; 2]);
}
