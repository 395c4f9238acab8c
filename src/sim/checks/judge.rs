//! When each check is made.

use super::decision::{Decision, Ground};
use super::{batches, canary, dead_members, ids, nodes, ownership, record::Verdict, sizes, stops};
use crate::plan::{Action, Plan};
use crate::{api::Status, sim::world::World};

impl World {
    pub fn judge_plan(&self, stored: &Status, plan: &Plan) -> Verdict {
        if !self.checks.are_on {
            return Verdict::default();
        }
        let decision = Decision::new(self, stored, plan);
        let checks =
            [ids::judge, stops::judge, dead_members::judge, batches::judge, sizes::judge, canary::judge, nodes::judge];
        let for_revision = |id| (decision.resource.app.revision.clone(), id);
        let rolled = decision.stops.iter().filter(|(_, ground)| *ground == Ground::Rollout(None));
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
        let judgement = ids::check(self)
            .and_then(|()| dead_members::check(self, &mut waits))
            .and_then(|()| sizes::check(self, &mut waits))
            .and_then(|()| nodes::check(self, &mut waits));
        self.checks.waits = waits;
        self.checks.record(judgement);
    }
}
