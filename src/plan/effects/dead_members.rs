//! Takes members that have no process out of the group, so that no partition waits for a session timeout.

use jiff::Timestamp;

use crate::api::{Handover, IdState, Phase};
use crate::group::{names::Protocol, snapshot::Snapshot};
use crate::plan::facts::{Death, Facts, Fault, PodState, SeatMember};
use crate::plan::model::deadlines::{BLOCKED_START, LEFTOVER_IDS, PENDING_START, SLOW_EXIT, SLOW_JOIN, SLOW_START};
use crate::plan::model::{Action, FailingPod, Pod};
use crate::plan::state::Seat;

/// `other_actions` are the same plan's.
pub fn remove(facts: &Facts, other_actions: &[Action]) -> Vec<Action> {
    let readable = facts.members.snapshots().filter_map(|(group, snapshot)| Some((group, snapshot?)));
    readable.flat_map(|(group, snapshot)| remove_from(facts, group, snapshot, other_actions)).collect()
}

fn remove_from(facts: &Facts, group: Option<&str>, snapshot: &Snapshot, other_actions: &[Action]) -> Vec<Action> {
    let Facts { seats, members, .. } = facts;
    let all = seats.iter().flat_map(|seat| members.of(seat).iter().map(move |it| (seat, it)));
    let dead: Vec<_> = all.filter(|(seat, it)| it.group == group && it.removable && it.is_dead(seat)).collect();
    let (is_up_to_date, scale_down_is_over) =
        (seats.calls.may_remove(snapshot, seats.now), all_have_left(facts, &dead));
    let (mut actions, mut removed, mut failing_pods) = (Vec::new(), Vec::new(), Vec::new());
    for (seat, dead) in dead {
        let is_static = dead.member.instance_id.is_some();
        let is_due = match seat.phase() {
            // A rebalance would fail the last commits of the pods that are still closing.
            _ if group.is_none() && seats.keep_group_empty() => seats.have_all_closed(),
            _ if dead.other_pod.is_some() => true,
            Phase::Lost => true,
            Phase::Retiring | Phase::Retired => scale_down_is_over,
            _ if facts.keeps_bad_record(seat, dead.member) => false,
            _ => !is_static || !id_is_about_to_be_taken(facts, seat, dead),
        };
        // Under KIP-848 no process can join with an instance id until its last member has released it.
        let blocks_id =
            is_static && !seat.is_retired() && !dead.member.released && snapshot.protocol == Some(Protocol::Consumer);
        // A pod about to get the id must not find it taken, so its release does not wait for a newer snapshot.
        let is_urgent = || other_actions.iter().any(|action| action.seat() == Some(seat.number));
        let needs_second_look = dead.death == Some(Death::Down) && !dead.is_listed(seat);
        let pod = if needs_second_look { dead.other_pod.or(seats.pod(seat)) } else { None };
        let failing_pod = pod.map(|pod| FailingPod { pod: pod.name.clone(), restarts: pod.restarts });
        if is_due && is_up_to_date {
            removed.push(dead.member.clone());
            failing_pods.extend(failing_pod);
        } else if blocks_id && !seats.keep_group_empty() && (is_up_to_date || is_urgent()) {
            actions.push(Action::Release { group: group.map(Into::into), member: dead.member.clone(), failing_pod });
        }
    }
    failing_pods.dedup();
    if is_up_to_date && facts.resource.revision.is_some() && facts.remaining_orphans().next().is_none() {
        let orphaned = members.orphaned.iter().filter(|it| it.group == group && it.removable && it.death.is_some());
        removed.extend(orphaned.map(|it| it.member.clone()));
    }
    if !removed.is_empty() {
        actions.push(Action::Remove { group: group.map(Into::into), members: removed, failing_pods });
    }
    actions
}

/// Pods that leave together are removed in one request, unless the first has waited too long. That is the first pod to
/// close or exit. A node may be cut off between its consumer's exit and its pod's, so with no such pod it is the first consumer.
fn all_have_left(facts: &Facts, dead: &[(&Seat, &SeatMember)]) -> bool {
    let is_awaited = |seat: &Seat| match seat.phase() {
        Phase::Retiring => facts.released_id_at(seat).is_none(),
        // Its members are about to be listed as dead.
        Phase::Lost => seat.dead_members.is_empty() && !facts.members.of(seat).is_empty(),
        _ => false,
    };
    let leaving = dead.iter().filter(|(seat, _)| matches!(seat.phase(), Phase::Retiring | Phase::Retired));
    let first = leaving.map(|(seat, _)| (is_awaited(seat), dead_since(facts, seat))).min();
    first.is_some_and(|(_, first)| facts.seats.passed(first, SLOW_EXIT) || !facts.seats.iter().any(is_awaited))
}

fn dead_since(facts: &Facts, seat: &Seat) -> Timestamp {
    let last_exit = facts.seats.pod(seat).and_then(|pod| pod.last_exit);
    facts.released_id_at(seat).unwrap_or(last_exit.map_or(seat.since, |exit| exit.max(seat.since)))
}

/// Whether a process is about to take over the seat's static ids, which would cost no rebalance.
fn id_is_about_to_be_taken(facts: &Facts, seat: &Seat, dead: &SeatMember) -> bool {
    let Facts { seats, members, .. } = facts;
    let within = |timeout| !seats.passed(seat.since, timeout);
    let Some(pod) = seats.pod(seat) else {
        let is_due = seat.since <= seats.now || seats.quota_lags(seat);
        return is_due && within(BLOCKED_START) && seats.next_revision(seat).handover != Handover::Surge;
    };
    let is_earlier_pods = dead.is_listed(seat);
    if seat.phase() == Phase::Terminating {
        // The holder's pod may be slow to exit after its consumer, or be cut off.
        return if is_earlier_pods { within(SLOW_EXIT) } else { !seats.passed(dead_since(facts, seat), SLOW_JOIN) };
    }
    let state = facts.state_of(seat, pod);
    if is_earlier_pods && (!pod.has_id || is_slow_to_start(facts, seat, pod, state)) {
        return false;
    }
    let all_have_joined =
        || facts.resource.status.members_per_pod.is_some_and(|all| members.live(seat).count() >= all as usize);
    match state {
        PodState::Down(Fault::CannotStart(_)) => within(BLOCKED_START),
        PodState::Down(Fault::Crashed { is_looping }) => !is_looping,
        _ if pod.running_since().is_none() => within(PENDING_START),
        _ if members.live(seat).any(|it| seats.passed(it.first_seen, LEFTOVER_IDS)) => false,
        // A relay's ids change with the topics, and the rebalance that their join starts would wait for the old ones.
        _ if pod.has_relay && dead.group.is_none() && all_have_joined() => false,
        _ if is_earlier_pods && seat.id != IdState::Given && pod.is_held_back() => {
            !facts.node_is_silent(pod) && within(SLOW_START)
        }
        _ if is_earlier_pods && pod.has_gate() => within(SLOW_JOIN),
        _ => true,
    }
}

/// It has had the whole hold to start in, so it may take much longer yet.
fn is_slow_to_start(facts: &Facts, seat: &Seat, pod: &Pod, state: PodState) -> bool {
    let is_starting = pod.is_before_gate() && seat.id != IdState::Given && !state.is_waiting();
    is_starting && pod.scheduled.is_some_and(|since| facts.seats.passed(since, PENDING_START))
}
