//! Whether a new pod is doing its work, and whether its revision has thereby proved itself.

use crate::{
    api::{Phase, Seat},
    group::reading::{Member, State},
    plan::{
        membership::{Commits, Membership, Own},
        model::{
            Reason,
            deadlines::{NOTHING_TO_READ, READINESS, SLOW_CANARY},
            passed,
        },
        seat::{Event, Proposal, Seats},
    },
};

/// What keeps a pod that has joined from proving its revision.
pub enum Shortfall<'a> {
    IgnoresId,
    LacksTopic(&'a str),
    NoProgress,
}

/// Who scales to zero and changes the template does not expect the old one back.
pub fn forget_stable(seats: &Seats) -> Option<Proposal> {
    (seats.observation.revision.is_none() || (seats.is_empty() && !seats.is_proved())).then_some(Proposal::Stable(None))
}

pub fn activate(seats: &Seats, members: &Membership, commits: &Commits) -> Vec<Proposal> {
    let starting = seats.counted().filter(|seat| seat.phase == Phase::Starting && seats.observation.revision.is_some());
    let at_work = starting.filter(|seat| is_at_work(seats, members, commits, seat));
    at_work.map(|seat| Proposal::Seat(seat.number, Event::Works)).collect()
}

pub fn promote(seats: &Seats, members: &Membership, commits: &Commits) -> Vec<Proposal> {
    let proves = |seat: &&Seat| {
        // A pod that was idle when it got its seat may have been given work since.
        let at_work = || seat.since == seats.now || is_at_work(seats, members, commits, seat);
        let works = || shortfall(seats, members, seat).is_none() && at_work();
        let is_updated = seats.pod(seat).is_some() && !seats.is_outdated(seat);
        is_updated && carries_rollout(seats, members, seat) && (seats.observation.forced || works())
    };
    let Some(seat) = seats.counted().filter(|_| !seats.is_proved()).find(proves) else { return Vec::new() };
    let message = format!("Revision {} works in pod {}", seats.revision(), seat.pod);
    let note = seats.stable().map(|_| Proposal::Note(Reason::RevisionProved, message));
    [Proposal::Stable(Some(seats.revision().into()))].into_iter().chain(note).collect()
}

fn is_at_work(seats: &Seats, members: &Membership, commits: &Commits, seat: &Seat) -> bool {
    let live = || members.live(seat);
    // Until the pod that it replaces has left the group, a member may lack the partitions that it is about to get.
    let lingers = |own: &Own| own.group.is_none() && seat.dead_members.contains(&own.member.id);
    let has_its_share = members.settled && !members.of(seat).iter().any(lingers) && !seats.iter().any(Seat::is_retired);
    let assigned = members.fresh.is_some_and(|reading| reading.state == State::Stable)
        && (members.partitions(seat) > 0 || has_its_share);
    // Just after the last owner's commit, a busy partition has no lag either.
    let quiet_since = live().flat_map(|own| [Some(own.seen), commits.last_change(own.member)]).flatten().max();
    let read_at = members.fresh.map_or(seats.now, |reading| reading.started);
    // A dead member would have been dropped by then.
    let is_alive = |own: &Own| !own.doubtful || passed(own.seen, seats.observation.session_timeout(), read_at);
    let was_quiet = || quiet_since.is_none_or(|since| passed(since, NOTHING_TO_READ, read_at));
    let waited = || !seats.needs_canary() || (was_quiet() && live().all(is_alive));
    let is_missing = |topic: &String| members.fresh.is_some_and(|reading| reading.missing_topics.contains_key(topic));
    let may_have_work = |member: &Member| commits.has_work(member) || member.assignment.keys().any(is_missing);
    let rests = assigned && !live().any(|own| may_have_work(own.member)) && waited();
    // Slow readings may show a commit of the seat's earlier pod.
    let has_committed = |own: &Own| commits.committed_after(own.member).is_some_and(|time| time >= seat.since);
    members.is_up(seats, seat) && (rests || live().any(has_committed))
}

/// The id and the topics are asked of a new pod only if the old ones have them.
pub fn shortfall<'a>(seats: &Seats, members: &Membership<'a>, seat: &Seat) -> Option<Shortfall<'a>> {
    let old = || seats.outdated().filter(|seat| seat.is_in_use());
    let reads = |seat: &Seat, topic: &str| members.live(seat).any(|own| own.member.subscription.contains(topic));
    let mut topics =
        members.fresh.into_iter().flat_map(|reading| reading.topics.keys().chain(reading.missing_topics.keys()));
    let traced = members.live(seat).next().is_some();
    let given_id = seats.pod(seat).is_some_and(|pod| pod.has_id);
    if given_id && !members.uses_its_id(seats, seat) && old().any(|old| members.uses_its_id(seats, old)) {
        Some(Shortfall::IgnoresId)
    } else if let Some(topic) = topics.find(|topic| traced && !reads(seat, topic) && old().any(|old| reads(old, topic)))
    {
        Some(Shortfall::LacksTopic(topic))
    } else {
        // A rebalance hides the subscriptions.
        let shown = members.fresh.is_some_and(|reading| reading.state == State::Stable);
        (seat.phase != Phase::Active || !shown).then_some(Shortfall::NoProgress)
    }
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

/// Too slow for further pods to wait on it.
pub fn is_slow(seats: &Seats) -> bool {
    let lasts = |seat: &Seat| seats.passed(seat.since, SLOW_CANARY);
    !seats.is_proved() && (seats.observation.spec.rollout.min_ready_seconds > 0 || seats.updated().any(lasts))
}
