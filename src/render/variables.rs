//! The variables that tell a consumer what the resource declares, so that app and operator cannot disagree: our own,
//! and those through which Spring Boot and Quarkus configure their Kafka clients.

use super::sidecar::{PodNames, gate_file};
use crate::{
    api::{Consumer, Framework, Handover, Spec},
    group::names::{Assignor, KafkaName, Protocol},
    sidecar::launch::{
        gate::{ID_FILE, PROPERTIES_FILE},
        relay::HOST_WITH_IPV6,
    },
};

const FILE_PROVIDER: &str = "org.apache.kafka.common.config.provider.FileConfigProvider";

pub fn variables(spec: &Spec, names: &PodNames) -> Vec<(String, String)> {
    let consumer = &spec.consumer;
    let topics = spec.topic_names();
    let file = |name| spec.has_gate().then(|| gate_file(name));
    let all = [
        ("EVENKEEL_BOOTSTRAP_SERVERS", Some(servers(spec, names))),
        ("EVENKEEL_SECURITY_PROTOCOL", security_protocol(spec)),
        ("EVENKEEL_GROUP_ID", Some(names.group_id.into())),
        ("EVENKEEL_CLIENT_ID", Some(names.pod.into())),
        ("EVENKEEL_INSTANCE_ID", plain_id(spec, names)),
        ("EVENKEEL_INSTANCE_ID_FILE", file(ID_FILE)),
        ("EVENKEEL_INSTANCE_PROPERTIES_FILE", file(PROPERTIES_FILE)),
        ("EVENKEEL_TOPICS", (!topics.is_empty()).then(|| topics.join(","))),
        ("EVENKEEL_TOPIC_PATTERN", spec.pattern().map(Into::into)),
        ("EVENKEEL_GROUP_PROTOCOL", kafka_name(consumer.protocol)),
        ("EVENKEEL_ASSIGNOR", kafka_name(consumer.assignor)),
        ("EVENKEEL_ASSIGNOR_CLASS", java_assignor(consumer)),
        ("EVENKEEL_MEMBERS_PER_POD", consumer.members_per_pod.map(|members| members.to_string())),
        ("EVENKEEL_ISOLATION_LEVEL", kafka_name(consumer.isolation_level)),
        ("EVENKEEL_AUTO_OFFSET_RESET", kafka_name(consumer.offset_reset)),
        ("EVENKEEL_SESSION_TIMEOUT_MS", millis(consumer.session_timeout_seconds)),
        ("EVENKEEL_HEARTBEAT_INTERVAL_MS", millis(consumer.heartbeat_interval_seconds)),
        ("EVENKEEL_MAX_POLL_INTERVAL_MS", millis(consumer.max_poll_interval_seconds)),
        ("EVENKEEL_MAX_POLL_RECORDS", consumer.max_poll_records.map(|records| records.to_string())),
    ];
    let set = all.into_iter().filter_map(|(name, value)| Some((name.into(), value?)));
    set.chain(framework_variables(spec, names)).collect()
}

/// Where the app is to connect.
fn servers(spec: &Spec, names: &PodNames) -> String {
    match &spec.consumer.relay {
        Some(relay) if names.is_ipv6 => format!("{HOST_WITH_IPV6}:{}", relay.port()),
        Some(relay) => relay.address(),
        None => spec.bootstrap_servers(),
    }
}

/// Known only with a relay. Without one, the app may use another listener than the operator does.
fn security_protocol(spec: &Spec) -> Option<String> {
    kafka_name(spec.relay().map(|relay| relay.app_protocol()))
}

/// The instance id, if the app gets it in a variable. An app with a relay never does, since it might bypass the relay.
fn plain_id(spec: &Spec, names: &PodNames) -> Option<String> {
    (spec.handover() == Handover::Cold && spec.consumer.relay.is_none()).then(|| names.instance_id.into())
}

fn millis(seconds: Option<u32>) -> Option<String> {
    seconds.map(|seconds| (u64::from(seconds) * 1000).to_string())
}

fn kafka_name(value: Option<impl KafkaName>) -> Option<String> {
    value.map(|value| value.kafka_name().into())
}

/// Under KIP-848 the broker assigns, and Java's client refuses to start with a class.
fn java_assignor(consumer: &Consumer) -> Option<String> {
    let assignor = consumer.assignor.filter(|assignor| *assignor != Assignor::Uniform)?;
    (consumer.protocol != Some(Protocol::Consumer))
        .then(|| format!("org.apache.kafka.clients.consumer.{assignor}Assignor"))
}

fn framework_variables(spec: &Spec, names: &PodNames) -> Vec<(String, String)> {
    let Some(framework) = spec.consumer.framework else { return Vec::new() };
    let (servers, group_id) = (Some(servers(spec, names)), Some(literal(framework, names.group_id)));
    let (protocol, threads) = (security_protocol(spec), spec.consumer.members_per_pod.map(|count| count.to_string()));
    // A binding with no group may be meant to get every record, so it gets one only if that is asked for.
    let has_bindings = framework == Framework::SpringCloudStream;
    let for_bindings = |value: &Option<String>| if has_bindings { value.clone() } else { None };
    let relay = if spec.consumer.relay.is_some() { servers.clone() } else { None };
    let brokers = brokers_behind_tls(spec);
    let (prefix, own) = match framework {
        Framework::SpringBoot | Framework::SpringCloudStream => (
            "SPRING_KAFKA_CONSUMER_PROPERTIES_",
            vec![
                ("EVENKEEL_BROKERS_SSL", brokers.clone()),
                ("EVENKEEL_BROKERS_SASL_SSL", brokers.clone()),
                ("SPRING_KAFKA_BOOTSTRAP_SERVERS", if brokers.is_some() { servers.map(unless_tls) } else { servers }),
                ("SPRING_KAFKA_CONSUMER_GROUP_ID", group_id.clone()),
                ("SPRING_KAFKA_CONSUMER_CLIENT_ID", Some(names.pod.into())),
                ("SPRING_KAFKA_LISTENER_CONCURRENCY", threads.clone()),
                ("SPRING_CLOUD_STREAM_DEFAULT_GROUP", for_bindings(&group_id)),
                ("SPRING_CLOUD_STREAM_DEFAULT_CONSUMER_CONCURRENCY", for_bindings(&threads)),
                // Apps set these in any of these places. A producer's own address may be another cluster's.
                ("SPRING_KAFKA_CONSUMER_BOOTSTRAP_SERVERS", relay.clone()),
                ("SPRING_KAFKA_STREAMS_BOOTSTRAP_SERVERS", relay.clone()),
                ("SPRING_CLOUD_STREAM_KAFKA_BINDER_BROKERS", for_bindings(&relay)),
                // A protocol goes only with an address of its own level. The common one would reach that producer too.
                // Spring Boot takes it in two forms, and its versions differ on which of them wins.
                ("SPRING_KAFKA_CONSUMER_SECURITY_PROTOCOL", protocol.clone()),
                ("SPRING_KAFKA_STREAMS_SECURITY_PROTOCOL", protocol.clone()),
                ("SPRING_KAFKA_CONSUMER_PROPERTIES_SECURITY_PROTOCOL", protocol.clone()),
                ("SPRING_KAFKA_STREAMS_PROPERTIES_SECURITY_PROTOCOL", protocol.clone()),
                ("SPRING_CLOUD_STREAM_KAFKA_BINDER_CONFIGURATION_SECURITY_PROTOCOL", for_bindings(&protocol)),
            ],
        ),
        Framework::Quarkus => (
            "KAFKA_",
            vec![
                ("KAFKA_BOOTSTRAP_SERVERS", servers),
                ("KAFKA_GROUP_ID", group_id),
                ("KAFKA_SECURITY_PROTOCOL", protocol),
            ],
        ),
    };
    let mut all: Vec<_> = own.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
    // Share and streams groups have clients of their own, which refuse a consumer's settings.
    if spec.consumer.protocol.is_none_or(Protocol::has_static_members) {
        all.extend(client_settings(spec, framework, names).map(|(name, value)| (format!("{prefix}{name}"), value)));
    }
    all.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
}

fn brokers_behind_tls(spec: &Spec) -> Option<String> {
    let relay = spec.relay()?;
    relay.tls.and(relay.bootstrap_servers)
}

/// Spring's common address, which producers and the admin client use. They cannot speak TLS to the relay, so if the app's
/// own protocol is `SSL` or `SASL_SSL`, Spring finds the brokers in the variable of that name.
fn unless_tls(relay: String) -> String {
    let places = [".properties.security.protocol", ".properties[security.protocol]", ".security.protocol"];
    let protocol = places.iter().rfold("none".to_owned(), |other, place| format!("${{spring.kafka{place}:{other}}}"));
    format!("${{evenkeel.brokers.{protocol}:{relay}}}")
}

/// Both frameworks expand `${…}` in any value. Spring Boot has known the backslash only since 3.4.
fn literal(framework: Framework, text: &str) -> String {
    text.replace("${", if framework == Framework::Quarkus { "\\${" } else { "${evenkeel.dollar:$}{" })
}

fn client_settings(spec: &Spec, framework: Framework, names: &PodNames) -> [(&'static str, Option<String>); 12] {
    let (consumer, warm) = (&spec.consumer, spec.has_gate());
    // Kafka's client reads the file when it is built.
    let from_file = || literal(framework, &format!("${{file:{}:id}}", gate_file(PROPERTIES_FILE)));
    let instance_id = warm.then(from_file).or(plain_id(spec, names));
    // Uniform exists only under KIP-848.
    let protocol = consumer.protocol.or((consumer.assignor == Some(Assignor::Uniform)).then_some(Protocol::Consumer));
    [
        ("GROUP_INSTANCE_ID", instance_id),
        ("CONFIG_PROVIDERS", warm.then(|| "file".into())),
        ("CONFIG_PROVIDERS_FILE_CLASS", warm.then(|| FILE_PROVIDER.into())),
        ("GROUP_PROTOCOL", kafka_name(protocol)),
        (
            "GROUP_REMOTE_ASSIGNOR",
            if protocol == Some(Protocol::Consumer) { kafka_name(consumer.assignor) } else { None },
        ),
        ("PARTITION_ASSIGNMENT_STRATEGY", java_assignor(consumer)),
        ("ISOLATION_LEVEL", kafka_name(consumer.isolation_level)),
        ("AUTO_OFFSET_RESET", kafka_name(consumer.offset_reset)),
        ("SESSION_TIMEOUT_MS", millis(consumer.session_timeout_seconds)),
        ("HEARTBEAT_INTERVAL_MS", millis(consumer.heartbeat_interval_seconds)),
        ("MAX_POLL_INTERVAL_MS", millis(consumer.max_poll_interval_seconds)),
        ("MAX_POLL_RECORDS", consumer.max_poll_records.map(|records| records.to_string())),
    ]
}
