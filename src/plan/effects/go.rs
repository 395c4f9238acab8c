//! Go for the pods that wait at their gates: for a successor when its holder has exited, and for new seats' pods together.

use crate::{
    api::{Handover, Phase, Seat},
    plan::{
        membership::Membership,
        model::{
            Action, Life, Pod, Steady,
            deadlines::{KUBELET_REST, LATE_NEWCOMER},
        },
        seat::Seats,
    },
};

pub fn say_go(
    seats: &Seats,
    members: &Membership,
    newcomer_waits: &mut Steady<()>,
    old_pods_clash: bool,
) -> Vec<Action> {
    let in_use = seats.iter().filter(|seat| seat.is_in_use()).filter_map(|seat| Some((seat, seats.pod(seat)?)));
    let held_back = in_use.filter(|(seat, pod)| {
        let must_wait = old_pods_clash && !seats.is_outdated(seat) && seat.dead_members.is_empty();
        pod.is_present() && pod.is_held_back() && !must_wait && !id_is_taken(seats, pod)
    });
    let (heirs, newcomers): (Vec<_>, Vec<_>) = held_back.partition(|(seat, _)| !seat.is_new());
    let (arrived, late): (Vec<_>, Vec<_>) =
        newcomers.into_iter().partition(|(seat, pod)| members.has_arrived(seats, seat, pod));
    let about_to_be_made = |seat: &Seat| {
        seat.is_new() && seat.phase == Phase::Pending && seats.next_revision(seat).handover == Handover::Warm
    };
    let more_are_coming = seats.iter().any(about_to_be_made)
        || late.iter().any(|(_, pod)| matches!(pod.life, Life::Starting | Life::Running { .. }))
        || (arrived.len() > 1 && !arrived.iter().all(|(_, pod)| members.has_waited(pod, KUBELET_REST, seats.now)));
    let waited = newcomer_waits.after(LATE_NEWCOMER, arrived.first().map(|_| ()), seats.now).is_some();
    let released = heirs.into_iter().chain(arrived.into_iter().filter(|_| waited || !more_are_coming));
    released.map(|(_, pod)| Action::Go { pod: pod.name.clone(), uid: pod.uid.clone() }).collect()
}

/// The seats say that it is not; this guards against seats that were rebuilt from a stale view.
fn id_is_taken(seats: &Seats, pod: &Pod) -> bool {
    let mut others = seats.observation.pods.iter().filter(|other| other.seat == pod.seat && other.name != pod.name);
    others.any(|other| other.has_id && !other.is_held_back() && other.life != Life::Exited)
}
