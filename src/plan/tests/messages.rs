//! What Events, conditions and the view say is true, and is enough to act on.

use serde_json::json;

use super::world::*;
use crate::{
    api::Cause,
    plan::{Life, Reason, Workload},
};

#[test]
fn a_crash_loop_raises_a_warning_and_then_a_stall_that_give_the_exit_code() {
    let mut world = World::settled(2, cold());
    let pod = pod_name(0, 2);
    world.deploy(CRASHES);
    world.run(10);
    assert_eq!(world.pod(&pod).life, Life::Crashed);
    assert_eq!(world.noted(Reason::PodFailing), [""; 0], "one exit is no loop");
    world.pod(&pod).restarts = 1;
    world.step();
    let words = format!("consumer in pod {pod} has exited with code 1;");
    assert!(matches!(world.noted(Reason::PodFailing)[..], [note] if note.contains(&words)));
    world.run(600);
    world.assert_condition("Stalled", "True ProgressDeadlineExceeded", &words);
    assert!(Reason::PodFailing.is_warning() && Reason::Stalled.is_warning());
}

#[test]
fn a_pod_with_no_node_raises_a_warning_and_then_a_stall_that_give_the_schedulers_reason() {
    let why = "Unschedulable: 0/3 nodes are available: 3 Insufficient cpu";
    for handover in HANDOVERS {
        let mut world = World::settled(2, with(handover));
        world.deploy("v2");
        world.run_until(|world| world.requested().len() == 1);
        let pod = world.requested().remove(0);
        world.pod(&pod).life = Life::Blocked(why.into());
        world.run(10);
        assert_eq!(world.noted(Reason::PodFailing), [""; 0], "a node may be on its way");
        world.run(15);
        assert_eq!(world.noted(Reason::PodFailing)[0], format!("Pod {pod} cannot start ({why})"));
        world.run(600);
        // Only a Cold pod has taken a seat from a pod that worked.
        let reason = if handover == "Cold" { "True RolloutAborted" } else { "True ProgressDeadlineExceeded" };
        world.assert_condition("Stalled", reason, why);
    }
}

#[test]
fn a_new_pods_crash_loop_is_not_put_down_to_the_resize_that_brought_it() {
    let mut world = World::settled(4, manual("Surge", 2));
    let pod = pod_name(2, 1);
    world.edit(manual("Surge", 3));
    world.run_until(|world| world.members.len() == 3);
    let resize = world.status.rebalances.last().unwrap().clone();
    assert_eq!((resize.cause, resize.count), (Cause::Resize, None));
    for _ in 0..2 {
        world.kill(&pod);
        world.run(10);
        world.assert_condition("Reconciling", "True WaitingForPods", "Going to 3 pods");
    }
    let later: Vec<_> = world.status.rebalances.iter().filter(|rebalance| rebalance.at > resize.at).collect();
    assert!(later.iter().all(|rebalance| rebalance.cause != Cause::Resize), "{later:#?}");
    assert!(later.iter().any(|it| it.message == format!("pod {pod} joined after a restart")), "{later:#?}");
}

#[test]
fn the_members_of_a_sized_workload_are_not_listed_as_others() {
    let states = |world: &World| world.view().pods.into_iter().map(|pod| pod.state).collect::<Vec<_>>();
    let mut world = World::new(2, json!({"template": null}));
    (0..2).for_each(|_| world.add_stranger());
    world.run(5);
    assert_eq!(states(&world), ["Other"; 2]);
    world.edit(json!({"workloadRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "orders"}}));
    world.workload = Some(Workload { replicas: 2, pods: 2 });
    world.run(5);
    assert_eq!(states(&world), ["Workload"; 2]);
}

#[test]
fn only_a_pod_that_never_joined_is_told_to_check_its_bootstrap_servers() {
    let mut world = World::settled(2, with("Surge"));
    world.silent.extend([pod_name(0, 1), pod_name(0, 2)]);
    world.drop_members(&pod_name(0, 1));
    world.run(30);
    world.assert_condition("PodsJoined", "False PodOutsideGroup", "It was in the group before");
    assert!(!world.condition("PodsJoined").contains("BOOTSTRAP"));
    world.delete_pod(&pod_name(0, 1));
    world.run(30);
    world.assert_condition("PodsJoined", "False PodOutsideGroup", "EVENKEEL_BOOTSTRAP_SERVERS");
}

const UNEVEN: &str = "8 partitions divide badly among 6 members";

#[test]
fn there_is_no_advice_on_a_size_that_the_group_is_about_to_leave() {
    // With room for six, four pods read eight partitions as fast.
    for (least, most, pods) in [(6, 6, 6), (1, 6, 4), (1, 8, 8)] {
        let mut world = World::settled(6, json!({"scaling": {"minReplicas": least, "maxReplicas": most}}));
        world.topics.insert("orders".into(), 8);
        world.rebalance();
        world.step();
        assert_eq!((world.status.partitions, world.status.members), (Some(8), Some(6)));
        world.run(60);
        assert_eq!(world.present().len(), pods);
        assert_eq!(world.noted(Reason::Advice).iter().any(|note| note.starts_with(UNEVEN)), pods == 6, "{pods} pods");
    }
}

#[test]
fn advice_on_a_size_ends_when_the_resize_begins() {
    let mut world = World::settled(8, json!({"scaling": {"minReplicas": 6, "maxReplicas": 6}}));
    assert!(world.status.advice[0].message.starts_with(UNEVEN));
    world.edit(json!({"scaling": {}}));
    world.step();
    assert_eq!((world.members.len(), world.status.advice.len()), (6, 0));
}

#[test]
fn in_manual_mode_the_target_is_spec_replicas_and_not_the_advice() {
    let mut world = World::settled(24, manual("Cold", 8));
    assert_eq!((world.status.target_replicas, world.status.desired_replicas), (Some(8), Some(24)));
    world.edit(json!({"scaling": {"mode": "Auto"}}));
    world.step();
    assert_eq!(world.status.target_replicas, Some(24));
}
