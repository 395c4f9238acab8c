//! One resource's loop. Each pass gathers the inputs, takes a step, writes the status and acts.

use std::{
    borrow::Cow,
    panic::AssertUnwindSafe,
    sync::Arc,
    time::{Duration, Instant},
};

use futures::{FutureExt, StreamExt, future::join_all};
use jiff::Timestamp;
use k8s_openapi::api::apps::v1::ControllerRevision;
use kube::{Resource, ResourceExt};
use tokio::{
    sync::watch,
    time::{sleep, sleep_until},
};
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use super::{
    actions::Actor,
    admission::DryRun,
    budget::Budget,
    claims::RetentionCheck,
    events::PodEvents,
    history::History,
    kubernetes::{Error, Namespace, list_of},
    operator::Operator,
    peers::Registration,
    pods::{Owner, ownerless},
    rate_limits::on_behalf_of,
    references::{Resolved, Resolver},
    sidecar_calls::SidecarCalls,
    source::{Source, Sources},
    store::{Latest, Store},
    survey::Survey,
    watches,
    workload::WorkloadScale,
};
use crate::{
    api::{ConsumerGroup, Identity, Problem, Spec, Status, TargetRevision},
    clock,
    plan::{self, Note, Pod, Rescale, ResetRequest, SuccessorEvents},
    render::PodInputs,
    step::{
        self, BUSY_INTERVAL, Inputs, Memory, Step, disruption_budget, failure,
        references::ScaleToZero,
        revisions::InUse,
        rivals::{Rival, Rivals, ScaleTarget},
    },
    telemetry::{GroupSeries, PartitionSample, Requests},
};

/// A pass starts this long after a change, so that changes that come together are handled together.
const DEBOUNCE: Duration = Duration::from_millis(10);
/// A step for more pods takes long enough to keep other groups waiting for the thread.
const MANY_PODS: usize = 500;
const RESTART_AFTER_PANIC: Duration = Duration::from_secs(10);

pub fn run(
    operator: Arc<Operator>,
    latest: watch::Sender<Latest>,
    shutdown: CancellationToken,
) -> impl Future<Output = ()> {
    let (namespace, name) = watches::key(&*latest.borrow().group);
    let span = tracing::error_span!("group", namespace, resource = name);
    let work = async move {
        // A bug that one resource provokes must not leave it, or any other, unattended.
        while AssertUnwindSafe(Worker::new(&operator, &latest).run(&shutdown)).catch_unwind().await.is_err() {
            tracing::error!("the worker panicked; starting it again");
            sleep(RESTART_AFTER_PANIC).await;
        }
    };
    on_behalf_of(namespace, work.instrument(span))
}

struct Worker<'a> {
    operator: &'a Arc<Operator>,
    latest: &'a watch::Sender<Latest>,
    namespace: Namespace,
    owner: Owner,
    identity: Identity,
    memory: Box<Memory>,
    known_deleted: bool,
    may_replace_pod: bool,
    series: GroupSeries,
    viewers: Requests,
    // Each of these reads or writes one kind of thing, and remembers when it last did.
    store: Store,
    resolver: Resolver,
    history: History,
    budget: Budget,
    claims: RetentionCheck,
    sources: Sources,
    workload: WorkloadScale,
    dry_run: DryRun,
    peers: Registration<'a>,
    pod_events: PodEvents,
    /// `None` until the resource has had a pod.
    sidecar_calls: Option<Box<SidecarCalls>>,
    survey: Survey,
}

/// What one pass has read. `step::Inputs` describes the fields.
struct Gathered<'a> {
    latest: &'a Latest,
    stored: Cow<'a, Status>,
    deleted: bool,
    resolved: Resolved<'a>,
    fallback: Option<(String, Spec)>,
    /// Whether the revisions, the disruption budget and the claims are looked after in this pass.
    checks_objects: bool,
    revisions: Option<Vec<ControllerRevision>>,
    pods: Vec<Pod>,
    successor_events: SuccessorEvents,
    rivals: Rivals,
    resets: Option<Vec<ResetRequest>>,
    freeze: Option<Problem>,
}

impl<'a> Worker<'a> {
    /// It is boxed, since a future that took it by value would hold the memory for it twice.
    fn new(operator: &'a Arc<Operator>, latest: &'a watch::Sender<Latest>) -> Box<Self> {
        let group = &*latest.borrow().group.clone();
        let ((namespace, name), uid) = (watches::key(group), group.uid().unwrap_or_default());
        Box::new(Self {
            operator,
            latest,
            identity: Identity::new(&name, &uid),
            memory: Box::new(Memory::new(clock::now())),
            known_deleted: false,
            may_replace_pod: false,
            series: operator.metrics.groups.series(&namespace, &name, group.spec.group_id(&name)),
            viewers: operator.viewers.open(&uid),
            namespace: operator.namespace(namespace.clone()),
            owner: (namespace, uid),
            store: Store::default(),
            resolver: Resolver::default(),
            history: History::default(),
            budget: Budget::default(),
            claims: RetentionCheck::default(),
            sources: Sources::default(),
            workload: WorkloadScale::default(),
            dry_run: DryRun::default(),
            peers: operator.peers.register(group),
            pod_events: PodEvents::default(),
            sidecar_calls: None,
            survey: Survey::default(),
        })
    }

    async fn run(mut self: Box<Self>, shutdown: &CancellationToken) {
        let mut resource = self.latest.subscribe();
        let pods = self.operator.pods.changes(&self.owner);
        while !shutdown.is_cancelled() {
            let (latest, started) = (resource.borrow_and_update().clone(), Instant::now());
            let under_way = self.operator.health.pass();
            // The pass is boxed, so that a worker at rest does not hold the memory for one.
            let outcome = self.pass(&latest).boxed().await;
            drop(under_way);
            self.operator.metrics.pass(started.elapsed(), outcome.as_ref().err().is_none_or(Error::is_stale));
            let interval = match outcome {
                Ok(None) => return,
                Ok(Some(interval)) => interval,
                Err(error) if error.is_stale() => BUSY_INTERVAL,
                Err(error) => {
                    tracing::warn!(%error, "pass failed");
                    shutdown.run_until_cancelled(sleep(BUSY_INTERVAL)).await;
                    BUSY_INTERVAL
                }
            };
            let due = tokio::time::Instant::now() + self.store.wait().map_or(interval, |wait| wait.min(interval));
            while let Some(viewer) = tokio::select! {
                () = shutdown.cancelled() => None,
                _ = resource.changed() => None,
                () = pods.notified() => None,
                () = self.sources.changed() => None,
                () = self.resolver.changed() => None,
                () = sleep_until(due) => None,
                Some(viewer) = self.viewers.next() => Some(viewer),
            } {
                let (pods, Source { snapshot, problem, .. }) = (self.operator.pods.of(&self.owner), &self.sources.own);
                viewer.send(self.memory.plan.view(&pods, snapshot.as_deref(), problem.as_ref(), clock::now())).ok();
            }
            sleep(DEBOUNCE).await;
        }
    }

    /// Returns the longest wait before the next pass, or `None` if the worker's job is over.
    async fn pass(&mut self, latest: &Latest) -> Result<Option<Duration>, Error> {
        if self.has_left_selector(latest).await? {
            tracing::info!("the resource no longer matches the selector; leaving it as it is");
            return Ok(None);
        }
        let mut events = Vec::new();
        let gathered = self.gather(latest, &mut events).await?;
        let now = clock::now();
        let mut step = self.step(&gathered, now);
        if let Err(error) = self.write(&gathered, &mut step, now, &mut events).await {
            self.publish(&latest.group, &step.events_if_not_stored()).await;
            return Err(error);
        }
        self.act(&gathered, &step, events).await;
        Ok(step.next_step_in)
    }

    async fn has_left_selector(&mut self, latest: &Latest) -> Result<bool, Error> {
        if !latest.deleted || self.known_deleted || self.operator.options.selector.is_none() {
            return Ok(false);
        }
        self.known_deleted = !self.namespace.still_has(&latest.group).await?;
        Ok(!self.known_deleted)
    }

    /// Reads what the step needs, and changes nothing in the cluster. A failure that need not hold up the pods goes into
    /// `events`.
    async fn gather<'g>(&mut self, latest: &'g Latest, events: &mut Vec<Note>) -> Result<Gathered<'g>, Error> {
        let (operator, given) = (self.operator, &*latest.group);
        let (stored, deleted) =
            (self.store.status(given), latest.deleted || given.metadata.deletion_timestamp.is_some());
        // A new leader's first reading of Kafka may take seconds, and the other resources must not do without this.
        self.peers.publish(&self.memory.pods_of.link(&given.spec, &stored, deleted, clock::now()));
        let resolved = self.resolver.resolve(given, &stored, &self.namespace, operator).await?;
        let (group, revision) = (&*resolved.group, resolved.revision.as_deref());
        // Without status, the seats are rebuilt from the pods. If the watch were behind, an id could be given out twice.
        if stored.next_seat.is_none() && revision.is_some() {
            self.list_pods(group).await?;
        }
        let stable = plan::stable_revision(&stored, &operator.pods.of(&self.owner));

        let freeze = operator.freeze();
        let checks_objects = !deleted && freeze.is_none() && resolved.references.missing.is_none();
        let mut revisions = None;
        if checks_objects {
            if let Some(present) = revision {
                let in_use = InUse::new(present, stable.clone(), &stored);
                let listed = self.history.refresh(&self.namespace.api(), group, in_use).await;
                revisions = unless_refused(listed, events)?.flatten();
            }
            let budget = self.budget.refresh(&self.namespace.api(), group, &stored, &operator.polls).await;
            events.extend(budget.err().map(budget_failure));
            events.extend(self.claims.refresh(&self.namespace, group, &stored).await.err().map(retention_failure));
        }
        // Status holds the next seat number also during a freeze, and after the template has been removed.
        let may_have_had_pods = revision.is_some() || group.metadata.generation > Some(1);
        if !deleted && may_have_had_pods && stored.next_seat.or(self.history.first_unused_seat).is_none() {
            unless_refused(self.history.read(&self.namespace.api(), group).await, events)?;
        }

        let fallback = self.history.fallback(group, stable.as_deref());
        let target = TargetRevision::of(group, resolved.revision.clone(), &stored, fallback.clone());
        let rivals = self.gather_for_target(&target, deleted).await;
        drop(target);
        let kafka = self.sources.watch(None).zip(self.sources.own.snapshot.as_deref());
        let resets = operator.resets.of(&self.namespace.name, self.identity.name(), kafka).await;
        self.survey.refresh(&self.namespace, group, &stored, &self.sources).await;
        let pods = self.gather_pods(group, &stored).await?;
        let successor_events = self.pod_events.read(&self.namespace, &pods).await;
        // The calls above may have taken long, so a freeze may have begun since.
        let freeze = freeze.or_else(|| operator.freeze());
        let checks_objects = checks_objects && freeze.is_none();
        Ok(Gathered {
            latest,
            stored,
            deleted,
            resolved,
            fallback,
            checks_objects,
            revisions,
            pods,
            successor_events,
            rivals,
            resets,
            freeze,
        })
    }

    /// Reads what depends on the spec that the pods are to run, which in a rollback is that of the stable revision.
    async fn gather_for_target(&mut self, target: &TargetRevision<'_>, deleted: bool) -> Rivals {
        let (operator, group) = (self.operator, &*target.group);
        self.sources.refresh(group, deleted, target.is_rollback, operator, &self.namespace).await;
        let Source { snapshot, servers, .. } = &self.sources.own;
        let targets = ScaleTarget::all_of(group, servers.as_deref(), snapshot.as_deref(), deleted);
        let rivals = self.peers.rivals(Rival::of(group, snapshot.as_ref()), targets);
        if !deleted {
            let members = snapshot.as_ref().map(|snapshot| snapshot.members.len());
            self.workload.refresh(&self.namespace, group.spec.workload_ref.as_ref(), members, &operator.polls).await;
            let (pod_inputs, pods) = (pod_inputs(operator, &self.identity, group), operator.pods.of(&self.owner));
            self.dry_run
                .refresh(&self.namespace, pod_inputs, target.revision.as_deref(), &pods, &operator.limit_ranges)
                .await;
        }
        rivals
    }

    /// A pod that the cache has never seen may just be too new for it, so only the API server can call it missing.
    async fn gather_pods(&mut self, group: &ConsumerGroup, stored: &Status) -> Result<Vec<Pod>, Error> {
        let (cached, snapshot) = (self.operator.pods.of(&self.owner), self.sources.own.snapshot.as_deref());
        if step::needs_pod_list(&self.identity, stored, &cached, snapshot, self.memory.pods_listed, clock::now()) {
            self.list_pods(group).await?;
        }
        let is_unseen = |name: &&String| cached.binary_search_by(|pod| pod.name.cmp(name)).is_err();
        for name in step::expected_pods(stored).filter(is_unseen).collect::<Vec<_>>() {
            self.namespace.pod(name).await?.inspect(|pod| self.operator.pods.record(pod, false));
        }
        Ok(self.operator.pods.of(&self.owner))
    }

    async fn list_pods(&mut self, group: &ConsumerGroup) -> Result<(), Error> {
        let (started, now) = (Instant::now(), clock::now());
        self.operator.pods.catch_up(&self.owner, &list_of(&self.namespace.api(), group).await?, started);
        self.memory.pods_listed = Some(now);
        Ok(())
    }

    /// Takes the step, and passes on those of its results that need no stored status.
    fn step(&mut self, gathered: &Gathered, now: Timestamp) -> Step {
        let (operator, Gathered { resolved, pods, .. }) = (self.operator, gathered);
        let has_lost_node =
            pods.iter().any(|pod| pod.cut_off.or(pod.sidecar_state.silent).is_some_and(|since| since <= now));
        let inputs = Inputs {
            identity: &self.identity,
            group: &resolved.group,
            stored: &gathered.stored,
            deleted: gathered.deleted,
            revision: resolved.revision.as_deref(),
            fallback: gathered.fallback.as_ref(),
            references: resolved.references.clone(),
            replicas_manager: gathered.latest.replicas_manager.as_deref(),
            pods,
            ownerless_pods: &operator.pods.of(&ownerless(self.namespace.name.clone(), &resolved.group.name_any())),
            successor_events: gathered.successor_events,
            // This looks at every pod of the fleet, so it is worked out only when it can matter.
            most_nodes_are_lost: has_lost_node && operator.pods.most_nodes_are_lost(),
            dry_run_problem: self.dry_run.refusal.as_ref(),
            snapshot: self.sources.own.snapshot.as_deref(),
            kafka_problem: self.sources.own.problem.as_ref(),
            invalid_spec: self.sources.invalid.as_ref(),
            additional_groups: &self.sources.additional(),
            workload: self.workload.workload(),
            workload_selector: self.workload.selector(),
            workload_problem: self.workload.problem(),
            shared_pods: self.peers.shared_pods(),
            needs_of_others: &self.peers.needs_of_others(),
            rivals: gathered.rivals.clone(),
            rival_budgets: &self.budget.rivals,
            resets: gathered.resets.as_deref(),
            joined_groups: self.survey.found(),
            revisions: gathered.revisions.as_deref(),
            budget: self.budget.to_check(),
            claims: self.claims.to_check(),
            first_unused_seat: self.history.first_unused_seat.unwrap_or(0),
            may_replace_pod: self.may_replace_pod,
            freeze: gathered.freeze.as_ref(),
            sidecar_image: &operator.options.sidecars.image,
            operator: Some(&operator.address()),
        };
        let mut decide = || step::step(&inputs, &mut self.memory, now);
        let step = if pods.len() > MANY_PODS { tokio::task::block_in_place(decide) } else { decide() };

        let snapshot = self.sources.own.snapshot.as_deref();
        if !pods.is_empty() || self.sidecar_calls.is_some() {
            let calls = self.sidecar_calls.get_or_insert_default();
            calls.follow(operator, &self.owner, pods, snapshot, &step.plan.holds, &step.plan.steering);
        }
        self.peers.publish(&step.pods_of);
        self.sources.set_cadence(step.cadence);
        self.may_replace_pod = step.plan.wants_to_replace_pod && operator.replacements.try_acquire();
        if gathered.deleted {
            self.series.hide();
        } else {
            let plan = &self.memory.plan;
            let fresh = if step.snapshot_is_fresh { self.sources.own.snapshot.clone() } else { None };
            let partitions =
                fresh.map(|snapshot| PartitionSample { figures: plan.partition_figures(&snapshot), snapshot });
            self.series.show(&step.status, partitions, step.plan.advice.arrival_rate, plan.rebalances());
        }
        step
    }

    /// Stores the step's status, if that is due. After an error, none of the step's effects may be carried out.
    ///
    /// Two writes come before the status, because they are what the operator recovers from if the status is lost or the
    /// rollout fails: the ControllerRevision, and the reservation of the seat numbers. Both only add to a record, so
    /// they do no harm if the status write then fails.
    async fn write(
        &mut self,
        gathered: &Gathered<'_>,
        step: &mut Step,
        now: Timestamp,
        events: &mut Vec<Note>,
    ) -> Result<(), Error> {
        let (group, next_seat) = (&*gathered.latest.group, step.plan.next_seat);
        if gathered.checks_objects && gathered.revisions.is_some() {
            let api = self.namespace.api();
            unless_refused(Box::pin(self.history.record(&api, step.record_revision.as_ref())).await, events)?;
        }
        if gathered.deleted {
            self.store.keep_for_deleted(step.status.clone());
        }
        if !self.store.is_due(step.write, &self.operator.figure_writes, &self.operator.unread_writes) {
            step.commit_without_write(&mut self.memory);
            return Ok(());
        }
        unless_refused(self.history.reserve(&self.namespace.api(), group, next_seat).await, events)?;
        // The write is boxed, since most passes write nothing and it would double their size.
        let write =
            self.store.write(&self.namespace, self.latest, group, step.status.clone(), step.plan.set_replicas, now);
        let outcome = Box::pin(write).await;
        // Unless the write certainly failed, its seat numbers may be in use.
        if !outcome.as_ref().is_err_and(Error::is_stale) {
            self.history.first_unused_seat = self.history.first_unused_seat.map(|first| first.max(next_seat));
        }
        outcome.map(|()| step.commit(&mut self.memory, Some(clock::now())))
    }

    /// Carries out the step's effects, and publishes its Events with those that the outcomes call for.
    async fn act(&mut self, gathered: &Gathered<'_>, step: &Step, mut events: Vec<Note>) {
        let (effects, Resolved { group, revision, .. }) = (&step.effects, &gathered.resolved);
        events.extend(step.events.iter().cloned());
        if gathered.checks_objects {
            if gathered.revisions.is_some() {
                let pruned = self.history.prune(&self.namespace.api(), &effects.delete_revisions).await;
                events.extend(pruned.err().filter(Error::is_lasting).map(history_failure));
            }
            let applied = self.budget.apply(&self.namespace.api(), effects.budget.as_ref()).await;
            events.extend(applied.err().map(budget_failure));
            events
                .extend(self.claims.apply(&self.namespace, &effects.update_claims).await.err().map(retention_failure));
        }
        if let Some(scale_to_zero) = &effects.scale_to_zero {
            events.extend(self.scale_to_zero(scale_to_zero).await);
        }
        if !effects.actions.is_empty() {
            let target =
                Box::new(TargetRevision::of(group, revision.clone(), &gathered.stored, gathered.fallback.clone()));
            let actor = Actor {
                operator: self.operator,
                namespace: &self.namespace,
                owner: &self.owner,
                pod_inputs: pod_inputs(self.operator, &self.identity, &target.group),
                fallback: target.fallback.as_ref(),
                kafka: &self.sources,
                plan: &step.plan,
            };
            events.extend(Box::pin(actor.perform(&effects.actions, &mut self.memory.plan)).await);
        }
        match &effects.rescale {
            Some(rescale) => events.extend(self.rescale(rescale).await),
            None => self.workload.needs_no_write(),
        }
        for answer in &effects.reset_answers {
            let error =
                Box::pin(self.operator.resets.answer(&self.namespace, answer)).await.err().filter(|it| !it.is_stale());
            events.extend(
                error.map(|error| failure(format!("Cannot write the status of OffsetReset {}: {error}", answer.name))),
            );
        }
        let events = self.memory.warnings.without_repeats(events, clock::now());
        self.publish(group, &events).await;
    }

    async fn scale_to_zero(&mut self, effect: &ScaleToZero) -> Option<Note> {
        let name = &effect.deployment;
        match self.resolver.scale_to_zero(&self.namespace, name).await {
            Ok(()) => {
                self.memory.scaled_to_zero = Some(name.clone());
                Some(effect.event())
            }
            Err(error) if error.is_stale() => None,
            Err(error) => Some(failure(format!("Cannot scale Deployment {name} to zero: {error}"))),
        }
    }

    async fn rescale(&mut self, Rescale { step, note }: &Rescale) -> Option<Note> {
        let outcome = self.workload.write(&self.namespace, step.to).await;
        self.operator.metrics.action("scale", outcome.is_ok());
        match outcome {
            Ok(true) => {
                self.memory.plan.rescaled(step.to);
                Some(note.clone())
            }
            Ok(false) => None,
            Err(error) => Some(failure(format!("Cannot set the workload's replicas: {error}"))),
        }
    }

    async fn publish(&self, group: &ConsumerGroup, events: &[Note]) {
        events.iter().for_each(|event| tracing::info!(reason = ?event.reason, "{}", event.message));
        let identity = &self.operator.options.identity;
        join_all(events.iter().map(|event| self.namespace.publish(group.object_ref(&()), event, identity))).await;
    }
}

fn pod_inputs<'a>(operator: &'a Operator, identity: &'a Identity, group: &'a ConsumerGroup) -> PodInputs<'a> {
    let sidecars = &operator.options.sidecars;
    PodInputs { group, spec: &group.spec, identity, sidecars, sidecar_image: &sidecars.image, limit_ranges: &[] }
}

/// If the API server refuses access to the revisions for good, that becomes an Event and holds up no pod. Any other
/// error fails the pass.
fn unless_refused<T>(outcome: Result<T, Error>, events: &mut Vec<Note>) -> Result<Option<T>, Error> {
    match outcome {
        Err(error) if error.is_lasting() => {
            events.push(history_failure(error));
            Ok(None)
        }
        outcome => outcome.map(Some),
    }
}

fn history_failure(error: Error) -> Note {
    failure(format!("Cannot keep the revision history: {error}"))
}

fn budget_failure(error: Error) -> Note {
    disruption_budget::failure(&error.to_string())
}

fn retention_failure(error: Error) -> Note {
    failure(format!("Cannot apply the claims' retention policy: {error}"))
}
