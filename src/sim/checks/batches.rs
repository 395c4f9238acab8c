//! Invariant 4: a batch starts only when the group is settled, by a reading newer than the last action. Once a holder
//! has exited, go waits for nothing.

use super::{
    Judgement,
    decision::{Decision, Ground},
    require,
};
use crate::{
    api::{IdState, Phase},
    sim::cluster::pod::{Pod, PodId},
};

pub fn judge(decision: &Decision) -> Judgement {
    let world = decision.world;
    let stopped = decision.stops.iter().filter(|(_, ground)| matches!(ground, Ground::Rollout(_))).map(|(id, _)| *id);
    let opened = decision.plan.seats.iter().filter(|seat| decision.is_new(seat)).filter_map(|seat| seat.replaces);
    let surged = opened.filter_map(|old| world.cluster.present().find(|(_, pod)| pod.seat == old));
    let surged = surged.filter(|(id, _)| world.is_at_work(*id) && !world.is_recreating()).map(|(id, _)| id);
    // Allowed: the user may force a rollout.
    if let Some(id) = stopped.chain(surged).next().filter(|_| !decision.resource.forced) {
        let (name, reading) = (&decision.pod(id).name, world.fresh_reading());
        let is_new = reading.is_some_and(|taken| taken.started > world.checks.last_action);
        require!(is_new, SettledBatches, "{name} is rolled with no reading since the last action");
        require!(reading.is_some_and(|taken| taken.was_settled), SettledBatches, "{name} is rolled in a rebalance");
    }
    for (id, heard) in world.operator.cache.objects() {
        let waits = heard.is_present() && heard.go.is_none() && heard.status.gate.ready;
        if waits && !decision.resource.deleted && holder_has_exited(decision, id) && !world.is_recreating() {
            let name = &decision.pod(id).name;
            let answered = decision.says_go_to(name) || decision.is_stopped(id);
            require!(answered, SettledBatches, "{name} is left waiting after its holder has exited");
        }
    }
    Ok(())
}

/// The proof of that has reached the operator.
fn holder_has_exited(decision: &Decision, successor: PodId) -> bool {
    let (world, seat) = (decision.world, decision.pod(successor).seat);
    // A pod that held the seat counts even with no go, which may have been on its way.
    let is_stopping = |pod: &Pod| {
        decision
            .stored
            .seats
            .iter()
            .any(|it| it.pod == pod.name && it.phase == Phase::Terminating && it.id != IdState::Unused)
    };
    let has_held = |pod: &Pod| pod.seat == seat && (!pod.is_held_back() || is_stopping(pod));
    let mut holders = world.cluster.pods.iter().enumerate().filter(|(_, pod)| has_held(pod));
    let last = holders.next_back().filter(|(id, _)| *id != successor);
    last.and_then(|(id, _)| world.operator.cache.object(id)).is_some_and(|heard| heard.status.ended)
}
