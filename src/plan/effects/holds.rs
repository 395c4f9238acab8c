//! Which stopping pods are kept at work in their `preStop` hooks. Every other one is released.

use crate::api::{Phase, Seat};
use crate::plan::model::deadlines::{NO_ROOM, ONE_DRAIN};
use crate::plan::model::{Action, Crowding, Pod};
use crate::plan::{membership::Membership, seat::Seats};

/// By name: the holders that still consume, and whose successors are on their way. `actions` are the same plan's.
pub fn holds(seats: &Seats, members: &Membership, actions: &[Action]) -> Vec<String> {
    if seats.observation.spec.rollout.max_hold_seconds == 0 {
        return Vec::new();
    }
    let consumes = |seat: &&Seat| {
        let is_well = seats.pod(seat).is_some_and(|pod| pod.may_be_held(seats.now) && pod.ready_since.is_some());
        is_well && (members.fresh.is_none() || members.has_joined(seat))
    };
    let is_followed = |seat: &&Seat| match seats.successor_pod(seat) {
        Some(pod) => {
            let is_awaited = !members.has_arrived(pod) || may_be_evicted_too(seats, seat, pod);
            let awaits_volume = pod.crowding == Some(Crowding::Volume) && seats.passed(seat.since, NO_ROOM);
            // A pod that cannot be scheduled is what makes an autoscaler add a node.
            let can_start = pod.is_unschedulable() || !pod.is_failing();
            pod.is_present() && can_start && !awaits_volume && seats.cut_off_since(pod).is_none() && is_awaited
        }
        None => actions.iter().any(|action| action.seat() == Some(seat.number)),
    };
    let stopping = seats.iter().filter(|seat| seat.phase == Phase::Terminating && !seats.observation.deleted);
    stopping.filter(consumes).filter(is_followed).map(|seat| seat.pod.clone()).collect()
}

/// A drain takes a node's pods one after another.
fn may_be_evicted_too(seats: &Seats, seat: &Seat, successor: &Pod) -> bool {
    let is_beside = |holder: &Pod| holder.evicted && holder.node.is_some() && holder.node == successor.node;
    seats.pod(seat).is_some_and(is_beside) && !seats.passed(seat.since, ONE_DRAIN)
}
