//! Where each partition's log ended, over time: when a record arrived, and how fast they arrive.

use std::{collections::VecDeque, sync::Arc};

use super::Seconds;

/// A rate is taken over the longest of these spans that the shorter ones agree with.
const SPANS: [Seconds; 4] = [3.0, 10.0, 30.0, 90.0];
/// Counts differ if they are this many standard deviations of chance apart, and a share of themselves besides.
const CHANCE: f64 = 3.5;
const WOBBLE: f64 = 0.1;
/// Two samples may be this much of their age apart.
const COARSENESS: f64 = 0.25;

#[derive(Debug)]
struct Sample {
    at: Seconds,
    /// Samples between which nothing arrived share these.
    ends: Arc<[i64]>,
}

/// Oldest first, and ever sparser towards the past.
#[derive(Debug, Default)]
pub struct EndOffsets(VecDeque<Sample>);

impl EndOffsets {
    pub fn add(&mut self, at: Seconds, ends: Vec<i64>) {
        let samples = &mut self.0;
        let unchanged = samples.back().filter(|last| *last.ends == *ends).map(|last| last.ends.clone());
        samples.push_back(Sample { at, ends: unchanged.unwrap_or_else(|| ends.into()) });
        for index in (1..samples.len() - 1).rev() {
            if samples[index + 1].at - samples[index - 1].at < COARSENESS * (at - samples[index + 1].at) {
                samples.remove(index);
            }
        }
    }

    /// Keeps what is needed for the rates, and to date the records from `positions` on.
    pub fn forget_before(&mut self, positions: &[i64], at: Seconds) {
        let samples = &mut self.0;
        let is_passed = |sample: &Sample| sample.ends.iter().zip(positions).all(|(end, position)| end <= position);
        while samples.get(1).is_some_and(|next| at - next.at >= SPANS[3] && is_passed(next)) {
            samples.pop_front();
        }
    }

    pub fn first_seen(&self) -> Option<Seconds> {
        self.0.front().map(|sample| sample.at)
    }

    /// When the record at this offset arrived. `None` if it was there at first sight, and nothing has arrived since.
    pub fn arrival(&self, partition: usize, offset: f64) -> Option<Seconds> {
        let point = |sample: &Sample| (sample.at, sample.ends[partition] as f64);
        let (first, last) = (point(self.0.front()?), point(self.0.back()?));
        let (from, to) = match self.0.partition_point(|sample| point(sample).1 <= offset) {
            0 => (first, last),
            index if index == self.0.len() => return Some(last.0),
            index => (point(&self.0[index - 1]), point(&self.0[index])),
        };
        (to.1 > from.1).then(|| (from.0 + (offset + 1.0 - from.1) / (to.1 - from.1) * (to.0 - from.0)).min(to.0))
    }

    /// Each partition's records over at least this span, or else over all that was seen, and the span itself.
    fn counts(&self, span: Seconds) -> Option<(Vec<f64>, Seconds)> {
        let last = self.0.back()?;
        let from = self.0.iter().rfind(|sample| last.at - sample.at >= span).or(self.0.front())?;
        let counts = last.ends.iter().zip(from.ends.iter()).map(|(end, before)| end.saturating_sub(*before) as f64);
        (last.at - from.at >= SPANS[0]).then(|| (counts.collect(), last.at - from.at))
    }

    /// Records a second on all partitions, over this span.
    pub fn total_rate(&self, span: Seconds) -> Option<f64> {
        self.counts(span).map(|(counts, span)| counts.iter().sum::<f64>() / span)
    }

    /// Records a second on each partition now. It follows a jump at once, and evens out what chance explains.
    pub fn rates(&self) -> Option<Vec<f64>> {
        let spans: Vec<_> = SPANS.iter().map(|span| self.counts(*span)).collect::<Option<_>>()?;
        let totals: Vec<f64> = spans.iter().map(|(counts, _)| counts.iter().sum()).collect();
        let overall: Vec<_> = totals.iter().zip(&spans).map(|(total, (_, span))| (*total, *span)).collect();
        let (records, span) = longest_agreed(&overall);
        let even = 1.0 / spans[0].0.len() as f64;
        // Where the keys are clearly uneven, a partition that is near the mean is no more likely to be at it.
        let (counts, total) = (&spans[3].0, totals[3]);
        let scatter = counts.iter().map(|count| (count - even * total).powi(2)).sum::<f64>() / total.max(1.0);
        let is_keyed = scatter > CHANCE * CHANCE;
        let share = |partition: usize| {
            // One batch for one key would pass for a hot partition in the shortest span.
            let parts = [1, 2, 3].map(|span| (spans[span].0[partition], totals[span]));
            let (count, total) = longest_agreed(&parts);
            let is_apart = (count - even * total).abs() > CHANCE * (even * total).sqrt();
            if is_apart || (is_keyed && total > 0.0) { count / total } else { even }
        };
        let shares: Vec<f64> = (0..spans[0].0.len()).map(share).collect();
        let scale = records / span / shares.iter().sum::<f64>();
        Some(shares.into_iter().map(|share| share * scale).collect())
    }
}

/// Each pair is a count, and how much was watched for it. They come in rising order of that.
fn longest_agreed(pairs: &[(f64, f64)]) -> (f64, f64) {
    let agrees = |(count, watched): (f64, f64), (more, longer): (f64, f64)| {
        let expected = if longer > 0.0 { more * watched / longer } else { 0.0 };
        (count - expected).abs() <= CHANCE * expected.max(1.0).sqrt() + WOBBLE * expected
    };
    let agreed = (1..pairs.len()).take_while(|&long| pairs[..long].iter().all(|short| agrees(*short, pairs[long])));
    pairs[agreed.last().unwrap_or(0)]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn watched(seconds: i64, ends: impl Fn(i64) -> Vec<i64>) -> EndOffsets {
        let mut history = EndOffsets::default();
        (0..=seconds).step_by(5).for_each(|at| history.add(at as f64, ends(at)));
        history
    }

    #[test]
    fn a_record_is_dated_between_two_snapshots_or_before_the_first() {
        let ends = watched(60, |at| vec![1000 + 10 * at, 7, 0]);
        assert_eq!(ends.arrival(0, 1419.0), Some(42.0));
        assert_eq!(ends.arrival(0, 799.0), Some(-20.0));
        assert_eq!(ends.arrival(1, 3.0), None);
    }

    #[test]
    fn a_day_of_backlog_takes_few_samples() {
        let ends = watched(86_400, |at| vec![at; 3]);
        assert!(ends.0.len() < 80, "{}", ends.0.len());
        assert!((ends.arrival(0, 999.0).unwrap() - 1000.0).abs() < 1e-6);
    }

    #[test]
    fn a_jump_shows_in_one_snapshot_and_a_hot_partition_in_two() {
        let jumped = watched(105, |at| vec![10 * at + 40 * (at - 100).max(0); 3]);
        assert_eq!(jumped.rates().unwrap().iter().map(|rate| rate.round()).collect::<Vec<_>>(), [50.0; 3]);
        let hot = watched(110, |at| vec![10 * at, 10 * at, 10 * at + 90 * (at - 100).max(0)]);
        assert_eq!(hot.rates().unwrap().iter().map(|rate| rate.round()).collect::<Vec<_>>(), [10.0, 10.0, 100.0]);
    }
}
