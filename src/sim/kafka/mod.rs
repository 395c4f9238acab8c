//! One consumer group: its coordinator, and the client library in each of its consumers.
//!
//! A heartbeat is an event only when the coordinator has news for it, so a group at rest costs nothing.

mod assign;
mod classic;
mod describe;
mod kip848;
pub mod log;

use self::log::{Log, Partitions};
use super::time::{Beat, Millis, SECOND};
use crate::group::names::{Assignor, Protocol};

pub const SESSION: Millis = 45 * SECOND;
const COMMIT_EVERY: Millis = 2 * SECOND;

pub type ClientId = usize;

#[derive(Clone, Debug)]
pub struct Settings {
    pub instance: Option<String>,
    pub name: String,
    pub host: String,
    pub assignor: Assignor,
    pub subscription: Partitions,
    /// Whether it gets through its records.
    pub works: bool,
}

pub struct Client {
    pub settings: Settings,
    pub alive: bool,
    /// When it ceased to be alive.
    pub ended: Millis,
    pub cut_off: bool,
    /// What it believes that it may read.
    pub owned: Partitions,
    pub ever_owned: Partitions,
    pub has_joined: bool,
    pub has_committed: bool,
    member: Option<u32>,
    heartbeat: Beat,
    next_heartbeat: Option<Millis>,
}

pub struct Member {
    pub serial: u32,
    /// The one that was given this member id.
    pub client: ClientId,
    /// Whose name and host the broker shows.
    shown_as: ClientId,
    pub assigned: Partitions,
    /// KIP-848: it has closed, and its instance id is free.
    pub released: bool,
    /// KIP-848: what it should have, and the assignment that it has caught up with.
    target: Partitions,
    epoch: u32,
    /// Classic: it waits for the rebalance under way, and has reported owning these.
    rejoined: Option<Partitions>,
    expires: Option<Millis>,
}

impl Member {
    pub fn id(&self) -> String {
        format!("member-{}", self.serial)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Stage {
    AtRest,
    /// The members have changed. No assignment is made before this time.
    Gathering(Millis),
    /// Classic: the assignment reaches the members at this time.
    Syncing(Millis),
}

pub struct Kafka {
    pub protocol: Protocol,
    pub log: Log,
    pub clients: Vec<Client>,
    pub members: Vec<Member>,
    /// Classic generations, or KIP-848 assignments.
    pub rebalances: u32,
    /// Clients that have met a fatal error, for their processes to act on.
    pub failed: Vec<(ClientId, &'static str)>,
    pub down: bool,
    stage: Stage,
    assigned_at: Millis,
    serial: u32,
    now: Millis,
}

impl Kafka {
    pub fn new(protocol: Protocol, log: Log) -> Self {
        Self {
            protocol,
            log,
            clients: Vec::new(),
            members: Vec::new(),
            rebalances: 0,
            failed: Vec::new(),
            down: false,
            stage: Stage::AtRest,
            assigned_at: -SECOND,
            serial: 0,
            now: 0,
        }
    }

    pub fn connect(&mut self, settings: Settings) -> ClientId {
        let period = if self.protocol == Protocol::Classic { 3 * SECOND } else { 5 * SECOND };
        self.clients.push(Client {
            settings,
            alive: true,
            ended: Millis::MAX,
            cut_off: false,
            owned: Partitions::NONE,
            ever_owned: Partitions::NONE,
            has_joined: false,
            has_committed: false,
            member: None,
            heartbeat: Beat { origin: self.now, period },
            next_heartbeat: Some(self.now + 20),
        });
        self.clients.len() - 1
    }

    /// A clean close commits. Only a dynamic member leaves.
    pub fn close(&mut self, client: ClientId) {
        if let Some(at) = self.member_of(client).filter(|_| self.is_heard(client)) {
            self.commit(at, self.now);
            if self.clients[client].settings.instance.is_none() {
                self.expel(at);
            } else {
                self.members[at].released = self.protocol == Protocol::Consumer;
            }
        }
        self.kill(client);
    }

    pub fn kill(&mut self, client: ClientId) {
        self.fall_silent(client);
        let client = &mut self.clients[client];
        (client.alive, client.owned, client.ended) = (false, Partitions::NONE, client.ended.min(self.now));
    }

    pub fn set_cut_off(&mut self, client: ClientId, cut_off: bool) {
        self.fall_silent(client);
        self.clients[client].cut_off = cut_off;
        if let Some(at) = self.member_of(client).filter(|_| self.is_heard(client)) {
            self.members[at].expires = None;
        }
        self.spread_news();
    }

    /// A coordinator that loads a group starts its sessions afresh.
    pub fn set_down(&mut self, down: bool) {
        self.down = down;
        for member in &mut self.members {
            let client = &self.clients[member.client];
            member.expires = (!client.alive || client.cut_off).then_some(self.now + SESSION);
        }
        self.spread_news();
    }

    /// LeaveGroup. A member id that has gone, or has been replaced, is passed over.
    pub fn remove<'a>(&mut self, ids: impl IntoIterator<Item = &'a str>) {
        for id in ids {
            if let Some(at) = self.members.iter().position(|member| member.id() == id) {
                self.expel(at);
            }
        }
    }

    /// The heartbeat of a KIP-848 member that closes, sent in its name.
    pub fn release(&mut self, id: &str) {
        let has_epochs = self.protocol == Protocol::Consumer;
        if let Some(member) = self.members.iter_mut().find(|member| has_epochs && member.id() == id) {
            member.released = true;
            self.spread_news();
        }
    }

    pub fn next_due(&self) -> Option<Millis> {
        let heartbeats = self.clients.iter().filter_map(|client| client.next_heartbeat);
        let expiries = self.members.iter().filter(|member| member.rejoined.is_none()).filter_map(|it| it.expires);
        let stage = match self.stage {
            Stage::Gathering(at) => Some(at).filter(|at| *at > self.now),
            Stage::Syncing(at) => Some(at),
            Stage::AtRest => None,
        };
        heartbeats.chain(expiries).chain(stage).min().filter(|_| !self.down).map(|due| due.max(self.now))
    }

    /// Call it at every [`Self::next_due`], and before anything else that is done at `now`.
    pub fn advance(&mut self, now: Millis) {
        let before = std::mem::replace(&mut self.now, now);
        if self.down {
            return;
        }
        for at in 0..self.members.len() {
            let origin = self.clients[self.members[at].client].heartbeat.origin;
            let due = Beat { origin, period: COMMIT_EVERY }.last(now);
            if due > before {
                self.commit(at, due);
            }
        }
        let has_expired = |member: &Member| member.rejoined.is_none() && member.expires.is_some_and(|at| at <= now);
        while let Some(at) = self.members.iter().position(has_expired) {
            self.expel(at);
        }
        for client in 0..self.clients.len() {
            if self.clients[client].next_heartbeat.take_if(|at| *at <= now).is_some() && self.is_heard(client) {
                self.heartbeat(client);
            }
        }
        if self.protocol == Protocol::Classic {
            self.continue_rebalance();
        }
        self.clients.iter_mut().for_each(|client| client.ever_owned = client.ever_owned | client.owned);
    }

    pub fn member_of(&self, client: ClientId) -> Option<usize> {
        self.members.iter().position(|member| Some(member.serial) == self.clients[client].member)
    }

    pub fn settings_of(&self, member: &Member) -> &Settings {
        &self.clients[member.client].settings
    }

    fn heartbeat(&mut self, client: ClientId) {
        let Client { member, settings, .. } = &self.clients[client];
        let same_instance = |other: &Member| self.settings_of(other).instance == settings.instance;
        let namesake = self.members.iter().position(same_instance).filter(|_| settings.instance.is_some());
        match (self.member_of(client), self.protocol) {
            (None, _) if member.is_some() && namesake.is_some() => self.fail(client, "FENCED_INSTANCE_ID"),
            (None, Protocol::Classic) => self.join_classic(client, namesake),
            (None, Protocol::Consumer) => self.join_kip848(client, namesake),
            (Some(at), Protocol::Classic) => self.rejoin(at),
            (Some(at), Protocol::Consumer) => self.reconcile(at),
        }
    }

    /// Gives the client a new member id: in the place of `namesake`, or as a further member.
    fn admit(&mut self, client: ClientId, namesake: Option<usize>) -> usize {
        self.serial += 1;
        let (serial, none) = (self.serial, Partitions::NONE);
        let joiner = &mut self.clients[client];
        (joiner.member, joiner.has_joined, joiner.owned) = (Some(serial), true, none);
        self.spread_news();
        let (released, rejoined, expires) = (false, None, None);
        if let Some(at) = namesake {
            self.members[at] = Member { serial, client, released, rejoined, expires, ..self.members[at] };
            return at;
        }
        let (shown_as, assigned, target, epoch) = (client, none, none, 0);
        self.members.push(Member { serial, client, shown_as, assigned, released, target, epoch, rejoined, expires });
        self.begin_rebalance();
        self.members.len() - 1
    }

    fn expel(&mut self, at: usize) {
        self.members.remove(at);
        self.begin_rebalance();
    }

    fn begin_rebalance(&mut self) {
        self.stage = match (self.stage, self.protocol) {
            _ if self.members.is_empty() => Stage::AtRest,
            (Stage::Gathering(until), _) => Stage::Gathering(until),
            (_, Protocol::Classic) => Stage::Gathering(self.now),
            (_, Protocol::Consumer) => Stage::Gathering(self.assigned_at + kip848::ASSIGNMENT_INTERVAL),
        };
        self.spread_news();
    }

    fn fail(&mut self, client: ClientId, error: &'static str) {
        self.kill(client);
        self.failed.push((client, error));
    }

    fn commit(&mut self, member: usize, at: Millis) {
        let Member { client, assigned, released, .. } = self.members[member];
        let heard = self.is_heard(client);
        let client = &mut self.clients[client];
        if heard && !released && client.settings.works {
            client.has_committed |= self.log.commit(client.owned & assigned, at);
        }
    }

    fn is_heard(&self, client: ClientId) -> bool {
        !self.down && self.clients[client].alive && !self.clients[client].cut_off
    }

    /// The session runs from the last heartbeat.
    fn fall_silent(&mut self, client: ClientId) {
        if let Some(at) = self.member_of(client) {
            self.members[at].expires.get_or_insert(self.clients[client].heartbeat.last(self.now) + SESSION);
        }
    }

    fn spread_news(&mut self) {
        for client in self.clients.iter_mut().filter(|client| client.alive) {
            client.next_heartbeat.get_or_insert(client.heartbeat.next(self.now));
        }
    }
}
