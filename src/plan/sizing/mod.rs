//! How many pods a group should have.
//!
//! The partitions and the assignor decide which pod counts are of use (`counts`). With a lag target, the `autoscaler`
//! picks one of them from the load (`demand`) and from what a member can handle (`capacity`). An uneven load is
//! `spread` by the assignor or, where the operator places the partitions, by `packing` them. A group with no minimum
//! may scale to zero (`sleep`). The user's `limits` apply last.

mod autoscaler;
mod capacity;
mod counts;
mod demand;
mod explain;
mod inputs;
mod limits;
mod load;
mod metrics;
pub mod packing;
mod sleep;
mod spread;
mod timing;
mod uncommitted;

use std::sync::Arc;

use self::autoscaler::{Autoscaler, SizeReason};
use self::capacity::{WorkloadRollout, without_unproven_pods};
use self::inputs::{Inputs, current, declares_topics, is_rolling, is_sized, shows_topics};
use self::sleep::{Commits, Sleep, SleepDecision};
pub use self::{capacity::rounded, counts::assignor, load::Load};
use self::{counts::PodCounts, demand::Demand, limits::Limits, metrics::Metrics, spread::Spread};
use crate::api::{Asleep, Learned, Mode, Problem, Takeover};
use crate::group::flow::{Flow, Seconds, seconds};
use crate::group::names::Assignor;
use crate::group::snapshot::{Cadence, Snapshot};
use crate::plan::facts::{Facts, Layout, MemberCapacity};
use crate::plan::model::deadlines::{self, FIRST_SNAPSHOT, MIN_SCALE_DOWN_DELAY};
use crate::plan::model::{Action, Condition, Note, Resource, Since, Size, capitalised, count, passed};

const NO_PARTITIONS: &str = "no partitions are known yet";

/// What sizing chooses, whether or not it is asked to apply it.
#[derive(Default)]
pub struct SizeDecision {
    pub size: Option<Size>,
    pub learned: Option<Learned>,
    pub asleep: Option<Asleep>,
    pub takeover: Option<Takeover>,
    /// The age of the oldest record that is not committed, on the topics that count.
    pub lag_seconds: Option<Seconds>,
    pub arrival_rate: Option<f64>,
    pub cadence: Cadence,
    pub on_target: Condition,
    /// Why the size cannot follow the load. It becomes the `AbleToScale` condition.
    pub scaling_blocked: Option<Problem>,
    /// Settings that work against each other.
    pub warning: Option<Problem>,
    pub note: Option<Note>,
    /// The offset commits that must be written for the group to sleep or wake safely.
    pub commits: Vec<Action>,
    /// For placing the partitions, once their rates are known.
    pub load: Option<Load>,
    /// Where the assignor places them: the pods that the load needs, and the fewer that it would need if packed.
    pub pods_if_placed: Option<(u32, u32)>,
}

/// Sizing's part of the planner's memory.
#[derive(Debug, Default)]
pub struct Sizing {
    autoscaler: Option<Box<Autoscaler>>,
    sleep: Sleep,
    limits: Limits,
    /// A smaller size that the partitions call for, while the scale-down delay runs.
    smaller: Since<u32>,
    workload_rollout: WorkloadRollout,
    /// The last size for which the autoscaler asked that differed from the current one, with the reason it gave then.
    requested: Option<Size>,
}

impl Sizing {
    pub fn member_capacity(&mut self, resource: &Resource) -> MemberCapacity {
        let target = resource.spec.scaling.target_lag_seconds;
        let stored = || Box::new(Autoscaler::new(resource.status.learned.as_deref().cloned().unwrap_or_default()));
        self.autoscaler = target.map(|_| self.autoscaler.take().unwrap_or_else(stored));
        MemberCapacity {
            records_per_second: self.autoscaler.as_deref().and_then(Autoscaler::capacity).unwrap_or(0.0),
            backlog_from: metrics::behind(target.unwrap_or(u32::MAX).into()),
        }
    }

    /// A smaller size is right, and waits only for the scale-down delay.
    pub fn is_about_to_shrink(&self) -> bool {
        self.smaller.start().is_some()
    }

    /// `has_no_move` if the last pass found no partitions whose move would help a member that is at risk.
    pub fn advise(&mut self, facts: &Facts, has_no_move: bool) -> SizeDecision {
        let Facts { seats, members, shape, counted_snapshot: snapshot, .. } = facts;
        let (resource, now, timelines) = (facts.resource, facts.now, facts.partitions.timelines);
        let (spec, scaling) = (resource.spec, &resource.spec.scaling);
        let (floor, bad_schedule) = limits::floor(scaling, now);
        let floor =
            limits::asked_by_others(resource).fold(floor, |floor, it| if it.pods > floor.pods { it } else { floor });
        let current = current(seats, shape, snapshot.as_deref());
        let (layout, snapshot) = (facts.layout.as_ref().ok(), snapshot.as_deref());
        let may_move = layout.is_some() && !has_no_move;
        let mut inputs = Inputs { seats, members, timelines, spec, shape, layout, may_move, snapshot, current, floor };
        // Without a target, a group that takes nothing over is at its full size anyway.
        let needs_floor = limits::replaces_existing_members(spec) || scaling.target_lag_seconds.is_some();
        let takeover = if needs_floor { limits::takeover_floor(&inputs) } else { None };
        if let Some(Takeover { pods, members, .. }) = takeover.filter(|takeover| takeover.pods > inputs.floor.pods) {
            inputs.floor =
                Size { pods, reason: format!("the group had {} when it was taken over", count(members, "member")) };
        }
        let mut advice = SizeDecision { takeover, ..self.measure(&inputs, facts.is_snapshot_new) };

        let commits = self.sleep.check_commits(&inputs);
        let mut size = self.size_from_snapshots(&inputs, &commits, &mut advice).or_else(|| {
            let waited = inputs.snapshot.is_some() || passed(seats.calls.leading_since, FIRST_SNAPSHOT, now);
            keep_size(&inputs, waited)
        });
        let is_readable = inputs.snapshot.is_some_and(|snapshot| snapshot.lag().is_some());
        let fallback = self.limits.fallback(scaling, is_readable, now);
        if let Some(fallback) = &fallback {
            advice.scaling_blocked = Some(Problem::new("Fallback", capitalised(&fallback.reason)));
        }
        for least in [Some(inputs.floor.clone()), fallback, self.sleep.minimum_while_unreadable(&inputs, is_readable)]
            .into_iter()
            .flatten()
        {
            size = size.map(|size| if least.pods > size.pods { least } else { size });
        }
        if let (Some(current), Some(wanted)) = (current, &mut size) {
            let blocked = resource.rival.or(if wanted.pods < current { bad_schedule.as_ref() } else { None });
            *wanted = match blocked {
                Some(problem) if wanted.pods != current && scaling.mode != Mode::Manual => {
                    Size { pods: current, reason: format!("keeping the current size ({})", problem.reason) }
                }
                _ => self.limits.limit(scaling, current, wanted.clone(), now),
            };
        }
        if let Some(pods) = scaling.paused_replicas {
            size = Some(Size { pods, reason: format!("pausedReplicas is {pods}") });
        }
        if commits.delay_waking && size.as_ref().is_some_and(|size| size.pods > 0) {
            let reason = "waking once every partition has a commit to resume from".into();
            (size, advice.cadence) = (Some(Size { pods: 0, reason }), Cadence::Hurried);
        }
        if size.as_ref().is_none_or(|size| size.pods > 0) {
            advice.asleep = None;
        }
        if let Some(asleep) = &mut advice.asleep {
            uncommitted::note_topics(asleep, spec, members, &commits.writable);
            advice.cadence = advice.cadence.max(Cadence::Alert);
        }
        advice.commits = self.sleep.commit_actions(&inputs, commits);
        advice.scaling_blocked =
            resource.rival.cloned().or(bad_schedule).or(limits::pause(scaling)).or(advice.scaling_blocked);
        advice.learned = self.autoscaler.as_deref().map(|autoscaler| autoscaler.learned.clone());
        advice.load = self.load(&inputs, size.as_ref());
        SizeDecision { size, ..advice }
    }

    fn load(&self, inputs: &Inputs, size: Option<&Size>) -> Option<Load> {
        let (layout, autoscaler) = (inputs.layout?, self.autoscaler.as_deref()?);
        let flow = autoscaler.slow_members.mark(inputs.timelines.flow()?);
        let members = target(inputs.seats.resource, size)?.pods.saturating_mul(layout.new_pod.len() as u32);
        Some(Load::new(&flow, layout, autoscaler.capacity(), members, autoscaler.at_risk.clone()))
    }

    fn measure(&mut self, inputs: &Inputs, is_new: bool) -> SizeDecision {
        let resource = inputs.seats.resource;
        let mut note = None;
        if let Some(snapshot) = inputs.snapshot {
            let capacity = self.autoscaler.as_deref().and_then(Autoscaler::capacity).unwrap_or(0.0);
            if let Some(autoscaler) = &mut self.autoscaler {
                // A workload that cannot be read may well have pods.
                if inputs.current.is_some() || inputs.spec.template.is_some() {
                    autoscaler.first_start.follow(inputs.has_pods(), snapshot, inputs.seats.now);
                }
                // During a rollout the members are of both revisions, so the capacity belongs to neither.
                if !is_rolling(inputs.seats) {
                    autoscaler.learned.follow_revision(resource.revision);
                }
                if resource.workload.is_some_and(|workload| self.workload_rollout.is_complete(workload, snapshot)) {
                    autoscaler.learned.mark_inherited();
                }
                if is_new && let Some(flow) = inputs.timelines.flow() {
                    let (flow, basis) =
                        (without_unproven_pods(flow, inputs.seats, inputs.members, capacity), autoscaler.learned.basis);
                    match inputs.spec.scaling.target_lag_seconds {
                        Some(target) if inputs.layout.is_some() => autoscaler.slow_members.follow(
                            &flow,
                            autoscaler.learned.capacity,
                            target.into(),
                            seconds(snapshot.started),
                        ),
                        _ => autoscaler.slow_members = Default::default(),
                    }
                    autoscaler.learned.follow_flow(
                        &autoscaler.slow_members.mark(flow),
                        inputs.timelines.reached,
                        seconds(snapshot.started),
                        inputs.seats.now,
                    );
                    if basis != autoscaler.learned.basis {
                        note = explain::slower(&autoscaler.learned);
                    }
                }
            }
        }
        let complete = inputs.snapshot.is_some_and(|snapshot| snapshot.lag().is_some());
        SizeDecision {
            note,
            asleep: resource.status.asleep.clone(),
            lag_seconds: if complete { inputs.timelines.lag_seconds() } else { None },
            arrival_rate: if complete { inputs.timelines.total_rate(30.0) } else { None },
            ..SizeDecision::default()
        }
    }

    /// The size that the snapshots call for, or `None` if they show too little.
    fn size_from_snapshots(&mut self, inputs: &Inputs, commits: &Commits, advice: &mut SizeDecision) -> Option<Size> {
        let spec = inputs.spec;
        let usable =
            inputs.snapshot.filter(|snapshot| inputs.shape.other_members.is_some() && shows_topics(inputs, snapshot));
        let flow = self.autoscaler.as_deref().and_then(|it| Some(it.slow_members.mark(inputs.timelines.flow()?)));
        let counts = usable.map(|snapshot| counts_for(inputs, snapshot, flow.as_ref()));
        let full = self.full_size(inputs, counts.as_ref());
        let mut size = match (&counts, &full, spec.scaling.target_lag_seconds) {
            (Some(counts), Some(full), Some(target)) => {
                let size = self.size_for_load(inputs, counts, flow, target.into(), advice)?;
                Some(if size.pods > full.pods { full.clone() } else { size })
            }
            _ => full,
        };
        if inputs.floor.pods == 0 {
            match self.sleep.follow(inputs, inputs.snapshot?, commits) {
                SleepDecision::OnePod(obstacle) => {
                    let reason = "quiet, but not asleep, as some partitions have no commit to resume from".into();
                    (advice.scaling_blocked, size) = (Some(obstacle), Some(Size { pods: 1, reason }));
                }
                SleepDecision::Asleep(asleep, reason) => {
                    (advice.asleep, size) = (Some(asleep), Some(Size { pods: 0, reason }))
                }
                SleepDecision::Unknown => size = None,
                // With no topics declared, only a member can tell us what they are.
                SleepDecision::Awake if !inputs.has_pods() && size.is_none() => {
                    size = Some(Size { pods: 1, reason: NO_PARTITIONS.into() })
                }
                SleepDecision::Awake => {}
            }
        }
        size
    }

    /// The size that gives each partition a member. It is below the current size only if the whole group could be read
    /// for as long as the scale-down delay.
    fn full_size(&mut self, inputs: &Inputs, counts: Option<&PodCounts>) -> Option<Size> {
        let scaling = &inputs.spec.scaling;
        let full = counts.map(PodCounts::full_size);
        let current = inputs.managed_replicas();
        let smaller = full.as_ref().map(|size| size.pods).filter(|pods| Some(inputs.floor.pods.max(*pods)) < current);
        let trusted = if inputs.is_complete() { smaller } else { None };
        let delay = deadlines::seconds(scaling.scale_down.and_then(|down| down.delay_seconds).unwrap_or(0))
            .max(MIN_SCALE_DOWN_DELAY);
        let lasting = self.smaller.steady_value(delay, trusted, inputs.seats.now).is_some();
        let over_the_maximum = scaling.max_replicas.is_some_and(|max| current > Some(max));
        let reason = match (smaller, trusted) {
            (None, _) => return full,
            (_, Some(_)) if lasting || over_the_maximum => return full,
            (_, Some(_)) => "keeping the current size until the scale-down delay has passed",
            (_, None) => PARTLY_READ,
        };
        current.map(|pods| Size { pods, reason: reason.into() })
    }

    fn size_for_load(
        &mut self,
        inputs: &Inputs,
        counts: &PodCounts,
        flow: Option<Flow>,
        target: Seconds,
        advice: &mut SizeDecision,
    ) -> Option<Size> {
        let (autoscaler, snapshot, scaling) = (self.autoscaler.as_mut()?, inputs.snapshot?, &inputs.spec.scaling);
        let (current, least) = (inputs.current.unwrap_or(0), inputs.floor.pods.max(1));
        let Some(flow) = flow else {
            advice.on_target = Condition::Unchanged;
            return Some(Size { pods: current.max(1), reason: "measuring how fast records arrive".into() });
        };
        let followed = scaling.mode != Mode::Manual && is_sized(inputs.spec) && inputs.seats.resource.rival.is_none();
        let usual =
            without_unproven_pods(flow.clone(), inputs.seats, inputs.members, autoscaler.capacity().unwrap_or(0.0));
        let metrics = Metrics {
            timelines: inputs.timelines,
            flow: &usual,
            counts,
            target,
            scale_down_delay: scaling.scale_down.and_then(|down| down.delay_seconds).map(Into::into),
            current,
            least,
            members: snapshot.members.len() as u32,
            settled: snapshot.is_settled() || (current == 0 && snapshot.members.is_empty()),
            may_try: followed
                && !is_rolling(inputs.seats)
                && !inputs.seats.iter().any(|seat| inputs.seats.is_on_trial(seat))
                && limits::pause(scaling).is_none(),
            may_move: inputs.may_move,
            now: inputs.seats.now,
        };
        let (chosen, why) = autoscaler.advise(&metrics);
        let pods = chosen.max(least);
        let with_all_pods = Metrics { flow: &flow, ..metrics };
        advice.on_target = explain::on_target(autoscaler, &with_all_pods, why);
        advice.warning = explain::target_too_fine(&metrics);
        advice.pods_if_placed = autoscaler.capacity().and_then(|it| pods_if_placed(inputs, snapshot, &metrics, it));
        if autoscaler.needs_frequent_snapshots(inputs.seats.now) {
            advice.cadence = Cadence::Hurried;
        }
        if pods < current && !inputs.is_complete() {
            return Some(Size { pods: current, reason: PARTLY_READ.into() });
        }
        // Until the new size is reached, its reason stays the one for which the resize was made.
        if let Some(requested) = self.requested.as_ref().filter(|it| it.pods == pods && pods == current)
            && autoscaler.is_resizing()
        {
            return Some(requested.clone());
        }
        let is_late = autoscaler.capacity().is_some_and(|capacity| explain::is_late(&with_all_pods, capacity));
        let why = if chosen < pods { SizeReason::Load } else { why };
        let mut reason = explain::reason(autoscaler, &metrics, pods, why, is_late);
        if pods == inputs.floor.pods && pods > 1 {
            reason += &format!("; {}", inputs.floor.reason);
        }
        let size = Size { pods, reason };
        self.requested = (pods != current).then(|| size.clone());
        Some(size)
    }
}

fn counts_for(inputs: &Inputs, snapshot: &Snapshot, flow: Option<&Flow>) -> PodCounts {
    let counts = PodCounts::new(inputs.spec, inputs.shape, snapshot);
    let has_slow_member = |flow: &Flow| flow.members.iter().any(|member| member.speed < 1.0);
    let Some(flow) = flow.filter(|flow| !counts.is_share_group() && (spread::is_uneven(flow) || has_slow_member(flow)))
    else {
        return counts;
    };
    let spread = match inputs.layout {
        Some(layout) => Spread::Packed { layout: layout.clone(), speeds: load::speeds(flow, layout) },
        None => {
            let of_member = |member| inputs.timelines.assigned(member).collect();
            let present =
                if snapshot.is_settled() { snapshot.members.iter().map(of_member).collect() } else { Vec::new() };
            Spread::Assigned { assignor: counts.foreseeable_assignor(), present }
        }
    };
    counts.with_spread(spread, inputs.floor.pods.max(1))
}

/// The pods that an uneven load needs under its assignor, and those that it would need if packed, if they are fewer.
fn pods_if_placed(inputs: &Inputs, snapshot: &Snapshot, metrics: &Metrics, capacity: f64) -> Option<(u32, u32)> {
    let Spread::Assigned { assignor: Some(assignor), .. } = metrics.counts.spread else { return None };
    let layout =
        Layout::new(snapshot, inputs.timelines, &[], metrics.counts.members_per_pod, assignor == Assignor::Range);
    let packed = metrics.counts.clone().with_spread(Spread::Packed { layout: Arc::new(layout), speeds: Vec::new() }, 1);
    let [now, placed] = [metrics.counts, &packed].map(|counts| {
        let demand = Demand::of_rates(metrics.flow.arrivals.iter().copied(), counts, capacity);
        demand.pods(counts.utilisation(), f64::INFINITY).max(metrics.least)
    });
    (placed < now).then_some((now, placed))
}

const PARTLY_READ: &str = "keeping the current size, as only part of the group could be read";

/// The size to run now. `None` leaves the seats as they are.
pub fn target(resource: &Resource, advice: Option<&Size>) -> Option<Size> {
    match (resource.spec.scaling.mode, resource.spec.replicas) {
        _ if resource.deleted => Some(Size { pods: 0, reason: "the resource was deleted".into() }),
        _ if resource.revision.is_none() => Some(Size { pods: 0, reason: "the template was removed".into() }),
        (Mode::Manual, Some(pods)) => Some(Size { pods, reason: format!("spec.replicas was set to {pods}") }),
        _ => advice.cloned(),
    }
}

/// The size for a group whose snapshots show too little to choose one.
fn keep_size(inputs: &Inputs, waited: bool) -> Option<Size> {
    let Some(pods) = inputs.managed_replicas() else {
        let pods = u32::from(!declares_topics(inputs.spec));
        return (waited && inputs.spec.template.is_some()).then(|| Size { pods, reason: NO_PARTITIONS.into() });
    };
    let reason = match inputs.snapshot {
        None => "keeping the current size, as the group cannot be read",
        Some(snapshot) if snapshot.topics.is_empty() => NO_PARTITIONS,
        Some(_) => inputs
            .seats
            .resource
            .status
            .size_reason
            .as_deref()
            .unwrap_or("keeping the current size until the group is stable"),
    };
    Some(Size { pods, reason: reason.into() })
}
