//! Invariant 1: an id is handed on only after its holder has exited, or its relay has closed. Nothing is allowed.

use super::decision::{Decision, seat};
use super::record::{Judgement, require};
use crate::api::Phase;
use crate::sim::world::World;

pub fn check(world: &World) -> Judgement {
    let mut holders = world.cluster.pods.iter().filter(|pod| pod.may_use_id());
    while let Some(pod) = holders.next() {
        let other = holders.clone().find(|other| other.seat == pod.seat);
        require!(
            other.is_none(),
            OneHolder,
            "{} was given the id that {} may still use",
            other.unwrap().name,
            pod.name
        );
    }
    Ok(())
}

/// Nor is an id given up that no process has.
pub fn judge(decision: &Decision) -> Judgement {
    for lost in decision.plan.seats.iter().filter(|seat| seat.phase == Phase::Lost) {
        let is_news = seat(&decision.stored.seats, lost.number).is_some_and(|seat| seat.phase != Phase::Lost);
        let was_refused = is_news && decision.world.checks.refused.contains(&lost.pod);
        require!(!was_refused, OneHolder, "{} was refused, and its seat is retired", lost.pod);
    }
    Ok(())
}
