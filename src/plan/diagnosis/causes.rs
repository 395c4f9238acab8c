//! Notices a rebalance, and puts it down to what differs from the last one.
//!
//! A classic broker shows no generation, and a KIP-848 epoch can rise by several in one assignment, so rebalances that
//! end between two snapshots count as one.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use jiff::Timestamp;

use super::{departures::Departure, intent::Intent, roster::Roster};
use crate::api::Cause;
use crate::group::snapshot::{Snapshot, State};
use crate::plan::model::deadlines::{RECONCILING, SECOND_ROUND};
use crate::plan::model::{passed, some_of};
use crate::plan::seat::Seats;

const DEPARTURES_KEPT: usize = 100;

/// By topic that some member reads: its partitions, as far as the members have been given them.
type Widths = BTreeMap<String, i32>;

#[derive(Debug, Default)]
pub struct Rebalances {
    /// Of the last snapshot: its epoch, and a hash of who owned what if it was stable.
    last: Option<(Option<i32>, Option<u64>)>,
    /// Since when one has awaited its cause.
    pub pending: Option<Timestamp>,
    widths: Option<Widths>,
    departures: Vec<Departure>,
    /// A rebalance that left partitions with no owner.
    first_round: Option<(Timestamp, Cause, String)>,
}

impl Rebalances {
    pub fn follow(&mut self, snapshot: &Snapshot) {
        let (epoch, owners) = (snapshot.assignment_epoch, (snapshot.state == State::Stable).then(|| owners(snapshot)));
        let rebalanced = self.last.replace((epoch, owners)).is_some_and(|(last_epoch, last_owners)| match epoch {
            Some(_) => epoch != last_epoch,
            None => owners.is_some() && owners != last_owners,
        });
        if rebalanced {
            self.pending.get_or_insert(snapshot.started);
        } else if snapshot.state == State::Stable && self.pending.is_none() {
            // A static member that comes back with other topics starts a rebalance, which may show only later.
            self.widths.get_or_insert_with(|| widths(snapshot));
        }
    }

    pub fn add(&mut self, departure: Departure) {
        if (!departure.succeeded || self.pending.is_some() && departure.cause == Cause::DroppedOut)
            && self.departures.len() < DEPARTURES_KEPT
        {
            self.departures.push(departure);
        }
    }

    pub fn explain(
        &mut self,
        seats: &Seats,
        snapshot: &Snapshot,
        roster: &mut Roster,
        intent: Option<&Intent>,
    ) -> Option<(Cause, String)> {
        // The last member's end is no rebalance, and does not explain the next join, unless that is its own return.
        if snapshot.members.is_empty() && self.pending.is_none() {
            self.departures.retain(|departure| departure.cause == Cause::DroppedOut);
        }
        let is_over = matches!(snapshot.state, State::Stable | State::Empty) && roster.gone.is_empty();
        self.pending.take_if(|since| is_over || passed(*since, RECONCILING, snapshot.started))?;
        let (departures, newcomers) = (std::mem::take(&mut self.departures), std::mem::take(&mut roster.newcomers));
        let newcomers: Vec<_> = newcomers.iter().filter_map(|id| roster.present.get(id)).collect();
        let departed = |cause: Cause| {
            let messages: Vec<_> = departures.iter().filter(|it| it.cause == cause).map(|it| &it.message).collect();
            (!messages.is_empty()).then(|| (cause, some_of(messages)))
        };
        let own = intent.filter(|intent| {
            (intent.adds_members && newcomers.iter().any(|entry| entry.may_be_ours && !entry.has_restarted()))
                || (intent.takes_members && departures.iter().any(|departure| departure.may_be_ours))
        });
        let by_topics = self.changed_topics(seats, snapshot);
        let second_round = self.first_round.take().filter(|(at, ..)| !passed(*at, SECOND_ROUND, snapshot.started));
        let again = if newcomers.iter().all(|entry| entry.has_restarted()) { " after a restart" } else { "" };
        let joined =
            || (Cause::MemberJoined, format!("{} joined{again}", some_of(newcomers.iter().map(|entry| entry.name()))));
        let (cause, message) = departed(Cause::DroppedOut)
            .or(by_topics)
            .or_else(|| own.map(|intent| (intent.cause, intent.message.clone())))
            .or_else(|| departed(Cause::SessionTimeout))
            .or_else(|| departed(Cause::MemberLeft))
            .or_else(|| departed(Cause::Unknown))
            .or_else(|| (!newcomers.is_empty()).then(joined))
            .or_else(|| second_round.map(|(_, cause, message)| (cause, format!("{message} (its second round)"))))
            .unwrap_or((Cause::Unknown, "the members, their topics and the partitions are as before".into()));
        self.first_round = (!snapshot.is_settled()).then(|| (snapshot.started, cause, message.clone()));
        Some((cause, message))
    }

    /// Goes by what the members were given, as they may see a new partition minutes after we do.
    fn changed_topics(&mut self, seats: &Seats, snapshot: &Snapshot) -> Option<(Cause, String)> {
        let mut now = widths(snapshot);
        let before = self.widths.take().filter(|before| !before.is_empty() && !now.is_empty());
        for (topic, width) in &mut now {
            *width = before.as_ref().and_then(|before| before.get(topic)).map_or(*width, |known| *known.max(width));
        }
        let (before, now) = (before, &*self.widths.insert(now));
        let before = before?;
        let only_in = |one: &Widths, other: &Widths| {
            let topics: Vec<_> = one.keys().filter(|topic| !other.contains_key(*topic)).collect();
            (!topics.is_empty()).then(|| some_of(topics))
        };
        let grown = now.iter().filter_map(|(topic, width)| {
            let known = before.get(topic).filter(|known| (1..*width).contains(*known))?;
            Some(format!("{topic} went from {known} to {width} partitions"))
        });
        let grown: Vec<_> = grown.collect();
        let message = match (only_in(now, &before), only_in(&before, now)) {
            (Some(new), _) if seats.observation.spec.pattern().is_some() => format!("the pattern now matches {new}"),
            (Some(new), _) => format!("the group now reads {new}"),
            (None, Some(old)) => format!("the group no longer reads {old}"),
            (None, None) => return (!grown.is_empty()).then(|| (Cause::PartitionsAdded, some_of(grown))),
        };
        Some((Cause::SubscriptionChanged, message))
    }
}

/// A static member that restarts keeps its place, so it goes by its instance id.
fn owners(snapshot: &Snapshot) -> u64 {
    let members = snapshot.members.iter();
    let owners: BTreeMap<_, _> =
        members.map(|member| (member.instance_id.as_ref().unwrap_or(&member.id), &member.assignment)).collect();
    BuildHasherDefault::<DefaultHasher>::default().hash_one(owners)
}

fn widths(snapshot: &Snapshot) -> Widths {
    let mut widths = Widths::new();
    for member in &snapshot.members {
        for topic in &member.subscription {
            widths.entry(topic.clone()).or_default();
        }
        for (topic, numbers) in &member.assignment {
            let width = widths.entry(topic.clone()).or_default();
            *width = numbers.last().map_or(0, |last| last.saturating_add(1)).max(*width);
        }
    }
    widths
}
