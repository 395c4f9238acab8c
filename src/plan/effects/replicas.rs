//! Writes the chosen size to `spec.replicas` or to a workload's `/scale`, without fighting a tool that keeps setting it back.

use jiff::Timestamp;

use crate::api::{Mode, Problem};
use crate::plan::model::{Condition, Note, Reason, Resource, Size, Step, deadlines::SCALE_CONFLICT_BACKOFF, passed};
use crate::plan::state::Seats;

/// Another field manager, and the value that it wrote.
pub type ForeignWrite = (String, u32);

#[derive(Debug, Default)]
pub struct ReplicasWrite {
    pub replicas: Option<u32>,
    pub overwrites: Option<ForeignWrite>,
    pub note: Option<Note>,
}

/// Also returns the `ReplicasOwned` condition. If the value that was last `overwritten` is there again, it was put back.
pub fn set_own_replicas(
    seats: &Seats,
    target: Option<&Size>,
    overwritten: Option<&ForeignWrite>,
) -> (ReplicasWrite, Condition) {
    let Resource { spec, status, revision, deleted, replicas_manager, rival, freeze, .. } = *seats.resource;
    if freeze.is_some() || (rival.is_some() && spec.replicas.is_some()) {
        return (ReplicasWrite::default(), Condition::Unchanged);
    }
    if spec.scaling.mode == Mode::Floor {
        // `/scale` cannot be read while the field is unset, and an HPA does nothing while it is 0.
        let first = (spec.replicas.is_none() && !deleted).then_some(1);
        return (ReplicasWrite { replicas: first, ..ReplicasWrite::default() }, Condition::Fine);
    }
    let Some(target) = target.filter(|size| revision.is_some() && !deleted && spec.replicas != Some(size.pods)) else {
        return (ReplicasWrite::default(), Condition::Fine);
    };
    // The API server records no manager for a field that has only ever been set through `/scale`.
    let unnamed = status.desired_replicas.is_some_and(|ours| spec.replicas != Some(ours)).then_some("A user of /scale");
    let manager = replicas_manager.map(|name| format!("Field manager {name:?}")).or(unnamed.map(Into::into));
    let foreign = if spec.scaling.mode == Mode::Auto { manager.zip(spec.replicas) } else { None };
    let is_known_conflict = status.condition("ReplicasOwned").is_some_and(|condition| condition.status == "False");
    let mut note = None;
    if let Some(write @ (manager, replicas)) = &foreign {
        if is_known_conflict || overwritten == Some(write) {
            let message = format!(
                "{manager} keeps setting spec.replicas to {replicas}. The pods follow the operator's size, but a disruption \
                 budget reads that field. Take it out of what is applied, or set spec.scaling.mode to Manual"
            );
            return (ReplicasWrite::default(), Condition::wrong("ReplicasContested", message));
        }
        if seats.size() == target.pods && status.desired_replicas == Some(target.pods) {
            let fix = "To choose the number yourself, set spec.scaling.mode to Manual";
            let message = format!("Set replicas from {replicas} back to {}: {}. {fix}", target.pods, target.reason);
            note = Some(Note { reason: Reason::ReplicasReset, message });
        }
    }
    (ReplicasWrite { replicas: Some(target.pods), overwrites: foreign, note }, Condition::Fine)
}

/// One write to the workload's `/scale`, conditional on the version that was observed.
#[derive(Clone, Debug, PartialEq)]
pub struct Rescale {
    pub step: Step,
    /// The Event to publish once it is done.
    pub note: Note,
}

pub fn rescale_workload(resource: &Resource, size: Option<&Size>) -> Option<Rescale> {
    let (name, before, size) = (resource.spec.workload_ref.as_ref()?, resource.workload?.replicas, size?);
    let may_write = resource.spec.scaling.mode != Mode::Manual && resource.rival.is_none() && !resource.deleted;
    let step = Step { from: before, to: size.pods };
    let note = Note { reason: step.reason(), message: format!("{name} from {step}: {}", size.reason) };
    (may_write && size.pods != before).then_some(Rescale { step, note })
}

/// A reset of the offsets scales the workload in every mode.
pub fn rescale_for_reset(resource: &Resource, replicas: u32) -> Option<Rescale> {
    let step = Step { from: resource.workload?.replicas, to: replicas };
    let message = format!("{} from {step}, for a reset of the offsets", resource.spec.workload_ref.as_ref()?);
    (step.from != step.to).then_some(Rescale { step, note: Note { reason: step.reason(), message } })
}

/// What has become of the operator's writes to the workload.
#[derive(Debug, Default)]
pub struct WorkloadWrites {
    /// The last replica count that the operator wrote, until something else changes it.
    pub last_written: Option<u32>,
    last_reverted: Option<Timestamp>,
    conflict: Option<(Timestamp, Problem)>,
}

impl WorkloadWrites {
    /// Why the operator leaves the workload's replicas alone for now.
    pub fn conflict(&mut self, resource: &Resource, now: Timestamp) -> Option<Problem> {
        let (name, workload) = (resource.spec.workload_ref.as_ref()?, resource.workload?);
        if self.last_written.take_if(|written| *written != workload.replicas).is_some()
            && self.last_reverted.replace(now).is_some_and(|before| !passed(before, 2 * SCALE_CONFLICT_BACKOFF, now))
        {
            let message = format!(
                "Something else keeps setting the replicas of {name}, last to {}; its managedFields name it. Remove that \
                 autoscaler, or take replicas out of the manifest. The operator tries again after 30 minutes or an edit",
                workload.replicas
            );
            self.conflict = Some((now, Problem::new("ReplicasContested", message)));
        }
        self.conflict.take_if(|(since, _)| passed(*since, SCALE_CONFLICT_BACKOFF, now));
        self.conflict.as_ref().map(|(_, problem)| problem.clone())
    }
}
