//! What the planner keeps between passes but can do without: losing it only makes the next decisions wait.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::{
    diagnosis::Diagnosis,
    effects::{replicas::Overwritten, workload::Writes},
    membership::{Commits, Sightings},
    model::{Calls, Pod, Refusal, Size, Steady},
    policy::{strays::Turn, unassigned::Unassigned},
    report,
    sizing::Sizing,
};
use crate::{
    api::{Cause, Problem, View},
    group::reading::Reading,
};

#[derive(Debug, Default)]
pub struct Memory {
    pub(super) calls: Calls,
    pub(super) sightings: Sightings,
    pub(super) commits: Commits,
    pub(super) overwritten_replicas: Option<Overwritten>,
    pub(super) unassigned: Unassigned,
    /// A new seat's pod waits at its gate.
    pub(super) newcomer_waits: Steady<()>,
    pub(super) shape: Steady<(Option<u32>, u32)>,
    pub(super) sizing: Sizing,
    pub(super) workload_writes: Writes,
    pub(super) diagnosis: Diagnosis,
    pub(super) stray_turn: Turn,
    /// As last advised.
    pub(super) size: Option<Size>,
}

impl Memory {
    pub fn new(now: Timestamp) -> Self {
        Self { calls: Calls { leading_since: now, last_action: now, ..Calls::default() }, ..Self::default() }
    }

    pub fn view(&self, pods: &[Pod], reading: Option<&Reading>, problem: Option<&Problem>, now: Timestamp) -> View {
        report::view(pods, reading, problem, &self.sizing.meter, &self.diagnosis, self.size.as_ref(), now)
    }

    pub fn rebalances(&self) -> &BTreeMap<Cause, u64> {
        &self.diagnosis.counts
    }

    /// `take` is asked only if a pod outside the group is due to be replaced.
    pub fn offer_turn_to_replace(&mut self, take: impl FnOnce() -> bool) {
        if self.stray_turn == Turn::Wanted && take() {
            self.stray_turn = Turn::Granted;
        }
    }

    pub fn acted(&mut self, now: Timestamp) {
        self.calls.last_action = now;
    }

    pub fn rescaled(&mut self, replicas: u32) {
        self.workload_writes.wrote(replicas);
    }

    /// The user's word to try again.
    pub fn spec_changed(&mut self) {
        self.workload_writes = Writes::default();
        self.diagnosis.forget_measured_advice();
    }

    pub fn pod_refused(&mut self, name: &str, why: Refusal) {
        self.calls.refused_pods.insert(name.to_owned(), why);
    }

    pub fn creation_ended(&mut self, error: Option<String>) {
        self.calls.failed_creation = error;
    }

    pub fn removal_ended(&mut self, error: Option<String>, now: Timestamp) {
        self.calls.failed_removal = error.map(|error| (now, error));
    }
}
