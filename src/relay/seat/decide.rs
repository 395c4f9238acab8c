//! What becomes of one group request.

use std::time::Duration;

use super::{
    consumers::{ConnectionId, Consumer, Key, Standing},
    state::{Flight, Held, Seat},
    timing::{self, Time},
};
use crate::relay::protocol::{
    answer::{HELD_MEMBER, UNASSIGNED_MEMBER},
    api::{Api, code},
    declared::Declared,
    group::{GroupRequest, Joining, Kind, Rewrite},
    join::STATIC_SINCE,
    question::SeatMember,
};
use crate::sidecar::report::WhyDynamic;

/// A request, and what has been found out for it so far.
pub struct Call {
    pub request: GroupRequest,
    pub connection: ConnectionId,
    pub arrived: Time,
    /// When the app's login on this connection runs out, after which the broker would hang up on the request.
    pub login_ends: Option<Time>,
    pub join_version: Option<i16>,
    pub members: Option<Vec<SeatMember>>,
    /// The app has had its reply, and gets no other.
    pub is_acknowledged: bool,
}

/// After any but the last two, decide again.
#[derive(Debug, PartialEq)]
pub enum Step {
    /// Fill in [`Call::join_version`].
    AskVersion,
    /// Fill in [`Call::members`].
    AskMembers { is_classic: bool },
    /// Tell the app that it has left, and set [`Call::is_acknowledged`].
    Acknowledge,
    /// Until this time, or go, stop or SIGTERM.
    Wait(Time),
    /// With this error code.
    Answer(i16),
    Forward {
        /// A member that went without releasing the id, and is to be released first.
        unreleased: Option<String>,
        rewrite: Rewrite,
        flight: Flight,
    },
}

impl Call {
    pub fn new(request: GroupRequest, connection: ConnectionId, arrived: Time, login_ends: Option<Time>) -> Self {
        Self { request, connection, arrived, login_ends, join_version: None, members: None, is_acknowledged: false }
    }

    fn is_from_held(&self) -> bool {
        [HELD_MEMBER, UNASSIGNED_MEMBER].contains(&self.request.member_id.as_str())
    }

    fn deadline(&self, wait: Duration) -> Time {
        let login_ends = self.login_ends.filter(|ends| *ends > self.arrived);
        login_ends.unwrap_or(Time::MAX).min(self.arrived + wait)
    }
}

impl Seat {
    pub fn decide(&mut self, call: &Call, now: Time) -> Step {
        let sender = self.record.consumers.sender(&call.request);
        let is_barred = self.record.closed || sender.is_some_and(|(_, has_left)| has_left);
        let sender = sender.map(|(key, _)| key);
        if call.request.kind == Kind::Leave {
            self.held.remove(&call.connection);
        }
        match call.request.kind {
            Kind::Leave if self.ending || is_barred || call.is_from_held() => Step::Answer(code::NONE),
            // If only the relay is restarting, an error would cost the consumer its partitions.
            _ if self.ending => Step::Wait(Time::MAX),
            // Asked before any wait, so that go costs no round trip for it, and a long wait is no idle connection.
            Kind::Join(Joining { classic: Some(_), .. }) if self.id.is_some() && call.join_version.is_none() => {
                Step::AskVersion
            }
            Kind::Join(joining) if is_barred || !self.record.go => self.hold(call, joining, now),
            Kind::Join(joining) => self.join(call, joining, sender, now),
            kind if call.is_from_held() => Step::Answer(self.put_off(call, kind)),
            _ if is_barred => Step::Answer(code::UNKNOWN_MEMBER_ID),
            Kind::Leave => self.leave(call, sender, now),
            _ => self.forward(call, sender, Rewrite::default(), now),
        }
    }

    /// No error holds every classic client, so in the end the join succeeds, in a group that exists only here.
    fn hold(&mut self, call: &Call, Joining { classic, .. }: Joining, now: Time) -> Step {
        let deadline = call.deadline(if self.record.stopping { timing::SHORTEST_HOLD } else { timing::hold(classic) });
        let (group, client_id) = (call.request.group.clone(), call.request.client_id.clone());
        let (declared, until) = (Declared::in_join(&call.request), deadline + timing::session(classic));
        self.held.insert(call.connection, Held { group, client_id, declared, until, is_connected: true });
        match classic {
            _ if now < deadline => Step::Wait(deadline),
            Some(_) => Step::Answer(code::NONE),
            None => Step::Answer(code::COORDINATOR_LOAD_IN_PROGRESS),
        }
    }

    /// That group rebalances at the first chance, which brings the consumer back to a join that can wait for go.
    fn put_off(&self, call: &Call, kind: Kind) -> i16 {
        match kind {
            Kind::Sync if call.request.member_id == HELD_MEMBER && (!self.record.go || self.record.stopping) => {
                code::NONE
            }
            Kind::Heartbeat if self.record.stopping => code::NONE,
            Kind::Sync | Kind::Heartbeat => code::REBALANCE_IN_PROGRESS,
            _ => code::UNKNOWN_MEMBER_ID,
        }
    }

    fn join(&mut self, call: &Call, joining: Joining, sender: Option<Key>, now: Time) -> Step {
        let (request, is_classic) = (&call.request, joining.classic.is_some());
        let is_first = sender.is_none() && (!is_classic || request.member_id.is_empty() || call.is_from_held());
        let reason = self.why_dynamic(call);
        let fits =
            |it: &Consumer| it.subscription == joining.subscription && it.instance_id().is_some() == reason.is_none();
        let vacancy = self.record.consumers.vacancy(request, fits, is_classic.then_some(call.connection), now);
        let is_newcomer = is_first && vacancy.is_none();
        if is_newcomer && self.record.stopping && self.id.is_some() {
            return self.hold(call, joining, now);
        }
        if reason.is_none() && (is_newcomer || !is_classic) && call.members.is_none() {
            return Step::AskMembers { is_classic };
        }
        self.held.remove(&call.connection);
        let key = if is_first { self.admit(call, joining, vacancy, now) } else { sender };
        let mut rewrite = Rewrite { without_member_id: call.is_from_held(), ..Rewrite::default() };
        if let Some(consumer) = key.and_then(|key| self.record.consumers.get(key)) {
            if consumer.instance_id().is_some() {
                rewrite.join_version = call.join_version.unwrap_or_default();
                // Some clients rejoin after any broken connection, and a leader's rejoin would rebalance the group.
                rewrite.without_member_id |= consumer.was_cut_off && consumer.subscription == joining.subscription;
            }
            (consumer.subscription, consumer.session) = (joining.subscription, timing::session(joining.classic));
            consumer.declared = Declared::in_join(request);
        }
        self.forward(call, key, rewrite, now)
    }

    fn why_dynamic(&self, call: &Call) -> Option<WhyDynamic> {
        match call.request.header.api {
            _ if self.id.is_none() => Some(WhyDynamic::NoSeatId),
            Api::JoinGroup => (call.join_version < Some(STATIC_SINCE)).then_some(WhyDynamic::BrokerTooOld),
            Api::ConsumerGroupHeartbeat => None,
            _ => Some(WhyDynamic::ProtocolNotStatic),
        }
    }

    fn admit(&mut self, call: &Call, joining: Joining, vacancy: Option<Key>, now: Time) -> Option<Key> {
        let (reason, consumers) = (self.why_dynamic(call), &mut self.record.consumers);
        let standing = match (vacancy.and_then(|key| consumers.remove(key)), reason) {
            (_, Some(reason)) => Standing::Dynamic { reason },
            (Some(former), None) => former.standing,
            (None, None) => {
                let (seat, members) = (self.id.as_deref()?, call.members.as_deref().unwrap_or_default());
                Standing::Static {
                    instance_id: consumers.choose_id(seat, &call.request, joining.subscription, members, now),
                }
            }
        };
        let member_id = if call.is_from_held() { "" } else { &call.request.member_id };
        consumers.admit(Consumer::new(&call.request, joining.subscription, standing, member_id), now)
    }

    /// Whether a leave is for good shows only later: the pod may be about to stop, or the consumer to come back.
    fn leave(&mut self, call: &Call, sender: Option<Key>, now: Time) -> Step {
        let is_classic = call.request.header.api == Api::LeaveGroup;
        match sender.and_then(|key| self.record.consumers.get(key)).filter(|it| it.instance_id().is_some()) {
            Some(_) if !call.is_acknowledged => return Step::Acknowledge,
            Some(consumer) if self.record.stopping => {
                consumer.has_left = true;
                let release = Rewrite { release: true, ..Rewrite::default() };
                return if is_classic { Step::Answer(code::NONE) } else { self.forward(call, sender, release, now) };
            }
            Some(consumer) => {
                let deadline = call.deadline(if consumer.was_cut_off { timing::RECOVERY } else { timing::LEAVE_GRACE });
                if now < deadline {
                    consumer.detach();
                    return Step::Wait(deadline);
                }
            }
            // Another has taken its place; or its join was held, so that no broker knows it.
            None if call.is_acknowledged || (!is_classic && !self.record.go) => return Step::Answer(code::NONE),
            None => {}
        }
        let step = self.forward(call, sender, Rewrite::default(), now);
        sender.and_then(|key| self.record.consumers.remove(key));
        step
    }

    /// What is no known consumer's passes as it is, for the broker to judge.
    fn forward(&mut self, call: &Call, key: Option<Key>, mut rewrite: Rewrite, now: Time) -> Step {
        let kind = call.request.kind;
        if let Some(consumer) = key.and_then(|key| self.record.consumers.get(key)) {
            let classic = if let Kind::Join(joining) = kind { joining.classic } else { None };
            consumer.hear(call.connection, classic.map(|it| it.rebalance_timeout).unwrap_or_default(), now);
            consumer.was_cut_off &= kind != Kind::Heartbeat;
            rewrite.instance_id = consumer.instance_id().map(Into::into);
        }
        let former = call.members.iter().flatten().find(|it| Some(&it.instance_id) == rewrite.instance_id.as_ref());
        self.flights += 1;
        Step::Forward {
            unreleased: former.and_then(|it| it.unreleased.clone()),
            rewrite,
            flight: Flight { consumer: key },
        }
    }
}
