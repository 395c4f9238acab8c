//! Replaces a pod that runs, where only that gets records read again.

use jiff::{SignedDuration, Timestamp};

use crate::api::{Phase, StopReason};
use crate::plan::model::deadlines::{FIRST_REPAIR_BACKOFF, LONGEST_REPAIR_BACKOFF, OUTSIDE_THE_GROUP, seconds};
use crate::plan::{facts::Facts, state::Proposal, state::Seat};

/// When a pod was last replaced because its members had left, and how long the next such pod waits after that.
#[derive(Clone, Copy, Debug)]
pub struct Backoff {
    since: Timestamp,
    delay: SignedDuration,
}

impl Backoff {
    /// The delay doubles with each replacement, and starts over after a quiet time.
    pub fn after_replacement(last: Option<Self>, now: Timestamp) -> Self {
        let recent = last.filter(|last| now.duration_since(last.since) < 2 * LONGEST_REPAIR_BACKOFF);
        Self {
            since: now,
            delay: recent.map_or(FIRST_REPAIR_BACKOFF, |last| (2 * last.delay).min(LONGEST_REPAIR_BACKOFF)),
        }
    }
}

/// A pod that still runs, but some or all of whose members have left the group: a listener has died, and
/// no probe notices. Such pods are replaced one at a time, and only while their replacements join.
pub fn replace_dropout(facts: &Facts, backoff: Option<Backoff>) -> Option<[Proposal; 2]> {
    let Facts { seats, members, .. } = facts;
    // One that drops out before it has shown any work is the rollout's to judge, for as long as that watches it.
    let may_be_replaced = |seat: &Seat| {
        let is_judged = seats.is_on_trial(seat) || !seats.runs_stable(seat);
        let has_dropped_out = members.dropped_out.contains(seat.pod.as_str());
        seat.phase() == Phase::Active || (seat.phase() == Phase::Starting && has_dropped_out && !is_judged)
    };
    let is_being_replaced = |seat: &Seat| !may_be_replaced(seat) && !facts.is_up(seat);
    let is_empty = !members.group().has_members() && members.group().read_at() > Some(seats.calls.last_action);
    if seats.iter().any(is_being_replaced)
        || !(members.settled || is_empty)
        || seats.resource.refusal.is_some()
        || backoff.is_some_and(|backoff| !seats.passed(backoff.since, backoff.delay))
    {
        return None;
    }
    // A member that is only slow comes back, so it gets its poll interval once more.
    let timeout = seconds(seats.resource.spec.consumer.max_poll_interval_seconds.unwrap_or(0)).max(OUTSIDE_THE_GROUP);
    seats.iter().filter(|seat| may_be_replaced(seat)).find_map(|seat| {
        let (since, what) = match members.outside_group.get(&seat.pod) {
            Some(since) => (since, "has been outside the group"),
            None => (members.short_of_members.get(&seat.pod)?, "has lacked one of its members"),
        };
        // After a restart, an app that is not yet Ready may still be starting.
        let is_due = seats.passed(seats.pod(seat)?.ready_since?.max(since), timeout);
        let why = format!("it runs, but {what} for over {} s", timeout.as_secs());
        is_due.then(|| super::pods::replace(seat, StopReason::Unhealthy, &why))
    })
}

/// Once for each topic, since a partition may stay unassigned for other reasons.
pub fn force_rebalance(facts: &Facts) -> Vec<Proposal> {
    let seats = &facts.seats;
    let (Some((topic, true)), Some(seat)) = (facts.unassigned_topic, seats.iter().last()) else { return Vec::new() };
    if seats.is_paused() || !seats.iter().all(Seat::is_in_use) {
        return Vec::new();
    }
    let topics = seats.rollout().unassigned_topics.iter().flatten().cloned().chain([topic.into()]).collect();
    let why = format!("only a rebalance gets all of topic {topic} assigned, so the next pod gets a new id");
    [Proposal::UnassignedTopics(topics)]
        .into_iter()
        .chain(super::pods::replace(seat, StopReason::Rebalance, &why))
        .collect()
}
