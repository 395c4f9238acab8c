//! One round's lease. It belongs to the task, so that no reply on the way, be it to a login, goes uncounted.

use std::{
    cell::Cell,
    sync::{Arc, Mutex},
};

use super::{budget::Lease, error::Error};
use crate::sync::lock;

tokio::task_local! {
    static TAB: Arc<Mutex<Lease>>;
}

/// Whatever `work` is charged, it holds until it ends.
pub fn run<F: Future>(lease: Lease, work: F) -> impl Future<Output = F::Output> {
    TAB.scope(Arc::new(lease.into()), work)
}

/// Until the round ends.
pub fn charge(bytes: usize) -> Result<(), Error> {
    let charge = Charge::open();
    charge.add(bytes).map(|()| charge.keep())
}

/// A part of the round's lease, given back when dropped.
pub struct Charge {
    tab: Option<Arc<Mutex<Lease>>>,
    bytes: Cell<usize>,
}

impl Charge {
    pub fn open() -> Self {
        Self { tab: TAB.try_with(Arc::clone).ok(), bytes: 0.into() }
    }

    pub fn add(&self, bytes: usize) -> Result<(), Error> {
        if let Some(tab) = &self.tab {
            lock(tab).grow(bytes)?;
            self.bytes.update(|held| held + bytes);
        }
        Ok(())
    }

    /// Until the round ends.
    pub fn keep(self) {
        self.bytes.set(0);
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        if let Some(tab) = &self.tab {
            lock(tab).shrink(self.bytes.get());
        }
    }
}
