//! Virtual time, which jumps from one event to the next.

use std::collections::BTreeMap;

use jiff::Timestamp;

/// Since the run began.
pub type Millis = i64;

pub type Seconds = f64;

pub const SECOND: Millis = 1000;

pub fn millis(seconds: Seconds) -> Millis {
    (seconds * SECOND as f64).round() as Millis
}

pub fn seconds(millis: Millis) -> Seconds {
    millis as f64 / SECOND as f64
}

pub fn timestamp(at: Millis) -> Timestamp {
    Timestamp::from_millisecond(at).unwrap()
}

/// Something that happens every `period`. It costs no events, since its times can be worked out.
#[derive(Clone, Copy, Debug)]
pub struct Beat {
    pub origin: Millis,
    pub period: Millis,
}

impl Beat {
    pub fn last(self, now: Millis) -> Millis {
        now - (now - self.origin).rem_euclid(self.period)
    }

    pub fn next(self, now: Millis) -> Millis {
        self.last(now) + self.period
    }
}

/// Events by time, and then in the order that they were added.
pub struct Agenda<E> {
    events: BTreeMap<(Millis, u64), E>,
    added: u64,
}

impl<E> Default for Agenda<E> {
    fn default() -> Self {
        Self { events: BTreeMap::new(), added: 0 }
    }
}

impl<E> Agenda<E> {
    pub fn add(&mut self, at: Millis, event: E) {
        self.added += 1;
        self.events.insert((at, self.added), event);
    }

    pub fn next_due(&self) -> Option<Millis> {
        self.events.first_key_value().map(|((at, _), _)| *at)
    }

    pub fn take_due(&mut self, now: Millis) -> Option<E> {
        self.events.first_entry().filter(|entry| entry.key().0 <= now).map(|entry| entry.remove())
    }
}
