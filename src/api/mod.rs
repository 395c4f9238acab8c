//! The `ConsumerGroup` resource: its types, defaults and validation. No I/O.

mod bad_record;
mod claims;
mod connection;
mod crd;
mod credentials;
mod diagnosis;
mod identity;
mod inputs;
mod joined;
mod learned;
mod packing;
mod policy;
pub mod quantity;
mod relay;
mod reset;
mod revision;
mod rollout;
mod rules;
mod scaling;
mod schedule;
mod seat;
mod sidecar;
mod sources;
mod spec;
mod status;
mod target_revision;
mod template;
mod unread;
mod view;

pub use bad_record::{BadRecord, BadRecordCause, Suspect};
pub use claims::{ClaimTemplate, Retention, VolumeStatus};
pub use connection::{Kafka, KafkaConnection, Tls};
pub use crd::{connection_crd, crd, reset_crd};
pub use credentials::{SecretData, Tenant};
pub use diagnosis::{Cause, Rebalance, Recommendation, Takeover};
pub use identity::Identity;
pub use inputs::Problem;
pub use joined::{JoinedGroup, JoinedGroups};
pub use learned::{Asleep, Basis, Learned, LowCapacity, NoGain, SleepingTopic, TooFew};
pub use policy::{Grant, HostPattern, OAuthClient, Policy, Role};
pub use relay::{Relay, RelaySasl};
pub use reset::{
    LogPosition, MOST_RESET_PARTITIONS, OffsetChange, OffsetReset, ResetGroup, ResetPhase, ResetRun, ResetSpec,
    ResetStage, ResetStatus, SpentReset, WantedOffset, parse_reset_duration, parse_time, parse_topic,
};
pub use revision::{CHANGE_CAUSE_ANNOTATION, Revision};
pub use rollout::{Abort, Analysis, Failure, OverdueCommit, PartitionOffset, Recheck, RolloutState, RolloutStatus};
pub use scaling::{Mode, PlacementMode, Scaling, WorkloadRef};
pub use seat::{IdState, Phase, Seat, StopReason, Successor};
pub use sidecar::{FailedImage, SidecarStatus};
pub use sources::{ConfigKind, ConfigStatus, TemplateRefStatus};
pub use spec::{
    Consumer, ConsumerGroup, DisruptionBudget, Framework, Handover, OnFailure, Spec, Strategy, USUAL_SESSION_SECONDS,
};
pub use status::{Change, Status};
pub use target_revision::TargetRevision;
pub use template::PodTemplate;
pub use unread::{PARTITIONS_READ, Unread, UnreadPartition, UnreadReason};
pub use view::{Holder, PartitionView, View};

/// On every pod that the operator owns: the resource's name.
pub const GROUP_LABEL: &str = "kafka.evenkeel.dev/group";
pub const SEAT_LABEL: &str = "kafka.evenkeel.dev/seat";
pub const REVISION_LABEL: &str = "kafka.evenkeel.dev/revision";
/// On a pod: its revision again, by which spreading rules that were written for a Deployment tell revisions apart.
pub const TEMPLATE_HASH_LABEL: &str = "pod-template-hash";
/// On a pod and on its claims: the number that their names end in.
pub const VOLUME_LABEL: &str = "kafka.evenkeel.dev/volume";
/// On a pod: the handover that it was made for.
pub const HANDOVER_ANNOTATION: &str = "kafka.evenkeel.dev/handover";
/// On a pod: the name of its consumer container.
pub const CONTAINER_ANNOTATION: &str = "kafka.evenkeel.dev/container";
/// On a pod: the assignor that it was told to use.
pub const ASSIGNOR_ANNOTATION: &str = "kafka.evenkeel.dev/assignor";
/// On a Warm pod: its own UID, once it may have its seat's id.
pub const GO_ANNOTATION: &str = "kafka.evenkeel.dev/go";
/// On a pod that can be held in its `preStop` hook: the grace period, in seconds, of a stop that needs no hold.
pub const PROMPT_GRACE_ANNOTATION: &str = "kafka.evenkeel.dev/prompt-grace-seconds";
/// A Warm pod's readiness gate, which keeps it out of Services and disruption budgets until go.
pub const SEATED_CONDITION: &str = "kafka.evenkeel.dev/seated";
pub const GATE_CONTAINER: &str = "evenkeel-gate";
pub const RELAY_CONTAINER: &str = "evenkeel-relay";
/// On the newest ControllerRevision: no seat has had this number or a higher one. Unlike status, it is not rewritten.
pub const SEATS_BELOW_ANNOTATION: &str = "kafka.evenkeel.dev/seats-below";
/// On the operator's Lease: while it is there and not `false`, nothing is changed.
pub const FREEZE_ANNOTATION: &str = "kafka.evenkeel.dev/freeze";
/// On the resource: a revision to roll out whatever Kafka shows. Naming the revision keeps it from forcing later ones.
pub const FORCE_ANNOTATION: &str = "kafka.evenkeel.dev/force-rollout";
/// On the resource: any new value tries an aborted revision again.
pub const RETRY_ANNOTATION: &str = "kafka.evenkeel.dev/retry-rollout";
