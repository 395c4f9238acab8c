//! Keeps the caches up to date and, while this replica leads, runs a worker for each resource.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use futures::StreamExt;
use kube::{Resource, ResourceExt, api::ObjectMeta, runtime::watcher};
use serde::Deserialize;
use serde_json::{Value, from_value};
use tokio::{sync::watch, task::JoinSet};
use tokio_util::sync::CancellationToken;

use super::{
    lease::Leadership,
    operator::Operator,
    store::{Latest, keep_newer},
    watches, worker,
};
use crate::{
    api::ConsumerGroup,
    plan::{Note, Reason},
};

/// Workers finish the pass that they are in, since a seat that is stored but gets no pod costs a rebalance.
const FINISH_PASSES: Duration = Duration::from_secs(8);

/// A resource that has not been parsed yet, so that one that cannot be parsed does not end the watch. kube's
/// `DeserializeGuard` would copy each resource whole, which takes too much memory in a large fleet.
#[derive(Clone, Debug, Deserialize, Resource)]
#[resource(inherit = ConsumerGroup)]
struct RawGroup {
    metadata: ObjectMeta,
    #[serde(default)]
    spec: Value,
    #[serde(default)]
    status: Value,
}

impl RawGroup {
    fn read(self) -> serde_json::Result<ConsumerGroup> {
        Ok(ConsumerGroup { metadata: self.metadata, spec: from_value(self.spec)?, status: from_value(self.status)? })
    }
}

pub async fn run(operator: Arc<Operator>, shutdown: CancellationToken) {
    tokio::select! {
        () = operator.pods.follow(operator.watched(), &operator.health) => {}
        () = operator.peers.follow(operator.watched()) => {}
        () = operator.deployments.follow(operator.watched()) => {}
        () = operator.connections.follow(operator.watched()) => {}
        () = operator.resets.follow(operator.watched(), &operator.pods) => {}
        () = lead_when_elected(&operator, &shutdown) => {}
    }
}

async fn lead_when_elected(operator: &Arc<Operator>, shutdown: &CancellationToken) {
    let mut leadership = Leadership::new(operator);
    shutdown.run_until_cancelled(leadership.yield_after_restart()).await;
    loop {
        let election = async {
            let _ = operator.readiness().wait_for(|listed| *listed).await;
            operator.peers.autoscalers.await_listing().await;
            leadership.acquire().await;
        };
        if shutdown.run_until_cancelled(election).await.is_none() {
            return;
        }
        tracing::info!("leading");
        operator.metrics.set_leading(true);
        tokio::select! {
            () = supervise(operator, shutdown) => break,
            () = leadership.hold() => tracing::warn!("lost the lease; standing by"),
        }
        operator.metrics.set_leading(false);
    }
    if let Err(error) = leadership.release().await {
        tracing::warn!(%error, "cannot release the lease; it will expire");
    }
}

/// Returns after `shutdown`. Dropping it stops every worker at once.
async fn supervise(operator: &Arc<Operator>, shutdown: &CancellationToken) {
    let api = operator.watched::<RawGroup>();
    let mut events = watches::watch(api, operator.options.selector.clone());
    let mut workers = Workers { operator, shutdown, by_uid: HashMap::new(), tasks: JoinSet::new() };
    let mut unlisted = HashSet::new();
    loop {
        tokio::select! {
            () = shutdown.cancelled() => break,
            Some(_) = workers.tasks.join_next() => {}
            Some(event) = events.next() => match event {
                Ok(watcher::Event::Init) => unlisted = workers.by_uid.keys().cloned().collect(),
                Ok(watcher::Event::InitApply(group) | watcher::Event::Apply(group)) => {
                    unlisted.remove(&group.uid().unwrap_or_default());
                    workers.apply(group);
                }
                Ok(watcher::Event::InitDone) => unlisted.drain().for_each(|uid| workers.delete(&uid)),
                Ok(watcher::Event::Delete(group)) => workers.delete(&group.uid().unwrap_or_default()),
                Err(watcher::Error::InitialListFailed(kube::Error::Api(status))) if status.code == 404 => {
                    tracing::warn!("there is no ConsumerGroup kind; is the CRD installed?");
                }
                Err(error) => {
                    tracing::warn!(%error, "cannot watch ConsumerGroups");
                    operator.health.watch_failed("ConsumerGroups");
                }
            },
        }
    }
    let finished = async { while workers.tasks.join_next().await.is_some() {} };
    if tokio::time::timeout(FINISH_PASSES, finished).await.is_err() {
        tracing::warn!("stopping with work under way; the next leader will take it up");
    }
}

struct Workers<'a> {
    operator: &'a Arc<Operator>,
    shutdown: &'a CancellationToken,
    by_uid: HashMap<String, watch::Sender<Latest>>,
    tasks: JoinSet<()>,
}

impl Workers<'_> {
    fn apply(&mut self, group: RawGroup) {
        let (uid, reference) = (group.uid().unwrap_or_default(), group.object_ref(&()));
        match (group.read(), self.by_uid.get(&uid)) {
            (Ok(group), Some(latest)) => keep_newer(latest, group, true),
            (Ok(group), None) => {
                let latest = watch::Sender::new(Latest::new(group, false));
                self.tasks.spawn(worker::run(self.operator.clone(), latest.clone(), self.shutdown.clone()));
                self.by_uid.insert(uid, latest);
            }
            // Its worker, if it has one, can no longer store a status, and so takes no action.
            (Err(invalid), _) => {
                let message = format!(
                    "This operator cannot read the resource, so it leaves the pods alone. Is the CRD of a newer release? {invalid}"
                );
                tracing::warn!(namespace = reference.namespace, name = reference.name, "{message}");
                let namespace = self.operator.namespace(reference.namespace.clone().unwrap_or_default());
                let note = Note { reason: Reason::InvalidResource, message };
                let identity = self.operator.options.identity.clone();
                self.tasks.spawn(async move { namespace.publish(reference, &note, &identity).await });
            }
        }
    }

    /// The worker lives on until it has removed the resource's members from the group.
    fn delete(&mut self, uid: &str) {
        if let Some(latest) = self.by_uid.remove(uid) {
            latest.send_modify(|latest| latest.deleted = true);
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_resource_of_a_newer_release_keeps_its_name_and_says_what_cannot_be_read() {
        let raw = |spec| from_value::<RawGroup>(json!({"metadata": {"name": "orders"}, "spec": spec})).unwrap();
        let newer = raw(json!({"rollout": {"handover": "Hot"}}));
        assert_eq!(newer.object_ref(&()).kind.as_deref(), Some("ConsumerGroup"));
        assert!(newer.read().unwrap_err().to_string().contains("`Hot`"));
        assert!(raw(json!({"topics": ["orders"]})).read().unwrap().status.is_none());
    }
}
