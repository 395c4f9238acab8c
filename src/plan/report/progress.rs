//! What the user should know about the group, and what the operator is waiting for.

use super::conditions::{self, VanishedCommits};
use super::partitions::{Reading, reading};
use super::{network, relay};
use crate::api::{Abort, OnFailure, Phase, Problem, Recheck, Seat};
use crate::group::snapshot::{STREAMS_ASSIGNOR, Snapshot};
use crate::plan::membership::{Membership, Partitions, Shape};
use crate::plan::model::{Condition, FROZEN, Gate, Life, Note, Pod, Reason, Size, UNCHECKED, capitalised, count};
use crate::plan::policy::canary::{Shortfall, shortfall};
use crate::plan::{effects::orphans, model::deadlines::USUAL_START, rollout::State, seat::Seats};

#[derive(Clone, Debug)]
pub struct Report {
    /// What is still to be done before the pods match the spec.
    pub unfinished: Option<Problem>,
    /// That work is only a resize or a replacement, and no pod is failing.
    pub routine: bool,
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
    [PAUSED, FROZEN].contains(&reason)
}

pub fn report(
    seats: &Seats,
    members: &Membership,
    partitions: &Partitions,
    vanished: &mut VanishedCommits,
    shape: &Shape,
    target: Option<&Size>,
    replicas_owned: Condition,
    unassigned: Option<&str>,
) -> Report {
    let with_snapshot = |find: &dyn Fn(&Snapshot) -> Condition| members.fresh.map_or(Condition::Unknown, find);
    let joined = with_snapshot(&|_| conditions::joined(seats, members));
    let failing = seats
        .iter()
        .any(|seat| seats.pods(seat).find_map(|pod| trouble(seats, pod)).is_some() || seats.is_outdated(seat));
    let none_runs = seats.size() > 0 && seats.observation.pods.iter().all(|pod| pod.running_since().is_none());
    Report {
        unfinished: unfinished(seats, members, target, unassigned)
            .map(|it| seats.observation.freeze.cloned().unwrap_or(it)),
        routine: !failing && !none_runs && joined == Condition::Fine,
        obstacle: obstacle(seats),
        readable: conditions::readable(seats, members),
        reading: reading(seats, members, partitions),
        commits_kept: members
            .fresh
            .map_or(Condition::Unchanged, |snapshot| conditions::commits_kept(seats, snapshot, vanished)),
        joined,
        evictable: conditions::evictable(seats.observation.rival_budgets),
        sidecars_reachable: network::sidecars_reachable(seats),
        busy: with_snapshot(&|snapshot| conditions::busy(seats, members, shape, snapshot)),
        settings: relay::problem(seats, members).map_or_else(
            || with_snapshot(&|snapshot| conditions::settings(seats, members, shape, snapshot)),
            Condition::Wrong,
        ),
        replicas_owned,
    }
}

/// A warning of a failure that has lasted. The controller does not repeat it.
pub fn failing_pod(seats: &Seats) -> Option<Note> {
    let lasts = |seat: &Seat, pod: &Pod| {
        let since = seat.successor.as_ref().filter(|next| next.pod == pod.name).map_or(seat.since, |next| next.since);
        if pod.life == Life::Crashed { pod.restarts > 0 } else { seats.passed(since, USUAL_START) }
    };
    let trouble = seats
        .iter()
        .find_map(|seat| seats.pods(seat).filter(|pod| lasts(seat, pod)).find_map(|pod| trouble(seats, pod)))?;
    Some(Note { reason: Reason::PodFailing, message: capitalised(&trouble) })
}

fn unfinished(seats: &Seats, members: &Membership, target: Option<&Size>, unassigned: Option<&str>) -> Option<Problem> {
    let Some(target) = target else {
        return Some(Problem::new("Starting", "Waiting for the first reading of the group"));
    };
    let outdated = seats.outdated().count();
    let (revision, to_go) = (seats.revision(), count(outdated, "pod"));
    if let State::Rechecking(_, Recheck { failure, .. }) | State::Resuming(_, failure) = &seats.rollout().state {
        let check =
            format!("Checking whether revision {} fails on the same records", seats.stable().unwrap_or_default());
        return Some(Problem::new(
            "RollingOut",
            format!("Revision {} may have failed: {}. {check}", failure.revision, failure.message),
        ));
    }
    let rolling =
        outdated > 0 || seats.needs_canary() || (seats.is_unproved() && !seats.is_empty()) || seats.doubt().is_some();
    let is_finishing = matches!(seats.rollout().state, State::Rolling(_));
    if outdated > 0 && seats.observation.spec.rollout.paused {
        let or = if seats.observation.spec.template_ref.is_some() { ", or the Deployment is paused" } else { "" };
        let message =
            format!("The rollout of revision {revision} is paused with {to_go} to go; spec.rollout.paused is true{or}");
        return Some(Problem::new(PAUSED, message));
    }
    let waiting = match (awaited(seats, members, rolling, unassigned), members.fresh) {
        (Some(what), _) => what,
        _ if !rolling && !is_finishing && seats.size() == target.pods => return None,
        _ if let Some(unchecked) = seats.observation.refusal => unchecked.message.clone(),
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
const PAUSED: &str = "RolloutPaused";

/// The first thing that is not yet as it should be.
fn awaited(seats: &Seats, members: &Membership, rolling: bool, unassigned: Option<&str>) -> Option<String> {
    // Pods that were up stay so while Kafka cannot be read: the outage has a condition of its own.
    let presumed_up = |seat: &Seat| members.fresh.is_none() && seat.phase == Phase::Active;
    let mut not_up = seats.iter().filter(|seat| !members.is_up(seats, seat) && !presumed_up(seat));
    let unproven = || {
        let mut updated = seats.updated().filter(|seat| seats.is_unproved() || seat.phase != Phase::Active);
        let untried = || seats.is_unproved().then_some(Shortfall::NoProgress);
        updated.find_map(|seat| Some(lacking(seats, seat, shortfall(seats, members, seat).or_else(untried)?)))
    };
    let starting_successor = |seat: &Seat| {
        let (name, pod) = (&seat.successor.as_ref()?.pod, seats.successor_pod(seat));
        let doing = if pod.is_some_and(|pod| pod.running_since().is_some()) { arrival(seats) } else { "start" };
        (!pod.is_some_and(|pod| members.has_arrived(pod))).then(|| format!("waiting for pod {name} to {doing}"))
    };
    (seats.iter().flat_map(|seat| seats.pods(seat)).find_map(|pod| trouble(seats, pod)))
        .or_else(|| seats.doubt().map(|doubt| doubt.evidence.clone()))
        .or_else(|| not_up.next().map(|seat| wait_for(seats, members, seat)))
        .or_else(|| unproven().filter(|_| rolling && members.settled))
        .or_else(|| seats.iter().find_map(starting_successor))
        .or_else(|| unassigned.map(|topic| format!("topic {topic} has partitions with no owner yet")))
        .or_else(|| orphans::remaining(seats).next().map(|pod| format!("replacing the orphaned pod {}", pod.name)))
}

fn arrival(seats: &Seats) -> &'static str {
    if seats.observation.spec.consumer.relay.is_some() { "ask its relay to join" } else { "come to read its id" }
}

fn lacking(seats: &Seats, seat: &Seat, shortfall: Shortfall) -> String {
    let pod = &seat.pod;
    let shared_id =
        || conditions::shared_id(&format!("the id {}", seats.observation.identity.instance_id(seat.number)));
    match shortfall {
        Shortfall::IgnoresId => {
            format!("pod {pod} joined without its id. {}", conditions::id_advice(seats.observation.spec))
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
        Shortfall::NoProgress if seats.observation.status.assignor.as_deref() == Some(STREAMS_ASSIGNOR) => {
            format!("pod {pod} has yet to commit for all its tasks, and may be restoring their state")
        }
        Shortfall::NoProgress => format!("pod {pod} has joined, but has not yet been seen to commit"),
    }
}

fn obstacle(seats: &Seats) -> Option<Problem> {
    // With no quota for a successor, the seat goes Cold.
    let lacks_pod = |seat: &Seat| {
        (!seat.is_retired() && seats.pod(seat).is_none() && !seats.quota_lags(seat))
            || (seat.successor.is_some() && seats.successor_pod(seat).is_none() && seats.calls.over_quota.is_none())
    };
    let failure = seats.calls.failed_creation.as_ref().filter(|_| seats.iter().any(lacks_pod));
    let not_created = failure.map(|why| Problem::new("PodNotCreated", format!("A pod could not be created: {why}")));
    let refusal = seats.observation.refusal.filter(|refusal| refusal.reason != UNCHECKED).cloned();
    aborted(seats).or(refusal).or(not_created)
}

fn aborted(seats: &Seats) -> Option<Problem> {
    let State::Aborted { abort: Abort { revision, reason, message, .. }, .. } = &seats.rollout().state else {
        return None;
    };
    let observation = seats.observation;
    let outcome = match seats.outdated().count() {
        _ if observation.spec.rollout.on_failure == OnFailure::Halt => "The rollout is halted".into(),
        _ if observation.differs_only_in_config => {
            "The earlier config cannot be brought back, so no pod is added".into()
        }
        _ if seats.is_halted() => "The rollout is stopped".into(),
        0 => format!("Revision {} is back", seats.revision()),
        _ => format!("Going back to revision {}", seats.revision()),
    };
    let fix = "Mend it, or run: evenkeel rollout retry";
    Some(Problem::new(ABORTED, format!("Revision {revision} has failed ({reason:?}): {message}. {outcome}. {fix}")))
}

fn trouble(seats: &Seats, pod: &Pod) -> Option<String> {
    let code = pod.exit_code.map(|code| format!(" with code {code}")).unwrap_or_default();
    match &pod.life {
        _ if pod.is_present() && pod.cut_off.is_some_and(|since| since <= seats.now) => {
            let wait =
                if seats.observation.most_nodes_are_lost { ". Nor do most others, so it is not replaced" } else { "" };
            Some(format!("the node of pod {}, {}, does not answer{wait}", pod.name, pod.node.as_deref()?))
        }
        Life::Blocked(why) if pod.is_present() => Some(format!("pod {} cannot start ({why})", pod.name)),
        Life::Crashed if pod.is_present() => {
            Some(format!("the consumer in pod {} has exited{code}; its log may say why", pod.name))
        }
        _ => None,
    }
}

fn wait_for(seats: &Seats, members: &Membership, seat: &Seat) -> String {
    let (name, pod) = (&seat.pod, seats.pod(seat));
    let gate = pod.and_then(|pod| pod.gate);
    match seat.phase {
        Phase::Terminating if let Some(next) = seats.successor_pod(seat).filter(|next| !members.has_arrived(next)) => {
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
        Phase::Pending if seat.volume.is_some_and(|it| seats.observation.status.is_deleting_volume(it)) => {
            format!("waiting until the earlier claims of pod {name} are deleted")
        }
        _ if pod.is_none_or(|pod| pod.running_since().is_none()) => format!("waiting for pod {name} to start"),
        _ if gate == Some(Gate::Waiting) => format!("pod {name} waits to join together with the other new pods"),
        _ if gate == Some(Gate::Closed) => format!("waiting for pod {name} to {}", arrival(seats)),
        _ if members.fresh.is_none() => "waiting until the group can be read".into(),
        _ if !members.has_joined(seat) && members.untraced.contains(&seat.number) => {
            format!("waiting for {} to join the group", count(members.untraced_missing, "pod"))
        }
        _ if !members.has_joined(seat) => format!("waiting for pod {name} to join the group"),
        _ if pod.is_some_and(|pod| pod.ready_since.is_none()) => format!("waiting for pod {name} to be Ready"),
        _ => format!("waiting for pod {name} to stay up"),
    }
}
