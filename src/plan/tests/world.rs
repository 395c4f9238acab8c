//! A kubelet and a coordinator, one second a step. Every step checks that no id has two processes, that no seat
//! number returns, and that only our own dead members are removed.

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::{
    api::{Handover, Identity, Problem, Spec, Status},
    group::{
        lag::PartitionLag,
        names::Protocol,
        reading::{Member, Reading, State},
    },
    plan::{Action, Fallback, Gate, Life, Memory, Note, Observation, Pod, Reason, Refusal, plan},
    render,
};

/// Images that stand for how an app behaves.
pub const MISSING_IMAGE: &str = "missing";
pub const CRASHES: &str = "crashes";
pub const NEVER_JOINS: &str = "never-joins";
pub const NEEDS_PARTITION: &str = "ready-only-with-a-partition";
pub const NEVER_COMMITS: &str = "never-commits";
pub const IGNORES_ID: &str = "ignores-its-id";
pub const READS_EXTRA_TOPIC: &str = "also-reads-extra";

pub struct Process {
    pod: String,
    id: Option<String>,
    members: Vec<String>,
}

pub struct World {
    pub spec: Value,
    pub status: Status,
    pub pods: Vec<Pod>,
    pub members: Vec<Member>,
    pub topics: BTreeMap<String, usize>,
    pub assignor: &'static str,
    pub protocol: Protocol,
    pub threads: usize,
    pub behind_nat: bool,
    pub kafka_down: bool,
    pub forced: bool,
    pub deleted: bool,
    pub refusal: Option<Problem>,
    pub freeze: Option<Problem>,
    pub quota: usize,
    pub replicas_manager: Option<&'static str>,
    /// Records keep arriving, so a member that does not commit falls behind.
    pub under_load: bool,
    /// Partitions that no member moves.
    pub paused: BTreeSet<i32>,
    /// Pods whose kubelet does nothing.
    pub frozen: BTreeSet<String>,
    /// Changes the next readings.
    pub distort: fn(&mut Reading),
    /// Pods whose process runs, but whose members do not join.
    pub silent: BTreeSet<String>,
    /// Whether the limit across all groups allows a replacement.
    pub has_turns: bool,
    pub rebalances: u32,
    pub actions: Vec<Action>,
    pub notes: Vec<Note>,
    pub now: Timestamp,
    identity: Identity,
    memory: Memory,
    reading: Option<Reading>,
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

    pub fn new(partitions: usize, changes: Value) -> Self {
        let now = Timestamp::UNIX_EPOCH;
        let spec = json!({"kafka": {"bootstrapServers": "k"}, "topics": ["orders"], "consumer": {"assignor": "CooperativeSticky"}});
        let mut world = Self {
            spec,
            status: Status::default(),
            pods: Vec::new(),
            members: Vec::new(),
            topics: [("orders".into(), partitions)].into(),
            assignor: "cooperative-sticky",
            protocol: Protocol::Classic,
            threads: 1,
            behind_nat: false,
            kafka_down: false,
            forced: false,
            deleted: false,
            refusal: None,
            freeze: None,
            quota: usize::MAX,
            replicas_manager: None,
            under_load: false,
            paused: BTreeSet::new(),
            frozen: BTreeSet::new(),
            distort: |_| {},
            silent: BTreeSet::new(),
            has_turns: true,
            rebalances: 0,
            actions: Vec::new(),
            notes: Vec::new(),
            now,
            identity: Identity::new("orders", "abcde"),
            memory: Memory::new(now),
            reading: None,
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
        (self.memory, self.reading) = (Memory::new(self.now), None);
        self.pods.retain(|pod| !pod.gone);
    }

    pub fn add_stranger(&mut self) {
        self.serial += 1;
        let subscription = ["orders".into()].into();
        self.members.push(Member { id: format!("stranger-{}", self.serial), subscription, ..Member::default() });
        self.rebalance();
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

    pub fn delete_pod(&mut self, name: &str) {
        let deadline = self.now + SignedDuration::from_secs(30);
        self.pod(name).deadline.get_or_insert(deadline);
    }

    /// The object goes, and its process runs on.
    pub fn force_delete(&mut self, name: &str) {
        let pod = self.pod(name);
        (pod.life, pod.gone) = (Life::Lost, true);
        self.zombies.insert(name.into());
    }

    /// SIGKILL. The kubelet restarts the container unless the pod is frozen.
    pub fn kill(&mut self, name: &str) {
        self.processes.retain(|process| process.pod != name);
        let now = self.now;
        if let Some(pod) = self.pods.iter_mut().find(|pod| pod.name == name && pod.running_since().is_some()) {
            (pod.life, pod.last_exit, pod.ready_since) = (Life::Crashed, Some(now), None);
        }
    }

    /// The broker forgets the members with this client id. A process that runs joins again, unless it is silent.
    pub fn drop_members(&mut self, client_id: &str) {
        self.members.retain(|member| member.client_id != client_id);
        self.rebalance();
    }

    pub fn end_zombies(&mut self) {
        self.processes.retain(|process| !self.zombies.contains(&process.pod));
    }

    /// Ends the sessions of members that have no process.
    pub fn expire_sessions(&mut self) {
        let alive = |member: &Member| self.processes.iter().any(|process| process.members.contains(&member.id));
        self.members = self.members.iter().filter(|m| alive(m) || m.id.starts_with("stranger")).cloned().collect();
        self.rebalance();
    }

    pub fn condition(&self, kind: &str) -> String {
        self.status.condition(kind).map_or_else(String::new, |c| format!("{} {}: {}", c.status, c.reason, c.message))
    }

    pub fn noted(&self, reason: Reason) -> Vec<&str> {
        self.notes.iter().filter(|note| note.reason == reason).map(|note| note.message.as_str()).collect()
    }

    pub fn removals(&self) -> Vec<usize> {
        let size =
            |action: &Action| if let Action::Remove { members, .. } = action { Some(members.len()) } else { None };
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

    pub fn step(&mut self) {
        self.now += SignedDuration::from_secs(1);
        self.kubelet();
        if !self.kafka_down {
            self.join();
            self.commit();
            self.reading = Some(self.read());
        }
        let spec: Spec = serde_json::from_value(self.spec.clone()).unwrap();
        let (revision, outage) = (spec.revision(), Problem::new("BrokerUnreachable", "down"));
        self.revisions.extend(revision.clone().map(|revision| (revision, spec.clone())));
        let good = self.status.good_revision.as_deref().filter(|good| Some(*good) != revision.as_deref());
        let observation = Observation {
            fallback: good.map(|revision| Fallback { revision, handover: self.revisions[revision].handover() }),
            orphans: &[],
            additional_groups: &[],
            replicas_manager: self.replicas_manager,
            identity: &self.identity,
            spec: &spec,
            status: &self.status,
            revision: revision.as_deref(),
            force: None,
            workload: None,
            rival: None,
            freeze: self.freeze.as_ref(),
            forced: self.forced,
            deleted: self.deleted,
            pods: &self.pods,
            reading: self.reading.as_ref(),
            kafka_problem: self.kafka_down.then_some(&outage),
            refusal: self.refusal.as_ref(),
        };
        let plan = plan(&observation, &mut self.memory, self.now);
        self.status =
            Status { observed_generation: Some(1), ..render::status("orders", 1, &observation, &plan, self.now) };
        self.memory.offer_turn_to_replace(|| self.has_turns);
        if let Some(replicas) = plan.set_replicas {
            (self.spec["replicas"], self.replicas_manager) = (replicas.into(), None);
        }
        for action in &plan.actions {
            self.perform(action);
            self.memory.acted(self.now);
        }
        self.retired.extend(plan.seats.iter().filter(|seat| seat.is_retired()).map(|seat| seat.number));
        self.actions.extend(plan.actions);
        self.notes.extend(plan.notes);
    }

    fn perform(&mut self, action: &Action) {
        match action {
            Action::Stop { pod, .. } => self.delete_pod(pod),
            Action::Create { pod, .. } if self.present().len() >= self.quota => {
                self.memory.pod_refused(pod, Refusal::NoRoom);
                self.memory.creation_ended(Some("exceeded quota".into()));
            }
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
                self.pods.push(Pod {
                    name: pod.clone(),
                    uid: pod.clone(),
                    seat: *seat,
                    revision: spec.revision().unwrap(),
                    has_id: spec.handover() != Handover::Surge,
                    assignor: spec.consumer.assignor,
                    gate: (spec.handover() == Handover::Warm).then_some(Gate::Closed),
                    life: Life::Starting,
                    deadline: None,
                    gone: false,
                    disruption: None,
                    ready_since: None,
                    restarts: 0,
                    last_exit: None,
                    addresses: Vec::new(),
                });
            }
            Action::Release { member, .. } => {
                self.assert_dead(member);
                self.members
                    .iter_mut()
                    .filter(|listed| listed.id == member.id)
                    .for_each(|listed| listed.released = true);
            }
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

    fn kubelet(&mut self) {
        let mut closed = Vec::new();
        for pod in self.pods.iter_mut().filter(|pod| !pod.gone && !self.frozen.contains(&pod.name)) {
            let image = self.images[&pod.name].as_str();
            match pod.life {
                _ if pod.deadline.is_some() => {
                    (pod.life, pod.gone) = (Life::Exited, true);
                    closed.extend(
                        self.processes.extract_if(.., |process| process.pod == pod.name).flat_map(|p| p.members),
                    );
                }
                Life::Starting if image == MISSING_IMAGE => pod.life = Life::Blocked("ErrImagePull".into()),
                Life::Starting if image == CRASHES => (pod.life, pod.last_exit) = (Life::Crashed, Some(self.now)),
                Life::Starting | Life::Crashed if image != CRASHES => {
                    pod.restarts += u32::from(pod.life == Life::Crashed);
                    pod.life = Life::Running { since: self.now };
                }
                Life::Running { .. } if pod.gate == Some(Gate::Closed) && image != IGNORES_ID => {
                    pod.gate = Some(Gate::Waiting)
                }
                Life::Running { .. } if pod.is_held_back() => {}
                Life::Running { .. } => {
                    let busy =
                        self.members.iter().any(|member| member.client_id == pod.name && member.partition_count() > 0);
                    if image != NEEDS_PARTITION || busy {
                        pod.ready_since.get_or_insert(self.now);
                    }
                }
                _ => {}
            }
            let may_join = pod.running_since().is_some() && (!pod.is_held_back() || image == IGNORES_ID);
            if may_join && self.spawned.insert((pod.name.clone(), pod.restarts)) {
                let id = (pod.has_id && image != IGNORES_ID).then(|| self.identity.instance_id(pod.seat));
                self.processes.push(Process { pod: pod.name.clone(), id, members: Vec::new() });
            }
        }
        for member in self.members.iter_mut().filter(|member| closed.contains(&member.id)) {
            member.released = self.protocol == Protocol::Consumer;
        }
        if self.members.extract_if(.., |member| closed.contains(&member.id) && member.instance_id.is_none()).count() > 0
        {
            self.rebalance();
        }
    }

    fn join(&mut self) {
        let mut newcomers = false;
        let joins =
            |process: &&mut Process| self.images[&process.pod] != NEVER_JOINS && !self.silent.contains(&process.pod);
        for process in self.processes.iter_mut().filter(joins) {
            process.members.resize(self.threads, String::new());
            for (thread, id) in process.members.iter_mut().enumerate() {
                let instance_id = process.id.as_ref().map(|id| format!("{id}-{thread}"));
                let earlier =
                    self.members.iter().position(|member| instance_id.is_some() && member.instance_id == instance_id);
                let unreleased =
                    earlier.is_some_and(|at| self.protocol == Protocol::Consumer && !self.members[at].released);
                if unreleased || self.members.iter().any(|member| member.id == *id) {
                    continue;
                }
                self.serial += 1;
                *id = format!("member-{}", self.serial);
                let extra = (self.images[&process.pod] == READS_EXTRA_TOPIC).then_some("extra");
                let topics = self.topics.keys().map(String::as_str).filter(|topic| *topic != "extra").chain(extra);
                let assignment = earlier.map(|at| self.members.remove(at).assignment);
                newcomers |= assignment.is_none();
                self.members.push(Member {
                    id: id.clone(),
                    instance_id,
                    client_id: if self.behind_nat { "rdkafka".into() } else { process.pod.clone() },
                    subscription: topics.map(Into::into).collect(),
                    assignment: assignment.unwrap_or_default(),
                    ..Member::default()
                });
            }
        }
        if newcomers {
            self.rebalance();
        }
    }

    fn commit(&mut self) {
        for process in
            self.processes.iter().filter(|process| self.under_load && self.images[&process.pod] != NEVER_COMMITS)
        {
            let members = self.members.iter().filter(|member| process.members.contains(&member.id));
            let partitions = members.flat_map(|member| member.assignment.values().flatten());
            self.commits.extend(
                partitions.filter(|number| !self.paused.contains(number)).map(|number| (*number, self.now.as_second())),
            );
        }
    }

    pub fn rebalance(&mut self) {
        self.rebalances += 1;
        self.members.iter_mut().for_each(|member| member.assignment.clear());
        for (topic, width) in &self.topics {
            for partition in 0..*width as i32 {
                let readers = self.members.iter_mut().filter(|member| member.subscription.contains(topic));
                if let Some(member) = readers.min_by_key(|member| member.partition_count()) {
                    member.assignment.entry(topic.clone()).or_default().insert(partition);
                }
            }
        }
    }

    fn read(&self) -> Reading {
        let partition = |number: usize| {
            let commit = self.commits.get(&(number as i32)).copied();
            let lag = if self.under_load { 5 + self.now.as_second() - commit.unwrap_or(0) } else { 0 };
            PartitionLag { commit, start: Some(0), lag: Some(lag), ..PartitionLag::default() }
        };
        let mut reading = Reading {
            cluster_id: None,
            started: self.now,
            state: if self.members.is_empty() { State::Empty } else { State::Stable },
            protocol: Some(self.protocol),
            assignor: (!self.members.is_empty()).then(|| self.assignor.into()),
            assignment_epoch: None,
            members: self.members.clone(),
            topics: self
                .topics
                .iter()
                .map(|(topic, width)| (topic.clone(), (0..*width).map(partition).collect()))
                .collect(),
            ..Reading::default()
        };
        (self.distort)(&mut reading);
        reading
    }
}

pub fn cold() -> Value {
    json!({"rollout": {"handover": "Cold"}})
}

/// What a classic broker shows in a rebalance.
pub fn rebalancing(reading: &mut Reading) {
    (reading.state, reading.assignor) = (State::PreparingRebalance, None);
    for member in &mut reading.members {
        (member.assignment, member.subscription) = Default::default();
    }
}
