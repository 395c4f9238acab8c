//! What to do next, as a pure function of an observation, a memory and the time.
//!
//! A *seat* is one identity in the group, held by one pod at a time. Sizing chooses a number; the other steps make
//! the seats match that number and the template. The controller stores the seats, conditional on the resource's
//! version, before it takes any of the plan's actions. `docs/architecture.md` lists the guarantees that follow.

mod action;
mod census;
mod commits;
mod dead_members;
mod diagnosis;
mod findings;
mod gates;
mod holders;
mod ledger;
mod memory;
mod observation;
mod orphans;
mod proof;
mod rebuild;
mod recreate;
mod replicas;
mod report;
mod resize;
mod rollout;
mod shape;
mod sighting;
mod sizing;
mod strays;
#[cfg(test)]
mod tests;
mod unassigned;
mod view;
mod words;
mod workload;

use jiff::Timestamp;

pub use self::{
    action::{Action, Note, Reason, Witness},
    memory::{Memory, Refusal},
    observation::{AdditionalGroup, Fallback, Gate, Life, Observation, Pod, Workload, passed},
    rebuild::good_revision,
    report::{COMMITS_KEPT, FROZEN, Finding, Report, is_pause},
    view::view,
    words::{count, some_of},
    workload::Rescale,
};
use self::{
    census::Census,
    ledger::Ledger,
    shape::Shape,
    sizing::{Advice, Size},
};
use crate::api::{Rebalance, Recommendation, Seat};

pub struct Plan {
    pub advice: Advice,
    /// To write through `/scale`, before anything else.
    pub set_replicas: Option<u32>,
    /// To write to `workloadRef`, once the status is stored.
    pub rescale: Option<Rescale>,
    pub shape: Shape,
    pub seats: Vec<Seat>,
    pub next_seat: u32,
    pub good_revision: Option<String>,
    /// In order.
    pub actions: Vec<Action>,
    pub notes: Vec<Note>,
    pub report: Report,
    pub rebalances: Vec<Rebalance>,
    pub recommendations: Vec<Recommendation>,
    pub restart_seconds: Option<u32>,
}

pub fn plan(observation: &Observation, memory: &mut Memory, now: Timestamp) -> Plan {
    let contested = memory.workload_writes.rival(observation, now);
    let rival = observation.freeze.or(observation.rival).or(contested.as_ref());
    let observation = &Observation { rival, ..*observation };
    let mut ledger = rebuild::load(observation, now);
    let census = Census::take(&ledger, memory);
    holders::recall_the_dead(&mut ledger, &census, memory);
    let shape = Shape::learn(&ledger, &census, memory);
    memory.diagnosis.observe(&mut ledger, &census, &shape, &mut memory.sizing.meter);
    let advice = memory.sizing.advise(&ledger, &census, &shape, memory.started);
    let rescale = workload::rescale(observation, advice.size.as_ref());
    let target = sizing::target(&ledger, advice.size.as_ref(), memory.started);
    let (mut set_replicas, mut replicas_owned) = (None, Finding::Unchanged);
    if observation.freeze.is_none() {
        (set_replicas, replicas_owned) = replicas::settle(&mut ledger, target.as_ref(), memory);
        move_seats(&mut ledger, &census, &shape, target.as_ref(), memory);
    }

    let report = report::report(&ledger, &census, &shape, target.as_ref(), replicas_owned, memory);
    let resize = ledger.resized.or(rescale.as_ref().map(|rescale| rescale.step));
    memory.diagnosis.expect(&ledger, &census, &shape, resize, report.unfinished.is_none());
    memory.size.clone_from(&advice.size);
    let Ledger { seats, next_seat, good, actions, notes, .. } = ledger;
    Plan {
        advice,
        set_replicas,
        rescale,
        shape,
        seats,
        next_seat,
        good_revision: good,
        actions,
        notes,
        report,
        rebalances: memory.diagnosis.history.clone(),
        recommendations: memory.diagnosis.advice.clone(),
        restart_seconds: memory.diagnosis.restart_seconds,
    }
}

fn move_seats(ledger: &mut Ledger, census: &Census, shape: &Shape, target: Option<&Size>, memory: &mut Memory) {
    let observation = ledger.observation;
    proof::judge(ledger, census, memory);
    gates::follow_successors(ledger);
    holders::follow(ledger, census, memory);
    // Pods that would be refused are not worth asking for, but a refusal must not keep a group from shrinking.
    let can_grow = observation.refusal.is_none() || observation.fallback.is_some();
    if let Some(target) = target.filter(|size| can_grow || size.pods < ledger.size()) {
        resize::resize(ledger, census, target);
    }
    let at_size = target.is_some_and(|size| size.pods == ledger.size());
    rollout::drop_outdated_replacements(ledger);
    strays::replace(ledger, census, &mut memory.stray_turn, at_size);
    if recreate::old_pods_clash(ledger, shape) {
        recreate::recreate(ledger, census);
    } else {
        rollout::roll(ledger, census, at_size);
    }
    memory.unassigned.force_rebalance(ledger, census);
    orphans::replace(ledger, census, memory, at_size);
    dead_members::clear(ledger, census, memory);
    let old_pods_clash = recreate::old_pods_clash(ledger, shape);
    gates::say_go(ledger, census, memory, old_pods_clash);
    ledger.apply_to_pods(old_pods_clash);
    gates::remember_who_lacks_go(ledger, memory);
}
