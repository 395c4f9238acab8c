//! What the planner keeps between passes but can do without: losing it only makes the next decisions wait.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};

use super::{census::Sighting, observation::passed};

#[derive(Debug)]
pub struct Memory {
    pub(super) started: Timestamp,
    /// A reading from before this may not show what the last action did.
    pub(super) last_action: Timestamp,
    /// When and why the broker last refused to remove or release a member.
    pub(super) failed_removal: Option<(Timestamp, String)>,
    /// By member id.
    pub(super) sightings: BTreeMap<String, Sighting>,
    /// By pod name: since when every reading has shown the running pod to be outside the group.
    pub(super) absences: BTreeMap<String, Timestamp>,
    /// Pods that the API server refused to make, so that they cannot hold an id.
    pub(super) refused_pods: Vec<String>,
    /// Why the latest attempt to make a pod failed.
    pub(super) failed_creation: Option<String>,
    pub(super) shape: Steady<(Option<u32>, u32)>,
    pub(super) smaller_size: Steady<u32>,
}

impl Memory {
    pub fn new(now: Timestamp) -> Self {
        Self {
            started: now,
            last_action: now,
            failed_removal: None,
            sightings: BTreeMap::new(),
            absences: BTreeMap::new(),
            refused_pods: Vec::new(),
            failed_creation: None,
            shape: Steady(None),
            smaller_size: Steady(None),
        }
    }

    pub fn acted(&mut self, now: Timestamp) {
        self.last_action = now;
    }

    pub fn pod_refused(&mut self, name: &str) {
        self.refused_pods.push(name.to_owned());
    }

    pub fn creation_ended(&mut self, error: Option<String>) {
        self.failed_creation = error;
    }

    pub fn removal_ended(&mut self, error: Option<String>, now: Timestamp) {
        self.failed_removal = error.map(|error| (now, error));
    }
}

/// Tells a lasting value from a passing one.
#[derive(Debug)]
pub struct Steady<T>(Option<(T, Timestamp)>);

impl<T: Copy + PartialEq> Steady<T> {
    /// `value`, once it has been the same in every call for `duration`.
    pub fn after(&mut self, duration: SignedDuration, value: Option<T>, now: Timestamp) -> Option<T> {
        if self.0.map(|(held, _)| held) != value {
            self.0 = value.map(|value| (value, now));
        }
        self.0.filter(|(_, since)| passed(*since, duration, now)).map(|(value, _)| value)
    }
}
