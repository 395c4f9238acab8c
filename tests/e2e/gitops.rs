//! Kustomize's configuration, and Argo CD's health check in a plain Lua.

use std::fs;

use serde_json::{Value, json};

use crate::harness::command::{Run, program, repository};
use crate::harness::{Scene, ensure, eventually};

fn as_lua(value: &Value) -> String {
    let table = |entries: Vec<String>| format!("{{{}}}", entries.join(","));
    match value {
        Value::Null => "nil".into(),
        Value::Array(items) => table(items.iter().map(as_lua).collect()),
        Value::Object(fields) => {
            table(fields.iter().map(|(key, value)| format!("[{key:?}]={}", as_lua(value))).collect())
        }
        scalar => scalar.to_string(),
    }
}

fn health(resource: &Value) -> String {
    let patch: Value = serde_yaml::from_slice(&fs::read(repository().join("deploy/argocd.yaml")).unwrap()).unwrap();
    let check = patch["data"]["resource.customizations.health.kafka.evenkeel.dev_ConsumerGroup"].as_str().unwrap();
    let script = format!("obj = {}\nio.write((function() {check} end)().status)", as_lua(resource));
    program("lua", &["-"]).try_with_input(&script).unwrap()
}

#[track_caller]
fn await_health(scene: &Scene, expected: &str) {
    eventually(expected, || ensure(health(&scene.resource()) == expected, &scene.resource()["status"]));
}

#[test]
fn kustomize_reaches_the_template_and_a_change_of_config_rolls_the_pods() {
    let scene = Scene::new("kustomize");
    let topic = scene.topic("orders", 1);
    program("cp", &["-r", "--parents", "examples/kustomize", "deploy/kustomize", scene.directory.to_str().unwrap()])
        .run();
    let folder = scene.directory.join("examples/kustomize");
    let change = |file: &str, from: &str, to: &str| {
        fs::write(folder.join(file), fs::read_to_string(folder.join(file)).unwrap().replace(from, to)).unwrap();
    };
    change("consumergroup.yaml", "kafka:9092", &scene.group.broker.address());
    change("consumergroup.yaml", "[orders]", &format!("[{}]", topic.name));
    for field in ["name", "groupId"] {
        change("consumergroup.yaml", &format!("{field}: orders"), &format!("{field}: {}", scene.name));
    }
    let sync = || scene.kubectl(&["apply", "--server-side", "--kustomize", folder.to_str().unwrap()]).run();
    let config_of_pod =
        || scene.await_size(1)[0].0["spec"]["containers"][0]["envFrom"][0]["configMapRef"]["name"].clone();
    sync();
    assert_eq!(health(&scene.resource()), "Progressing");
    let before = config_of_pod();
    assert!(before.as_str().unwrap().starts_with("settings-"));
    await_health(&scene, "Healthy");

    let generation = scene.resource()["metadata"]["generation"].take();
    sync();
    assert_eq!(scene.resource()["metadata"]["generation"], generation, "a sync leaves replicas alone");

    scene.patch(json!({"rollout": {"paused": true}}));
    change("kustomization.yaml", "=1000", "=2000");
    sync();
    await_health(&scene, "Suspended");
    scene.rollout("resume");
    assert_ne!(config_of_pod(), before);
    scene.patch(json!({"topics": [scene.topic_name("absent")]}));
    await_health(&scene, "Degraded");
}
