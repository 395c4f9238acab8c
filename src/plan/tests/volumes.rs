//! Claims that stay with their seats. The world checks at each step that no two pods have the same.

use serde_json::{Value, json};

use super::world::*;
use crate::api::Phase;
use crate::plan::{Action, Outcome};

fn with_claims(replicas: u32) -> Value {
    let claims = [json!({"metadata": {"name": "state"}, "spec": {}})];
    json!({"volumeClaimTemplates": claims, "scaling": {"mode": "Manual"}, "replicas": replicas})
}

/// Of each present pod.
fn volumes(world: &World) -> Vec<(u32, u32)> {
    world.pods.iter().filter(|pod| pod.is_present()).map(|pod| (pod.seat, pod.volume.unwrap())).collect()
}

#[test]
fn a_roll_keeps_each_seats_claims_and_costs_no_rebalance_also_with_status_lost() {
    let mut world = World::loaded(6, with_claims(3));
    world.status = Default::default();
    world.restart_operator();
    world.settle();
    world.deploy("v2");
    world.run_until(|world| world.running("v2") == 3 && world.is_done());
    assert_eq!((volumes(&world), world.rebalances), (vec![(0, 0), (1, 1), (2, 2)], 0));
}

#[test]
fn a_new_seat_takes_a_retired_seats_claims_once_its_pod_is_gone() {
    let mut world = World::settled(6, with_claims(3));
    world.frozen.insert(pod_name(2, 1));
    world.edit(with_claims(2));
    world.run(3);
    world.edit(with_claims(3));
    world.run(10);
    assert_eq!(world.requested(), [""; 0]);
    world.frozen.clear();
    world.settle();
    assert_eq!(volumes(&world), [(0, 0), (1, 1), (3, 2)]);
}

fn lose_a_pod(assignor: &'static str) -> World {
    let mut world = World::new(6, with_claims(2));
    world.assignor = assignor;
    world.settle();
    world.power_off(&pod_name(0, 1));
    world.delete_pod(&pod_name(0, 1));
    world.run(300);
    world
}

#[test]
fn after_a_lost_node_kafka_streams_gets_other_claims() {
    assert_eq!(volumes(&lose_a_pod("stream")), [(1, 1), (2, 2)]);
}

#[test]
fn after_a_lost_node_any_other_app_waits_for_its_own_claims() {
    let mut world = lose_a_pod("cooperative-sticky");
    assert_eq!((volumes(&world), world.shares(&pod_name(1, 1))), (vec![(1, 1)], vec![6]));
    world.force_delete(&pod_name(0, 1));
    world.run_until(|world| world.present().len() == 2 && world.is_done());
    assert_eq!(volumes(&world), [(1, 1), (2, 0)]);
}

fn deletions(world: &World) -> Vec<u32> {
    let volumes =
        |action: &Action| if let Action::DeleteClaims { volumes } = action { volumes.clone() } else { vec![] };
    world.actions.iter().flat_map(volumes).collect()
}

fn scaled_down_with_delete() -> World {
    let mut world = World::settled(6, with_claims(3));
    world.edit(json!({"persistentVolumeClaimRetentionPolicy": {"whenScaled": "Delete"}, "replicas": 2}));
    world.step();
    world
}

#[test]
fn a_new_leader_deletes_the_claims_that_a_scale_down_left_but_only_once_that_is_stored() {
    let mut world = scaled_down_with_delete();
    world.run_until(|world| world.seat(2).phase == Phase::Retired);
    world.restart_operator();
    world.writes_fail = true;
    world.run(30);
    assert_eq!(deletions(&world), [0; 0]);
    world.writes_fail = false;
    world.run(30);
    assert_eq!((deletions(&world), &world.status.volumes), (vec![2], &None));
}

#[test]
fn no_pod_gets_a_claim_that_a_late_call_may_still_delete() {
    let mut world = scaled_down_with_delete();
    world.fault = |action| matches!(action, Action::DeleteClaims { .. }).then(|| Outcome::Failed("timed out".into()));
    world.run_until(|world| !deletions(world).is_empty());
    world.edit(with_claims(3));
    world.run(60);
    assert_eq!(world.present().len(), 2);
    world.fault = |_| None;
    world.settle();
    assert_eq!(volumes(&world), [(0, 0), (1, 1), (3, 2)]);
}

#[test]
fn claims_can_be_added_and_taken_away_under_any_strategy() {
    for strategy in ["Rolling", "Recreate"] {
        let mut world = World::loaded(6, manual("Warm", 2));
        world.edit(with_claims(2));
        world.edit(json!({"rollout": {"strategy": strategy}}));
        world.settle();
        world.deploy("v2");
        world.settle();
        assert_eq!(volumes(&world).iter().map(|(_, volume)| volume).sum::<u32>(), 1, "{strategy}");
        world.edit(json!({"volumeClaimTemplates": null}));
        world.settle();
        assert!(world.pods.iter().filter(|pod| pod.is_present()).all(|pod| pod.volume.is_none()));
    }
}

#[test]
fn a_change_to_delete_leaves_alone_what_was_retained() {
    let mut world = World::settled(6, with_claims(3));
    world.edit(with_claims(2));
    world.settle();
    world.edit(json!({"persistentVolumeClaimRetentionPolicy": {"whenScaled": "Delete"}}));
    world.run(30);
    assert_eq!(deletions(&world), [0; 0]);
}
