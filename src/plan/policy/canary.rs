//! Whether a new pod is doing its work, and whether its revision has thereby proved itself.

use crate::api::Phase;
use crate::group::flow::seconds;
use crate::plan::facts::{Facts, SeatMember};
use crate::plan::model::deadlines::{NOTHING_TO_READ, READINESS, SLOW_CANARY};
use crate::plan::model::{Reason, Resource};
use crate::plan::state::{Proposal, RolloutEvent, RolloutState, Seat, SeatEvent, Seats};

/// What keeps a pod that has joined from proving its revision.
pub enum Shortfall<'a> {
    IgnoresId,
    LacksTopic(&'a str),
    /// It lacks this topic, likely because one of its consumers has fenced another.
    SharesId(&'a str),
    NoProgress,
}

pub fn activate_seats(facts: &Facts) -> Vec<Proposal> {
    let starting =
        facts.seats.counted().filter(|seat| seat.phase() == Phase::Starting && facts.resource.revision.is_some());
    starting.filter(|seat| has_shown_work(facts, seat)).map(|seat| SeatEvent::Works.to(seat)).collect()
}

pub fn prove_revision(facts: &Facts) -> Vec<Proposal> {
    let seats = &facts.seats;
    if seats.is_proved() || seats.is_halted() || seats.doubt().is_some() {
        return Vec::new();
    }
    // The first revision has nothing to be compared with, and is the one to go back to from the moment that it is Ready.
    let is_first = seats.rollout().state == RolloutState::First && !seats.any_is_outdated();
    let proves_it = |seat: &&Seat| {
        // A pod that was idle when its seat became Active may have been given work since.
        let works = || shortfall(facts, seat).is_none() && (seat.since == seats.now || has_shown_work(facts, seat));
        let is_updated = seats.pod(seat).is_some() && !seats.is_outdated(seat);
        is_updated && is_available(facts, seat) && (is_first || facts.resource.forced || works())
    };
    let Some(seat) = seats.counted().find(proves_it) else { return Vec::new() };
    let mut proposals = vec![Proposal::Rollout(RolloutEvent::Proved)];
    if seats.is_unproved() {
        let message = format!("Revision {} works in pod {}", seats.revision(), seat.pod);
        proposals.push(Proposal::Note(Reason::RevisionProved, message));
    }
    proposals
}

/// The seat's pod is up, and has committed or has nothing to read.
fn has_shown_work(facts: &Facts, seat: &Seat) -> bool {
    let Facts { seats, members, partitions, .. } = facts;
    let group = members.group();
    let Some(read_at) = group.read_at() else { return false };
    let restores_state = || {
        members.is_kafka_streams(seats) && members.live(seat).any(|it| partitions.has_unstarted_partition(it.member))
    };
    if !facts.is_up(seat) || restores_state() {
        return false;
    }
    // Slow snapshots may show a commit of the seat's earlier pod, so only those since the handover count.
    let commits_of = |it: &SeatMember| partitions.commits_since(it.member, seat.since);
    // An app that hangs on its first record may have it committed, so a canary must commit twice.
    let commits_needed = if seats.is_unproved() && seat.phase() == Phase::Starting { 2 } else { 1 };
    let has_committed = |it: &SeatMember| commits_of(it) >= commits_needed;
    let has_nothing_to_read = |it: &SeatMember| {
        let reads_missing_topic = group.missing_topics().any(|topic| it.member.assignment.contains_key(topic));
        // Just after the last owner's commit, a busy partition has no lag either.
        let quiet_since = partitions.last_change(it.member).unwrap_or_default().max(seconds(it.first_seen));
        let has_stayed_quiet = seconds(read_at) - quiet_since >= NOTHING_TO_READ.as_secs_f64();
        !partitions.has_work(it.member) && !reads_missing_topic && (has_stayed_quiet || !seats.is_unproved())
    };
    // Until the pod that it replaces has left the group, a member may lack the partitions that it is about to get.
    let predecessor_is_listed = members.of(seat).iter().any(|it| it.group.is_none() && it.is_listed(seat));
    let has_its_share = members.settled && !predecessor_is_listed && !seats.iter().any(Seat::is_retired);
    if members.untraced.includes(seat) {
        // Nobody knows which member is the pod's, so all the untraced ones must do well.
        return has_its_share && members.untraced.members.iter().all(|it| has_committed(it) || has_nothing_to_read(it));
    }
    let is_assigned = group.is_stable() && (members.partition_count(seat) > 0 || has_its_share);
    let are_surely_its_own = members.live(seat).all(|it| !it.doubtful || commits_of(it) > 0);
    (are_surely_its_own || !seats.is_unproved())
        && (members.live(seat).any(has_committed) || (is_assigned && members.live(seat).all(has_nothing_to_read)))
}

/// The id and the topics are asked of a new pod only if the old ones have them.
pub fn shortfall<'a>(facts: &Facts<'a>, seat: &Seat) -> Option<Shortfall<'a>> {
    let Facts { seats, members, .. } = facts;
    let old = || seats.outdated().filter(|seat| seat.is_in_use());
    let was_given_id = seats.pod(seat).is_some_and(|pod| pod.has_id);
    if was_given_id && !members.uses_its_id(seats, seat) && old().any(|old| members.uses_its_id(seats, old)) {
        return Some(Shortfall::IgnoresId);
    }
    if members.has_live_member(seat) {
        if let Some(topic) = fenced_topic(facts, seat) {
            return Some(Shortfall::SharesId(topic));
        }
        let mut topics = members.group().topics().chain(members.group().missing_topics());
        let is_dropped =
            |topic: &&String| !members.subscribes(seat, topic) && old().any(|old| members.subscribes(old, topic));
        if let Some(topic) = topics.find(is_dropped) {
            return Some(Shortfall::LacksTopic(topic));
        }
    }
    // A rebalance hides the subscriptions.
    (seat.phase() != Phase::Active || !members.group().is_stable()).then_some(Shortfall::NoProgress)
}

/// The broker shows one member for two consumers with one id. So a pod that is given its id must read the topics that its
/// revision adds, and those of an old pod that had more members and no such id.
fn fenced_topic<'a>(facts: &Facts<'a>, seat: &Seat) -> Option<&'a str> {
    let Facts { seats, members, .. } = facts;
    if !members.group().is_stable() || !seats.pod(seat)?.knows_id() || !members.uses_its_id(seats, seat) {
        return None;
    }
    let Resource { spec, earlier_topics, .. } = facts.resource;
    let is_added = |topic: &&String| {
        !earlier_topics.is_empty() && !earlier_topics.contains(topic) && spec.topic_names().contains(topic)
    };
    let had_more_members = |old: &&Seat| {
        seats.pod(old).is_some_and(|pod| !pod.knows_id()) && members.live(old).count() > members.live(seat).count()
    };
    let of_old = seats.outdated().filter(had_more_members).flat_map(|old| members.live(old)).map(|it| it.member);
    let mut expected = members.group().topics().filter(is_added).chain(of_old.flat_map(|member| &member.subscription));
    expected.find(|topic| !members.subscribes(seat, topic)).map(String::as_str)
}

/// The seat's pod is far enough along for the one that it replaces to stop. A forced rollout asks less.
pub fn is_available(facts: &Facts, seat: &Seat) -> bool {
    if !facts.resource.forced {
        return facts.is_up(seat);
    }
    let is_ready = facts.seats.pod(seat).is_some_and(|pod| pod.is_present() && pod.ready_since.is_some());
    is_ready || (seat.phase() != Phase::Terminating && facts.seats.passed(seat.since, READINESS))
}

/// The canary takes too long for further successors to go on waiting.
pub fn is_slow(seats: &Seats) -> bool {
    let takes_long = |seat: &Seat| seats.passed(seat.since, SLOW_CANARY);
    !seats.is_proved() && (seats.resource.spec.rollout.min_ready_seconds > 0 || seats.updated().any(takes_long))
}
