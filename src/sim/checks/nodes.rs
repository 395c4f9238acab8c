//! What a drain and a lost node may cost.

use super::decision::Decision;
use super::record::{Guarantee, Judgement, REACTION, Wait, Waits, require};
use crate::sim::cluster::{GRACE, pod::Object, pod::Pod, pod::Scheduling};
use crate::sim::time::{Millis, SECOND};
use crate::sim::world::World;

/// How long a pod on a lost node must be outside the group before its seat is given up.
const GIVEN_UP_AFTER: Millis = 20 * SECOND;

pub fn judge(decision: &Decision) -> Judgement {
    let (world, objects) = (decision.world, decision.world.operator.cache.objects());
    for (id, seen) in objects.clone().filter(|(id, _)| decision.plan.holds.contains(&decision.pod(*id).name)) {
        let holder = decision.pod(id);
        let has_time = seen.deadline.is_some_and(|deadline| deadline - world.now > GRACE);
        require!(has_time, HeldForSuccessor, "{} is held in its own grace period", holder.name);
        let mut successors = objects.clone().filter(|(other, _)| decision.pod(*other).seat == holder.seat);
        // A node may yet come for one that cannot be scheduled.
        let may_start = |next: &Object| next.scheduling == Scheduling::Unschedulable || !next.shows_trouble();
        let is_followed = successors.any(|(_, next)| next.is_present() && may_start(next))
            || decision.plan.actions.iter().any(|action| action.seat() == Some(holder.seat));
        require!(is_followed, HeldForSuccessor, "{} is held with no successor on its way", holder.name);
    }
    Ok(())
}

pub fn check(world: &World, waits: &mut Waits) -> Judgement {
    let marked = || world.operator.cache.objects().filter(|(_, seen)| seen.marked.is_some() && seen.is_present());
    for (id, _) in marked() {
        let pod = &world.cluster.pods[id];
        let mut present = world.operator.cache.objects().filter(|(_, seen)| seen.is_present());
        // Allowed: while several nodes are away, the operator cannot know whether the control plane is at fault. Nor
        // can it know that a pod has left the group if it cannot tell whose the members are.
        let may_wait = world.is_untraced(pod)
            || world.cluster.variant.fixed_client_id
            || present
                .any(|(other, _)| world.cluster.pods[other].was_cut_off && world.cluster.pods[other].node != pod.node);
        let has_left = pod.clients.iter().all(|client| world.kafka.member_of(*client).is_none());
        let is_kept = world.resource.status.seats.iter().any(|seat| seat.pod == pod.name && seat.is_in_use());
        if is_kept && has_left && !may_wait && !world.resource.deleted {
            let able = world.operator.unhindered_since().max(world.operator.kafka_reachable_since());
            let in_time = waits.lasted(Wait::LostNode(id), world.now, able) <= GIVEN_UP_AFTER + 2 * REACTION;
            require!(in_time, UnknownIsNotZero, "{} is on a lost node, and is not replaced", pod.name);
        }
    }
    Ok(())
}

impl World {
    pub fn judge_drain(&mut self) {
        let Some(holder) = self.checks.drained.map(|id| &self.cluster.pods[id]) else { return };
        let can_be_held = holder.has_hook && !self.variant.blocks_calls && !self.variant.exclusive;
        let was_there = |next: &Pod| {
            next.seat == holder.seat
                && next.object.created > holder.object.created
                && next.arrived.is_some()
                && next.arrived <= holder.signalled
        };
        if can_be_held && !self.cluster.pods.iter().any(was_there) {
            let what = format!("{} was stopped before its successor had started", holder.name);
            self.checks.fail(Guarantee::HeldForSuccessor, what);
        }
    }
}
