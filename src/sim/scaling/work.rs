//! A load, and the app that must carry it.

use std::f64::consts::TAU;

use serde::Serialize;

use crate::sim::{chance::Chance, kafka::Flavour};

const HOUR: usize = 3600;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub enum Shape {
    Steps,
    Ramp,
    Wave,
    Bursts,
    Backlog,
    HotPartition,
    CapacityHalves,
    Silence,
}

pub const SHAPES: [Shape; 8] = {
    use Shape::*;
    [Steps, Ramp, Wave, Bursts, Backlog, HotPartition, CapacityHalves, Silence]
};

/// Times are in seconds.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct App {
    pub partitions: usize,
    /// Records a second, for each member.
    pub capacity: f64,
    pub start_up: usize,
    pub commit_interval: usize,
    pub flavour: Flavour,
    /// It reads one partition's fetch to its end before the next. Otherwise it reads records as they arrived.
    pub in_turns: bool,
    pub target: usize,
}

impl App {
    /// That of the step load in the lab.
    pub const LAB: Self = Self {
        partitions: 24,
        capacity: 49.0,
        start_up: 10,
        commit_interval: 5,
        flavour: Flavour::Cooperative,
        in_turns: false,
        target: 30,
    };

    pub fn draw(least_partitions: u32, flavours: &[Flavour], chance: &mut Chance) -> Self {
        let commit_interval = chance.pick(&[1, 5, 5, 15, 60]);
        Self {
            partitions: chance.magnitude(least_partitions.into(), 257.0) as usize,
            capacity: chance.magnitude(10.0, 1000.0),
            start_up: chance.magnitude(2.0, 45.0) as usize,
            commit_interval,
            flavour: chance.pick(flavours),
            in_turns: chance.percent(50),
            target: chance.pick(&[30, 30, 60, 120]).max(2 * commit_interval),
        }
    }

    /// One heartbeat interval.
    pub fn rebalance(&self) -> usize {
        if self.flavour == Flavour::Kip848 { 5 } else { 3 }
    }
}

/// One second of a load.
#[derive(Clone, Copy)]
pub struct Second {
    /// Records on each partition, and those that the first one gets besides.
    pub rate: f64,
    pub hot: f64,
    pub capacity: f64,
}

pub struct Work {
    pub app: App,
    pub seconds: Vec<Second>,
    /// Each partition's end offset, at the start and after each second.
    pub ends: Vec<Vec<i64>>,
    pub jumps: Vec<usize>,
    /// The pods that run at the start.
    pub first_pods: usize,
}

impl Work {
    /// Each stage is so many seconds at so many records a second, on all partitions together.
    pub fn stages(app: App, backlog: &[i64], stages: &[(usize, f64)]) -> Self {
        let second = |rate: f64| Second { rate: rate / app.partitions as f64, hot: 0.0, capacity: app.capacity };
        let seconds = stages.iter().flat_map(|(length, rate)| vec![second(*rate); *length]).collect();
        Self::new(app, backlog, seconds, &mut Chance::new(0))
    }

    /// `backlog` repeats over the partitions.
    pub fn new(app: App, backlog: &[i64], seconds: Vec<Second>, chance: &mut Chance) -> Self {
        let mut ends = vec![backlog.iter().copied().cycle().take(app.partitions).collect::<Vec<_>>()];
        for second in &seconds {
            let rate = |partition| second.rate + if partition == 0 { second.hot } else { 0.0 };
            let grown = ends[ends.len() - 1].iter().enumerate().map(|(number, end)| end + chance.count(rate(number)));
            ends.push(grown.collect());
        }
        let jumps = |at: &usize| {
            let (Some(before), now) = (at.checked_sub(1).map(|at| seconds[at]), seconds[*at]) else { return true };
            now.rate + now.hot > 1.1 * (before.rate + before.hot) || now.capacity < before.capacity
        };
        Self { app, jumps: (0..seconds.len()).filter(jumps).collect(), seconds, ends, first_pods: 1 }
    }

    /// Each stage is so many seconds, with a rate for each partition.
    pub fn keyed(app: App, stages: &[(usize, Vec<f64>)], chance: &mut Chance) -> Self {
        let (mut seconds, mut ends) = (Vec::new(), vec![vec![0; app.partitions]]);
        for rates in stages.iter().flat_map(|(length, rates)| std::iter::repeat_n(rates, *length)) {
            seconds.push(Second {
                rate: rates.iter().sum::<f64>() / app.partitions as f64,
                hot: 0.0,
                capacity: app.capacity,
            });
            ends.push(ends[ends.len() - 1].iter().zip(rates).map(|(end, rate)| end + chance.count(*rate)).collect());
        }
        Self { app, seconds, ends, jumps: Vec::new(), first_pods: 1 }
    }

    pub fn draw(shape: Shape, seed: u64) -> Self {
        let chance = &mut Chance::new(seed * SHAPES.len() as u64 + shape as u64);
        let app = App::draw(3, &[Flavour::Eager, Flavour::Cooperative, Flavour::Kip848], chance);
        // Of one member's capacity, on each partition.
        let peak = chance.magnitude(0.1, 0.7);
        let (low, half) = (peak / chance.between(2.0, 8.0), peak / 2.0);
        let (from, until) = (chance.within(600..=1200) as usize, chance.within(2400..=3000) as usize);
        let mut levels = Vec::with_capacity(HOUR);
        while levels.len() < HOUR {
            let at = levels.len();
            let mut hold = |seconds: i64, level: f64| levels.extend(vec![level; seconds as usize]);
            match shape {
                Shape::Steps => hold(chance.within(400..=1000), chance.magnitude(low, peak)),
                Shape::Ramp => {
                    let height = (at as f64 - 300.0).min(3300.0 - at as f64) / from as f64;
                    hold(1, low + (peak - low) * height.clamp(0.0, 1.0));
                }
                Shape::Wave => hold(1, low + (peak - low) * (1.0 - (TAU * at as f64 / HOUR as f64).cos()) / 2.0),
                Shape::Bursts => {
                    hold(chance.within(300..=900), low);
                    hold(chance.within(20..=120), peak);
                }
                Shape::Silence => hold(1, if (from..until).contains(&at) { 0.0 } else { half }),
                Shape::Backlog | Shape::HotPartition | Shape::CapacityHalves => hold(1, half),
            }
        }
        let hot = if shape == Shape::HotPartition { chance.between(0.5, 0.85) - half } else { 0.0 };
        let second = |(at, level): (usize, &f64)| Second {
            rate: level * app.capacity,
            hot: if (from..until).contains(&at) { hot * app.capacity } else { 0.0 },
            capacity: app.capacity / if shape == Shape::CapacityHalves && at >= from { 2.0 } else { 1.0 },
        };
        let backlog = if shape == Shape::Backlog { chance.between(300.0, 1200.0) * half * app.capacity } else { 0.0 };
        let mut work =
            Self::new(app, &[backlog as i64], levels[..HOUR].iter().enumerate().map(second).collect(), chance);
        // A new group, one that has the right size, or one that is adopted with a pod for each partition.
        let right = app.partitions.div_ceil((0.9 / levels[0]) as usize);
        work.first_pods = chance.pick(&[1, right, app.partitions]);
        work.jumps.retain(|at| *at > 0 || work.first_pods < right);
        work
    }
}
