//! What state a pod is in, from its object, its sidecar's reports and its members. Every "does this pod work" is answered here.

use jiff::Timestamp;

use super::gather::Facts;
use super::members::node_silent_since;
use super::owner::has_released_id;
use crate::api::Phase;
use crate::group::snapshot::Member;
use crate::plan::model::deadlines::{
    CLOCK_SLACK, KUBELET_SILENCE, LOST_NODE, OUTSIDE_THE_GROUP, READINESS, RECOVERY, SLOW_EXIT, seconds,
};
use crate::plan::model::{Gate, Life, Pod, RelayReport};
use crate::plan::state::Seat;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PodState<'a> {
    /// Its consumer container has yet to run.
    Starting,
    /// Its consumer runs, but has not come to its gate and is not known to be in the group.
    Joining,
    /// It is a Warm pod that has finished starting, and waits for go.
    Waiting {
        since: Timestamp,
    },
    /// It is in the group. `is_ready` once it has been Ready, and has run without a crash, for long enough.
    Working {
        is_ready: bool,
    },
    Down(Fault<'a>),
    /// It is being deleted, and may still use its seat's id.
    Stopping,
    /// It will never use its seat's id again.
    Done(Proof),
    /// It is given up, and may still run.
    Lost(Loss),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault<'a> {
    /// Kubernetes gives this reason.
    CannotStart(&'a str),
    /// `is_looping` if it waits out the kubelet's back-off, and is not about to restart.
    Crashed { is_looping: bool },
    /// Its gate died before go, so its app may have read an empty id.
    GateRestarted,
    /// It runs, but has been outside the group for longer than any start or broker restart explains.
    OutsideGroup,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Proof {
    /// The kubelet says so, or the pod never had a node.
    Exited,
    /// Its sidecar reported at this time that it had closed.
    Closed(Timestamp),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Loss {
    /// It was deleted by force, or collected from a lost node.
    ForceDeleted,
    /// Someone took it from the resource.
    Disowned,
    /// Its grace period is long over, and its kubelet has not reported an exit.
    KubeletSilent,
    /// Its node does not answer, and it has no member in the group.
    NodeLost,
    /// Its commits have stopped and its sidecar does not answer, while a pod on another node is well.
    Unresponsive,
    /// It has stopped reading, and has not exited within the app's own grace period.
    GracePeriodExceeded,
}

impl PodState<'_> {
    /// Its consumer container cannot start, or has crashed.
    pub fn is_broken(self) -> bool {
        matches!(self, Self::Down(Fault::CannotStart(_) | Fault::Crashed { .. }))
    }

    pub fn is_waiting(self) -> bool {
        matches!(self, Self::Waiting { .. })
    }
}

impl<'a> Facts<'a> {
    /// `pod` is the seat's holder or its successor.
    pub fn state_of(&self, seat: &Seat, pod: &'a Pod) -> PodState<'a> {
        let is_holder = pod.name == seat.pod;
        let closed = if is_holder && has_released_id(&self.seats, seat) { pod.sidecar_state.closed } else { None };
        match (&pod.life, closed, self.loss_of(seat, pod)) {
            (Life::Exited, ..) => PodState::Done(Proof::Exited),
            // A retiring seat waits for the exit, so a loss after the sidecar's report still matters there.
            (_, Some(at), loss) if loss.is_none() || !seat.is_retired() => PodState::Done(Proof::Closed(at)),
            (.., Some(loss)) => PodState::Lost(loss),
            _ if !pod.is_present() => PodState::Stopping,
            _ if pod.gate == Some(Gate::Broken) => PodState::Down(Fault::GateRestarted),
            (Life::Blocked(why), ..) => PodState::Down(Fault::CannotStart(why)),
            (Life::Crashed, ..) => PodState::Down(Fault::Crashed { is_looping: pod.is_crash_looping(self.now) }),
            _ if let Some(since) = self.members.waiting.get(&pod.name) => PodState::Waiting { since },
            // The kubelet reports a start a moment after the process has joined.
            _ if is_holder && self.members.has_joined(seat) => PodState::Working { is_ready: self.is_ready(seat, pod) },
            (Life::Starting, ..) => PodState::Starting,
            _ if is_holder && self.has_stayed_outside_group(seat) => PodState::Down(Fault::OutsideGroup),
            _ => PodState::Joining,
        }
    }

    pub fn holder_state(&self, seat: &Seat) -> Option<PodState<'a>> {
        Some(self.state_of(seat, self.seats.pod(seat)?))
    }

    pub fn successor_state(&self, seat: &Seat) -> Option<PodState<'a>> {
        Some(self.state_of(seat, self.seats.successor_pod(seat)?))
    }

    /// The seat's pod is wanted, is in the group, and has been Ready for long enough.
    pub fn is_up(&self, seat: &Seat) -> bool {
        seat.is_in_use() && self.holder_state(seat) == Some(PodState::Working { is_ready: true })
    }

    /// When the holder's sidecar closed, if nothing waits for the pod's exit.
    pub fn released_id_at(&self, seat: &Seat) -> Option<Timestamp> {
        if has_released_id(&self.seats, seat) { self.seats.pod(seat)?.sidecar_state.closed } else { None }
    }

    /// Where a bad record cannot be isolated, it stays with a static member, since it would crash each pod that got it.
    pub fn keeps_bad_record(&self, seat: &Seat, member: &Member) -> bool {
        self.layout.is_err() && member.instance_id.is_some() && self.suspects.would_spread_from(&seat.pod, member)
    }

    pub fn node_is_silent(&self, pod: &Pod) -> bool {
        node_silent_since(&self.seats, pod).is_some()
    }

    /// The pod's process may still have members of its own, although the pod is gone.
    pub fn was_force_deleted(&self, pod: &Pod) -> bool {
        pod.life == Life::Lost
    }

    pub fn relay_report(&self, pod: &'a Pod) -> Option<&'a RelayReport> {
        pod.sidecar_state.report.as_ref()
    }

    /// Since when every call to the pod's sidecar has failed, and the port that was called.
    pub fn sidecar_unreachable(&self, pod: &Pod) -> Option<(Timestamp, u16)> {
        pod.sidecar_state.unreachable
    }

    fn is_ready(&self, seat: &Seat, pod: &Pod) -> bool {
        let Some(started) = pod.running_since() else { return false };
        let min_ready = seconds(self.resource.spec.rollout.min_ready_seconds);
        let is_ready = match pod.ready_since {
            Some(since) => min_ready.is_zero() || self.seats.passed(since, min_ready),
            // Its readiness probe may need a partition, and an idle member has none.
            None => self.may_lack_partitions(seat) && self.seats.passed(started, READINESS + min_ready),
        };
        is_ready && (pod.restarts == 0 || self.seats.passed(started, RECOVERY))
    }

    fn may_lack_partitions(&self, seat: &Seat) -> bool {
        self.members.fresh.is_some_and(|snapshot| snapshot.idle_members() > 0)
            && self.members.partition_count(seat) == 0
    }

    fn has_stayed_outside_group(&self, seat: &Seat) -> bool {
        let since = self.members.outside_group.get(&seat.pod);
        since.is_some_and(|since| self.seats.passed(since, OUTSIDE_THE_GROUP))
    }

    fn loss_of(&self, seat: &Seat, pod: &Pod) -> Option<Loss> {
        let is_holder = pod.name == seat.pod;
        let is_on_lost_node = || {
            let since = node_silent_since(&self.seats, pod);
            !self.most_nodes_are_lost && since.is_some_and(|since| self.seats.passed(since, LOST_NODE))
        };
        match pod.life {
            Life::Lost => Some(Loss::ForceDeleted),
            Life::Disowned => Some(Loss::Disowned),
            _ if pod.deadline.is_some_and(|deadline| self.seats.passed(deadline, KUBELET_SILENCE)) => {
                Some(Loss::KubeletSilent)
            }
            _ if is_on_lost_node() && (!is_holder || self.has_left_group(seat, pod)) => Some(Loss::NodeLost),
            _ if is_holder && self.is_unresponsive(seat, pod) => Some(Loss::Unresponsive),
            _ if is_holder && self.has_exceeded_grace_period(seat, pod) => Some(Loss::GracePeriodExceeded),
            _ => None,
        }
    }

    /// A node may have lost only the API server. Its pods then go on working.
    fn has_left_group(&self, seat: &Seat, pod: &Pod) -> bool {
        let is_known =
            pod.is_held_back() || (self.members.group().is_readable() && !self.members.untraced.includes(seat));
        let has_lasted =
            self.members.outside_group.get(&pod.name).is_none_or(|since| self.seats.passed(since, LOST_NODE));
        is_known && has_lasted && !self.members.has_live_member(seat)
    }

    /// A held pod's grace period is longer by the longest hold, and a kubelet never shortens one that has begun. So an app
    /// that hangs on SIGTERM is killed that much later than in a Deployment, and its partitions must not wait for that. An
    /// app that ignores SIGTERM and goes on reading is left alone, and handed over at its exit.
    fn has_exceeded_grace_period(&self, seat: &Seat, pod: &Pod) -> bool {
        let (Some(own_grace), Some(deadline), Some(hold_end)) =
            (pod.prompt_grace, pod.deadline, self.hold_ends.get(&pod.name))
        else {
            return false;
        };
        let kill_is_near = deadline.duration_since(self.now) <= SLOW_EXIT;
        matches!(seat.phase(), Phase::Terminating | Phase::Retiring)
            && pod.running_since().is_some()
            && pod.sidecar_state.closed.is_none()
            && self.seats.passed(hold_end, seconds(own_grace) - CLOCK_SLACK)
            && !kill_is_near
            && self.members.group().is_readable()
            && self.members.of(seat).iter().any(|it| it.group.is_none() && self.partitions.has_stalled(it.member))
    }
}
