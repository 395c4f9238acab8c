//! Guarantee 9: a new template proves itself on one seat. Until then, new and replaced seats get the last stable one.

use super::decision::{Decision, STARTS_WITHIN, StopReason};
use super::record::{Judgement, require};
use crate::{
    plan::Action,
    sim::{
        app::{App, Flaw},
        cluster::pod::{Pod, PodId},
        kafka::log::Partitions,
        world::World,
    },
};

pub fn judge(decision: &Decision) -> Judgement {
    let (world, app) = (decision.world, &decision.resource.app);
    // Allowed: once status is lost, the operator cannot know which revision was the stable one. A forced rollout has no
    // canary.
    let Some(stable) = &decision.stored.good_revision else {
        return Ok(());
    };
    if decision.resource.is_forced() {
        return Ok(());
    }
    match &decision.plan.stable_revision {
        // A rollback goes back to the revision that was stable before, which needs no second proof.
        Some(next) if next != stable && goes_back_to(decision, next) => {}
        Some(next) if next != stable => {
            let mut pods = world.cluster.pods.iter().filter(|pod| pod.app.revision == *next);
            let proved = pods.any(|pod| has_proved(world, pod, world.app(stable)));
            require!(
                proved || world.count_misleads(),
                CanaryFirst,
                "{next} is taken for stable, and has not proved itself"
            );
        }
        Some(_) if decision.plan.rollout.as_ref().is_some_and(|rollout| rollout.all_at_once) => {
            let was_so = decision.stored.rollout.as_ref().is_some_and(|rollout| rollout.all_at_once);
            let has_no_seats = decision.stored.seats.is_empty() || decision.plan.seats.is_empty();
            let is_due = was_so || has_no_seats || decision.is_recreating();
            require!(is_due, CanaryFirst, "all pods are to get {} at once, while stable ones run", app.revision);
        }
        Some(_) if *stable != app.revision => return judge_canary(decision, stable),
        Some(_) => {}
        None => require!(false, CanaryFirst, "the stable revision is forgotten"),
    }
    Ok(())
}

fn goes_back_to(decision: &Decision, revision: &str) -> bool {
    let watched = decision.stored.rollout.as_ref().and_then(|rollout| rollout.analysis.as_ref());
    watched.is_some_and(|analysis| analysis.previous_revision == revision)
}

/// A pod proves its revision by joining and committing. It need not commit if it has nothing to read, or if the stable
/// revision did not either.
///
/// Allowed: the operator cannot know that the app is meant to use its id or read a topic, unless a working old pod
/// does.
fn has_proved(world: &World, pod: &Pod, stable: &App) -> bool {
    let clients = || pod.clients.iter().map(|client| &world.kafka.clients[*client]);
    let is_idle = world.kafka.log.is_empty() || stable.flaw == Some(Flaw::NoProgress);
    let has_none_now = |client: &usize| {
        world.kafka.member_of(*client).is_some_and(|member| world.kafka.members[member].assigned == Partitions::NONE)
    };
    let has_no_partition =
        clients().any(|client| client.ever_owned == Partitions::NONE) || pod.clients.iter().any(has_none_now);
    let is_old = |(id, old): &(PodId, &Pod)| {
        old.app.revision != pod.app.revision && world.is_working(*id) && !world.checks.stopped.contains(id)
    };
    let old = || world.cluster.present().filter(is_old).map(|(_, old)| &old.app);
    let uses_id = pod.app.is_static() || !pod.app.is_given_id() || !old().any(|old| old.is_static());
    let missed = Partitions::of_topics(pod.app.topics) - pod.app.subscription();
    // Allowed: behind NAT, the operator cannot know which pod a dynamic member's subscription belongs to.
    let is_shown = |old: &App| !world.cluster.nat || (old.is_static() && pod.app.is_static());
    clients().any(|client| client.has_joined)
        && uses_id
        && !old().any(|old| missed.overlaps(old.subscription()) && is_shown(old))
        && (is_idle || has_no_partition || clients().any(|client| client.has_committed))
}

fn judge_canary(decision: &Decision, stable: &str) -> Judgement {
    let (world, untried) = (decision.world, &decision.resource.app.revision);
    let kept = || world.operator.cache.objects().filter(|(id, seen)| seen.is_present() && !decision.is_stopped(*id));
    let canaries = || kept().map(|(id, _)| decision.pod(id)).filter(|pod| pod.app.revision == *untried);
    // A seat whose pod is down has nothing to lose, so it gets the new revision too.
    let down =
        world.checks.failed.iter().filter(|(revision, _)| revision == untried).count() + newly_failed(world).count();
    for (id, reason) in &decision.stops {
        if let StopReason::Rollout(replacement) = reason {
            let pod = decision.pod(*id);
            let elsewhere = |other: &&Pod| other.seat != replacement.unwrap_or(pod.seat);
            let other =
                canaries().filter(elsewhere).filter(|other| !other.is_held_back()).nth(replacement.map_or(0, |_| down));
            let spreads = pod.app.revision == stable && other.is_some();
            require!(!spreads, CanaryFirst, "{} is rolled while {} is the canary", pod.name, other.unwrap().name);
        }
    }
    // A successor that waits at its gate reads nothing, so it is no canary.
    let waits_for_id = decision.resource.app.reaches_its_gate();
    let successors = || decision.plan.seats.iter().filter_map(|seat| seat.successor.as_ref());
    let may_wait = |name: &str| waits_for_id && successors().any(|successor| successor.pod == name);
    let made = decision.plan.actions.iter().filter_map(|action| match action {
        Action::Create { seat, revision, pod } if revision == untried && !may_wait(pod) => Some(*seat),
        _ => None,
    });
    if made.clone().next().is_none() || world.is_recreating() {
        return Ok(());
    }
    let mut seats: Vec<u32> = canaries().filter(|pod| !may_wait(&pod.name)).map(|pod| pod.seat).chain(made).collect();
    // After an undo, the seats that never left the revision are not canaries.
    let earlier = &world.cluster.pods[..world.checks.stable_since.1];
    seats.retain(|seat| !earlier.iter().any(|pod| pod.seat == *seat && pod.app.revision == *untried));
    seats.sort_unstable();
    seats.dedup();
    require!(seats.len() <= 1 + down, CanaryFirst, "seats {seats:?} all get {untried}, which has not proved itself");
    Ok(())
}

pub fn newly_failed(world: &World) -> impl Iterator<Item = PodId> {
    let resource = &world.operator.resource;
    let is_unproved = resource.status.good_revision.as_ref() != Some(&resource.app.revision);
    let down = world.operator.cache.objects().filter(move |(id, seen)| {
        let is_outdated = || world.cluster.pods[*id].app.revision != resource.app.revision;
        let was_stable = || resource.status.good_revision.as_ref() == Some(&world.cluster.pods[*id].app.revision);
        let is_late = || world.now - seen.created > STARTS_WITHIN || !was_stable();
        is_unproved
            && seen.is_present()
            && !world.checks.failed.iter().any(|(revision, known)| *revision == resource.app.revision && known == id)
            && is_outdated()
            && (seen.shows_trouble() || (is_late() && !world.is_working(*id)))
    });
    down.map(|(id, _)| id)
}
