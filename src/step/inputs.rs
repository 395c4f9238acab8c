//! All that a step may know of the world.

use jiff::Timestamp;
use k8s_openapi::api::{
    apps::v1::ControllerRevision, core::v1::PersistentVolumeClaim, policy::v1::PodDisruptionBudget,
};

use super::{references::References, rivals::Rivals};
use crate::{
    api::{ConsumerGroup, Identity, Phase, Problem, Spec, Status},
    group::snapshot::{Member, Snapshot},
    plan::{AdditionalGroup, Pod, ResetRequest, SuccessorEvents, Workload},
};

pub struct Inputs<'a> {
    pub identity: &'a Identity,
    /// The resource, with its spec completed by `references`. Its own `status` is not read.
    pub group: &'a ConsumerGroup,
    /// The status that is stored. For a deleted resource, it is the status that the last step returned.
    pub stored: &'a Status,
    pub deleted: bool,
    /// The revision of the spec, or `None` if it has no template.
    pub revision: Option<&'a str>,
    /// The stable revision and its spec, if that is another revision.
    pub fallback: Option<&'a (String, Spec)>,
    pub references: References,
    /// The field manager that last set `spec.replicas`, unless we did.
    pub replicas_manager: Option<&'a str>,

    /// The resource's pods in the order of their names, including those that were deleted a short while ago.
    pub pods: &'a [Pod],
    /// The pods that carry the resource's name and have no owner.
    pub ownerless_pods: &'a [Pod],
    pub successor_events: SuccessorEvents,
    /// As in `Observation`. A caller need work it out only if one of this group's pods is on such a node.
    pub most_nodes_are_lost: bool,
    /// Why a dry run of the revision's pod did not succeed.
    pub dry_run_problem: Option<&'a Problem>,

    /// The last snapshot that succeeded, however old.
    pub snapshot: Option<&'a Snapshot>,
    /// Why the latest attempt to read Kafka failed.
    pub kafka_problem: Option<&'a Problem>,
    /// Why the spec does not say what to read in Kafka.
    pub invalid_spec: Option<&'a Problem>,
    pub additional_groups: &'a [AdditionalGroup<'a>],

    /// The `/scale` of the workload that `workloadRef` names.
    pub workload: Option<Workload>,
    pub workload_selector: Option<&'a str>,
    /// Why that `/scale` cannot be read or written.
    pub workload_problem: Option<&'a Problem>,
    /// The pods of the resource that `podsOf` names.
    pub shared_pods: Option<Workload>,
    /// The resources that name this one in their `podsOf`, and how many pods each needs.
    pub needs_of_others: &'a [(String, u32)],
    pub rivals: Rivals,
    /// The names of other disruption budgets that cover the pods.
    pub rival_budgets: &'a [String],
    /// The OffsetResets that name the resource and have not ended, oldest first. `None` until they have been listed.
    pub resets: Option<&'a [ResetRequest]>,

    // These objects are not watched. Each is `Some` only if it has been read and is to be checked in this step.
    /// The resource's ControllerRevisions, oldest first.
    pub revisions: Option<&'a [ControllerRevision]>,
    /// The disruption budget that has the resource's name, if there is one.
    pub budget: Option<Option<&'a PodDisruptionBudget>>,
    /// The claims that carry the resource's name.
    pub claims: Option<&'a [PersistentVolumeClaim]>,

    /// No seat has had this number or a higher one, according to the ControllerRevisions.
    pub first_unused_seat: u32,
    /// The rate limit that all groups share has granted the last step's request to replace a pod.
    pub may_replace_pod: bool,
    /// An admin has stopped all changes.
    pub freeze: Option<&'a Problem>,
    /// The groups that the pods were last found in, if there is reason to look.
    pub joined_groups: Option<&'a crate::api::JoinedGroups>,
    /// The operator's image for gates and relays.
    pub sidecar_image: &'a str,
    /// The operator's namespace and name, which the command line reads from status.
    pub operator: Option<&'a str>,
}

impl<'a> Inputs<'a> {
    /// The inputs of a resource with no template, of which nothing has been seen yet.
    #[cfg(test)]
    #[rustfmt::skip]
    pub fn new(identity: &'a Identity, group: &'a ConsumerGroup, stored: &'a Status) -> Self {
        Self {
            identity, group, stored, deleted: false, revision: None, fallback: None, references: References::default(),
            replicas_manager: None, pods: &[], ownerless_pods: &[], successor_events: SuccessorEvents::default(),
            most_nodes_are_lost: false, dry_run_problem: None, snapshot: None, kafka_problem: None, invalid_spec: None,
            additional_groups: &[], workload: None, workload_selector: None, workload_problem: None, shared_pods: None,
            needs_of_others: &[], rivals: Rivals::default(), rival_budgets: &[], revisions: None, budget: None,
            resets: Some(&[]), joined_groups: None, claims: None,
            first_unused_seat: 0, may_replace_pod: false, freeze: None, sidecar_image: "", operator: None,
        }
    }

    /// Why nothing may be changed. A template or a connection that is missing must not pass for an edit of the spec.
    pub(super) fn reason_to_change_nothing(&self) -> Option<&Problem> {
        if self.deleted { self.freeze } else { self.freeze.or(self.references.missing.as_ref()) }
    }
}

/// The names of the pods that status says exist. A step takes any that `Inputs::pods` lacks for lost, so a caller whose
/// cache has never seen one asks the API server first.
pub fn expected_pods(stored: &Status) -> impl Iterator<Item = &String> {
    let held = stored.seats.iter().filter(|seat| !matches!(seat.phase, Phase::Pending | Phase::Retired));
    let successors = stored.seats.iter().filter_map(|seat| seat.successor.as_ref()).filter(|next| next.requested);
    held.map(|seat| &seat.pod).chain(successors.map(|successor| &successor.pod))
}

/// Whether the caller must list the pods before the next step, given when it last did.
///
/// A watch that has stalled looks like a cluster in which nothing happens. That is harmless, except where a step would
/// conclude something from the lack of news: that a pod's kubelet is silent, or that a member has no pod.
pub fn needs_pod_list(
    identity: &Identity,
    stored: &Status,
    pods: &[Pod],
    snapshot: Option<&Snapshot>,
    listed: Option<Timestamp>,
    now: Timestamp,
) -> bool {
    let seems_cut_off = |pod: &Pod| pod.is_present() && pod.cut_off > listed && pod.cut_off <= Some(now);
    let has_no_known_pod = |member: &Member| {
        let Some(number) = member.instance_id.as_ref().and_then(|id| identity.seat_of_instance(id)) else {
            return false;
        };
        stored.seats.iter().find(|seat| seat.number == number).is_none_or(|seat| {
            matches!(seat.phase, Phase::Pending | Phase::Retired | Phase::Lost) && member.first_seen > Some(seat.since)
        })
    };
    let mut new_members = snapshot.iter().flat_map(|it| &it.members).filter(|member| member.first_seen > listed);
    pods.iter().any(seems_cut_off) || new_members.any(has_no_known_pod)
}
