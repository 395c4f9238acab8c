//! Whether a new pod is doing its work, and whether its revision has thereby proved itself.

use crate::api::{Phase, Seat};
use crate::group::{flow::seconds, snapshot::State};
use crate::plan::membership::{Membership, Own, Partitions};
use crate::plan::model::deadlines::{NOTHING_TO_READ, READINESS, SLOW_CANARY};
use crate::plan::model::{Observation, Reason};
use crate::plan::rollout;
use crate::plan::seat::{Event, Proposal, Seats};

/// What keeps a pod that has joined from proving its revision.
pub enum Shortfall<'a> {
    IgnoresId,
    LacksTopic(&'a str),
    /// It lacks this topic, likely because one of its consumers has fenced another.
    SharesId(&'a str),
    NoProgress,
}

pub fn activate(seats: &Seats, members: &Membership, partitions: &Partitions) -> Vec<Proposal> {
    let starting = seats.counted().filter(|seat| seat.phase == Phase::Starting && seats.observation.revision.is_some());
    let at_work = starting.filter(|seat| is_at_work(seats, members, partitions, seat));
    at_work.map(|seat| Event::Works.to(seat)).collect()
}

pub fn promote(seats: &Seats, members: &Membership, partitions: &Partitions) -> Vec<Proposal> {
    if seats.is_halted() || seats.doubt().is_some() {
        return Vec::new();
    }
    // The first revision has nothing to be compared with, and is the one to go back to from the moment that it is Ready.
    let is_first = seats.rollout().state == rollout::State::First && seats.outdated().next().is_none();
    let proves = |seat: &&Seat| {
        // A pod that was idle when it got its seat may have been given work since.
        let is_still_at_work = || seat.since == seats.now || is_at_work(seats, members, partitions, seat);
        let works = || shortfall(seats, members, seat).is_none() && is_still_at_work();
        let is_updated = seats.pod(seat).is_some() && !seats.is_outdated(seat);
        is_updated && is_there(seats, members, seat) && (is_first || seats.observation.forced || works())
    };
    let Some(seat) = seats.counted().filter(|_| !seats.is_proved()).find(proves) else { return Vec::new() };
    let note = seats.is_unproved().then(|| format!("Revision {} works in pod {}", seats.revision(), seat.pod));
    let note = note.map(|message| Proposal::Note(Reason::RevisionProved, message));
    [Proposal::Rollout(rollout::Event::Proved)].into_iter().chain(note).collect()
}

fn is_at_work(seats: &Seats, members: &Membership, partitions: &Partitions, seat: &Seat) -> bool {
    let Some(snapshot) = members.fresh.filter(|_| members.is_up(seats, seat)) else { return false };
    if members.is_kafka_streams(seats) && members.live(seat).any(|own| partitions.has_unstarted_partition(own.member)) {
        return false;
    }
    // Slow snapshots may show a commit of the seat's earlier pod.
    let commits_of = |own: &Own| partitions.commits_since(own.member, seat.since);
    // An app that hangs on its first record may have it committed, so a canary must commit twice.
    let has_committed = |own: &Own| commits_of(own) > usize::from(seats.is_unproved() && seat.phase == Phase::Starting);
    let rests = |own: &Own| {
        // Just after the last owner's commit, a busy partition has no lag either.
        let quiet_since = partitions.last_change(own.member).unwrap_or_default().max(seconds(own.seen));
        let may_have_work = partitions.has_work(own.member)
            || own.member.assignment.keys().any(|it| snapshot.missing_topics.contains_key(it));
        let has_stayed_quiet = seconds(snapshot.started) - quiet_since >= NOTHING_TO_READ.as_secs_f64();
        !may_have_work && (!seats.is_unproved() || has_stayed_quiet)
    };
    // Until the pod that it replaces has left the group, a member may lack the partitions that it is about to get.
    let lingers = members.of(seat).iter().any(|own| own.group.is_none() && own.is_listed(seat));
    let has_its_share = members.settled && !lingers && !seats.iter().any(Seat::is_retired);
    if members.untraced.contains(&seat.number) {
        // Nobody knows which member is the pod's, so the whole group's progress is the evidence.
        return has_its_share && members.unexplained.iter().all(|own| has_committed(own) || rests(own));
    }
    let is_assigned = snapshot.state == State::Stable && (members.partitions(seat) > 0 || has_its_share);
    (!seats.is_unproved() || members.live(seat).all(|own| !own.doubtful || commits_of(own) > 0))
        && (members.live(seat).any(has_committed) || (is_assigned && members.live(seat).all(rests)))
}

/// The id and the topics are asked of a new pod only if the old ones have them.
pub fn shortfall<'a>(seats: &Seats, members: &Membership<'a>, seat: &Seat) -> Option<Shortfall<'a>> {
    let old = || seats.outdated().filter(|seat| seat.is_in_use());
    let reads = |seat, topic| members.subscribes(seat, topic);
    let mut topics =
        members.fresh.into_iter().flat_map(|snapshot| snapshot.topics.keys().chain(snapshot.missing_topics.keys()));
    let traced = members.live(seat).next().is_some();
    let given_id = seats.pod(seat).is_some_and(|pod| pod.has_id);
    if given_id && !members.uses_its_id(seats, seat) && old().any(|old| members.uses_its_id(seats, old)) {
        Some(Shortfall::IgnoresId)
    } else if let Some(topic) = fenced_topic(seats, members, seat).filter(|_| traced) {
        Some(Shortfall::SharesId(topic))
    } else if let Some(topic) = topics.find(|topic| traced && !reads(seat, topic) && old().any(|old| reads(old, topic)))
    {
        Some(Shortfall::LacksTopic(topic))
    } else {
        // A rebalance hides the subscriptions.
        let shown = members.fresh.is_some_and(|snapshot| snapshot.state == State::Stable);
        (seat.phase != Phase::Active || !shown).then_some(Shortfall::NoProgress)
    }
}

/// The broker shows one member for two consumers with one id. So a pod that is given its id must read the topics that its
/// revision adds, and those of an old pod that had more members and no such id.
fn fenced_topic<'a>(seats: &Seats, members: &Membership<'a>, seat: &Seat) -> Option<&'a str> {
    let snapshot = members.fresh.filter(|snapshot| snapshot.state == State::Stable)?;
    seats.pod(seat).filter(|pod| pod.knows_id() && members.uses_its_id(seats, seat))?;
    let Observation { spec, earlier_topics, .. } = seats.observation;
    let is_added = |topic: &&String| {
        !earlier_topics.is_empty() && !earlier_topics.contains(topic) && spec.topic_names().contains(topic)
    };
    let had_more = |old: &&Seat| {
        seats.pod(old).is_some_and(|pod| !pod.knows_id()) && members.live(old).count() > members.live(seat).count()
    };
    let of_old = seats.outdated().filter(had_more).flat_map(|old| members.live(old)).map(|own| own.member);
    let mut due = snapshot.topics.keys().filter(is_added).chain(of_old.flat_map(|member| &member.subscription));
    due.find(|topic| !members.subscribes(seat, topic)).map(String::as_str)
}

/// The seat's pod is far enough along for the one that it replaces to stop.
pub fn is_there(seats: &Seats, members: &Membership, seat: &Seat) -> bool {
    let ready = || seats.pod(seat).is_some_and(|pod| pod.is_present() && pod.ready_since.is_some());
    let waited = || seat.phase != Phase::Terminating && seats.passed(seat.since, READINESS);
    if seats.observation.forced { ready() || waited() } else { members.is_up(seats, seat) }
}

/// Whether a rollout may build on this seat.
pub fn carries_rollout(seats: &Seats, members: &Membership, seat: &Seat) -> bool {
    is_there(seats, members, seat) && (seats.observation.forced || seat.phase == Phase::Active)
}

pub fn why_outdated(seats: &Seats) -> &'static str {
    if seats.abort().is_some() { "its revision has failed" } else { "the template changed" }
}

/// Too slow for further pods to wait on it.
pub fn is_slow(seats: &Seats) -> bool {
    let lasts = |seat: &Seat| seats.passed(seat.since, SLOW_CANARY);
    !seats.is_proved() && (seats.observation.spec.rollout.min_ready_seconds > 0 || seats.updated().any(lasts))
}
