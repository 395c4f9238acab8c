//! Carries out a step's actions on pods, members and claims, once its status is stored.

use futures::{StreamExt, stream};
use k8s_openapi::api::core::v1::Pod;

use super::{claims, kubernetes::Namespace, operator::Operator, pod_view, pods::Owner, sidecar, source::Sources};
use crate::{
    api::Spec,
    clock,
    group::snapshot::Member,
    plan::{Action, FailingPod, Memory, Note, Outcome, Plan, Reason, Refusal, count, some_of},
    render::{self, PodInputs},
    sidecar::protocol::{Request, Steer},
    step::failure,
};

const AT_ONCE: usize = 16;

pub struct Actor<'a> {
    pub operator: &'a Operator,
    pub namespace: &'a Namespace,
    pub owner: &'a Owner,
    pub pod_inputs: PodInputs<'a>,
    pub fallback: Option<&'a (String, Spec)>,
    pub kafka: &'a Sources,
    pub plan: &'a Plan,
}

impl Actor<'_> {
    /// Returns the Events that the outcomes call for.
    pub async fn perform(&self, actions: &[Action], memory: &mut Memory) -> Vec<Note> {
        let mut notes = Vec::new();
        // Pods are made side by side, so the LimitRanges are read into the cache first.
        for action in actions {
            if let Action::Create { revision, .. } = action {
                self.operator.limit_ranges.for_pods_of(self.spec_of(revision), self.namespace).await;
            }
        }
        for stage in 0..3 {
            let stage: Vec<_> = actions.iter().filter(|action| action.stage() == stage).collect();
            let attempts: Vec<_> =
                stage.iter().map(|action| self.attempt(action, memory.creation_is_failing())).collect();
            let outcomes: Vec<_> = stream::iter(attempts).buffered(AT_ONCE).collect().await;
            for (action, outcome) in stage.into_iter().zip(outcomes) {
                memory.record(action, &outcome, clock::now());
                notes.extend(self.report(action, &outcome));
            }
        }
        notes
    }

    async fn attempt(&self, action: &Action, dry_run_first: bool) -> Outcome {
        let to_outcome = |error: Option<String>| error.map_or(Outcome::Done, Outcome::Failed);
        let group = match action {
            Action::Release { group, .. } | Action::Remove { group, .. } | Action::Commit { group, .. } => {
                group.as_deref()
            }
            _ => None,
        };
        match (action, self.kafka.watch(group)) {
            (Action::Create { pod, seat, revision }, _) => self.create(pod, *seat, revision, dry_run_first).await,
            (Action::Go { pod, uid, .. }, _) => {
                let told = self.namespace.say_go(pod, uid).await.inspect(|pod| {
                    sidecar::present_ticket(pod, self.pod_inputs.sidecars);
                    self.operator.pods.record(pod, false);
                });
                to_outcome(told.err().filter(|error| !error.is_stale()).map(|error| error.to_string()))
            }
            (Action::Stop { pod, uid, grace }, _) => {
                let stopping = self.namespace.delete_pod(pod, uid, *grace).await;
                stopping.iter().flatten().for_each(|pod| self.operator.pods.record(pod, false));
                to_outcome(stopping.err().map(|error| error.to_string()))
            }
            (Action::Release { member, .. }, Some(kafka)) if self.still_down(action.failing_pods()).await => {
                to_outcome(kafka.release_member(member).await.err().map(|error| error.to_string()))
            }
            (Action::Remove { members, .. }, Some(kafka)) if self.still_down(action.failing_pods()).await => {
                let removed = kafka.remove_members(members, "Evenkeel: its process has exited").await;
                to_outcome(removed.err().map(|error| error.to_string()))
            }
            (Action::Commit { commits, is_share_group, .. }, Some(kafka)) => {
                match kafka.commit(commits, *is_share_group).await {
                    Err(error) if !error.is_transient() => Outcome::Refused(Refusal::NotNow, error.to_string()),
                    outcome => to_outcome(outcome.err().map(|error| error.to_string())),
                }
            }
            (Action::Rebalance { uid, .. }, _) => {
                let Some(relay) = self.operator.pods.sidecar(self.owner, uid) else { return Outcome::Dropped };
                let request = Request::Steer(Steer::Rebalance { id: clock::now().as_millisecond().unsigned_abs() });
                let is_done = relay.direct(&self.pod_inputs.sidecars.key, &request).await;
                to_outcome((!is_done).then(|| "its relay does not answer".into()))
            }
            (Action::DeleteClaims { volumes }, _) => to_outcome(
                claims::delete(self.namespace, self.pod_inputs.group, volumes).await.err().map(|it| it.to_string()),
            ),
            _ => Outcome::Dropped,
        }
    }

    async fn create(&self, name: &str, seat: u32, revision: &str, dry_run_first: bool) -> Outcome {
        let spec = self.spec_of(revision);
        let limit_ranges = self.operator.limit_ranges.for_pods_of(spec, self.namespace).await;
        let sidecar_image = self.plan.sidecar_image(self.pod_inputs.sidecar_image, revision);
        let pod_inputs = PodInputs { spec, sidecar_image, limit_ranges: &limit_ranges, ..self.pod_inputs };
        let volume = self.plan.seats.iter().find(|it| it.number == seat).and_then(|seat| seat.volume);
        let pod = render::pod(pod_inputs, name, seat, volume);
        // A pod of another revision might have no gate, and take the id at once.
        let (Some(pod), true) = (pod, spec.revision().as_deref() == Some(revision)) else {
            return Outcome::Refused(Refusal::Template, "spec.template has no consumer container".into());
        };
        if let Some(volume) = volume
            && let Err(error) = claims::prepare(self.namespace, pod_inputs, volume).await
        {
            return Outcome::Refused(Refusal::NotNow, error.to_string());
        }
        let checked = if dry_run_first { self.namespace.create::<Pod>(&pod, true).await.err() } else { None };
        let (error, is_certain) = match checked {
            Some(error) => (error, true),
            None => match self.namespace.create::<Pod>(&pod, false).await {
                Ok(pod) => {
                    self.operator.pods.record(&pod, false);
                    return Outcome::Done;
                }
                Err(error) => (error, false),
            },
        };
        match error {
            _ if error.is_about_the_object() => Outcome::Refused(Refusal::Template, error.without_name(name)),
            _ if error.is_over_quota() => Outcome::Refused(Refusal::Quota, error.without_name(name)),
            _ if is_certain || error.is_refusal() => Outcome::Refused(Refusal::NotNow, error.without_name(name)),
            _ => Outcome::Failed(error.to_string()),
        }
    }

    fn spec_of(&self, revision: &str) -> &Spec {
        self.fallback.filter(|(stable, _)| stable == revision).map_or(self.pod_inputs.spec, |(_, spec)| spec)
    }

    async fn still_down(&self, failing_pods: &[FailingPod]) -> bool {
        for failing_pod in failing_pods {
            let pod =
                self.namespace.pod(&failing_pod.pod).await.ok().flatten().and_then(|pod| pod_view::view(&pod, false));
            if !pod.is_some_and(|pod| pod.is_failing() && pod.restarts == failing_pod.restarts) {
                return false;
            }
        }
        true
    }

    fn report(&self, action: &Action, outcome: &Outcome) -> Option<Note> {
        let error = (*outcome != Outcome::Dropped).then(|| outcome.error())?;
        let (kind, subject) = match action {
            Action::Create { pod, .. } => ("create", pod.clone()),
            Action::Stop { pod, .. } => ("stop", pod.clone()),
            Action::Go { pod, .. } => ("go", pod.clone()),
            Action::Rebalance { pod, .. } => ("rebalance", format!("through pod {pod}")),
            Action::Release { member, .. } => ("release", name_of(member).into()),
            Action::Remove { members, .. } => ("remove", some_of(members.iter().map(name_of))),
            Action::Commit { commits, .. } => {
                ("commit", some_of(commits.iter().map(|it| format!("{}/{} at {}", it.topic, it.partition, it.offset))))
            }
            Action::DeleteClaims { volumes } => {
                ("delete", format!("the claims numbered {}", some_of(volumes.iter().map(u32::to_string))))
            }
        };
        tracing::info!(action = kind, subject, error, "acted");
        self.operator.metrics.action(kind, error.is_none());
        match (action, error) {
            (Action::Create { .. }, Some(error)) => Some(failure(format!("Cannot create a pod: {error}"))),
            (Action::Go { .. }, Some(error)) => Some(failure(format!("Cannot give pod {subject} its id: {error}"))),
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

fn name_of(member: &Member) -> &str {
    member.instance_id.as_ref().unwrap_or(&member.id)
}
