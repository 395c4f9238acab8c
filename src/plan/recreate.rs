//! A rollout in which old and new pods cannot share the group, so that all the old ones leave before a new one joins.

use super::{
    action::Reason,
    census::Census,
    ledger::Ledger,
    observation::{Observation, Pod},
    rollout::{awaiting, updated},
    shape::Shape,
    words::count,
};
use crate::{
    api::{Handover, Phase, Seat, Strategy},
    group::names::{Assignor, Protocol},
};

/// Whether such an old pod, or a member of one, is still there.
pub fn old_pods_clash(ledger: &Ledger, shape: &Shape) -> bool {
    ledger.seats.iter().filter_map(|seat| ledger.pod(seat)).any(|pod| clashes(ledger.observation, shape, pod))
}

fn clashes(observation: &Observation, shape: &Shape, pod: &Pod) -> bool {
    let Observation { spec, reading, .. } = observation;
    // A classic group refuses a member that has no assignor in common with the others.
    let classic =
        ![spec.consumer.protocol, reading.and_then(|reading| reading.protocol)].contains(&Some(Protocol::Consumer));
    let shown = shape.assignor.as_deref().and_then(Assignor::shown_as);
    let changes_assignor = classic
        && match spec.consumer.assignor {
            Some(new) => pod.assignor != Some(new) && shown.is_some_and(|shown| shown != new),
            // Range is the one assignor that every client offers when it is told nothing.
            None => pod.assignor.is_some_and(|old| old != Assignor::Range && shown == Some(old)),
        };
    observation.is_outdated(pod) && (spec.rollout.strategy == Strategy::Recreate || changes_assignor)
}

pub fn recreate(ledger: &mut Ledger, census: &Census) {
    let Observation { spec, refusal, forced, .. } = ledger.observation;
    if refusal.is_some() || spec.rollout.paused || (census.fresh.is_none() && !forced) {
        return;
    }
    // The old pods may all have been evicted before they were told to stop.
    if !ledger.is_proved() && !ledger.counted().any(|seat| ledger.is_outdated(seat)) {
        ledger.good = None;
    }
    let warm = spec.handover() == Handover::Warm;
    let has_arrived = |seat: &Seat| ledger.pod(seat).is_some_and(|pod| census.has_arrived(ledger, seat, pod));
    let is_past_gate =
        |seat: &Seat| ledger.pod(seat).is_some_and(|pod| !pod.is_held_back() && pod.running_since().is_some());
    let can_start = |seat: &Seat| has_arrived(seat) || is_past_gate(seat);
    // One Warm pod shows that the revision can start, before room is taken for all.
    let opened = match updated(ledger).count() {
        _ if !warm || *forced || updated(ledger).any(can_start) => usize::MAX,
        0 => 1,
        _ => 0,
    };
    let bare: Vec<u32> = awaiting(ledger).map(|seat| seat.number).collect();
    let all_wait = bare.is_empty() && ledger.seats.iter().filter(|seat| seat.replaces.is_some()).all(can_start);
    for number in bare.into_iter().take(opened) {
        ledger.update(number, Seat::withdraw_successor);
        ledger.open_updated().replaces = Some(number);
    }
    let old: Vec<u32> = ledger.seats.iter().filter_map(|seat| seat.replaces).collect();
    if !old.is_empty() && (!warm || *forced || all_wait) {
        old.iter().for_each(|number| ledger.retire(*number, Phase::Leaving));
        // Its pods could not join the new ones either.
        ledger.good = None;
        let why = if spec.rollout.strategy == Strategy::Recreate {
            "the strategy is Recreate"
        } else {
            "the assignor changed"
        };
        let message =
            format!("Stopping {} before revision {} joins: {why}", count(old.len(), "pod"), ledger.revision());
        ledger.note(Reason::RollingPod, message);
    }
}
