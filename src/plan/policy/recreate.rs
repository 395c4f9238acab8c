//! A rollout in which old and new pods cannot share the group, so that all the old ones leave before a new one joins.

use crate::api::{Handover, Seat, Strategy};
use crate::group::names::{Assignor, Protocol};
use crate::plan::membership::{Membership, Shape};
use crate::plan::model::{Observation, Pod, Reason, count};
use crate::plan::rollout;
use crate::plan::seat::{Event, Proposal, Seats};

/// Whether such an old pod, or a member of one, is still there.
pub fn old_pods_clash(seats: &Seats, shape: &Shape) -> bool {
    seats.iter().filter_map(|seat| seats.pod(seat)).any(|pod| clashes(seats.observation, shape, pod))
}

fn clashes(observation: &Observation, shape: &Shape, pod: &Pod) -> bool {
    let Observation { spec, snapshot, .. } = observation;
    // A classic group refuses a member that has no assignor in common with the others.
    let classic = [spec.consumer.protocol, snapshot.and_then(|snapshot| snapshot.protocol)]
        .into_iter()
        .flatten()
        .all(|it| it == Protocol::Classic);
    let shown = shape.assignor.as_deref().and_then(Assignor::shown_as);
    let changes_assignor = classic
        && match spec.consumer.assignor {
            Some(new) => pod.assignor != Some(new) && shown.is_some_and(|shown| shown != new),
            // Range is the one assignor that every client offers when it is told nothing.
            None => pod.assignor.is_some_and(|old| old != Assignor::Range && shown == Some(old)),
        };
    observation.is_outdated(pod) && (spec.rollout.strategy == Strategy::Recreate || changes_assignor)
}

pub fn recreate(seats: &Seats, members: &Membership, shape: &Shape) -> Vec<Proposal> {
    let Observation { spec, refusal, forced, .. } = seats.observation;
    if refusal.is_some() || seats.is_paused() || (members.fresh.is_none() && !forced) {
        return Vec::new();
    }
    let mut proposals = Vec::new();
    // The old pods may all have been evicted before they were told to stop.
    if !seats.is_proved() && !seats.counted().any(|seat| seats.is_outdated(seat)) {
        proposals.push(Proposal::Rollout(rollout::Event::StablePodsGone));
    }
    let warm = spec.handover() == Handover::Warm;
    let has_arrived = |seat: &Seat| seats.pod(seat).is_some_and(|pod| members.has_arrived(pod));
    let is_past_gate =
        |seat: &Seat| seats.pod(seat).is_some_and(|pod| !pod.is_held_back() && pod.running_since().is_some());
    let can_start = |seat: &Seat| has_arrived(seat) || is_past_gate(seat);
    // One Warm pod shows that the revision can start, before room is taken for all.
    let opened = match seats.updated().count() {
        _ if !warm || *forced || seats.updated().any(can_start) => usize::MAX,
        0 => 1,
        _ => 0,
    };
    let to_go =
        || seats.to_roll().filter(|seat| seats.pod(seat).is_none_or(|it| clashes(seats.observation, shape, it)));
    let all_wait = to_go().next().is_none() && seats.iter().filter(|seat| seat.replaces.is_some()).all(can_start);
    let followed = || to_go().take(opened).map(|seat| seat.number);
    proposals.extend(followed().flat_map(|number| {
        [Event::WithdrawSuccessor, Event::StartReplacement].map(|event| Proposal::Seat(number, event))
    }));
    let old: Vec<u32> = seats.iter().filter_map(|seat| seat.replaces).chain(followed()).collect();
    if !old.is_empty() && (!warm || *forced || all_wait) {
        proposals.extend(old.iter().map(|number| Proposal::Seat(*number, Event::Retire)));
        // Its pods could not join the new ones either.
        proposals.push(Proposal::Rollout(rollout::Event::StablePodsGone));
        let is_asked_for = spec.rollout.strategy == Strategy::Recreate;
        let why = if is_asked_for { "the strategy is Recreate" } else { "the assignor changed" };
        let message = format!("Stopping {} before revision {} joins: {why}", count(old.len(), "pod"), seats.revision());
        proposals.push(Proposal::Note(Reason::RollingPod, message));
    }
    proposals
}
