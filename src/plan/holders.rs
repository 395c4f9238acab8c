//! Moves each seat on as its pod starts, stops or disappears.
//!
//! An id is handed on only with proof that its holder has exited. Without proof the seat is retired and a new one
//! opened, which costs a rebalance but cannot put two processes on one id.

use jiff::SignedDuration;

use super::{
    action::Reason,
    census::Census,
    ledger::Ledger,
    memory::{Memory, Refusal},
    observation::{Gate, Life, Pod, passed},
};
use crate::api::{Handover, Phase, Seat};

/// A kubelet that has not reported an exit this long after the grace period is cut off.
const KUBELET_SILENCE: SignedDuration = SignedDuration::from_secs(30);

/// Members that the seats do not list as dead, though they are: status was lost, or the reading came late.
pub fn recall_the_dead(ledger: &mut Ledger, census: &Census, memory: &Memory) {
    for seat in ledger.seats.iter_mut().filter(|seat| !seat.is_retired()) {
        let lacks_id =
            memory.without_go.contains(&seat.pod) && ledger.observation.pod(&seat.pod).is_some_and(Pod::is_held_back);
        for own in census.members(seat).iter().filter(|own| own.beside.is_none() && own.removable) {
            let known = memory.sightings.get(&own.member.id).is_some_and(|sighting| sighting.dead);
            let known = known || (lacks_id && own.doubtful);
            if (known || seat.phase == Phase::Vacant) && !seat.dead_members.contains(&own.member.id) {
                seat.dead_members.push(own.member.id.clone());
            }
        }
    }
}

pub fn follow(ledger: &mut Ledger, census: &Census, memory: &mut Memory) {
    memory.refused_pods.retain(|pod, _| ledger.seats.iter().any(|seat| seat.pod == *pod));
    // A call that timed out may make its pod after that was given up for lost. Then its exit can be awaited after all.
    for seat in ledger.seats.iter_mut().filter(|seat| seat.phase == Phase::Lost) {
        if ledger.observation.pod(&seat.pod).is_some_and(Pod::is_present) {
            seat.enter(Phase::Leaving, ledger.now);
            seat.dead_members.clear();
        }
    }
    let numbers: Vec<u32> = ledger.seats.iter().map(|seat| seat.number).collect();
    for number in numbers {
        // Looked up afresh, since one seat's end can change its successor.
        let Some(seat) = ledger.seats.iter().find(|seat| seat.number == number && seat.expects_pod()).cloned() else {
            continue;
        };
        match (ledger.pod(&seat), memory.refused_pods.get(&seat.pod)) {
            (Some(pod), _) => follow_pod(ledger, census, &seat, pod),
            (None, Some(Refusal::NoRoom)) => exited(ledger, census, &seat),
            // If that was the last good revision, it can no longer start.
            (None, Some(Refusal::Template)) => {
                exited(ledger, census, &Seat { revision: Some(ledger.revision().into()), ..seat });
            }
            (None, None) => lost(ledger, &seat, "is gone, and its end was not seen"),
        }
    }
}

fn follow_pod(ledger: &mut Ledger, census: &Census, seat: &Seat, pod: &Pod) {
    let now = ledger.now;
    let in_use = seat.is_in_use();
    // A holder that leaves unasked is not to be followed by an untried pod that may never start.
    let untried =
        ledger.is_on_trial() && !ledger.successor_pod(seat).is_some_and(|pod| census.has_arrived(ledger, seat, pod));
    let mut seat = seat.clone();
    if in_use && untried && !pod.is_present() {
        seat.successor = None;
        ledger.update(seat.number, Seat::withdraw_successor);
    }
    let seat = &seat;
    match pod.life {
        Life::Exited => {
            if in_use {
                note_replacement(ledger, pod);
            }
            exited(ledger, census, seat);
        }
        Life::Lost => lost(ledger, seat, "was deleted with no word from its kubelet"),
        Life::Disowned => {
            ledger.reseat(seat, Phase::Lost);
            ledger.seats.retain(|other| other.number != seat.number);
            ledger.note(
                Reason::ReplacingPod,
                format!("Pod {} was taken from this resource, and is left running", pod.name),
            );
        }
        _ if pod.deadline.is_some_and(|deadline| passed(deadline, KUBELET_SILENCE, now)) => {
            lost(ledger, seat, "has not stopped within its grace period");
        }
        _ if pod.deadline.is_some() && in_use => {
            note_replacement(ledger, pod);
            replace(ledger, seat, pod);
        }
        _ if pod.gate == Some(Gate::Broken) && in_use => {
            ledger.note(Reason::ReplacingPod, format!("Replacing pod {}: its gate restarted", pod.name));
            ledger.update(seat.number, |seat| seat.enter(Phase::Stopping, now));
        }
        _ => {}
    }
}

/// Stops the seat's pod. The next one gets the same seat if it can use the id.
pub fn replace(ledger: &mut Ledger, seat: &Seat, pod: &Pod) {
    let keeps_id = pod.has_id && ledger.next_revision(seat).handover != Handover::Surge;
    if (keeps_id || seat.successor.is_some()) && ledger.replacement_of(seat.number).is_none() {
        ledger.stop_holder(seat.number);
    } else {
        ledger.reseat(seat, Phase::Leaving);
    }
}

fn note_replacement(ledger: &mut Ledger, pod: &Pod) {
    let plain = if pod.deadline.is_some() { "it was deleted" } else { "it has ended" };
    let cause = pod.disruption.as_deref().unwrap_or(plain);
    ledger.note(Reason::ReplacingPod, format!("Replacing pod {}: {cause}", pod.name));
}

fn exited(ledger: &mut Ledger, census: &Census, seat: &Seat) {
    if seat.is_retired() || ledger.replacement_of(seat.number).is_some() {
        ledger.retire(seat.number, Phase::Left);
    } else {
        let members = census.members(seat).iter().filter(|own| own.beside.is_none());
        ledger.hand_on(seat, members.map(|own| own.member.id.clone()).collect());
    }
}

fn lost(ledger: &mut Ledger, seat: &Seat, how: &str) {
    let id = ledger.observation.identity.instance_id(seat.number);
    ledger.note(
        Reason::PodLost,
        format!("Pod {} {how}. It may still run, so seat {id} is retired, not handed on", seat.pod),
    );
    ledger.reseat(seat, Phase::Lost);
    ledger.update(seat.number, |seat| seat.dead_members.clear());
}
