//! A revision as its ControllerRevision stores it: the fields of the spec that reach the pods.

use serde::{Deserialize, Serialize};

use super::{ClaimTemplate, Consumer, Handover, Relay, Spec, spec::DEFAULT_MAX_HOLD_SECONDS, template::PodTemplate};

/// An annotation on the resource. It is copied to each revision, as for a Deployment.
pub const CHANGE_CAUSE_ANNOTATION: &str = "kubernetes.io/change-cause";

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Revision {
    bootstrap_servers: String,
    topics: Option<Vec<String>>,
    topic_pattern: Option<String>,
    consumer: Consumer,
    handover: Option<Handover>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_hold_seconds: Option<u32>,
    pub template: Option<PodTemplate>,
    #[serde(skip_serializing_if = "Option::is_none")]
    relayed: Option<Relayed>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub config_stamp: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    volume_claim_templates: Option<Vec<ClaimTemplate>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    stateful_set_name: Option<String>,
}

/// The settings that reach the pods only if they have a relay.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct Relayed {
    /// The relay's settings, including those that it inherited from `kafka`.
    relay: Relay,
    additional_groups: Option<Vec<String>>,
}

impl Revision {
    pub fn of(spec: &Spec) -> Self {
        Self {
            bootstrap_servers: spec.kafka.bootstrap_servers.clone(),
            topics: spec.topics.clone(),
            topic_pattern: spec.topic_pattern.clone(),
            consumer: spec.consumer.clone(),
            handover: spec.rollout.handover,
            max_hold_seconds: spec.custom_max_hold(),
            template: spec.template.clone(),
            config_stamp: spec.config_stamp.clone(),
            volume_claim_templates: spec.volume_claim_templates.clone(),
            stateful_set_name: spec.stateful_set_name.clone(),
            relayed: spec.relay().map(|relay| Relayed { relay, additional_groups: spec.additional_groups.clone() }),
        }
    }

    pub fn applied_to(self, mut spec: Spec) -> Spec {
        spec.kafka.bootstrap_servers = self.bootstrap_servers;
        spec.topics = self.topics;
        spec.topic_pattern = self.topic_pattern;
        spec.consumer = self.consumer;
        spec.rollout.handover = self.handover;
        spec.rollout.max_hold_seconds = self.max_hold_seconds.unwrap_or(DEFAULT_MAX_HOLD_SECONDS);
        spec.template = self.template;
        spec.config_stamp = self.config_stamp;
        spec.volume_claim_templates = self.volume_claim_templates;
        spec.stateful_set_name = self.stateful_set_name;
        if let Some(Relayed { relay, additional_groups }) = self.relayed {
            spec.additional_groups = additional_groups;
            // An undo leaves `kafka` alone. If that has changed, the relay gets the earlier values as its own settings.
            if spec.relay().as_ref() != Some(&relay) {
                spec.consumer.relay = Some(relay.into());
            }
        }
        spec
    }
}
