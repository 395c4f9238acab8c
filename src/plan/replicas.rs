//! Keeps `spec.replicas` at the chosen size, without fighting a tool that keeps setting it back.

use super::{action::Reason, ledger::Ledger, memory::Memory, observation::Observation, report::Finding, sizing::Size};
use crate::api::{Mode, Problem};

/// Another field manager's value that we wrote over.
#[derive(Debug, PartialEq)]
pub struct Overwritten {
    manager: String,
    replicas: u32,
    /// Our write has been seen, so if the value is there again it was put back.
    landed: bool,
}

/// The number to write, and the finding for `ReplicasOwned`.
pub fn settle(ledger: &mut Ledger, target: Option<&Size>, memory: &mut Memory) -> (Option<u32>, Finding) {
    let Observation { spec, status, revision, deleted, replicas_manager, .. } = *ledger.observation;
    if ledger.observation.rival.is_some() && spec.replicas.is_some() {
        return (None, Finding::Unchanged);
    }
    // The API server records no manager for a field that has only ever been set through `/scale`.
    let unnamed = status.desired_replicas.is_some_and(|ours| spec.replicas != Some(ours)).then_some("A user of /scale");
    let manager = replicas_manager.map(|name| format!("Field manager {name:?}")).or(unnamed.map(Into::into));
    let foreign = manager.as_deref().zip(spec.replicas).filter(|_| spec.scaling.mode == Mode::Auto);
    if let (None, Some(overwritten)) = (foreign, &mut memory.overwritten_replicas) {
        overwritten.landed = true;
    }
    let Some(target) = target.filter(|size| revision.is_some() && !deleted && spec.replicas != Some(size.pods)) else {
        return (None, Finding::Fine);
    };
    let Some((manager, replicas)) = foreign else { return (Some(target.pods), Finding::Fine) };
    let put_back = Overwritten { manager: manager.into(), replicas, landed: true };
    let known = status.condition("ReplicasOwned").is_some_and(|condition| condition.status == "False");
    if known || memory.overwritten_replicas.as_ref() == Some(&put_back) {
        let message = format!(
            "{manager} keeps setting spec.replicas to {replicas}. The pods follow the operator's size, but a disruption \
             budget reads that field. Take it out of what is applied, or set spec.scaling.mode to Manual"
        );
        return (None, Finding::Wrong(Problem::new("ReplicasContested", message)));
    }
    memory.overwritten_replicas = Some(Overwritten { landed: false, ..put_back });
    if ledger.size() == target.pods && status.desired_replicas == Some(target.pods) {
        let fix = "To choose the number yourself, set spec.scaling.mode to Manual";
        let message = format!("Set replicas from {replicas} back to {}: {}. {fix}", target.pods, target.reason);
        ledger.note(Reason::ReplicasReset, message);
    }
    (Some(target.pods), Finding::Fine)
}
