//! The pod's consumers that have been let into a group, and which of the seat's ids each has.
//!
//! A first join does not say who sends it: a new consumer, one that has forgotten its member id, or a restarted app.
//! So it replaces a consumer with the same subscription that is not known to be active, if there is one.

use std::{collections::BTreeMap, time::Duration};

use serde::{Deserialize, Serialize};

use crate::{
    kafka::codec::Code,
    relay::protocol::{
        declared::Declared,
        group::{GroupRequest, Kind, Subscription},
        question::{self, SeatMember},
        reply::Outcome,
    },
    sidecar::report::{self, ConsumerState, WhyDynamic},
};

/// The requests of any further consumers pass unchanged.
const MOST_CONSUMERS: usize = 256;

/// Nobody reads a closed consumer's partitions, so the relay keeps its place for no longer than this.
const LONGEST_KEPT_ALIVE: Duration = Duration::from_secs(60);

/// The time since the relay started.
pub type Time = Duration;
pub type ConnectionId = u64;
/// Never used twice, so that a late reply cannot be taken for a newer consumer's.
pub type Key = u64;

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Consumers {
    all: BTreeMap<Key, Consumer>,
    last_key: Key,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub enum MemberKind {
    Static { instance_id: String },
    Dynamic { reason: WhyDynamic },
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Consumer {
    pub group: String,
    pub client_id: String,
    pub own_instance_id: Option<String>,
    pub kind: MemberKind,
    pub subscription: Subscription,
    pub session: Duration,
    pub declared: Declared,
    /// Empty until it is known.
    member_id: String,
    /// Set only in a pod that is stopping. In any other, a consumer that leaves is forgotten.
    pub has_left: bool,
    /// The open connections that it has used since a broker last answered it with an error.
    #[serde(skip)]
    connections: Vec<ConnectionId>,
    /// Unless it makes another request first, the broker drops it at this time.
    #[serde(skip)]
    session_ends: Time,
    /// It has sent no heartbeat since the relay restarted.
    #[serde(skip)]
    pub silent_since_restart: bool,
    #[serde(skip)]
    pub rejoin: Rejoin,
    /// Of a classic group, as of its last heartbeat or sync.
    #[serde(skip)]
    pub generation: Option<i32>,
    /// Once it has closed, the connection on which the relay sends its heartbeats, and when it closed.
    #[serde(skip)]
    kept_alive: Option<(ConnectionId, Time)>,
}

/// A commit that queues behind a classic join has the old generation, and fails. Some clients then join again, and a
/// leader's join rebalances the group, during which it commits again.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Rejoin {
    #[default]
    Needed,
    /// The consumer has joined, and has not gone on to sync.
    Joining,
    /// It has committed meanwhile, and no heartbeat can have told it of a further rebalance.
    Needless,
    /// Such a join has passed as from a new process, so a commit behind it has a member id that is void.
    Replacing,
}

impl Rejoin {
    pub fn after(self, request: Kind) -> Self {
        match (self, request) {
            (_, Kind::Join(_)) => Self::Joining,
            (Self::Joining, Kind::Commit) | (Self::Needless, Kind::Commit | Kind::Sync) => Self::Needless,
            (Self::Replacing, Kind::Commit) => Self::Replacing,
            _ => Self::Needed,
        }
    }
}

/// A pod's name is its seat's id followed by `-p…`. An instance id made from that name belongs to the pod, not the seat.
pub fn is_of_seat(seat: &str, instance_id: &str) -> bool {
    let is_suffix = |rest: &str| rest.is_empty() || (rest.starts_with(['-', '_']) && !rest.starts_with("-p"));
    instance_id.strip_prefix(seat).is_some_and(is_suffix)
}

/// The part of a report that a join shows, whether or not it has passed.
pub fn report_of_join(group: &str, client_id: &str, declared: &Declared) -> report::Consumer {
    let Declared { topics, assignors, session_timeout_ms, rebalance_timeout_ms, has_rack } = declared.clone();
    report::Consumer {
        group: group.into(),
        client_id: client_id.into(),
        topics,
        assignors,
        session_timeout_ms,
        rebalance_timeout_ms,
        has_rack,
        ..report::Consumer::default()
    }
}

impl Consumer {
    pub fn new(request: &GroupRequest, subscription: Subscription, kind: MemberKind, member_id: &str) -> Self {
        Self {
            group: request.group.clone(),
            client_id: request.client_id.clone(),
            own_instance_id: request.own_instance_id.clone(),
            kind,
            subscription,
            session: Duration::ZERO,
            declared: Declared::default(),
            member_id: member_id.into(),
            has_left: false,
            connections: Vec::new(),
            session_ends: Time::ZERO,
            silent_since_restart: false,
            rejoin: Rejoin::Needed,
            generation: None,
            kept_alive: None,
        }
    }

    pub fn instance_id(&self) -> Option<&str> {
        match &self.kind {
            MemberKind::Static { instance_id } => Some(instance_id),
            MemberKind::Dynamic { .. } => None,
        }
    }

    pub fn report(&self) -> report::Consumer {
        let (state, reason) = match self.kind {
            MemberKind::Dynamic { reason } => (ConsumerState::Dynamic, Some(reason)),
            MemberKind::Static { .. } if self.has_left => (ConsumerState::Left, None),
            MemberKind::Static { .. } => (ConsumerState::Static, None),
        };
        report::Consumer {
            state,
            reason,
            member_id: (!self.member_id.is_empty()).then(|| self.member_id.clone()),
            instance_id: self.instance_id().map(Into::into),
            own_instance_id: self.own_instance_id.clone(),
            ..report_of_join(&self.group, &self.client_id, &self.declared)
        }
    }

    /// `waiting` is how long the broker may take over the request.
    pub fn record_request(&mut self, connection: ConnectionId, waiting: Duration, now: Time) {
        self.session_ends = now + waiting + self.session;
        if !self.connections.contains(&connection) {
            self.connections.push(connection);
        }
    }

    pub fn close(&mut self, connection: ConnectionId, now: Time) {
        (self.has_left, self.kept_alive) = (true, Some((connection, now)));
    }

    /// The heartbeat that keeps its place in the group while the rest of the app is still closing.
    pub fn stand_in_heartbeat(&self, connection: ConnectionId, now: Time) -> Option<Vec<u8>> {
        self.kept_alive.filter(|(own, since)| *own == connection && now < *since + LONGEST_KEPT_ALIVE)?;
        Some(question::heartbeat(&self.group, self.generation?, &self.member_id, self.instance_id()?))
    }

    /// Forgets its connections, since its next join may come on another one, and with no member id.
    pub fn detach(&mut self) {
        self.connections.clear();
    }

    pub fn record_reply(&mut self, Outcome { code, member_id, .. }: Outcome) {
        match code {
            Code::NONE | Code::MEMBER_ID_REQUIRED if !member_id.is_empty() => {
                (self.member_id, self.silent_since_restart) = (member_id, false);
            }
            Code::NONE | Code::REBALANCE_IN_PROGRESS => {}
            _ => self.detach(),
        }
    }

    pub fn is_gone(&self, now: Time) -> bool {
        !self.has_left && self.connections.is_empty() && now >= self.session_ends
    }

    fn is_active(&self, now: Time) -> bool {
        !self.connections.is_empty() && now < self.session_ends
    }
}

impl Consumers {
    pub fn restore(&mut self) {
        for consumer in self.all.values_mut() {
            (consumer.session_ends, consumer.silent_since_restart) = (consumer.session, true);
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Consumer> {
        self.all.values()
    }

    pub fn get(&mut self, key: Key) -> Option<&mut Consumer> {
        self.all.get_mut(&key)
    }

    pub fn remove(&mut self, key: Key) -> Option<Consumer> {
        self.all.remove(&key)
    }

    pub fn have_all_left(&self) -> bool {
        self.iter().all(|consumer| consumer.has_left)
    }

    pub fn disconnect(&mut self, connection: ConnectionId) {
        self.all.values_mut().for_each(|consumer| consumer.connections.retain(|open| *open != connection));
    }

    fn of_group<'a>(&'a self, group: &'a str) -> impl Iterator<Item = (Key, &'a Consumer)> {
        self.all.iter().filter(move |(_, consumer)| consumer.group == group).map(|(key, consumer)| (*key, consumer))
    }

    /// Whose request it is, and whether that consumer has left. A leave may name a member by the app's own id alone.
    pub fn sender(&self, request: &GroupRequest) -> Option<(Key, bool)> {
        let is_sender = |consumer: &Consumer| match request.member_id.as_str() {
            "" => {
                request.kind == Kind::Leave
                    && request.own_instance_id.is_some()
                    && consumer.own_instance_id == request.own_instance_id
            }
            member_id => consumer.member_id == member_id,
        };
        self.of_group(&request.group).find(|(_, it)| is_sender(it)).map(|(key, it)| (key, it.has_left))
    }

    /// The consumer whose place a first join takes. A classic consumer has its connection to itself, since a join
    /// blocks it, so a first join on `own_connection` is that very consumer's.
    pub fn replaceable(
        &self,
        request: &GroupRequest,
        fits: impl Fn(&Consumer) -> bool,
        own_connection: Option<ConnectionId>,
        now: Time,
    ) -> Option<Key> {
        let is_same = |it: &Consumer| own_connection.is_some_and(|connection| it.connections.contains(&connection));
        let vacant = self.of_group(&request.group).filter(|(_, it)| fits(it) && !it.has_left);
        let vacant = vacant.filter(|(_, it)| is_same(it) || !it.is_active(now));
        let difference = |it: &Consumer| {
            (!is_same(it), it.own_instance_id != request.own_instance_id, it.client_id != request.client_id)
        };
        vacant.min_by_key(|(_, it)| difference(it)).map(|(key, _)| key)
    }

    /// The id for a consumer that takes no other's place here.
    ///
    /// The group's own list comes first, as it holds what the predecessor read in the end: a pattern's topics change
    /// after the id was made from them, and ids from before the relay follow another rule.
    pub fn choose_id(
        &self,
        seat: &str,
        request: &GroupRequest,
        wanted: Subscription,
        members: &[SeatMember],
        now: Time,
    ) -> String {
        let holder = |id: &str| self.of_group(&request.group).map(|(_, it)| it).find(|it| it.instance_id() == Some(id));
        let alike = members.iter().filter(|member| member.subscription == Some(wanted)).map(|it| &it.instance_id);
        let inherited = alike.filter(|id| holder(id).is_none_or(|it| !it.has_left && !it.is_active(now))).min();
        let own = request.own_instance_id.iter().filter(|id| is_of_seat(seat, id)).cloned();
        let mut made = own.chain((0..).map(|order| format!("{seat}-{wanted}-{order}")));
        inherited.cloned().or_else(|| made.find(|id| holder(id).is_none())).unwrap_or_default()
    }

    /// Adds a consumer, in place of any that had its instance id. `None` if there are too many.
    pub fn admit(&mut self, new: Consumer, now: Time) -> Option<Key> {
        let has_its_id = |it: &Consumer| it.group == new.group && it.instance_id().is_some() && it.kind == new.kind;
        self.all.retain(|_, it| !has_its_id(it) && !it.is_gone(now));
        (self.all.len() < MOST_CONSUMERS).then(|| {
            self.last_key += 1;
            self.all.insert(self.last_key, new);
            self.last_key
        })
    }
}
