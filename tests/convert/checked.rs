//! The result is right, or there is none: brokers by their value, TLS and logins, and every field of KEDA's objects.

use serde_json::{Value, json};

use super::kinds::{deployment, input, merged, scaled, scaled_object, trigger};
use super::{SECURED, assert_names, resources, run, spec};

const ADDRESS: &str = "$(EVENKEEL_BOOTSTRAP_SERVERS)";
const NAMED: [(&str, &str); 2] = [("KAFKA_BROKERS", "queue:9092"), ("KAFKA_GROUP_ID", "mailer")];

fn with_container(mut app: Value, changes: Value) -> Value {
    let container = &mut app["spec"]["template"]["spec"]["containers"][0];
    *container = merged(container.take(), changes);
    app
}

fn with_secrets(variables: &[(&str, &str)], secrets: &[(&str, &str, &str)]) -> Value {
    let mut app = deployment(&[&NAMED, variables].concat());
    let env = app["spec"]["template"]["spec"]["containers"][0]["env"].as_array_mut().unwrap();
    env.extend(secrets.iter().map(
        |(variable, name, key)| json!({"name": variable, "valueFrom": {"secretKeyRef": {"name": name, "key": key}}}),
    ));
    app
}

fn relayed(objects: &[Value]) -> (Value, Value, String) {
    let (mut found, notes) = spec(&input(objects), &["--relay"]);
    let container = found["template"]["spec"]["containers"][0].take();
    (found, container, notes)
}

fn refusal(objects: &[Value]) -> String {
    run(input(objects), &["--relay"]).unwrap_err()
}

#[test]
fn an_address_is_changed_wherever_it_stands() {
    for (given, expected) in [
        ("kafka://queue:9092/letters?acks=1", "kafka://@/letters?acks=1"),
        ("PLAINTEXT://other:9092,PLAINTEXT://QUEUE:9092", "@"),
        ("-Xmx1g -Dmail.servers=queue:9092 -Dcache=redis:6379", "-Xmx1g -Dmail.servers=@ -Dcache=redis:6379"),
        (r#"{"seeds": ["queue:9092", "queue-2:9092"], "port": 1}"#, r#"{"seeds": ["@"], "port": 1}"#),
        ("queue.post.svc.cluster.local:9092", "@"),
        ("dequeue:9092 queue:90921 queue.other.svc:9092", "dequeue:9092 queue:90921 queue.other.svc:9092"),
    ] {
        let app = with_container(deployment(&[NAMED[0], ("ANY", given)]), json!({"args": ["-c", given]}));
        let (_, container, _) =
            relayed(&[merged(app, json!({"metadata": {"namespace": "post"}})), scaled_object(json!({}))]);
        let expected = expected.replace('@', ADDRESS);
        assert_eq!([&container["env"][1]["value"], &container["args"][1]], [&expected; 2], "{given}");
    }
}

#[test]
fn with_no_trigger_the_brokers_and_the_group_are_found_or_the_candidates_named() {
    let by_arguments = json!({"command": ["sh", "-c", "mail --source queue:9092 \\\n --group mailer"]});
    let by_other_names = deployment(&[
        ("INBOX_KAFKA", "queue:9092"),
        ("KAFKA_APPLICATION_ID", "mailer"),
        ("KAFKA_ZOOKEEPER", "zk:2181"),
    ]);
    let apart = deployment(&[("KAFKA_HOST", "queue"), ("KAFKA_PORT", "9092"), ("Kafka__GroupId", "mailer")]);
    for app in [with_container(deployment(&[]), by_arguments), by_other_names, apart.clone()] {
        let (found, _, notes) = relayed(&[app]);
        assert_eq!(
            (&found["kafka"], &found["groupId"]),
            (&json!({"bootstrapServers": "queue:9092"}), &json!("mailer"))
        );
        assert!(!notes.contains("left to do"), "{notes}");
    }
    let (found, container, _) = relayed(&[apart]);
    assert_eq!(
        (&found["consumer"]["relay"], &container["env"][0]["value"]),
        (&json!({"port": 9092}), &json!("127.0.0.1"))
    );

    let two = deployment(&[
        ("A_KAFKA", "a:9092"),
        ("B_KAFKA", "b:9092"),
        ("A_CONSUMER_GROUP", "a"),
        ("B_CONSUMER_GROUP", "b"),
    ]);
    assert_names(
        &refusal(std::slice::from_ref(&two)),
        &["A_KAFKA (a:9092), B_KAFKA (b:9092)", "A_CONSUMER_GROUP, B_CONSUMER_GROUP"],
    );
    assert_eq!(
        spec(&input(&[two]), &["--bootstrap-servers", "a:9092", "--group", "a"]).0["additionalGroups"],
        json!(["b"])
    );
    assert_names(
        &refusal(&[deployment(&[("KAFKA_BROKERS", "localhost:9092"), NAMED[1]])]),
        &["inside the app's pod", "--bootstrap-servers"],
    );
}

#[test]
fn the_relay_connects_to_the_listener_that_the_app_did() {
    let (found, container, _) = relayed(&[deployment(&[("KAFKA_BROKERS", "queue:29092")]), scaled_object(json!({}))]);
    assert_eq!(
        (&found["consumer"]["relay"], &container["env"][0]["value"]),
        (&json!({"bootstrapServers": "queue:29092"}), &json!(ADDRESS))
    );
}

#[test]
fn an_address_in_another_object_is_named_with_its_key() {
    let file = json!({"kind": "ConfigMap", "metadata": {"name": "files"}, "data": {"app.yaml": "in: {seeds: ['queue:9092']}"}});
    let fields = json!([{"name": "brokers", "value": "queue:9092"}]);
    let component =
        json!({"kind": "Component", "metadata": {"name": "bus"}, "spec": {"type": "pubsub.kafka", "metadata": fields}});
    let pod = json!({"metadata": {"annotations": {"dapr.io/enabled": "true"}}, "spec": {"volumes": [{"name": "v", "configMap": {"name": "files"}}]}});
    let app = with_container(deployment(&[]), json!({"volumeMounts": [{"name": "v", "mountPath": "/etc/app"}]}));
    let (.., notes) =
        relayed(&[file, component, merged(app, json!({"spec": {"template": pod}})), scaled_object(json!({}))]);
    assert_names(&notes, &["in.seeds in ConfigMap files, key app.yaml", "Component bus", "The old pods read it too"]);
}

#[test]
fn tls_moves_to_the_relay_and_the_operator_with_its_secrets() {
    let secrets = [
        ("KAFKA_SSL_CA", "ca", "ca.crt"),
        ("KAFKA_SSL_CERTIFICATE", "own", "a.crt"),
        ("KAFKA_SSL_KEY", "own", "a.key"),
    ];
    let (found, container, _) =
        relayed(&[with_secrets(&[("KAFKA_SECURITY_PROTOCOL", "ssl"), ("DB_SSL", "true")], &secrets)]);
    let own = json!({"name": "own", "certificateKey": "a.crt", "privateKeyKey": "a.key"});
    let tls = json!({"caSecretRef": {"name": "ca", "key": "ca.crt"}, "clientCertificateSecretRef": own});
    assert_eq!([&found["kafka"]["tls"], &found["consumer"]["relay"]["tls"]], [&tls; 2]);
    assert_eq!([2, 3].map(|at| container["env"][at]["value"].clone()), ["plaintext", "true"]);

    let flags = json!({"args": ["--kafka.tls.enabled=true", "--kafka.tls.ca", "/tls/root.pem"], "volumeMounts": [{"name": "v", "mountPath": "/tls/"}]});
    let pod = json!({"spec": {"template": {"spec": {"volumes": [{"name": "v", "secret": {"secretName": "ca"}}]}}}});
    let (found, container, _) = relayed(&[merged(with_container(deployment(&NAMED), flags), pod)]);
    assert_eq!(found["consumer"]["relay"]["tls"], json!({"caSecretRef": {"name": "ca", "key": "root.pem"}}));
    assert_eq!(container["args"][0], "--kafka.tls.enabled=false");
}

#[test]
fn a_login_in_the_apps_variables_is_carried_over() {
    let variables = [("KAFKA_SASL_MECHANISM", "SCRAM-SHA-512"), ("KAFKA_USERNAME", "ann")];
    let app = with_secrets(&variables, &[("KAFKA_PASSWORD", "login", "word")]);
    let sasl =
        json!({"mechanism": "ScramSha512", "username": "ann", "secretRef": {"name": "login", "passwordKey": "word"}});
    assert_eq!(relayed(std::slice::from_ref(&app)).0["kafka"]["sasl"], sasl);

    let env = json!([{"parameter": "username", "name": "KAFKA_USERNAME"}, {"parameter": "password", "name": "KAFKA_PASSWORD"}]);
    let login = json!({"kind": "TriggerAuthentication", "metadata": {"name": "login"}, "spec": {"env": env}});
    let triggers = [merged(trigger(json!({"sasl": "scram_sha512"})), json!({"authenticationRef": {"name": "login"}}))];
    assert_eq!(relayed(&[app, login, scaled_object(json!({"triggers": triggers}))]).0["kafka"]["sasl"], sasl);
}

#[test]
fn all_that_is_missing_is_listed_at_once_and_a_draft_is_printed_if_asked_for() {
    let app = deployment(&[NAMED[0], ("KAFKA_TRUSTSTORE_PATH", "/trust.jks"), ("KAFKA_SASL_PASSWORD", "hunter2")]);
    let listed = refusal(std::slice::from_ref(&app));
    assert_names(
        &listed,
        &[
            "the group's id",
            "the operator's TLS",
            "the operator's login",
            "turn the app's TLS off",
            "KAFKA_TRUSTSTORE_PATH",
        ],
    );
    assert!(!listed.contains("hunter2"), "{listed}");
    let (draft, notes) = spec(&input(&[app]), &["--relay", "--draft"]);
    assert!(draft["kafka"]["tls"].is_object() && notes.contains("missing"), "{draft}");
}

#[test]
fn a_connection_that_the_relay_would_break_is_refused() {
    let hubs = "mail.servicebus.windows.net:9093";
    for (variables, metadata, named) in [
        (&[NAMED[0]][..], json!({"tls": "enable"}), "going by the trigger"),
        (&[NAMED[0], ("SSL_ENABLED", "true")], json!({"tls": "enable"}), "going by SSL_ENABLED"),
        (&[NAMED[0], ("KAFKA_SASL_MECHANISM", "GSSAPI")], json!({}), "Kerberos"),
        (
            &[("KAFKA_BROKERS", hubs), ("KAFKA_SECURITY_PROTOCOL", "SASL_SSL")],
            json!({"bootstrapServers": hubs}),
            "passwordless",
        ),
    ] {
        let objects = [deployment(variables), scaled_object(json!({"triggers": [trigger(metadata)]}))];
        assert_names(&refusal(&objects), &[named]);
        assert!(run(input(&objects), &[]).is_ok());
    }
}

#[test]
fn a_secrets_value_is_never_written_into_the_template() {
    let secret =
        json!({"kind": "Secret", "metadata": {"name": "url"}, "stringData": {"url": "kafka://ann:hunter2@queue:9092"}});
    let objects = input(&[secret, with_secrets(&[], &[("KAFKA_URL", "url", "url")])]);
    let (out, notes) = run(objects, &["--relay", "--draft"]).unwrap();
    assert!(
        !format!("{out}{notes}").contains("hunter2") && notes.contains("KAFKA_URL has the brokers inside"),
        "{notes}"
    );
}

#[test]
fn dotnets_names_and_spelling_are_kept_and_another_broker_is_left_alone() {
    let variables = [
        ("KAFKA__SECURITYPROTOCOL", "SaslSsl"),
        ("KAFKA__SASLMECHANISM", "Plain"),
        ("KAFKA__SASLUSERNAME", "ann"),
        ("KAFKA_DLQ_SASL_ENABLED", "false"),
        ("BROKER_URL", "tcp://activemq:61616"),
    ];
    let app = with_secrets(
        &variables,
        &[("KAFKA__SASLPASSWORD", "login", "word"), ("USER_CRT", "own", "a"), ("USER_KEY", "own", "b")],
    );
    let (found, container, _) = relayed(&[with_container(app, json!({"args": ["-c", "java \"-Dkafka.ssl=true\""]}))]);
    assert_eq!(
        (&found["kafka"]["sasl"]["username"], &container["args"][1]),
        (&json!("ann"), &json!("java \"-Dkafka.ssl=false\""))
    );
    assert_eq!([2, 6].map(|at| container["env"][at]["value"].clone()), ["SaslPlaintext", "tcp://activemq:61616"]);
    assert_eq!(found["consumer"]["relay"]["tls"]["clientCertificateSecretRef"]["privateKeyKey"], "b");
}

#[test]
fn a_connect_workers_group_is_not_taken_for_its_sinks() {
    let variables = [
        ("CONNECT_BOOTSTRAP_SERVERS", "queue:9092"),
        ("CONNECT_GROUP_ID", "workers"),
        ("CONNECT_CONFIG_STORAGE_TOPIC", "c"),
    ];
    assert_names(&refusal(&[deployment(&variables)]), &["Kafka Connect", "connect-NAME"]);
    let (found, notes) = spec(&input(&[deployment(&variables)]), &["--relay", "--group", "connect-files"]);
    assert!(
        found.get("additionalGroups").is_none() && notes.contains("CONNECT_SCHEDULED_REBALANCE_MAX_DELAY_MS=0"),
        "{notes}"
    );
}

#[test]
fn what_the_brokers_have_shown_beats_a_variable_and_a_trigger_that_disagrees_is_refused() {
    let group =
        |id, protocol| json!({"id": id, "protocol": protocol, "assignor": "faust", "members": 1, "otherMembers": 0});
    let status =
        json!({"joinedGroups": {"pods": 1, "groups": [group("real", "Classic"), group("workers", "connect")]}});
    let observer = json!({"kind": "ConsumerGroup", "metadata": {"name": "mailer"}, "status": status});
    let (found, _, notes) = relayed(&[deployment(&NAMED), observer.clone()]);
    assert_eq!((&found["groupId"], found.get("additionalGroups")), (&json!("real"), None));
    assert_names(&notes, &["each new pod will take a rebalance", "cannot be placed"]);
    assert_names(&refusal(&[deployment(&NAMED), observer, scaled_object(json!({}))]), &["show the pods in \"real\""]);
}

/// The paths of all objects within a value, as JSON pointers.
fn objects_in(value: &Value, path: String) -> Vec<String> {
    match value {
        Value::Object(fields) => fields
            .iter()
            .flat_map(|(key, field)| objects_in(field, format!("{path}/{key}")))
            .chain([path.clone()])
            .collect(),
        Value::Array(list) => {
            list.iter().enumerate().flat_map(|(at, item)| objects_in(item, format!("{path}/{at}"))).collect()
        }
        _ => Vec::new(),
    }
}

#[test]
fn an_unknown_field_is_named_wherever_it_is_in_kedas_objects() {
    let mut all: Vec<Value> = serde_saphyr::from_multiple(&SECURED.replace("0440", "288")).unwrap();
    all[4]["spec"]["podIdentity"] = json!({"provider": "none"});
    all[5]["spec"]["triggers"].as_array_mut().unwrap().push(json!({"type": "cpu", "metadata": {"value": "70"}}));
    let mut tried = 0;
    for at in [4, 5] {
        for path in objects_in(&all[at]["spec"], "/spec".into()) {
            let mut changed = all.clone();
            changed[at].pointer_mut(&path).unwrap()["ofNextYear"] = "1".into();
            assert_names(&run(input(&changed), &[]).unwrap().1, &["ofNextYear"]);
            tried += 1;
        }
    }
    all[5]["metadata"]["annotations"]["autoscaling.keda.sh/next-year"] = "1".into();
    assert!(tried > 20 && run(input(&all), &[]).unwrap().1.contains("keda.sh/next-year"), "{tried}");
}

#[test]
fn triggers_that_disagree_wake_the_group_at_the_first_and_say_so() {
    let policy = |reset, threshold| trigger(json!({"offsetResetPolicy": reset, "activationLagThreshold": threshold}));
    let sleeping = |triggers| spec(&scaled(json!({"minReplicaCount": 0, "triggers": triggers})), &[]);
    let (found, notes) = sleeping([policy("earliest", 5), policy("latest", 5000)]);
    assert_eq!(
        (&found["scaling"]["sleep"]["thresholdRecords"], &found["consumer"]["offsetReset"]),
        (&json!(5), &json!("Earliest"))
    );
    assert_names(&notes, &["triggers[1].metadata.offsetResetPolicy", "disagree"]);
    assert!(sleeping([policy("latest", 5), policy("latest", 0)]).0["scaling"]["sleep"]["thresholdRecords"].is_null());

    let never_down =
        json!({"horizontalPodAutoscalerConfig": {"behavior": {"scaleDown": {"selectPolicy": "Disabled"}}}});
    let (found, notes) = spec(&scaled(json!({"minReplicaCount": 0, "advanced": never_down})), &[]);
    assert!(found["scaling"].get("scaleDown").is_none() && notes.contains("still went to zero"), "{notes}");
}

#[test]
fn hooks_joined_files_a_rollouts_reference_and_keda_1() {
    let hooked = merged(deployment(&NAMED), json!({"metadata": {"annotations": {"helm.sh/hook": "post-install"}}}));
    let (all, notes) = resources(&input(&[hooked]), &[]);
    assert!(all[0]["metadata"].get("annotations").is_none() && notes.contains("helm.sh/hook"), "{notes}");

    let joined = format!("\u{feff}{}\r\n---\r\n\u{feff}{}", deployment(&[]), scaled_object(json!({})));
    assert_eq!(run(joined, &[]), run(scaled(json!({})), &[]));

    let rollout = json!({"kind": "Rollout", "metadata": {"name": "mailer"}, "spec": {"workloadRef": {"kind": "Deployment", "name": "mailer"}}});
    let (all, _) = resources(
        &input(&[deployment(&NAMED), rollout, scaled_object(json!({"scaleTargetRef": {"kind": "Rollout"}}))]),
        &[],
    );
    assert_eq!((all.len(), &all[0]["spec"]["template"]), (1, &deployment(&NAMED)["spec"]["template"]));

    let old = merged(scaled_object(json!({})), json!({"apiVersion": "keda.k8s.io/v1alpha1"}));
    assert_names(&refusal(&[deployment(&NAMED), old]), &["KEDA 1"]);
}

#[test]
fn a_blank_parameter_is_off_and_a_blank_password_is_still_referred_to() {
    let converted = |field: &str, values: Value| {
        let keys = ["sasl", "tls", "username", "password"];
        let references = keys.map(|key| json!({"parameter": key, "name": "login", "key": key}));
        let login = json!({"kind": "TriggerAuthentication", "metadata": {"name": "login"}, "spec": {"secretTargetRef": references}});
        let secret = json!({"kind": "Secret", "metadata": {"name": "login"}, field: values});
        let trigger = merged(trigger(json!({})), json!({"authenticationRef": {"name": "login"}}));
        spec(&input(&[deployment(&NAMED), scaled_object(json!({"triggers": [trigger]})), login, secret]), &[])
    };
    for (field, blank) in [("stringData", ""), ("stringData", " "), ("data", ""), ("data", "Cg==")] {
        let (found, notes) = converted(field, json!({"sasl": blank, "tls": blank}));
        assert_eq!(found["kafka"], json!({"bootstrapServers": "queue:9092"}));
        assert_names(&notes, &["parameter sasl is blank", "parameter tls is blank"]);
    }
    let (found, notes) = converted("stringData", json!({"sasl": "plaintext", "username": "", "password": ""}));
    assert_eq!(found["kafka"]["sasl"]["secretRef"]["passwordKey"], "password");
    assert!(found["kafka"]["tls"].is_object() && notes.contains("TLS is taken to be on"), "{notes}");
}

#[test]
fn a_topic_that_the_trigger_does_not_count_is_named() {
    let is_named = |variables: &[(&str, &str)]| {
        spec(&input(&[deployment(variables), scaled_object(json!({}))]), &[]).1.contains("correct spec.topics")
    };
    assert!(is_named(&[("KAFKA_TOPIC", "parcels")]));
    assert!(is_named(&[("KAFKA_TOPIC", "letters-v2"), ("OUTPUT_TOPIC", "letters")]));
    assert!(!is_named(&[("KAFKA_TOPICS", "parcels, letters")]));
    assert!(!is_named(&[("TOPIC", "letters"), ("RECEIPT_TOPIC", "receipts")]));
    assert!(!is_named(&[("DLQ_TOPIC", "lost")]));
}

#[test]
fn an_argument_that_a_shell_fills_from_a_changed_variable_needs_nothing_more() {
    for (reference, is_left) in [("${KAFKA_BROKERS}", false), ("$KAFKA_BROKERS", false), ("${ELSEWHERE}", true)] {
        let command = json!({"command": ["sh", "-c", format!("consume --bootstrap-server {reference}")]});
        let (_, container, notes) = relayed(&[with_container(deployment(&NAMED), command)]);
        assert_eq!(
            (&container["env"][0]["value"], notes.contains("left to do")),
            (&json!(ADDRESS), is_left),
            "{notes}"
        );
    }
}

#[test]
fn the_namespace_may_stand_in_the_autoscaler_alone() {
    let scaled_object = merged(scaled_object(json!({})), json!({"metadata": {"namespace": "post"}}));
    let (all, _) = resources(&input(&[deployment(&NAMED), scaled_object]), &[]);
    assert_eq!(all[0]["metadata"]["namespace"], "post");
}
