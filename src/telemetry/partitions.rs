//! The series for each partition. There may be far more of them than Prometheus should take, so they have a bound.

use std::sync::Arc;

use crate::group::{lag::PartitionLag, snapshot::Member, snapshot::Snapshot};
use crate::plan::PartitionFigures;

pub const USUAL_PARTITION_LIMIT: usize = 10_000;
/// So that one wide group cannot crowd out all others.
const MOST_OF_ONE_GROUP: usize = 1000;

/// One group's partitions. The snapshot is the worker's own, so they take next to no further memory.
pub struct PartitionSample {
    pub snapshot: Arc<Snapshot>,
    pub figures: PartitionFigures,
}

pub struct Row<'a> {
    pub topic: &'a str,
    pub number: i32,
    pub offsets: &'a PartitionLag,
    pub lag_seconds: Option<u32>,
}

impl PartitionSample {
    pub fn count(&self) -> usize {
        self.figures.lag_seconds.len()
    }

    pub fn rows(&self) -> impl Iterator<Item = Row<'_>> {
        let all = self.snapshot.topics.iter().flat_map(|(topic, all)| (0..).zip(all).map(move |one| (topic, one)));
        all.zip(&self.figures.lag_seconds).map(|((topic, (number, offsets)), lag_seconds)| Row {
            topic,
            number,
            offsets,
            lag_seconds: *lag_seconds,
        })
    }

    /// The partition's member, and the name of its pod if that is one of the resource's own.
    pub fn owner(&self, row: &Row) -> Option<(&Member, Option<&str>)> {
        if self.snapshot.share_limit.is_some() {
            return None;
        }
        let owns = |member: &Member| member.assignment.get(row.topic).is_some_and(|it| it.contains(&row.number));
        let at = self.snapshot.members.iter().position(owns)?;
        Some((&self.snapshot.members[at], self.figures.pods.get(at)?.as_deref()))
    }
}

/// For each group, the positions of the rows to show, in order. Those whose records have waited longest are kept.
pub fn choose<'a>(groups: impl Iterator<Item = Option<&'a PartitionSample>>, limit: usize) -> Vec<Vec<u32>> {
    let (mut chosen, mut latest) = (Vec::new(), Vec::new());
    let keep = |rows: &mut Vec<_>, most: usize| {
        if rows.len() > most {
            rows.select_nth_unstable(most);
            rows.truncate(most);
        }
    };
    for (group, sample) in groups.enumerate() {
        chosen.push(Vec::new());
        let rank = |(at, row): (u32, Row)| (std::cmp::Reverse((row.lag_seconds, row.offsets.lag)), group, at);
        let mut rows: Vec<_> = (0..).zip(sample.into_iter().flat_map(PartitionSample::rows)).map(rank).collect();
        keep(&mut rows, MOST_OF_ONE_GROUP);
        latest.append(&mut rows);
        if latest.len() / 2 > limit {
            keep(&mut latest, limit);
        }
    }
    keep(&mut latest, limit);
    latest.into_iter().for_each(|(_, group, at)| chosen[group].push(at));
    chosen.iter_mut().for_each(|rows| rows.sort_unstable());
    chosen
}
