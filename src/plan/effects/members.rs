//! Takes dead processes out of the group, so that no partition waits for a session timeout.

use crate::{
    api::{Handover, Phase, Seat},
    group::{names::Protocol, reading::Reading},
    plan::{
        membership::{Membership, Own},
        model::{
            Action, Calls, Life, Pod, Witness,
            deadlines::{BLOCKED_START, EXIT_ROUNDING, LEFTOVER_IDS, PENDING_START, SLOW_EXIT, SLOW_JOIN},
            passed,
        },
        seat::Seats,
    },
};

pub fn clear(seats: &Seats, members: &Membership, calls: &Calls) -> Vec<Action> {
    let readings = members.readings().filter_map(|(group, reading)| Some((group, reading?)));
    readings.flat_map(|(group, it)| clear_group(seats, members, group, it, calls.may_remove(it, seats.now))).collect()
}

fn clear_group(
    seats: &Seats,
    members: &Membership,
    group: Option<&str>,
    reading: &Reading,
    up_to_date: bool,
) -> Vec<Action> {
    let now = seats.now;
    let awaited = |seat: &Seat| seat.phase == Phase::Retiring;
    let is_overdue = seats.iter().any(|seat| has_waited_for_removal(seats, members, group, seat));
    let all_have_left = !seats.iter().any(awaited) || is_overdue;

    let (mut dead, mut witnesses, mut actions) = (Vec::new(), Vec::new(), Vec::new());
    for seat in seats.iter() {
        for own in members.of(seat).iter().filter(|own| own.removable && own.group == group) {
            let witness = witness(seats, seat, own);
            let is_static = own.member.instance_id.is_some();
            let remove = match seat.phase {
                _ if own.beside.is_some() => own.is_dead(seat),
                Phase::Retired => all_have_left,
                Phase::Lost => seat.dead_members.contains(&own.member.id),
                Phase::Retiring if is_overdue => own.is_dead(seat),
                Phase::Retiring => own.crashed && seats.pod(seat).is_some_and(|pod| !ended_when_told(seat, pod)),
                // The holder may be slow to go, or cut off. Only its own static members are kept for the next.
                Phase::Terminating => {
                    let is_useless = seat.dead_members.contains(&own.member.id) || (own.crashed && !is_static);
                    is_useless && passed(seat.since, SLOW_EXIT, now)
                }
                _ => own.is_dead(seat) && !(is_static && successor_is_near(seats, members, seat, own)),
            };
            let blocks_successor = !seat.is_retired()
                && own.is_dead(seat)
                && is_static
                && !own.member.released
                && reading.protocol == Some(Protocol::Consumer);
            // A pod about to get the id must not find it taken, so its release does not wait for a newer reading.
            let imminent = (seat.phase == Phase::Pending && seat.since <= now)
                || (seat.is_in_use() && seats.pod(seat).is_some_and(Pod::is_held_back));
            if remove && up_to_date {
                dead.push(own.member.clone());
                witnesses.extend(witness);
            } else if blocks_successor && (up_to_date || imminent) {
                actions.push(Action::Release { group: group.map(Into::into), member: own.member.clone(), witness });
            }
        }
    }
    witnesses.dedup();
    if !dead.is_empty() {
        actions.push(Action::Remove { group: group.map(Into::into), members: dead, witnesses });
    }
    actions
}

/// A node may be cut off between reporting the consumer's exit and its pod's.
fn has_waited_for_removal(seats: &Seats, members: &Membership, group: Option<&str>, seat: &Seat) -> bool {
    let exit = seats.pod(seat).and_then(|pod| pod.last_exit);
    let has_waited = |own: &Own| match seat.phase {
        Phase::Retired => true,
        // One that cannot be removed would stay overdue, and part the others.
        _ if !own.removable || own.group != group => false,
        Phase::Retiring if own.crashed => exit.is_some_and(|exit| passed(exit, SLOW_EXIT + EXIT_ROUNDING, seats.now)),
        Phase::Retiring => seat.dead_members.contains(&own.member.id),
        _ => false,
    };
    passed(seat.since, SLOW_EXIT, seats.now) && members.of(seat).iter().any(has_waited)
}

/// If not, it crashed, and its pod may take the whole grace period to follow.
fn ended_when_told(seat: &Seat, pod: &Pod) -> bool {
    let is_earlier = |exit| passed(exit, EXIT_ROUNDING, seat.since);
    pod.running_since().is_none() && !pod.last_exit.is_some_and(is_earlier)
}

fn has_ended(seat: &Seat) -> bool {
    matches!(seat.phase, Phase::Retired | Phase::Lost)
}

/// Whether a process is about to take over the seat's static ids, at the cost of no rebalance.
fn successor_is_near(seats: &Seats, members: &Membership, seat: &Seat, dead: &Own) -> bool {
    let now = seats.now;
    let Some(pod) = seats.pod(seat) else {
        // A pod that is overdue is waiting for old pods to leave.
        let is_due = seat.since <= now && !passed(seat.since, BLOCKED_START, now);
        return is_due && seats.next_revision(seat).handover != Handover::Surge;
    };
    match pod.life {
        _ if !pod.has_id && seat.dead_members.contains(&dead.member.id) => false,
        Life::Blocked(_) => !passed(seat.since, BLOCKED_START, now),
        Life::Starting => !passed(seat.since, PENDING_START, now),
        Life::Crashed => !pod.is_crash_looping(now),
        _ if pod.gate.is_some()
            && seat.dead_members.contains(&dead.member.id)
            && passed(seat.since, SLOW_JOIN, now) =>
        {
            false
        }
        _ => !members.live(seat).any(|own| passed(own.seen, LEFTOVER_IDS, now)),
    }
}

/// The watch may be behind, so a member taken for dead only because its container is down needs a second look.
fn witness(seats: &Seats, seat: &Seat, own: &Own) -> Option<Witness> {
    let proven = (has_ended(seat) && own.beside.is_none()) || seat.dead_members.contains(&own.member.id);
    let pod = own.beside.or(seats.pod(seat)).filter(|pod| !proven && pod.life == Life::Crashed)?;
    Some(Witness { pod: pod.name.clone(), restarts: pod.restarts })
}
