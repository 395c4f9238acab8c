//! Tells records from other offsets in a small lag: transaction markers, aborted records and compacted gaps. A consumer
//! need not commit past those, so on a quiet partition they would count as lag for ever. Only the headers of the record
//! batches tell them apart, and a Fetch for them pays off only where the lag is small and constant.

use jiff::{SignedDuration, Timestamp};

use super::names::IsolationLevel;

/// A lag larger than this is not fetched, and all of it counts as records.
pub const REACH: i64 = 10_000;
const QUIET: SignedDuration = SignedDuration::from_secs(4);

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Batch {
    pub last_offset: i64,
    /// A transaction marker has 0.
    pub records: i64,
    pub aborted: bool,
}

/// The batches of a partition from an offset on, as many as fitted in a reply.
#[derive(Clone, Debug, PartialEq)]
pub struct Sample {
    pub from: i64,
    pub batches: Vec<Batch>,
}

/// What is known of a partition's offsets from a group's position on.
#[derive(Clone, Copy, Debug)]
pub struct Tail {
    position: i64,
    readable: i64,
    still_since: Timestamp,
    /// The offsets from `position` up to here have been fetched, and hold `records` records.
    seen_to: i64,
    records: i64,
    /// The next batch was too large for a reply, so it cannot be a marker.
    obstructed: bool,
}

impl Tail {
    /// Returns `None` if there is no lag.
    pub fn follow(earlier: Option<Self>, position: i64, readable: i64, now: Timestamp) -> Option<Self> {
        let new = Self { position, readable, still_since: now, seen_to: position, records: 0, obstructed: false };
        let tail = match earlier.filter(|tail| tail.position == position && tail.readable <= readable) {
            Some(tail) if tail.readable == readable => tail,
            Some(tail) => Self { readable, still_since: now, ..tail },
            None => new,
        };
        (position < readable).then_some(tail)
    }

    /// The offset to fetch from next, if any.
    pub fn wanted(&self, now: Timestamp) -> Option<i64> {
        let is_open = self.records == 0 && !self.obstructed && self.seen_to < self.readable;
        let is_due = self.seen_to > self.position || now.duration_since(self.still_since) >= QUIET;
        (is_open && is_due).then_some(self.seen_to)
    }

    /// The sample may have been taken for another group.
    pub fn learn(&mut self, sample: &Sample, level: IsolationLevel) {
        if sample.from > self.seen_to || self.seen_to == self.readable {
            return;
        }
        self.obstructed |= sample.from == self.seen_to && sample.batches.is_empty();
        for batch in &sample.batches {
            if (self.seen_to..self.readable).contains(&batch.last_offset) {
                let is_skipped = batch.aborted && level == IsolationLevel::ReadCommitted;
                let end = batch.last_offset + 1;
                self.records += if is_skipped { 0 } else { batch.records.clamp(0, end - self.seen_to) };
                self.seen_to = end;
            }
        }
    }

    pub fn has_record(&self) -> bool {
        self.records > 0
    }

    /// Offsets that have not been fetched count as records.
    pub fn lag(&self) -> i64 {
        self.records + (self.readable - self.seen_to)
    }
}

#[cfg(test)]
mod tests {
    use super::{IsolationLevel::*, *};

    fn at(seconds: i64) -> Timestamp {
        Timestamp::from_second(seconds).unwrap()
    }

    fn sample(from: i64, batches: &[(i64, i64, bool)]) -> Sample {
        let batch = |&(last_offset, records, aborted)| Batch { last_offset, records, aborted };
        Sample { from, batches: batches.iter().map(batch).collect() }
    }

    #[test]
    fn markers_gaps_and_what_is_aborted_are_no_lag() {
        let log = sample(0, &[(4, 5, false), (5, 0, false), (15, 10, true), (16, 0, false), (99, 1, false)]);
        let lag = |position, readable, level| {
            let mut tail = Tail::follow(None, position, readable, at(0)).unwrap();
            tail.learn(&log, level);
            tail.lag()
        };
        assert_eq!([lag(5, 6, ReadUncommitted), lag(3, 6, ReadUncommitted)], [0, 2]);
        assert_eq!([lag(5, 17, ReadCommitted), lag(5, 17, ReadUncommitted)], [0, 10]);
        assert_eq!([lag(17, 100, ReadCommitted), lag(17, 110, ReadCommitted)], [1, 11]);
    }

    #[test]
    fn only_a_lag_that_stands_still_is_looked_at_and_only_until_a_record_is_found() {
        let busy = Tail::follow(Tail::follow(None, 5, 6, at(0)), 5, 7, at(5)).unwrap();
        assert_eq!((busy.wanted(at(5)), busy.wanted(at(10))), (None, Some(5)));
        let mut idle = busy;
        idle.learn(&sample(5, &[(5, 0, false), (6, 0, false)]), ReadUncommitted);
        assert_eq!((idle.lag(), idle.wanted(at(99))), (0, None));
        let mut woken = Tail::follow(Some(idle), 5, 9, at(100)).unwrap();
        assert_eq!((woken.lag(), woken.wanted(at(100))), (2, Some(7)));
        woken.learn(&sample(7, &[(7, 1, false)]), ReadUncommitted);
        assert_eq!((woken.lag(), woken.wanted(at(999))), (2, None));
    }

    #[test]
    fn a_log_that_shrinks_is_seen_anew_and_a_huge_batch_is_not_asked_for_twice() {
        let mut tail = Tail::follow(None, 5, 8, at(0)).unwrap();
        tail.learn(&sample(5, &[(7, 0, false)]), ReadUncommitted);
        let mut shorter = Tail::follow(Some(tail), 5, 7, at(5)).unwrap();
        shorter.learn(&sample(5, &[]), ReadUncommitted);
        assert_eq!((shorter.lag(), shorter.wanted(at(99))), (2, None));
    }
}
