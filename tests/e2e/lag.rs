//! Lag that is true, on every Kafka that is supported.

use serde_json::json;

use crate::harness::broker::{Broker, OwnBroker};
use crate::harness::command::Run;
use crate::harness::topic::Topic;
use crate::harness::{Scene, ensure, eventually};

#[track_caller]
fn shows(scene: &Scene, topic: &Topic, flags: &[&str], lag: i64, blocked: i64) {
    eventually(&format!("{} has a lag of {lag} with {flags:?}", topic.name), || {
        let shown = scene.inspect(&[&["--topic", &topic.name], flags].concat());
        ensure(shown["lag"] == lag && shown["blocked"] == blocked, shown)
    });
}

/// A marker is written a moment after its transaction has ended.
fn await_end(topic: &Topic, end: i64) {
    eventually("the marker is written", || topic.end_offsets() == [end]);
}

fn transactions(scene: &Scene) {
    let (topic, committed) = (scene.topic("transactions", 1), ["--isolation-level", "read_committed"]);
    topic.open_transaction(1).finish();
    await_end(&topic, 2);
    shows(scene, &topic, &["--offset-reset", "earliest"], 1, 0);
    scene.group.commit(&topic, 0, 1);
    shows(scene, &topic, &[], 0, 0);
    topic.abort_transaction(20);
    await_end(&topic, 23);
    shows(scene, &topic, &committed, 0, 0);
    shows(scene, &topic, &[], 20, 0);
    topic.produce(1);
    shows(scene, &topic, &committed, 1, 0);
    scene.group.commit(&topic, 0, 24);
    let open = topic.open_transaction(1463);
    shows(scene, &topic, &committed, 0, 1463);
    shows(scene, &topic, &[], 1463, 0);
    open.finish();
    shows(scene, &topic, &committed, 1463, 0);
}

fn retention_and_resets(scene: &Scene) {
    let topic = scene.topic("retention", 1);
    topic.produce(1000);
    topic.delete_records_before(0, 990);
    shows(scene, &topic, &["--offset-reset", "latest"], 0, 0);
    shows(scene, &topic, &["--offset-reset", "earliest"], 10, 0);
    for (commit, lag) in [(999, 1), (5, 10), (1030, 0)] {
        scene.group.commit(&topic, 0, commit);
        shows(scene, &topic, &[], lag, 0);
    }
    shows(scene, &topic, &["--offset-reset", "earliest"], 10, 0);
}

fn lag_is_true(broker: &Broker) {
    let scene = Scene::on(broker, "lag");
    let compacted = Topic::compacted(broker, scene.topic_name("compacted"), 5000);
    scene.group.commit(&compacted, 0, 0);
    transactions(&scene);
    retention_and_resets(&scene);
    // The key's last record in the closed segment, and the one in the open segment.
    shows(&scene, &compacted, &[], 2, 0);

    let topic = scene.topic("remade", 2);
    topic.produce(10);
    (0..2).for_each(|partition| scene.group.commit(&topic, partition, 9));
    scene.apply(json!({"topics": [topic.name], "consumer": {"offsetReset": "Earliest"}}));
    scene.await_status(json!({"lag": 2}));
    topic.delete();
    scene.await_condition("KafkaReadable", "False", "TopicMissing");
    let topic = scene.topic("remade", 1);
    topic.produce(3);
    scene.await_message("CommitsKept", "False", "CommitsVanished", &topic.name);
    scene.await_status(json!({"lag": 3, "partitions": 1}));
}

#[test]
fn on_the_newest_kafka() {
    lag_is_true(&Broker::main());
}

#[test]
fn on_kafka_3_9() {
    lag_is_true(&OwnBroker::start_version("3.9.1"));
}

#[test]
fn on_kafka_2_8() {
    lag_is_true(&OwnBroker::start_version("2.8.2"));
}

#[test]
fn a_marker_that_comes_later_is_no_lag_and_commits_that_vanish_are_reported() {
    let scene = Scene::new("marker");
    let topic = scene.topic("orders", 1);
    topic.produce(5);
    scene.group.commit(&topic, 0, 3);
    scene.apply(json!({}));
    scene.await_status(json!({"lag": 2}));
    topic.open_transaction(1).finish();
    await_end(&topic, 7);
    scene.group.commit(&topic, 0, 6);
    scene.await_status(json!({"lag": 0, "lagSeconds": 0}));

    // Expiry takes minutes at the least, and ends in the same tombstones.
    scene.group.broker.client(&["delete-group", &scene.group.id]).run();
    scene.await_message("CommitsKept", "False", "CommitsVanished", "offsets.retention.minutes");
    // A consumer commits again within seconds, so the warning has to outlast that.
    scene.group.commit(&topic, 0, 4);
    scene.await_status(json!({"lag": 2}));
    scene.await_condition("CommitsKept", "False", "CommitsVanished");
}
