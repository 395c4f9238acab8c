//! Guarantee 1: an id is handed on only after its holder has exited, or its relay has closed. It has no exemption.
//!
//! Guarantee 7: it removes only its own members, and of the spec it writes only a `replicas` that is its to write.
//! An [`Action`] has no way to create a topic or add a finalizer, and only a group that may sleep gets a commit.
//!
//! Guarantee 10: whatever is placed, a partition has one owner, or is on its way from one to the next. Only a
//! partition that is isolated for a bad record may have none.

use super::decision::{Decision, seat};
use super::record::{Judgement, require};
use crate::sim::cluster::sidecar::LONGEST_HOLD;
use crate::sim::kafka::log::Partitions;
use crate::sim::time::{Millis, SECOND};
use crate::{
    api::{Mode, Phase, Seat},
    plan::Action,
    sim::world::World,
};

/// A kubelet has this long after the grace period to report the exit.
const SILENCE: Millis = 30 * SECOND;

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
    check_partitions(world)
}

fn check_partitions(world: &World) -> Judgement {
    let (kafka, mut taken) = (&world.kafka, Partitions::NONE);
    for member in &kafka.members {
        let own = member.assigned | kafka.clients[member.client].owned;
        require!(!taken.overlaps(own), OneOwner, "{:?} have two owners", Vec::from_iter((taken & own).named()));
        taken = taken | own;
    }
    require!(
        kafka.left_out == Partitions::NONE,
        OneOwner,
        "{:?} have no owner",
        Vec::from_iter(kafka.left_out.named())
    );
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

pub fn check_action(world: &World, action: &Action) -> Judgement {
    let named = match action {
        Action::Release { member, .. } => std::slice::from_ref(member),
        Action::Remove { members, .. } => members,
        _ => return Ok(()),
    };
    for member in world.kafka.members.iter().filter(|member| named.iter().any(|named| named.id == member.id())) {
        let pod = world.cluster.pod_of(member.client).map(|id| &world.cluster.pods[id]);
        require!(pod.is_some(), OnlyItsOwn, "{} is a stranger, and is removed", member.id());
        // Allowed: the operator cannot know that a pod on a lost node still runs, nor that a container has restarted
        // while the API server still shows it as down.
        let unknowable = pod.is_some_and(|pod| {
            let (object, shown) = (pod.object, pod.object.status.consumer);
            let is_given_up = |seat: &Seat| seat.pod == pod.name && seat.phase == Phase::Lost;
            // The hold's share of the grace period is all that is left.
            let has_overstayed =
                pod.has_hook && object.deadline.is_some_and(|it| it - LONGEST_HOLD <= world.now + SECOND);
            let is_lost = ((pod.was_cut_off || pod.was_out_of_reach || has_overstayed)
                && world.resource.status.seats.iter().any(is_given_up))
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
