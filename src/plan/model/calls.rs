//! What this leader's own calls did.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::deadlines::{RETRY_REMOVAL, passed};
use crate::group::reading::Reading;

#[derive(Debug, Default)]
pub struct Calls {
    pub leading_since: Timestamp,
    /// A reading from before this may not show what the last action did.
    pub last_action: Timestamp,
    /// When and why the broker last refused to remove or release a member.
    pub failed_removal: Option<(Timestamp, String)>,
    /// Why the latest attempt to make a pod failed.
    pub failed_creation: Option<String>,
    /// Pods that this process asked for and has not given go. The watch may be behind, so it cannot vouch for that.
    pub without_go: BTreeSet<String>,
    /// Pods that the API server refused to make, so that they cannot hold an id.
    pub refused_pods: BTreeMap<String, Refusal>,
    /// By pod name: its restarts, and the time, when its members were first taken for dead because it was down.
    pub cleared_crashes: BTreeMap<String, (u32, Timestamp)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Refusal {
    /// A quota or a rate limit, which is no fault of the template.
    NoRoom,
    Template,
}

impl Calls {
    /// Whether members may be removed on this reading's word.
    pub fn may_remove(&self, reading: &Reading, now: Timestamp) -> bool {
        let backing_off = self.failed_removal.as_ref().is_some_and(|(at, _)| !passed(*at, RETRY_REMOVAL, now));
        reading.started > self.last_action && !backing_off
    }
}
