//! The relay's state, and the events from outside that change it.

use std::{collections::BTreeMap, time::Duration};

use serde::{Deserialize, Serialize};

use super::consumers::{self, ConnectionId, Consumer, Consumers, Key, Time};
use super::steering::Steering;
use crate::{
    relay::protocol::{declared::Declared, reply::Outcome},
    sidecar::report::Report,
};

/// A request whose answer was lost counts as in flight for this much longer.
pub const LOST_REQUEST: Duration = Duration::from_secs(2);
/// A held consumer counts as waiting for this long with no connection, as some clients open one for each join.
const RECONNECTING: Duration = Duration::from_millis(500);

/// What outlasts a restart of the relay. It is saved before anything is sent that rests on it.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Record {
    pub(super) go: bool,
    pub(super) stopping: bool,
    pub(super) closed: bool,
    pub(super) consumers: Consumers,
}

pub struct Seat {
    pub(super) own_group: String,
    pub(super) id: Option<String>,
    pub(super) record: Record,
    pub(super) held: BTreeMap<ConnectionId, WaitingJoin>,
    /// How often a KIP-848 join with no topics has been put off, on each open connection.
    pub(super) empty_joins: BTreeMap<ConnectionId, u8>,
    /// The app is a worker of Kafka Connect that has asked to join its peers. It has no consumer until it has a task.
    pub is_worker: bool,
    /// Group requests that a broker has yet to answer.
    pub(super) in_flight: usize,
    /// Until this time a broker may still act on a request whose connection broke.
    lost_request_until: Time,
    /// SIGTERM has come. That is not saved: only the relay's container may be restarting, and the pod carries on.
    pub(super) terminating: bool,
    pub steering: Steering,
}

/// A consumer whose join waits for go, or has been answered so that it will join again.
pub(super) struct WaitingJoin {
    pub(super) group: String,
    pub(super) client_id: String,
    pub(super) declared: Declared,
    pub(super) until: Time,
    pub(super) is_connected: bool,
}

/// A request on its way to a broker. It must be handed to [`Seat::land`].
#[derive(Debug, PartialEq)]
#[must_use]
pub struct Flight {
    pub(super) consumer: Option<Key>,
}

#[derive(Debug, PartialEq)]
pub enum Proof {
    Given,
    /// Ask again after a change, or at this time.
    NotYet(Time),
}

impl Seat {
    /// `earlier` is the record from before a restart. The seat's time starts at zero either way.
    pub fn new(own_group: &str, id: Option<&str>, earlier: Option<Record>) -> Self {
        let lost_request_until = if earlier.is_some() { LOST_REQUEST } else { Time::ZERO };
        let mut record = earlier.unwrap_or_default();
        record.consumers.restore();
        let (own_group, id) = (own_group.into(), id.map(Into::into));
        let (held, empty_joins, is_worker, steering) = Default::default();
        Self {
            own_group,
            id,
            record,
            held,
            empty_joins,
            is_worker,
            in_flight: 0,
            lost_request_until,
            terminating: false,
            steering,
        }
    }

    pub fn record(&self) -> &Record {
        &self.record
    }

    pub fn has_go(&self) -> bool {
        self.record.go
    }

    pub fn awaits_go(&self) -> bool {
        !self.record.go && !self.record.stopping
    }

    /// Returns whether this was the go. A pod that is stopping takes none: its app may still join, and fence the holder.
    pub fn go(&mut self) -> bool {
        let awaited = self.awaits_go();
        self.record.go |= awaited;
        awaited
    }

    pub fn stop(&mut self) {
        self.record.stopping = true;
    }

    pub fn end(&mut self) {
        self.terminating = true;
    }

    pub fn is_ready(&self, now: Time) -> bool {
        let waits = |held: &WaitingJoin| held.group == self.own_group && now < held.until;
        self.record.go || (self.awaits_go() && (self.is_worker || self.held.values().any(waits)))
    }

    /// The seat's part of the relay's report.
    pub fn status(&self, now: Time) -> Report {
        let admitted = self.record.consumers.iter().filter(|consumer| !consumer.is_gone(now)).map(Consumer::report);
        let held = self.held.values().filter(|held| held.is_connected && now < held.until);
        let held = held.map(|held| consumers::report_of_join(&held.group, &held.client_id, &held.declared));
        let Record { go, stopping, closed, .. } = self.record;
        let placement = self.steering.placement().map(|(digest, _)| digest.clone());
        Report { go, stopping, closed, placement, consumers: admitted.chain(held).collect(), ..Report::default() }
    }

    /// The heartbeats to send on this connection, for consumers that have closed before the pod has.
    pub fn stand_in_heartbeats(&self, connection: ConnectionId, now: Time) -> Vec<Vec<u8>> {
        if self.record.closed || self.terminating {
            return Vec::new();
        }
        self.record.consumers.iter().filter_map(|consumer| consumer.stand_in_heartbeat(connection, now)).collect()
    }

    pub fn owns(&self, instance_id: &str) -> bool {
        self.id.as_deref().is_some_and(|seat| consumers::is_of_seat(seat, instance_id))
    }

    /// Closes the pod for good, if it is done with its ids. Only this call closes it, so a lone SIGTERM does not.
    pub fn prove_closed(&mut self, now: Time) -> Proof {
        let has_left = self.record.stopping && self.id.is_some() && self.record.consumers.have_all_left();
        if !self.record.closed {
            if !(has_left || self.terminating) || self.in_flight > 0 {
                return Proof::NotYet(Time::MAX);
            }
            if now < self.lost_request_until {
                return Proof::NotYet(self.lost_request_until);
            }
        }
        (self.record.stopping, self.record.closed) = (true, true);
        Proof::Given
    }

    /// The broker has answered or, with no outcome, never will.
    pub fn land(&mut self, flight: Flight, outcome: Option<Outcome>, now: Time) {
        self.in_flight -= 1;
        match (outcome, flight.consumer.and_then(|key| self.record.consumers.get(key))) {
            (None, _) => self.lost_request_until = now + LOST_REQUEST,
            (Some(mut outcome), Some(consumer)) => {
                if let Some(reply) = outcome.leading.take() {
                    self.steering.lead(&outcome.member_id, reply);
                }
                consumer.record_reply(outcome);
            }
            (Some(_), None) => {}
        }
    }

    pub fn disconnect(&mut self, connection: ConnectionId, now: Time) {
        self.record.consumers.disconnect(connection);
        self.empty_joins.remove(&connection);
        if let Some(held) = self.held.get_mut(&connection) {
            (held.until, held.is_connected) = (held.until.min(now + RECONNECTING), false);
        }
        self.held.retain(|_, held| now < held.until);
    }
}
