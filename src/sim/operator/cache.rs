//! The watch on the pods, and the cache that it fills. It follows the rules of `controller::pods`.

use crate::{
    plan::{self, Life},
    sim::{
        cluster::{
            Cluster,
            pod::{Object, PodId},
            view::view,
        },
        time::{Millis, SECOND, timestamp},
    },
};

const KEEP_DELETED: Millis = 300 * SECOND;

#[derive(Default)]
pub struct Cache {
    pub pods: Vec<plan::Pod>,
    /// One for each of `pods`.
    entries: Vec<Entry>,
    /// Events up to this version were meant for an earlier process, or came before the last list.
    listed: u64,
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
        self.entries[at] = Entry { closed: self.entries[at].closed, ..entry };
        pod.relay.clone_from(&self.pods[at].relay);
        std::mem::replace(&mut self.pods[at], pod) != self.pods[at]
    }

    /// Calls the relays of the pods that are stopping. Returns whether one has newly closed.
    pub fn hear_relays(&mut self, cluster: &Cluster, now: Millis) -> bool {
        let mut has_news = false;
        for (entry, pod) in self.entries.iter_mut().zip(&mut self.pods) {
            if entry.closed.is_none() && pod.deadline.is_some() && !pod.gone && cluster.says_closed(entry.id) {
                pod.relay = Some(plan::RelayState { closed: Some(timestamp(now)), report: None });
                (entry.closed, has_news) = (Some(now), true);
            }
        }
        has_news
    }

    /// When its relay was heard to have closed.
    pub fn closed(&self, id: PodId) -> Option<Millis> {
        self.entries.iter().find(|entry| entry.id == id)?.closed
    }

    pub fn start_afresh(&mut self, cluster: &Cluster, now: Millis) {
        *self = Self::default();
        self.list(cluster, now);
    }

    /// Pods that a fresh list does not mention were deleted while the watch was down.
    pub fn list(&mut self, cluster: &Cluster, now: Millis) {
        for (id, pod) in cluster.pods.iter().enumerate().filter(|(_, pod)| !pod.object.gone) {
            self.record(cluster, id, pod.object, now);
        }
        self.listed = cluster.version;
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
