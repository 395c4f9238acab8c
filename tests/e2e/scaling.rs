//! A lag target, sleep, and other people's workloads and autoscalers. `src/sim/scaling` has the many loads.

use std::time::Duration;

use serde_json::{Value, json};

use crate::harness::command::Run;
use crate::harness::resource::{merged, processes};
use crate::harness::topic::Topic;
use crate::harness::wait::throughout;
use crate::harness::{Client, Scene, eventually, operator};

/// Longer than the operator takes to read a group and act.
const A_WHILE: Duration = Duration::from_secs(7);

fn create(scene: &Scene, object: Value) {
    scene.kubectl(&["apply", "--filename=-"]).try_with_input(&object.to_string()).unwrap();
}

/// A workload named `app`, of one pod in the scene's group.
pub fn create_workload(scene: &Scene, kind: &str, topic: &Topic) {
    let address = scene.group.broker.address();
    let variables = [
        ("EVENKEEL_BOOTSTRAP_SERVERS", &address),
        ("EVENKEEL_GROUP_ID", &scene.name),
        ("EVENKEEL_TOPICS", &topic.name),
    ];
    let template = scene.template(Client::Librdkafka, &variables.map(|(name, value)| (name, value.as_str())));
    let labels = json!({"app": "app"});
    let template = merged(template, json!({"metadata": {"labels": labels}}));
    let spec = json!({"replicas": 1, "selector": {"matchLabels": labels}, "template": template});
    create(scene, json!({"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": "app"}, "spec": spec}));
}

pub fn referring(api_version: &str, kind: &str, topic: &Topic) -> Value {
    json!({"topics": [topic.name], "workloadRef": {"apiVersion": api_version, "kind": kind, "name": "app"}})
}

fn replicas(scene: &Scene, kind: &str) -> Value {
    scene.kubectl(&["get", kind, "app", "--output=json"]).json()["spec"]["replicas"].take()
}

#[test]
fn a_lag_target_follows_the_load_up_and_down() {
    let scene = Scene::new("target");
    let topic = scene.topic("orders", 6);
    let scaling = json!({"scaling": {"targetLagSeconds": 30, "scaleDown": {"delaySeconds": 10}}});
    scene.run_on(&topic, merged(scene.with_variables(&[("LAB_WORK_MS", "200")]), scaling));
    scene.await_working(1, 6);

    // Two partitions bring 4 records a second, and a member handles 5.
    let producer = topic.produce_steadily(2);
    // Load that begins between two snapshots is first measured too low, so the group may pass through 2 pods.
    eventually("it grows", || scene.resource()["status"]["desiredReplicas"].as_u64() > Some(2));
    eventually("it says why", || scene.events_for("ScaledUp").len() > 1);
    let status = scene.resource()["status"].take();
    assert!([3, 6].map(Value::from).contains(&status["desiredReplicas"]), "{status}");
    assert!((3.5..5.5).contains(&status["learned"]["capacity"].as_f64().unwrap()), "{status}");
    assert!(scene.events_for("ScaledUp")[1].contains("records a second arrive and a member handles"));
    for name in ["lag_seconds", "arrival_records_per_second", "capacity_records_per_second"] {
        let series = format!("evenkeel_group_{name}{{group=\"{}\"", scene.name);
        eventually(&format!("{name} is served"), || operator::get(&operator::leader(), "metrics").contains(&series));
    }

    producer.finish();
    scene.await_working(1, 6);
    scene.await_condition("LagOnTarget", "True", "AsExpected");
    scene.assert_nothing_lost(&topic);
}

#[test]
fn a_quiet_group_sleeps_and_a_record_wakes_it() {
    let scene = Scene::new("sleep");
    let topic = scene.topic("orders", 2);
    let scaling = json!({"minReplicas": 0, "targetLagSeconds": 30, "sleep": {"afterSeconds": 5}});
    scene.run_on(&topic, json!({"scaling": scaling, "rollout": {"handover": "Warm"}}));
    for _ in 0..2 {
        scene.await_status(json!({"desiredReplicas": 0, "replicas": 0, "members": 0, "lag": 0}));
        scene.await_condition("Ready", "True", "Running");
        topic.produce(1);
        scene.assert_nothing_lost(&topic);
    }
}

#[test]
fn a_deployment_is_sized_only_on_the_users_word_and_never_against_an_hpa() {
    let scene = Scene::new("deployment");
    let topic = scene.topic("orders", 2);
    let manual = json!({"scaling": {"mode": "Manual"}});
    scene.apply(merged(referring("apps/v1", "deployment", &topic), manual));
    scene.await_message("Stalled", "True", "WorkloadMissing", "no deployment app");
    create_workload(&scene, "Deployment", &topic);
    scene.await_status(json!({"desiredReplicas": 2, "replicas": 1, "members": 1}));
    scene.kubectl(&["autoscale", "deployment", "app", "--name=theirs", "--max=5"]).run();
    scene.patch(json!({"scaling": {"mode": "Auto"}}));
    scene.await_message("AbleToScale", "False", "OtherAutoscaler", "theirs");
    throughout(A_WHILE, "it is left alone", || replicas(&scene, "deployment") == 1);

    scene.kubectl(&["delete", "hpa", "theirs"]).run();
    scene.await_status(json!({"replicas": 2, "members": 2, "idleMembers": 0}));
    assert!(scene.events_for("ScaledUp")[0].starts_with("deployment app from 1 to 2 pods"));
    scene.delete();
    throughout(A_WHILE, "it keeps its pods", || {
        replicas(&scene, "deployment") == 2 && scene.group.members().len() == 2
    });
}

#[test]
fn a_stateful_set_is_sized_by_the_older_of_two_resources() {
    let scene = Scene::new("stateful");
    let (topic, retries) = (scene.topic("orders", 2), scene.topic("retries", 5));
    create_workload(&scene, "StatefulSet", &topic);
    let changes = json!({"topics": [topic.name, retries.name], "scaling": {"excludeTopics": [retries.name]}});
    scene.apply(merged(referring("apps/v1", "StatefulSet", &topic), changes));
    scene.await_status(json!({"replicas": 2, "members": 2, "partitions": 7}));

    let changes =
        json!({"groupId": scene.name, "kafka": scene.resource()["spec"]["kafka"], "scaling": {"minReplicas": 4}});
    let spec = merged(referring("apps/v1", "StatefulSet", &topic), changes);
    create(
        &scene,
        json!({"apiVersion": "kafka.evenkeel.dev/v1alpha1", "kind": "ConsumerGroup", "metadata": {"name": "twin"}, "spec": spec}),
    );
    let named = format!("{0}/{0} already sizes this Kafka group", scene.name);
    eventually("the twin names the first", || {
        scene.kubectl(&["get", "kcg", "twin", "-oyaml"]).run().replace("\n     ", "").contains(&named)
    });
    throughout(A_WHILE, "nothing is resized", || replicas(&scene, "statefulset") == 2);
}

#[test]
fn a_custom_resource_is_sized_and_a_kind_with_no_scale_is_named() {
    let scene = Scene::new("custom");
    let (topic, group) = (scene.topic("orders", 3), format!("{}.example.com", scene.name));
    let version = json!({
        "name": "v1", "served": true, "storage": true,
        "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}},
        "subresources": {"scale": {"specReplicasPath": ".spec.replicas", "statusReplicasPath": ".status.replicas"}},
    });
    let spec = json!({"group": group, "scope": "Namespaced", "names": {"kind": "Flock", "plural": "flocks"}, "versions": [version]});
    let (flocks, api_version) = (format!("flocks.{group}"), format!("{group}/v1"));
    create(
        &scene,
        json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": flocks}, "spec": spec}),
    );
    let flock = json!({"apiVersion": api_version, "kind": "Flock", "metadata": {"name": "app"}, "spec": {"replicas": 1}, "status": {"replicas": 1}});
    eventually("the kind is served", || scene.kubectl(&["create", "--filename=-"]).try_with_input(&flock.to_string()));

    scene.apply(referring("apps/v1", "DaemonSet", &topic));
    scene.await_message("Stalled", "True", "WorkloadMissing", "no /scale");
    scene.apply(referring(&api_version, "Flock", &topic));
    eventually("it is sized", || replicas(&scene, &flocks) == 3);
    scene.kubectl(&["delete", "crd", &flocks]).run();
}

#[test]
fn a_schedule_and_a_pause_reach_the_pods() {
    let scene = Scene::new("schedule");
    // It holds but for one minute in four years.
    let schedule = |zone| json!({"start": "1 0 29 2 *", "end": "0 0 29 2 *", "timeZone": zone, "minReplicas": 2});
    scene.run_on(
        &scene.topic("orders", 4),
        json!({"scaling": {"targetLagSeconds": 30, "schedules": [schedule("Asia/Kolkata")]}}),
    );
    let pods = scene.await_size(2);
    scene.patch(json!({"scaling": {"schedules": [schedule("India")]}}));
    scene.await_message("AbleToScale", "False", "InvalidSchedule", "schedules[0].timeZone");
    assert_eq!(processes(&scene.pods()), processes(&pods));
    scene.patch(json!({"scaling": {"schedules": null, "pausedReplicas": 1}}));
    scene.await_size(1);
    scene.await_condition("AbleToScale", "False", "Paused");
}
