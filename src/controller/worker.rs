//! One resource's loop: observe, plan, store the seats, act.

use std::{
    panic::AssertUnwindSafe,
    sync::Arc,
    time::{Duration, Instant},
};

use futures::{FutureExt, StreamExt};
use kube::ResourceExt;
use tokio::{
    sync::watch,
    time::{sleep, sleep_until},
};
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use super::{
    actions::Actor,
    budget::Budget,
    claims::Retainer,
    dry_run::DryRun,
    events::{Events, failure, newly_stalled},
    guests::Part,
    handovers::Handovers,
    history::History,
    kubernetes::{Error, Namespace},
    latest::Latest,
    limit_ranges,
    operator::Operator,
    pod_events::PodEvents,
    pods::{Owner, orphanage},
    reachability::Reachability,
    relays::Relays,
    rivals::{Claim, InKafka},
    source::{Source, Sources},
    store::Store,
    template::Template,
    turns::on_behalf_of,
    workload::Target,
};
use crate::{
    api::{self, ConsumerGroup, Course, Identity, Mode, Phase, Status},
    clock,
    group::snapshot::Cadence,
    plan::{self, Fallback, Life, Memory, Note, Observation, Rescale},
    render::{self, Mould},
    telemetry::{GroupSeries, Requests},
};

/// Lets changes that come together be planned together.
const GATHER: Duration = Duration::from_millis(10);
/// A plan for more takes long enough to keep other groups waiting for the thread.
const MANY_PODS: usize = 500;
const BUSY_TICK: Duration = Duration::from_secs(1);
const IDLE_TICK: Duration = Duration::from_secs(10);

pub fn run(
    operator: Arc<Operator>,
    latest: watch::Sender<Latest>,
    shutdown: CancellationToken,
) -> impl Future<Output = ()> {
    let (namespace, name) = {
        let group = &latest.borrow().group;
        (group.namespace().unwrap_or_default(), group.name_any())
    };
    let span = tracing::error_span!("group", namespace, resource = name);
    let work = async move {
        // A bug that one resource provokes must not leave it, or any other, unattended.
        while AssertUnwindSafe(Worker::new(&operator, &latest).run(&shutdown)).catch_unwind().await.is_err() {
            tracing::error!("the worker panicked; starting it again");
            sleep(IDLE_TICK).await;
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
    sources: Sources,
    memory: Memory,
    series: GroupSeries,
    viewers: Requests,
    store: Store,
    known_deleted: bool,
    has_turn: bool,
    dry_run: DryRun,
    history: History,
    budget: Budget,
    target: Target,
    template: Template,
    claim: Claim,
    part: Part,
    retainer: Retainer,
    events: Events,
    pod_events: PodEvents,
    reachability: Reachability,
    relays: Relays,
    handovers: Handovers,
}

enum Pace {
    Busy,
    Idle,
    Finished,
}

impl<'a> Worker<'a> {
    fn new(operator: &'a Arc<Operator>, latest: &'a watch::Sender<Latest>) -> Box<Self> {
        let group = &*latest.borrow().group.clone();
        let (namespace, name, uid) =
            (group.namespace().unwrap_or_default(), group.name_any(), group.uid().unwrap_or_default());
        // A future that took it by value would hold the room for it twice.
        Box::new(Self {
            operator,
            latest,
            identity: Identity::new(&name, &uid),
            sources: Sources::default(),
            memory: Memory::new(clock::now()),
            series: operator.metrics.group(&namespace, &name, group.spec.group_id(&name)),
            viewers: operator.viewers.open(&uid),
            namespace: Namespace { client: operator.client.clone(), name: namespace.clone() },
            owner: (namespace, uid),
            store: Store::new(),
            has_turn: false,
            known_deleted: false,
            dry_run: DryRun::default(),
            history: History::default(),
            budget: Budget::default(),
            target: Target::default(),
            template: Template::default(),
            claim: operator.rivals.claim(group),
            part: Part::new(&operator.hosts, group),
            retainer: Retainer::default(),
            events: Events::default(),
            pod_events: PodEvents::default(),
            reachability: Reachability::default(),
            relays: Relays::default(),
            handovers: Handovers::default(),
        })
    }

    async fn run(mut self: Box<Self>, shutdown: &CancellationToken) {
        let mut resource = self.latest.subscribe();
        let pods = self.operator.pods.changes(&self.owner);
        while !shutdown.is_cancelled() {
            let (latest, started) = (resource.borrow_and_update().clone(), Instant::now());
            // Boxed, so that a worker at rest does not hold the room for a pass.
            let under_way = self.operator.health.pass();
            let outcome = self.pass(&latest).boxed().await;
            drop(under_way);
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
            let due = tokio::time::Instant::now() + self.store.wait().map_or(tick, |wait| wait.min(tick));
            while let Some(viewer) = tokio::select! {
                () = shutdown.cancelled() => None,
                _ = resource.changed() => None,
                () = pods.notified() => None,
                () = self.sources.changed() => None,
                () = self.template.changed() => None,
                () = sleep_until(due) => None,
                viewer = self.viewers.waiting.next() => viewer,
            } {
                let (pods, Source { snapshot, problem, .. }) = (self.operator.pods.of(&self.owner), &self.sources.own);
                viewer.send(self.memory.view(&pods, snapshot.as_deref(), problem.as_ref(), clock::now())).ok();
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
        let (stored, operator) = (self.store.status(group), self.operator);
        self.part.publish(group, &stored, deleted);
        let completed = self.template.complete(group, &stored, &self.namespace, operator).await?;
        let (given, group) = (group, &*completed.group);
        let revision = self.template.revision(&completed);
        if stored.observed_generation != group.metadata.generation {
            self.memory.spec_changed();
        }
        // Seats are rebuilt from the pods that run now: by a watch that is behind, an id could be handed on twice.
        if stored.next_seat.is_none() && revision.is_some() {
            let started = Instant::now();
            operator.pods.catch_up(&self.owner, &self.namespace.pods_of(group).await?, started);
        }
        let stable = plan::stable_revision(&stored, &operator.pods.of(&self.owner));
        let mut failures = Vec::new();
        let was_frozen = operator.freeze();
        if !deleted && was_frozen.is_none() && completed.lack.is_none() {
            failures = self.keep_objects(group, revision.as_deref(), stable.as_deref(), &stored).await?;
        }
        // Status is written also while frozen, or once the template has been taken out.
        let may_have_had_pods = revision.is_some() || group.metadata.generation > Some(1);
        if !deleted && may_have_had_pods && stored.next_seat.or(self.history.first_unused_seat).is_none() {
            failures.extend(unless_passing(self.history.read(&self.namespace.api(), group).await.map(drop))?);
        }
        let Course { group, revision, fallback, abort, forced, is_rollback, differs_only_in_config } =
            Course::of(group, revision, &stored, self.history.fallback(group, stable.as_deref()));
        let group = &*group;
        self.sources.refresh(group, deleted, is_rollback, operator, &self.namespace).await;
        let last_snapshot = self.sources.own.snapshot.clone();
        let in_kafka = InKafka { place: self.sources.own.place.as_ref(), snapshot: last_snapshot.as_ref() };
        let rival = operator.rivals.of(&mut self.claim, group, in_kafka, deleted);
        let sidecars = &operator.options.sidecars;
        let mould = Mould {
            group,
            spec: &group.spec,
            identity: &self.identity,
            sidecars,
            sidecar_image: &sidecars.image,
            limit_ranges: &[],
        };
        if !deleted {
            let members = last_snapshot.as_ref().map(|snapshot| snapshot.members.len());
            self.target.refresh(&self.namespace, group.spec.workload_ref.as_ref(), members, &operator.rereads).await;
            self.dry_run.refresh(&self.namespace, mould, revision.as_deref(), &operator.pods.of(&self.owner)).await;
        }
        let (pods, additional_groups) = (self.observe_pods(&stored).await?, self.sources.additional());
        self.relays.ask(operator, &self.owner, &pods);
        self.reachability.probe(operator, &self.owner, &pods);
        let successor_events = self.pod_events.read(&self.namespace, &pods).await;
        let mut orphans = operator.pods.of(&orphanage(self.namespace.name.clone(), &group.name_any()));
        orphans.retain(|pod| pod.life != Life::Disowned && self.identity.of_predecessor(&pod.name).is_some());
        let earlier_topics = fallback.as_ref().map(|(_, spec)| spec.topic_names()).unwrap_or_default();
        // Again, since the calls above may have waited long.
        let freeze = was_frozen.or_else(|| operator.freeze()).or(completed.lack.clone().filter(|_| !deleted));
        let (guests_need, (hosts_pods, no_host)) = (self.part.guests_need(), self.part.host());
        let observation = Observation {
            identity: &self.identity,
            spec: &group.spec,
            status: &stored,
            revision: revision.as_deref(),
            fallback: fallback.as_ref().map(|(revision, spec)| Fallback { revision, handover: spec.handover() }),
            earlier_topics: &earlier_topics,
            abort,
            retry: group.annotation(api::RETRY_ANNOTATION),
            differs_only_in_config,
            template_followed: completed.followed.as_ref(),
            force: group.annotation(api::FORCE_ANNOTATION),
            forced,
            deleted,
            first_unused_seat: self.history.first_unused_seat.unwrap_or(0),
            has_turn: std::mem::take(&mut self.has_turn),
            most_nodes_are_lost: pods
                .iter()
                .any(|pod| pod.cut_off.or(pod.heard.silent).is_some_and(|it| it <= clock::now()))
                && operator.pods.most_nodes_are_lost(),
            successor_events,
            sidecar_image: &sidecars.image,
            rival_budgets: &self.budget.rivals,
            pods: &pods,
            orphans: &orphans,
            snapshot: self.sources.own.snapshot.as_deref(),
            kafka_problem: self.sources.own.problem.as_ref(),
            additional_groups: &additional_groups,
            replicas_manager: latest.replicas_manager.as_deref(),
            guests_need: guests_need.as_ref(),
            workload: self.target.workload().or(hosts_pods),
            rival: rival.as_ref(),
            freeze: freeze.as_ref(),
            refusal: (self.sources.invalid.as_ref().or(completed.lack.as_ref()))
                .or(self.dry_run.refusal.as_ref())
                .or(self.target.problem().or(no_host.as_ref())),
        };
        let now = clock::now();
        let mut decide = || plan::plan(&observation, &mut self.memory, now);
        let mut plan = if pods.len() > MANY_PODS { tokio::task::block_in_place(decide) } else { decide() };
        self.handovers.follow(operator, &self.owner, &pods, &plan.holds);
        let status =
            render::status(&group.name_any(), group.metadata.generation.unwrap_or(0), &observation, &plan, now);
        let (template_ref, config) = (completed.template_ref.clone(), completed.config.clone());
        // An HPA that sets the floor finds the pods by this.
        let selector = self.target.selector().filter(|_| group.spec.scaling.mode == Mode::Floor).or(status.selector);
        // An abort must outlast a time without a template.
        let rollout = if completed.lack.is_some() { stored.rollout.clone() } else { status.rollout };
        let status = Status { operator: Some(operator.address()), template_ref, config, selector, rollout, ..status };
        self.part.publish(group, &status, deleted);
        self.has_turn = plan.wants_turn && operator.replacements.grants_now();
        let busy = plan.is_busy(&status, now);
        self.sources.set_cadence(if busy && !plan.seats.is_empty() { Cadence::Hurried } else { plan.advice.cadence });

        let mut notes = failures;
        if deleted {
            self.series.hide();
            self.store.keep_for_deleted(status);
        } else {
            self.series.show(
                &status,
                observation.fresh_snapshot(now),
                plan.advice.arrival_rate,
                self.memory.rebalances(),
            );
            notes.extend(newly_stalled(&stored, &status));
            if self.store.is_due(&stored, &status, &plan, &operator.figure_writes) {
                notes.extend(unless_passing(self.history.reserve(&self.namespace.api(), group, plan.next_seat).await)?);
                // Boxed, as most passes write nothing, and this would be half of their size.
                let write =
                    self.store.write(&self.namespace, self.latest, given, status.clone(), plan.set_replicas, now);
                let outcome = Box::pin(write).await;
                if !outcome.as_ref().is_err_and(Error::is_stale) {
                    self.history.first_unused_seat.iter_mut().for_each(|first| *first = plan.next_seat.max(*first));
                }
                if let Err(error) = outcome {
                    // That undoes the plan, but not what was seen.
                    self.publish(group, plan.notes.into_iter().filter(|note| note.reason.is_diagnosis()).collect())
                        .await;
                    return Err(error);
                }
            }
            notes.append(&mut plan.notes);
            if freeze.is_none() {
                notes.extend(self.template.take_over(group, &status, &self.namespace).await);
            }
        }
        self.memory.keep(std::mem::take(&mut plan.decided), &plan.seats);
        if !plan.actions.is_empty() {
            let makes_pods = plan.actions.iter().any(|action| matches!(action, plan::Action::Create { .. }));
            let limit_ranges = if makes_pods { limit_ranges::read(&self.namespace).await } else { Vec::new() };
            let actor = Actor {
                operator,
                namespace: &self.namespace,
                mould: Mould { limit_ranges: &limit_ranges, ..mould },
                fallback: fallback.as_ref(),
                kafka: &self.sources,
                plan: &plan,
            };
            notes.extend(Box::pin(actor.perform(&plan.actions, &mut self.memory)).await);
        }
        match plan.rescale {
            Some(rescale) => notes.extend(self.rescale(rescale).await),
            None => self.target.needs_no_write(),
        }
        self.publish(group, notes).await;
        Ok(match (deleted && plan.seats.is_empty(), busy) {
            (true, _) => Pace::Finished,
            (_, true) => Pace::Busy,
            _ => Pace::Idle,
        })
    }

    /// The revisions, the disruption budget and the claims. Returns the Events for what was refused; pods are not held up by that.
    async fn keep_objects(
        &mut self,
        group: &ConsumerGroup,
        revision: Option<&str>,
        stable: Option<&str>,
        stored: &Status,
    ) -> Result<Vec<Note>, Error> {
        let (mut failures, previous) = (Vec::new(), stored.analysis().map(|it| it.previous_revision.as_str()));
        if let Some(revision) = revision {
            failures.extend(unless_passing(
                self.history.refresh(&self.namespace.api(), group, &self.identity, revision, stable, previous).await,
            )?);
        }
        let budget =
            self.budget.refresh(&self.namespace.api(), group, stored.target_replicas, &self.operator.rereads).await;
        failures.extend(budget.err().map(failure));
        let claims = self.retainer.refresh(&self.namespace, group, stored).await;
        failures
            .extend(claims.err().map(|error| failure(format!("Cannot apply the claims' retention policy: {error}"))));
        Ok(failures)
    }

    /// A pod that the cache has never seen may just be new to it, so only the API server can call it missing.
    async fn observe_pods(&self, status: &Status) -> Result<Vec<plan::Pod>, Error> {
        let cached = self.operator.pods.of(&self.owner);
        let holders = status
            .seats
            .iter()
            .filter(|seat| !matches!(seat.phase, Phase::Pending | Phase::Retired))
            .map(|seat| &seat.pod);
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
        let outcome = self.target.write(&self.namespace, step.to).await;
        self.operator.metrics.action("scale", outcome.is_ok());
        match outcome {
            Ok(written) => written.then(|| {
                self.memory.rescaled(step.to);
                note
            }),
            Err(error) => Some(failure(format!("Cannot set the workload's replicas: {error}"))),
        }
    }

    async fn publish(&mut self, group: &ConsumerGroup, notes: Vec<Note>) {
        self.events.publish(&self.namespace, group, notes, &self.operator.options.identity).await;
    }
}

/// A lasting refusal of the revisions becomes an Event, and holds up no pod.
fn unless_passing(outcome: Result<(), Error>) -> Result<Option<Note>, Error> {
    match outcome {
        Err(error) if error.is_lasting() => Ok(Some(failure(format!("Cannot keep the revision history: {error}")))),
        outcome => outcome.map(|()| None),
    }
}
