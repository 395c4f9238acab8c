//! The fewest pods that can carry a given load. The busiest member decides.

use super::counts::PodCounts;
use super::spread::{self, Spread};
use crate::group::flow::{Flow, Seconds, Work};
use crate::plan::facts::Layout;

pub struct Demand<'a> {
    counts: &'a PodCounts,
    capacity: f64,
    /// Records a second on each partition that one member can carry, in falling order.
    rates: Vec<f64>,
    /// The mean backlog of those partitions.
    backlog: f64,
    /// Partitions that are too much for any member, so that each counts as one member and no more.
    pub hot: Vec<usize>,
    /// Every partition's rate and backlog, in their own order.
    by_partition: (Vec<f64>, Vec<f64>),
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
        // An assignor gives no partition a member of its own for being behind, so its neighbours must leave it room.
        if matches!(counts.spread, Spread::Assigned { .. }) {
            backlogs.iter_mut().for_each(|backlog| *backlog = backlog.min(capacity * target));
        }
        let is_hot = |index: &usize| flow.partitions[*index].rate > capacity || backlogs[*index] > capacity * target;
        let (hot, rest): (Vec<_>, Vec<_>) = (0..backlogs.len()).partition(|it| !counts.is_share_group() && is_hot(it));
        let backlog = rest.iter().map(|index| backlogs[*index] + flow.partitions[*index].rate * pause).sum::<f64>();
        let mut rates: Vec<_> = rest.iter().map(|index| flow.partitions[*index].rate).collect();
        rates.sort_by(|a, b| b.total_cmp(a));
        let paused =
            flow.partitions.iter().zip(backlogs).map(|(work, backlog)| (work.rate, backlog + work.rate * pause));
        Self {
            counts,
            capacity,
            backlog: backlog / rates.len().max(1) as f64,
            rates,
            hot,
            by_partition: paused.unzip(),
        }
    }

    /// The demand of these arrival rates alone, with no backlog.
    pub fn of_rates(rates: impl Iterator<Item = f64>, counts: &'a PodCounts, capacity: f64) -> Self {
        let partitions = rates.map(|rate| Work { rate, ..Work::default() }).collect();
        Self::ahead(&Flow { partitions, arrivals: Vec::new(), members: Vec::new() }, counts, capacity, 0.0, 0.0, 0.0)
    }

    /// The share of its time that the busiest member is likely to work, at worst.
    pub fn utilisation(&self, pods: u32) -> f64 {
        if let Spread::Packed { layout, speeds } = &self.counts.spread {
            return spread::packed(layout, speeds, &self.loads(layout, 1.0, f64::INFINITY), pods);
        }
        if let Some(rate) = self.busiest_assigned(pods) {
            return rate / self.capacity;
        }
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
        if let Spread::Packed { layout, speeds } = &self.counts.spread {
            return self.packed_pods(layout, speeds, &self.loads(layout, utilisation, wait));
        }
        let fits = |pods: u32| {
            let backlog = self.backlog * self.counts.load(pods);
            backlog <= self.capacity * wait && self.utilisation(pods) <= utilisation
        };
        let useful = &self.counts.useful;
        let idle = self.backlog == 0.0 && self.rates.first().is_none_or(|rate| *rate == 0.0);
        let first_fit = match self.counts.spread {
            // More pods do not always do better here, since they may put two hot partitions together.
            Spread::Assigned { .. } => useful.iter().find(|pods| fits(**pods)),
            _ => useful.get(useful.partition_point(|pods| !fits(*pods))),
        };
        let rest = first_fit.copied().unwrap_or(self.counts.most());
        let for_hot = (self.hot.len() as u32).div_ceil(self.counts.members_per_pod);
        self.counts.round_up(if idle { 0 } else { rest } + for_hot)
    }

    /// It is known which partitions each member would get with so many pods.
    pub fn is_foreseen(&self, pods: u32) -> bool {
        self.busiest_assigned(pods).is_some()
    }

    fn busiest_assigned(&self, pods: u32) -> Option<f64> {
        if self.hot.is_empty() { self.counts.busiest_assigned(&self.by_partition.0, pods) } else { None }
    }

    /// The share of a member that each unit takes. One that is too much for any member takes one, and no more.
    fn loads(&self, layout: &Layout, utilisation: f64, wait: Seconds) -> Vec<f64> {
        let (rates, backlogs) = (layout.by_unit(&self.by_partition.0), layout.by_unit(&self.by_partition.1));
        let load = |(rate, backlog): (&f64, f64)| ((rate / utilisation).max(backlog / wait) / self.capacity).min(1.0);
        rates.iter().zip(backlogs).map(load).collect()
    }

    fn packed_pods(&self, layout: &Layout, speeds: &[f64], loads: &[f64]) -> u32 {
        let fits = |pods: u32| spread::packed(layout, speeds, loads, pods) <= 1.0;
        let most = self.counts.most();
        // The answer is rarely far above the bare sum, so the search starts there and takes ever longer strides.
        let least = (loads.iter().sum::<f64>() / layout.new_pod.len() as f64).ceil() as u32;
        let (mut too_few, mut stride) = (least.clamp(1, most.max(1)) - 1, 1);
        while too_few + stride < most && !fits(too_few + stride) {
            (too_few, stride) = (too_few + stride, 2 * stride);
        }
        let between = Vec::from_iter(too_few + 1..most.min(too_few + stride));
        too_few + 1 + between.partition_point(|pods| !fits(*pods)) as u32
    }

    /// Whether uneven partitions give the busiest member over 1.5 times the load that an even spread would.
    pub fn is_skewed(&self, pods: u32) -> bool {
        let mean = self.rates.iter().sum::<f64>() / self.rates.len().max(1) as f64;
        self.utilisation(pods) * self.capacity > 1.5 * mean * self.counts.load(pods)
    }
}
