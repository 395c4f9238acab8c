//! The rollout's state machine: which revision is stable, and how far the template's revision has come.
//!
//! ```text
//! Stable ─> Canary ────┬─> Rolling ─> Watching ─> Stable
//!             └> AllAtOnce ┘
//!
//! Canary, AllAtOnce, Rolling, Watching ─┬──────────────────> Aborted
//!                                       └─> Rechecking ─┬──> Aborted      the stable revision reads what the new could not
//!                                                       └──> Resuming ─> Canary      it cannot read that either
//! ```
//!
//! A change of the template is not an event: reading the status starts the machine over for the new revision.

use crate::api::{Abort, Analysis, Recheck};

#[derive(Clone, Debug, PartialEq)]
pub enum RolloutState {
    /// No revision has proved itself yet.
    First,
    /// The template's revision is stable, and nothing is under way.
    Stable,
    /// One seat tries the template's revision. All other new pods are made from the stable one.
    Canary(Analysis),
    /// No pod of the stable revision is left, after a Recreate or at zero replicas. So every new pod is of the template's
    /// revision, and the stable one is kept only for a rollback.
    AllAtOnce(Analysis),
    /// The template's revision has proved itself, and the other pods follow. An undo or a forced rollout is not analysed.
    Rolling(Option<Analysis>),
    /// Every pod runs the template's revision, which can still be rolled back.
    Watching(Analysis),
    /// Pods of the template's revision fail, but a record may be the cause. The stable revision takes their seats to tell.
    Rechecking(Analysis, Recheck),
    /// The stable revision has failed on the same records, or a lost node was the cause, so the next pass goes on with the template's.
    Resuming(Analysis, Abort),
    /// The template's revision has failed.
    Aborted { stable: Option<String>, abort: Abort },
}

#[derive(Clone, Debug, PartialEq)]
pub enum RolloutEvent {
    TemplateRemoved,
    /// The last pod of the stable revision is gone, or has been told to stop.
    StablePodsGone,
    /// The API server would refuse the template's pods, and none has been made.
    TemplateRefused,
    /// A pod of the template's revision works.
    Proved,
    /// A pod of another revision has a seat.
    OutdatedPodFound,
    /// Every seat has a pod of the template's revision, and the group has settled.
    Completed,
    Analysed(Analysis),
    WatchEnded,
    /// New pods fail, in a way that a record could explain.
    Suspected(Recheck),
    /// The pods of these seats fail too.
    MorePodsFailed(Vec<u32>),
    /// The revision is not to blame. The analysis now lists any records that are.
    Cleared(Analysis),
    Failed(Abort),
}

/// The one function that changes a rollout's state.
pub fn transition(state: RolloutState, event: RolloutEvent) -> RolloutState {
    use RolloutState::*;
    match (state, event) {
        (_, RolloutEvent::TemplateRemoved) => First,
        (Canary(analysis), RolloutEvent::StablePodsGone) => AllAtOnce(analysis),
        (AllAtOnce(analysis), RolloutEvent::TemplateRefused) => Canary(analysis),
        (First, RolloutEvent::Proved) => Stable,
        (Canary(analysis) | AllAtOnce(analysis), RolloutEvent::Proved) => Rolling(Some(analysis)),
        (Stable, RolloutEvent::OutdatedPodFound) => Rolling(None),
        (Watching(analysis), RolloutEvent::OutdatedPodFound) => Rolling(Some(analysis)),
        (Rolling(Some(analysis)), RolloutEvent::Completed) => Watching(analysis),
        (Rolling(None), RolloutEvent::Completed) => Stable,

        (Canary(_), RolloutEvent::Analysed(analysis)) => Canary(analysis),
        (AllAtOnce(_), RolloutEvent::Analysed(analysis)) => AllAtOnce(analysis),
        (Rolling(Some(_)), RolloutEvent::Analysed(analysis)) => Rolling(Some(analysis)),
        (Watching(_), RolloutEvent::Analysed(analysis)) => Watching(analysis),
        (Rolling(_), RolloutEvent::WatchEnded) => Rolling(None),
        (Watching(_), RolloutEvent::WatchEnded) => Stable,

        (
            Canary(analysis) | AllAtOnce(analysis) | Rolling(Some(analysis)) | Watching(analysis),
            RolloutEvent::Suspected(recheck),
        ) => Rechecking(analysis, recheck),
        (
            Canary(analysis)
            | AllAtOnce(analysis)
            | Rolling(Some(analysis))
            | Watching(analysis)
            | Rechecking(analysis, _),
            RolloutEvent::Failed(abort),
        ) => Aborted { stable: Some(analysis.previous_revision), abort },
        (Rechecking(_, recheck), RolloutEvent::Cleared(analysis)) => Resuming(analysis, recheck.failure),
        (Rechecking(analysis, mut recheck), RolloutEvent::MorePodsFailed(seats)) => {
            recheck.failure.seats.extend(seats);
            Rechecking(analysis, recheck)
        }
        (Aborted { stable, mut abort }, RolloutEvent::MorePodsFailed(seats)) => {
            abort.seats.extend(seats);
            Aborted { stable, abort }
        }

        // The event says nothing new in this state.
        (state, _) => state,
    }
}

#[derive(Clone, Debug)]
pub struct Rollout {
    pub state: RolloutState,
    /// Why a Warm rollout of this revision stops holders before their successors are there.
    pub cold_because: Option<String>,
    /// Subscribed topics that stayed unassigned after a forced rebalance. `None` until the group has been seen stable.
    pub unassigned_topics: Option<Vec<String>>,
}

impl Rollout {
    /// The last revision that proved itself. `revision` is the one that this pass works toward.
    pub fn last_proved<'a>(&'a self, revision: Option<&'a str>) -> Option<&'a str> {
        match &self.state {
            RolloutState::First => None,
            RolloutState::Stable | RolloutState::Rolling(_) | RolloutState::Watching(_) => revision,
            RolloutState::Canary(analysis)
            | RolloutState::AllAtOnce(analysis)
            | RolloutState::Rechecking(analysis, _)
            | RolloutState::Resuming(analysis, _) => Some(&analysis.previous_revision),
            RolloutState::Aborted { stable, .. } => stable.as_deref(),
        }
    }

    /// Set while the pods are going to the template's revision, and that can still be rolled back.
    pub fn analysis(&self) -> Option<&Analysis> {
        match &self.state {
            RolloutState::Canary(analysis) | RolloutState::AllAtOnce(analysis) | RolloutState::Watching(analysis) => {
                Some(analysis)
            }
            RolloutState::Rolling(analysis) => analysis.as_ref(),
            _ => None,
        }
    }

    /// The failure for which pods go back to the stable revision, whether or not it is confirmed.
    pub fn failure(&self) -> Option<&Abort> {
        match &self.state {
            RolloutState::Aborted { abort, .. } | RolloutState::Resuming(_, abort) => Some(abort),
            RolloutState::Rechecking(_, recheck) => Some(&recheck.failure),
            _ => None,
        }
    }
}
