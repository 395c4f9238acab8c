//! The worker's loop, as in `controller::worker`. Each pass goes: gather, step, write the status, act.

use std::{collections::VecDeque, rc::Rc};

use super::call::{Call, failed};
use super::state::{Event, GATHER, Operator, Pass};
use crate::api::{Spec, Status};
use crate::plan::{self, Note, Outcome, Workload};
use crate::sim::time::{Millis, SECOND, timestamp};
use crate::sim::{trace::trace, world::World};
use crate::step::references::{self, References};
use crate::step::{self, BUSY_INTERVAL, Inputs, Memory, StatusWrite, Step, rivals::Rivals};

/// How long a new leader waits for its first snapshot.
const FIRST_SNAPSHOT: Millis = 3 * SECOND;

impl World {
    pub fn advance_operator(&mut self) {
        let now = self.now;
        while let Some(event) = self.operator.agenda.take_due(now) {
            self.handle_operator(event);
        }
        let operator = &mut self.operator;
        if operator.leading && operator.source.advance(now, &self.kafka, &operator.resource, &operator.troubles) {
            operator.wake(now);
        }
        let members = operator.source.last.as_ref().map_or(&[][..], |taken| &taken.snapshot.members);
        if operator.leading && operator.cache.call_sidecars(&mut self.cluster, &self.kafka, members, now) {
            operator.wake(now);
        }
        if operator.next_pass.take_if(|due| *due <= now).is_some() {
            self.begin_pass();
        }
        self.send_watch_events();
    }

    fn handle_operator(&mut self, event: Event) {
        let (now, operator) = (self.now, &mut self.operator);
        match event {
            Event::PodChanged(id, object) => {
                if operator.cache.record(&self.cluster, id, object, now) {
                    operator.wake(now);
                }
            }
            Event::ResourceChanged(resource) => operator.offer(resource, now),
            Event::List => {
                operator.cache.list(&self.cluster, now);
                operator.wake(now);
            }
            Event::Lead { standby } => {
                trace!(now, "operator: {} leads", if standby { "the standby" } else { "a new process" });
                if !standby {
                    operator.cache.start_afresh(&self.cluster, now);
                    // A new process has only what survives being stored as JSON.
                    self.resource.status =
                        Rc::new(serde_json::from_value(serde_json::json!(*self.resource.status)).unwrap());
                    operator.resource = self.resource.clone();
                }
                (operator.tried, operator.dry_run_problem, operator.may_replace_pod) = (None, None, false);
                self.checks.refused.clear();
                operator.source.start_afresh(now);
                operator.memory = Memory::new(timestamp(now));
                operator.troubles.last_disturbed = operator.troubles.last_disturbed.max(now);
                (operator.leading, operator.next_pass) = (true, Some(now + FIRST_SNAPSHOT));
            }
            Event::Arrive { term, call, reply } => {
                let outcome = self.carry_out(&call, reply && term == self.operator.term);
                if reply && term == self.operator.term {
                    self.receive(call, outcome);
                }
            }
            Event::TimeOut { term, call } if term == operator.term => self.receive(call, failed()),
            Event::TimeOut { .. } => {}
        }
    }

    fn send_watch_events(&mut self) {
        let (now, operator) = (self.now, &mut self.operator);
        for (id, object) in self.cluster.changes.drain(..) {
            trace!(now, "pod {} on node {}: {object}", self.cluster.pods[id].name, self.cluster.pods[id].node);
            if now >= operator.troubles.pod_watch_is_broken {
                let earliest = operator.pods_delivered.max(operator.troubles.pod_watch_stalls);
                operator.pods_delivered = earliest.max(now + operator.chance.within(2..=100));
                operator.agenda.add(operator.pods_delivered, Event::PodChanged(id, object));
            }
        }
        if std::mem::replace(&mut operator.resource_sent, self.resource.version) != self.resource.version {
            let earliest = now.max(operator.troubles.resource_watch_stalls);
            operator.after(2..=100, earliest, Event::ResourceChanged(self.resource.clone()));
        }
    }

    fn begin_pass(&mut self) {
        self.operator.woken = false;
        let (version, deleted) = (self.operator.resource.version, self.operator.resource.deleted);
        let stored = self.operator.last_status.clone().unwrap_or(self.operator.resource.status.clone());
        self.gather_pods(&stored);
        self.dry_run();
        let mut step = self.take_step(&stored);
        let verdict = self.judge_plan(&stored, &step.plan);

        let operator = &mut self.operator;
        for (id, _) in operator.cache.objects().filter(|(_, seen)| seen.deadline.is_some() && !seen.gone) {
            self.cluster.hold_or_release(id, step.plan.holds.contains(&self.cluster.pods[id].name));
        }
        let now = self.now;
        let gets_through = || self.now >= operator.troubles.calls_fail || operator.chance.percent(40);
        operator.woken |=
            operator.cache.steer(&step.plan.steering, &mut self.cluster, &mut self.kafka, now, gets_through);
        operator.source.cadence = step.cadence;
        // No other group competes for the rate limit here.
        operator.may_replace_pod = step.plan.wants_to_replace_pod;
        operator.pods_of.link = Some(step.pods_of.clone());

        let mut stages = VecDeque::new();
        let needs_no_write = step.write == StatusWrite::Unneeded;
        if needs_no_write {
            step.commit_without_write(&mut operator.memory);
            if deleted {
                operator.last_status = Some(Rc::new(step.status.clone()));
            }
            if deleted || version == self.resource.version {
                self.checks.commit(&verdict);
            }
        } else {
            stages.extend(step.plan.set_replicas.map(|replicas| vec![Call::WriteReplicas(replicas, version)]));
            stages.push_back(vec![Call::WriteStatus(Rc::new(step.status.clone()), version, Rc::new(verdict))]);
            step.events.iter().for_each(|event| trace!(self.now, "operator: plans: {}", event.message));
        }
        let effects = &step.effects;
        stages.push_back(effects.update_claims.iter().cloned().map(Call::UpdateClaim).collect());
        stages.push_back(effects.scale_to_zero.iter().cloned().map(Call::ScaleToZero).collect());
        for stage in 0..3 {
            let actions = effects.actions.iter().filter(|action| action.stage() == stage);
            stages.push_back(actions.cloned().map(Call::Act).collect());
        }
        stages.push_back(effects.rescale.iter().cloned().map(Call::Rescale).collect());
        stages.push_back(effects.reset_answers.iter().cloned().map(Call::AnswerReset).collect());
        stages.retain(|calls| !calls.is_empty());
        operator.pass = Some(Box::new(Pass { step, stages, awaited: 0, is_committed: needs_no_write }));
        self.continue_pass();
    }

    /// A pod that the cache has never seen may just be new to it, so only the API server can call it missing.
    fn gather_pods(&mut self, stored: &Status) {
        let Operator { cache, memory, source, resource, .. } = &mut self.operator;
        cache.forget_old(self.now);
        let (snapshot, now) = (source.last.as_ref().map(|taken| &taken.snapshot), timestamp(self.now));
        if (stored.next_seat.is_none() && resource.revision().is_some())
            || step::needs_pod_list(&self.identity, stored, &cache.pods, snapshot, memory.pods_listed, now)
        {
            cache.catch_up(&self.cluster, self.now);
            memory.pods_listed = Some(now);
        }
        for name in step::expected_pods(stored) {
            if !cache.pods.iter().any(|pod| pod.name == *name)
                && let Some(id) = self.cluster.find(name)
            {
                cache.record(&self.cluster, id, self.cluster.pods[id].object, self.now);
            }
        }
    }

    fn take_step(&mut self, stored: &Status) -> Step {
        let resets: Vec<_> = self.resets.iter().filter_map(|reset| reset.unfinished()).collect();
        let (now, operator) = (timestamp(self.now), &mut self.operator);
        let (resource, pods) = (&operator.resource, &operator.cache.pods);
        let stable = plan::stable_revision(stored, pods).filter(|stable| *stable != resource.template.revision);
        let stable = resource.history.iter().find(|app| Some(&app.revision) == stable.as_ref());
        let fallback = stable.map(|app| (app.revision.clone(), resource.spec_of(app)));
        let Spec { workload_ref, template_ref, template, .. } = resource.spec();
        let (mut references, mut workload) = (References::default(), None);
        if let Some(deployment) = &self.deployment {
            if workload_ref.is_some() {
                workload = Some(Workload { replicas: deployment.replicas as u32, pods: deployment.pods.len() as u32 });
            }
            // The resource's spec already holds the template that the controller would copy from the Deployment.
            if let Some((to, template)) = template_ref.as_ref().zip(template.clone()) {
                let replicas = deployment.replicas as u64;
                let found = references::Deployment { template, generation: Some(1), replicas, paused: false };
                let mut spec = Spec { template: None, ..resource.spec().clone() };
                references.follow_deployment(&mut spec, stored, &to.name, Ok(&found), None);
            }
        }
        let has_lost_node =
            pods.iter().any(|pod| pod.cut_off.or(pod.sidecar_state.silent).is_some_and(|since| since <= now));
        let inputs = Inputs {
            deleted: resource.deleted,
            revision: resource.revision(),
            fallback: fallback.as_ref(),
            references,
            pods,
            most_nodes_are_lost: has_lost_node && plan::most_nodes_are_lost(pods, now),
            dry_run_problem: operator.dry_run_problem.as_ref(),
            snapshot: operator.source.last.as_ref().map(|taken| &taken.snapshot),
            kafka_problem: operator.source.problem.as_ref(),
            workload,
            shared_pods: operator.pods_of.shared_pods,
            needs_of_others: &operator.pods_of.needs_of_others,
            rivals: Rivals { autoscaler: operator.rival_autoscaler.clone(), ..Rivals::default() },
            claims: Some(&self.cluster.claims),
            resets: Some(&resets),
            first_unused_seat: self.resource.seats_below,
            may_replace_pod: operator.may_replace_pod,
            ..Inputs::new(&self.identity, &resource.group, stored)
        };
        step::step_with(operator.planner, &inputs, &mut operator.memory, now)
    }

    fn continue_pass(&mut self) {
        let (now, operator) = (self.now, &mut self.operator);
        let Some(pass) = operator.pass.as_mut().filter(|pass| pass.awaited == 0) else { return };
        if let Some(stage) = pass.stages.pop_front() {
            pass.awaited = stage.len();
            return stage.into_iter().for_each(|call| self.send(call));
        }
        let Pass { step, is_committed, .. } = *operator.pass.take().unwrap();
        let (events, wait) = match is_committed {
            true => (step.events, step.next_step_in),
            false => (step.events_if_not_stored(), Some(BUSY_INTERVAL)),
        };
        let events = operator.memory.warnings.without_repeats(events, timestamp(now));
        operator.events.extend(events.into_iter().map(|event: Note| (now, event)));
        operator.next_pass =
            wait.map(|wait| now + GATHER + if operator.woken { 0 } else { wait.as_millis() as Millis });
    }

    pub(super) fn receive(&mut self, call: Call, outcome: Outcome) {
        let (now, operator) = (self.now, &mut self.operator);
        let Some(pass) = &mut operator.pass else { return };
        pass.awaited -= 1;
        match call {
            Call::Act(action) => operator.memory.plan.record(&action, &outcome, timestamp(now)),
            Call::WriteReplicas(..) | Call::WriteStatus(..) if outcome != Outcome::Done => pass.stages.clear(),
            _ if outcome != Outcome::Done => {}
            Call::WriteReplicas(..) => {
                if let Some(Call::WriteStatus(_, version, _)) = pass.stages.iter_mut().flatten().next() {
                    *version = self.resource.version;
                }
            }
            Call::WriteStatus(..) => {
                pass.step.commit(&mut operator.memory, Some(timestamp(now)));
                pass.is_committed = true;
                operator.offer(self.resource.clone(), now);
            }
            Call::Rescale(rescale) => {
                operator.memory.plan.rescaled(rescale.step.to);
                pass.step.events.push(rescale.note);
            }
            Call::ScaleToZero(scaled) => {
                pass.step.events.push(scaled.event());
                operator.memory.scaled_to_zero = Some(scaled.deployment);
            }
            Call::UpdateClaim(_) | Call::AnswerReset(_) => {}
        }
        self.continue_pass();
    }
}
