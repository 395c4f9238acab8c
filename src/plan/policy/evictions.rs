//! Makes an eviction cost no rebalance: the evicted pod is held until its successor waits, and in a drain the next
//! successors start early.

use crate::api::{Handover, Phase};
use crate::plan::facts::{Facts, Fault, PodState};
use crate::plan::model::deadlines::{NEXT_EVICTION, NO_ROOM, ONE_DRAIN};
use crate::plan::model::{Action, Crowding, Pod};
use crate::plan::state::{Proposal, Seat, SeatEvent, Seats};

/// The names of the stopping holders that are to go on consuming in their `preStop` hooks, because their successors are
/// on their way. Every other one is released. `actions` are the same plan's.
pub fn holds(facts: &Facts, actions: &[Action]) -> Vec<String> {
    let Facts { seats, members, resource, .. } = facts;
    if resource.spec.rollout.max_hold_seconds == 0 || resource.deleted || resource.freeze.is_some() {
        return Vec::new();
    }
    let still_consumes = |seat: &&Seat| {
        let is_well = seats.pod(seat).is_some_and(|pod| pod.may_be_held(seats.now) && pod.ready_since.is_some());
        is_well && (!members.group().is_readable() || members.has_joined(seat))
    };
    let has_successor_coming = |seat: &&Seat| match seats.successor_pod(seat) {
        Some(pod) => is_worth_waiting_for(facts, seat, pod),
        None => actions.iter().any(|action| action.seat() == Some(seat.number)),
    };
    let stopping = seats.iter().filter(|seat| seat.phase() == Phase::Terminating);
    stopping.filter(still_consumes).filter(has_successor_coming).map(|seat| seat.pod.clone()).collect()
}

fn is_worth_waiting_for<'a>(facts: &Facts<'a>, seat: &Seat, successor: &'a Pod) -> bool {
    let seats = &facts.seats;
    let waits_for_volume = successor.crowding == Some(Crowding::Volume) && seats.passed(seat.since, NO_ROOM);
    let is_coming = match facts.state_of(seat, successor) {
        PodState::Starting | PodState::Joining | PodState::Down(Fault::GateRestarted) => true,
        // A pod that cannot be scheduled is what makes an autoscaler add a node.
        PodState::Down(_) => successor.is_unschedulable(),
        // A drain takes a node's pods one after another, so a successor on the holder's node may be evicted too.
        PodState::Waiting { .. } => {
            let shares_node = |holder: &Pod| holder.evicted && holder.node.is_some() && holder.node == successor.node;
            seats.pod(seat).is_some_and(shares_node) && !seats.passed(seat.since, ONE_DRAIN)
        }
        _ => false,
    };
    is_coming && !waits_for_volume && !facts.node_is_silent(successor)
}

/// Under a disruption budget a drain evicts one pod at a time, and would wait for each successor's start-up in turn. So
/// once an evicted pod's successor has found room on another node, successors start for the other pods on its node.
pub fn anticipate_drain(seats: &Seats) -> Vec<Proposal> {
    let spec = seats.resource.spec;
    let is_at_rest = seats.is_proved() && !seats.any_is_outdated() && !seats.is_paused();
    if spec.disruption_budget.is_none() || spec.handover() != Handover::Warm || !is_at_rest {
        return Vec::new();
    }
    let drained_node = |seat: &Seat| {
        let node = seats.pod(seat).filter(|pod| pod.evicted && seat.phase() == Phase::Terminating)?.node.as_ref()?;
        (seats.successor_pod(seat)?.node.as_ref()? != node).then_some(node)
    };
    let drained: Vec<_> = seats.iter().filter_map(drained_node).collect();
    let is_next = |seat: &&Seat| {
        let node = seats.pod(seat).and_then(|pod| pod.node.as_ref());
        seat.phase() == Phase::Active && seat.successor().is_none() && node.is_some_and(|node| drained.contains(&node))
    };
    let spare = seats.iter().filter(|seat| seat.is_in_use() && seat.successor().is_some()).count();
    let next = seats.iter().filter(is_next).take((spec.max_surge(seats.size()) as usize).saturating_sub(spare));
    next.map(|seat| SeatEvent::StartSuccessor(seats.revision().into(), seats.now).to(seat)).collect()
}

/// This seat's successor was started for a drain, and no pod has been evicted for a while.
pub fn drain_has_stopped(seats: &Seats, seat: &Seat) -> bool {
    let is_unchanged = |seat: &Seat| seat.phase() != Phase::Terminating && seats.passed(seat.since, NEXT_EVICTION);
    !seats.is_outdated(seat) && seats.iter().all(is_unchanged)
}
