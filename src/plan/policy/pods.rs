//! Tells each seat what has become of its holder, its successor and its earlier pods' members.

use super::{canary, evictions};
use crate::api::{IdState, Identity, Phase, StopReason, Successor};
use crate::plan::facts::{Death, Facts, Fault, Loss, PodState, SeatMember};
use crate::plan::model::deadlines::{FORCED_EXIT, LONGEST_SESSION, passed};
use crate::plan::model::{Outcome, Pod, Reason};
use crate::plan::state::{Proposal, Seat, SeatEvent, SeatState};

pub fn follow_holders(facts: &Facts) -> Vec<Proposal> {
    let seats = &facts.seats;
    let follow = |seat: &Seat| match (seats.pod(seat), seats.calls.creations.get(&seat.pod)) {
        _ if matches!(seat.phase(), Phase::Pending | Phase::Retired | Phase::Lost) => Vec::new(),
        (Some(pod), _) => follow_holder(facts, seat, pod),
        (None, Some(Outcome::Refused(why, _))) => vec![SeatEvent::Refused(*why).to(seat)],
        (None, Some(_)) => give_up(facts, seat, "may have been made, though the call failed"),
        (None, None) => give_up(facts, seat, "is gone, and its end was not seen"),
    };
    seats.iter().flat_map(follow).collect()
}

fn follow_holder<'a>(facts: &Facts<'a>, seat: &Seat, pod: &'a Pod) -> Vec<Proposal> {
    let (reason, why) = match (pod.evicted, pod.deadline) {
        (true, _) => (StopReason::Drain, "it was evicted"),
        (_, Some(_)) => (StopReason::Deleted, "it was deleted"),
        _ => (StopReason::Unhealthy, "it has ended"),
    };
    let replacement = || replace(seat, reason, pod.disruption.as_deref().unwrap_or(why));
    let proposals = match facts.state_of(seat, pod) {
        PodState::Done(_) if seat.is_in_use() => {
            let [announcement, _] = replacement();
            vec![announcement, SeatEvent::Exited.to(seat)]
        }
        // A retiring seat waits for the exit itself, since nothing is gained by the sidecar's earlier report.
        PodState::Done(_) if pod.has_exited() || !seat.is_retired() => vec![SeatEvent::Exited.to(seat)],
        PodState::Lost(Loss::ForceDeleted) => give_up(facts, seat, "was deleted with no word from its kubelet"),
        PodState::Lost(Loss::KubeletSilent) => give_up(facts, seat, "has not stopped within its grace period"),
        PodState::Lost(Loss::NodeLost) => give_up(facts, seat, "is outside the group, on a node that does not answer"),
        PodState::Lost(Loss::Disowned) => {
            let message = format!("Pod {} was taken from this resource, and is left running", pod.name);
            let lost = SeatEvent::Lost(StopReason::Deleted).to(seat);
            vec![lost, SeatEvent::Forget.to(seat), Proposal::Announce(StopReason::Deleted, message)]
        }
        PodState::Lost(Loss::GracePeriodExceeded) => {
            let what =
                "has stopped reading, but has not exited within its own grace period. Its partitions go to other pods";
            let reason = StopReason::GracePeriodExceeded;
            vec![Proposal::Announce(reason, format!("Pod {} {what}", pod.name)), SeatEvent::Lost(reason).to(seat)]
        }
        PodState::Lost(Loss::Unresponsive) => {
            let what =
                "has stopped committing and does not answer, so its node may be lost. Its partitions go to other pods";
            let reason = StopReason::Unresponsive;
            vec![Proposal::Announce(reason, format!("Pod {} {what}", pod.name)), SeatEvent::Lost(reason).to(seat)]
        }
        PodState::Stopping if seat.is_in_use() => replacement().into(),
        PodState::Down(Fault::GateRestarted) if seat.is_in_use() => {
            replace(seat, StopReason::Unhealthy, "its gate restarted").into()
        }
        _ => Vec::new(),
    };
    // A holder that leaves unasked is not to be followed by an unproved pod that may never start.
    let is_unproved = || facts.seats.needs_canary() && !facts.successor_state(seat).is_some_and(PodState::is_waiting);
    let withdrawal =
        (seat.is_in_use() && !pod.is_present() && is_unproved()).then(|| SeatEvent::WithdrawSuccessor.to(seat));
    withdrawal.into_iter().chain(proposals).collect()
}

pub fn replace(seat: &Seat, reason: StopReason, why: &str) -> [Proposal; 2] {
    let message = format!("Replacing pod {} ({reason:?}): {why}", seat.pod);
    [Proposal::Announce(reason, message), SeatEvent::Replace(reason).to(seat)]
}

/// A pod that never had the id needs no proof of its exit, unless it is in the group all the same.
fn give_up(facts: &Facts, seat: &Seat, how: &str) -> Vec<Proposal> {
    let may_work = facts.seats.pod(seat).is_some_and(|pod| !pod.is_held_back()) || facts.members.has_live_member(seat);
    if seat.id != IdState::Given && !may_work {
        return vec![SeatEvent::Exited.to(seat)];
    }
    let id = facts.resource.identity.instance_id(seat.number);
    let message = format!("Pod {} {how}. It may still run, so seat {id} is retired, not handed on", seat.pod);
    vec![Proposal::Announce(StopReason::Unreachable, message), SeatEvent::Lost(StopReason::Unreachable).to(seat)]
}

pub fn follow_successors(facts: &Facts) -> Vec<Proposal> {
    let (seats, mut proposals) = (&facts.seats, Vec::new());
    for (seat, successor) in seats.iter().filter_map(|seat| Some((seat, seat.successor()?))) {
        if let Some(why) = why_not_needed(facts, seat, successor) {
            let message = format!("Stopping pod {} before it took over: {why}", successor.pod);
            proposals.extend([SeatEvent::WithdrawSuccessor.to(seat), Proposal::Note(Reason::RollingPod, message)]);
            continue;
        }
        let pod = seats.successor_pod(seat);
        let failure = pod.and_then(|pod| match facts.state_of(seat, pod) {
            PodState::Down(Fault::GateRestarted) => Some("its gate restarted"),
            PodState::Lost(Loss::NodeLost) => Some("its node does not answer"),
            PodState::Stopping | PodState::Done(_) | PodState::Lost(_) => {
                Some(pod.disruption.as_deref().unwrap_or("it has ended"))
            }
            _ => None,
        });
        if failure.is_some() || (pod.is_none() && successor.requested) {
            // A pod that was evicted has not failed, and a holder may be held for the next.
            let was_deleted = pod.is_some_and(|pod| pod.deadline.is_some());
            let due = if was_deleted { seats.now } else { seats.retry_due(seat, successor.since) };
            proposals.push(SeatEvent::StartSuccessor(successor.revision.clone(), due).to(seat));
            let message = failure.map(|why| format!("Replacing waiting pod {}: {why}", successor.pod));
            proposals.extend(message.map(|message| Proposal::Note(Reason::ReplacingPod, message)));
        }
    }
    proposals
}

fn why_not_needed(facts: &Facts, seat: &Seat, successor: &Successor) -> Option<&'static str> {
    let seats = &facts.seats;
    if seat.phase() == Phase::Terminating {
        // The holder is on its way out, and a pod that exists is quicker than one of the right revision.
        let can_be_made = [seats.next_revision(seat).revision, seats.revision()].contains(&&*successor.revision);
        let exists = seats.successor_pod(seat).is_some_and(Pod::is_present)
            && facts.successor_state(seat) != Some(PodState::Down(Fault::GateRestarted));
        (!can_be_made && !exists).then_some("the template changed")
    } else if seats.is_resetting() {
        None
    } else if successor.revision != seats.revision() {
        Some(seats.why_outdated())
    } else if canary::is_slow(seats) && seats.updated().next().is_some() {
        Some("the revision has yet to prove itself on its first seat")
    } else if evictions::drain_has_stopped(seats, seat) {
        Some("the pod that it waited for was not evicted")
    } else if seats.is_halted() {
        Some(seats.why_outdated())
    } else {
        facts.resource.spec.rollout.paused.then_some("the rollout is paused")
    }
}

/// Keeps each seat's list of dead members for the next leader, and forgets a retired seat once nothing is left of it.
pub fn follow_dead_members(facts: &Facts) -> Vec<Proposal> {
    facts.seats.iter().filter_map(|seat| Some(dead_members_event(facts, seat)?.to(seat))).collect()
}

fn dead_members_event<'a>(facts: &Facts<'a>, seat: &Seat) -> Option<SeatEvent> {
    let Facts { seats, members, .. } = facts;
    let is_over = matches!(seat.phase(), Phase::Retired | Phase::Lost);
    // A call that timed out may make a pod after its seat was given up. Then its exit can be awaited after all.
    // So can that of a pod which is already stopping when it is found, as long as its kubelet answers.
    let was_unreachable = matches!(seat.state, SeatState::Lost { reason: StopReason::Unreachable });
    // An earlier pod's exit says nothing of the one that was given up.
    let will_report_exit = |pod: &&'a Pod| {
        Identity::pod_number(&pod.name) >= Identity::pod_number(&seat.pod)
            && facts.state_of(seat, pod) == PodState::Stopping
            && !facts.node_is_silent(pod)
    };
    let mut own = seats.all_pods().filter(|pod| pod.seat == seat.number && !pod.is_held_back());
    if is_over && let Some(pod) = own.find(|pod| pod.is_present() || (was_unreachable && will_report_exit(pod))) {
        return Some(SeatEvent::Found(pod.name.clone()));
    }
    let listed = || members.of(seat).iter().filter(|it| it.removable || !seat.is_retired());
    let is_dead = |it: &&SeatMember| match seat.state {
        // A lost seat's members are listed once. If the process lives and joins again, removing it again would never end.
        SeatState::Lost { reason } if seat.dead_members.is_empty() => {
            // A pod that was deleted by force takes a moment to die. One that hangs or is cut off is not about to.
            let need_not_wait = matches!(reason, StopReason::GracePeriodExceeded | StopReason::Unresponsive);
            let is_ours = it.other_pod.is_none_or(|pod| facts.was_force_deleted(pod));
            is_ours && members.group().read_at().is_some_and(|at| need_not_wait || passed(seat.since, FORCED_EXIT, at))
        }
        SeatState::Lost { .. } => false,
        _ => it.other_pod.is_none() && it.death == Some(Death::Ended),
    };
    let mut dead = seat.dead_members.clone();
    dead.retain(|id| members.read_since().is_none() || listed().any(|it| it.member.id == *id));
    dead.extend(listed().filter(|it| !it.is_listed(seat)).filter(is_dead).map(|it| it.member.id.clone()));

    let is_read_after =
        |wait| members.read_since().is_some_and(|read| read > seat.since && passed(seat.since, wait, read));
    let can_be_forgotten = match seat.phase() {
        _ if is_over && seats.passed(seat.since, LONGEST_SESSION) => true,
        _ if listed().any(|it| it.is_dead(seat)) => false,
        Phase::Retired => is_read_after(Default::default()),
        Phase::Lost => is_read_after(FORCED_EXIT) && dead.is_empty(),
        _ => false,
    };
    if can_be_forgotten {
        Some(SeatEvent::Forget)
    } else {
        (dead != seat.dead_members).then_some(SeatEvent::DeadMembers(dead))
    }
}
