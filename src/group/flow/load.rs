//! The load that the timelines show, for sizing: how fast records arrive, how long they wait, and each member's share.
//!
//! Commits come seconds or minutes apart, so lag alone is mostly a sawtooth. Between two commits a member is assumed to
//! work at its known capacity, and each commit corrects that estimate.

use super::Seconds;
use super::reader::Limit;
use super::timeline::Timeline;
use super::timelines::Timelines;

/// A member's or a partition's work.
#[derive(Clone, Copy, Debug, Default)]
pub struct Work {
    /// Records a second.
    pub rate: f64,
    /// Records not yet handled, as estimated, and the age of the oldest.
    pub backlog: f64,
    pub age: Seconds,
}

#[derive(Clone)]
pub struct MemberFlow<'a> {
    pub id: &'a str,
    pub partitions: &'a [usize],
    pub work: Work,
    /// When it was last seen to commit, and how long its next record had waited by then.
    pub last_commit: Option<(Seconds, Seconds)>,
    pub has_commit_due: bool,
    pub limit: Option<Limit>,
    /// As a share of its peers' speed. Sizing lowers it for a member that it has found to be slow.
    pub speed: f64,
}

/// Partitions that their owner does not read have no work here.
#[derive(Clone)]
pub struct Flow<'a> {
    pub partitions: Vec<Work>,
    /// Records a second on each partition, read or not.
    pub arrivals: Vec<f64>,
    pub members: Vec<MemberFlow<'a>>,
}

impl Timelines {
    /// The age of the oldest record that is not committed. One that cannot be dated counts from first sight.
    pub fn lag_seconds(&self) -> Option<Seconds> {
        (0..self.all.len()).filter_map(|index| self.wait(index)).reduce(f64::max)
    }

    /// The same for one partition.
    pub fn lag_seconds_of(&self, topic: &str, number: i32) -> Option<Seconds> {
        self.index(topic, number).filter(|index| self.all[*index].known).and_then(|index| self.wait(index))
    }

    fn wait(&self, index: usize) -> Option<Seconds> {
        let (now, first_seen) = self.now.zip(self.first_seen())?;
        let age = self.age(index, self.all[index].position as f64, now);
        Some(if age.is_finite() { age } else { now - first_seen })
    }

    /// The oldest snapshot that is still remembered.
    pub fn first_seen(&self) -> Option<Seconds> {
        self.ends.first_seen()
    }

    /// It is never seen to be shorter than the time between two snapshots.
    pub fn commit_interval(&self) -> Option<Seconds> {
        let mut gaps = Vec::from(self.commit_gaps.clone());
        gaps.sort_by(f64::total_cmp);
        gaps.get(gaps.len() * 3 / 4).copied()
    }

    /// Partitions on which more pods would not help, since a live owner leaves their records waiting.
    pub fn stuck(&self) -> Vec<usize> {
        let is_left_waiting = |index: &usize| {
            let timeline = &self.all[*index];
            // A rebalance does not add to the wait, nor end it.
            let wait = timeline.unowned_since.map_or(self.owner_wait(*index), |since| timeline.owner_wait(since));
            timeline.is_abandoned || (!self.readers.is_empty() && wait >= self.stuck_after(*index))
        };
        self.all().filter(is_left_waiting).collect()
    }

    /// Records a second on each partition. `None` until the snapshots span a few seconds.
    pub fn rates(&self) -> Option<Vec<f64>> {
        self.ends.rates()
    }

    pub fn total_rate(&self, span: Seconds) -> Option<f64> {
        self.ends.total_rate(span)
    }

    /// `None` until the snapshots span a few seconds.
    pub fn flow(&self) -> Option<Flow<'_>> {
        let (now, rates, stuck) = (self.now?, self.ends.rates()?, self.stuck());
        let work = |(index, (timeline, rate)): (usize, (&Timeline, f64))| {
            if timeline.was_skipped || stuck.binary_search(&index).is_ok() {
                return Work::default();
            }
            if self.is_restoring(index) {
                return Work { rate, ..Work::default() };
            }
            Work {
                rate,
                backlog: timeline.end as f64 - timeline.processed,
                age: self.age(index, timeline.processed, now),
            }
        };
        let partitions: Vec<_> = self.all.iter().zip(rates.iter().copied()).enumerate().map(work).collect();
        let add = |sum: Work, index: &usize| {
            let Work { rate, backlog, age } = partitions[*index];
            Work { rate: sum.rate + rate, backlog: sum.backlog + backlog, age: sum.age.max(age) }
        };
        let members = self.readers.iter().map(|(id, reader)| MemberFlow {
            id,
            partitions: &reader.partitions,
            work: reader.partitions.iter().fold(Work::default(), add),
            last_commit: reader.last_commit().map(|commit| (commit.between.1, commit.wait)),
            has_commit_due: reader.commit_due_since.is_some(),
            limit: reader.limit,
            speed: 1.0,
        });
        let members = members.flat_map(|reader| reader.split(self.share_members.max(1))).collect();
        Some(Flow { members, partitions, arrivals: rates })
    }
}

impl MemberFlow<'_> {
    /// Into equal parts. Only the first names the partitions, so that each has one owner.
    fn split(self, parts: usize) -> impl Iterator<Item = Self> {
        let (Work { rate, backlog, age }, by) = (self.work, parts as f64);
        let work = Work { rate: rate / by, backlog: backlog / by, age };
        let limit = self.limit.map(|limit| Limit { speed: limit.speed / by, ..limit });
        (0..parts).map(move |part| Self {
            work,
            limit,
            partitions: if part == 0 { self.partitions } else { &[] },
            ..self
        })
    }
}
