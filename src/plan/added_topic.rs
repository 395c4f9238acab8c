//! A classic broker ignores the subscription of a static member that returns, so a topic that a rollout adds stays
//! unassigned until something else causes a rebalance. This causes one.

use jiff::SignedDuration;

use super::{action::Reason, census::Census, gates, ledger::Ledger, memory::Memory};
use crate::{
    api::Phase,
    group::{
        names::Protocol,
        reading::{Reading, State},
    },
};

/// Some clients notice by themselves, and ask for the rebalance.
const PATIENCE: SignedDuration = SignedDuration::from_secs(5);

/// A topic that waits for that rebalance.
pub fn unassigned<'a>(ledger: &Ledger, census: &Census<'a>, memory: &Memory) -> Option<&'a str> {
    let reading =
        census.fresh.filter(|reading| reading.protocol == Some(Protocol::Classic) && reading.state == State::Stable)?;
    let rolled = ledger.seats.iter().all(|seat| census.has_joined(seat) && seat.is_in_use())
        && ledger.seats.iter().any(|seat| !gates::is_new(seat) && census.uses_its_id(ledger, seat));
    let just_now = ledger.observation.status.progressed_at.is_some();
    if !rolled || !just_now || memory.rebalanced_for.as_deref() == Some(ledger.revision()) {
        return None;
    }
    let subscribed = census.live(ledger.seats.first()?).flat_map(|own| &own.member.subscription);
    let may_exist = |topic: &str| {
        reading.topics.contains_key(topic)
            || !(reading.missing_topics.contains_key(topic) || memory.never_assigned.contains(topic))
    };
    let read_by_all = |topic: &str| reading.members.iter().all(|member| member.subscription.contains(topic));
    let is_last = !ledger.seats.iter().any(|seat| ledger.is_outdated(seat));
    // Before the roll has ended, such a topic keeps the group from ever settling.
    let is_due = |topic: &str| is_last || (reading.topics.contains_key(topic) && read_by_all(topic));
    subscribed.map(String::as_str).find(|topic| may_exist(topic) && is_due(topic) && !is_assigned(reading, topic))
}

fn is_assigned(reading: &Reading, topic: &str) -> bool {
    reading.members.iter().any(|member| member.assignment.contains_key(topic))
}

/// Once for a revision, since a topic may stay unassigned for other reasons.
pub fn force_rebalance(ledger: &mut Ledger, census: &Census, memory: &mut Memory) {
    let old = ledger.seats.iter().filter(|seat| ledger.is_outdated(seat)).find_map(|seat| census.live(seat).next());
    if let (Some(old), Some(reading)) = (old, census.fresh.filter(|reading| reading.state == State::Stable)) {
        memory.never_assigned = old.member.subscription.iter().filter(|t| !is_assigned(reading, t)).cloned().collect();
    }
    let topic = unassigned(ledger, census, memory).filter(|_| !ledger.observation.spec.rollout.paused);
    let lasting = memory.unassigned_topic.after(PATIENCE, topic.map(|_| ()), ledger.now);
    if let (Some(topic), Some(()), Some(seat)) = (topic, lasting, ledger.seats.last().cloned()) {
        memory.rebalanced_for = Some(ledger.revision().into());
        let message =
            format!("Replacing pod {} under a new id: only a rebalance gets topic {topic} assigned", seat.pod);
        ledger.note(Reason::RollingPod, message);
        ledger.reseat(&seat, Phase::Leaving);
    }
}
