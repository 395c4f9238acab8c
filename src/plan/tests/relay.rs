//! Pods with a relay, whose word that they have closed comes before their exit.

use serde_json::{Value, json};

use super::world::*;
use crate::group::names::Protocol;
use crate::plan::model::{RelayConsumer, RelayReport};

fn relayed(handover: &str) -> Value {
    json!({"consumer": {"relay": {}}, "rollout": {"handover": handover}})
}

/// Its consumers are done, and its process lingers.
fn close(world: &mut World, pod: &str) {
    world.power_off(pod);
    close_relay(world, pod);
}

fn close_relay(world: &mut World, pod: &str) {
    let closed = Some(world.now);
    world.pod(pod).sidecar_state.closed = closed;
}

fn with_a_stopping_holder(handover: &str) -> (World, String) {
    let (mut world, holder) = (World::settled(2, relayed(handover)), pod_name(0, 1));
    world.frozen.insert(holder.clone());
    world.deploy("v2");
    world.run_until(|world| !world.present().contains(&holder));
    world.run(3);
    assert_eq!(world.seat(0).pod, holder, "a relay that has not closed proves nothing");
    close(&mut world, &holder);
    (world, holder)
}

#[test]
fn a_successor_gets_go_once_the_holders_relay_has_closed_and_its_member_outlasts_the_holders_exit() {
    let (mut world, holder) = with_a_stopping_holder("Warm");
    let rebalances = world.rebalances;
    world.step();
    assert!(!world.pod(&pod_name(0, 2)).is_held_back() && world.pod(&holder).running_since().is_some());
    world.run(5);
    world.frozen.clear();
    world.run_until(World::is_done);
    assert_eq!((world.running("v2"), world.rebalances, world.removals()), (2, rebalances, vec![]));
}

#[test]
fn under_cold_the_next_pod_waits_for_the_exit_and_the_partitions_wait_for_it() {
    let (mut world, _) = with_a_stopping_holder("Cold");
    world.run(10);
    assert_eq!((world.requested(), world.removals()), (vec![], vec![]));
}

#[test]
fn pods_that_leave_together_are_removed_together_once_they_have_closed() {
    let mut world = World::settled(4, relayed("Warm"));
    world.frozen.extend([pod_name(2, 1), pod_name(3, 1)]);
    world.edit(json!({"scaling": {"maxReplicas": 2}}));
    world.run(10);
    close(&mut world, &pod_name(2, 1));
    world.run(3);
    assert_eq!(world.removals(), [0; 0]);
    close(&mut world, &pod_name(3, 1));
    world.step();
    assert_eq!(world.removals(), [2]);
}

#[test]
fn an_app_that_goes_around_its_relay_is_named_and_its_member_is_left_alone_until_it_exits() {
    let mut world = World::new(1, relayed("Warm"));
    world.deploy(IGNORES_ID);
    world.settle();
    world.assert_condition("SettingsMatch", "False RelayBypassed", "$(EVENKEEL_BOOTSTRAP_SERVERS)");
    let holder = pod_name(0, 1);
    world.frozen.insert(holder.clone());
    world.delete_pod(&holder);
    close_relay(&mut world, &holder);
    world.run(20);
    assert_eq!((world.removals(), world.shares(&holder).len()), (vec![], 1));
}

fn dynamic_member() -> RelayReport {
    let consumer = RelayConsumer { why_dynamic: Some("of its age"), ..RelayConsumer::default() };
    RelayReport { consumers: vec![consumer], ..connected() }
}

fn connected() -> RelayReport {
    RelayReport { has_connected: true, ..RelayReport::default() }
}

/// A group whose pods have run for 70 s without a join, and whose relays report this.
fn with_no_join(reports: &[Option<RelayReport>]) -> World {
    let mut world = World::new(reports.len() as _, relayed("Warm"));
    world.run_until(|world| world.pods.iter().filter(|pod| pod.running_since().is_some()).count() == reports.len());
    for (seat, report) in (0..).zip(reports) {
        world.frozen.insert(pod_name(seat, 1));
        world.pod(&pod_name(seat, 1)).sidecar_state.report = report.clone();
    }
    world.run(70);
    world
}

#[test]
fn what_a_relay_reports_reaches_a_condition() {
    for (report, reason, words) in [
        (dynamic_member(), "RelayCannotServe", "of its age"),
        (RelayReport { fault: Some("TLS: no such CA".into()), ..connected() }, "RelayFailing", "no such CA"),
        (RelayReport { other_group: Some("odrers".into()), ..connected() }, "RelayUnused", "group \"odrers\""),
        (RelayReport::default(), "RelayUnused", "may still be starting"),
    ] {
        with_no_join(&[Some(report)]).assert_condition("SettingsMatch", &format!("False {reason}"), words);
    }
}

#[test]
fn the_address_is_not_blamed_if_an_app_has_found_its_relay_or_if_the_relay_has_not_reported() {
    let frozen_broker = vec![Some(connected())];
    let slow_start = vec![Some(RelayReport::default()), Some(connected())];
    for reports in [frozen_broker, slow_start, vec![None]] {
        let world = with_no_join(&reports);
        let reason = world.status.condition("SettingsMatch").map(|condition| condition.reason.as_str());
        assert_ne!(reason, Some("RelayUnused"), "{reports:?}");
    }
}

#[test]
fn a_client_that_cannot_be_served_is_not_said_to_go_around_a_relay_that_was_not_asked() {
    let dynamic_members = || {
        let mut world = World::new(2, relayed("Warm"));
        world.deploy(IGNORES_ID);
        world.settle();
        world
    };
    let mut world = dynamic_members();
    world.pod(&pod_name(1, 1)).sidecar_state.report = Some(dynamic_member());
    world.step();
    world.assert_condition("SettingsMatch", "False RelayCannotServe", "of its age");

    let mut world = dynamic_members();
    world.distort = |snapshot| snapshot.protocol = Some(Protocol::Streams);
    world.step();
    world.assert_condition("SettingsMatch", "False RelayCannotServe", "no static members");
}

#[test]
fn a_relay_that_nobody_comes_to_is_named_under_cold_too() {
    let mut world = World::new(1, relayed("Cold"));
    world.deploy(NEVER_JOINS);
    world.run_until(|world| world.pods.iter().any(|pod| pod.running_since().is_some()));
    world.pod(&pod_name(0, 1)).sidecar_state.report = Some(RelayReport::default());
    world.run(70);
    world.assert_condition("SettingsMatch", "False RelayUnused", "$(EVENKEEL_BOOTSTRAP_SERVERS)");
}
