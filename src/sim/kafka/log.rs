//! The topics and the group's commits. Records arrive at a steady rate, and a working member keeps up with any.

use std::ops::{BitAnd, BitOr, Sub};

use crate::group::lag::PartitionLag;
use crate::sim::time::{Millis, SECOND};

pub const TOPICS: [&str; 2] = ["orders", "refunds"];
const MOST_PARTITIONS: usize = 16;

/// A set, with one bit for each partition of each topic.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Partitions(u32);

impl Partitions {
    pub const NONE: Self = Self(0);

    /// Every partition that the first so many topics could have.
    pub fn of_topics(count: usize) -> Self {
        Self(((1_u64 << (count * MOST_PARTITIONS)) - 1) as u32)
    }

    pub fn count(self) -> usize {
        self.0.count_ones() as usize
    }

    pub fn overlaps(self, other: Self) -> bool {
        self & other != Self::NONE
    }

    pub fn each(self) -> impl Iterator<Item = Self> {
        self.bits().map(|bit| Self(1 << bit))
    }

    pub fn numbers(self) -> impl Iterator<Item = i32> {
        self.bits().map(|bit| (bit % MOST_PARTITIONS) as i32)
    }

    fn bits(mut self) -> impl Iterator<Item = usize> {
        std::iter::from_fn(move || {
            let lowest = self.0.trailing_zeros() as usize;
            self.0 &= self.0.checked_sub(1)?;
            Some(lowest)
        })
    }
}

impl BitAnd for Partitions {
    type Output = Self;
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl BitOr for Partitions {
    type Output = Self;
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl Sub for Partitions {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

impl FromIterator<Self> for Partitions {
    fn from_iter<I: IntoIterator<Item = Self>>(sets: I) -> Self {
        sets.into_iter().fold(Self::NONE, Self::bitor)
    }
}

pub struct Log {
    widths: [usize; TOPICS.len()],
    /// For each partition.
    pub records_per_second: i64,
    commits: [i64; TOPICS.len() * MOST_PARTITIONS],
}

impl Log {
    pub fn new(widths: [usize; TOPICS.len()], records_per_second: i64) -> Self {
        Self { widths, records_per_second, commits: [0; _] }
    }

    pub fn topics(&self) -> impl Iterator<Item = (&'static str, Partitions)> {
        let partitions = |topic: usize| Partitions(((1 << self.widths[topic]) - 1) << (topic * MOST_PARTITIONS));
        (0..TOPICS.len()).map(move |topic| (TOPICS[topic], partitions(topic)))
    }

    pub fn all(&self) -> Partitions {
        self.topics().map(|(_, partitions)| partitions).collect()
    }

    /// Commits all that had arrived by then. Returns whether an offset moved.
    pub fn commit(&mut self, partitions: Partitions, at: Millis) -> bool {
        let (end, mut moved) = (self.end(at), false);
        for bit in partitions.bits() {
            moved |= self.commits[bit] < end;
            self.commits[bit] = self.commits[bit].max(end);
        }
        moved
    }

    pub fn lags(&self, partitions: Partitions, now: Millis) -> Vec<PartitionLag> {
        let end = self.end(now);
        let lag = |commit: i64| PartitionLag {
            start: Some(0),
            end: Some(end),
            commit: Some(commit),
            lag: Some(end - commit),
            ..PartitionLag::default()
        };
        partitions.bits().map(|bit| lag(self.commits[bit])).collect()
    }

    fn end(&self, at: Millis) -> i64 {
        at * self.records_per_second / SECOND
    }
}
