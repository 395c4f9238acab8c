//! The part of status that says why the group rebalanced, and what to change. Doc comments become the CRD's descriptions.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct Rebalance {
    /// When the operator saw the rebalance end.
    pub at: Timestamp,
    /// PartitionsAdded, SubscriptionChanged, MemberJoined, MemberLeft, SessionTimeout, DroppedOut, Resize, Rollout,
    /// PodReplaced, Placement or Unknown.
    #[schemars(with = "String")]
    pub cause: Cause,
    /// What the operator saw.
    pub message: String,
    /// At least this many rebalances in a row had this message, if several did. The time is the last one's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub count: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub enum Cause {
    PartitionsAdded,
    SubscriptionChanged,
    MemberJoined,
    MemberLeft,
    SessionTimeout,
    DroppedOut,
    Resize,
    Rollout,
    PodReplaced,
    Placement,
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct Recommendation {
    /// HeartbeatTooSlow, SessionTooShort, PollIntervalExceeded, BatchTooLarge, RangeAssignor, EagerAssignor,
    /// UnevenPartitions or PlacementWouldSavePods.
    pub reason: String,
    /// The setting to change, by Kafka's name.
    pub setting: String,
    /// What to set it to.
    pub value: String,
    /// The reason for the advice, and where to make the change.
    pub message: String,
}

/// The size that the group had when the operator created its first pods. The operator runs at least that many pods
/// until the members of that time have left.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct Takeover {
    /// The minimum number of pods.
    pub pods: u32,
    /// How many members the group had.
    pub members: u32,
    /// When the minimum ends. With scaling.takeOver it is unset until one of those members has left.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub until: Option<Timestamp>,
}
