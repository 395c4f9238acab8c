//! All the parts, and the loop that moves them through time.

use std::{
    hash::{DefaultHasher, Hasher},
    rc::Rc,
};

use super::{
    app::App,
    chance::Chance,
    checks::{Checks, Violation},
    cluster::{
        Cluster,
        resource::{NAME, Resource},
    },
    kafka::Kafka,
    operator::{Operator, Planner},
    script::{self, Script},
    time::Millis,
    trace::trace,
};
use crate::api::Identity;

pub struct World {
    pub now: Millis,
    pub identity: Identity,
    pub kafka: Kafka,
    pub cluster: Cluster,
    pub resource: Resource,
    /// Every revision that the resource has had.
    pub apps: Vec<Rc<App>>,
    pub operator: Operator,
    pub script: Script,
    pub checks: Checks,
    /// Of every action that took effect, and its time.
    pub fingerprint: DefaultHasher,
}

/// Plays one seed to its end, and returns its fingerprint; or to the first check that fails.
pub fn run(seed: u64, planner: Planner) -> Result<u64, Violation> {
    let mut chance = Chance::new(seed);
    let (kafka, resource) = script::setting(&mut chance);
    let mut world = World {
        now: 0,
        identity: Identity::new(NAME, "f00d5"),
        kafka,
        cluster: Cluster::new(chance.fork()),
        apps: vec![resource.app.clone()],
        operator: Operator::new(planner, resource.clone(), chance.fork()),
        resource,
        script: Script::new(chance),
        checks: Checks::default(),
        fingerprint: DefaultHasher::new(),
    };
    while !world.script.has_ended() {
        world.step();
        if let Some(violation) = world.checks.violation.take() {
            trace!(world.now, "{violation}\n{:#?}", world.resource.status.conditions);
            return Err(violation);
        }
    }
    Ok(world.fingerprint.finish())
}

impl World {
    pub fn app(&self, revision: &str) -> &Rc<App> {
        self.apps.iter().find(|app| app.revision == revision).unwrap()
    }

    fn step(&mut self) {
        let due = [self.kafka.next_due(), self.cluster.next_due(), self.operator.next_due(), self.script.next_due()];
        let now = due.into_iter().flatten().min().unwrap().max(self.now);
        self.now = now;
        self.kafka.advance(now);
        self.cluster.advance(now, &mut self.kafka);
        self.advance_script();
        self.advance_operator();
        self.kafka.trace_changes();
        self.check_state();
    }
}
