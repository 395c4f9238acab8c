//! The variables through which Spring Boot and Quarkus configure their Kafka clients.

use super::{
    gate,
    settings::{Seated, java_assignor, millis, plain_id, security_protocol, servers, spelt},
};
use crate::{
    api::{Framework, Spec},
    group::names::{Assignor, Protocol},
    sidecar::launch::gate::PROPERTIES_FILE,
};

const FILE_PROVIDER: &str = "org.apache.kafka.common.config.provider.FileConfigProvider";

pub fn variables(spec: &Spec, seated: &Seated) -> Vec<(String, String)> {
    let Some(framework) = spec.consumer.framework else { return Vec::new() };
    let (servers, group_id) = (Some(servers(spec, seated)), Some(literal(framework, seated.group_id)));
    let (protocol, threads) = (security_protocol(spec), spec.consumer.members_per_pod.map(|count| count.to_string()));
    // A binding with no group may be meant to get every record, so it gets one only if that is asked for.
    let has_bindings = framework == Framework::SpringCloudStream;
    let relay = servers.clone().filter(|_| spec.consumer.relay.is_some());
    let brokers = brokers_behind_tls(spec);
    let (prefix, own) = match framework {
        Framework::SpringBoot | Framework::SpringCloudStream => (
            "SPRING_KAFKA_CONSUMER_PROPERTIES_",
            vec![
                ("EVENKEEL_BROKERS_SSL", brokers.clone()),
                ("EVENKEEL_BROKERS_SASL_SSL", brokers.clone()),
                ("SPRING_KAFKA_BOOTSTRAP_SERVERS", if brokers.is_some() { servers.map(unless_tls) } else { servers }),
                ("SPRING_KAFKA_CONSUMER_GROUP_ID", group_id.clone()),
                ("SPRING_KAFKA_CONSUMER_CLIENT_ID", Some(seated.pod.into())),
                ("SPRING_KAFKA_LISTENER_CONCURRENCY", threads.clone()),
                ("SPRING_CLOUD_STREAM_DEFAULT_GROUP", group_id.filter(|_| has_bindings)),
                ("SPRING_CLOUD_STREAM_DEFAULT_CONSUMER_CONCURRENCY", threads.filter(|_| has_bindings)),
                // Apps set these in any of these places. A producer's own address may be another cluster's.
                ("SPRING_KAFKA_CONSUMER_BOOTSTRAP_SERVERS", relay.clone()),
                ("SPRING_KAFKA_STREAMS_BOOTSTRAP_SERVERS", relay.clone()),
                ("SPRING_CLOUD_STREAM_KAFKA_BINDER_BROKERS", relay.filter(|_| has_bindings)),
                // A protocol goes only with an address of its own level. The common one would reach that producer too.
                // Spring Boot takes it in two forms, and its versions differ on which of them wins.
                ("SPRING_KAFKA_CONSUMER_SECURITY_PROTOCOL", protocol.clone()),
                ("SPRING_KAFKA_STREAMS_SECURITY_PROTOCOL", protocol.clone()),
                ("SPRING_KAFKA_CONSUMER_PROPERTIES_SECURITY_PROTOCOL", protocol.clone()),
                ("SPRING_KAFKA_STREAMS_PROPERTIES_SECURITY_PROTOCOL", protocol.clone()),
                ("SPRING_CLOUD_STREAM_KAFKA_BINDER_CONFIGURATION_SECURITY_PROTOCOL", protocol.filter(|_| has_bindings)),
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
    let own = own.into_iter().map(|(name, value)| (name.to_owned(), value));
    // These protocols have clients of their own, which refuse a consumer's settings.
    let is_consumer = spec.consumer.protocol.is_none_or(Protocol::has_static_members);
    let client = client_settings(spec, framework, seated)
        .into_iter()
        .filter(|_| is_consumer)
        .map(|(name, value)| (format!("{prefix}{name}"), value));
    own.chain(client).filter_map(|(name, value)| Some((name, value?))).collect()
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

fn client_settings(spec: &Spec, framework: Framework, seated: &Seated) -> [(&'static str, Option<String>); 12] {
    let (consumer, warm) = (&spec.consumer, spec.has_gate());
    // Kafka's client reads the file when it is built.
    let from_file = || literal(framework, &format!("${{file:{}:id}}", gate::path_of(PROPERTIES_FILE)));
    let instance_id = warm.then(from_file).or(plain_id(spec, seated));
    // Uniform exists only under KIP-848.
    let protocol = consumer.protocol.or((consumer.assignor == Some(Assignor::Uniform)).then_some(Protocol::Consumer));
    [
        ("GROUP_INSTANCE_ID", instance_id),
        ("CONFIG_PROVIDERS", warm.then(|| "file".into())),
        ("CONFIG_PROVIDERS_FILE_CLASS", warm.then(|| FILE_PROVIDER.into())),
        ("GROUP_PROTOCOL", spelt(protocol)),
        ("GROUP_REMOTE_ASSIGNOR", spelt(consumer.assignor).filter(|_| protocol == Some(Protocol::Consumer))),
        ("PARTITION_ASSIGNMENT_STRATEGY", java_assignor(consumer)),
        ("ISOLATION_LEVEL", spelt(consumer.isolation_level)),
        ("AUTO_OFFSET_RESET", spelt(consumer.offset_reset)),
        ("SESSION_TIMEOUT_MS", millis(consumer.session_timeout_seconds)),
        ("HEARTBEAT_INTERVAL_MS", millis(consumer.heartbeat_interval_seconds)),
        ("MAX_POLL_INTERVAL_MS", millis(consumer.max_poll_interval_seconds)),
        ("MAX_POLL_RECORDS", consumer.max_poll_records.map(|records| records.to_string())),
    ]
}
