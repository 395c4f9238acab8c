//! A workload's template cannot be seen through `/scale`, but a rollout replaces all its members.

use std::collections::BTreeSet;

use crate::group::snapshot::Snapshot;
use crate::plan::model::Workload;

#[derive(Debug, Default)]
pub struct Turnover {
    replicas: u32,
    members: BTreeSet<String>,
}

impl Turnover {
    /// True once for each time that they have all been replaced, with no resize between.
    pub fn is_complete(&mut self, workload: Workload, snapshot: &Snapshot) -> bool {
        if workload.replicas != self.replicas {
            *self = Self { replicas: workload.replicas, members: BTreeSet::new() };
        }
        if !snapshot.is_settled() || snapshot.members.iter().any(|member| self.members.contains(&member.id)) {
            return false;
        }
        let members = snapshot.members.iter().map(|member| member.id.clone()).collect();
        !std::mem::replace(&mut self.members, members).is_empty()
    }
}
