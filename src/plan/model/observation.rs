//! The planner's input: the resource, and what was observed of its pods and its group.

use jiff::Timestamp;

use super::deadlines::{STALE_SNAPSHOT, passed};
use super::{action::Size, messages::Condition, pod::Pod, reset::ResetRequest};
use crate::api::{Abort, Handover, Identity, Problem, Spec, Status};
use crate::group::snapshot::Snapshot;

/// Only `state` and `facts` read this. Decisions read the facts that are worked out from it, and the resource.
#[derive(Clone, Copy)]
pub struct Observation<'a> {
    pub resource: Resource<'a>,
    /// The resource's pods in the order of their names, including those that were deleted a short while ago.
    pub pods: &'a [Pod],
    /// Pods with no owner that an earlier resource of this name made, as after a restore.
    pub orphans: &'a [Pod],
    /// Most of the nodes that run any group's pods do not answer. The fault is then more likely the control plane's.
    pub most_nodes_are_lost: bool,
    pub successor_events: SuccessorEvents,
    /// The last snapshot that succeeded, however old.
    pub snapshot: Option<&'a Snapshot>,
    /// Why the latest attempt to read the group failed.
    pub kafka_problem: Option<&'a Problem>,
    pub additional_groups: &'a [AdditionalGroup<'a>],
}

/// What the user has asked for, what was stored, and what else in the cluster has a say.
#[derive(Clone, Copy)]
pub struct Resource<'a> {
    pub identity: &'a Identity,
    pub namespace: &'a str,
    pub uid: &'a str,
    /// In a rollback this is the stable revision's spec, as after an undo.
    pub spec: &'a Spec,
    /// As stored. The plan's actions are taken only if it has not changed since.
    pub status: &'a Status,
    /// The revision that the pods are to run: the template's or, in a rollback, the stable one. `None` with no template.
    pub revision: Option<&'a str>,
    /// The template's revision has failed or is being rechecked, and the user has not asked for another try.
    pub abort: Option<&'a Abort>,
    /// The retry-rollout annotation.
    pub retry: Option<&'a str>,
    /// The stable revision differs only in the content of a ConfigMap or Secret, so its pods cannot be made again.
    pub differs_only_in_config: bool,
    /// Whether the Deployment and the config that make the revision can be read. `None` if there are none.
    pub template_followed: Option<&'a Condition>,
    /// The stable revision, if it is not `revision` and pods can be made from it.
    pub fallback: Option<Fallback<'a>>,
    /// The topics that the stable revision declared.
    pub earlier_topics: &'a [String],
    /// The force-rollout annotation, and whether it applies to this revision.
    pub force: Option<&'a str>,
    pub forced: bool,
    pub deleted: bool,
    /// No seat has had this number or a higher one, by a record that outlasts status.
    pub first_unused_seat: u32,
    /// The rate limit that all groups share lets this one replace a pod that has dropped out of its group.
    pub may_replace_pod: bool,
    /// The operator's image for gates and relays.
    pub sidecar_image: &'a str,
    /// The field manager that last set `spec.replicas`, unless that was the operator.
    pub replicas_manager: Option<&'a str>,
    /// The most pods that another resource needs whose `podsOf` names this one.
    pub needed_by_others: Option<&'a Size>,
    /// What `workloadRef` or `podsOf` names, if it can be read.
    pub workload: Option<Workload>,
    /// Another autoscaler or resource sizes the same workload or group, and takes precedence.
    pub rival: Option<&'a Problem>,
    /// Disruption budgets that cover the pods besides the resource's own.
    pub rival_budgets: &'a [String],
    /// The OffsetResets that name it and have not ended, oldest first. `None` until they have been listed.
    pub resets: Option<&'a [ResetRequest]>,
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
}

impl Resource<'_> {
    pub fn is_outdated(&self, pod: &Pod) -> bool {
        self.revision != Some(pod.revision.as_str())
    }
}
