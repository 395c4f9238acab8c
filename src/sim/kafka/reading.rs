//! How an app reads and commits, and what can go wrong with that.

use super::log::Partitions;
use crate::sim::time::{Millis, SECOND};

/// How an app reads.
#[derive(Clone, Copy, Debug)]
pub struct Reading {
    /// Records a second, for each member.
    pub speed: f64,
    /// The share of that speed that a process has in its first minute.
    pub warm_up_share: f64,
    /// It reads one partition's fetch to its end before the next. Otherwise it reads records as they arrived.
    pub in_turns: bool,
    pub commits: Commits,
    /// It commits what it has read when it closes, or gives a partition up.
    pub commits_on_revoke: bool,
    /// A thread of its own commits each record that the app was handed, even if the app hangs on it.
    pub commits_in_background: bool,
    /// What happens to each process, and how long after its first record.
    pub breaks: Option<(Mishap, Millis)>,
}

impl Reading {
    /// An app that keeps up with any load.
    pub const PROMPT: Self = Self {
        speed: 1e12,
        warm_up_share: 1.0,
        in_turns: false,
        commits: Commits::Every(2 * SECOND),
        commits_on_revoke: true,
        commits_in_background: false,
        breaks: None,
    };
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Commits {
    Every(Millis),
    /// It commits a partition each time that it has read so many records from it.
    AfterRecords(i64),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mishap {
    /// It handles no more records, but it still polls, and so takes part in rebalances.
    Stalls,
    /// Its poll loop hangs. It answers no rebalance, ignores SIGTERM, and leaves after `max.poll.interval.ms`.
    Blocks,
    Crashes,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Health {
    Working,
    Stalled,
    BlockedSince(Millis),
    /// It is still blocked, and has stopped its heartbeats.
    TimedOut,
}

/// A record that no version of the app gets past.
#[derive(Clone, Copy)]
pub struct Poison {
    /// The partition's index in the log.
    pub partition: usize,
    pub offset: i64,
    /// With none, the app retries the record for ever and reads its other partitions.
    pub causes: Option<Mishap>,
}

/// What holds back every consumer, whatever its version.
pub struct Hindrances {
    /// Every member has this share of its speed.
    pub speed_share: f64,
    /// Records a second for all members together, as behind a database.
    pub shared_limit: f64,
    /// The app does not read these.
    pub paused: Partitions,
    pub poison: Option<Poison>,
    /// The broker refuses an outsider's commit on this partition.
    pub refuses_commit: Option<i32>,
}

impl Default for Hindrances {
    fn default() -> Self {
        Self {
            speed_share: 1.0,
            shared_limit: f64::INFINITY,
            paused: Partitions::NONE,
            poison: None,
            refuses_commit: None,
        }
    }
}
