//! The nine invariants, held against what is really so in the simulated world.
//!
//! A plan is judged when it is made, an action when it takes effect, and the world after every step. No check asks the
//! planner what it thinks. Where the operator cannot know the truth, a check looks at what has reached it: the pod
//! objects that its watch delivered, and the readings that it took. Each such allowance is marked "Allowed".

mod batches;
mod canary;
mod convergence;
mod dead_members;
mod decision;
mod ids;
mod ownership;
mod sizes;
mod stops;

use std::fmt;

use self::decision::Decision;
use super::{
    cluster::pod::PodId,
    time::{Millis, SECOND},
    world::World,
};
use crate::{
    api::Status,
    plan::{Action, Plan},
};

/// For the operator to notice something and act on it, at its slowest pace: an idle tick, and a little more.
const REACTION: Millis = 12 * SECOND;

/// In the order of `docs/architecture.md`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Invariant {
    OneHolder = 1,
    SuccessorFirst,
    NoWaitOnTheDead,
    SettledBatches,
    OneStepResize,
    UnknownIsNotZero,
    OnlyItsOwn,
    NoNeedlessRestart,
    CanaryFirst,
    Converges,
}

#[derive(Clone, Debug)]
pub struct Violation {
    pub invariant: Invariant,
    pub what: String,
}

type Judgement = Result<(), Violation>;

macro_rules! require {
    ($holds:expr, $invariant:ident, $($what:tt)+) => {
        if !$holds {
            let invariant = $crate::sim::checks::Invariant::$invariant;
            return Err($crate::sim::checks::Violation { invariant, what: format!($($what)+) });
        }
    };
}
use require;

/// What the checks make of one plan.
pub struct Verdict {
    judgement: Judgement,
    stopped: Vec<PodId>,
    resize: Option<sizes::Step>,
    failed: Vec<PodId>,
}

#[derive(Default)]
pub struct Checks {
    pub violation: Option<Violation>,
    /// A stop is judged once. Later plans only repeat it.
    stopped: Vec<PodId>,
    /// Pods that the operator has had reason to take for down.
    failed: Vec<PodId>,
    resizes: Vec<sizes::Step>,
    /// Revisions that were the good one when status was lost.
    forgotten: Vec<String>,
    status_lost: Millis,
    /// The good revision, and how many pods had been made when it became that.
    good_since: (Option<String>, usize),
    /// When an action last took effect while the operator waited for it.
    last_action: Millis,
    waits: Waits,
}

/// Things that are owed, and since when.
#[derive(Default)]
struct Waits {
    before: Vec<(Wait, Millis)>,
    now: Vec<(Wait, Millis)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Wait {
    Removal(usize),
    Release(usize),
    Resize(u32),
    Go(PodId),
    Replacement,
}

impl Waits {
    /// How long it has been owed in every step, counting from `able` at the earliest.
    fn lasted(&mut self, wait: Wait, now: Millis, able: Millis) -> Millis {
        let since = self.before.iter().find(|(known, _)| *known == wait).map_or(now, |(_, since)| *since);
        self.now.push((wait, since));
        now - since.max(able)
    }
}

impl Checks {
    pub fn commit(&mut self, verdict: &Verdict) {
        self.record(verdict.judgement.clone());
        self.stopped.extend(&verdict.stopped);
        self.failed.extend(&verdict.failed);
        self.resizes.extend(verdict.resize.clone());
    }

    /// Allowed: with status goes the knowledge of which pods belong to one resize, and of how long a seat has waited.
    pub fn status_is_lost(&mut self, good_revision: Option<String>, now: Millis) {
        self.status_lost = now;
        self.forgotten.extend(good_revision);
        self.resizes.clear();
    }

    pub fn fail(&mut self, invariant: Invariant, what: String) {
        self.record(Err(Violation { invariant, what }));
    }

    fn record(&mut self, judgement: Judgement) {
        if let Err(violation) = judgement {
            self.violation.get_or_insert(violation);
        }
    }
}

impl World {
    pub fn judge_plan(&self, stored: &Status, plan: &Plan) -> Verdict {
        let decision = Decision::new(self, stored, plan);
        let checks = [stops::judge, dead_members::judge, batches::judge, sizes::judge, canary::judge];
        Verdict {
            judgement: checks.iter().try_for_each(|check| check(&decision)),
            stopped: decision.stops.iter().map(|(id, _)| *id).collect(),
            resize: sizes::step(&decision),
            failed: canary::newly_failed(self).collect(),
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
        if self.checks.good_since.0 != self.resource.status.good_revision {
            self.checks.good_since = (self.resource.status.good_revision.clone(), self.cluster.pods.len());
        }
        let mut waits = std::mem::take(&mut self.checks.waits);
        std::mem::swap(&mut waits.before, &mut waits.now);
        waits.now.clear();
        let judgement = ids::check(self)
            .and_then(|()| dead_members::check(self, &mut waits))
            .and_then(|()| sizes::check(self, &mut waits));
        self.checks.waits = waits;
        self.checks.record(judgement);
    }
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.invariant {
            Invariant::Converges => write!(f, "no convergence: {}", self.what),
            invariant => write!(f, "invariant {} ({invariant:?}): {}", invariant as u8, self.what),
        }
    }
}
