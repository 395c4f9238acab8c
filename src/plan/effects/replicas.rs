//! Keeps `spec.replicas` at the chosen size, without fighting a tool that keeps setting it back.

use crate::{
    api::{Mode, Problem},
    plan::{
        model::{Condition, Observation, Reason, Size},
        seat::{Proposal, Seats},
    },
};

/// Another field manager's value that we wrote over.
#[derive(Debug, PartialEq)]
pub struct Overwritten {
    manager: String,
    replicas: u32,
    /// Our write has been seen, so if the value is there again it was put back.
    landed: bool,
}

/// The number to write, and the grounds for `ReplicasOwned`.
pub fn settle(
    seats: &Seats,
    target: Option<&Size>,
    overwritten: &mut Option<Overwritten>,
) -> (Option<u32>, Condition, Option<Proposal>) {
    let Observation { spec, status, revision, deleted, replicas_manager, .. } = *seats.observation;
    if seats.observation.rival.is_some() && spec.replicas.is_some() {
        return (None, Condition::Unchanged, None);
    }
    // The API server records no manager for a field that has only ever been set through `/scale`.
    let unnamed = status.desired_replicas.is_some_and(|ours| spec.replicas != Some(ours)).then_some("A user of /scale");
    let manager = replicas_manager.map(|name| format!("Field manager {name:?}")).or(unnamed.map(Into::into));
    let foreign = manager.as_deref().zip(spec.replicas).filter(|_| spec.scaling.mode == Mode::Auto);
    if let (None, Some(overwritten)) = (foreign, &mut *overwritten) {
        overwritten.landed = true;
    }
    let Some(target) = target.filter(|size| revision.is_some() && !deleted && spec.replicas != Some(size.pods)) else {
        return (None, Condition::Fine, None);
    };
    let Some((manager, replicas)) = foreign else { return (Some(target.pods), Condition::Fine, None) };
    let put_back = Overwritten { manager: manager.into(), replicas, landed: true };
    let known = status.condition("ReplicasOwned").is_some_and(|condition| condition.status == "False");
    if known || overwritten.as_ref() == Some(&put_back) {
        let message = format!(
            "{manager} keeps setting spec.replicas to {replicas}. The pods follow the operator's size, but a disruption \
             budget reads that field. Take it out of what is applied, or set spec.scaling.mode to Manual"
        );
        return (None, Condition::Wrong(Problem::new("ReplicasContested", message)), None);
    }
    *overwritten = Some(Overwritten { landed: false, ..put_back });
    if seats.size() == target.pods && status.desired_replicas == Some(target.pods) {
        let fix = "To choose the number yourself, set spec.scaling.mode to Manual";
        let message = format!("Set replicas from {replicas} back to {}: {}. {fix}", target.pods, target.reason);
        return (Some(target.pods), Condition::Fine, Some(Proposal::Note(Reason::ReplicasReset, message)));
    }
    (Some(target.pods), Condition::Fine, None)
}
