//! The limits on a size: minimums, schedules, pauses, step limits, the fallback, and the size of a group that is taken
//! over.

use jiff::Timestamp;

use super::{counts::PodCounts, inputs::Inputs};
use crate::api::{Mode, Problem, Scaling, Spec, Takeover};
use crate::plan::model::deadlines::TAKEOVER;
use crate::plan::model::{Resource, Since, Size, count, deadlines::seconds, passed};

const DEFAULT_PERIOD: u32 = 60;
const DEFAULT_FALLBACK_AFTER: u32 = 60;

#[derive(Debug, Default)]
pub struct Limits {
    /// The current size, and when it last changed, if this operator saw that.
    size: Option<(u32, Option<Timestamp>)>,
    unreadable: Since,
}

/// The highest of `minReplicas` and the schedules that apply now, and the first schedule that is invalid.
pub fn floor(scaling: &Scaling, now: Timestamp) -> (Size, Option<Problem>) {
    let pods = scaling.min_replicas;
    let (mut floor, mut problem) = (Size { pods, reason: format!("minReplicas is {pods}") }, None);
    for (index, schedule) in scaling.schedules.iter().flatten().enumerate() {
        match schedule.holds_at(now) {
            Ok(true) if schedule.min_replicas > floor.pods => {
                let pods = schedule.min_replicas;
                floor =
                    Size { pods, reason: format!("schedules[{index}] asks for at least {} now", count(pods, "pod")) };
            }
            Ok(_) => {}
            Err(fault) => {
                let message = format!("spec.scaling.schedules[{index}].{fault}. Until then the group does not shrink");
                problem.get_or_insert(Problem::new("InvalidSchedule", message));
            }
        }
    }
    (floor, problem)
}

/// What an autoscaler has written to `replicas`, and what other groups need of the same pods.
pub fn asked_by_others(resource: &Resource) -> impl Iterator<Item = Size> {
    let (spec, most) = (resource.spec, resource.spec.scaling.max_replicas.unwrap_or(u32::MAX));
    let written = if spec.scaling.mode == Mode::Floor { spec.replicas } else { None };
    let written =
        written.map(|pods| Size { pods, reason: format!("spec.replicas asks for at least {}", count(pods, "pod")) });
    written.into_iter().chain(resource.needed_by_others.map(|need| Size { pods: need.pods.min(most), ..need.clone() }))
}

impl Limits {
    /// The fallback size, once the group has been unreadable for long enough.
    pub fn fallback(&mut self, scaling: &Scaling, readable: bool, now: Timestamp) -> Option<Size> {
        let after = scaling.fallback.and_then(|fallback| fallback.after_seconds).unwrap_or(DEFAULT_FALLBACK_AFTER);
        if !self.unreadable.has_lasted(seconds(after), !readable, now) {
            return None;
        }
        let pods = scaling.fallback?.replicas;
        let reason = format!("the group has not been readable for {after} s, and fallback.replicas is {pods}");
        Some(Size { pods, reason })
    }

    /// Moves from the current size towards `wanted`, as far as pauses and step limits allow now.
    pub fn limit(&mut self, scaling: &Scaling, current: u32, wanted: Size, now: Timestamp) -> Size {
        let changed = self.size.and_then(|(pods, since)| if pods == current { since } else { Some(now) });
        self.size = Some((current, changed));
        let (name, steps) = match wanted.pods > current {
            true => ("scaleUp", scaling.scale_up.unwrap_or_default().steps),
            false => ("scaleDown", scaling.scale_down.unwrap_or_default().steps),
        };
        let period = steps.period_seconds.or(steps.max_step.map(|_| DEFAULT_PERIOD)).unwrap_or(0);
        let (pods, limit) = if scaling.paused == Some(true) {
            (current, "scaling is paused".into())
        } else if steps.paused == Some(true) {
            (current, format!("{name} is paused"))
        } else if changed.is_some_and(|at| !passed(at, seconds(period), now)) {
            (current, format!("{name} allows one step in {period} s"))
        } else {
            let step = steps.max_step.unwrap_or(u32::MAX);
            let pods = wanted.pods.clamp(current.saturating_sub(step), current.saturating_add(step));
            (pods, format!("{name}.maxStep is {step}"))
        };
        if pods == wanted.pods {
            return wanted;
        }
        Size { pods, reason: format!("{limit}; it would run {}, as {}", count(wanted.pods, "pod"), wanted.reason) }
    }
}

pub fn pause(scaling: &Scaling) -> Option<Problem> {
    let field = match () {
        () if scaling.paused_replicas.is_some() => "pausedReplicas",
        () if scaling.paused == Some(true) => "paused",
        () if scaling.scale_up.is_some_and(|up| up.steps.paused == Some(true)) => "scaleUp.paused",
        () if scaling.scale_down.is_some_and(|down| down.steps.paused == Some(true)) => "scaleDown.paused",
        () => return None,
    };
    Some(Problem::new("Paused", format!("spec.scaling.{field} is set")))
}

/// Whether the members that the group had before our pods are meant to leave.
pub fn replaces_existing_members(spec: &Spec) -> bool {
    spec.scaling.take_over == Some(true) || spec.template_ref.is_some()
}

/// A group that already has members starts at their number, so that moving it to Evenkeel costs it no capacity.
pub fn takeover_floor(inputs: &Inputs) -> Option<Takeover> {
    let (spec, now) = (inputs.spec, inputs.seats.now);
    if spec.template.is_none() || spec.scaling.mode == Mode::Manual {
        return None;
    }
    let (others, others_leave) = (inputs.shape.other_members?, replaces_existing_members(spec));
    let status = inputs.seats.resource.status;
    let counts =
        inputs.snapshot.filter(|snapshot| !snapshot.topics.is_empty()).map(|it| PodCounts::new(spec, inputs.shape, it));
    let mut takeover = status.takeover.or_else(|| {
        // A group that could not be read at first has started at its minimum.
        let is_first_count = inputs.current.is_none() || status.other_members.is_none();
        let pods = if others_leave { others } else { others.min(counts.as_ref()?.most()) };
        (is_first_count && pods > 0).then_some(Takeover { pods, members: others, until: None })
    })?;
    // Our own pods show only later how many members each has.
    let limits = [
        Some(takeover.members.div_ceil(inputs.shape.members_per_pod(spec))),
        counts.as_ref().map(PodCounts::most_alone),
        spec.scaling.max_replicas,
    ];
    takeover.pods = limits.into_iter().flatten().fold(takeover.pods, u32::min);
    let all_stay = others_leave && others >= takeover.members;
    takeover.until = if all_stay { None } else { takeover.until.or(now.checked_add(TAKEOVER).ok()) };
    Some(takeover).filter(|takeover| takeover.until.is_none_or(|until| now < until))
}
