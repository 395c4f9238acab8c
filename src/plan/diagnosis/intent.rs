//! The operator's own change that is under way.

use jiff::Timestamp;

use crate::api::Cause;
use crate::plan::membership::{Membership, Shape};
use crate::plan::model::{Note, Reason, Step, deadlines::LONGEST_CHANGE, passed};
use crate::plan::seat::Seats;

#[derive(Clone, Debug)]
pub struct Intent {
    pub cause: Cause,
    pub message: String,
    pub adds_members: bool,
    pub takes_members: bool,
    since: Timestamp,
}

impl Intent {
    /// What a plan does explains the rebalances to come.
    pub fn begun(notes: &[Note], resize: Option<Step>, seats: &Seats) -> Option<Self> {
        let replacement = notes.iter().rev().find_map(|note| match note.reason {
            Reason::RollingPod => Some((Cause::Rollout, format!("Evenkeel rolls out revision {}", seats.revision()))),
            Reason::ReplacingPod | Reason::PodLost => Some((Cause::PodReplaced, note.message.clone())),
            _ => None,
        });
        if let Some((cause, message)) = replacement {
            return Some(Self { cause, message, adds_members: true, takes_members: true, since: seats.now });
        }
        let step = resize?;
        let subject = seats.observation.spec.workload_ref.as_ref().map_or("the group".into(), ToString::to_string);
        let (message, grows) = (format!("Evenkeel resized {subject} from {step}"), step.grows());
        Some(Self { cause: Cause::Resize, message, adds_members: grows, takes_members: !grows, since: seats.now })
    }

    /// `finished`: the seats are as they should be, and no rebalance awaits its cause.
    pub fn is_over(&self, seats: &Seats, members: &Membership, shape: &Shape, finished: bool) -> bool {
        let (observation, joined) =
            (seats.observation, members.fresh.map_or(0, |snapshot| snapshot.members.len() as u32));
        let workload_has_followed = observation.workload.is_none_or(|workload| {
            let own = workload.replicas.saturating_mul(shape.members_per_pod(observation.spec));
            let wanted = own.saturating_add(shape.other_members.unwrap_or(0));
            if self.adds_members { joined >= wanted } else { joined <= wanted }
        });
        passed(self.since, LONGEST_CHANGE, seats.now) || (finished && members.settled && workload_has_followed)
    }
}
