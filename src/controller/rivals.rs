//! Who else sizes what: the cluster's HorizontalPodAutoscalers, and the other ConsumerGroups.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use futures::StreamExt;
use jiff::Timestamp;
use k8s_openapi::api::autoscaling::v1::HorizontalPodAutoscaler;
use kube::{Api, ResourceExt, runtime::watcher};
use tokio::sync::watch;

use crate::{
    api::{ConsumerGroup, Mode, Problem},
    group::snapshot::Snapshot,
    sync::lock,
};

#[derive(Clone, PartialEq, Eq, Hash)]
enum Subject {
    Workload {
        namespace: String,
        kind: String,
        name: String,
    },
    /// A broker can give any cluster's id, so that is believed only within a namespace.
    GroupInCluster {
        namespace: String,
        cluster: String,
        id: String,
    },
    GroupAtPlace {
        place: String,
        id: String,
    },
}

impl Subject {
    fn workload(namespace: Option<String>, kind: &str, name: &str) -> Self {
        Self::Workload {
            namespace: namespace.unwrap_or_default(),
            kind: kind.trim().to_lowercase(),
            name: name.trim().into(),
        }
    }
}

struct Claimant {
    /// Its time of creation, and its name with its namespace. The oldest prevails, so a newcomer can harm no other.
    rank: (Option<Timestamp>, String),
    /// Shows the topics that it sizes for. `None` if it names none, and so takes all of the group's.
    topics: Mutex<Option<Arc<Snapshot>>>,
}

impl Claimant {
    fn shares_a_topic_with(&self, other: &Self) -> bool {
        let [ours, theirs] = [self, other].map(|claimant| lock(&claimant.topics).clone());
        let Some((ours, theirs)) = ours.zip(theirs) else { return true };
        let is_theirs = |topic| theirs.topics.contains_key(topic) || theirs.missing_topics.contains_key(topic);
        ours.topics.keys().chain(ours.missing_topics.keys()).any(is_theirs)
    }
}

type Claims = HashMap<Arc<Subject>, Vec<Arc<Claimant>>>;

/// Where a resource's group is read, and what was last seen there.
#[derive(Clone, Copy)]
pub struct InKafka<'a> {
    pub place: Option<&'a String>,
    pub snapshot: Option<&'a Arc<Snapshot>>,
}

#[derive(Default)]
pub struct Rivals {
    /// By UID: what it scales, and what to call it.
    autoscalers: Mutex<HashMap<String, (Subject, String)>>,
    listed: watch::Sender<bool>,
    claims: Arc<Mutex<Claims>>,
}

impl Rivals {
    /// Never returns.
    pub async fn follow(&self, api: Api<HorizontalPodAutoscaler>) {
        let mut events = super::watches::watch(api, None);
        let mut listing = HashMap::new();
        while let Some(event) = events.next().await {
            match event {
                Ok(watcher::Event::Init) => listing.clear(),
                Ok(watcher::Event::InitApply(autoscaler)) => listing.extend(entry(&autoscaler)),
                Ok(watcher::Event::InitDone) => {
                    *lock(&self.autoscalers) = std::mem::take(&mut listing);
                    self.listed.send_replace(true);
                }
                Ok(watcher::Event::Apply(autoscaler)) => lock(&self.autoscalers).extend(entry(&autoscaler)),
                Ok(watcher::Event::Delete(gone)) => {
                    drop(lock(&self.autoscalers).remove(&gone.uid().unwrap_or_default()))
                }
                Err(error) => {
                    tracing::warn!(%error, "cannot watch HorizontalPodAutoscalers");
                    // Pods must not go unattended for want of this.
                    self.listed.send_replace(true);
                }
            }
        }
    }

    pub async fn await_listing(&self) {
        let _ = self.listed.subscribe().wait_for(|listed| *listed).await;
    }

    pub fn claim(&self, group: &ConsumerGroup) -> Claim {
        let name = format!("{}/{}", group.namespace().unwrap_or_default(), group.name_any());
        let rank = (group.creation_timestamp().map(|time| time.0), name);
        let claimant = Arc::new(Claimant { rank, topics: Mutex::default() });
        Claim { claims: self.claims.clone(), claimant, subjects: Vec::new() }
    }

    /// Renews the claim, and returns the rival that this resource must give way to.
    pub fn of(&self, claim: &mut Claim, group: &ConsumerGroup, kafka: InKafka, deleted: bool) -> Option<Problem> {
        let (spec, name) = (&group.spec, group.name_any());
        let own = spec.template.as_ref().map(|_| Subject::workload(group.namespace(), "ConsumerGroup", &name));
        let referred = spec.workload_ref.as_ref().map(|to| Subject::workload(group.namespace(), &to.kind, &to.name));
        let is_floor_target = own.is_some() && spec.scaling.mode == Mode::Floor;
        let guest = spec.pods_of.as_ref().map(|_| Subject::workload(group.namespace(), "ConsumerGroup", &name));
        let workload = own.or(referred).or(guest).filter(|_| spec.scaling.mode != Mode::Manual && !deleted);
        let names_topics = spec.topic_pattern.is_some() || spec.topics.as_ref().is_some_and(|it| !it.is_empty());
        *lock(&claim.claimant.topics) = if names_topics { kafka.snapshot.cloned() } else { None };
        claim.renew(workload.iter().flat_map(|workload| in_kafka(group, kafka).chain([workload.clone()])).collect());
        let workload = workload?;
        if let Some((_, autoscaler)) =
            lock(&self.autoscalers).values().find(|(subject, _)| *subject == workload && !is_floor_target)
        {
            let fix = "Delete it, or point it at this ConsumerGroup and set spec.scaling.mode to Floor";
            return Some(Problem::new("OtherAutoscaler", format!("{autoscaler} sets these replicas too. {fix}")));
        }
        let claims = lock(&self.claims);
        claim.subjects.iter().find_map(|subject| {
            let is_workload = **subject == workload;
            let older = claims.get(subject)?.iter().filter(|other| other.rank < claim.claimant.rank);
            let rivals = older.filter(|other| is_workload || other.shares_a_topic_with(&claim.claimant));
            let (_, older) = rivals.map(|other| &other.rank).min()?;
            let what = if is_workload { "workload" } else { "Kafka group" };
            let fix = "Delete one of the two, or set spec.scaling.mode to Manual in one";
            Some(Problem::new("OtherConsumerGroup", format!("ConsumerGroup {older} already sizes this {what}. {fix}")))
        })
    }
}

fn in_kafka(group: &ConsumerGroup, kafka: InKafka) -> impl Iterator<Item = Subject> {
    let (namespace, id) = (group.namespace().unwrap_or_default(), group.spec.group_id(&group.name_any()).to_owned());
    let at_place = kafka.place.cloned().map(|place| Subject::GroupAtPlace { place, id: id.clone() });
    let cluster = kafka.snapshot.and_then(|snapshot| snapshot.cluster_id.clone());
    cluster.map(|cluster| Subject::GroupInCluster { namespace, cluster, id }).into_iter().chain(at_place)
}

fn entry(autoscaler: &HorizontalPodAutoscaler) -> Option<(String, (Subject, String))> {
    let target = &autoscaler.spec.scale_target_ref;
    let mut name = format!("HorizontalPodAutoscaler {}", autoscaler.name_any());
    if let Some(owner) = autoscaler.owner_references().first() {
        name = format!("{} {}, through {name},", owner.kind, owner.name);
    }
    Some((autoscaler.uid()?, (Subject::workload(autoscaler.namespace(), &target.kind, &target.name), name)))
}

/// What one resource sizes. It ends when this is dropped.
pub struct Claim {
    claims: Arc<Mutex<Claims>>,
    claimant: Arc<Claimant>,
    subjects: Vec<Arc<Subject>>,
}

impl Claim {
    fn renew(&mut self, subjects: Vec<Subject>) {
        if subjects.iter().eq(self.subjects.iter().map(Arc::as_ref)) {
            return;
        }
        let mut claims = lock(&self.claims);
        for subject in std::mem::replace(&mut self.subjects, subjects.iter().cloned().map(Arc::new).collect()) {
            claims.entry(subject.clone()).or_default().retain(|other| !Arc::ptr_eq(other, &self.claimant));
            if claims.get(&subject).is_some_and(Vec::is_empty) {
                claims.remove(&subject);
            }
        }
        for subject in &self.subjects {
            claims.entry(subject.clone()).or_default().push(self.claimant.clone());
        }
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.renew(Vec::new());
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::kafka::Endpoint;

    /// A namespace, its bootstrap servers and its topics. Every broker gives the same cluster id.
    type Resource<'a> = (&'a str, &'a str, &'a [&'a str]);

    fn gives_way(older: Resource, newer: Resource) -> bool {
        let rivals = Rivals::default();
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
            let mut claim = rivals.claim(&group);
            (rivals.of(&mut claim, &group, InKafka { place: Some(&place), snapshot: Some(&snapshot) }, false), claim)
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
}
