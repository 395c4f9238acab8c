//! Watches on groups. All groups of one cluster share a task, its connections and its requests.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, Weak},
    time::Duration,
};

use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use super::{
    address::Endpoint,
    admin::{self, CommitOutcome},
    broker::OnRequest,
    budget::{Budget, ClusterBudget, DEFAULT_BUDGET},
    client::Client,
    error::Error,
    schedule::Schedule,
    watched::{Outcome, Watched},
};
use crate::{
    group::{
        snapshot::{Cadence, ListedGroup, Member, Snapshot, StartCommit},
        source::Query,
    },
    sync::lock,
};

#[derive(Clone)]
pub struct Clusters {
    budget: Arc<Budget>,
    interval: Duration,
    on_request: OnRequest,
    running: Arc<Mutex<HashMap<Endpoint, Weak<Cluster>>>>,
}

struct Cluster {
    client: Arc<Client>,
    schedule: Arc<Schedule>,
    _task: AbortOnDropHandle<()>,
}

/// One snapshot, on connections of its own.
pub async fn read_once(endpoint: Endpoint, query: Query) -> Outcome {
    let mut watch = Clusters::new(Duration::from_secs(60), Arc::new(|_, _, _| ())).watch(endpoint, query);
    loop {
        watch.changed().await;
        if let Some(outcome) = watch.latest() {
            return outcome;
        }
    }
}

impl Clusters {
    /// `on_request` is told each request's API name, its duration and whether a reply was read. Opening a connection
    /// counts as its ApiVersions request.
    pub fn new(interval: Duration, on_request: OnRequest) -> Self {
        Self::within(Budget::new(DEFAULT_BUDGET), interval, on_request)
    }

    pub fn within(budget: Arc<Budget>, interval: Duration, on_request: OnRequest) -> Self {
        Self { budget, interval, on_request, running: Arc::default() }
    }

    /// Reads the group promptly and then once per interval, until the watch is dropped. Call it inside a Tokio runtime.
    pub fn watch(&self, endpoint: Endpoint, query: Query) -> GroupWatch {
        let namespace = endpoint.namespace.clone().unwrap_or_default();
        let cluster = self.cluster(endpoint.shared());
        cluster.client.budget.join(&namespace);
        let group = cluster.schedule.add(query);
        let mut outcomes = group.outcome.subscribe();
        // On another thread, the first round may have ended already.
        if group.latest().is_some() {
            outcomes.mark_changed();
        }
        GroupWatch { namespace, cluster, group, outcomes }
    }

    fn cluster(&self, endpoint: Endpoint) -> Arc<Cluster> {
        let mut running = lock(&self.running);
        if let Some(cluster) = running.get(&endpoint).and_then(Weak::upgrade) {
            return cluster;
        }
        let client = Arc::new(Client::new(&endpoint, ClusterBudget::new(self.budget.clone()), self.on_request.clone()));
        let schedule = Arc::new(Schedule::default());
        let task = tokio::spawn(schedule.clone().run(client.clone(), self.interval));
        let cluster = Arc::new(Cluster { client, schedule, _task: AbortOnDropHandle::new(task) });
        running.retain(|_, cluster| cluster.strong_count() > 0);
        running.insert(endpoint, Arc::downgrade(&cluster));
        cluster
    }
}

/// Dropping a cluster's last watch ends its task and closes its connections.
pub struct GroupWatch {
    namespace: String,
    cluster: Arc<Cluster>,
    group: Arc<Watched>,
    outcomes: watch::Receiver<Option<Outcome>>,
}

impl Drop for GroupWatch {
    fn drop(&mut self) {
        self.cluster.client.budget.leave(&self.namespace);
    }
}

impl GroupWatch {
    /// `None` until the first round has ended.
    pub fn latest(&self) -> Option<Result<Arc<Snapshot>, Error>> {
        self.group.latest()
    }

    /// Resolves once a round has ended for this group since the last call. Cancel-safe.
    pub async fn changed(&mut self) {
        // It cannot fail, since `self.group` holds the sender.
        self.outcomes.changed().await.ok();
    }

    /// A quicker cadence starts at once.
    pub fn set_cadence(&self, cadence: Cadence) {
        self.group.set_cadence(cadence);
    }

    /// Removes the members with one request, and so with one rebalance. Stop their processes first. A member that has
    /// gone, or whose instance id has a new holder, is left alone and counts as removed.
    pub async fn remove_members(&self, members: &[Member], reason: &str) -> Result<(), Error> {
        admin::remove_members(&self.cluster.client, &self.group, members, reason).await
    }

    /// Commits from outside the group, on each partition whose commit is still the one to replace. The broker checks
    /// the ACLs before it looks for members, so a call on a group with members tells whether a later one would work.
    pub async fn commit(&self, commits: &[StartCommit], is_share_group: bool) -> Result<CommitOutcome, Error> {
        admin::commit(&self.cluster.client, &self.group, commits, is_share_group).await
    }

    /// What a reset of these topics' offsets needs to know.
    pub async fn look_up(&self, topics: Vec<String>, time: Option<jiff::Timestamp>) -> Result<admin::Found, Error> {
        admin::look_up(&self.cluster.client, topics, time).await
    }

    /// Every group on the same brokers that has such a member. It does not borrow the watch, since it may take long.
    pub fn survey<F: Fn(&Member) -> bool>(
        &self,
        is_wanted: F,
    ) -> impl Future<Output = Result<Vec<ListedGroup>, Error>> + use<F> {
        let client = self.cluster.client.clone();
        async move { super::coordinators::survey(&client, is_wanted).await }
    }

    /// Frees the instance id of a static KIP-848 member that died without closing, and keeps its partitions for the
    /// successor. This speaks as the member, so its process must have exited.
    pub async fn release_member(&self, member: &Member) -> Result<(), Error> {
        admin::release_member(&self.cluster.client, &self.group, member).await
    }
}
