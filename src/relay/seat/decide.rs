//! What becomes of one group request.

use std::time::Duration;

use super::{
    consumers::{ConnectionId, Consumer, Key, MemberKind, Rejoin, Time},
    state::{Flight, Seat, WaitingJoin},
    steering::Leading,
};
use crate::{
    kafka::codec::{Api, Code},
    relay::protocol::{
        declared::Declared,
        group::{Classic, GroupRequest, Joining, Kind, Rewrite, Subscription},
        join::STATIC_SINCE,
        question::SeatMember,
        reply::{HELD_MEMBER, UNASSIGNED_MEMBER},
    },
    sidecar::report::WhyDynamic,
};

/// A join waits unanswered for at most this long, so that it passes the instant that go comes. Clients give up on any
/// request after 30 s.
const LONGEST_HOLD: Duration = Duration::from_secs(20);
/// In a pod that is stopping, a waiting join would delay the app's exit, and an instant answer would have it spin.
const SHORTEST_HOLD: Duration = Duration::from_secs(1);
/// A leave waits this long for the `preStop` hook, which may trail the app's signal.
pub const LEAVE_GRACE: Duration = Duration::from_secs(3);
/// And this long just after the relay has restarted, since some clients recover by leaving, resting and joining anew.
pub const RECOVERY: Duration = Duration::from_secs(15);
/// After so many, a pattern is taken to match no topic.
const MOST_EMPTY_JOINS: u8 = 4;
/// Kafka's default, for the protocols in which only the broker knows it.
const BROKERS_SESSION: Duration = Duration::from_secs(45);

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

/// What to do with a request. After any step but `Answer` and `Forward`, call [`Seat::decide`] again.
#[derive(Debug, PartialEq)]
pub enum Step {
    /// Fill in [`Call::join_version`].
    AskVersion,
    /// Fill in [`Call::members`].
    AskMembers { is_classic: bool },
    /// Tell the app that it has left, and set [`Call::is_acknowledged`].
    Acknowledge,
    /// Wait until this time, or until go, stop or SIGTERM.
    Wait(Time),
    /// Answer the app with this error code. The broker sees nothing.
    Answer(Code),
    Forward {
        /// A member that went without releasing the id, and is to be released first.
        unreleased: Option<String>,
        rewrite: Rewrite,
        /// For the leader's SyncGroup, whose assignments are to be replaced.
        leading: Option<Leading>,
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
        let is_closed = self.record.closed || sender.is_some_and(|(_, has_left)| has_left);
        let sender = sender.map(|(key, _)| key);
        if call.request.kind == Kind::Leave {
            self.held.remove(&call.connection);
        }
        match call.request.kind {
            Kind::Leave if self.terminating || is_closed || call.is_from_held() => Step::Answer(Code::NONE),
            // If only the relay is restarting, an error would cost the consumer its partitions.
            _ if self.terminating => Step::Wait(Time::MAX),
            Kind::Join(Joining { classic: Some(Classic { is_consumer: false, .. }), .. }) => {
                self.forward(call, None, Rewrite::default(), now)
            }
            // This is asked before the join waits, so that go costs no extra round trip.
            Kind::Join(Joining { classic: Some(_), .. }) if self.id.is_some() && call.join_version.is_none() => {
                Step::AskVersion
            }
            Kind::Join(joining) if is_closed || !self.record.go => self.hold(call, joining, now),
            Kind::Join(joining) => self.join(call, joining, sender, now),
            kind if call.is_from_held() => Step::Answer(self.code_for_waiting_member(call, kind)),
            _ if is_closed => Step::Answer(Code::UNKNOWN_MEMBER_ID),
            Kind::Leave => self.leave(call, sender, now),
            _ => self.forward(call, sender, Rewrite::default(), now),
        }
    }

    /// Keeps a join waiting. No error code makes every classic client retry for long, so when the time is up the join
    /// succeeds, in a group that exists only in the relay.
    fn hold(&mut self, call: &Call, Joining { classic, .. }: Joining, now: Time) -> Step {
        let deadline = call.deadline(if self.record.stopping { SHORTEST_HOLD } else { longest_hold(classic) });
        let (group, client_id) = (call.request.group.clone(), call.request.client_id.clone());
        let (declared, until) = (Declared::in_join(&call.request), deadline + session_timeout(classic));
        self.held.insert(call.connection, WaitingJoin { group, client_id, declared, until, is_connected: true });
        match classic {
            _ if now < deadline => Step::Wait(deadline),
            Some(_) => Step::Answer(Code::NONE),
            None => Step::Answer(Code::COORDINATOR_LOAD_IN_PROGRESS),
        }
    }

    /// Answers a member of that group. It rebalances at the first chance, so that the consumer joins and waits again.
    fn code_for_waiting_member(&self, call: &Call, kind: Kind) -> Code {
        match kind {
            Kind::Sync if call.request.member_id == HELD_MEMBER && (!self.record.go || self.record.stopping) => {
                Code::NONE
            }
            Kind::Heartbeat if self.record.stopping => Code::NONE,
            Kind::Sync | Kind::Heartbeat => Code::REBALANCE_IN_PROGRESS,
            _ => Code::UNKNOWN_MEMBER_ID,
        }
    }

    fn join(&mut self, call: &Call, joining: Joining, sender: Option<Key>, now: Time) -> Step {
        let (request, is_classic) = (&call.request, joining.classic.is_some());
        let is_first = sender.is_none() && (!is_classic || request.member_id.is_empty() || call.is_from_held());
        let reason = self.why_dynamic(call);
        let fits =
            |it: &Consumer| it.subscription == joining.subscription && it.instance_id().is_some() == reason.is_none();
        let replaceable = self.record.consumers.replaceable(request, fits, is_classic.then_some(call.connection), now);
        let is_newcomer = is_first && replaceable.is_none();
        if is_newcomer && self.record.stopping && self.id.is_some() {
            return self.hold(call, joining, now);
        }
        // Java's client may join before it has matched its pattern, and the id depends on the topics.
        if is_newcomer && reason.is_none() && !is_classic && joining.subscription == Subscription::default() {
            let tries = self.empty_joins.entry(call.connection).or_default();
            if *tries < MOST_EMPTY_JOINS {
                *tries += 1;
                return Step::Answer(Code::COORDINATOR_LOAD_IN_PROGRESS);
            }
        }
        if reason.is_none() && (is_newcomer || !is_classic) && call.members.is_none() {
            return Step::AskMembers { is_classic };
        }
        self.held.remove(&call.connection);
        let key = if is_first { self.admit(call, joining, replaceable, now) } else { sender };
        let mut rewrite = Rewrite { without_member_id: call.is_from_held(), ..Rewrite::default() };
        if let Some(consumer) = key.and_then(|key| self.record.consumers.get(key)) {
            if consumer.instance_id().is_some() {
                rewrite.join_version = call.join_version.unwrap_or_default();
                rewrite.removes_predecessor = is_first && joining.classic.is_some_and(|it| it.needs_fresh_assignment);
                // Some clients rejoin after any broken connection, and a leader's rejoin would rebalance the group.
                let is_needless = consumer.rejoin == Rejoin::Needless && joining.classic.is_some_and(|it| it.is_eager);
                rewrite.without_member_id |=
                    (consumer.silent_since_restart || is_needless) && consumer.subscription == joining.subscription;
            }
            (consumer.subscription, consumer.session) = (joining.subscription, session_timeout(joining.classic));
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

    fn admit(&mut self, call: &Call, joining: Joining, replaceable: Option<Key>, now: Time) -> Option<Key> {
        let (reason, consumers) = (self.why_dynamic(call), &mut self.record.consumers);
        let kind = match (replaceable.and_then(|key| consumers.remove(key)), reason) {
            (_, Some(reason)) => MemberKind::Dynamic { reason },
            (Some(former), None) => former.kind,
            (None, None) => {
                let (seat, members) = (self.id.as_deref()?, call.members.as_deref().unwrap_or_default());
                MemberKind::Static {
                    instance_id: consumers.choose_id(seat, &call.request, joining.subscription, members, now),
                }
            }
        };
        let member_id = if call.is_from_held() { "" } else { &call.request.member_id };
        consumers.admit(Consumer::new(&call.request, joining.subscription, kind, member_id), now)
    }

    /// Whether a leave is for good shows only later: the pod may be about to stop, or the consumer to come back.
    fn leave(&mut self, call: &Call, sender: Option<Key>, now: Time) -> Step {
        let is_classic = call.request.header.api == Api::LeaveGroup;
        match sender.and_then(|key| self.record.consumers.get(key)).filter(|it| it.instance_id().is_some()) {
            Some(_) if !call.is_acknowledged => return Step::Acknowledge,
            Some(consumer) if self.record.stopping => {
                consumer.close(call.connection, now);
                let release = Rewrite { release: true, ..Rewrite::default() };
                return if is_classic { Step::Answer(Code::NONE) } else { self.forward(call, sender, release, now) };
            }
            Some(consumer) => {
                let deadline = call.deadline(if consumer.silent_since_restart { RECOVERY } else { LEAVE_GRACE });
                if now < deadline {
                    consumer.detach();
                    return Step::Wait(deadline);
                }
            }
            // Another has taken its place; or its join was held, so that no broker knows it.
            None if call.is_acknowledged || (!is_classic && !self.record.go) => return Step::Answer(Code::NONE),
            None => {}
        }
        let step = self.forward(call, sender, Rewrite::default(), now);
        sender.and_then(|key| self.record.consumers.remove(key));
        step
    }

    /// A request from no known consumer passes unchanged, for the broker to judge.
    fn forward(&mut self, call: &Call, key: Option<Key>, mut rewrite: Rewrite, now: Time) -> Step {
        let (kind, mut leading) = (call.request.kind, None);
        if let Some(consumer) = key.and_then(|key| self.record.consumers.get(key)) {
            let classic = if let Kind::Join(joining) = kind { joining.classic } else { None };
            consumer.record_request(call.connection, classic.map(|it| it.rebalance_timeout).unwrap_or_default(), now);
            let is_replaced = consumer.rejoin == Rejoin::Needless && rewrite.without_member_id;
            consumer.rejoin = if is_replaced { Rejoin::Replacing } else { consumer.rejoin.after(kind) };
            consumer.generation = call.request.generation().or(consumer.generation);
            consumer.silent_since_restart &= kind != Kind::Heartbeat;
            // With the instance id, the broker would call the member fenced, which is fatal to some clients.
            let is_void = kind == Kind::Commit && consumer.rejoin == Rejoin::Replacing;
            rewrite.instance_id = if is_void { None } else { consumer.instance_id().map(Into::into) };
            if call.request.header.api == Api::ConsumerGroupHeartbeat {
                rewrite.reply.heartbeat_interval = self.steering.heartbeat_interval(now);
            } else if call.request.group == self.own_group && rewrite.instance_id.is_some() {
                leading = self.steering.steer(&call.request, &mut rewrite);
            }
        }
        let former = call.members.iter().flatten().find(|it| Some(&it.instance_id) == rewrite.instance_id.as_ref());
        self.in_flight += 1;
        Step::Forward {
            unreleased: former.and_then(|it| it.unreleased.clone()),
            rewrite,
            leading,
            flight: Flight { consumer: key },
        }
    }
}

/// How long a join may wait. A client with short group timeouts may give up on a reply as soon.
fn longest_hold(classic: Option<Classic>) -> Duration {
    let client_timeout = classic.map_or(LONGEST_HOLD, |it| it.session_timeout.min(it.rebalance_timeout) * 4 / 5);
    client_timeout.clamp(SHORTEST_HOLD, LONGEST_HOLD)
}

fn session_timeout(classic: Option<Classic>) -> Duration {
    classic.map_or(BROKERS_SESSION, |it| it.session_timeout)
}
