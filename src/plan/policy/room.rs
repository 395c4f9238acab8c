//! Whether a Warm rollout's successors can run beside their holders at all.

use crate::api::Successor;
use crate::plan::facts::{Facts, Fault, PodState};
use crate::plan::model::deadlines::{NEW_NODE, NO_ROOM, NO_VOLUME, PROMISED_NODE};
use crate::plan::model::{Crowding, Pod};
use crate::plan::state::{Seat, Seats};

/// From this size on, a Deployment's default `maxUnavailable` of 25% lets it stop a pod before the new one runs.
const CAN_SPARE_A_POD: u32 = 4;

/// Why none can, once that is sure. While one can, its handover may make room for the next.
pub fn why_no_successor_fits(facts: &Facts) -> Option<String> {
    let seats = &facts.seats;
    if !seats.iter().all(|seat| seats.passed(seat.since, NO_ROOM)) {
        return None;
    }
    let reasons = seats.iter().filter_map(|seat| Some(why_it_does_not_fit(facts, seat, seat.successor()?)));
    reasons.collect::<Option<Vec<_>>>()?.into_iter().next()
}

fn why_it_does_not_fit(facts: &Facts, seat: &Seat, successor: &Successor) -> Option<String> {
    let (seats, events) = (&facts.seats, facts.successor_events);
    let Some(pod) = seats.successor_pod(seat) else {
        let is_over_quota = seats.calls.over_quota.is_some_and(|since| seats.passed(since, NO_ROOM));
        return if is_over_quota { seats.calls.failed_creation.clone() } else { None };
    };
    let (timeout, why) = match (pod.crowding?, facts.state_of(seat, pod)) {
        // A pod that lacks a Secret or a ConfigMap looks the same, and would not start with its holder gone either.
        (Crowding::Volume, _) if !events.volume_cannot_attach => return None,
        (Crowding::Volume, _) => (NO_VOLUME, "the new pod's volume cannot be attached"),
        (Crowding::Capacity, _) if !may_take_holders_room(seats, seat, pod) => return None,
        (crowding, PodState::Down(Fault::CannotStart(why))) => match crowding {
            // An earlier batch has waited for a node, and none came.
            _ if seats.rollout().cold_because.is_some() => (NO_ROOM, why),
            _ if events.node_is_coming => (PROMISED_NODE, why),
            Crowding::Capacity => (NEW_NODE, why),
            _ => (NO_ROOM, why),
        },
        _ => return None,
    };
    seats.passed(successor.since, timeout).then(|| why.into())
}

/// A successor that requests more than its holder may fit nowhere, and a small group cannot do without the seat.
fn may_take_holders_room(seats: &Seats, seat: &Seat, successor: &Pod) -> bool {
    let holder_requests = seats.pod(seat).map_or(&[][..], |holder| &holder.requests);
    let fits =
        |(name, wanted): &(String, f64)| holder_requests.iter().any(|(other, has)| other == name && wanted <= has);
    successor.requests.iter().all(fits) || seats.size() >= CAN_SPARE_A_POD
}
