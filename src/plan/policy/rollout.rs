//! Replaces pods of an earlier revision: a canary until the new revision has proved itself, and then by batches.
//!
//! Cold stops the holder, and its id is handed on. Warm does the same once a successor waits at its gate. Surge opens a
//! second seat, and retires the first once the new pod is in the group.

use super::canary::{self, carries_rollout, is_there};
use super::{analysis::must_stop_now, room};
use crate::api::{Handover, Phase, ReplaceReason, Seat};
use crate::plan::membership::Membership;
use crate::plan::model::deadlines::{BUSY_NODE, KUBELET_REST, LATE_REPLACEMENT, OUTSIDE_THE_GROUP};
use crate::plan::model::{Gate, Life, Reason};
use crate::plan::rollout::{self, State};
use crate::plan::seat::{Event, Proposal, Seats};

/// Tells the rollout what has become of the template and the seats.
pub fn follow_seats(seats: &Seats, members: &Membership) -> Option<Proposal> {
    let is_complete = || {
        let has_settled =
            members.settled && seats.doubt().is_none() && seats.iter().all(|seat| members.is_up(seats, seat));
        seats.is_empty() || seats.observation.forced || has_settled
    };
    let event = if seats.observation.revision.is_none() {
        rollout::Event::TemplateRemoved
    } else if seats.is_empty() && !seats.is_proved() {
        // The user expects the new template when the group scales up again, unless no pod can be made from it.
        if seats.observation.refusal.is_some() {
            rollout::Event::TemplateRefused
        } else {
            rollout::Event::StablePodsGone
        }
    } else if seats.outdated().next().is_some() {
        rollout::Event::OutdatedPodFound
    } else if is_complete() {
        rollout::Event::Completed
    } else {
        return None;
    };
    Some(Proposal::Rollout(event))
}

pub fn next_batch(seats: &Seats, members: &Membership) -> Vec<Proposal> {
    let is_rechecking = matches!(seats.rollout().state, State::Rechecking(..));
    if !may_start_batch(seats, members) || seats.doubt().is_some() || is_rechecking {
        return Vec::new();
    }
    let spec = seats.observation.spec;
    let warm = spec.handover() == Handover::Warm;
    let unproven = seats.updated().filter(|seat| !carries_rollout(seats, members, seat)).count();
    let batch = match seats.updated().count() {
        0 => 1,
        _ if seats.is_proved() => spec.batch_size(seats.size()) as usize,
        _ => 0,
    };
    // Warm pods arrive one by one, so its batches overlap, unless the user asked for time between them, or
    // a pod that has joined may yet have to restore its state.
    let overlaps = warm && spec.rollout.min_ready_seconds == 0 && !members.is_kafka_streams(seats);
    let room = match (overlaps, seats.is_proved()) {
        // A seat leaves its batch when its pod has joined. Its commits are awaited with the next ones'.
        (true, true) => {
            let has_joined = |seat: &Seat| {
                is_there(seats, members, seat) && members.live(seat).any(|own| !own.doubtful && own.seen >= seat.since)
            };
            let joining = seats.updated().filter(|it| !carries_rollout(seats, members, it) && !has_joined(it)).count();
            batch.saturating_sub(joining).min(batch.max(spec.max_surge(seats.size()) as usize).saturating_sub(unproven))
        }
        (true, false) => batch.saturating_sub(unproven),
        (false, _) => batch * usize::from(unproven == 0),
    };
    let room = room.min(spare_places(seats, members).max(1));
    let mut queue: Vec<&Seat> = seats.to_roll().collect();
    // A seat that an earlier, failed revision took goes first. A canary needs a seat with partitions.
    queue.sort_by_cached_key(|seat| {
        (members.is_up(seats, seat), seats.runs_stable(seat), members.partitions(seat) == 0, seat.number)
    });
    if let Some(why) = room::why_no_successor_fits(seats).filter(|_| warm && room > 0 && !queue.is_empty()) {
        return cold_batch(seats, &queue, room, why);
    }
    let why = match seats.abort() {
        Some(_) => canary::why_outdated(seats),
        None if seats.observation.forced => "the rollout is forced",
        None => "the template or its settings changed",
    };
    let (mut proposals, due) = if warm { warm_batch(seats, members, &queue, room, batch) } else { (Vec::new(), queue) };
    proposals.extend(due.into_iter().take(room).flat_map(|seat| hand_over(seats, members, seat, why)));
    proposals
}

/// Every successor is withdrawn, or another seat's would take the room that a holder leaves.
fn cold_batch(seats: &Seats, queue: &[&Seat], room: usize, why: String) -> Vec<Proposal> {
    let withdrawals = queue.iter().map(|seat| Event::WithdrawSuccessor.to(seat));
    let hand_over = |seat: &&Seat| {
        let why = format!("the two pods cannot coexist ({why})");
        [Event::Replace(ReplaceReason::Rollout).to(seat), note(seats, seat, Handover::Cold, &why)]
    };
    withdrawals.chain(queue.iter().take(room).flat_map(hand_over)).chain([Proposal::GoCold(why.clone())]).collect()
}

/// Keeps `maxSurge` successors on their way. Also returns up to `room` seats whose successors are there.
fn warm_batch<'s>(
    seats: &Seats,
    members: &Membership,
    queue: &[&'s Seat],
    room: usize,
    batch: usize,
) -> (Vec<Proposal>, Vec<&'s Seat>) {
    let (followed, bare): (Vec<&Seat>, Vec<_>) = queue.iter().partition(|seat| seat.successor.is_some());
    let arrived = followed.iter().filter_map(|seat| Some((*seat, seats.successor_pod(seat)?)));
    let due: Vec<_> = arrived.filter(|(_, pod)| members.has_arrived(pod)).take(room).collect();
    // A revision that waits for its id can do no harm at a gate, so the next pods start while it proves itself.
    let waits_for_id = due.iter().any(|(_, pod)| pod.gate == Some(Gate::Waiting));
    let ahead = match seats.is_proved() || (waits_for_id && !canary::is_slow(seats)) {
        true => seats.observation.spec.max_surge(seats.size()) as usize,
        false => batch,
    };
    let start = |seat: &Seat| Event::StartSuccessor(seats.revision().into(), seats.now).to(seat);
    let started: Vec<_> = bare.into_iter().take(ahead.saturating_sub(followed.len())).map(start).collect();
    let is_being_made = |seat: &Seat| {
        seat.successor.is_some() && seats.successor_pod(seat).is_none_or(|pod| pod.life == Life::Starting)
    };
    let patience = if started.is_empty() && !seats.iter().any(is_being_made) { KUBELET_REST } else { BUSY_NODE };
    let rested = due.into_iter().filter(|(_, pod)| members.has_waited(pod, patience, seats.now));
    (started, rested.map(|(seat, _)| seat).collect())
}

/// Seats that are not consuming have nothing to lose, so they wait for no batch.
pub fn roll_down_seats(seats: &Seats, members: &Membership) -> Vec<Proposal> {
    // A revision that is not working itself is no cure for anything.
    let mut successors = seats.iter().filter_map(|seat| seats.successor_pod(seat));
    let unproved_and_failing = !seats.is_proved() && successors.any(|pod| pod.is_failing());
    if unproved_and_failing || seats.updated().any(|seat| is_failing(seats, members, seat)) {
        return Vec::new();
    }
    let (stopped, absent): (Vec<_>, Vec<_>) = seats
        .to_roll()
        .filter(|seat| is_down(seats, members, seat) || must_stop_now(seats, seat))
        .partition(|seat| seats.pod(seat).is_some_and(|pod| pod.life == Life::Crashed) || !seats.runs_stable(seat));
    // Stable pods may only lack a node for now, or seem absent because the spec now names the wrong brokers.
    let under_way = seats.updated().next().is_some() || seats.iter().any(|seat| seat.phase == Phase::Terminating);
    let trusted = if seats.needs_canary() { usize::from(!under_way && stopped.is_empty()) } else { absent.len() };
    let down = stopped.into_iter().chain(absent.into_iter().take(trusted));
    let why = match seats.abort() {
        Some(_) => canary::why_outdated(seats),
        None => "its pod is not in the group, so it does not wait for a batch",
    };
    down.flat_map(|seat| hand_over(seats, members, seat, why)).collect()
}

fn is_failing(seats: &Seats, members: &Membership, seat: &Seat) -> bool {
    let Some(pod) = seats.pod(seat) else { return false };
    // Counts cannot tell which pod is missing, so only those that have never worked, nor has their revision, are taken
    // to be, and only if they all may be.
    let is_suspect = |seat: &&Seat| {
        members.untraced.contains(&seat.number) && seat.phase == Phase::Starting && !seats.runs_stable(seat)
    };
    let never_counted = is_suspect(&seat)
        && members.fresh.is_some()
        && seats.iter().filter(is_suspect).count() <= members.untraced_missing as usize;
    let uncounted_since = if never_counted { members.latest_untraced_start(seats) } else { None };
    let absent_since = members.absences.get(&seat.pod).copied().or(uncounted_since);
    pod.is_failing() || absent_since.is_some_and(|since| seats.passed(since, OUTSIDE_THE_GROUP))
}

fn is_down(seats: &Seats, members: &Membership, seat: &Seat) -> bool {
    seats.pod(seat).is_some_and(|pod| match pod.life {
        // The kubelet reports a start a moment after the process has joined.
        Life::Starting if members.has_joined(seat) => false,
        Life::Starting if seats.runs_stable(seat) => seats.passed(seat.since, OUTSIDE_THE_GROUP),
        Life::Starting => seat.phase == Phase::Starting,
        Life::Crashed => pod.is_crash_looping(seats.now),
        _ => is_failing(seats, members, seat),
    })
}

fn may_start_batch(seats: &Seats, members: &Membership) -> bool {
    let mid_handover =
        |seat: &Seat| matches!(seat.phase, Phase::Terminating | Phase::Retiring) || seat.replaces.is_some();
    // Removing a dead member, or the late join of a live one, is a rebalance still to come.
    let rebalance_due = |seat: &Seat| {
        let expected = !is_down(seats, members, seat) || (!seats.is_outdated(seat) && seat.is_new());
        seat.is_retired()
            || members.of(seat).iter().any(|own| own.is_dead(seat))
            || (expected && !members.has_joined(seat))
    };
    let quiet = || members.settled && !seats.iter().any(rebalance_due);
    !seats.iter().any(mid_handover) && (seats.observation.forced || quiet())
}

/// For how many more pods a share group has room.
fn spare_places(seats: &Seats, members: &Membership) -> usize {
    let spare = members.fresh.and_then(|it| Some((it.share_limit? as usize).saturating_sub(it.members.len())));
    spare.map_or(usize::MAX, |spare| spare / seats.observation.status.members_per_pod.unwrap_or(1).max(1) as usize)
}

fn hand_over(seats: &Seats, members: &Membership, seat: &Seat, why: &str) -> [Proposal; 2] {
    let handover = seats.observation.spec.handover();
    let runs = seats.pod(seat).is_some_and(|pod| pod.running_since().is_some() && pod.gate != Some(Gate::Waiting));
    let works = members.has_joined(seat) || (runs && seats.runs_stable(seat));
    let surges =
        handover == Handover::Surge && works && !must_stop_now(seats, seat) && spare_places(seats, members) > 0;
    let event = if surges { Event::StartReplacement } else { Event::Replace(ReplaceReason::Rollout) };
    [event.to(seat), note(seats, seat, handover, why)]
}

fn note(seats: &Seats, seat: &Seat, handover: Handover, why: &str) -> Proposal {
    let (pod, revision) = (&seat.pod, seats.revision());
    let reason = if seats.abort().is_some() { "Rollback" } else { "Rollout" };
    let message = format!("Replacing pod {pod} ({reason}) with revision {revision}, by a {handover:?} handover: {why}");
    Proposal::Note(Reason::RollingPod, message)
}

/// The template changed again, or was put back, before these took over.
pub fn drop_outdated_replacements(seats: &Seats) -> Vec<Proposal> {
    let is_needless = |seat: &&Seat| {
        let is_current = |old| seats.get(old).is_some_and(|old| !seats.is_outdated(old));
        seat.replaces.is_some_and(|old| seats.is_outdated(seat) || is_current(old))
    };
    let stop = |seat: &Seat| {
        let message = format!("Stopping pod {} before it took over: {}", seat.pod, canary::why_outdated(seats));
        [Event::Retire.to(seat), Proposal::Note(Reason::RollingPod, message)]
    };
    seats.iter().filter(is_needless).flat_map(stop).collect()
}

pub fn finish_surges(seats: &Seats, members: &Membership) -> Vec<Proposal> {
    let replacements = seats.iter().filter(|seat| seat.replaces.is_some());
    let (there, late): (Vec<_>, Vec<_>) = replacements.partition(|seat| is_there(seats, members, seat));
    let is_due = (seats.observation.forced || (members.settled && seats.doubt().is_none()))
        && (late.is_empty() || there.iter().any(|seat| seats.passed(seat.since, LATE_REPLACEMENT)));
    let replaced = there.iter().filter_map(|seat| seat.replaces.filter(|_| is_due));
    replaced.map(|old| Proposal::Seat(old, Event::Retire)).collect()
}
