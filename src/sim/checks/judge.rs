//! When each check is made, and where the group must come to rest once the faults have ended.

use super::decision::{Decision, StopReason};
use super::{batches, canary, dead_members, nodes, ownership, record::Verdict, sizes, stops};
use crate::plan::{Action, Plan};
use crate::sim::{cluster::pod::Process, kafka::log::Partitions};
use crate::{api::Status, sim::world::World};

impl World {
    /// Status says that the group is as the spec asks.
    pub fn says_done(&self) -> bool {
        let status = &self.resource.status;
        let is = |kind: &str, value: &str| status.condition(kind).is_some_and(|condition| condition.status == value);
        status.observed_generation == self.resource.group.metadata.generation
            && is("Ready", "True")
            && is("Reconciling", "False")
    }

    /// What still keeps the group from being as the spec says.
    pub fn unfinished(&self) -> Option<&'static str> {
        let (resource, kafka) = (&self.resource, &self.kafka);
        let app = &resource.app;
        let wanted = if resource.deleted { 0 } else { resource.spec().replicas.unwrap_or(u32::MAX) as usize };
        let pods = || self.cluster.pods.iter().filter(|pod| !pod.object.gone || pod.process.is_some());
        let topics = Partitions::of_topics(app.topics) & kafka.log.all();
        let is_live = |member: &crate::sim::kafka::Member| kafka.clients[member.client].alive;
        Some(if !resource.deleted && !self.says_done() {
            "status does not say that it is done"
        } else if pods().count() != wanted {
            "the number of pods is not spec.replicas"
        } else if !pods().all(|pod| pod.app.revision == app.revision && pod.process == Some(Process::Consuming)) {
            "not every pod consumes with the present revision"
        } else if kafka.members.len() != wanted * app.threads || !kafka.members.iter().all(is_live) {
            "the group's members are not those of the pods"
        } else if wanted > 0 && kafka.being_read() & topics != topics {
            "not every partition is being read"
        } else {
            return None;
        })
    }

    pub fn judge_plan(&self, stored: &Status, plan: &Plan) -> Verdict {
        if !self.checks.are_on {
            return Verdict::default();
        }
        let decision = Decision::new(self, stored, plan);
        let checks = [
            ownership::judge,
            stops::judge,
            dead_members::judge,
            batches::judge,
            sizes::judge,
            canary::judge,
            nodes::judge,
        ];
        let for_revision = |id| (decision.resource.app.revision.clone(), id);
        let rolled = decision.stops.iter().filter(|(_, reason)| *reason == StopReason::Rollout(None));
        Verdict {
            rolled: rolled.map(|(id, _)| for_revision(*id)).collect(),
            violation: checks.iter().find_map(|check| check(&decision).err()),
            stopped: decision.stops.iter().map(|(id, _)| *id).collect(),
            resize: sizes::step(&decision),
            failed: canary::newly_failed(self).map(for_revision).collect(),
        }
    }

    /// Call it just before the action takes effect.
    pub fn check_effect(&mut self, action: &Action, heard: bool) {
        self.checks.record(ownership::check_action(self, action));
        // Allowed: the operator cannot know when a call that it has given up on takes effect.
        if heard {
            self.checks.last_action = self.now;
        }
    }

    pub fn check_replicas_write(&mut self) {
        self.checks.record(ownership::check_replicas_write(self));
    }

    pub fn check_state(&mut self) {
        if !self.checks.are_on {
            return;
        }
        if self.checks.stable_since.0 != self.resource.status.good_revision {
            // The plan that rebuilds lost status may already have replaced pods that were down.
            if self.checks.stable_since.0.is_some() {
                self.checks.failed.clear();
            }
            self.checks.stable_since = (self.resource.status.good_revision.clone(), self.cluster.pods.len());
        }
        let mut waits = std::mem::take(&mut self.checks.waits);
        std::mem::swap(&mut waits.before, &mut waits.now);
        waits.now.clear();
        let judgement = ownership::check(self)
            .and_then(|()| dead_members::check(self, &mut waits))
            .and_then(|()| sizes::check(self, &mut waits))
            .and_then(|()| nodes::check(self, &mut waits));
        self.checks.waits = waits;
        self.checks.record(judgement);
    }
}
