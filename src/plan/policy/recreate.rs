//! A rollout in which old and new pods cannot share the group, so that all the old ones leave before a new one joins.

use super::analysis::must_stop_now;
use crate::api::{Handover, StopReason, Strategy};
use crate::group::names::{Assignor, Protocol};
use crate::plan::facts::{Facts, PodState};
use crate::plan::model::{Pod, Resource, count};
use crate::plan::state::{Proposal, RolloutEvent, Seat, SeatEvent};

/// Whether such an old pod is still there.
pub fn old_pods_clash(facts: &Facts) -> bool {
    facts.seats.holders().any(|(_, pod)| clashes(facts, pod))
}

fn clashes(facts: &Facts, pod: &Pod) -> bool {
    let spec = facts.resource.spec;
    // A classic group refuses a member that has no assignor in common with the others.
    let is_classic =
        [spec.consumer.protocol, facts.members.last_protocol].into_iter().flatten().all(|it| it == Protocol::Classic);
    let shown = facts.shape.assignor.as_deref().and_then(Assignor::shown_as);
    let changes_assignor = match spec.consumer.assignor {
        Some(new) => pod.assignor != Some(new) && shown.is_some_and(|shown| shown != new),
        // Range is the one assignor that every client offers when it is told nothing.
        None => pod.assignor.is_some_and(|old| old != Assignor::Range && shown == Some(old)),
    };
    facts.resource.is_outdated(pod) && (spec.rollout.strategy == Strategy::Recreate || (is_classic && changes_assignor))
}

pub fn recreate(facts: &Facts) -> Vec<Proposal> {
    let (seats, &Resource { spec, refusal, forced, .. }) = (&facts.seats, facts.resource);
    if refusal.is_some() || seats.is_paused() || (!facts.members.group().is_readable() && !forced) {
        return Vec::new();
    }
    let mut proposals = Vec::new();
    // The old pods may all have been evicted before they were told to stop.
    if !seats.counted().any(|seat| seats.is_outdated(seat)) {
        proposals.push(Proposal::Rollout(RolloutEvent::StablePodsGone));
    }
    let failing = seats.outdated().filter(|seat| must_stop_now(seats, seat)).count();
    let waits_for_successors = spec.handover() == Handover::Warm && !forced && 2 * failing <= seats.outdated().count();
    let has_started = |seat: &Seat| {
        let is_past_gate = |pod: &Pod| !pod.is_held_back() && pod.running_since().is_some();
        facts.holder_state(seat).is_some_and(PodState::is_waiting) || seats.pod(seat).is_some_and(is_past_gate)
    };
    // One Warm pod shows that the revision can start, before room is taken for all.
    let to_open = match seats.updated().count() {
        _ if !waits_for_successors || seats.updated().any(has_started) => usize::MAX,
        0 => 1,
        _ => 0,
    };
    let unreplaced = seats.to_roll().filter(|seat| seats.pod(seat).is_none_or(|pod| clashes(facts, pod)));
    let unreplaced: Vec<_> = unreplaced.map(|seat| seat.number).collect();
    let all_have_started =
        unreplaced.is_empty() && seats.iter().filter(|seat| seat.replaces().is_some()).all(has_started);
    let replaced_now = &unreplaced[..to_open.min(unreplaced.len())];
    for number in replaced_now {
        proposals
            .extend([SeatEvent::WithdrawSuccessor, SeatEvent::StartReplacement].map(|it| Proposal::Seat(*number, it)));
    }
    let old: Vec<u32> = seats.iter().filter_map(Seat::replaces).chain(replaced_now.iter().copied()).collect();
    if !old.is_empty() && (!waits_for_successors || all_have_started) {
        proposals.extend(old.iter().map(|number| Proposal::Seat(*number, SeatEvent::Retire(StopReason::Rollout))));
        proposals.push(Proposal::Rollout(RolloutEvent::StablePodsGone));
        let why = if spec.rollout.strategy == Strategy::Recreate {
            "the strategy is Recreate"
        } else {
            "the assignor changed"
        };
        let message = format!("Stopping {} before revision {} joins: {why}", count(old.len(), "pod"), seats.revision());
        proposals.push(Proposal::Announce(StopReason::Rollout, message));
    }
    proposals
}
