//! Reads the seats from status, and makes up from the pods what status lacks.

use jiff::Timestamp;

use super::{
    machine::{Event, Proposal},
    seats::Seats,
};
use crate::{
    api::{Identity, Phase, Seat, Status},
    group::reading::Member,
    plan::model::{Life, Observation, Pod, Reason, count},
};

/// Lost status takes the retired numbers with it, so numbering goes on well past those still in sight.
const SKIPPED_AFTER_REBUILD: u32 = 1000;

/// The stored seats, and one for each pod that they do not account for.
pub fn restore<'a>(observation: &'a Observation<'a>, now: Timestamp) -> Seats<'a> {
    let status = observation.status;
    let mut seats = Seats {
        observation,
        now,
        all: status.seats.clone(),
        next_number: status.next_seat.unwrap_or(0),
        stable: stable_revision(status, observation.pods),
        notes: Vec::new(),
    };
    let status_lost = status.next_seat.is_none();
    // A pod that has no go may be a successor whose holder still runs, so it is replaced, never adopted.
    for pod in observation.pods.iter().filter(|pod| !pod.is_held_back()) {
        if pod.is_present() || (status_lost && !pod.gone) {
            adopt(&mut seats, pod);
        }
    }
    let in_sight = seats.all.iter().map(|seat| seat.number).chain(observation.pods.iter().map(|pod| pod.seat));
    // Pods that were deleted by force leave no trace but their members.
    let members = observation.reading.iter().filter(|_| seats.next_number == 0).flat_map(|reading| &reading.members);
    let in_group = members.filter_map(|member| observation.identity.seat_of_instance(member.instance_id.as_ref()?));
    if let Some(highest) = in_sight.chain(in_group).max().filter(|number| *number >= seats.next_number) {
        seats.next_number = highest.saturating_add(SKIPPED_AFTER_REBUILD);
    }
    let adopted = seats.all.len() - status.seats.len();
    if adopted > 0 {
        let message = format!("Rebuilt {} from the pods, as status lacked them", count(adopted, "seat"));
        seats.apply([Proposal::Note(Reason::SeatsRebuilt, message)]);
    }
    if status_lost {
        retire_surplus(&mut seats);
        recall_ended_pods(&mut seats);
    }
    recall_late_exits(&mut seats);
    seats
}

/// A pod on its way out had been replaced already, or scaled in, if the group has its size without it.
fn retire_surplus(seats: &mut Seats) {
    let Some(replicas) = seats.observation.spec.replicas else { return };
    let is_deleted = |seat: &&Seat| seats.pod(seat).is_some_and(|pod| pod.deadline.is_some());
    let surplus = seats.size().saturating_sub(replicas) as usize;
    let deleted: Vec<u32> = seats.counted().filter(is_deleted).map(|seat| seat.number).take(surplus).collect();
    seats.apply(deleted.into_iter().map(|number| Proposal::Seat(number, Event::Retire)));
}

/// Their seats went with the status, and their members may still be in the group.
fn recall_ended_pods(seats: &mut Seats) {
    let holders = || seats.observation.pods.iter().filter(|pod| !pod.is_held_back());
    for pod in holders() {
        let phase = match pod.life {
            Life::Exited => Phase::Retired,
            Life::Lost => Phase::Lost,
            _ => continue,
        };
        let is_later = |other: &Pod| Identity::turn_of(&other.name) > Identity::turn_of(&pod.name);
        let is_last = !holders().any(|other| other.seat == pod.seat && is_later(other));
        if is_last && !seats.all.iter().any(|seat| seat.number == pod.seat) {
            let seat = Seat { pod: pod.name.clone(), phase, ..seats.pending(pod.seat) };
            seats.all.push(seat);
        }
    }
}

fn adopt(seats: &mut Seats, pod: &Pod) {
    let revision = Some(pod.revision.clone());
    let seat = Seat { pod: pod.name.clone(), phase: Phase::Starting, revision, ..seats.pending(pod.seat) };
    match seats.all.iter_mut().find(|known| known.number == pod.seat) {
        // A call that timed out made it, after its seat had been given up.
        None if seats.observation.status.next_seat.is_some_and(|next| pod.seat < next) => {
            seats.all.push(Seat { phase: Phase::Retiring, ..seat });
        }
        None => seats.all.push(seat),
        Some(known) if Identity::turn_of(&known.pod) < Identity::turn_of(&pod.name) => *known = seat,
        Some(known) if known.pod == pod.name && known.phase == Phase::Pending => *known = seat,
        Some(_) => {}
    }
}

/// The last revision that proved itself, or with lost status the best guess at it.
pub fn stable_revision(status: &Status, pods: &[Pod]) -> Option<String> {
    match status.next_seat {
        Some(_) => status.good_revision.clone(),
        None => commonest_ready_revision(pods).map(Into::into),
    }
}

fn commonest_ready_revision(pods: &[Pod]) -> Option<&str> {
    let ready = || pods.iter().filter(|pod| pod.is_present() && pod.ready_since.is_some());
    // Of two as common, the one that has been Ready for longer.
    let rank = |pod: &&Pod| {
        (ready().filter(|other| other.revision == pod.revision).count(), std::cmp::Reverse(pod.ready_since))
    };
    ready().max_by_key(rank).map(|pod| pod.revision.as_str())
}

/// A pod that was given up for lost may join again, and only later be seen to exit.
fn recall_late_exits(seats: &mut Seats) {
    let Observation { identity, pods, reading, .. } = seats.observation;
    let seat_of = |member: &Member| match &member.instance_id {
        Some(id) => identity.seat_of_instance(id),
        None => identity.seat_named_in(&member.client_id),
    };
    for member in reading.iter().flat_map(|reading| &reading.members) {
        let Some(number) = seat_of(member) else { continue };
        let may_hold = |pod: &Pod| match member.instance_id {
            Some(_) => !pod.is_held_back(),
            // An app that ignores its id joins without a go.
            None => Identity::names_pod(&member.client_id, &pod.name),
        };
        let holders = pods.iter().filter(|pod| pod.seat == number && may_hold(pod));
        let exited = holders.max_by_key(|pod| Identity::turn_of(&pod.name)).filter(|pod| pod.life == Life::Exited);
        // A call that timed out may have made the next pod, which the watch has yet to show.
        let is_followed = |pod: &Pod| {
            Identity::names_pod(
                &member.client_id,
                &identity.pod_name(number, Identity::turn_of(&pod.name).saturating_add(1)),
            )
        };
        let has_seat = seats.all.iter().any(|seat| seat.number == number);
        if let Some(pod) = exited.filter(|pod| !has_seat && !is_followed(pod)) {
            let seat = Seat { pod: pod.name.clone(), phase: Phase::Retired, ..seats.pending(number) };
            seats.all.push(seat);
        }
    }
}
