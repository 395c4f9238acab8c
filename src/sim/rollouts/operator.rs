//! The real planner, in the order of `controller::worker`.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::setting::Flavour;
use super::stage::{Stage, time};
use crate::api::{ConsumerGroup, Course, Handover, Identity, Problem, Spec, Status};
use crate::group::flow::Seconds;
use crate::group::lag::PartitionLag;
use crate::group::names::Protocol;
use crate::group::snapshot::{Cadence, Member, Snapshot, State};
use crate::plan::{self, Action, Fallback, Gate, Memory, Note, Observation, Outcome};
use crate::render;

const TOPIC: &str = "orders";
const ELECTION: Seconds = 15.0;

pub struct Operator {
    pub resource: ConsumerGroup,
    pub status: Status,
    pub notes: Vec<(Seconds, Note)>,
    /// By revision, with whether it is the new version.
    revisions: BTreeMap<String, (Spec, bool)>,
    identity: Identity,
    memory: Memory,
    snapshot: Option<Snapshot>,
    next_read: Seconds,
    leads_from: Seconds,
}

impl Operator {
    pub fn new(stage: &Stage, mut rollout: Value) -> Self {
        let setting = stage.setting;
        rollout["handover"] = json!(setting.handover);
        let mut spec = json!({"kafka": {"bootstrapServers": "kafka"}, "topics": [TOPIC], "rollout": rollout});
        match setting.lag_target {
            Some(target) => spec["scaling"] = json!({"targetLagSeconds": target, "minReplicas": setting.pods}),
            None => (spec["scaling"], spec["replicas"]) = (json!({"mode": "Manual"}), json!(setting.pods)),
        }
        let mut operator = Self {
            resource: ConsumerGroup::new(TOPIC, serde_json::from_value(spec).unwrap()),
            status: Status::default(),
            notes: Vec::new(),
            revisions: BTreeMap::new(),
            identity: Identity::new(TOPIC, "abcde"),
            memory: Memory::new(time(stage.now)),
            snapshot: None,
            next_read: stage.now,
            leads_from: stage.now,
        };
        operator.deploy(false);
        operator
    }

    pub fn deploy(&mut self, is_new: bool) {
        let spec = &mut self.resource.spec;
        spec.template = serde_json::from_value(json!({"spec": {"containers": [{"image": is_new}]}})).unwrap();
        self.revisions.insert(spec.revision().unwrap(), (spec.clone(), is_new));
        self.next_read = Seconds::NEG_INFINITY;
    }

    /// Only what is stored survives.
    pub fn change_leader(&mut self, now: Seconds) {
        self.status = serde_json::from_value(json!(self.status)).unwrap();
        (self.leads_from, self.memory, self.snapshot) = (now + ELECTION, Memory::new(time(now + ELECTION)), None);
    }

    pub fn is_done(&self) -> bool {
        let is = |kind, value: &str| self.status.condition(kind).is_some_and(|it| it.status == value);
        is("Ready", "True") && is("Reconciling", "False") && self.status.revision == self.resource.spec.revision()
    }

    pub fn tick(&mut self, stage: &mut Stage) {
        let is_read = self.next_read <= stage.now;
        if stage.now < self.leads_from || !(std::mem::take(&mut stage.has_news) || is_read) {
            return;
        }
        if is_read && !stage.is_down() {
            self.snapshot = Some(read(stage));
        }
        let (now, outage) = (time(stage.now), Problem::new("BrokerUnreachable", "down"));
        let pods: Vec<_> = stage.pods.iter().map(|pod| pod.view.clone()).collect();
        let revision = self.resource.spec.revision();
        let stable = self.status.good_revision.clone().filter(|stable| Some(stable) != revision.as_ref());
        let fallback = stable.map(|stable| (stable.clone(), self.revisions[&stable].0.clone()));
        let course = Course::of(&self.resource, revision, &self.status, fallback);
        let observation = Observation {
            guests_need: None,
            revision: course.revision.as_deref(),
            fallback: course.fallback.as_ref().map(|(revision, spec)| Fallback { revision, handover: spec.handover() }),
            abort: course.abort,
            pods: &pods,
            snapshot: self.snapshot.as_ref(),
            kafka_problem: stage.is_down().then_some(&outage),
            ..Observation::of(&self.identity, &course.group.spec, &self.status)
        };
        let plan = plan::plan(&observation, &mut self.memory, now);
        let status = render::status(TOPIC, 1, &observation, &plan, now);
        let is_hurried = plan.is_busy(&status, now) || plan.advice.cadence == Cadence::Hurried;
        let next_read = stage.now + if is_hurried { 0.5 } else { 5.0 };
        self.next_read = if is_read { next_read } else { next_read.min(self.next_read) };
        stage.has_news = !plan.actions.is_empty()
            || status.rollout.as_ref().map(|it| it.state) != self.status.rollout.as_ref().map(|it| it.state);
        self.status = Status { observed_generation: Some(1), ..status };
        self.resource.spec.replicas = plan.set_replicas.or(self.resource.spec.replicas);
        self.memory.keep(plan.decided, &plan.seats);
        self.notes.extend(plan.notes.into_iter().map(|note| (stage.now, note)));
        for action in &plan.actions {
            self.perform(action, stage);
            self.memory.record(action, &Outcome::Done, now);
        }
    }

    fn perform(&self, action: &Action, stage: &mut Stage) {
        match action {
            Action::Create { pod, seat, revision } => {
                let handover = stage.setting.handover;
                let view = plan::Pod {
                    name: pod.clone(),
                    uid: pod.clone(),
                    seat: *seat,
                    revision: revision.clone(),
                    scheduled: Some(time(stage.now)),
                    has_id: handover != Handover::Surge,
                    gate: (handover == Handover::Warm).then_some(Gate::Closed),
                    ..plan::Pod::default()
                };
                let instance_id = view.has_id.then(|| self.identity.instance_id(*seat));
                stage.create(view, instance_id, self.revisions[revision].1);
            }
            Action::Stop { pod, .. } => stage.stop(pod),
            Action::Go { pod, .. } => {
                stage.pods.iter_mut().filter(|it| it.view.name == *pod).for_each(|it| it.view.gate = Some(Gate::Open))
            }
            Action::Remove { members, .. } => {
                members.iter().for_each(|member| stage.group.remove(member.id.parse().unwrap(), stage.now))
            }
            Action::Release { .. } => unreachable!("the group is classic"),
            Action::Commit { .. } | Action::DeleteClaims { .. } => unreachable!("no group here sleeps or has claims"),
        }
    }
}

fn read(stage: &Stage) -> Snapshot {
    let group = &stage.group;
    let state = match group.rebalancing_since {
        _ if group.members.is_empty() => State::Empty,
        Some(_) => State::PreparingRebalance,
        None => State::Stable,
    };
    let members = group.members.iter().map(|member| {
        let (id, instance_id, client_id) = (member.id.to_string(), member.instance_id.clone(), member.pod.clone());
        let mut shown = Member { id, instance_id, client_id, ..Member::default() };
        if state == State::Stable {
            let owned = member.partitions.iter().filter(|it| group.partitions[**it].moving_until <= Some(stage.now));
            shown.subscription.insert(TOPIC.into());
            shown.assignment.insert(TOPIC.into(), owned.map(|number| *number as i32).collect());
        }
        shown
    });
    let lags = group.partitions.iter().map(|it| PartitionLag {
        start: Some(0),
        end: Some(it.end),
        commit: Some(it.commit),
        lag: Some(it.end - it.commit),
        has_record: true,
        ..PartitionLag::default()
    });
    let assignor = if group.flavour == Flavour::Eager { "range" } else { "cooperative-sticky" };
    Snapshot {
        started: time(stage.now),
        state,
        protocol: Some(Protocol::Classic),
        assignor: (state == State::Stable).then(|| assignor.into()),
        members: members.collect(),
        topics: [(TOPIC.into(), lags.collect())].into(),
        ..Snapshot::default()
    }
}
