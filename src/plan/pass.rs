//! One plan, step by step.

use std::sync::Arc;

use jiff::Timestamp;

use super::diagnosis::OwnChange;
use super::effects::{self, replicas::Rescale};
use super::facts::{Facts, Shape};
use super::memory::{Decided, Memory, Seen};
use super::model::deadlines::FAST_READS_AFTER_CHANGE;
use super::model::{Action, EncodedPlacement, Note, Observation, ResetAnswer, Resource, Size, Steering, Step, passed};
use super::policy::{analysis, batches, canary, evictions, pods, recreate, repair, resize, sidecar_image, volumes};
use super::policy::{isolation, placement::PlacementDecision, reset, reset::ResetDecision};
use super::report::{self, Report};
use super::sizing::{self, SizeDecision};
use super::state::{Proposal, SeatEvent};
use crate::api::{
    Problem, Rebalance, Recommendation, ResetRun, RolloutStatus, Seat, SidecarStatus, SpentReset, Status, VolumeStatus,
};
use crate::group::{
    flow::CommitPattern, placement::Placement, placement::read_partitions, snapshot::Cadence, snapshot::Snapshot,
};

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
    pub reset: Option<ResetRun>,
    pub spent_resets: Vec<SpentReset>,
    /// For the OffsetResets' own status, once the resource's is stored.
    pub reset_answers: Vec<ResetAnswer>,
    pub actions: Vec<Action>,
    pub steering: Steering,
    /// The stopping pods that are to go on consuming. Saying so, or not, needs no stored status.
    pub holds: Vec<String>,
    /// A pod that has dropped out of the group is due to be replaced, once the rate limit that all groups share allows it.
    pub wants_to_replace_pod: bool,
    pub notes: Vec<Note>,
    /// A new pod is yet to be judged, a pod has just failed or may be lost, or a reset is due.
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
        reset_waits,
        workload_writes,
        diagnosis,
        commits_vanished,
    } = seen;
    let conflict = workload_writes.conflict(&observation.resource, now);
    let other_autoscaler = observation.resource.rival.or(conflict.as_ref());
    let resetting = observation.resource.status.reset.as_deref().map(keeps_size);
    let rival = observation.resource.freeze.or(resetting.as_ref()).or(other_autoscaler);
    let with_isolated = mark_isolated(observation);
    let snapshot = with_isolated.as_ref().or(observation.snapshot);
    let observation = &Observation { resource: Resource { rival, ..observation.resource }, snapshot, ..*observation };
    let resource = &observation.resource;

    let mut facts = Facts::gather(observation, calls, fact_memory, sizing.member_capacity(resource), now);
    let (rebalance, mut abandoned) = diagnosis.observe(&facts, earlier.own_change.as_ref());
    let mut advice = sizing.advise(&facts, placer.has_no_move);
    let target = sizing::target(resource, advice.size.as_ref());
    let mut rescale = effects::replicas::rescale_workload(resource, advice.size.as_ref());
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
    let isolation = isolation::isolate(&facts);
    // Each policy sees what those before it have done.
    if resource.freeze.is_none() {
        apply(&mut facts, |facts| {
            watch.follow(facts, isolation.has_recent_failure_or_trial || facts.seats.is_resetting())
        });
        follow_pods(&mut facts);
        apply(&mut facts, |facts| sidecar_image::replace_failed(&facts.seats, sidecar.as_ref()));
    }
    let mut reset = reset::follow(&facts, other_autoscaler, reset_waits);
    follow_reset(&mut facts, &mut reset);
    if reset.run.is_some() {
        rescale = reset.workload_replicas.and_then(|replicas| effects::replicas::rescale_for_reset(resource, replicas));
        (step, advice.commits) = (rescale.as_ref().map(|rescale| rescale.step), Vec::from_iter(reset.commit.take()));
    }
    notes.append(&mut reset.notes);
    if resource.freeze.is_none() {
        if !facts.seats.is_resetting() {
            apply(&mut facts, |facts| isolation::replace_stopped_pods(facts, &isolation));
            apply(&mut facts, isolation::replace_pods_that_keep_a_bad_record);
            heartbeat_interval = resize::heartbeat_interval(&facts, target.as_ref());
            let quickened = quick_heartbeats.track(heartbeat_interval.is_some(), now);
            step = follow_size(&mut facts, target.as_ref(), quickened).or(step);
            let is_at_size = is_at_size(&facts);
            wants_to_replace_pod = is_at_size && repair_pod(&mut facts, &mut decided);
            follow_template(&mut facts, is_at_size);
            apply(&mut facts, repair::force_rebalance);
        }
        apply(&mut facts, volumes::assign);
        let stopped_orphans;
        (actions, stopped_orphans) = effects::pods::stop_orphans(&facts, is_at_size(&facts));
        actions.extend(act(&mut facts));
        actions.append(&mut advice.commits);
        if !facts.seats.keep_group_empty() {
            placed = placer.place(&facts, advice.load.as_ref(), &isolation, &sent);
        }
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
    notes.extend(report::failing_pod(&facts).into_iter().chain(report.reading.notes.clone()));
    let is_moving = stored.is_some_and(|it| it.moving.is_some());
    let is_finished = report.unfinished.is_none() && !is_moving && !diagnosis.has_unexplained_rebalance();
    let under_way = decided.own_change.take().filter(|change| !change.is_over(&facts, is_finished));
    decided.own_change =
        OwnChange::begun(&facts.seats, step).or(placed.move_begun.map(|why| OwnChange::moving(why, now))).or(under_way);

    let probes = facts.pods_to_probe();
    let may_be_lost = |name: &String| {
        let sidecar = facts.seats.pod_named(name).map(|pod| &pod.sidecar_state);
        sidecar.is_some_and(|it| it.has_answered && it.unreachable.is_some())
    };
    let has_just_failed = facts.suspects.last_failure().is_some_and(|at| !passed(at, FAST_READS_AFTER_CHANGE, now));
    if reset.run.is_some() || resource.resets.is_some_and(|all| !all.is_empty()) {
        advice.cadence = Cadence::Hurried;
    }
    let needs_frequent_snapshots = analysis::needs_frequent_snapshots(&facts)
        || isolation.has_recent_failure_or_trial
        || has_just_failed
        || reset.run.is_some()
        || probes.iter().any(may_be_lost);
    let suspects = facts.suspects.bad_records().flat_map(|record| &record.suspects);
    abandoned.extend(suspects.map(|suspect| (suspect.topic.clone(), suspect.partition)));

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
        reset: reset.run,
        spent_resets: reset.spent,
        reset_answers: reset.answers,
        actions,
        steering: Steering { placement: sent, heartbeat_interval, probes },
        holds,
        wants_to_replace_pod,
        notes,
        needs_frequent_snapshots,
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

/// Sizing treats a reset as it does another autoscaler.
fn keeps_size(run: &ResetRun) -> Problem {
    Problem::new(report::RESETTING, format!("The size stays as it is until OffsetReset {} has ended", run.name))
}

/// A copy of the snapshot that knows which partitions have no owner on purpose, if there are any.
fn mark_isolated(observation: &Observation) -> Option<Snapshot> {
    let placement = observation.resource.status.placement.as_ref().filter(|it| !it.isolated.is_empty())?;
    let mut snapshot = observation.snapshot?.clone();
    for (topic, number) in read_partitions(&placement.isolated) {
        snapshot.isolated.entry(topic.into()).or_default().insert(number);
    }
    Some(snapshot)
}

fn follow_reset(facts: &mut Facts, reset: &mut ResetDecision) {
    let stage = Proposal::Reset(reset.run.as_ref().map(|run| run.stage));
    facts.seats.apply([stage].into_iter().chain(reset.proposals.drain(..)));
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
    let may_join = !facts.seats.keep_group_empty();
    let mut actions = if may_join { effects::pods::say_go(facts, old_pods_clash) } else { Vec::new() };
    // The garbage collector stops a deleted resource's pods, unless the user chose to keep them.
    if !facts.resource.deleted {
        actions.extend(effects::pods::stop_unwanted(&facts.seats));
        if may_join {
            actions.extend(effects::pods::create(&facts.seats, old_pods_clash));
        }
    }
    actions.extend(effects::dead_members::remove(facts, &actions));
    let event =
        |action: &Action| if matches!(action, Action::Go { .. }) { SeatEvent::Go } else { SeatEvent::Requested };
    facts.seats.apply(actions.iter().filter_map(|action| Some(Proposal::Seat(action.seat()?, event(action)))));
    actions
}
