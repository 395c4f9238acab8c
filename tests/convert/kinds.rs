//! Ordinary setups that are easy to misread.

use std::{fs, path::Path, process::Command};

use serde_json::{Value, json};

use super::{assert_names, resources, run, spec};

pub fn merged(mut base: Value, changes: Value) -> Value {
    let Value::Object(changes) = changes else { return changes };
    changes.into_iter().for_each(|(key, change)| base[&key] = merged(base[&key].take(), change));
    base
}

pub fn deployment(variables: &[(&str, &str)]) -> Value {
    let env: Vec<_> = variables.iter().map(|(name, value)| json!({"name": name, "value": value})).collect();
    let template = json!({"spec": {"containers": [{"name": "app", "image": "mailer:3", "env": env}]}});
    let spec = json!({"selector": {"matchLabels": {"app": "mailer"}}, "template": template});
    json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "mailer"}, "spec": spec})
}

pub fn trigger(metadata: Value) -> Value {
    let usual = json!({"bootstrapServers": "queue:9092", "consumerGroup": "mailer", "topic": "letters"});
    json!({"type": "kafka", "metadata": merged(usual, metadata)})
}

pub fn scaled_object(changes: Value) -> Value {
    let spec = json!({"scaleTargetRef": {"name": "mailer"}, "minReplicaCount": 1, "maxReplicaCount": 5, "triggers": [trigger(json!({}))]});
    json!({"apiVersion": "keda.sh/v1alpha1", "kind": "ScaledObject", "metadata": {"name": "mailer"}, "spec": merged(spec, changes)})
}

/// One JSON object after another, as kubectl takes them.
pub fn input(objects: &[Value]) -> String {
    objects.iter().map(|object| format!("{object:#}\n")).collect()
}

pub fn scaled(changes: Value) -> String {
    input(&[deployment(&[]), scaled_object(changes)])
}

#[test]
fn a_plain_setup_gets_one_note_and_its_steps_as_comments() {
    let (out, notes) = run(scaled(json!({})), &[]).unwrap();
    assert!(notes.lines().count() == 1 && notes.contains("--relay"), "{notes}");
    assert_names(
        &out,
        &["# scaling.targetLagSeconds is 30", "# Delete ScaledObject mailer", "delete Deployment mailer"],
    );
}

#[test]
fn the_apps_own_settings_win_and_a_conflict_is_named() {
    let app = deployment(&[
        ("SPRING_KAFKA_CONSUMER_AUTO_OFFSET_RESET", "EARLIEST "),
        ("SPRING_KAFKA_CONSUMER_ISOLATION_LEVEL", "read_committed"),
        ("SPRING_KAFKA_LISTENER_CONCURRENCY", "4"),
        ("SPRING_KAFKA_CONSUMER_GROUP_ID", "mailer-2"),
        ("SPRING_KAFKA_BOOTSTRAP_SERVERS", "queue:9093"),
        ("SPRING_KAFKA_SECURITY_PROTOCOL", "SSL"),
    ]);
    let latest = json!({"triggers": [trigger(json!({"offsetResetPolicy": "latest"}))]});
    let (found, notes) = spec(&input(&[app.clone(), scaled_object(latest.clone())]), &[]);
    assert_eq!(
        found["consumer"],
        json!({"offsetReset": "Earliest", "isolationLevel": "ReadCommitted", "membersPerPod": 4})
    );
    assert_eq!(found["template"], app["spec"]["template"]);
    assert_names(&notes, &["The trigger says Latest", "names the group \"mailer-2\""]);
    assert!(!notes.contains("framework") && !notes.contains("kafka.tls"), "{notes}");
    assert!(spec(&scaled(latest), &[]).0["consumer"].get("offsetReset").is_none());
}

#[test]
fn a_databases_isolation_level_is_not_taken_for_kafkas() {
    let app = deployment(&[("DB_ISOLATION_LEVEL", "read_committed")]);
    let (found, notes) = spec(&input(&[app, scaled_object(json!({}))]), &[]);
    assert_eq!(found["consumer"].get("isolationLevel"), None);
    assert_names(&notes, &["DB_ISOLATION_LEVEL"]);
}

#[test]
fn a_url_is_answered_with_the_command_that_reads_it() {
    let notes = run("", &["-f", "https://example.com/app.yaml"]).unwrap_err();
    assert_names(&notes, &["curl", "-f -"]);
}

#[test]
fn a_second_group_wakes_and_sizes_the_same_pods() {
    let triggers = [trigger(json!({})), trigger(json!({"consumerGroup": "bounces", "topic": "bounce-.*,dead.mail"}))];
    let (all, _) = resources(&scaled(json!({"minReplicaCount": 0, "cooldownPeriod": 90, "triggers": triggers})), &[]);
    assert_eq!(all[0]["spec"]["additionalGroups"], json!(["bounces"]));
    let scaling = json!({"minReplicas": 0, "maxReplicas": 5, "targetLagSeconds": 30, "sleep": {"afterSeconds": 90}});
    let expected = json!({
        "kafka": {"bootstrapServers": "queue:9092"}, "groupId": "bounces", "topicPattern": r"bounce-.*|dead\.mail",
        "podsOf": {"name": "mailer"}, "scaling": scaling,
    });
    assert_eq!((all.len(), &all[1]["spec"]), (2, &expected));
}

#[test]
fn it_sleeps_and_wakes_where_keda_did() {
    let idle = spec(&scaled(json!({"idleReplicaCount": 0, "cooldownPeriod": 45})), &[]).0["scaling"].take();
    assert_eq!((&idle["minReplicas"], &idle["sleep"]), (&json!(0), &json!({"afterSeconds": 45})));
    let behavior = json!({"horizontalPodAutoscalerConfig": {"behavior": {"scaleUp": {"selectPolicy": "Disabled"}}}});
    let (found, notes) = spec(&scaled(json!({"minReplicaCount": 0, "advanced": behavior})), &[]);
    assert_eq!((found["scaling"].get("scaleUp"), &found["scaling"]["maxReplicas"]), (None, &json!(1)));
    assert_names(&notes, &["scaleUp disabled"]);
    let three = json!({"idleReplicaCount": 0, "minReplicaCount": 3, "advanced": behavior});
    assert_eq!(spec(&scaled(three), &[]).0["scaling"]["maxReplicas"], 3);
}

#[test]
fn other_signals_live_on_as_a_floor() {
    let cpu = json!({"type": "cpu", "metricType": "Utilization", "metadata": {"value": "65"}});
    let requests = json!({"type": "prometheus", "metadata": {"query": "up", "threshold": "1"}});
    let target = json!({"apiVersion": "kafka.evenkeel.dev/v1alpha1", "kind": "ConsumerGroup", "name": "mailer"});
    let (all, _) = resources(&scaled(json!({"triggers": [trigger(json!({})), cpu]})), &[]);
    let metric = json!({"type": "Resource", "resource": {"name": "cpu", "target": {"type": "Utilization", "averageUtilization": 65}}});
    assert_eq!(all[0]["spec"]["scaling"]["mode"], "Floor");
    assert_eq!(
        all[1]["spec"],
        json!({"scaleTargetRef": target, "minReplicas": 1, "maxReplicas": 5, "metrics": [metric]})
    );
    let (all, _) = resources(&scaled(json!({"triggers": [requests, trigger(json!({})), cpu]})), &[]);
    assert_eq!((&all[1]["spec"]["scaleTargetRef"], &all[1]["spec"]["triggers"]), (&target, &json!([requests, cpu])));
}

#[test]
fn reloader_and_an_argo_rollout_are_understood() {
    let watched = merged(deployment(&[]), json!({"metadata": {"annotations": {"reloader.stakater.com/auto": "true"}}}));
    let (all, _) = resources(&input(&[watched, scaled_object(json!({}))]), &[]);
    assert_eq!(
        (&all[0]["spec"]["rollout"]["restartOnConfigChange"], all[0]["metadata"].get("annotations")),
        (&json!(true), None)
    );

    let kind = json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Rollout"});
    let rollout =
        merged(merged(deployment(&[]), kind.clone()), json!({"spec": {"strategy": {"canary": {"steps": [{}]}}}}));
    let both = input(&[rollout, scaled_object(json!({"scaleTargetRef": kind}))]);
    assert_names(&spec(&both, &[]).1, &["spec.strategy.canary.steps"]);
    assert_eq!(spec(&both, &["--to", "workload-ref"]).0["workloadRef"], merged(kind, json!({"name": "mailer"})));
}

fn logging_in(metadata: Value, authentication: Value) -> (Value, String) {
    let login = json!({"kind": "TriggerAuthentication", "metadata": {"name": "login"}, "spec": authentication});
    let triggers = [merged(trigger(metadata), json!({"authenticationRef": {"name": "login"}}))];
    let (mut found, notes) = spec(&input(&[deployment(&[]), login, scaled_object(json!({"triggers": triggers}))]), &[]);
    (found["kafka"]["sasl"].take(), notes)
}

#[test]
fn a_login_may_be_in_two_secrets_or_an_identity_in_a_cloud() {
    let keys = json!([{"parameter": "username", "name": "who", "key": "u"}, {"parameter": "password", "name": "how", "key": "p"}]);
    let (sasl, _) = logging_in(json!({"sasl": "scram_sha256"}), json!({"secretTargetRef": keys}));
    assert_eq!(
        (&sasl["usernameSecretRef"], &sasl["secretRef"]["name"]),
        (&json!({"name": "who", "key": "u"}), &json!("how"))
    );

    let msk =
        json!({"sasl": "oauthbearer", "saslTokenProvider": "aws_msk_iam", "tls": "enable", "awsRegion": "us-east-2"});
    let (sasl, notes) = logging_in(msk, json!({"podIdentity": {"provider": "aws"}}));
    assert_eq!(sasl, json!({"mechanism": "AwsMskIam", "aws": {"region": "us-east-2"}}));
    assert_names(&notes, &["admin", "awsRoles"]);

    let identity = json!({"provider": "azure-workload", "identityId": "c1", "identityTenantId": "t1"});
    let (sasl, notes) = logging_in(json!({"sasl": "oauthbearer", "tls": "enable"}), json!({"podIdentity": identity}));
    assert_eq!((&sasl["username"], &sasl["oauth"]["projectedToken"]), (&json!("c1"), &json!(true)));
    assert_eq!(sasl["oauth"]["scopes"], json!(["https://queue/.default"]));
    assert_names(&format!("{sasl}{notes}"), &["/t1/oauth2/v2.0/token", "oauthClients"]);
}

#[test]
fn the_brokers_are_found_in_a_secret_that_the_pod_imports() {
    let secret = json!({"kind": "Secret", "metadata": {"name": "env"}, "data": {"SEEDS": "c2VlZDo5MDky"}});
    let mut app = deployment(&[]);
    app["spec"]["template"]["spec"]["containers"][0]["envFrom"] = json!([{"secretRef": {"name": "env"}}]);
    let triggers = [trigger(json!({"bootstrapServers": null, "bootstrapServersFromEnv": "SEEDS"}))];
    let (found, _) = spec(&input(&[secret, app, scaled_object(json!({"triggers": triggers}))]), &[]);
    assert_eq!(found["kafka"]["bootstrapServers"], "seed:9092");
}

#[test]
fn what_would_be_misread_is_refused_with_the_cause() {
    let within = |object, namespace| merged(object, json!({"metadata": {"namespace": namespace}}));
    let patch = json!({"kind": "Deployment", "metadata": {"name": "mailer"}, "spec": {"replicas": 2}});
    for (objects, named) in [
        (
            vec![json!({"kind": "ScaledJob", "metadata": {"name": "mailer"}})],
            &["ScaledJob", "not a long-running group"][..],
        ),
        (
            vec![within(deployment(&[]), "post"), within(scaled_object(json!({})), "keda")],
            &["namespace post", "in keda"],
        ),
        (vec![deployment(&[]), scaled_object(json!({})), patch.clone()], &["patch", "build first"]),
        (vec![patch, deployment(&[]), scaled_object(json!({}))], &["patch", "build first"]),
    ] {
        assert_names(&run(input(&objects), &[]).unwrap_err(), named);
    }
    assert_names(&run(b"kind: A\n# caf\xe9\n", &[]).unwrap_err(), &["line 2", "Latin-1", "UTF-8"]);
}

#[test]
fn a_subfolder_is_read_with_r_and_named_without_it() {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("subfolder");
    fs::create_dir_all(folder.join("scaling")).unwrap();
    let app = deployment(&[("KAFKA_BROKERS", "queue:9092"), ("KAFKA_GROUP", "mailer")]);
    fs::write(folder.join("app.json"), input(&[app])).unwrap();
    fs::write(folder.join("scaling/keda.json"), input(&[scaled_object(json!({}))])).unwrap();
    let convert = |flags: &[&str]| {
        Command::new(env!("CARGO_BIN_EXE_evenkeel")).arg("convert").args(flags).arg(&folder).output().unwrap()
    };
    assert_names(&String::from_utf8_lossy(&convert(&["-R", "-f"]).stdout), &["maxReplicas: 5"]);
    let refused = convert(&["-f"]);
    assert!(!refused.status.success() && String::from_utf8_lossy(&refused.stderr).contains("-R"));
}

#[test]
fn beside_the_relay_a_floor_measures_only_the_consumers_container() {
    let mut app = deployment(&[("KAFKA_BROKERS", "queue:9092"), ("KAFKA_GROUP_ID", "mailer")]);
    app["spec"]["template"]["spec"]["containers"]
        .as_array_mut()
        .unwrap()
        .insert(0, json!({"name": "proxy", "image": "p"}));
    let floor = |autoscaler: Value, step| {
        let (mut all, _) = resources(&input(&[app.clone(), autoscaler]), &["--relay", "--to", step]);
        all[1]["spec"].take()
    };
    let metric = |name, container| {
        let measured =
            json!({"name": name, "container": container, "target": {"type": "Utilization", "averageUtilization": 80}});
        json!({"type": "ContainerResource", "containerResource": measured})
    };
    let hpa = |metrics: Value| {
        let spec =
            json!({"scaleTargetRef": {"kind": "Deployment", "name": "mailer"}, "maxReplicas": 5, "metrics": metrics});
        json!({"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler", "metadata": {"name": "mailer"}, "spec": spec})
    };
    let of_pod = json!({"type": "Resource", "resource": {"name": "memory", "target": {"type": "Utilization", "averageUtilization": 80}}});
    let carried = floor(hpa(json!([of_pod, metric("cpu", "proxy")])), "template");
    assert_eq!(carried["metrics"], json!([metric("memory", "app"), metric("cpu", "proxy")]));
    assert_eq!(floor(hpa(json!([])), "template-ref")["metrics"], json!([metric("cpu", "app")]));

    let (cpu, other) = (
        json!({"type": "cpu", "metadata": {"value": "80"}}),
        json!({"type": "prometheus", "metadata": {"query": "up"}}),
    );
    let with = |triggers: Value| floor(scaled_object(json!({"triggers": triggers})), "template");
    assert_eq!(with(json!([trigger(json!({})), cpu]))["metrics"], json!([metric("cpu", "app")]));
    let named = merged(cpu.clone(), json!({"metadata": {"containerName": "app"}}));
    assert_eq!(with(json!([trigger(json!({})), cpu, other]))["triggers"], json!([named, other]));
}

#[test]
fn a_statefulset_that_deletes_its_claims_is_not_to_be_scaled_to_zero_as_it_is() {
    let advice = |policy: Value| {
        let claims = json!([{"metadata": {"name": "state"}, "spec": {"accessModes": ["ReadWriteOnce"]}}]);
        let spec = json!({"volumeClaimTemplates": claims, "persistentVolumeClaimRetentionPolicy": policy});
        let app = deployment(&[("KAFKA_BROKERS", "queue:9092"), ("KAFKA_GROUP_ID", "mailer")]);
        let (_, notes) = run(input(&[merged(app, json!({"kind": "StatefulSet", "spec": spec}))]), &[]).unwrap();
        notes.lines().find(|note| note.contains("to zero")).unwrap().to_owned()
    };
    assert_names(&advice(json!({"whenScaled": "Delete"})), &["first set whenScaled in", "only then"]);
    assert!(advice(json!({"whenScaled": "Retain"})).ends_with("Scale that to zero"));
}
