//! One pass, in the order of `controller::worker`: observe, plan, store the status, act.

use std::{collections::VecDeque, rc::Rc};

use super::{
    call::Call,
    state::{GATHER, Pass},
};
use crate::{
    api::{Phase, Status},
    group::snapshot::Cadence,
    plan::{Fallback, Observation, Outcome, Plan},
    render,
    sim::{
        cluster::resource::NAME,
        time::{Millis, SECOND, timestamp},
        trace::trace,
        world::World,
    },
};

const BUSY_TICK: Millis = SECOND;
const IDLE_TICK: Millis = 10 * SECOND;
const LAG_IN_STATUS_EVERY: Millis = 15 * SECOND;

impl World {
    pub(super) fn begin_pass(&mut self) {
        self.operator.woken = false;
        let resource = self.operator.resource.clone();
        let stored = self.operator.last_status.clone().unwrap_or(resource.status.clone());
        self.observe_pods(&stored);
        self.dry_run();
        let (plan, mut status) = self.plan(&stored);
        let verdict = self.judge_plan(&stored, &plan);

        let (now, operator) = (self.now, &mut self.operator);
        for (id, _) in operator.cache.objects().filter(|(_, heard)| heard.deadline.is_some() && !heard.gone) {
            self.cluster.tell(id, plan.holds.contains(&self.cluster.pods[id].name));
        }
        let busy = plan.is_busy(&status, timestamp(now));
        operator.source.cadence = if busy && !plan.seats.is_empty() { Cadence::Hurried } else { plan.advice.cadence };
        operator.events.extend(plan.notes.iter().map(|note| (now, note.clone())));
        let acts = !plan.actions.is_empty();
        let (mut stages, mut decided) = (VecDeque::new(), Some(plan.decided));
        let mut keep = || decided.take().into_iter().for_each(|decided| operator.memory.keep(decided, &plan.seats));
        if resource.deleted {
            keep();
            operator.last_status = Some(Rc::new(status));
            self.checks.commit(&verdict);
        } else if acts || plan.set_replicas.is_some() || is_news(&mut status, &stored, now - operator.status_written) {
            stages.extend(plan.set_replicas.map(|replicas| vec![Call::WriteReplicas(replicas, resource.version)]));
            stages.push_back(vec![Call::WriteStatus(Rc::new(status), resource.version, Rc::new(verdict))]);
            plan.notes.iter().for_each(|note| trace!(now, "operator: plans: {}", note.message));
        } else {
            keep();
            if resource.version == self.resource.version {
                self.checks.commit(&verdict);
            }
        }
        for stage in 0..3 {
            let calls = plan.actions.iter().filter(|action| action.stage() == stage).cloned().map(Call::Act);
            stages.extend(Some(calls.collect::<Vec<_>>()).filter(|calls| !calls.is_empty()));
        }
        let tick = if busy { BUSY_TICK } else { IDLE_TICK };
        operator.pass = Some(Pass { stages, awaited: 0, acts, tick, decided });
        self.continue_pass();
    }

    /// A pod that the cache has never seen may just be new to it, so only the API server can call it missing.
    fn observe_pods(&mut self, stored: &Status) {
        let cache = &mut self.operator.cache;
        cache.forget_old(self.now);
        if stored.next_seat.is_none() {
            cache.list(&self.cluster, self.now);
        }
        let holders = stored
            .seats
            .iter()
            .filter(|seat| !matches!(seat.phase, Phase::Pending | Phase::Retired))
            .map(|seat| &seat.pod);
        let successors = stored.seats.iter().filter_map(|seat| seat.successor.as_ref()).filter(|next| next.requested);
        for name in holders.chain(successors.map(|next| &next.pod)) {
            if !cache.pods.iter().any(|pod| pod.name == *name)
                && let Some(id) = self.cluster.find(name)
            {
                cache.record(&self.cluster, id, self.cluster.pods[id].object, self.now);
            }
        }
    }

    fn plan(&mut self, stored: &Status) -> (Plan, Status) {
        let (now, operator) = (timestamp(self.now), &mut self.operator);
        let resource = &operator.resource;
        let good = crate::plan::stable_revision(stored, &operator.cache.pods);
        let good = self.apps.iter().find(|app| Some(&app.revision) == good.as_ref());
        let fallback = good.filter(|good| good.revision != resource.app.revision);
        let observation = Observation {
            guests_need: None,
            revision: Some(&resource.app.revision),
            fallback: fallback.map(|good| Fallback { revision: &good.revision, handover: good.handover }),
            abort: resource.abort(),
            retry: resource.retry.as_deref(),
            forced: resource.forced,
            deleted: resource.deleted,
            first_unused_seat: self.resource.seats_below,
            most_nodes_are_lost: operator.cache.pods.iter().any(|pod| pod.cut_off.is_some_and(|since| since <= now))
                && crate::plan::most_nodes_are_lost(&operator.cache.pods, now),
            pods: &operator.cache.pods,
            snapshot: operator.source.last.as_ref().map(|taken| &taken.snapshot),
            kafka_problem: operator.source.problem.as_ref(),
            refusal: operator.refusal.as_ref(),
            ..Observation::of(&self.identity, &resource.spec, stored)
        };
        let plan = (operator.planner)(&observation, &mut operator.memory, now);
        let status = render::status(NAME, resource.generation, &observation, &plan, now);
        (plan, status)
    }

    fn continue_pass(&mut self) {
        let (now, operator) = (self.now, &mut self.operator);
        let Some(pass) = operator.pass.as_mut().filter(|pass| pass.awaited == 0) else { return };
        if let Some(stage) = pass.stages.pop_front() {
            pass.awaited = stage.len();
            return stage.into_iter().for_each(|call| self.send(call));
        }
        operator.next_pass = Some(now + GATHER + if operator.woken { 0 } else { pass.tick });
        operator.pass = None;
    }

    pub(super) fn receive(&mut self, call: Call, outcome: Outcome) {
        let (now, operator) = (self.now, &mut self.operator);
        let Some(pass) = &mut operator.pass else { return };
        pass.awaited -= 1;
        match call {
            Call::WriteReplicas(..) | Call::WriteStatus(..) if outcome != Outcome::Done => {
                (pass.stages, pass.acts, pass.tick) = (VecDeque::new(), false, BUSY_TICK);
            }
            Call::WriteReplicas(..) => {
                if let Some(Call::WriteStatus(_, version, _)) = pass.stages.iter_mut().flatten().next() {
                    *version = self.resource.version;
                }
            }
            Call::Act(action) => operator.memory.record(&action, &outcome, timestamp(now)),
            Call::WriteStatus(status, ..) => {
                pass.decided.take().into_iter().for_each(|decided| operator.memory.keep(decided, &status.seats));
                operator.status_written = now;
                operator.offer(self.resource.clone(), now);
            }
        }
        self.continue_pass();
    }
}

fn is_news(status: &mut Status, stored: &Status, since_written: Millis) -> bool {
    let lag_can_wait = since_written < LAG_IN_STATUS_EVERY && status.lag.is_some() && stored.lag.is_some();
    let lag = status.lag;
    status.lag = if lag_can_wait { stored.lag } else { lag };
    let differs = status != stored;
    status.lag = lag;
    differs
}
