//! What the planner keeps between passes but can do without: losing it only makes the next decisions wait.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::diagnosis::{Diagnosis, OwnChange};
use super::effects::replicas::{ForeignWrite, WorkloadWrites};
use super::facts::FactMemory;
use super::model::{Action, Calls, Outcome, Pod, Since, Size, fresh};
use super::policy::{analysis::Watch, placement::Placer, repair::Backoff};
use super::{report, sizing::Sizing};
use crate::api::{Cause, Phase, Problem, ResetStage, Seat, View};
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
    pub facts: FactMemory,
    pub watch: Watch,
    pub sizing: Sizing,
    pub placer: Placer,
    /// The relays are told to shorten the heartbeat interval.
    pub quick_heartbeats: Since,
    /// A stage of a reset waits for Kafka alone.
    pub reset_waits: Since<ResetStage>,
    pub workload_writes: WorkloadWrites,
    pub diagnosis: Diagnosis,
    /// When commits were last seen to be gone.
    pub commits_vanished: Option<Timestamp>,
}

/// The memory that a plan returns, to be kept once its status is stored.
#[derive(Clone, Debug, Default)]
pub struct Decided {
    pub(super) size: Option<Size>,
    pub(super) overwritten_replicas: Option<ForeignWrite>,
    pub(super) own_change: Option<OwnChange>,
    pub(super) repair_backoff: Option<Backoff>,
}

impl Memory {
    pub fn new(now: Timestamp) -> Self {
        Self { calls: Calls { leading_since: now, last_action: now, ..Calls::default() }, ..Self::default() }
    }

    /// Call this once the plan's status is stored. It also forgets the calls for pods that have lost their seats.
    pub fn keep(&mut self, decided: Decided, seats: &[Seat]) {
        self.decided = decided;
        let has_seat = |pod: &String| seats.iter().any(|seat| seat.pod == *pod);
        self.calls.creations.retain(|pod, _| has_seat(pod));
        self.calls.removed_while_down.retain(|pod, _| has_seat(pod));
        let is_in_use = |volume: &u32| seats.iter().any(|seat| seat.is_in_use() && seat.volume == Some(*volume));
        self.calls.deleted_volumes.retain(|volume| !is_in_use(volume));
        let wants_pod =
            |seat: &Seat| seat.successor.is_some() || matches!(seat.phase, Phase::Pending | Phase::Starting);
        if !seats.iter().any(wants_pod) {
            self.calls.over_quota = None;
        }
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
        self.seen.workload_writes.last_written = Some(replicas);
    }

    /// An edit may have mended a conflict over the workload's replicas, or followed some advice.
    pub fn spec_changed(&mut self) {
        self.seen.workload_writes = WorkloadWrites::default();
        self.seen.diagnosis.forget_measured_advice();
    }

    pub fn rebalances(&self) -> &BTreeMap<Cause, u64> {
        &self.seen.diagnosis.counts
    }

    pub fn partition_figures(&self, snapshot: &Snapshot) -> report::PartitionFigures {
        report::partition_figures(snapshot, &self.seen.facts, &self.seen.diagnosis)
    }

    pub fn view(&self, pods: &[Pod], snapshot: Option<&Snapshot>, problem: Option<&Problem>, now: Timestamp) -> View {
        let Seen { facts, diagnosis, .. } = &self.seen;
        report::view(pods, fresh(snapshot, problem, now), problem, facts, diagnosis, self.decided.size.as_ref())
    }
}
