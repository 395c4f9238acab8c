//! A stock app in the operator's pods, with one address changed.

use std::collections::BTreeSet;
use std::time::SystemTime;

use serde_json::{Value, json};

use super::broker::Broker;
use super::command::import_image;
use super::objects::{Pod, items};
use super::resource::merged;
use super::stock::Stock;
use super::topic::Topic;
use super::{Client, Scene, ensure, eventually};

pub const PODS: usize = 2;
pub const PARTITIONS: u32 = 4;
/// Longer than any client's heartbeat, by which a rebalance that is due has begun.
const QUIET_MILLIS: i64 = 6000;

pub struct StockPods {
    pub scene: Scene,
    pub topic: Topic,
    pub second_topic: Topic,
    pub spec: Value,
}

pub fn now() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap().as_millis() as i64
}

impl StockPods {
    pub fn new(app: Stock) -> Self {
        Self::on(&Broker::main(), app)
    }

    pub fn on(broker: &Broker, app: Stock) -> Self {
        let image = import_image(&format!("stock-{}", app.image));
        let scene = Scene::on(broker, app.argument.unwrap_or(app.image));
        let (topic, second_topic) = (scene.topic("in", PARTITIONS), scene.topic("second", PARTITIONS));
        let mut template = scene.template(Client::Librdkafka, &[]);
        let changes = json!({"image": image, "args": app.argument.as_slice(), "env": []});
        template["spec"]["containers"][0] = merged(template["spec"]["containers"][0].take(), changes);
        let scaling = json!({"maxReplicas": PODS});
        let spec = json!({
            "groupId": scene.group.id, "topics": [topic.name], "consumer": {"relay": {}}, "scaling": scaling,
            "template": template,
        });
        let variables = [
            ("KAFKA_BROKERS", "$(EVENKEEL_BOOTSTRAP_SERVERS)".to_owned()),
            ("KAFKA_GROUP", scene.group.id.clone()),
            ("KAFKA_TOPIC", topic.name.clone()),
            ("KAFKA_SECOND_TOPIC", second_topic.name.clone()),
            ("KAFKA_SETTINGS", app.settings.into()),
            ("JOURNAL", "/journal".into()),
        ];
        let mut pods = Self { scene, topic, second_topic, spec };
        variables.iter().for_each(|(name, value)| pods.set(name, value));
        pods
    }

    pub fn container(&mut self) -> &mut Value {
        &mut self.spec["template"]["spec"]["containers"][0]
    }

    pub fn set(&mut self, name: &str, value: &str) {
        let env = self.container()["env"].as_array_mut().unwrap();
        env.retain(|variable| variable["name"] != name);
        env.push(json!({"name": name, "value": value}));
    }

    pub fn change(&mut self, changes: Value) {
        self.spec = merged(self.spec.take(), changes);
    }

    /// Until each pod has read its share of the first topic for a while, with no rebalance. Returns the count of those.
    pub fn await_quiet(&self) -> (Vec<Pod>, usize) {
        let pods = self.scene.await_size(PODS);
        let rebalances = eventually("the group has settled", || {
            let (before, since) = (self.scene.group.rebalances(), now() + QUIET_MILLIS);
            eventually("each pod reads its share", || {
                let journal = self.scene.journal().0;
                let recent = journal.iter().filter(|it| it.at >= since && it.topic.as_ref() == Some(&self.topic.name));
                let read: BTreeSet<_> = recent.map(|it| (it.pod.as_str(), it.partition)).collect();
                let share = |pod: &Pod| read.iter().filter(|(name, _)| *name == pod.name()).count();
                ensure(pods.iter().all(|pod| share(pod) >= PARTITIONS as usize / PODS), format!("{read:?}"))
            });
            Some(before).filter(|before| *before == self.scene.group.rebalances())
        });
        assert!(rebalances > 0, "the broker's log shows no rebalance at all");
        (pods, rebalances)
    }

    /// Under load. Returns the new pods.
    pub fn assert_quiet_roll(&self) -> Vec<Pod> {
        let (scene, producer) = (&self.scene, self.topic.produce_steadily(5));
        scene.apply(self.spec.clone());
        let ((old, rebalances), repeats) = (self.await_quiet(), scene.journal().repeats());
        scene.roll();
        let (new, after) = self.await_quiet();
        assert_eq!(after, rebalances, "{:#?}", scene.group.log_lines());
        for pod in &new {
            let mut sidecars = items(&pod.0["status"]["initContainerStatuses"]);
            let is_fresh = pod.revision() != old[0].revision() && pod.restarts() == 0;
            assert!(is_fresh && sidecars.all(|it| it["restartCount"] == 0), "{}", pod.0["status"]);
        }
        producer.finish();
        scene.assert_nothing_lost(&self.topic);
        assert_eq!(scene.journal().repeats(), repeats);
        scene.await_condition("SettingsMatch", "True", "AsExpected");
        new
    }
}
