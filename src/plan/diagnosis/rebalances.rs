//! Counts a group's rebalances, and finds their cause by comparing the group with how it was after the last one.
//!
//! A classic broker shows no generation, and a KIP-848 epoch can rise by several in one assignment. So a rebalance is
//! counted only when a snapshot proves it, and the count is a lower bound.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use jiff::Timestamp;

use super::members::{Departure, MemberTracker};
use super::own_change::OwnChange;
use crate::api::Cause;
use crate::group::snapshot::{Snapshot, State};
use crate::plan::model::deadlines::{RECONCILING, SECOND_ROUND};
use crate::plan::model::{passed, some_of};
use crate::plan::state::Seats;

const DEPARTURES_KEPT: usize = 100;

/// For each topic that a member reads, how many of its partitions the members have been assigned.
type PartitionCounts = BTreeMap<String, i32>;

#[derive(Debug, Default)]
pub struct Rebalances {
    last: Option<Generation>,
    /// The rebalances that have been seen since the last cause was reported.
    unreported: u32,
    /// Since when a finished rebalance has been waiting for its cause.
    pub pending: Option<Timestamp>,
    widths: Option<PartitionCounts>,
    departures: Vec<Departure>,
    /// The last rebalance, if it left partitions with no owner, as the first round of a cooperative one does.
    first_round: Option<(Timestamp, Cause, String)>,
}

/// One or more rebalances in a row, and their cause.
pub struct Explained {
    pub cause: Cause,
    pub message: String,
    /// There were at least this many.
    pub count: u32,
}

/// What a snapshot shows of the group's generation.
#[derive(Clone, Copy, Debug)]
struct Generation {
    epoch: Option<i32>,
    state: State,
    /// Hashes of the members, and of the members with their partitions.
    members: u64,
    assignment: u64,
}

impl Generation {
    fn of(snapshot: &Snapshot) -> Self {
        // A static member that restarts keeps its place, so it goes by its instance id.
        let members = snapshot.members.iter();
        let owners: BTreeMap<_, _> =
            members.map(|member| (member.instance_id.as_ref().unwrap_or(&member.id), &member.assignment)).collect();
        let members = hash(owners.keys().collect::<BTreeSet<_>>());
        Self { epoch: snapshot.assignment_epoch, state: snapshot.state, members, assignment: hash(owners) }
    }

    /// Whether this is certainly a later generation than `last`.
    fn follows(self, last: Self) -> bool {
        if self.epoch.is_some() {
            return self.epoch != last.epoch;
        }
        // A classic generation begins with CompletingRebalance, and its members are fixed from then on.
        match (last.state, self.state) {
            (State::Stable, State::Stable) => self.assignment != last.assignment,
            (State::CompletingRebalance, State::CompletingRebalance | State::Stable) => self.members != last.members,
            (_, State::CompletingRebalance | State::Stable) => true,
            _ => false,
        }
    }
}

impl Rebalances {
    pub fn follow(&mut self, snapshot: &Snapshot) {
        let generation = Generation::of(snapshot);
        let is_new = match self.last.replace(generation) {
            Some(last) => generation.follows(last),
            None => snapshot.state == State::CompletingRebalance,
        };
        self.unreported = self.unreported.saturating_add(is_new.into());
        if self.unreported > 0 && (generation.epoch.is_some() || snapshot.state == State::Stable) {
            self.pending.get_or_insert(snapshot.started);
        } else if snapshot.state == State::Stable && self.pending.is_none() {
            // A static member that comes back with other topics starts a rebalance, which may show only later.
            self.widths.get_or_insert_with(|| widths(snapshot));
        }
    }

    /// Remembers a departure that may explain a rebalance. A static member that was replaced in time causes none.
    pub fn add(&mut self, departure: Departure) {
        if (!departure.was_replaced || self.pending.is_some() && departure.cause == Cause::DroppedOut)
            && self.departures.len() < DEPARTURES_KEPT
        {
            self.departures.push(departure);
        }
    }

    /// Reports the pending rebalances, once the group is stable and it is known why each missing member left.
    pub fn explain(
        &mut self,
        seats: &Seats,
        snapshot: &Snapshot,
        tracker: &mut MemberTracker,
        own_change: Option<&OwnChange>,
    ) -> Option<Explained> {
        // The last member's departure causes no rebalance. It explains the next join only if that member dropped out
        // and is coming back.
        if snapshot.members.is_empty() && self.pending.is_none() {
            self.departures.retain(|departure| departure.cause == Cause::DroppedOut);
        }
        let is_over = matches!(snapshot.state, State::Stable | State::Empty) && tracker.gone.is_empty();
        self.pending.take_if(|since| is_over || passed(*since, RECONCILING, snapshot.started))?;
        let (departures, joined_members) =
            (std::mem::take(&mut self.departures), std::mem::take(&mut tracker.joined_members));
        let joined_members: Vec<_> = joined_members.iter().filter_map(|id| tracker.present.get(id)).collect();
        let departed = |cause: Cause| {
            let messages: Vec<_> = departures.iter().filter(|it| it.cause == cause).map(|it| &it.message).collect();
            (!messages.is_empty()).then(|| (cause, some_of(messages)))
        };
        let own = own_change.filter(|change| {
            (change.adds_members && joined_members.iter().any(|entry| entry.may_be_ours && !entry.has_restarted()))
                || (change.removes_members && departures.iter().any(|departure| departure.may_be_ours))
                || (change.cause == Cause::Placement && joined_members.is_empty() && departures.is_empty())
        });
        let by_topics = self.changed_topics(seats, snapshot);
        let second_round = self.first_round.take().filter(|(at, ..)| !passed(*at, SECOND_ROUND, snapshot.started));
        let again = if joined_members.iter().all(|entry| entry.has_restarted()) { " after a restart" } else { "" };
        let joined = || {
            (Cause::MemberJoined, format!("{} joined{again}", some_of(joined_members.iter().map(|entry| entry.name()))))
        };
        let (cause, message) = departed(Cause::DroppedOut)
            .or(by_topics)
            .or_else(|| own.map(|change| (change.cause, change.message.clone())))
            .or_else(|| departed(Cause::SessionTimeout))
            .or_else(|| departed(Cause::MemberLeft))
            .or_else(|| departed(Cause::Unknown))
            .or_else(|| (!joined_members.is_empty()).then(joined))
            .or_else(|| second_round.map(|(_, cause, message)| (cause, format!("{message} (its second round)"))))
            .unwrap_or((Cause::Unknown, "the members, their topics and the partitions are as before".into()));
        self.first_round = (!snapshot.is_settled()).then(|| (snapshot.started, cause, message.clone()));
        Some(Explained { cause, message, count: std::mem::take(&mut self.unreported) })
    }

    /// Compares the members' assignments and not the topics' metadata, since members may see a new partition minutes
    /// after the operator does.
    fn changed_topics(&mut self, seats: &Seats, snapshot: &Snapshot) -> Option<(Cause, String)> {
        let mut now = widths(snapshot);
        let before = self.widths.take().filter(|before| !before.is_empty() && !now.is_empty());
        for (topic, width) in &mut now {
            *width = before.as_ref().and_then(|before| before.get(topic)).map_or(*width, |known| *known.max(width));
        }
        let (before, now) = (before, &*self.widths.insert(now));
        let before = before?;
        let only_in = |one: &PartitionCounts, other: &PartitionCounts| {
            let topics: Vec<_> = one.keys().filter(|topic| !other.contains_key(*topic)).collect();
            (!topics.is_empty()).then(|| some_of(topics))
        };
        let grown = now.iter().filter_map(|(topic, width)| {
            let known = before.get(topic).filter(|known| (1..*width).contains(*known))?;
            Some(format!("{topic} went from {known} to {width} partitions"))
        });
        let grown: Vec<_> = grown.collect();
        let message = match (only_in(now, &before), only_in(&before, now)) {
            (Some(new), _) if seats.resource.spec.pattern().is_some() => format!("the pattern now matches {new}"),
            (Some(new), _) => format!("the group now reads {new}"),
            (None, Some(old)) => format!("the group no longer reads {old}"),
            (None, None) => return (!grown.is_empty()).then(|| (Cause::PartitionsAdded, some_of(grown))),
        };
        Some((Cause::SubscriptionChanged, message))
    }
}

fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

fn widths(snapshot: &Snapshot) -> PartitionCounts {
    let mut widths = PartitionCounts::new();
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
