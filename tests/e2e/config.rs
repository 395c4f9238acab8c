//! `rollout.restartOnConfigChange`.

use std::time::Duration;

use serde_json::{Value, json};

use crate::harness::command::Run;
use crate::harness::resource::processes;
use crate::harness::wait::throughout;
use crate::harness::{Client, Scene, eventually};
use crate::warm::warm;

fn put(scene: &Scene, kind: &str, data: Value) {
    let field = if kind == "Secret" { "stringData" } else { "data" };
    let object = json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": "settings"}, field: data});
    scene.kubectl(&["apply", "--filename=-"]).try_with_input(&object.to_string()).unwrap();
}

#[test]
fn changed_content_rolls_once_and_a_canary_that_fails_on_it_leaves_its_partitions_to_the_others() {
    let scene = Scene::new("config");
    let topic = scene.topic("orders", 2);
    put(&scene, "ConfigMap", json!({"COLOUR": "red"}));
    put(&scene, "Secret", json!({"password": "one", "unused": "one"}));
    let mut template = scene.template(Client::Librdkafka, &[]);
    let app = &mut template["spec"]["containers"][0];
    app["envFrom"] = json!([{"configMapRef": {"name": "settings"}}]);
    let password = json!({"name": "PASSWORD", "valueFrom": {"secretKeyRef": {"name": "settings", "key": "password"}}});
    app["env"].as_array_mut().unwrap().push(password);
    scene.run_on(&topic, warm(json!({"template": template})));
    let _producer = topic.produce_steadily(5);
    let (first, rebalances) = (scene.await_working(2, 2), scene.group.rebalances());

    scene.patch(json!({"rollout": {"restartOnConfigChange": true}}));
    scene.await_condition("TemplateFollowed", "True", "AsExpected");
    let hash = || scene.resource()["status"]["config"]["firstHash"].take();
    let before = hash();
    scene.kubectl(&["delete", "secret", "settings"]).run();
    scene.await_message("TemplateFollowed", "False", "ConfigUnreadable", "Secret settings");
    put(&scene, "Secret", json!({"password": "one", "unused": "two"}));
    eventually("the same content has another hash under another Secret's key", || hash() != before);
    assert_eq!(processes(&scene.await_working(2, 2)), processes(&first));

    put(&scene, "ConfigMap", json!({"COLOUR": "green"}));
    put(&scene, "Secret", json!({"password": "two", "unused": "two"}));
    eventually("there is a new revision", || scene.resource()["status"]["revision"] != first[0].revision());
    let second = scene.await_working(2, 2);
    assert!(second.iter().all(|pod| pod.name().ends_with("-p2")), "{second:?}");
    assert_eq!((scene.rollout("history").lines().count(), scene.group.rebalances()), (3, rebalances));
    assert!(scene.evenkeel(&["rollout", "undo", &scene.name]).try_run().unwrap_err().contains("put that back"));

    put(&scene, "ConfigMap", json!({"COLOUR": "green", "LAB_CRASH_ON_RECORD": "1"}));
    scene.await_message("Stalled", "True", "RolloutAborted", "Cannot roll back a ConfigMap or Secret");
    scene.await_busy(&second[1..], 2);
    eventually("the canary is gone", || scene.pods().len() == 1);
    throughout(Duration::from_secs(5), "the other pod is left alone", || {
        processes(&scene.pods()) == processes(&second[1..])
    });

    put(&scene, "ConfigMap", json!({"COLOUR": "green"}));
    assert_eq!(processes(&scene.await_working(2, 2)[..1]), processes(&second[1..]));
}
