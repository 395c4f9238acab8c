//! A classic broker does not rebalance for a static member that returns, whatever that member asks for. Two things then
//! stay unassigned until something else causes a rebalance: a topic that a rollout adds, and the partitions that a
//! cooperative member gave up just before it ended. This causes one.

use std::collections::BTreeSet;

use jiff::SignedDuration;

use super::{action::Reason, census::Census, gates, ledger::Ledger, memory::Steady};
use crate::{
    api::{Phase, Seat},
    group::{
        names::Protocol,
        reading::{Reading, State},
    },
};

/// Some clients notice by themselves, and ask for the rebalance.
const ADDED_PATIENCE: SignedDuration = SignedDuration::from_secs(5);
/// A cooperative group also looks so between its two rounds, while a member finishes its work.
const STRANDED_PATIENCE: SignedDuration = SignedDuration::from_secs(60);

#[derive(Debug, Default)]
pub struct Unassigned {
    /// A roll has not yet been followed by a reading with every topic assigned.
    after_roll: bool,
    /// The occasion for which a rebalance has been forced, and the seat that was retired for it.
    forced: Option<((String, bool), u32)>,
    /// Topics that the old pods subscribed to in vain, which may not exist.
    never_assigned: BTreeSet<String>,
    added: Steady<()>,
    stranded: Steady<()>,
}

impl Unassigned {
    /// A topic that waits for that rebalance.
    pub fn topic<'a>(&self, ledger: &Ledger, census: &Census<'a>) -> Option<&'a str> {
        let reading = at_rest(ledger, census).filter(|_| !self.has_forced(ledger))?;
        self.added_topic(ledger, census, reading).or_else(|| stranded_topic(reading))
    }

    /// Once for each occasion, since a partition may stay unassigned for other reasons.
    pub fn force_rebalance(&mut self, ledger: &mut Ledger, census: &Census) {
        self.follow(ledger, census);
        let may_force = !ledger.observation.spec.rollout.paused && !self.has_forced(ledger);
        let reading = at_rest(ledger, census).filter(|_| may_force);
        let added = reading.and_then(|reading| self.added_topic(ledger, census, reading));
        let stranded = reading.and_then(stranded_topic);
        let added = self.added.after(ADDED_PATIENCE, added.map(|_| ()), ledger.now).and(added);
        let stranded = self.stranded.after(STRANDED_PATIENCE, stranded.map(|_| ()), ledger.now).and(stranded);
        if let (Some(topic), Some(seat)) = (added.or(stranded), ledger.seats.last().cloned()) {
            self.forced = Some((occasion(ledger), seat.number));
            let message = format!(
                "Replacing pod {} under a new id: only a rebalance gets all of topic {topic} assigned",
                seat.pod
            );
            ledger.note(Reason::RollingPod, message);
            ledger.reseat(&seat, Phase::Leaving);
        }
    }

    /// A seat that is still in use shows that the plan was never stored.
    fn has_forced(&self, ledger: &Ledger) -> bool {
        self.forced.as_ref().is_some_and(|(forced_for, number)| {
            *forced_for == occasion(ledger) && !ledger.counted().any(|seat| seat.number == *number)
        })
    }

    fn follow(&mut self, ledger: &Ledger, census: &Census) {
        let old = ledger.seats.iter().filter(|seat| ledger.is_outdated(seat)).find_map(|seat| census.live(seat).next());
        if let (Some(old), Some(reading)) = (old, census.fresh.filter(|reading| reading.state == State::Stable)) {
            self.never_assigned =
                old.member.subscription.iter().filter(|t| !is_assigned(reading, t)).cloned().collect();
        }
        let is_whole = |reading: &Reading| {
            let mut subscribed = reading.members.iter().flat_map(|member| &member.subscription);
            reading.is_settled() && subscribed.all(|it| is_assigned(reading, it) || self.never_assigned.contains(it))
        };
        if at_rest(ledger, census).is_some_and(is_whole) {
            (self.after_roll, self.forced) = (false, None);
        }
        self.after_roll |= ledger.observation.status.progressed_at.is_some();
    }

    fn added_topic<'a>(&self, ledger: &Ledger, census: &Census<'a>, reading: &Reading) -> Option<&'a str> {
        let subscribed = census.live(ledger.seats.first()?).flat_map(|own| &own.member.subscription);
        let may_exist = |topic: &str| {
            reading.topics.contains_key(topic)
                || !(reading.missing_topics.contains_key(topic) || self.never_assigned.contains(topic))
        };
        // Before the roll has ended, such a topic keeps the group from ever settling.
        let is_due =
            |topic: &str| is_rolled(ledger) || (reading.topics.contains_key(topic) && read_by_all(reading, topic));
        let mut topics = subscribed.map(String::as_str).filter(|_| self.after_roll);
        topics.find(|topic| may_exist(topic) && is_due(topic) && !is_assigned(reading, topic))
    }
}

/// A partition that was only just added has no commit, and the clients will notice it by themselves.
fn stranded_topic(reading: &Reading) -> Option<&str> {
    let is_owned = |topic: &str, number: i32| {
        reading.members.iter().any(|member| member.assignment.get(topic).is_some_and(|owned| owned.contains(&number)))
    };
    let mut topics =
        reading.topics.iter().filter(|(topic, _)| read_by_all(reading, topic) && reading.unowned(topic) > 0);
    let stranded = topics.find(|(topic, partitions)| {
        (0..).zip(*partitions).any(|(number, partition)| partition.commit.is_some() && !is_owned(topic, number))
    });
    stranded.map(|(topic, _)| topic.as_str())
}

/// The reading, if it is of a classic group with static members in which nothing is about to cause a rebalance.
fn at_rest<'a>(ledger: &Ledger, census: &Census<'a>) -> Option<&'a Reading> {
    let has_returned = |seat: &Seat| !gates::is_new(seat) || ledger.pod(seat).is_some_and(|pod| pod.restarts > 0);
    let seated = ledger.seats.iter().all(|seat| census.has_joined(seat) && seat.is_in_use())
        && ledger.seats.iter().any(|seat| has_returned(seat) && census.uses_its_id(ledger, seat));
    census
        .fresh
        .filter(|reading| seated && reading.protocol == Some(Protocol::Classic) && reading.state == State::Stable)
}

/// The revision, and whether its roll has ended.
fn occasion(ledger: &Ledger) -> (String, bool) {
    (ledger.revision().into(), is_rolled(ledger))
}

fn is_rolled(ledger: &Ledger) -> bool {
    !ledger.seats.iter().any(|seat| ledger.is_outdated(seat))
}

fn read_by_all(reading: &Reading, topic: &str) -> bool {
    reading.members.iter().all(|member| member.subscription.contains(topic))
}

fn is_assigned(reading: &Reading, topic: &str) -> bool {
    reading.members.iter().any(|member| member.assignment.contains_key(topic))
}
