//! Tells each seat what has become of its pods.

use crate::{
    api::{Phase, ReplaceReason, Seat, Successor},
    plan::{
        membership::Membership,
        model::{Calls, Gate, Life, Pod, Reason, deadlines::KUBELET_SILENCE},
        policy::canary,
        seat::{Event, Proposal, Seats},
    },
};

pub fn follow_holders(seats: &Seats, members: &Membership, calls: &Calls) -> Vec<Proposal> {
    let follow = |seat: &Seat| match (seats.pod(seat), calls.refused_pods.get(&seat.pod)) {
        // A call that timed out may make its pod after that was given up for lost. Then its exit can be awaited after all.
        (Some(pod), _) if seat.phase == Phase::Lost && pod.is_present() => {
            vec![Proposal::Seat(seat.number, Event::Found)]
        }
        _ if !seat.expects_pod() => Vec::new(),
        (Some(pod), _) => follow_holder(seats, members, seat, pod),
        (None, Some(why)) => vec![Proposal::Seat(seat.number, Event::Refused(*why))],
        (None, None) => lost(seats, seat, "is gone, and its end was not seen"),
    };
    seats.iter().flat_map(follow).collect()
}

fn follow_holder(seats: &Seats, members: &Membership, seat: &Seat, pod: &Pod) -> Vec<Proposal> {
    let (to_seat, in_use) = (|event| Proposal::Seat(seat.number, event), seat.is_in_use());
    let note = |why: &str| Proposal::Note(Reason::ReplacingPod, format!("Replacing pod {}: {why}", pod.name));
    let cause =
        pod.disruption.as_deref().unwrap_or(if pod.deadline.is_some() { "it was deleted" } else { "it has ended" });
    // A holder that leaves unasked is not to be followed by an unproved pod that may never start.
    let has_arrived = || seats.successor_pod(seat).is_some_and(|pod| members.has_arrived(seats, seat, pod));
    let withdrawal = in_use && !pod.is_present() && seats.needs_canary() && !has_arrived();
    let mut proposals = Vec::from_iter(withdrawal.then(|| to_seat(Event::WithdrawSuccessor)));
    match pod.life {
        Life::Exited => {
            let left = members.of(seat).iter().filter(|own| own.beside.is_none()).map(|own| own.member.id.clone());
            proposals.extend(in_use.then(|| note(cause)).into_iter().chain([to_seat(Event::Exited(left.collect()))]));
        }
        Life::Lost => proposals.extend(lost(seats, seat, "was deleted with no word from its kubelet")),
        Life::Disowned => {
            let message = format!("Pod {} was taken from this resource, and is left running", pod.name);
            proposals.extend([
                to_seat(Event::Lost),
                to_seat(Event::Forget),
                Proposal::Note(Reason::ReplacingPod, message),
            ]);
        }
        _ if pod.deadline.is_some_and(|deadline| seats.passed(deadline, KUBELET_SILENCE)) => {
            proposals.extend(lost(seats, seat, "has not stopped within its grace period"));
        }
        _ if in_use && pod.deadline.is_some() => {
            proposals.extend([note(cause), to_seat(Event::Replace(ReplaceReason::Deleted))]);
        }
        _ if in_use && pod.gate == Some(Gate::Broken) => {
            proposals.extend([note("its gate restarted"), to_seat(Event::Replace(ReplaceReason::BrokenGate))]);
        }
        _ => {}
    }
    proposals
}

fn lost(seats: &Seats, seat: &Seat, how: &str) -> Vec<Proposal> {
    let id = seats.observation.identity.instance_id(seat.number);
    let message = format!("Pod {} {how}. It may still run, so seat {id} is retired, not handed on", seat.pod);
    vec![Proposal::Note(Reason::PodLost, message), Proposal::Seat(seat.number, Event::Lost)]
}

pub fn follow_successors(seats: &Seats) -> Vec<Proposal> {
    let mut proposals = Vec::new();
    for (seat, successor) in seats.iter().filter_map(|seat| Some((seat, seat.successor.as_ref()?))) {
        let failure = match seats.successor_pod(seat) {
            None => successor.requested.then_some(None),
            Some(pod) if pod.gate == Some(Gate::Broken) => Some(Some("its gate restarted")),
            Some(pod) => (!pod.is_present()).then(|| Some(pod.disruption.as_deref().unwrap_or("it has ended"))),
        };
        if let Some(why) = why_needless(seats, seat, successor) {
            let message = format!("Stopping pod {} before it took over: {why}", successor.pod);
            proposals.push(Proposal::Seat(seat.number, Event::WithdrawSuccessor));
            proposals.push(Proposal::Note(Reason::RollingPod, message));
        } else if let Some(why) = failure {
            let again = Event::StartSuccessor(successor.revision.clone(), seats.retry_due(successor.since));
            let message = why.map(|why| format!("Replacing waiting pod {}: {why}", successor.pod));
            proposals.push(Proposal::Seat(seat.number, again));
            proposals.extend(message.map(|message| Proposal::Note(Reason::ReplacingPod, message)));
        }
    }
    proposals
}

fn why_needless(seats: &Seats, seat: &Seat, successor: &Successor) -> Option<&'static str> {
    if seat.phase == Phase::Terminating {
        // The holder is on its way out, and a pod that exists is quicker than the right one.
        let can_be_made = [seats.next_revision(seat).revision, seats.revision()].contains(&&*successor.revision);
        let exists = seats.successor_pod(seat).is_some_and(|pod| pod.is_present() && pod.gate != Some(Gate::Broken));
        (!can_be_made && !exists).then_some("the template changed")
    } else if successor.revision != seats.revision() {
        Some("the template changed")
    } else if canary::is_slow(seats) && seats.updated().next().is_some() {
        Some("the revision has yet to prove itself on its first seat")
    } else {
        seats.observation.spec.rollout.paused.then_some("the rollout is paused")
    }
}
