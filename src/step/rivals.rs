//! Who scales a workload or a Kafka group when more than one autoscaler wants to.
//!
//! A ConsumerGroup gives way to any HorizontalPodAutoscaler, and to an older ConsumerGroup. So a resource that is
//! created by mistake cannot harm one that works.

use std::sync::Arc;

use jiff::Timestamp;

use crate::{
    api::{ConsumerGroup, Mode, Problem, Spec},
    group::snapshot::Snapshot,
};

/// Something that only one autoscaler should scale.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ScaleTarget {
    Workload {
        namespace: String,
        kind: String,
        name: String,
    },
    /// A broker can claim any cluster id, so the id is trusted only within a namespace.
    GroupInCluster {
        namespace: String,
        cluster: String,
        id: String,
    },
    GroupAtServers {
        servers: String,
        id: String,
    },
}

impl ScaleTarget {
    pub fn workload(namespace: Option<&str>, kind: &str, name: &str) -> Self {
        let namespace = namespace.unwrap_or_default().into();
        Self::Workload { namespace, kind: kind.trim().to_lowercase(), name: name.trim().into() }
    }

    /// What this resource scales. `servers` identifies the brokers that the snapshot came from.
    pub fn all_of(
        group: &ConsumerGroup,
        servers: Option<&str>,
        snapshot: Option<&Snapshot>,
        deleted: bool,
    ) -> Vec<Self> {
        if !scales(&group.spec, deleted) {
            return Vec::new();
        }
        let (namespace, name) = (group.metadata.namespace.as_deref(), group.metadata.name.as_deref().unwrap_or(""));
        let mut targets = vec![match &group.spec.workload_ref {
            Some(to) if group.spec.template.is_none() => Self::workload(namespace, &to.kind, &to.name),
            _ => Self::workload(namespace, "ConsumerGroup", name),
        }];
        let id = group.spec.group_id(name);
        if let Some(cluster) = snapshot.and_then(|snapshot| snapshot.cluster_id.clone()) {
            targets.push(Self::GroupInCluster { namespace: namespace.unwrap_or("").into(), cluster, id: id.into() });
        }
        targets.extend(servers.map(|servers| Self::GroupAtServers { servers: servers.into(), id: id.into() }));
        targets
    }
}

/// The others that have one of a resource's scale targets.
#[derive(Clone, Debug, Default)]
pub struct Rivals {
    /// How to refer to a HorizontalPodAutoscaler that has the same workload.
    pub autoscaler: Option<String>,
    pub same_workload: Vec<Rival>,
    pub same_kafka_group: Vec<Rival>,
}

/// A ConsumerGroup, as the others see it.
#[derive(Clone, Debug)]
pub struct Rival {
    /// Its time of creation, then its namespace and name. The lowest wins.
    rank: (Option<Timestamp>, String),
    /// A snapshot of the topics that it scales for. `None` if those may be any of the group's topics.
    topics: Option<Arc<Snapshot>>,
}

impl Rival {
    pub fn of(group: &ConsumerGroup, snapshot: Option<&Arc<Snapshot>>) -> Self {
        Self { rank: rank(group), topics: if names_topics(&group.spec) { snapshot.cloned() } else { None } }
    }

    fn shares_a_topic(&self, ours: Option<&Snapshot>) -> bool {
        let Some((ours, theirs)) = ours.zip(self.topics.as_deref()) else { return true };
        let is_theirs = |topic| theirs.topics.contains_key(topic) || theirs.missing_topics.contains_key(topic);
        ours.topics.keys().chain(ours.missing_topics.keys()).any(is_theirs)
    }
}

impl Rivals {
    /// The rival that this resource must give way to, in words for the user.
    pub fn winner(&self, group: &ConsumerGroup, snapshot: Option<&Snapshot>, deleted: bool) -> Option<Problem> {
        let spec = &group.spec;
        if !scales(spec, deleted) {
            return None;
        }
        // In this mode an HPA is meant to set `spec.replicas`.
        let takes_floor = spec.template.is_some() && spec.scaling.mode == Mode::Floor;
        if !takes_floor && let Some(autoscaler) = &self.autoscaler {
            let fix = "Delete it, or point it at this ConsumerGroup and set spec.scaling.mode to Floor";
            return Some(Problem::new("OtherAutoscaler", format!("{autoscaler} sets these replicas too. {fix}")));
        }
        let topics = if names_topics(spec) { snapshot } else { None };
        let in_kafka = self.same_kafka_group.iter().filter(|rival| rival.shares_a_topic(topics));
        let (name, what) = match oldest_before(group, in_kafka) {
            Some(name) => (name, "Kafka group"),
            None => (oldest_before(group, self.same_workload.iter())?, "workload"),
        };
        let fix = "Delete one of the two, or set spec.scaling.mode to Manual in one";
        Some(Problem::new("OtherConsumerGroup", format!("ConsumerGroup {name} already sizes this {what}. {fix}")))
    }
}

/// The name of the oldest of these rivals, if it is older than the resource.
fn oldest_before<'a>(group: &ConsumerGroup, rivals: impl Iterator<Item = &'a Rival>) -> Option<&'a str> {
    let oldest = rivals.map(|rival| &rival.rank).min()?;
    (*oldest < rank(group)).then_some(&oldest.1)
}

fn rank(group: &ConsumerGroup) -> (Option<Timestamp>, String) {
    let metadata = &group.metadata;
    let [namespace, name] = [&metadata.namespace, &metadata.name].map(|it| it.as_deref().unwrap_or_default());
    (metadata.creation_timestamp.as_ref().map(|time| time.0), format!("{namespace}/{name}"))
}

fn scales(spec: &Spec, deleted: bool) -> bool {
    let has_target = spec.template.is_some() || spec.workload_ref.is_some() || spec.pods_of.is_some();
    has_target && spec.scaling.mode != Mode::Manual && !deleted
}

fn names_topics(spec: &Spec) -> bool {
    spec.topic_pattern.is_some() || spec.topics.as_ref().is_some_and(|topics| !topics.is_empty())
}
