//! One plan, step by step.

use jiff::Timestamp;

use super::{
    effects::{self, workload::Rescale},
    membership::{Membership, Shape},
    memory::Memory,
    model::{Action, Condition, Note, Observation, Size, Step},
    policy::{self, canary, departures, recreate, rollout},
    report::{self, Report},
    seat::{self, Event, Proposal, Seats},
    sizing::{self, Advice},
};
use crate::api::{Rebalance, Recommendation, Seat};

pub struct Plan {
    pub advice: Advice,
    /// To write through `/scale`, before anything else.
    pub set_replicas: Option<u32>,
    /// To write to `workloadRef`, once the status is stored.
    pub rescale: Option<Rescale>,
    pub shape: Shape,
    pub seats: Vec<Seat>,
    pub next_seat: u32,
    pub stable_revision: Option<String>,
    /// In order.
    pub actions: Vec<Action>,
    pub notes: Vec<Note>,
    pub report: Report,
    pub rebalances: Vec<Rebalance>,
    pub recommendations: Vec<Recommendation>,
    pub restart_seconds: Option<u32>,
}

pub fn plan(observation: &Observation, memory: &mut Memory, now: Timestamp) -> Plan {
    let contested = memory.workload_writes.rival(observation, now);
    let rival = observation.freeze.or(observation.rival).or(contested.as_ref());
    let observation = &Observation { rival, ..*observation };
    let mut seats = seat::restore(observation, now);
    let members = Membership::take(&seats, &mut memory.sightings, &memory.calls);
    seats.apply(departures::recall_the_dead(&seats, &members, &memory.calls));
    let shape = Shape::learn(&seats, &members, &mut memory.shape);
    seats.apply(memory.diagnosis.observe(&seats, &members, &shape, &mut memory.sizing.meter));
    let advice = memory.sizing.advise(&seats, &members, &shape, memory.calls.leading_since);
    let rescale = effects::workload::rescale(observation, advice.size.as_ref());
    let target = sizing::target(&seats, advice.size.as_ref(), memory.calls.leading_since);
    let (mut set_replicas, mut replicas_owned, mut resized, mut actions) =
        (None, Condition::Unchanged, None, Vec::new());
    if observation.freeze.is_none() {
        let note;
        (set_replicas, replicas_owned, note) =
            effects::replicas::settle(&seats, target.as_ref(), &mut memory.overwritten_replicas);
        seats.apply(note);
        resized = move_seats(&mut seats, &members, &shape, target.as_ref(), memory);
        actions = act(&mut seats, &members, &shape, target.as_ref(), memory);
    }

    let report =
        report::report(&seats, &members, &shape, target.as_ref(), replicas_owned, &memory.calls, &memory.unassigned);
    let resize = resized.or(rescale.as_ref().map(|rescale| rescale.step));
    memory.diagnosis.expect(&seats, &members, &shape, &actions, resize, report.unfinished.is_none());
    memory.size.clone_from(&advice.size);
    let (next_seat, stable_revision) = (seats.next_number(), seats.stable().map(Into::into));
    let (seats, notes) = seats.into_parts();
    Plan {
        advice,
        set_replicas,
        rescale,
        shape,
        seats,
        next_seat,
        stable_revision,
        actions,
        notes,
        report,
        rebalances: memory.diagnosis.history.clone(),
        recommendations: memory.diagnosis.advice.clone(),
        restart_seconds: memory.diagnosis.restart_seconds,
    }
}

/// Each policy sees what those before it have done.
fn move_seats(
    seats: &mut Seats,
    members: &Membership,
    shape: &Shape,
    target: Option<&Size>,
    memory: &mut Memory,
) -> Option<Step> {
    let Observation { spec, refusal, .. } = seats.observation;
    seats.apply(canary::forget_stable(seats));
    memory.commits.follow_seats(seats, members);
    seats.apply(canary::activate(seats, members, &memory.commits));
    seats.apply(canary::promote(seats, members, &memory.commits));
    seats.apply(policy::pods::follow_successors(seats));
    memory.calls.refused_pods.retain(|pod, _| seats.iter().any(|seat| seat.pod == *pod));
    seats.apply(policy::pods::follow_holders(seats, members, &memory.calls));
    let (step, resize) = target.and_then(|target| policy::resize::resize(seats, members, target)).unzip();
    seats.apply(resize.into_iter().flatten());
    let at_size = target.is_some_and(|size| size.pods == seats.size());
    seats.apply(rollout::drop_outdated_replacements(seats));
    seats.apply(policy::strays::replace(seats, members, &mut memory.stray_turn, at_size));
    if recreate::old_pods_clash(seats, shape) {
        seats.apply(recreate::recreate(seats, members));
    } else if !spec.rollout.paused {
        seats.apply(rollout::finish_surges(seats, members));
        if refusal.is_none() {
            seats.apply(rollout::roll_down_seats(seats, members));
        }
        if refusal.is_none() && at_size {
            seats.apply(rollout::next_batch(seats, members));
        }
    }
    seats.apply(memory.unassigned.force_rebalance(seats, members));
    step
}

fn act(
    seats: &mut Seats,
    members: &Membership,
    shape: &Shape,
    target: Option<&Size>,
    memory: &mut Memory,
) -> Vec<Action> {
    let at_size = target.is_some_and(|size| size.pods == seats.size());
    let (mut actions, notes) = effects::orphans::replace(seats, members, &memory.calls, at_size);
    seats.apply(notes);
    seats.apply(departures::forget_the_departed(seats, members));
    actions.extend(effects::members::clear(seats, members, &memory.calls));
    let old_pods_clash = recreate::old_pods_clash(seats, shape);
    actions.extend(effects::go::say_go(seats, members, &mut memory.newcomer_waits, old_pods_clash));
    // The garbage collector stops a deleted resource's pods, unless the user chose to keep them.
    if !seats.observation.deleted {
        actions.extend(effects::pods::stop(seats).into_iter().chain(effects::pods::create(seats, old_pods_clash)));
    }
    let calls = &mut memory.calls;
    calls.cleared_crashes.retain(|pod, _| seats.observation.pod(pod).is_some());
    for action in &actions {
        match action {
            Action::Create { pod, seat, .. } => {
                seats.apply([Proposal::Seat(*seat, Event::Requested(pod.clone()))]);
                calls.without_go.insert(pod.clone());
            }
            Action::Go { pod, .. } => drop(calls.without_go.remove(pod)),
            Action::Remove { witnesses, .. } => {
                for witness in witnesses {
                    let now = (witness.restarts, seats.now);
                    let cleared = calls.cleared_crashes.entry(witness.pod.clone()).or_insert(now);
                    *cleared = if cleared.0 == witness.restarts { *cleared } else { now };
                }
            }
            Action::Release { .. } | Action::Stop { .. } => {}
        }
    }
    let names = |seat: &Seat, pod: &str| seat.pod == pod || seat.successor.as_ref().is_some_and(|it| it.pod == pod);
    calls.without_go.retain(|pod| seats.iter().any(|seat| names(seat, pod)));
    actions
}
