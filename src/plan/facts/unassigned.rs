//! A classic broker does not rebalance for a static member that returns, whatever that member asks for. Three things then
//! stay unassigned until something else causes a rebalance: a topic that a rollout adds, the partitions that a
//! cooperative member gave up just before it ended, and added ones that a returned leader does not look for.

use jiff::SignedDuration;

use super::members::Members;
use crate::group::names::Protocol;
use crate::group::snapshot::{Snapshot, State};
use crate::plan::model::deadlines::{ADDED_PARTITION, ADDED_TOPIC, STRANDED_PARTITION};
use crate::plan::state::{Seat, Seats};

/// A topic that only a rebalance will get assigned, and how long the clients may take to ask for one themselves.
pub fn awaiting_rebalance<'a>(seats: &Seats, members: &Members<'a>) -> Option<(&'a str, SignedDuration)> {
    let has_returned = |seat: &Seat| !seat.is_new || seats.pod(seat).is_some_and(|pod| pod.restarts > 0);
    let snapshot = members.fresh.filter(|it| it.protocol == Some(Protocol::Classic) && it.state == State::Stable)?;
    let excused = known_unassigned(seats)?;
    let mut topics = members
        .live(seats.iter().find(|seat| members.live(seat).next().is_some())?)
        .flat_map(|own| &own.member.subscription);
    let found = topics.find_map(|topic| {
        let timeout = if excused.contains(topic) { None } else { timeout(snapshot, topic) }?;
        let may_hide = |seat: &Seat| members.untraced.includes(seat) && is_assigned(snapshot, topic);
        seats.iter().all(|seat| members.subscribes(seat, topic) || may_hide(seat)).then_some((topic.as_str(), timeout))
    })?;
    let at_rest = seats.iter().all(Seat::is_in_use)
        && seats.iter().any(|seat| has_returned(seat) && members.uses_its_id(seats, seat));
    at_rest.then_some(found)
}

fn timeout(snapshot: &Snapshot, topic: &str) -> Option<SignedDuration> {
    if !is_assigned(snapshot, topic) {
        return (!snapshot.missing_topics.contains_key(topic)).then_some(ADDED_TOPIC);
    }
    let has_commit = |number| snapshot.partition(topic, number).is_some_and(|partition| partition.commit.is_some());
    snapshot.unowned_partitions(topic).map(|it| if has_commit(it) { STRANDED_PARTITION } else { ADDED_PARTITION }).min()
}

/// The topics for which a rebalance would not help: one has been forced already, or the topic may not exist.
pub fn beyond_help(seats: &Seats, members: &Members) -> Option<Vec<String>> {
    let snapshot = members.fresh.filter(|snapshot| snapshot.state == State::Stable)?;
    let is_changing = known_unassigned(seats).is_some() && seats.resource.status.progressed_at.is_some();
    let is_excused = |topic: &&String| match known_unassigned(seats).is_some_and(|excused| excused.contains(topic)) {
        true => !is_assigned(snapshot, topic) || snapshot.unowned(topic) > 0,
        false if snapshot.topics.contains_key(*topic) || snapshot.missing_topics.contains_key(*topic) => false,
        // Unless a rollout has only just brought it.
        false => {
            !is_assigned(snapshot, topic)
                && (!is_changing || seats.outdated().any(|seat| members.subscribes(seat, topic)))
        }
    };
    let subscribed: std::collections::BTreeSet<_> = snapshot.members.iter().flat_map(|it| &it.subscription).collect();
    Some(subscribed.into_iter().filter(is_excused).cloned().collect())
}

fn known_unassigned<'s>(seats: &'s Seats) -> Option<&'s [String]> {
    seats.rollout().unassigned_topics.as_deref()
}

fn is_assigned(snapshot: &Snapshot, topic: &str) -> bool {
    snapshot.isolated.contains_key(topic) || snapshot.members.iter().any(|member| member.assignment.contains_key(topic))
}
