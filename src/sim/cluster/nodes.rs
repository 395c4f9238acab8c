//! What happens to the pods of a node in trouble.

use super::pod::{Pod, PodId, Scheduling};
use super::state::{Cluster, Event, KUBELET_LAG, Node};
use crate::sim::{kafka::Kafka, time::SECOND};

impl Cluster {
    /// Under node pressure the kubelet ends the pod, and leaves its object.
    pub fn evict_by_kubelet(&mut self, id: PodId) {
        let pod = &self.pods[id];
        if pod.object.scheduling == Scheduling::Bound && self.nodes[pod.node] == Node::Up {
            self.end(id, SECOND);
        }
    }

    pub fn set_node(&mut self, node: usize, state: Node, kafka: &mut Kafka) {
        let before = std::mem::replace(&mut self.nodes[node], state);
        for id in self.on_node(node) {
            self.reconnect(id, kafka);
            let pod = &mut self.pods[id];
            pod.was_cut_off |= pod.object.status == Default::default() || pod.is_held_back();
            pod.was_out_of_reach |= matches!(state, Node::Isolated | Node::Off);
            if state == Node::Off {
                self.kill_consumer(id, kafka);
                self.kill_gate(id, kafka);
            } else if state == Node::Up {
                self.after(0..=KUBELET_LAG, id, Event::Sync);
                if before == Node::Off {
                    self.start_containers(id);
                    if self.pods[id].ending {
                        self.end(id, 0);
                    }
                }
            }
        }
    }

    /// What the node controller does first to the pods of a node that it cannot reach.
    pub fn mark_not_ready(&mut self, node: usize) {
        for id in self.on_node(node) {
            let pod = &mut self.pods[id];
            if self.nodes[node] != Node::Up && !pod.object.gone && pod.object.status.ready_since.is_some() {
                (pod.object.marked, pod.was_cut_off) = (Some(self.now), true);
                self.publish(id);
            }
        }
    }

    /// What the node controller does next, if the node stays away.
    pub fn evict_from(&mut self, node: usize) {
        self.on_node(node).into_iter().for_each(|id| self.evict(id));
    }

    /// What the pod garbage collector does once the node's object is deleted, whether or not its pods still run.
    pub fn collect_from(&mut self, node: usize) {
        for id in self.on_node(node) {
            let object = &mut self.pods[id].object;
            if !object.gone {
                object.collected = !object.status.ended;
                self.publish(id);
                self.delete_by_force(id);
            }
        }
    }

    fn on_node(&self, node: usize) -> Vec<PodId> {
        let is_there = |pod: &Pod| {
            pod.node == node && pod.object.scheduling == Scheduling::Bound && !(pod.object.gone && pod.actual.ended)
        };
        (0..self.pods.len()).filter(|id| is_there(&self.pods[*id])).collect()
    }
}
