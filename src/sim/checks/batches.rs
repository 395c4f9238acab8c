//! Guarantee 4: a batch starts only when the group is settled, by a snapshot newer than the last action. Once a holder
//! has exited, go waits for nothing, but for a Recreate or a reset of the offsets. A batch is no larger than `batchSize`, and none starts while `paused`.

use super::decision::{Decision, StopReason, counted};
use super::record::{Judgement, require};
use crate::{
    api::{IdState, Identity, Phase, Seat},
    sim::cluster::pod::{Pod, PodId},
};

pub fn judge(decision: &Decision) -> Judgement {
    let world = decision.world;
    let stopped =
        decision.stops.iter().filter(|(_, reason)| matches!(reason, StopReason::Rollout(_))).map(|(id, _)| *id);
    let stopped = stopped.filter(|id| !decision.has_failed(*id));
    let opened = decision.plan.seats.iter().filter(|seat| decision.is_new(seat)).filter_map(|seat| seat.replaces);
    let surged = opened.filter_map(|old| world.cluster.present().find(|(_, pod)| pod.seat == old));
    let surged = surged.filter(|(id, _)| world.is_working(*id) && !world.is_recreating()).map(|(id, _)| id);
    judge_pause(decision)?;
    let first = stopped.chain(surged).next();
    if first.is_some() {
        judge_size(decision)?;
    }
    // The user may force a rollout, which turns these waits off.
    if let Some(id) = first
        && !decision.resource.is_forced()
    {
        let (name, snapshot) = (&decision.pod(id).name, world.fresh_snapshot());
        let is_new = snapshot.is_some_and(|taken| taken.started > world.checks.last_action);
        require!(is_new, SettledBatches, "{name} is rolled with no snapshot since the last action");
        require!(snapshot.is_some_and(|taken| taken.was_settled), SettledBatches, "{name} is rolled in a rebalance");
    }
    let stays_empty = world.is_recreating() || decision.plan.reset.is_some();
    for (id, seen) in world.operator.cache.objects() {
        let waits = seen.is_present()
            && seen.go.is_none()
            && seen.status.gate.ready
            && seen.status.consumer.running_since.is_some();
        if waits && !decision.resource.deleted && holder_has_exited(decision, id) && !stays_empty {
            let name = &decision.pod(id).name;
            let answered = decision.says_go_to(name) || decision.is_stopped(id);
            require!(answered, SettledBatches, "{name} is left waiting after its holder has exited");
        }
    }
    Ok(())
}

fn judge_pause(decision: &Decision) -> Judgement {
    if decision.resource.spec().rollout.paused {
        let rolled = decision.stops.iter().any(|(_, reason)| !matches!(reason, StopReason::Spare | StopReason::Shrink));
        let surged = decision.plan.seats.iter().any(|seat| seat.replaces.is_some() && decision.is_new(seat));
        require!(!rolled && !surged, SettledBatches, "a pod is rolled while the rollout is paused");
    }
    Ok(())
}

/// A seat is part of the batch until its next pod has joined or, in a forced rollout, until it is replaced.
fn judge_size(decision: &Decision) -> Judgement {
    let (world, resource) = (decision.world, decision.resource);
    let seats = || counted(&decision.plan.seats);
    let is_unread = |id: PodId| {
        let seat = decision.pod(id).seat;
        let mut later = world.cluster.pods[id + 1..].iter().filter(|pod| pod.seat == seat);
        let is_followed = |pod: &Pod| pod.app.revision != resource.app.revision || !pod.clients.is_empty();
        let is_open = |it: &Seat| it.number == seat;
        !resource.is_forced() && seats().any(is_open) && !later.any(is_followed)
    };
    let earlier =
        world.checks.rolled.iter().filter(|(revision, id)| *revision == resource.app.revision && is_unread(*id));
    let stopped = decision.stops.iter().filter(|(_, reason)| *reason == StopReason::Rollout(None));
    let is_working = |old: &u32| world.cluster.present().any(|(id, pod)| pod.seat == *old && world.is_working(id));
    let opened = decision.plan.seats.iter().filter(|seat| decision.is_new(seat));
    let batch = earlier.count() + stopped.count() + opened.filter_map(|seat| seat.replaces).filter(is_working).count();
    let most = resource.spec().batch_size(seats().count() as u32) as usize;
    require!(batch <= most, SettledBatches, "a batch has {batch} seats, and batchSize allows {most}");
    Ok(())
}

/// The proof of the holder's exit has reached the operator.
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
    // So does one that has the seat now and is still starting.
    let has_seat = |pod: &Pod| pod.object.is_present() && decision.plan.seats.iter().any(|it| it.pod == pod.name);
    let is_other = |pod: &Pod| pod.name != decision.pod(successor).name;
    let has_held =
        |pod: &Pod| pod.seat == seat && (!pod.is_held_back() || is_stopping(pod) || (has_seat(pod) && is_other(pod)));
    let holders = world.cluster.pods.iter().enumerate().filter(|(_, pod)| has_held(pod));
    let last = holders.max_by_key(|(_, pod)| Identity::pod_number(&pod.name)).filter(|(id, _)| *id != successor);
    last.and_then(|(id, _)| world.operator.cache.object(id)).is_some_and(|seen| seen.status.ended)
}
