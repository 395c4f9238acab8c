//! What the planner keeps between passes but can do without: losing it only makes the next decisions wait.

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};

use super::{
    commits::Commits,
    diagnosis::Diagnosis,
    observation::passed,
    replicas::Overwritten,
    sighting::Sighting,
    sizing::{Size, Sizing},
    strays::Turn,
    unassigned::Unassigned,
    workload::Writes,
};
use crate::{api::Cause, group::reading::Reading};

const RETRY_REMOVAL: SignedDuration = SignedDuration::from_secs(5);

#[derive(Debug)]
pub struct Memory {
    pub(super) started: Timestamp,
    /// A reading from before this may not show what the last action did.
    pub(super) last_action: Timestamp,
    /// When and why the broker last refused to remove or release a member.
    pub(super) failed_removal: Option<(Timestamp, String)>,
    /// The last pass had a fresh reading.
    pub(super) was_reading: bool,
    /// By member id.
    pub(super) sightings: BTreeMap<String, Sighting>,
    /// By pod name: since when every reading has shown the running pod to be outside the group.
    pub(super) absences: BTreeMap<String, Timestamp>,
    /// By pod name: since when it has waited at its gate.
    pub(super) waiting: BTreeMap<String, Timestamp>,
    /// Pods that this process asked for and has not given go. The watch may be behind, so it cannot vouch for that.
    pub(super) without_go: BTreeSet<String>,
    /// Pods that the API server refused to make, so that they cannot hold an id.
    pub(super) refused_pods: BTreeMap<String, Refusal>,
    /// By pod name: its restarts, and the time, when its members were first taken for dead because it was down.
    pub(super) cleared_crashes: BTreeMap<String, (u32, Timestamp)>,
    pub(super) commits: Commits,
    pub(super) overwritten_replicas: Option<Overwritten>,
    pub(super) unassigned: Unassigned,
    /// A new seat's pod waits at its gate.
    pub(super) newcomer_waits: Steady<()>,
    /// Why the latest attempt to make a pod failed.
    pub(super) failed_creation: Option<String>,
    pub(super) shape: Steady<(Option<u32>, u32)>,
    pub(super) sizing: Sizing,
    pub(super) workload_writes: Writes,
    pub(super) diagnosis: Diagnosis,
    pub(super) stray_turn: Turn,
    /// As last advised.
    pub(super) size: Option<Size>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Refusal {
    /// A quota or a rate limit, which is no fault of the template.
    NoRoom,
    Template,
}

impl Memory {
    pub fn new(now: Timestamp) -> Self {
        Self {
            started: now,
            last_action: now,
            failed_removal: None,
            was_reading: false,
            sightings: BTreeMap::new(),
            absences: BTreeMap::new(),
            waiting: BTreeMap::new(),
            without_go: BTreeSet::new(),
            refused_pods: BTreeMap::new(),
            cleared_crashes: BTreeMap::new(),
            commits: Commits::default(),
            overwritten_replicas: None,
            unassigned: Unassigned::default(),
            newcomer_waits: Steady(None),
            failed_creation: None,
            shape: Steady(None),
            sizing: Sizing::default(),
            workload_writes: Writes::default(),
            diagnosis: Diagnosis::default(),
            stray_turn: Turn::default(),
            size: None,
        }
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
        self.last_action = now;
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
        self.refused_pods.insert(name.to_owned(), why);
    }

    pub fn creation_ended(&mut self, error: Option<String>) {
        self.failed_creation = error;
    }

    /// Whether members may be removed on this reading's word.
    pub(super) fn may_remove(&self, reading: &Reading, now: Timestamp) -> bool {
        let backing_off = self.failed_removal.as_ref().is_some_and(|(at, _)| !passed(*at, RETRY_REMOVAL, now));
        reading.started > self.last_action && !backing_off
    }

    pub fn removal_ended(&mut self, error: Option<String>, now: Timestamp) {
        self.failed_removal = error.map(|error| (now, error));
    }
}

/// Tells a lasting value from a passing one.
#[derive(Debug)]
pub struct Steady<T>(Option<(T, Timestamp)>);

impl<T> Default for Steady<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T: Copy + PartialEq> Steady<T> {
    /// `value`, once it has been the same in every call for `duration`.
    pub fn after(&mut self, duration: SignedDuration, value: Option<T>, now: Timestamp) -> Option<T> {
        if self.0.map(|(held, _)| held) != value {
            self.0 = value.map(|value| (value, now));
        }
        self.0.filter(|(_, since)| passed(*since, duration, now)).map(|(value, _)| value)
    }
}
