//! Opens or retires seats to meet the size, in one step.

use std::cmp::Reverse;

use crate::api::{Mode, Phase, Seat};
use crate::plan::membership::Membership;
use crate::plan::model::{Observation, Pod, Size, Step, deadlines::STUCK_HANDOVER, passed};
use crate::plan::seat::{Event, Proposal, Seats};

/// A process whose first join falls into a rebalance loses its partitions, so a resize goes between two batches.
pub fn resize(seats: &Seats, members: &Membership, target: &Size) -> Option<(Step, Vec<Proposal>)> {
    let Observation { spec, refusal, fallback, .. } = seats.observation;
    // Pods that would be refused are not worth asking for, but a refusal must not keep a group from shrinking.
    let is_in_vain = (refusal.is_some() && (fallback.is_none() || seats.stable().is_none()))
        || super::analysis::can_make_no_good_pod(seats);
    // A member that hangs would hold up the rebalance, and with it every other member.
    let would_block = spec.scaling.mode != Mode::Manual && seats.doubt().is_some_and(|doubt| doubt.has_stalled_pod);
    let cannot_grow = (is_in_vain || would_block) && target.pods > seats.size();
    let before = seats.size();
    let mid_batch =
        seats.iter().any(|seat| is_handing_over(seats, seat) && !passed(seat.since, STUCK_HANDOVER, seats.now));
    if before == target.pods || cannot_grow || (mid_batch && target.pods > 0) {
        return None;
    }
    let mut counted: Vec<&Seat> = seats.counted().collect();
    counted.sort_by_cached_key(|seat| {
        let working = members.has_joined(seat) || members.fresh.is_none() && seat.phase == Phase::Active;
        let is_present = seats.pod(seat).is_some_and(Pod::is_present);
        let has_wanted_revision = seats.is_outdated(seat) == seats.is_halted();
        (working, is_present, has_wanted_revision, members.partitions(seat) > 0, Reverse(seat.number))
    });
    let step = Step { from: before, to: target.pods };
    let surplus = counted.into_iter().take(before.saturating_sub(target.pods) as usize);
    let retired = surplus.flat_map(|seat| seats.replacement_of(seat).into_iter().chain([seat]));
    let proposals = (before..target.pods).map(|_| Proposal::Open).chain(retired.map(|seat| Event::Retire.to(seat)));
    Some((step, proposals.chain([Proposal::Note(step.reason(), format!("From {step}: {}", target.reason))]).collect()))
}

fn is_handing_over(seats: &Seats, seat: &Seat) -> bool {
    // A pod that is refused again and again would start the clock anew each time.
    let under_way = !seat.is_retired() && seats.pod(seat).is_some();
    let taking_over =
        !seat.is_retired() && seat.phase == Phase::Pending && seat.since <= seats.now && !seat.dead_members.is_empty();
    taking_over
        || under_way && (seat.phase == Phase::Terminating || seat.replaces.is_some() || !seat.dead_members.is_empty())
}
