//! A seat whose two pods cannot coexist goes Cold by itself, unless a node comes.

use std::time::Duration;

use serde_json::{Value, json};

use super::app::{App, gate, relay, with};
use crate::harness::command::Run;
use crate::harness::journal::Happening;
use crate::harness::node::Node;
use crate::harness::wait::{throughout, within};
use crate::harness::{Scene, eventually};

fn rolls_cold(app: App, because: &str) {
    let (old, rebalances) = app.await_working();
    app.scene.roll();
    within(Duration::from_secs(300), "it goes Cold", || {
        app.scene.resource()["status"]["rollout"]["coldBecause"].is_string()
    });
    assert!(app.await_working().0.iter().all(|pod| pod.revision() != old[0].revision()));
    let rollout = app.scene.resource()["status"]["rollout"].take();
    assert!(rollout["coldBecause"].as_str().is_some_and(|why| why.contains(because)), "{rollout}");
    app.assert_undisturbed(rebalances);
}

#[test]
fn with_a_host_port() {
    let port = |template: &mut Value| {
        template["spec"]["containers"][0]["ports"] = json!([{"containerPort": 9001, "hostPort": 9001}]);
    };
    rolls_cold(App::start(Scene::new("host-port"), 1, gate(), port), "free ports");
}

#[test]
fn with_required_anti_affinity() {
    let term = json!({"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": "alone"}}});
    let template = json!({
        "metadata": {"labels": {"app": "alone"}},
        "spec": {"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}},
    });
    rolls_cold(App::start(Scene::new("apart"), 1, relay(), with(template)), "anti-affinity");
}

#[test]
fn with_a_full_quota() {
    let scene = Scene::new("full-quota");
    scene.kubectl(&["create", "quota", "pods", "--hard=pods=2"]).run();
    eventually("the quota counts", || {
        scene.kubectl(&["get", "quota", "pods", "-ojson"]).json()["status"]["used"].is_object()
    });
    rolls_cold(App::start(scene, 2, gate(), |_| ()), "exceeded quota");
}

/// Pods of 400 millicores each, which run only on these nodes.
fn filling(nodes: &[&str]) -> impl FnOnce(&mut Value) + use<> {
    let term = json!({"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": nodes}]});
    move |template| {
        let required = json!({"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}});
        template["spec"]["affinity"] = json!({"nodeAffinity": required});
        template["spec"]["tolerations"] = json!([{"key": "lab/further"}]);
        template["spec"]["containers"][0]["resources"] = json!({"requests": {"cpu": "400m"}});
    }
}

#[test]
fn on_a_full_node_when_no_other_comes() {
    let (scene, node) = (Scene::new("full-node"), Node::with_cpu(6, 1000));
    rolls_cold(App::start(scene, 2, gate(), filling(&[&node.name])), "Insufficient cpu");
}

#[test]
fn a_rollout_and_a_hold_both_wait_for_a_node_that_comes_a_minute_later() {
    let (scene, _full) = (Scene::new("late-node"), Node::with_cpu(7, 1000));
    let mut patient = relay();
    patient["rollout"] = json!({"maxHoldSeconds": 150});
    let evicted = App::start(scene.neighbour("late-node-hold"), 1, patient, filling(&["lab-7", "lab-8"]));
    let apps = [App::start(scene, 1, gate(), filling(&["lab-7", "lab-8"])), evicted];
    let before = apps.each_ref().map(App::await_working);

    apps[0].scene.roll();
    apps[1].scene.try_evict(&before[1].0[0]).unwrap();
    throughout(Duration::from_secs(60), "the holders go on", || {
        apps.iter().zip(&before).all(|(app, (old, _))| app.last(Happening::Exited, &old[0]).is_none())
    });
    let added = Node::with_cpu(8, 1000);
    for (app, (old, rebalances)) in apps.into_iter().zip(before) {
        let new = app.await_working().0.remove(0);
        assert_eq!(new.node(), added.name);
        assert!(app.last(Happening::Started, &new) < app.last(Happening::Revoked, &old[0]));
        app.assert_undisturbed(rebalances);
    }
}
