//! The variables that tell a consumer what the resource declares, so that app and operator cannot disagree.

use super::{
    frameworks, gate,
    settings::{Seated, java_assignor, millis, plain_id, security_protocol, servers, spelt},
};
use crate::{
    api::Spec,
    sidecar::launch::gate::{ID_FILE, PROPERTIES_FILE},
};

pub fn variables(spec: &Spec, seated: &Seated) -> Vec<(String, String)> {
    let consumer = &spec.consumer;
    let topics = spec.topic_names();
    let file = |name| spec.has_gate().then(|| gate::path_of(name));
    let all = [
        ("EVENKEEL_BOOTSTRAP_SERVERS", Some(servers(spec, seated))),
        ("EVENKEEL_SECURITY_PROTOCOL", security_protocol(spec)),
        ("EVENKEEL_GROUP_ID", Some(seated.group_id.into())),
        ("EVENKEEL_CLIENT_ID", Some(seated.pod.into())),
        ("EVENKEEL_INSTANCE_ID", plain_id(spec, seated)),
        ("EVENKEEL_INSTANCE_ID_FILE", file(ID_FILE)),
        ("EVENKEEL_INSTANCE_PROPERTIES_FILE", file(PROPERTIES_FILE)),
        ("EVENKEEL_TOPICS", (!topics.is_empty()).then(|| topics.join(","))),
        ("EVENKEEL_TOPIC_PATTERN", spec.pattern().map(Into::into)),
        ("EVENKEEL_GROUP_PROTOCOL", spelt(consumer.protocol)),
        ("EVENKEEL_ASSIGNOR", spelt(consumer.assignor)),
        ("EVENKEEL_ASSIGNOR_CLASS", java_assignor(consumer)),
        ("EVENKEEL_MEMBERS_PER_POD", consumer.members_per_pod.map(|members| members.to_string())),
        ("EVENKEEL_ISOLATION_LEVEL", spelt(consumer.isolation_level)),
        ("EVENKEEL_AUTO_OFFSET_RESET", spelt(consumer.offset_reset)),
        ("EVENKEEL_SESSION_TIMEOUT_MS", millis(consumer.session_timeout_seconds)),
        ("EVENKEEL_HEARTBEAT_INTERVAL_MS", millis(consumer.heartbeat_interval_seconds)),
        ("EVENKEEL_MAX_POLL_INTERVAL_MS", millis(consumer.max_poll_interval_seconds)),
        ("EVENKEEL_MAX_POLL_RECORDS", consumer.max_poll_records.map(|records| records.to_string())),
    ];
    let set = all.into_iter().filter_map(|(name, value)| Some((name.into(), value?)));
    set.chain(frameworks::variables(spec, seated)).collect()
}
