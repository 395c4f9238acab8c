use serde_json::json;

use super::world::*;
use crate::{
    api::Status,
    group::names::Protocol,
    plan::{Action, Life, Reason},
};

const FIRST: &str = "orders-abcde-0-p1";

#[test]
fn a_deleted_pod_hands_its_id_on_only_after_its_exit() {
    let mut world = World::settled(3, cold());
    world.frozen.insert(FIRST.into());
    world.delete_pod(FIRST);
    world.run(25);
    assert!(world.actions.is_empty());
    world.frozen.clear();
    world.run_until(World::is_done);
    assert_eq!(
        (&world.actions[..], world.rebalances),
        (
            &[Action::Create {
                pod: "orders-abcde-0-p2".into(),
                seat: 0,
                revision: world.status.revision.clone().unwrap()
            }][..],
            0
        )
    );
    assert_eq!(world.noted(Reason::ReplacingPod).len(), 1);
}

#[test]
fn with_no_proof_of_an_exit_the_seat_is_retired() {
    let faults: [fn(&mut World); 3] = [
        |world| world.force_delete(FIRST),
        |world| {
            world.frozen.insert(FIRST.into());
            world.delete_pod(FIRST);
        },
        |world| {
            world.force_delete(FIRST);
            world.restart_operator();
        },
    ];
    for fault in faults {
        let mut world = World::settled(3, json!({"rollout": {"handover": "Cold"}, "scaling": {"minReplicas": 3}}));
        fault(&mut world);
        world.run(200);
        assert_eq!(world.status.seats.iter().map(|seat| seat.number).collect::<Vec<_>>(), [1, 2, 3]);
        // The process lives on and joins again, which must not start a war.
        assert_eq!((world.removals(), world.noted(Reason::PodLost).len()), (vec![1], 1));
    }
}

#[test]
fn a_lost_pod_is_replaced_while_kafka_is_down() {
    let mut world = World::settled(3, cold());
    world.kafka_down = true;
    world.delete_pod(FIRST);
    world.run(5);
    assert_eq!(world.running("v1"), 3);
}

#[test]
fn a_scale_in_stops_its_pods_and_then_removes_their_ids_at_once() {
    let mut world = World::settled(6, cold());
    world.edit(json!({"scaling": {"maxReplicas": 3}}));
    assert!(world.run_until(World::is_done) < 5);
    assert!(matches!(
        world.actions[..],
        [Action::Stop { .. }, Action::Stop { .. }, Action::Stop { .. }, Action::Remove { .. }]
    ));
    assert_eq!((world.removals(), world.rebalances), (vec![3], 1));
}

#[test]
fn pods_that_exit_a_moment_apart_are_removed_together() {
    let mut world = World::settled(6, cold());
    world.frozen.insert("orders-abcde-5-p1".into());
    world.edit(json!({"scaling": {"maxReplicas": 3}}));
    world.run(4);
    world.frozen.clear();
    world.run_until(World::is_done);
    assert_eq!(world.removals(), [3]);
}

#[test]
fn a_slow_pod_delays_a_scale_in_only_briefly() {
    let mut world = World::settled(6, cold());
    world.frozen.insert("orders-abcde-5-p1".into());
    world.edit(json!({"scaling": {"maxReplicas": 3}}));
    world.run(8);
    assert_eq!(world.removals(), [2]);
}

#[test]
fn a_deleted_resource_takes_its_ids_out_but_leaves_stopping_to_kubernetes() {
    let mut world = World::settled(3, cold());
    world.deleted = true;
    world.run(3);
    world.present().iter().for_each(|pod| world.delete_pod(pod));
    world.run(3);
    assert_eq!((world.actions.len(), world.removals(), world.status.seats.len()), (1, vec![3], 0));
}

#[test]
fn pods_kept_by_an_orphaning_delete_keep_their_ids() {
    let mut world = World::settled(3, cold());
    world.deleted = true;
    world.pods.iter_mut().for_each(|pod| pod.life = Life::Disowned);
    world.run(30);
    assert!(world.actions.is_empty() && world.status.seats.is_empty());
}

#[test]
fn a_crash_costs_no_rebalance_but_a_crash_loop_loses_its_partitions() {
    for protocol in [Protocol::Classic, Protocol::Consumer] {
        let mut world = World::new(3, cold());
        world.protocol = protocol;
        world.settle();
        world.kill(FIRST);
        world.run(3);
        assert_eq!(
            (world.rebalances, world.status.idle_members, world.members.iter().any(|m| m.released)),
            (0, Some(0), false)
        );
        assert_eq!(world.actions.len(), usize::from(protocol == Protocol::Consumer), "only KIP-848 needs a release");
        world.run_until(World::is_done);
        world.frozen.insert(FIRST.into());
        world.kill(FIRST);
        world.run(7);
        assert_eq!(world.members.len(), 2);
    }
}

#[test]
fn a_killed_dynamic_member_is_removed_without_waiting_for_its_session() {
    let mut world = World::settled(3, json!({}));
    world.kill(FIRST);
    world.run(2);
    assert_eq!((world.removals(), world.members.len()), (vec![1], 3));
}

#[test]
fn lost_status_is_rebuilt_from_the_pods() {
    let mut world = World::new(8, json!({"rollout": {"handover": "Cold"}, "consumer": {}}));
    world.threads = 2;
    world.settle();
    world.status = Status::default();
    world.restart_operator();
    world.run(100);
    assert!(world.actions.is_empty() && world.is_done());
    // The world refuses a number that was retired while the group found its size.
    world.topics.insert("orders".into(), 16);
    world.settle();
    assert_eq!(world.present().len(), 8);
}

#[test]
fn status_lost_in_a_scale_in_brings_no_pod_back() {
    let mut world = World::settled(6, cold());
    world.frozen.extend((3..6).map(|seat| format!("orders-abcde-{seat}-p1")));
    world.edit(json!({"scaling": {"maxReplicas": 3}}));
    world.run(2);
    (world.status, world.kafka_down) = (Status::default(), true);
    world.run(2);
    world.frozen.clear();
    for _ in 0..30 {
        world.run(1);
        assert_eq!(world.present().len(), 3);
    }
}

#[test]
fn a_refused_pod_is_reported_and_tried_again_on_the_same_seat() {
    let mut world = World::new(3, cold());
    world.quota = 2;
    world.run(60);
    assert!(
        world.condition("Stalled").starts_with("True PodNotCreated") && world.condition("Stalled").contains("quota")
    );
    assert!(world.actions.len() < 10, "{:?}", world.actions);
    world.quota = 3;
    world.settle();
    assert_eq!((world.present().len(), world.status.next_seat), (3, Some(3)));
}
