//! The operator's own change that is under way, which explains the rebalances that follow it.

use jiff::Timestamp;

use crate::api::{Cause, StopReason};
use crate::plan::facts::Facts;
use crate::plan::model::{Step, deadlines::LONGEST_CHANGE};
use crate::plan::state::Seats;

#[derive(Clone, Debug)]
pub struct OwnChange {
    pub cause: Cause,
    pub message: String,
    pub adds_members: bool,
    pub removes_members: bool,
    since: Timestamp,
}

impl OwnChange {
    /// The replacement or the resize that this pass has begun.
    pub fn begun(seats: &Seats, resize: Option<Step>) -> Option<Self> {
        let (cause, message, adds_members, removes_members) = match (seats.announced(), resize) {
            (Some((StopReason::Rollout, _)), _) => {
                (Cause::Rollout, format!("Evenkeel rolls out revision {}", seats.revision()), true, true)
            }
            (Some((_, message)), _) => (Cause::PodReplaced, message.clone(), true, true),
            (None, Some(step)) => {
                let subject = seats.resource.spec.workload_ref.as_ref().map_or("the group".into(), ToString::to_string);
                (Cause::Resize, format!("Evenkeel resized {subject} from {step}"), step.grows(), !step.grows())
            }
            (None, None) => return None,
        };
        Some(Self { cause, message, adds_members, removes_members, since: seats.now })
    }

    /// A rebalance that only moves partitions.
    pub fn moving(message: String, now: Timestamp) -> Self {
        Self { cause: Cause::Placement, message, adds_members: false, removes_members: false, since: now }
    }

    /// `is_finished` if the seats are as they should be, and no rebalance awaits its cause.
    pub fn is_over(&self, facts: &Facts, is_finished: bool) -> bool {
        let Facts { resource, members, shape, .. } = facts;
        let joined = members.fresh.map_or(0, |snapshot| snapshot.members.len() as u32);
        let workload_has_followed = resource.workload.is_none_or(|workload| {
            let own = workload.replicas.saturating_mul(shape.members_per_pod(resource.spec));
            let wanted = own.saturating_add(shape.other_members.unwrap_or(0));
            if self.adds_members { joined >= wanted } else { joined <= wanted }
        });
        facts.seats.passed(self.since, LONGEST_CHANGE) || (is_finished && members.settled && workload_has_followed)
    }
}
