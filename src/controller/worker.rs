//! One resource's loop: observe, plan, store the seats, act.

use std::{
    collections::HashMap,
    panic::AssertUnwindSafe,
    sync::Arc,
    time::{Duration, Instant},
};

use futures::{FutureExt, StreamExt, future::join_all};
use jiff::{SignedDuration, Timestamp};
use kube::{Resource, ResourceExt};
use tokio::{
    sync::watch,
    time::{sleep, sleep_until},
};
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use super::{
    Operator,
    actions::{Actor, failure},
    allowance::Place,
    budget::Budget,
    dry_run::DryRun,
    groups::{Latest, offer},
    history::History,
    kubernetes::{Error, Namespace},
    pods::{Owner, orphanage},
    rivals::Claim,
    source::{Source, Sources},
    turns::on_behalf_of,
    workload::Target,
};
use crate::{
    api::{self, Change, ConsumerGroup, Identity, Status},
    group::reading::Cadence,
    plan::{self, Fallback, Life, Memory, Note, Observation, Plan, Reason, Rescale, passed},
    render::{self, Mould},
    telemetry::{GroupSeries, Requests},
};

/// Lets changes that come together be planned together.
const GATHER: Duration = Duration::from_millis(10);
/// A plan for more takes long enough to keep other groups waiting for the thread.
const MANY_PODS: usize = 500;
const BUSY_TICK: Duration = Duration::from_secs(1);
const IDLE_TICK: Duration = Duration::from_secs(10);
/// Work that has not moved for this long is stuck, and not worth reading the group faster for.
const HURRY_FOR: SignedDuration = SignedDuration::from_secs(120);
const LAG_IN_STATUS_EVERY: Duration = Duration::from_secs(15);
const REPEAT_FAILURE_EVENT: Duration = Duration::from_secs(600);

pub async fn run(operator: Arc<Operator>, latest: watch::Sender<Latest>, shutdown: CancellationToken) {
    let group = latest.borrow().group.clone();
    let span = tracing::error_span!("group", namespace = group.namespace(), resource = group.name_any());
    let work = async {
        // A bug that one resource provokes must not leave it, or any other, unattended.
        while AssertUnwindSafe(Worker::new(&operator, &latest, &group).run(&shutdown)).catch_unwind().await.is_err() {
            tracing::error!("the worker panicked; starting it again");
            sleep(IDLE_TICK).await;
        }
    };
    on_behalf_of(group.namespace().unwrap_or_default(), work.instrument(span)).await;
}

struct Worker<'a> {
    operator: &'a Operator,
    latest: &'a watch::Sender<Latest>,
    namespace: Namespace,
    owner: Owner,
    identity: Identity,
    sources: Sources,
    memory: Memory,
    series: GroupSeries,
    viewers: Requests,
    /// A deleted resource's status, which has nowhere else to live.
    last_status: Option<Status>,
    status_written: Instant,
    /// In the queue for writing figures to status.
    place: Place,
    known_deleted: bool,
    dry_run: DryRun,
    history: History,
    budget: Budget,
    target: Target,
    claim: Claim,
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
            sources: Sources::default(),
            memory: Memory::new(Timestamp::now()),
            series: operator.metrics.group(&namespace, &name, group.spec.group_id(&name)),
            viewers: operator.viewers.open(&uid),
            namespace: Namespace { client: operator.client.clone(), name: namespace.clone() },
            owner: (namespace, uid),
            last_status: None,
            status_written: Instant::now(),
            place: Place::default(),
            known_deleted: false,
            dry_run: DryRun::default(),
            history: History::default(),
            budget: Budget::default(),
            target: Target::default(),
            claim: operator.rivals.claim(group),
            published_failures: HashMap::new(),
        }
    }

    async fn run(mut self, shutdown: &CancellationToken) {
        let mut resource = self.latest.subscribe();
        let pods = self.operator.pods.changes(&self.owner);
        while !shutdown.is_cancelled() {
            let (latest, started) = (resource.borrow_and_update().clone(), Instant::now());
            // Boxed, so that a worker at rest does not hold the room for a pass.
            let outcome = Box::pin(self.pass(&latest)).await;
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
            let due = tokio::time::Instant::now() + self.place.wait().map_or(tick, |wait| wait.min(tick));
            while let Some(viewer) = tokio::select! {
                () = shutdown.cancelled() => None,
                _ = resource.changed() => None,
                () = pods.notified() => None,
                () = self.sources.changed() => None,
                () = sleep_until(due) => None,
                viewer = self.viewers.waiting.next() => viewer,
            } {
                let (pods, Source { reading, problem, .. }) = (self.operator.pods.of(&self.owner), &self.sources.own);
                viewer.send(self.memory.view(&pods, reading.as_deref(), problem.as_ref(), Timestamp::now())).ok();
            }
            sleep(GATHER).await;
        }
    }

    async fn pass(&mut self, latest: &Latest) -> Result<Pace, Error> {
        let group = &*latest.group;
        if latest.deleted && self.operator.options.selector.is_some() && !self.known_deleted {
            if self.namespace.still_has(group).await? {
                tracing::info!("the resource no longer matches the selector; leaving it as it is");
                return Ok(Pace::Finished);
            }
            self.known_deleted = true;
        }
        let deleted = latest.deleted || group.metadata.deletion_timestamp.is_some();
        let stored = self.last_status.clone().or_else(|| group.status.clone()).unwrap_or_default();
        let revision = group.spec.revision();
        let operator = self.operator;
        self.sources.refresh(group, deleted, operator, &self.namespace).await;
        let last_reading = self.sources.own.reading.clone();
        let cluster = last_reading.as_ref().and_then(|reading| reading.cluster_id.as_deref());
        let rival = operator.rivals.of(&mut self.claim, group, cluster, deleted);
        if stored.observed_generation != group.metadata.generation {
            self.memory.spec_changed();
        }
        let good = plan::stable_revision(&stored, &operator.pods.of(&self.owner));
        let mut failures = Vec::new();
        if !deleted {
            let members = last_reading.as_ref().map(|reading| reading.members.len());
            self.target.refresh(&self.namespace, group.spec.workload_ref.as_ref(), members, &operator.rereads).await;
        }
        let was_frozen = operator.freeze();
        if !deleted && was_frozen.is_none() {
            failures = self.keep_objects(group, revision.as_deref(), good.as_deref()).await?;
        }
        let mould = Mould { group, spec: &group.spec, identity: &self.identity, gate: &operator.options.gate };
        if !deleted {
            self.dry_run.refresh(&self.namespace, mould, revision.as_deref(), &operator.pods.of(&self.owner)).await;
        }
        let fallback = self.history.fallback(group, good.as_deref());
        let (pods, additional_groups) = (self.observe_pods(&stored).await?, self.sources.additional());
        let mut orphans = operator.pods.of(&orphanage(self.namespace.name.clone(), &group.name_any()));
        orphans.retain(|pod| pod.life != Life::Disowned && self.identity.of_predecessor(&pod.name).is_some());
        let force = group.annotations().get(api::FORCE_ANNOTATION).map(String::as_str);
        // Again, since the calls above may have waited long.
        let freeze = was_frozen.or_else(|| operator.freeze());
        let observation = Observation {
            identity: &self.identity,
            spec: &group.spec,
            status: &stored,
            revision: revision.as_deref(),
            fallback: fallback.as_ref().map(|(revision, spec)| Fallback { revision, handover: spec.handover() }),
            force,
            forced: stored.is_forced(force, revision.as_deref()),
            deleted,
            pods: &pods,
            orphans: &orphans,
            reading: self.sources.own.reading.as_deref(),
            kafka_problem: self.sources.own.problem.as_ref(),
            additional_groups: &additional_groups,
            replicas_manager: latest.replicas_manager.as_deref(),
            workload: self.target.workload(),
            rival: rival.as_ref(),
            freeze: freeze.as_ref(),
            refusal: self.sources.invalid.as_ref().or(self.dry_run.refusal.as_ref()).or(self.target.problem.as_ref()),
        };
        let now = Timestamp::now();
        let mut decide = || plan::plan(&observation, &mut self.memory, now);
        let plan = if pods.len() > MANY_PODS { tokio::task::block_in_place(decide) } else { decide() };
        let status =
            render::status(&group.name_any(), group.metadata.generation.unwrap_or(0), &observation, &plan, now);
        let status = Status { operator: Some(operator.address()), ..status };
        self.memory.offer_turn_to_replace(|| operator.replacements.grants_now());
        let last_change = status.progressed_at.map(|at| plan.seats.iter().map(|seat| seat.since).fold(at, Ord::max));
        let busy = last_change.is_some_and(|at| !passed(at, HURRY_FOR, now));
        self.sources.set_cadence(if busy && !plan.seats.is_empty() { Cadence::Hurried } else { plan.advice.cadence });

        let mut notes = failures;
        if deleted {
            self.series.hide();
            self.last_status = Some(status);
        } else {
            self.series.show(
                &status,
                observation.fresh_reading(now),
                plan.advice.arrival_rate,
                self.memory.rebalances(),
            );
            let is_due =
                |patience| self.status_written.elapsed() >= patience && operator.figure_writes.grants(&mut self.place);
            if patience_with(&stored, &status, &plan).is_none_or(is_due) {
                if let Err(error) = self.store(group, status, &plan).await {
                    // That undoes the plan, but not what was seen.
                    self.publish(group, plan.notes.into_iter().filter(|note| note.reason.is_diagnosis()).collect())
                        .await;
                    return Err(error);
                }
                self.status_written = Instant::now();
            }
            notes.extend(plan.notes);
        }
        if !plan.actions.is_empty() {
            let actor = Actor {
                operator,
                namespace: &self.namespace,
                mould,
                fallback: fallback.as_ref(),
                kafka: &self.sources,
            };
            notes.extend(actor.perform(&plan.actions, &mut self.memory).await);
        }
        if let Some(rescale) = plan.rescale {
            notes.extend(self.rescale(rescale).await);
        }
        self.publish(group, notes).await;
        Ok(match (deleted && plan.seats.is_empty(), busy) {
            (true, _) => Pace::Finished,
            (_, true) => Pace::Busy,
            _ => Pace::Idle,
        })
    }

    /// The revisions and the disruption budget. Returns the Events for what was refused; pods are not held up by that.
    async fn keep_objects(
        &mut self,
        group: &ConsumerGroup,
        revision: Option<&str>,
        good: Option<&str>,
    ) -> Result<Vec<Note>, Error> {
        let mut failures = Vec::new();
        if let Some(revision) = revision {
            match self.history.refresh(&self.namespace.api(), group, &self.identity, revision, good).await {
                Err(error) if error.is_refusal() => failures.push(format!("Cannot keep the revision history: {error}")),
                outcome => outcome?,
            }
        }
        failures.extend(self.budget.refresh(&self.namespace.api(), group, &self.operator.rereads).await.err());
        Ok(failures.into_iter().map(failure).collect())
    }

    /// A pod that the cache has never seen may just be new to it, so only the API server can call it missing.
    async fn observe_pods(&self, status: &Status) -> Result<Vec<plan::Pod>, Error> {
        let cached = self.operator.pods.of(&self.owner);
        let holders = status.seats.iter().filter(|seat| seat.may_have_pod()).map(|seat| &seat.pod);
        let successors = status.seats.iter().filter_map(|seat| seat.successor.as_ref()).filter(|next| next.requested);
        let expected = holders.chain(successors.map(|successor| &successor.pod));
        for name in
            expected.filter(|name| cached.binary_search_by(|pod| pod.name.cmp(name)).is_err()).collect::<Vec<_>>()
        {
            self.namespace.pod(name).await?.inspect(|pod| self.operator.pods.record(pod, false));
        }
        Ok(self.operator.pods.of(&self.owner))
    }

    async fn rescale(&mut self, Rescale { step, note }: Rescale) -> Option<Note> {
        let outcome = self.target.write(step.to).await;
        self.operator.metrics.action("scale", outcome.is_ok());
        match outcome {
            Ok(written) => written.then(|| {
                self.memory.rescaled(step.to);
                note
            }),
            Err(error) => Some(failure(format!("Cannot set the workload's replicas: {error}"))),
        }
    }

    /// Fails if the resource has changed since it was observed, which is what makes the plan's actions safe.
    async fn store(&self, group: &ConsumerGroup, status: Status, plan: &Plan) -> Result<(), Error> {
        let mut update = ConsumerGroup { status: Some(status.clone().with_seats_packed()), ..group.clone() };
        if let Some(replicas) = plan.set_replicas {
            update.metadata.resource_version = self.namespace.write_replicas(group, replicas).await?;
        }
        let mut written = self.namespace.write_status(&update).await?;
        let is_packed = |group: &ConsumerGroup| group.status.as_ref().is_some_and(|it| it.packed_seats.is_some());
        // A CRD of an earlier release drops the field.
        if is_packed(&update) && !is_packed(&written) {
            written = self.namespace.write_status(&ConsumerGroup { status: Some(status), ..written }).await?;
        }
        offer(self.latest, written);
        Ok(())
    }

    async fn publish(&mut self, group: &ConsumerGroup, mut notes: Vec<Note>) {
        self.published_failures.retain(|_, at| at.elapsed() < REPEAT_FAILURE_EVENT);
        notes.retain(|note| {
            let repeats = note.reason == Reason::ActionFailed && self.published_failures.contains_key(&note.message);
            if note.reason == Reason::ActionFailed && !repeats {
                self.published_failures.insert(note.message.clone(), Instant::now());
            }
            !repeats
        });
        let identity = &self.operator.options.identity;
        notes.iter().for_each(|note| tracing::info!(reason = ?note.reason, "{}", note.message));
        join_all(notes.iter().map(|note| self.namespace.publish(group.object_ref(&()), note, identity))).await;
    }
}

/// How long after the last write this one may join the queue. `None` if it cannot wait.
fn patience_with(stored: &Status, status: &Status, plan: &Plan) -> Option<Duration> {
    let acts = !plan.actions.is_empty() || plan.set_replicas.is_some() || plan.rescale.is_some();
    match status.change_from(stored) {
        _ if acts => None,
        Change::News => None,
        Change::Membership => Some(Duration::ZERO),
        Change::Figures => Some(LAG_IN_STATUS_EVERY),
        Change::None => Some(Duration::MAX),
    }
}
