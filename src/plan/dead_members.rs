//! Takes dead processes out of the group, so that no partition waits for a session timeout.

use jiff::{SignedDuration, Timestamp};

use super::{
    action::{Action, Witness},
    census::{Census, Own},
    ledger::Ledger,
    memory::Memory,
    observation::{Life, Pod, passed},
    sighting::is_crash_looping,
};
use crate::{
    api::{Handover, Phase, Seat},
    group::{names::Protocol, reading::Reading},
};

/// Pods that leave together are removed in one request, for one rebalance, unless one is slower than this.
const SLOW_EXIT: SignedDuration = SignedDuration::from_secs(5);
/// Kubernetes drops the fraction of a second from an exit's time.
const EXIT_ROUNDING: SignedDuration = SignedDuration::from_secs(1);
/// A pod deleted by force takes a moment to die, and would join again if it were removed before that.
const FORCED_EXIT: SignedDuration = SignedDuration::from_secs(5);
/// A successor that cannot be scheduled or pulled loses its predecessor's partitions after this.
const BLOCKED_START: SignedDuration = SignedDuration::from_secs(5);
/// So does one that is still Pending for any other reason.
const SLOW_START: SignedDuration = SignedDuration::from_secs(30);
/// Ids that a pod has not taken over this long after its first join are not coming back.
const LEFTOVERS: SignedDuration = SignedDuration::from_secs(10);
/// A Warm pod that has not joined this long after go loses them too.
const SLOW_JOIN: SignedDuration = SignedDuration::from_secs(20);
/// The longest session that the resource allows. By then the broker has dropped a dead member by itself.
const LONGEST_SESSION: SignedDuration = SignedDuration::from_hours(1);

pub fn clear(ledger: &mut Ledger, census: &Census, memory: &mut Memory) {
    let now = ledger.now;
    ledger.seats.retain(|seat| !has_ended(seat) || !passed(seat.since, LONGEST_SESSION, now));
    if let Some(read_since) = census.read_since() {
        forget_the_departed(ledger, census, read_since);
    } else if let Some(reading) = census.fresh {
        // An additional group that cannot be read must not keep a lost pod in the others.
        let lost = |seat: &&mut Seat| seat.phase == Phase::Lost && passed(seat.since, FORCED_EXIT, reading.started);
        for seat in ledger.seats.iter_mut().filter(lost).filter(|seat| seat.dead_members.is_empty()) {
            seat.dead_members = listed(census, seat);
        }
    }
    memory.cleared_crashes.retain(|pod, _| ledger.observation.pod(pod).is_some());
    for (group, reading) in census.readings() {
        let Some(reading) = reading else { continue };
        let (actions, witnesses) = clear_group(ledger, census, group, reading, memory.may_remove(reading, now));
        ledger.actions.extend(actions);
        for Witness { pod, restarts } in witnesses {
            let cleared = memory.cleared_crashes.entry(pod).or_insert((restarts, now));
            *cleared = if cleared.0 == restarts { *cleared } else { (restarts, now) };
        }
    }
}

fn clear_group(
    ledger: &Ledger,
    census: &Census,
    group: Option<&str>,
    reading: &Reading,
    up_to_date: bool,
) -> (Vec<Action>, Vec<Witness>) {
    let now = ledger.now;
    let awaited = |seat: &Seat| seat.phase == Phase::Leaving;
    let is_overdue = ledger.seats.iter().any(|seat| has_waited_for_removal(ledger, census, group, seat));
    let all_have_left = !ledger.seats.iter().any(awaited) || is_overdue;

    let (mut members, mut witnesses, mut actions) = (Vec::new(), Vec::new(), Vec::new());
    for seat in &ledger.seats {
        for own in census.members(seat).iter().filter(|own| own.removable && own.group == group) {
            let witness = witness(ledger, seat, own);
            let is_static = own.member.instance_id.is_some();
            let remove = match seat.phase {
                _ if own.beside.is_some() => own.is_dead(seat),
                Phase::Left => all_have_left,
                Phase::Lost => seat.dead_members.contains(&own.member.id),
                Phase::Leaving if is_overdue => own.is_dead(seat),
                Phase::Leaving => own.crashed && ledger.pod(seat).is_some_and(|pod| !ended_when_told(seat, pod)),
                // The holder may be slow to go, or cut off. Only its own static members are kept for the next.
                Phase::Stopping => {
                    let is_useless = seat.dead_members.contains(&own.member.id) || (own.crashed && !is_static);
                    is_useless && passed(seat.since, SLOW_EXIT, now)
                }
                _ => own.is_dead(seat) && !(is_static && successor_is_near(ledger, census, seat, own)),
            };
            let blocks_successor = !seat.is_retired()
                && own.is_dead(seat)
                && is_static
                && !own.member.released
                && reading.protocol == Some(Protocol::Consumer);
            // A pod about to get the id must not find it taken, so its release does not wait for a newer reading.
            let imminent = (seat.phase == Phase::Vacant && seat.since <= now)
                || (seat.is_in_use() && ledger.pod(seat).is_some_and(Pod::is_held_back));
            if remove && up_to_date {
                members.push(own.member.clone());
                witnesses.extend(witness);
            } else if blocks_successor && (up_to_date || imminent) {
                actions.push(Action::Release { group: group.map(Into::into), member: own.member.clone(), witness });
            }
        }
    }
    witnesses.dedup();
    if !members.is_empty() {
        actions.push(Action::Remove { group: group.map(Into::into), members, witnesses: witnesses.clone() });
    }
    (actions, witnesses)
}

/// A node may be cut off between reporting the consumer's exit and its pod's.
fn has_waited_for_removal(ledger: &Ledger, census: &Census, group: Option<&str>, seat: &Seat) -> bool {
    let exit = ledger.pod(seat).and_then(|pod| pod.last_exit);
    let has_waited = |own: &Own| match seat.phase {
        Phase::Left => true,
        // One that cannot be removed would stay overdue, and part the others.
        _ if !own.removable || own.group != group => false,
        Phase::Leaving if own.crashed => exit.is_some_and(|exit| passed(exit, SLOW_EXIT + EXIT_ROUNDING, ledger.now)),
        Phase::Leaving => seat.dead_members.contains(&own.member.id),
        _ => false,
    };
    passed(seat.since, SLOW_EXIT, ledger.now) && census.members(seat).iter().any(has_waited)
}

/// If not, it crashed, and its pod may take the whole grace period to follow.
fn ended_when_told(seat: &Seat, pod: &Pod) -> bool {
    let is_earlier = |exit| passed(exit, EXIT_ROUNDING, seat.since);
    pod.running_since().is_none() && !pod.last_exit.is_some_and(is_earlier)
}

fn has_ended(seat: &Seat) -> bool {
    matches!(seat.phase, Phase::Left | Phase::Lost)
}

fn listed(census: &Census, seat: &Seat) -> Vec<String> {
    let listed = census.members(seat).iter().filter(|own| own.removable || !seat.is_retired());
    listed.filter(|own| own.beside.is_none() || own.is_dead(seat)).map(|own| own.member.id.clone()).collect()
}

/// Drops dead members that the broker no longer lists, and retired seats that have none left.
fn forget_the_departed(ledger: &mut Ledger, census: &Census, read_since: Timestamp) {
    ledger.seats.retain_mut(|seat| {
        let listed = listed(census, seat);
        match seat.phase {
            Phase::Left => read_since <= seat.since || !listed.is_empty(),
            Phase::Lost if !passed(seat.since, FORCED_EXIT, read_since) => true,
            // Its members are removed once. If the process lives and joins again, removing it again would never end.
            Phase::Lost if seat.dead_members.is_empty() => {
                seat.dead_members = listed;
                !seat.dead_members.is_empty()
            }
            _ => {
                seat.dead_members.retain(|id| listed.contains(id));
                seat.phase != Phase::Lost || !seat.dead_members.is_empty()
            }
        }
    });
}

/// Whether a process is about to take over the seat's static ids, at the cost of no rebalance.
fn successor_is_near(ledger: &Ledger, census: &Census, seat: &Seat, dead: &Own) -> bool {
    let now = ledger.now;
    let Some(pod) = ledger.pod(seat) else {
        // A pod that is overdue is waiting for old pods to leave.
        let is_due = seat.since <= now && !passed(seat.since, BLOCKED_START, now);
        return is_due && ledger.next_revision(seat).handover != Handover::Surge;
    };
    match pod.life {
        _ if !pod.has_id && seat.dead_members.contains(&dead.member.id) => false,
        Life::Blocked(_) => !passed(seat.since, BLOCKED_START, now),
        Life::Starting => !passed(seat.since, SLOW_START, now),
        Life::Crashed => !is_crash_looping(pod, now),
        _ if pod.gate.is_some()
            && seat.dead_members.contains(&dead.member.id)
            && passed(seat.since, SLOW_JOIN, now) =>
        {
            false
        }
        _ => !census.live(seat).any(|own| passed(own.seen, LEFTOVERS, now)),
    }
}

/// The watch may be behind, so a member taken for dead only because its container is down needs a second look.
fn witness(ledger: &Ledger, seat: &Seat, own: &Own) -> Option<Witness> {
    let proven = (has_ended(seat) && own.beside.is_none()) || seat.dead_members.contains(&own.member.id);
    let pod = own.beside.or(ledger.pod(seat)).filter(|pod| !proven && pod.life == Life::Crashed)?;
    Some(Witness { pod: pod.name.clone(), restarts: pod.restarts })
}
