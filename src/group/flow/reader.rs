//! One member's commits, while it keeps the same partitions: how fast it works, and whether it could work faster.

use std::collections::VecDeque;

use super::{Seconds, commit_pattern::Sample};

const REMEMBERED: Seconds = 90.0;
/// A speed is measured over at least this long, and over this many times the doubt about when the commits were made.
const SHORTEST_SPAN: Seconds = 4.5;
const PRECISION: f64 = 4.5;
/// Snapshots are usually 5 s apart, so over less than this a speed under a backlog would be mostly error.
const BACKLOG_SPAN: Seconds = 30.0;
/// A backlog that changes by less than this share of the records handled may be a fixed delay inside the app.
const CHANGING: f64 = 0.05;

/// How one member has kept up, by its commits alone.
pub struct Throughput<'a> {
    pub partitions: &'a [usize],
    /// When it was last seen to commit, and how long its next record had waited by then.
    pub last_commit: Option<(Seconds, Seconds)>,
    /// Records, since it got its partitions.
    pub handled: f64,
    /// Up to its last commit: from one that is `RECENT` earlier, if there is one, and from the earliest that is remembered.
    pub recent: Option<Interval>,
    pub whole: Option<Interval>,
}

impl Throughput<'_> {
    pub const RECENT: Seconds = 14.0;
}

/// Between two commits. Rates are in records a second.
#[derive(Clone, Copy, Debug)]
pub struct Interval {
    pub from: Seconds,
    pub span: Seconds,
    pub arrivals: f64,
    /// A commit is timed only to between two snapshots.
    pub least_speed: f64,
    pub most_speed: f64,
    pub speed: f64,
}

#[derive(Clone, Copy, Debug)]
pub struct Commit {
    /// It was made after the first, and by the second.
    pub between: (Seconds, Seconds),
    /// Sums of offsets over the member's partitions.
    pub handled: f64,
    pub arrived: f64,
    /// The least time for which the next record had been waiting.
    pub wait: Seconds,
}

/// Records a second, of a member that had more to read all the while.
#[derive(Clone, Copy, Debug)]
pub struct Limit {
    pub speed: f64,
    pub at: Seconds,
    pub losing: bool,
}

/// A member's speed over records that were all waiting when it began, and so show its own speed and not the producer's.
#[derive(Clone, Copy, Debug)]
pub struct BacklogSpeed {
    pub records_per_second: f64,
    /// The most records from one commit to the next. Java's client commits only between two polls.
    pub largest_step: i64,
    until: Seconds,
}

#[derive(Debug, Default)]
pub struct Reader {
    pub partitions: Vec<usize>,
    /// The sum of their offsets when it was first seen with them.
    pub first_position: Option<f64>,
    commits: VecDeque<Commit>,
    /// Since when it has had something to commit.
    pub commit_due_since: Option<Seconds>,
    pub limit: Option<Limit>,
    /// The last two, newest first.
    backlog_speeds: [Option<BacklogSpeed>; 2],
    /// Its last commit, and when it was seen. A member that is closing commits what it has, whatever its pattern, so a
    /// commit counts as a sample only once the member has gone on.
    pub unconfirmed: Option<(Seconds, Sample)>,
}

impl Reader {
    pub fn new(partitions: Vec<usize>) -> Self {
        Self { partitions, ..Self::default() }
    }

    pub fn last_commit(&self) -> Option<&Commit> {
        self.commits.back()
    }

    pub fn throughput(&self) -> Option<Throughput<'_>> {
        let (first_position, last) = (self.first_position?, self.last_commit());
        let interval = |from: &Commit| {
            let (to, (earliest, latest)) = (last?, from.between);
            let (handled, span) = (to.handled - from.handled, (to.between.0 + to.between.1 - earliest - latest) / 2.0);
            (to.between.1 > latest).then(|| Interval {
                from: latest,
                span,
                arrivals: (to.arrived - from.arrived) / (to.between.1 - latest),
                least_speed: handled / (to.between.1 - earliest),
                most_speed: handled / (to.between.0 - latest),
                speed: handled / span,
            })
        };
        let whole = self.commits.front().and_then(interval);
        Some(Throughput {
            partitions: &self.partitions,
            last_commit: last.map(|commit| (commit.between.1, commit.wait)),
            handled: last.map_or(0.0, |commit| commit.handled - first_position),
            recent: self.commits.iter().rev().filter_map(interval).find(|it| it.span >= Throughput::RECENT).or(whole),
            whole,
        })
    }

    /// Returns a speed that the member has certainly reached. A wait from `behind` on counts as a backlog.
    pub fn add(&mut self, commit: Commit, behind: Seconds) -> f64 {
        let (earliest, latest) = commit.between;
        while self.commits.get(1).is_some_and(|next| latest - next.between.1 > REMEMBERED) {
            self.commits.pop_front();
        }
        let reached = |from: &Commit| (commit.handled - from.handled) / (latest - from.between.0).max(SHORTEST_SPAN);
        // A backlog that is suddenly gone may have been skipped.
        let was_read = |from: &&Commit| from.wait < behind || commit.wait >= behind;
        let reached = self.commits.iter().rev().take_while(was_read).map(reached).fold(0.0, f64::max);
        let mut backlogged = self.commits.iter().rev().take_while(|from| from.wait.min(commit.wait) >= behind);
        self.limit = backlogged.find_map(|from| {
            let span = (earliest + latest - from.between.0 - from.between.1) / 2.0;
            let doubt = latest - earliest + from.between.1 - from.between.0;
            let (handled, arrived) = (commit.handled - from.handled, commit.arrived - from.arrived);
            let telling = (arrived - handled).abs() > CHANGING * handled || commit.wait > from.wait + behind;
            let limit = Limit { speed: handled / span, at: latest, losing: arrived > handled };
            (span >= SHORTEST_SPAN.max(PRECISION * doubt) && handled > 0.0 && telling).then_some(limit)
        });
        self.commits.push_back(commit);
        if let Some(speed) = self.measure_backlog_speed() {
            self.backlog_speeds = [Some(speed), self.backlog_speeds[0]];
        }
        reached
    }

    fn measure_backlog_speed(&self) -> Option<BacklogSpeed> {
        let last = self.commits.back()?;
        let until = last.between.1;
        let start = self.commits.iter().rposition(|from| until - from.between.1 >= BACKLOG_SPAN)?;
        let from = &self.commits[start];
        let overlaps = self.backlog_speeds[0].is_some_and(|earlier| earlier.until > from.between.1);
        let steps = self
            .commits
            .range(start..)
            .zip(self.commits.range(start + 1..))
            .map(|(one, next)| next.handled - one.handled);
        (last.handled <= from.arrived && !overlaps).then(|| BacklogSpeed {
            records_per_second: (last.handled - from.handled) / (until - from.between.1),
            largest_step: steps.fold(0.0, f64::max) as i64,
            until,
        })
    }

    /// The faster of the last two, since one may span an outage of something else.
    pub fn backlog_speed(&self) -> Option<BacklogSpeed> {
        let [Some(one), Some(other)] = self.backlog_speeds else { return None };
        Some(if one.records_per_second > other.records_per_second { one } else { other })
    }
}
