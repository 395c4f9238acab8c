//! A classic broker does not rebalance for a static member that returns, whatever that member asks for. Two things then
//! stay unassigned until something else causes a rebalance: a topic that a rollout adds, and the partitions that a
//! cooperative member gave up just before it ended. This causes one.

use std::collections::BTreeSet;

use crate::{
    api::{ReplaceReason, Seat},
    group::{
        names::Protocol,
        reading::{Reading, State},
    },
    plan::{
        membership::Membership,
        model::{
            Reason, Steady,
            deadlines::{ADDED_TOPIC, STRANDED_PARTITION},
        },
        seat::{Event, Proposal, Seats},
    },
};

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
    pub fn topic<'a>(&self, seats: &Seats, members: &Membership<'a>) -> Option<&'a str> {
        let reading = at_rest(seats, members).filter(|_| !self.has_forced(seats))?;
        self.added_topic(seats, members, reading).or_else(|| stranded_topic(reading))
    }

    /// Once for each occasion, since a partition may stay unassigned for other reasons.
    pub fn force_rebalance(&mut self, seats: &Seats, members: &Membership) -> Vec<Proposal> {
        self.follow(seats, members);
        let may_force = !seats.observation.spec.rollout.paused && !self.has_forced(seats);
        let reading = at_rest(seats, members).filter(|_| may_force);
        let added = reading.and_then(|reading| self.added_topic(seats, members, reading));
        let stranded = reading.and_then(stranded_topic);
        let added = self.added.after(ADDED_TOPIC, added.map(|_| ()), seats.now).and(added);
        let stranded = self.stranded.after(STRANDED_PARTITION, stranded.map(|_| ()), seats.now).and(stranded);
        if let (Some(topic), Some(seat)) = (added.or(stranded), seats.iter().last()) {
            self.forced = Some((occasion(seats), seat.number));
            let message = format!(
                "Replacing pod {} under a new id: only a rebalance gets all of topic {topic} assigned",
                seat.pod
            );
            return vec![
                Proposal::Note(Reason::RollingPod, message),
                Proposal::Seat(seat.number, Event::Replace(ReplaceReason::Rebalance)),
            ];
        }
        Vec::new()
    }

    /// A seat that is still in use shows that the plan was never stored.
    fn has_forced(&self, seats: &Seats) -> bool {
        self.forced.as_ref().is_some_and(|(forced_for, number)| {
            *forced_for == occasion(seats) && !seats.counted().any(|seat| seat.number == *number)
        })
    }

    fn follow(&mut self, seats: &Seats, members: &Membership) {
        let old = seats.outdated().find_map(|seat| members.live(seat).next());
        if let (Some(old), Some(reading)) = (old, members.fresh.filter(|reading| reading.state == State::Stable)) {
            self.never_assigned =
                old.member.subscription.iter().filter(|t| !is_assigned(reading, t)).cloned().collect();
        }
        let is_whole = |reading: &Reading| {
            let mut subscribed = reading.members.iter().flat_map(|member| &member.subscription);
            reading.is_settled() && subscribed.all(|it| is_assigned(reading, it) || self.never_assigned.contains(it))
        };
        if at_rest(seats, members).is_some_and(is_whole) {
            (self.after_roll, self.forced) = (false, None);
        }
        self.after_roll |= seats.observation.status.progressed_at.is_some();
    }

    fn added_topic<'a>(&self, seats: &Seats, members: &Membership<'a>, reading: &Reading) -> Option<&'a str> {
        let subscribed = members.live(seats.iter().next()?).flat_map(|own| &own.member.subscription);
        let may_exist = |topic: &str| {
            reading.topics.contains_key(topic)
                || !(reading.missing_topics.contains_key(topic) || self.never_assigned.contains(topic))
        };
        // Before the roll has ended, such a topic keeps the group from ever settling.
        let is_due =
            |topic: &str| is_rolled(seats) || (reading.topics.contains_key(topic) && read_by_all(reading, topic));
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
fn at_rest<'a>(seats: &Seats, members: &Membership<'a>) -> Option<&'a Reading> {
    let has_returned = |seat: &Seat| !seat.is_new() || seats.pod(seat).is_some_and(|pod| pod.restarts > 0);
    let seated = seats.iter().all(|seat| members.has_joined(seat) && seat.is_in_use())
        && seats.iter().any(|seat| has_returned(seat) && members.uses_its_id(seats, seat));
    members
        .fresh
        .filter(|reading| seated && reading.protocol == Some(Protocol::Classic) && reading.state == State::Stable)
}

/// The revision, and whether its roll has ended.
fn occasion(seats: &Seats) -> (String, bool) {
    (seats.revision().into(), is_rolled(seats))
}

fn is_rolled(seats: &Seats) -> bool {
    seats.outdated().next().is_none()
}

fn read_by_all(reading: &Reading, topic: &str) -> bool {
    reading.members.iter().all(|member| member.subscription.contains(topic))
}

fn is_assigned(reading: &Reading, topic: &str) -> bool {
    reading.members.iter().any(|member| member.assignment.contains_key(topic))
}
