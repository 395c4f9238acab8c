//! A cluster with only IPv6. `make ipv6` runs these in such a lab.

use std::net::Ipv6Addr;

use serde_json::{Value, json};

use crate::harness::command::{Run, lab_variable};
use crate::harness::objects::{Pod, items};
use crate::harness::{Client, Scene, ensure, eventually, operator};

fn assert_only_ipv6(pod: &Pod) {
    let addresses: Vec<_> = items(&pod.0["status"]["podIPs"]).filter_map(|it| it["ip"].as_str()).collect();
    assert!(matches!(addresses[..], [only] if only.parse::<Ipv6Addr>().is_ok()), "{addresses:?}; use `make ipv6`");
}

/// Puts the broker behind a Service, and returns that address.
fn add_service(scene: &Scene) -> &'static str {
    let ports = json!([{"port": 9092}]);
    scene.apply_object("v1", "Service", "kafka", json!({"ports": ports}));
    let slice = json!({
        "apiVersion": "discovery.k8s.io/v1", "kind": "EndpointSlice",
        "metadata": {"name": "kafka", "labels": {"kubernetes.io/service-name": "kafka"}},
        "addressType": "IPv6", "ports": ports, "endpoints": [{"addresses": [lab_variable("LAB_NODE_IP")]}],
    });
    scene.kubectl(&["create", "--filename=-"]).try_with_input(&slice.to_string()).unwrap();
    "kafka:9092"
}

fn rolls_and_is_evicted_with_no_rebalance(scene: &Scene, changes: Value) {
    let topic = scene.topic("orders", 2);
    let load = topic.produce_steadily(5);
    scene.run_on(&topic, changes);
    let old = scene.await_working(2, 2);
    old.iter().chain(&operator::pods()).for_each(assert_only_ipv6);
    let rebalances = scene.group.rebalances();
    assert!(rebalances > 0, "the broker's log shows no rebalance at all");

    scene.roll();
    let new = scene.await_working(2, 2);
    assert!(new.iter().all(|pod| pod.revision() != old[0].revision() && pod.restarts() == 0), "{new:?}");
    scene.try_evict(&new[0]).unwrap();
    eventually("the evicted pod is gone", || scene.pods().iter().all(|pod| pod.uid() != new[0].uid()));
    scene.await_working(2, 2);
    assert_eq!(scene.group.rebalances(), rebalances, "{:#?}", scene.group.log_lines());
    load.finish();
    scene.assert_nothing_lost(&topic);
}

#[test]
fn a_group_behind_a_service_rolls_through_the_relay() {
    let scene = Scene::new("ipv6-relay");
    let changes = json!({"kafka": {"bootstrapServers": add_service(&scene)}, "consumer": {"relay": {}}});
    rolls_and_is_evicted_with_no_rebalance(&scene, changes);
}

/// Unlike librdkafka, it takes `localhost` for 127.0.0.1.
#[test]
fn a_java_group_rolls_through_the_relay() {
    let scene = Scene::new("ipv6-java");
    let changes = json!({"consumer": {"relay": {}}, "template": scene.template(Client::Java, &[])});
    rolls_and_is_evicted_with_no_rebalance(&scene, changes);
}

#[test]
fn a_group_rolls_through_the_gate() {
    rolls_and_is_evicted_with_no_rebalance(&Scene::new("ipv6-gate"), json!({"rollout": {"handover": "Warm"}}));
}

#[test]
fn status_traces_dynamic_members_with_no_client_id_to_their_pods() {
    let scene = Scene::new("ipv6-address");
    let template = scene.template(Client::Librdkafka, &[("LAB_NO_CLIENT_ID", "1")]);
    scene.run_on(&scene.topic("orders", 2), json!({"rollout": {"handover": "Surge"}, "template": template}));
    let pods = scene.await_working(2, 2);
    pods.iter().for_each(assert_only_ipv6);
    assert!(scene.group.members().iter().all(|member| member.instance.is_none() && member.client == "rdkafka"));
    eventually("the operator shows each pod with its partition", || {
        let status = scene.evenkeel(&["status", &scene.name, "--output=json"]).json();
        let reads =
            |pod: &Pod| items(&status["pods"]).any(|it| it["name"] == pod.name() && it["partitions"][0].is_object());
        ensure(status["notLive"].is_null() && pods.iter().all(reads), &status)
    });
}
