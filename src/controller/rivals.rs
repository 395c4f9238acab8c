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

use super::source::Source;
use crate::{
    api::{ConsumerGroup, Mode, Problem},
    sync::lock,
};

#[derive(Clone, PartialEq, Eq, Hash)]
enum Subject {
    Workload { namespace: String, kind: String, name: String },
    Group { cluster: String, id: String },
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

/// A resource's time of creation, and its name with its namespace. The oldest prevails, so a newcomer can harm no other.
type Claimant = Arc<(Option<Timestamp>, String)>;
type Claims = HashMap<Arc<Subject>, Vec<Claimant>>;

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
        let claimant = Arc::new((group.creation_timestamp().map(|time| time.0), name));
        Claim { claims: self.claims.clone(), claimant, subjects: Vec::new() }
    }

    /// Renews the claim, and returns the rival that this resource must give way to.
    pub fn of(&self, claim: &mut Claim, group: &ConsumerGroup, source: &Source, deleted: bool) -> Option<Problem> {
        let (spec, name) = (&group.spec, group.name_any());
        let own = spec.template.as_ref().map(|_| Subject::workload(group.namespace(), "ConsumerGroup", &name));
        let referred = spec.workload_ref.as_ref().map(|to| Subject::workload(group.namespace(), &to.kind, &to.name));
        let is_floor_target = own.is_some() && spec.scaling.mode == Mode::Floor;
        let guest = spec.pods_of.as_ref().map(|_| Subject::workload(group.namespace(), "ConsumerGroup", &name));
        let workload = own.or(referred).or(guest).filter(|_| spec.scaling.mode != Mode::Manual && !deleted);
        let cluster = source.snapshot.as_ref().and_then(|snapshot| snapshot.cluster_id.as_deref());
        let in_kafka =
            cluster.map(|cluster| Subject::Group { cluster: cluster.into(), id: spec.group_id(&name).into() });
        claim.renew(
            workload.iter().flat_map(|workload| in_kafka.clone().into_iter().chain([workload.clone()])).collect(),
        );
        let workload = workload?;
        if let Some((_, autoscaler)) =
            lock(&self.autoscalers).values().find(|(subject, _)| *subject == workload && !is_floor_target)
        {
            let fix = "Delete it, or point it at this ConsumerGroup and set spec.scaling.mode to Floor";
            return Some(Problem::new("OtherAutoscaler", format!("{autoscaler} sets these replicas too. {fix}")));
        }
        let claims = lock(&self.claims);
        claim.subjects.iter().find_map(|subject| {
            let (_, older) = &**claims.get(subject)?.iter().min().filter(|first| **first != claim.claimant)?;
            let what = if **subject == workload { "workload" } else { "Kafka group" };
            let fix = "Delete one of the two, or set spec.scaling.mode to Manual in one";
            Some(Problem::new("OtherConsumerGroup", format!("ConsumerGroup {older} already sizes this {what}. {fix}")))
        })
    }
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
    claimant: Claimant,
    subjects: Vec<Arc<Subject>>,
}

impl Claim {
    fn renew(&mut self, subjects: Vec<Subject>) {
        if subjects.iter().eq(self.subjects.iter().map(Arc::as_ref)) {
            return;
        }
        let mut claims = lock(&self.claims);
        for subject in std::mem::replace(&mut self.subjects, subjects.iter().cloned().map(Arc::new).collect()) {
            claims.entry(subject.clone()).or_default().retain(|other| *other != self.claimant);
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
