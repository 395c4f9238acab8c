//! The user's program, as far as Kubernetes and Kafka can tell.

use super::{kafka::log::Partitions, time::Millis};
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
    /// The most that these take. Each process draws its own time.
    pub start_up: Millis,
    pub shut_down: Millis,
}

impl App {
    pub fn has_gate(&self) -> bool {
        self.handover == Handover::Warm
    }

    /// The relay stands in the gate's place.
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

    pub fn subscription(&self) -> Partitions {
        Partitions::of_topics(self.topics - usize::from(self.flaw == Some(Flaw::MissesTopic)))
    }
}
