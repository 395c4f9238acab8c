//! The simulated world, and the loop that moves it through time.

use std::hash::{DefaultHasher, Hasher};
use std::rc::Rc;

use super::checks::{Checks, Violation};
use super::cluster::resource::Reset;
use super::cluster::resource::{NAME, Resource};
use super::cluster::{Cluster, Deployment, Variant};
use super::operator::{Operator, Planner};
use super::script::{self, Script};
use super::{app::App, chance::Chance, kafka::Kafka, time::Millis, trace::trace};
use crate::api::Identity;

pub struct World {
    pub now: Millis,
    pub variant: Variant,
    pub identity: Identity,
    pub kafka: Kafka,
    pub cluster: Cluster,
    pub resource: Resource,
    pub deployment: Option<Deployment>,
    pub resets: Vec<Reset>,
    /// Every revision that the resource has had.
    pub apps: Vec<Rc<App>>,
    pub operator: Operator,
    pub script: Script,
    pub checks: Checks,
    /// A hash of every action that took effect, and its time.
    pub fingerprint: DefaultHasher,
}

/// Plays one seed to its end, and returns its fingerprint; or to the first check that fails.
pub fn run(seed: u64, planner: Planner) -> Result<u64, Violation> {
    let (variant, mut chance) = (Variant::of(seed), Chance::new(seed));
    let (kafka, resource) = script::setting(&mut chance, variant);
    let mut world = World::new(variant, kafka, resource, planner, &mut chance);
    (world.script, world.checks.are_on) = (Script::new(chance), true);
    trace!(0, "{variant:?}, NAT: {}, clocks ahead by {:?} ms", world.cluster.nat, world.cluster.skews);
    while !world.script.has_ended() {
        world.step(Millis::MAX);
        if let Some(violation) = world.checks.violation.take() {
            trace!(world.now, "{violation}\n{:#?}", world.resource.status.conditions);
            return Err(violation);
        }
    }
    Ok(world.fingerprint.finish())
}

impl World {
    fn new(variant: Variant, kafka: Kafka, resource: Resource, planner: Planner, chance: &mut Chance) -> Self {
        Self {
            now: 0,
            variant,
            identity: Identity::new(NAME, "f00d5"),
            kafka,
            cluster: Cluster::new(chance.fork(), variant),
            deployment: None,
            resets: Vec::new(),
            apps: vec![resource.app.clone()],
            operator: Operator::new(planner, resource.clone(), chance.fork()),
            resource,
            script: Script::empty(),
            checks: Checks::default(),
            fingerprint: DefaultHasher::new(),
        }
    }

    /// A healthy cluster, in which nothing happens but what the caller does.
    pub fn calm(kafka: Kafka, resource: Resource, seed: u64) -> Self {
        let variant = Variant { hooks: true, ..Variant::default() };
        let mut world = Self::new(variant, kafka, resource, crate::plan::plan, &mut Chance::new(seed));
        (world.cluster.nat, world.cluster.skews) = (false, Default::default());
        world
    }

    pub fn app(&self, revision: &str) -> &Rc<App> {
        self.apps.iter().find(|app| app.revision == revision).unwrap()
    }

    pub fn run_until(&mut self, end: Millis) {
        while self.now < end {
            self.step(end);
        }
    }

    /// Moves on to the next event, or to `limit` if that comes first.
    pub fn step(&mut self, limit: Millis) {
        let due = [self.kafka.next_due(), self.cluster.next_due(), self.operator.next_due(), self.script.next_due()];
        let now = due.into_iter().flatten().fold(limit, Millis::min).max(self.now);
        self.now = now;
        self.kafka.advance(now);
        self.cluster.advance(now, &mut self.kafka);
        if let Some(deployment) = &mut self.deployment {
            deployment.reconcile(&mut self.cluster);
        }
        self.advance_script();
        self.advance_operator();
        self.kafka.trace_changes();
        self.check_state();
    }
}
