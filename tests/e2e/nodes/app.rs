//! A Warm group under load, whose next pods can be kept from finishing their start.

use serde_json::{Value, json};

use crate::harness::journal::Happening;
use crate::harness::objects::Pod;
use crate::harness::protocols::{cooperative, kip_848};
use crate::harness::resource::merged;
use crate::harness::{Client, Scene, eventually};
use crate::harness::{command::Process, topic::Topic};

pub const PARTITIONS: usize = 4;

pub fn gate() -> Value {
    json!({"consumer": cooperative()})
}

pub fn relay() -> Value {
    json!({"consumer": merged(kip_848(), json!({"relay": {}}))})
}

pub struct App {
    producer: Process,
    topic: Topic,
    pub size: usize,
    pub scene: Scene,
}

impl App {
    /// `change` is given the template.
    pub fn start(scene: Scene, size: usize, spec: Value, change: impl FnOnce(&mut Value)) -> Self {
        let topic = scene.topic("orders", PARTITIONS as u32);
        let mut template = scene.template(Client::Librdkafka, &[("LAB_START_UNLESS_FILE", "/journal/wait")]);
        change(&mut template);
        let base = json!({"rollout": {"handover": "Warm"}, "scaling": {"maxReplicas": size}, "template": template});
        scene.run_on(&topic, merged(base, spec));
        Self { producer: topic.produce_steadily(5), topic, size, scene }
    }

    /// Returns the pods, and the rebalances so far.
    pub fn await_working(&self) -> (Vec<Pod>, usize) {
        (self.scene.await_working(self.size, PARTITIONS), self.scene.group.rebalances())
    }

    pub fn delay_starts(&self, is_delayed: bool) {
        let file = self.scene.directory.join("wait");
        if is_delayed { std::fs::write(file, "") } else { std::fs::remove_file(file) }.unwrap();
    }

    pub fn last(&self, event: Happening, pod: &Pod) -> Option<i64> {
        self.scene.journal().of(event).rfind(|entry| entry.pod == pod.name()).map(|entry| entry.at)
    }

    /// Waits until it has been held for longer than one word of the operator lasts.
    pub fn await_long_hold(&self, holder: &Pod) {
        eventually("it is being stopped", || self.scene.pod(holder.name()).is_terminating());
        let began = self.last(Happening::Record, holder).unwrap();
        eventually("it goes on consuming", || self.last(Happening::Record, holder) > Some(began + 13_000));
    }

    /// Returns the scene, and how many records were repeated.
    pub fn assert_nothing_lost(self) -> (Scene, usize) {
        self.producer.finish();
        self.scene.assert_nothing_lost(&self.topic);
        let repeats = self.scene.journal().repeats();
        (self.scene, repeats)
    }

    pub fn assert_undisturbed(self, rebalances: usize) {
        let (scene, repeats) = self.assert_nothing_lost();
        assert_eq!((scene.group.rebalances(), repeats), (rebalances, 0), "{:#?}", scene.group.log_lines());
    }
}

pub fn with(changes: Value) -> impl FnOnce(&mut Value) {
    |template| *template = merged(template.take(), changes)
}

/// A container that runs a script, and has the journal.
pub fn beside(name: &str, script: &str) -> Value {
    json!({
        "name": name, "image": "localhost/lab-pause:dev", "command": ["/bin/busybox", "sh", "-c", script],
        "volumeMounts": [{"name": "journal", "mountPath": "/journal"}],
    })
}
