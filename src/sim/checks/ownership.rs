//! Invariant 7: it removes only its own members, and of the spec it writes only a `replicas` that is its to write.
//! An [`Action`] has no way to create a topic or add a finalizer, and only a group that may sleep gets a commit.

use super::record::{Judgement, require};
use crate::sim::cluster::sidecar::LONGEST_HOLD;
use crate::sim::time::{Millis, SECOND};
use crate::{
    api::{Mode, Phase, Seat},
    plan::Action,
    sim::world::World,
};

/// A kubelet has this long after the grace period to report the exit.
const SILENCE: Millis = 30 * SECOND;

pub fn check_action(world: &World, action: &Action) -> Judgement {
    let named = match action {
        Action::Release { member, .. } => std::slice::from_ref(member),
        Action::Remove { members, .. } => members,
        _ => return Ok(()),
    };
    for member in world.kafka.members.iter().filter(|member| named.iter().any(|named| named.id == member.id())) {
        let pod = world.cluster.pod_of(member.client).map(|id| &world.cluster.pods[id]);
        require!(pod.is_some(), OnlyItsOwn, "{} is a stranger, and is removed", member.id());
        // Allowed: a pod that is given up for lost may live, and so may one that the API server still shows as down.
        let unknowable = pod.is_some_and(|pod| {
            let (object, shown) = (pod.object, pod.object.status.consumer);
            let is_given_up = |seat: &Seat| seat.pod == pod.name && seat.phase == Phase::Lost;
            // The hold's share of the grace period is all that is left.
            let has_overstayed =
                pod.has_hook && object.deadline.is_some_and(|it| it - LONGEST_HOLD <= world.now + SECOND);
            let is_lost = ((pod.was_cut_off || has_overstayed) && world.resource.status.seats.iter().any(is_given_up))
                || object.gone
                || object.deadline.is_some_and(|deadline| deadline + SILENCE <= world.now);
            is_lost || (shown.running_since.is_none() && shown.restarts != pod.actual.consumer.restarts)
        });
        let is_dead = !world.kafka.clients[member.client].alive;
        require!(is_dead || unknowable, OnlyItsOwn, "{} is alive, and is removed", member.id());
    }
    Ok(())
}

pub fn check_replicas_write(world: &World) -> Judgement {
    let spec = world.resource.spec();
    require!(
        spec.scaling.mode == Mode::Auto || spec.replicas.is_none(),
        OnlyItsOwn,
        "it overwrites the user's replicas"
    );
    Ok(())
}
