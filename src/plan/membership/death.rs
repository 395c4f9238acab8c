//! Whether a member still has a process.

use jiff::Timestamp;

use crate::api::{IdState, Phase, Seat};
use crate::group::snapshot::Member;
use crate::plan::model::{Life, Pod, deadlines::KUBELET_LAG, passed};
use crate::plan::seat::Seats;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Death {
    /// Its pod is over for good, or has closed by its sidecar's word.
    Ended,
    /// It was in the group before its pod's consumer last exited.
    Crashed,
    /// Its pod's consumer is down, by a watch that may be behind. That needs a second look.
    Down,
}

/// `pod` is the one that the member is traced to. Without it, the member is of whichever pod had the seat.
pub fn judge(seats: &Seats, seat: &Seat, pod: Option<&Pod>, member: &Member, seen: Timestamp) -> Option<Death> {
    let was_before_exit = |pod: &Pod| pod.last_exit.is_some_and(|exit| passed(seen, pod.clock_doubt, exit));
    let has_seats_id = pod.is_none()
        && member.instance_id.as_ref().is_some_and(|id| seats.observation.identity.seat_of_instance(id).is_some());
    let id_is_free = || {
        let mut earlier = seats.observation.pods.iter().filter(|pod| pod.seat == seat.number && pod.name != seat.pod);
        // A relay gives the id up before its pod exits, so by then the next pod may have joined.
        let kept_it = |pod: &Pod| (pod.knows_id() || !has_seats_id) && !pod.is_held_back() && was_before_exit(pod);
        (has_seats_id && (seat.id != IdState::Given || matches!(seat.phase, Phase::Pending | Phase::Retired)))
            || earlier.any(kept_it)
    };
    let host = pod.or(seats.pod(seat));
    if host.is_some_and(|pod| pod.life == Life::Exited)
        || (has_seats_id && seats.is_let_go(seat))
        || (pod.is_none() && member.instance_id.is_some() && id_is_free())
    {
        return Some(Death::Ended);
    }
    let host = host?;
    // A member that appears with no restart on record shows that the kubelet is cut off, and the process alive.
    let came_back = seats
        .calls
        .cleared_crashes
        .get(&host.name)
        .is_some_and(|(restarts, at)| *restarts == host.restarts && seen > *at);
    let is_down = host.is_crash_looping(seats.now) || matches!(host.life, Life::Blocked(_));
    let down = (is_down && seats.passed(seen, KUBELET_LAG) && !came_back).then_some(Death::Down);
    was_before_exit(host).then_some(Death::Crashed).or(down)
}
