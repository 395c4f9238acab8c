//! The spec with its defaults applied and its text parsed.

use std::collections::BTreeSet;

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use serde_json::json;
use sha2::{Digest, Sha256};

use super::{
    ClaimTemplate, Consumer, Handover, PodTemplate, Relay, Spec, spec::DEFAULT_MAX_HOLD_SECONDS, spec::Rollout,
};
use crate::group::{
    names::{Protocol, SecurityProtocol},
    source::{BootstrapServers, Query, Topics},
};

/// A problem, as the reason and the message of a condition.
#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    pub reason: &'static str,
    pub message: String,
}

impl Problem {
    pub fn new(reason: &'static str, message: impl Into<String>) -> Self {
        Self { reason, message: message.into() }
    }

    pub(super) fn invalid(field: &str, error: impl std::fmt::Display) -> Self {
        Self::new("InvalidSpec", format!("{field}: {error}"))
    }
}

impl Spec {
    pub fn group_id<'a>(&'a self, resource_name: &'a str) -> &'a str {
        self.group_id.as_deref().unwrap_or(resource_name)
    }

    pub fn handover(&self) -> Handover {
        let Consumer { framework, relay, protocol, .. } = &self.consumer;
        let can_wait = (framework.is_some() || relay.is_some()) && protocol.is_none_or(Protocol::has_static_members);
        self.rollout.handover.unwrap_or(match () {
            () if !self.claim_templates().is_empty() => Handover::Cold,
            () if can_wait => Handover::Warm,
            () => Handover::Surge,
        })
    }

    pub fn claim_templates(&self) -> &[ClaimTemplate] {
        self.volume_claim_templates.as_deref().unwrap_or_default()
    }

    /// The name of the StatefulSet's pod that has, or would have, the claims of this number. The claims' names end in
    /// it.
    pub fn claims_suffix(&self, resource_name: &str, volume: u32) -> String {
        format!("{}-{volume}", self.stateful_set_name.as_deref().unwrap_or(resource_name).trim())
    }

    /// Whether the resource sizes pods that it does not run.
    pub fn has_workload(&self) -> bool {
        self.workload_ref.is_some() || self.pods_of.is_some()
    }

    /// The relay's settings, with those that it inherits from `kafka` filled in.
    pub fn relay(&self) -> Option<Relay> {
        Some(self.consumer.relay.clone()?.completed(&self.kafka))
    }

    /// Whether the app reads its instance id from the gate's files.
    pub fn has_gate(&self) -> bool {
        self.handover() == Handover::Warm && self.consumer.relay.is_none()
    }

    /// Sorted, without repeats, and without the resource's own group.
    pub fn additional_group_ids(&self, resource_name: &str) -> Vec<String> {
        let given = self.additional_groups.iter().flatten().map(|id| id.trim());
        let ids: BTreeSet<_> = given.filter(|id| !id.is_empty() && *id != self.group_id(resource_name)).collect();
        ids.into_iter().map(Into::into).collect()
    }

    /// Sorted and without repeats.
    pub fn topic_names(&self) -> Vec<String> {
        let mut names: Vec<_> = self.topics.iter().flatten().map(|name| name.trim().to_owned()).collect();
        names.sort();
        names.dedup();
        names
    }

    /// Topic names have no white space, so any around the pattern came from the YAML and is trimmed.
    pub fn pattern(&self) -> Option<&str> {
        self.topic_pattern.as_deref().map(str::trim)
    }

    /// The bootstrap servers in their normal form, or as given if they do not parse.
    pub fn bootstrap_servers(&self) -> String {
        let given = &self.kafka.bootstrap_servers;
        given.parse::<BootstrapServers>().map_or_else(|_| given.clone(), |servers| servers.to_string())
    }

    /// Where to read the group, or the mistake that the CRD's rules could not catch.
    pub fn source(&self, resource_name: &str) -> Result<(BootstrapServers, Query), Problem> {
        if let Some(reference) = &self.kafka_ref
            && self.kafka.is_unset()
        {
            let name = reference.name.trim();
            let message = format!(
                "spec.kafkaRef: no KafkaConnection {name} can be read in this namespace. Create it, and its CRD if need be"
            );
            return Err(Problem::new("ConnectionMissing", message));
        }
        let protocol = SecurityProtocol::of(self.kafka.tls.is_some(), self.kafka.sasl.is_some());
        let servers = self.kafka.bootstrap_servers.parse::<BootstrapServers>();
        let servers = servers.and_then(|servers| servers.agree_with(protocol).map(|()| servers));
        let servers = servers.map_err(|error| Problem::invalid("spec.kafka.bootstrapServers", error))?;
        if let Some(relay) = &self.consumer.relay {
            let own = relay.bootstrap_servers.as_deref().map(str::parse::<BootstrapServers>).transpose();
            own.map_err(|error| Problem::invalid("spec.consumer.relay.bootstrapServers", error))?;
        }
        let topics = match (self.pattern(), self.topic_names()) {
            (Some(pattern), _) => {
                Topics::Matching(pattern.parse().map_err(|error| Problem::invalid("spec.topicPattern", error))?)
            }
            (None, names) if names.is_empty() => Topics::Subscribed,
            (None, names) => Topics::Named(names),
        };
        let query = Query {
            group_id: self.group_id(resource_name).to_owned(),
            topics,
            isolation_level: self.consumer.isolation_level.unwrap_or_default(),
            offset_reset: self.consumer.offset_reset.unwrap_or_default(),
        };
        Ok((servers, query))
    }

    /// Whether the operator runs the pods.
    pub fn has_pods(&self) -> bool {
        self.template.is_some() || self.template_ref.is_some()
    }

    /// Applies the CRD's rules for `template` to a template that the API server has not checked against them.
    pub fn objection_to(&self, template: &PodTemplate) -> Option<String> {
        let pod = &template.0["spec"];
        let lacks = |name: &&String| {
            !pod["containers"].as_array().into_iter().flatten().any(|container| container["name"] == **name)
        };
        let has_sidecar = self.consumer.relay.is_some() || self.handover() == Handover::Warm;
        match self.consumer.container.as_ref().filter(lacks) {
            Some(name) => Some(format!("it has no container {name:?}. Correct spec.consumer.container")),
            None => (has_sidecar && pod["hostNetwork"] == true).then(|| {
                "with hostNetwork, the sidecars on one node would need the same ports. Remove that, or roll by Cold or Surge with no relay".into()
            }),
        }
    }

    /// How many successors may exist at once, for this many seats. An explicit batch size limits them too.
    pub fn max_surge(&self, seats: u32) -> u32 {
        match &self.rollout.max_surge {
            Some(given) => share(given, seats),
            None if self.rollout.batch_size == Rollout::default().batch_size => seats,
            None => self.batch_size(seats),
        }
    }

    /// How many seats a batch has, for this many seats in all.
    pub fn batch_size(&self, seats: u32) -> u32 {
        share(&self.rollout.batch_size, seats)
    }

    /// `maxHoldSeconds`, if it reaches the pods and is not the default.
    pub(super) fn custom_max_hold(&self) -> Option<u32> {
        let seconds = self.rollout.max_hold_seconds;
        (self.handover() == Handover::Warm && seconds != DEFAULT_MAX_HOLD_SECONDS).then_some(seconds)
    }

    /// A hash of the user's input that reaches the pods, and never of the pod that we build from it: a new operator
    /// must not restart consumers. For the same reason, a new field may enter it only when it is set.
    pub fn revision(&self) -> Option<String> {
        let mut input = json!({
            "template": self.template.as_ref()?,
            "bootstrapServers": self.bootstrap_servers(),
            "topics": self.topic_names(),
            "topicPattern": self.pattern(),
            "consumer": Consumer { relay: self.relay().map(Box::new), ..self.consumer.clone() },
            "handover": self.handover(),
        });
        if self.consumer.relay.is_some() {
            input["additionalGroups"] = self.additional_group_ids("").into();
        }
        if let Some(seconds) = self.custom_max_hold() {
            input["maxHoldSeconds"] = seconds.into();
        }
        if let Some(stamp) = &self.config_stamp {
            input["config"] = stamp.as_str().into();
        }
        // Only their names reach the pods, so a larger size for new claims rolls nothing.
        if let Some(templates) = &self.volume_claim_templates {
            let names: Vec<_> = templates.iter().map(ClaimTemplate::name).collect();
            input["claims"] = json!([names, self.stateful_set_name.as_deref().map(str::trim)]);
        }
        input.sort_all_objects();
        Some(Sha256::digest(input.to_string()).iter().take(5).map(|byte| format!("{byte:02x}")).collect())
    }
}

/// Rounds up, and returns at least 1.
fn share(given: &IntOrString, seats: u32) -> u32 {
    let size = match given {
        IntOrString::Int(count) => u32::try_from(*count).ok(),
        IntOrString::String(text) => match text.trim().strip_suffix('%') {
            Some(percent) => percent.trim().parse().ok().map(|percent| seats.saturating_mul(percent).div_ceil(100)),
            None => text.trim().parse().ok(),
        },
    };
    size.unwrap_or(1).max(1)
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    fn spec(changes: Value) -> Spec {
        let mut spec = json!({
            "kafka": {"bootstrapServers": "a:9092,b:9092"},
            "topics": ["orders", "refunds"],
            "consumer": {"assignor": "CooperativeSticky"},
            "template": {"spec": {"containers": [{"name": "app", "image": "app:1"}]}},
        });
        spec.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        serde_json::from_value(spec).unwrap()
    }

    /// If this fails, upgrading the operator would restart every consumer.
    #[test]
    fn a_revision_is_the_same_in_every_release() {
        let input = r#"{"bootstrapServers":"a:9092,b:9092","consumer":{"assignor":"CooperativeSticky"},"handover":"Surge","template":{"spec":{"containers":[{"image":"app:1","name":"app"}]}},"topicPattern":null,"topics":["orders","refunds"]}"#;
        assert_eq!(spec(json!({})).revision().unwrap(), format!("{:x}", Sha256::digest(input))[..10]);
    }

    #[test]
    fn spelling_and_sizing_do_not_make_a_revision() {
        let respelt = spec(json!({
            "kafka": {"bootstrapServers": " a:9092, b:9092\r\n"},
            "topics": ["refunds ", "orders", "orders"],
            "consumer": {"assignor": "cooperative-sticky"},
            "rollout": {"handover": "Surge", "batchSize": 3},
            "scaling": {"maxReplicas": 3},
            "replicas": 2,
        }));
        assert_eq!(respelt.revision(), spec(json!({})).revision());
        assert_ne!(spec(json!({"rollout": {"handover": "Cold"}})).revision(), spec(json!({})).revision());
    }

    #[test]
    fn a_batch_rounds_up_and_is_never_empty() {
        let size = |batch: Value, seats| spec(json!({"rollout": {"batchSize": batch}})).batch_size(seats);
        assert_eq!([size(json!("25%"), 6), size(json!("1%"), 2), size(json!("100 %"), 7)], [2, 1, 7]);
        assert_eq!([size(json!(3), 8), size(json!("3"), 8)], [3, 3]);
    }

    #[test]
    fn a_bad_pattern_names_its_field() {
        let problem = spec(json!({"topics": [], "topicPattern": "orders-("})).source("orders").unwrap_err();
        assert!(problem.message.starts_with("spec.topicPattern: "), "{problem:?}");
    }
}
