//! An OffsetReset as the planner gets it, and the answer that goes into its status.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use crate::api::{ResetSpec, ResetStatus};

/// One that names this resource, and has not ended.
#[derive(Clone, Debug)]
pub struct ResetRequest {
    pub name: String,
    pub uid: String,
    /// The answer is conditional on this version.
    pub version: String,
    pub created: Timestamp,
    /// When the operator learned of it. Only a later snapshot may judge it.
    pub seen: Timestamp,
    pub spec: ResetSpec,
    /// Its status says so.
    pub is_running: bool,
    /// The caller looks this up for the first request that is not running.
    pub lookup: Option<Result<Lookup, String>>,
}

/// What a reset needs from Kafka and no snapshot holds.
#[derive(Clone, Debug, Default)]
pub struct Lookup {
    /// By topic and partition: the first offset from the request's time on, if the partition has a record that new.
    pub at_time: BTreeMap<(String, i32), i64>,
    /// The topics on which the ACLs would refuse a commit.
    pub topics_without_read: BTreeSet<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ResetAnswer {
    pub name: String,
    pub version: String,
    pub status: ResetStatus,
}
