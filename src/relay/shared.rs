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
    /// Notified at go, stop and SIGTERM.
    phase_changed: Notify,
    changed: Notify,
}

impl SharedSeat {
    pub fn open(settings: &Settings, log: Rc<Log>) -> anyhow::Result<Self> {
        let (mut store, earlier) = Store::open::<Record>(settings, "seat")?;
        let seat = Seat::new(&settings.groups[0], settings.instance_id.as_deref(), earlier);
        store.save(seat.record())?;
        let (phase_changed, changed) = (Notify::new(), Notify::new());
        Ok(Self { seat: seat.into(), store: store.into(), log, started: Instant::now(), phase_changed, changed })
    }

    pub fn now(&self) -> Time {
        self.started.elapsed()
    }

    pub fn look(&self) -> Ref<'_, Seat> {
        self.seat.borrow()
    }

    /// A change that cannot be saved still applies. At worst, a restart of the relay then costs a rebalance.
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

    /// Applies go, stop or SIGTERM, and wakes the requests that wait.
    pub fn change_phase<T>(&self, change: impl FnOnce(&mut Seat) -> T) -> T {
        self.phase_changed.notify_waiters();
        self.change(|seat, _| change(seat))
    }

    pub fn go(&self, means: &str) {
        if self.change_phase(Seat::go) {
            self.log.note(format!("go, by {means}"));
        }
    }

    /// Waits for go, stop or SIGTERM. On one thread, none of them can come between a decision and this call.
    pub async fn next_phase(&self, latest: Time) {
        let _ = timeout(latest.saturating_sub(self.now()), self.phase_changed.notified()).await;
    }

    pub async fn next_change(&self, latest: Time) {
        let _ = timeout(latest.saturating_sub(self.now()), self.changed.notified()).await;
    }

    /// `None` if the pod has closed but that cannot be saved, since a proof must outlast a restart of the relay.
    pub fn prove_closed(&self) -> Option<Proof> {
        let proof = self.seat.borrow_mut().prove_closed(self.now());
        (proof != Proof::Given || self.save()).then_some(proof)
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
