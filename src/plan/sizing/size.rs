//! Puts the parts of sizing together.

use super::bounds::{self, Bounds};
use super::case::{Case, declares_topics, is_rolling, is_sized, present, shows_topics, without_excluded};
use super::law::{self, Law, Situation};
use super::sleep::{Commits, Sleep, SleepDecision};
use super::{counts::Counts, explain, newcomers::without_their_faults, takeover, turnover::Turnover, uncommitted};
use crate::api::{Asleep, Learned, Mode, Problem, Takeover};
use crate::group::flow::{Meter, Seconds, seconds};
use crate::group::snapshot::Cadence;
use crate::plan::membership::{Membership, Shape};
use crate::plan::model::deadlines::{self, FIRST_SNAPSHOT, SMALLER_SIZE};
use crate::plan::model::{Action, Condition, Note, Size, Steady, capitalised, count, passed};
use crate::plan::seat::Seats;

const NO_PARTITIONS: &str = "no partitions are known yet";

/// What sizing chooses, whether or not it is asked to apply it.
#[derive(Default)]
pub struct Advice {
    pub size: Option<Size>,
    pub learned: Option<Learned>,
    pub asleep: Option<Asleep>,
    pub takeover: Option<Takeover>,
    /// The age of the oldest record that is not committed, on the topics that count.
    pub lag_seconds: Option<Seconds>,
    pub arrival_rate: Option<f64>,
    pub cadence: Cadence,
    pub on_target: Condition,
    /// What keeps the size from following the group.
    pub hindrance: Option<Problem>,
    /// Settings that work against each other.
    pub warning: Option<Problem>,
    pub note: Option<Note>,
    /// The commits that sleep needs.
    pub commits: Vec<Action>,
}

/// Sizing's part of the planner's memory.
#[derive(Debug, Default)]
pub struct Sizing {
    pub meter: Meter,
    law: Option<Box<Law>>,
    sleep: Sleep,
    bounds: Bounds,
    /// A smaller size that is right, though perhaps not yet for long enough.
    pub smaller: Steady<u32>,
    turnover: Turnover,
}

impl Sizing {
    pub fn advise(&mut self, seats: &Seats, members: &Membership, shape: &Shape) -> Advice {
        let (observation, now) = (seats.observation, seats.now);
        let (spec, scaling) = (observation.spec, &observation.spec.scaling);
        let snapshot = members.fresh.map(|snapshot| without_excluded(spec, members, snapshot));
        let (floor, bad_schedule) = bounds::floor(scaling, now);
        let floor =
            bounds::asked_by_others(observation).fold(floor, |floor, it| if it.pods > floor.pods { it } else { floor });
        let present = present(seats, shape, snapshot.as_deref());
        let mut case = Case { seats, members, spec, shape, snapshot: snapshot.as_deref(), present, floor };
        // Without a target, a group that takes nothing over is at its full size anyway.
        let takeover = takeover::follow(&case);
        let takeover = takeover.filter(|_| takeover::they_leave(spec) || scaling.target_lag_seconds.is_some());
        if let Some(Takeover { pods, members, .. }) = takeover.filter(|takeover| takeover.pods > case.floor.pods) {
            case.floor =
                Size { pods, reason: format!("the group had {} when it was taken over", count(members, "member")) };
        }
        let mut advice = Advice { takeover, ..self.measure(&case) };

        let commits = self.sleep.check_commits(&case);
        let mut size = self.by_snapshots(&case, &commits, &mut advice).or_else(|| {
            let waited = case.snapshot.is_some() || passed(seats.calls.leading_since, FIRST_SNAPSHOT, now);
            hold(&case, waited)
        });
        let is_readable = case.snapshot.is_some_and(|snapshot| snapshot.lag().is_some());
        let fallback = self.bounds.fallback(scaling, is_readable, now);
        if let Some(fallback) = &fallback {
            advice.hindrance = Some(Problem::new("Fallback", capitalised(&fallback.reason)));
        }
        for least in [Some(case.floor.clone()), fallback, self.sleep.least_while_unreadable(&case, is_readable)]
            .into_iter()
            .flatten()
        {
            size = size.map(|size| if least.pods > size.pods { least } else { size });
        }
        if let (Some(present), Some(wanted)) = (present, &mut size) {
            let blocked = observation.rival.or(bad_schedule.as_ref().filter(|_| wanted.pods < present));
            *wanted = match blocked.filter(|_| wanted.pods != present && scaling.mode != Mode::Manual) {
                Some(problem) => Size { pods: present, reason: format!("holding ({})", problem.reason) },
                None => self.bounds.limit(scaling, present, wanted.clone(), now),
            };
        }
        if let Some(pods) = scaling.paused_replicas {
            size = Some(Size { pods, reason: format!("pausedReplicas is {pods}") });
        }
        if commits.delay_waking && size.as_ref().is_some_and(|size| size.pods > 0) {
            let reason = "waking once every partition has a commit to resume from".into();
            (size, advice.cadence) = (Some(Size { pods: 0, reason }), Cadence::Hurried);
        }
        advice.asleep = advice.asleep.filter(|_| size.as_ref().is_some_and(|size| size.pods == 0));
        if let Some(asleep) = &mut advice.asleep {
            uncommitted::note_topics(asleep, spec, members, &commits.writable);
            advice.cadence = advice.cadence.max(Cadence::Alert);
        }
        advice.commits = self.sleep.commit_actions(&case, commits);
        advice.hindrance = observation.rival.cloned().or(bad_schedule).or(bounds::pause(scaling)).or(advice.hindrance);
        advice.learned = self.law.as_deref().map(|law| law.learned.clone());
        Advice { size, ..advice }
    }

    fn measure(&mut self, case: &Case) -> Advice {
        let (observation, target) = (case.seats.observation, case.spec.scaling.target_lag_seconds);
        let stored = || Box::new(Law::new(observation.status.learned.clone().unwrap_or_default()));
        self.law = target.map(|_| self.law.take().unwrap_or_else(stored));
        let mut note = None;
        if let Some(snapshot) = case.snapshot {
            let capacity = self.law.as_deref().and_then(Law::capacity).unwrap_or(0.0);
            let restores = case.members.is_kafka_streams(case.seats);
            self.meter.restore_time = if restores { case.spec.rollout.progress_deadline_seconds.into() } else { 0.0 };
            let is_new = self.meter.follow(snapshot, capacity, law::behind(target.unwrap_or(u32::MAX).into()));
            if let Some(law) = &mut self.law {
                // Until a rollout is over, the members are a mix.
                if !is_rolling(case.seats) {
                    law.learned.follow_revision(observation.revision);
                }
                if observation.workload.is_some_and(|workload| self.turnover.is_complete(workload, snapshot)) {
                    law.learned.doubt();
                }
                if let Some(flow) = is_new.then(|| self.meter.flow()).flatten() {
                    let (flow, basis) =
                        (without_their_faults(flow, case.seats, case.members, capacity), law.learned.basis);
                    law.learned.follow_flow(&flow, self.meter.reached, seconds(snapshot.started), case.seats.now);
                    note = explain::slower(&law.learned).filter(|_| basis != law.learned.basis);
                }
            }
        }
        let complete = case.snapshot.is_some_and(|snapshot| snapshot.lag().is_some());
        Advice {
            note,
            asleep: observation.status.asleep.clone(),
            lag_seconds: self.meter.lag_seconds().filter(|_| complete),
            arrival_rate: self.meter.total_rate(30.0).filter(|_| complete),
            ..Advice::default()
        }
    }

    /// `None` if the snapshots give no grounds for a size.
    fn by_snapshots(&mut self, case: &Case, commits: &Commits, advice: &mut Advice) -> Option<Size> {
        let spec = case.spec;
        let usable =
            case.snapshot.filter(|snapshot| case.shape.other_members.is_some() && shows_topics(case, snapshot));
        let counts = usable.map(|snapshot| Counts::new(spec, case.shape, snapshot));
        let full = self.full_size(case, counts.as_ref());
        let mut size = match (&counts, &full, spec.scaling.target_lag_seconds) {
            (Some(counts), Some(full), Some(target)) => {
                let size = self.by_load(case, counts, target.into(), advice)?;
                Some(if size.pods > full.pods { full.clone() } else { size })
            }
            _ => full,
        };
        if case.floor.pods == 0 {
            match self.sleep.follow(case, case.snapshot?, commits) {
                SleepDecision::OnePod(obstacle) => {
                    let reason = "quiet, but not asleep, as some partitions have no commit to resume from".into();
                    (advice.hindrance, size) = (Some(obstacle), Some(Size { pods: 1, reason }));
                }
                SleepDecision::Asleep(asleep, reason) => {
                    (advice.asleep, size) = (Some(asleep), Some(Size { pods: 0, reason }))
                }
                SleepDecision::Unknown => size = None,
                // With no topics declared, only a member can tell us what they are.
                SleepDecision::Awake if !case.has_pods() && size.is_none() => {
                    size = Some(Size { pods: 1, reason: NO_PARTITIONS.into() })
                }
                SleepDecision::Awake => {}
            }
        }
        size
    }

    /// One member for each partition, as far as a smaller size than the present one can be believed.
    fn full_size(&mut self, case: &Case, counts: Option<&Counts>) -> Option<Size> {
        let scaling = &case.spec.scaling;
        let full = counts.map(Counts::full_size);
        let present = case.present.filter(|_| is_sized(case.spec));
        let smaller = full.as_ref().map(|size| size.pods).filter(|pods| Some(case.floor.pods.max(*pods)) < present);
        let trusted = smaller.filter(|_| case.is_complete());
        let delay =
            deadlines::seconds(scaling.scale_down.and_then(|down| down.delay_seconds).unwrap_or(0)).max(SMALLER_SIZE);
        let lasting = self.smaller.after(delay, trusted, case.seats.now).is_some();
        let over_the_maximum = scaling.max_replicas.is_some_and(|max| present > Some(max));
        let reason = match (smaller, trusted) {
            (None, _) => return full,
            (_, Some(_)) if lasting || over_the_maximum => return full,
            (_, Some(_)) => "holding until a smaller size has been right for a while",
            (_, None) => PARTLY_READ,
        };
        present.map(|pods| Size { pods, reason: reason.into() })
    }

    fn by_load(&mut self, case: &Case, counts: &Counts, target: Seconds, advice: &mut Advice) -> Option<Size> {
        let (law, snapshot, scaling) = (self.law.as_mut()?, case.snapshot?, &case.spec.scaling);
        let (present, least) = (case.present.unwrap_or(0), case.floor.pods.max(1));
        let Some(flow) = self.meter.flow() else {
            advice.on_target = Condition::Unchanged;
            return Some(Size { pods: present.max(1), reason: "measuring how fast records arrive".into() });
        };
        let followed = scaling.mode != Mode::Manual && is_sized(case.spec) && case.seats.observation.rival.is_none();
        let usual = without_their_faults(flow.clone(), case.seats, case.members, law.capacity().unwrap_or(0.0));
        let situation = Situation {
            meter: &self.meter,
            flow: &usual,
            counts,
            target,
            scale_down_delay: scaling.scale_down.and_then(|down| down.delay_seconds).map(Into::into),
            present,
            least,
            members: snapshot.members.len() as u32,
            settled: snapshot.is_settled() || (present == 0 && snapshot.members.is_empty()),
            may_try: followed
                && !is_rolling(case.seats)
                && !case.seats.iter().any(|seat| case.seats.is_on_trial(seat))
                && bounds::pause(scaling).is_none(),
            now: case.seats.now,
        };
        let (pods, why) = law.advise(&situation);
        let pods = pods.max(least);
        advice.on_target = explain::on_target(law, &Situation { flow: &flow, ..situation }, why);
        advice.warning = explain::target_too_fine(&situation);
        if law.wants_close_watch(case.seats.now) {
            advice.cadence = Cadence::Hurried;
        }
        if pods < present && !case.is_complete() {
            return Some(Size { pods: present, reason: PARTLY_READ.into() });
        }
        let mut reason = explain::reason(law, &situation, pods, why);
        if pods == case.floor.pods && pods > 1 {
            reason += &format!("; {}", case.floor.reason);
        }
        Some(Size { pods, reason })
    }
}

const PARTLY_READ: &str = "holding, as only part of the group could be read";

/// The size to run now. `None` leaves the seats as they are.
pub fn target(seats: &Seats, advice: Option<&Size>) -> Option<Size> {
    let observation = seats.observation;
    match (observation.spec.scaling.mode, observation.spec.replicas) {
        _ if observation.deleted => Some(Size { pods: 0, reason: "the resource was deleted".into() }),
        _ if observation.revision.is_none() => Some(Size { pods: 0, reason: "the template was removed".into() }),
        (Mode::Manual, Some(pods)) => Some(Size { pods, reason: format!("spec.replicas was set to {pods}") }),
        _ => advice.cloned(),
    }
}

/// The size for a group whose snapshots say nothing.
fn hold(case: &Case, waited: bool) -> Option<Size> {
    let Some(pods) = case.present.filter(|_| is_sized(case.spec)) else {
        let pods = u32::from(!declares_topics(case.spec));
        return (waited && case.spec.template.is_some()).then(|| Size { pods, reason: NO_PARTITIONS.into() });
    };
    let reason = match case.snapshot {
        None => "holding, as the group cannot be read",
        Some(snapshot) if snapshot.topics.is_empty() => NO_PARTITIONS,
        Some(_) => {
            case.seats.observation.status.size_reason.as_deref().unwrap_or("holding until the group has settled")
        }
    };
    Some(Size { pods, reason: reason.into() })
}
