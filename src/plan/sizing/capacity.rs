//! Learns how many records a second one member can handle, and whether more members handle more.

use std::collections::{BTreeSet, HashSet};

use jiff::{SignedDuration, Timestamp};

use crate::api::{Basis, Learned, LowCapacity, NoGain};
use crate::group::flow::{Flow, Seconds, Work};
use crate::group::snapshot::Snapshot;
use crate::plan::model::deadlines::{
    FIRST_LOW_CAPACITY, FIRST_RETRY, FIRST_TRIAL, LONGEST_LOW_CAPACITY, LONGEST_RETRY_WAIT, LONGEST_TRIAL_WAIT,
};
use crate::plan::{facts::Members, model::Workload, model::passed, state::Seats};

/// A new measurement this close to the old one is averaged in, and one further off replaces it.
const TOLERANCE: f64 = 0.15;
const SMOOTHING: f64 = 0.25;
/// A measurement below this share of the capacity is a fall, and not noise.
const FALL: f64 = 0.75;

/// The median speed of the members that have a backlog, and how many of them there are. Slow ones are left out.
pub fn backlogged_speed(flow: &Flow) -> Option<(f64, usize)> {
    let usual = flow.members.iter().filter(|member| member.speed >= 1.0);
    let mut speeds: Vec<_> = usual.filter_map(|member| Some(member.limit?.speed)).collect();
    speeds.sort_by(f64::total_cmp);
    Some((*speeds.get(speeds.len() / 2)?, speeds.len()))
}

/// Records a second for the whole group, if most of its members are at their limit.
pub fn throughput(flow: &Flow) -> Option<f64> {
    let (speed, _) = backlogged_speed(flow).filter(|(_, members)| 2 * members > flow.members.len())?;
    Some(flow.members.iter().map(|member| member.limit.map_or(member.work.rate.min(speed), |limit| limit.speed)).sum())
}

/// Rounds a rate to three significant digits, since it is shown and stored.
pub fn rounded(rate: f64) -> f64 {
    format!("{rate:.2e}").parse().unwrap_or(rate)
}

fn backoff(first: SignedDuration, times: u32, longest: SignedDuration, now: Timestamp) -> Timestamp {
    now.checked_add(first.saturating_mul(1 << times.min(16)).min(longest)).unwrap_or(now)
}

impl Learned {
    pub(super) fn follow_revision(&mut self, revision: Option<&str>) {
        if self.revision.as_deref() != revision {
            self.revision = revision.map(Into::into);
            self.mark_inherited();
        }
    }

    /// New pods may be faster or slower. The old figure serves until it has been checked.
    pub(super) fn mark_inherited(&mut self) {
        let basis = self.basis.map(|basis| if basis == Basis::AtLeast { basis } else { Basis::Inherited });
        let Self { capacity, startup_seconds, rebalance_seconds, .. } = *self;
        let revision = self.revision.take();
        let earlier_capacity = if self.basis == Some(Basis::Inherited) {
            self.earlier_capacity
        } else {
            capacity.or(self.earlier_capacity)
        };
        *self =
            Self { capacity, basis, revision, earlier_capacity, startup_seconds, rebalance_seconds, ..Self::default() };
    }

    /// This revision's capacity as a share of an earlier one's, once it is measured, if it is clearly less.
    pub(super) fn slowdown(&self) -> Option<f64> {
        let capacity = self.measured_capacity()?;
        Some(capacity / self.earlier_capacity?).filter(|share| *share < 1.0 - TOLERANCE)
    }

    /// Updates the capacity from the snapshot taken at `read_at`, in which some member `reached` so many records a
    /// second.
    pub(super) fn follow_flow(&mut self, flow: &Flow, reached: f64, read_at: Seconds, now: Timestamp) {
        let is_newly_measured = flow.members.iter().any(|member| member.limit.is_some_and(|limit| limit.at == read_at));
        match backlogged_speed(flow) {
            Some((speed, _)) if is_newly_measured => {
                if self.basis != Some(Basis::Inherited) && self.capacity.is_some_and(|known| speed < FALL * known) {
                    self.record_fall(speed, now);
                }
                let known = self.measured_capacity().filter(|known| (speed / known - 1.0).abs() < TOLERANCE);
                self.set_capacity(known.map_or(speed, |known| known + SMOOTHING * (speed - known)), Basis::Measured);
                self.next_trial = self.next_trial.max(now.checked_add(FIRST_TRIAL).ok());
            }
            Some(_) => {}
            None => self.raise(reached),
        }
    }

    fn record_fall(&mut self, capacity: f64, now: Timestamp) {
        let recent = self.low_capacity.filter(|last| !passed(last.until, LONGEST_LOW_CAPACITY, now));
        let times = recent.map_or(0, |last| last.times);
        let until = backoff(FIRST_LOW_CAPACITY, times, LONGEST_LOW_CAPACITY, now);
        self.low_capacity = Some(LowCapacity { capacity: rounded(capacity), until, times: times.saturating_add(1) });
    }

    /// Raises the capacity to a speed that a member has reached. A member that keeps up shows only a lower bound.
    pub(super) fn raise(&mut self, reached: f64) {
        let known = self.capacity.unwrap_or(0.0);
        if reached > known * (1.0 + TOLERANCE) {
            self.set_capacity(reached, Basis::AtLeast);
        } else if reached > known {
            self.set_capacity(reached, self.basis.unwrap_or(Basis::AtLeast));
        }
    }

    fn measured_capacity(&self) -> Option<f64> {
        if self.basis == Some(Basis::Measured) { self.capacity } else { None }
    }

    fn set_capacity(&mut self, capacity: f64, basis: Basis) {
        if self.capacity.is_some_and(|known| capacity > known * (1.0 + TOLERANCE)) {
            self.too_few = None;
        }
        (self.capacity, self.basis) = (Some(rounded(capacity)), Some(basis));
    }

    /// A trial counts as failed from its start, so that a restart of the operator cannot make trials more frequent.
    pub(super) fn begin_trial(&mut self, now: Timestamp) {
        let failed = self.failed_trials.unwrap_or(0).saturating_add(1);
        (self.failed_trials, self.next_trial) =
            (Some(failed), Some(backoff(FIRST_TRIAL, failed, LONGEST_TRIAL_WAIT, now)));
    }

    pub(super) fn pass_trial(&mut self, carried: f64) {
        self.raise(carried);
        self.too_few = None;
        // A size that only just passes may yet fall behind, and must not bring the next trial nearer.
        if self.basis != Some(Basis::Measured) {
            (self.failed_trials, self.next_trial) = (None, None);
        }
    }

    pub(super) fn record_no_gain(&mut self, pods: u32, rate: f64, now: Timestamp) {
        let before = self.no_gain.map_or(0, |before| before.times);
        let until = backoff(FIRST_RETRY, before, LONGEST_RETRY_WAIT, now);
        self.no_gain = Some(NoGain { pods, rate: rounded(rate), until, times: before.saturating_add(1) });
    }
}

/// A load that is this much over a member's capacity calls for more pods, whoever reads it.
const OVERLOAD: f64 = 1.25;

/// The flow as it would be if a new revision's unproven pods kept up like the others. Such a pod may be slow because of
/// its revision. Scaling up would hide that, and its speed would be mistaken for every member's capacity.
pub fn without_unproven_pods<'a>(mut flow: Flow<'a>, seats: &Seats, members: &Members, capacity: f64) -> Flow<'a> {
    let on_trial = seats.iter().filter(|seat| seats.is_on_trial(seat)).flat_map(|seat| members.live(seat));
    let on_trial: HashSet<_> = on_trial.map(|own| own.member.id.as_str()).collect();
    let caught_up = |work: Work| Work { rate: work.rate, ..Work::default() };
    for member in flow.members.iter_mut().filter(|member| on_trial.contains(member.id)) {
        member.limit = None;
        if member.work.rate <= OVERLOAD * capacity {
            (member.work, member.last_commit, member.has_commit_due) = (caught_up(member.work), None, false);
            member.partitions.iter().for_each(|index| flow.partitions[*index] = caught_up(flow.partitions[*index]));
        }
    }
    flow
}

/// Detects a workload's rollout. Its template cannot be seen through `/scale`, but a rollout replaces all its members.
#[derive(Debug, Default)]
pub struct WorkloadRollout {
    replicas: u32,
    members: BTreeSet<String>,
}

impl WorkloadRollout {
    /// Returns true once each time that all members have been replaced, with no resize between.
    pub fn is_complete(&mut self, workload: Workload, snapshot: &Snapshot) -> bool {
        if workload.replicas != self.replicas {
            *self = Self { replicas: workload.replicas, members: BTreeSet::new() };
        }
        if !snapshot.is_settled() || snapshot.members.iter().any(|member| self.members.contains(&member.id)) {
            return false;
        }
        let members = snapshot.members.iter().map(|member| member.id.clone()).collect();
        !std::mem::replace(&mut self.members, members).is_empty()
    }
}
