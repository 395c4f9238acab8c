//! Invariant 2: with Warm and Surge, a holder is stopped for a rollout only once its successor is there.
//! Invariant 8: a pod that is at work on the present revision is not restarted, whatever befalls the operator.

use super::decision::{Decision, Ground};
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
    for (id, ground) in &decision.stops {
        let holder = decision.pod(*id);
        require!(*ground != Ground::None, NoNeedlessRestart, "{} is stopped for no reason", holder.name);
        let is_in_vain = app.flaw == Some(Flaw::Refused) && matches!(ground, Ground::Rollout(_) | Ground::Recreate);
        require!(!is_in_vain, SuccessorFirst, "{} is stopped for a pod that will be refused", holder.name);
        let is_there = |wanted: &dyn Fn(&Pod) -> bool| {
            let mut pods = decision.world.cluster.pods.iter().enumerate();
            pods.any(|(other, pod)| other != *id && wanted(pod) && has_arrived(decision, other))
        };
        let followed = match (*ground, app.handover) {
            // Allowed: the user may force a rollout past any successor.
            _ if decision.resource.is_forced() => true,
            _ if decision.has_failed(*id) => true,
            (Ground::Rollout(Some(seat)), _) => is_there(&|pod| pod.seat == seat),
            (Ground::Rollout(None), Handover::Warm) => is_there(&|pod| pod.seat == holder.seat) || lacks_room(decision),
            (Ground::Rollout(None), Handover::Surge) => false,
            (Ground::Recreate, Handover::Warm) => {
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

/// Allowed: no successor can run beside its holder, by the scheduler's word or a quota's.
fn lacks_room(decision: &Decision) -> bool {
    let world = decision.world;
    let last_tried = world.operator.unhindered_since();
    world.operator.cache.objects().any(|(_, heard)| heard.clashes && heard.is_present())
        || world.checks.over_quota.is_some_and(|at| world.now - at.max(last_tried) <= ASKED_EVERY + REACTION)
}

/// It has come to its gate or joined the group. Allowed: it may have died since, if the operator has not heard.
fn has_arrived(decision: &Decision, id: PodId) -> bool {
    let (world, pod) = (decision.world, decision.pod(id));
    let Some(heard) = world.operator.cache.object(id) else { return false };
    let has_joined = pod.clients.iter().any(|client| world.kafka.clients[*client].has_joined);
    let waits =
        heard.go.is_none() && heard.status.gate.ready && (pod.app.relay || heard.status.gate.last_exit.is_none());
    let runs = heard.is_present() && heard.status.consumer.running_since.is_some();
    runs && !world.operator.cache.is_silent(id)
        && !decision.is_stopped(id)
        && (waits || has_joined || world.count_misleads())
}
