//! Tells a pod whose node is lost, well before its session ends or Kubernetes notices.
//!
//! It takes three signs together: its commits have stopped while records wait, its sidecar does not answer, and a pod on
//! another node does both. A broker's outage stops that pod's commits too, and a NetworkPolicy its answers.

use std::collections::{BTreeMap, BTreeSet};

use super::gather::Facts;
use crate::group::flow::{Seconds, seconds, timestamp};
use crate::plan::model::{Pod, deadlines::SILENT_SIDECAR};
use crate::plan::state::Seat;

/// A pod's commit is late after this many usual waits, and the pod is given up after so many.
const LATE_AFTER: f64 = 1.0;
const GIVEN_UP_AFTER: f64 = 1.5;
/// The same, while no call has failed to some other pod on its node. That call may have yet to time out.
const GIVEN_UP_ALONE_AFTER: f64 = 3.0;
/// Snapshots time a commit only roughly.
const LEAST_WAIT: Seconds = 3.0;
const MARGIN: Seconds = 1.0;
/// A commit shows in a snapshot within this time.
const SNAPSHOT_DELAY: Seconds = 6.0;

impl<'a> Facts<'a> {
    /// The pods whose sidecars are to be asked every second. That begins when a commit is due, since the snapshot that
    /// would show it to be late may be seconds away.
    pub fn pods_to_probe(&self) -> Vec<String> {
        let Some(usual) = self.usual_wait() else { return Vec::new() };
        let is_due = |silence| (usual - MARGIN..self.members.session_timeout().as_secs_f64()).contains(&silence);
        let due = self.seats.holders().filter(|(seat, pod)| self.silence(seat, pod).is_some_and(is_due));
        let nodes = BTreeSet::from_iter(due.map(|(_, pod)| &pod.node));
        let suspected =
            self.seats.holders().map(|(_, pod)| pod).filter(|pod| can_be_asked(pod) && nodes.contains(&pod.node));
        let witnesses: BTreeMap<_, _> = nodes.iter().filter_map(|node| Some((*node, self.witness(node)?.1))).collect();
        let pairs = suspected.filter_map(|pod| Some([pod, *witnesses.get(&pod.node)?]));
        pairs.flatten().map(|pod| pod.name.clone()).collect()
    }

    /// A node's pods go together. Removing the first would start a rebalance, which would wait for the others.
    pub(super) fn is_unresponsive(&self, seat: &Seat, pod: &Pod) -> bool {
        if !self.has_fallen_silent(seat, pod) {
            return false;
        }
        let on_its_node = || self.seats.holders().filter(|(_, other)| other.node == pod.node && can_be_asked(other));
        let none_answers = on_its_node().all(|(_, other)| other.sidecar_state.unreachable.is_some());
        let waits = if none_answers { GIVEN_UP_AFTER } else { GIVEN_UP_ALONE_AFTER };
        on_its_node().any(|(seat, pod)| self.has_all_signs(seat, pod, waits))
    }

    /// A pod that has committed while it did not answer is cut off from the operator alone.
    fn has_fallen_silent(&self, seat: &Seat, pod: &Pod) -> bool {
        let Some((since, _)) = pod.sidecar_state.unreachable else { return false };
        let noticed = timestamp(seconds(since) + SNAPSHOT_DELAY);
        seat.is_in_use()
            && can_be_asked(pod)
            && pod.sidecar_state.has_answered
            && self.members.live(seat).all(|own| self.partitions.commits_since(own.member, noticed) == 0)
    }

    fn has_all_signs(&self, seat: &Seat, pod: &Pod, waits: f64) -> bool {
        let Some((since, _)) = pod.sidecar_state.unreachable else { return false };
        let Some(silence) = self.long_silence(seat, pod, waits) else { return false };
        let Some((other_seat, other)) = self.witness(&pod.node) else { return false };
        // Only a commit from well after this pod's last shows that the brokers have been there since.
        let halfway = timestamp(seconds(self.now) - silence / 2.0);
        self.seats.passed(since, SILENT_SIDECAR)
            && self.has_fallen_silent(seat, pod)
            && other.sidecar_state.unreachable.is_none()
            && other.sidecar_state.has_answered
            && self.members.live(other_seat).any(|own| self.partitions.commits_since(own.member, halfway) > 0)
            && self.members.group().read_at() > Some(since)
            && !self.most_nodes_are_lost
    }

    fn usual_wait(&self) -> Option<Seconds> {
        Some(f64::from(self.partitions.timelines.commit_pattern()?.wait_seconds).max(LEAST_WAIT))
    }

    /// The pod's silence, if that has lasted so many usual waits.
    fn long_silence(&self, seat: &Seat, pod: &Pod, waits: f64) -> Option<Seconds> {
        let usual = self.usual_wait()?;
        self.silence(seat, pod).filter(|silence| *silence >= waits * usual + MARGIN)
    }

    /// How long the pod has left records waiting on all its partitions that have any.
    fn silence(&self, seat: &Seat, pod: &Pod) -> Option<Seconds> {
        let timelines = self.partitions.timelines;
        if !seat.is_in_use() || !can_be_asked(pod) || !self.members.group().is_stable() {
            return None;
        }
        let own = || self.members.live(seat).flat_map(|own| timelines.assigned(own.member));
        let due = own().filter(|index| timelines.timeline(*index).batch_full_since.is_some());
        let longest = due.map(|index| timelines.owner_wait(index)).reduce(f64::max)?;
        let last_commit = own().filter_map(|index| timelines.timeline(index).moved_at).fold(0.0, f64::max);
        Some(longest.min(seconds(self.members.group().read_at()?) - last_commit))
    }

    /// Of the pods on other nodes that commit as usual, the one that has done so last. An idle one would show nothing.
    fn witness(&self, node: &Option<String>) -> Option<(&Seat, &'a Pod)> {
        let last_commit = |seat: &Seat| {
            let commits =
                self.members.live(seat).filter_map(|own| self.partitions.timelines.last_commit(&own.member.id));
            commits.reduce(f64::max)
        };
        let others = self.seats.holders().filter(|(_, pod)| pod.node != *node && can_be_asked(pod));
        let on_time = others.filter(|(seat, pod)| self.long_silence(seat, pod, LATE_AFTER).is_none());
        let by_commit = on_time.filter_map(|(seat, pod)| Some((last_commit(seat)?, seat, pod)));
        by_commit.max_by(|one, other| one.0.total_cmp(&other.0)).map(|(_, seat, pod)| (seat, pod))
    }
}

/// A lost node's pods stay Ready for most of a minute. A sidecar that restarts makes its pod not Ready at once.
fn can_be_asked(pod: &Pod) -> bool {
    (pod.has_gate() || pod.has_relay) && pod.is_present() && pod.ready_since.is_some()
}
