//! Advice on settings that cause rebalances or leave members idle. Each piece names the setting and a better value.

use std::{collections::BTreeMap, fmt::Display};

use jiff::{SignedDuration, Timestamp};

use super::members::{Dropouts, MemberTracker};
use crate::api::{Handover, Phase, Rebalance, Recommendation, Spec, USUAL_SESSION_SECONDS};
use crate::group::flow::Timelines;
use crate::group::names::{Assignor, KafkaName, Protocol};
use crate::group::snapshot::{Snapshot, State};
use crate::plan::model::{count, deadlines::ASSIGNOR_ADVICE_WINDOW, passed, some_of};
use crate::plan::{facts::Members, facts::NotPlaced, facts::Shape, state::Seats};

/// The defaults of Java's client and librdkafka.
const DEFAULT_HEARTBEAT_SECONDS: u32 = 3;
const DEFAULT_POLL_INTERVAL_SECONDS: u32 = 300;
/// Something that takes this share of a timeout will exceed it on a bad day.
const NEAR_TIMEOUT: f64 = 0.75;
/// Partitions divide badly if the busiest member has this many times the average.
const UNEVEN: f64 = 1.2;
/// An eager assignor is worth replacing from this many rebalances an hour.
const OFTEN: u32 = 3;
/// A member count that the operator did not choose must last this long before partitions are advised for it. Old and
/// new members overlap during a rollout, and a dead one stays until its session times out.
pub const STEADY_MEMBERS: SignedDuration = SignedDuration::from_mins(10);

pub struct AdviceInputs<'a> {
    pub history: &'a [Rebalance],
    /// The advice that was last given.
    pub advice: &'a [Recommendation],
    pub restart_seconds: Option<u32>,
    pub tracker: &'a MemberTracker,
    pub dropouts: &'a Dropouts,
    pub is_resizing: bool,
    /// The number of members has not changed for `STEADY_MEMBERS`.
    pub is_count_steady: bool,
    pub members: &'a Members<'a>,
    pub timelines: &'a Timelines,
}

pub fn advise(inputs: &AdviceInputs, seats: &Seats, shape: &Shape, snapshot: &Snapshot) -> Vec<Recommendation> {
    let spec = seats.resource.spec;
    let is_classic = snapshot.protocol.or(spec.consumer.protocol).is_none_or(|it| it == Protocol::Classic);
    let restart = if spec.handover() == Handover::Surge { None } else { inputs.restart_seconds };
    let given = |reason: &str| inputs.advice.iter().find(|given| given.reason == reason).cloned();
    let mut advice = vec![
        poll_interval(spec, inputs),
        // A member's speed can be measured only under a backlog, so the advice stays after the backlog is gone.
        batch(spec, inputs).unwrap_or_else(|| given(BATCH)),
        if is_classic { heartbeat(spec) } else { None },
        restart.and_then(|seconds| session(spec, inputs, seconds, is_classic)),
    ];
    let assignor = shape.assignor.as_deref().and_then(Assignor::shown_as);
    let is_changing = seats.resource.status.progressed_at.is_some();
    if snapshot.state == State::Stable && !is_changing {
        let reads_alike = shape.members_per_topic.is_none();
        let can_change =
            spec.consumer.framework.is_some() || !snapshot.members.iter().any(|it| it.may_lack_cooperative);
        if let Some(assignor) = assignor
            && can_change
        {
            let is_range = assignor == Assignor::Range && reads_alike;
            let range = if is_range { range(spec, snapshot, is_classic) } else { None };
            let eager = if is_classic { eager(assignor, inputs, seats, snapshot) } else { None };
            advice.push(range.or(eager));
        }
        // Partitions cannot be removed again, so they are advised only for a member count that will last.
        let size_is_fixed = spec.scaling.target_lag_seconds.is_none()
            && seats.resource.status.takeover.is_none()
            && !inputs.is_resizing;
        if let Some(assignor) = assignor
            && size_is_fixed
            && reads_alike
        {
            let is_our_count =
                snapshot.members.len() as u32 == seats.size().saturating_mul(shape.members_per_pod(spec));
            let count_lasts = is_our_count || inputs.is_count_steady;
            advice.push(uneven(assignor, snapshot).filter(|new| count_lasts || inputs.advice.contains(new)));
        }
    } else {
        advice.extend([given(RANGE), given(EAGER)]);
        if !inputs.is_resizing {
            advice.push(given(PARTITIONS));
        }
    }
    advice.into_iter().flatten().collect()
}

pub const BATCH: &str = "BatchTooLarge";
pub const PLACEMENT: &str = "PlacementWouldSavePods";
const RANGE: &str = "RangeAssignor";
const EAGER: &str = "EagerAssignor";
const PARTITIONS: &str = "UnevenPartitions";

fn recommend(reason: &str, setting: &str, value: impl ToString, message: String) -> Recommendation {
    Recommendation { reason: reason.into(), setting: setting.into(), value: value.to_string(), message }
}

/// A setting of the Kafka client, the field of `spec.consumer` that stands for it, and that field's variable.
struct Setting {
    name: &'static str,
    field: &'static str,
    variable: &'static str,
}

const HEARTBEAT: Setting = Setting {
    name: "heartbeat.interval.ms",
    field: "heartbeatIntervalSeconds",
    variable: "EVENKEEL_HEARTBEAT_INTERVAL_MS",
};
const SESSION: Setting =
    Setting { name: "session.timeout.ms", field: "sessionTimeoutSeconds", variable: "EVENKEEL_SESSION_TIMEOUT_MS" };
const POLL_INTERVAL: Setting = Setting {
    name: "max.poll.interval.ms",
    field: "maxPollIntervalSeconds",
    variable: "EVENKEEL_MAX_POLL_INTERVAL_MS",
};
const POLL_RECORDS: Setting =
    Setting { name: "max.poll.records", field: "maxPollRecords", variable: "EVENKEEL_MAX_POLL_RECORDS" };
const CLIENT_ASSIGNOR: Setting =
    Setting { name: "partition.assignment.strategy", field: "assignor", variable: "EVENKEEL_ASSIGNOR" };
const REMOTE_ASSIGNOR: Setting = Setting { name: "group.remote.assignor", ..CLIENT_ASSIGNOR };

impl Setting {
    /// Says where to make the change. A field of `spec.consumer` is sure to reach the client only through a framework.
    fn instruction(&self, spec: &Spec, value: impl Display, field_value: impl Display) -> String {
        let Self { name, field, variable } = self;
        let in_app = format!("Set {name} to {value} in the app's Kafka client");
        let has_template = spec.template.is_some();
        if has_template && spec.consumer.framework.is_some() {
            format!("Set consumer.{field} to {field_value}")
        } else if has_template && spec.consumer.relay.is_none() {
            format!("{in_app} (consumer.{field}: {field_value} does that if the app reads {variable})")
        } else if self.field == CLIENT_ASSIGNOR.field && spec.consumer.assignor.is_none() {
            // The broker shows the assignor. The other settings are known only from the spec.
            in_app
        } else {
            format!("{in_app}, and declare that as consumer.{field}: {field_value}")
        }
    }
}

fn millis(seconds: u32) -> u64 {
    u64::from(seconds) * 1000
}

fn described(declared: Option<u32>, usual: u32) -> (u32, String) {
    declared.map_or((usual, format!("{usual} s by default")), |seconds| (seconds, format!("{seconds} s")))
}

fn heartbeat(spec: &Spec) -> Option<Recommendation> {
    // A relay does not see the heartbeat interval, so its report of the session timeout alone is no ground.
    let (session, session_text) = described(spec.consumer.session_timeout_seconds, USUAL_SESSION_SECONDS);
    let (heartbeat, heartbeat_text) = described(spec.consumer.heartbeat_interval_seconds, DEFAULT_HEARTBEAT_SECONDS);
    let better = (session / 3).max(1);
    let message = format!(
        "The heartbeat ({heartbeat_text}) is above a third of the session timeout ({session_text}), so one late \
         heartbeat can cost a rebalance. {}",
        HEARTBEAT.instruction(spec, millis(better), better)
    );
    (heartbeat > better).then(|| recommend("HeartbeatTooSlow", HEARTBEAT.name, millis(better), message))
}

fn session(spec: &Spec, inputs: &AdviceInputs, restart: u32, is_classic: bool) -> Option<Recommendation> {
    let (session, session_text) = described(inputs.members.session_timeout_seconds, USUAL_SESSION_SECONDS);
    let better = restart.saturating_mul(2).min(3600).next_multiple_of(5);
    let (setting, fix) = match is_classic {
        true => (SESSION.name, SESSION.instruction(spec, millis(better), better)),
        false => (
            "consumer.session.timeout.ms",
            format!("Set the group's consumer.session.timeout.ms to {}", millis(better)),
        ),
    };
    let message = format!(
        "A restart took {restart} s, and the session timeout is {session_text}. A longer restart costs two rebalances. {fix}"
    );
    (f64::from(restart) >= NEAR_TIMEOUT * f64::from(session))
        .then(|| recommend("SessionTooShort", setting, millis(better), message))
}

fn poll_interval(spec: &Spec, inputs: &AdviceInputs) -> Option<Recommendation> {
    let (interval, interval_text) = described(inputs.members.poll_interval_seconds, DEFAULT_POLL_INTERVAL_SECONDS);
    let (partitions, better) = (inputs.dropouts.repeated(), interval.saturating_mul(2));
    (!partitions.is_empty()).then(|| {
        let message = format!(
            "Each owner of {} drops out, and the records return: they likely take longer than max.poll.interval.ms \
             ({interval_text}). More pods would not help. {}. Or poll fewer records, or skip the slow one",
            some_of(partitions),
            POLL_INTERVAL.instruction(spec, millis(better), better)
        );
        recommend("PollIntervalExceeded", POLL_INTERVAL.name, millis(better), message)
    })
}

/// The outer `None` means that no member's speed is known.
fn batch(spec: &Spec, inputs: &AdviceInputs) -> Option<Option<Recommendation>> {
    let speeds = inputs.tracker.present.keys().filter_map(|member| inputs.timelines.backlog_speed(member));
    let slowest = speeds.min_by(|one, other| one.records_per_second.total_cmp(&other.records_per_second))?;
    let (interval, interval_text) = described(inputs.members.poll_interval_seconds, DEFAULT_POLL_INTERVAL_SECONDS);
    let (records, speed) =
        (spec.consumer.max_poll_records.map_or(slowest.largest_step, i64::from), slowest.records_per_second);
    let (takes, fits) = (records as f64 / speed, (speed * f64::from(interval) / 2.0) as u64);
    // The value is rounded to two digits, so that it does not change with each measurement.
    let unit = 10_u64.pow(fits.checked_ilog10().unwrap_or(0).saturating_sub(1));
    let better = (fits / unit * unit).max(1);
    let message = format!(
        "A poll of {records} records takes about {takes:.0} s at the measured rate, and max.poll.interval.ms is \
         {interval_text}. {}",
        POLL_RECORDS.instruction(spec, better, better)
    );
    let is_close = records > 1 && takes >= NEAR_TIMEOUT * f64::from(interval);
    Some(is_close.then(|| recommend(BATCH, POLL_RECORDS.name, better, message)))
}

fn another_assignor(spec: &Spec, reason: &str, is_classic: bool, cost: String) -> Recommendation {
    let (setting, better) = match is_classic {
        true => (CLIENT_ASSIGNOR, Assignor::CooperativeSticky),
        false => (REMOTE_ASSIGNOR, Assignor::Uniform),
    };
    let fix = setting.instruction(spec, better.kafka_name(), better);
    let message = format!("{cost}. {fix}, unless the app joins its topics by partition");
    recommend(reason, setting.name, better.kafka_name(), message)
}

fn range(spec: &Spec, snapshot: &Snapshot, is_classic: bool) -> Option<Recommendation> {
    let (widths, members) = (snapshot.widths(), snapshot.members.len() as u32);
    let [share, even] = [Assignor::Range, Assignor::Uniform].map(|assignor| assignor.busiest_share(&widths, members));
    let [ceiling, all] = [Assignor::Range, Assignor::Uniform].map(|assignor| assignor.ceiling(&widths));
    let cost = if share > even {
        format!("Under range the busiest of {members} members has {share} partitions, where {even} would do")
    } else if members >= ceiling && all > ceiling {
        format!("Under range only {} can work on these {all} partitions", count(ceiling, "member"))
    } else {
        return None;
    };
    Some(another_assignor(spec, RANGE, is_classic, cost))
}

fn eager(assignor: Assignor, inputs: &AdviceInputs, seats: &Seats, snapshot: &Snapshot) -> Option<Recommendation> {
    let recent = inputs.history.iter().filter(|it| !passed(it.at, ASSIGNOR_ADVICE_WINDOW, seats.now));
    let recent = recent.fold(0, |sum: u32, it| sum.saturating_add(it.count.unwrap_or(1)));
    let cost = format!(
        "Under {} every partition stops in each rebalance, and there were {OFTEN} or more in the last hour",
        assignor.kafka_name()
    );
    let costs = assignor != Assignor::CooperativeSticky && recent >= OFTEN && snapshot.members.len() > 1;
    costs.then(|| another_assignor(seats.resource.spec, EAGER, true, cost))
}

fn uneven(assignor: Assignor, snapshot: &Snapshot) -> Option<Recommendation> {
    let (topic, widest) =
        snapshot.topics.iter().map(|(topic, all)| (topic, all.len() as u32)).max_by_key(|(_, width)| *width)?;
    let (all, members) = (snapshot.widths().iter().sum::<u32>(), snapshot.members.len() as u32);
    let shared = if assignor == Assignor::Range { widest } else { all };
    let share = shared.div_ceil(members.max(1));
    let even = share.saturating_mul(members);
    let better = widest + even.checked_sub(shared)?;
    let message = format!(
        "{shared} partitions divide badly among {members} members: some have {share}, others {}. Give {topic} {better} \
         partitions, if its keys may move",
        share.saturating_sub(1)
    );
    let is_uneven = members < shared && f64::from(even) >= UNEVEN * f64::from(shared);
    is_uneven.then(|| recommend(PARTITIONS, "partitions", better, message))
}

/// `now` is the number of pods that the load needs under the assignor.
pub fn placement(why_not: NotPlaced, (now, placed): (u32, u32)) -> Option<Recommendation> {
    let (setting, value, fix) = match why_not {
        NotPlaced::ConsumerProtocol => ("group.protocol", "classic", "Use the classic protocol, with consumer.relay"),
        NotPlaced::CustomAssignor => {
            (CLIENT_ASSIGNOR.name, "cooperative-sticky", "Use a stock assignor, with consumer.relay")
        }
        NotPlaced::NoRelay => ("consumer.relay", "{}", "Let Evenkeel run the pods, with consumer.relay"),
        NotPlaced::TurnedOff => ("scaling.placement", "ByLoad", "Set it to ByLoad"),
        NotPlaced::DynamicMembers => {
            ("rollout.handover", "Warm", "Use the Warm or Cold handover, and have the app connect through its relay")
        }
        NotPlaced::Racks => ("client.rack", "", "Remove that setting, if reads across racks cost less than the pods"),
        NotPlaced::OldRelay => ("relay", "this release", "Restart the pods, with `evenkeel rollout restart`"),
        _ => return None,
    };
    let message = format!(
        "The partitions' loads are uneven. Placed by load they would fit on {} and not {now}, which saves {}. They are not, \
         because {}. {fix}",
        count(placed, "pod"),
        now - placed,
        why_not.reason()
    );
    Some(recommend(PLACEMENT, setting, value, message))
}

/// Times how long an instance id has no process during a handover, which the session timeout must outlast. It holds,
/// for each seat, when its id lost its process.
#[derive(Debug, Default)]
pub struct RestartTimer(BTreeMap<u32, Timestamp>);

impl RestartTimer {
    /// Returns the longest of the restarts that have just ended, in seconds.
    pub fn follow(&mut self, seats: &Seats, members: &Members) -> Option<u32> {
        let (earlier, mut longest) = (std::mem::take(&mut self.0), None);
        for seat in seats.iter().filter(|seat| matches!(seat.phase(), Phase::Pending | Phase::Starting)) {
            let handed_over = (!seat.dead_members.is_empty()).then_some(seat.since);
            let Some(since) = earlier.get(&seat.number).copied().or(handed_over) else { continue };
            // A crash or an outage says nothing of the usual start.
            if !members.group().is_readable() || seats.pod(seat).is_some_and(|pod| pod.restarts > 0) {
                continue;
            }
            if members.uses_its_id(seats, seat) {
                longest = longest.max(u32::try_from(seats.now.duration_since(since).as_secs()).ok());
            } else {
                self.0.insert(seat.number, since);
            }
        }
        longest
    }
}
