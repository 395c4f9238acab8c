//! A group as the operator sees it at this moment, which `evenkeel status` shows. Fields may be added, but never
//! changed.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Rebalance, Recommendation};

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase", default)]
pub struct View {
    /// `None` while the group cannot be read.
    pub read_at: Option<Timestamp>,
    pub state: Option<String>,
    pub lag: Option<i64>,
    pub lag_seconds: Option<u32>,
    pub desired_replicas: Option<u32>,
    pub size_reason: Option<String>,
    /// Who decides which pod reads which partitions, and why. `None` for a group with no lag target.
    pub placement: Option<String>,
    /// The resource's pods, and then the members that are in none of them.
    pub pods: Vec<Holder>,
    /// Partitions that no member holds. While a classic group rebalances, that is all of them.
    pub unassigned: Vec<PartitionView>,
    pub rebalances: Vec<Rebalance>,
    pub advice: Vec<Recommendation>,
    /// Why the group cannot be read: the message, and the reason of the KafkaReadable condition.
    pub error: Option<String>,
    pub error_reason: Option<String>,
    /// The topics that cannot be read, each with the reason.
    pub missing_topics: BTreeMap<String, String>,
    pub topics_without_read: Vec<String>,
    /// Whether the broker grants the operator Read on the group, if it says.
    pub may_remove_members: Option<bool>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Holder {
    /// A pod's name, or else a member's client id.
    pub name: String,
    /// Ready, NotReady, Starting, Waiting, Crashed or Stopping; for a member in none of the pods, Other, or under a
    /// workloadRef, Workload.
    pub state: String,
    /// That member's address.
    pub host: Option<String>,
    pub members: u32,
    pub partitions: Vec<PartitionView>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase", default)]
pub struct PartitionView {
    pub topic: String,
    pub partition: i32,
    pub lag: Option<i64>,
    pub lag_seconds: Option<u32>,
    pub records_per_second: Option<f64>,
}
