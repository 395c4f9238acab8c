//! Kubernetes: the API server's pods, and what happens to them and to their nodes.

mod kubelet;
pub mod pod;
pub mod resource;
pub mod view;

use std::rc::Rc;

use self::{
    kubelet::{Event, GRACE, KUBELET_LAG},
    pod::{Object, Pod, PodId, Report, Scheduling},
};
use super::{
    app::App,
    chance::Chance,
    kafka::{ClientId, Kafka},
    time::{Agenda, Millis, SECOND},
    trace::trace,
};

pub const NODES: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Node {
    Up,
    /// Its kubelet cannot reach the API server, but its pods still reach Kafka.
    Silent,
    /// Its pods run on, and reach nothing.
    Isolated,
    Off,
}

pub struct Cluster {
    /// Every pod that there has been.
    pub pods: Vec<Pod>,
    pub nodes: [Node; NODES],
    /// No pod can be scheduled before this.
    pub full_until: Millis,
    /// Watch events that are still to be sent.
    pub changes: Vec<(PodId, Object)>,
    pub version: u64,
    agenda: Agenda<(PodId, Event)>,
    chance: Chance,
    now: Millis,
}

impl Cluster {
    pub fn new(chance: Chance) -> Self {
        let (pods, nodes, changes) = (Vec::new(), [Node::Up; NODES], Vec::new());
        Self { pods, nodes, full_until: 0, changes, version: 0, agenda: Agenda::default(), chance, now: 0 }
    }

    pub fn next_due(&self) -> Option<Millis> {
        self.agenda.next_due()
    }

    pub fn advance(&mut self, now: Millis, kafka: &mut Kafka) {
        self.now = now;
        for (client, error) in std::mem::take(&mut kafka.failed) {
            if let Some(id) = self.pod_of(client) {
                trace!(now, "pod {}: {error}", self.pods[id].name);
                self.kill_consumer(id, kafka);
            }
        }
        while let Some((id, event)) = self.agenda.take_due(now) {
            self.handle(id, event, kafka);
        }
    }

    pub fn pod_of(&self, client: ClientId) -> Option<PodId> {
        self.pods.iter().rposition(|pod| pod.clients.contains(&client))
    }

    pub fn find(&self, name: &str) -> Option<PodId> {
        self.pods.iter().rposition(|pod| !pod.object.gone && pod.name == name)
    }

    pub fn present(&self) -> impl Iterator<Item = (PodId, &Pod)> {
        self.pods.iter().enumerate().filter(|(_, pod)| pod.object.is_present())
    }

    /// `None` if the name is taken.
    pub fn create(&mut self, name: &str, seat: u32, instance: String, app: Rc<App>) -> Option<PodId> {
        if self.find(name).is_some() {
            return None;
        }
        let id = self.pods.len();
        self.pods.push(Pod {
            name: name.into(),
            seat,
            instance,
            app,
            node: 0,
            object: Object { created: self.now, ..Object::default() },
            actual: Report::default(),
            process: None,
            clients: Vec::new(),
            arrived: None,
            gate_open: false,
            ending: false,
            report_due: false,
        });
        self.publish(id);
        self.after(10..=200, id, Event::Schedule);
        Some(id)
    }

    pub fn say_go(&mut self, id: PodId) {
        let object = &mut self.pods[id].object;
        if !object.gone && object.go.is_none() {
            object.go = Some(self.now);
            self.tell_kubelet(id);
        }
    }

    /// A pod that has no node, or has ended, goes at once.
    pub fn delete(&mut self, id: PodId) {
        let object = &mut self.pods[id].object;
        if object.scheduling != Scheduling::Bound || object.status.ended {
            self.delete_by_force(id);
        } else if !object.gone && object.deadline.is_none() {
            object.deadline = Some(self.now + GRACE);
            self.tell_kubelet(id);
        }
    }

    pub fn delete_by_force(&mut self, id: PodId) {
        let pod = &mut self.pods[id];
        if !pod.object.gone {
            (pod.object.deadline, pod.object.gone) = (Some(self.now), true);
            pod.ending |= pod.object.scheduling != Scheduling::Bound;
            self.tell_kubelet(id);
        }
    }

    /// Through the Eviction API.
    pub fn evict(&mut self, id: PodId) {
        self.pods[id].object.evicted = true;
        self.delete(id);
    }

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
            self.pods[id].clients.iter().for_each(|client| kafka.set_cut_off(*client, state == Node::Isolated));
            if state == Node::Off {
                self.kill_consumer(id, kafka);
                self.kill_gate(id);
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

    /// What the node controller does to the pods of a node that it cannot reach.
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

    fn tell_kubelet(&mut self, id: PodId) {
        self.publish(id);
        self.after(20..=KUBELET_LAG, id, Event::Sync);
    }

    fn publish(&mut self, id: PodId) {
        self.version += 1;
        let pod = &mut self.pods[id];
        pod.object.version = self.version;
        self.changes.push((id, pod.object));
    }
}

fn address(id: PodId) -> String {
    format!("10.0.{}.{}", id / 256, id % 256)
}
