//! A start, a time of edits and faults, a calm, and perhaps one more change that nothing disturbs.

use super::state::{CONVERGES_WITHIN, Stage};
use crate::sim::time::{Millis, SECOND};
use crate::sim::{checks::Invariant, trace::trace, world::World};

const STAYS_FOR: Millis = 15 * SECOND;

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
                Stage::Storm(now + self.pause())
            }
            Stage::Storm(at) if at <= now => self.disturb(),
            // Allowed: the faults may have made a good revision look bad.
            Stage::Calm { deadline, .. } if self.resource.abort().is_some() && !self.resource.was_retried() => {
                self.retry();
                Stage::Calm { deadline: deadline.max(now + CONVERGES_WITHIN), converged: None }
            }
            // Allowed: where nothing says which pod is broken, the operator stops none on a guess. It reports a stall.
            Stage::Calm { deadline, .. } if now > deadline && self.asks_for_force() => {
                self.force();
                Stage::Calm { deadline: now + CONVERGES_WITHIN, converged: None }
            }
            Stage::Starting(deadline) | Stage::Calm { deadline, .. } if now > deadline => {
                let what = self.unfinished().unwrap_or("the group does not stay at rest");
                self.checks.fail(Invariant::Converges, what.into());
                Stage::Ended
            }
            Stage::Calm { deadline, converged } => {
                let converged = self.unfinished().is_none().then(|| converged.unwrap_or(now));
                match converged {
                    Some(since) if now - since >= STAYS_FOR => self.follow_calm(),
                    _ => Stage::Calm { deadline, converged },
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
            return Stage::Storm(now + self.pause());
        }
        if now < script.troubled_until {
            return Stage::Storm(script.troubled_until);
        }
        trace!(now, "the faults have ended");
        self.operator.troubles.dies_after_calls = None;
        self.mend();
        Stage::Calm { deadline: now + CONVERGES_WITHIN, converged: None }
    }

    fn pause(&mut self) -> Millis {
        let longest = self.script.chance.pick(&[SECOND, 3 * SECOND, 10 * SECOND, 10 * SECOND, 40 * SECOND]);
        self.script.chance.within(1..=longest)
    }

    fn follow_calm(&mut self) -> Stage {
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
        Stage::Calm { deadline: self.now + CONVERGES_WITHIN, converged: None }
    }

    fn delete(&mut self) {
        trace!(self.now, "user: deletes the resource");
        self.resource.deleted = true;
        self.resource.version += 1;
        (0..self.cluster.pods.len()).for_each(|id| self.cluster.delete(id));
    }
}
