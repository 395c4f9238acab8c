//! Estimates the memory of the values whose size a broker decides, so that `budget` can account for them.

use super::{
    coordinators::GroupFacts,
    layout::{Selection, Wanted},
};
use crate::group::{
    lag::PartitionLag,
    snapshot::{Member, Snapshot},
};

/// An entry of a map by name, with its slack, and the smallest collection as its value.
const ENTRY: usize = 160;
/// A tree that holds anything has a node for eleven entries.
const NODE: usize = 550;

pub fn of_names(names: impl IntoIterator<Item = impl AsRef<str>>) -> usize {
    names.into_iter().map(|name| ENTRY + name.as_ref().len()).sum()
}

/// Counts the names twice, because the request holds a copy.
pub fn of_wanted(wanted: &Wanted) -> usize {
    2 * of_names(&wanted.names)
}

pub fn of_selection(selection: &Selection) -> usize {
    let missing = selection.missing.iter().flat_map(|(name, why)| [name, why]);
    ENTRY * selection.found.len() + of_names(missing.chain(&selection.cluster_id))
}

fn of_member(member: &Member) -> usize {
    let texts = member.id.len() + member.client_id.len() + member.host.len();
    let topics = of_names(member.subscription.iter().chain(member.assignment.keys()).chain(&member.instance_id));
    size_of::<Member>() + NODE + texts + topics + 12 * member.partition_count()
}

/// Estimates a snapshot before it is built, because each member that subscribes by a pattern may list every topic.
pub fn of_coming_snapshot(facts: &GroupFacts, selection: &Selection) -> usize {
    let topics = of_names(selection.found.keys());
    let member = |(member, regex): &(Member, Option<String>)| of_member(member) + regex.as_ref().map_or(0, |_| topics);
    let partitions: usize = selection.found.values().map(|leaders| leaders.len()).sum();
    let members = facts.description.members.iter().map(member).fold(0, usize::saturating_add);
    members.saturating_add(topics + 2 * size_of::<PartitionLag>() * partitions)
}

pub fn of_snapshot(snapshot: &Snapshot) -> usize {
    let partition = |it: &PartitionLag| size_of::<PartitionLag>() + it.error.as_ref().map_or(0, String::len);
    let names = (snapshot.topics.keys().chain(&snapshot.topics_without_read).chain(snapshot.lost_commits.keys()))
        .chain(snapshot.missing_topics.iter().flat_map(|(name, why)| [name, why]))
        .chain(snapshot.assignor.iter().chain(&snapshot.cluster_id));
    of_names(names)
        + snapshot.topics.values().flatten().map(partition).sum::<usize>()
        + snapshot.members.iter().map(of_member).sum::<usize>()
}
