//! Makes the pods match the seats: creates those that are due, says go to those that wait, and stops those that no seat wants.

use std::collections::HashSet;

use crate::api::{Handover, IdState, Phase};
use crate::plan::facts::{Facts, PodState};
use crate::plan::model::deadlines::{KUBELET_SYNC, LATE_NEWCOMER, SLOW_START};
use crate::plan::model::{Action, Fallback, Note, Pod, Reason};
use crate::plan::state::{Seat, Seats};

/// While `old_pods_clash`, only a pod with a gate can be made of the template's revision.
pub fn create(seats: &Seats, old_pods_clash: bool) -> Vec<Action> {
    let due = |seat: &Seat| {
        let create = |pod: &str, of: &str| Action::Create { pod: pod.into(), seat: seat.number, revision: of.into() };
        if seat.phase() != Phase::Pending {
            let successor = seat.successor().filter(|next| !next.requested && next.since <= seats.now)?;
            return Some(create(&successor.pod, &successor.revision));
        }
        let Fallback { revision, handover } = seats.next_revision(seat);
        let must_wait = seat.since > seats.now
            || (old_pods_clash && handover != Handover::Warm && revision == seats.revision())
            || seats.volume_user(seat).is_some()
            || seat.volume.is_some_and(|volume| seats.resource.status.is_deleting_volume(volume));
        (!must_wait).then(|| create(&seat.pod, revision))
    };
    seats.iter().filter_map(due).collect()
}

/// A successor gets go once its holder is done. New seats' pods get it together, so that they join in one rebalance.
pub fn say_go(facts: &Facts, old_pods_clash: bool) -> Vec<Action> {
    let seats = &facts.seats;
    let held_back = seats.holders().filter(|(seat, pod)| {
        let must_wait = old_pods_clash && !seats.is_outdated(seat) && seat.dead_members.is_empty();
        seat.is_in_use() && pod.is_present() && pod.is_held_back() && !must_wait
    });
    let is_newcomer = |seat: &Seat| seat.id == IdState::Unused || seat.is_new;
    let (newcomers, mut released): (Vec<_>, Vec<_>) = held_back.partition(|(seat, _)| is_newcomer(seat));
    // A pod's time to join counts from go, so one that is still starting gets none yet.
    released.retain(|(seat, pod)| {
        let has_started = pod.is_at_gate() || facts.state_of(seat, pod).is_waiting();
        has_started || seat.id == IdState::Given || seats.passed(seat.since, SLOW_START)
    });

    let (waiting, late): (Vec<_>, Vec<_>) =
        newcomers.into_iter().partition(|(seat, pod)| facts.state_of(seat, pod).is_waiting());
    let have_waited = |duration| {
        let has_waited = |state| matches!(state, PodState::Waiting { since } if seats.passed(since, duration));
        waiting.iter().filter(|(seat, pod)| has_waited(facts.state_of(seat, pod))).count()
    };
    let is_about_to_be_created = |seat: &Seat| {
        is_newcomer(seat) && seat.phase() == Phase::Pending && seats.next_revision(seat).handover == Handover::Warm
    };
    let more_are_coming = seats.iter().any(is_about_to_be_created)
        || late.iter().any(|(seat, pod)| !facts.state_of(seat, pod).is_broken())
        || (waiting.len() > 1 && have_waited(KUBELET_SYNC) < waiting.len());
    if !more_are_coming || have_waited(LATE_NEWCOMER) > 0 {
        released.extend(waiting);
    }
    let go = |(seat, pod): (&Seat, &Pod)| Action::Go { pod: pod.name.clone(), uid: pod.uid.clone(), seat: seat.number };
    released.into_iter().map(go).collect()
}

pub fn stop_unwanted(seats: &Seats) -> Vec<Action> {
    let holders = seats.iter().filter(|seat| seat.is_in_use()).map(|seat| &seat.pod);
    let wanted: HashSet<_> = holders.chain(seats.iter().filter_map(|seat| Some(&seat.successor()?.pod))).collect();
    let running = seats.all_pods().filter(|pod| pod.exists() && pod.deadline.is_none());
    running.filter(|pod| !wanted.contains(&pod.name)).map(Pod::stop).collect()
}

/// Stops the pods that an earlier resource of this name left behind, as after a restore, once this one's own are up. They
/// are not adopted, since their ids may also be in use in the cluster that the backup came from.
pub fn stop_orphans(facts: &Facts, is_at_size: bool) -> (Vec<Action>, Vec<Note>) {
    let seats = &facts.seats;
    let is_replaced = || is_at_size && seats.iter().all(|seat| facts.is_up(seat));
    let has_wanted_volume = |pod: &Pod| pod.volume.is_some() && seats.iter().any(|seat| seat.volume == pod.volume);
    let is_due = |pod: &Pod| pod.is_held_back() || pod.has_exited() || has_wanted_volume(pod) || is_replaced();
    let due = facts.remaining_orphans().filter(|pod| pod.deadline.is_none() && is_due(pod));
    let message = |pod: &Pod| format!("Stopping pod {}: an earlier resource of this name left it behind", pod.name);
    due.map(|pod| (pod.stop(), Note { reason: Reason::ReplacingPod, message: message(pod) })).unzip()
}
