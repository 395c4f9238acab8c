//! Opens or retires seats to meet the size, in one step.

use std::{cmp::Reverse, time::Duration};

use jiff::Timestamp;

use super::analysis::can_make_no_good_pod;
use crate::api::{Mode, Phase, StopReason};
use crate::group::names::Protocol;
use crate::plan::facts::{Facts, GroupState, PodState};
use crate::plan::model::deadlines::{FAST_READS_AFTER_CHANGE, HEARTBEAT_NOTICE, STUCK_HANDOVER};
use crate::plan::model::{Pod, Resource, Size, Step};
use crate::plan::state::{Proposal, Seat, SeatEvent, Seats};

/// A large group gets a longer interval, so that its coordinator has to answer about 2,000 heartbeats a second at most.
const QUICK_HEARTBEAT: Duration = Duration::from_millis(100);
const HEARTBEAT_PER_MEMBER: Duration = Duration::from_micros(500);

/// Under KIP-848 a partition that moves waits for its next owner's heartbeat. So the relays shorten the interval while
/// the group is being resized.
pub fn heartbeat_interval(facts: &Facts, target: Option<&Size>) -> Option<Duration> {
    let Facts { seats, members, .. } = facts;
    if members.last_protocol != Some(Protocol::Consumer) || !seats.all_pods().any(Pod::can_be_steered) {
        return None;
    }
    let is_recent = |seat: &Seat| !seats.passed(seat.since, FAST_READS_AFTER_CHANGE);
    let is_changing = |seat: &Seat| {
        let is_coming = seat.is_new && !members.has_joined(seat);
        let is_about_to_join = is_coming && facts.holder_state(seat).is_some_and(PodState::is_waiting);
        is_about_to_join || (is_recent(seat) && (is_coming || seat.is_retired()))
    };
    let is_resizing = target.is_some_and(|size| (1..seats.size()).contains(&size.pods))
        || seats.iter().any(is_changing)
        || (members.group().state() == GroupState::Rebalancing && seats.iter().any(is_recent));
    is_resizing.then(|| QUICK_HEARTBEAT.max(HEARTBEAT_PER_MEMBER * facts.resource.status.members.unwrap_or(0)))
}

/// `quickened` is since when the relays have been told to shorten the heartbeat interval.
pub fn resize(facts: &Facts, target: &Size, quickened: Option<Timestamp>) -> Option<(Step, Vec<Proposal>)> {
    let Facts { seats, members, .. } = facts;
    let step = Step { from: seats.size(), to: target.pods };
    // A process whose first join falls into a rebalance loses its partitions, so a resize goes between two batches.
    let is_in_batch =
        || seats.iter().any(|seat| is_handing_over(seats, seat) && !seats.passed(seat.since, STUCK_HANDOVER));
    if step.from == step.to || (step.grows() && !may_scale_up(seats)) || (step.to > 0 && is_in_batch()) {
        return None;
    }
    // The members that stay must have heard of the shorter interval before the others' partitions are free.
    if (1..step.from).contains(&step.to) && quickened.is_some_and(|since| !seats.passed(since, HEARTBEAT_NOTICE)) {
        return None;
    }
    let mut counted: Vec<&Seat> = seats.counted().collect();
    // The pods that are of least use go first.
    counted.sort_by_cached_key(|seat| {
        let is_working = members.has_joined(seat) || (!members.group().is_readable() && seat.phase() == Phase::Active);
        let is_present = seats.pod(seat).is_some_and(Pod::is_present);
        let has_wanted_revision = seats.is_outdated(seat) == seats.is_halted();
        (is_working, is_present, has_wanted_revision, members.partition_count(seat) > 0, Reverse(seat.number))
    });
    let surplus = counted.into_iter().take(step.from.saturating_sub(step.to) as usize);
    let retired = surplus.flat_map(|seat| seats.replacement_of(seat).into_iter().chain([seat]));
    let mut proposals: Vec<_> = (step.from..step.to).map(|_| Proposal::OpenSeat).collect();
    proposals.extend(retired.map(|seat| SeatEvent::Retire(StopReason::ScaleDown).to(seat)));
    proposals.push(Proposal::Note(step.reason(), format!("From {step}: {}", target.reason)));
    Some((step, proposals))
}

fn may_scale_up(seats: &Seats) -> bool {
    let Resource { spec, refusal, fallback, .. } = seats.resource;
    let would_be_refused = refusal.is_some() && (fallback.is_none() || seats.stable().is_none());
    // A member that hangs would hold up the rebalance, and with it every other member.
    let would_block = spec.scaling.mode != Mode::Manual && seats.doubt().is_some_and(|doubt| doubt.has_stalled_pod);
    !would_be_refused && !would_block && !can_make_no_good_pod(seats)
}

fn is_handing_over(seats: &Seats, seat: &Seat) -> bool {
    let has_predecessor = !seat.dead_members.is_empty();
    match seat.phase() {
        _ if seat.is_retired() => false,
        // A pod that is refused again and again would start the clock anew each time, so one that is not yet due does not count.
        Phase::Pending if seat.since <= seats.now && has_predecessor => true,
        phase => {
            seats.pod(seat).is_some() && (phase == Phase::Terminating || seat.replaces().is_some() || has_predecessor)
        }
    }
}
