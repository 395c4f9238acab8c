//! Faults at the worst moment, which random seeds meet only rarely. Each scenario fails unless it reaches its fault.

use std::cell::RefCell;

use serde_json::json;

use super::story::{PODS, Story, in_every_setup};
use crate::api::{Handover, Strategy};
use crate::plan::Reason;
use crate::sim::cluster::pod::{Object, Process, Report, Scheduling};
use crate::sim::cluster::{Node, Obstacle};
use crate::sim::{
    app::{App, Flaw},
    kafka::Flavour,
    time::SECOND,
    world::World,
};

#[test]
fn the_operator_dies_after_each_call_of_a_handover() {
    for calls in 1..=8 {
        in_every_setup(|story| {
            story.world.operator.troubles.dies_after_calls = Some(calls);
            story.rolls();
            story.reaches("the operator died in the rollout", |world| !world.operator.leading && !world.says_done());
        });
    }
}

#[test]
fn a_holder_is_deleted_by_force_while_its_successor_waits() {
    in_every_setup(|story| {
        let (_, holder) = story.rolls_until_a_successor_waits();
        story.world.cluster.delete_by_force(holder);
        assert_eq!(story.world.cluster.pods[holder].process, Some(Process::Consuming));
        story.gives_up_seat_of(holder);
    });
}

#[test]
fn a_waiting_successors_sidecar_is_killed() {
    in_every_setup(|story| {
        let (successor, _) = story.rolls_until_a_successor_waits();
        story.world.cluster.kill_gate(successor, &mut story.world.kafka);
        story.reaches("the kubelet reported the sidecar's exit", |world| {
            world.cluster.pods[successor].object.status.gate.last_exit.is_some()
        });
    });
}

#[test]
fn a_holders_sidecar_restarts_before_the_handover() {
    in_every_setup(|story| {
        let holder = story.any_pod();
        story.world.cluster.kill_gate(holder, &mut story.world.kafka);
        story.reaches("the sidecar restarted", |world| world.cluster.pods[holder].object.status.gate.restarts == 1);
        let rebalances = story.world.kafka.rebalances;
        story.rolls();
        story.settles();
        assert_eq!(story.world.kafka.rebalances, rebalances);
    });
}

#[test]
fn a_holder_crashes_while_its_successor_waits() {
    in_every_setup(|story| {
        let (successor, holder) = story.rolls_until_a_successor_waits();
        story.world.cluster.kill_consumer(holder, &mut story.world.kafka);
        story.reaches("the successor took over", |world| {
            world.cluster.pods[successor].process == Some(Process::Consuming)
        });
    });
}

#[test]
fn a_successor_crashes_soon_after_it_has_joined() {
    in_every_setup(|story| {
        story.rolls();
        let successor = story.finds("a successor joined", |world| {
            let has_joined =
                |id: &usize| world.cluster.pods[*id].clients.iter().any(|it| world.kafka.clients[*it].has_joined);
            (PODS..world.cluster.pods.len()).find(has_joined)
        });
        story.waits(2 * SECOND);
        story.world.cluster.kill_consumer(successor, &mut story.world.kafka);
        story.reaches("it restarted", |world| world.cluster.pods[successor].actual.consumer.restarts > 0);
    });
}

#[test]
fn a_holders_node_is_cut_off_in_a_handover_and_comes_back() {
    for state in [Node::Silent, Node::Isolated, Node::Off] {
        in_every_setup(|story| {
            let (_, holder) = story.rolls_until_a_successor_waits();
            let node = story.world.cluster.pods[holder].node;
            story.world.cluster.set_node(node, state, &mut story.world.kafka);
            story.world.cluster.evict_from(node);
            story.gives_up_seat_of(holder);
            story.world.cluster.set_node(node, Node::Up, &mut story.world.kafka);
        });
    }
}

#[test]
fn status_is_lost_between_a_holders_stop_and_its_exit() {
    in_every_setup(|story| {
        let (_, holder) = story.rolls_until_a_successor_waits();
        story.reaches("the holder was stopped", |world| world.cluster.pods[holder].object.deadline.is_some());
        assert!(story.world.cluster.pods[holder].process.is_some());
        story.world.lose_status();
        story.reaches("the seats were rebuilt", |world| {
            world.operator.events.iter().any(|(_, event)| event.reason == Reason::SeatsRebuilt)
        });
    });
}

#[test]
fn a_holder_exits_while_the_pod_watch_is_broken() {
    in_every_setup(|story| {
        let (_, holder) = story.rolls_until_a_successor_waits();
        story.reaches("the holder was stopped", |world| world.cluster.pods[holder].object.deadline.is_some());
        let until = story.world.now + 20 * SECOND;
        story.world.operator.troubles.pod_watch_is_broken = until;
        story.world.operator.list_pods_at(until);
        story.reaches("the holder went unseen", |world| {
            world.cluster.pods[holder].object.gone && world.operator.cache.object(holder).is_some_and(|seen| !seen.gone)
        });
    });
}

#[test]
fn kafka_is_down_when_a_successor_gets_go() {
    in_every_setup(|story| {
        let (successor, holder) = story.rolls_until_a_successor_waits();
        story.reaches("the holder was stopped", |world| world.cluster.pods[holder].object.deadline.is_some());
        story.world.kafka.set_down(true);
        story.world.operator.troubles.kafka_is_unreachable = story.world.now + 30 * SECOND;
        story.waits(30 * SECOND);
        assert!(story.world.cluster.pods[successor].object.go.is_some());
        story.world.kafka.set_down(false);
    });
}

#[test]
fn a_quota_or_a_webhook_refuses_a_new_pod_and_that_costs_no_seat() {
    for obstacle in [Obstacle::Quota(PODS), Obstacle::WebhookDown] {
        in_every_setup(|story| {
            story.world.cluster.obstacle = (obstacle, story.world.now + 40 * SECOND);
            story.world.resource.edit(|spec| spec.replicas = Some(PODS as u32 + 1));
            story.reaches("a pod was refused", |world| !world.checks.refused.is_empty());
            story.settles();
            assert_eq!(story.world.resource.status.next_seat, Some(PODS as u32 + 1));
        });
    }
}

#[test]
fn a_drained_holder_works_until_its_successor_has_started() {
    in_every_setup(|story| {
        let (holder, rebalances) = (story.any_pod(), story.world.kafka.rebalances);
        story.world.cluster.evict(holder);
        story.reaches("a successor waited while the holder was held", |world| {
            world.cluster.pods[holder].held_since.is_some()
                && world.cluster.present().any(|(_, pod)| pod.process == Some(Process::AtGate))
        });
        story.settles();
        assert_eq!(story.world.kafka.rebalances, rebalances);
    });
}

#[test]
fn the_group_shrinks_in_the_middle_of_a_rollout() {
    in_every_setup(|story| {
        let (_, holder) = story.rolls_until_a_successor_waits();
        story.reaches("the holder was stopped", |world| world.cluster.pods[holder].object.deadline.is_some());
        assert!(story.world.cluster.pods[holder].process.is_some());
        story.world.resource.edit(|spec| spec.replicas = Some(1));
    });
}

#[test]
fn the_pod_watch_stalls_just_after_a_pod_is_scheduled() {
    in_every_setup(|story| {
        story.world.resource.edit(|spec| spec.replicas = Some(PODS as u32 + 1));
        let new = story.finds("the watch showed that the new pod has a node", |world| {
            let is_only_bound =
                |seen: &Object| seen.scheduling == Scheduling::Bound && seen.status == Report::default();
            world.operator.cache.objects().find(|(_, seen)| is_only_bound(seen)).map(|(id, _)| id)
        });
        story.world.operator.troubles.pod_watch_stalls = story.world.now + 150 * SECOND;
        story.waits(150 * SECOND);
        assert!(story.world.cluster.pods[new].object.is_present());
    });
}

#[test]
fn a_pod_that_was_given_up_joins_again_and_then_exits() {
    in_every_setup(|story| {
        // Nothing but its instance id says whose the member is.
        story.world.cluster.nat = true;
        story.world.deploy(App { shut_down: 20 * SECOND, ..(*story.world.resource.template).clone() });
        story.settles();
        let lost = story.any_pod();
        let node = story.world.cluster.pods[lost].node;
        story.world.cluster.set_node(node, Node::Isolated, &mut story.world.kafka);
        story.world.cluster.mark_not_ready(node);
        story.gives_up_seat_of(lost);
        story.waits(10 * SECOND);
        story.world.cluster.set_node(node, Node::Up, &mut story.world.kafka);
        let is_member = |world: &World| {
            world.cluster.pods[lost].clients.iter().any(|client| world.kafka.member_of(*client).is_some())
        };
        story.reaches("the pod joined again", is_member);
        story.reaches("the pod was gone", |world| world.cluster.pods[lost].object.gone);
        story.waits(10 * SECOND);
        assert!(!is_member(&story.world));
    });
}

#[test]
fn the_only_pod_begins_to_crash_while_its_successor_needs_its_host_port() {
    let (flavour, spec) = (Flavour::Cooperative, json!({"scaling": {"mode": "Manual"}, "replicas": 1}));
    let mut story = Story::new(flavour, App::new(flavour.assignor()), spec);
    story.world.cluster.variant.exclusive = true;
    story.settles();
    let holder = story.any_pod();
    story.rolls();
    story.reaches("the successor found no node", |world| world.cluster.present().any(|(_, it)| it.object.clashes));
    while story.world.cluster.pods[holder].object.is_present() {
        story.world.cluster.kill_consumer(holder, &mut story.world.kafka);
        story.reaches("the holder restarted or was stopped", |world| {
            world.cluster.pods[holder].process.is_some() || !world.cluster.pods[holder].object.is_present()
        });
        assert!(story.world.cluster.pods[holder].actual.consumer.restarts < 5, "the holder is never replaced");
    }
    story.settles();
}

#[test]
fn a_node_is_lost_while_a_good_revision_is_watched_and_no_sidecar_tells() {
    for handover in [Handover::Cold, Handover::Surge] {
        let pods_lost = RefCell::new(Vec::new());
        for (state, nth) in [Node::Off, Node::Isolated].into_iter().flat_map(|it| (0..PODS).map(move |nth| (it, nth))) {
            in_every_setup(|story| {
                story.world.deploy(App { handover, relay: false, ..(*story.world.resource.template).clone() });
                story.settles();
                let nodes: Vec<_> = story.world.cluster.present().map(|(_, pod)| pod.node).collect();
                let node = nodes[nth];
                pods_lost.borrow_mut().push(nodes.iter().filter(|it| **it == node).count());
                story.world.cluster.set_node(node, state, &mut story.world.kafka);
                story.waits(55 * SECOND);
                story.world.cluster.mark_not_ready(node);
                story.waits(300 * SECOND);
                assert_eq!(story.world.resource.failure(), None);
                story.world.cluster.set_node(node, Node::Up, &mut story.world.kafka);
            });
        }
        for lost in [1, 2] {
            assert!(pods_lost.borrow().contains(&lost), "no node had {lost} of the pods");
        }
    }
}

#[test]
fn a_recreate_goes_from_one_revision_that_reads_nothing_to_another() {
    in_every_setup(|story| {
        let good = (*story.world.resource.template).clone();
        let stable = story.world.resource.status.good_revision.clone();
        story.world.resource.edit(|spec| spec.rollout.strategy = Strategy::Recreate);
        for wait in [50, 200] {
            story.world.deploy(App { flaw: Some(Flaw::NoProgress), ..good.clone() });
            story.waits(wait * SECOND);
            assert_eq!(story.world.resource.status.good_revision, stable);
        }
        story.world.deploy(good);
    });
}

#[test]
fn a_canary_that_reads_nothing_is_evicted_behind_nat() {
    for seconds in 1..25 {
        let (flavour, spec) = (Flavour::Kip848, json!({"scaling": {"mode": "Manual"}, "replicas": PODS}));
        let app = App { handover: Handover::Surge, ..App::new(flavour.assignor()) };
        let mut story = Story::new(flavour, app.clone(), spec);
        story.world.cluster.nat = true;
        story.settles();
        let stable = story.world.resource.status.good_revision.clone();
        story.world.deploy(App { flaw: Some(Flaw::NoProgress), ..app });
        story.reaches("the canary took an old pod's place", |world| {
            world.cluster.pods.len() == PODS + 1 && world.cluster.present().count() == PODS
        });
        story.waits(seconds * SECOND);
        story.world.cluster.evict(PODS);
        story.waits(120 * SECOND);
        assert_eq!(story.world.resource.status.good_revision, stable);
    }
}
