//! One plan, step by step.

use jiff::Timestamp;

use super::diagnosis::Intent;
use super::effects::{self, workload::Rescale};
use super::membership::{Membership, Partitions, Shape, partitions, unassigned};
use super::memory::{Decided, Memory};
use super::model::{Action, Note, Observation, Size, Step, deadlines::HURRY, passed};
use super::policy::{
    analysis, canary, departures, drain, overstay, pods, recreate, repair, resize, rollout, sidecar_image, volumes,
};
use super::report::{self, Report};
use super::seat::{self, Event, Proposal, Seats};
use super::sizing::{self, Advice};
use crate::api::{Rebalance, Recommendation, RolloutStatus, Seat, SidecarStatus, Status, VolumeStatus};
use crate::group::flow::CommitPattern;

pub struct Plan {
    pub advice: Advice,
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
    pub actions: Vec<Action>,
    /// The stopping pods that are to go on consuming. Saying so, or not, needs no stored status.
    pub holds: Vec<String>,
    /// A stray pod is due to be replaced, once all groups' shared limit allows it.
    pub wants_turn: bool,
    pub notes: Vec<Note>,
    /// A new pod that has records to read is yet to be judged.
    pub is_judging: bool,
    pub report: Report,
    pub rebalances: Vec<Rebalance>,
    pub recommendations: Vec<Recommendation>,
    pub restart_seconds: Option<u32>,
    pub decided: Decided,
}

impl Plan {
    /// For a new pod of this revision. `own` is the operator's image.
    pub fn sidecar_image<'a>(&'a self, own: &'a str, revision: &str) -> &'a str {
        sidecar_image::choose(self.sidecar.as_ref(), own, self.stable_revision.as_deref() != Some(revision))
    }

    /// Whether something is under way that is worth reading the group faster for.
    pub fn is_busy(&self, status: &Status, now: Timestamp) -> bool {
        let last_change = status.progressed_at.map(|at| self.seats.iter().map(|seat| seat.since).fold(at, Ord::max));
        self.is_judging || last_change.is_some_and(|at| !passed(at, HURRY, now))
    }
}

pub fn plan(observation: &Observation, memory: &mut Memory, now: Timestamp) -> Plan {
    let (seen, decided, calls) = (&mut memory.seen, &memory.decided, &memory.calls);
    let contested = seen.workload_writes.rival(observation, now);
    let observation =
        &Observation { rival: observation.freeze.or(observation.rival).or(contested.as_ref()), ..*observation };

    let mut seats = seat::restore(observation, calls, now);
    let members = Membership::take(&seats, &mut seen.sightings);
    let shape = Shape::learn(&seats, &members, &mut seen.shape);
    seats.apply(unassigned::excused(&seats, &members).map(Proposal::Excuse));
    let unassigned = unassigned::awaiting_rebalance(&seats, &members);
    let overdue = seen.unassigned.after(unassigned.unwrap_or_default().1, unassigned.map(drop), now).and(unassigned);
    let mut notes =
        Vec::from_iter(seen.diagnosis.observe(&seats, &members, &mut seen.sizing.meter, decided.intent.as_ref()));

    let sidecar = sidecar_image::follow(observation, now);
    let mut advice = seen.sizing.advise(&seats, &members, &shape);
    notes.extend(advice.note.clone());
    partitions::annotate(&mut seen.sizing.meter, &seats, &members);
    let partitions = Partitions::new(&seen.sizing.meter, &seats, &members, &mut seen.excuses);
    let mut repair_backoff = decided.repair_backoff;
    let target = sizing::target(&seats, advice.size.as_ref());
    let rescale = effects::workload::rescale(observation, advice.size.as_ref());
    let (write, replicas_owned) =
        effects::replicas::settle(&seats, target.as_ref(), decided.overwritten_replicas.as_ref());

    let (mut step, mut wants_turn, mut actions) = (rescale.as_ref().map(|rescale| rescale.step), false, Vec::new());
    if observation.freeze.is_none() {
        seats.apply(seen.watch.follow(&seats, &members, &partitions));
        follow_pods(&mut seats, &members, &partitions);
        seats.apply(overstay::give_up(&seats, &members, &partitions, &seen.hold_ends));
        seats.apply(sidecar_image::replace_failed(&seats, sidecar.as_ref()));
        step = follow_size(&mut seats, &members, target.as_ref()).or(step);
        let at_size = target.as_ref().is_some_and(|size| size.pods == seats.size());
        if at_size && let Some(replacement) = repair::replace_dropout(&seats, &members, repair_backoff) {
            wants_turn = !observation.has_turn;
            if observation.has_turn {
                seats.apply(replacement);
                repair_backoff = Some(repair::Backoff::after_replacement(repair_backoff, now));
            }
        }
        follow_template(&mut seats, &members, &shape, at_size);
        seats.apply(overdue.and_then(|(topic, _)| repair::force_rebalance(&seats, topic)).into_iter().flatten());
        seats.apply(volumes::assign(&seats, &members));
        let why;
        (actions, why) = effects::orphans::stop(&seats, &members, at_size);
        actions.extend(act(&mut seats, &members, &shape));
        actions.append(&mut advice.commits);
        notes.extend(write.note.into_iter().chain(seats.take_notes()).chain(why));
    }

    let (volumes, deletions) = volumes::retain(&seats, target.as_ref().is_some_and(|size| size.pods == seats.size()));
    actions.extend(deletions);
    let holds =
        if observation.freeze.is_none() { effects::holds::holds(&seats, &members, &actions) } else { Vec::new() };
    seen.hold_ends.follow(&seats, &holds);

    let is_resizing =
        step.is_some() || seen.sizing.smaller.is_set() || target.as_ref().is_some_and(|size| size.pods != seats.size());
    notes.extend(seen.diagnosis.advise(&seats, &members, &shape, is_resizing));
    let topic = unassigned.map(|(topic, _)| topic);
    let report = report::report(
        &seats,
        &members,
        &partitions,
        &mut seen.vanished_commits,
        &shape,
        target.as_ref(),
        replicas_owned,
        topic,
    );
    let finished = report.unfinished.is_none() && !seen.diagnosis.is_pending();
    let under_way = decided.intent.clone().filter(|intent| !intent.is_over(&seats, &members, &shape, finished));
    let intent = Intent::begun(&notes, step, &seats).or(under_way);
    let overwritten_replicas = write.overwrites.or(decided.overwritten_replicas.clone());
    notes.extend(report::failing_pod(&seats).into_iter().chain(report.reading.note.clone()));
    let workload_size = rescale.as_ref().map(|rescale| rescale.step.to).or(observation.workload.map(|it| it.replicas));
    Plan {
        decided: Decided { size: advice.size.clone(), overwritten_replicas, intent, repair_backoff },
        advice,
        target: observation.revision.and(target.map(|size| size.pods)).or(workload_size),
        set_replicas: write.replicas,
        rescale,
        is_judging: analysis::needs_frequent_snapshots(&seats, &members, &partitions),
        rollout: observation.revision.map(|it| seats.rollout().to_status(it, recreate::old_pods_clash(&seats, &shape))),
        commit_pattern: seen.sizing.meter.commit_pattern(),
        shape,
        next_seat: seats.next_number(),
        stable_revision: seats.rollout().last_proved(observation.revision).map(Into::into),
        seats: seats.into_vec(),
        actions,
        holds,
        sidecar,
        volumes,
        wants_turn,
        notes,
        report,
        rebalances: seen.diagnosis.history.clone(),
        recommendations: seen.diagnosis.advice.clone(),
        restart_seconds: seen.diagnosis.restart_seconds,
    }
}

// Each policy sees what those before it have done.

fn follow_pods(seats: &mut Seats, members: &Membership, partitions: &Partitions) {
    seats.apply(canary::activate(seats, members, partitions));
    seats.apply(canary::promote(seats, members, partitions));
    seats.apply(rollout::follow_seats(seats, members));
    seats.apply(departures::follow(seats, members));
    seats.apply(pods::follow_successors(seats));
    seats.apply(pods::follow_holders(seats, members));
    seats.apply(drain::anticipate(seats));
}

fn follow_size(seats: &mut Seats, members: &Membership, target: Option<&Size>) -> Option<Step> {
    let (step, proposals) = resize::resize(seats, members, target?)?;
    seats.apply(proposals);
    Some(step)
}

fn follow_template(seats: &mut Seats, members: &Membership, shape: &Shape, at_size: bool) {
    let refusal = seats.observation.refusal;
    seats.apply(analysis::stop_failed_pods(seats));
    seats.apply(rollout::drop_outdated_replacements(seats));
    if recreate::old_pods_clash(seats, shape) {
        seats.apply(recreate::recreate(seats, members, shape));
    } else if !seats.is_paused() {
        seats.apply(rollout::finish_surges(seats, members));
        if refusal.is_none() {
            seats.apply(rollout::roll_down_seats(seats, members));
        }
        if refusal.is_none() && at_size {
            seats.apply(rollout::next_batch(seats, members));
        }
    }
}

/// The seats record what is about to be asked, since nobody may be left to hear the answer.
fn act(seats: &mut Seats, members: &Membership, shape: &Shape) -> Vec<Action> {
    let old_pods_clash = recreate::old_pods_clash(seats, shape);
    let mut actions = effects::go::say_go(seats, members, old_pods_clash);
    // The garbage collector stops a deleted resource's pods, unless the user chose to keep them.
    if !seats.observation.deleted {
        actions.extend(effects::pods::stop(seats).into_iter().chain(effects::pods::create(seats, old_pods_clash)));
    }
    actions.extend(effects::members::clear(seats, members, &actions));
    let event = |action: &Action| if matches!(action, Action::Go { .. }) { Event::Go } else { Event::Requested };
    seats.apply(actions.iter().filter_map(|action| Some(Proposal::Seat(action.seat()?, event(action)))));
    actions
}
