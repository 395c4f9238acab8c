//! Carries out a plan's actions, once its seats are stored.

use futures::{StreamExt, stream};
use jiff::Timestamp;

use super::{Operator, kubernetes::Namespace, pod_view};
use crate::{
    api::{ConsumerGroup, Identity},
    group::reading::Member,
    kafka::GroupWatch,
    plan::{Action, Life, Memory, Note, Reason, Witness, count, some_of},
    render,
};

const AT_ONCE: usize = 16;

pub struct Actor<'a> {
    pub operator: &'a Operator,
    pub namespace: &'a Namespace,
    pub group: &'a ConsumerGroup,
    pub identity: &'a Identity,
    pub kafka: Option<&'a GroupWatch>,
}

enum Outcome {
    Done,
    /// Its grounds no longer hold.
    Dropped,
    /// It certainly had no effect.
    Refused(String),
    Failed(String),
}

impl Actor<'_> {
    /// Returns the Events that the outcomes call for.
    pub async fn perform(&self, actions: &[Action], memory: &mut Memory) -> Vec<Note> {
        // A new pod must not find its id still taken.
        let (releases, others): (Vec<_>, Vec<_>) =
            actions.iter().partition(|action| matches!(action, Action::Release { .. }));
        let mut notes = Vec::new();
        for stage in [releases, others] {
            let attempts: Vec<_> = stage.iter().map(|action| self.attempt(action)).collect();
            let outcomes: Vec<_> = stream::iter(attempts).buffered(AT_ONCE).collect().await;
            for (action, outcome) in stage.into_iter().zip(outcomes) {
                notes.extend(self.remember(action, outcome, memory));
            }
        }
        memory.acted(Timestamp::now());
        notes
    }

    async fn attempt(&self, action: &Action) -> Outcome {
        let to_outcome = |error: Option<String>| error.map_or(Outcome::Done, Outcome::Failed);
        match (action, self.kafka) {
            (Action::Create { pod, seat }, _) => self.create(pod, *seat).await,
            (Action::Stop { pod, uid }, _) => {
                let stopping = self.namespace.delete_pod(pod, uid).await;
                stopping.iter().flatten().for_each(|pod| self.operator.pods.record(pod, false));
                to_outcome(stopping.err().map(|error| error.to_string()))
            }
            (Action::Release { member, witness }, Some(kafka)) if self.still_down(witness.as_slice()).await => {
                to_outcome(kafka.release_member(member).await.err().map(|error| error.to_string()))
            }
            (Action::Remove { members, witnesses }, Some(kafka)) if self.still_down(witnesses).await => {
                let removed = kafka.remove_members(members, "Evenkeel: its process has exited").await;
                to_outcome(removed.err().map(|error| error.to_string()))
            }
            _ => Outcome::Dropped,
        }
    }

    async fn create(&self, name: &str, seat: u32) -> Outcome {
        let Some(pod) = render::pod(self.group, self.identity, name, seat) else {
            return Outcome::Refused("spec.template has no consumer container".into());
        };
        match self.namespace.create_pod(&pod, false).await {
            Ok(pod) => {
                self.operator.pods.record(&pod, false);
                Outcome::Done
            }
            Err(error) if error.is_refusal() => Outcome::Refused(error.without_name(name)),
            Err(error) => Outcome::Failed(error.to_string()),
        }
    }

    async fn still_down(&self, witnesses: &[Witness]) -> bool {
        for witness in witnesses {
            let pod = self.namespace.pod(&witness.pod).await.ok().flatten().and_then(|pod| pod_view::view(&pod, false));
            if !pod.is_some_and(|pod| pod.life == Life::Crashed && pod.restarts == witness.restarts) {
                return false;
            }
        }
        true
    }

    fn remember(&self, action: &Action, outcome: Outcome, memory: &mut Memory) -> Option<Note> {
        if let (Action::Create { pod, .. }, Outcome::Refused(_)) = (action, &outcome) {
            memory.pod_refused(pod);
        }
        let error = match outcome {
            Outcome::Dropped => return None,
            Outcome::Done => None,
            Outcome::Refused(error) | Outcome::Failed(error) => Some(error),
        };
        let (kind, subject) = match action {
            Action::Create { pod, .. } => ("create", pod.clone()),
            Action::Stop { pod, .. } => ("stop", pod.clone()),
            Action::Release { member, .. } => ("release", name_of(member).into()),
            Action::Remove { members, .. } => ("remove", some_of(members.iter().map(name_of))),
        };
        match action {
            Action::Create { .. } => memory.creation_ended(error.clone()),
            Action::Stop { .. } => {}
            Action::Release { .. } | Action::Remove { .. } => memory.removal_ended(error.clone(), Timestamp::now()),
        }
        tracing::info!(action = kind, subject, error, "acted");
        self.operator.metrics.action(kind, error.is_none());
        match (action, error) {
            (Action::Create { .. }, Some(error)) => Some(failure(format!("Cannot create a pod: {error}"))),
            (_, Some(error)) => Some(failure(format!("Cannot {kind} {subject}: {error}"))),
            (Action::Remove { members, .. }, None) => {
                let message =
                    format!("Removed {} with no process from the group: {subject}", count(members.len(), "member"));
                Some(Note { reason: Reason::MembersRemoved, message })
            }
            _ => None,
        }
    }
}

fn failure(message: String) -> Note {
    Note { reason: Reason::ActionFailed, message }
}

fn name_of(member: &Member) -> &str {
    member.instance_id.as_ref().unwrap_or(&member.id)
}
