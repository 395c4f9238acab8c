//! One step: what it remembers, what it returns, and how it gets there.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::{
    apps::v1::ControllerRevision, core::v1::PersistentVolumeClaim, policy::v1::PodDisruptionBudget,
};

use super::{
    Write, claims, disruption_budget,
    events::{self, RecentWarnings},
    inputs::Inputs,
    pods_of::{self, PodsOfLink},
    references::ScaleToZero,
    revisions,
};
use crate::{
    api::{self, Change, Mode, Status, TargetRevision},
    group::snapshot::Cadence,
    plan::{self, Action, Fallback, Life, Note, Observation, Plan, Reason, Rescale, ResetAnswer, Resource, passed},
    render,
};

/// The longest wait between two steps while something is under way, and after a step whose status was not stored.
pub const BUSY_INTERVAL: Duration = Duration::from_secs(1);
const IDLE_INTERVAL: Duration = Duration::from_secs(10);
/// Lag changes with every snapshot, so a status that differs in nothing else is written only this often.
const WRITE_FIGURES_EVERY: SignedDuration = SignedDuration::from_secs(15);

/// What a step keeps for the next one. Losing it, as at a change of leader, only makes some decisions wait.
#[derive(Debug)]
pub struct Memory {
    /// The outcome of each action is recorded here.
    pub plan: plan::Memory,
    pub pods_of: pods_of::Memory,
    pub warnings: RecentWarnings,
    /// The Deployment that this leader has scaled to zero. The next status records it.
    pub scaled_to_zero: Option<String>,
    /// When the pods were last listed. See `needs_pod_list`.
    pub pods_listed: Option<Timestamp>,
    status_written: Timestamp,
}

impl Memory {
    pub fn new(now: Timestamp) -> Self {
        Self {
            plan: plan::Memory::new(now),
            pods_of: pods_of::Memory::default(),
            warnings: RecentWarnings::default(),
            scaled_to_zero: None,
            pods_listed: None,
            status_written: now,
        }
    }
}

pub struct Step {
    /// It is written before the status, which must never name a revision that cannot be rolled back to.
    pub record_revision: Option<Write<ControllerRevision>>,
    /// If `plan.set_replicas` is set, that is written first, on the same condition as the status.
    pub status: Status,
    pub write: StatusWrite,
    pub effects: Effects,
    /// The Events to publish once the status is stored. See also `events_if_not_stored`.
    pub events: Vec<Note>,
    /// What the other resources of a `podsOf` are to be told.
    pub pods_of: PodsOfLink,
    /// How often to read Kafka.
    pub cadence: Cadence,
    /// The longest wait before the next step. `None` if the resource is deleted and nothing is left to do.
    pub next_step_in: Option<Duration>,
    /// Whether the snapshot is recent enough to be reported.
    pub snapshot_is_fresh: bool,
    /// The plan behind all this. Its `holds` go to the sidecars at once, since they need no stored status.
    pub plan: Plan,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum StatusWrite {
    Unneeded,
    /// Only figures such as lag have changed. The write waits for the rate limit that all groups share.
    Figures,
    /// The group's state or members have changed. This write waits for that rate limit too.
    Membership,
    /// Other partitions are unread. One outage can cause that in every group, so this has a rate limit of its own.
    Unread,
    /// The status holds a decision or a changed condition, or there are effects to follow it.
    Required,
}

/// The writes that follow the status write, in the order in which they are made.
#[derive(Debug, Default, PartialEq)]
pub struct Effects {
    /// The names of the ControllerRevisions that exceed the history limit.
    pub delete_revisions: Vec<String>,
    pub budget: Option<Write<PodDisruptionBudget>>,
    /// These claims replace the stored ones, so that they follow the retention policy.
    pub update_claims: Vec<PersistentVolumeClaim>,
    /// Once it is done, its name goes into `Memory::scaled_to_zero`.
    pub scale_to_zero: Option<ScaleToZero>,
    /// They go out in the order of `Action::stage`.
    pub actions: Vec<Action>,
    pub rescale: Option<Rescale>,
    pub reset_answers: Vec<ResetAnswer>,
}

impl Step {
    /// Call this before the effects are carried out, unless the status write failed. `written` is the time of the
    /// write, if there was one.
    pub fn commit(&self, memory: &mut Memory, written: Option<Timestamp>) {
        memory.plan.keep(self.plan.decided.clone(), &self.plan.seats);
        memory.status_written = written.unwrap_or(memory.status_written);
    }

    /// Call this in place of `commit` if the status needs no write, or its write waits for a rate limit.
    pub fn commit_without_write(&mut self, memory: &mut Memory) {
        // Every step repeats this Event until status lists the partitions.
        self.events.retain(|event| event.reason != Reason::PartitionsUnread);
        self.commit(memory, None);
    }

    /// A failed status write cancels what the step decided, but not what it saw happen in the group.
    pub fn events_if_not_stored(&self) -> Vec<Note> {
        self.events.iter().filter(|event| event.reason.is_diagnosis()).cloned().collect()
    }
}

pub fn step(inputs: &Inputs, memory: &mut Memory, now: Timestamp) -> Step {
    step_with(plan::plan, inputs, memory, now)
}

/// The simulator passes a broken planner here, to show that its checks can fail.
pub fn step_with(
    planner: impl FnOnce(&Observation, &mut plan::Memory, Timestamp) -> Plan,
    inputs: &Inputs,
    memory: &mut Memory,
    now: Timestamp,
) -> Step {
    let Inputs { group, stored, deleted, ref references, .. } = *inputs;
    if stored.observed_generation != group.metadata.generation {
        memory.plan.spec_changed();
    }
    let target = TargetRevision::of(group, inputs.revision.map(Into::into), stored, inputs.fallback.cloned());
    let spec = &target.group.spec;
    let is_taken_over = references.is_taken_over(stored, &mut memory.scaled_to_zero);
    let template_followed = references.condition(spec, is_taken_over);
    let earlier_topics = target.fallback.as_ref().map(|(_, spec)| spec.topic_names()).unwrap_or_default();
    let was_made_by_predecessor =
        |pod: &&plan::Pod| pod.life != Life::Disowned && inputs.identity.of_predecessor(&pod.name).is_some();
    let orphans: Vec<_> = inputs.ownerless_pods.iter().filter(was_made_by_predecessor).cloned().collect();
    let need_of_others = pods_of::greatest_need(inputs.needs_of_others);
    let pods_of_problem = memory.pods_of.problem(spec, deleted, inputs.shared_pods, now);
    let rival = inputs.rivals.winner(&target.group, inputs.snapshot, deleted);
    let refusal = (inputs.invalid_spec.or(references.missing.as_ref()))
        .or(inputs.dry_run_problem)
        .or(inputs.workload_problem)
        .or(pods_of_problem.as_ref());
    let resource = Resource {
        identity: inputs.identity,
        namespace: group.metadata.namespace.as_deref().unwrap_or_default(),
        uid: group.metadata.uid.as_deref().unwrap_or_default(),
        resets: inputs.resets,
        spec,
        status: stored,
        revision: target.revision.as_deref(),
        fallback: target.fallback.as_ref().map(|(revision, spec)| Fallback { revision, handover: spec.handover() }),
        earlier_topics: &earlier_topics,
        abort: target.abort,
        retry: group.annotation(api::RETRY_ANNOTATION),
        differs_only_in_config: target.differs_only_in_config,
        template_followed: template_followed.as_ref(),
        force: group.annotation(api::FORCE_ANNOTATION),
        forced: target.forced,
        deleted,
        first_unused_seat: inputs.first_unused_seat,
        may_replace_pod: inputs.may_replace_pod,
        sidecar_image: inputs.sidecar_image,
        rival_budgets: inputs.rival_budgets,
        replicas_manager: inputs.replicas_manager,
        needed_by_others: need_of_others.as_ref(),
        workload: inputs.workload.or(inputs.shared_pods),
        rival: rival.as_ref(),
        freeze: inputs.reason_to_change_nothing(),
        refusal,
    };
    let observation = Observation {
        resource,
        most_nodes_are_lost: inputs.most_nodes_are_lost,
        successor_events: inputs.successor_events,
        pods: inputs.pods,
        orphans: &orphans,
        snapshot: inputs.snapshot,
        kafka_problem: inputs.kafka_problem,
        additional_groups: inputs.additional_groups,
    };
    let plan = planner(&observation, &mut memory.plan, now);

    let mut status = status(inputs, &observation, &plan, now);
    let mut events = Vec::new();
    let mut effects = Effects {
        actions: plan.actions.clone(),
        rescale: plan.rescale.clone(),
        reset_answers: plan.reset_answers.clone(),
        ..Effects::default()
    };
    let (mut record_revision, mut replicas_to_take_over) = (None, None);
    // The garbage collector removes a deleted resource's objects.
    if !deleted && resource.freeze.is_none() {
        (record_revision, effects.delete_revisions) = revisions::changes(inputs);
        match inputs.budget.map(|found| disruption_budget::change(group, stored, found)) {
            Some(Ok(write)) => effects.budget = write,
            Some(Err(why)) => events.push(disruption_budget::failure(&why)),
            None => {}
        }
        effects.update_claims = claims::retention_updates(group, inputs.claims.unwrap_or_default());
        if !is_taken_over {
            replicas_to_take_over = references.replicas_to_take_over(spec, &status);
        }
    }
    status.template_ref = references.deployment_status(is_taken_over || replicas_to_take_over == Some(0));
    if let Some((deployment, replicas @ 1..)) = status.template_ref.as_ref().zip(replicas_to_take_over) {
        effects.scale_to_zero = Some(ScaleToZero { deployment: deployment.name.clone(), replicas });
    }
    if !deleted {
        events.extend(events::newly_stalled(stored, &status));
        events.extend(plan.notes.iter().cloned());
    }

    let is_busy = plan.is_busy(&status, now);
    let is_finished = deleted && plan.seats.is_empty();
    let has_effects = effects != Effects::default() || plan.set_replicas.is_some();
    Step {
        record_revision,
        write: status_write(inputs, &status, has_effects, memory.status_written, now),
        effects,
        events,
        pods_of: memory.pods_of.link(spec, &status, deleted, now),
        cadence: if is_busy && !plan.seats.is_empty() { Cadence::Hurried } else { plan.advice.cadence },
        next_step_in: (!is_finished).then_some(if is_busy { BUSY_INTERVAL } else { IDLE_INTERVAL }),
        snapshot_is_fresh: observation.fresh_snapshot(now).is_some(),
        status,
        plan,
    }
}

fn status(inputs: &Inputs, observation: &Observation, plan: &Plan, now: Timestamp) -> Status {
    let metadata = &inputs.group.metadata;
    let (name, generation) = (metadata.name.as_deref().unwrap_or_default(), metadata.generation.unwrap_or(0));
    let mut status = render::status(name, generation, observation, plan, now);
    status.operator = inputs.operator.map(Into::into);
    super::joined::report(inputs.joined_groups, &mut status);
    status.config = inputs.references.config.clone().map(Box::new);
    // An HPA that sets the floor finds the workload's pods by this selector.
    if observation.resource.spec.scaling.mode == Mode::Floor
        && let Some(selector) = inputs.workload_selector
    {
        status.selector = Some(selector.into());
    }
    // An aborted rollout must stay aborted through a time in which the template cannot be read.
    if inputs.references.missing.is_some() {
        status.rollout.clone_from(&inputs.stored.rollout);
    }
    status
}

fn status_write(
    inputs: &Inputs,
    status: &Status,
    has_effects: bool,
    last_written: Timestamp,
    now: Timestamp,
) -> StatusWrite {
    if inputs.deleted {
        return StatusWrite::Unneeded;
    }
    if has_effects {
        return StatusWrite::Required;
    }
    match status.change_from(inputs.stored) {
        Change::News => StatusWrite::Required,
        Change::Unread => StatusWrite::Unread,
        Change::Membership => StatusWrite::Membership,
        Change::Figures if passed(last_written, WRITE_FIGURES_EVERY, now) => StatusWrite::Figures,
        Change::Figures | Change::None => StatusWrite::Unneeded,
    }
}
