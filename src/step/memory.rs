//! What a step keeps for the next one. Losing it, as at a change of leader, only makes some decisions wait.

use jiff::Timestamp;

use super::{events::RecentWarnings, pods_of};
use crate::plan;

#[derive(Debug)]
pub struct Memory {
    /// The outcome of each action is recorded here.
    pub plan: plan::Memory,
    pub pods_of: pods_of::Memory,
    pub warnings: RecentWarnings,
    /// The Deployment that this leader has scaled to zero. The next status records it.
    pub scaled_to_zero: Option<String>,
    pub(super) status_written: Timestamp,
}

impl Memory {
    pub fn new(now: Timestamp) -> Self {
        Self {
            plan: plan::Memory::new(now),
            pods_of: pods_of::Memory::default(),
            warnings: RecentWarnings::default(),
            scaled_to_zero: None,
            status_written: now,
        }
    }
}
