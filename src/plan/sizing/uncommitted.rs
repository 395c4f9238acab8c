//! The partitions on which a woken consumer would find no commit to resume from.
//!
//! There it starts by its own `auto.offset.reset`, which the operator cannot see, and `latest` skips what has arrived.
//! The operator may commit a partition's start offset only where the log holds nothing from before the sleep.

use crate::api::{Asleep, SleepingTopic, Spec};
use crate::group::lag::PartitionLag;
use crate::group::snapshot::{Snapshot, StartCommit};
use crate::plan::membership::Membership;

#[derive(Default)]
pub struct Uncommitted<'a> {
    /// The commits that the operator may write, for each group that lacks some.
    pub writable: Vec<Writable<'a>>,
    /// The partitions, by name, that only a consumer can commit on, or that cannot be read.
    pub left_to_app: Vec<String>,
}

pub struct Writable<'a> {
    /// One of the additional groups, or else the resource's own.
    pub group: Option<&'a str>,
    pub snapshot: &'a Snapshot,
    pub commits: Vec<StartCommit>,
}

impl<'a> Uncommitted<'a> {
    /// `asleep` is given only while no pod reads. It covers all topics, also those that have no say in the size.
    pub fn find(spec: &Spec, members: &Membership<'a>, asleep: Option<&Asleep>) -> Self {
        let mut found = Self::default();
        for (group, snapshot) in members.snapshots() {
            let of_group = group.map(|id| format!(" of group {id:?}")).unwrap_or_default();
            let Some(snapshot) = snapshot else {
                if asleep.is_none() {
                    found.left_to_app.push(format!("the unreadable partitions{of_group}"));
                }
                continue;
            };
            let mut commits = Vec::new();
            for (topic, partitions) in &snapshot.topics {
                let first_new = first_new_partition(spec, asleep, group, topic, partitions);
                for (number, partition) in (0..).zip(partitions).filter(|(_, it)| !can_resume(it)) {
                    let PartitionLag { start, end, commit: replaces, .. } = *partition;
                    match start {
                        Some(offset)
                            if start == end || replaces.is_some_and(|it| it < offset) || number >= first_new =>
                        {
                            commits.push(StartCommit { topic: topic.clone(), partition: number, offset, replaces });
                        }
                        None if asleep.is_some() => {}
                        _ => found.left_to_app.push(format!("{topic}/{number}{of_group}")),
                    }
                }
            }
            // An empty group does not show a topic that it has no commit on, so a new leader cannot find its partitions.
            let earlier = asleep.iter().flat_map(|it| &it.topics).filter(|it| it.group.as_deref() == group);
            for topic in earlier.filter(|it| group.is_some() && it.committed_partitions == 0) {
                if !snapshot.topics.contains_key(&topic.name) && !snapshot.missing_topics.contains_key(&topic.name) {
                    found.left_to_app.push(format!("{}{of_group}", topic.name));
                }
            }
            if !commits.is_empty() {
                found.writable.push(Writable { group, snapshot, commits });
            }
        }
        found
    }
}

/// A commit outside the log sends a consumer to its `auto.offset.reset` too.
fn can_resume(partition: &PartitionLag) -> bool {
    partition.commit.is_some()
        && partition.start.is_some()
        && (partition.start..=partition.end).contains(&partition.commit)
}

/// From this number on, a topic's partitions hold only records that arrived during the sleep. A commit that has gone from
/// an earlier partition may have been deleted on purpose, and writing its start would replay the whole log.
fn first_new_partition(
    spec: &Spec,
    asleep: Option<&Asleep>,
    group: Option<&str>,
    topic: &str,
    partitions: &[PartitionLag],
) -> i32 {
    let Some(asleep) = asleep else { return i32::MAX };
    let Some(earlier) = asleep.topic(group, topic) else {
        // After an edit of the spec, a topic may be new only to this group.
        let was_created =
            group.is_none() && spec.pattern().is_some() && spec.pattern() == asleep.topic_pattern.as_deref();
        return if was_created { 0 } else { i32::MAX };
    };
    let is_whole = partitions.iter().all(|partition| partition.end.is_some());
    let was_recreated = is_whole && sum(partitions, |it| it.end) < earlier.end_offsets;
    let old_records_are_gone = is_whole && sum(partitions, |it| it.start) >= earlier.end_offsets;
    if was_recreated || old_records_are_gone { 0 } else { earlier.committed_partitions.try_into().unwrap_or(i32::MAX) }
}

fn sum(partitions: &[PartitionLag], offset: fn(&PartitionLag) -> Option<i64>) -> i64 {
    partitions.iter().filter_map(offset).fold(0, i64::saturating_add)
}

/// Notes the topics of a group that sleeps, and each one's partitions once all of them have commits.
pub fn note_topics(asleep: &mut Asleep, spec: &Spec, members: &Membership) {
    asleep.topic_pattern = spec.pattern().map(Into::into);
    for (group, snapshot) in members.snapshots().filter_map(|(group, snapshot)| Some((group, snapshot?))) {
        let missing = snapshot.missing_topics.keys().map(|name| (name, &[][..]));
        for (name, partitions) in snapshot.topics.iter().map(|(name, all)| (name, all.as_slice())).chain(missing) {
            let committed_partitions = if partitions.iter().all(can_resume) { partitions.len() as u32 } else { 0 };
            let end_offsets = sum(partitions, |it| it.end);
            let topic =
                SleepingTopic { group: group.map(Into::into), name: name.clone(), committed_partitions, end_offsets };
            match asleep.topics.iter_mut().find(|it| it.group == topic.group && it.name == topic.name) {
                Some(earlier) if committed_partitions > earlier.committed_partitions => *earlier = topic,
                Some(_) => {}
                None => asleep.topics.push(topic),
            }
        }
    }
}
