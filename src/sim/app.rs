//! The user's program, as far as Kubernetes and Kafka can tell.

use std::ops::RangeInclusive;

use super::kafka::{Reading, log::Partitions};
use super::time::{Millis, SECOND};
use crate::{api::Handover, group::names::Assignor};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Flaw {
    /// The API server does not accept its pods.
    Refused,
    MissingImage,
    CrashesOnStart,
    /// It gets as far as reading its id.
    CrashesOnJoining,
    /// It hangs before it reads its id.
    NeverStarts,
    /// It reads its id, and hangs.
    NeverJoins,
    NoProgress,
    /// It joins at once as a dynamic member, going around any relay.
    NeverReadsId,
    /// It waits for go, and joins as a dynamic member.
    DropsId,
    /// It leaves out the last of the group's topics.
    MissesTopic,
}

/// What the pods of one revision are and do.
#[derive(Clone, Debug)]
pub struct App {
    pub revision: String,
    pub handover: Handover,
    pub relay: bool,
    pub flaw: Option<Flaw>,
    pub assignor: Assignor,
    /// How many of the topics the spec declares.
    pub topics: usize,
    pub threads: usize,
    /// Each process draws its own time.
    pub start_up: RangeInclusive<Millis>,
    /// The longest that a process takes to shut down. The shortest is a third of it.
    pub shut_down: Millis,
    pub reading: Reading,
    /// How the revision's first pod reads, if it differs from the rest.
    pub first_pod_reading: Option<Reading>,
    /// A process that the kubelet has restarted breaks on its first record, if the app breaks at all.
    pub breaks_at_once_after_restart: bool,
}

impl App {
    /// A first revision that is quick and has no flaw.
    pub fn new(assignor: Assignor) -> Self {
        Self {
            revision: "v0".into(),
            handover: Handover::Warm,
            relay: false,
            flaw: None,
            assignor,
            topics: 1,
            threads: 1,
            start_up: SECOND..=2 * SECOND,
            shut_down: 300,
            reading: Reading::PROMPT,
            first_pod_reading: None,
            breaks_at_once_after_restart: false,
        }
    }

    pub fn has_gate(&self) -> bool {
        self.handover == Handover::Warm
    }

    /// A relay does the gate's work too.
    pub fn has_sidecar(&self) -> bool {
        self.has_gate() || self.relay
    }

    pub fn uses_relay(&self) -> bool {
        self.relay && self.flaw != Some(Flaw::NeverReadsId)
    }

    pub fn is_given_id(&self) -> bool {
        self.handover != Handover::Surge
    }

    pub fn reads_id(&self) -> bool {
        self.is_given_id() && self.flaw != Some(Flaw::NeverReadsId)
    }

    pub fn reaches_its_gate(&self) -> bool {
        let stops_short =
            matches!(self.flaw, Some(Flaw::Refused | Flaw::MissingImage | Flaw::CrashesOnStart | Flaw::NeverStarts));
        self.has_gate() && self.reads_id() && !stops_short
    }

    pub fn is_static(&self) -> bool {
        self.reads_id() && self.flaw != Some(Flaw::DropsId)
    }

    /// An app with several consumers numbers their ids.
    pub fn name_of_thread(&self, name: &str, thread: usize) -> String {
        if self.threads > 1 { format!("{name}-{thread}") } else { name.into() }
    }

    pub fn subscription(&self) -> Partitions {
        Partitions::of_topics(self.topics - usize::from(self.flaw == Some(Flaw::MissesTopic)))
    }
}
