//! The load as placement needs it: what each partition weighs, and which members are slower than their peers.

use std::collections::BTreeMap;

use super::{capacity::backlogged_speed, metrics::is_behind};
use crate::group::flow::{Flow, Seconds};
use crate::plan::facts::Layout;

/// A backlog counts as the rate that would drain it in this time, or in a longer one if the members have no more to spare.
const DRAIN: Seconds = 60.0;
const LEAST_SPARE: f64 = 0.1;
/// A silent partition may come to life, so it weighs this share of the mean.
const SILENT: f64 = 0.05;
/// A member is slow if it handles less than this share of what its peers do.
const SLOW: f64 = 0.8;
const SLOWEST: f64 = 0.05;
/// A member that gets less keeps up, and so does not show that it has recovered. It is tried again after this long.
const SLOW_FOR: Seconds = 3600.0;

pub struct Load {
    /// Records a second, for a member of the usual speed.
    pub capacity: f64,
    /// By the layout's unit: records a second, and the share of a member that it takes with its backlog.
    pub rates: Vec<f64>,
    pub weights: Vec<f64>,
    /// By the layout's member, as a share of the usual speed.
    pub speeds: Vec<f64>,
    /// The ids of the members that will miss the lag target unless something changes.
    pub at_risk: Vec<String>,
}

impl Load {
    /// `members` is how many the group is to have.
    pub fn new(flow: &Flow, layout: &Layout, capacity: Option<f64>, members: u32, at_risk: Vec<String>) -> Self {
        let rates = layout.by_unit(&flow.arrivals);
        let backlogs = layout.by_unit(&Vec::from_iter(flow.partitions.iter().map(|work| work.backlog)));
        let (rate, backlog) = (rates.iter().sum::<f64>(), backlogs.iter().sum::<f64>());
        let members = f64::from(members.max(1));
        let capacity = capacity.unwrap_or(rate / members).max(f64::MIN_POSITIVE.sqrt());
        let spare = (members * capacity - rate).max(LEAST_SPARE * members * capacity);
        let drain = DRAIN.max(backlog / spare);
        let mut weights: Vec<_> =
            rates.iter().zip(backlogs).map(|(rate, backlog)| (rate + backlog / drain) / capacity).collect();
        let mean = weights.iter().sum::<f64>() / weights.len() as f64;
        let least = if mean > 0.0 { SILENT * mean } else { 1.0 };
        weights.iter_mut().for_each(|weight| *weight = weight.max(least));
        Self { capacity, rates, weights, speeds: speeds(flow, layout), at_risk }
    }
}

/// By the layout's member.
pub fn speeds(flow: &Flow, layout: &Layout) -> Vec<f64> {
    let slow: BTreeMap<_, _> = flow.members.iter().filter(|it| it.speed < 1.0).map(|it| (it.id, it.speed)).collect();
    layout.members.iter().map(|member| slow.get(member.id.as_str()).copied().unwrap_or(1.0)).collect()
}

/// By member id: the share of its peers' speed, and when that was measured. Its records may also cost more than theirs.
#[derive(Debug, Default)]
pub struct SlowMembers(BTreeMap<String, (f64, Seconds)>);

impl SlowMembers {
    /// `flow` is from a new snapshot, and has not been through `mark`.
    pub fn follow(&mut self, flow: &Flow, capacity: Option<f64>, target: Seconds, now: Seconds) {
        self.0.retain(|id, (_, at)| now - *at < SLOW_FOR && flow.members.iter().any(|member| member.id == id));
        let is_most = |count: usize| 2 * count > flow.members.len();
        // If most members fall behind, it is the capacity that has changed.
        let usual = match is_most(flow.members.iter().filter(|member| is_behind(member, target)).count()) {
            true => backlogged_speed(flow).filter(|(_, count)| is_most(*count)).map(|(speed, _)| speed),
            false => capacity,
        };
        let Some(usual) = usual else { return };
        for member in &flow.members {
            // Packing is quicker with few distinct speeds.
            match member.limit.map(|limit| ((limit.speed / usual / SLOWEST).floor() * SLOWEST).max(SLOWEST)) {
                Some(share) if share < SLOW => drop(self.0.insert(member.id.into(), (share, now))),
                Some(_) => drop(self.0.remove(member.id)),
                None => {}
            }
        }
        if is_most(self.0.len()) {
            self.0.clear();
        }
    }

    pub fn mark<'a>(&self, mut flow: Flow<'a>) -> Flow<'a> {
        flow.members
            .iter_mut()
            .for_each(|member| member.speed = self.0.get(member.id).map_or(1.0, |(share, _)| *share));
        flow
    }
}
