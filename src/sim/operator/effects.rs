//! How the operator's calls travel, and what they do when they arrive.

use std::hash::Hash;

use serde_json::json;

use super::call::{Call, failed};
use super::state::Event;
use crate::api::{self, Problem};
use crate::plan::{Action, FailingPod, Outcome, Refusal, UNCHECKED};
use crate::sim::app::{App, Flaw};
use crate::sim::cluster::{Obstacle, pod::PodId, resource::NAME, view::view};
use crate::sim::time::{Millis, SECOND};
use crate::sim::{trace::trace, world::World};
use crate::step::claims::{self, ClaimWrite};

/// How long the operator waits for a reply, at most.
const TIME_OUT: Millis = 5 * SECOND;
/// A call can take effect this long after it was sent, when nobody waits for it any more.
const LATEST_EFFECT: Millis = 20 * SECOND;
const DRY_RUN_AGAIN_AFTER: Millis = 10 * SECOND;

impl World {
    pub(super) fn send(&mut self, call: Call) {
        if !self.operator.leading {
            return;
        }
        if matches!(&call, Call::Act(action) if !action.failing_pods().iter().all(|it| self.is_still_down(it))) {
            return self.receive(call, Outcome::Dropped);
        }
        let (now, operator) = (self.now, &mut self.operator);
        let term = operator.term;
        if now < operator.troubles.calls_fail && operator.chance.percent(40) {
            // The request is lost, the reply is lost, or the request is held up.
            if let Some(longest) = operator.chance.pick(&[None, Some(30), Some(LATEST_EFFECT)]) {
                operator.after(2..=longest, now, Event::Arrive { term, call: call.clone(), reply: false });
            }
            operator.troubles.last_disturbed = operator.troubles.last_disturbed.max(now + TIME_OUT);
            operator.after(30..=TIME_OUT, now, Event::TimeOut { term, call });
        } else {
            operator.after(2..=30, now, Event::Arrive { term, call, reply: true });
        }
        if let Some(left) = &mut operator.troubles.dies_after_calls
            && operator.pass.as_ref().is_some_and(|pass| pass.has_actions())
        {
            *left -= 1;
            if *left == 0 {
                operator.die(now);
            }
        }
    }

    fn is_still_down(&self, failing_pod: &FailingPod) -> bool {
        let pod = self
            .cluster
            .find(&failing_pod.pod)
            .map(|id| view(id, &self.cluster.pods[id], &self.cluster.pods[id].object));
        pod.is_some_and(|pod| pod.is_failing() && pod.restarts == failing_pod.restarts)
    }

    /// `heard` says whether the operator gets the reply.
    pub(super) fn carry_out(&mut self, call: &Call, heard: bool) -> Outcome {
        let outcome = match call {
            Call::WriteReplicas(_, version) | Call::WriteStatus(_, version, _) if *version != self.resource.version => {
                failed()
            }
            Call::WriteReplicas(replicas, _) => {
                self.check_replicas_write();
                self.resource.edit(|spec| spec.replicas = Some(*replicas));
                Outcome::Done
            }
            Call::WriteStatus(status, _, verdict) => {
                self.checks.commit(verdict);
                self.resource.seats_below =
                    self.resource.seats_below.max(status.next_seat.unwrap_or(0).next_multiple_of(1000));
                self.resource.set_status(status.clone());
                Outcome::Done
            }
            Call::UpdateClaim(claim) => {
                self.cluster.store_claim(claim.clone());
                Outcome::Done
            }
            Call::AnswerReset(answer) => self.answer_reset(answer),
            Call::ScaleToZero(_) => self.scale_deployment(0),
            Call::Rescale(rescale) => self.scale_deployment(rescale.step.to as usize),
            Call::Act(action) => {
                (self.now, call.to_string()).hash(&mut self.fingerprint);
                self.act(action, heard)
            }
        };
        if !heard {
            self.operator.troubles.last_disturbed = self.operator.troubles.last_disturbed.max(self.now);
        }
        trace!(self.now, "operator: {call}: {outcome:?}{}", if heard { "" } else { ", unheard" });
        outcome
    }

    fn scale_deployment(&mut self, replicas: usize) -> Outcome {
        let Some(deployment) = &mut self.deployment else { return failed() };
        deployment.replicas = replicas;
        Outcome::Done
    }

    fn act(&mut self, action: &Action, heard: bool) -> Outcome {
        let to_kafka = matches!(action, Action::Release { .. } | Action::Remove { .. } | Action::Commit { .. });
        if to_kafka && self.now < self.operator.troubles.kafka_is_unreachable {
            return failed();
        }
        self.check_effect(action, heard);
        let touched: Option<PodId> = match action {
            Action::Release { member, .. } => {
                self.kafka.release(&member.id);
                None
            }
            Action::Remove { members, .. } => {
                self.kafka.remove(members.iter().map(|member| member.id.as_str()));
                None
            }
            Action::Stop { uid, grace, .. } => uid.parse().ok().inspect(|id| match grace {
                Some(seconds) => self.cluster.delete_within(Millis::from(*seconds) * SECOND, *id),
                None => self.cluster.delete(*id),
            }),
            Action::Commit { commits, .. } => {
                // Kafka takes an outsider's commit only while the group has no members.
                if self.kafka.members.is_empty() {
                    let (refused, taken): (Vec<_>, Vec<_>) =
                        commits.iter().partition(|it| Some(it.partition) == self.kafka.hindrances.refuses_commit);
                    taken.into_iter().for_each(|commit| self.kafka.log.commit_from_outside(commit));
                    if !refused.is_empty() {
                        return Outcome::Refused(Refusal::NotNow, "it is not authorized".into());
                    }
                }
                None
            }
            Action::DeleteClaims { volumes } => {
                let (group, status) = (&self.resource.group, &self.resource.status);
                self.cluster.claims.retain(|claim| !claims::may_delete(claim, group, status, volumes));
                None
            }
            Action::Rebalance { uid, .. } => {
                let has_answered = self.cluster.ask_for_rebalance(uid.parse().unwrap(), &mut self.kafka);
                return if has_answered { Outcome::Done } else { failed() };
            }
            Action::Go { uid, .. } => uid.parse().ok().inspect(|id| self.cluster.say_go(*id)),
            Action::Create { pod, seat, revision } => {
                let app = self.app(revision).clone();
                // With status lost twice, a name is asked for again.
                self.checks.refused.retain(|name| name != pod);
                if let Some(outcome) = self.admission(&app) {
                    let is_known = heard && matches!(outcome, Outcome::Refused(..));
                    self.checks.refused.extend(is_known.then(|| pod.clone()));
                    if matches!(outcome, Outcome::Refused(Refusal::Quota, _)) {
                        self.checks.over_quota = Some(self.now);
                    }
                    return outcome;
                }
                let volume = match self.prepare_claims(*seat) {
                    Ok(volume) => volume,
                    Err(why) => return Outcome::Refused(Refusal::NotNow, why),
                };
                let made = self.cluster.create(pod, *seat, self.identity.instance_id(*seat), volume, app);
                let Some(id) = made else { return failed() };
                // The garbage collector finds its owner gone.
                if self.resource.deleted {
                    self.cluster.delete(id);
                }
                Some(id)
            }
        };
        if let Some(id) = touched.filter(|id| heard && !self.cluster.pods[*id].object.gone)
            && self.operator.cache.record(&self.cluster, id, self.cluster.pods[id].object, self.now)
        {
            self.operator.wake(self.now);
        }
        Outcome::Done
    }

    /// Makes the claims that the seat's pod mounts, and returns their number.
    fn prepare_claims(&mut self, seat: u32) -> Result<Option<u32>, String> {
        let (group, seats) = (&self.resource.group, &self.resource.status.seats);
        let Some(volume) = seats.iter().find(|it| it.number == seat).and_then(|seat| seat.volume) else {
            return Ok(None);
        };
        for template in group.spec.claim_templates() {
            let name = format!("{}-{}", template.name(), group.spec.claims_suffix(NAME, volume));
            let labels = json!({api::GROUP_LABEL: NAME, api::VOLUME_LABEL: volume.to_string()});
            let wanted = json!({"metadata": {"name": name, "labels": labels}});
            let found = self.cluster.claims.iter().find(|claim| claim.metadata.name.as_ref() == Some(&name));
            if let Some(ClaimWrite::Create(claim) | ClaimWrite::Adopt(claim)) = claims::prepare(group, &wanted, found)?
            {
                self.cluster.store_claim(claim);
            }
        }
        Ok(Some(volume))
    }

    /// What the operator makes of a pod that the API server does not admit. `None` if the pod is made.
    fn admission(&self, app: &App) -> Option<Outcome> {
        let obstacle = self.cluster.obstacle();
        Some(match obstacle {
            // After one failure, a dry run goes first, and that makes no pod whatever its end.
            Some(Obstacle::WebhookHangs) if !self.operator.memory.plan.creation_is_failing() => failed(),
            None | Some(Obstacle::Quota(_)) if app.flaw == Some(Flaw::Refused) => {
                Outcome::Refused(Refusal::Template, "it is forbidden".into())
            }
            Some(Obstacle::Quota(_)) => Outcome::Refused(Refusal::Quota, "exceeded quota".into()),
            _ => Outcome::Refused(Refusal::NotNow, format!("{:?}", obstacle?)),
        })
    }

    pub(super) fn dry_run(&mut self) {
        let operator = &mut self.operator;
        let app = &operator.resource.app;
        if operator.resource.revision().is_none() || operator.cache.pods.iter().any(|pod| pod.revision == app.revision)
        {
            (operator.tried, operator.dry_run_problem) = (None, None);
            return;
        }
        let stands = |(revision, at): &(String, Millis)| {
            *revision == app.revision && (operator.dry_run_problem.is_none() || self.now - at < DRY_RUN_AGAIN_AFTER)
        };
        if !operator.tried.as_ref().is_some_and(stands) {
            let reason = match self.cluster.obstacle() {
                Some(Obstacle::WebhookDown | Obstacle::WebhookHangs) => Some(UNCHECKED),
                _ => (app.flaw == Some(Flaw::Refused)).then_some("TemplateRefused"),
            };
            operator.dry_run_problem = reason.map(|reason| Problem::new(reason, "the dry run failed"));
            operator.tried = Some((app.revision.clone(), self.now));
        }
    }
}
