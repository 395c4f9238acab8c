//! The operator's own change that is under way.

use jiff::{SignedDuration, Timestamp};

use crate::{
    api::Cause,
    plan::{
        action::{Note, Reason, Step},
        census::Census,
        ledger::Ledger,
        observation::passed,
        shape::Shape,
    },
};

/// A change that takes longer explains nothing any more.
const LONGEST: SignedDuration = SignedDuration::from_mins(15);

#[derive(Debug)]
pub struct Intent {
    pub cause: Cause,
    pub message: String,
    pub adds_members: bool,
    pub takes_members: bool,
    since: Timestamp,
}

impl Intent {
    pub fn to_resize(step: Step, ledger: &Ledger) -> Self {
        let subject = ledger.observation.spec.workload_ref.as_ref().map_or("the group".into(), ToString::to_string);
        let message = format!("Evenkeel resized {subject} from {step}");
        Self {
            cause: Cause::Resize,
            message,
            adds_members: step.grows(),
            takes_members: !step.grows(),
            since: ledger.now,
        }
    }

    pub fn to_replace(note: &Note, ledger: &Ledger) -> Option<Self> {
        let (cause, message) = match note.reason {
            Reason::RollingPod => (Cause::Rollout, format!("Evenkeel rolls out revision {}", ledger.revision())),
            Reason::ReplacingPod | Reason::PodLost => (Cause::PodReplaced, note.message.clone()),
            _ => return None,
        };
        Some(Self { cause, message, adds_members: true, takes_members: true, since: ledger.now })
    }

    /// `finished`: the seats are as they should be, and no rebalance awaits its cause.
    pub fn is_over(&self, ledger: &Ledger, census: &Census, shape: &Shape, finished: bool) -> bool {
        let (observation, members) =
            (ledger.observation, census.fresh.map_or(0, |reading| reading.members.len() as u32));
        let workload_has_followed = observation.workload.is_none_or(|workload| {
            let own = workload.replicas.saturating_mul(shape.members_per_pod(observation.spec));
            let wanted = own.saturating_add(shape.other_members.unwrap_or(0));
            if self.adds_members { members >= wanted } else { members <= wanted }
        });
        passed(self.since, LONGEST, ledger.now) || (finished && census.settled && workload_has_followed)
    }
}
