//! How many pods to run. Doc comments here become the CRD's descriptions.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{rules, schedule::Schedule};

/// How many pods to run.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
#[schemars(extend("x-kubernetes-validations" = rules::scaling()))]
pub struct Scaling {
    /// Auto: the operator sets the number of pods. Manual: someone else sets it, and status only gives advice. Floor:
    /// an HPA or KEDA sets replicas as a minimum, and the operator runs more if the group needs them.
    pub mode: Mode,
    /// The minimum number of pods in Auto mode, even if some members are then idle. With 0, a quiet group sleeps.
    #[schemars(range(max = 10_000))]
    pub min_replicas: u32,
    /// The maximum number of pods in Auto mode. If it is not set, the number of partitions is the limit.
    #[schemars(range(min = 1, max = 10_000))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_replicas: Option<u32>,
    /// How long a record may wait. The operator runs the fewest pods that meet this target. If it is not set, the
    /// operator runs one member for each partition.
    #[schemars(range(min = 5, max = 604_800))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target_lag_seconds: Option<u32>,
    /// Who decides which pod reads which partitions. ByLoad: the operator packs them by their load, so that a group
    /// with uneven keys needs fewer pods. That is the default, and takes consumer.relay, targetLagSeconds and the
    /// classic group protocol. ByAssignor: the app's own assignor decides, as it does wherever the operator cannot.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub placement: Option<PlacementMode>,
    /// Topics that the group reads but that do not affect its size, such as retry topics.
    #[schemars(length(max = 1000), inner(length(max = 249)), transform = rules::topic_names)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exclude_topics: Option<Vec<String>>,
    /// Says that the members which the group has when its first pods are created are about to leave, so the operator
    /// starts as many pods. Otherwise they count as running elsewhere, and the operator starts no pod that would be
    /// idle beside them. With templateRef they are always expected to leave, and this field makes the operator scale
    /// that Deployment to zero.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub take_over: Option<bool>,
    /// While true, the number of pods stays as it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub paused: Option<bool>,
    /// While set, exactly this many pods run, whatever else is set here.
    #[schemars(range(max = 10_000))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub paused_replicas: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scale_up: Option<ScaleUp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scale_down: Option<ScaleDown>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sleep: Option<Sleep>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fallback: Option<FallbackSize>,
    /// Times at which minReplicas is raised.
    #[schemars(length(max = 32))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schedules: Option<Vec<Schedule>>,
}

impl Default for Scaling {
    fn default() -> Self {
        Self {
            mode: Mode::Auto,
            min_replicas: 1,
            max_replicas: None,
            target_lag_seconds: None,
            placement: None,
            exclude_topics: None,
            take_over: None,
            paused: None,
            paused_replicas: None,
            scale_up: None,
            scale_down: None,
            sleep: None,
            fallback: None,
            schedules: None,
        }
    }
}

impl Scaling {
    pub fn excludes(&self, topic: &str) -> bool {
        self.exclude_topics.iter().flatten().any(|name| name.trim() == topic)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
pub enum Mode {
    Auto,
    Manual,
    Floor,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
pub enum PlacementMode {
    ByLoad,
    ByAssignor,
}

/// Limits on scaling up.
#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ScaleUp {
    #[serde(flatten)]
    pub steps: Steps,
}

/// Limits on scaling down.
#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ScaleDown {
    #[serde(flatten)]
    pub steps: Steps,
    /// How long fewer pods must be enough before any is stopped. With a lag target the default is 30, doubled for each
    /// scale-down that had to be undone. Without a lag target the default and the minimum are 10.
    #[schemars(range(max = 86_400))]
    pub delay_seconds: Option<u32>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Steps {
    /// While true, the number of pods does not move in this direction.
    pub paused: Option<bool>,
    /// The most pods to add or remove in one step. If it is not set, a resize is one step.
    #[schemars(range(min = 1, max = 10_000))]
    pub max_step: Option<u32>,
    /// The minimum time from one resize to the next step in this direction. The default is 60 with maxStep, and
    /// otherwise 0.
    #[schemars(range(max = 86_400))]
    pub period_seconds: Option<u32>,
}

/// When a group with minReplicas 0 goes to zero pods, and when it wakes.
#[derive(Clone, Copy, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Sleep {
    /// How long the group must be quiet before it sleeps.
    #[schemars(range(min = 1, max = 604_800))]
    pub after_seconds: u32,
    /// The group is quiet while no more than this many records wait, or have arrived. One more wakes it.
    #[schemars(range(max = 1_000_000_000))]
    pub threshold_records: u32,
}

impl Default for Sleep {
    fn default() -> Self {
        Self { after_seconds: 300, threshold_records: 0 }
    }
}

/// What to do while the operator cannot read Kafka.
#[derive(Clone, Copy, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FallbackSize {
    /// Run at least this many pods. A larger group stays as it is.
    #[schemars(range(min = 1, max = 10_000))]
    pub replicas: u32,
    /// How long Kafka must have been unreadable. The default is 60.
    #[schemars(range(max = 86_400))]
    pub after_seconds: Option<u32>,
}

/// A workload in this namespace that has a /scale subresource. The operator sets its replicas, and it keeps its own pods.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WorkloadRef {
    /// The workload's API version, such as apps/v1.
    #[schemars(length(max = 320), extend("x-kubernetes-validations" = rules::api_version()))]
    pub api_version: String,
    /// The workload's kind, such as Deployment or StatefulSet.
    #[schemars(length(min = 1, max = 63))]
    pub kind: String,
    #[schemars(length(max = 253), extend("x-kubernetes-validations" = rules::object_name()))]
    pub name: String,
}

/// For a second group that the same pods join, this names the ConsumerGroup in this namespace that runs or sizes those
/// pods. That one then runs at least as many pods as this group needs.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct PodsOf {
    #[schemars(length(max = 63), extend("x-kubernetes-validations" = rules::name_of("a ConsumerGroup")))]
    pub name: String,
}

impl std::fmt::Display for WorkloadRef {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.kind.trim(), self.name.trim())
    }
}
