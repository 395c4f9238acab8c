//! The partitions on which records wait and are not being read, as status stores them.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The condition that is False while any partition is unread.
pub const PARTITIONS_READ: &str = "PartitionsRead";

/// Partitions on which records wait and are not being read. It is left out while there are none.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Unread {
    /// How many partitions are unread.
    pub count: u32,
    /// Up to 50 of them. Those that have been unread the longest come first.
    pub partitions: Vec<UnreadPartition>,
}

impl Unread {
    pub const MOST_LISTED: usize = 50;
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct UnreadPartition {
    pub topic: String,
    pub partition: i32,
    /// Stuck if a member owns the partition and does not commit on it, or Unowned if no member owns it.
    #[schemars(with = "String")]
    pub reason: UnreadReason,
    /// When records began to wait at this offset.
    pub since: Timestamp,
    /// The first offset that is not committed.
    pub offset: i64,
    /// The pod whose consumer owns the partition, if that is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pod: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub enum UnreadReason {
    Stuck,
    Unowned,
}
