//! The group as a whole: whether it can be read, whether it is rebalancing, and which topics it has.

use jiff::Timestamp;

use crate::group::snapshot::{Snapshot, State};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum GroupState {
    /// No snapshot is recent enough to act on.
    Unreadable,
    Empty,
    Rebalancing,
    /// Kafka calls it stable, but some partitions have no owner, as between a cooperative group's two rounds.
    PartlyAssigned,
    Assigned,
}

#[derive(Clone, Copy, Default)]
pub struct Group<'a>(pub(super) Option<&'a Snapshot>);

impl<'a> Group<'a> {
    pub fn state(self) -> GroupState {
        match self.0 {
            None => GroupState::Unreadable,
            Some(snapshot) if snapshot.is_settled() => GroupState::Assigned,
            Some(snapshot) if snapshot.state == State::Stable => GroupState::PartlyAssigned,
            Some(snapshot) if snapshot.state.is_at_rest() => GroupState::Empty,
            Some(_) => GroupState::Rebalancing,
        }
    }

    pub fn is_readable(self) -> bool {
        self.0.is_some()
    }

    /// Only then does Kafka show the members' subscriptions and partitions.
    pub fn is_stable(self) -> bool {
        self.0.is_some_and(|snapshot| snapshot.state == State::Stable)
    }

    /// It is stable or empty.
    pub fn is_at_rest(self) -> bool {
        self.0.is_some_and(|snapshot| snapshot.state.is_at_rest())
    }

    /// These facts were true at this time or later.
    pub fn read_at(self) -> Option<Timestamp> {
        self.0.map(|snapshot| snapshot.started)
    }

    pub fn has_members(self) -> bool {
        self.0.is_some_and(|snapshot| !snapshot.members.is_empty())
    }

    pub fn has_lag(self) -> bool {
        self.0.is_some_and(|snapshot| snapshot.lag() > Some(0))
    }

    /// For how many more members a share group has room. Any other group has no limit.
    pub fn free_places(self) -> Option<usize> {
        self.0.and_then(|snapshot| Some((snapshot.share_limit? as usize).saturating_sub(snapshot.members.len())))
    }

    pub fn topics(self) -> impl Iterator<Item = &'a String> {
        self.0.into_iter().flat_map(|snapshot| snapshot.topics.keys())
    }

    /// Those that do not exist, or that the operator may not see.
    pub fn missing_topics(self) -> impl Iterator<Item = &'a String> {
        self.0.into_iter().flat_map(|snapshot| snapshot.missing_topics.keys())
    }
}
