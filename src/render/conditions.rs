//! Conditions. Ready, Reconciling and Stalled follow kstatus; the others give the details.

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{self as meta, Time};

use crate::{
    api::{Mode, PARTITIONS_READ, Problem},
    plan::{COMMITS_KEPT, Condition, Observation, Plan, Report, passed},
};

/// Messages quote the API server and the brokers, whose text has no bound.
const LONGEST_MESSAGE: usize = 2048;

pub fn conditions(
    observation: &Observation,
    plan: &Plan,
    progressed_at: Option<Timestamp>,
    edited: bool,
    generation: i64,
    now: Timestamp,
) -> Vec<meta::Condition> {
    let (spec, stored, Plan { report, advice, .. }) = (observation.resource.spec, observation.resource.status, plan);
    let condition = |kind: &str, status: &str, reason: &str, message: &str| {
        let unchanged = stored.condition(kind).filter(|before| before.status == status);
        meta::Condition {
            type_: kind.into(),
            status: status.into(),
            reason: reason.into(),
            message: message.chars().take(LONGEST_MESSAGE).collect(),
            observed_generation: Some(generation),
            last_transition_time: unchanged.map_or(Time(now), |before| before.last_transition_time.clone()),
        }
    };
    let abnormal = |kind: &str, problem: Option<&Problem>| match problem {
        Some(problem) => condition(kind, "True", problem.reason, &problem.message),
        None => condition(kind, "False", "AsExpected", ""),
    };
    let normal = |kind: &str, state: &Condition, fine: &str| match (state, stored.condition(kind)) {
        (Condition::Fine, _) => condition(kind, "True", fine, ""),
        (Condition::FineBut(remark), _) => condition(kind, "True", remark.reason, &remark.message),
        (Condition::Wrong(problem), _) => condition(kind, "False", problem.reason, &problem.message),
        (Condition::Unchanged, Some(before)) => condition(kind, &before.status, &before.reason, &before.message),
        (Condition::Unchanged | Condition::Unknown, _) => condition(kind, "Unknown", "NotKnownYet", ""),
    };

    let stalled = report.obstacle.clone().or_else(|| past_deadline(observation, report, progressed_at?, now));
    let was_ready = !edited && stored.condition("Ready").is_some_and(|ready| ready.status == "True");
    // A group that is only observed, or is meant to have no pods, is as its spec asks even if nothing is read.
    let should_read = (observation.resource.revision.is_some() || spec.has_workload()) && plan.target != Some(0);
    let ready = match ready(report, stalled.as_ref(), was_ready) {
        Condition::Fine if should_read && report.reading.is_mostly_unread => match &report.reading.condition {
            Condition::Wrong(problem) => Condition::Wrong(problem.clone()),
            _ => Condition::Unchanged,
        },
        ready => ready,
    };
    let settings = match (&report.settings, &advice.warning) {
        (Condition::Wrong(_), _) | (_, None) => report.settings.clone(),
        (_, Some(warning)) => Condition::Wrong(warning.clone()),
    };
    let doing = match (observation.resource.revision, spec.has_workload()) {
        (Some(_), _) => "Running",
        (None, true) if spec.scaling.mode != Mode::Manual => "Sizing",
        (None, _) => "Observing",
    };
    let mut conditions = vec![
        normal("Ready", &ready, doing),
        // kstatus reads Reconciling first, and would never report a failure while it is true.
        abnormal("Reconciling", if stalled.is_none() { report.unfinished.as_ref() } else { None }),
        abnormal("Stalled", stalled.as_ref()),
        normal("KafkaReadable", &report.readable, "AsExpected"),
        normal(PARTITIONS_READ, &report.reading.condition, "AsExpected"),
        normal(COMMITS_KEPT, &report.commits_kept, "AsExpected"),
        normal("MembersBusy", &report.busy, "AsExpected"),
        normal("SettingsMatch", &settings, "AsExpected"),
    ];
    conditions.extend(observation.resource.revision.map(|_| normal("PodsJoined", &report.joined, "AsExpected")));
    conditions
        .extend(observation.resource.revision.map(|_| normal("ReplicasOwned", &report.replicas_owned, "AsExpected")));
    conditions.extend(observation.resource.template_followed.map(|it| normal("TemplateFollowed", it, "AsExpected")));
    conditions.extend(report.sidecars_reachable.iter().map(|it| normal("SidecarsReachable", it, "AsExpected")));
    let has_budget = observation.resource.revision.and(spec.disruption_budget.as_ref());
    conditions.extend(has_budget.map(|_| normal("PodsEvictable", &report.evictable, "AsExpected")));
    if doing != "Observing" && spec.scaling.mode != Mode::Manual {
        conditions.push(normal(
            "AbleToScale",
            &advice.scaling_blocked.clone().map_or(Condition::Fine, Condition::Wrong),
            "AsExpected",
        ));
    }
    conditions.extend(spec.scaling.target_lag_seconds.map(|_| normal("LagOnTarget", &advice.on_target, "AsExpected")));
    conditions
}

fn past_deadline(
    observation: &Observation,
    report: &Report,
    progressed_at: Timestamp,
    now: Timestamp,
) -> Option<Problem> {
    let seconds = observation.resource.spec.rollout.progress_deadline_seconds;
    let unfinished = report.unfinished.as_ref()?;
    (!report.is_paused() && passed(progressed_at, SignedDuration::from_secs(seconds.into()), now)).then(|| {
        Problem::new("ProgressDeadlineExceeded", format!("No progress for {seconds} s. {}", unfinished.message))
    })
}

/// The operator's own resizes and replacements do not take Ready away; a user's edit does, until it is carried out.
fn ready(report: &Report, stalled: Option<&Problem>, was_ready: bool) -> Condition {
    let unreadable = match &report.readable {
        Condition::Wrong(problem) if problem.reason != "PartitionsUnreadable" => Some(problem),
        _ => None,
    };
    let unfinished = if was_ready && report.is_routine { None } else { report.unfinished.as_ref() };
    match stalled.or(unreadable).or(unfinished) {
        Some(problem) => Condition::Wrong(problem.clone()),
        None if report.readable == Condition::Unknown && !was_ready => Condition::Unknown,
        None => Condition::Fine,
    }
}
