//! How an app usually commits, so that a missing commit can be told from one that is not due yet.
//!
//! Most apps commit on a timer. A sink may instead commit once it has enough records for a file, and then waits long at
//! night. So a commit is overdue only if records have waited longer than usual, and more of them than it usually takes.

use std::collections::VecDeque;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Seconds;

const SAMPLES_KEPT: usize = 32;
/// Commits that always move by a multiple of at least this many records show an app that commits full batches.
const SMALLEST_BATCH: i64 = 10;
/// It takes this many commits to show that.
const SAMPLES_FOR_BATCHES: u32 = 3;
/// A single commit by a multiple of this may be a full batch, even if it left nothing to read.
const ROUND_NUMBER: i64 = 50;

/// How the app has been seen to commit. A new operator starts from this.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CommitPattern {
    /// How many commits these figures come from.
    pub samples: u32,
    /// How long records wait for a commit, at the 90th percentile.
    pub wait_seconds: u32,
    /// A partition is committed by the time that this many of its records wait.
    pub partition_records: i64,
    /// The same for all the partitions of one member together.
    pub member_records: i64,
    /// Set if each of a member's commits has moved by a multiple of this many records.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub batch_records: Option<i64>,
}

impl CommitPattern {
    /// A commit that is missing for this long is late, which may still be chance.
    pub fn late_after(&self) -> Seconds {
        2.0 * f64::from(self.wait_seconds) + 2.0
    }

    /// A commit that is missing for this long is not coming. A few samples may all have been short by chance.
    pub fn stuck_after(&self) -> Seconds {
        const SLOWEST_USUAL_TIMER: Seconds = 330.0;
        let wait = f64::from(self.wait_seconds);
        let allowance_for_chance =
            (wait * (2.0 + 6.0 / f64::from(self.samples.max(1))) + 10.0).min(SLOWEST_USUAL_TIMER);
        allowance_for_chance.max(2.0 * wait + 10.0)
    }

    pub fn commits_full_batches(&self) -> bool {
        self.batch_records.is_some() && self.samples >= SAMPLES_FOR_BATCHES
    }
}

/// What one member committed between two snapshots.
#[derive(Clone, Copy, Debug)]
pub struct Sample {
    wait: Seconds,
    /// The fewest records on one partition, and the records on all.
    fewest: i64,
    total: i64,
    /// A multiple of the app's batch size, if it has one. `None` if the commit says nothing of that.
    batches: Option<i64>,
    /// A partition was committed up to its end. An app that commits one offset too low never does that.
    reached_end: bool,
    /// The member still had nothing left to read a while later.
    pub left_nothing: bool,
}

impl Sample {
    pub fn of_partition(wait: Seconds, records: i64, reached_end: bool) -> Self {
        Self { wait, fewest: records, total: records, batches: Some(records), reached_end, left_nothing: false }
    }

    /// With a backlog every poll is full, so any app's commits move by multiples of `max.poll.records`.
    pub fn under_backlog(self) -> Self {
        Self { batches: None, ..self }
    }

    pub fn merge(self, other: Self) -> Self {
        Self {
            wait: self.wait.max(other.wait),
            fewest: self.fewest.min(other.fewest),
            total: self.total.saturating_add(other.total),
            batches: Some(self.total.saturating_add(other.total)),
            reached_end: self.reached_end || other.reached_end,
            left_nothing: false,
        }
    }
}

/// The latest commits of all members.
#[derive(Debug, Default)]
pub struct CommitSamples {
    samples: VecDeque<Sample>,
    pattern: Option<CommitPattern>,
}

impl CommitSamples {
    pub fn pattern(&self) -> Option<&CommitPattern> {
        self.pattern.as_ref()
    }

    /// Starts from what an earlier operator stored, unless commits have been seen since.
    pub fn restore(&mut self, stored: CommitPattern) {
        if self.pattern.is_none() {
            let sample = Sample {
                wait: stored.wait_seconds.into(),
                fewest: without_margin(stored.partition_records),
                total: without_margin(stored.member_records),
                batches: Some(stored.batch_records.unwrap_or(1).max(1)),
                reached_end: stored.partition_records <= 1,
                left_nothing: false,
            };
            self.samples = vec![sample; (stored.samples as usize).clamp(1, SAMPLES_KEPT / 4)].into();
            self.pattern = Some(stored);
        }
    }

    pub fn add(&mut self, sample: Sample) {
        self.samples.push_front(sample);
        self.samples.truncate(SAMPLES_KEPT);
        self.pattern = Some(self.summarize());
    }

    fn summarize(&self) -> CommitPattern {
        let quantile = |tenths: usize, value: fn(&Sample) -> i64| {
            let mut values: Vec<_> = self.samples.iter().map(value).collect();
            values.sort_unstable();
            values[values.len() * tenths / 10]
        };
        let batches = || self.samples.iter().filter_map(|sample| sample.batches);
        let divisor = batches().fold(0, greatest_common_divisor);
        let has_enough_samples = batches().count() >= self.samples.len().min(SAMPLES_FOR_BATCHES as usize);
        let mut pattern = CommitPattern {
            samples: self.samples.len() as u32,
            wait_seconds: u32::try_from(quantile(9, |sample| sample.wait.round() as i64)).unwrap_or(u32::MAX),
            partition_records: with_margin(quantile(2, |sample| sample.fewest)),
            member_records: with_margin(quantile(2, |sample| sample.total)),
            batch_records: (divisor >= SMALLEST_BATCH && has_enough_samples).then_some(divisor),
        };
        // The records rarely end exactly where a batch does, so such an app commits whatever it has.
        let is_partial_batch =
            |sample: &Sample| sample.left_nothing && sample.batches.is_some_and(|it| it % ROUND_NUMBER != 0);
        if !pattern.commits_full_batches() && self.samples.iter().any(is_partial_batch) {
            (pattern.partition_records, pattern.member_records, pattern.batch_records) = (1, 1, None);
        }
        if !self.samples.iter().any(|sample| sample.reached_end) {
            pattern.partition_records = pattern.partition_records.max(2);
        }
        pattern
    }
}

/// A batch that is full by its bytes holds more records at one time than at another.
fn with_margin(records: i64) -> i64 {
    records.saturating_add(records / 4)
}

fn without_margin(records: i64) -> i64 {
    records - records / 5
}

fn greatest_common_divisor(one: i64, other: i64) -> i64 {
    if other == 0 { one } else { greatest_common_divisor(other, one % other) }
}
