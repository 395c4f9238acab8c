//! What this leader's own calls did.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::action::Action;
use super::deadlines::{RETRY_REMOVAL, passed};
use crate::group::snapshot::Snapshot;

#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    Done,
    /// It was not made, because its precondition no longer holds.
    Dropped,
    /// It certainly had no effect.
    Refused(Refusal, String),
    /// It may have had its effect, or may yet.
    Failed(String),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Refusal {
    /// A rate limit or a webhook that is down, which is no fault of the template.
    NotNow,
    Quota,
    Template,
}

impl Outcome {
    pub fn error(&self) -> Option<&str> {
        if let Self::Refused(_, error) | Self::Failed(error) = self { Some(error) } else { None }
    }
}

#[derive(Debug, Default)]
pub struct Calls {
    pub leading_since: Timestamp,
    /// A snapshot from before this may not show what the last action did.
    pub last_action: Timestamp,
    /// When and why the broker last refused to remove or release a member.
    pub failed_removal: Option<(Timestamp, String)>,
    /// Why the latest attempt to make a pod failed.
    pub failed_creation: Option<String>,
    /// Since when every such attempt has met a full quota.
    pub over_quota: Option<Timestamp>,
    /// By pod name: the attempts that did not succeed.
    pub creations: BTreeMap<String, Outcome>,
    /// By pod name: its restarts, and the time, when its members were first removed because it was down.
    pub removed_while_down: BTreeMap<String, (u32, Timestamp)>,
    /// By group, where `None` is the resource's own: the latest attempt to commit.
    pub commits: BTreeMap<Option<String>, (Timestamp, Outcome)>,
    /// For which placement a relay was last asked to start a rebalance, and when.
    pub rebalance: Option<(String, Timestamp)>,
    /// The numbers whose claims have been deleted, until a pod has them again.
    pub deleted_volumes: BTreeSet<u32>,
    pub failed_claim_deletion: Option<Timestamp>,
}

impl Calls {
    pub fn record(&mut self, action: &Action, outcome: &Outcome, now: Timestamp) {
        match (action, outcome) {
            (Action::Commit { group, .. }, _) => drop(self.commits.insert(group.clone(), (now, outcome.clone()))),
            (Action::DeleteClaims { volumes }, Outcome::Done) => self.deleted_volumes.extend(volumes),
            (Action::DeleteClaims { .. }, _) => self.failed_claim_deletion = Some(now),
            _ => self.record_change_of_group(action, outcome, now),
        }
    }

    fn record_change_of_group(&mut self, action: &Action, outcome: &Outcome, now: Timestamp) {
        self.last_action = now;
        match action {
            Action::Create { pod, .. } => {
                self.failed_creation = outcome.error().map(Into::into);
                let is_full = matches!(outcome, Outcome::Refused(Refusal::Quota, _));
                self.over_quota = is_full.then(|| self.over_quota.unwrap_or(now));
                self.creations.extend(outcome.error().map(|_| (pod.clone(), outcome.clone())));
            }
            Action::Release { .. } | Action::Remove { .. } if *outcome != Outcome::Dropped => {
                self.failed_removal = outcome.error().map(|error| (now, error.into()));
            }
            Action::Rebalance { placement, .. } => self.rebalance = Some((placement.clone(), now)),
            _ => return,
        }
        let (Action::Remove { failing_pods, .. }, Outcome::Done) = (action, outcome) else { return };
        for failing_pod in failing_pods {
            let cleared = self.removed_while_down.entry(failing_pod.pod.clone()).or_insert((failing_pod.restarts, now));
            *cleared = if cleared.0 == failing_pod.restarts { *cleared } else { (failing_pod.restarts, now) };
        }
    }

    /// Whether members may be removed because of what this snapshot shows.
    pub fn may_remove(&self, snapshot: &Snapshot, now: Timestamp) -> bool {
        let backing_off = self.failed_removal.as_ref().is_some_and(|(at, _)| !passed(*at, RETRY_REMOVAL, now));
        snapshot.started > self.last_action && !backing_off
    }
}
