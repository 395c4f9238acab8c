//! The pods and the nodes, and what is due to happen to them.

use std::{collections::BTreeMap, ops::RangeInclusive};

use k8s_openapi::api::core::v1::PersistentVolumeClaim;

use super::pod::{Object, Pod, PodId, Relay};
use crate::sim::chance::Chance;
use crate::sim::kafka::ClientId;
use crate::sim::time::{Agenda, Millis, SECOND};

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

/// `StartedUp` holds the restart count of its process, and is ignored if the consumer has restarted since.
#[derive(Clone, Copy, Debug)]
pub enum Event {
    Schedule,
    /// The kubelet looks at the pod's object.
    Sync,
    Report,
    StartGate,
    StartConsumer,
    StartedUp(u32),
    /// The app sends its held joins again.
    Rejoin,
    /// The kubelet probes the containers.
    Probe,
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

/// What only some runs have.
#[derive(Clone, Copy, Debug, Default)]
pub struct Variant {
    /// Revisions may have a relay.
    pub relays: bool,
    /// A NetworkPolicy keeps the operator from calling the sidecars.
    pub blocks_calls: bool,
    /// The app does not put its pod's name in its client id.
    pub fixed_client_id: bool,
    /// Warm pods can be held, and their gates report the app's exit. The first release's gates do neither.
    pub hooks: bool,
    /// Another sidecar takes 5 s to stop.
    pub proxies: bool,
    /// A seat's pods cannot coexist.
    pub exclusive: bool,
    /// A lost node's pods are marked as not Ready long before they are evicted, and it stays away for longer.
    pub long_outages: bool,
    /// The resource has a lag target and an uneven load, so that relays are told where to place the partitions.
    pub places: bool,
    /// The first pods have relays of the last release, which cannot be steered.
    pub old_relays: bool,
}

impl Variant {
    pub fn of(seed: u64) -> Self {
        let mut chance = Chance::new(!seed);
        let relays = chance.percent(35);
        Self {
            relays,
            blocks_calls: chance.percent(20),
            fixed_client_id: chance.percent(15),
            hooks: chance.percent(80),
            proxies: chance.percent(15),
            exclusive: chance.percent(10),
            long_outages: chance.percent(50),
            places: relays && chance.percent(60),
            old_relays: chance.percent(15),
        }
    }
}

pub struct Cluster {
    /// Every pod that there has been.
    pub pods: Vec<Pod>,
    /// The relays of the pods that have not ended.
    pub(super) relays: BTreeMap<PodId, Relay>,
    pub claims: Vec<PersistentVolumeClaim>,
    pub nodes: [Node; NODES],
    /// No pod can be scheduled before this.
    pub full_until: Millis,
    /// The latest obstacle, and when it ends.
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
            relays: BTreeMap::new(),
            claims: Vec::new(),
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
        if !pod.is_of_deployment {
            self.changes.push((id, pod.object));
        }
    }
}

pub fn address(id: PodId) -> String {
    format!("10.0.{}.{}", id / 256, id % 256)
}
