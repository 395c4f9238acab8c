//! What one resource's worker knows of the others, and of the cluster's HorizontalPodAutoscalers: who scales what, and
//! who needs whose pods. These are only indexes. `step::rivals` and `step::pods_of` decide what follows from them.

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, Mutex},
};

use k8s_openapi::api::autoscaling::v1::HorizontalPodAutoscaler;
use kube::{Api, ResourceExt, runtime::watcher};

use super::watches::{Mirror, key};
use crate::{
    api::ConsumerGroup,
    plan::Workload,
    step::{
        pods_of::PodsOfLink,
        rivals::{Rival, Rivals, ScaleTarget},
    },
    sync::lock,
};

type SharedRival = Arc<Mutex<Rival>>;

#[derive(Default)]
pub struct Peers {
    /// What each HorizontalPodAutoscaler scales, and how to refer to it.
    pub autoscalers: Mirror<(ScaleTarget, String)>,
    by_target: Mutex<HashMap<Arc<ScaleTarget>, Vec<SharedRival>>>,
    /// By namespace and name, the resources that some `podsOf` names.
    shared_pods: Mutex<HashMap<(String, String), SharedPods>>,
}

#[derive(Default)]
struct SharedPods {
    pods: Option<Workload>,
    /// How many of them each of the other resources needs.
    needs: BTreeMap<String, u32>,
}

impl Peers {
    /// Never returns.
    pub async fn follow(&self, api: Api<HorizontalPodAutoscaler>) {
        let on_error = |error: watcher::Error| {
            tracing::warn!(%error, "cannot watch HorizontalPodAutoscalers");
            // The operator must look after its pods even if it may not list these.
            true
        };
        self.autoscalers.follow(api, |autoscaler| Some(target_and_name(&autoscaler)), on_error).await;
    }

    pub fn register(&self, group: &ConsumerGroup) -> Registration<'_> {
        Registration {
            peers: self,
            key: key(group),
            rival: Arc::new(Mutex::new(Rival::of(group, None))),
            targets: Vec::new(),
            pods_of: None,
        }
    }
}

fn target_and_name(autoscaler: &HorizontalPodAutoscaler) -> (ScaleTarget, String) {
    let target = &autoscaler.spec.scale_target_ref;
    let mut name = format!("HorizontalPodAutoscaler {}", autoscaler.name_any());
    if let Some(owner) = autoscaler.owner_references().first() {
        name = format!("{} {}, through {name},", owner.kind, owner.name);
    }
    (ScaleTarget::workload(autoscaler.metadata.namespace.as_deref(), &target.kind, &target.name), name)
}

/// One resource's entries in the indexes. Dropping it removes them.
pub struct Registration<'a> {
    peers: &'a Peers,
    key: (String, String),
    rival: SharedRival,
    targets: Vec<Arc<ScaleTarget>>,
    /// The key of the resource whose pods this one needs.
    pods_of: Option<(String, String)>,
}

impl Registration<'_> {
    /// Records what this resource scales, and returns the others that scale any of it.
    pub fn rivals(&mut self, own: Rival, targets: Vec<ScaleTarget>) -> Rivals {
        *lock(&self.rival) = own;
        self.set_targets(targets);
        let mut rivals = Rivals::default();
        for target in &self.targets {
            let list = if matches!(**target, ScaleTarget::Workload { .. }) {
                let autoscalers = lock(&self.peers.autoscalers.by_name);
                let found = autoscalers.values().find(|(scaled, _)| *scaled == **target);
                rivals.autoscaler = found.map(|(_, name)| name.clone());
                &mut rivals.same_workload
            } else {
                &mut rivals.same_kafka_group
            };
            let by_target = lock(&self.peers.by_target);
            let others = by_target.get(target).into_iter().flatten().filter(|other| !Arc::ptr_eq(other, &self.rival));
            list.extend(others.map(|other| lock(other).clone()));
        }
        rivals
    }

    fn set_targets(&mut self, targets: Vec<ScaleTarget>) {
        if targets.iter().eq(self.targets.iter().map(Arc::as_ref)) {
            return;
        }
        let mut by_target = lock(&self.peers.by_target);
        for target in std::mem::replace(&mut self.targets, targets.into_iter().map(Arc::new).collect()) {
            let rivals = by_target.entry(target.clone()).or_default();
            rivals.retain(|other| !Arc::ptr_eq(other, &self.rival));
            if rivals.is_empty() {
                by_target.remove(&target);
            }
        }
        for target in &self.targets {
            by_target.entry(target.clone()).or_default().push(self.rival.clone());
        }
    }

    pub fn publish(&mut self, link: &PodsOfLink) {
        let (namespace, name) = &self.key;
        let mut shared = lock(&self.peers.shared_pods);
        let named = match link {
            PodsOfLink::Needs { of, pods } => {
                let key = (namespace.clone(), of.clone());
                shared.entry(key.clone()).or_default().needs.insert(name.clone(), *pods);
                Some(key)
            }
            PodsOfLink::Runs(pods) => {
                if let Some(own) = shared.get_mut(&self.key) {
                    own.pods = *pods;
                }
                None
            }
        };
        if let Some(earlier) = std::mem::replace(&mut self.pods_of, named)
            && self.pods_of.as_ref() != Some(&earlier)
            && let Some(entry) = shared.get_mut(&earlier)
        {
            entry.needs.remove(name);
            if entry.needs.is_empty() {
                shared.remove(&earlier);
            }
        }
    }

    /// The pods of the resource that this one's `podsOf` names.
    pub fn shared_pods(&self) -> Option<Workload> {
        lock(&self.peers.shared_pods).get(self.pods_of.as_ref()?)?.pods
    }

    /// The resources that name this one in their `podsOf`, and how many pods each needs.
    pub fn needs_of_others(&self) -> Vec<(String, u32)> {
        let shared = lock(&self.peers.shared_pods);
        shared.get(&self.key).map(|own| own.needs.clone().into_iter().collect()).unwrap_or_default()
    }
}

impl Drop for Registration<'_> {
    fn drop(&mut self) {
        self.set_targets(Vec::new());
        self.publish(&PodsOfLink::Runs(None));
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{group::snapshot::Snapshot, kafka::Endpoint};

    /// A namespace, its bootstrap servers and its topics. Every broker gives the same cluster id.
    type Resource<'a> = (&'a str, &'a str, &'a [&'a str]);

    fn gives_way(older: Resource, newer: Resource) -> bool {
        let peers = Peers::default();
        let judge = |(name, year): (&str, i32), (namespace, servers, topics): Resource| {
            let created = format!("{year}-01-01T00:00:00Z");
            let group: ConsumerGroup = serde_json::from_value(json!({
                "metadata": {"name": name, "namespace": namespace, "creationTimestamp": created},
                "spec": {
                    "groupId": "g", "kafka": {"bootstrapServers": servers}, "topics": topics,
                    "workloadRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": name},
                },
            }))
            .unwrap();
            let (servers, namespace) = (servers.parse().unwrap(), Some(namespace.into()));
            let topics = topics.iter().map(|topic| (topic.to_string(), Vec::new())).collect();
            let place = Endpoint { servers, namespace, security: Arc::default() }.place();
            let snapshot = Arc::new(Snapshot { cluster_id: Some("c".into()), topics, ..Snapshot::default() });
            let mut registration = peers.register(&group);
            let targets = ScaleTarget::all_of(&group, Some(&place), Some(&snapshot), false);
            let rivals = registration.rivals(Rival::of(&group, Some(&snapshot)), targets);
            (rivals.winner(&group, Some(&snapshot), false), registration)
        };
        let _first = judge(("older", 2020), older);
        judge(("newer", 2021), newer).0.is_some()
    }

    #[test]
    fn another_namespace_counts_only_at_the_same_servers() {
        let at = |namespace, servers| (namespace, servers, &["orders"][..]);
        assert!(!gives_way(at("a", "fake.example.com"), at("b", "kafka.example.com")));
        assert!(!gives_way(at("a", "kafka"), at("b", "kafka")));
        assert!(gives_way(at("a", "k1.data.svc,k2.data.svc"), at("b", "k2.data.svc:9092,k1.data.svc")));
        assert!(gives_way(at("a", "kafka"), at("a", "kafka.example.com")));
    }

    #[test]
    fn resources_of_one_group_are_rivals_only_for_a_topic_that_both_read() {
        let on = |topics: &'static [&str]| ("a", "kafka", topics);
        assert!(!gives_way(on(&["orders"]), on(&["refunds"])));
        assert!(gives_way(on(&["orders", "refunds"]), on(&["refunds"])));
        assert!(gives_way(on(&[]), on(&["refunds"])) && gives_way(on(&["orders"]), on(&[])));
    }

    #[test]
    fn a_need_for_pods_is_seen_by_the_resource_that_runs_them_until_it_ends() {
        let peers = Peers::default();
        let register = |name| peers.register(&ConsumerGroup::new(name, serde_json::from_value(json!({})).unwrap()));
        let (mut orders, mut audit) = (register("orders"), register("audit"));
        let needs = |of: &str| PodsOfLink::Needs { of: of.into(), pods: 5 };
        audit.publish(&needs("orders"));
        orders.publish(&PodsOfLink::Runs(Some(Workload { replicas: 3, pods: 2 })));
        audit.publish(&needs("orders"));
        assert_eq!(orders.needs_of_others(), [("audit".into(), 5)]);
        assert_eq!(audit.shared_pods().map(|it| (it.replicas, it.pods)), Some((3, 2)));
        audit.publish(&needs("refunds"));
        assert!(orders.needs_of_others().is_empty() && audit.shared_pods().is_none());
        drop(audit);
        assert!(lock(&peers.shared_pods).is_empty());
    }
}
