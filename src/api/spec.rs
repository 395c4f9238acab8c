//! What the user asks for. Doc comments here become the CRD's descriptions.

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    claims::{ClaimTemplate, RetentionPolicy},
    connection::{Kafka, KafkaRef},
    relay::Relay,
    rules,
    scaling::{PodsOf, Scaling, WorkloadRef},
    status::Status,
    template::{PodTemplate, TemplateRef},
};
use crate::group::names::{Assignor, IsolationLevel, OffsetReset, Protocol};

/// The default of both Java's client and librdkafka.
pub const USUAL_SESSION_SECONDS: u32 = 45;

pub(super) const DEFAULT_MAX_HOLD_SECONDS: u32 = 60;

/// The group to read, and the pods to run for it.
#[derive(CustomResource, Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[kube(
    group = "kafka.evenkeel.dev",
    version = "v1alpha1",
    kind = "ConsumerGroup",
    shortname = "kcg",
    namespaced,
    status = "Status",
    doc = "A Kafka consumer group. With a template or a templateRef Evenkeel runs its pods, with a workloadRef it sizes that workload, and otherwise it only reports.",
    scale(
        spec_replicas_path = ".spec.replicas",
        status_replicas_path = ".status.replicas",
        label_selector_path = ".status.selector"
    )
)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = rules::spec()))]
pub struct Spec {
    #[serde(default, skip_serializing_if = "Kafka::is_unset")]
    pub kafka: Kafka,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kafka_ref: Option<KafkaRef>,
    /// The group's id in Kafka. The default is the resource's name, but with consumer.framework it is required. It
    /// cannot be changed.
    #[schemars(length(min = 1, max = 255))]
    pub group_id: Option<String>,
    /// The topics that the group reads. If neither this nor topicPattern is set, they are the topics that its members
    /// subscribe to.
    #[schemars(length(max = 1000), inner(length(max = 249)), transform = rules::topic_names)]
    pub topics: Option<Vec<String>>,
    /// A regular expression that matches the whole name of each topic that the group reads.
    #[schemars(length(min = 1, max = 1024))]
    pub topic_pattern: Option<String>,
    /// Further groups that the pods join with the same instance id, such as those of Spring's retry topics. They get
    /// the same handover and removal of ids. They affect the number of pods only through a ConsumerGroup with podsOf.
    /// With a relay, changing this list rolls the pods.
    #[schemars(length(max = 32), inner(length(min = 1, max = 255)))]
    pub additional_groups: Option<Vec<String>>,
    #[serde(default)]
    pub consumer: Consumer,
    #[serde(default)]
    pub scaling: Scaling,
    #[serde(default)]
    pub rollout: Rollout,
    pub disruption_budget: Option<DisruptionBudget>,
    pub template: Option<PodTemplate>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub template_ref: Option<TemplateRef>,
    /// This is not a field of the resource. The controller fills it in from status.config, as it fills in the template
    /// from templateRef.
    #[serde(skip)]
    pub config_stamp: Option<String>,
    /// Templates of claims, as in a StatefulSet. A seat keeps its claims from pod to pod, and a new seat takes those of
    /// a retired one. The handover is then Cold.
    #[schemars(length(min = 1, max = 16))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub volume_claim_templates: Option<Vec<ClaimTemplate>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub persistent_volume_claim_retention_policy: Option<RetentionPolicy>,
    /// The name of a StatefulSet whose claims the pods take over, by using the same claim names. The default is the
    /// resource's name.
    #[schemars(length(max = 63), extend("x-kubernetes-validations" = rules::name_of("a StatefulSet")))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stateful_set_name: Option<String>,
    pub workload_ref: Option<WorkloadRef>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pods_of: Option<PodsOf>,
    /// The labels of pods that something else runs. Status then lists the groups that the brokers show them in.
    #[schemars(extend("minProperties" = 1, "maxProperties" = 32))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pod_selector: Option<std::collections::BTreeMap<String, String>>,
    /// The number of pods. In Auto mode the operator writes it, so leave it out of Git. In Floor mode it is the
    /// minimum.
    #[schemars(range(max = 10_000))]
    pub replicas: Option<u32>,
}

/// The Kafka client's settings. Each one that is set reaches the consumer as an environment variable, and changing it
/// rolls the pods. For sizing, the operator trusts what the broker shows over what is declared here.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = rules::consumer()))]
pub struct Consumer {
    /// The name of the template's container that consumes. The default is the first container.
    #[schemars(length(min = 1, max = 63))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub container: Option<String>,
    /// SpringBoot, SpringCloudStream or Quarkus: the instance id and these settings reach the app's Kafka client with no
    /// change to its code, and the default handover is Warm. SpringCloudStream puts every binding with no group in this one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub framework: Option<Framework>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub relay: Option<Box<Relay>>,
    /// Classic, Consumer for KIP-848, Share for KIP-932, or Streams for KIP-1071.
    #[schemars(with = "Option<String>", transform = rules::kafka_name::<Protocol>)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub protocol: Option<Protocol>,
    /// CooperativeSticky, Sticky, Range, RoundRobin or Uniform. Kafka's spelling works too.
    #[schemars(with = "Option<String>", transform = rules::kafka_name::<Assignor>)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub assignor: Option<Assignor>,
    /// The number of consumers (threads) that each pod runs. The operator assumes 1 until the broker shows otherwise.
    #[schemars(range(min = 1, max = 1000))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub members_per_pod: Option<u32>,
    /// ReadCommitted or ReadUncommitted. With ReadCommitted, records behind an open transaction are not lag.
    #[schemars(with = "Option<String>", transform = rules::kafka_name::<IsolationLevel>)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub isolation_level: Option<IsolationLevel>,
    /// Earliest or Latest: where reading starts on a partition with no commit. Lag assumes Latest if it is not set.
    #[schemars(with = "Option<String>", transform = rules::kafka_name::<OffsetReset>)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub offset_reset: Option<OffsetReset>,
    /// Classic protocol only. A Cold handover costs no rebalance if the new pod joins within this time.
    #[schemars(range(min = 1, max = 3600))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_timeout_seconds: Option<u32>,
    /// Classic protocol only. The time between heartbeats, which must be at most a third of the session timeout.
    #[schemars(range(min = 1, max = 1200))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub heartbeat_interval_seconds: Option<u32>,
    /// The longest time between two polls before the member drops out of the group.
    #[schemars(range(min = 1, max = 86_400))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_poll_interval_seconds: Option<u32>,
    /// The most records that one poll returns.
    #[schemars(range(min = 1, max = 1_000_000))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_poll_records: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
pub enum Framework {
    SpringBoot,
    SpringCloudStream,
    Quarkus,
}

/// How pods are replaced when the template or the consumer's settings change.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
#[schemars(extend("x-kubernetes-validations" = rules::rollout()))]
pub struct Rollout {
    /// Warm: the new pod starts, waits, and takes over the old one's instance id when that is free. Cold: the old pod
    /// exits, then the new one is made with that id. Neither costs a rebalance with consumer.relay, or if the app takes
    /// its group.instance.id from EVENKEEL_INSTANCE_ID_FILE (Warm) or EVENKEEL_INSTANCE_ID (Cold). Surge: the new pod
    /// joins, then the old one stops. The default is Cold with volumeClaimTemplates, Warm with consumer.relay or
    /// consumer.framework, and otherwise Surge, as also under the protocols Share and Streams.
    // No default in the schema, so that the default may depend on other fields.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub handover: Option<Handover>,
    /// Recreate stops all old pods before any new one joins. Use it if the old and the new version cannot be in one
    /// group. A change of consumer.assignor always does this.
    pub strategy: Strategy,
    /// While true, no further pod is replaced for a rollout. Sizing and the replacement of lost pods go on.
    pub paused: bool,
    /// How many pods are replaced at once, as a number or a percentage (rounded up). The first batch is always one pod.
    #[schemars(transform = rules::batch_size)]
    pub batch_size: IntOrString,
    /// Warm only: how many new pods may start or wait beside the old ones at once, as a number or a percentage (rounded
    /// up). The default is 100%, or batchSize if that is not 25%.
    #[schemars(transform = rules::batch_size)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_surge: Option<IntOrString>,
    /// Warm only: the longest that an evicted or deleted pod goes on consuming while its successor starts. The pod's grace
    /// period is longer by this much, so keep it within a spot node's notice. 0 turns the hold off. Changing it rolls the pods.
    #[schemars(range(max = 3600))]
    pub max_hold_seconds: u32,
    /// What to do if a revision's pods hang, crash or cannot keep up. Rollback gives their seats back to the stable
    /// revision. Halt only stops the rollout.
    pub on_failure: OnFailure,
    /// Rolls the pods when the content of a ConfigMap or Secret that the template uses changes. Changing this field
    /// starts no rollout.
    pub restart_on_config_change: bool,
    /// How long a new pod must be Ready before the rollout goes on.
    #[schemars(range(max = 86_400))]
    pub min_ready_seconds: u32,
    /// How long a change may make no progress before the Stalled condition says so.
    #[schemars(range(min = 1, max = 604_800))]
    pub progress_deadline_seconds: u32,
    /// How many earlier revisions to keep for an undo, besides the stable one.
    #[schemars(range(max = 100))]
    pub revision_history_limit: u32,
}

impl Default for Rollout {
    fn default() -> Self {
        Self {
            handover: None,
            strategy: Strategy::Rolling,
            paused: false,
            batch_size: IntOrString::String("25%".into()),
            max_surge: None,
            max_hold_seconds: DEFAULT_MAX_HOLD_SECONDS,
            on_failure: OnFailure::Rollback,
            restart_on_config_change: false,
            min_ready_seconds: 0,
            progress_deadline_seconds: 600,
            revision_history_limit: 10,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
pub enum Handover {
    Warm,
    Cold,
    Surge,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
pub enum Strategy {
    Rolling,
    Recreate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
pub enum OnFailure {
    Rollback,
    Halt,
}

/// A PodDisruptionBudget for the pods, which limits evictions such as a drain's.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DisruptionBudget {
    /// How many pods may be unavailable after an eviction, as a number or a percentage (rounded up).
    #[schemars(transform = rules::max_unavailable)]
    pub max_unavailable: IntOrString,
}
