//! Takes dead processes out of the group, so that no partition waits for a session timeout.

use crate::api::{Handover, IdState, Phase, Seat};
use crate::group::names::Protocol;
use crate::plan::membership::{Death, Membership, Own};
use crate::plan::model::deadlines::{BLOCKED_START, LEFTOVER_IDS, PENDING_START, SLOW_EXIT, SLOW_JOIN, SLOW_START};
use crate::plan::model::{Action, Gate, Life, Pod, Witness};
use crate::plan::seat::Seats;

/// `to_pods` are the same plan's other actions.
pub fn clear(seats: &Seats, members: &Membership, to_pods: &[Action]) -> Vec<Action> {
    let mut actions = Vec::new();
    for (group, snapshot) in members.snapshots().filter_map(|(group, snapshot)| Some((group, snapshot?))) {
        let all = seats.iter().flat_map(|seat| members.of(seat).iter().map(move |own| (seat, own)));
        let dead: Vec<_> = all.filter(|(seat, own)| own.group == group && own.removable && own.is_dead(seat)).collect();
        let (up_to_date, step_is_over) = (seats.calls.may_remove(snapshot, seats.now), step_is_over(seats, &dead));
        let (mut removed, mut witnesses) = (Vec::new(), Vec::new());
        for (seat, own) in dead {
            let is_static = own.member.instance_id.is_some();
            let remove = match seat.phase {
                _ if own.beside.is_some() => true,
                Phase::Lost => true,
                Phase::Retiring | Phase::Retired => step_is_over,
                _ => !(is_static && successor_is_near(seats, members, seat, own)),
            };
            let blocks_id = is_static
                && !seat.is_retired()
                && !own.member.released
                && snapshot.protocol == Some(Protocol::Consumer);
            // A pod about to get the id must not find it taken, so its release does not wait for a newer snapshot.
            let imminent = || to_pods.iter().any(|action| action.seat() == Some(seat.number));
            let pod = own.beside.or(seats.pod(seat)).filter(|_| own.death == Some(Death::Down) && !own.is_listed(seat));
            let witness = pod.map(|pod| Witness { pod: pod.name.clone(), restarts: pod.restarts });
            if remove && up_to_date {
                removed.push(own.member.clone());
                witnesses.extend(witness);
            } else if blocks_id && (up_to_date || imminent()) {
                actions.push(Action::Release { group: group.map(Into::into), member: own.member.clone(), witness });
            }
        }
        witnesses.dedup();
        let orphaned = members.orphaned.iter().filter(|own| own.group == group && own.removable && own.death.is_some());
        let orphans_are_gone =
            seats.observation.revision.is_some() && super::orphans::remaining(seats).next().is_none();
        removed.extend(orphaned.filter(|_| up_to_date && orphans_are_gone).map(|own| own.member.clone()));
        if !removed.is_empty() {
            actions.push(Action::Remove { group: group.map(Into::into), members: removed, witnesses });
        }
    }
    actions
}

/// Pods that leave together are removed together, unless the first has waited too long. That is the first pod to close
/// or exit or, as a node may be cut off between its consumer's exit and its pod's, with none the first consumer.
fn step_is_over(seats: &Seats, dead: &[(&Seat, &Own)]) -> bool {
    let is_awaited = |seat: &Seat| seat.phase == Phase::Retiring && !seats.is_let_go(seat);
    let leaving = dead.iter().filter(|(seat, _)| matches!(seat.phase, Phase::Retiring | Phase::Retired));
    let first = leaving.map(|(seat, _)| (is_awaited(seat), dead_since(seats, seat))).min();
    first.is_some_and(|(_, first)| seats.passed(first, SLOW_EXIT) || !seats.iter().any(is_awaited))
}

fn dead_since(seats: &Seats, seat: &Seat) -> jiff::Timestamp {
    let closed = seats.pod(seat).filter(|_| seats.is_let_go(seat)).and_then(|pod| pod.heard.closed);
    closed.unwrap_or(seats.pod(seat).and_then(|pod| pod.last_exit).map_or(seat.since, |exit| exit.max(seat.since)))
}

/// Whether a process is about to take over the seat's static ids, at the cost of no rebalance.
fn successor_is_near(seats: &Seats, members: &Membership, seat: &Seat, dead: &Own) -> bool {
    let within = |deadline| !seats.passed(seat.since, deadline);
    let Some(pod) = seats.pod(seat) else {
        // A pod that is overdue is waiting for old pods to leave.
        return (seat.since <= seats.now || seats.quota_lags(seat))
            && within(BLOCKED_START)
            && seats.next_revision(seat).handover != Handover::Surge;
    };
    let is_earlier_pods = dead.is_listed(seat);
    let has_all_joined =
        || seats.observation.status.members_per_pod.is_some_and(|all| members.live(seat).count() >= all as usize);
    match pod.life {
        _ if seat.phase == Phase::Terminating && is_earlier_pods => within(SLOW_EXIT),
        // The holder's pod may be slow to follow its consumer, or be cut off.
        _ if seat.phase == Phase::Terminating => !seats.passed(dead_since(seats, seat), SLOW_JOIN),
        _ if is_earlier_pods && !pod.has_id => false,
        // It has had the whole hold to start in, so it may take much longer yet.
        _ if is_earlier_pods && is_slow_to_start(seats, members, seat, pod) => false,
        Life::Blocked(_) => within(BLOCKED_START),
        Life::Starting => within(PENDING_START),
        Life::Crashed => !pod.is_crash_looping(seats.now),
        _ if members.live(seat).any(|own| seats.passed(own.seen, LEFTOVER_IDS)) => false,
        // A relay's ids change with the topics, and the rebalance that their join starts would wait for the old ones.
        _ if pod.has_relay && dead.group.is_none() && has_all_joined() => false,
        _ if is_earlier_pods && seat.id != IdState::Given && pod.is_held_back() => {
            seats.cut_off_since(pod).is_none() && within(SLOW_START)
        }
        _ if is_earlier_pods && pod.gate.is_some() => within(SLOW_JOIN),
        _ => true,
    }
}

fn is_slow_to_start(seats: &Seats, members: &Membership, seat: &Seat, pod: &Pod) -> bool {
    let is_starting = pod.gate == Some(Gate::Closed) && seat.id != IdState::Given && !members.has_arrived(pod);
    is_starting && pod.scheduled.is_some_and(|since| seats.passed(since, PENDING_START))
}
