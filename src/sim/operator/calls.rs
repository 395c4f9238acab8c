//! The operator's calls to the API server and to Kafka: how they travel, and what they do when they arrive.

use std::hash::Hash;

use super::call::{Call, failed};
use super::state::Event;
use crate::plan::{Action, Outcome, Refusal, Witness};
use crate::sim::cluster::{pod::PodId, view::view};
use crate::sim::time::{Millis, SECOND};
use crate::sim::{trace::trace, world::World};

/// How long the operator waits for a reply, at most.
const TIME_OUT: Millis = 5 * SECOND;
/// A call can take effect this long after it was sent, when nobody waits for it any more.
const LATEST_EFFECT: Millis = 20 * SECOND;

impl World {
    pub(super) fn send(&mut self, call: Call) {
        if !self.operator.leading {
            return;
        }
        if matches!(&call, Call::Act(action) if !action.witnesses().iter().all(|it| self.is_still_down(it))) {
            return self.receive(call, Outcome::Dropped);
        }
        let (now, operator) = (self.now, &mut self.operator);
        let term = operator.term;
        if now < operator.troubles.calls_fail && operator.chance.percent(40) {
            // The request is lost, the reply is lost, or the request is held up.
            if let Some(longest) = operator.chance.pick(&[None, Some(30), Some(LATEST_EFFECT)]) {
                operator.after(2..=longest, now, Event::Arrive { term, call: call.clone(), reply: false });
            }
            operator.troubles.upset = operator.troubles.upset.max(now + TIME_OUT);
            operator.after(30..=TIME_OUT, now, Event::TimeOut { term, call });
        } else {
            operator.after(2..=30, now, Event::Arrive { term, call, reply: true });
        }
        if let Some(left) = &mut operator.troubles.dies_after_calls
            && operator.pass.as_ref().is_some_and(|pass| pass.acts)
        {
            *left -= 1;
            if *left == 0 {
                operator.die(now);
            }
        }
    }

    fn is_still_down(&self, witness: &Witness) -> bool {
        let pod =
            self.cluster.find(&witness.pod).map(|id| view(id, &self.cluster.pods[id], &self.cluster.pods[id].object));
        pod.is_some_and(|pod| pod.is_failing() && pod.restarts == witness.restarts)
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
            Call::Act(action) => {
                (self.now, call.to_string()).hash(&mut self.fingerprint);
                self.act(action, heard)
            }
        };
        if !heard {
            self.operator.troubles.upset = self.operator.troubles.upset.max(self.now);
        }
        trace!(self.now, "operator: {call}: {outcome:?}{}", if heard { "" } else { ", unheard" });
        outcome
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
                commits.iter().for_each(|commit| self.kafka.log.commit_from_outside(commit));
                None
            }
            Action::DeleteClaims { .. } => unreachable!("no group here has claims"),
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
                let made = self.cluster.create(pod, *seat, self.identity.instance_id(*seat), app);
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
}
