//! A consumer's settings, as clients spell them.

use crate::{
    api::{Consumer, Handover, Spec},
    group::names::{Assignor, KafkaName, Protocol},
    sidecar::launch::relay::HOST_WITH_IPV6,
};

/// One pod's place in the group.
pub struct Seated<'a> {
    pub group_id: &'a str,
    pub pod: &'a str,
    pub is_ipv6: bool,
    pub instance_id: &'a str,
    pub additional_groups: &'a [String],
    pub ticket_hash: &'a str,
}

/// Where the app is to connect.
pub fn servers(spec: &Spec, seated: &Seated) -> String {
    match &spec.consumer.relay {
        Some(relay) if seated.is_ipv6 => format!("{HOST_WITH_IPV6}:{}", relay.port()),
        Some(relay) => relay.address(),
        None => spec.bootstrap_servers(),
    }
}

/// Known only with a relay. The app's own way to the brokers may be another than the operator's.
pub fn security_protocol(spec: &Spec) -> Option<String> {
    spelt(spec.relay().map(|relay| relay.app_protocol()))
}

/// The id, if the app gets it outright. An app with a relay never does, since it might use it around the relay.
pub fn plain_id(spec: &Spec, seated: &Seated) -> Option<String> {
    (spec.handover() == Handover::Cold && spec.consumer.relay.is_none()).then(|| seated.instance_id.into())
}

pub fn millis(seconds: Option<u32>) -> Option<String> {
    seconds.map(|seconds| (u64::from(seconds) * 1000).to_string())
}

pub fn spelt(value: Option<impl KafkaName>) -> Option<String> {
    value.map(|value| value.kafka_name().into())
}

/// Under KIP-848 the broker assigns, and Java's client refuses to start with a class.
pub fn java_assignor(consumer: &Consumer) -> Option<String> {
    let assignor = consumer.assignor.filter(|assignor| *assignor != Assignor::Uniform)?;
    (consumer.protocol != Some(Protocol::Consumer))
        .then(|| format!("org.apache.kafka.clients.consumer.{assignor}Assignor"))
}
