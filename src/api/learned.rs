//! The part of status that sizing must remember across restarts of the operator.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What the operator has found out about the consumers, for scaling.targetLagSeconds.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Learned {
    /// Records a second that one member can handle.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub capacity: Option<f64>,
    /// Measured: under a backlog. AtLeast: members have always kept up. Inherited: measured on an earlier revision.
    #[schemars(with = "Option<String>")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub basis: Option<Basis>,
    /// The revision that the basis speaks of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<String>,
    /// What a member of an earlier revision was seen to handle.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub earlier_capacity: Option<f64>,
    /// From asking for more pods until they had their partitions.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub startup_seconds: Option<u32>,
    /// How long the group was rebalancing in a resize.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rebalance_seconds: Option<u32>,
    /// The earliest time for the next trial of one step down.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_trial: Option<Timestamp>,
    /// Trials that failed in a row. Each doubles the wait.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failed_trials: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub too_few: Option<TooFew>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub no_gain: Option<NoGain>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub enum Basis {
    Measured,
    AtLeast,
    Inherited,
}

/// A size that fell behind, although the capacity said that it would not.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct TooFew {
    pub pods: u32,
    /// The records a second that were arriving.
    pub rate: f64,
}

/// A size beyond which more pods handled no more records.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct NoGain {
    pub pods: u32,
    /// The records a second that the group handled.
    pub rate: f64,
    /// When more pods may be tried again.
    pub until: Timestamp,
    /// How often in a row this was found. Each time doubles the wait.
    pub times: u32,
}

/// The group has no pods, because it is quiet.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Asleep {
    pub since: Timestamp,
    /// The sum of the partitions' end offsets then.
    pub end_offsets: i64,
    /// The lag then.
    pub lag: i64,
    /// The Kafka cluster that these offsets are from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster_id: Option<String>,
    /// The pattern that the topics were matched with. Another topic that matches it was created during the sleep.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub topic_pattern: Option<String>,
    /// Tells partitions that were added during the sleep from those whose commits were deleted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub topics: Vec<SleepingTopic>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SleepingTopic {
    /// Set for a topic of an additional group.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group: Option<String>,
    pub name: String,
    pub partitions: u32,
    /// Those on which the operator has yet to write a commit.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub uncommitted: Vec<i32>,
    /// The sum of the partitions' end offsets when these last changed.
    pub end_offsets: i64,
}

impl Asleep {
    pub fn topic(&self, group: Option<&str>, name: &str) -> Option<&SleepingTopic> {
        self.topics.iter().find(|topic| topic.group.as_deref() == group && topic.name == name)
    }
}
