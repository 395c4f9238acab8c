//! One plan, step by step.

use std::sync::Arc;

use jiff::Timestamp;

use super::diagnosis::OwnChange;
use super::effects::{self, replicas::Rescale};
use super::facts::{Facts, Shape};
use super::memory::{Decided, Memory, Seen};
use super::model::deadlines::FAST_READS_AFTER_CHANGE;
use super::model::{Action, EncodedPlacement, Note, Observation, Resource, Size, Steering, Step, passed};
use super::policy::placement::PlacementDecision;
use super::policy::{analysis, batches, canary, evictions, pods, recreate, repair, resize, sidecar_image, volumes};
use super::report::{self, Report};
use super::sizing::{self, SizeDecision};
use super::state::{Proposal, SeatEvent};
use crate::api::{Rebalance, Recommendation, RolloutStatus, Seat, SidecarStatus, Status, VolumeStatus};
use crate::group::{flow::CommitPattern, placement::Placement};

pub struct Plan {
    pub advice: SizeDecision,
    /// The size that the pods are to have.
    pub target: Option<u32>,
    /// To write through `/scale`, before anything else.
    pub set_replicas: Option<u32>,
    /// To write to `workloadRef`, once the status is stored.
    pub rescale: Option<Rescale>,
    pub shape: Shape,
    pub seats: Vec<Seat>,
    pub next_seat: u32,
    pub stable_revision: Option<String>,
    pub rollout: Option<RolloutStatus>,
    pub commit_pattern: Option<CommitPattern>,
    pub sidecar: Option<SidecarStatus>,
    pub volumes: Option<VolumeStatus>,
    pub placement: Option<Placement>,
    pub actions: Vec<Action>,
    pub steering: Steering,
    /// The stopping pods that are to go on consuming. Saying so, or not, needs no stored status.
    pub holds: Vec<String>,
    /// A pod that has dropped out of the group is due to be replaced, once the rate limit that all groups share allows it.
    pub wants_to_replace_pod: bool,
    pub notes: Vec<Note>,
    /// A new pod that has records to read is yet to be judged.
    pub needs_frequent_snapshots: bool,
    pub report: Report,
    pub rebalances: Vec<Rebalance>,
    pub recommendations: Vec<Recommendation>,
    pub restart_seconds: Option<u32>,
    pub decided: Decided,
}

impl Plan {
    /// For a new pod of this revision. `own` is the operator's image.
    pub fn sidecar_image<'a>(&'a self, own: &'a str, revision: &str) -> &'a str {
        sidecar_image::choose(self.sidecar.as_ref(), own, revision, self.stable_revision.as_deref())
    }

    /// Whether something is under way that is worth reading the group faster for.
    pub fn is_busy(&self, status: &Status, now: Timestamp) -> bool {
        let last_change = status.progressed_at.map(|at| self.seats.iter().map(|seat| seat.since).fold(at, Ord::max));
        let is_moving = self.placement.as_ref().is_some_and(|it| it.moving.is_some());
        self.needs_frequent_snapshots
            || is_moving
            || last_change.is_some_and(|at| !passed(at, FAST_READS_AFTER_CHANGE, now))
    }
}

pub fn plan(observation: &Observation, memory: &mut Memory, now: Timestamp) -> Plan {
    let Memory { seen, decided: earlier, calls } = memory;
    let Seen {
        facts: fact_memory,
        watch,
        sizing,
        placer,
        quick_heartbeats,
        workload_writes,
        diagnosis,
        commits_vanished,
    } = seen;
    let conflict = workload_writes.conflict(&observation.resource, now);
    let rival = observation.resource.freeze.or(observation.resource.rival).or(conflict.as_ref());
    let observation = &Observation { resource: Resource { rival, ..observation.resource }, ..*observation };
    let resource = &observation.resource;

    let mut facts = Facts::gather(observation, calls, fact_memory, sizing.member_capacity(resource), now);
    let (rebalance, abandoned) = diagnosis.observe(&facts, earlier.own_change.as_ref());
    let mut advice = sizing.advise(&facts, placer.has_no_move);
    let target = sizing::target(resource, advice.size.as_ref());
    let rescale = effects::replicas::rescale_workload(resource, advice.size.as_ref());
    let (write, replicas_owned) =
        effects::replicas::set_own_replicas(&facts.seats, target.as_ref(), earlier.overwritten_replicas.as_ref());
    let sidecar = sidecar_image::follow(&facts.seats);
    let mut notes = Vec::from_iter(rebalance.into_iter().chain(advice.note.clone()));

    let mut decided = Decided { size: advice.size.clone(), ..earlier.clone() };
    decided.overwritten_replicas = write.overwrites.or(decided.overwritten_replicas);
    let is_at_size = |facts: &Facts| target.as_ref().is_some_and(|size| size.pods == facts.seats.size());
    let (mut step, mut wants_to_replace_pod, mut actions) =
        (rescale.as_ref().map(|rescale| rescale.step), false, Vec::new());
    let stored = resource.status.placement.as_deref();
    let sent = Arc::new(EncodedPlacement::of(stored));
    let mut placed = PlacementDecision { placement: stored.cloned(), ..PlacementDecision::default() };
    let mut heartbeat_interval = None;
    if resource.freeze.is_none() {
        // Each policy sees what those before it have done.
        apply(&mut facts, |facts| watch.follow(facts));
        follow_pods(&mut facts);
        apply(&mut facts, |facts| sidecar_image::replace_failed(&facts.seats, sidecar.as_ref()));
        heartbeat_interval = resize::heartbeat_interval(&facts, target.as_ref());
        let quickened = quick_heartbeats.track(heartbeat_interval.is_some(), now);
        step = follow_size(&mut facts, target.as_ref(), quickened).or(step);
        let is_at_size = is_at_size(&facts);
        wants_to_replace_pod = is_at_size && repair_pod(&mut facts, &mut decided);
        follow_template(&mut facts, is_at_size);
        apply(&mut facts, repair::force_rebalance);
        apply(&mut facts, volumes::assign);
        let stopped_orphans;
        (actions, stopped_orphans) = effects::pods::stop_orphans(&facts, is_at_size);
        actions.extend(act(&mut facts));
        actions.append(&mut advice.commits);
        placed = placer.place(&facts, advice.load.as_ref(), &sent);
        actions.extend(placed.action.take());
        notes.extend(
            write.note.into_iter().chain(facts.seats.take_notes()).chain(stopped_orphans).chain(placed.note.take()),
        );
    }
    let (volumes, deletions) = volumes::retain(&facts.seats, is_at_size(&facts));
    actions.extend(deletions);
    let holds = evictions::holds(&facts, &actions);

    let is_resizing = step.is_some() || sizing.is_about_to_shrink() || (target.is_some() && !is_at_size(&facts));
    notes.extend(diagnosis.advise(&facts, is_resizing, advice.pods_if_placed));
    let report = report::report(&facts, target.as_ref(), replicas_owned, commits_vanished);
    notes.extend(report::failing_pod(&facts).into_iter().chain(report.reading.note.clone()));
    let is_moving = stored.is_some_and(|it| it.moving.is_some());
    let is_finished = report.unfinished.is_none() && !is_moving && !diagnosis.has_unexplained_rebalance();
    let under_way = decided.own_change.take().filter(|change| !change.is_over(&facts, is_finished));
    decided.own_change =
        OwnChange::begun(&facts.seats, step).or(placed.move_begun.map(|why| OwnChange::moving(why, now))).or(under_way);

    let seats = &facts.seats;
    let workload_size = rescale.as_ref().map(|rescale| rescale.step.to).or(resource.workload.map(|it| it.replicas));
    let plan = Plan {
        advice,
        target: resource.revision.and(target.map(|size| size.pods)).or(workload_size),
        set_replicas: write.replicas,
        rescale,
        shape: facts.shape.clone(),
        seats: seats.iter().map(|seat| seat.clone().into_status()).collect(),
        next_seat: seats.next_number(),
        stable_revision: seats.rollout().last_proved(resource.revision).map(Into::into),
        rollout: resource
            .revision
            .map(|revision| seats.rollout().to_status(revision, recreate::old_pods_clash(&facts))),
        commit_pattern: facts.partitions.timelines.commit_pattern(),
        sidecar,
        volumes,
        placement: placed.placement,
        actions,
        steering: Steering { placement: sent, heartbeat_interval },
        holds,
        wants_to_replace_pod,
        notes,
        needs_frequent_snapshots: analysis::needs_frequent_snapshots(&facts),
        report,
        rebalances: diagnosis.history.clone(),
        recommendations: diagnosis.advice.clone(),
        restart_seconds: diagnosis.restart_seconds,
        decided,
    };
    drop(facts);
    if placed.gives_up {
        fact_memory.placement_given_up = Some(now);
    }
    abandoned.iter().for_each(|(topic, number)| fact_memory.timelines.abandon(topic, *number));
    let stopping = observation.pods.iter().filter(|pod| pod.deadline.is_some() && !pod.gone);
    fact_memory.hold_ends.track(stopping.map(|pod| &pod.name).filter(|pod| !plan.holds.contains(pod)), now);
    plan
}

fn apply<P: IntoIterator<Item = Proposal>>(facts: &mut Facts, policy: impl FnOnce(&Facts) -> P) {
    let proposals = policy(facts);
    facts.seats.apply(proposals);
}

fn follow_pods(facts: &mut Facts) {
    apply(facts, canary::activate_seats);
    apply(facts, canary::prove_revision);
    apply(facts, batches::follow_seats);
    apply(facts, pods::follow_dead_members);
    apply(facts, pods::follow_successors);
    apply(facts, pods::follow_holders);
    apply(facts, |facts| evictions::anticipate_drain(&facts.seats));
}

fn follow_size(facts: &mut Facts, target: Option<&Size>, quickened: Option<Timestamp>) -> Option<Step> {
    let (step, proposals) = resize::resize(facts, target?, quickened)?;
    facts.seats.apply(proposals);
    Some(step)
}

/// Returns whether a pod is due to be replaced, and waits for the rate limit that all groups share.
fn repair_pod(facts: &mut Facts, decided: &mut Decided) -> bool {
    let Some(replacement) = repair::replace_dropout(facts, decided.repair_backoff) else { return false };
    if facts.resource.may_replace_pod {
        facts.seats.apply(replacement);
        decided.repair_backoff = Some(repair::Backoff::after_replacement(decided.repair_backoff, facts.now));
    }
    !facts.resource.may_replace_pod
}

fn follow_template(facts: &mut Facts, is_at_size: bool) {
    apply(facts, |facts| analysis::stop_failed_pods(&facts.seats));
    apply(facts, |facts| batches::drop_outdated_replacements(&facts.seats));
    if recreate::old_pods_clash(facts) {
        apply(facts, recreate::recreate);
    } else if !facts.seats.is_paused() {
        apply(facts, batches::finish_surges);
        if facts.resource.refusal.is_none() {
            apply(facts, batches::replace_outdated_pods_that_are_down);
            if is_at_size {
                apply(facts, batches::next_batch);
            }
        }
    }
}

/// The seats record what is about to be asked, since the operator may not live to hear the answer.
fn act(facts: &mut Facts) -> Vec<Action> {
    let old_pods_clash = recreate::old_pods_clash(facts);
    let mut actions = effects::pods::say_go(facts, old_pods_clash);
    // The garbage collector stops a deleted resource's pods, unless the user chose to keep them.
    if !facts.resource.deleted {
        actions.extend(effects::pods::stop_unwanted(&facts.seats));
        actions.extend(effects::pods::create(&facts.seats, old_pods_clash));
    }
    actions.extend(effects::dead_members::remove(facts, &actions));
    let event =
        |action: &Action| if matches!(action, Action::Go { .. }) { SeatEvent::Go } else { SeatEvent::Requested };
    facts.seats.apply(actions.iter().filter_map(|action| Some(Proposal::Seat(action.seat()?, event(action)))));
    actions
}
