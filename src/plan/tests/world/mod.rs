//! A fixture in which a test sets a pod's or a member's state directly, and the real step runs once a second. Each second
//! it checks that no id has two processes, that no seat number returns, and that only our own dead members are removed.
//!
//! Its kubelet and its coordinator act at once. What depends on real timing or load belongs in `sim`.

mod coordinator;
mod kubelet;
mod queries;

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::{
    api::{ConsumerGroup, FORCE_ANNOTATION, Handover, Identity, Problem, RETRY_ANNOTATION, Revision, Spec, Status},
    group::{
        names::Protocol,
        snapshot::{Member, Snapshot, State},
    },
    plan::{
        Action, AdditionalGroup, Gate, Note, Outcome, Pod, Reason, Refusal, SidecarImage, SidecarStart,
        SuccessorEvents, Workload, most_nodes_are_lost, stable_revision,
    },
    step::{Inputs, Memory, Step, step},
};

/// Images that stand for how an app behaves.
pub const MISSING_IMAGE: &str = "missing";
pub const CRASHES: &str = "crashes";
pub const NEVER_JOINS: &str = "never-joins";
pub const NEEDS_PARTITION: &str = "ready-only-with-a-partition";
pub const NEVER_COMMITS: &str = "never-commits";
pub const IGNORES_ID: &str = "ignores-its-id";
/// Its first listener has fenced the others.
pub const SHARES_ID: &str = "shares-its-id";
pub const READS_EXTRA_TOPIC: &str = "also-reads-extra";

pub const SIDECAR: &str = "evenkeel";

pub const HANDOVERS: [&str; 3] = ["Warm", "Cold", "Surge"];

pub struct Process {
    pod: String,
    id: Option<String>,
    members: Vec<String>,
}

/// A partition, and an app that starts at its end unless there is a commit.
#[derive(Clone, Copy, Default)]
pub struct Log {
    pub start: i64,
    pub end: i64,
    pub commit: Option<i64>,
    /// Of the member that has it.
    pub position: Option<i64>,
    pub handled: i64,
}

pub struct World {
    /// The partitions' own offsets, for a test that counts records.
    pub logs: Vec<Log>,
    pub successor_events: SuccessorEvents,
    pub sidecar_image: &'static str,
    pub spec: Value,
    pub status: Status,
    pub pods: Vec<Pod>,
    pub members: Vec<Member>,
    /// Members of an additional group, whose broker never drops one.
    further_members: Vec<Member>,
    pub topics: BTreeMap<String, usize>,
    pub assignor: &'static str,
    pub protocol: Protocol,
    pub threads: usize,
    /// Each thread reads a topic of its own.
    pub has_listeners: bool,
    pub behind_nat: bool,
    pub kafka_down: bool,
    pub forced: bool,
    pub retry: Option<String>,
    pub config_stamp: Option<String>,
    pub deleted: bool,
    pub refusal: Option<Problem>,
    pub freeze: Option<Problem>,
    pub workload: Option<Workload>,
    /// The resources that name this one in their `podsOf`, and how many pods each needs.
    pub needs_of_others: Vec<(String, u32)>,
    pub quota: usize,
    pub replicas_manager: Option<&'static str>,
    /// Records keep arriving, so a member that does not commit falls behind.
    pub under_load: bool,
    /// Partitions that no member moves.
    pub paused: BTreeSet<i32>,
    /// Pods whose kubelet does nothing.
    pub frozen: BTreeSet<String>,
    /// Changes the next snapshots.
    pub distort: fn(&mut Snapshot),
    /// Pods whose process runs, but whose members do not join.
    pub silent: BTreeSet<String>,
    /// Pods that the operator's watch does not show.
    pub unwatched: BTreeSet<String>,
    /// The seconds that a snapshot takes to come back.
    pub snapshot_delay: usize,
    snapshots_under_way: VecDeque<Snapshot>,
    /// By member id.
    first_seen: BTreeMap<String, Timestamp>,
    /// The answer to a call that does not get through.
    pub fault: fn(&Action) -> Option<Outcome>,
    /// While it holds, the resource cannot be written, and so no plan is carried out.
    pub writes_fail: bool,
    /// Whether the limit across all groups allows a replacement.
    pub has_turns: bool,
    may_replace_pod: bool,
    /// The record that outlasts status.
    pub first_unused_seat: u32,
    pub rebalances: u32,
    pub actions: Vec<Action>,
    /// Of the latest plan.
    pub holds: Vec<String>,
    pub notes: Vec<Note>,
    /// Of the plans that were not stored.
    pub unstored_notes: Vec<Note>,
    pub now: Timestamp,
    identity: Identity,
    memory: Memory,
    pub snapshot: Option<Snapshot>,
    images: BTreeMap<String, String>,
    revisions: BTreeMap<String, Spec>,
    commits: BTreeMap<i32, i64>,
    processes: Vec<Process>,
    /// Pods, with their restarts at the time.
    spawned: BTreeSet<(String, u32)>,
    retired: BTreeSet<u32>,
    /// Processes that outlived their pod object, which the planner may take for dead.
    zombies: BTreeSet<String>,
    serial: u32,
}

impl World {
    /// One topic, `orders`, at rest under `changes` to the spec.
    pub fn settled(partitions: usize, changes: Value) -> Self {
        let mut world = Self::new(partitions, changes);
        world.settle();
        world
    }

    /// A loaded group with a pod for each partition. Its lag target is so long that a pod which does not commit holds the
    /// rollout for half an hour before its revision is rolled back.
    pub fn tolerant(partitions: usize, mut changes: Value) -> Self {
        changes["scaling"] = json!({"mode": "Manual", "targetLagSeconds": 3600});
        changes["replicas"] = partitions.into();
        Self::loaded(partitions, changes)
    }

    /// At rest, while records keep arriving.
    pub fn loaded(partitions: usize, changes: Value) -> Self {
        let mut world = Self::new(partitions, changes);
        world.under_load = true;
        world.settle();
        world
    }

    pub fn new(partitions: usize, changes: Value) -> Self {
        let now = Timestamp::UNIX_EPOCH;
        let spec = json!({"kafka": {"bootstrapServers": "k"}, "topics": ["orders"], "consumer": {"assignor": "CooperativeSticky"}});
        let mut world = Self {
            spec,
            status: Status::default(),
            pods: Vec::new(),
            members: Vec::new(),
            further_members: Vec::new(),
            topics: [("orders".into(), partitions)].into(),
            assignor: "cooperative-sticky",
            protocol: Protocol::Classic,
            threads: 1,
            has_listeners: false,
            behind_nat: false,
            kafka_down: false,
            forced: false,
            retry: None,
            config_stamp: None,
            logs: Vec::new(),
            successor_events: SuccessorEvents::default(),
            sidecar_image: SIDECAR,
            deleted: false,
            refusal: None,
            freeze: None,
            workload: None,
            needs_of_others: Vec::new(),
            quota: usize::MAX,
            replicas_manager: None,
            under_load: false,
            paused: BTreeSet::new(),
            frozen: BTreeSet::new(),
            distort: |_| {},
            silent: BTreeSet::new(),
            unwatched: BTreeSet::new(),
            snapshot_delay: 0,
            snapshots_under_way: VecDeque::new(),
            first_seen: BTreeMap::new(),
            fault: |_| None,
            writes_fail: false,
            has_turns: true,
            may_replace_pod: false,
            first_unused_seat: 0,
            rebalances: 0,
            actions: Vec::new(),
            holds: Vec::new(),
            notes: Vec::new(),
            unstored_notes: Vec::new(),
            now,
            identity: Identity::new("orders", "abcde"),
            memory: Memory::new(now),
            snapshot: None,
            images: BTreeMap::new(),
            revisions: BTreeMap::new(),
            commits: BTreeMap::new(),
            processes: Vec::new(),
            spawned: BTreeSet::new(),
            retired: BTreeSet::new(),
            zombies: BTreeSet::new(),
            serial: 0,
        };
        world.deploy("v1");
        world.edit(changes);
        world
    }

    pub fn edit(&mut self, changes: Value) {
        self.spec.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        self.status.observed_generation = None;
    }

    pub fn deploy(&mut self, image: &str) {
        self.edit(json!({"template": {"spec": {"containers": [{"name": "app", "image": image}]}}}));
    }

    pub fn restart_operator(&mut self) {
        (self.memory, self.snapshot) = (Memory::new(self.now), None);
        (self.snapshots_under_way, self.first_seen) = Default::default();
        self.pods.retain(|pod| !pod.gone);
    }

    pub fn pod(&mut self, name: &str) -> &mut Pod {
        self.pods.iter_mut().find(|pod| pod.name == name).unwrap()
    }

    pub fn present(&self) -> Vec<String> {
        self.pods.iter().filter(|pod| pod.is_present()).map(|pod| pod.name.clone()).collect()
    }

    pub fn running(&self, image: &str) -> usize {
        self.processes.iter().filter(|process| self.images[&process.pod] == image).count()
    }

    pub fn condition(&self, kind: &str) -> String {
        self.status.condition(kind).map_or_else(String::new, |c| format!("{} {}: {}", c.status, c.reason, c.message))
    }

    pub fn noted(&self, reason: Reason) -> Vec<&str> {
        self.notes.iter().filter(|note| note.reason == reason).map(|note| note.message.as_str()).collect()
    }

    pub fn removals(&self) -> Vec<usize> {
        let size = |action: &Action| match action {
            Action::Remove { group: None, members, .. } => Some(members.len()),
            _ => None,
        };
        self.actions.iter().filter_map(size).collect()
    }

    pub fn run(&mut self, seconds: u32) {
        (0..seconds).for_each(|_| self.step());
    }

    /// Returns the seconds that it took.
    pub fn run_until(&mut self, done: impl Fn(&Self) -> bool) -> u32 {
        let took = (1..3000).find(|_| {
            self.step();
            done(self)
        });
        took.unwrap_or_else(|| panic!("not reached: {:#?}\n{:#?}", self.status, self.notes))
    }

    pub fn is_done(&self) -> bool {
        self.condition("Ready").starts_with("True") && self.status.progressed_at.is_none()
    }

    /// Runs until all is done and has stayed so, then clears the record of what happened.
    pub fn settle(&mut self) {
        self.run_until(Self::is_done);
        self.run(100);
        self.run_until(Self::is_done);
        (self.rebalances, self.actions, self.notes) = (0, Vec::new(), Vec::new());
    }

    /// A second in which the group is read, but no plan is made.
    pub fn step_without_plan(&mut self) {
        self.now += SignedDuration::from_secs(1);
        self.kubelet();
        if !self.kafka_down {
            self.join();
            self.commit();
            self.take_snapshot();
        }
    }

    pub fn step(&mut self) {
        self.step_without_plan();
        let spec =
            Spec { config_stamp: self.config_stamp.clone(), ..serde_json::from_value(self.spec.clone()).unwrap() };
        let (revision, outage) = (spec.revision(), Problem::new("BrokerUnreachable", "down"));
        self.revisions.extend(revision.clone().map(|revision| (revision, spec.clone())));
        let further = self.read_further_group();
        let further = further.as_ref().map(|it| AdditionalGroup { id: "retries", snapshot: Some(it), problem: None });
        self.pods.sort_by(|one, other| one.name.cmp(&other.name));
        let (snapshot, listed) = (self.snapshot.as_ref(), self.memory.pods_listed);
        if crate::step::needs_pod_list(&self.identity, &self.status, &self.pods, snapshot, listed, self.now) {
            self.unwatched.clear();
            self.memory.pods_listed = Some(self.now);
        }
        let pods: Vec<_> = self.pods.iter().filter(|pod| !self.unwatched.contains(&pod.name)).cloned().collect();
        let good = stable_revision(&self.status, &pods);
        let good = good.as_deref().filter(|good| Some(*good) != revision.as_deref());
        let annotations =
            [(FORCE_ANNOTATION, revision.clone().filter(|_| self.forced)), (RETRY_ANNOTATION, self.retry.clone())];
        let mut group = ConsumerGroup::new("orders", spec);
        group.metadata.generation = Some(1);
        group.metadata.annotations =
            Some(annotations.into_iter().filter_map(|(key, value)| Some((key.into(), value?))).collect());
        let fallback =
            good.map(|name| (name.to_owned(), Revision::of(&self.revisions[name]).applied_to(group.spec.clone())));
        let inputs = Inputs {
            deleted: self.deleted,
            revision: revision.as_deref(),
            fallback: fallback.as_ref(),
            replicas_manager: self.replicas_manager,
            pods: &pods,
            successor_events: self.successor_events,
            most_nodes_are_lost: most_nodes_are_lost(&pods, self.now),
            dry_run_problem: self.refusal.as_ref(),
            snapshot: self.snapshot.as_ref(),
            kafka_problem: self.kafka_down.then_some(&outage),
            additional_groups: further.as_slice(),
            workload: self.workload,
            needs_of_others: &self.needs_of_others,
            first_unused_seat: self.first_unused_seat,
            may_replace_pod: self.may_replace_pod,
            freeze: self.freeze.as_ref(),
            sidecar_image: self.sidecar_image,
            ..Inputs::new(&self.identity, &group, &self.status)
        };
        let step = step(&inputs, &mut self.memory, self.now);
        self.holds.clone_from(&step.plan.holds);
        if self.writes_fail {
            return self.unstored_notes.extend(step.plan.notes);
        }
        step.commit(&mut self.memory, Some(self.now));
        let Step { status, plan, .. } = step;
        self.status = status;
        (self.may_replace_pod, self.first_unused_seat) = (plan.wants_to_replace_pod && self.has_turns, plan.next_seat);
        if let Some(replicas) = plan.set_replicas {
            (self.spec["replicas"], self.replicas_manager) = (replicas.into(), None);
        }
        for action in &plan.actions {
            let is_refused = matches!(action, Action::Create { .. }) && self.present().len() >= self.quota;
            let refusal = is_refused.then(|| Outcome::Refused(Refusal::Quota, "exceeded quota".into()));
            let outcome = refusal.or((self.fault)(action)).unwrap_or(Outcome::Done);
            if outcome == Outcome::Done {
                self.perform(action);
                if let Action::Create { pod, revision, .. } = action {
                    let image = plan.sidecar_image(self.sidecar_image, revision).into();
                    let pod = self.pod(pod);
                    let has_sidecar = pod.gate.is_some() || pod.has_relay;
                    pod.sidecar = has_sidecar.then_some(SidecarImage { image, start: SidecarStart::Pending });
                }
            }
            self.memory.plan.record(action, &outcome, self.now);
        }
        self.retired.extend(plan.seats.iter().filter(|seat| seat.is_retired()).map(|seat| seat.number));
        self.actions.extend(plan.actions);
        self.notes.extend(plan.notes);
    }

    /// The latest call to make this pod, which seemed to fail, has its effect after all.
    pub fn create_late(&mut self, name: &str) {
        let call = self.actions.iter().rfind(|action| matches!(action, Action::Create { pod, .. } if pod == name));
        let call = call.unwrap().clone();
        // The call is from before any seat that has retired since.
        let retired = std::mem::take(&mut self.retired);
        self.perform(&call);
        self.retired = retired;
    }

    fn perform(&mut self, action: &Action) {
        match action {
            Action::Stop { pod, .. } => self.delete_pod(pod),
            Action::Go { pod, .. } => {
                let seat = self.pod(pod).seat;
                self.assert_free(seat);
                self.pod(pod).gate = Some(Gate::Open);
            }
            Action::Create { pod, seat, revision } => {
                let spec = &self.revisions[revision];
                if spec.handover() != Handover::Warm {
                    self.assert_free(*seat);
                }
                assert!(!self.retired.contains(seat), "{pod} was given a retired seat");
                let image = spec.template.as_ref().unwrap().0["spec"]["containers"][0]["image"].as_str().unwrap();
                assert_eq!(self.images.insert(pod.clone(), image.into()), None, "{pod} was made twice");
                let volume = (!spec.claim_templates().is_empty()).then(|| self.seat(*seat).volume.unwrap());
                let user = self.pods.iter().find(|it| volume.is_some_and(|volume| it.uses_volume(volume)));
                assert_eq!(user, None, "{pod} was given claims that are in use");
                self.pods.push(Pod {
                    volume,
                    created: self.now,
                    scheduled: Some(self.now),
                    name: pod.clone(),
                    uid: pod.clone(),
                    seat: *seat,
                    revision: spec.revision().unwrap(),
                    has_id: spec.handover() != Handover::Surge,
                    assignor: spec.consumer.assignor,
                    gate: (spec.handover() == Handover::Warm).then_some(Gate::Closed),
                    has_relay: spec.consumer.relay.is_some(),
                    prompt_grace: (spec.handover() == Handover::Warm).then_some(32),
                    node: Some(format!("node-{}", self.images.len())),
                    ..Pod::default()
                });
            }
            Action::Release { member, .. } => {
                self.assert_dead(member);
                self.members
                    .iter_mut()
                    .filter(|listed| listed.id == member.id)
                    .for_each(|listed| listed.released = true);
            }
            Action::Commit { commits, .. } if self.members.is_empty() => {
                commits.iter().for_each(|it| self.logs[it.partition as usize].commit = Some(it.offset));
            }
            Action::DeleteClaims { volumes } => {
                assert!(volumes.iter().all(|it| self.status.is_deleting_volume(*it)), "the deletion is not stored");
                let is_mounted = |pod: &Pod| volumes.iter().any(|volume| pod.uses_volume(*volume));
                assert!(!self.pods.iter().any(is_mounted), "a claim in use was deleted");
            }
            Action::Commit { .. } | Action::Remove { group: Some(_), .. } | Action::Rebalance { .. } => {}
            Action::Remove { members, .. } => {
                members.iter().for_each(|member| self.assert_dead(member));
                self.members.retain(|listed| !members.iter().any(|member| member.id == listed.id));
                self.rebalance();
            }
        }
    }

    fn assert_free(&self, seat: u32) {
        let id = Some(self.identity.instance_id(seat));
        assert!(!self.processes.iter().any(|process| process.id == id), "{id:?} was given out while in use");
    }

    fn assert_dead(&self, member: &Member) {
        assert!(!member.id.starts_with("stranger"), "removed a stranger");
        let process = self.processes.iter().find(|process| process.members.contains(&member.id));
        let unknowable = |process: &Process| self.zombies.contains(&process.pod) || self.frozen.contains(&process.pod);
        assert!(process.is_none_or(unknowable), "removed the live member {member:?}");
    }
}

pub fn pod_name(seat: u32, turn: u32) -> String {
    format!("orders-abcde-{seat}-p{turn}")
}

pub fn with(handover: &str) -> Value {
    json!({"rollout": {"handover": handover}})
}

pub fn manual(handover: &str, replicas: u32) -> Value {
    json!({"rollout": {"handover": handover}, "scaling": {"mode": "Manual"}, "replicas": replicas})
}

pub fn warm() -> Value {
    with("Warm")
}

pub fn cold() -> Value {
    with("Cold")
}

pub fn creates_time_out(action: &Action) -> Option<Outcome> {
    matches!(action, Action::Create { .. }).then(|| Outcome::Failed("timed out".into()))
}

pub fn removals_time_out(action: &Action) -> Option<Outcome> {
    matches!(action, Action::Remove { .. }).then(|| Outcome::Failed("timed out".into()))
}

/// What a classic broker shows in a rebalance.
pub fn rebalancing(snapshot: &mut Snapshot) {
    (snapshot.state, snapshot.assignor) = (State::PreparingRebalance, None);
    for member in &mut snapshot.members {
        (member.assignment, member.subscription) = Default::default();
    }
}
