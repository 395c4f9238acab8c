//! What the planner keeps between passes but can do without: losing it only makes the next decisions wait.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::diagnosis::{Diagnosis, Intent};
use super::membership::{Count, Sightings, partitions::Excuses};
use super::model::{Action, Calls, Outcome, Pod, Size, Steady, fresh};
use super::policy::{analysis::Watch, overstay::HoldEndTimes, repair::Backoff};
use super::{effects::replicas::Foreign, effects::workload::Writes, report, sizing::Sizing};
use crate::api::{Cause, Phase, Problem, Seat, View};
use crate::group::snapshot::Snapshot;

/// A plan adds to what has been seen, which stays true whatever becomes of the plan. It changes nothing else here.
#[derive(Debug, Default)]
pub struct Memory {
    pub(super) seen: Seen,
    pub(super) decided: Decided,
    pub(super) calls: Calls,
}

#[derive(Debug, Default)]
pub struct Seen {
    pub sightings: Sightings,
    pub excuses: Excuses,
    pub watch: Watch,
    pub vanished_commits: report::VanishedCommits,
    pub shape: Steady<Count>,
    /// A topic awaits a rebalance.
    pub unassigned: Steady<()>,
    pub hold_ends: HoldEndTimes,
    pub sizing: Sizing,
    pub workload_writes: Writes,
    pub diagnosis: Diagnosis,
}

/// The memory that a plan returns, to be kept once its status is stored.
#[derive(Clone, Debug, Default)]
pub struct Decided {
    pub(super) size: Option<Size>,
    pub(super) overwritten_replicas: Option<Foreign>,
    pub(super) intent: Option<Intent>,
    pub(super) repair_backoff: Option<Backoff>,
}

impl Memory {
    pub fn new(now: Timestamp) -> Self {
        Self { calls: Calls { leading_since: now, last_action: now, ..Calls::default() }, ..Self::default() }
    }

    pub fn keep(&mut self, decided: Decided, seats: &[Seat]) {
        self.decided = decided;
        let is_seated = |pod: &String| seats.iter().any(|seat| seat.pod == *pod);
        self.calls.creations.retain(|pod, _| is_seated(pod));
        self.calls.cleared_crashes.retain(|pod, _| is_seated(pod));
        let wants_pod =
            |seat: &Seat| seat.successor.is_some() || matches!(seat.phase, Phase::Pending | Phase::Starting);
        self.calls
            .deleted_volumes
            .retain(|volume| !seats.iter().any(|seat| seat.is_in_use() && seat.volume == Some(*volume)));
        self.calls.over_quota.take_if(|_| !seats.iter().any(wants_pod));
    }

    pub fn record(&mut self, action: &Action, outcome: &Outcome, now: Timestamp) {
        self.calls.record(action, outcome, now);
        self.seen.diagnosis.record(action, outcome);
    }

    /// If so, the next pod is tried as a dry run first, so that an API server in trouble costs no further seat.
    pub fn creation_is_failing(&self) -> bool {
        self.calls.failed_creation.is_some()
    }

    pub fn rescaled(&mut self, replicas: u32) {
        self.seen.workload_writes.standing = Some(replicas);
    }

    /// The user's word to try again.
    pub fn spec_changed(&mut self) {
        self.seen.workload_writes = Writes::default();
        self.seen.diagnosis.forget_measured_advice();
    }

    pub fn rebalances(&self) -> &BTreeMap<Cause, u64> {
        &self.seen.diagnosis.counts
    }

    pub fn view(&self, pods: &[Pod], snapshot: Option<&Snapshot>, problem: Option<&Problem>, now: Timestamp) -> View {
        let Seen { sizing, diagnosis, .. } = &self.seen;
        report::view(pods, fresh(snapshot, problem, now), problem, &sizing.meter, diagnosis, self.decided.size.as_ref())
    }
}
