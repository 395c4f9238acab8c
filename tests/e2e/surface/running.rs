//! What only a running operator shows: its pods, its metrics, and the commands' JSON.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::list::{Facts, assert_keeps, binary, keeps};
use crate::harness::command::{Run, program};
use crate::harness::objects::{Pod, items};
use crate::harness::resource::merged;
use crate::harness::{Client, Scene, ensure, eventually, operator};

fn describe_pod(kind: &str, Pod(pod): &Pod, facts: &mut Facts) {
    for (field, word) in [("labels", "label"), ("annotations", "annotation")] {
        let keys = pod["metadata"][field].as_object().unwrap().keys();
        facts.extend(keys.map(|key| format!("{kind} pod has {word} {key}")));
    }
    let gates = items(&pod["spec"]["readinessGates"]).filter_map(|gate| gate["conditionType"].as_str());
    facts.extend(gates.map(|gate| format!("{kind} pod has readiness gate {gate}")));
    for container in items(&pod["spec"]["containers"]).chain(items(&pod["spec"]["initContainers"])) {
        let names = items(&container["env"]).filter_map(|variable| variable["name"].as_str());
        let container = container["name"].as_str().unwrap();
        facts.extend(names.map(|name| format!("{kind} pod's {container} has variable {name}")));
    }
}

#[test]
fn pods_keep_their_variables_labels_and_annotations() {
    let scene = Scene::new("surface-pods");
    let topic = scene.topic("orders", 1);
    let classic = json!({"topics": [topic.name], "consumer": {
        "protocol": "Classic", "assignor": "Range", "membersPerPod": 2, "isolationLevel": "ReadCommitted",
        "offsetReset": "Earliest", "sessionTimeoutSeconds": 30, "heartbeatIntervalSeconds": 3,
        "maxPollIntervalSeconds": 60, "maxPollRecords": 10,
    }});
    let kip_848 = json!({"topicPattern": topic.name, "consumer": {"protocol": "Consumer", "assignor": "Uniform"}});
    let relayed = json!({"topics": [topic.name], "consumer": {"relay": {}}});
    // No node takes these pods, so they cost next to nothing.
    let template = json!({"spec": {"nodeSelector": {"no": "such"}, "containers": [{"name": "app", "image": "none"}]}});
    let one_member = json!({"consumer": {"membersPerPod": 1}});
    let mut groups = Vec::new();
    for (framework, handover, protocol, settings) in [
        (None, "Warm", "classic", &classic),
        (None, "Cold", "classic", &classic),
        (None, "Surge", "kip-848", &kip_848),
        (None, "Warm", "relay", &relayed),
        (Some("SpringBoot"), "Warm", "relay", &relayed),
        (Some("SpringBoot"), "Warm", "classic", &classic),
        (Some("SpringBoot"), "Cold", "kip-848", &kip_848),
        (Some("Quarkus"), "Warm", "classic", &classic),
        (Some("Quarkus"), "Cold", "kip-848", &kip_848),
    ] {
        let name = format!("{}-{handover}-{protocol}", framework.unwrap_or("plain")).to_lowercase();
        let spec = json!({
            "kafka": {"bootstrapServers": scene.group.broker.address()}, "groupId": format!("{}-{name}", scene.name),
            "consumer": {"framework": framework}, "rollout": {"handover": handover}, "template": template,
        });
        groups.push(json!({
            "apiVersion": "kafka.evenkeel.dev/v1alpha1", "kind": "ConsumerGroup", "metadata": {"name": name},
            "spec": merged(merged(settings.clone(), spec), if framework == Some("Quarkus") { one_member.clone() } else { json!({}) }),
        }));
    }
    let list = json!({"apiVersion": "v1", "kind": "List", "items": groups});
    scene.kubectl(&["create", "--filename=-"]).try_with_input(&list.to_string()).unwrap();
    let facts = eventually("each group has a pod", || {
        let (pods, mut facts) = (scene.kubectl(&["get", "pods", "--output=json"]).json(), Facts::new());
        let mut owners = BTreeSet::new();
        for pod in items(&pods["items"]) {
            let owner = pod["metadata"]["ownerReferences"][0]["name"].as_str().unwrap();
            describe_pod(owner, &Pod(pod.clone()), &mut facts);
            owners.insert(owner);
        }
        ensure(owners.len() == groups.len(), format!("{owners:?}")).map(|()| facts)
    });
    assert_keeps("pods", &facts);
}

fn describe_metrics(text: &str, facts: &mut Facts) {
    let label = regex::Regex::new(r#"(\w+)="(?:[^"\\]|\\.)*""#).unwrap();
    for line in text.lines() {
        if let Some(family) = line.strip_prefix("# TYPE ") {
            facts.insert(family.replacen(' ', " is a ", 1));
        } else if let Some((name, labels)) = line.split_once('{').filter(|_| !line.starts_with('#')) {
            facts.extend(label.captures_iter(labels).map(|found| format!("{name} has label {}", &found[1])));
        }
    }
}

/// A null has no type, so a field's presence and its type are two facts.
fn describe_json(path: &str, value: &Value, facts: &mut Facts) {
    let kind = match value {
        Value::Null => return,
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(all) => {
            all.iter().for_each(|item| describe_json(&format!("{path}[]"), item, facts));
            "array"
        }
        Value::Object(fields) => {
            for (name, field) in fields {
                facts.insert(format!("{path} has {name}"));
                describe_json(&format!("{path}.{name}"), field, facts);
            }
            "object"
        }
    };
    facts.insert(format!("{path} is {kind}"));
}

/// Runs a command in which NAME stands for the resource and its group. Its exit code does not matter here.
fn describe_output(scene: &Scene, command: &str, flags: &str, facts: &mut Facts) {
    let line = format!("--namespace NAME {command} {flags} --output=json").replace("NAME", &scene.name);
    let output = program(binary(), &[]).args(line.split_whitespace()).output().unwrap();
    // Some keys are the topic's name.
    let text = String::from_utf8_lossy(&output.stdout).replace(&scene.topic_name("orders"), "TOPIC");
    let value = serde_json::from_str(&text);
    let value = value.unwrap_or_else(|_| panic!("{line}: {text}{}", String::from_utf8_lossy(&output.stderr)));
    describe_json(&format!("{command}: $"), &value, facts);
}

#[test]
fn a_working_group_keeps_its_metrics_and_its_json() {
    let scene = Scene::new("surface");
    let (topic, mut facts) = (scene.topic("orders", 1), Facts::new());
    let _load = topic.produce_steadily(5);
    scene.apply(json!({"topics": [topic.name]}));
    eventually("status shows a partition with no owner", || {
        describe_output(&scene, "status", "NAME", &mut facts);
        facts.contains("status: $.unassigned[].lagSeconds is number")
    });
    // With something to advise on, and a capacity to learn.
    scene.patch(json!({
        "consumer": {"assignor": "CooperativeSticky", "heartbeatIntervalSeconds": 20},
        "scaling": {"targetLagSeconds": 30},
        "rollout": {"handover": "Warm"},
        "template": scene.template(Client::Librdkafka, &[]),
    }));
    describe_pod("working", &scene.await_working(1, 1)[0], &mut facts);
    eventually("the operator has seen and learned all that it reports", || {
        let status = scene.resource()["status"].take();
        let shown = ["/advice/0", "/rebalances/0", "/learned/capacity", "/lagSeconds"];
        ensure(shown.iter().all(|field| status.pointer(field).is_some()), status)
    });
    facts.retain(|fact| !fact.contains("LAB_JOURNAL"));
    let inspected = format!("--group NAME --bootstrap-servers {}", scene.group.broker.address());
    // A figure may be unknown for a moment, so the facts add up over the attempts.
    eventually("all that was released has been seen", || {
        describe_metrics(&operator::get(&operator::leader(), "metrics"), &mut facts);
        for (command, flags) in [
            ("status", "NAME"),
            ("doctor", "NAME"),
            ("inspect", &inspected),
            ("convert", "--filename examples/keda"),
            ("rollout status", "NAME --watch=false"),
            ("rollout history", "NAME"),
            ("rollout resume", "NAME"),
        ] {
            describe_output(&scene, command, flags, &mut facts);
        }
        // It has a value only while the operator cannot be asked.
        facts.remove("status: $.notLive is string");
        keeps("output", &facts)
    });
}
