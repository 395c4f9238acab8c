//! `--relay`: points the app's own variables at the relay, and names what is left to do by hand.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{draft::Draft, environment::Environment, fields::items, fields::text, fields::truth};
use crate::group::{names::SecurityProtocol, source::BootstrapServers};

const ADDRESS: &str = "$(EVENKEEL_BOOTSTRAP_SERVERS)";
const TLS_SWITCHES: [&str; 6] =
    ["KAFKA_SSL", "KAFKA_TLS", "KAFKA_SSL_ENABLED", "KAFKA_TLS_ENABLED", "KAFKA_USE_SSL", "KAFKA_USE_TLS"];

pub fn add(environment: &Environment, draft: &mut Draft) {
    let brokers = text(draft.get("kafka.bootstrapServers")).unwrap_or_default();
    let mut relay = json!({});
    let mut changes = addresses(environment, &brokers, draft);
    let uses_tls = without_tls(environment, &mut changes, draft);
    if uses_tls && draft.get("kafka.tls").is_null() {
        relay["tls"] = json!({});
        draft.note("the relay trusts the public root CAs. For your own, set consumer.relay.tls.caSecretRef");
    }
    if !draft.get("kafka.tls.clientCertificateSecretRef").is_null() {
        draft.note("name the app's own certificate in consumer.relay.tls.clientCertificateSecretRef; the operator's never reaches a pod");
    }
    if draft.get("kafka.sasl.mechanism") == "AwsMskIam" {
        draft.note("the relay logs in to MSK as the pod, so turn the app's own IAM login off");
    }
    if let Some(name) = environment.names_ending(&["GROUP_INSTANCE_ID"]).next() {
        draft.note(format!("the relay gives each consumer its id, so {name} can go"));
    }
    let container = consumer(environment, draft);
    let left = point_arguments(container, &brokers);
    set_variables(container, &changes);
    if !changes.is_empty() {
        let listed: Vec<_> = changes.iter().map(|(name, value)| format!("{name}={value}")).collect();
        draft.note(format!("for the relay, the app now has {}", listed.join(", ")));
    }
    match left {
        Arguments::Pointed => draft.note(format!("for the relay, the app's arguments now have {ADDRESS}")),
        Arguments::Unchanged if changes.values().any(|value| value.contains(ADDRESS)) => {}
        Arguments::Unchanged => {
            let framework = environment.framework().map(|it| format!(", or set consumer.framework to {it:?}"));
            let fix = format!("set its bootstrap.servers to 127.0.0.1:19092{}", framework.unwrap_or_default());
            draft.notes.push(format!("left to do: no variable or argument of the app names these brokers, so {fix}"));
        }
    }
    draft.set("consumer.relay", Some(relay));
}

fn shares_a_broker(value: &str, brokers: &str) -> bool {
    let parsed = value.parse::<BootstrapServers>().ok().zip(brokers.parse::<BootstrapServers>().ok());
    parsed.is_some_and(|(own, known)| own.iter().any(|server| known.iter().any(|other| other == server)))
}

/// A variable is the group's if it has one of its brokers or, failing that, is the only one whose name says so. Any
/// other may be for another cluster.
fn addresses(environment: &Environment, brokers: &str, draft: &mut Draft) -> BTreeMap<String, String> {
    let has_them = |name: &&String| environment.get(name).is_some_and(|value| shares_a_broker(&value, brokers));
    let mut ours: Vec<_> = environment.names().filter(has_them).collect();
    let mut doubtful: Vec<_> = environment.broker_variables().filter(|name| !ours.contains(name)).collect();
    if let ([], [name]) = (&ours[..], &doubtful[..]) {
        draft.note(format!(
            "{name} is taken to name the group's cluster. If it names another listener, put that in consumer.relay.bootstrapServers"
        ));
        ours.append(&mut doubtful);
    }
    for name in doubtful {
        draft.notes.push(format!("left to do: if {name} names the group's cluster, set it to {ADDRESS}"));
    }
    ours.into_iter().map(|name| (name.clone(), ADDRESS.into())).collect()
}

/// TLS ends in the relay. Returns whether the app had it on.
fn without_tls(environment: &Environment, changes: &mut BTreeMap<String, String>, draft: &mut Draft) -> bool {
    let mut found = false;
    for name in environment.names_ending(&["SECURITY_PROTOCOL"]) {
        let plain = match environment.get(name).and_then(|value| value.parse().ok()) {
            Some(SecurityProtocol::SaslSsl) if draft.get("kafka.sasl.mechanism") != "AwsMskIam" => "SASL_PLAINTEXT",
            Some(SecurityProtocol::Ssl | SecurityProtocol::SaslSsl) => "PLAINTEXT",
            Some(_) => continue,
            None => {
                draft
                    .notes
                    .push(format!("left to do: set {name} to $(EVENKEEL_SECURITY_PROTOCOL); its value is not known"));
                continue;
            }
        };
        found = true;
        changes.insert(name.clone(), plain.into());
    }
    let is_on = |name: &&String| environment.get(name).and_then(|value| truth(&value)) == Some(true);
    for name in environment.names_ending(&TLS_SWITCHES).filter(is_on) {
        found = true;
        changes.insert(name.clone(), "false".into());
    }
    if !found && !draft.get("kafka.tls").is_null() {
        let fix = "set the app's security.protocol to PLAINTEXT, or to SASL_PLAINTEXT if it logs in";
        draft.notes.push(format!("left to do: TLS ends in the relay, so {fix}"));
    }
    found
}

fn consumer<'a>(environment: &Environment, draft: &'a mut Draft) -> &'a mut Value {
    let containers = &mut draft.spec["template"]["spec"]["containers"];
    let named = items(containers).position(|it| text(&it["name"]) == environment.container);
    &mut containers[named.unwrap_or(0)]
}

/// One that came by `envFrom` is added, since `env` wins over that. It goes first, for any that refers to it.
fn set_variables(container: &mut Value, changes: &BTreeMap<String, String>) {
    let given: Vec<_> =
        items(&container["env"]).map(|it| (text(&it["name"]).unwrap_or_default(), it.clone())).collect();
    let added = changes.keys().filter(|name| given.iter().all(|(known, _)| known != *name));
    let all = added.map(|name| (name.clone(), Value::Null)).chain(given.clone());
    // The operator sets its own, which could not refer to itself.
    let kept = all.filter(|(name, _)| !(name == "EVENKEEL_BOOTSTRAP_SERVERS" && changes.contains_key(name)));
    let changed =
        kept.map(|(name, given)| changes.get(&name).map_or(given, |value| json!({"name": name, "value": value})));
    container["env"] = Some(changed.collect::<Vec<_>>()).filter(|env| !env.is_empty()).into();
}

enum Arguments {
    Pointed,
    Unchanged,
}

/// As in `--brokers a:9092` or `--brokers=a:9092`.
fn point_arguments(container: &mut Value, brokers: &str) -> Arguments {
    let mut outcome = Arguments::Unchanged;
    for field in ["command", "args"] {
        for argument in container.get_mut(field).and_then(Value::as_array_mut).into_iter().flatten() {
            let given = argument.as_str().unwrap_or_default();
            let (flag, value) = given.split_at(given.rfind('=').map_or(0, |at| at + 1));
            if !value.contains(' ') && shares_a_broker(value, brokers) {
                (*argument, outcome) = (format!("{flag}{ADDRESS}").into(), Arguments::Pointed);
            }
        }
    }
    outcome
}
