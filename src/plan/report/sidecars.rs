//! What is wrong with the pods' sidecars: a relay that cannot serve its app, or a sidecar that the operator cannot call.

use serde_json::json;

use crate::api::{GROUP_LABEL, Problem};
use crate::group::names::{Assignor, Protocol};
use crate::plan::facts::Facts;
use crate::plan::model::deadlines::{SLOW_START, TYPICAL_START, UNREACHABLE_SIDECAR};
use crate::plan::model::{Condition, Pod, RelayReport, some_of};
use crate::plan::state::Seat;

pub const POINT_AT_RELAY: &str = "Set the app's bootstrap servers to $(EVENKEEL_BOOTSTRAP_SERVERS), without TLS";

pub fn relay_problem<'a>(facts: &Facts<'a>) -> Option<Problem> {
    let pods = facts.seats.holders_and_successors();
    let relayed = pods.filter(|(_, pod)| pod.has_relay && pod.is_present() && !facts.resource.is_outdated(pod));
    let relayed: Vec<_> = relayed.collect();
    // This comes first. Such a member has no instance id, so until its own relay has reported it seems to bypass it.
    let unserved = relayed.iter().find_map(|(seat, pod)| cannot_serve(facts, seat, pod));
    // All these pods have the same template, so one app that has found its relay shows that the address is right.
    let address_is_right = relayed.iter().any(|(_, pod)| has_connected(facts, pod));
    let of_pod = |(seat, pod): &(&Seat, &'a Pod)| {
        bypassed(facts, seat, pod).or_else(|| not_joining(facts, seat, pod, address_is_right))
    };
    unserved.or_else(|| relayed.iter().find_map(of_pod))
}

fn has_connected<'a>(facts: &Facts<'a>, pod: &'a Pod) -> bool {
    pod.is_at_gate() || facts.relay_report(pod).is_some_and(|report| report.has_connected)
}

fn cannot_serve<'a>(facts: &Facts<'a>, seat: &Seat, pod: &'a Pod) -> Option<Problem> {
    let members = &facts.members;
    let protocol = members.fresh.and_then(|snapshot| snapshot.protocol);
    let assignor =
        members.fresh.filter(|it| it.protocol == Some(Protocol::Classic)).and_then(|it| it.assignor.as_deref());
    if let Some(name) = assignor.filter(|name| pod.has_id && !Assignor::keeps_assignment_across_pods(name)) {
        let message = format!("The relay does not know the assignor {name:.64}, so a new pod gets a fresh assignment");
        return Some(Problem::new(
            "RelayCannotServe",
            format!("{message}. It works, but each new pod takes a rebalance"),
        ));
    }
    let why = match facts.relay_report(pod).and_then(RelayReport::why_dynamic) {
        Some(why) => why,
        None if members.has_joined(seat) && !protocol?.has_static_members() => RelayReport::NO_STATIC_MEMBERS,
        None => return None,
    };
    let message = format!("A consumer in pod {} is a dynamic member, as {why}", pod.name);
    Some(Problem::new("RelayCannotServe", format!("{message}. It works, but each roll rebalances")))
}

/// The pod's consumer is in the group, but has not come through the relay.
fn bypassed<'a>(facts: &Facts<'a>, seat: &Seat, pod: &'a Pod) -> Option<Problem> {
    let Facts { seats, members, .. } = facts;
    let started = pod.running_since()?;
    if seat.pod != pod.name || !members.has_joined(seat) {
        return None;
    }
    let is_bypassed = if pod.has_id {
        let mut own = members.of(seat).iter().filter(|own| own.other_pod.is_none() && !own.is_dead(seat));
        own.any(|own| own.member.instance_id.is_none()) || !members.uses_its_id(seats, seat)
    } else {
        // With no instance id to show it, only the relay can tell, and an early report may be from before the join.
        facts.relay_report(pod).is_some_and(|report| !report.has_members()) && seats.passed(started, SLOW_START)
    };
    let message = format!("Pod {} is in the group, but not through its relay, so each roll rebalances", pod.name);
    is_bypassed.then(|| Problem::new("RelayBypassed", format!("{message}. {POINT_AT_RELAY}")))
}

/// The pod runs, but has no consumer in the group or waiting for go. The relay is named only as far as its report
/// shows a cause: a slow start and a frozen broker look the same from outside.
fn not_joining<'a>(facts: &Facts<'a>, seat: &Seat, pod: &'a Pod, address_is_right: bool) -> Option<Problem> {
    let Facts { seats, members, .. } = facts;
    let (name, started) = (&pod.name, pod.running_since()?);
    let absent_since = match pod.is_held_back() {
        true if facts.state_of(seat, pod).is_waiting() => return None,
        true => started,
        false => members.outside_group.get(name)?,
    };
    if !seats.passed(absent_since, TYPICAL_START) {
        return None;
    }
    let report = facts.relay_report(pod)?;
    if let Some(fault) = &report.fault {
        return Some(Problem::new("RelayFailing", format!("The relay in pod {name} reports: {fault}")));
    }
    if !report.consumers.is_empty() || !seats.passed(started, SLOW_START) {
        return None;
    }
    let message = match &report.other_group {
        Some(other) => format!(
            "The app in pod {name} has joined the group {other:?} through its relay, but not this resource's group. \
             Check the app's group id"
        ),
        None if address_is_right => return None,
        None => format!(
            "The app in pod {name} has not connected to its relay yet. It may still be starting, which its log would \
             show. If it has started, it uses another address. {POINT_AT_RELAY}"
        ),
    };
    Some(Problem::new("RelayUnused", message))
}

/// While the operator cannot call a sidecar, no evicted pod is held, and each handover waits until Kubernetes reports the
/// old pod's exit. `None` for a group with no sidecars.
pub fn sidecars_reachable(facts: &Facts) -> Option<Condition> {
    let seats = &facts.seats;
    let (spec, status) = (seats.resource.spec, seats.resource.status);
    if seats.resource.revision.is_none() || (!spec.has_gate() && spec.consumer.relay.is_none()) {
        return None;
    }
    // A Ready pod's sidecar answers the kubelet, so if it does not answer the operator, something is in the way.
    let ready = seats.all_pods().filter(|pod| pod.is_present() && pod.ready_since.is_some());
    let failing: Vec<(&Pod, _)> = ready.filter_map(|pod| Some((pod, facts.sidecar_unreachable(pod)?))).collect();
    let lasting: Vec<_> = failing.iter().filter(|(_, (since, _))| seats.passed(*since, UNREACHABLE_SIDECAR)).collect();
    let Some((_, (_, port))) = lasting.first() else {
        let is_known = failing.is_empty() || status.condition("SidecarsReachable").is_none();
        return Some(if is_known { Condition::Fine } else { Condition::Unchanged });
    };
    let namespace = status.operator.as_deref().and_then(|it| it.split('/').next()).unwrap_or_default();
    let operator = json!({
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
        "podSelector": {"matchLabels": {"app.kubernetes.io/name": "evenkeel"}},
    });
    // The policy selects only this group's pods, because a selected pod loses all traffic that no policy admits.
    let name = status.selector.as_deref().and_then(|it| it.rsplit('=').next()).unwrap_or_default();
    let policy = json!({
        "apiVersion": "networking.k8s.io/v1",
        "kind": "NetworkPolicy",
        "metadata": {"name": format!("{name}-evenkeel")},
        "spec": {
            "podSelector": {"matchLabels": {GROUP_LABEL: name}},
            "ingress": [{"from": [operator], "ports": [{"port": port}]}],
        },
    });
    let message = format!(
        "The operator cannot call the sidecar on port {port} of {}, so an evicted pod stops before its successor has \
         started. If the pods were made by another release of the operator, restart them. If a NetworkPolicy is in the \
         way, apply this in their namespace: {policy}",
        some_of(lasting.iter().map(|(pod, _)| &pod.name))
    );
    Some(Condition::wrong("SidecarUnreachable", message))
}
