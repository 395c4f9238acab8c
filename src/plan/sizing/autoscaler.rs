//! The autoscaler finds the fewest pods that meet a lag target. `docs/sizing.md` describes the method.
//!
//! It only recommends a size, and notices a resize when the replica count changes. So it needs no special handling for
//! pauses, step limits or resizes by others.

use std::collections::VecDeque;

use jiff::Timestamp;

use super::capacity::{self, rounded};
use super::load::SlowMembers;
use super::metrics::{Metrics, behind, is_behind, wait};
use super::timing::{FirstStart, JOIN_TIMEOUT, Resize};
use super::{counts::UTILISATION, demand::Demand};
use crate::api::{Basis, Learned, TooFew};
use crate::group::flow::{MemberFlow, Seconds, seconds};
use crate::plan::model::deadlines::RISKY_TRIAL;

// Waits, as shares of the target.
/// The group grows if the wait would pass this before new pods could help.
const SCALE_UP_AT: f64 = 0.6;
/// The most backlog that a new size may start with, when growing and when shrinking. Once a member reads faster than
/// records arrive, the wait only falls, so further pods would hardly lower its peak.
const BACKLOG_AFTER_SCALE_UP: f64 = 0.8;
const BACKLOG_AFTER_SCALE_DOWN: f64 = 0.25;

/// The target must be at risk for this long before a scale-up, so that the rate is measured after the jump in load and
/// a single batch is not mistaken for a rate.
const SCALE_UP_DELAY: Seconds = 3.5;
const SCALE_DOWN_DELAY: Seconds = 30.0;
/// Where partitions are placed, a scale-down also waits until the spare pods have cost as much as all do in this time.
const REBALANCE_COST: Seconds = 20.0;
/// Partitions are moved, and no pod is added, if the busiest member then works no more than this share of its time.
const MOVE_UP_TO: f64 = 0.95;
/// A scale-down that is reverted within this time was a mistake.
const FAILED_SCALE_DOWN: Seconds = 120.0;
/// A scale-down that lasts this long was right.
const LASTING_SCALE_DOWN: Seconds = 600.0;
/// The load may still be falling during this first part of the scale-down delay.
const LOAD_SETTLING: Seconds = 15.0;
const MAX_FAILED_SCALE_DOWNS: u32 = 4;
const SNAPSHOT_GAP: Seconds = 5.0;
const DEFAULT_REBALANCE: u32 = 5;
/// A backlog that our own resize left may take this long to drain.
const DRAIN_TIMEOUT: Seconds = 120.0;
/// New processes start slow, so a step up is judged only after this long.
const WARM_UP: Seconds = 60.0;
/// A scale-up counts as helpful if it brings this share of the expected gain in throughput.
const MIN_GAIN: f64 = 0.2;
/// The gain of a scale-up can be measured only if it multiplies the members by at least this.
const MEASURABLE_STEP: f64 = 1.25;
/// A size that fell behind is not chosen again until the load is below this share of what it was.
const SAME_LOAD: f64 = 0.9;
const SHORTEST_TRIAL: Seconds = 30.0;
/// A trial asks at most this many times the speed that members have shown.
const LONGEST_TRIAL_STEP: f64 = 2.1;
/// One scale-up multiplies the pods by at most these: the first while the capacity is only a lower bound, and the
/// second in a new group.
const MAX_STEP_ON_LOWER_BOUND: u32 = 4;
const MAX_FIRST_STEP: u32 = 8;
/// A process may come to be this many times as fast as in its first seconds.
const WARM_UP_SPEEDUP: f64 = 4.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SizeReason {
    /// No member has been seen to handle a record.
    Unmeasured,
    /// The rate at which records arrive needs this size.
    Load,
    /// The records that are waiting need this size.
    Backlog,
    /// The load needs fewer pods, but the scale-down delay has not passed yet.
    Delay,
    /// A smaller size is being tried, to find out whether the members can handle more.
    Trial,
    /// A smaller size fell behind.
    TooFew,
    /// A larger size brought no more throughput.
    NoGain,
}

#[derive(Debug, Default)]
pub struct Autoscaler {
    pub learned: Learned,
    current: Option<u32>,
    resize: Option<Resize>,
    /// The size last advised as a trial, and the speed that it asks of a member.
    proposed_trial: Option<(u32, f64)>,
    /// When this operator first knew a capacity.
    measured_since: Option<Seconds>,
    at_risk_since: Option<Seconds>,
    behind_since: Option<Seconds>,
    /// A replica count and its throughput, against which the next scale-up is measured.
    baseline: Option<(u32, f64)>,
    /// The replica counts that the load has needed since it last needed the current one.
    needs: VecDeque<(Seconds, u32)>,
    oversized_since: Option<Seconds>,
    /// The scale-downs that were soon reverted, less those that lasted. Each doubles the scale-down delay.
    failed_scale_downs: u32,
    pub first_start: FirstStart,
    pub slow_members: SlowMembers,
    /// The ids of the members that, as of this pass, will miss the target unless something changes.
    pub at_risk: Vec<String>,
}

impl Autoscaler {
    pub fn new(learned: Learned) -> Self {
        Self { learned, ..Self::default() }
    }

    pub fn capacity(&self) -> Option<f64> {
        let on_trial = self.resize.as_ref().and_then(|resize| resize.trial);
        self.learned.capacity.into_iter().chain(on_trial).filter(|capacity| *capacity > 0.0).reduce(f64::max)
    }

    pub fn scale_down_delay(&self, metrics: &Metrics) -> Seconds {
        metrics.scale_down_delay.unwrap_or(SCALE_DOWN_DELAY * f64::from(1 << self.failed_scale_downs))
    }

    fn startup(&self) -> Seconds {
        self.learned.startup_seconds.map(Seconds::from).unwrap_or(self.first_start.seconds())
    }

    fn rebalance(&self) -> Seconds {
        self.learned.rebalance_seconds.unwrap_or(DEFAULT_REBALANCE).into()
    }

    /// Whether to read the group more often, since commits can be timed only to the interval between two snapshots.
    pub fn needs_frequent_snapshots(&self, now: Timestamp) -> bool {
        let recent = |since: Seconds| seconds(now) - since < WARM_UP;
        let resizing = self.resize.as_ref().is_some_and(|resize| match resize.done {
            None => seconds(now) - resize.at < JOIN_TIMEOUT,
            Some(done) => recent(done) && (resize.trial.is_some() || !resize.caught_up),
        });
        resizing || [self.at_risk_since, self.behind_since].into_iter().flatten().any(recent)
    }

    pub fn advise(&mut self, metrics: &Metrics) -> (u32, SizeReason) {
        self.follow_resize(metrics);
        self.proposed_trial = None;
        self.at_risk.clear();
        let behind = metrics.flow.members.iter().any(|member| is_behind(member, metrics.target));
        self.behind_since = behind.then(|| self.behind_since.unwrap_or(seconds(metrics.now)));
        let Some(capacity) = self.capacity() else { return self.without_capacity(metrics) };
        self.measured_since.get_or_insert(seconds(metrics.now));
        if let Some(verdict) = self.check_trial(metrics).or_else(|| self.check_gain(metrics)) {
            return verdict;
        }
        let cap = self.learned.no_gain.filter(|no_gain| metrics.now < no_gain.until).map(|no_gain| no_gain.pods);
        match self.scale_up(metrics, capacity) {
            Some((pods, _)) if cap.is_some_and(|cap| pods > cap) => (cap.unwrap_or(pods), SizeReason::NoGain),
            Some(growth) => growth,
            None => self.scale_down(metrics, capacity),
        }
    }

    fn follow_resize(&mut self, metrics: &Metrics) {
        let now = seconds(metrics.now);
        if let Some(from) = self.current.replace(metrics.current).filter(|from| *from != metrics.current) {
            // A step limit may stop short of the size, with the busiest member's share the same.
            let is_tried = |(pods, _): &(u32, f64)| {
                metrics.current < from && metrics.counts.load(*pods) == metrics.counts.load(metrics.current)
            };
            let trial = self.proposed_trial.filter(is_tried).map(|(_, speed)| speed);
            if let Some(capacity) = self.learned.capacity
                && (1..metrics.current).contains(&from)
            {
                self.baseline.get_or_insert((from, capacity * f64::from(metrics.counts.members(from))));
            }
            let is_undone = |last: &&Resize| last.from > from && last.trial.is_none() && metrics.current > from;
            self.failed_scale_downs = match self.resize.as_ref().filter(is_undone).map(|scale_down| now - scale_down.at)
            {
                Some(lasted) if lasted < FAILED_SCALE_DOWN => (self.failed_scale_downs + 1).min(MAX_FAILED_SCALE_DOWNS),
                Some(lasted) if lasted > LASTING_SCALE_DOWN => self.failed_scale_downs.saturating_sub(1),
                _ => self.failed_scale_downs,
            };
            if trial.is_some() {
                self.learned.begin_trial(metrics.now);
            }
            self.resize = Some(Resize::new(from, trial, now));
            (self.at_risk_since, self.oversized_since) = (None, None);
        }
        if let Some(resize) = &mut self.resize {
            resize.follow(metrics, &mut self.learned);
        }
    }

    /// Whether the members have yet to match the last change of the replica count.
    pub fn is_resizing(&self) -> bool {
        self.resize.as_ref().is_some_and(|resize| resize.done.is_none())
    }

    /// No member has been seen to handle a record.
    fn without_capacity(&mut self, metrics: &Metrics) -> (u32, SizeReason) {
        let idle = metrics.flow.partitions.iter().all(|work| work.rate == 0.0 && work.backlog == 0.0);
        let idle = idle
            && !metrics.flow.members.iter().any(|member| member.has_commit_due)
            && metrics.timelines.stuck().is_empty();
        self.oversized_since = idle.then(|| self.oversized_since.unwrap_or(seconds(metrics.now)));
        match self.oversized_since {
            Some(since) if seconds(metrics.now) - since >= self.scale_down_delay(metrics) => {
                (metrics.least, SizeReason::Load)
            }
            _ => (metrics.current.max(metrics.least), SizeReason::Unmeasured),
        }
    }

    /// Reverts a trial scale-down at the first sign that a member falls behind.
    fn check_trial(&mut self, metrics: &Metrics) -> Option<(u32, SizeReason)> {
        let tolerated = self.rebalance() + 1.5 * behind(metrics.target);
        let resize = self.resize.as_mut().filter(|resize| resize.trial.is_some())?;
        let done = resize.done?;
        let falls_behind = |member: &MemberFlow| {
            member.limit.is_some_and(|limit| limit.losing)
                || member.last_commit.is_some_and(|(_, wait)| wait > tolerated)
        };
        if metrics.flow.members.iter().any(falls_behind) {
            self.learned.too_few = Some(too_few(metrics));
            return Some((resize.from, SizeReason::TooFew));
        }
        if metrics.all_keep_up(done + SHORTEST_TRIAL) {
            let asked = resize.trial.take().unwrap_or(0.0) * UTILISATION;
            let carried = metrics.flow.members.iter().map(|member| member.work.rate).fold(0.0, f64::max);
            self.learned.pass_trial(carried.min(asked));
        }
        None
    }

    /// Reverts a scale-up that brought no throughput, as when all pods wait for one database.
    fn check_gain(&mut self, metrics: &Metrics) -> Option<(u32, SizeReason)> {
        let done = self.resize.as_ref().map_or(Some(f64::NEG_INFINITY), |resize| resize.done)?;
        let (now, warm) = (seconds(metrics.now), seconds(metrics.now) - done >= WARM_UP);
        if metrics.settled && warm && metrics.all_keep_up(done) {
            (self.baseline, self.learned.no_gain) = (None, None);
        }
        let throughput = capacity::throughput(metrics.flow)?;
        if let Some(no_gain) = self.learned.no_gain.as_mut().filter(|no_gain| no_gain.pods == metrics.current && warm) {
            // The pods that were taken away did help after all, or what held them back is gone.
            if (throughput / no_gain.rate).ln().abs() > MEASURABLE_STEP.ln() {
                no_gain.until = no_gain.until.min(metrics.now);
            }
        }
        let (pods, before) = *self.baseline.get_or_insert((metrics.current, throughput));
        let expected_gain =
            f64::from(metrics.counts.members(metrics.current)) / f64::from(metrics.counts.members(pods).max(1));
        let all_joined = metrics.members >= metrics.counts.members(metrics.current);
        if expected_gain >= MEASURABLE_STEP
            && all_joined
            && throughput / before - 1.0 < MIN_GAIN * (expected_gain.min(2.0) - 1.0)
        {
            if now - done < WARM_UP {
                return Some((metrics.current, SizeReason::Backlog));
            }
            if self.learned.no_gain.is_none_or(|no_gain| no_gain.until <= metrics.now) {
                self.learned.record_no_gain(pods, throughput, metrics.now);
            }
            return Some((pods, SizeReason::NoGain));
        }
        if expected_gain >= MEASURABLE_STEP || expected_gain <= 1.0 {
            self.baseline = Some((metrics.current, throughput));
        }
        None
    }

    /// The most pods to scale up to. A capacity that is a lower bound, or was measured in the group's first seconds, is
    /// too uncertain for a large step.
    fn scale_up_limit(&self, metrics: &Metrics, capacity: f64) -> u32 {
        let jump = |factor| metrics.counts.round_up(metrics.current.max(1).saturating_mul(factor));
        let is_young = self.measured_since.is_none_or(|since| seconds(metrics.now) - since < WARM_UP);
        match self.learned.basis {
            Some(Basis::AtLeast) if capacity::backlogged_speed(metrics.flow).is_none() => jump(MAX_STEP_ON_LOWER_BOUND),
            // The step may be larger if the backlog needs more pods even if they turn out to be much faster.
            _ if is_young && self.learned.startup_seconds.is_none() => {
                let demand =
                    Demand::ahead(metrics.flow, metrics.counts, capacity * WARM_UP_SPEEDUP, metrics.target, 0.0, 0.0);
                jump(MAX_FIRST_STEP).max(demand.pods(UTILISATION, metrics.target))
            }
            _ => u32::MAX,
        }
    }

    fn scale_up(&mut self, metrics: &Metrics, capacity: f64) -> Option<(u32, SizeReason)> {
        let (now, startup, rebalance) = (seconds(metrics.now), self.startup(), self.rebalance());
        let demand = Demand::ahead(metrics.flow, metrics.counts, capacity, metrics.target, startup, rebalance);
        let needed = demand
            .pods(metrics.counts.utilisation(), BACKLOG_AFTER_SCALE_UP * metrics.target)
            .min(self.scale_up_limit(metrics, capacity));
        if metrics.current == 0 {
            let waiting = Demand::ahead(metrics.flow, metrics.counts, capacity, metrics.target, 0.0, 0.0);
            return Some((waiting.pods(f64::INFINITY, BACKLOG_AFTER_SCALE_UP * metrics.target), SizeReason::Backlog));
        }
        let commits = metrics.timelines.commit_interval().unwrap_or(SNAPSHOT_GAP);
        let draining_since = self.resize.as_ref().filter(|resize| !resize.caught_up).and_then(|resize| resize.done);
        let is_at_risk = |member: &&MemberFlow| {
            let (wait, capacity) = (wait(member, capacity), capacity * member.speed);
            let drift = member.work.rate / capacity - 1.0;
            match draining_since {
                // A short burst may need no more pods at all.
                _ if wait < behind(metrics.target) => false,
                _ if drift > 0.0 => {
                    wait + drift * (startup + SNAPSHOT_GAP + SCALE_UP_DELAY) + rebalance > SCALE_UP_AT * metrics.target
                }
                Some(done) if now - done < 3.0 * commits && member.limit.is_none() => false,
                Some(_) => member.work.backlog / capacity + drift * DRAIN_TIMEOUT > metrics.target,
                None => member.work.backlog / capacity + drift * startup > SCALE_UP_AT * metrics.target,
            }
        };
        let at_risk: Vec<_> = metrics.flow.members.iter().filter(is_at_risk).collect();
        let target_at_risk = if self.is_resizing() || metrics.flow.members.is_empty() {
            // The backlog of a resize is expected, but more arrivals than the new size can carry are not.
            let arrivals =
                Demand::of_rates(metrics.flow.partitions.iter().map(|work| work.rate), metrics.counts, capacity);
            arrivals.pods(1.0, f64::INFINITY) > metrics.current
        } else {
            !at_risk.is_empty()
        };
        self.at_risk_since = target_at_risk.then(|| self.at_risk_since.unwrap_or(now));
        // A lower bound may be far below the real capacity, so wait for the next commits to show it.
        let guessing = self.learned.basis == Some(Basis::AtLeast) && capacity::backlogged_speed(metrics.flow).is_none();
        let one_commit = commits.min(metrics.target / 2.0) + SCALE_UP_DELAY;
        let confirm = if guessing {
            (2.0 * commits + SCALE_UP_DELAY).min(metrics.target / 3.0).max(one_commit)
        } else {
            SCALE_UP_DELAY
        };
        if now - self.at_risk_since? < confirm {
            return Some((metrics.current, SizeReason::Backlog));
        }
        if !self.is_resizing() {
            self.at_risk = at_risk.iter().map(|member| member.id.into()).collect();
        }
        // Under an assignor, a smaller size may happen to part two hot partitions that this one puts together.
        let is_smaller_better = || demand.is_foreseen(needed) && demand.utilisation(metrics.current) > 1.0;
        if needed < metrics.current && metrics.may_try && !self.is_resizing() && is_smaller_better() {
            return Some((needed, SizeReason::Load));
        }
        // A move takes no new pod, and helps at once.
        if metrics.may_move && !self.is_resizing() && needed > metrics.current {
            let at_once = Demand::ahead(metrics.flow, metrics.counts, capacity, metrics.target, 0.0, rebalance);
            if metrics.counts.is_packed()
                && at_once.pods(MOVE_UP_TO, BACKLOG_AFTER_SCALE_UP * metrics.target) <= metrics.current
            {
                return Some((metrics.current, SizeReason::Backlog));
            }
        }
        if needed > metrics.current {
            let for_load = needed == demand.pods(metrics.counts.utilisation(), f64::INFINITY) && demand.hot.is_empty();
            return Some((needed, if for_load { SizeReason::Load } else { SizeReason::Backlog }));
        }
        // The replica count should be enough, so the assignment is uneven or one member is slow.
        let unexplained = |member: &&MemberFlow| {
            let losing = member.limit.is_some_and(|limit| limit.losing)
                && wait(member, capacity) > SCALE_UP_AT * metrics.target / 2.0;
            losing && member.partitions.len() > 1 && !member.partitions.iter().any(|index| demand.hot.contains(index))
        };
        let all_joined = metrics.members >= metrics.counts.members(metrics.current);
        if all_joined && !metrics.may_move && metrics.current < metrics.counts.most() && at_risk.iter().any(unexplained)
        {
            self.learned.too_few = Some(too_few(metrics));
            return Some((metrics.counts.round_up(metrics.current + 1), SizeReason::TooFew));
        }
        (needed == metrics.current).then_some((metrics.current, SizeReason::Backlog))
    }

    fn scale_down(&mut self, metrics: &Metrics, capacity: f64) -> (u32, SizeReason) {
        let now = seconds(metrics.now);
        let low = self.learned.low_capacity.filter(|low| metrics.now < low.until && low.capacity < capacity);
        let capacity = low.map_or(capacity, |low| low.capacity);
        let demand = Demand::ahead(metrics.flow, metrics.counts, capacity, metrics.target, 0.0, 0.0);
        // Partitions that are stuck now will need their members again.
        let arrivals = Demand::of_rates(metrics.flow.arrivals.iter().copied(), metrics.counts, capacity);
        let rate: f64 = metrics.flow.arrivals.iter().sum();
        // A burst that the target can absorb counts at its average.
        let usual = metrics
            .timelines
            .total_rate(metrics.target / 2.0)
            .filter(|usual| *usual < rate)
            .map_or(1.0, |usual| usual / rate);
        let lasting = Demand::of_rates(metrics.flow.arrivals.iter().map(|rate| rate * usual), metrics.counts, capacity);
        let stalled = 2 * metrics.timelines.stuck().len() > metrics.flow.partitions.len();
        let too_few = self.learned.too_few.filter(|too_few| rate >= SAME_LOAD * too_few.rate);
        let proven = too_few.map_or(0, |too_few| metrics.counts.round_up(too_few.pods + 1));
        let needed = lasting.pods(metrics.counts.utilisation(), f64::INFINITY).max(proven).max(metrics.least);
        let on_trial = self.resize.as_ref().is_some_and(|resize| resize.trial.is_some());
        if needed >= metrics.current || on_trial || stalled {
            self.oversized_since = None;
            self.needs.clear();
            let why = if on_trial { SizeReason::Trial } else { SizeReason::Load };
            let trial = if low.is_none() { self.trial(metrics, &arrivals, capacity) } else { None };
            return trial.unwrap_or((metrics.current, why));
        }
        let oversized_for = now - *self.oversized_since.get_or_insert(now);
        // The start of the delay still shows the load on its way down.
        let delay = self.scale_down_delay(metrics);
        self.needs.retain(|(then, pods)| now - then <= delay - LOAD_SETTLING.min(delay / 2.0) && *pods > needed);
        self.needs.push_back((now, needed));
        let needed = self.needs.front().map_or(needed, |(_, most)| *most);
        // An uneven load can use every count of pods, so it would otherwise rebalance for each small fall.
        let saving = f64::from(metrics.current.saturating_sub(needed)) / f64::from(metrics.current);
        let is_weighed = metrics.counts.is_packed() && metrics.scale_down_delay.is_none();
        let delay = if is_weighed { delay.max(REBALANCE_COST / saving) } else { delay };
        let with_backlog = demand.pods(f64::INFINITY, BACKLOG_AFTER_SCALE_DOWN * metrics.target);
        let is_rising = arrivals.pods(1.0, f64::INFINITY) > needed;
        if oversized_for < delay || is_rising || self.is_resizing() || !metrics.settled {
            (metrics.current, SizeReason::Delay)
        } else if with_backlog <= needed {
            (needed, SizeReason::Load)
        } else if oversized_for >= delay + DRAIN_TIMEOUT {
            (with_backlog.min(metrics.current), SizeReason::Backlog)
        } else {
            (metrics.current, SizeReason::Backlog)
        }
    }

    /// Members that keep up show only a lower bound of their capacity, so a smaller size is tried now and then.
    fn trial(&mut self, metrics: &Metrics, arrivals: &Demand, capacity: f64) -> Option<(u32, SizeReason)> {
        let step = metrics
            .counts
            .step_down(metrics.current)
            .map(|pods| pods.max(metrics.least))
            .filter(|pods| *pods < metrics.current)?;
        let now = seconds(metrics.now);
        let at_rest_since = match &self.resize {
            Some(resize) if resize.trial.is_some() => return None,
            Some(resize) => resize.done?,
            None => metrics.timelines.first_seen()?,
        };
        let unnoticed = metrics.timelines.commit_interval().unwrap_or(SNAPSHOT_GAP) + SNAPSHOT_GAP + self.startup();
        let is_risky = |pods| {
            (arrivals.utilisation(pods) - 1.0) * unnoticed + 2.0 * self.rebalance() > SCALE_UP_AT * metrics.target
        };
        // A lower bound says little, so take the largest step whose failure would not miss the target.
        let is_near = |pods: &u32| {
            (metrics.least..step).contains(pods)
                && !is_risky(*pods)
                && arrivals.utilisation(*pods) <= LONGEST_TRIAL_STEP
        };
        let is_lower_bound = self.learned.basis == Some(Basis::AtLeast) && self.learned.too_few.is_none();
        let pods =
            if is_lower_bound { metrics.counts.useful.iter().copied().find(is_near).unwrap_or(step) } else { step };
        let (utilisation, risky) = (arrivals.utilisation(pods), is_risky(pods));
        let mut due = self.learned.next_trial;
        if risky && self.learned.basis != Some(Basis::AtLeast) {
            let earliest = self.learned.next_trial.get_or_insert(metrics.now);
            due = earliest.checked_add(RISKY_TRIAL).ok();
        }
        let calm = metrics.settled
            && (arrivals.hot.is_empty() || metrics.counts.is_packed())
            && metrics.timelines.stuck().is_empty()
            && metrics.all_keep_up(at_rest_since);
        let ready = metrics.may_try
            && now - at_rest_since >= self.scale_down_delay(metrics)
            && due.is_none_or(|due| due <= metrics.now);
        (calm && ready).then(|| {
            self.proposed_trial = Some((pods, capacity * utilisation / UTILISATION));
            (pods, SizeReason::Trial)
        })
    }
}

fn too_few(metrics: &Metrics) -> TooFew {
    TooFew { pods: metrics.current, rate: rounded(metrics.flow.partitions.iter().map(|work| work.rate).sum()) }
}
