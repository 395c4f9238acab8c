//! One partition over time: where its log ends, where its commit stands, who owns it, and since when records wait.

use super::Seconds;
use super::commit_pattern::{CommitPattern, Sample};
use crate::group::lag::PartitionLag;

/// Whatever the app's pattern, a commit is not late before this.
const SOONEST_LATE: Seconds = 10.0;
const SOONEST_STUCK: Seconds = 30.0;
/// An app that has never been seen to commit gets two commit intervals of a minute.
const STUCK_WITH_NO_PATTERN: Seconds = 130.0;
/// Too few records for a batch count as stuck after this long, unless the app is known to commit only full batches.
const LONGEST_BATCH_WAIT: Seconds = 600.0;
/// An owner's backlog on other partitions explains no more of a wait than this.
const LONGEST_BUSY_WAIT: Seconds = 120.0;
/// The time that an app gets to write out a batch that has just filled.
const FLUSH: Seconds = 10.0;

/// Whether a partition is being read. Times are those at which the state began.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Progress {
    /// Its offsets cannot be read, or its reader is not a member of the group.
    Unknown,
    /// No record waits.
    Idle,
    KeepingUp,
    /// Its owner commits on it, but the next record has already waited long each time.
    FallingBehind {
        since: Seconds,
    },
    /// Its commit is late, but fewer records wait than the app usually commits at once.
    FillingBatch {
        since: Seconds,
    },
    /// Records wait, and its commit has stood still for much longer than is usual for this app at this load.
    Stuck {
        since: Seconds,
    },
    /// Records wait, and no member owns it.
    Unowned {
        since: Seconds,
    },
}

#[derive(Clone, Debug, Default)]
pub struct Timeline {
    /// The last snapshot showed its offsets.
    pub known: bool,
    pub commit: Option<i64>,
    /// The first record that is not committed, and the end of those that can be read.
    pub position: i64,
    pub end: i64,
    /// The last record of the lag may be a transaction's marker.
    pub may_end_in_marker: bool,
    /// An estimate of the first record that is not processed.
    pub processed: f64,
    /// The id of the member that owns it. In a rebalance that is the last owner.
    pub owner: Option<Box<str>>,
    pub owned_since: Seconds,
    /// Set while no member is shown as its owner.
    pub unowned_since: Option<Seconds>,
    /// Since when records have waited at this commit, under whichever owners.
    pub waiting_since: Option<Seconds>,
    /// When its owner last committed on other partitions while it worked through a backlog. A client reads what it has
    /// fetched of one partition before it turns to the next, so such a wait says little.
    pub owner_busy_at: Seconds,
    /// Since when enough records have waited for the app to commit them.
    pub batch_full_since: Option<Seconds>,
    pub behind_since: Option<Seconds>,
    /// When its commit last moved.
    pub moved_at: Option<Seconds>,
    /// How often its present owner has moved it.
    pub moves_by_owner: u8,
    /// How long records had waited for its present owner's last commit.
    pub last_wait: Seconds,
    /// It stays stuck until its commit moves, whatever happens to the group.
    pub is_stuck: bool,
    /// An owner has dropped out of the group since the commit last moved, and the next would fare no better.
    pub is_abandoned: bool,
    /// Its owner had nothing else to do at its last commit, and still left it out.
    pub was_skipped: bool,
    /// Where its commit stood before it was moved back.
    pub replayed_to: i64,
    /// Since when a new owner has had it, until that commits on it.
    pub restoring_since: Option<Seconds>,
}

/// What a snapshot shows to have happened to a partition's commit.
#[derive(Clone, Copy, Debug, Default)]
pub struct CommitMove {
    pub has_moved: bool,
    /// Set if one member owned the partition before and after. Otherwise the commit may be an earlier owner's last.
    pub by_owner: Option<Sample>,
}

impl Timeline {
    pub fn waiting_records(&self) -> i64 {
        let lag = self.end.saturating_sub(self.position);
        if lag > self.may_end_in_marker.into() { lag } else { 0 }
    }

    /// Its backlog is of records that have been read before, and that someone wants read again.
    pub fn is_replaying(&self) -> bool {
        self.position < self.replayed_to || (self.replayed_to > 0 && self.behind_since.is_some())
    }

    /// `owner` is the member that the snapshot shows for it.
    pub fn follow(&mut self, partition: &PartitionLag, owner: Option<&str>, times: (Seconds, Seconds)) -> CommitMove {
        let (before, now) = times;
        let keeps_owner = self.unowned_since.is_none() && owner.is_some() && owner == self.owner.as_deref();
        let wait = now - self.waiting_since.unwrap_or(before).max(self.owned_since).max(self.owner_busy_at);
        if owner.is_none() {
            self.unowned_since.get_or_insert(now);
        } else if !keeps_owner {
            (self.owner, self.owned_since) = (owner.map(Into::into), now);
            (self.unowned_since, self.last_wait, self.moves_by_owner) = (None, 0.0, 0);
        }
        let (Some(end), Some(lag)) = (partition.end, partition.lag) else {
            self.known = false;
            return CommitMove::default();
        };
        let Self { known: was_known, commit: earlier_commit, position: earlier_position, .. } = *self;
        (self.known, self.commit, self.may_end_in_marker) = (true, partition.commit, partition.marker() > 0);
        self.end = end.saturating_sub(partition.blocked);
        self.position = self.end.saturating_sub(lag);
        if self.commit.is_some() && self.commit < earlier_commit {
            self.replayed_to = self.replayed_to.max(earlier_position);
        }
        let is_rewound = !was_known || self.commit < earlier_commit;
        self.processed = if is_rewound { self.position as f64 } else { self.processed.max(self.position as f64) };
        if self.commit != earlier_commit || self.waiting_records() == 0 {
            (self.waiting_since, self.batch_full_since) = (None, None);
            (self.is_stuck, self.is_abandoned) = (false, false);
        }
        if self.waiting_records() > 0 {
            self.waiting_since.get_or_insert(now);
        } else {
            self.behind_since = None;
        }
        if !was_known || self.commit <= earlier_commit {
            return CommitMove::default();
        }
        (self.moved_at, self.restoring_since) = (Some(now), None);
        if !keeps_owner {
            return CommitMove { has_moved: true, by_owner: None };
        }
        if !self.is_replaying() {
            self.replayed_to = 0;
        }
        (self.last_wait, self.moves_by_owner) = (wait, self.moves_by_owner.saturating_add(1));
        let records = self.position.saturating_sub(earlier_position).max(1);
        CommitMove { has_moved: true, by_owner: Some(Sample::of_partition(wait, records, self.waiting_records() == 0)) }
    }

    /// After a time without snapshots, in which the app may have been cut off from the brokers as well.
    pub fn restart_clocks(&mut self, now: Seconds) {
        self.owned_since = now;
        if !self.is_stuck {
            (self.waiting_since, self.batch_full_since, self.unowned_since) = (None, None, None);
        }
    }

    /// How long records have waited at this commit under its present or last owner.
    pub fn owner_wait(&self, now: Seconds) -> Seconds {
        self.waiting_since.map_or(0.0, |since| now - since.max(self.owned_since).max(self.owner_busy_at))
    }

    /// The partition's own last wait counts too, since its owner may commit more rarely than the other members.
    pub fn late_after(&self, pattern: Option<&CommitPattern>) -> Seconds {
        pattern.map_or(0.0, CommitPattern::late_after).max(self.last_wait + 2.0).max(SOONEST_LATE)
    }

    pub fn stuck_after(&self, pattern: Option<&CommitPattern>) -> Seconds {
        let usual = pattern.map_or(STUCK_WITH_NO_PATTERN, CommitPattern::stuck_after);
        usual.max(2.0 * self.last_wait + 10.0).max(SOONEST_STUCK)
    }

    /// Whether records that have waited this long should surely have been committed.
    pub fn is_stuck_after(&self, wait: Seconds, pattern: Option<&CommitPattern>, now: Seconds) -> bool {
        wait >= self.stuck_after(pattern) && self.batch_full_since.is_some_and(|since| now - since >= FLUSH)
    }

    pub fn update_stuck(&mut self, pattern: Option<&CommitPattern>, now: Seconds) {
        let wait =
            self.waiting_since.map_or(0.0, |since| now - self.owner_busy_at.clamp(since, since + LONGEST_BUSY_WAIT));
        let has_waited_too_long = wait >= self.stuck_after(pattern).max(LONGEST_BATCH_WAIT)
            && !pattern.is_some_and(CommitPattern::commits_full_batches);
        self.is_stuck |= self.is_stuck_after(wait, pattern, now) || has_waited_too_long;
    }

    pub fn progress(&self, pattern: Option<&CommitPattern>, now: Seconds) -> Progress {
        if !self.known {
            return Progress::Unknown;
        }
        let Some(since) = self.waiting_since else { return Progress::Idle };
        if self.is_stuck {
            Progress::Stuck { since }
        } else if let Some(unowned_since) = self.unowned_since {
            Progress::Unowned { since: since.max(unowned_since) }
        } else if self.batch_full_since.is_none() && now - since >= self.late_after(pattern) {
            Progress::FillingBatch { since }
        } else if let Some(since) = self.behind_since {
            Progress::FallingBehind { since }
        } else {
            Progress::KeepingUp
        }
    }
}
