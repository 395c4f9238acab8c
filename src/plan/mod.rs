//! What to do next, as a pure function of an observation, a memory and the time.
//!
//! A *seat* is one identity in the group, held by one pod at a time. Sizing chooses a number; the other steps make
//! the seats match that number and the template. The controller stores the seats, conditional on the resource's
//! version, before it takes any of the plan's actions. `docs/architecture.md` lists the guarantees that follow.

mod action;
mod census;
mod dead_members;
mod holders;
mod ledger;
mod memory;
mod observation;
mod report;
mod resize;
mod rollout;
mod shape;
mod size;
#[cfg(test)]
mod tests;
mod words;

use jiff::Timestamp;

pub use self::{
    action::{Action, Note, Reason, Witness},
    memory::Memory,
    observation::{Life, Observation, Pod, passed},
    report::{Finding, Report},
    words::{count, some_of},
};
use self::{census::Census, ledger::Ledger, shape::Shape, size::Size};
use crate::api::Seat;

pub struct Plan {
    pub advice: Option<Size>,
    /// To write through `/scale`, before anything else.
    pub set_replicas: Option<u32>,
    pub shape: Shape,
    pub seats: Vec<Seat>,
    pub next_seat: u32,
    /// In order.
    pub actions: Vec<Action>,
    pub notes: Vec<Note>,
    pub report: Report,
}

pub fn plan(observation: &Observation, memory: &mut Memory, now: Timestamp) -> Plan {
    let mut ledger = Ledger::load(observation, now);
    let census = Census::take(&ledger, memory);
    let shape = Shape::learn(&ledger, &census, memory);
    let advice = size::advise(&ledger, &census, &shape, memory);
    let target = size::target(&ledger, advice.as_ref());
    let set_replicas = replicas_to_write(&mut ledger, target.as_ref());

    holders::follow(&mut ledger, &census, memory);
    // Pods that would be refused are not worth asking for, but a refusal must not keep a group from shrinking.
    if let Some(target) = target.as_ref().filter(|size| observation.refusal.is_none() || size.pods < ledger.size()) {
        resize::resize(&mut ledger, &census, target);
    }
    let at_size = target.as_ref().is_some_and(|size| size.pods == ledger.size());
    rollout::roll(&mut ledger, &census, memory, at_size);
    dead_members::clear(&mut ledger, &census, memory);
    ledger.apply_to_pods();

    let report = report::report(&ledger, &census, &shape, target.as_ref(), memory);
    let Ledger { seats, next_seat, actions, notes, .. } = ledger;
    Plan { advice, set_replicas, shape, seats, next_seat, actions, notes, report }
}

fn replicas_to_write(ledger: &mut Ledger, target: Option<&Size>) -> Option<u32> {
    let Observation { spec, status, revision, deleted, .. } = ledger.observation;
    let target = target.filter(|size| revision.is_some() && !deleted && spec.replicas != Some(size.pods))?;
    if let Some(replicas) =
        spec.replicas.filter(|_| ledger.size() == target.pods && status.desired_replicas == Some(target.pods))
    {
        let fix = "To choose the number yourself, set spec.scaling.mode to Manual";
        ledger.note(
            Reason::ReplicasReset,
            format!("Set replicas from {replicas} back to {}: {}. {fix}", target.pods, target.reason),
        );
    }
    Some(target.pods)
}
