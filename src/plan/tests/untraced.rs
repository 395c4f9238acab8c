//! Members that cannot be traced to pods, as with `hostNetwork` and no client id.

use serde_json::json;

use super::world::*;
use crate::plan::Reason;

fn untraced(partitions: usize) -> World {
    let mut world = World::new(partitions, with("Surge"));
    (world.behind_nat, world.under_load) = (true, true);
    world.settle();
    assert!(world.view().pods.iter().filter(|pod| pod.host.is_none()).all(|pod| pod.members == 0));
    world
}

#[test]
fn an_untraced_canary_that_does_not_commit_keeps_to_one_seat() {
    let mut world = untraced(4);
    world.deploy(NEVER_COMMITS);
    world.run(300);
    assert_eq!((world.members.len(), world.status.ready_replicas), (4, Some(4)));
    assert_eq!((world.stable(), world.running("v1"), world.running(NEVER_COMMITS)), (Some("v1"), 3, 1));
    world.assert_condition("Ready", "False RollingOut", "has not yet been seen to commit");
}

#[test]
fn an_untraced_canary_passes_once_the_whole_group_makes_progress() {
    let mut world = untraced(4);
    world.deploy("v2");
    world.run_until(|world| world.running("v2") == 1);
    world.paused.insert(3);
    world.run(60);
    assert_eq!((world.stable(), world.running("v2")), (Some("v1"), 1));
    world.paused.clear();
    world.run_until(World::is_done);
    assert_eq!((world.stable(), world.running("v2"), world.noted(Reason::RevisionProved).len()), (Some("v2"), 4, 1));
}

#[test]
fn a_partition_that_the_untraced_old_pods_left_unread_too_fails_no_canary() {
    let mut world = untraced(4);
    world.paused.insert(3);
    world.run(20);
    world.deploy("v2");
    world.run_until(World::is_done);
    assert_eq!((world.stable(), world.running("v2")), (Some("v2"), 4));
}

#[test]
fn a_stranger_does_not_pass_for_a_new_pod_while_a_dead_member_shows_that_pods_can_be_traced() {
    let mut world = World::settled(1, manual("Surge", 1));
    world.fault = removals_time_out;
    world.frozen.insert(pod_name(0, 1));
    world.kill(&pod_name(0, 1));
    world.run(10);
    world.deploy(NEVER_JOINS);
    world.run_until(|world| world.running(NEVER_JOINS) == 1);
    world.add_stranger();
    world.run(25);
    assert_eq!((world.running("v1"), world.members.len()), (0, 2));
    world.assert_condition("PodsJoined", "False PodOutsideGroup", &pod_name(1, 1));
}

#[test]
fn a_stranger_that_was_there_before_a_new_pod_does_not_pass_for_it() {
    let mut world = untraced(2);
    // Strangers are not counted during a rollout.
    world.edit(json!({"rollout": {"handover": "Surge", "paused": true}}));
    world.deploy(NEVER_JOINS);
    world.run(5);
    world.add_stranger();
    world.run(10);
    world.edit(with("Surge"));
    world.run(120);
    assert_eq!((world.running("v1"), world.running(NEVER_JOINS)), (2, 1));
}

#[test]
fn a_crashed_untraced_pod_excuses_no_canary() {
    let mut world = untraced(2);
    world.frozen.insert(pod_name(1, 1));
    world.kill(&pod_name(1, 1));
    world.run(15);
    world.deploy(NEVER_COMMITS);
    world.run_until(|world| world.running(NEVER_COMMITS) == 1);
    assert_eq!(world.members.len(), 3, "the crashed pod's session has yet to end");
    world.frozen.clear();
    world.run(25);
    world.expire_sessions();
    world.run(100);
    assert_eq!((world.stable(), world.running("v1"), world.running(NEVER_COMMITS)), (Some("v1"), 1, 1));
}
