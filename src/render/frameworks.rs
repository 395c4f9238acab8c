//! The variables through which Spring Boot and Quarkus configure their Kafka clients.

use super::{
    gate,
    settings::{Seated, java_assignor, millis, spelt},
};
use crate::{
    api::{Framework, Handover, Spec},
    gate_contract::PROPERTIES_FILE,
    group::names::{Assignor, Protocol},
};

const FILE_PROVIDER: &str = "org.apache.kafka.common.config.provider.FileConfigProvider";

pub fn variables(spec: &Spec, seated: &Seated) -> Vec<(String, String)> {
    // Both frameworks expand `${…}` in any value.
    let (servers, group_id) = (Some(spec.bootstrap_servers()), Some(seated.group_id.replace("${", "\\${")));
    let (prefix, own) = match spec.consumer.framework {
        None => return Vec::new(),
        Some(Framework::SpringBoot) => (
            "SPRING_KAFKA_CONSUMER_PROPERTIES_",
            vec![
                ("SPRING_KAFKA_BOOTSTRAP_SERVERS", servers),
                ("SPRING_KAFKA_CONSUMER_GROUP_ID", group_id),
                ("SPRING_KAFKA_CONSUMER_CLIENT_ID", Some(seated.pod.into())),
                ("SPRING_KAFKA_LISTENER_CONCURRENCY", spec.consumer.members_per_pod.map(|count| count.to_string())),
            ],
        ),
        Some(Framework::Quarkus) => {
            ("KAFKA_", vec![("KAFKA_BOOTSTRAP_SERVERS", servers), ("KAFKA_GROUP_ID", group_id)])
        }
    };
    let own = own.into_iter().map(|(name, value)| (name.to_owned(), value));
    let client = client_settings(spec, seated).map(|(name, value)| (format!("{prefix}{name}"), value));
    own.chain(client).filter_map(|(name, value)| Some((name, value?))).collect()
}

fn client_settings(spec: &Spec, seated: &Seated) -> [(&'static str, Option<String>); 12] {
    let consumer = &spec.consumer;
    let warm = spec.handover() == Handover::Warm;
    let instance_id = match spec.handover() {
        // The backslash gets this past the framework to Kafka's client, which reads the file when it is built.
        Handover::Warm => Some(format!("\\${{file:{}:id}}", gate::path_of(PROPERTIES_FILE))),
        Handover::Cold => Some(seated.instance_id.into()),
        Handover::Surge => None,
    };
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
