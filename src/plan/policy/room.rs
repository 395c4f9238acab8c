//! Whether a Warm rollout's successors can run beside their holders at all.

use crate::api::{Seat, Successor};
use crate::plan::model::deadlines::{NO_ROOM, NO_VOLUME};
use crate::plan::model::{Crowding, Life};
use crate::plan::seat::Seats;

/// Why none can, once that is sure. While one can, its handover may make room for the next.
pub fn lack(seats: &Seats) -> Option<String> {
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
    match (pod.crowding?, &pod.life) {
        (Crowding::Placement, Life::Blocked(why)) => seats.passed(successor.since, NO_ROOM).then(|| why.clone()),
        (Crowding::Placement, _) => None,
        (Crowding::Volume, _) => {
            seats.passed(successor.since, NO_VOLUME).then(|| "the new pod's volume is not mounted".into())
        }
    }
}
