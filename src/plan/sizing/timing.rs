//! Times how long pods take to start and to rebalance, so that a scale-up can allow for the backlog that builds meanwhile.

use jiff::Timestamp;

use super::metrics::Metrics;
use crate::api::Learned;
use crate::group::flow::{Seconds, seconds};
use crate::group::snapshot::Snapshot;

const DEFAULT_STARTUP: Seconds = 30.0;
const LONGEST_REBALANCE: Seconds = 20.0;
/// Pods that take longer than this to join are no longer waited for.
pub const JOIN_TIMEOUT: Seconds = 180.0;

/// The start of a group's first pods. Without timing that, the first scale-up of an app that starts quickly would allow
/// for a backlog that never builds up, and add pods that it soon removes again.
#[derive(Debug, Default)]
pub struct FirstStart {
    /// When the group was last seen with no pods and no members, until its first pods have joined.
    empty_at: Option<Seconds>,
    took: Option<Seconds>,
}

impl FirstStart {
    pub fn follow(&mut self, has_pods: bool, snapshot: &Snapshot, now: Timestamp) {
        if !has_pods {
            self.empty_at = snapshot.members.is_empty().then_some(seconds(now));
        } else if snapshot.is_settled()
            && let Some(empty_at) = self.empty_at.take()
        {
            // A first start may include an image pull or the repair of a typo, so a slow one proves nothing.
            self.took = Some((seconds(now) - empty_at).min(DEFAULT_STARTUP));
        }
    }

    /// It stands in for the start-up time until a scale-up has been timed.
    pub fn seconds(&self) -> Seconds {
        self.took.unwrap_or(DEFAULT_STARTUP)
    }
}

/// The most recent change of the replica count.
#[derive(Debug)]
pub struct Resize {
    pub from: u32,
    pub at: Seconds,
    /// When the members matched the new count.
    pub done: Option<Seconds>,
    /// While this size is a trial: the throughput that a member is assumed to have.
    pub trial: Option<f64>,
    pub caught_up: bool,
    rebalancing: Seconds,
    seen: Seconds,
}

impl Resize {
    pub fn new(from: u32, trial: Option<f64>, now: Seconds) -> Self {
        Self { from, at: now, done: None, trial, caught_up: false, rebalancing: 0.0, seen: now }
    }

    pub fn follow(&mut self, metrics: &Metrics, learned: &mut Learned) {
        let now = seconds(metrics.now);
        let since_seen = now - std::mem::replace(&mut self.seen, now);
        if let Some(done) = self.done {
            self.caught_up |= metrics.all_keep_up(done);
            return;
        }
        self.rebalancing += if metrics.settled { 0.0 } else { since_seen };
        if metrics.settled && metrics.members == metrics.counts.members(metrics.current) {
            self.done = Some(now);
            learned.rebalance_seconds = Some(self.rebalancing.min(LONGEST_REBALANCE).ceil() as u32);
            if metrics.current > self.from {
                learned.startup_seconds = Some((now - self.at).ceil() as u32);
            }
        } else if now - self.at > JOIN_TIMEOUT.max(f64::from(learned.startup_seconds.unwrap_or(0)) * 2.0) {
            self.done = Some(now);
            learned.startup_seconds = learned.startup_seconds.max(Some(JOIN_TIMEOUT as u32));
        }
    }
}
