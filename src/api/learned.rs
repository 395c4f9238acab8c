//! The part of status that sizing must remember across restarts of the operator.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What the operator has measured about the consumers, in order to meet scaling.targetLagSeconds.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Learned {
    /// The records per second that one member can handle.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub capacity: Option<f64>,
    /// How the capacity is known. Measured: it was measured under a backlog. AtLeast: members have always kept up, so
    /// it is a lower bound. Inherited: it was measured on an earlier revision.
    #[schemars(with = "Option<String>")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub basis: Option<Basis>,
    /// The revision that the basis refers to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<String>,
    /// The records per second that a member of an earlier revision was seen to handle.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub earlier_capacity: Option<f64>,
    /// The time from a scale-up until the new pods had their partitions.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub startup_seconds: Option<u32>,
    /// How long the group rebalanced during a resize.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rebalance_seconds: Option<u32>,
    /// The earliest time at which the operator next tries to scale down by one step.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_trial: Option<Timestamp>,
    /// How many such scale-downs in a row had to be undone. Each doubles the wait.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failed_trials: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub too_few: Option<TooFew>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub no_gain: Option<NoGain>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub low_capacity: Option<LowCapacity>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub enum Basis {
    Measured,
    AtLeast,
    Inherited,
}

/// A replica count at which the group fell behind, although the capacity predicted that it would keep up.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct TooFew {
    pub pods: u32,
    /// The records per second that were arriving.
    pub rate: f64,
}

/// A replica count beyond which more pods did not raise the throughput.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct NoGain {
    pub pods: u32,
    /// The records per second that the group handled.
    pub rate: f64,
    /// When the operator may try more pods again.
    pub until: Timestamp,
    /// How many times in a row more pods did not help. Each time doubles the wait.
    pub times: u32,
}

/// A capacity to which the members have fallen without a new revision, as on starved nodes. They may do so again, so
/// the group does not scale down on the strength of a higher one for a while.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct LowCapacity {
    /// Records a second.
    pub capacity: f64,
    pub until: Timestamp,
    /// How many times in a row the capacity has fallen. Each time doubles the wait.
    pub times: u32,
}

/// Set while the group has no pods because it is quiet.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Asleep {
    pub since: Timestamp,
    /// The sum of the partitions' end offsets when the group went to sleep.
    pub end_offsets: i64,
    /// The lag when the group went to sleep.
    pub lag: i64,
    /// The Kafka cluster that these offsets are from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster_id: Option<String>,
    /// The pattern that the topics were matched with. Another topic that matches it was created during the sleep.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub topic_pattern: Option<String>,
    /// The topics at that time. They tell partitions that were added during the sleep from those whose commits were
    /// deleted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub topics: Vec<SleepingTopic>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SleepingTopic {
    /// The group's id, if the topic belongs to an additional group.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group: Option<String>,
    pub name: String,
    pub partitions: u32,
    /// The partitions on which the operator has yet to write a commit.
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
