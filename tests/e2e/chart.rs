//! The Helm chart, and the plain manifests made from it.

use serde_json::{Value, json};

use crate::harness::command::{Run, helm, program, repository};
use crate::harness::operator::Redeployed;
use crate::harness::{Client, Scene, ensure, eventually};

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
    let manifests =
        render(&["--namespace", &scene.name, &watched, "--set=replicaCount=0", "--set=missingRights=Allow"]).unwrap();
    assert!(!manifests.contains("ClusterRole") && !manifests.contains("AdmissionPolicy"), "{manifests}");
    scene.kubectl(&["apply", "--filename=-"]).try_with_input(&manifests).unwrap();

    let account = format!("--as=system:serviceaccount:{}:trial-evenkeel", scene.name);
    let may = |request: &[&str]| scene.kubectl(&["auth", "can-i", &account]).args(request).try_run().is_ok();
    eventually("the operator may create pods", || may(&["create", "pods"]));
    assert!(!may(&["create", "pods", "--namespace=default"]));
    assert!(may(&["get", "secrets"]) && !may(&["list", "secrets"]) && !may(&["get", "secrets", "--namespace=default"]));
    assert!(may(&["update", "leases/trial-evenkeel"]));
    assert!(!may(&["update", "leases/another"]));
    assert!(may(&["update", "secrets/trial-evenkeel-key"]) && !may(&["update", "secrets/another"]));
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

#[test]
fn a_cloud_grant_is_refused_without_a_list_of_brokers() {
    for (value, grant) in [
        ("awsRoles", json!("self")),
        ("googleServiceAccounts", json!("shop@lab.iam.gserviceaccount.com")),
        ("oauthClients", json!({"clientId": "shop", "tokenUrl": "https://login.example.com/token"})),
    ] {
        let values = json!({value: {"shop": [grant]}}).to_string();
        let refusal = render(&["--set-json", &values]).unwrap_err();
        assert!(refusal.contains(&format!("{value} needs allowedBrokers")), "{refusal}");
        render(&["--set-json", &values, "--set=allowedBrokers={kafka.example.com}"]).unwrap();
    }
}

#[test]
fn the_sidecars_values_reach_the_operator_and_none_turns_the_hold_off() {
    let values =
        json!({"gate": {"image": "example.com/copy@sha256:0", "imagePullSecrets": [{"name": "a"}, {"name": "b"}]}});
    let manifests = render(&["--set-json", &values.to_string()]).unwrap();
    assert!(manifests.contains("--gate-pull-secret=a") && manifests.contains("--gate-pull-secret=b"), "{manifests}");
    assert!(!manifests.contains("--no-hold"), "{manifests}");
    assert!(render(&["--set=gate.hold=false"]).unwrap_err().contains("spec.rollout.maxHoldSeconds: 0"));
}

#[test]
fn it_states_its_least_kubernetes_and_uses_a_port_that_eks_lets_through() {
    assert!(render(&["--kube-version=1.29.9"]).unwrap_err().contains("kubeVersion"));
    assert!(render(&["--kube-version=v1.30.0-eks-1"]).unwrap().contains("containerPort: 9443"));
}

/// A user who may write ConsumerGroups in the scene's namespace, and do nothing else.
fn add_writer(scene: &Scene) -> String {
    let writer = format!("{}-writer", scene.name);
    scene.kubectl(&["create", "role", "groups", "--verb=*", "--resource=consumergroups"]).run();
    scene.kubectl(&["create", "rolebinding", "writer", "--role=groups", "--user", &writer]).run();
    eventually("only observing needs no more rights", || try_create(scene, &writer, &json!({})).is_ok());
    writer
}

fn try_create(scene: &Scene, user: &str, spec: &Value) -> Result<String, String> {
    let mut spec = spec.clone();
    if spec.get("kafkaRef").is_none() {
        spec["kafka"]["bootstrapServers"] = scene.group.broker.address().into();
    }
    let group = json!({
        "apiVersion": "kafka.evenkeel.dev/v1alpha1", "kind": "ConsumerGroup", "metadata": {"name": "trial"}, "spec": spec,
    });
    scene.kubectl(&["create", "--dry-run=server", "--filename=-", "--as", user]).try_with_input(&group.to_string())
}

#[test]
fn by_default_a_writer_is_denied_what_it_could_not_do_itself() {
    let scene = Scene::new("rights");
    let editor = format!("{}-editor", scene.name);
    scene.kubectl(&["create", "rolebinding", "editor", "--clusterrole=edit", "--user", &editor]).run();
    let writer = add_writer(&scene);
    let deployment = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "shop"});
    for (spec, words) in [
        (json!({"template": scene.template(Client::Librdkafka, &[])}), "create pods"),
        (json!({"templateRef": deployment}), "update that Deployment"),
        (json!({"workloadRef": deployment}), "update its scale"),
        (json!({"kafka": {"tls": {"caSecretRef": {"name": "ca"}}}}), "tls.caSecretRef"),
        (json!({"kafkaRef": {"name": "main"}}), "KafkaConnection's login"),
    ] {
        try_create(&scene, &editor, &spec).unwrap();
        let refusal = try_create(&scene, &writer, &spec).unwrap_err();
        assert!(refusal.contains("denied request") && refusal.contains(words), "{refusal}");
    }

    let resources = json!({"requests": {"storage": "1Gi"}});
    let claim =
        json!({"metadata": {"name": "state"}, "spec": {"accessModes": ["ReadWriteOnce"], "resources": resources}});
    try_create(&scene, &editor, &json!({"templateRef": deployment, "volumeClaimTemplates": [claim]})).unwrap();

    let rule =
        json!({"apiGroups": ["example.com"], "resources": ["proxies/scale", "boxes/scale"], "verbs": ["update"]});
    let patch = json!([{"op": "add", "path": "/rules/-", "value": rule}]).to_string();
    scene.kubectl(&["patch", "role", "groups", "--type=json", "--patch", &patch]).run();
    for kind in ["Proxy", "Box"] {
        let spec = json!({"workloadRef": {"apiVersion": "example.com/v1", "kind": kind, "name": "shop"}});
        eventually("the right to scale that kind is enough", || try_create(&scene, &writer, &spec));
    }
}

#[test]
fn a_release_for_one_namespace_denies_only_there() {
    let scene = Scene::alone("rights-narrow");
    let other = scene.neighbour("rights-other");
    let writers = [add_writer(&scene), add_writer(&other)];
    let _unguarded = Redeployed::with(&["--set=missingRights=Allow"]);
    let spec = json!({"kafka": {"tls": {"caSecretRef": {"name": "ca"}}}});
    eventually("no policy denies", || try_create(&scene, &writers[0], &spec));

    let watched = format!("--set=watchNamespace={}", scene.name);
    let policy = render(&[&watched, "--show-only=templates/admission.yaml"]).unwrap();
    scene.kubectl(&["create", "--filename=-"]).try_with_input(&policy).unwrap();
    eventually("it denies", || {
        let outcome = try_create(&scene, &writers[0], &spec);
        ensure(outcome.as_ref().is_err_and(|refusal| refusal.contains("denied request")), format!("{outcome:?}"))
    });
    try_create(&other, &writers[1], &spec).unwrap();
    scene.kubectl(&["delete", "--filename=-"]).try_with_input(&policy).unwrap();
}
