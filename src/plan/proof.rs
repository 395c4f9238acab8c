//! Whether a new pod is doing its work, and whether its revision has thereby proved itself.

use std::collections::BTreeSet;

use jiff::SignedDuration;

use super::{
    action::Reason,
    census::{Census, Own, READINESS_PATIENCE},
    diagnosis::USUAL_SESSION_SECONDS,
    ledger::Ledger,
    memory::Memory,
    observation::passed,
};
use crate::{
    api::{Phase, Seat},
    group::reading::{Member, State},
};

/// An untried revision with nothing to read passes after this long, by when a slow topic may have brought a record.
const NOTHING_TO_READ: SignedDuration = SignedDuration::from_secs(5);

/// What keeps a pod that has joined from proving its revision.
pub enum Shortfall<'a> {
    IgnoresId,
    LacksTopic(&'a str),
    NoProgress,
}

pub fn judge(ledger: &mut Ledger, census: &Census, memory: &mut Memory) {
    let Some(revision) = ledger.observation.revision else {
        ledger.good = None;
        return;
    };
    // Who scales to zero and changes the template does not expect the old one back.
    if ledger.seats.is_empty() && !ledger.is_proved() {
        ledger.good = None;
    }
    follow_commits(ledger, census, memory);
    let now = ledger.now;
    // A pod that was idle when it got its seat may have been given work since.
    let is_judged = |seat: &&Seat| seat.phase == Phase::Starting || (seat.phase == Phase::Held && !ledger.is_proved());
    let at_work = ledger.counted().filter(is_judged).filter(|seat| is_at_work(ledger, census, memory, seat));
    let at_work: BTreeSet<u32> = at_work.map(|seat| seat.number).collect();
    for seat in ledger.seats.iter_mut().filter(|seat| seat.phase == Phase::Starting && at_work.contains(&seat.number)) {
        seat.enter(Phase::Held, now);
    }
    let proves = |seat: &&Seat| {
        let works = || at_work.contains(&seat.number) && shortfall(ledger, census, seat).is_none();
        let faultless = || ledger.observation.forced || works();
        ledger.pod(seat).is_some() && !ledger.is_outdated(seat) && carries_rollout(ledger, census, seat) && faultless()
    };
    if !ledger.is_proved()
        && let Some(pod) = { ledger.counted().find(proves).map(|seat| seat.pod.clone()) }
        && ledger.good.replace(revision.into()).is_some()
    {
        ledger.note(Reason::RevisionProved, format!("Revision {revision} works in pod {pod}"));
    }
}

fn follow_commits(ledger: &Ledger, census: &Census, memory: &mut Memory) {
    // It may have been evicted from a node that had long been off.
    let left_unasked = |seat: &Seat| seat.is_in_use() && ledger.pod(seat).is_some_and(|pod| !pod.is_present());
    let is_down = |seat: &&Seat| {
        seat.phase == Phase::Lost
            || left_unasked(seat)
            || census.absences.contains_key(&seat.pod)
            || (seat.is_in_use() && census.members(seat).iter().any(|own| own.crashed))
    };
    ledger.seats.iter().filter(is_down).for_each(|seat| memory.commits.withdraw_excuses(&seat.pod));
    let Some(reading) = census.fresh else { return };
    memory.commits.follow(reading);
    for seat in ledger.seats.iter().filter(|seat| seat.is_in_use() && ledger.is_outdated(seat) && !left_unasked(seat)) {
        if ledger.good.is_none() || ledger.runs_good_revision(seat) {
            census.live(seat).for_each(|own| memory.commits.excuse_stuck_partitions(&seat.pod, own.member, ledger.now));
        }
    }
}

fn is_at_work(ledger: &Ledger, census: &Census, memory: &Memory, seat: &Seat) -> bool {
    let members = || census.live(seat);
    // Until the pod that it replaces has left the group, a member may lack the partitions that it is about to get.
    let lingers = |own: &Own| own.group.is_none() && seat.dead_members.contains(&own.member.id);
    let has_its_share =
        census.settled && !census.members(seat).iter().any(lingers) && !ledger.seats.iter().any(Seat::is_retired);
    let assigned = census.fresh.is_some_and(|reading| reading.state == State::Stable)
        && (census.partitions(seat) > 0 || has_its_share);
    // Just after the last owner's commit, a busy partition has no lag either.
    let quiet_since =
        members().flat_map(|own| [Some(own.seen), memory.commits.last_change(own.member)]).flatten().max();
    let read_at = census.fresh.map_or(ledger.now, |reading| reading.started);
    let session = ledger.observation.spec.consumer.session_timeout_seconds.unwrap_or(USUAL_SESSION_SECONDS);
    // A dead member would have been dropped by then.
    let is_alive = |own: &Own| !own.doubtful || passed(own.seen, SignedDuration::from_secs(session.into()), read_at);
    let was_quiet = || quiet_since.is_none_or(|since| passed(since, NOTHING_TO_READ, read_at));
    let waited = || !ledger.is_on_trial() || (was_quiet() && members().all(is_alive));
    let is_missing = |topic: &String| census.fresh.is_some_and(|reading| reading.missing_topics.contains_key(topic));
    let may_have_work = |member: &Member| memory.commits.has_work(member) || member.assignment.keys().any(is_missing);
    let rests = assigned && !members().any(|own| may_have_work(own.member)) && waited();
    // Slow readings may show a commit of the seat's earlier pod.
    let has_committed = |own: &Own| memory.commits.committed_after(own.member).is_some_and(|time| time >= seat.since);
    census.is_up(ledger, seat) && (rests || members().any(has_committed))
}

/// The id and the topics are asked of a new pod only if the old ones have them.
pub fn shortfall<'a>(ledger: &Ledger, census: &Census<'a>, seat: &Seat) -> Option<Shortfall<'a>> {
    let old = || ledger.seats.iter().filter(|seat| seat.is_in_use() && ledger.is_outdated(seat));
    let reads = |seat: &Seat, topic: &str| census.live(seat).any(|own| own.member.subscription.contains(topic));
    let mut topics =
        census.fresh.into_iter().flat_map(|reading| reading.topics.keys().chain(reading.missing_topics.keys()));
    let traced = census.live(seat).next().is_some();
    let given_id = ledger.pod(seat).is_some_and(|pod| pod.has_id);
    if given_id && !census.uses_its_id(ledger, seat) && old().any(|old| census.uses_its_id(ledger, old)) {
        Some(Shortfall::IgnoresId)
    } else if let Some(topic) = topics.find(|topic| traced && !reads(seat, topic) && old().any(|old| reads(old, topic)))
    {
        Some(Shortfall::LacksTopic(topic))
    } else {
        // A rebalance hides the subscriptions.
        let shown = census.fresh.is_some_and(|reading| reading.state == State::Stable);
        (seat.phase != Phase::Held || !shown).then_some(Shortfall::NoProgress)
    }
}

/// The seat's pod is far enough along for the one that it replaces to stop.
pub fn is_there(ledger: &Ledger, census: &Census, seat: &Seat) -> bool {
    let ready = || ledger.pod(seat).is_some_and(|pod| pod.is_present() && pod.ready_since.is_some());
    let waited = || seat.phase != Phase::Stopping && passed(seat.since, READINESS_PATIENCE, ledger.now);
    if ledger.observation.forced { ready() || waited() } else { census.is_up(ledger, seat) }
}

/// Whether a rollout may build on this seat.
pub fn carries_rollout(ledger: &Ledger, census: &Census, seat: &Seat) -> bool {
    is_there(ledger, census, seat) && (ledger.observation.forced || seat.phase == Phase::Held)
}
