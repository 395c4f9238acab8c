//! What the autoscaler knows about the group in one pass.

use jiff::Timestamp;

use super::counts::PodCounts;
use crate::group::flow::{Flow, MemberFlow, Seconds, Timelines, seconds};

/// A member counts as backlogged once its records wait this share of the target.
const BEHIND: f64 = 0.1;

#[derive(Clone, Copy)]
pub struct Metrics<'a> {
    pub timelines: &'a Timelines,
    pub flow: &'a Flow<'a>,
    pub counts: &'a PodCounts,
    pub target: Seconds,
    /// `scaleDown.delaySeconds`, if it is set.
    pub scale_down_delay: Option<Seconds>,
    pub current: u32,
    /// The fewest pods that the user allows, and at least 1.
    pub least: u32,
    pub members: u32,
    /// Every partition has an owner, and no rebalance is under way.
    pub settled: bool,
    /// The recommendation will be applied and no rollout is under way, so a smaller size may be tried.
    pub may_try: bool,
    /// The operator places the partitions, and may yet relieve a member by moving some.
    pub may_move: bool,
    pub now: Timestamp,
}

impl Metrics<'_> {
    /// Each member with work has committed since then, and was not backlogged when it last did.
    pub fn all_keep_up(&self, since: Seconds) -> bool {
        let keeps_up = |member: &MemberFlow| {
            !member.has_commit_due
                || member.last_commit.is_some_and(|(then, wait)| then >= since && wait < behind(self.target))
        };
        seconds(self.now) >= since && self.flow.members.iter().all(keeps_up)
    }
}

/// The wait from which a member counts as backlogged.
pub fn behind(target: Seconds) -> Seconds {
    (BEHIND * target).max(1.0)
}

/// It was backlogged at its last commit, and still has records to read.
pub fn is_behind(member: &MemberFlow, target: Seconds) -> bool {
    member.has_commit_due && member.last_commit.is_some_and(|(_, wait)| wait >= behind(target))
}

/// How long a member's records wait: the age of the oldest, or the time to read them all if that is longer.
pub fn wait(member: &MemberFlow, capacity: f64) -> Seconds {
    let age = if member.work.age.is_finite() { member.work.age } else { 0.0 };
    age.max(member.work.backlog / (capacity * member.speed))
}
