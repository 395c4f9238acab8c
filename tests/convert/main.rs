//! `evenkeel convert` on files. The end-to-end tests apply its results.

// Outside `#[test]` functions too, a panic is how a test fails.
#![allow(clippy::unwrap_used)]

mod checked;
mod kinds;

use std::{
    io::Write,
    process::{Command, Stdio},
};

use serde_json::{Value, json};

const SIMPLE: &str = include_str!("../../examples/keda/orders.yaml");
const SECURED: &str = include_str!("secured.yaml");
const STATEFUL: &str = include_str!("stateful.yaml");

/// Standard output and standard error, or the latter alone on failure.
fn run(input: impl AsRef<[u8]>, flags: &[&str]) -> Result<(String, String), String> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_evenkeel"));
    command.arg("convert").args(flags).args(["-f", "-"]).env("KUBECONFIG", "/dev/null");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_ref()).unwrap();
    let output = child.wait_with_output().unwrap();
    let [out, notes] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    if output.status.success() { Ok((out, notes)) } else { Err(notes) }
}

fn spec(input: &str, flags: &[&str]) -> (Value, String) {
    let (mut resources, notes) = resources(input, flags);
    (resources[0]["spec"].take(), notes)
}

fn resources(input: &str, flags: &[&str]) -> (Vec<Value>, String) {
    let (out, notes) = run(input, &[flags, &["-o", "json"]].concat()).unwrap();
    let out: Value = serde_json::from_str(&out).unwrap();
    (out["items"].as_array().cloned().unwrap_or(vec![out]), notes)
}

#[track_caller]
fn assert_names(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part} is not in:\n{text}");
    }
}

#[test]
fn each_step_does_more_than_the_one_before() {
    let [observe, workload, template] =
        ["observe", "workloadRef", "template"].map(|step| spec(SIMPLE, &["--to", step]).0);
    let expected = json!({
        "kafka": {"bootstrapServers": "kafka.default.svc:9092"}, "groupId": "orders", "topics": ["orders"],
        "consumer": {"offsetReset": "Earliest"}, "scaling": {"minReplicas": 1, "maxReplicas": 12},
        "podSelector": {"app": "orders"},
    });
    assert_eq!(observe, expected);
    assert_eq!(workload["workloadRef"], json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "orders"}));
    assert_eq!(template["template"]["metadata"], json!({"labels": {"app": "orders"}}));
    assert_eq!(template["scaling"]["takeOver"], true);
}

#[test]
fn a_deployment_can_stay_for_its_template_and_a_statefulset_cannot() {
    let (kept, notes) = spec(SIMPLE, &["--to", "template-ref", "--relay"]);
    assert_eq!(kept["templateRef"], json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "orders"}));
    assert_eq!((kept.get("template"), &kept["scaling"]["takeOver"]), (None, &json!(true)));
    assert_names(&notes, &["left to do"]);
    assert_names(
        &run(SIMPLE, &["--to", "template-ref"]).unwrap().0,
        &["# Delete ScaledObject orders", "scaled to zero"],
    );
    assert_names(&run(STATEFUL, &["--to", "templateRef"]).unwrap_err(), &["only a Deployment"]);
}

#[test]
fn files_as_people_save_them_give_the_same() {
    let clean = run(SECURED, &[]).unwrap();
    let utf16 =
        format!("\u{feff}{}", SECURED.replace('\n', "\r\n")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    let saved: [Vec<u8>; 5] = [
        SECURED.replace('\n', "\r\n").into(),
        format!("\u{feff}{SECURED}").into(),
        format!("---\n# nothing\n---\n{SECURED}\n---\n").into(),
        SECURED.replace("maxReplicaCount: 20", "maxReplicaCount: \" 20\"").replace("\"50\"", "50").into(),
        utf16,
    ];
    for input in saved {
        assert_eq!(run(&input, &[]).unwrap(), clean);
    }
}

#[test]
fn a_scaled_objects_settings_are_carried_or_named() {
    let (spec, notes) = spec(SECURED, &[]);
    let schedule =
        json!({"start": "0 8 * * 1-5", "end": "0 18 * * 1-5", "timeZone": "Europe/Berlin", "minReplicas": 4});
    let scaling = json!({
        "minReplicas": 0, "maxReplicas": 20, "targetLagSeconds": 30, "takeOver": true, "schedules": [schedule],
        "sleep": {"afterSeconds": 600, "thresholdRecords": 5}, "fallback": {"replicas": 6, "afterSeconds": 45},
        "scaleDown": {"delaySeconds": 120, "maxStep": 2, "periodSeconds": 60}, "scaleUp": {"paused": true},
    });
    assert_eq!(spec["scaling"], scaling);
    assert_eq!((&spec["topics"], &spec["consumer"]["container"]), (&json!(["orders", "refunds"]), &json!("app")));
    assert_eq!(spec["rollout"], json!({"batchSize": 2, "minReadySeconds": 5}));
    let named = ["pollingInterval", "triggers[0].metadata.lagThreshold", "maxUnavailable", "aSettingOfTomorrow"];
    assert_names(&notes, &named);
    assert_names(&notes, &["Deployment web has no Kafka trigger", "framework to SpringBoot"]);
}

#[test]
fn credentials_are_referred_to_and_never_printed() {
    let (found, notes) = spec(SECURED, &[]);
    let kafka = json!({
        "bootstrapServers": "a.example.com:9093,b.example.com:9093",
        "tls": {"caSecretRef": {"name": "login", "key": "ca"}},
        "sasl": {"mechanism": "ScramSha512", "secretRef": {"name": "login", "usernameKey": "user", "passwordKey": "word"}},
    });
    assert_eq!(found["kafka"], kafka);
    assert!(!format!("{found}{notes}").contains("hunter2"));

    let without_secret = SECURED.replace("kind: Secret", "kind: SealedSecret");
    assert_names(&run(&without_secret, &[]).unwrap_err(), &["parameter sasl", "--sasl-mechanism"]);
    assert_eq!(spec(&without_secret, &["--sasl-mechanism", "scram-sha-512"]).0["kafka"], kafka);
}

#[test]
fn values_keep_the_meaning_that_kubectl_gives_them() {
    let pod = &spec(SECURED, &[]).0["template"]["spec"];
    assert_eq!(pod["volumes"][0]["secret"]["defaultMode"], 0o440);
    assert_eq!(pod["automountServiceAccountToken"], false);
    assert_eq!(pod["containers"][1]["ports"][0]["containerPort"], 8080);
    assert_eq!(pod["containers"][1]["resources"]["limits"], json!({"cpu": 0.5, "memory": "1Gi"}));
    let written = run(SECURED, &[]).unwrap().0;
    for text in ["on", "0123", "1e3", "n", "1_000"] {
        assert!(
            ["\"", "'"].iter().any(|quote| written.contains(&format!("{quote}{text}{quote}"))),
            "{text} in {written}"
        );
    }
}

#[test]
fn a_list_from_kubectl_loses_what_the_server_added() {
    let (out, notes) = run(STATEFUL, &["-o", "json"]).unwrap();
    let group: Value = serde_json::from_str(&out).unwrap();
    assert_eq!(group["metadata"], json!({"name": "ledger", "namespace": "shop", "labels": {"team": "money"}}));
    let spec = &group["spec"];
    assert_eq!((&spec["replicas"], &spec["scaling"]), (&json!(3), &json!({"mode": "Manual"})));
    assert_eq!((&spec["kafka"]["bootstrapServers"], &spec["groupId"]), (&json!("kafka:9092"), &json!("ledger-v2")));
    let claim = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    assert_eq!(spec["volumeClaimTemplates"], json!([{"metadata": {"name": "state"}, "spec": claim}]));
    assert_eq!(spec["template"]["spec"]["containers"][0]["env"][3]["value"], "$(EVENKEEL_INSTANCE_ID)");
    assert!(spec["rollout"]["handover"] == "Cold" && !out.contains("creationTimestamp"));
    assert_names(&notes, &["take over the claims", "serviceName", "KAFKA_GROUP_INSTANCE_ID is now"]);
}

#[test]
fn a_mistake_is_named_with_its_fix() {
    let (deployment, scaled_object) = SIMPLE.split_once("---").unwrap();
    for (input, named) in [
        (scaled_object.to_owned(), &["no Deployment or StatefulSet"][..]),
        (
            deployment.replace("EVENKEEL_BOOTSTRAP_SERVERS", "HOSTS").replace(":9092", ""),
            &["Deployment orders", "--bootstrap-servers"],
        ),
        (SIMPLE.replace("maxReplicaCount: 12", "maxReplicaCount: many"), &["spec.maxReplicaCount", "whole number"]),
        (SIMPLE.replace("earliest", "oldest"), &["offsetResetPolicy", "Earliest, Latest"]),
        (
            format!("{deployment}---\n{}", deployment.replace("name: orders", "name: other")),
            &["deployment/orders, deployment/other"],
        ),
        ("kind: [".into(), &["standard input", "line 1"]),
    ] {
        assert_names(&run(input, &[]).unwrap_err(), named);
    }
}

/// With the simple example's ScaledObject.
fn app(container: Value, others: &str) -> String {
    let workload = json!({
        "apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "orders"},
        "spec": {"template": {"spec": {"containers": [container]}}},
    });
    format!("{workload}\n---\n{others}\n---\n{}", SIMPLE.split("---\n").last().unwrap())
}

#[test]
fn with_the_relay_the_variables_that_name_the_brokers_point_at_it() {
    let settings =
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {SEEDS: 'kafka.default.svc:9092'}}";
    let container = json!({
        "name": "app", "image": "app", "envFrom": [{"configMapRef": {"name": "settings"}}],
        "args": ["--brokers=kafka.default.svc:9092", "--name=kafka.default.svc"],
        "env": [
            {"name": "kafka_brokers", "value": " Kafka.default.svc:9092, b:9092"},
            {"name": "AUDIT_BOOTSTRAP_SERVERS", "value": "audit:9092"},
            {"name": "AUDIT_SECURITY_PROTOCOL", "value": "SSL"},
            {"name": "KAFKA_HOST", "value": "kafka.default.svc"},
            {"name": "KAFKA_SECURITY_PROTOCOL", "value": "sasl_ssl"},
        ],
    });
    let (spec, notes) = spec(&app(container, settings), &["--relay"]);
    let address = "$(EVENKEEL_BOOTSTRAP_SERVERS)";
    let expected = [
        ("SEEDS", address),
        ("kafka_brokers", address),
        ("AUDIT_BOOTSTRAP_SERVERS", "audit:9092"),
        ("AUDIT_SECURITY_PROTOCOL", "SSL"),
        ("KAFKA_HOST", "kafka.default.svc"),
        ("KAFKA_SECURITY_PROTOCOL", "sasl_plaintext"),
    ];
    let container = &spec["template"]["spec"]["containers"][0];
    assert_eq!(container["env"], json!(expected.map(|(name, value)| json!({"name": name, "value": value}))));
    assert_eq!(container["args"], json!([format!("--brokers={address}"), "--name=kafka.default.svc"]));
    assert_eq!(spec["consumer"]["relay"], json!({"tls": {}}));
    assert_names(&notes, &["left to do: if AUDIT_BOOTSTRAP_SERVERS names", "relay.tls.caSecretRef"]);
}

#[test]
fn the_relay_is_mentioned_and_so_is_an_address_that_cannot_be_found() {
    assert_names(&spec(SIMPLE, &[]).1, &["pass --relay"]);
    let (own, notes) = spec(SIMPLE, &["--relay"]);
    assert!(!own["template"].to_string().contains("BOOTSTRAP") && !notes.contains("left to do"), "{own} {notes}");
    let (_, notes) = spec(&app(json!({"name": "app", "image": "app"}), ""), &["--relay"]);
    assert_names(&notes, &["left to do: no variable", "bootstrap.servers to 127.0.0.1:19092"]);
    let env = json!([
        {"name": "PRODUCER_BOOTSTRAP_SERVERS", "value": "other:9093"}, {"name": "SECURITY_PROTOCOL", "value": "SSL"},
    ]);
    let (other, notes) = spec(&app(json!({"name": "app", "image": "app", "env": env}), ""), &["--relay"]);
    assert_eq!(other["template"]["spec"]["containers"][0]["env"], env);
    assert_names(&notes, &["left to do: if PRODUCER_BOOTSTRAP_SERVERS"]);
    assert_names(&run(SIMPLE, &["--relay", "--to", "observe"]).unwrap_err(), &["--to template"]);
}
