//! The cache of our pods. Unlike a reflector's, it keeps a deleted pod's last state, which is the proof of its exit.
//! A standby runs it too, so that a change of leader loses no proof.

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use futures::StreamExt;
use k8s_openapi::api::core::v1::Pod;
use kube::{Api, ResourceExt, runtime::watcher};
use tokio::sync::{Notify, watch};

use super::{kubernetes::version_of, pod_view, sidecar::Sidecar};
use crate::{
    api, clock,
    plan::{self, Life},
    sync::lock,
    telemetry::Health,
};

const KEEP_DELETED: Duration = Duration::from_secs(300);

/// A resource's namespace and UID. An owner reference alone could point into another tenant's namespace.
pub type Owner = (String, String);

/// The key under which the cache holds the pods that carry this resource's name and have no owner.
pub fn ownerless(namespace: String, name: &str) -> Owner {
    (namespace, format!("orphans of {name}"))
}

#[derive(Default)]
pub struct Pods {
    cache: Mutex<Cache>,
    /// Becomes true once the first list is complete.
    pub listed: watch::Sender<bool>,
}

#[derive(Default)]
struct Cache {
    by_owner: HashMap<Owner, Owned>,
    /// By pod UID.
    owners: HashMap<(Ownership, String), Owner>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Ownership {
    Owned,
    Ownerless,
}

#[derive(Default)]
struct Owned {
    /// By pod UID. The entries are boxed, since a BTreeMap allocates room for eleven at once.
    pods: BTreeMap<String, Box<Entry>>,
    changed: Arc<Notify>,
}

struct Entry {
    pod: plan::Pod,
    sidecar: Option<Box<Sidecar>>,
    version: u64,
    seen: Instant,
}

impl Owned {
    /// Pods that a fresh list did not mention were deleted while the watch was down.
    fn mark_unlisted_as_lost(&mut self, started: Instant) {
        for entry in self.pods.values_mut().filter(|entry| entry.seen < started && !entry.pod.gone) {
            (entry.pod.gone, entry.seen) = (true, Instant::now());
            if !matches!(entry.pod.life, Life::Exited | Life::Disowned) {
                entry.pod.life = Life::Lost;
            }
            self.changed.notify_one();
        }
    }
}

impl Pods {
    /// In the order of their names.
    pub fn of(&self, owner: &Owner) -> Vec<plan::Pod> {
        let copy = |owned: &Owned| owned.pods.values().map(|entry| entry.pod.clone()).collect();
        let mut pods: Vec<_> = lock(&self.cache).by_owner.get(owner).map(copy).unwrap_or_default();
        pods.sort_by(|a, b| a.name.cmp(&b.name));
        pods
    }

    pub fn most_nodes_are_lost(&self) -> bool {
        let cache = lock(&self.cache);
        plan::most_nodes_are_lost(
            cache.by_owner.values().flat_map(|it| it.pods.values()).map(|it| &it.pod),
            clock::now(),
        )
    }

    pub fn changes(&self, owner: &Owner) -> Arc<Notify> {
        lock(&self.cache).by_owner.entry(owner.clone()).or_default().changed.clone()
    }

    pub fn wake(&self, owner: &Owner) {
        lock(&self.cache).by_owner.get(owner).inspect(|owned| owned.changed.notify_one());
    }

    /// Records a pod from the watch or from a reply, whichever comes first.
    pub fn record(&self, pod: &Pod, gone: bool) {
        let has_controller = pod.owner_references().iter().any(|owner| owner.controller == Some(true));
        let group = if has_controller { None } else { pod.labels().get(api::GROUP_LABEL) };
        self.record_as(Ownership::Owned, pod.namespace().zip(pod_view::owner(pod).map(str::to_owned)), pod, gone);
        self.record_as(
            Ownership::Ownerless,
            pod.namespace().zip(group).map(|(at, name)| ownerless(at, name)),
            pod,
            gone,
        );
    }

    fn record_as(&self, ownership: Ownership, claimed: Option<Owner>, pod: &Pod, gone: bool) {
        let (Some(uid), version, seen) = (pod.uid(), version_of(pod), Instant::now()) else { return };
        let mut cache = lock(&self.cache);
        let Some(owner) = cache.owners.get(&(ownership, uid.clone())).cloned().or(claimed.clone()) else { return };
        let view = if claimed.as_ref() == Some(&owner) { pod_view::view(pod, gone) } else { None };
        let owned = cache.by_owner.entry(owner.clone()).or_default();
        let known = owned.pods.get(&uid);
        let sidecar = view.as_ref().and_then(|_| Sidecar::of(pod)).map(Box::new);
        let sidecar = sidecar.or_else(|| known?.sidecar.clone());
        let mut pod = match (known, view) {
            (Some(known), _) if known.version > version || (known.pod.gone && known.version == version) => {
                known.pod.clone()
            }
            (_, Some(view)) => pod_view::no_later_than_seen(view, known.map(|known| &known.pod), clock::now()),
            (Some(known), None) => plan::Pod { life: Life::Disowned, gone, ..known.pod.clone() },
            (None, None) => return,
        };
        pod.sidecar_state = known.map(|known| known.pod.sidecar_state.clone()).unwrap_or_default();
        if known.is_none_or(|known| known.pod != pod) {
            owned.changed.notify_one();
        }
        let version = known.map_or(version, |known| known.version.max(version));
        owned.pods.insert(uid.clone(), Box::new(Entry { pod, sidecar, version, seen }));
        cache.owners.insert((ownership, uid), owner);
    }

    /// `None` once the pod is gone, since another pod may then have its address.
    pub fn sidecar(&self, owner: &Owner, uid: &str) -> Option<Sidecar> {
        let cache = lock(&self.cache);
        let entry = cache.by_owner.get(owner)?.pods.get(uid).filter(|entry| !entry.pod.gone)?;
        entry.sidecar.as_deref().cloned()
    }

    pub fn may_be_held(&self, owner: &Owner, uid: &str) -> bool {
        let cache = lock(&self.cache);
        let entry = cache.by_owner.get(owner).and_then(|owned| owned.pods.get(uid));
        entry.is_some_and(|entry| entry.pod.may_be_held(clock::now()))
    }

    /// Records what a pod's sidecar has said, and wakes the worker if that is new.
    pub fn update_sidecar_state(&self, owner: &Owner, uid: &str, change: impl FnOnce(&mut plan::SidecarState)) {
        let mut cache = lock(&self.cache);
        let Some(Owned { pods, changed }) = cache.by_owner.get_mut(owner) else { return };
        let Some(state) = pods.get_mut(uid).map(|entry| &mut entry.pod.sidecar_state) else { return };
        let before = state.clone();
        change(state);
        if *state != before {
            changed.notify_one();
        }
    }

    /// Brings one resource's pods up to date with a list of them, whatever the watch has yet to deliver.
    pub fn catch_up(&self, owner: &Owner, listed: &[Pod], started: Instant) {
        listed.iter().for_each(|pod| self.record(pod, false));
        lock(&self.cache).by_owner.get_mut(owner).into_iter().for_each(|owned| owned.mark_unlisted_as_lost(started));
    }

    fn finish_list(&self, started: Instant) {
        lock(&self.cache).by_owner.values_mut().for_each(|owned| owned.mark_unlisted_as_lost(started));
        self.listed.send_replace(true);
    }

    fn forget_old(&self) {
        let Cache { by_owner, owners } = &mut *lock(&self.cache);
        by_owner.retain(|_, owned| {
            for (uid, _) in owned.pods.extract_if(.., |_, entry| entry.pod.gone && entry.seen.elapsed() > KEEP_DELETED)
            {
                owners.remove(&(Ownership::Owned, uid.clone()));
                owners.remove(&(Ownership::Ownerless, uid));
            }
            !owned.pods.is_empty() || Arc::strong_count(&owned.changed) > 1
        });
    }

    /// Never returns.
    pub async fn follow(&self, api: Api<Pod>, health: &Health) {
        let mut events = super::watches::watch(api, Some(api::GROUP_LABEL.into()));
        let mut housekeeping = tokio::time::interval(KEEP_DELETED / 5);
        let mut list_started = Instant::now();
        loop {
            tokio::select! {
                _ = housekeeping.tick() => self.forget_old(),
                Some(event) = events.next() => match event {
                    Ok(watcher::Event::Init) => list_started = Instant::now(),
                    Ok(watcher::Event::InitApply(pod) | watcher::Event::Apply(pod)) => self.record(&pod, false),
                    Ok(watcher::Event::Delete(pod)) => self.record(&pod, true),
                    Ok(watcher::Event::InitDone) => self.finish_list(list_started),
                    Err(error) => {
                        tracing::warn!(%error, "cannot watch pods");
                        health.watch_failed("pods");
                    }
                },
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn owner() -> Owner {
        ("shop".into(), "owner".into())
    }

    fn pod(version: u32, phase: &str) -> Pod {
        let owner = json!({"apiVersion": "", "kind": "ConsumerGroup", "name": "", "uid": "owner", "controller": true});
        let metadata = json!({
            "name": "p", "namespace": "shop", "uid": "u", "resourceVersion": version.to_string(),
            "labels": {api::SEAT_LABEL: "0"}, "ownerReferences": [owner],
        });
        serde_json::from_value(json!({"metadata": metadata, "status": {"phase": phase}})).unwrap()
    }

    #[test]
    fn a_late_reply_does_not_undo_the_proof_of_an_exit() {
        let pods = Pods::default();
        pods.record(&pod(9, "Succeeded"), true);
        pods.record(&pod(3, "Pending"), false);
        assert!(matches!(pods.of(&owner())[..], [plan::Pod { life: Life::Exited, gone: true, .. }]));
    }

    #[test]
    fn a_pod_missing_from_a_fresh_list_is_lost_not_exited() {
        let pods = Pods::default();
        pods.record(&pod(3, "Pending"), false);
        pods.finish_list(Instant::now() + Duration::from_secs(1));
        assert!(matches!(pods.of(&owner())[..], [plan::Pod { life: Life::Lost, gone: true, .. }]));
    }

    #[test]
    fn an_orphaned_pod_is_disowned_and_another_namespace_sees_nothing() {
        let pods = Pods::default();
        pods.record(&pod(3, "Pending"), false);
        let mut orphan = pod(4, "Pending");
        orphan.metadata.owner_references = None;
        pods.record(&orphan, false);
        assert_eq!(pods.of(&owner())[0].life, Life::Disowned);
        assert!(pods.of(&("other".into(), "owner".into())).is_empty());
    }
}
