//! One resource's view of Kafka: its watch on the group, and what that has shown so far.

use std::{sync::Arc, time::Duration};

use kube::ResourceExt;

use crate::{
    api::{ConsumerGroup, Problem},
    group::{reading::Reading, rebalances::rebalanced, source::Query},
    kafka::{Clusters, Endpoint, GroupWatch},
};

/// Long enough for a healthy broker, so that a restart of the operator does not blank the status.
const FIRST_READING: Duration = Duration::from_secs(3);

#[derive(Default)]
pub struct Source {
    generation: Option<i64>,
    watching: Option<(Endpoint, Query, GroupWatch)>,
    pub invalid: Option<Problem>,
    /// The last reading that succeeded.
    pub reading: Option<Arc<Reading>>,
    pub problem: Option<Problem>,
    pub rebalances: u64,
}

impl Source {
    pub async fn refresh(&mut self, group: &ConsumerGroup, clusters: &Clusters) {
        if self.generation != group.metadata.generation {
            self.generation = group.metadata.generation;
            self.follow_spec(group, clusters).await;
        }
        match self.watch().and_then(GroupWatch::latest) {
            Some(Ok(reading)) => {
                let before = self.reading.replace(reading.clone());
                self.rebalances += u64::from(before.is_some_and(|before| rebalanced(&before, &reading)));
                self.problem = None;
            }
            Some(Err(error)) => self.problem = Some(Problem::new(error.reason(), error.to_string())),
            None => {}
        }
    }

    async fn follow_spec(&mut self, group: &ConsumerGroup, clusters: &Clusters) {
        let source = group.spec.source(&group.name_any());
        self.invalid = source.as_ref().err().cloned();
        let Ok((servers, query)) = source else {
            (self.watching, self.problem) = (None, self.invalid.clone());
            return;
        };
        let endpoint = Endpoint { servers, namespace: group.namespace() };
        if self.watching.as_ref().is_none_or(|(at, asked, _)| (at, asked) != (&endpoint, &query)) {
            let mut watch = clusters.watch(endpoint.clone(), query.clone());
            let _ = tokio::time::timeout(FIRST_READING, watch.changed()).await;
            // The last reading still tells whose members were there, but it answers another question.
            self.problem = self.reading.as_ref().map(|_| Problem::new("NotReadYet", "Waiting for the first reading"));
            self.watching = Some((endpoint, query, watch));
        }
    }

    pub fn watch(&self) -> Option<&GroupWatch> {
        self.watching.as_ref().map(|(.., watch)| watch)
    }

    pub async fn changed(&mut self) {
        match &mut self.watching {
            Some((.., watch)) => watch.changed().await,
            None => std::future::pending().await,
        }
    }
}
