//! The loop that moves the world through time.

use std::hash::{DefaultHasher, Hasher};

use super::checks::{Checks, Violation};
use super::cluster::{Cluster, resource::NAME};
use super::operator::{Operator, Planner};
use super::script::{self, Script};
use super::{chance::Chance, trace::trace, variant::Variant, world::World};
use crate::api::Identity;

/// Plays one seed to its end, and returns its fingerprint; or to the first check that fails.
pub fn run(seed: u64, planner: Planner) -> Result<u64, Violation> {
    run_as(Variant::of(seed), seed, planner)
}

pub fn run_as(variant: Variant, seed: u64, planner: Planner) -> Result<u64, Violation> {
    let mut chance = Chance::new(seed);
    let (kafka, resource) = script::setting(&mut chance, variant);
    let mut world = World {
        now: 0,
        variant,
        identity: Identity::new(NAME, "f00d5"),
        kafka,
        cluster: Cluster::new(chance.fork(), variant),
        apps: vec![resource.app.clone()],
        operator: Operator::new(planner, resource.clone(), chance.fork()),
        resource,
        script: Script::new(chance),
        checks: Checks::default(),
        fingerprint: DefaultHasher::new(),
    };
    trace!(0, "{variant:?}, NAT: {}, clocks ahead by {:?} ms", world.cluster.nat, world.cluster.skews);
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
