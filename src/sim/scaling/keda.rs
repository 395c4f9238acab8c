//! KEDA's Kafka trigger under the HPA, between 1 pod and one for each partition.

use std::collections::VecDeque;

use super::group::{Group, Scaler};

pub const SYNC_PERIOD: usize = 15;
const TOLERANCE: f64 = 0.1;
const DEFAULT_WINDOW: usize = 300;

#[derive(Clone)]
pub struct Keda {
    pub threshold: i64,
    /// For scaling down, in seconds.
    pub window: usize,
    /// The second of the HPA's first look.
    pub phase: usize,
    wishes: VecDeque<(usize, usize)>,
}

impl Keda {
    pub fn new(threshold: i64, window: usize) -> Self {
        Self { threshold, window, phase: 0, wishes: VecDeque::new() }
    }

    pub fn default() -> Self {
        Self::new(10, DEFAULT_WINDOW)
    }
}

impl Scaler for Keda {
    fn replicas(&mut self, group: &Group) -> usize {
        let (present, partitions) = (group.replicas(), group.work.app.partitions);
        if group.now % SYNC_PERIOD != self.phase {
            return present;
        }
        let lag = group.committed_lag();
        let metric = if lag / self.threshold > partitions as i64 { partitions as i64 * self.threshold } else { lag };
        let pods = metric as f64 / self.threshold as f64;
        let wish = if (pods / present as f64 - 1.0).abs() <= TOLERANCE { present } else { pods.ceil() as usize };
        self.wishes.retain(|(at, _)| group.now - at < self.window);
        self.wishes.push_back((group.now, wish));
        let highest = self.wishes.iter().map(|(_, wish)| *wish).max().unwrap();
        // Setting a window gives the HPA a `behavior`, and with it other rules for scaling up.
        let next = match self.window {
            DEFAULT_WINDOW => highest.min((2 * present).max(4)),
            _ => present.min(highest).max(wish).min((2 * present).max(present + 4)),
        };
        next.clamp(1, partitions)
    }
}
