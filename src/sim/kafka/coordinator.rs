//! The group through time: sessions that end, and heartbeats.

use super::group::{Client, ClientId, Kafka, Member, Stage};
use super::log::Partitions;
use crate::group::names::Protocol;
use crate::sim::time::Millis;

impl Kafka {
    pub fn next_due(&self) -> Option<Millis> {
        if self.down {
            return None;
        }
        let heartbeats = self.live.iter().filter_map(|client| self.clients[*client].next_heartbeat);
        let expiries = self.members.iter().filter(|member| member.rejoined.is_none()).filter_map(|it| it.expires);
        let stage = match self.stage {
            Stage::Gathering(at) => Some(at).filter(|at| *at > self.now),
            Stage::Syncing(at) => Some(at),
            Stage::AtRest => None,
        };
        heartbeats.chain(expiries).chain(stage).min().map(|due| due.max(self.now))
    }

    /// Call it at every [`Self::next_due`], and before anything else that is done at `now`.
    pub fn advance(&mut self, now: Millis) {
        self.read_until(now);
        if self.down {
            return;
        }
        self.time_out_blocked_clients();
        let has_expired = |member: &Member| member.rejoined.is_none() && member.expires.is_some_and(|at| at <= now);
        while let Some(at) = self.members.iter().position(has_expired) {
            self.expel(at);
        }
        let is_due = |client: &ClientId| self.clients[*client].next_heartbeat.is_some_and(|at| at <= now);
        for client in self.live.iter().copied().filter(is_due).collect::<Vec<_>>() {
            self.clients[client].next_heartbeat = None;
            if self.is_heard(client) {
                self.heartbeat(client);
            }
        }
        if self.protocol == Protocol::Classic {
            self.continue_rebalance();
        }
        for at in 0..self.members.len() {
            let id = self.members[at].client;
            let client = &mut self.clients[id];
            client.ever_owned = client.ever_owned | client.owned;
            let lost = std::mem::replace(&mut client.owned_before, client.owned) - client.owned;
            if lost != Partitions::NONE {
                self.give_up(id, lost);
            }
        }
    }

    fn heartbeat(&mut self, client: ClientId) {
        if self.clients[client].is_blocked() {
            return;
        }
        let Client { member, settings, .. } = &self.clients[client];
        let same_instance = |other: &Member| self.settings_of(other).instance == settings.instance;
        let same_instance_at =
            if settings.instance.is_some() { self.members.iter().position(same_instance) } else { None };
        match (self.member_of(client), self.protocol) {
            (None, _) if member.is_some() && same_instance_at.is_some() => self.fail(client, "FENCED_INSTANCE_ID"),
            (None, Protocol::Classic) => self.join_classic(client, same_instance_at),
            (None, _) => self.join_kip848(client, same_instance_at),
            (Some(at), Protocol::Classic) => self.rejoin(at),
            (Some(at), _) => self.reconcile(at),
        }
    }
}
