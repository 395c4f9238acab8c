//! The operator's calls to a gate or a relay, and the hold of a pod that is stopping.

use super::pod::{PodId, Process};
use super::state::{Cluster, Event, GRACE, Node};
use crate::sim::kafka::Kafka;
use crate::sim::time::{Millis, SECOND};

const FIRST_WAIT: Millis = 2 * SECOND;
const LEASE: Millis = 10 * SECOND;
pub const LONGEST_HOLD: Millis = 60 * SECOND;
pub const PROMPT_GRACE: Millis = GRACE + FIRST_WAIT;
const RELEASED: Millis = Millis::MIN;

impl Cluster {
    pub fn answers(&self, id: PodId) -> bool {
        let pod = &self.pods[id];
        let is_reached = !self.variant.blocks_calls && matches!(self.nodes[pod.node], Node::Up | Node::Silent);
        is_reached && pod.actual.gate.running_since.is_some()
    }

    pub fn says_closed(&mut self, id: PodId, kafka: &Kafka) -> bool {
        let pod = &self.pods[id];
        let has_exited = pod.has_hook && pod.ending && pod.process.is_none();
        self.answers(id) && if pod.app.relay { self.relay_proves_closed(id, kafka) } else { has_exited }
    }

    pub fn hold_or_release(&mut self, id: PodId, is_held: bool) {
        if self.answers(id) && self.pods[id].held_until != Some(RELEASED) {
            self.pods[id].held_until = Some(if is_held { self.now + LEASE } else { RELEASED });
            self.after(1..=20, id, Event::Hook);
        }
    }

    /// SIGTERM follows the hook.
    pub(super) fn follow_hook(&mut self, id: PodId) {
        let pod = &mut self.pods[id];
        let Some(began) = pod.held_since else { return };
        let left = pod.held_until.unwrap_or(began + FIRST_WAIT).clamp(began, began + LONGEST_HOLD) - self.now;
        if pod.has_hook && pod.gate_open && pod.actual.gate.running_since.is_some() && left > 0 {
            return self.after(left..=left, id, Event::Hook);
        }
        (pod.held_since, pod.signalled) = (None, Some(self.now));
        let takes = if pod.process == Some(Process::Consuming) { pod.app.shut_down } else { 300 };
        self.after(takes / 3..=takes, id, Event::Close);
    }
}
