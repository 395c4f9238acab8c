//! Where a rollout stands, as status stores it.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Where the rollout stands.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RolloutStatus {
    /// The revision that it is going to. In a rollback, that is the stable one.
    pub revision: String,
    /// Stable, Canary (the revision has yet to prove itself), Rolling, Recreating, Rechecking or Aborted.
    #[schemars(with = "String")]
    pub state: RolloutState,
    /// No pod of the stable revision is left, after a Recreate or at zero replicas, so all new pods get this revision.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub all_at_once: bool,
    /// Subscribed topics that stayed unassigned after a forced rebalance.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unassigned_topics: Option<Vec<String>>,
    /// Set if seats were handed over Cold although the handover is Warm: why a seat's two pods could not coexist.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cold_because: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub analysis: Option<Analysis>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recheck: Option<Recheck>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub abort: Option<Abort>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub enum RolloutState {
    Stable,
    Canary,
    Recreating,
    Rechecking,
    Aborted,
    Rolling,
}

/// What a new revision's pods are compared with, during its rollout and for a few minutes after.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Analysis {
    /// The revision to go back to.
    pub previous_revision: String,
    /// The most that one of its members has been seen to handle.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub records_per_second: Option<f64>,
    /// Partitions whose last owner was behind, so that the next may be too.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lagging: Vec<String>,
    /// Partitions whose last owner committed nothing, so that the next need not.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stuck: Vec<String>,
    /// Partitions that the stable revision could not read either. Each has a bad record before its offset.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub bad_records: Vec<PartitionOffset>,
    /// Partitions on which a new pod's commit is overdue, so that a new leader need not start waiting again.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub overdue: Vec<OverdueCommit>,
    /// The bad records crashed the stable revision, so crashes are not held against the new one while they wait.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub crashes_explained: bool,
    /// The seats whose new pods have shown that they are fast enough.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub passed: Vec<u32>,
    /// The watch ends once the pods are seen to read after this time. It is set when all pods are new and one has committed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub until: Option<Timestamp>,
}

/// An offset in a partition.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct PartitionOffset {
    /// As topic/partition.
    pub partition: String,
    pub offset: i64,
}

/// Where a partition's commit has stood, and since when.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct OverdueCommit {
    /// As topic/partition.
    pub partition: String,
    pub offset: i64,
    pub since: Timestamp,
}

/// New pods hang or crash, and a record may be the cause. The stable revision takes their seats. If it reads the records
/// that waited, the new revision is aborted. If it fails on them too, the rollout goes on.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Recheck {
    pub failure: Abort,
    /// The partitions on which records waited, each with the offset at which it ended then.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub partitions: Vec<PartitionOffset>,
}

/// A revision has failed. This stands until the template changes, or the rollout is retried or forced.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Abort {
    pub revision: String,
    /// NotJoining, Crashing, NoProgress or TooSlow.
    #[schemars(with = "String")]
    pub reason: Failure,
    /// The evidence.
    pub message: String,
    /// The seats whose pods were failing.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub seats: Vec<u32>,
    pub at: Timestamp,
    /// The retry-rollout annotation at that time. Any other value tries again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spent_retry: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub enum Failure {
    NotJoining,
    Crashing,
    NoProgress,
    TooSlow,
}
