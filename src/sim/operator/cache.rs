//! The watch on the pods, and the cache that it fills. It follows the rules of `controller::pods`.

use crate::{
    group::snapshot::Member,
    plan::{self, Gate, Life, RelayReport, Steering},
    sim::{
        cluster::{
            Cluster,
            pod::{Object, PodId},
            view::view,
        },
        kafka::Kafka,
        time::{Millis, SECOND, timestamp},
    },
};

const KEEP_DELETED: Millis = 300 * SECOND;
/// As in `controller::sidecar_calls`, relays from which news is expected are asked at each round, and one more at every fifth.
const RELAY_ROUND: Millis = SECOND;
const ROUNDS_PER_SAMPLE: usize = 5;

#[derive(Default)]
pub struct Cache {
    pub pods: Vec<plan::Pod>,
    /// One for each of `pods`.
    entries: Vec<Entry>,
    /// Events up to this version were meant for an earlier process, or came before the watch began anew.
    listed: u64,
    /// When the last round of calls to relays was, and how many there have been.
    last_round: Millis,
    rounds: usize,
    /// The ids of the members that no relay had reported by then.
    unreported: Vec<String>,
}

struct Entry {
    id: PodId,
    object: Object,
    seen: Millis,
    closed: Option<Millis>,
}

impl Cache {
    pub fn object(&self, id: PodId) -> Option<&Object> {
        self.entries.iter().find(|entry| entry.id == id).map(|entry| &entry.object)
    }

    pub fn objects(&self) -> impl Iterator<Item = (PodId, &Object)> + Clone {
        self.entries.iter().map(|entry| (entry.id, &entry.object))
    }

    /// Takes in a pod from the watch or from a reply. Returns whether that was news.
    pub fn record(&mut self, cluster: &Cluster, id: PodId, object: Object, now: Millis) -> bool {
        let known = self.entries.iter().position(|entry| entry.id == id);
        let newest = known.map_or(0, |at| self.entries[at].object.version);
        if object.version <= newest.max(self.listed) {
            return false;
        }
        let (entry, mut pod) = (Entry { id, object, seen: now, closed: None }, view(id, &cluster.pods[id], &object));
        let Some(at) = known else {
            let at = self.pods.partition_point(|other| other.name < pod.name);
            self.entries.insert(at, entry);
            self.pods.insert(at, pod);
            return true;
        };
        self.entries[at] = Entry { object, seen: now, ..self.entries[at] };
        pod.sidecar_state.clone_from(&self.pods[at].sidecar_state);
        std::mem::replace(&mut self.pods[at], pod) != self.pods[at]
    }

    /// Calls the sidecars of the pods that are stopping or waiting. Returns whether there is news.
    pub fn call_sidecars(&mut self, cluster: &mut Cluster, kafka: &Kafka, members: &[Member], now: Millis) -> bool {
        let mut has_news = now - self.last_round >= RELAY_ROUND && self.ask_relays(cluster, members, now);
        for (entry, pod) in self.entries.iter_mut().zip(&mut self.pods).filter(|(_, pod)| !pod.gone) {
            if entry.closed.is_none() && pod.deadline.is_some() && cluster.says_closed(entry.id, kafka) {
                (entry.closed, pod.sidecar_state.closed, has_news) = (Some(now), Some(timestamp(now)), true);
            }
            if pod.deadline.is_none() && (pod.gate == Some(Gate::Waiting) || pod.sidecar_state.silent.is_some()) {
                pod.sidecar_state.has_answered |= cluster.answers(entry.id);
                let is_silent = pod.sidecar_state.has_answered && !cluster.answers(entry.id);
                if is_silent != pod.sidecar_state.silent.is_some() {
                    (pod.sidecar_state.silent, has_news) = (is_silent.then(|| timestamp(now)), true);
                }
            }
        }
        has_news
    }

    /// Asks the relays that have reported no member, and all once a new member appears. Returns whether there is news.
    fn ask_relays(&mut self, cluster: &Cluster, members: &[Member], now: Millis) -> bool {
        (self.last_round, self.rounds) = (now, self.rounds + 1);
        let pods = self.entries.iter().map(|entry| entry.id).zip(&mut self.pods);
        let running: Vec<_> = pods.filter(|(_, pod)| pod.has_relay && pod.is_present()).collect();
        if running.is_empty() {
            return false;
        }
        let consumers =
            || running.iter().flat_map(|(_, pod)| &pod.sidecar_state.report).flat_map(|report| &report.consumers);
        let is_unreported = |id: &&String| consumers().all(|consumer| consumer.member_id.as_ref() != Some(*id));
        let unreported: Vec<_> = members.iter().map(|member| &member.id).filter(is_unreported).cloned().collect();
        let has_new_member = unreported.iter().any(|id| !self.unreported.contains(id));
        self.unreported = unreported;
        let sample =
            self.rounds.is_multiple_of(ROUNDS_PER_SAMPLE).then(|| self.rounds / ROUNDS_PER_SAMPLE % running.len());
        let mut has_news = false;
        for (at, (id, pod)) in running.into_iter().enumerate() {
            let has_members = pod.sidecar_state.report.as_ref().is_some_and(RelayReport::has_members);
            if has_members && !has_new_member && sample != Some(at) {
                continue;
            }
            if let Some(report) = cluster.relay_report(id) {
                has_news |= pod.sidecar_state.report.as_ref() != Some(&report);
                pod.sidecar_state.report = Some(report);
            }
        }
        has_news
    }

    /// Makes the calls that `gets_through` lets through. Returns whether there is news.
    pub fn steer(
        &mut self,
        steering: &Steering,
        cluster: &mut Cluster,
        kafka: &mut Kafka,
        now: Millis,
        mut gets_through: impl FnMut() -> bool,
    ) -> bool {
        let mut has_news = false;
        for (entry, pod) in self.entries.iter().zip(&mut self.pods) {
            let state = &mut pod.sidecar_state;
            if state.unreachable.is_some() || steering.probes.contains(&pod.name) {
                let answers = cluster.answers(entry.id);
                has_news |= answers == state.unreachable.is_some();
                state.has_answered |= answers;
                state.unreachable = (!answers).then(|| state.unreachable.unwrap_or((timestamp(now), 0)));
            }
        }
        for (entry, pod) in self.entries.iter().zip(&mut self.pods).filter(|(_, pod)| pod.can_be_steered()) {
            if let Some(interval) = steering.heartbeat_interval {
                cluster.quicken_heartbeats(entry.id, interval, kafka);
            }
            if steering.placement.is_due_at(pod)
                && gets_through()
                && let Some(report) = cluster.place(entry.id, &steering.placement, kafka)
            {
                has_news |= pod.sidecar_state.report.as_ref() != Some(&report);
                pod.sidecar_state.report = Some(report);
            }
        }
        has_news
    }

    /// Its sidecar has answered, and does no more.
    pub fn is_silent(&self, id: PodId) -> bool {
        self.entries.iter().zip(&self.pods).any(|(entry, pod)| entry.id == id && pod.sidecar_state.silent.is_some())
    }

    /// When it was heard to have closed.
    pub fn closed(&self, id: PodId) -> Option<Millis> {
        self.entries.iter().find(|entry| entry.id == id)?.closed
    }

    pub fn start_afresh(&mut self, cluster: &Cluster, now: Millis) {
        *self = Self::default();
        self.list(cluster, now);
    }

    /// The watch begins anew, so its earlier events never come.
    pub fn list(&mut self, cluster: &Cluster, now: Millis) {
        self.catch_up(cluster, now);
        self.listed = cluster.version;
    }

    /// Pods that a fresh list does not mention were deleted, and the watch has not said how they ended.
    pub fn catch_up(&mut self, cluster: &Cluster, now: Millis) {
        for (id, pod) in cluster.pods.iter().enumerate().filter(|(_, pod)| !pod.object.gone && !pod.is_of_deployment) {
            self.record(cluster, id, pod.object, now);
        }
        for (entry, pod) in self.entries.iter_mut().zip(&mut self.pods) {
            if cluster.pods[entry.id].object.gone && !pod.gone {
                (pod.gone, entry.object.gone, entry.seen) = (true, true, now);
                if pod.life != Life::Exited {
                    pod.life = Life::Lost;
                }
            }
        }
    }

    pub fn forget_old(&mut self, now: Millis) {
        while let Some(at) = self.entries.iter().position(|it| it.object.gone && now - it.seen > KEEP_DELETED) {
            self.entries.remove(at);
            self.pods.remove(at);
        }
    }
}
