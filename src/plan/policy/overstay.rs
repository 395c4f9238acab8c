//! A pod that has stopped reading, and has not exited within the app's own grace period.
//!
//! A held pod's grace period is longer by the longest hold, and a kubelet never shortens one that has begun. So an app
//! that hangs on SIGTERM is killed that much later than in a Deployment. Its partitions must not wait for that.

use std::collections::BTreeMap;

use jiff::Timestamp;

use crate::api::{Phase, Seat};
use crate::plan::membership::{Membership, Partitions};
use crate::plan::model::deadlines::{CLOCK_SLACK, SLOW_EXIT, seconds};
use crate::plan::model::{Pod, Reason};
use crate::plan::seat::{Event, Proposal, Seats};

/// By pod name: when a stopping pod's hold ended, and so its app's own grace period began.
#[derive(Debug, Default)]
pub struct HoldEndTimes(BTreeMap<String, Timestamp>);

impl HoldEndTimes {
    pub fn follow(&mut self, seats: &Seats, holds: &[String]) {
        let stopping = seats.observation.pods.iter().filter(|pod| pod.deadline.is_some() && !pod.gone);
        let released = stopping.filter(|pod| pod.prompt_grace.is_some() && !holds.contains(&pod.name));
        self.0 = released.map(|pod| (pod.name.clone(), *self.0.get(&pod.name).unwrap_or(&seats.now))).collect();
    }

    fn is_overdue(&self, pod: &Pod, now: Timestamp) -> Option<bool> {
        let own_grace = seconds(pod.prompt_grace?) - CLOCK_SLACK;
        let kill_is_near = pod.deadline?.duration_since(now) <= SLOW_EXIT;
        Some(now.duration_since(*self.0.get(&pod.name)?) >= own_grace && !kill_is_near)
    }
}

/// Its process may still run, so the seat is retired and its members are removed. An app that ignores SIGTERM and goes
/// on reading is left alone, and handed over at its exit.
pub fn give_up(
    seats: &Seats,
    members: &Membership,
    partitions: &Partitions,
    hold_ends: &HoldEndTimes,
) -> Vec<Proposal> {
    let has_overstayed = |seat: &&Seat| {
        let pod = seats.pod(seat).filter(|pod| pod.running_since().is_some() && pod.heard.closed.is_none());
        matches!(seat.phase, Phase::Terminating | Phase::Retiring)
            && pod.and_then(|pod| hold_ends.is_overdue(pod, seats.now)) == Some(true)
            && members.fresh.is_some()
            && members.of(seat).iter().any(|own| own.group.is_none() && partitions.has_stalled(own.member))
    };
    let give_up = |seat: &Seat| {
        let message = format!(
            "Pod {} has stopped reading, but has not exited within its own grace period. Its partitions go to other pods",
            seat.pod
        );
        [Proposal::Note(Reason::PodLost, message), Event::Lost.to(seat)]
    };
    seats.iter().filter(has_overstayed).flat_map(give_up).collect()
}
