//! The topics: the records that arrive on each partition, and how far the group has read and committed.

use std::ops::{BitAnd, BitOr, Sub};

use crate::group::lag::{self, PartitionLag};
use crate::group::names::{IsolationLevel, OffsetReset};
use crate::group::snapshot::StartCommit;
use crate::sim::time::{Millis, SECOND};

/// A client's place in the list of all that have connected.
pub type ClientId = usize;

pub const TOPICS: [&str; 2] = ["orders", "refunds"];
const WORDS: usize = 6;
/// The first topic may have this many partitions, and the second 64.
const SECOND_TOPIC: usize = (WORDS - 1) * 64;

/// A set, with one bit for each partition of each topic.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Partitions([u64; WORDS]);

impl Partitions {
    pub const NONE: Self = Self([0; WORDS]);

    /// Every partition that the first so many topics could have.
    pub fn of_topics(count: usize) -> Self {
        let topic_of = |word: usize| usize::from(word * 64 >= SECOND_TOPIC);
        Self(std::array::from_fn(|word| if topic_of(word) < count { u64::MAX } else { 0 }))
    }

    /// The partition of the first topic that has this number.
    pub fn one(number: usize) -> Self {
        let mut set = Self::NONE;
        set.0[number / 64] = 1 << (number % 64);
        set
    }

    pub fn count(self) -> usize {
        self.0.iter().map(|word| word.count_ones() as usize).sum()
    }

    pub fn overlaps(self, other: Self) -> bool {
        self & other != Self::NONE
    }

    pub fn each(self) -> impl Iterator<Item = Self> {
        self.bits().map(Self::one)
    }

    pub fn numbers(self) -> impl Iterator<Item = i32> {
        self.bits().map(|bit| (bit % SECOND_TOPIC) as i32)
    }

    pub fn named(self) -> impl Iterator<Item = (&'static str, i32)> {
        self.bits().map(|bit| (TOPICS[bit / SECOND_TOPIC], (bit % SECOND_TOPIC) as i32))
    }

    pub fn of_name((topic, number): (&str, i32)) -> Self {
        Self::one(number as usize + if topic == TOPICS[0] { 0 } else { SECOND_TOPIC })
    }

    fn bits(mut self) -> impl Iterator<Item = usize> + Clone {
        let mut word = 0;
        std::iter::from_fn(move || {
            while *self.0.get(word)? == 0 {
                word += 1;
            }
            let lowest = self.0[word].trailing_zeros() as usize;
            self.0[word] &= self.0[word] - 1;
            Some(word * 64 + lowest)
        })
    }
}

impl BitAnd for Partitions {
    type Output = Self;
    fn bitand(self, Self([g, h, i, j, k, l]): Self) -> Self {
        let [a, b, c, d, e, f] = self.0;
        Self([a & g, b & h, c & i, d & j, e & k, f & l])
    }
}

impl BitOr for Partitions {
    type Output = Self;
    fn bitor(self, Self([g, h, i, j, k, l]): Self) -> Self {
        let [a, b, c, d, e, f] = self.0;
        Self([a | g, b | h, c | i, d | j, e | k, f | l])
    }
}

impl Sub for Partitions {
    type Output = Self;
    fn sub(self, Self([g, h, i, j, k, l]): Self) -> Self {
        let [a, b, c, d, e, f] = self.0;
        Self([a & !g, b & !h, c & !i, d & !j, e & !k, f & !l])
    }
}

impl FromIterator<Self> for Partitions {
    fn from_iter<I: IntoIterator<Item = Self>>(sets: I) -> Self {
        sets.into_iter().fold(Self::NONE, Self::bitor)
    }
}

/// Given a second and a partition's index, it says how many records arrive. They are spread evenly over that second.
pub type Producer = Box<dyn FnMut(usize, usize) -> i64>;

#[derive(Clone, Default)]
pub struct Partition {
    pub end: i64,
    pub commit: Option<i64>,
    /// How far its reader has come. A record that is half handled counts as half.
    pub position: f64,
    /// Since when records have waited and no reader has come any further.
    pub unread_since: Option<Millis>,
    pub(super) reader: Option<ClientId>,
    /// The highest position that there has been.
    pub furthest: f64,
    /// The position before the latest stretch of reading.
    pub(super) previous: f64,
    /// The end offset when the present second began, and when it will be over.
    ends: (i64, i64),
}

pub struct Log {
    /// Those of the first topic, and then those of the second.
    pub partitions: Vec<Partition>,
    /// The operator may read the topics, so it can tell a record from a transaction's marker.
    pub shows_records: bool,
    /// Offsets at each partition's end that no consumer commits past.
    pub markers: i64,
    topics: [Partitions; TOPICS.len()],
    first_width: usize,
    producer: Producer,
    /// How many seconds the producer has been asked for.
    seconds: usize,
}

impl Log {
    /// The group has a commit at the start of each partition.
    pub fn new(widths: [usize; TOPICS.len()], producer: Producer) -> Self {
        let topic = |at: usize| (0..widths[at]).map(|number| Partitions::one(at * SECOND_TOPIC + number)).collect();
        Self {
            partitions: vec![Partition { commit: Some(0), ..Partition::default() }; widths.iter().sum()],
            shows_records: false,
            markers: 0,
            topics: std::array::from_fn(topic),
            first_width: widths[0],
            producer,
            seconds: 0,
        }
    }

    /// With so many records a second on each partition.
    pub fn steady(widths: [usize; TOPICS.len()], rate: i64) -> Self {
        Self::new(widths, Box::new(move |_, _| rate))
    }

    pub fn topics(&self) -> impl Iterator<Item = (&'static str, Partitions)> {
        TOPICS.into_iter().zip(self.topics)
    }

    pub fn all(&self) -> Partitions {
        self.topics[0] | self.topics[1]
    }

    /// No record has arrived, and none is on its way.
    pub fn is_empty(&self) -> bool {
        self.partitions.iter().all(|partition| partition.ends.1 == 0)
    }

    /// Where these partitions are in `self.partitions`.
    pub fn indices(&self, set: Partitions) -> impl Iterator<Item = usize> + Clone + use<> {
        let first_width = self.first_width;
        set.bits().map(move |bit| if bit < SECOND_TOPIC { bit } else { bit - SECOND_TOPIC + first_width })
    }

    pub fn lags(&self, set: Partitions) -> Vec<PartitionLag> {
        let lag = |index: usize| {
            let Partition { end, commit, .. } = self.partitions[index];
            let log = lag::Log { start: 0, stable: end + self.markers, end: end + self.markers };
            let lag = PartitionLag::measure(commit, log, IsolationLevel::ReadUncommitted, OffsetReset::Earliest, None);
            PartitionLag { has_record: self.shows_records && end > commit.unwrap_or(0), ..lag.0 }
        };
        self.indices(set).map(lag).collect()
    }

    /// Sets a partition's commit, unless it has changed since the operator looked.
    pub fn commit_from_outside(&mut self, commit: &StartCommit) {
        let first = if commit.topic == TOPICS[0] { 0 } else { self.first_width };
        let partition = &mut self.partitions[first + commit.partition as usize];
        if partition.commit == commit.replaces {
            partition.commit = Some(commit.offset);
        }
    }

    /// Appends the records that have arrived by then.
    pub(super) fn produce_until(&mut self, now: Millis) {
        while self.seconds as Millis * SECOND <= now {
            for (index, partition) in self.partitions.iter_mut().enumerate() {
                partition.ends = (partition.ends.1, partition.ends.1 + (self.producer)(self.seconds, index));
            }
            self.seconds += 1;
        }
        for Partition { end, ends: (from, to), .. } in &mut self.partitions {
            *end = *from + (*to - *from) * (now % SECOND) / SECOND;
        }
    }
}
