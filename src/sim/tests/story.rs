//! A world that a test leads through one named situation, with every check on.

use serde_json::{Value, json};

use crate::api::Phase;
use crate::sim::app::App;
use crate::sim::cluster::pod::{Pod, PodId, Process};
use crate::sim::cluster::resource::Resource;
use crate::sim::kafka::{Flavour, Kafka, log::Log};
use crate::sim::time::{Millis, SECOND};
use crate::sim::{trace, world::World};

const PATIENCE: Millis = 900 * SECOND;
const STAYS_SETTLED: Millis = 15 * SECOND;
pub const PODS: usize = 3;

pub struct Story {
    pub world: World,
}

/// Tells the story with a gate and with a relay, under each protocol. A failure prints its trace.
pub fn in_every_setup(tell: impl Fn(&mut Story)) {
    for relay in [false, true] {
        for flavour in [Flavour::Eager, Flavour::Cooperative, Flavour::Kip848] {
            println!("{flavour:?}, with a {}", if relay { "relay" } else { "gate" });
            trace::printing_on_panic(|| {
                let app = App { relay, start_up: 3 * SECOND..=6 * SECOND, ..App::new(flavour.assignor()) };
                let mut story = Story::new(flavour, app, json!({"scaling": {"mode": "Manual"}, "replicas": PODS}));
                story.settles();
                tell(&mut story);
                story.settles();
            });
        }
    }
}

impl Story {
    pub fn new(flavour: Flavour, app: App, mut spec: Value) -> Self {
        spec["consumer"] = json!({"protocol": flavour.protocol()});
        let mut world =
            World::calm(Kafka::new(flavour.protocol(), Log::steady([6, 0], 5)), Resource::new(spec, app), 1);
        world.checks.are_on = true;
        Self { world }
    }

    /// Runs until `find` gives something, and fails if that does not happen or a check fails first.
    #[track_caller]
    pub fn finds<T>(&mut self, what: &str, mut find: impl FnMut(&World) -> Option<T>) -> T {
        let deadline = self.world.now + PATIENCE;
        loop {
            if let Some(found) = find(&self.world) {
                return found;
            }
            assert!(self.world.now < deadline, "it never happened that {what}");
            self.world.step(self.world.now + SECOND);
            if let Some(violation) = &self.world.checks.violation {
                panic!("{violation}");
            }
        }
    }

    #[track_caller]
    pub fn reaches(&mut self, what: &str, mut holds: impl FnMut(&World) -> bool) {
        self.finds(what, |world| holds(world).then_some(()));
    }

    #[track_caller]
    pub fn waits(&mut self, time: Millis) {
        let until = self.world.now + time;
        self.reaches("the time passed", |world| world.now >= until);
    }

    #[track_caller]
    pub fn settles(&mut self) {
        let mut unsettled = self.world.now;
        self.reaches("the group settled", |world| {
            if world.unfinished().is_some() || world.resource.status.good_revision.is_none() {
                unsettled = world.now;
            }
            world.now - unsettled >= STAYS_SETTLED
        });
    }

    pub fn rolls(&mut self) {
        self.world.deploy((*self.world.resource.template).clone());
    }

    /// Starts a rollout, and runs until a successor waits while its holder still works. Returns those two.
    #[track_caller]
    pub fn rolls_until_a_successor_waits(&mut self) -> (PodId, PodId) {
        self.rolls();
        self.finds("a successor waited beside its holder", |world| {
            let (successor, waiting) = world.cluster.present().find(|(_, pod)| pod.process == Some(Process::AtGate))?;
            let is_holder = |pod: &Pod| pod.seat == waiting.seat && pod.process == Some(Process::Consuming);
            Some((successor, world.cluster.present().find(|(_, pod)| is_holder(pod))?.0))
        })
    }

    #[track_caller]
    pub fn gives_up_seat_of(&mut self, id: PodId) {
        self.reaches("the pod's seat was given up", |world| {
            let name = &world.cluster.pods[id].name;
            world.resource.status.seats.iter().any(|seat| seat.pod == *name && seat.phase == Phase::Lost)
        });
    }

    pub fn any_pod(&self) -> PodId {
        self.world.cluster.present().next().unwrap().0
    }
}
