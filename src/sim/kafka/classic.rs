//! The classic protocol: everyone rejoins, and then everyone is told the result.

use super::group::{ClientId, Kafka, SESSION, Stage};
use super::log::Partitions;
use crate::group::names::Assignor;
use crate::sim::time::{Millis, SECOND};

/// Only an empty group waits for further members.
const INITIAL_DELAY: Millis = 3 * SECOND;
/// A cooperative member takes this long to give up partitions, and meanwhile the group looks stable.
const REVOCATION: Millis = 300;

impl Kafka {
    pub(super) fn join_classic(&mut self, client: ClientId, same_instance_at: Option<usize>) {
        let assignor = self.clients[client].settings.assignor;
        // INCONSISTENT_GROUP_PROTOCOL, even against its own earlier entry. It tries again when the group changes.
        if self.members.iter().any(|member| self.settings_of(member).assignor != assignor) {
            self.clients[client].owned = Partitions::NONE;
            return;
        }
        if self.members.is_empty() {
            self.stage = Stage::Gathering(self.now + INITIAL_DELAY);
        }
        let at = self.admit(client, same_instance_at);
        if self.stage == Stage::AtRest {
            // A static member that returns gets the old assignment, whatever it now subscribes to.
            self.clients[client].owned = self.members[at].assigned;
        } else {
            self.begin_rebalance();
            self.rejoin(at);
        }
    }

    pub(super) fn rejoin(&mut self, at: usize) {
        let (client, assigned) = (&self.clients[self.members[at].client], self.members[at].assigned);
        let (has_revoked, cooperative) = (client.owned != assigned, is_cooperative(client.settings.assignor));
        let was_asked = std::mem::take(&mut self.clients[self.members[at].client].steered.must_rejoin);
        if was_asked || (self.stage == Stage::AtRest && has_revoked) {
            self.begin_rebalance();
        }
        let member = &mut self.members[at];
        let client = &mut self.clients[member.client];
        if matches!(self.stage, Stage::Gathering(_)) {
            client.owned = if cooperative { client.owned & assigned } else { Partitions::NONE };
            member.rejoined = Some(client.owned);
            client.steered.had_placement_at_join = client.steered.placement.is_some();
        }
    }

    pub(super) fn continue_rebalance(&mut self) {
        let all_have_rejoined = self.members.iter().all(|member| member.rejoined.is_some());
        match self.stage {
            Stage::Gathering(until) if until <= self.now && all_have_rejoined => self.end_joining(),
            Stage::Syncing(at) if at <= self.now => self.sync(),
            _ => {}
        }
    }

    fn end_joining(&mut self) {
        let owned: Vec<_> = self.members.iter_mut().filter_map(|member| member.rejoined.take()).collect();
        let all_owned: Partitions = owned.iter().copied().collect();
        // What another member still owns goes to nobody in this round.
        let proposed: Vec<_> =
            self.assign(&owned).into_iter().zip(&owned).map(|(target, own)| target - (all_owned - *own)).collect();
        let targets = self.placed_by_leader(&proposed, &owned).unwrap_or(proposed);
        let subscribed: Partitions = self.members.iter().map(|member| self.settings_of(member).subscription).collect();
        self.left_out = (subscribed & self.log.all()) - all_owned - self.isolated() - targets.iter().copied().collect();
        for (member, target) in self.members.iter_mut().zip(targets) {
            member.target = target;
            member.expires = member.expires.map(|_| self.now + SESSION);
        }
        self.rebalances += 1;
        self.stage = Stage::Syncing(self.now + self.sync_takes);
    }

    fn sync(&mut self) {
        self.stage = Stage::AtRest;
        for member in &mut self.members {
            member.assigned = member.target;
            let client = &mut self.clients[member.client];
            if client.sends_heartbeats() {
                client.owned = client.owned | member.assigned;
                // Its heartbeats start afresh, so it hears of a second round only a whole interval later.
                (client.heartbeat.origin, client.next_heartbeat) = (self.now, None);
            }
            if client.owned != member.assigned {
                client.next_heartbeat = Some(self.now + REVOCATION);
            }
        }
    }
}

pub(super) fn is_cooperative(assignor: Assignor) -> bool {
    assignor == Assignor::CooperativeSticky
}
