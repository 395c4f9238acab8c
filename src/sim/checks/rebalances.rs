//! What a roll or a resize costs when nothing disturbs it.

use super::record::{Guarantee, Step};
use crate::api::{Handover, Strategy};
use crate::group::names::Assignor;
use crate::sim::kafka::{Member, log::Partitions};
use crate::sim::time::{Millis, SECOND};
use crate::sim::{app::App, cluster::GRACE, world::World};

/// Pods that take no longer than this to shut down exit close enough together to be removed in one request.
const PROMPT_EXIT: Millis = 2 * SECOND;

impl World {
    pub fn count_rebalances(&mut self) {
        // Static members change their topics with no rebalance. A cooperative group then owes a round to even out.
        let shares = || self.kafka.members.iter().map(|member| member.assigned.count());
        let is_dropped = |it: &Member| it.assigned - self.kafka.settings_of(it).subscription != Partitions::NONE;
        let is_uneven =
            shares().max() > shares().min().map(|least| least + 1) || self.kafka.members.iter().any(is_dropped);
        let is_cooperative = self.resource.app.assignor == Assignor::CooperativeSticky;
        // A placed group with an idle member owes a move, which waits for new relays, and for a while after a handover.
        let owes_move = self.variant.places && is_uneven && shares().min() == Some(0);
        let owed = u32::from(is_uneven && is_cooperative) + u32::from(owes_move);
        self.checks.undisturbed = Some((self.kafka.rebalances + owed, self.checks.resizes.len(), self.apps.len()));
    }

    /// Returns whether any were being counted.
    pub fn judge_rebalances(&mut self) -> bool {
        let Some((before, resizes, revisions)) = self.checks.undisturbed else { return false };
        let (app, spec) = (&self.resource.app, self.resource.spec());
        let pods = spec.replicas.unwrap_or(0) as usize;
        let roll = match (spec.rollout.strategy, app.handover) {
            _ if self.apps.len() == revisions => 0,
            (Strategy::Recreate, _) | (_, Handover::Surge) => to_grow(app, pods) + to_shrink(app, pods),
            _ => 0,
        };
        let resizes = self.checks.resizes[resizes..].iter().map(|step| match step {
            Step::Grew(pods) => to_grow(app, pods.len()),
            Step::Shrank(pods) => to_shrink(app, pods.len()),
        });
        // A drained app that outlasts its own grace period loses its seat, so that its partitions need not wait.
        let overstays = self.checks.drained.is_some() && self.variant.hooks && app.shut_down > GRACE;
        let new_seat = if overstays { to_shrink(app, 1) + to_grow(app, 1) } else { 0 };
        let resizes: usize = resizes.sum();
        // A placement may take partitions from members that stay, which costs a cooperative group a second round.
        let is_placed = self.resource.status.placement.is_some() && app.assignor == Assignor::CooperativeSticky;
        let (most, counted) = (
            roll + new_seat + resizes * if is_placed { 2 } else { 1 },
            self.kafka.rebalances.saturating_sub(before) as usize,
        );
        if counted > most {
            let what = format!("{counted} for a {:?} change that needs {most} at most", app.handover);
            self.checks.fail(Guarantee::FewRebalances, what);
        }
        true
    }
}

/// Go reaches the gates within a second, so a rebalance may end between the first pod and the rest. With no gate, each
/// pod joins when it has started. A cooperative group takes a second round to give partitions up.
fn to_grow(app: &App, pods: usize) -> usize {
    let rounds = if app.assignor == Assignor::CooperativeSticky { 2 } else { 1 };
    rounds * if app.has_gate() { one_by_one(app, pods).min(2) } else { one_by_one(app, pods) }
}

/// A dynamic member leaves by itself.
fn to_shrink(app: &App, pods: usize) -> usize {
    if app.is_static() && app.shut_down <= PROMPT_EXIT { pods.min(1) } else { one_by_one(app, pods) }
}

/// Under KIP-848 the broker assigns anew for each member, where a classic group waits for all of a pod's.
fn one_by_one(app: &App, pods: usize) -> usize {
    if app.assignor == Assignor::Uniform { pods * app.threads } else { pods }
}
