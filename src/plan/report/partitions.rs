//! Tells the user of partitions on which records wait and are not being read.

use std::collections::HashMap;

use crate::api::{Problem, Unread, UnreadPartition, UnreadReason};
use crate::group::flow::{Progress, seconds, timestamp};
use crate::plan::facts::Facts;
use crate::plan::model::deadlines::{RECENT_TRAFFIC, UNREAD};
use crate::plan::model::{Condition, Note, Reason, count, some_of};

#[derive(Clone, Debug, Default)]
pub struct Reading {
    pub unread: Option<Unread>,
    pub condition: Condition,
    /// Half or more of the partitions that have traffic are unread.
    pub is_mostly_unread: bool,
    /// A Warning, in the pass that first lists a partition.
    pub note: Option<Note>,
}

pub fn reading(facts: &Facts) -> Reading {
    let Facts { seats, members, partitions, .. } = facts;
    let (status, timelines) = (seats.resource.status, partitions.timelines);
    let stored = status.unread.as_deref();
    let Some(snapshot) = members.fresh else {
        let is_unknown = stored.is_none() && members.problem.is_some();
        let condition = if is_unknown { Condition::Unknown } else { Condition::Unchanged };
        let is_mostly_unread = stored.is_some_and(|unread| 2 * unread.count >= status.partitions.unwrap_or(0));
        return Reading { unread: stored.cloned(), condition, is_mostly_unread, note: None };
    };
    let now = seconds(snapshot.started);
    let unread_since = |index: usize| match timelines.progress(index) {
        Progress::Stuck { since } | Progress::Unowned { since } => {
            (now - since >= UNREAD.as_secs_f64().max(partitions.harmless_wait)).then(|| (timestamp(since), index))
        }
        _ => None,
    };
    let mut unread: Vec<_> = timelines.all().filter_map(unread_since).collect();
    if unread.is_empty() {
        let is_unknown = timelines.all().all(|index| timelines.progress(index) == Progress::Unknown);
        return Reading {
            condition: if is_unknown { Condition::Unknown } else { Condition::Fine },
            ..Reading::default()
        };
    }
    unread.sort();

    let pods: HashMap<_, _> = members.pods_of_members(seats).collect();
    let describe = |(since, index): &(jiff::Timestamp, usize)| {
        let ((topic, partition), timeline) = (timelines.topic_and_number(*index), timelines.timeline(*index));
        let owner = if timeline.unowned_since.is_none() { timeline.owner.as_deref() } else { None };
        UnreadPartition {
            topic: topic.into(),
            partition,
            reason: if owner.is_some() { UnreadReason::Stuck } else { UnreadReason::Unowned },
            since: *since,
            offset: timeline.position,
            pod: owner.and_then(|owner| pods.get(owner)).map(|pod| pod.name.clone()),
        }
    };
    let listed: Vec<_> = unread.iter().take(Unread::MOST_LISTED).map(describe).collect();
    let problem = problem(&listed, unread.len(), snapshot.members.is_empty(), timelines.commit_pattern().is_some());
    let is_new = |new: &UnreadPartition| {
        let mut known = stored.into_iter().flat_map(|stored| &stored.partitions);
        !known.any(|known| (&known.topic, known.partition) == (&new.topic, new.partition))
    };
    let note =
        listed.iter().any(is_new).then(|| Note { reason: Reason::PartitionsUnread, message: problem.message.clone() });
    let has_traffic = |index: &usize| {
        let timeline = timelines.timeline(*index);
        timeline.waiting_records() > 0 || timeline.moved_at.is_some_and(|at| now - at < RECENT_TRAFFIC.as_secs_f64())
    };
    Reading {
        is_mostly_unread: 2 * unread.len() >= timelines.all().filter(has_traffic).count(),
        unread: Some(Unread { count: unread.len() as u32, partitions: listed }),
        condition: Condition::Wrong(problem),
        note,
    }
}

fn problem(listed: &[UnreadPartition], unread: usize, has_no_members: bool, has_ever_committed: bool) -> Problem {
    let name = |it: &UnreadPartition| {
        let pod = it.pod.as_ref().map(|pod| format!(" in pod {pod}")).unwrap_or_default();
        format!("{}/{} at offset {}{pod}", it.topic, it.partition, it.offset)
    };
    let what = format!(
        "Records wait and are not being read on {}: {}",
        count(unread, "partition"),
        some_of(listed.iter().map(name))
    );
    let (reason, hint) = if listed.iter().all(|it| it.reason == UnreadReason::Unowned) {
        let hint = if has_no_members {
            "The group has no members"
        } else {
            "No member owns them: the group is rebalancing, or no member subscribes to their topic"
        };
        ("PartitionsUnowned", hint)
    } else if has_ever_committed {
        ("PartitionsStuck", "The consumer may hang or crash on a record, or wait for something else; read its log")
    } else {
        ("PartitionsStuck", "The app has not been seen to commit at all. Unless it commits very rarely, read its log")
    };
    Problem::new(reason, format!("{what}. {hint}"))
}
