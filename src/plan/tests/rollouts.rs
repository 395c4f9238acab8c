use std::cell::Cell;

use serde_json::json;

use super::world::*;
use crate::{
    api::Problem,
    group::names::Protocol,
    plan::{Action, Reason},
};

/// The number of pods made at each step that made any.
fn batches(world: &mut World) -> Vec<usize> {
    let mut batches = Vec::new();
    for _ in 0..600 {
        world.actions.clear();
        world.step();
        batches.push(world.actions.iter().filter(|action| matches!(action, Action::Create { .. })).count());
    }
    batches.retain(|size| *size > 0);
    batches
}

#[test]
fn a_cold_roll_costs_no_rebalance_and_goes_by_batches() {
    for protocol in [Protocol::Classic, Protocol::Consumer] {
        let mut world = World::new(8, json!({"rollout": {"handover": "Cold", "batchSize": 3}}));
        world.protocol = protocol;
        world.settle();
        world.deploy("v2");
        assert_eq!(batches(&mut world), [1, 3, 3, 1]);
        assert_eq!((world.running("v2"), world.rebalances, world.noted(Reason::RollingPod).len()), (8, 0, 8));
    }
}

#[test]
fn a_surge_roll_never_runs_short() {
    let mut world = World::settled(8, with("Surge"));
    world.deploy("v2");
    let most = Cell::new(0);
    world.run_until(|world| {
        let consuming = world.members.len();
        most.set(most.get().max(consuming));
        assert!(consuming >= 8);
        world.is_done()
    });
    assert_eq!((world.running("v2"), world.present().len(), most.get()), (8, 8, 10));
}

#[test]
fn a_broken_template_stops_at_one_seat_and_a_revert_mends_it_at_once() {
    for image in [MISSING_IMAGE, CRASHES, NEVER_JOINS] {
        for (handover, left) in [("Surge", 4), ("Cold", 3)] {
            let mut world = World::settled(4, json!({"rollout": {"handover": handover, "onFailure": "Halt"}}));
            world.deploy(image);
            world.run(700);
            assert_eq!(world.running("v1"), left, "{image}, {handover}");
            let has_failed = image == NEVER_JOINS || (image == MISSING_IMAGE && handover == "Cold");
            let reason = if has_failed { "True RolloutAborted" } else { "True ProgressDeadlineExceeded" };
            world.assert_condition("Stalled", reason, "");
            assert!(world.condition("Reconciling").starts_with("False"));
            world.deploy("v1");
            assert!(world.run_until(World::is_done) < 10);
            assert_eq!((world.running("v1"), world.present().len()), (4, 4));
        }
    }
}

#[test]
fn partitions_do_not_wait_for_a_cold_successor_that_cannot_start() {
    for image in [MISSING_IMAGE, CRASHES] {
        let mut world = World::settled(4, cold());
        world.deploy(image);
        world.run(10);
        assert_eq!((world.removals(), world.members.len()), (vec![1], 3));
    }
}

#[test]
fn a_template_that_would_be_refused_stops_no_pod() {
    let mut world = World::settled(4, cold());
    world.deploy("v2");
    world.refusal = Some(Problem::new("TemplateRefused", "no"));
    world.run(30);
    assert!(world.actions.is_empty() && world.condition("Stalled").starts_with("True TemplateRefused"));
}

#[test]
fn seats_that_are_down_roll_at_once() {
    let mut world = World::new(6, cold());
    world.deploy(CRASHES);
    world.run(30);
    world.deploy("v2");
    assert_eq!(batches(&mut world), [6]);
}

#[test]
fn a_batch_waits_for_a_settled_group_unless_it_is_forced() {
    let unsettled: [fn(&mut World); 3] = [
        |world| world.kafka_down = true,
        |world| world.distort = rebalancing,
        |world| world.distort = |snapshot| snapshot.members[0].assignment.clear(),
    ];
    for (unsettle, handover) in unsettled.iter().flat_map(|fault| [(fault, "Cold"), (fault, "Surge")]) {
        let mut world = World::settled(4, with(handover));
        unsettle(&mut world);
        world.deploy("v2");
        world.run(100);
        assert!(world.actions.is_empty());
        world.forced = true;
        let batches = batches(&mut world);
        // A partition that never gets an owner costs one more pod in the end.
        let to_assign = world.noted(Reason::ReplacingPod).iter().filter(|it| it.contains("only a rebalance")).count();
        assert_eq!((batches, world.running("v1")), (vec![1; 4 + to_assign], 0));
    }
}

#[test]
fn a_resize_goes_between_two_batches() {
    let mut world = World::settled(4, cold());
    world.frozen.insert("orders-abcde-0-p1".into());
    world.deploy("v2");
    world.run(1);
    world.topics.insert("orders".into(), 6);
    world.run(10);
    assert!(world.noted(Reason::ScaledUp).is_empty());
    world.frozen.clear();
    // The two new seats get the last good template, and are rolled in their turn.
    assert_eq!(batches(&mut world), [1, 2, 2, 2, 1]);
}

#[test]
fn a_stuck_batch_does_not_hold_a_resize_for_long() {
    let mut world = World::settled(4, with("Surge"));
    world.deploy(MISSING_IMAGE);
    world.run(1);
    world.edit(json!({"scaling": {"maxReplicas": 2}}));
    world.run(70);
    assert_eq!(world.running("v1"), 2);
}

#[test]
fn min_ready_seconds_is_kept_between_batches() {
    let mut world = World::settled(2, json!({"rollout": {"handover": "Cold", "minReadySeconds": 300}}));
    world.deploy("v2");
    let took = world.run_until(|world| world.running("v1") == 0);
    assert!((300..310).contains(&took), "{took}");
}

#[test]
fn a_probe_that_needs_a_partition_does_not_stop_a_roll() {
    for handover in ["Cold", "Surge"] {
        let mut world = World::settled(1, with(handover));
        world.deploy(NEEDS_PARTITION);
        world.settle();
        assert_eq!(
            (world.running(NEEDS_PARTITION), world.present().len(), world.status.ready_replicas),
            (1, 1, Some(1))
        );
    }
}

#[test]
fn a_topic_that_a_cold_roll_adds_is_assigned() {
    for pods in [1, 3] {
        let mut world = World::settled(
            6,
            json!({"rollout": {"handover": "Cold"}, "scaling": {"maxReplicas": pods, "minReplicas": pods}}),
        );
        world.topics.insert("extra".into(), 2);
        world.deploy(READS_EXTRA_TOPIC);
        world.settle();
        assert_eq!(world.running(READS_EXTRA_TOPIC), pods);
        assert!(world.members.iter().any(|member| member.assignment.contains_key("extra")));
    }
}

#[test]
fn the_handover_can_change_in_both_directions() {
    let mut world = World::settled(3, with("Surge"));
    for (handover, static_members) in [("Cold", 3), ("Surge", 0)] {
        world.edit(with(handover));
        world.settle();
        assert_eq!(
            (world.members.len(), world.members.iter().filter(|m| m.instance_id.is_some()).count()),
            (3, static_members)
        );
    }
}

#[test]
fn a_member_that_no_operator_saw_join_does_not_prove_a_template() {
    let mut world = World::settled(2, cold());
    let good = world.status.good_revision.clone();
    world.deploy(NEVER_JOINS);
    world.run(1);
    world.restart_operator();
    (world.kafka_down, world.snapshot) = (true, None);
    world.run_until(|world| world.running(NEVER_JOINS) == 1);
    world.kafka_down = false;
    world.run(40);
    assert_eq!((world.members.len(), &world.status.good_revision), (2, &good));
}
