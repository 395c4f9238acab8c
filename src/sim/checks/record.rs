//! What the checks have found, and what they remember of a run.

use std::fmt;

use crate::sim::cluster::pod::PodId;
use crate::sim::time::{Millis, SECOND};

/// The longest that the operator may take to notice something and act on it: an idle interval, and a little more.
pub const REACTION: Millis = 12 * SECOND;

/// In the order of `docs/architecture.md`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Guarantee {
    OneHolder = 1,
    SuccessorFirst,
    NoWaitOnTheDead,
    SettledBatches,
    OneStepResize,
    UnknownIsNotZero,
    OnlyItsOwn,
    NoNeedlessRestart,
    CanaryFirst,
    OneOwner,
    Converges,
    /// An undisturbed rollout or resize causes no more rebalances than it must.
    FewRebalances,
    /// An evicted holder works until its successor is there, and no longer than one is on its way.
    HeldForSuccessor,
}

#[derive(Clone, Debug)]
pub struct Violation {
    pub guarantee: Guarantee,
    pub what: String,
}

pub type Judgement = Result<(), Violation>;

macro_rules! require {
    ($holds:expr, $guarantee:ident, $($what:tt)+) => {
        if !$holds {
            let guarantee = $crate::sim::checks::record::Guarantee::$guarantee;
            return Err($crate::sim::checks::record::Violation { guarantee, what: format!($($what)+) });
        }
    };
}
pub(super) use require;

/// The pods that one resize made or stopped.
#[derive(Clone)]
pub enum Step {
    Grew(Vec<String>),
    Shrank(Vec<String>),
}

/// What the checks make of one plan.
#[derive(Default)]
pub struct Verdict {
    pub(super) violation: Option<Violation>,
    pub(super) stopped: Vec<PodId>,
    pub(super) rolled: Vec<(String, PodId)>,
    pub(super) resize: Option<Step>,
    pub(super) failed: Vec<(String, PodId)>,
}

#[derive(Default)]
pub struct Checks {
    /// The benchmarks leave them off, since they take most of a run's time.
    pub are_on: bool,
    pub violation: Option<Violation>,
    /// A stop is judged once. Later plans only repeat it.
    pub(super) stopped: Vec<PodId>,
    /// Holders that were stopped for a revision.
    pub(super) rolled: Vec<(String, PodId)>,
    /// Pods that the operator had reason to take for down while a revision awaited its proof.
    pub(super) failed: Vec<(String, PodId)>,
    /// The pods whose creation this leader knows to have been refused.
    pub refused: Vec<String>,
    /// When a quota last refused one.
    pub over_quota: Option<Millis>,
    /// The pod that an undisturbed drain has evicted.
    pub drained: Option<PodId>,
    /// When an undisturbed change began: the rebalances, the resizes and the revisions so far.
    pub(super) undisturbed: Option<(u32, usize, usize)>,
    pub(super) resizes: Vec<Step>,
    pub(super) status_lost: Millis,
    /// The stable revision, and how many pods had been made when it became that.
    pub(super) stable_since: (Option<String>, usize),
    /// When an action last took effect while the operator waited for it.
    pub(super) last_action: Millis,
    pub(super) waits: Waits,
}

/// What the operator has yet to do, and since when, as of the last step and of this one.
#[derive(Default)]
pub struct Waits {
    pub(super) before: Vec<(Wait, Millis)>,
    pub(super) now: Vec<(Wait, Millis)>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Wait {
    Removal(usize),
    Release(usize),
    Resize(u32),
    Go(PodId),
    Replacement,
    LostNode(PodId),
}

impl Waits {
    /// How long this has been waiting to be done without a break, counting from `able` at the earliest.
    pub(super) fn lasted(&mut self, wait: Wait, now: Millis, able: Millis) -> Millis {
        let since = self.before.iter().find(|(known, _)| *known == wait).map_or(now, |(_, since)| *since);
        self.now.push((wait, since));
        now - since.max(able)
    }
}

impl Checks {
    pub fn commit(&mut self, verdict: &Verdict) {
        self.violation = self.violation.take().or(verdict.violation.clone());
        self.stopped.extend(&verdict.stopped);
        self.rolled.extend_from_slice(&verdict.rolled);
        self.failed.extend_from_slice(&verdict.failed);
        self.resizes.extend(verdict.resize.clone());
    }

    /// Allowed: once status is lost, the operator cannot know which pods belong to one batch or resize, or how long a
    /// seat has waited.
    pub fn status_is_lost(&mut self, now: Millis) {
        self.status_lost = now;
        self.rolled.clear();
        self.resizes.clear();
    }

    pub fn fail(&mut self, guarantee: Guarantee, what: String) {
        self.record(Err(Violation { guarantee, what }));
    }

    pub(super) fn record(&mut self, judgement: Judgement) {
        if let Err(violation) = judgement {
            self.violation.get_or_insert(violation);
        }
    }
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.guarantee {
            Guarantee::Converges => write!(f, "no convergence: {}", self.what),
            Guarantee::FewRebalances => write!(f, "too many rebalances: {}", self.what),
            Guarantee::HeldForSuccessor => write!(f, "a wrong hold: {}", self.what),
            guarantee => write!(f, "guarantee {} ({guarantee:?}): {}", guarantee as u8, self.what),
        }
    }
}
