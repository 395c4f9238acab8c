//! Other people's disruption budgets.

use serde_json::json;

use crate::harness::Scene;
use crate::harness::command::Run;

#[test]
fn a_budget_left_over_from_a_deployment_is_named() {
    let scene = Scene::new("two-budgets");
    let topic = scene.topic("orders", 1);
    for app in ["shop", "other"] {
        scene
            .kubectl(&["create", "pdb", &format!("old-{app}"), &format!("--selector=app={app}"), "--max-unavailable=1"])
            .run();
    }
    let labels = json!({"metadata": {"labels": {"app": "shop"}}});
    scene.run_on(&topic, json!({"disruptionBudget": {"maxUnavailable": 1}, "template": labels}));
    let pods = scene.await_size(1);
    assert!(scene.try_evict(&pods[0]).unwrap_err().contains("more than one"));
    scene.await_message("PodsEvictable", "False", "BudgetsOverlap", "PodDisruptionBudget old-shop. ");
    let doctor = String::from_utf8(scene.evenkeel(&["doctor", &scene.name]).output().unwrap().stdout).unwrap();
    assert!(doctor.lines().any(|line| line.starts_with("failed   Evictions") && line.contains("old-shop")), "{doctor}");
    scene.kubectl(&["delete", "pdb", "old-shop"]).run();
    scene.await_condition("PodsEvictable", "True", "AsExpected");
}
