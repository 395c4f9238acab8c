//! A group at work on a load, in the simulated world, and who scales it.

use std::rc::Rc;

use serde_json::{Value, json};

use super::work::Work;
use crate::api::Handover;
use crate::plan::Reason;
use crate::sim::app::App;
use crate::sim::cluster::{Deployment, resource::Resource};
use crate::sim::kafka::{Commits, Kafka, Reading, log::Log};
use crate::sim::time::{Millis, SECOND, millis};
use crate::sim::world::World;

/// The load begins this many seconds into the world's time, when the first pods have joined.
const LOAD_BEGINS: usize = 120;
/// The part of an app's start-up time that the scheduler and the kubelet take.
const POD_START: Millis = 2 * SECOND;

pub struct Group<'a> {
    pub work: &'a Work,
    pub world: World,
    /// Seconds since the load began.
    pub now: usize,
    /// Each second's replica count, arrivals that were handled late, and lag.
    pub sizes: Vec<usize>,
    pub late: Vec<f64>,
    pub lags: Vec<f64>,
    /// The rebalances that there had been by each second.
    pub rebalances: Vec<u32>,
}

/// Something other than Evenkeel that sets the replica count.
pub trait Scaler {
    fn replicas(&mut self, group: &Group) -> usize;
}

impl Scaler for usize {
    fn replicas(&mut self, _: &Group) -> usize {
        *self
    }
}

impl<'a> Group<'a> {
    /// With so many pods already started, and no operator.
    pub fn new(work: &'a Work, pods: usize) -> Self {
        let spec = json!({"workloadRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "orders"}});
        let mut world = world(work, Resource::new(spec, version(work)));
        world.operator.uninstall();
        world.deployment = Some(Deployment::new(version(work), pods));
        Self::started(work, world)
    }

    /// Evenkeel runs so many pods with relays, and from now on scales them for the app's lag target.
    pub fn with_relays(work: &'a Work, pods: usize) -> Self {
        let scaling = json!({"targetLagSeconds": work.app.target, "minReplicas": pods, "maxReplicas": pods});
        let spec = json!({"consumer": {"protocol": work.app.flavour.protocol()}, "scaling": scaling});
        let app = App { handover: Handover::Warm, relay: true, ..version(work) };
        let mut group = Self::started(work, world(work, Resource::new(spec, app)));
        group.edit(json!({"targetLagSeconds": work.app.target}));
        group
    }

    fn started(work: &'a Work, mut world: World) -> Self {
        world.kafka.hindrances.speed_share = 0.0;
        world.run_until(LOAD_BEGINS as Millis * SECOND);
        Self { work, world, now: 0, sizes: Vec::new(), late: Vec::new(), lags: Vec::new(), rebalances: Vec::new() }
    }

    /// Evenkeel scales it for the app's lag target.
    pub fn with_target(work: &'a Work, pods: usize) -> Self {
        Self::with_scaling(work, pods, json!({"targetLagSeconds": work.app.target}))
    }

    /// Evenkeel scales it, with this as `spec.scaling`.
    pub fn with_scaling(work: &'a Work, pods: usize, scaling: Value) -> Self {
        let mut group = Self::new(work, pods);
        group.edit(scaling);
        group.world.operator.restart(group.world.now);
        group
    }

    pub fn edit(&mut self, scaling: Value) {
        self.world.resource.edit(|spec| spec.scaling = serde_json::from_value(scaling).unwrap());
    }

    /// Only what is in the stored status survives.
    pub fn restart_operator(&mut self) {
        self.world.operator.restart(self.world.now);
    }

    pub fn replicas(&self) -> usize {
        let own = || self.world.resource.status.seats.iter().filter(|seat| !seat.is_retired()).count();
        self.world.deployment.as_ref().map_or_else(own, |deployment| deployment.replicas)
    }

    pub fn set_replicas(&mut self, replicas: usize) {
        self.world.deployment.as_mut().unwrap().replicas = replicas;
    }

    /// The Deployment replaces its pods.
    pub fn roll(&mut self) {
        self.world.deployment.as_mut().unwrap().app = Rc::new(version(self.work));
    }

    /// The lag that the commits show.
    pub fn committed_lag(&self) -> i64 {
        self.world.kafka.log.partitions.iter().map(|it| it.end - it.commit.unwrap_or(0)).sum()
    }

    pub fn skip_backlog(&mut self) {
        self.world.kafka.log.partitions.iter_mut().for_each(|partition| partition.position = partition.end as f64);
    }

    /// To the end of the load.
    pub fn play(mut self) -> Self {
        self.run(usize::MAX);
        self
    }

    pub fn play_with(mut self, scaler: &mut impl Scaler) -> Self {
        self.run_with(scaler, usize::MAX);
        self
    }

    pub fn run_with(&mut self, scaler: &mut impl Scaler, seconds: usize) {
        for _ in 0..seconds.min(self.work.seconds.len() - self.now) {
            self.run(1);
            self.set_replicas(scaler.replicas(self));
        }
    }

    /// For so many seconds, or to the end of the load.
    pub fn run(&mut self, seconds: usize) {
        for _ in 0..seconds.min(self.work.seconds.len() - self.now) {
            self.world.kafka.hindrances.speed_share = self.work.seconds[self.now].capacity / self.work.app.capacity;
            self.sizes.push(self.replicas());
            self.rebalances.push(self.world.kafka.rebalances);
            self.now += 1;
            self.world.run_until(self.world.now + SECOND);
            self.keep_score();
        }
    }

    /// The sizes that it went through.
    pub fn steps(&self) -> Vec<usize> {
        let mut steps = self.sizes.clone();
        steps.dedup();
        steps
    }

    /// The second and the Event of each resize by Evenkeel.
    pub fn resizes(&self) -> Vec<(usize, String)> {
        self.events(&[Reason::ScaledUp, Reason::ScaledDown])
    }

    pub fn events(&self, reasons: &[Reason]) -> Vec<(usize, String)> {
        let events = self.world.operator.events.iter().filter(|(_, event)| reasons.contains(&event.reason));
        events
            .filter_map(|(at, event)| Some((((at / SECOND) as usize).checked_sub(LOAD_BEGINS)?, event.message.clone())))
            .collect()
    }

    pub fn condition(&self, kind: &str) -> String {
        let condition = self.world.resource.status.condition(kind);
        condition.map_or_else(String::new, |it| format!("{} {}: {}", it.status, it.reason, it.message))
    }

    fn keep_score(&mut self) {
        let partitions = &self.world.kafka.log.partitions;
        self.lags.push(partitions.iter().map(|it| it.end as f64 - it.furthest).sum());
        let Some(due) = self.now.checked_sub(self.work.app.target).filter(|due| *due > 0) else { return };
        let second = self.work.ends[due - 1].iter().zip(&self.work.ends[due]).zip(partitions);
        let late = second.map(|((first, end), it)| (*end as f64 - it.furthest.max(*first as f64)).max(0.0));
        self.late.push(late.sum());
    }
}

fn world(work: &Work, resource: Resource) -> World {
    let ends = work.ends.clone();
    let producer = move |second: usize, partition: usize| match (second + 1).checked_sub(LOAD_BEGINS) {
        Some(0) => ends[0][partition],
        Some(at) if at < ends.len() => ends[at][partition] - ends[at - 1][partition],
        _ => 0,
    };
    let mut log = Log::new([work.app.partitions, 0], Box::new(producer));
    log.partitions.iter_mut().for_each(|partition| partition.commit = None);
    World::calm(Kafka::new(work.app.flavour.protocol(), log), resource, 1)
}

fn version(work: &Work) -> App {
    let app = &work.app;
    let start_up = |share: f64| (millis(share * app.start_up as f64) - POD_START).max(0);
    let commits = Commits::Every(app.commit_interval as Millis * SECOND);
    App {
        handover: Handover::Surge,
        start_up: start_up(0.9)..=start_up(1.1),
        reading: Reading { speed: app.capacity, in_turns: app.in_turns, commits, ..Reading::PROMPT },
        ..App::new(app.flavour.assignor())
    }
}
