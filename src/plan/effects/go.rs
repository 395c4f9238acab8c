//! Go for the pods that wait at their gates: for a successor once its holder has exited, and for new seats' pods together.

use crate::api::{Handover, IdState, Phase, Seat};
use crate::plan::model::deadlines::{KUBELET_REST, LATE_NEWCOMER, SLOW_START};
use crate::plan::model::{Action, Gate, Pod};
use crate::plan::{membership::Membership, seat::Seats};

pub fn say_go(seats: &Seats, members: &Membership, old_pods_clash: bool) -> Vec<Action> {
    let in_use = seats.iter().filter(|seat| seat.is_in_use()).filter_map(|seat| Some((seat, seats.pod(seat)?)));
    let held_back = in_use.filter(|(seat, pod)| {
        let must_wait = old_pods_clash && !seats.is_outdated(seat) && seat.dead_members.is_empty();
        pod.is_present() && pod.is_held_back() && !must_wait
    });
    // The first release stored no `id`.
    let is_newcomer = |seat: &Seat| seat.id == IdState::Unused || seat.is_new();
    let (newcomers, mut released): (Vec<_>, Vec<_>) = held_back.partition(|(seat, _)| is_newcomer(seat));
    // Its time to join counts from go, so one that is still starting gets none yet.
    released.retain(|(seat, pod)| {
        let has_started = pod.gate == Some(Gate::Waiting) || members.has_arrived(pod);
        has_started || seat.id == IdState::Given || seats.passed(seat.since, SLOW_START)
    });
    let (arrived, late): (Vec<_>, Vec<_>) = newcomers.into_iter().partition(|(_, pod)| members.has_arrived(pod));
    let about_to_be_made = |seat: &Seat| {
        is_newcomer(seat) && seat.phase == Phase::Pending && seats.next_revision(seat).handover == Handover::Warm
    };
    let have_waited = |duration| arrived.iter().filter(|(_, pod)| members.has_waited(pod, duration, seats.now)).count();
    let more_are_coming = seats.iter().any(about_to_be_made)
        || late.iter().any(|(_, pod)| !pod.is_failing())
        || (arrived.len() > 1 && have_waited(KUBELET_REST) < arrived.len());
    if !more_are_coming || have_waited(LATE_NEWCOMER) > 0 {
        released.extend(arrived);
    }
    let go = |(seat, pod): (&Seat, &Pod)| Action::Go { pod: pod.name.clone(), uid: pod.uid.clone(), seat: seat.number };
    released.into_iter().map(go).collect()
}
