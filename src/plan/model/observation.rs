//! All that a plan may know of the world.

use jiff::{SignedDuration, Timestamp};

use super::deadlines::{STALE_SNAPSHOT, passed, seconds};
use super::{action::Size, condition::Condition, pod::Pod};
use crate::api::{Abort, Handover, Identity, Problem, Spec, Status, USUAL_SESSION_SECONDS};
use crate::group::snapshot::Snapshot;

pub struct Observation<'a> {
    pub identity: &'a Identity,
    pub spec: &'a Spec,
    /// As stored. The plan's actions are taken only if it has not changed since.
    pub status: &'a Status,
    /// `None` with no template. In a rollback this is the stable revision and `spec` is its spec, as after an undo.
    pub revision: Option<&'a str>,
    /// The template's revision has failed, and the user has not asked for another try.
    pub abort: Option<&'a Abort>,
    /// The retry-rollout annotation.
    pub retry: Option<&'a str>,
    /// The stable revision differs only in the content of a ConfigMap or Secret, so its pods cannot be made again.
    pub differs_only_in_config: bool,
    /// Whether the Deployment and the config that make the revision can be read. `None` if there are none.
    pub template_followed: Option<&'a Condition>,
    /// The stable revision, if it is not the present one and pods can be made from it.
    pub fallback: Option<Fallback<'a>>,
    /// The topics that it declared.
    pub earlier_topics: &'a [String],
    /// The force-rollout annotation, and whether it holds.
    pub force: Option<&'a str>,
    pub forced: bool,
    pub deleted: bool,
    /// No seat has had this number or a higher one, by a record that outlasts status.
    pub first_unused_seat: u32,
    /// The limit that all groups share allows one stray pod to be replaced: a fault that they share may look the same in each.
    pub has_turn: bool,
    /// Of the nodes that run any group's pods. The fault is then more likely the control plane's.
    pub most_nodes_are_lost: bool,
    pub successor_events: SuccessorEvents,
    /// The operator's image for gates and relays.
    pub sidecar_image: &'a str,
    /// The resource's pods in the order of their names, those that were deleted a short while ago included.
    pub pods: &'a [Pod],
    /// Pods with no owner that an earlier resource of this name made, as after a restore.
    pub orphans: &'a [Pod],
    /// The last snapshot that succeeded, however old.
    pub snapshot: Option<&'a Snapshot>,
    /// Why the latest attempt to read failed.
    pub kafka_problem: Option<&'a Problem>,
    pub additional_groups: &'a [AdditionalGroup<'a>],
    /// The field manager that last set `spec.replicas`, unless we did.
    pub replicas_manager: Option<&'a str>,
    /// The most that another group in these pods needs.
    pub guests_need: Option<&'a Size>,
    /// What `workloadRef` or `podsOf` names, if it can be read.
    pub workload: Option<Workload>,
    /// Something else that sizes the same workload or group, and that we give way to.
    pub rival: Option<&'a Problem>,
    /// Disruption budgets that cover the pods besides the resource's own.
    pub rival_budgets: &'a [String],
    /// An admin has stopped all changes.
    pub freeze: Option<&'a Problem>,
    /// Why the spec, its workload, or a pod made from it, cannot be used.
    pub refusal: Option<&'a Problem>,
}

/// What Kubernetes' Events say of the successors that have no room.
#[derive(Clone, Copy, Debug, Default)]
pub struct SuccessorEvents {
    /// An autoscaler has promised a node for one.
    pub node_is_coming: bool,
    /// One's volume cannot be attached, as when its holder's node has it.
    pub volume_cannot_attach: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Workload {
    /// As asked for.
    pub replicas: u32,
    /// Those that exist.
    pub pods: u32,
}

#[derive(Clone, Copy)]
pub struct Fallback<'a> {
    pub revision: &'a str,
    pub handover: Handover,
}

pub struct AdditionalGroup<'a> {
    pub id: &'a str,
    pub snapshot: Option<&'a Snapshot>,
    pub problem: Option<&'a Problem>,
}

impl<'a> AdditionalGroup<'a> {
    pub fn fresh_snapshot(&self, now: Timestamp) -> Option<&'a Snapshot> {
        fresh(self.snapshot, self.problem, now)
    }
}

pub fn fresh<'a>(snapshot: Option<&'a Snapshot>, problem: Option<&Problem>, now: Timestamp) -> Option<&'a Snapshot> {
    snapshot.filter(|snapshot| problem.is_none() && !passed(snapshot.started, STALE_SNAPSHOT, now))
}

impl<'a> Observation<'a> {
    pub fn fresh_snapshot(&self, now: Timestamp) -> Option<&'a Snapshot> {
        fresh(self.snapshot, self.kafka_problem, now)
    }

    pub fn pod(&self, name: &str) -> Option<&'a Pod> {
        self.pods.get(self.pods.binary_search_by(|pod| pod.name.as_str().cmp(name)).ok()?)
    }

    pub fn session_timeout(&self) -> SignedDuration {
        seconds(self.spec.consumer.session_timeout_seconds.unwrap_or(USUAL_SESSION_SECONDS))
    }

    pub fn is_outdated(&self, pod: &Pod) -> bool {
        self.revision != Some(pod.revision.as_str())
    }
}
