//! Guarantee 3: no partition waits for a session timeout on a process known to be dead.

use super::decision::{Decision, STARTS_WITHIN};
use super::record::{Judgement, REACTION, Wait, Waits, require};
use crate::{
    api::{Handover, IdState, Suspect},
    group::names::Protocol,
    plan::Action,
    sim::{
        cluster::pod::{Object, Pod},
        kafka::{Member, log::Partitions},
        time::{Millis, SECOND, timestamp},
        world::World,
    },
};

/// The operator may wait this long for a restart, for other pods of the same scale-down, or before it retries a
/// request.
const PATIENCE: Millis = 5 * SECOND;
const PENDING_FOR: Millis = 30 * SECOND;
const THREADS_JOIN: Millis = 10 * SECOND;
const JOINS_WITHIN: Millis = 20 * SECOND;

pub fn check(world: &World, waits: &mut Waits) -> Judgement {
    for member in world.kafka.members.iter().filter(|member| !world.kafka.clients[member.client].alive) {
        let Some(pod) = known_dead(world, member) else { continue };
        // Allowed: the operator knows nothing new while it cannot reach Kubernetes or Kafka, so that time does not
        // count.
        let able = world.operator.unhindered_since().max(world.operator.kafka_reachable_since());
        let is_static = world.kafka.settings_of(member).instance.is_some();
        let awaited = is_static
            && world.operator.cache.objects().any(|(id, seen)| {
                let next = &world.cluster.pods[id];
                next.seat == pod.seat && is_about_to_take_over(world, next, seen, pod)
            });
        let wait = match awaited {
            false if member.assigned != Partitions::NONE && !(is_static && keeps_bad_record(world, pod, member)) => {
                Wait::Removal(member.client)
            }
            true if world.kafka.protocol == Protocol::Consumer && !member.released => Wait::Release(member.client),
            _ => continue,
        };
        let in_time = waits.lasted(wait, world.now, able) <= PATIENCE + REACTION;
        require!(in_time, NoWaitOnTheDead, "{} of {} is dead, and is left in the group", member.id(), pod.name);
    }
    Ok(())
}

/// The guarantee excepts a member with a record that crashes the app, where that cannot be isolated.
fn keeps_bad_record(world: &World, pod: &Pod, member: &Member) -> bool {
    let status = &world.resource.status;
    let is_assigned = |it: &Suspect| member.assigned.overlaps(Partitions::of_name((&it.topic, it.partition)));
    status.placement.is_none()
        && status.bad_records.iter().any(|it| it.pod.as_ref() == Some(&pod.name) || it.suspects.iter().any(is_assigned))
}

/// Under KIP-848, a pod that is given the id of a killed member cannot join until that is released.
pub fn judge(decision: &Decision) -> Judgement {
    let world = decision.world;
    let (Some(taken), Protocol::Consumer) = (world.fresh_snapshot(), world.kafka.protocol) else {
        return Ok(());
    };
    for action in &decision.plan.actions {
        let seat = match action {
            Action::Go { uid, .. } => uid.parse().ok().map(|id| decision.pod(id).seat),
            Action::Create { seat, revision, .. } if world.app(revision).handover == Handover::Cold => Some(*seat),
            _ => None,
        };
        for member in world.kafka.members.iter().filter(|member| seat.is_some() && !member.released) {
            let id = member.id();
            let is_freed = |action: &Action| match action {
                Action::Release { member, .. } => member.id == id,
                Action::Remove { members, .. } => members.iter().any(|member| member.id == id),
                _ => false,
            };
            // Allowed: the operator cannot know of a member that no snapshot has shown yet.
            let blocks =
                taken.snapshot.members.iter().any(|it| it.id == id && it.instance_id.is_some() && !it.released)
                    && known_dead(world, member).is_some_and(|pod| Some(pod.seat) == seat);
            let freed = decision.plan.actions.iter().any(is_freed);
            require!(!blocks || freed, NoWaitOnTheDead, "the id of {id} is handed on, and not released");
        }
    }
    Ok(())
}

/// The member's pod, if the kubelet's report of its process's exit has reached the operator.
///
/// Allowed: if this leader first saw the member after the exit, and another process may have run on the seat since, it
/// cannot know which process the member belongs to.
fn known_dead<'a>(world: &'a World, member: &Member) -> Option<&'a Pod> {
    let id = world.cluster.pod_of(member.client)?;
    let status = world.operator.cache.object(id)?.status;
    let exited = status.consumer.last_exit.is_some_and(|exit| exit >= world.kafka.clients[member.client].ended);
    let pod = &world.cluster.pods[id];
    let shown = world.operator.source.first_shown.get(&member.serial);
    let seen_alive = shown.is_some_and(|shown| shown + pod.clock_error() <= world.kafka.clients[member.client].ended);
    let is_followed = || {
        // Go is stored before it is said, and the watch may not show whether it was.
        let has_go =
            |name: &str| world.resource.status.seats.iter().any(|it| it.pod == name && it.id == IdState::Given);
        let later = |other: &Pod| other.seat == pod.seat && (!other.is_held_back() || has_go(&other.name));
        status.consumer.running_since.is_some() || world.cluster.pods[id + 1..].iter().any(later)
    };
    // Allowed: behind NAT, the operator cannot know whose a dynamic member is. Elsewhere its address shows that, but
    // only while its pod holds a seat.
    let ended = world.kafka.clients[member.client].ended;
    let was_seated = !pod.object.collected
        && !pod.was_cut_off
        && pod.object.deadline.is_none_or(|deadline| ended <= deadline)
        && world.checks.status_lost <= pod.object.created;
    let by_address = seen_alive && was_seated && world.operator.unhindered_since() < ended;
    let is_traced = world.kafka.settings_of(member).instance.is_some()
        || (!world.cluster.nat && (!world.cluster.variant.fixed_client_id || by_address));
    (exited && is_traced && (seen_alive || !is_followed())).then_some(pod)
}

fn is_about_to_take_over(world: &World, pod: &Pod, seen: &Object, dead: &Pod) -> bool {
    // Its holder is gone, and it gets go once it has started.
    let seat_awaiting_go =
        world.resource.status.seats.iter().find(|seat| seat.pod == pod.name && seat.id != IdState::Given);
    let may_have_id =
        pod.app.handover == Handover::Cold || seen.go.is_some() || (seat_awaiting_go.is_some() && pod.app.has_gate());
    let waited = |since: Millis| world.now - since.max(world.checks.status_lost);
    let has_waited = |longest| seat_awaiting_go.is_some_and(|seat| seat.since <= timestamp(world.now - longest));
    let is_near = match (seen.status.consumer.running_since, seen.go) {
        _ if seen.shows_trouble() => false,
        // Allowed: the operator cannot know that a Pending pod will not start, so it waits this long.
        (None, None) if seat_awaiting_go.is_some() => !has_waited(PENDING_FOR),
        (None, _) => waited(seen.go.unwrap_or(seen.created)) < PENDING_FOR,
        (Some(_), None) if pod.app.has_gate() => !has_waited(STARTS_WITHIN),
        (Some(_), Some(go)) if pod.name != dead.name => waited(go) < JOINS_WITHIN,
        // Allowed: with no gate, the operator cannot tell an app that hangs from one that starts slowly.
        (Some(_), _) => !is_shown_without_id(world, pod),
    };
    // The next pod is also about to take over while the holder is stopping, unless that takes long.
    let told = if seen.status.ended || seen.gone { None } else { seen.deadline.map(|deadline| deadline - seen.grace) };
    let exit = seen.status.consumer.last_exit.unwrap_or(0).max(world.operator.unhindered_since());
    let is_stopping = told.is_some_and(|told| waited(told.max(exit)) < JOINS_WITHIN);
    may_have_id && ((seen.is_present() && is_near) || is_stopping)
}

/// The pod has joined under other ids, and has had time to start all its threads.
fn is_shown_without_id(world: &World, pod: &Pod) -> bool {
    let members = pod.clients.iter().filter(|client| !world.cluster.nat && world.kafka.clients[**client].alive);
    let serials = members.filter_map(|client| Some(world.kafka.members[world.kafka.member_of(*client)?].serial));
    serials.filter_map(|serial| world.operator.source.first_shown.get(&serial)).any(|at| world.now - at > THREADS_JOIN)
}
