//! The operator's calls to the API server and to Kafka, and what can go wrong with them.

use std::{fmt, rc::Rc};

use k8s_openapi::api::core::v1::PersistentVolumeClaim;

use crate::plan::{Action, Outcome, Rescale, ResetAnswer};
use crate::sim::{checks::Verdict, time::Millis};
use crate::{api::Status, group::snapshot::Member, step::references::ScaleToZero};

/// The writes are conditional on a version of the resource.
#[derive(Clone)]
#[allow(clippy::large_enum_variant)]
pub enum Call {
    WriteReplicas(u32, u64),
    /// The checks' verdict on a plan counts only once its status is stored, since otherwise the plan has no effect.
    WriteStatus(Rc<Status>, u64, Rc<Verdict>),
    Act(Action),
    UpdateClaim(PersistentVolumeClaim),
    ScaleToZero(ScaleToZero),
    Rescale(Rescale),
    AnswerReset(ResetAnswer),
}

pub fn failed() -> Outcome {
    Outcome::Failed("the call failed".into())
}

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name =
            |member: &Member| format!("{} ({})", member.id, member.instance_id.as_ref().unwrap_or(&member.client_id));
        match self {
            Self::WriteReplicas(replicas, _) => write!(f, "write replicas {replicas}"),
            Self::WriteStatus(status, ..) => {
                write!(f, "write status, good {:?}:", status.good_revision.as_deref().unwrap_or_default())?;
                for seat in &status.seats {
                    write!(f, " [{} {:?}", seat.pod, seat.phase)?;
                    seat.successor.iter().try_for_each(|next| write!(f, ", then {}", next.pod))?;
                    seat.replaces.iter().try_for_each(|number| write!(f, ", replaces {number}"))?;
                    seat.dead_members.iter().try_for_each(|id| write!(f, ", dead {id}"))?;
                    write!(f, "]")?;
                }
                for member in status.placement.iter().flat_map(|it| &it.members) {
                    write!(f, " <{} {}>", member.seat, member.partitions)?;
                }
                status
                    .placement
                    .iter()
                    .filter(|it| !it.isolated.is_empty())
                    .try_for_each(|it| write!(f, ", isolated {}", it.isolated))?;
                status.reset.iter().try_for_each(|run| write!(f, ", reset {:?}", run.stage))
            }
            Self::Act(Action::Release { member, .. }) => write!(f, "release {}", name(member)),
            Self::Act(Action::Remove { members, .. }) => {
                write!(f, "remove {}", members.iter().map(name).collect::<Vec<_>>().join(", "))
            }
            Self::Act(Action::Stop { pod, .. }) => write!(f, "stop {pod}"),
            Self::Act(Action::Rebalance { pod, .. }) => write!(f, "rebalance through {pod}"),
            Self::Act(Action::Go { pod, .. }) => write!(f, "say go to {pod}"),
            Self::Act(Action::Create { pod, revision, .. }) => write!(f, "create {pod} of {revision}"),
            Self::UpdateClaim(claim) => write!(f, "update the claim {:?}", claim.metadata.name),
            Self::ScaleToZero(_) => write!(f, "scale the Deployment to zero"),
            Self::Rescale(rescale) => write!(f, "scale the Deployment from {}", rescale.step),
            Self::AnswerReset(answer) => {
                write!(f, "answer {}: {:?} {}", answer.name, answer.status.phase, answer.status.message)
            }
            Self::Act(other) => write!(f, "{other:?}"),
        }
    }
}

/// What is wrong with the operator, or with its ways to the API server and to Kafka.
///
/// Each time is when that trouble ends.
#[derive(Default)]
pub struct Troubles {
    pub pod_watch_stalls: Millis,
    /// Its events are lost, and then it lists the pods again.
    pub pod_watch_is_broken: Millis,
    pub resource_watch_stalls: Millis,
    pub calls_fail: Millis,
    pub kafka_is_unreachable: Millis,
    pub snapshots_are_slow: Millis,
    pub snapshots_are_partial: Millis,
    /// It dies once so many more calls of passes that act have been sent.
    pub dies_after_calls: Option<u32>,
    /// When it last took the lead, or a call that it had given up on took effect.
    pub last_disturbed: Millis,
}
