//! Loads the ledger from status, and makes up from the pods what status lacks.

use jiff::Timestamp;

use super::{
    action::Reason,
    ledger::Ledger,
    observation::{Life, Observation, Pod},
    sighting::names,
    words::count,
};
use crate::{
    api::{Identity, Phase, Seat, Status},
    group::reading::Member,
};

/// Lost status takes the retired numbers with it, so numbering goes on well past those still in sight.
const SKIPPED_AFTER_REBUILD: u32 = 1000;

/// The stored seats, and one for each pod that they do not account for.
pub fn load<'a>(observation: &'a Observation<'a>, now: Timestamp) -> Ledger<'a> {
    let status = observation.status;
    let mut ledger = Ledger {
        observation,
        now,
        seats: status.seats.clone(),
        next_seat: status.next_seat.unwrap_or(0),
        good: good_revision(status, observation.pods),
        actions: Vec::new(),
        notes: Vec::new(),
        resized: None,
    };
    let status_lost = status.next_seat.is_none();
    // A pod that has no go may be a successor whose holder still runs, so it is replaced, never adopted.
    for pod in observation.pods.iter().filter(|pod| !pod.is_held_back()) {
        if pod.is_present() || (status_lost && !pod.gone) {
            adopt(&mut ledger, pod);
        }
    }
    let in_sight = ledger.seats.iter().map(|seat| seat.number).chain(observation.pods.iter().map(|pod| pod.seat));
    // Pods that were deleted by force leave no trace but their members.
    let members = observation.reading.iter().filter(|_| ledger.next_seat == 0).flat_map(|reading| &reading.members);
    let in_group = members.filter_map(|member| observation.identity.seat_of_instance(member.instance_id.as_ref()?));
    if let Some(highest) = in_sight.chain(in_group).max().filter(|number| *number >= ledger.next_seat) {
        ledger.next_seat = highest.saturating_add(SKIPPED_AFTER_REBUILD);
    }
    let adopted = ledger.seats.len() - status.seats.len();
    if adopted > 0 {
        let message = format!("Rebuilt {} from the pods, as status lacked them", count(adopted, "seat"));
        ledger.note(Reason::SeatsRebuilt, message);
    }
    if status_lost {
        retire_surplus(&mut ledger);
        recall_ended_pods(&mut ledger);
    }
    recall_late_exits(&mut ledger);
    ledger
}

/// A pod on its way out had been replaced already, or scaled in, if the group has its size without it.
fn retire_surplus(ledger: &mut Ledger) {
    let Some(replicas) = ledger.observation.spec.replicas else { return };
    let is_deleted = |seat: &&Seat| ledger.pod(seat).is_some_and(|pod| pod.deadline.is_some());
    let surplus = ledger.size().saturating_sub(replicas) as usize;
    let deleted: Vec<u32> = ledger.counted().filter(is_deleted).map(|seat| seat.number).take(surplus).collect();
    deleted.into_iter().for_each(|number| ledger.retire(number, Phase::Leaving));
}

/// Their seats went with the status, and their members may still be in the group.
fn recall_ended_pods(ledger: &mut Ledger) {
    let holders = || ledger.observation.pods.iter().filter(|pod| !pod.is_held_back());
    for pod in holders() {
        let phase = match pod.life {
            Life::Exited => Phase::Left,
            Life::Lost => Phase::Lost,
            _ => continue,
        };
        let is_later = |other: &Pod| Identity::turn_of(&other.name) > Identity::turn_of(&pod.name);
        let is_last = !holders().any(|other| other.seat == pod.seat && is_later(other));
        if is_last && !ledger.seats.iter().any(|seat| seat.number == pod.seat) {
            let seat = Seat { pod: pod.name.clone(), phase, ..ledger.vacant(pod.seat) };
            ledger.seats.push(seat);
        }
    }
}

fn adopt(ledger: &mut Ledger, pod: &Pod) {
    let revision = Some(pod.revision.clone());
    let seat = Seat { pod: pod.name.clone(), phase: Phase::Starting, revision, ..ledger.vacant(pod.seat) };
    match ledger.seats.iter_mut().find(|known| known.number == pod.seat) {
        // A call that timed out made it, after its seat had been given up.
        None if ledger.observation.status.next_seat.is_some_and(|next| pod.seat < next) => {
            ledger.seats.push(Seat { phase: Phase::Leaving, ..seat });
        }
        None => ledger.seats.push(seat),
        Some(known) if Identity::turn_of(&known.pod) < Identity::turn_of(&pod.name) => *known = seat,
        Some(known) if known.pod == pod.name && known.phase == Phase::Vacant => *known = seat,
        Some(_) => {}
    }
}

/// The last revision that proved itself, or with lost status the best guess at it.
pub fn good_revision(status: &Status, pods: &[Pod]) -> Option<String> {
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
fn recall_late_exits(ledger: &mut Ledger) {
    let Observation { identity, pods, reading, .. } = ledger.observation;
    let seat_of = |member: &Member| match &member.instance_id {
        Some(id) => identity.seat_of_instance(id),
        None => identity.seat_named_in(&member.client_id),
    };
    for member in reading.iter().flat_map(|reading| &reading.members) {
        let Some(number) = seat_of(member) else { continue };
        let may_hold = |pod: &Pod| match member.instance_id {
            Some(_) => !pod.is_held_back(),
            // An app that ignores its id joins without a go.
            None => names(&member.client_id, &pod.name),
        };
        let holders = pods.iter().filter(|pod| pod.seat == number && may_hold(pod));
        let exited = holders.max_by_key(|pod| Identity::turn_of(&pod.name)).filter(|pod| pod.life == Life::Exited);
        // A call that timed out may have made the next pod, which the watch has yet to show.
        let is_followed = |pod: &Pod| {
            names(&member.client_id, &identity.pod_name(number, Identity::turn_of(&pod.name).saturating_add(1)))
        };
        let has_seat = ledger.seats.iter().any(|seat| seat.number == number);
        if let Some(pod) = exited.filter(|pod| !has_seat && !is_followed(pod)) {
            let seat = Seat { pod: pod.name.clone(), phase: Phase::Left, ..ledger.vacant(number) };
            ledger.seats.push(seat);
        }
    }
}
