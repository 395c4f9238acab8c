//! Guarantee 5: a resize is one step.
//! Guarantee 6: with missing or stale data it never shrinks, and it still replaces lost pods.

use super::decision::{Decision, counted, seat};
use super::record::{Judgement, REACTION, Step, Wait, Waits, require};
use crate::{
    api::{Mode, Phase},
    plan::Action,
    sim::{
        app::Flaw,
        cluster::pod::{Object, PodId},
        time::{Millis, SECOND},
        world::World,
    },
};

/// How long the first new pod waits at its gate for the others.
const SLOW_ARRIVAL: Millis = 20 * SECOND;
/// How long the first pod to exit waits for the others.
const SLOW_EXIT: Millis = 5 * SECOND;
/// How long a resize waits for a batch. One handover can pass through two phases that each take this long.
const STUCK_BATCH: Millis = 2 * 60 * SECOND;
/// The least time between two attempts to make a seat's pod.
const RETRY: Millis = 10 * SECOND;

pub fn step(decision: &Decision) -> Option<Step> {
    let (before, after) = (&decision.stored.seats, &decision.plan.seats);
    let opened = counted(after).filter(|seat| decision.is_new(seat));
    let retired = counted(before).filter(|old| seat(after, old.number).is_none_or(|seat| seat.is_retired()));
    match counted(after).count().cmp(&counted(before).count()) {
        std::cmp::Ordering::Equal => None,
        std::cmp::Ordering::Greater => Some(Step::Grew(opened.map(|seat| seat.pod.clone()).collect())),
        std::cmp::Ordering::Less => Some(Step::Shrank(retired.map(|seat| seat.pod.clone()).collect())),
    }
}

pub fn judge(decision: &Decision) -> Judgement {
    let (world, spec) = (decision.world, decision.resource.spec());
    if let Some(fewer) = decision.plan.set_replicas.filter(|pods| Some(*pods) < spec.replicas) {
        // The decision to scale down needs data. The pods may be stopped later, when Kafka cannot be read.
        let is_known = world.fresh_snapshot().is_some_and(|taken| taken.is_whole);
        require!(is_known, UnknownIsNotZero, "it shrinks to {fewer} with no whole and fresh snapshot");
    }
    if let Some(step) = step(decision)
        && !decision.resource.deleted
    {
        judge_step(decision, &step)?;
    }
    decision.plan.actions.iter().try_for_each(|action| match action {
        Action::Go { pod, .. } => judge_go(decision, pod),
        Action::Remove { members, .. } => {
            judge_removal(decision, &members.iter().map(|it| &*it.id).collect::<Vec<_>>())
        }
        _ => Ok(()),
    })
}

fn judge_step(decision: &Decision, step: &Step) -> Judgement {
    let (world, size) = (decision.world, counted(&decision.plan.seats).count());
    let wanted = decision.plan.set_replicas.or(decision.resource.spec().replicas);
    // Seats that are only rebuilt from their pods are no resize.
    let (Step::Grew(pods) | Step::Shrank(pods)) = step;
    // Nor are those that only take the place of rebuilt ones.
    let replaced = decision.plan.seats.iter().filter(|seat| seat.is_retired() && decision.stored.seats.is_empty());
    require!(
        pods.len() <= replaced.count() || Some(size as u32) == wanted,
        OneStepResize,
        "it goes to {size} pods, not {wanted:?}"
    );
    match step {
        Step::Grew(pods) => {
            let (before, made) = (counted(&decision.stored.seats), pods.iter().filter(|it| decision.creates(it)));
            let rebuilt = counted(&decision.plan.seats).filter(|seat| !decision.is_new(seat)).count();
            let all_start = before.count().max(rebuilt) + made.count() >= size || decision.is_recreating();
            require!(all_start, OneStepResize, "of {pods:?}, only some are made");
        }
        Step::Shrank(pods) => {
            for (id, _) in seen_pods(world, pods).filter(|(_, seen)| seen.is_present()) {
                require!(decision.is_stopped(id), OneStepResize, "of {pods:?}, only some are stopped");
            }
        }
    }
    Ok(())
}

/// Allowed: the operator cannot know whether a pod will ever start if it is failing or is later than [`SLOW_ARRIVAL`],
/// so the others do not wait for it.
fn judge_go(decision: &Decision, pod: &String) -> Judgement {
    let world = decision.world;
    for step in &world.checks.resizes {
        let Step::Grew(pods) = step else { continue };
        let gated = || seen_pods(world, pods).filter(|(id, _)| decision.pod(*id).app.has_gate());
        // Pods of an earlier resize that still wait have waited longer.
        let waiting = world.cluster.present().filter(|(_, pod)| pod.is_held_back() && decision.says_go_to(&pod.name));
        let all = gated().map(|(id, _)| id).chain(waiting.map(|(id, _)| id));
        let first = all.filter_map(|id| decision.pod(id).arrived).min();
        let is_patient = first.is_none_or(|first| world.now - first < SLOW_ARRIVAL);
        if pods.contains(pod) && is_patient && gated().all(|(id, _)| decision.pod(id).object.go.is_none()) {
            for (id, _) in gated().filter(|(_, seen)| seen.is_present() && !seen.shows_trouble()) {
                let other = decision.pod(id);
                let together = decision.says_go_to(&other.name) || decision.is_stopped(id) || world.is_recreating();
                require!(together, OneStepResize, "{pod} gets go without {}", other.name);
            }
        }
    }
    Ok(())
}

/// Allowed: the operator cannot know when a pod will exit if it is lost or is later than [`SLOW_EXIT`], so the others
/// are removed without it.
fn judge_removal(decision: &Decision, removed: &[&str]) -> Judgement {
    let world = decision.world;
    let shown = |id: PodId| {
        let members = decision.pod(id).clients.iter().filter_map(|client| world.kafka.member_of(*client));
        let ids = members.map(|member| world.kafka.members[member].id());
        ids.filter(|id| {
            world.fresh_snapshot().is_some_and(|it| it.snapshot.members.iter().any(|shown| shown.id == *id))
        })
    };
    for step in &world.checks.resizes {
        let Step::Shrank(pods) = step else { continue };
        let leaving = || {
            seen_pods(world, pods)
                .filter(|(_, seen)| !seen.collected && seen.deadline.is_none_or(|deadline| deadline >= world.now))
                .filter(|(id, seen)| (seen.status.ended || !seen.gone) && decision.pod(*id).app.is_static())
        };
        let is_removed = |id: &String| removed.contains(&id.as_str());
        let closed = |id: PodId| world.operator.cache.closed(id);
        let has_left =
            |id: PodId, seen: &Object| (seen.status.ended || closed(id).is_some()) && !decision.pod(id).is_held_back();
        // A new leader knows of an earlier exit from status alone.
        let known = |id: PodId| (id, world.operator.cache.object(id).unwrap_or(&decision.pod(id).object));
        let objects = (0..world.cluster.pods.len()).map(known);
        let exits = objects.filter(|(id, seen)| has_left(*id, seen) && is_retired(decision, *id));
        let first =
            exits.filter_map(|(id, seen)| closed(id).or(seen.status.consumer.last_exit).or(Some(seen.created))).min();
        let is_patient = first.is_some_and(|first| world.now - first < SLOW_EXIT);
        if is_patient && leaving().any(|(id, _)| shown(id).any(|id| is_removed(&id))) {
            let left_out = leaving().flat_map(|(id, _)| shown(id)).find(|id| !is_removed(id));
            require!(left_out.is_none(), OneStepResize, "{removed:?} are removed without {left_out:?}");
        }
    }
    Ok(())
}

fn is_retired(decision: &Decision, id: PodId) -> bool {
    // The exit of a lost seat's pod has not reached the operator.
    seat(&decision.plan.seats, decision.pod(id).seat).is_some_and(|seat| seat.is_retired() && seat.phase != Phase::Lost)
}

fn seen_pods<'a>(world: &'a World, pods: &'a [String]) -> impl Iterator<Item = (PodId, &'a Object)> {
    world.operator.cache.objects().filter(|(id, _)| pods.contains(&world.cluster.pods[*id].name))
}

/// Resizes and replacements must happen in time, even while Kafka cannot be read.
pub fn check(world: &World, waits: &mut Waits) -> Judgement {
    let (now, able, resource) = (world.now, world.operator.unhindered_since(), &world.resource);
    if resource.deleted {
        return Ok(());
    }
    // No pod can be made if the API server refuses the template and there is no other revision to use.
    let has_no_template = || resource.is_forced() || resource.status.good_revision.is_none();
    if resource.app.flaw == Some(Flaw::Refused) && has_no_template() {
        return Ok(());
    }
    let able = able.max(world.cluster.obstacle.1);
    let size = counted(&resource.status.seats).count();
    let asked =
        resource.spec().replicas.filter(|pods| resource.spec().scaling.mode == Mode::Manual && *pods as usize != size);
    if let Some(pods) = asked {
        let in_time = waits.lasted(Wait::Resize(pods), now, able) <= STUCK_BATCH + REACTION;
        require!(in_time, OneStepResize, "it stays at {size} pods, not {pods}");
    }
    let mut existing = 0;
    for (id, pod) in world.cluster.pods.iter().enumerate().filter(|(_, pod)| !pod.object.gone) {
        existing += usize::from(!pod.object.status.ended);
        let waits_for_go = pod.object.is_present()
            && pod.is_held_back()
            && pod.object.status.gate.ready
            && pod.object.status.consumer.running_since.is_some();
        let holds_seat = || resource.status.seats.iter().any(|seat| seat.pod == pod.name);
        if waits_for_go && holds_seat() && !world.is_recreating() && resource.status.reset.is_none() {
            let in_time = waits.lasted(Wait::Go(id), now, able) <= SLOW_ARRIVAL + REACTION;
            require!(in_time, OneStepResize, "{} is left waiting for other new pods", pod.name);
        }
    }
    if existing < size && !world.is_recreating() {
        let in_time = waits.lasted(Wait::Replacement, now, able) <= RETRY + REACTION;
        require!(in_time, UnknownIsNotZero, "{size} seats are left with {existing} pods");
    }
    Ok(())
}
