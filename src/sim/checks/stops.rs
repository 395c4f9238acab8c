//! Guarantee 2: with Warm and Surge, a holder is stopped for a rollout only once its successor is there.
//! Guarantee 8: a pod that is at work on the present revision is not restarted, whatever befalls the operator.

use super::decision::{Decision, StopReason};
use super::record::{Judgement, REACTION, require};
use crate::{
    api::Handover,
    sim::app::Flaw,
    sim::cluster::pod::{Pod, PodId},
    sim::time::{Millis, SECOND},
};

const ASKED_EVERY: Millis = 10 * SECOND;

pub fn judge(decision: &Decision) -> Judgement {
    let app = &decision.resource.app;
    for (id, reason) in &decision.stops {
        let holder = decision.pod(*id);
        require!(*reason != StopReason::None, NoNeedlessRestart, "{} is stopped for no reason", holder.name);
        let is_for_refused_pod =
            app.flaw == Some(Flaw::Refused) && matches!(reason, StopReason::Rollout(_) | StopReason::Recreate);
        require!(!is_for_refused_pod, SuccessorFirst, "{} is stopped for a pod that will be refused", holder.name);
        let is_there = |wanted: &dyn Fn(&Pod) -> bool| {
            let mut pods = decision.world.cluster.pods.iter().enumerate();
            pods.any(|(other, pod)| other != *id && wanted(pod) && has_arrived(decision, other))
        };
        let most_have_failed = || {
            2 * decision.stops.iter().filter(|(stopped, _)| decision.has_failed(*stopped)).count()
                > decision.stops.len()
        };
        let followed = match (*reason, app.handover) {
            // Guarantee 2 excepts a forced rollout, and a holder that has failed.
            _ if decision.resource.is_forced() => true,
            _ if decision.has_failed(*id) => true,
            (StopReason::Rollout(Some(seat)), _) => is_there(&|pod| pod.seat == seat),
            (StopReason::Rollout(None), Handover::Warm) => {
                is_there(&|pod| pod.seat == holder.seat) || lacks_room(decision)
            }
            (StopReason::Rollout(None), Handover::Surge) => false,
            (StopReason::Recreate, Handover::Warm) if most_have_failed() => true,
            (StopReason::Recreate, Handover::Warm) => {
                // One that had go before the clash showed cannot join until the old ones have left.
                let is_past_gate = |pod: &Pod| pod.arrived.is_some() && pod.object.is_present() && !pod.is_held_back();
                let is_new = |pod: &Pod| pod.app.revision == app.revision;
                is_there(&is_new) || decision.world.cluster.pods.iter().any(|pod| is_new(pod) && is_past_gate(pod))
            }
            _ => true,
        };
        require!(followed, SuccessorFirst, "{} is stopped with no successor there", holder.name);
    }
    Ok(())
}

/// The scheduler or a quota lets no successor run beside its holder, which guarantee 2 excepts.
fn lacks_room(decision: &Decision) -> bool {
    let world = decision.world;
    let last_tried = world.operator.unhindered_since();
    world.operator.cache.objects().any(|(_, seen)| seen.clashes && seen.is_present())
        || world.checks.over_quota.is_some_and(|at| world.now - at.max(last_tried) <= ASKED_EVERY + REACTION)
}

/// The pod waits at its gate or has joined the group.
///
/// Allowed: it may have died since, if that news has not reached the operator.
fn has_arrived(decision: &Decision, id: PodId) -> bool {
    let (world, pod) = (decision.world, decision.pod(id));
    let Some(seen) = world.operator.cache.object(id) else { return false };
    let has_joined = pod.clients.iter().any(|client| world.kafka.clients[*client].has_joined);
    let waits = seen.go.is_none() && seen.status.gate.ready && (pod.app.relay || seen.status.gate.last_exit.is_none());
    let runs = seen.is_present() && seen.status.consumer.running_since.is_some();
    runs && !world.operator.cache.is_silent(id)
        && !decision.is_stopped(id)
        && (waits || has_joined || world.count_misleads())
}
