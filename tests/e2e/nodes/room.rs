//! A seat whose two pods cannot coexist goes Cold by itself.

use serde_json::{Value, json};

use super::app::{App, gate, relay, with};
use crate::harness::command::Run;
use crate::harness::{Scene, eventually};

fn rolls_cold(app: App, because: &str) {
    let (old, rebalances) = app.await_working();
    app.scene.roll();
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
