//! How a load that differs from partition to partition would be spread over so many pods.

use std::sync::Arc;

use super::packing::{Member, Packing, Unit};
use crate::group::flow::Flow;
use crate::group::names::Assignor;
use crate::plan::facts::{self, Layout};

/// A load counts as uneven if one partition has this many times the mean, or the deviation is this share of the mean.
const HOTTEST: f64 = 1.3;
const DEVIATION: f64 = 0.15;

#[derive(Clone, Default)]
pub enum Spread {
    /// The load is even, so it only matters how many partitions a member has.
    #[default]
    ByCount,
    /// The operator places the partitions. The speeds are those of the layout's members.
    Packed { layout: Arc<Layout>, speeds: Vec<f64> },
    /// The assignor does. It is `None` if its choices cannot be foreseen. `present` holds each member's partitions.
    Assigned { assignor: Option<Assignor>, present: Vec<Vec<usize>> },
}

pub fn is_uneven(flow: &Flow) -> bool {
    let (rates, count) = (&flow.arrivals, flow.arrivals.len() as f64);
    let mean = rates.iter().sum::<f64>() / count;
    let deviation = (rates.iter().map(|rate| (rate - mean).powi(2)).sum::<f64>() / count).sqrt();
    deviation > DEVIATION * mean || rates.iter().any(|rate| *rate > HOTTEST * mean)
}

/// The busiest member's load, if these loads of the layout's units were packed on so many pods.
pub fn packed(layout: &Layout, speeds: &[f64], loads: &[f64], pods: u32) -> f64 {
    // The newest pods are the first to go.
    let present =
        layout.members.iter().zip(speeds).map(|(it, speed)| Member { speed: *speed, subscription: it.subscription });
    let new = layout.new_pod.iter().cycle().map(|subscription| Member { speed: 1.0, subscription: *subscription });
    let members: Vec<_> = present.chain(new).take(pods.max(1) as usize * layout.new_pod.len()).collect();
    let unit = |(unit, load): (&facts::Unit, &f64)| Unit { load: *load, readers: unit.readers, owner: None };
    let units: Vec<_> = layout.units.iter().zip(loads).map(unit).collect();
    Packing::new(&units, &members, &layout.may_read).busiest()
}

/// The busiest member's rate under the assignment that so many members have, or would get. `None` if that is not known.
/// `widths` holds each topic's partition count.
pub fn assigned(
    assignor: Option<Assignor>,
    present: &[Vec<usize>],
    widths: &[u32],
    rates: &[f64],
    members: usize,
) -> Option<f64> {
    let rate_of = |partitions: &[usize]| partitions.iter().filter_map(|index| rates.get(*index)).sum::<f64>();
    let mut loads = vec![0.0; members.max(1)];
    match assignor {
        _ if members == present.len() => loads = present.iter().map(|partitions| rate_of(partitions)).collect(),
        Some(Assignor::Range) => {
            let mut left = rates.iter();
            for width in widths.iter().map(|width| *width as usize) {
                let (each, extra) = (width / loads.len(), width % loads.len());
                for (rank, load) in loads.iter_mut().enumerate().take(width) {
                    *load += left.by_ref().take(each + usize::from(rank < extra)).sum::<f64>();
                }
            }
        }
        Some(Assignor::RoundRobin) => {
            rates.iter().enumerate().for_each(|(at, rate)| loads[at % members.max(1)] += rate)
        }
        // The broker leaves each member its first partitions, and deals out the rest in runs.
        Some(Assignor::Uniform) if members > present.len() && !present.is_empty() => {
            let quota = rates.len().div_ceil(members);
            let (kept, freed): (Vec<_>, Vec<_>) = present.iter().map(|all| all.split_at(quota.min(all.len()))).unzip();
            let freed = freed.concat();
            loads = kept.into_iter().chain(freed.chunks(quota.max(1))).map(rate_of).collect();
        }
        _ => return None,
    }
    loads.into_iter().reduce(f64::max)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Shares of 35%, 15% and 15% on 12 partitions, in percent.
    const RATES: [f64; 12] = [4.0, 4.0, 35.0, 15.0, 4.0, 4.0, 15.0, 4.0, 4.0, 4.0, 4.0, 3.0];

    #[test]
    fn more_members_can_make_the_busiest_busier() {
        let one_member = [Vec::from_iter(0..12)];
        for assignor in [Assignor::Range, Assignor::Uniform] {
            let busiest = |members| assigned(Some(assignor), &one_member, &[12], &RATES, members);
            assert_eq!([busiest(1), busiest(4), busiest(6)], [Some(100.0), Some(43.0), Some(50.0)]);
        }
        assert_eq!(assigned(Some(Assignor::RoundRobin), &[], &[12], &RATES, 4), Some(54.0));
    }

    #[test]
    fn what_the_group_has_beats_any_forecast_and_is_all_that_is_known_of_other_assignors() {
        let present = [vec![0, 1, 2, 6], vec![3, 4, 5, 7], vec![8, 9, 10, 11]];
        for assignor in [Some(Assignor::Range), Some(Assignor::CooperativeSticky), None] {
            assert_eq!(assigned(assignor, &present, &[12], &RATES, 3), Some(58.0));
        }
        assert_eq!(assigned(Some(Assignor::CooperativeSticky), &present, &[12], &RATES, 4), None);
    }
}
