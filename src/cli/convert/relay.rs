//! `--relay` points the app's own settings at the relay. A setting that may belong to another connection is only
//! reported.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{args::Step, draft::Draft, environment::Environment, fields::items, fields::text, fields::truth};
use crate::group::{names::SecurityProtocol, source::BootstrapServers};

const ADDRESS: &str = "$(EVENKEEL_BOOTSTRAP_SERVERS)";
const PROTOCOL: [&str; 1] = ["SECURITY_PROTOCOL"];
const TLS_SWITCHES: [&str; 6] =
    ["KAFKA_SSL", "KAFKA_TLS", "KAFKA_SSL_ENABLED", "KAFKA_TLS_ENABLED", "KAFKA_USE_SSL", "KAFKA_USE_TLS"];

/// The new value of each variable that changes.
type Changes = BTreeMap<String, String>;

pub fn add(environment: &Environment, draft: &mut Draft) {
    let brokers = text(draft.get("kafka.bootstrapServers")).unwrap_or_default();
    draft.set("consumer.relay", Some(json!({})));
    let (ours, doubtful) = address_variables(environment, &brokers);
    for name in &doubtful {
        let fix = format!("set it to {ADDRESS}, and put any other listener in consumer.relay.bootstrapServers");
        left_to_do(draft, format!("if {name} names the group's cluster, {fix}"));
    }
    let mut changed = point_arguments(environment.container_in(&mut draft.spec), &brokers);
    let mut changes: Changes = ours.iter().map(|name| (name.to_string(), ADDRESS.into())).collect();
    let is_pointed = !changed.is_empty() || !changes.is_empty();
    // A TLS variable belongs to the address variable whose name is most like its own.
    let likeness = |switch: &str, names: &[&String]| {
        let alike =
            |name: &&String| name.chars().zip(switch.chars()).take_while(|(a, b)| a.eq_ignore_ascii_case(b)).count();
        names.iter().map(alike).max()
    };
    let is_ours =
        |switch: &str| is_pointed && (doubtful.is_empty() || likeness(switch, &ours) > likeness(switch, &doubtful));
    changes.extend(without_tls(environment, is_ours, draft));
    set_variables(environment.container_in(&mut draft.spec), &changes);
    changed.extend(changes.iter().map(|(name, value)| format!("{name}={value}")));
    if is_pointed && draft.args.to == Step::TemplateRef {
        left_to_do(draft, format!("once the Deployment has no replicas, give its app {}", changed.join(", ")));
    } else if is_pointed {
        draft.note(format!("for the relay, the app now has {}", changed.join(", ")));
    } else {
        let framework = environment.framework().map(|it| format!(", or set consumer.framework to {it:?}"));
        let fix = format!("set its bootstrap.servers to 127.0.0.1:19092{}", framework.unwrap_or_default());
        left_to_do(draft, format!("no variable or argument of the app names these brokers, so {fix}"));
    }
    advise_on_identity(environment, draft);
}

fn left_to_do(draft: &mut Draft, what: String) {
    draft.notes.push(format!("left to do: {what}"));
}

/// The value must include a port, because a bare word may be a profile's name, or have its port in another variable.
fn names_a_broker(value: &str, brokers: &str) -> bool {
    let parsed = value.parse::<BootstrapServers>().ok().zip(brokers.parse::<BootstrapServers>().ok());
    parsed.is_some_and(|(own, known)| {
        own.iter().any(|server| value.contains(&format!(":{}", server.1)) && known.iter().any(|other| other == server))
    })
}

/// The variables that name the group's brokers, and those whose names suggest that they may. A variable whose value is
/// unknown counts as naming them if no other does.
fn address_variables<'a>(environment: &'a Environment, brokers: &str) -> (Vec<&'a String>, Vec<&'a String>) {
    let has_them = |name: &&String| environment.get(name).is_some_and(|value| names_a_broker(&value, brokers));
    let ours: Vec<_> = environment.names().filter(has_them).collect();
    let doubtful: Vec<_> = environment.broker_variables().filter(|name| !ours.contains(name)).collect();
    match (&ours[..], &doubtful[..]) {
        ([], [only]) if environment.get(only).is_none_or(|value| value.eq_ignore_ascii_case(brokers)) => {
            (doubtful, ours)
        }
        _ => (ours, doubtful),
    }
}

/// The relay does TLS itself, so the app must turn it off.
fn without_tls(environment: &Environment, is_ours: impl Fn(&str) -> bool, draft: &mut Draft) -> Changes {
    let (mut changes, has_tls) = (Changes::new(), !draft.get("kafka.tls").is_null());
    let logs_in_itself = draft.get("kafka.sasl.mechanism") != "AwsMskIam";
    let protocols = environment.names_ending(&PROTOCOL).filter_map(|name| {
        match environment.get(name).and_then(|value| value.parse().ok()) {
            Some(SecurityProtocol::SaslSsl) if logs_in_itself => Some((name, Some("SASL_PLAINTEXT"))),
            Some(SecurityProtocol::Ssl | SecurityProtocol::SaslSsl) => Some((name, Some("PLAINTEXT"))),
            Some(_) => None,
            None => Some((name, None)),
        }
    });
    let is_on = |name: &&String| environment.get(name).and_then(|value| truth(&value)) == Some(true);
    let switches = environment.names_ending(&TLS_SWITCHES).filter(is_on).map(|name| (name, Some("false")));
    let (found, turn_on): (Vec<_>, _) =
        (protocols.chain(switches).collect(), if has_tls { "" } else { ", and set consumer.relay.tls" });
    for (name, plain) in &found {
        match *plain {
            Some(plain) if is_ours(name) => drop(changes.insert(name.to_string(), plain.into())),
            _ => left_to_do(
                draft,
                format!("if {name} turns TLS on for the group's cluster, turn only that off{turn_on}"),
            ),
        }
    }
    if has_tls && found.is_empty() {
        let fix = "set the app's security.protocol to PLAINTEXT, or to SASL_PLAINTEXT if it logs in";
        left_to_do(draft, format!("TLS ends in the relay, so {fix}"));
    } else if !has_tls && !changes.is_empty() {
        draft.set("consumer.relay.tls", Some(json!({})));
        draft.note("the relay trusts the public root CAs. For your own, set consumer.relay.tls.caSecretRef");
    }
    changes
}

fn advise_on_identity(environment: &Environment, draft: &mut Draft) {
    if !draft.get("kafka.tls.clientCertificateSecretRef").is_null() {
        let fix = "name the app's own in consumer.relay.tls.clientCertificateSecretRef";
        left_to_do(draft, format!("the operator's certificate never reaches a pod, so {fix}"));
    }
    if draft.get("kafka.sasl.mechanism") == "AwsMskIam" {
        left_to_do(draft, "the relay logs in to MSK as the pod, so turn the app's own IAM login off".into());
    }
    if let Some(name) = environment.names_ending(&["GROUP_INSTANCE_ID"]).next() {
        draft.note(format!("the relay gives each consumer its id, so {name} can go"));
    }
}

/// A variable from `envFrom` is added to `env`, which overrides it. It goes first, because others may refer to it.
fn set_variables(container: &mut Value, changes: &Changes) {
    let given: Vec<_> =
        items(&container["env"]).map(|it| (text(&it["name"]).unwrap_or_default(), it.clone())).collect();
    let added = changes.keys().filter(|name| given.iter().all(|(known, _)| known != *name));
    let all = added.map(|name| (name.clone(), Value::Null)).chain(given.clone());
    // The operator sets this variable itself, and a variable cannot refer to itself.
    let kept = all.filter(|(name, _)| !(name == "EVENKEEL_BOOTSTRAP_SERVERS" && changes.contains_key(name)));
    let changed =
        kept.map(|(name, given)| changes.get(&name).map_or(given, |value| json!({"name": name, "value": value})));
    container["env"] = Some(changed.collect::<Vec<_>>()).filter(|env| !env.is_empty()).into();
}

/// Rewrites arguments such as `--brokers a:9092` or `--brokers=a:9092`. Returns those that it changed.
fn point_arguments(container: &mut Value, brokers: &str) -> Vec<String> {
    let mut changed = Vec::new();
    for field in ["command", "args"] {
        for (at, argument) in container.get_mut(field).and_then(Value::as_array_mut).into_iter().flatten().enumerate() {
            let given = argument.as_str().unwrap_or_default();
            let (flag, value) = given.split_at(given.rfind('=').map_or(0, |at| at + 1));
            if !value.contains(' ') && names_a_broker(value, brokers) {
                changed.push(format!("{flag}{ADDRESS} as {field}[{at}]"));
                *argument = format!("{flag}{ADDRESS}").into();
            }
        }
    }
    changed
}
