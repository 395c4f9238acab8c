//! One watched group, and the permit to read it.

use std::{
    ops::Deref,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    time::Duration,
};

use tokio::{
    sync::{Notify, watch},
    time::Instant,
};

use super::{address::Address, error::Error, tracker::Tracker};
use crate::{
    group::{
        snapshot::{Cadence, Snapshot},
        source::Query,
    },
    sync::lock,
};

pub type Outcome = Result<Arc<Snapshot>, Error>;

pub struct Watched {
    pub query: Query,
    pub tracker: Mutex<Tracker>,
    pub outcome: watch::Sender<Option<Outcome>>,
    coordinator: Mutex<Option<Address>>,
    cadence: Mutex<Cadence>,
    /// Waits for a snapshot outside the regular rounds.
    urgent: AtomicBool,
    being_read: AtomicBool,
    wake: Arc<Notify>,
}

impl Watched {
    /// `wake` is told whenever the group becomes urgent.
    pub fn new(query: Query, wake: Arc<Notify>) -> Self {
        Self {
            query,
            tracker: Mutex::default(),
            outcome: watch::Sender::new(None),
            coordinator: Mutex::default(),
            cadence: Mutex::new(Cadence::Regular),
            urgent: true.into(),
            being_read: false.into(),
            wake,
        }
    }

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

    pub fn cadence(&self) -> Cadence {
        *lock(&self.cadence)
    }

    pub fn is_urgent(&self) -> bool {
        self.urgent.load(SeqCst)
    }

    pub fn set_cadence(&self, cadence: Cadence) {
        if std::mem::replace(&mut *lock(&self.cadence), cadence) < cadence {
            self.urgent.store(true, SeqCst);
            self.wake.notify_one();
        }
    }
}

/// The sole right to read a group, so that its snapshots come in order. Later rounds go ahead without a slow group.
pub struct ReadPermit {
    group: Arc<Watched>,
    taken: Instant,
}

impl ReadPermit {
    pub fn take(group: Arc<Watched>) -> Option<Self> {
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

impl Deref for ReadPermit {
    type Target = Watched;

    fn deref(&self) -> &Watched {
        &self.group
    }
}

impl Drop for ReadPermit {
    fn drop(&mut self) {
        self.being_read.store(false, SeqCst);
        if self.is_urgent() {
            self.wake.notify_one();
        }
    }
}
