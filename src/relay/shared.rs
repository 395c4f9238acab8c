//! The seat as all tasks share it: with a clock, saved at each change, and waking those who wait on it.

use std::{
    cell::{Ref, RefCell},
    rc::Rc,
};

use tokio::{
    sync::Notify,
    time::{Instant, timeout},
};

use super::{
    log::Log,
    protocol::reply::Outcome,
    seat::{Flight, Proof, Record, Seat, Time},
    settings::Settings,
    store::Store,
};

pub struct SharedSeat {
    seat: RefCell<Seat>,
    store: RefCell<Store>,
    log: Rc<Log>,
    started: Instant,
    /// Go, stop or SIGTERM.
    turned: Notify,
    changed: Notify,
}

impl SharedSeat {
    pub fn open(settings: &Settings, log: Rc<Log>) -> anyhow::Result<Self> {
        let (mut store, earlier) = Store::open::<Record>(settings, "seat")?;
        let seat = Seat::new(&settings.groups[0], settings.instance_id.as_deref(), earlier);
        store.save(seat.record())?;
        let (turned, changed) = (Notify::new(), Notify::new());
        Ok(Self { seat: seat.into(), store: store.into(), log, started: Instant::now(), turned, changed })
    }

    pub fn now(&self) -> Time {
        self.started.elapsed()
    }

    pub fn look(&self) -> Ref<'_, Seat> {
        self.seat.borrow()
    }

    /// A change that cannot be saved still holds: all that is at stake is a rebalance, should the relay restart.
    pub fn change<T>(&self, change: impl FnOnce(&mut Seat, Time) -> T) -> T {
        let result = change(&mut self.seat.borrow_mut(), self.now());
        self.save();
        self.changed.notify_waiters();
        result
    }

    fn save(&self) -> bool {
        let saved = self.store.borrow_mut().save(self.look().record());
        saved.map_err(|error| self.log.fault(format!("{error:#}"))).is_ok()
    }

    /// A change that the waiting requests must hear of.
    pub fn turn<T>(&self, change: impl FnOnce(&mut Seat) -> T) -> T {
        self.turned.notify_waiters();
        self.change(|seat, _| change(seat))
    }

    pub fn go(&self, means: &str) {
        if self.turn(Seat::go) {
            self.log.note(format!("go, by {means}"));
        }
    }

    /// On one thread, no turn can come between a decision and this.
    pub async fn next_turn(&self, latest: Time) {
        let _ = timeout(latest.saturating_sub(self.now()), self.turned.notified()).await;
    }

    /// Waits until the pod has closed. Returns whether that will outlast a restart, without which it is no proof.
    pub async fn prove_closed(&self) -> bool {
        loop {
            let proof = self.seat.borrow_mut().prove_closed(self.now());
            let Proof::NotYet(latest) = proof else { return self.save() };
            let _ = timeout(latest.saturating_sub(self.now()), self.changed.notified()).await;
        }
    }
}

/// A flight that counts as lost if it is dropped.
pub struct InFlight<'a> {
    seat: &'a SharedSeat,
    flight: Option<Flight>,
    outcome: Option<Outcome>,
}

impl<'a> InFlight<'a> {
    pub fn new(seat: &'a SharedSeat, flight: Flight) -> Self {
        Self { seat, flight: Some(flight), outcome: None }
    }

    pub fn land(mut self, outcome: Outcome) {
        self.outcome = Some(outcome);
    }
}

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        if let Some(flight) = self.flight.take() {
            self.seat.change(|seat, now| seat.land(flight, self.outcome.take(), now));
        }
    }
}
