//! Groups that are not of plain consumers.

use serde_json::json;

use crate::harness::command::{Process, lab};
use crate::harness::{Scene, eventually};

/// On topics of 4 and 2 partitions. A Streams app adds a repartition topic of 3.
fn start(kind: &str) -> (Process, Scene) {
    let scene = Scene::new(kind);
    let (wide, narrow) = (scene.topic("wide", 4), scene.topic("narrow", 2));
    let mut command =
        lab(&["other-group", kind, &scene.group.broker.address(), &scene.group.id, &wide.name, &narrow.name]);
    let process = Process::logging_to(&mut command, &scene.directory.join("app.log"));
    scene.apply(json!({}));
    (process, scene)
}

#[test]
fn kafka_streams_is_sized_by_its_tasks() {
    let (_app, scene) = start("classic");
    scene.await_status(json!({"assignor": "stream", "partitions": 9, "members": 2, "desiredReplicas": 7}));
    // Streams may rebalance again at once, and shows no tasks meanwhile.
    let shown = eventually("inspect shows tasks", || Some(scene.inspect(&[])).filter(|it| !it["tasks"].is_null()));
    assert_eq!((&shown["tasks"], &shown["maxUsefulMembers"], &shown["lag"]), (&json!(7), &json!(7), &json!(0)));
}

#[test]
fn share_groups_and_streams_groups_are_named_as_not_yet_supported() {
    for (kind, name) in [("share", "KIP-932"), ("streams", "KIP-1071")] {
        let (_app, scene) = start(kind);
        let message = scene.await_condition("KafkaReadable", "False", "UnsupportedGroup");
        assert!(message.contains(name) && message.contains("not yet supported"), "{message}");
        assert!(scene.resource()["status"].get("members").is_none());
    }
}
