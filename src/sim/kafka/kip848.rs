//! KIP-848: the broker computes a target, and each member moves toward it at its own heartbeats.

use super::group::{ClientId, Kafka, Stage};
use super::log::Partitions;

impl Kafka {
    pub(super) fn join_kip848(&mut self, client: ClientId, same_instance_at: Option<usize>) {
        let earlier = same_instance_at.map(|at| &self.members[at]);
        if earlier.is_some_and(|earlier| !earlier.released) {
            return self.fail(client, "UNRELEASED_INSTANCE_ID");
        }
        let wanted = |client: ClientId| {
            let settings = &self.clients[client].settings;
            (settings.subscription, settings.assignor)
        };
        let changed = earlier.is_some_and(|earlier| wanted(earlier.client) != wanted(client));
        let at = self.admit(client, same_instance_at);
        self.members[at].shown_as = client;
        if changed {
            self.begin_rebalance();
        }
        self.reconcile(at);
    }

    pub(super) fn reconcile(&mut self, at: usize) {
        // A member that was released while it lived finds its epoch fenced, and joins again.
        self.members[at].released = false;
        if matches!(self.stage, Stage::Gathering(until) if until <= self.now) {
            self.compute_targets();
        }
        let taken: Partitions = self.members.iter().map(|member| member.assigned).collect();
        let member = &mut self.members[at];
        let assigned = member.target - (taken - member.assigned);
        let moved = assigned != member.assigned;
        (member.assigned, member.epoch, self.clients[member.client].owned) = (assigned, self.rebalances, assigned);
        if moved || self.stage != Stage::AtRest {
            self.schedule_heartbeats();
        }
    }

    fn compute_targets(&mut self) {
        let before: Vec<_> = self.members.iter().map(|member| member.target).collect();
        let targets = self.assign(&before);
        self.members.iter_mut().zip(targets).for_each(|(member, target)| member.target = target);
        self.rebalances += 1;
        (self.stage, self.assigned_at) = (Stage::AtRest, self.now);
        self.schedule_heartbeats();
    }
}
