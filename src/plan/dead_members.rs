//! Takes dead processes out of the group, so that no partition waits for a session timeout.

use jiff::SignedDuration;

use super::{
    action::{Action, Witness},
    census::{Census, Own, is_crash_looping},
    ledger::Ledger,
    memory::Memory,
    observation::{Life, passed},
};
use crate::{
    api::{Phase, Seat},
    group::{names::Protocol, reading::Reading},
};

/// Pods that leave together are removed in one request, for one rebalance, unless one is slower than this.
const SLOW_EXIT: SignedDuration = SignedDuration::from_secs(5);
/// A pod deleted by force takes a moment to die, and would join again if it were removed before that.
const FORCED_EXIT: SignedDuration = SignedDuration::from_secs(5);
/// A successor that cannot be scheduled or pulled loses its predecessor's partitions after this.
const BLOCKED_START: SignedDuration = SignedDuration::from_secs(5);
/// So does one that is still Pending for any other reason.
const SLOW_START: SignedDuration = SignedDuration::from_secs(30);
/// Ids that a pod has not taken over this long after its first join are not coming back.
const LEFTOVERS: SignedDuration = SignedDuration::from_secs(10);
const RETRY_AFTER: SignedDuration = SignedDuration::from_secs(5);
/// The longest session that the resource allows. By then the broker has dropped a dead member by itself.
const LONGEST_SESSION: SignedDuration = SignedDuration::from_hours(1);

pub fn clear(ledger: &mut Ledger, census: &Census, memory: &Memory) {
    let now = ledger.now;
    ledger.seats.retain(|seat| !has_ended(seat) || !passed(seat.since, LONGEST_SESSION, now));
    let Some(reading) = census.fresh else { return };
    forget_the_departed(ledger, census, reading);
    let backing_off = memory.failed_removal.as_ref().is_some_and(|(at, _)| !passed(*at, RETRY_AFTER, now));
    let up_to_date = reading.started > memory.last_action && !backing_off;
    let awaited = |seat: &Seat| seat.phase == Phase::Leaving;
    let overdue = |seat: &Seat| seat.phase == Phase::Left && passed(seat.since, SLOW_EXIT, now);
    let all_have_left = !ledger.seats.iter().any(awaited) || ledger.seats.iter().any(overdue);

    let (mut members, mut witnesses, mut releases) = (Vec::new(), Vec::new(), Vec::new());
    for seat in &ledger.seats {
        for own in census.members(seat).iter().filter(|own| own.removable) {
            let witness = witness(ledger, seat, own);
            let remove = match seat.phase {
                Phase::Left => all_have_left,
                Phase::Lost => seat.dead_members.contains(&own.member.id),
                Phase::Leaving | Phase::Stopping => false,
                _ => {
                    own.is_dead(seat) && !(own.member.instance_id.is_some() && successor_is_near(ledger, census, seat))
                }
            };
            let blocks_successor = !seat.is_retired()
                && own.is_dead(seat)
                && own.member.instance_id.is_some()
                && !own.member.released
                && reading.protocol == Some(Protocol::Consumer);
            if remove && up_to_date {
                members.push(own.member.clone());
                witnesses.extend(witness);
            // A pod about to be made must not find its id taken, so its release does not wait for a newer reading.
            } else if blocks_successor && (up_to_date || (seat.phase == Phase::Vacant && seat.since <= now)) {
                releases.push(Action::Release { member: own.member.clone(), witness });
            }
        }
    }
    ledger.actions.extend(releases);
    if !members.is_empty() {
        witnesses.dedup();
        ledger.actions.push(Action::Remove { members, witnesses });
    }
}

fn has_ended(seat: &Seat) -> bool {
    matches!(seat.phase, Phase::Left | Phase::Lost)
}

/// Drops dead members that the broker no longer lists, and retired seats that have none left.
fn forget_the_departed(ledger: &mut Ledger, census: &Census, reading: &Reading) {
    ledger.seats.retain_mut(|seat| {
        let listed = census.members(seat).iter().filter(|own| own.removable || !seat.is_retired());
        let listed: Vec<String> = listed.map(|own| own.member.id.clone()).collect();
        match seat.phase {
            Phase::Left => reading.started <= seat.since || !listed.is_empty(),
            Phase::Lost if !passed(seat.since, FORCED_EXIT, reading.started) => true,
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
fn successor_is_near(ledger: &Ledger, census: &Census, seat: &Seat) -> bool {
    let now = ledger.now;
    let Some(pod) = ledger.pod(seat) else { return seat.since <= now };
    match pod.life {
        Life::Blocked(_) => !passed(seat.since, BLOCKED_START, now),
        Life::Starting => !passed(seat.since, SLOW_START, now),
        Life::Crashed => !is_crash_looping(pod, now),
        _ => !census.live(seat).any(|own| passed(own.seen, LEFTOVERS, now)),
    }
}

/// The watch may be behind, so a member taken for dead only because its container is down needs a second look.
fn witness(ledger: &Ledger, seat: &Seat, own: &Own) -> Option<Witness> {
    let proven = has_ended(seat) || seat.dead_members.contains(&own.member.id);
    let pod = ledger.pod(seat).filter(|pod| !proven && pod.life == Life::Crashed)?;
    Some(Witness { pod: pod.name.clone(), restarts: pod.restarts })
}
