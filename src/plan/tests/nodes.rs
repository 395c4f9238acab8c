//! Holders that someone else stops, lost nodes, and successors with no room.

use jiff::SignedDuration;
use serde_json::json;

use super::world::*;
use crate::api::Phase;
use crate::plan::{Action, Crowding, Gate, Life, Reason, RelayReport, model::RelayConsumer};

/// Its successor does not start, and nor does it stop, until they are thawed.
fn with_evicted_holder(grace: i64) -> (World, String, String) {
    let (mut world, holder, successor) = (World::loaded(2, warm()), pod_name(0, 1), pod_name(0, 2));
    world.frozen.extend([holder.clone(), successor.clone()]);
    world.pod(&holder).deadline = Some(world.now + SignedDuration::from_secs(grace));
    world.step();
    (world, holder, successor)
}

#[test]
fn an_evicted_holder_is_held_until_its_successor_waits() {
    let (mut world, holder, successor) = with_evicted_holder(92);
    for _ in 0..20 {
        assert_eq!(world.holds, [&*holder]);
        world.step();
    }
    world.frozen.remove(&successor);
    world.run_until(|world| world.holds.is_empty());
    assert_eq!(world.gate(&successor), Some(Gate::Waiting));
}

#[test]
fn a_holder_is_not_held_for_a_successor_that_may_be_waiting_for_its_volume() {
    let (mut world, _, successor) = with_evicted_holder(92);
    world.pod(&successor).crowding = Some(Crowding::Volume);
    assert_eq!(world.run_until(|world| world.holds.is_empty()), 15);
}

#[test]
fn under_a_budget_a_drain_finds_its_next_successors_waiting_and_they_go_if_it_ends() {
    for (budget, waiting) in [(json!({"maxUnavailable": 1}), 2), (json!(null), 0)] {
        let mut world = World::loaded(4, json!({"rollout": {"handover": "Warm"}, "disruptionBudget": budget}));
        (0..3).for_each(|seat| world.pod(&pod_name(seat, 1)).node = Some("drained".into()));
        world.frozen.insert(pod_name(0, 1));
        world.evict(&pod_name(0, 1));
        world.run(5);
        world.frozen.clear();
        world.run(5);
        assert_eq!(world.present().len(), 4 + waiting);
        world.evict(&pod_name(1, 1));
        world.run(1);
        assert_eq!(world.gate(&pod_name(1, 2)) == Some(Gate::Open), waiting > 0);
        world.run(60);
        assert_eq!(world.present(), [(0, 2), (1, 2), (2, 1), (3, 1)].map(|(seat, turn)| pod_name(seat, turn)));
        assert!(world.is_done() && world.rebalances == 0);
    }
}

#[test]
fn an_evicted_holder_does_not_count_on_a_successor_on_its_own_node_at_once() {
    let (mut world, holder, successor) = with_evicted_holder(92);
    world.pod(&holder).evicted = true;
    world.pod(&successor).node = world.pod(&holder).node.clone();
    world.frozen.remove(&successor);
    world.run_until(|world| world.gate(&successor) == Some(Gate::Waiting));
    assert_eq!(world.holds, [holder]);
    assert!(world.run_until(|world| world.holds.is_empty()) < 5);
}

#[test]
fn a_hold_takes_nothing_from_the_apps_own_grace_period() {
    assert!(with_evicted_holder(30).0.holds.is_empty());
    assert_eq!(with_evicted_holder(92).0.run_until(|world| world.holds.is_empty()), 58);
    let mut world = World::loaded(1, warm());
    world.deploy("v2");
    world.run_until(World::is_done);
    assert!(world.actions.iter().any(|action| matches!(action, Action::Stop { grace: Some(32), .. })));
}

#[test]
fn a_holder_is_released_when_holding_it_is_of_no_use() {
    let troubles: [fn(&mut World, &str, &str); 5] = [
        |world, _, successor| world.pod(successor).life = Life::Blocked("Unschedulable".into()),
        |world, _, successor| world.pod(successor).cut_off = Some(world.now),
        |world, holder, _| world.pod(holder).ready_since = None,
        |world, holder, _| world.members.retain(|member| member.client_id != holder),
        |world, _, _| world.deleted = true,
    ];
    for (number, trouble) in troubles.into_iter().enumerate() {
        let (mut world, holder, successor) = with_evicted_holder(92);
        world.silent.insert(holder.clone());
        trouble(&mut world, &holder, &successor);
        world.step();
        assert!(world.holds.is_empty(), "{number}");
    }
}

#[test]
fn the_time_to_join_counts_from_go() {
    let (mut world, holder, successor) = with_evicted_holder(30);
    world.pod(&successor).life = Life::Running { since: world.now };
    world.frozen.remove(&holder);
    world.run(25);
    assert_eq!((world.gate(&successor), world.removals()), (Some(Gate::Closed), vec![]));
    world.frozen.clear();
    world.run_until(World::is_done);
    assert_eq!(world.rebalances, 0);
}

fn lose_node(world: &mut World, seat: u32) {
    let (name, now) = (pod_name(seat, 1), world.now);
    world.frozen.insert(name.clone());
    (world.pod(&name).cut_off, world.pod(&name).ready_since) = (Some(now), None);
}

fn leave_group(world: &mut World, seat: u32) {
    world.silent.insert(pod_name(seat, 1));
    world.members.retain(|member| member.client_id != pod_name(seat, 1));
}

#[test]
fn a_stranger_does_not_pass_for_a_lost_pod_that_never_committed() {
    let mut world = World::new(2, manual("Surge", 1));
    world.under_load = true;
    world.deploy(NEVER_COMMITS);
    world.run(20);
    lose_node(&mut world, 0);
    leave_group(&mut world, 0);
    world.add_stranger();
    assert_eq!(world.run_until(|world| !world.noted(Reason::PodLost).is_empty()), 16);
}

/// Two pods whose members nothing but their relays' reports can trace.
fn known_by_their_relays() -> World {
    let mut world = World::new(2, json!({"rollout": {"handover": "Surge"}, "consumer": {"relay": {}}}));
    (world.behind_nat, world.under_load) = (true, true);
    world.settle();
    for (pod, member) in world.pods.iter_mut().zip(&world.members) {
        let consumers = vec![RelayConsumer { member_id: Some(member.id.clone()), ..RelayConsumer::default() }];
        pod.sidecar_state.report = Some(RelayReport { consumers, ..RelayReport::default() });
    }
    world.run(5);
    world
}

#[test]
fn a_known_stranger_does_not_pass_for_a_pod_whose_relay_cannot_be_asked() {
    let mut world = known_by_their_relays();
    world.add_stranger();
    world.run(120);
    assert_eq!(world.status.other_members, Some(1));
    lose_node(&mut world, 0);
    world.silent.insert(pod_name(0, 1));
    world.members.remove(0);
    assert_eq!(world.run_until(|world| !world.noted(Reason::PodLost).is_empty()), 16);
}

#[test]
fn a_pod_that_only_its_relay_can_vouch_for_is_kept_while_that_cannot_be_asked() {
    let mut world = known_by_their_relays();
    lose_node(&mut world, 0);
    // It joins again under a new member id.
    world.members.remove(0);
    world.run(120);
    assert_eq!((world.members.len(), &world.actions[..]), (2, &[][..]));
}

#[test]
fn a_rebalance_that_may_wait_for_a_lost_pod_is_not_held_against_the_canary() {
    for loses_pod in [false, true] {
        let mut world = World::loaded(4, warm());
        world.deploy("v2");
        world.run_until(|world| world.running("v2") == 1);
        (world.distort, world.paused, world.fault) = (rebalancing, (0..4).collect(), removals_time_out);
        if loses_pod {
            let old = world.present().into_iter().find(|pod| world.image(pod) == "v1").unwrap();
            world.force_delete(&old);
        }
        world.run(200);
        let blames_canary = world.notes.iter().any(|note| note.message.contains("a rebalance has lasted"));
        assert_eq!(blames_canary, !loses_pod);
    }
}

#[test]
fn a_pod_on_a_lost_node_is_given_up_only_once_it_is_outside_the_group() {
    for handover in HANDOVERS {
        let mut world = World::loaded(4, with(handover));
        lose_node(&mut world, 0);
        world.run(200);
        assert_eq!(world.actions, []);
        world.assert_condition("Ready", "False", "does not answer");
        leave_group(&mut world, 0);
        assert_eq!(world.run_until(|world| !world.noted(Reason::PodLost).is_empty()), 16);
        world.run_until(World::is_done);
        assert_eq!(world.seat_numbers(), [1, 2, 3, 4], "{handover}");
    }
}

#[test]
fn nothing_is_opened_while_most_nodes_look_lost() {
    let mut world = World::loaded(4, warm());
    for seat in 0..3 {
        lose_node(&mut world, seat);
        leave_group(&mut world, seat);
    }
    world.run(200);
    assert_eq!(world.actions, []);
    world.assert_condition("Ready", "False", "Nor do most others");
}

#[test]
fn no_holder_is_stopped_for_a_successor_that_has_fallen_silent() {
    let (mut world, successor) = (World::loaded(1, warm()), pod_name(0, 2));
    world.deploy("v2");
    world.run_until(|world| world.gate(&successor) == Some(Gate::Waiting));
    world.pod(&successor).sidecar_state.silent = Some(world.now);
    world.run(14);
    assert_eq!((world.seat(0).phase, world.running("v1")), (Phase::Active, 1));
    world.run_until(World::is_done);
    assert_eq!((&world.seat(0).pod, world.rebalances), (&pod_name(0, 3), 0));
}

#[test]
fn with_no_quota_for_a_successor_the_seats_go_cold_and_status_says_so() {
    let mut world = World::loaded(4, warm());
    world.quota = 4;
    world.deploy("v2");
    world.run_until(|world| {
        assert!(world.condition("Stalled").starts_with("False"), "{}", world.condition("Stalled"));
        world.is_done()
    });
    assert_eq!((world.running("v2"), world.rebalances), (4, 0));
    assert_eq!(world.status.rollout.unwrap().cold_because.as_deref(), Some("exceeded quota"));
}

#[test]
fn room_for_one_successor_keeps_the_rollout_warm() {
    let mut world = World::loaded(8, warm());
    world.quota = 9;
    world.deploy("v2");
    world.run_until(World::is_done);
    assert_eq!((world.running("v2"), world.status.rollout.unwrap().cold_because), (8, None));
}

#[test]
fn a_successor_that_cannot_be_placed_stops_its_holder_only_if_that_is_in_its_way() {
    let (placement, volume) = (Some(Crowding::Placement), Some(Crowding::Volume));
    for (crowding, is_stopped) in [(placement, true), (volume, true), (volume, false), (None, false)] {
        let (mut world, successor) = (World::loaded(1, warm()), pod_name(0, 2));
        world.successor_events.volume_cannot_attach = crowding == volume && is_stopped;
        world.frozen.insert(successor.clone());
        world.deploy("v2");
        world.step();
        world.pod(&successor).crowding = crowding;
        if crowding != Some(Crowding::Volume) {
            world.pod(&successor).life = Life::Blocked("Unschedulable".into());
        }
        world.run(14);
        assert_eq!(world.running("v1"), 1);
        world.run(60);
        assert_eq!(world.running("v1") == 0, is_stopped, "{crowding:?}");
    }
}

fn leave_unscheduled(world: &mut World, pod: &str) {
    let pod = world.pod(pod);
    (pod.node, pod.scheduled, pod.crowding) = (None, None, Some(Crowding::Capacity));
    pod.life = Life::Blocked("Unschedulable: Insufficient cpu".into());
}

#[test]
fn a_holder_is_held_while_its_successor_waits_for_a_node() {
    let (mut world, holder, successor) = with_evicted_holder(92);
    leave_unscheduled(&mut world, &successor);
    world.run(50);
    assert_eq!(world.holds, [holder]);
}

#[test]
fn a_holder_is_not_held_beside_a_container_that_stops_at_once() {
    let (mut world, holder, _) = with_evicted_holder(92);
    world.pod(&holder).has_unheld_container = true;
    world.step();
    assert_eq!(world.holds, [""; 0]);
}

#[test]
fn the_partitions_do_not_wait_for_a_successor_that_has_outlasted_the_hold() {
    let (mut world, holder, successor) = with_evicted_holder(92);
    world.pod(&successor).life = Life::Running { since: world.now };
    world.run_until(|world| world.holds.is_empty());
    world.frozen.remove(&holder);
    assert!(world.run_until(|world| world.shares(&pod_name(1, 1)) == [2]) <= 3);
}

#[test]
fn an_app_that_hangs_on_sigterm_loses_its_partitions_after_its_own_grace_period() {
    for has_stopped_reading in [true, false] {
        let (mut world, holder, successor) = with_evicted_holder(92);
        world.frozen.remove(&successor);
        world.run_until(|world| world.holds.is_empty());
        let own = world.members.iter().find(|member| member.client_id == holder).unwrap();
        if has_stopped_reading {
            world.paused = own.assignment["orders"].clone();
            world.silent.insert(holder.clone());
        }
        world.run(30);
        assert_eq!(world.shares(&holder), [1]);
        world.run(4);
        assert_eq!(world.shares(&holder).is_empty(), has_stopped_reading);
    }
}

/// Returns how long a rollout on a full cluster waits before it stops a holder, if it ever does.
fn wait_on_a_full_cluster(size: usize, successors_cpu: f64, node_is_coming: bool) -> Option<u32> {
    let (mut world, successor) = (World::loaded(size, warm()), pod_name(0, 2));
    world.successor_events.node_is_coming = node_is_coming;
    world.frozen.insert(successor.clone());
    world.deploy("v2");
    world.run_until(|world| world.present().contains(&successor));
    leave_unscheduled(&mut world, &successor);
    world.pod(&pod_name(0, 1)).requests = vec![("cpu".into(), 1.0)];
    world.pod(&successor).requests = vec![("cpu".into(), successors_cpu)];
    (1..600).find(|_| {
        world.step();
        world.status.rollout.as_ref().unwrap().cold_because.is_some()
    })
}

#[test]
fn on_a_full_cluster_a_rollout_goes_cold_once_no_node_is_coming() {
    assert_eq!(wait_on_a_full_cluster(2, 1.0, false), Some(120));
    assert_eq!(wait_on_a_full_cluster(2, 1.0, true), Some(480));
}

#[test]
fn only_a_group_that_can_spare_a_pod_stops_one_for_a_larger_successor() {
    assert_eq!(wait_on_a_full_cluster(2, 8.0, false), None);
    assert_eq!(wait_on_a_full_cluster(4, 8.0, false), Some(120));
}

#[test]
fn a_sidecar_that_cannot_be_called_is_reported_with_the_policy_to_apply() {
    let mut world = World::loaded(1, warm());
    world.assert_condition("SidecarsReachable", "True", "");
    world.pod(&pod_name(0, 1)).sidecar_state.unreachable = Some((world.now, 19_742));
    world.run(10);
    world.assert_condition("SidecarsReachable", "False SidecarUnreachable", r#""ports":[{"port":19742}]"#);
}

#[test]
fn a_lost_nodes_pods_go_together_although_a_call_to_one_of_them_failed_sooner() {
    let mut world = World::loaded(4, warm());
    world.run(60);
    world.pods.iter_mut().for_each(|pod| pod.sidecar_state.has_answered = true);
    let lost = [pod_name(0, 1), pod_name(1, 1)];
    for name in &lost {
        world.pod(name).node = Some("lost".into());
        let own = world.members.iter().find(|member| member.client_id == *name).unwrap();
        world.paused.extend(own.assignment["orders"].clone());
        world.frozen.insert(name.clone());
    }
    for name in &lost {
        world.pod(name).sidecar_state.unreachable = Some((world.now, 19_742));
        world.run(9);
    }
    assert_eq!(world.removals().first(), Some(&2));
}
