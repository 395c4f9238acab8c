//! When each of a cluster's groups is read.

use std::{
    ops::Deref,
    sync::{
        Arc, Mutex, Weak,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    time::Duration,
};

use tokio::{
    sync::{Notify, watch},
    task::JoinSet,
    time::{Instant, Interval, MissedTickBehavior, interval_at, sleep},
};

use super::{address::Address, client::Client, error::Error, round, tracker::Tracker};
use crate::{
    group::{
        reading::{Cadence, Reading},
        source::Query,
    },
    sync::lock,
};

const HURRIED_INTERVAL: Duration = Duration::from_millis(500);
const ALERT_INTERVAL: Duration = Duration::from_secs(2);
/// Groups that ask for a reading within this time share a round.
const GATHERING: Duration = Duration::from_millis(25);

pub type Outcome = Result<Arc<Reading>, Error>;

/// One watched group.
pub struct Watched {
    pub query: Query,
    pub tracker: Mutex<Tracker>,
    pub outcome: watch::Sender<Option<Outcome>>,
    coordinator: Mutex<Option<Address>>,
    cadence: Mutex<Cadence>,
    /// Waits for a reading outside the regular rounds.
    urgent: AtomicBool,
    being_read: AtomicBool,
    wake: Arc<Notify>,
}

impl Watched {
    pub fn id(&self) -> &str {
        &self.query.group_id
    }

    pub fn latest(&self) -> Option<Outcome> {
        self.outcome.borrow().clone()
    }

    pub fn coordinator(&self) -> Option<Address> {
        lock(&self.coordinator).clone()
    }

    pub fn set_coordinator(&self, coordinator: Option<Address>) {
        *lock(&self.coordinator) = coordinator;
    }

    pub fn set_cadence(&self, cadence: Cadence) {
        if std::mem::replace(&mut *lock(&self.cadence), cadence) < cadence {
            self.urgent.store(true, SeqCst);
            self.wake.notify_one();
        }
    }
}

/// The sole right to read a group, so that its readings come in order. Later rounds go ahead without a slow group.
pub struct Turn {
    group: Arc<Watched>,
    taken: Instant,
}

impl Turn {
    fn take(group: Arc<Watched>) -> Option<Self> {
        (!group.being_read.swap(true, SeqCst)).then(|| {
            group.urgent.store(false, SeqCst);
            Self { group, taken: Instant::now() }
        })
    }

    pub fn elapsed(&self) -> Duration {
        self.taken.elapsed()
    }

    pub fn publish(self, outcome: Outcome) {
        self.outcome.send_replace(Some(outcome));
    }
}

impl Deref for Turn {
    type Target = Watched;

    fn deref(&self) -> &Watched {
        &self.group
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        self.being_read.store(false, SeqCst);
        if self.urgent.load(SeqCst) {
            self.wake.notify_one();
        }
    }
}

#[derive(Default)]
pub struct Schedule {
    groups: Mutex<Vec<Weak<Watched>>>,
    wake: Arc<Notify>,
}

impl Schedule {
    /// The group is read until the result is dropped.
    pub fn add(&self, query: Query) -> Arc<Watched> {
        let group = Arc::new(Watched {
            query,
            tracker: Mutex::default(),
            outcome: watch::Sender::new(None),
            coordinator: Mutex::default(),
            cadence: Mutex::new(Cadence::Regular),
            urgent: true.into(),
            being_read: false.into(),
            wake: self.wake.clone(),
        });
        lock(&self.groups).push(Arc::downgrade(&group));
        self.wake.notify_one();
        group
    }

    /// Never returns. Dropping it ends the rounds under way.
    pub async fn run(self: Arc<Self>, client: Arc<Client>, interval: Duration) {
        let (mut regular, mut hurried) = (ticks(interval.max(GATHERING)), ticks(HURRIED_INTERVAL));
        let mut alert = ticks(ALERT_INTERVAL);
        let mut rounds = JoinSet::new();
        loop {
            let due = tokio::select! {
                // When several tick at once, the slower round takes the other groups along.
                biased;
                _ = regular.tick() => {
                    client.close_idle();
                    self.take_turns(|_| true)
                }
                _ = alert.tick() => self.take_turns(|group| *lock(&group.cadence) >= Cadence::Alert),
                _ = hurried.tick() => self.take_turns(|group| *lock(&group.cadence) == Cadence::Hurried),
                () = self.wake.notified() => {
                    sleep(GATHERING).await;
                    self.take_turns(|group| group.urgent.load(SeqCst))
                }
                Some(_) = rounds.join_next() => continue,
            };
            if !due.is_empty() {
                rounds.spawn(round::read(client.clone(), due));
            }
        }
    }

    fn take_turns(&self, is_due: impl Fn(&Watched) -> bool) -> Vec<Turn> {
        let mut groups = lock(&self.groups);
        groups.retain(|group| group.strong_count() > 0);
        groups.iter().filter_map(Weak::upgrade).filter(|group| is_due(group)).filter_map(Turn::take).collect()
    }
}

fn ticks(period: Duration) -> Interval {
    let mut ticks = interval_at(Instant::now() + period, period);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Skip);
    ticks
}
