//! Invariant 3: no partition waits for a session timeout on a process known to be dead.

use super::decision::{Decision, STARTS_WITHIN};
use super::record::{Judgement, REACTION, Wait, Waits, require};
use crate::{
    api::{Handover, IdState},
    group::names::Protocol,
    plan::Action,
    sim::{
        cluster::pod::{Object, Pod},
        kafka::{Member, log::Partitions},
        time::{Millis, SECOND, timestamp},
        world::World,
    },
};

/// For a restart, for a pod that leaves with it, or before a failed request is sent again.
const PATIENCE: Millis = 5 * SECOND;
const PENDING_FOR: Millis = 30 * SECOND;
const THREADS_JOIN: Millis = 10 * SECOND;
const JOINS_WITHIN: Millis = 20 * SECOND;

pub fn check(world: &World, waits: &mut Waits) -> Judgement {
    for member in world.kafka.members.iter().filter(|member| !world.kafka.clients[member.client].alive) {
        let Some(pod) = known_dead(world, member) else { continue };
        // Allowed: the time runs only while the operator reaches both Kubernetes and Kafka.
        let able = world.operator.unhindered_since().max(world.operator.kafka_reachable_since());
        let is_static = world.kafka.settings_of(member).instance.is_some();
        let awaited = is_static
            && world.operator.cache.objects().any(|(id, heard)| {
                let next = &world.cluster.pods[id];
                next.seat == pod.seat && is_about_to_take_over(world, next, heard, pod)
            });
        let wait = match awaited {
            false if member.assigned != Partitions::NONE => Wait::Removal(member.client),
            true if world.kafka.protocol == Protocol::Consumer && !member.released => Wait::Release(member.client),
            _ => continue,
        };
        let in_time = waits.lasted(wait, world.now, able) <= PATIENCE + REACTION;
        require!(in_time, NoWaitOnTheDead, "{} of {} is dead, and is left in the group", member.id(), pod.name);
    }
    Ok(())
}

/// Under KIP-848, a pod that is given the id of a killed member cannot join until that is released.
pub fn judge(decision: &Decision) -> Judgement {
    let world = decision.world;
    let Some(taken) = world.fresh_snapshot().filter(|_| world.kafka.protocol == Protocol::Consumer) else {
        return Ok(());
    };
    for action in &decision.plan.actions {
        let seat = match action {
            Action::Go { uid, .. } => uid.parse().ok().map(|id| decision.pod(id).seat),
            Action::Create { seat, revision, .. } => {
                Some(*seat).filter(|_| world.app(revision).handover == Handover::Cold)
            }
            _ => None,
        };
        for member in world.kafka.members.iter().filter(|member| seat.is_some() && !member.released) {
            let id = member.id();
            let is_freed = |action: &Action| match action {
                Action::Release { member, .. } => member.id == id,
                Action::Remove { members, .. } => members.iter().any(|member| member.id == id),
                _ => false,
            };
            // Allowed: a member that no snapshot has shown yet.
            let blocks =
                taken.snapshot.members.iter().any(|it| it.id == id && it.instance_id.is_some() && !it.released)
                    && known_dead(world, member).is_some_and(|pod| Some(pod.seat) == seat);
            let freed = decision.plan.actions.iter().any(is_freed);
            require!(!blocks || freed, NoWaitOnTheDead, "the id of {id} is handed on, and not released");
        }
    }
    Ok(())
}

/// Its pod, if the kubelet's word of that process's end has reached the operator. Allowed: a member that this leader
/// first saw after the exit may be a later process's, once another can have run on the seat.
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
    // Allowed: behind NAT, nothing says whose a dynamic member is. An address says so only while its pod holds a seat.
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

fn is_about_to_take_over(world: &World, pod: &Pod, heard: &Object, dead: &Pod) -> bool {
    // Its holder is gone, and it gets go once it has started.
    let is_heir = world.resource.status.seats.iter().find(|seat| seat.pod == pod.name && seat.id != IdState::Given);
    let may_have_id =
        pod.app.handover == Handover::Cold || heard.go.is_some() || (is_heir.is_some() && pod.app.has_gate());
    let waited = |since: Millis| world.now - since.max(world.checks.status_lost);
    let has_waited = |longest| is_heir.is_some_and(|seat| seat.since <= timestamp(world.now - longest));
    let is_near = match (heard.status.consumer.running_since, heard.go) {
        _ if heard.shows_trouble() => false,
        // Allowed: until then, a Pending pod is taken to be starting.
        (None, None) if is_heir.is_some() => !has_waited(PENDING_FOR),
        (None, _) => waited(heard.go.unwrap_or(heard.created)) < PENDING_FOR,
        (Some(_), None) if pod.app.has_gate() => !has_waited(STARTS_WITHIN),
        (Some(_), Some(go)) if pod.name != dead.name => waited(go) < JOINS_WITHIN,
        // Allowed: with no gate to wait at, an app that hangs cannot be told from one that starts slowly.
        (Some(_), _) => !is_shown_without_id(world, pod),
    };
    // Allowed: a holder that is being stopped keeps its partitions for the next, if its pod soon follows its consumer.
    let told = heard.deadline.filter(|_| !heard.status.ended && !heard.gone).map(|deadline| deadline - heard.grace);
    let exit = heard.status.consumer.last_exit.unwrap_or(0).max(world.operator.unhindered_since());
    let is_stopping = told.is_some_and(|told| waited(told.max(exit)) < JOINS_WITHIN);
    may_have_id && ((heard.is_present() && is_near) || is_stopping)
}

/// It has joined, and has had the time to bring all its threads.
fn is_shown_without_id(world: &World, pod: &Pod) -> bool {
    let members = pod.clients.iter().filter(|client| !world.cluster.nat && world.kafka.clients[**client].alive);
    let serials = members.filter_map(|client| Some(world.kafka.members[world.kafka.member_of(*client)?].serial));
    serials.filter_map(|serial| world.operator.source.first_shown.get(&serial)).any(|at| world.now - at > THREADS_JOIN)
}
