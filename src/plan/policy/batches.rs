//! Replaces pods of an earlier revision: one canary until the new revision has proved itself, and then by batches.
//!
//! Cold stops the holder, and its id is handed on. Warm does the same once a successor waits at its gate. Surge opens a
//! second seat, and retires the first once the new pod is in the group.

use super::canary::{self, is_available};
use super::{analysis::must_stop_now, room};
use crate::api::{Handover, Phase, StopReason};
use crate::plan::facts::{Facts, Fault, PodState};
use crate::plan::model::deadlines::{BUSY_NODE, KUBELET_SYNC, LATE_REPLACEMENT, OUTSIDE_THE_GROUP};
use crate::plan::state::{Proposal, RolloutEvent, RolloutState, Seat, SeatEvent, Seats};

/// Tells the rollout what has become of the template and the seats.
pub fn follow_seats(facts: &Facts) -> Option<Proposal> {
    let Facts { seats, resource, .. } = facts;
    let has_settled = || facts.members.settled && seats.doubt().is_none() && seats.iter().all(|seat| facts.is_up(seat));
    let has_new_pod = || seats.all_pods().any(|pod| pod.is_present() && !resource.is_outdated(pod));
    let event = if resource.revision.is_none() {
        RolloutEvent::TemplateRemoved
    } else if seats.is_template_refused() && !seats.is_proved() && !has_new_pod() {
        RolloutEvent::TemplateRefused
    } else if seats.is_empty() && !seats.is_proved() {
        // The user expects the new template when the group scales up again.
        RolloutEvent::StablePodsGone
    } else if seats.any_is_outdated() {
        RolloutEvent::OutdatedPodFound
    } else if matches!(seats.rollout().state, RolloutState::Rolling(_))
        && (seats.is_empty() || resource.forced || has_settled())
    {
        RolloutEvent::Completed
    } else {
        return None;
    };
    Some(Proposal::Rollout(event))
}

pub fn next_batch(facts: &Facts) -> Vec<Proposal> {
    let Facts { seats, members, resource, .. } = facts;
    let is_rechecking = matches!(seats.rollout().state, RolloutState::Rechecking(..));
    if seats.to_roll().next().is_none() || seats.doubt().is_some() || is_rechecking || !may_start_batch(facts) {
        return Vec::new();
    }
    let batch_size = match seats.updated().count() {
        0 => 1,
        _ if seats.is_proved() => resource.spec.batch_size(seats.size()) as usize,
        _ => 0,
    };
    let places = free_places_in_batch(facts, batch_size).min(places_in_share_group(facts).max(1));
    let mut queue: Vec<&Seat> = seats.to_roll().collect();
    // A seat that an earlier, failed revision took goes first. A canary needs a seat with partitions.
    queue.sort_by_cached_key(|seat| {
        (facts.is_up(seat), seats.runs_stable(seat), members.partition_count(seat) == 0, seat.number)
    });
    let is_warm = resource.spec.handover() == Handover::Warm;
    if is_warm
        && places > 0
        && let Some(why) = room::why_no_successor_fits(facts)
    {
        return cold_batch(seats, &queue[..places.min(queue.len())], why);
    }
    let why = match seats.failure() {
        Some(_) => seats.why_outdated(),
        None if resource.forced => "the rollout is forced",
        None => "the template or its settings changed",
    };
    let (mut proposals, due) =
        if is_warm { warm_batch(facts, &queue, places, batch_size) } else { (Vec::new(), queue) };
    proposals.extend(due.into_iter().take(places).flat_map(|seat| hand_over(facts, seat, why)));
    proposals
}

/// How many more seats may be handed over now.
fn free_places_in_batch(facts: &Facts, batch_size: usize) -> usize {
    let Facts { seats, members, resource, .. } = facts;
    let spec = resource.spec;
    let is_done = |seat: &Seat| is_available(facts, seat) && (resource.forced || seat.phase() == Phase::Active);
    let unfinished: Vec<_> = seats.updated().filter(|seat| !is_done(seat)).collect();
    // Warm pods arrive one by one, so its batches overlap, unless the user asked for time between them, or a pod that
    // has joined may yet have to restore its state.
    if spec.handover() != Handover::Warm || spec.rollout.min_ready_seconds > 0 || members.is_kafka_streams(seats) {
        return if unfinished.is_empty() { batch_size } else { 0 };
    }
    if !seats.is_proved() {
        return batch_size.saturating_sub(unfinished.len());
    }
    // A seat leaves its batch when its pod has joined. Up to `maxSurge` such pods may have yet to commit.
    let has_joined = |seat: &Seat| {
        is_available(facts, seat) && members.live(seat).any(|it| !it.doubtful && it.first_seen >= seat.since)
    };
    let joining = unfinished.iter().filter(|seat| !has_joined(seat)).count();
    let most_unfinished = batch_size.max(spec.max_surge(seats.size()) as usize);
    batch_size.saturating_sub(joining).min(most_unfinished.saturating_sub(unfinished.len()))
}

/// Every successor is withdrawn, or another seat's would take the room that a holder leaves.
fn cold_batch(seats: &Seats, batch: &[&Seat], why: String) -> Vec<Proposal> {
    let withdrawals = seats.to_roll().map(|seat| SeatEvent::WithdrawSuccessor.to(seat));
    let hand_over = |seat: &&Seat| {
        let why = format!("the two pods cannot coexist ({why})");
        [SeatEvent::Replace(StopReason::Rollout).to(seat), announce(seats, seat, Handover::Cold, &why)]
    };
    withdrawals.chain(batch.iter().flat_map(hand_over)).chain([Proposal::GoCold(why.clone())]).collect()
}

/// Keeps `maxSurge` successors on their way. Also returns up to `places` seats whose successors wait.
fn warm_batch<'s>(
    facts: &Facts,
    queue: &[&'s Seat],
    places: usize,
    batch_size: usize,
) -> (Vec<Proposal>, Vec<&'s Seat>) {
    let seats = &facts.seats;
    let (with_successor, without): (Vec<&Seat>, Vec<_>) = queue.iter().partition(|seat| seat.successor().is_some());
    let waiting_since = |seat: &&'s Seat| match facts.successor_state(seat)? {
        PodState::Waiting { since } => Some((*seat, since)),
        _ => None,
    };
    let due: Vec<_> = with_successor.iter().filter_map(waiting_since).take(places).collect();
    // A revision that waits for its id can do no harm at a gate, so the next pods start while it proves itself.
    let waits_for_id = due.iter().any(|(seat, _)| seats.successor_pod(seat).is_some_and(|pod| pod.is_at_gate()));
    let may_start_ahead = seats.is_proved() || (waits_for_id && !canary::is_slow(seats));
    let wanted = if may_start_ahead { facts.resource.spec.max_surge(seats.size()) as usize } else { batch_size };
    let start = |seat: &Seat| SeatEvent::StartSuccessor(seats.revision().into(), seats.now).to(seat);
    let started: Vec<_> = without.into_iter().take(wanted.saturating_sub(with_successor.len())).map(start).collect();
    let is_being_created = |seat: &Seat| {
        seat.successor().is_some() && facts.successor_state(seat).is_none_or(|it| it == PodState::Starting)
    };
    let delay = if started.is_empty() && !seats.iter().any(is_being_created) { KUBELET_SYNC } else { BUSY_NODE };
    (started, due.into_iter().filter(|(_, since)| seats.passed(*since, delay)).map(|(seat, _)| seat).collect())
}

/// Seats that are not consuming have nothing to lose, so they wait for no batch.
pub fn replace_outdated_pods_that_are_down(facts: &Facts) -> Vec<Proposal> {
    let seats = &facts.seats;
    if seats.to_roll().next().is_none() {
        return Vec::new();
    }
    // A revision that does not work itself is no cure for anything. Successors that only lack room say nothing of it.
    let no_room = room::why_no_successor_fits(facts);
    let has_broken_successor =
        || no_room.is_none() && seats.iter().any(|seat| facts.successor_state(seat).is_some_and(PodState::is_broken));
    let is_down =
        |seat: &Seat| matches!(facts.holder_state(seat), Some(PodState::Down(fault)) if fault != Fault::GateRestarted);
    if (!seats.is_proved() && has_broken_successor()) || seats.updated().any(is_down) {
        return Vec::new();
    }
    let has_crashed = |seat: &Seat| matches!(facts.holder_state(seat), Some(PodState::Down(Fault::Crashed { .. })));
    let down = seats.to_roll().filter(|seat| has_nothing_to_lose(facts, seat) || must_stop_now(seats, seat));
    let (surely_down, maybe_down): (Vec<_>, Vec<_>) =
        down.partition(|seat| has_crashed(seat) || !seats.runs_stable(seat));
    // Stable pods may only lack a node for now, or seem absent because the spec now names the wrong brokers. So only one
    // of them is given to a revision that has yet to prove itself.
    let is_tried_on = |seat: &Seat| {
        let may_become_canary =
            seat.successor().is_some() && !facts.successor_state(seat).is_some_and(PodState::is_waiting);
        seat.phase() == Phase::Terminating || (may_become_canary && !maybe_down.contains(&seat))
    };
    let is_under_way = seats.updated().next().is_some() || seats.iter().any(is_tried_on);
    let allowed =
        if seats.needs_canary() { usize::from(!is_under_way && surely_down.is_empty()) } else { maybe_down.len() };
    let why = match seats.failure() {
        Some(_) => seats.why_outdated(),
        None => "its pod is not in the group, so it does not wait for a batch",
    };
    let replaced: Vec<_> = surely_down.into_iter().chain(maybe_down.into_iter().take(allowed)).collect();
    match no_room {
        Some(why) if !replaced.is_empty() => cold_batch(seats, &replaced, why),
        _ => replaced.into_iter().flat_map(|seat| hand_over(facts, seat, why)).collect(),
    }
}

/// Its pod is not consuming, and is not about to.
fn has_nothing_to_lose(facts: &Facts, seat: &Seat) -> bool {
    match facts.holder_state(seat) {
        Some(PodState::Starting) if facts.seats.runs_stable(seat) => facts.seats.passed(seat.since, OUTSIDE_THE_GROUP),
        Some(PodState::Starting) => seat.phase() == Phase::Starting,
        Some(PodState::Down(Fault::Crashed { is_looping })) => is_looping,
        Some(PodState::Down(_)) => true,
        _ => false,
    }
}

fn may_start_batch(facts: &Facts) -> bool {
    let Facts { seats, members, .. } = facts;
    let is_in_handover =
        |seat: &Seat| matches!(seat.phase(), Phase::Terminating | Phase::Retiring) || seat.replaces().is_some();
    // Removing a dead member, or the late join of a live one, is a rebalance still to come.
    let will_cause_rebalance = |seat: &Seat| {
        let is_expected = || !has_nothing_to_lose(facts, seat) || (!seats.is_outdated(seat) && seat.is_new);
        seat.is_retired()
            || members.of(seat).iter().any(|it| it.is_dead(seat))
            || (!members.has_joined(seat) && is_expected())
    };
    let is_moving = facts.resource.status.placement.as_ref().is_some_and(|it| it.moving.is_some());
    let is_quiet = || members.settled && !is_moving && !seats.iter().any(will_cause_rebalance);
    !seats.iter().any(is_in_handover) && (facts.resource.forced || is_quiet())
}

/// For how many more pods a share group has room. Any other group has no limit.
fn places_in_share_group(facts: &Facts) -> usize {
    let spare = facts.members.group().free_places();
    spare.map_or(usize::MAX, |spare| spare / facts.resource.status.members_per_pod.unwrap_or(1).max(1) as usize)
}

fn hand_over(facts: &Facts, seat: &Seat, why: &str) -> [Proposal; 2] {
    let (seats, handover) = (&facts.seats, facts.resource.spec.handover());
    let runs = seats.pod(seat).is_some_and(|pod| pod.running_since().is_some() && !pod.is_at_gate());
    let may_work = facts.members.has_joined(seat) || (runs && seats.runs_stable(seat));
    let surges =
        handover == Handover::Surge && may_work && !must_stop_now(seats, seat) && places_in_share_group(facts) > 0;
    let event = if surges { SeatEvent::StartReplacement } else { SeatEvent::Replace(StopReason::Rollout) };
    [event.to(seat), announce(seats, seat, handover, why)]
}

fn announce(seats: &Seats, seat: &Seat, handover: Handover, why: &str) -> Proposal {
    let (pod, revision) = (&seat.pod, seats.revision());
    let reason = if seats.failure().is_some() { "Rollback" } else { "Rollout" };
    let message = format!("Replacing pod {pod} ({reason}) with revision {revision}, by a {handover:?} handover: {why}");
    Proposal::Announce(StopReason::Rollout, message)
}

/// The template changed again, or was put back, before these Surge pods took over.
pub fn drop_outdated_replacements(seats: &Seats) -> Vec<Proposal> {
    let is_needless = |seat: &&Seat| {
        let is_up_to_date = |old| seats.get(old).is_some_and(|old| !seats.is_outdated(old));
        seat.replaces().is_some_and(|old| seats.is_outdated(seat) || is_up_to_date(old))
    };
    let stop = |seat: &Seat| {
        let message = format!("Stopping pod {} before it took over: {}", seat.pod, seats.why_outdated());
        [SeatEvent::Retire(StopReason::Rollout).to(seat), Proposal::Announce(StopReason::Rollout, message)]
    };
    seats.iter().filter(is_needless).flat_map(stop).collect()
}

/// Retires the seats whose Surge replacements have joined. They go together, for one rebalance.
pub fn finish_surges(facts: &Facts) -> Vec<Proposal> {
    let seats = &facts.seats;
    let replacements = seats.iter().filter(|seat| seat.replaces().is_some());
    let (available, late): (Vec<_>, Vec<_>) = replacements.partition(|seat| is_available(facts, seat));
    let may_go_on = facts.resource.forced || (facts.members.settled && seats.doubt().is_none());
    let has_waited = late.is_empty() || available.iter().any(|seat| seats.passed(seat.since, LATE_REPLACEMENT));
    if !may_go_on || !has_waited {
        return Vec::new();
    }
    let replaced = available.iter().filter_map(|seat| seat.replaces());
    replaced.map(|old| Proposal::Seat(old, SeatEvent::Retire(StopReason::Rollout))).collect()
}
