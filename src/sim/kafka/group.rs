//! The group's members and their clients, and what is the same under both protocols.

pub use super::log::ClientId;
use super::log::{Log, Partitions};
use super::reading::{Health, Hindrances, Reading};
use super::steered::{Rewrite, Steered};
use crate::group::names::{Assignor, Protocol};
use crate::sim::time::{Beat, Millis, SECOND};

pub const SESSION: Millis = 45 * SECOND;
/// KIP-848: the least time between two assignments.
const ASSIGNMENT_INTERVAL: Millis = SECOND;

/// The three ways in which a group can rebalance.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
pub enum Flavour {
    Eager,
    Cooperative,
    Kip848,
}

impl Flavour {
    pub fn protocol(self) -> Protocol {
        if self == Self::Kip848 { Protocol::Consumer } else { Protocol::Classic }
    }

    pub fn assignor(self) -> Assignor {
        match self {
            Self::Eager => Assignor::Range,
            Self::Cooperative => Assignor::CooperativeSticky,
            Self::Kip848 => Assignor::Uniform,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Settings {
    pub instance: Option<String>,
    pub name: String,
    pub host: String,
    pub assignor: Assignor,
    pub subscription: Partitions,
    pub reading: Reading,
}

/// What the broker hears from a client that closes.
#[derive(Clone, Copy)]
pub enum Leave {
    ForGood,
    /// KIP-848: the member stays, and its instance id is free for the next process.
    Releases,
    Silently,
}

pub struct Client {
    pub settings: Settings,
    pub connected: Millis,
    pub alive: bool,
    /// When it ceased to be alive.
    pub ended: Millis,
    pub cut_off: bool,
    /// What it believes that it may read.
    pub owned: Partitions,
    pub ever_owned: Partitions,
    pub has_joined: bool,
    pub has_committed: bool,
    pub health: Health,
    pub steered: Steered,
    /// When it was first given a record, and when it hung or crashed on one.
    pub first_record: Option<Millis>,
    pub broke: Option<Millis>,
    /// The rest of its last fetch: the indices of partitions, and the offsets to read them to.
    pub(super) fetched: Vec<(usize, f64)>,
    /// What it owned when the group last advanced.
    pub(super) owned_before: Partitions,
    pub(super) member: Option<u32>,
    pub(super) heartbeat: Beat,
    pub(super) next_heartbeat: Option<Millis>,
}

impl Client {
    pub fn member_serial(&self) -> Option<u32> {
        self.member
    }

    pub fn is_blocked(&self) -> bool {
        matches!(self.health, Health::BlockedSince(_) | Health::TimedOut)
    }

    pub(super) fn sends_heartbeats(&self) -> bool {
        self.alive && !self.cut_off && self.health != Health::TimedOut
    }
}

pub struct Member {
    pub serial: u32,
    /// The client that was given this member id.
    pub client: ClientId,
    /// The client whose name and host the broker shows.
    pub(super) shown_as: ClientId,
    pub assigned: Partitions,
    /// KIP-848: it has closed, and its instance id is free.
    pub released: bool,
    /// KIP-848: what it should have, and the assignment that it has caught up with.
    pub(super) target: Partitions,
    pub(super) epoch: u32,
    /// Classic: it waits for the rebalance under way, and has reported owning these.
    pub(super) rejoined: Option<Partitions>,
    pub(super) expires: Option<Millis>,
}

impl Member {
    pub fn id(&self) -> String {
        Self::id_of(self.serial)
    }

    pub fn id_of(serial: u32) -> String {
        format!("member-{serial}")
    }

    pub fn has_id(serial: u32, id: &str) -> bool {
        id.strip_prefix("member-").and_then(|number| number.parse().ok()) == Some(serial)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stage {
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
    /// The clients that are alive.
    pub(super) live: Vec<ClientId>,
    pub members: Vec<Member>,
    /// Classic generations, or KIP-848 assignments.
    pub rebalances: u32,
    /// Clients that have met a fatal error, for their processes to act on.
    pub failed: Vec<(ClientId, &'static str)>,
    pub down: bool,
    /// Classic: from the last member's join until all have their assignments.
    pub sync_takes: Millis,
    pub hindrances: Hindrances,
    /// The time that partitions have had no reader, summed over them.
    pub unowned_time: Millis,
    /// What a leader's relay makes of its placement. A test may break it.
    pub rewrite: Rewrite,
    /// Partitions that the last classic generation gave to nobody, although they have a subscriber and no owner.
    pub left_out: Partitions,
    pub(super) stage: Stage,
    pub(super) assigned_at: Millis,
    pub(super) serial: u32,
    pub(super) now: Millis,
}

impl Kafka {
    pub fn new(protocol: Protocol, log: Log) -> Self {
        Self {
            protocol,
            log,
            clients: Vec::new(),
            live: Vec::new(),
            members: Vec::new(),
            sync_takes: 40,
            rebalances: 0,
            failed: Vec::new(),
            down: false,
            hindrances: Hindrances::default(),
            unowned_time: 0,
            rewrite: crate::relay::seat::assign::assign,
            left_out: Partitions::NONE,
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
            connected: self.now,
            alive: true,
            ended: Millis::MAX,
            cut_off: false,
            owned: Partitions::NONE,
            ever_owned: Partitions::NONE,
            has_joined: false,
            has_committed: false,
            health: Health::Working,
            steered: Steered::default(),
            first_record: None,
            broke: None,
            fetched: Vec::new(),
            owned_before: Partitions::NONE,
            member: None,
            heartbeat: Beat { origin: self.now, period },
            next_heartbeat: Some(self.now + 20),
        });
        self.live.push(self.clients.len() - 1);
        self.clients.len() - 1
    }

    /// A clean close commits. A dynamic member leaves, and a static one stays for its successor.
    pub fn close(&mut self, client: ClientId) {
        let leave = match self.protocol {
            _ if self.clients[client].settings.instance.is_none() => Leave::ForGood,
            Protocol::Consumer => Leave::Releases,
            _ => Leave::Silently,
        };
        self.close_with(client, leave);
    }

    pub fn close_with(&mut self, client: ClientId, leave: Leave) {
        if let Some(at) = self.heard_member(client) {
            self.give_up(client, self.clients[client].owned);
            match leave {
                Leave::ForGood => self.expel(at),
                Leave::Releases => self.members[at].released = true,
                Leave::Silently => {}
            }
        }
        self.kill(client);
    }

    pub fn kill(&mut self, client: ClientId) {
        self.fall_silent(client);
        self.live.retain(|live| *live != client);
        let client = &mut self.clients[client];
        (client.alive, client.owned, client.ended) = (false, Partitions::NONE, client.ended.min(self.now));
    }

    pub fn set_cut_off(&mut self, client: ClientId, cut_off: bool) {
        self.fall_silent(client);
        self.clients[client].cut_off = cut_off;
        if let Some(at) = self.heard_member(client) {
            self.members[at].expires = None;
        }
        self.schedule_heartbeats();
    }

    /// A coordinator that loads a group starts its sessions afresh.
    pub fn set_down(&mut self, down: bool) {
        self.down = down;
        for member in &mut self.members {
            let client = &self.clients[member.client];
            member.expires = (!client.sends_heartbeats()).then_some(self.now + SESSION);
        }
        self.schedule_heartbeats();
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
            self.schedule_heartbeats();
        }
    }

    pub fn member_of(&self, client: ClientId) -> Option<usize> {
        let serial = self.clients[client].member?;
        self.members.iter().position(|member| member.serial == serial)
    }

    pub fn settings_of(&self, member: &Member) -> &Settings {
        &self.clients[member.client].settings
    }

    /// Gives the client a new member id: in the place of `same_instance_at`, or as a further member.
    pub(super) fn admit(&mut self, client: ClientId, same_instance_at: Option<usize>) -> usize {
        self.serial += 1;
        let (serial, none) = (self.serial, Partitions::NONE);
        let joiner = &mut self.clients[client];
        (joiner.member, joiner.has_joined, joiner.owned) = (Some(serial), true, none);
        self.schedule_heartbeats();
        let (released, rejoined, expires) = (false, None, None);
        if let Some(at) = same_instance_at {
            self.members[at] = Member { serial, client, released, rejoined, expires, ..self.members[at] };
            return at;
        }
        let (shown_as, assigned, target, epoch) = (client, none, none, 0);
        self.members.push(Member { serial, client, shown_as, assigned, released, target, epoch, rejoined, expires });
        self.begin_rebalance();
        self.members.len() - 1
    }

    pub(super) fn expel(&mut self, at: usize) {
        self.members.remove(at);
        self.begin_rebalance();
    }

    pub(super) fn begin_rebalance(&mut self) {
        self.stage = match (self.stage, self.protocol) {
            _ if self.members.is_empty() => Stage::AtRest,
            (Stage::Gathering(until), _) => Stage::Gathering(until),
            (_, Protocol::Classic) => Stage::Gathering(self.now),
            _ => Stage::Gathering(self.assigned_at + ASSIGNMENT_INTERVAL),
        };
        self.schedule_heartbeats();
    }

    pub(super) fn fail(&mut self, client: ClientId, error: &'static str) {
        self.kill(client);
        self.failed.push((client, error));
    }

    fn heard_member(&self, client: ClientId) -> Option<usize> {
        if self.is_heard(client) { self.member_of(client) } else { None }
    }

    pub(super) fn is_heard(&self, client: ClientId) -> bool {
        !self.down && self.clients[client].sends_heartbeats()
    }

    /// The session runs from the last heartbeat.
    pub(super) fn fall_silent(&mut self, client: ClientId) {
        if let Some(at) = self.member_of(client) {
            self.members[at].expires.get_or_insert(self.clients[client].heartbeat.last(self.now) + SESSION);
        }
    }

    pub(super) fn schedule_heartbeats(&mut self) {
        for id in &self.live {
            let client = &mut self.clients[*id];
            client.next_heartbeat.get_or_insert(client.steered.next_heartbeat(client.heartbeat, self.now));
        }
    }
}
