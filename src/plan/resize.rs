//! Opens or retires seats to meet the size, in one step.

use std::cmp::Reverse;

use jiff::SignedDuration;

use super::{
    action::Step,
    census::Census,
    ledger::Ledger,
    observation::{Pod, passed},
    sizing::Size,
};
use crate::api::{Phase, Seat};

/// A handover that takes longer than this may never end, so a resize no longer waits for it.
const BATCH_PATIENCE: SignedDuration = SignedDuration::from_secs(60);

/// A process whose first join falls into a rebalance loses its partitions, so a resize goes between two batches.
pub fn resize(ledger: &mut Ledger, census: &Census, target: &Size) {
    let before = ledger.size();
    let mid_batch = ledger
        .seats
        .iter()
        .any(|seat| is_handing_over(ledger, seat) && !passed(seat.since, BATCH_PATIENCE, ledger.now));
    if before == target.pods || (mid_batch && target.pods > 0) {
        return;
    }
    for _ in before..target.pods {
        ledger.open();
    }
    let mut seats: Vec<&Seat> = ledger.counted().collect();
    seats.sort_by_cached_key(|seat| {
        let working = census.has_joined(seat) || census.fresh.is_none() && seat.phase == Phase::Held;
        (
            working,
            ledger.pod(seat).is_some_and(Pod::is_present),
            !ledger.is_outdated(seat),
            census.partitions(seat) > 0,
            Reverse(seat.number),
        )
    });
    let surplus: Vec<u32> =
        seats.iter().map(|seat| seat.number).take(before.saturating_sub(target.pods) as usize).collect();
    for number in surplus {
        for number in ledger.replacement_of(number).into_iter().chain([number]) {
            ledger.retire(number, Phase::Leaving);
        }
    }
    let step = Step { from: before, to: target.pods };
    ledger.note(step.reason(), format!("From {step}: {}", target.reason));
    ledger.resized = Some(step);
}

fn is_handing_over(ledger: &Ledger, seat: &Seat) -> bool {
    // A pod that is refused again and again would start the clock anew each time.
    let under_way = !seat.is_retired() && ledger.pod(seat).is_some();
    let taking_over =
        !seat.is_retired() && seat.phase == Phase::Vacant && seat.since <= ledger.now && !seat.dead_members.is_empty();
    taking_over
        || under_way && (seat.phase == Phase::Stopping || seat.replaces.is_some() || !seat.dead_members.is_empty())
}
