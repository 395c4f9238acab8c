//! Replaces pods of an earlier revision, batch by batch.
//!
//! Cold stops the holder, and `holders` hands its id on. Surge opens a second seat, and retires the first once the
//! new pod is at work.

use jiff::SignedDuration;

use super::{
    action::Reason,
    census::{Census, is_crash_looping},
    ledger::Ledger,
    memory::Memory,
    observation::{Life, passed},
};
use crate::{
    api::{Handover, Phase, Seat},
    group::names::Protocol,
};

/// A pod must be outside the group this long to count as down: a broker's restart can empty a group for a moment.
const OUTSIDE_THE_GROUP: SignedDuration = SignedDuration::from_secs(60);
/// A batch's old pods stop together, for one rebalance, unless one of the new pods is later than this.
const STRAGGLER: SignedDuration = SignedDuration::from_secs(10);

pub fn roll(ledger: &mut Ledger, census: &Census, memory: &Memory, at_size: bool) {
    drop_outdated_successors(ledger);
    finish_surges(ledger, census, memory);
    if ledger.observation.refusal.is_some() {
        return;
    }
    let (down, mut working): (Vec<_>, Vec<_>) =
        awaiting(ledger).cloned().partition(|seat| is_down(ledger, census, seat));
    // A revision that is not working itself is no cure for anything.
    let updated_are_up = updated(ledger).all(|seat| census.carries_rollout(ledger, seat));
    let updated_are_down = updated(ledger).any(|seat| is_failing(ledger, census, seat));
    if !down.is_empty() && !updated_are_down {
        for seat in &down {
            hand_over(ledger, seat, "its pod is not consuming, so it does not wait for a batch");
        }
    } else if updated_are_up && at_size && may_start_batch(ledger, census, memory, &working) {
        let size = if updated(ledger).next().is_some() { ledger.observation.spec.batch_size(ledger.size()) } else { 1 };
        working.sort_by_key(|seat| (census.is_up(ledger, seat), seat.number));
        let why =
            if ledger.observation.forced { "the rollout is forced" } else { "the template or its settings changed" };
        for seat in down.iter().chain(&working).take(size as usize) {
            hand_over(ledger, seat, why);
        }
    }
}

/// Outdated seats whose handover has not begun.
fn awaiting<'s>(ledger: &'s Ledger) -> impl Iterator<Item = &'s Seat> {
    let untouched = |seat: &&Seat| seat.phase != Phase::Stopping && ledger.successor_of(seat.number).is_none();
    ledger.counted().filter(|seat| ledger.is_outdated(seat)).filter(untouched)
}

fn updated<'s>(ledger: &'s Ledger) -> impl Iterator<Item = &'s Seat> {
    ledger.seats.iter().filter(|seat| !seat.is_retired() && !ledger.is_outdated(seat))
}

fn is_failing(ledger: &Ledger, census: &Census, seat: &Seat) -> bool {
    let absent = census.absences.get(&seat.pod).is_some_and(|since| passed(*since, OUTSIDE_THE_GROUP, ledger.now));
    let stopped = |life: &Life| matches!(life, Life::Blocked(_) | Life::Crashed);
    absent || ledger.pod(seat).is_some_and(|pod| stopped(&pod.life))
}

fn is_down(ledger: &Ledger, census: &Census, seat: &Seat) -> bool {
    ledger.pod(seat).is_some_and(|pod| match pod.life {
        // The kubelet reports a start a moment after the process has joined.
        Life::Starting => seat.phase == Phase::Starting && !census.has_joined(seat),
        Life::Crashed => is_crash_looping(pod, ledger.now),
        _ => is_failing(ledger, census, seat),
    })
}

fn is_settled(census: &Census, memory: &Memory) -> bool {
    census.fresh.is_some_and(|reading| reading.started > memory.last_action && reading.is_settled())
}

fn may_start_batch(ledger: &Ledger, census: &Census, memory: &Memory, working: &[Seat]) -> bool {
    let mid_handover = |seat: &Seat| matches!(seat.phase, Phase::Stopping | Phase::Leaving) || seat.replaces.is_some();
    // Removing a dead member, or the late join of a live one, is a rebalance still to come.
    let rebalance_due = |seat: &Seat| seat.is_retired() || census.members(seat).iter().any(|own| own.is_dead(seat));
    let quiet = || {
        is_settled(census, memory)
            && !ledger.seats.iter().any(rebalance_due)
            && working.iter().all(|seat| census.has_joined(seat))
    };
    !ledger.seats.iter().any(mid_handover) && (ledger.observation.forced || quiet())
}

fn hand_over(ledger: &mut Ledger, seat: &Seat, why: &str) {
    let (handover, now) = (ledger.observation.spec.handover(), ledger.now);
    let running = ledger.pod(seat).is_some_and(|pod| pod.running_since().is_some());
    match handover {
        Handover::Cold => ledger.update(seat.number, |seat| seat.enter(Phase::Stopping, now)),
        Handover::Surge if running => ledger.open().replaces = Some(seat.number),
        Handover::Surge => {
            ledger.retire(seat.number, Phase::Leaving);
            ledger.open();
        }
    }
    let revision = ledger.observation.revision.unwrap_or_default();
    ledger
        .note(Reason::RollingPod, format!("Replacing pod {} with revision {revision} ({handover:?}): {why}", seat.pod));
}

/// The template changed again, or was put back, before these took over.
fn drop_outdated_successors(ledger: &mut Ledger) {
    let is_needless = |seat: &Seat| {
        let replaces_current = |old: &Seat| Some(old.number) == seat.replaces && !ledger.is_outdated(old);
        seat.replaces.is_some() && (ledger.is_outdated(seat) || ledger.seats.iter().any(replaces_current))
    };
    for seat in ledger.seats.iter().filter(|seat| is_needless(seat)).cloned().collect::<Vec<_>>() {
        ledger.retire(seat.number, Phase::Leaving);
        ledger.note(Reason::RollingPod, format!("Stopping pod {}: the template changed before it took over", seat.pod));
    }
}

fn finish_surges(ledger: &mut Ledger, census: &Census, memory: &Memory) {
    if !ledger.observation.forced && !is_settled(census, memory) {
        return;
    }
    let successors = ledger.seats.iter().filter(|seat| seat.replaces.is_some());
    let (there, late): (Vec<_>, Vec<_>) = successors.partition(|seat| census.carries_rollout(ledger, seat));
    if late.is_empty() || there.iter().any(|seat| passed(seat.since, STRAGGLER, ledger.now)) {
        for old in there.iter().filter_map(|seat| seat.replaces).collect::<Vec<_>>() {
            ledger.retire(old, Phase::Leaving);
        }
    }
}

/// A classic broker ignores the subscription of a static member that returns, so a topic that a rollout adds would
/// stay unassigned. This names such a topic when `seat` is the rollout's last, and so its last chance to rebalance.
pub fn topic_awaiting_rebalance<'a>(ledger: &Ledger, census: &Census<'a>, seat: &Seat) -> Option<&'a str> {
    let reading = census.fresh.filter(|reading| reading.protocol == Some(Protocol::Classic) && reading.is_settled())?;
    let outdated: Vec<_> = ledger.seats.iter().filter(|other| ledger.is_outdated(other)).collect();
    if outdated != [seat] {
        return None;
    }
    // In a group of one, no new pod has yet shown what it subscribes to; the declared topics are all we know.
    let wanted = |topic: &str| ledger.size() == 1 || reading.members.iter().any(|m| m.subscription.contains(topic));
    let assigned = |topic: &str| reading.members.iter().any(|member| member.assignment.contains_key(topic));
    let subscribed = reading.members.iter().flat_map(|member| &member.subscription);
    let exists = |topic: &str| !reading.missing_topics.contains_key(topic);
    reading
        .topics
        .keys()
        .chain(subscribed)
        .map(String::as_str)
        .find(|topic| wanted(topic) && exists(topic) && !assigned(topic))
}
