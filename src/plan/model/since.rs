//! How long something has been true.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};

use super::deadlines::passed;

/// A value, and since when every pass has seen that same value.
#[derive(Clone, Debug)]
pub struct Since<T = ()>(Option<(T, Timestamp)>);

impl<T> Default for Since<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T: Copy + PartialEq> Since<T> {
    pub fn start(&self) -> Option<Timestamp> {
        self.0.map(|(_, since)| since)
    }

    /// Records what this pass sees, and returns it once it has stayed the same for `duration`.
    pub fn steady_value(&mut self, duration: SignedDuration, value: Option<T>, now: Timestamp) -> Option<T> {
        if self.0.map(|(earlier, _)| earlier) != value {
            self.0 = value.map(|value| (value, now));
        }
        self.0.filter(|(_, since)| passed(*since, duration, now)).map(|(value, _)| value)
    }
}

impl Since {
    /// Records whether it is true in this pass, and returns since when it has been.
    pub fn track(&mut self, is_true: bool, now: Timestamp) -> Option<Timestamp> {
        self.steady_value(SignedDuration::ZERO, is_true.then_some(()), now);
        self.start()
    }

    /// Records whether it is true in this pass, and returns whether it has been for `duration`.
    pub fn has_lasted(&mut self, duration: SignedDuration, is_true: bool, now: Timestamp) -> bool {
        self.track(is_true, now).is_some_and(|since| passed(since, duration, now))
    }
}

/// The same for each of several pods, by name.
#[derive(Clone, Debug, Default)]
pub struct SinceByPod(BTreeMap<String, Timestamp>);

impl SinceByPod {
    /// Records the pods of which it is true in this pass.
    pub fn track<'a>(&mut self, pods: impl IntoIterator<Item = &'a String>, now: Timestamp) {
        self.0 = pods.into_iter().map(|pod| (pod.clone(), self.get(pod).unwrap_or(now))).collect();
    }

    pub fn get(&self, pod: &str) -> Option<Timestamp> {
        self.0.get(pod).copied()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&String, Timestamp)> {
        self.0.iter().map(|(pod, since)| (pod, *since))
    }
}
