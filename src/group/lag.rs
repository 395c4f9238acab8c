//! A partition's lag, from its offsets.

use super::names::{IsolationLevel, OffsetReset};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct PartitionLag {
    pub start: Option<i64>,
    /// The high watermark.
    pub end: Option<i64>,
    pub commit: Option<i64>,
    /// Records that the group could read now. `None` when it is unknown, and then `error` says why.
    pub lag: Option<i64>,
    /// A record has been seen in that lag, so the lag is not only transaction markers.
    pub has_record: bool,
    /// Records behind an open transaction, which a `ReadCommitted` group cannot read yet.
    pub blocked: i64,
    pub error: Option<String>,
}

/// Where a partition's log begins and ends. Read it after the commit, or a busy consumer seems to be past the end.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Log {
    pub start: i64,
    /// The last stable offset: where the oldest open transaction begins, or else the end.
    pub stable: i64,
    /// The high watermark.
    pub end: i64,
}

impl PartitionLag {
    /// This much of the lag may be a transaction's marker, which no consumer commits past.
    pub fn marker(&self) -> i64 {
        (!self.has_record).into()
    }

    /// Whether the commit is past the log's end, because the log was truncated or the topic was recreated.
    pub fn is_past_end(&self) -> bool {
        self.commit.zip(self.end).is_some_and(|(commit, end)| commit > end)
    }

    pub fn unknown(commit: Option<i64>, error: String) -> Self {
        Self { commit, error: Some(error), ..Self::default() }
    }

    /// The lag, and the `baseline` to pass next time: where a `Latest` group stood when it was first seen with no commit.
    pub fn measure(
        commit: Option<i64>,
        log: Log,
        isolation_level: IsolationLevel,
        offset_reset: OffsetReset,
        baseline: Option<i64>,
    ) -> (Self, Option<i64>) {
        let readable = match isolation_level {
            IsolationLevel::ReadCommitted => log.stable.min(log.end),
            IsolationLevel::ReadUncommitted => log.end,
        };
        // A consumer whose commit is past the end behaves as if it had no commit.
        let usable = commit.filter(|commit| *commit <= log.end);
        // A log that has become shorter was truncated or made anew, so the baseline follows it down.
        let baseline = (usable.is_none() && offset_reset == OffsetReset::Latest)
            .then(|| baseline.map_or(readable, |baseline| baseline.min(readable)));
        // Records below the start are gone, and nobody can read them.
        let position = usable.or(baseline).map_or(log.start, |position| position.max(log.start));
        let lag = Self {
            start: Some(log.start),
            end: Some(log.end),
            commit,
            lag: Some(readable.saturating_sub(position).max(0)),
            has_record: false,
            blocked: log.end.saturating_sub(readable.max(position)).max(0),
            error: None,
        };
        (lag, baseline)
    }
}

#[cfg(test)]
mod tests {
    use proptest::{option, prelude::*, sample::select, test_runner::RngSeed};

    use super::{IsolationLevel::*, OffsetReset::*, *};
    use crate::group::{names::KafkaName, snapshot::total_lag};

    fn log(start: i64, end: i64) -> Log {
        Log { start, stable: end, end }
    }

    fn lag(commit: Option<i64>, log: Log, reset: OffsetReset) -> Option<i64> {
        PartitionLag::measure(commit, log, ReadUncommitted, reset, None).0.lag
    }

    #[test]
    fn no_commit_with_latest_counts_what_was_written_since_first_sight() {
        let mut baseline = None;
        for (end, expected) in [(40, 0), (40, 0), (41, 1), (50, 10), (3, 0), (5, 2)] {
            let partition;
            (partition, baseline) = PartitionLag::measure(None, log(0, end), ReadUncommitted, Latest, baseline);
            assert_eq!(partition.lag, Some(expected), "at end {end}");
        }
        let (partition, baseline) = PartitionLag::measure(Some(1), log(0, 5), ReadUncommitted, Latest, baseline);
        assert_eq!((partition.lag, baseline), (Some(4), None));
    }

    #[test]
    fn no_commit_with_earliest_counts_from_the_start() {
        assert_eq!(lag(None, log(990, 1000), Earliest), Some(10));
    }

    #[test]
    fn a_commit_below_the_start_counts_only_records_that_still_exist() {
        assert_eq!(lag(Some(5), log(990, 1000), Earliest), Some(10));
        assert_eq!(lag(Some(5), log(990, 1000), Latest), Some(10));
    }

    #[test]
    fn under_a_commit_past_the_end_the_reset_policy_decides() {
        assert_eq!(lag(Some(130), log(10, 100), Earliest), Some(90));
        let (first, baseline) = PartitionLag::measure(Some(130), log(10, 100), ReadUncommitted, Latest, None);
        let (later, _) = PartitionLag::measure(Some(130), log(10, 103), ReadUncommitted, Latest, baseline);
        assert_eq!((first.lag, later.lag, later.is_past_end()), (Some(0), Some(3), true));
    }

    #[test]
    fn an_open_transaction_blocks_only_a_read_committed_group() {
        let open = Log { start: 0, stable: 200, end: 1663 };
        let measure = |commit, level| {
            let (partition, _) = PartitionLag::measure(Some(commit), open, level, Earliest, None);
            (partition.lag, partition.blocked)
        };
        assert_eq!(measure(200, ReadCommitted), (Some(0), 1463));
        assert_eq!(measure(150, ReadCommitted), (Some(50), 1463));
        assert_eq!(measure(200, ReadUncommitted), (Some(1463), 0));
    }

    #[test]
    fn a_failed_partition_makes_the_total_unknown() {
        let (known, _) = PartitionLag::measure(Some(1), log(0, 5), ReadUncommitted, Latest, None);
        let failed = PartitionLag::unknown(Some(7), "no leader".into());
        assert_eq!(total_lag([&known]), Some(4));
        assert_eq!(total_lag([&known, &failed]), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn lag_and_blocked_are_never_negative_and_fit_in_the_log(
            [start, stable, end] in prop::array::uniform3(prop_oneof![0..20_i64, 0..=i64::MAX]),
            commit in option::of(prop_oneof![0..20_i64, 0..=i64::MAX]),
            baseline in option::of(0..20_i64),
            level in select(IsolationLevel::ALL),
            reset in select(OffsetReset::ALL),
        ) {
            let (partition, _) = PartitionLag::measure(commit, Log { start, stable, end }, level, reset, baseline);
            let (lag, blocked) = (partition.lag.unwrap(), partition.blocked);
            prop_assert!(lag >= 0 && blocked >= 0);
            prop_assert!(lag + blocked <= (end - start).max(0));
            prop_assert!(level == ReadCommitted || blocked == 0);
            if let Some(commit) = commit.filter(|commit| (start..=end).contains(commit)) {
                prop_assert_eq!(lag + blocked, end - commit);
            }
        }
    }
}
