//! A consumer's settings, as clients spell them.

use crate::{
    api::Consumer,
    group::names::{Assignor, KafkaName, Protocol},
};

/// One pod's place in the group.
pub struct Seated<'a> {
    pub group_id: &'a str,
    pub pod: &'a str,
    pub instance_id: &'a str,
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
