//! Reads the seats from status, and makes up from the pods what status lacks.

use jiff::Timestamp;

use super::seats::Seats;
use crate::api::{Identity, Phase, Seat, Status};
use crate::group::snapshot::Member;
use crate::plan::model::{Calls, Life, Note, Observation, Pod, Reason, count, deadlines::KUBELET_SILENCE, passed};
use crate::plan::rollout::Rollout;

/// For when even the record of used numbers is lost: numbering goes on well past those still in sight.
const SKIPPED_NUMBERS: u32 = 1000;
/// Nor is the name of a successor used again, which went with the status.
const SKIPPED_TURNS: u32 = 100;

pub fn restore<'a>(observation: &'a Observation<'a>, calls: &'a Calls, now: Timestamp) -> Seats<'a> {
    let Observation { identity, status, pods, revision, .. } = *observation;
    let (all, stable) = (status.seats.clone(), stable_revision(status, pods));
    let next_number = status.next_seat.unwrap_or(observation.first_unused_seat);
    let mut seats = Seats {
        observation,
        calls,
        now,
        all,
        next_number,
        rollout: Rollout::from_status(observation, stable),
        doubt: None,
        notes: Vec::new(),
    };
    for pod in pods {
        let turn = Identity::turn_of(&pod.name);
        // Someone has put an earlier status back.
        let is_behind = |seat: &Seat| !seat.is_retired() && !pod.is_held_back() && Identity::turn_of(&seat.pod) < turn;
        let known = seats.get(pod.seat);
        let status_lost = status.next_seat.is_none() || known.is_some();
        if let Some(phase) = known.is_none_or(is_behind).then(|| phase_of(observation, pod, status_lost)).flatten() {
            let withdrawn = Some(identity.pod_name(pod.seat, turn.saturating_add(SKIPPED_TURNS)));
            let revision = Some(pod.revision.clone());
            seats.all.retain(|seat| seat.number != pod.seat);
            seats.all.push(Seat {
                phase,
                revision,
                withdrawn,
                volume: pod.volume,
                ..Seat::new(pod.seat, pod.name.clone(), now)
            });
        }
    }
    let members = observation.snapshot.iter().filter(|_| status.seats.is_empty()).flat_map(|it| &it.members);
    let in_group = members.filter_map(|member| identity.seat_of_instance(member.instance_id.as_ref()?));
    let highest = seats.iter().map(|seat| seat.number).chain(pods.iter().map(|pod| pod.seat)).chain(in_group).max();
    if let Some(highest) = highest.filter(|number| *number >= next_number) {
        seats.next_number = highest.saturating_add(SKIPPED_NUMBERS);
    }
    if status.next_seat.is_none() && !seats.is_empty() {
        let message = format!("Rebuilt {} from the pods, as status lacked them", count(seats.all.len(), "seat"));
        seats.notes.push(Note { reason: Reason::SeatsRebuilt, message });
    }
    let (rollout, needs_canary) = (status.rollout.as_ref(), seats.needs_canary());
    let is_same = rollout.is_some_and(|rollout| Some(&*rollout.revision) == revision);
    for seat in &mut seats.all {
        // The first release marked a canary by its revision alone.
        seat.canary = needs_canary
            && status.next_seat.is_some()
            && if rollout.is_some() { is_same && seat.canary } else { seat.revision.as_deref() == revision };
    }
    seats
}

/// For a pod whose seat status lacks: status was lost, a call that timed out made the pod after its seat was given up,
/// or the pod was given up for lost and has joined again.
fn phase_of(observation: &Observation, pod: &Pod, status_lost: bool) -> Option<Phase> {
    let Observation { identity, pods, snapshot, .. } = *observation;
    let turn = |pod: &Pod| Identity::turn_of(&pod.name);
    // A pod that has no go may be a successor whose holder still runs, so it never gets a seat.
    let later = || pods.iter().filter(|it| it.seat == pod.seat && turn(it) > turn(pod) && !it.is_held_back());
    let is_last_holder = !pod.is_held_back() && later().next().is_none();
    // A static member that came after the exit may be in a pod that the watch has yet to show, unless this one has
    // ended and it looks like this one's, or this one was lost.
    let was_lost = pod.deadline.zip(pod.last_exit).is_some_and(|(due, exit)| passed(due, KUBELET_SILENCE, exit));
    let is_like = |it: &Member| {
        pod.life == Life::Exited && (Identity::names_pod(&it.client_id, &pod.name) || pod.addresses.contains(&it.host))
    };
    let is_early = |member: &Member| member.first_seen <= pod.last_exit;
    let is_left_behind = |it: &Member| match &it.instance_id {
        Some(id) => {
            is_last_holder
                && identity.seat_of_instance(id) == Some(pod.seat)
                && (was_lost || is_like(it) || is_early(it))
        }
        None => Identity::names_pod(&it.client_id, &pod.name) && (pod.life == Life::Exited || is_early(it)),
    };
    let is_rebuilt = status_lost && is_last_holder;
    match pod.life {
        _ if pod.is_present() => is_last_holder.then_some(if status_lost { Phase::Starting } else { Phase::Retiring }),
        // Nobody knows whether its id was handed on, so it never is again.
        Life::Exited if is_rebuilt => Some(Phase::Retired),
        Life::Lost if is_rebuilt => Some(Phase::Lost),
        _ if later().any(Pod::is_present) => None,
        Life::Exited | Life::Lost => snapshot?.members.iter().any(is_left_behind).then_some(Phase::Retired),
        _ => (is_rebuilt && !pod.gone).then_some(Phase::Retiring),
    }
}

/// The last revision that proved itself or, with lost status, the commonest among the Ready pods.
pub fn stable_revision(status: &Status, pods: &[Pod]) -> Option<String> {
    let ready = || pods.iter().filter(|pod| pod.is_present() && pod.ready_since.is_some());
    // Of two as common, the one that has been Ready for longer.
    let rank =
        |pod: &&Pod| (ready().filter(|it| it.revision == pod.revision).count(), std::cmp::Reverse(pod.ready_since));
    match status.next_seat {
        Some(_) => status.good_revision.clone(),
        None => ready().max_by_key(rank).map(|pod| pod.revision.clone()),
    }
}
