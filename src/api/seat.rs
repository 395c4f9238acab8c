//! A seat, as status stores it.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Seat {
    /// The end of the seat's instance id. It is never used again once the seat is retired.
    pub number: u32,
    /// The pod that holds the seat or, if it is Vacant, the next one.
    pub pod: String,
    /// Vacant, Starting, Held or Stopping; for a retired seat, Leaving, Left or Lost.
    #[schemars(with = "String")]
    pub phase: Phase,
    /// Why its pod is being stopped, or was given up.
    #[serde(default, skip_serializing_if = "StopReason::is_unknown")]
    #[schemars(with = "Option<String>")]
    pub reason: StopReason,
    /// When the phase began or, for a Vacant seat, when its next pod is due.
    pub since: Timestamp,
    /// The revision of the pod or, if the seat is Stopping or Vacant, the one meant for the next.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<String>,
    /// In a Warm handover, the pod that waits for this seat. It has not been given the id.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub successor: Option<Successor>,
    /// The last successor that was withdrawn, so that its name is not used again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub withdrawn: Option<String>,
    /// In a Surge handover, the seat that retires once this one's pod has joined.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replaces: Option<u32>,
    /// Member ids of the seat's earlier pod that the broker still lists.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub dead_members: Vec<String>,
    /// Unused: the seat is new, and its pod joins together with other new ones. Free: its earlier holder has exited,
    /// and its pod has not been given the id. Unset: its pod may have the id.
    #[serde(default, skip_serializing_if = "IdState::is_given")]
    #[schemars(with = "Option<String>")]
    pub id: IdState,
    /// It gets the template's revision, although that has yet to prove itself.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub canary: bool,
    /// With volumeClaimTemplates: the number that the names of its claims end in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub volume: Option<u32>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
pub enum IdState {
    Unused,
    Free,
    #[default]
    Given,
}

impl IdState {
    fn is_given(&self) -> bool {
        *self == Self::Given
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Successor {
    pub pod: String,
    pub revision: String,
    /// Whether the pod has been asked for.
    pub requested: bool,
    /// When it was asked for or, until then, when it is due.
    pub since: Timestamp,
}

/// Status holds these under the names that earlier releases stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub enum Phase {
    /// No process can hold the id: the seat is new, its pod has provably exited, or its pod was refused.
    #[serde(rename = "Vacant")]
    Pending,
    /// Its pod was asked for, and has not yet been seen working.
    Starting,
    /// Its pod has joined, been Ready, and committed if it had records to read.
    #[serde(rename = "Held")]
    Active,
    /// Its pod is being stopped, to hand the id on.
    #[serde(rename = "Stopping")]
    Terminating,
    /// Retired, and its pod is being stopped.
    #[serde(rename = "Leaving")]
    Retiring,
    /// Retired, and its pod has exited. Its members are still to be removed.
    #[serde(rename = "Left")]
    Retired,
    /// Retired, because its pod is gone with no proof that it exited.
    Lost,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
pub enum StopReason {
    Rollout,
    ScaleDown,
    Drain,
    Deleted,
    Unhealthy,
    /// The pod is replaced under a new id, to cause a rebalance.
    Rebalance,
    /// Nothing shows whether the pod still runs.
    Unreachable,
    /// The pod has stopped reading, but has not exited within its own grace period.
    GracePeriodExceeded,
    /// Its commits have stopped, and its sidecar does not answer.
    Unresponsive,
    /// Kafka resets offsets only in a group with no members.
    OffsetReset,
    /// The seat was rebuilt from its pod, or stored by an earlier release.
    #[default]
    #[serde(other)]
    Unknown,
}

impl StopReason {
    fn is_unknown(&self) -> bool {
        *self == Self::Unknown
    }
}

impl Seat {
    pub fn new(number: u32, pod: String, since: Timestamp) -> Self {
        Self {
            number,
            pod,
            phase: Phase::Pending,
            reason: StopReason::Unknown,
            since,
            revision: None,
            successor: None,
            withdrawn: None,
            replaces: None,
            dead_members: Vec::new(),
            id: IdState::Given,
            canary: false,
            volume: None,
        }
    }

    pub fn is_retired(&self) -> bool {
        matches!(self.phase, Phase::Retiring | Phase::Retired | Phase::Lost)
    }

    /// Its pod is wanted.
    pub fn is_in_use(&self) -> bool {
        matches!(self.phase, Phase::Starting | Phase::Active)
    }
}
