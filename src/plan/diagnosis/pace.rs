//! One member's commits: since when they have stood still, and how fast they move under a backlog.

use jiff::Timestamp;

use crate::group::snapshot::{Member, Snapshot};
use crate::plan::model::deadlines::SHORTEST_SPAN;

#[derive(Debug, Default)]
pub struct Pace {
    /// The sum of its partitions' first offsets that are not committed.
    position: Option<i64>,
    /// Since when records have waited at that position.
    pub still_since: Option<Timestamp>,
    pub moved: Option<Timestamp>,
    run: Option<Run>,
    last_run: Option<Speed>,
    /// The faster of the last two runs, since one may span an outage of something else.
    pub speed: Option<Speed>,
}

/// It begins with a commit.
#[derive(Debug)]
struct Run {
    since: Timestamp,
    from: i64,
    waiting: i64,
    largest_step: i64,
}

#[derive(Clone, Copy, Debug)]
pub struct Speed {
    pub records_per_second: f64,
    /// The most records from one commit to the next. Java's client commits only between two polls.
    pub largest_step: i64,
}

impl Pace {
    pub fn follow(&mut self, member: &Member, snapshot: &Snapshot) {
        let sums = member.partitions().try_fold((0_i64, 0_i64), |(position, waiting), (topic, number)| {
            let Some(partition) = snapshot.partition(topic, number) else { return Some((position, waiting)) };
            let (lag, first) = (partition.lag?, partition.commit.or(partition.start)?);
            let lag = if lag > partition.marker() { lag } else { 0 };
            Some((position.saturating_add(first), waiting.saturating_add(lag)))
        });
        let Some((position, waiting)) = sums else { return *self = Self::default() };
        let now = snapshot.started;
        if let Some(before) = self.position.replace(position).filter(|before| *before != position) {
            (self.still_since, self.moved) = (None, Some(now));
            self.measure(position.saturating_sub(before), position, waiting, now);
        }
        self.still_since = (waiting > 0).then(|| self.still_since.unwrap_or(now));
    }

    /// Only records that were all waiting at the start show the app's speed and not the producer's.
    fn measure(&mut self, step: i64, position: i64, waiting: i64, now: Timestamp) {
        if let Some(run) = self.run.as_mut().filter(|run| step > 0 && position.saturating_sub(run.from) <= run.waiting)
        {
            run.largest_step = run.largest_step.max(step);
            let span = now.duration_since(run.since);
            if span < SHORTEST_SPAN {
                return;
            }
            let records_per_second = position.saturating_sub(run.from) as f64 / span.as_secs_f64();
            let speed = Speed { records_per_second, largest_step: run.largest_step };
            let faster = |last: Speed| if last.records_per_second > records_per_second { last } else { speed };
            self.speed = self.last_run.replace(speed).map(faster);
        }
        self.run = Some(Run { since: now, from: position, waiting, largest_step: 0 });
    }
}
