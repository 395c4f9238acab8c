//! The partitions on which a woken consumer would find no commit to resume from.
//!
//! There it starts by its own `auto.offset.reset`, which the operator cannot see, and `latest` skips what has arrived.
//! The operator may commit a partition's start offset only where the log holds nothing from before the sleep.

use crate::api::{Asleep, SleepingTopic, Spec};
use crate::group::lag::PartitionLag;
use crate::group::snapshot::{Snapshot, StartCommit};
use crate::plan::facts::Members;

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
    pub fn find(spec: &Spec, members: &Members<'a>, asleep: Option<&Asleep>) -> Self {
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
                let earlier = asleep.filter(|it| it.cluster_id.is_none() || it.cluster_id == snapshot.cluster_id);
                let is_new = holds_only_new_records(spec, earlier, group, topic, partitions);
                for (number, partition) in (0..).zip(partitions).filter(|(_, it)| !can_resume(it)) {
                    let PartitionLag { start, end, commit: replaces, .. } = *partition;
                    match start {
                        Some(offset) if start == end || replaces.is_some_and(|it| it < offset) || is_new(number) => {
                            commits.push(StartCommit { topic: topic.clone(), partition: number, offset, replaces });
                        }
                        None if asleep.is_some() => {}
                        _ => found.left_to_app.push(format!("{topic}/{number}{of_group}")),
                    }
                }
            }
            // An empty group does not show a topic that it has no commit on, so a new leader cannot find its partitions.
            let earlier = asleep.iter().flat_map(|it| &it.topics).filter(|it| it.group.as_deref() == group);
            for topic in earlier.filter(|it| group.is_some() && !it.uncommitted.is_empty()) {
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

/// Tells, by its number, whether all of a partition's records arrived during the sleep. A commit that has gone from any
/// other may have been deleted on purpose, and writing its start would replay the whole log.
fn holds_only_new_records<'a>(
    spec: &Spec,
    asleep: Option<&'a Asleep>,
    group: Option<&str>,
    topic: &str,
    partitions: &[PartitionLag],
) -> impl Fn(i32) -> bool + use<'a> {
    let earlier = asleep.and_then(|asleep| asleep.topic(group, topic));
    let is_new_topic = match (asleep, earlier) {
        (None, _) => false,
        // After an edit of the spec, a topic may be new only to this group.
        (Some(asleep), None) => {
            group.is_none() && spec.pattern().is_some() && spec.pattern() == asleep.topic_pattern.as_deref()
        }
        (_, Some(earlier)) => {
            let was_recreated = sum(partitions, |it| it.end) < earlier.end_offsets;
            let old_records_are_gone = sum(partitions, |it| it.start) >= earlier.end_offsets;
            partitions.iter().all(|partition| partition.end.is_some()) && (was_recreated || old_records_are_gone)
        }
    };
    move |number| {
        is_new_topic || earlier.is_some_and(|it| number as u32 >= it.partitions || it.uncommitted.contains(&number))
    }
}

fn sum(partitions: &[PartitionLag], offset: fn(&PartitionLag) -> Option<i64>) -> i64 {
    partitions.iter().filter_map(offset).fold(0, i64::saturating_add)
}

/// Notes what a later pass, or another leader, needs to tell new partitions from old ones.
pub fn note_topics(asleep: &mut Asleep, spec: &Spec, members: &Members, writable: &[Writable]) {
    let Some(own) = members.fresh else { return };
    if asleep.cluster_id != own.cluster_id {
        (asleep.cluster_id, asleep.topics) = (own.cluster_id.clone(), Vec::new());
    }
    asleep.topic_pattern = spec.pattern().map(Into::into);
    for (group, snapshot) in members.snapshots().filter_map(|(group, snapshot)| Some((group, snapshot?))) {
        let commits = writable.iter().filter(|it| it.group == group).flat_map(|it| &it.commits);
        // A topic that has gone is noted with no partitions, so all are new if it is created again.
        let missing = snapshot.missing_topics.keys().map(|name| (name, &[][..]));
        for (name, all) in snapshot.topics.iter().map(|(name, all)| (name, all.as_slice())).chain(missing) {
            let uncommitted: Vec<_> = commits.clone().filter(|it| it.topic == *name).map(|it| it.partition).collect();
            let is_accounted_for = all.iter().filter(|it| !can_resume(it)).count() == uncommitted.len();
            let (partitions, end_offsets) = (all.len() as u32, sum(all, |it| it.end));
            let topic = SleepingTopic {
                group: group.map(Into::into),
                name: name.clone(),
                partitions,
                uncommitted,
                end_offsets,
            };
            match asleep.topics.iter_mut().find(|it| it.group == topic.group && it.name == topic.name) {
                Some(earlier) if (earlier.partitions, &earlier.uncommitted) == (partitions, &topic.uncommitted) => {}
                Some(earlier) if is_accounted_for => *earlier = topic,
                Some(_) => {}
                None => asleep.topics.push(topic),
            }
        }
    }
}
