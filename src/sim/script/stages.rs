//! The stages of a run: the group starts, meets edits and faults, recovers, and perhaps makes one more undisturbed
//! change.

use super::state::{CONVERGES_WITHIN, Stage};
use crate::sim::time::{Millis, SECOND, timestamp};
use crate::sim::{checks::Guarantee, trace::trace, world::World};

/// A group counts as recovered once it has been at rest for this long.
const STAYS_FOR: Millis = 15 * SECOND;
/// A user takes this long to react to an abort. A retry that comes at once would meet the same failed pods.
const RETRIES_AFTER: Millis = 30 * SECOND;

impl World {
    pub fn advance_script(&mut self) {
        let now = self.now;
        while let Some(repair) = self.script.repairs.take_due(now) {
            self.repair(repair);
        }
        self.script.stage = match self.script.stage {
            Stage::Starting(_) if self.resource.status.good_revision.is_some() && self.unfinished().is_none() => {
                // Most faults should meet a rollout.
                if self.script.chance.percent(70) {
                    self.deploy_something();
                }
                Stage::Faults(now + self.pause())
            }
            Stage::Faults(at) if at <= now => self.disturb(),
            // Allowed: the operator cannot know that it was the faults that made a good revision fail, so the user
            // retries once.
            Stage::Recovery { deadline, .. } if self.resource.abort().is_some() && !self.resource.was_retried() => {
                if self.resource.abort().is_some_and(|abort| abort.at <= timestamp(now - RETRIES_AFTER)) {
                    self.retry();
                }
                Stage::Recovery { deadline: deadline.max(now + CONVERGES_WITHIN), converged: None }
            }
            // Allowed: if the operator cannot know which pod is broken, it reports a stall, and the user forces the
            // rollout.
            Stage::Recovery { deadline, .. } if now > deadline && self.asks_for_force() => {
                self.force();
                Stage::Recovery { deadline: now + CONVERGES_WITHIN, converged: None }
            }
            Stage::Starting(deadline) | Stage::Recovery { deadline, .. } if now > deadline => {
                let what = self.unfinished().unwrap_or("the group does not stay at rest");
                self.checks.fail(Guarantee::Converges, what.into());
                Stage::Ended
            }
            Stage::Recovery { deadline, converged } => {
                let converged = self.unfinished().is_none().then(|| converged.unwrap_or(now));
                match converged {
                    Some(since) if now - since >= STAYS_FOR => self.after_recovery(),
                    _ => Stage::Recovery { deadline, converged },
                }
            }
            stage => stage,
        };
    }

    fn asks_for_force(&self) -> bool {
        let is_stalled = self.resource.status.condition("Stalled").is_some_and(|stalled| stalled.status == "True");
        is_stalled && self.hides_broken_pod() && !self.resource.is_forced()
    }

    fn disturb(&mut self) -> Stage {
        let (now, script) = (self.now, &mut self.script);
        if script.disturbances_left > 0 {
            script.disturbances_left -= 1;
            if script.chance.percent(script.edit_share) {
                self.edit()
            } else {
                self.inject_fault()
            }
            return Stage::Faults(now + self.pause());
        }
        if now < script.troubled_until {
            return Stage::Faults(script.troubled_until);
        }
        trace!(now, "the faults have ended");
        self.operator.troubles.dies_after_calls = None;
        self.fix_template();
        Stage::Recovery { deadline: now + CONVERGES_WITHIN, converged: None }
    }

    fn pause(&mut self) -> Millis {
        let longest = self.script.chance.pick(&[SECOND, 3 * SECOND, 10 * SECOND, 10 * SECOND, 40 * SECOND]);
        self.script.chance.within(1..=longest)
    }

    fn after_recovery(&mut self) -> Stage {
        self.judge_drain();
        if self.judge_rebalances() || self.resource.deleted || !self.operator.leading {
            return Stage::Ended;
        }
        match self.script.chance.within(0..=9) {
            0..=1 => self.delete(),
            2..=4 => {
                self.count_rebalances();
                self.roll_or_resize();
            }
            5..=6 if self.variant.hooks && self.resource.app.is_static() => {
                self.count_rebalances();
                self.checks.drained = self.script.chance.any(self.cluster.present().map(|(id, _)| id));
                trace!(self.now, "user: drains a node");
                self.checks.drained.into_iter().for_each(|id| self.cluster.evict(id));
            }
            _ => return Stage::Ended,
        }
        Stage::Recovery { deadline: self.now + CONVERGES_WITHIN, converged: None }
    }

    fn delete(&mut self) {
        trace!(self.now, "user: deletes the resource");
        self.resource.deleted = true;
        self.resource.version += 1;
        (0..self.cluster.pods.len()).for_each(|id| self.cluster.delete(id));
    }
}
