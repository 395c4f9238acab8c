//! The fewest pods that can carry a given load. Assignors balance counts, not load, so the busiest member decides.

use super::counts::PodCounts;
use crate::group::flow::{Flow, Seconds, Work};

/// A size is chosen so that its busiest member works this share of the time.
pub const UTILISATION: f64 = 0.95;

pub struct Demand<'a> {
    counts: &'a PodCounts,
    capacity: f64,
    /// Records a second on each partition that one member can carry, in falling order.
    rates: Vec<f64>,
    /// The mean backlog of those partitions.
    backlog: f64,
    /// Partitions that are too much for any member, so that each counts as one member and no more.
    pub hot: Vec<usize>,
}

impl<'a> Demand<'a> {
    /// The demand as it will be after `delay` more seconds at the current size, and then a rebalance that takes
    /// `pause`.
    pub fn ahead(
        flow: &Flow,
        counts: &'a PodCounts,
        capacity: f64,
        target: Seconds,
        delay: Seconds,
        pause: Seconds,
    ) -> Self {
        let mut backlogs: Vec<f64> = flow.partitions.iter().map(|work| work.backlog + work.rate * delay).collect();
        for member in &flow.members {
            let unread = member.work.backlog + member.work.rate * delay;
            let left = if unread > capacity * delay { 1.0 - capacity * delay / unread } else { 0.0 };
            member.partitions.iter().for_each(|index| backlogs[*index] *= left);
        }
        let is_hot = |index: &usize| flow.partitions[*index].rate > capacity || backlogs[*index] > capacity * target;
        let (hot, rest): (Vec<_>, Vec<_>) = (0..backlogs.len()).partition(|it| !counts.is_share_group() && is_hot(it));
        let backlog = rest.iter().map(|index| backlogs[*index] + flow.partitions[*index].rate * pause).sum::<f64>();
        let mut rates: Vec<_> = rest.iter().map(|index| flow.partitions[*index].rate).collect();
        rates.sort_by(|a, b| b.total_cmp(a));
        Self { counts, capacity, backlog: backlog / rates.len().max(1) as f64, rates, hot }
    }

    /// The demand of these arrival rates alone, with no backlog.
    pub fn of_rates(rates: impl Iterator<Item = f64>, counts: &'a PodCounts, capacity: f64) -> Self {
        let partitions = rates.map(|rate| Work { rate, ..Work::default() }).collect();
        Self::ahead(&Flow { partitions, arrivals: Vec::new(), members: Vec::new() }, counts, capacity, 0.0, 0.0, 0.0)
    }

    /// The share of its time that the busiest member is likely to work, at worst.
    pub fn utilisation(&self, pods: u32) -> f64 {
        let Some(hottest) = self.rates.first() else { return 0.0 };
        if self.counts.is_share_group() {
            return self.rates.iter().sum::<f64>() / f64::from(self.counts.members(pods).max(1)) / self.capacity;
        }
        let share = self.rates.len().min(self.counts.share(pods) as usize);
        let (all, held, total) = (self.rates.len() as f64, share as f64, self.rates.iter().sum::<f64>());
        let mean = total / all;
        let variance = self.rates.iter().map(|rate| (rate - mean).powi(2)).sum::<f64>() / all;
        // The largest of n sums of random draws lies about sqrt(2 ln n) standard deviations above their mean.
        let unlucky = held * mean + (2.0 * (all / held).ln() * variance * held * (1.0 - held / all)).sqrt();
        let with_hottest = hottest + (held - 1.0) * (total - hottest) / (all - 1.0).max(1.0);
        let worst: f64 = self.rates[..share].iter().sum();
        unlucky.max(with_hottest).min(worst) / self.capacity
    }

    /// The fewest pods that carry the arrivals at this utilisation, and have no more than `wait` of backlog each.
    pub fn pods(&self, utilisation: f64, wait: Seconds) -> u32 {
        let fits = |pods: u32| {
            let backlog = self.backlog * self.counts.load(pods);
            self.utilisation(pods) <= utilisation && backlog <= self.capacity * wait
        };
        let useful = &self.counts.useful;
        let idle = self.backlog == 0.0 && self.rates.first().is_none_or(|rate| *rate == 0.0);
        let rest = useful.get(useful.partition_point(|pods| !fits(*pods))).copied().unwrap_or(self.counts.most());
        let for_hot = (self.hot.len() as u32).div_ceil(self.counts.members_per_pod);
        self.counts.round_up(if idle { 0 } else { rest } + for_hot)
    }

    /// Whether uneven partitions give the busiest member over 1.5 times the load that an even spread would.
    pub fn is_skewed(&self, pods: u32) -> bool {
        let mean = self.rates.iter().sum::<f64>() / self.rates.len().max(1) as f64;
        self.utilisation(pods) * self.capacity > 1.5 * mean * self.counts.load(pods)
    }
}
