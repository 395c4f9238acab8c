//! Makes the pods match the seats: those that are due, and none that no seat wants.

use std::collections::HashSet;

use crate::api::{Handover, Phase, Seat};
use crate::plan::model::{Action, Fallback, Life, Pod};
use crate::plan::seat::Seats;

pub fn stop(seats: &Seats) -> Vec<Action> {
    let holders = seats.iter().filter(|seat| seat.is_in_use()).map(|seat| &seat.pod);
    let wanted: HashSet<_> =
        holders.chain(seats.iter().filter_map(|seat| Some(&seat.successor.as_ref()?.pod))).collect();
    let ours = seats.observation.pods.iter().filter(|pod| !pod.gone && pod.life != Life::Disowned);
    ours.filter(|pod| pod.deadline.is_none() && !wanted.contains(&pod.name)).map(Pod::stop).collect()
}

/// While `old_pods_clash`, only a pod with a gate can be made of the template's revision.
pub fn create(seats: &Seats, old_pods_clash: bool) -> Vec<Action> {
    let due = |seat: &Seat| {
        let create = |pod: &str, of: &str| Action::Create { pod: pod.into(), seat: seat.number, revision: of.into() };
        let Fallback { revision, handover } = seats.next_revision(seat);
        let must_wait = (old_pods_clash && handover != Handover::Warm && revision == seats.revision())
            || (seat.phase == Phase::Pending && seats.volume_user(seat).is_some())
            || seat.volume.is_some_and(|volume| seats.observation.status.is_deleting_volume(volume));
        let own = (seat.phase == Phase::Pending && seat.since <= seats.now && !must_wait)
            .then(|| create(&seat.pod, revision));
        let successor = seat.successor.as_ref().filter(|next| !next.requested && next.since <= seats.now);
        own.or(successor.map(|next| create(&next.pod, &next.revision)))
    };
    seats.iter().filter_map(due).collect()
}
