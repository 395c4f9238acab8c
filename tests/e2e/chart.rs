//! The Helm chart, and the plain manifests made from it.

use crate::harness::command::{Run, helm, program, repository};
use crate::harness::{Scene, eventually};

fn render(flags: &[&str]) -> Result<String, String> {
    helm(&["template", "trial", "charts/evenkeel", "--set=crds.install=false"]).args(flags).try_run()
}

#[test]
fn the_plain_manifests_are_fresh() {
    let committed = std::fs::read_to_string(repository().join("deploy/evenkeel.yaml")).unwrap();
    let rendered = program(repository().join("charts/render-manifests"), &[]).run();
    assert!(committed == rendered, "deploy/evenkeel.yaml is stale; run `make generate`");
}

#[test]
fn the_schema_refuses_a_misspelt_or_wrong_value() {
    render(&["--set=replicaCount=3"]).unwrap();
    for (setting, named) in [("replicaCuont=3", "replicaCuont"), ("image.tga=1", "tga"), ("log.format=xml", "format")] {
        let refusal = render(&["--set", setting]).unwrap_err();
        assert!(refusal.contains("schema") && refusal.contains(named), "{refusal}");
    }
}

#[test]
fn one_namespace_mode_has_no_cluster_wide_rights() {
    let scene = Scene::new("chart-narrow");
    let watched = format!("--set=watchNamespace={}", scene.name);
    let manifests = render(&["--namespace", &scene.name, &watched, "--set=replicaCount=0"]).unwrap();
    assert!(!manifests.contains("ClusterRole"), "{manifests}");
    scene.kubectl(&["apply", "--filename=-"]).try_with_input(&manifests).unwrap();

    let account = format!("--as=system:serviceaccount:{}:trial-evenkeel", scene.name);
    let may = |request: &[&str]| scene.kubectl(&["auth", "can-i", &account]).args(request).try_run().is_ok();
    eventually("the operator may create pods", || may(&["create", "pods"]));
    assert!(!may(&["create", "pods", "--namespace=default"]));
    assert!(may(&["get", "secrets"]) && !may(&["list", "secrets"]) && !may(&["get", "secrets", "--namespace=default"]));
    assert!(may(&["update", "leases/trial-evenkeel"]));
    assert!(!may(&["update", "leases/another"]));
}

#[test]
fn the_pods_meet_the_restricted_standard() {
    let scene = Scene::new("chart-restricted");
    scene.kubectl(&["label", "namespace", &scene.name, "pod-security.kubernetes.io/warn=restricted"]).run();
    let manifests = render(&["--namespace", &scene.name]).unwrap();
    let mut apply = scene.kubectl(&["apply", "--dry-run=server", "--warnings-as-errors", "--filename=-"]);
    apply.try_with_input(&manifests).unwrap();

    let weakened = manifests.replace("runAsNonRoot: true", "runAsNonRoot: false");
    assert!(apply.try_with_input(&weakened).unwrap_err().contains("restricted"));
}
