//! Replaces pods of an earlier revision: one seat until the new revision has proved itself, and then by batches.
//!
//! Cold stops the holder, and `holders` hands its id on. Warm does the same once a successor waits at its gate. Surge
//! opens a second seat, and retires the first once the new pod is in the group.

use jiff::SignedDuration;

use super::{
    action::Reason,
    census::Census,
    gates::{self, KUBELET_REST},
    ledger::Ledger,
    observation::{Gate, Life, passed},
    proof::{carries_rollout, is_there},
    sighting::is_crash_looping,
};
use crate::api::{Handover, Phase, Seat};

/// A pod must be outside the group this long to count as down: a broker's restart can empty a group for a moment.
const OUTSIDE_THE_GROUP: SignedDuration = SignedDuration::from_secs(60);
/// A batch's old pods stop together, for one rebalance, unless one of the new pods is later than this.
const STRAGGLER: SignedDuration = SignedDuration::from_secs(10);
/// A node that is making a pod takes twice as long to end another, so a successor waits up to this for a quiet moment.
const BUSY_NODE: SignedDuration = SignedDuration::from_secs(5);
const SLOW_TRIAL: SignedDuration = SignedDuration::from_secs(45);

pub fn roll(ledger: &mut Ledger, census: &Census, at_size: bool) {
    let spec = ledger.observation.spec;
    if spec.rollout.paused {
        return;
    }
    finish_surges(ledger, census);
    if ledger.observation.refusal.is_some() || roll_down_seats(ledger, census) {
        return;
    }
    if !at_size || !may_start_batch(ledger, census) {
        return;
    }
    let warm = spec.handover() == Handover::Warm;
    let unproven = updated(ledger).filter(|seat| !carries_rollout(ledger, census, seat)).count();
    let batch = match updated(ledger).count() {
        0 => 1,
        _ if ledger.is_proved() => spec.batch_size(ledger.size()) as usize,
        _ => 0,
    };
    // Warm pods arrive one by one, so its batches overlap, unless the user asked for time between them.
    let overlaps = warm && spec.rollout.min_ready_seconds == 0;
    let room = if overlaps || unproven == 0 { batch.saturating_sub(unproven) } else { 0 };
    let mut seats: Vec<Seat> = awaiting(ledger).cloned().collect();
    // A seat that an earlier, failed revision took goes first. A trial needs a seat with partitions.
    seats.sort_by_cached_key(|seat| {
        (census.is_up(ledger, seat), ledger.runs_good_revision(seat), census.partitions(seat) == 0, seat.number)
    });
    let why = if ledger.observation.forced { "the rollout is forced" } else { "the template or its settings changed" };
    if warm {
        roll_warm(ledger, census, &seats, room, batch, why);
    } else {
        seats.iter().take(room).for_each(|seat| hand_over(ledger, seat, why));
    }
}

/// Stops up to `room` holders whose successors are there, and keeps `batch` successors on their way.
fn roll_warm(ledger: &mut Ledger, census: &Census, seats: &[Seat], room: usize, batch: usize, why: &str) {
    let (followed, bare): (Vec<_>, Vec<_>) = seats.iter().partition(|seat| seat.successor.is_some());
    let arrived = followed.iter().filter_map(|seat| Some((*seat, ledger.successor_pod(seat)?)));
    let due: Vec<_> = arrived.filter(|(seat, pod)| census.has_arrived(ledger, seat, pod)).take(room).collect();
    // A revision that waits for its id can do no harm at a gate, so the next pods start while it proves itself.
    let waits_for_id = due.iter().any(|(_, pod)| pod.gate == Some(Gate::Waiting))
        || updated(ledger).any(|seat| census.uses_its_id(ledger, seat));
    let (ahead, on_their_way) = match ledger.is_proved() || (waits_for_id && !trial_is_slow(ledger)) {
        true => (ledger.observation.spec.batch_size(ledger.size()) as usize, followed.len() - due.len()),
        false => (batch, followed.len()),
    };
    for seat in bare.into_iter().take(ahead.saturating_sub(on_their_way)) {
        ledger.name_successor(seat, ledger.revision(), ledger.now);
    }
    let is_being_made = |seat: &Seat| {
        seat.successor.is_some() && ledger.successor_pod(seat).is_none_or(|pod| pod.life == Life::Starting)
    };
    let patience = if ledger.seats.iter().any(is_being_made) { BUSY_NODE } else { KUBELET_REST };
    for (seat, pod) in due {
        if census.has_waited(pod, patience, ledger.now) {
            hand_over(ledger, seat, why);
        }
    }
}

/// Too slow for further pods to wait on it.
pub fn trial_is_slow(ledger: &Ledger) -> bool {
    let lasts = |seat: &Seat| passed(seat.since, SLOW_TRIAL, ledger.now);
    !ledger.is_proved() && (ledger.observation.spec.rollout.min_ready_seconds > 0 || updated(ledger).any(lasts))
}

/// Seats that are not consuming have nothing to lose. Returns whether it began a handover.
fn roll_down_seats(ledger: &mut Ledger, census: &Census) -> bool {
    // A revision that is not working itself is no cure for anything.
    let successors = ledger.seats.iter().filter_map(|seat| ledger.successor_pod(seat));
    let untried_and_failing = !ledger.is_proved() && successors.map(|pod| &pod.life).any(has_stopped);
    if untried_and_failing || updated(ledger).any(|seat| is_failing(ledger, census, seat)) {
        return false;
    }
    let (stopped, absent): (Vec<_>, Vec<_>) =
        awaiting(ledger).filter(|seat| is_down(ledger, census, seat)).cloned().partition(|seat| {
            ledger.pod(seat).is_some_and(|pod| pod.life == Life::Crashed) || !ledger.runs_good_revision(seat)
        });
    // Good pods may only lack a node for now, or seem absent because the spec now names the wrong brokers.
    let under_way = updated(ledger).next().is_some() || ledger.seats.iter().any(|seat| seat.phase == Phase::Stopping);
    let trusted = if ledger.is_on_trial() { usize::from(!under_way && stopped.is_empty()) } else { absent.len() };
    let down: Vec<_> = stopped.iter().chain(absent.iter().take(trusted)).collect();
    for seat in &down {
        hand_over(ledger, seat, "its pod is not in the group, so it does not wait for a batch");
    }
    !down.is_empty()
}

/// Outdated seats whose holder has not been told to stop, and has no Surge replacement.
pub fn awaiting<'s>(ledger: &'s Ledger) -> impl Iterator<Item = &'s Seat> {
    let untouched = |seat: &&Seat| seat.is_in_use() && ledger.replacement_of(seat.number).is_none();
    ledger.counted().filter(|seat| ledger.is_outdated(seat)).filter(untouched)
}

pub fn updated<'s>(ledger: &'s Ledger) -> impl Iterator<Item = &'s Seat> {
    ledger.seats.iter().filter(|seat| !seat.is_retired() && !ledger.is_outdated(seat))
}

fn has_stopped(life: &Life) -> bool {
    matches!(life, Life::Blocked(_) | Life::Crashed)
}

fn is_failing(ledger: &Ledger, census: &Census, seat: &Seat) -> bool {
    let Some(pod) = ledger.pod(seat) else { return false };
    let never_counted =
        seat.phase == Phase::Starting && census.untraced.contains(&seat.number) && !census.has_joined(seat);
    let absent_since = census.absences.get(&seat.pod).copied().or(pod.running_since().filter(|_| never_counted));
    has_stopped(&pod.life) || absent_since.is_some_and(|since| passed(since, OUTSIDE_THE_GROUP, ledger.now))
}

fn is_down(ledger: &Ledger, census: &Census, seat: &Seat) -> bool {
    ledger.pod(seat).is_some_and(|pod| match pod.life {
        Life::Starting if ledger.runs_good_revision(seat) => passed(seat.since, OUTSIDE_THE_GROUP, ledger.now),
        // The kubelet reports a start a moment after the process has joined.
        Life::Starting => seat.phase == Phase::Starting && !census.has_joined(seat),
        Life::Crashed => is_crash_looping(pod, ledger.now),
        _ => is_failing(ledger, census, seat),
    })
}

fn may_start_batch(ledger: &Ledger, census: &Census) -> bool {
    let mid_handover = |seat: &Seat| matches!(seat.phase, Phase::Stopping | Phase::Leaving) || seat.replaces.is_some();
    // Removing a dead member, or the late join of a live one, is a rebalance still to come.
    let rebalance_due = |seat: &Seat| {
        let expected = !is_down(ledger, census, seat) || (!ledger.is_outdated(seat) && gates::is_new(seat));
        seat.is_retired()
            || census.members(seat).iter().any(|own| own.is_dead(seat))
            || (expected && !census.has_joined(seat))
    };
    let quiet = || census.settled && !ledger.seats.iter().any(rebalance_due);
    !ledger.seats.iter().any(mid_handover) && (ledger.observation.forced || quiet())
}

fn hand_over(ledger: &mut Ledger, seat: &Seat, why: &str) {
    let (handover, revision) = (ledger.observation.spec.handover(), ledger.revision());
    let consuming =
        ledger.pod(seat).is_some_and(|pod| pod.running_since().is_some() && pod.gate != Some(Gate::Waiting));
    match handover {
        Handover::Warm | Handover::Cold => {
            ledger.update(seat.number, |seat| seat.revision = Some(revision.into()));
            ledger.stop_holder(seat.number);
        }
        Handover::Surge if consuming => ledger.open_updated().replaces = Some(seat.number),
        Handover::Surge => {
            ledger.retire(seat.number, Phase::Leaving);
            ledger.open_updated();
        }
    }
    let message = format!("Replacing pod {} with revision {revision} ({handover:?}): {why}", seat.pod);
    ledger.note(Reason::RollingPod, message);
}

/// The template changed again, or was put back, before these took over.
pub fn drop_outdated_replacements(ledger: &mut Ledger) {
    let is_needless = |seat: &Seat| {
        let replaces_current = |old: &Seat| Some(old.number) == seat.replaces && !ledger.is_outdated(old);
        seat.replaces.is_some() && (ledger.is_outdated(seat) || ledger.seats.iter().any(replaces_current))
    };
    for seat in ledger.seats.iter().filter(|seat| is_needless(seat)).cloned().collect::<Vec<_>>() {
        ledger.retire(seat.number, Phase::Leaving);
        ledger.note(Reason::RollingPod, format!("Stopping pod {} before it took over: the template changed", seat.pod));
    }
}

fn finish_surges(ledger: &mut Ledger, census: &Census) {
    if !ledger.observation.forced && !census.settled {
        return;
    }
    let replacements = ledger.seats.iter().filter(|seat| seat.replaces.is_some());
    let (there, late): (Vec<_>, Vec<_>) = replacements.partition(|seat| is_there(ledger, census, seat));
    if late.is_empty() || there.iter().any(|seat| passed(seat.since, STRAGGLER, ledger.now)) {
        for old in there.iter().filter_map(|seat| seat.replaces).collect::<Vec<_>>() {
            ledger.retire(old, Phase::Leaving);
        }
    }
}
