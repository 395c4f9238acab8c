//! What the user should know about the group, and what the operator is waiting for.

use jiff::Timestamp;

use super::partitions::{Reading, reading};
use super::{conditions, sidecars};
use crate::api::{Abort, OnFailure, Phase, Problem, Recheck};
use crate::group::snapshot::Snapshot;
use crate::plan::facts::{Facts, Fault, PodState};
use crate::plan::model::deadlines::TYPICAL_START;
use crate::plan::model::{Condition, FROZEN, Note, Pod, Reason, Size, capitalised, count};
use crate::plan::policy::canary::{Shortfall, shortfall};
use crate::plan::state::{RolloutState, Seat, Seats};

#[derive(Clone, Debug)]
pub struct Report {
    /// What is still to be done before the pods match the spec.
    pub unfinished: Option<Problem>,
    /// That work is only a resize or a replacement, and no pod is failing.
    pub is_routine: bool,
    /// Why that work cannot be done.
    pub obstacle: Option<Problem>,
    pub readable: Condition,
    pub reading: Reading,
    pub commits_kept: Condition,
    pub joined: Condition,
    pub evictable: Condition,
    pub sidecars_reachable: Option<Condition>,
    pub busy: Condition,
    pub settings: Condition,
    pub replicas_owned: Condition,
}

impl Report {
    pub fn is_paused(&self) -> bool {
        self.unfinished.as_ref().is_some_and(|unfinished| is_pause(unfinished.reason))
    }
}

/// The progress deadline does not run meanwhile.
pub fn is_pause(reason: &str) -> bool {
    [PAUSED, FROZEN, RESETTING].contains(&reason)
}

/// `commits_vanished` is when commits were last seen to be gone.
pub fn report(
    facts: &Facts,
    target: Option<&Size>,
    replicas_owned: Condition,
    commits_vanished: &mut Option<Timestamp>,
) -> Report {
    let Facts { seats, members, resource, .. } = facts;
    let with_snapshot = |find: &dyn Fn(&Snapshot) -> Condition| members.fresh.map_or(Condition::Unknown, find);
    let joined = with_snapshot(&|_| conditions::joined(facts));
    let none_runs = seats.size() > 0 && seats.all_pods().all(|pod| pod.running_since().is_none());
    let all_are_well = first_trouble(facts).is_none() && matches!(joined, Condition::Fine | Condition::FineBut(_));
    Report {
        unfinished: unfinished(facts, target).map(|it| resource.freeze.cloned().unwrap_or(it)),
        is_routine: all_are_well && !none_runs && !seats.any_is_outdated(),
        obstacle: obstacle(seats),
        readable: conditions::readable(facts),
        reading: reading(facts),
        commits_kept: members
            .fresh
            .map_or(Condition::Unchanged, |it| conditions::commits_kept(seats, it, commits_vanished)),
        joined,
        evictable: conditions::evictable(resource.rival_budgets),
        sidecars_reachable: sidecars::sidecars_reachable(facts),
        busy: with_snapshot(&|snapshot| conditions::busy(facts, snapshot)),
        settings: sidecars::relay_problem(facts)
            .map_or_else(|| with_snapshot(&|snapshot| conditions::settings(facts, snapshot)), Condition::Wrong),
        replicas_owned,
    }
}

/// A warning of a failure that has lasted. The step does not publish it again.
pub fn failing_pod(facts: &Facts) -> Option<Note> {
    let has_lasted = |(seat, pod): &(&Seat, &Pod)| {
        let since = seat.successor().filter(|next| next.pod == pod.name).map_or(seat.since, |next| next.since);
        if pod.has_crashed() { pod.restarts > 0 } else { facts.seats.passed(since, TYPICAL_START) }
    };
    let trouble =
        facts.seats.holders_and_successors().filter(has_lasted).find_map(|(seat, pod)| trouble(facts, seat, pod))?;
    Some(Note { reason: Reason::PodFailing, message: capitalised(&trouble) })
}

fn unfinished(facts: &Facts, target: Option<&Size>) -> Option<Problem> {
    let Facts { seats, members, .. } = facts;
    let Some(target) = target else {
        return Some(Problem::new("Starting", "Waiting for the first reading of the group"));
    };
    if seats.is_resetting()
        && let Some(run) = &seats.resource.status.reset
    {
        return Some(Problem::new(RESETTING, format!("OffsetReset {} is under way: {:?}", run.name, run.stage)));
    }
    let outdated = seats.outdated().count();
    let (revision, to_go) = (seats.revision(), count(outdated, "pod"));
    if let RolloutState::Rechecking(_, Recheck { failure, .. }) | RolloutState::Resuming(_, failure) =
        &seats.rollout().state
    {
        let check =
            format!("Checking whether revision {} fails on the same records", seats.stable().unwrap_or_default());
        return Some(Problem::new(
            "RollingOut",
            format!("Revision {} may have failed: {}. {check}", failure.revision, failure.message),
        ));
    }
    let rolling =
        outdated > 0 || seats.needs_canary() || (seats.is_unproved() && !seats.is_empty()) || seats.doubt().is_some();
    let is_finishing = matches!(seats.rollout().state, RolloutState::Rolling(_));
    if outdated > 0 && seats.resource.spec.rollout.paused {
        let or = if seats.resource.spec.template_ref.is_some() { ", or the Deployment is paused" } else { "" };
        let message =
            format!("The rollout of revision {revision} is paused with {to_go} to go; spec.rollout.paused is true{or}");
        return Some(Problem::new(PAUSED, message));
    }
    let waiting = match (awaited(facts, rolling), members.fresh) {
        (Some(what), _) => what,
        _ if !rolling && !is_finishing && seats.size() == target.pods => return None,
        _ if let Some(unchecked) = seats.resource.refusal => unchecked.message.clone(),
        (None, None) => "waiting until the group can be read".into(),
        (None, Some(_)) => "waiting for the group to settle, with an owner for every partition".into(),
    };
    Some(if outdated > 0 {
        Problem::new("RollingOut", format!("Rolling out revision {revision}, {to_go} to go: {waiting}"))
    } else if rolling || is_finishing {
        Problem::new("RollingOut", format!("Rolling out revision {revision}: {waiting}"))
    } else {
        Problem::new("WaitingForPods", format!("Going to {}: {waiting}", count(target.pods, "pod")))
    })
}

pub const ABORTED: &str = "RolloutAborted";
pub const RESETTING: &str = "ResettingOffsets";
const PAUSED: &str = "RolloutPaused";

/// The first thing that is not yet as it should be.
fn awaited(facts: &Facts, is_rolling: bool) -> Option<String> {
    let Facts { seats, members, .. } = facts;
    // Pods that were up stay so while Kafka cannot be read: the outage has a condition of its own.
    let is_presumed_up = |seat: &Seat| !members.group().is_readable() && seat.phase() == Phase::Active;
    let not_up = || seats.iter().find(|seat| !facts.is_up(seat) && !is_presumed_up(seat));
    let unproved = |seat: &Seat| {
        let shortfall = match shortfall(facts, seat) {
            None if seats.is_unproved() => Shortfall::NoProgress,
            Some(shortfall) if seats.is_unproved() || seat.phase() != Phase::Active => shortfall,
            _ => return None,
        };
        Some(lacking(facts, seat, shortfall))
    };
    let starting_successor = |seat: &Seat| {
        let doing = match facts.successor_state(seat) {
            Some(PodState::Waiting { .. }) => return None,
            Some(PodState::Joining) => arrival(seats),
            _ => "start",
        };
        Some(format!("waiting for pod {} to {doing}", seat.successor()?.pod))
    };
    first_trouble(facts)
        .or_else(|| seats.doubt().map(|doubt| doubt.evidence.clone()))
        .or_else(|| not_up().map(|seat| wait_for(facts, seat)))
        .or_else(|| if is_rolling && members.settled { seats.updated().find_map(unproved) } else { None })
        .or_else(|| seats.iter().find_map(starting_successor))
        .or_else(|| facts.unassigned_topic.map(|(topic, _)| format!("topic {topic} has partitions with no owner yet")))
        .or_else(|| facts.remaining_orphans().next().map(|pod| format!("replacing the orphaned pod {}", pod.name)))
}

fn arrival(seats: &Seats) -> &'static str {
    if seats.resource.spec.consumer.relay.is_some() { "ask its relay to join" } else { "come to read its id" }
}

fn lacking(facts: &Facts, seat: &Seat, shortfall: Shortfall) -> String {
    let (seats, pod) = (&facts.seats, &seat.pod);
    let shared_id = || conditions::shared_id(&format!("the id {}", seats.resource.identity.instance_id(seat.number)));
    match shortfall {
        Shortfall::IgnoresId => {
            format!("pod {pod} joined without its id. {}", conditions::id_advice(seats.resource.spec))
        }
        Shortfall::LacksTopic(topic) => {
            let fix = "If that is meant, list the group's topics in spec.topics without it";
            let cause = seats.pod(seat).filter(|pod| pod.knows_id()).map(|_| format!(". {}", shared_id()));
            format!("pod {pod} does not subscribe to {topic}. {fix}{}", cause.unwrap_or_default())
        }
        Shortfall::SharesId(topic) => format!(
            "pod {pod} does not read {topic}. {}. If the topic is dropped on purpose, take it out of spec.topics or force the rollout",
            shared_id()
        ),
        Shortfall::NoProgress if facts.members.is_kafka_streams(seats) => {
            format!("pod {pod} has yet to commit for all its tasks, and may be restoring their state")
        }
        Shortfall::NoProgress => format!("pod {pod} has joined, but has not yet been seen to commit"),
    }
}

fn obstacle(seats: &Seats) -> Option<Problem> {
    // With no quota for a successor, the seat goes Cold.
    let lacks_pod = |seat: &Seat| {
        (!seat.is_retired() && seats.pod(seat).is_none() && !seats.quota_lags(seat))
            || (seat.successor().is_some() && seats.successor_pod(seat).is_none() && seats.calls.over_quota.is_none())
    };
    let failure = if seats.iter().any(lacks_pod) { seats.calls.failed_creation.as_ref() } else { None };
    let not_created = failure.map(|why| Problem::new("PodNotCreated", format!("A pod could not be created: {why}")));
    let refusal = if seats.is_template_refused() { seats.resource.refusal.cloned() } else { None };
    aborted(seats).or(refusal).or(not_created)
}

fn aborted(seats: &Seats) -> Option<Problem> {
    let RolloutState::Aborted { abort: Abort { revision, reason, message, .. }, .. } = &seats.rollout().state else {
        return None;
    };
    let resource = seats.resource;
    let outcome = match seats.outdated().count() {
        _ if resource.spec.rollout.on_failure == OnFailure::Halt => "The rollout is halted".into(),
        _ if resource.differs_only_in_config => {
            "Cannot roll back a ConfigMap or Secret, so scale-up is blocked until you restore it".into()
        }
        _ if seats.is_halted() => "The rollout is stopped".into(),
        0 => format!("Revision {} is back", seats.revision()),
        _ => format!("Going back to revision {}", seats.revision()),
    };
    let fix = "Fix the template, or run: evenkeel rollout retry";
    Some(Problem::new(ABORTED, format!("Revision {revision} has failed ({reason:?}): {message}. {outcome}. {fix}")))
}

fn first_trouble(facts: &Facts) -> Option<String> {
    facts.seats.holders_and_successors().find_map(|(seat, pod)| trouble(facts, seat, pod))
}

fn trouble<'a>(facts: &Facts<'a>, seat: &Seat, pod: &'a Pod) -> Option<String> {
    if pod.is_present() && pod.cut_off.is_some_and(|since| since <= facts.now) {
        let wait = if facts.most_nodes_are_lost { ". Nor do most others, so it is not replaced" } else { "" };
        return Some(format!("the node of pod {}, {}, does not answer{wait}", pod.name, pod.node.as_deref()?));
    }
    match facts.state_of(seat, pod) {
        PodState::Down(Fault::CannotStart(why)) => Some(format!("pod {} cannot start ({why})", pod.name)),
        PodState::Down(Fault::Crashed { .. }) => {
            let code = pod.exit_code.map(|code| format!(" with code {code}")).unwrap_or_default();
            Some(format!("the consumer in pod {} has exited{code}; its log may say why", pod.name))
        }
        _ => None,
    }
}

fn wait_for(facts: &Facts, seat: &Seat) -> String {
    let Facts { seats, members, .. } = facts;
    let (name, pod) = (&seat.pod, seats.pod(seat));
    match seat.phase() {
        Phase::Terminating
            if let Some(next) = seats.successor_pod(seat).filter(|next| !facts.state_of(seat, next).is_waiting()) =>
        {
            format!("waiting for pod {} to start, and pod {name} to exit", next.name)
        }
        Phase::Terminating | Phase::Retiring => format!("waiting for pod {name} to exit"),
        Phase::Retired | Phase::Lost => match &seats.calls.failed_removal {
            Some((_, error)) => format!("the members of pod {name} could not be removed: {error}"),
            None => format!("removing the members of pod {name}"),
        },
        Phase::Pending if let Some(user) = seats.volume_user(seat) => {
            format!("waiting for pod {} to exit, as pod {name} is to have its claims", user.name)
        }
        Phase::Pending if seat.volume.is_some_and(|it| seats.resource.status.is_deleting_volume(it)) => {
            format!("waiting until the earlier claims of pod {name} are deleted")
        }
        _ if pod.is_none_or(|pod| pod.running_since().is_none()) => format!("waiting for pod {name} to start"),
        _ if pod.is_some_and(Pod::is_at_gate) => format!("pod {name} waits to join together with the other new pods"),
        _ if pod.is_some_and(Pod::is_before_gate) => format!("waiting for pod {name} to {}", arrival(seats)),
        _ if !members.group().is_readable() => "waiting until the group can be read".into(),
        _ if !members.has_joined(seat) && members.untraced.includes(seat) => {
            format!("waiting for {} to join the group", count(members.untraced.missing_pods, "pod"))
        }
        _ if !members.has_joined(seat) => format!("waiting for pod {name} to join the group"),
        _ if pod.is_some_and(|pod| pod.ready_since.is_none()) => format!("waiting for pod {name} to be Ready"),
        _ => format!("waiting for pod {name} to stay up"),
    }
}
