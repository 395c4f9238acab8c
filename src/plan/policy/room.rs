//! Whether a Warm rollout's successors can run beside their holders at all.

use crate::api::{Seat, Successor};
use crate::plan::model::deadlines::{NEW_NODE, NO_ROOM, NO_VOLUME, PROMISED_NODE};
use crate::plan::model::{Crowding, Life, Pod};
use crate::plan::seat::Seats;

/// From this size on, a Deployment's default `maxUnavailable` of 25% lets it stop a pod before the new one runs.
const CAN_SPARE_A_POD: u32 = 4;

/// Why none can, once that is sure. While one can, its handover may make room for the next.
pub fn why_no_successor_fits(seats: &Seats) -> Option<String> {
    let followed = seats.iter().filter_map(|seat| Some((seat, seat.successor.as_ref()?)));
    let reasons: Vec<_> =
        followed.map(|(seat, successor)| why_crowded(seats, seat, successor)).collect::<Option<_>>()?;
    reasons.into_iter().next().filter(|_| seats.iter().all(|seat| seats.passed(seat.since, NO_ROOM)))
}

fn why_crowded(seats: &Seats, seat: &Seat, successor: &Successor) -> Option<String> {
    let Some(pod) = seats.successor_pod(seat) else {
        return seats
            .calls
            .over_quota
            .filter(|since| seats.passed(*since, NO_ROOM))
            .and(seats.calls.failed_creation.clone());
    };
    let (patience, why) = match (pod.crowding?, &pod.life) {
        // A pod that lacks a Secret or a ConfigMap looks the same, and would not start with its holder gone either.
        (Crowding::Volume, _) if !seats.observation.successor_events.volume_cannot_attach => return None,
        (Crowding::Volume, _) => (NO_VOLUME, "the new pod's volume cannot be attached"),
        (Crowding::Capacity, _) if !may_take_holders_room(seats, seat, pod) => return None,
        // An earlier batch has waited for a node, and none came.
        (_, Life::Blocked(why)) if seats.cold_because().is_some() => (NO_ROOM, why.as_str()),
        (_, Life::Blocked(why)) if seats.observation.successor_events.node_is_coming => (PROMISED_NODE, why.as_str()),
        (Crowding::Capacity, Life::Blocked(why)) => (NEW_NODE, why.as_str()),
        (Crowding::Placement, Life::Blocked(why)) => (NO_ROOM, why.as_str()),
        _ => return None,
    };
    seats.passed(successor.since, patience).then(|| why.into())
}

/// A successor that requests more than its holder may fit nowhere, and a small group cannot do without the seat.
fn may_take_holders_room(seats: &Seats, seat: &Seat, successor: &Pod) -> bool {
    let holder_requests = seats.pod(seat).map_or(&[][..], |holder| &holder.requests);
    let fits =
        |(name, wanted): &(String, f64)| holder_requests.iter().any(|(other, has)| other == name && wanted <= has);
    successor.requests.iter().all(fits) || seats.size() >= CAN_SPARE_A_POD
}
