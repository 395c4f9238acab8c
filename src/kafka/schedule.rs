//! When each of a cluster's groups is read.

use std::{
    sync::{Arc, Mutex, Weak},
    time::Duration,
};

use tokio::{
    sync::Notify,
    task::JoinSet,
    time::{Instant, Interval, MissedTickBehavior, interval_at, sleep},
};

use super::{
    client::Client,
    round,
    watched::{ReadPermit, Watched},
};
use crate::{
    group::{snapshot::Cadence, source::Query},
    sync::lock,
};

const HURRIED_INTERVAL: Duration = Duration::from_millis(500);
const ALERT_INTERVAL: Duration = Duration::from_secs(2);
/// Groups that ask for a snapshot within this time share a round.
const LINGER: Duration = Duration::from_millis(25);

#[derive(Default)]
pub struct Schedule {
    groups: Mutex<Vec<Weak<Watched>>>,
    wake: Arc<Notify>,
}

impl Schedule {
    /// The group is read until the result is dropped.
    pub fn add(&self, query: Query) -> Arc<Watched> {
        let group = Arc::new(Watched::new(query, self.wake.clone()));
        lock(&self.groups).push(Arc::downgrade(&group));
        self.wake.notify_one();
        group
    }

    /// Never returns. Dropping it ends the rounds under way.
    pub async fn run(self: Arc<Self>, client: Arc<Client>, interval: Duration) {
        let (mut regular, mut hurried) = (ticks(interval.max(LINGER)), ticks(HURRIED_INTERVAL));
        let mut alert = ticks(ALERT_INTERVAL);
        let mut rounds = JoinSet::new();
        loop {
            let due = tokio::select! {
                // When several tick at once, the slower round takes the other groups along.
                biased;
                _ = regular.tick() => {
                    client.close_idle();
                    self.take_permits(|_| true)
                }
                _ = alert.tick() => self.take_permits(|group| group.cadence() >= Cadence::Alert),
                _ = hurried.tick() => self.take_permits(|group| group.cadence() == Cadence::Hurried),
                () = self.wake.notified() => {
                    sleep(LINGER).await;
                    self.take_permits(Watched::is_urgent)
                }
                Some(_) = rounds.join_next() => continue,
            };
            if !due.is_empty() {
                rounds.spawn(round::read(client.clone(), due));
            }
        }
    }

    fn take_permits(&self, is_due: impl Fn(&Watched) -> bool) -> Vec<ReadPermit> {
        let mut groups = lock(&self.groups);
        groups.retain(|group| group.strong_count() > 0);
        groups.iter().filter_map(Weak::upgrade).filter(|group| is_due(group)).filter_map(ReadPermit::take).collect()
    }
}

fn ticks(period: Duration) -> Interval {
    let mut ticks = interval_at(Instant::now() + period, period);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Skip);
    ticks
}
