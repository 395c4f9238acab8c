//! One resource's loop: observe, plan, store the seats, act.

use std::{
    collections::HashMap,
    panic::AssertUnwindSafe,
    sync::Arc,
    time::{Duration, Instant},
};

use futures::{FutureExt, future::join_all};
use jiff::{SignedDuration, Timestamp};
use kube::{Resource, ResourceExt};
use tokio::{sync::watch, time::sleep};
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use super::{
    Operator,
    actions::Actor,
    groups::{Latest, offer},
    kubernetes::{Error, Namespace},
    pods::Owner,
    source::Source,
    trial::Trial,
};
use crate::{
    api::{self, ConsumerGroup, Identity, Status},
    plan::{self, Memory, Note, Observation, Plan, Reason, passed},
    render,
    telemetry::GroupSeries,
};

/// Lets changes that come together be planned together.
const GATHER: Duration = Duration::from_millis(50);
const BUSY_TICK: Duration = Duration::from_secs(1);
const IDLE_TICK: Duration = Duration::from_secs(10);
/// Work that has not moved for this long is stuck, and not worth reading the group faster for.
const HURRY_FOR: SignedDuration = SignedDuration::from_secs(120);
const LAG_IN_STATUS_EVERY: Duration = Duration::from_secs(15);
const REPEAT_FAILURE_EVENT: Duration = Duration::from_secs(600);

pub async fn run(operator: Arc<Operator>, latest: watch::Sender<Latest>, shutdown: CancellationToken) {
    let group = latest.borrow().group.clone();
    let span = tracing::error_span!("group", namespace = group.namespace(), resource = group.name_any());
    async {
        // A bug that one resource provokes must not leave it, or any other, unattended.
        while AssertUnwindSafe(Worker::new(&operator, &latest, &group).run(&shutdown)).catch_unwind().await.is_err() {
            tracing::error!("the worker panicked; starting it again");
            sleep(IDLE_TICK).await;
        }
    }
    .instrument(span)
    .await;
}

struct Worker<'a> {
    operator: &'a Operator,
    latest: &'a watch::Sender<Latest>,
    namespace: Namespace,
    owner: Owner,
    identity: Identity,
    source: Source,
    memory: Memory,
    series: GroupSeries,
    /// A deleted resource's status, which has nowhere else to live.
    last_status: Option<Status>,
    status_written: Instant,
    trial: Trial,
    published_failures: HashMap<String, Instant>,
}

enum Pace {
    Busy,
    Idle,
    Finished,
}

impl<'a> Worker<'a> {
    fn new(operator: &'a Operator, latest: &'a watch::Sender<Latest>, group: &ConsumerGroup) -> Self {
        let (namespace, name, uid) =
            (group.namespace().unwrap_or_default(), group.name_any(), group.uid().unwrap_or_default());
        Self {
            operator,
            latest,
            identity: Identity::new(&name, &uid),
            source: Source::default(),
            memory: Memory::new(Timestamp::now()),
            series: operator.metrics.group(&namespace, &name, group.spec.group_id(&name)),
            namespace: Namespace { client: operator.client.clone(), name: namespace.clone() },
            owner: (namespace, uid),
            last_status: None,
            status_written: Instant::now(),
            trial: Trial::default(),
            published_failures: HashMap::new(),
        }
    }

    async fn run(mut self, shutdown: &CancellationToken) {
        let mut resource = self.latest.subscribe();
        let pods = self.operator.pods.changes(&self.owner);
        while !shutdown.is_cancelled() {
            let (latest, started) = (resource.borrow_and_update().clone(), Instant::now());
            let outcome = self.pass(&latest).await;
            self.operator.metrics.pass(started.elapsed(), outcome.as_ref().err().is_none_or(Error::is_stale));
            let tick = match outcome {
                Ok(Pace::Finished) => return,
                Ok(Pace::Idle) => IDLE_TICK,
                Ok(Pace::Busy) => BUSY_TICK,
                Err(error) if error.is_stale() => BUSY_TICK,
                Err(error) => {
                    tracing::warn!(%error, "pass failed");
                    shutdown.run_until_cancelled(sleep(BUSY_TICK)).await;
                    BUSY_TICK
                }
            };
            tokio::select! {
                () = shutdown.cancelled() => {}
                _ = resource.changed() => {}
                () = pods.notified() => {}
                () = self.source.changed() => {}
                () = sleep(tick) => {}
            }
            sleep(GATHER).await;
        }
    }

    async fn pass(&mut self, latest: &Latest) -> Result<Pace, Error> {
        let group = &*latest.group;
        let deleted = latest.deleted || group.metadata.deletion_timestamp.is_some();
        let stored = self.last_status.clone().or_else(|| group.status.clone()).unwrap_or_default();
        let revision = group.spec.revision();
        self.source.refresh(group, &self.operator.clusters).await;
        if !deleted {
            self.trial
                .refresh(
                    &self.namespace,
                    group,
                    &self.identity,
                    revision.as_deref(),
                    &self.operator.pods.of(&self.owner),
                )
                .await;
        }
        let pods = self.observe_pods(&stored).await?;
        let observation = Observation {
            identity: &self.identity,
            spec: &group.spec,
            status: &stored,
            revision: revision.as_deref(),
            forced: group
                .annotations()
                .get(api::FORCE_ANNOTATION)
                .is_some_and(|to| Some(to.trim()) == revision.as_deref()),
            deleted,
            pods: &pods,
            reading: self.source.reading.as_deref(),
            kafka_problem: self.source.problem.as_ref(),
            refusal: self.source.invalid.as_ref().or(self.trial.refusal.as_ref()),
        };
        let now = Timestamp::now();
        let plan = plan::plan(&observation, &mut self.memory, now);
        let status =
            render::status(&group.name_any(), group.metadata.generation.unwrap_or(0), &observation, &plan, now);
        let busy = status.progressed_at.is_some_and(|at| !passed(at, HURRY_FOR, now));
        self.source.watch().inspect(|watch| watch.hurry(busy && !plan.seats.is_empty()));

        let mut notes = Vec::new();
        if deleted {
            self.series.hide();
            self.last_status = Some(status);
        } else {
            self.series.show(&status, observation.fresh_reading(now), self.source.rebalances);
            self.store(group, &stored, status, &plan).await?;
            notes = plan.notes;
        }
        if !plan.actions.is_empty() {
            let (operator, namespace, identity) = (self.operator, &self.namespace, &self.identity);
            let actor = Actor { operator, namespace, group, identity, kafka: self.source.watch() };
            notes.extend(actor.perform(&plan.actions, &mut self.memory).await);
        }
        self.publish(group, notes).await;
        Ok(match (deleted && plan.seats.is_empty(), busy) {
            (true, _) => Pace::Finished,
            (_, true) => Pace::Busy,
            _ => Pace::Idle,
        })
    }

    /// A pod that the cache has never seen may just be new to it, so only the API server can call it missing.
    async fn observe_pods(&self, status: &Status) -> Result<Vec<plan::Pod>, Error> {
        let cached = self.operator.pods.of(&self.owner);
        let unseen = |seat: &&api::Seat| seat.expects_pod() && !cached.iter().any(|pod| pod.name == seat.pod);
        for seat in status.seats.iter().filter(unseen) {
            self.namespace.pod(&seat.pod).await?.inspect(|pod| self.operator.pods.record(pod, false));
        }
        Ok(self.operator.pods.of(&self.owner))
    }

    /// Fails if the resource has changed since it was observed, which is what makes the plan's actions safe.
    async fn store(
        &mut self,
        group: &ConsumerGroup,
        stored: &Status,
        status: Status,
        plan: &Plan,
    ) -> Result<(), Error> {
        let lag_can_wait =
            self.status_written.elapsed() < LAG_IN_STATUS_EVERY && status.lag.is_some() && stored.lag.is_some();
        let unchanged = status == *stored || (lag_can_wait && Status { lag: stored.lag, ..status.clone() } == *stored);
        if unchanged && plan.actions.is_empty() && plan.set_replicas.is_none() {
            return Ok(());
        }
        let mut update = ConsumerGroup { status: Some(status), ..group.clone() };
        if let Some(replicas) = plan.set_replicas {
            update.metadata.resource_version = self.namespace.write_replicas(group, replicas).await?;
        }
        offer(self.latest, self.namespace.write_status(&update).await?);
        self.status_written = Instant::now();
        Ok(())
    }

    async fn publish(&mut self, group: &ConsumerGroup, mut notes: Vec<Note>) {
        self.published_failures.retain(|_, at| at.elapsed() < REPEAT_FAILURE_EVENT);
        notes
            .retain(|note| note.reason != Reason::ActionFailed || !self.published_failures.contains_key(&note.message));
        let failures = notes.iter().filter(|note| note.reason == Reason::ActionFailed);
        self.published_failures.extend(failures.map(|note| (note.message.clone(), Instant::now())));
        let identity = &self.operator.options.identity;
        notes.iter().for_each(|note| tracing::info!(reason = ?note.reason, "{}", note.message));
        join_all(notes.iter().map(|note| self.namespace.publish(group.object_ref(&()), note, identity))).await;
    }
}
