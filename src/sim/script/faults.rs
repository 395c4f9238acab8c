//! What goes wrong. Each fault ends by itself.

use std::rc::Rc;

use super::state::Repair;
use crate::sim::{
    cluster::{NODES, Node, Obstacle},
    kafka::{Reading, Settings, log::Partitions},
    time::{Millis, SECOND},
    trace::trace,
    world::World,
};

#[derive(Clone, Copy, Debug)]
enum Fault {
    KillConsumer,
    KillGate,
    DeletePod,
    EvictPod,
    KubeletEvictsPod,
    DeletePodByForce,
    LoseNode,
    NoRoom,
    KillOperator,
    KillOperatorMidPass,
    StallPodWatch,
    BreakPodWatch,
    StallResourceWatch,
    FailCalls,
    LoseStatus,
    KafkaDown,
    KafkaUnreachable,
    SlowSnapshots,
    PartialSnapshots,
    Stranger,
    Quota,
    WebhookDown,
    WebhookHangs,
    /// While no operator runs, status is lost and every pod is deleted by force.
    LoseEverything,
}

#[rustfmt::skip]
const FAULTS: [Fault; 28] = {
    use Fault::*;
    [
        KillConsumer, KillConsumer, KillGate, DeletePod, EvictPod, KubeletEvictsPod, DeletePodByForce, LoseNode,
        LoseNode, NoRoom, KillOperator, KillOperatorMidPass, KillOperatorMidPass, StallPodWatch, BreakPodWatch,
        StallResourceWatch, FailCalls, FailCalls, LoseStatus, KafkaDown, KafkaUnreachable, SlowSnapshots,
        PartialSnapshots, Stranger, Quota, WebhookDown, WebhookHangs, LoseEverything,
    ]
};

impl World {
    pub(super) fn inject_fault(&mut self) {
        let (now, chance, troubles) = (self.now, &mut self.script.chance, &mut self.operator.troubles);
        let (fault, longest) = (chance.pick(&FAULTS), chance.pick(&[5 * SECOND, 20 * SECOND, 70 * SECOND]));
        let until = now + chance.within(SECOND..=longest);
        let pod = chance.any((0..self.cluster.pods.len()).filter(|id| !self.cluster.pods[*id].object.gone));
        trace!(
            now,
            "fault: {fault:?} (if it lasts: {until}; if of a pod: {:?})",
            pod.map(|id| &self.cluster.pods[id].name)
        );
        let mut prolong = |end: &mut Millis| {
            *end = until.max(*end);
            self.script.troubled_until = self.script.troubled_until.max(until);
        };
        match (fault, pod) {
            (Fault::KillConsumer, Some(id)) => self.cluster.kill_consumer(id, &mut self.kafka),
            (Fault::KillGate, Some(id)) => self.cluster.kill_gate(id, &mut self.kafka),
            (Fault::DeletePod, Some(id)) => self.cluster.delete(id),
            (Fault::EvictPod, Some(id)) => self.cluster.evict(id),
            (Fault::KubeletEvictsPod, Some(id)) => self.cluster.evict_by_kubelet(id),
            (Fault::DeletePodByForce, Some(id)) => self.cluster.delete_by_force(id),
            (Fault::LoseNode, _) => self.lose_node(until),
            (Fault::NoRoom, _) => prolong(&mut self.cluster.full_until),
            (Fault::KillOperator, _) => self.operator.die(now),
            (Fault::KillOperatorMidPass, _) => troubles.dies_after_calls = Some(chance.within(1..=6) as u32),
            (Fault::StallPodWatch, _) => prolong(&mut troubles.pod_watch_stalls),
            (Fault::BreakPodWatch, _) => {
                prolong(&mut troubles.pod_watch_is_broken);
                self.operator.list_pods_at(until);
            }
            (Fault::StallResourceWatch, _) => prolong(&mut troubles.resource_watch_stalls),
            (Fault::FailCalls, _) => prolong(&mut troubles.calls_fail),
            (Fault::LoseStatus, _) => self.lose_status(),
            (Fault::LoseEverything, _) => {
                self.operator.die(now);
                self.lose_status();
                (0..self.cluster.pods.len()).for_each(|id| self.cluster.delete_by_force(id));
            }
            (Fault::Quota | Fault::WebhookDown | Fault::WebhookHangs, _) => {
                prolong(&mut self.cluster.obstacle.1);
                self.cluster.obstacle.0 = match fault {
                    Fault::Quota => Obstacle::Quota(chance.within(0..=5) as usize),
                    Fault::WebhookDown => Obstacle::WebhookDown,
                    _ => Obstacle::WebhookHangs,
                };
            }
            (Fault::KafkaDown, _) if !self.kafka.down => {
                prolong(&mut troubles.kafka_is_unreachable);
                self.kafka.set_down(true);
                self.later(until, Repair::KafkaUp);
            }
            (Fault::KafkaUnreachable, _) => prolong(&mut troubles.kafka_is_unreachable),
            (Fault::SlowSnapshots, _) => prolong(&mut troubles.snapshots_are_slow),
            (Fault::PartialSnapshots, _) => prolong(&mut troubles.snapshots_are_partial),
            (Fault::Stranger, _) => self.add_stranger(until),
            _ => {}
        }
    }

    pub fn lose_status(&mut self) {
        self.checks.status_is_lost(self.now);
        self.resource.set_status(Rc::default());
    }

    /// Kubernetes takes minutes to give up on a node. Here it takes seconds, so that a run sees it.
    fn lose_node(&mut self, evicted: Millis) {
        let chance = &mut self.script.chance;
        let Some(node) = chance.any((0..NODES).filter(|node| self.cluster.nodes[*node] == Node::Up)) else { return };
        let (state, steps) = (chance.pick(&[Node::Silent, Node::Isolated, Node::Off]), chance.within(0..=2));
        let marked = self.variant.long_outages.then(|| self.now + chance.within(SECOND..=50 * SECOND));
        let evicted = marked.map_or(evicted, |marked| marked + chance.within(SECOND..=90 * SECOND));
        let collected = evicted + chance.within(SECOND..=80 * SECOND);
        let back = [evicted, collected, collected + chance.within(SECOND..=30 * SECOND)][steps as usize];
        trace!(self.now, "node {node} is {state:?}");
        self.cluster.set_node(node, state, &mut self.kafka);
        marked.into_iter().for_each(|at| self.later(at, Repair::MarkNotReady(node)));
        let giving_up = [(evicted, Repair::EvictFrom(node)), (collected, Repair::CollectFrom(node))];
        giving_up.into_iter().take(steps as usize).for_each(|(at, step)| self.later(at, step));
        self.later(back, Repair::NodeUp(node));
    }

    /// Someone else's consumer, perhaps with an id that looks like ours.
    fn add_stranger(&mut self, until: Millis) {
        let (app, serial) = (&self.resource.app, self.kafka.clients.len());
        let client = self.kafka.connect(Settings {
            instance: self.script.chance.percent(50).then(|| format!("orders-0ther-{serial}")),
            name: format!("orders-0ther-{serial}-p1"),
            host: "192.0.2.1".into(),
            assignor: app.assignor,
            subscription: Partitions::of_topics(app.topics),
            reading: Reading::PROMPT,
        });
        self.later(until, Repair::StrangerLeaves(client));
    }

    fn later(&mut self, at: Millis, repair: Repair) {
        self.script.troubled_until = self.script.troubled_until.max(at);
        self.script.repairs.add(at, repair);
    }

    pub(super) fn repair(&mut self, repair: Repair) {
        trace!(self.now, "{repair:?}");
        match repair {
            Repair::MarkNotReady(node) => self.cluster.mark_not_ready(node),
            Repair::EvictFrom(node) => self.cluster.evict_from(node),
            Repair::CollectFrom(node) => self.cluster.collect_from(node),
            Repair::NodeUp(node) => self.cluster.set_node(node, Node::Up, &mut self.kafka),
            Repair::KafkaUp => self.kafka.set_down(false),
            Repair::StrangerLeaves(client) => self.kafka.close(client),
        }
    }
}
