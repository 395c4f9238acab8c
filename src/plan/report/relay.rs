//! What keeps a pod's relay from serving its app.

use crate::api::{Problem, Seat};
use crate::plan::membership::Membership;
use crate::plan::model::deadlines::{SLOW_START, USUAL_START};
use crate::plan::model::{Gate, Pod, RelayReport};
use crate::plan::seat::Seats;

pub const POINT_AT_RELAY: &str = "Set the app's bootstrap servers to $(EVENKEEL_BOOTSTRAP_SERVERS), without TLS";

pub fn problem(seats: &Seats, members: &Membership) -> Option<Problem> {
    let pods = seats.iter().flat_map(|seat| seats.pods(seat).map(move |pod| (seat, pod)));
    let relayed = pods.filter(|(_, pod)| pod.has_relay && pod.is_present() && !seats.observation.is_outdated(pod));
    let relayed: Vec<_> = relayed.collect();
    // This comes first. Such a member has no instance id, so until its own relay has reported it seems to bypass it.
    let unserved = relayed.iter().find_map(|(seat, pod)| cannot_serve(members, seat, pod));
    // All these pods have the same template, so one app that has found its relay shows that the address is right.
    let address_is_right = relayed.iter().any(|(_, pod)| has_connected(pod));
    let of_pod = |(seat, pod): &(&Seat, &Pod)| {
        bypassed(seats, members, seat, pod).or_else(|| not_joining(seats, members, pod, address_is_right))
    };
    unserved.or_else(|| relayed.iter().find_map(of_pod))
}

fn has_connected(pod: &Pod) -> bool {
    pod.gate == Some(Gate::Waiting) || pod.heard.report.as_ref().is_some_and(|report| report.has_connected)
}

fn cannot_serve(members: &Membership, seat: &Seat, pod: &Pod) -> Option<Problem> {
    let protocol = members.fresh.and_then(|snapshot| snapshot.protocol);
    let why = match pod.heard.report.as_ref().and_then(RelayReport::why_dynamic) {
        Some(why) => why,
        None if members.has_joined(seat) && !protocol?.has_static_members() => RelayReport::NO_STATIC_MEMBERS,
        None => return None,
    };
    let message = format!("A consumer in pod {} is a dynamic member, as {why}", pod.name);
    Some(Problem::new("RelayCannotServe", format!("{message}. It works, but each roll rebalances")))
}

/// The pod's consumer is in the group, but has not come through the relay.
fn bypassed(seats: &Seats, members: &Membership, seat: &Seat, pod: &Pod) -> Option<Problem> {
    let started = pod.running_since()?;
    if seat.pod != pod.name || !members.has_joined(seat) {
        return None;
    }
    let is_bypassed = if pod.has_id {
        let mut own = members.of(seat).iter().filter(|own| own.beside.is_none() && !own.is_dead(seat));
        own.any(|own| own.member.instance_id.is_none()) || !members.uses_its_id(seats, seat)
    } else {
        // With no instance id to show it, only the relay can tell, and an early report may be from before the join.
        pod.heard.report.as_ref().is_some_and(|report| !report.has_members()) && seats.passed(started, SLOW_START)
    };
    let message = format!("Pod {} is in the group, but not through its relay, so each roll rebalances", pod.name);
    is_bypassed.then(|| Problem::new("RelayBypassed", format!("{message}. {POINT_AT_RELAY}")))
}

/// The pod runs, but has no consumer in the group or waiting for go. The relay is named only as far as its report
/// shows a cause: a slow start and a frozen broker look the same from outside.
fn not_joining(seats: &Seats, members: &Membership, pod: &Pod, address_is_right: bool) -> Option<Problem> {
    let (name, started) = (&pod.name, pod.running_since()?);
    let absent_since = match pod.is_held_back() {
        true if members.has_arrived(pod) => return None,
        true => started,
        false => *members.absences.get(name)?,
    };
    if !seats.passed(absent_since, USUAL_START) {
        return None;
    }
    let report = pod.heard.report.as_ref()?;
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
