//! One call to the API server or to Kafka.

use std::{fmt, rc::Rc};

use crate::plan::{Action, Outcome};
use crate::{api::Status, group::snapshot::Member, sim::checks::Verdict};

/// The writes are conditional on a version of the resource.
#[derive(Clone)]
#[allow(clippy::large_enum_variant)]
pub enum Call {
    WriteReplicas(u32, u64),
    /// What the checks make of the plan counts only once this is stored, since otherwise nothing comes of the plan.
    WriteStatus(Rc<Status>, u64, Rc<Verdict>),
    Act(Action),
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
                Ok(())
            }
            Self::Act(Action::Release { member, .. }) => write!(f, "release {}", name(member)),
            Self::Act(Action::Remove { members, .. }) => {
                write!(f, "remove {}", members.iter().map(name).collect::<Vec<_>>().join(", "))
            }
            Self::Act(Action::Stop { pod, .. }) => write!(f, "stop {pod}"),
            Self::Act(Action::Go { pod, .. }) => write!(f, "say go to {pod}"),
            Self::Act(Action::Create { pod, revision, .. }) => write!(f, "create {pod} of {revision}"),
            Self::Act(other) => write!(f, "{other:?}"),
        }
    }
}
