//! One resource's view of Kafka: its watches on its groups, and what they have shown so far.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use futures::future::{join_all, select_all};
use kube::ResourceExt;

use super::{kubernetes::Namespace, operator::Operator, secrets::SecretsInUse};
use crate::{
    api::{ConsumerGroup, Kafka, Problem, Tenant},
    group::{
        snapshot::{Cadence, Snapshot},
        source::{Query, Topics},
    },
    kafka::{Clusters, Endpoint, GroupWatch},
    plan::AdditionalGroup,
};

/// A pass waits this long for the first snapshot, so that a restart of the operator does not blank the status.
const FIRST_SNAPSHOT: Duration = Duration::from_secs(3);

#[derive(Default)]
pub struct Sources {
    /// The generation that the watches were set up for, and whether it was being rolled back.
    followed: Option<(Option<i64>, bool)>,
    /// The KafkaConnection's settings, which can change without a new generation.
    connection: Option<Box<Kafka>>,
    secrets: SecretsInUse,
    pub invalid: Option<Problem>,
    pub own: Source,
    additional: BTreeMap<String, Source>,
}

impl Sources {
    /// A deleted resource keeps the credentials that it had: its Secrets often go with it, and its members are yet to be removed.
    pub async fn refresh(
        &mut self,
        group: &ConsumerGroup,
        deleted: bool,
        is_rollback: bool,
        operator: &Operator,
        namespace: &Namespace,
    ) {
        let (names, failing) = (group.spec.kafka.secret_names(), self.own.problem.is_some());
        let connection = group.spec.kafka_ref.as_ref().map(|_| Box::new(group.spec.kafka.clone()));
        let is_new = (self.followed.replace((group.metadata.generation, is_rollback)) != self.followed)
            | (std::mem::replace(&mut self.connection, connection) != self.connection);
        let keeps_watch = deleted && self.own.watching.is_some();
        if !keeps_watch
            && (operator.secrets.refresh(&mut self.secrets, namespace, names, failing, &operator.polls).await || is_new)
        {
            Box::pin(self.follow_spec(group, operator, &namespace.name)).await;
        }
        self.all_mut().for_each(Source::take_latest);
    }

    async fn follow_spec(&mut self, group: &ConsumerGroup, operator: &Operator, namespace: &str) {
        let name = group.name_any();
        let mut earlier = std::mem::take(&mut self.additional);
        let ids = group.spec.additional_group_ids(&name).into_iter();
        self.additional = ids.map(|id| earlier.remove_entry(&id).unwrap_or((id, Source::default()))).collect();
        let source = group.spec.source(&name);
        self.invalid = source.as_ref().err().cloned();
        let tenant = Tenant { namespace, secrets: &self.secrets.data, policy: &operator.options.policy };
        let reachable = source.and_then(|(servers, query)| {
            let security = Arc::new(tenant.security(&group.spec.kafka, &servers)?);
            Ok((Endpoint { servers, namespace: Some(namespace.into()), security }, query))
        });
        let (endpoint, query) = match reachable {
            Ok(source) => source,
            Err(problem) => {
                return self.all_mut().for_each(|one| (one.watching, one.problem) = (None, Some(problem.clone())));
            }
        };
        let additional = self
            .additional
            .iter_mut()
            .map(|(id, source)| (source, Query { group_id: id.clone(), topics: Topics::Subscribed, ..query.clone() }));
        let all = additional.chain([(&mut self.own, query.clone())]);
        join_all(all.map(|(source, query)| source.follow(&endpoint, query, &operator.clusters))).await;
    }

    fn all_mut(&mut self) -> impl Iterator<Item = &mut Source> {
        self.additional.values_mut().chain([&mut self.own])
    }

    pub fn additional(&self) -> Vec<AdditionalGroup<'_>> {
        let all = self.additional.iter();
        all.map(|(id, one)| AdditionalGroup { id, snapshot: one.snapshot.as_deref(), problem: one.problem.as_ref() })
            .collect()
    }

    /// The watch on this additional group, or else on the resource's own group.
    pub fn watch(&self, group: Option<&str>) -> Option<&GroupWatch> {
        group.map_or(Some(&self.own), |id| self.additional.get(id))?.watching.as_ref().map(|(.., watch)| watch)
    }

    pub fn set_cadence(&self, cadence: Cadence) {
        let watching = self.additional.values().chain([&self.own]).filter_map(|source| source.watching.as_ref());
        watching.for_each(|(.., watch)| watch.set_cadence(cadence));
    }

    pub async fn changed(&mut self) {
        select_all(self.all_mut().map(|source| Box::pin(source.changed()))).await;
    }
}

#[derive(Default)]
pub struct Source {
    watching: Option<(Endpoint, Query, GroupWatch)>,
    /// The last snapshot that succeeded.
    pub snapshot: Option<Arc<Snapshot>>,
    /// The brokers that it came from. After a change to the spec, the watch may be on others.
    pub servers: Option<String>,
    pub problem: Option<Problem>,
}

impl Source {
    fn take_latest(&mut self) {
        let Some((endpoint, _, watch)) = &self.watching else { return };
        match watch.latest() {
            Some(Ok(snapshot)) => {
                if self.snapshot.is_none() || self.problem.is_some() {
                    self.servers = Some(endpoint.place());
                }
                (self.snapshot, self.problem) = (Some(snapshot), None);
            }
            Some(Err(error)) => self.problem = Some(Problem::new(error.reason(), error.to_string())),
            None => {}
        }
    }

    async fn follow(&mut self, endpoint: &Endpoint, query: Query, clusters: &Clusters) {
        if self.watching.as_ref().is_none_or(|(at, asked, _)| (at, asked) != (endpoint, &query)) {
            let mut watch = clusters.watch(endpoint.clone(), query.clone());
            let _ = tokio::time::timeout(FIRST_SNAPSHOT, watch.changed()).await;
            // The last snapshot still shows which members there were, but it is of other topics or brokers.
            self.problem = self.snapshot.as_ref().map(|_| Problem::new("NotReadYet", "Waiting for the first reading"));
            self.watching = Some((endpoint.clone(), query, watch));
        }
    }

    async fn changed(&mut self) {
        match &mut self.watching {
            Some((.., watch)) => watch.changed().await,
            None => std::future::pending().await,
        }
    }
}
