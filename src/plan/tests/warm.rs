use std::cell::Cell;

use serde_json::{Value, json};

use super::world::*;
use crate::{
    group::names::Protocol,
    plan::{Action, Gate, Life, Pod, Reason},
};

fn successor(world: &World) -> Option<String> {
    world.status.seats.iter().find_map(|seat| Some(seat.successor.as_ref()?.pod.clone()))
}

#[test]
fn a_roll_costs_no_rebalance_and_takes_two_batches_of_spare_pods_at_most() {
    for protocol in [Protocol::Classic, Protocol::Consumer] {
        let mut world = World::new(8, json!({"rollout": {"handover": "Warm", "batchSize": 3}}));
        (world.protocol, world.under_load) = (protocol, true);
        world.settle();
        world.deploy("v2");
        let most = Cell::new(0);
        world.run_until(|world| {
            most.set(most.get().max(world.present().len()));
            let has_go =
                |pod: &&Pod| pod.gate == Some(Gate::Open) && Some(&pod.revision) == world.status.revision.as_ref();
            assert!(
                world.status.good_revision == world.status.revision || world.pods.iter().filter(has_go).count() <= 1
            );
            world.is_done()
        });
        assert_eq!((world.running("v2"), world.rebalances), (8, 0));
        assert!((8 + 3..=8 + 2 * 3).contains(&most.get()), "{most:?}");
    }
}

#[test]
fn new_pods_join_together_but_do_not_wait_long_for_a_slow_one() {
    for (delay, rebalances) in [(10, 1), (40, 2)] {
        let mut world = World::settled(2, warm());
        world.topics.insert("orders".into(), 6);
        world.frozen.insert("orders-abcde-5-p1".into());
        world.run(delay);
        world.frozen.clear();
        world.run_until(|world| world.is_done() && world.members.len() == 6);
        assert_eq!(world.rebalances, rebalances);
    }
}

#[test]
fn a_pod_that_cannot_start_stops_no_holder() {
    for image in [MISSING_IMAGE, CRASHES] {
        let mut world = World::loaded(4, warm());
        world.deploy(image);
        world.run(700);
        assert_eq!((world.running("v1"), world.present().len(), world.rebalances), (4, 5, 0));
        assert!(world.condition("Stalled").starts_with("True ProgressDeadlineExceeded"));
        world.deploy("v1");
        assert!(world.run_until(World::is_done) < 5);
        assert_eq!(world.rebalances, 0);
    }
}

#[test]
fn a_successor_that_does_not_join_loses_the_partitions() {
    let mut world = World::loaded(4, warm());
    world.deploy(NEVER_JOINS);
    world.run(40);
    assert_eq!((world.removals(), world.running("v1")), (vec![1], 3));
}

#[test]
fn a_template_that_makes_no_progress_keeps_to_one_seat_whatever_else_happens() {
    for handover in HANDOVERS {
        let mut world = World::tolerant(4, json!({"rollout": {"handover": handover}}));
        world.deploy(NEVER_COMMITS);
        world.run(100);
        world.restart_operator();
        world.delete_pod("orders-abcde-3-p1");
        world.force_delete("orders-abcde-2-p1");
        world.end_zombies();
        world.topics.insert("orders".into(), 6);
        world.edit(json!({"replicas": 6}));
        world.run(700);
        assert_eq!((world.running("v1"), world.running(NEVER_COMMITS)), (5, 1), "{handover}");
        assert!(
            world.condition("Stalled").contains("has committed nothing while records wait"),
            "{}",
            world.condition("Stalled")
        );
        world.deploy("v2");
        world.run_until(|world| world.running("v2") > 0);
        world.run(3);
        assert_eq!(world.running(NEVER_COMMITS), 0, "{handover}: the next canary did not take the failed seat");
        world.run_until(|world| world.is_done() && world.running("v2") == 6);
    }
}

#[test]
fn a_partition_that_the_app_pauses_fails_no_rollout() {
    for handover in HANDOVERS {
        let mut world = World::loaded(3, json!({"rollout": {"handover": handover}}));
        world.paused = [0, 2].into();
        world.run(20);
        world.deploy("v2");
        world.run_until(|world| world.is_done() && world.running("v2") == 3);
    }
}

#[test]
fn a_paused_partition_stays_excused_while_the_next_pod_starts_up() {
    let mut world = World::loaded(3, cold());
    world.paused = [0, 1, 2].into();
    world.run(20);
    world.silent.insert("orders-abcde-0-p2".into());
    world.deploy("v2");
    world.run_until(|world| world.running("v2") == 1);
    world.run(10);
    world.silent.clear();
    world.run_until(|world| world.is_done() && world.running("v2") == 3);
}

#[test]
fn an_app_that_ignores_its_id_still_runs_and_rolls() {
    let mut world = World::new(3, warm());
    world.deploy(IGNORES_ID);
    world.settle();
    assert!(world.condition("SettingsMatch").contains("EVENKEEL_INSTANCE_ID_FILE"));
    world.edit(json!({"consumer": {"assignor": "CooperativeSticky", "maxPollRecords": 5}}));
    world.run_until(|world| {
        assert!(world.members.len() >= 3);
        world.is_done()
    });
    assert_eq!((world.noted(Reason::RollingPod).len(), world.members.len()), (3, 3));
}

#[test]
fn a_template_that_stops_using_the_id_keeps_to_one_seat() {
    let mut world = World::loaded(3, warm());
    world.deploy(IGNORES_ID);
    world.run(100);
    assert_eq!((world.running("v1"), world.members.len()), (2, 3));
    assert!(world.condition("Reconciling").contains("joined without its id"));
}

#[test]
fn a_successor_whose_gate_restarted_is_replaced() {
    let mut world = World::settled(1, warm());
    world.deploy("v2");
    world.run(2);
    let first = successor(&world).unwrap();
    world.pod(&first).gate = Some(Gate::Broken);
    world.run_until(World::is_done);
    assert!(!world.actions.iter().any(|action| matches!(action, Action::Go { pod, .. } if *pod == first)));
    assert_eq!((world.running("v2"), world.rebalances), (1, 0));
}

#[test]
fn a_pause_withdraws_the_waiting_pods_and_is_no_stall() {
    let mut world = World::settled(4, warm());
    world.deploy("v2");
    world.run_until(|world| world.running("v2") == 1 && successor(world).is_some());
    world.edit(json!({"rollout": {"handover": "Warm", "paused": true}}));
    world.run(700);
    assert_eq!((world.running("v2"), world.present().len()), (1, 4));
    assert!(world.condition("Reconciling").starts_with("True RolloutPaused"));
    world.edit(warm());
    world.run_until(|world| {
        assert!(world.condition("Stalled").starts_with("False"));
        world.is_done()
    });
    assert_eq!((world.running("v2"), world.rebalances), (4, 0));
}

#[test]
fn a_new_assignor_joins_only_once_the_old_members_have_gone() {
    let changes = [json!({"assignor": "Range"}), json!({})];
    for (handover, consumer) in HANDOVERS.into_iter().flat_map(|one| changes.iter().map(move |change| (one, change))) {
        let mut world = World::settled(4, json!({"rollout": {"handover": handover}}));
        world.deploy("v2");
        world.edit(json!({"consumer": consumer}));
        let old: Vec<_> = world.members.iter().map(|member| member.id.clone()).collect();
        world.run_until(|world| world.running("v2") > 0);
        assert!(world.members.iter().all(|member| !old.contains(&member.id)), "{handover}");
        world.assignor = "range";
        world.run_until(|world| world.is_done() && world.running("v2") == 4);
    }
}

#[test]
fn after_a_scale_to_zero_the_old_template_does_not_come_back() {
    let manual = |replicas| json!({"scaling": {"mode": "Manual"}, "replicas": replicas});
    let mut world = World::settled(2, warm());
    world.edit(manual(0));
    world.run(20);
    world.deploy("v2");
    world.edit(manual(2));
    world.run_until(|world| world.members.len() == 2);
    assert_eq!(world.running("v2"), 2);
}

#[test]
fn naming_the_wrong_cluster_costs_one_pod() {
    let mut world = World::loaded(4, cold());
    world.distort = |snapshot| snapshot.members.clear();
    world.edit(json!({"kafka": {"bootstrapServers": "staging"}}));
    world.run(700);
    assert_eq!(world.noted(Reason::RollingPod).len(), 1);
}

#[test]
fn a_tool_that_keeps_resetting_replicas_is_named_and_not_fought() {
    let mut world = World::settled(4, warm());
    for _ in 0..3 {
        (world.spec["replicas"], world.replicas_manager) = (1.into(), Some("argocd-controller"));
        world.run(30);
    }
    world.restart_operator();
    world.run(30);
    assert_eq!((world.noted(Reason::ReplicasReset).len(), world.actions.len()), (1, 0));
    assert!(world.condition("ReplicasOwned").contains("argocd-controller") && world.spec["replicas"] == 1);
    (world.spec["replicas"], world.replicas_manager) = (Value::Null, None);
    world.run(1);
    assert!(world.condition("ReplicasOwned").starts_with("True") && world.spec["replicas"] == 4);
}

#[test]
fn a_pending_pod_does_not_spread_a_template_canaries() {
    let mut world = World::tolerant(4, warm());
    world.deploy(NEVER_COMMITS);
    world.run(60);
    let heir = "orders-abcde-3-p2";
    world.frozen.insert(heir.into());
    world.delete_pod("orders-abcde-3-p1");
    world.run_until(|world| world.pods.iter().any(|pod| pod.name == heir));
    world.pod(heir).life = Life::Blocked("Unschedulable".into());
    world.run(120);
    world.frozen.clear();
    world.run(30);
    assert_eq!(world.running(NEVER_COMMITS), 1);
}

#[test]
fn an_unreadable_partition_proves_no_template() {
    let mut world = World::settled(4, warm());
    world.distort = |snapshot| snapshot.topics.get_mut("orders").unwrap()[0].lag = None;
    world.deploy(NEVER_COMMITS);
    world.run(200);
    assert_eq!(world.running(NEVER_COMMITS), 1);
}

#[test]
fn a_paused_surge_stops_no_further_pod() {
    let mut world = World::settled(2, json!({"rollout": {"minReadySeconds": 100}}));
    world.deploy("v2");
    world.run(30);
    world.edit(json!({"rollout": {"minReadySeconds": 100, "paused": true}}));
    world.run(300);
    assert_eq!((world.running("v1"), world.running("v2")), (2, 1));
}

#[test]
fn a_successor_that_was_started_ahead_takes_no_seat_unproved_and_is_withdrawn() {
    let mut world = World::tolerant(4, json!({"rollout": {"handover": "Warm", "batchSize": "100%"}}));
    world.deploy(NEVER_COMMITS);
    world.run(20);
    assert_eq!(world.present().len(), 7);
    world.delete_pod("orders-abcde-2-p1");
    world.run(60);
    assert_eq!((world.running("v1"), world.running(NEVER_COMMITS), world.present().len()), (3, 1, 4));
}
