//! The pods and the nodes, and what is due to happen to them.

use std::ops::RangeInclusive;

use super::pod::{Object, Pod, PodId};
use crate::sim::chance::Chance;
use crate::sim::kafka::ClientId;
use crate::sim::time::{Agenda, Millis, SECOND};
use crate::sim::world::Variant;

pub const NODES: usize = 4;
pub const GRACE: Millis = 30 * SECOND;
/// The longest that a change takes to get from a pod to its object, or back.
pub const KUBELET_LAG: Millis = SECOND;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Node {
    Up,
    /// Its kubelet cannot reach the API server, but its pods still reach Kafka.
    Silent,
    /// Its pods run on, and reach nothing.
    Isolated,
    Off,
}

/// Those with a number are void once the consumer has restarted more often than that.
#[derive(Clone, Copy, Debug)]
pub enum Event {
    Schedule,
    /// The kubelet looks at the pod's object.
    Sync,
    Report,
    StartGate,
    StartConsumer,
    StartedUp(u32),
    /// The hold may be over.
    Hook,
    Close,
    Kill,
    Finish,
}

/// What stands between a request for a pod and the pod.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Obstacle {
    /// The most pods that the namespace may have.
    Quota(usize),
    WebhookDown,
    /// The request gets no answer.
    WebhookHangs,
}

pub struct Cluster {
    /// Every pod that there has been.
    pub pods: Vec<Pod>,
    pub nodes: [Node; NODES],
    /// No pod can be scheduled before this.
    pub full_until: Millis,
    /// And when it ends.
    pub obstacle: (Obstacle, Millis),
    /// Brokers see one address for all pods, and client ids that do not name them.
    pub nat: bool,
    pub variant: Variant,
    /// How far each node's clock is ahead.
    pub skews: [Millis; NODES],
    /// Watch events that are still to be sent.
    pub changes: Vec<(PodId, Object)>,
    pub version: u64,
    pub(super) agenda: Agenda<(PodId, Event)>,
    pub(super) chance: Chance,
    pub(super) now: Millis,
}

impl Cluster {
    pub fn new(mut chance: Chance, variant: Variant) -> Self {
        let is_skewed = chance.percent(25);
        let skew = |_| chance.pick(&[-1, 0, 1]) * chance.within(10 * SECOND..=600 * SECOND) * i64::from(is_skewed);
        Self {
            pods: Vec::new(),
            nodes: [Node::Up; NODES],
            full_until: 0,
            obstacle: (Obstacle::WebhookDown, 0),
            skews: std::array::from_fn(skew),
            nat: chance.percent(12),
            variant,
            changes: Vec::new(),
            version: 0,
            agenda: Agenda::default(),
            chance,
            now: 0,
        }
    }

    pub fn next_due(&self) -> Option<Millis> {
        self.agenda.next_due()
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

    pub(super) fn after(&mut self, delay: RangeInclusive<Millis>, id: PodId, event: Event) {
        self.agenda.add(self.now + self.chance.within(delay), (id, event));
    }

    pub(super) fn publish(&mut self, id: PodId) {
        self.version += 1;
        let pod = &mut self.pods[id];
        pod.object.version = self.version;
        self.changes.push((id, pod.object));
    }
}

pub fn address(id: PodId) -> String {
    format!("10.0.{}.{}", id / 256, id % 256)
}
