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
//! A change of the template is not an event: [`Rollout::from_status`] starts the machine over for the new revision.

use super::model::Observation;
use crate::api::{Abort, Analysis, Recheck, RolloutState, RolloutStatus};

/// Messages quote the scheduler, whose text has no bound.
const LONGEST_QUOTE: usize = 500;

#[derive(Clone, Debug, PartialEq)]
pub enum State {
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
    /// The stable revision has failed on the same records, so the next pass goes on with the template's.
    Resuming(Analysis, Abort),
    /// The template's revision has failed.
    Aborted { stable: Option<String>, abort: Abort },
}

#[derive(Clone, Debug, PartialEq)]
pub enum Event {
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
    /// The revision is not to blame. The analysis now lists the records that are.
    Cleared(Analysis),
    Failed(Abort),
}

/// The one function that changes a rollout's state.
pub fn transition(state: State, event: Event) -> State {
    use State::*;
    match (state, event) {
        (_, Event::TemplateRemoved) => First,
        (Canary(analysis), Event::StablePodsGone) => AllAtOnce(analysis),
        (AllAtOnce(analysis), Event::TemplateRefused) => Canary(analysis),
        (First, Event::Proved) => Stable,
        (Canary(analysis) | AllAtOnce(analysis), Event::Proved) => Rolling(Some(analysis)),
        (Stable, Event::OutdatedPodFound) => Rolling(None),
        (Watching(analysis), Event::OutdatedPodFound) => Rolling(Some(analysis)),
        (Rolling(Some(analysis)), Event::Completed) => Watching(analysis),
        (Rolling(None), Event::Completed) => Stable,

        (Canary(_), Event::Analysed(analysis)) => Canary(analysis),
        (AllAtOnce(_), Event::Analysed(analysis)) => AllAtOnce(analysis),
        (Rolling(Some(_)), Event::Analysed(analysis)) => Rolling(Some(analysis)),
        (Watching(_), Event::Analysed(analysis)) => Watching(analysis),
        (Rolling(_), Event::WatchEnded) => Rolling(None),
        (Watching(_), Event::WatchEnded) => Stable,

        (
            Canary(analysis) | AllAtOnce(analysis) | Rolling(Some(analysis)) | Watching(analysis),
            Event::Suspected(recheck),
        ) => Rechecking(analysis, recheck),
        (
            Canary(analysis)
            | AllAtOnce(analysis)
            | Rolling(Some(analysis))
            | Watching(analysis)
            | Rechecking(analysis, _),
            Event::Failed(abort),
        ) => Aborted { stable: Some(analysis.previous_revision), abort },
        (Rechecking(_, recheck), Event::Cleared(analysis)) => Resuming(analysis, recheck.failure),
        (Rechecking(analysis, mut recheck), Event::MorePodsFailed(seats)) => {
            recheck.failure.seats.extend(seats);
            Rechecking(analysis, recheck)
        }
        (Aborted { stable, mut abort }, Event::MorePodsFailed(seats)) => {
            abort.seats.extend(seats);
            Aborted { stable, abort }
        }

        // The event says nothing new in this state.
        (state, _) => state,
    }
}

#[derive(Clone, Debug)]
pub struct Rollout {
    pub state: State,
    /// Why a Warm rollout of this revision stops holders before their successors are there.
    pub cold_because: Option<String>,
    /// Subscribed topics that stayed unassigned after a forced rebalance. `None` until the group has been seen stable.
    pub unassigned_topics: Option<Vec<String>>,
}

impl Rollout {
    /// `stable` is the last revision that proved itself.
    pub fn from_status(observation: &Observation, stable: Option<String>) -> Self {
        let (stored, revision) = (observation.status.rollout.as_deref(), observation.revision);
        let same = stored.filter(|stored| Some(&*stored.revision) == revision);
        let analysis = same.and_then(|it| it.analysis.clone()).filter(|it| Some(&*it.previous_revision) != revision);
        let recheck = stored.and_then(|it| it.analysis.clone().zip(it.recheck.clone()));
        let state = match (observation.abort, stable) {
            (Some(abort), stable) => match recheck {
                Some((analysis, recheck)) if stable.as_deref() == revision => State::Rechecking(analysis, recheck),
                _ => State::Aborted { stable, abort: abort.clone() },
            },
            // Release 0.1.0 stored no stable revision during a Recreate.
            (None, None) => analysis.map_or(State::First, State::AllAtOnce),
            (None, Some(stable)) if Some(&*stable) != revision => {
                let analysis = analysis.unwrap_or(Analysis { previous_revision: stable, ..Analysis::default() });
                if stored.is_some_and(|it| it.all_at_once) {
                    State::AllAtOnce(analysis)
                } else {
                    State::Canary(analysis)
                }
            }
            (None, Some(_)) if stored.is_some() && same.is_none_or(|it| it.state != RolloutState::Stable) => {
                State::Rolling(analysis)
            }
            (None, Some(_)) => analysis.map_or(State::Stable, State::Watching),
        };
        // Another revision gets another try at both.
        let cold_because = same.and_then(|it| it.cold_because.clone());
        let unassigned_topics = stored.and_then(|it| it.unassigned_topics.clone());
        let unassigned_topics = unassigned_topics.map(|topics| if same.is_some() { topics } else { Vec::new() });
        Self { state, cold_because, unassigned_topics }
    }

    /// `revision` is the one that this pass worked toward. `is_recreating` while old pods remain that cannot share the group.
    pub fn to_status(&self, revision: &str, is_recreating: bool) -> RolloutStatus {
        let (state, analysis) = match &self.state {
            State::Aborted { .. } => (RolloutState::Aborted, None),
            State::Rechecking(analysis, _) => (RolloutState::Rechecking, Some(analysis)),
            State::Resuming(analysis, _) => (RolloutState::Canary, Some(analysis)),
            _ if is_recreating => (RolloutState::Recreating, self.analysis()),
            State::Canary(analysis) | State::AllAtOnce(analysis) => (RolloutState::Canary, Some(analysis)),
            State::Rolling(analysis) => (RolloutState::Rolling, analysis.as_ref()),
            State::First | State::Stable | State::Watching(_) => (RolloutState::Stable, self.analysis()),
        };
        RolloutStatus {
            revision: if let State::Resuming(_, cleared) = &self.state { &cleared.revision } else { revision }.into(),
            state,
            all_at_once: matches!(self.state, State::AllAtOnce(_)),
            unassigned_topics: self.unassigned_topics.clone(),
            cold_because: self.cold_because.as_ref().map(|why| why.chars().take(LONGEST_QUOTE).collect()),
            analysis: analysis.cloned(),
            recheck: if let State::Rechecking(_, recheck) = &self.state { Some(recheck.clone()) } else { None },
            abort: if let State::Aborted { abort, .. } = &self.state { Some(abort.clone()) } else { None },
        }
    }

    /// The last revision that proved itself. `revision` is the one that this pass works toward.
    pub fn last_proved<'a>(&'a self, revision: Option<&'a str>) -> Option<&'a str> {
        match &self.state {
            State::First => None,
            State::Stable | State::Rolling(_) | State::Watching(_) => revision,
            State::Canary(analysis)
            | State::AllAtOnce(analysis)
            | State::Rechecking(analysis, _)
            | State::Resuming(analysis, _) => Some(&analysis.previous_revision),
            State::Aborted { stable, .. } => stable.as_deref(),
        }
    }

    /// Set while the pods are going to the template's revision, and that can still be rolled back.
    pub fn analysis(&self) -> Option<&Analysis> {
        match &self.state {
            State::Canary(analysis) | State::AllAtOnce(analysis) | State::Watching(analysis) => Some(analysis),
            State::Rolling(analysis) => analysis.as_ref(),
            _ => None,
        }
    }

    /// The failure for which pods go back to the stable revision, whether or not it is confirmed.
    pub fn failure(&self) -> Option<&Abort> {
        match &self.state {
            State::Aborted { abort, .. } | State::Resuming(_, abort) => Some(abort),
            State::Rechecking(_, recheck) => Some(&recheck.failure),
            _ => None,
        }
    }
}
