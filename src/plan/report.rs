//! What the user should know about the group, and what the operator is waiting for.

use super::{
    census::Census,
    findings,
    ledger::Ledger,
    memory::Memory,
    observation::{Gate, Life, Pod},
    orphans,
    proof::{Shortfall, shortfall},
    rollout,
    shape::Shape,
    sizing::Size,
    words::count,
};
use crate::{
    api::{Phase, Problem, Seat},
    group::reading::Reading,
};

#[derive(Clone, Debug, PartialEq)]
pub enum Finding {
    Fine,
    /// Nothing is wrong, but this is worth knowing.
    FineBut(Problem),
    Wrong(Problem),
    /// The group is rebalancing, so the last finding stands.
    Unchanged,
    Unknown,
}

impl Finding {
    pub(super) fn wrong(reason: &'static str, message: String) -> Self {
        Self::Wrong(Problem::new(reason, message))
    }
}

#[derive(Clone, Debug)]
pub struct Report {
    /// What is still to be done before the pods match the spec.
    pub unfinished: Option<Problem>,
    /// That work is only a resize or a replacement, and no pod is failing.
    pub routine: bool,
    /// Why that work cannot be done.
    pub obstacle: Option<Problem>,
    pub readable: Finding,
    pub commits_kept: Finding,
    pub joined: Finding,
    pub busy: Finding,
    pub settings: Finding,
    pub replicas_owned: Finding,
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
    ledger: &Ledger,
    census: &Census,
    shape: &Shape,
    target: Option<&Size>,
    replicas_owned: Finding,
    memory: &Memory,
) -> Report {
    let with_reading = |find: &dyn Fn(&Reading) -> Finding| census.fresh.map_or(Finding::Unknown, find);
    let joined = with_reading(&|_| findings::joined(ledger, census, memory));
    let failing = ledger.seats.iter().any(|seat| trouble(ledger, seat).is_some() || ledger.is_outdated(seat));
    let none_runs = ledger.size() > 0 && ledger.observation.pods.iter().all(|pod| pod.running_since().is_none());
    Report {
        unfinished: unfinished(ledger, census, target, memory)
            .map(|it| ledger.observation.freeze.cloned().unwrap_or(it)),
        routine: !failing && !none_runs && joined == Finding::Fine,
        obstacle: obstacle(ledger, memory),
        readable: findings::readable(ledger, census),
        commits_kept: census.fresh.map_or(Finding::Unchanged, |reading| findings::commits_kept(ledger, reading)),
        joined,
        busy: with_reading(&|reading| findings::busy(ledger, shape, reading)),
        settings: with_reading(&|reading| findings::settings(ledger, census, shape, reading)),
        replicas_owned,
    }
}

fn unfinished(ledger: &Ledger, census: &Census, target: Option<&Size>, memory: &Memory) -> Option<Problem> {
    let Some(target) = target else {
        return Some(Problem::new("Starting", "Waiting for the first reading of the group"));
    };
    let outdated = ledger.seats.iter().filter(|seat| ledger.is_outdated(seat)).count();
    let (revision, to_go) = (ledger.revision(), count(outdated, "pod"));
    let rolling = outdated > 0 || ledger.is_on_trial();
    if outdated > 0 && ledger.observation.spec.rollout.paused {
        let message =
            format!("The rollout of revision {revision} is paused with {to_go} to go; spec.rollout.paused is true");
        return Some(Problem::new(PAUSED, message));
    }
    let waiting = match (awaited(ledger, census, rolling, memory), census.fresh) {
        (Some(what), _) => what,
        _ if !rolling && ledger.size() == target.pods => return None,
        (None, None) => "waiting until the group can be read".into(),
        (None, Some(_)) => "waiting for the group to settle, with an owner for every partition".into(),
    };
    let was_rolling = ledger.observation.status.condition("Reconciling").is_some_and(|was| was.reason == "RollingOut");
    Some(if outdated > 0 {
        Problem::new("RollingOut", format!("Rolling out revision {revision}, {to_go} to go: {waiting}"))
    } else if rolling || was_rolling {
        Problem::new("RollingOut", format!("Rolling out revision {revision}: {waiting}"))
    } else {
        Problem::new("WaitingForPods", format!("Going to {}: {waiting}", count(target.pods, "pod")))
    })
}

const PAUSED: &str = "RolloutPaused";
pub const FROZEN: &str = "Frozen";
pub const COMMITS_KEPT: &str = "CommitsKept";

/// The first thing that is not yet as it should be.
fn awaited(ledger: &Ledger, census: &Census, rolling: bool, memory: &Memory) -> Option<String> {
    // Pods that were up stay so while Kafka cannot be read: the outage has a condition of its own.
    let presumed_up = |seat: &Seat| census.fresh.is_none() && seat.phase == Phase::Held;
    let mut not_up = ledger.seats.iter().filter(|seat| !census.is_up(ledger, seat) && !presumed_up(seat));
    let unproven = || {
        let mut updated = rollout::updated(ledger).filter(|seat| ledger.is_on_trial() || seat.phase != Phase::Held);
        let untried = || ledger.is_on_trial().then_some(Shortfall::NoProgress);
        updated.find_map(|seat| Some(lacking(ledger, seat, shortfall(ledger, census, seat).or_else(untried)?)))
    };
    let starting_successor = |seat: &Seat| {
        let (name, pod) = (&seat.successor.as_ref()?.pod, ledger.successor_pod(seat));
        let doing = if pod.is_some_and(|pod| pod.running_since().is_some()) { "come to read its id" } else { "start" };
        (!pod.is_some_and(|pod| census.has_arrived(ledger, seat, pod)))
            .then(|| format!("waiting for pod {name} to {doing}"))
    };
    (ledger.seats.iter().find_map(|seat| trouble(ledger, seat)))
        .or_else(|| not_up.next().map(|seat| wait_for(ledger, census, seat, memory)))
        .or_else(|| unproven().filter(|_| rolling && census.settled))
        .or_else(|| ledger.seats.iter().find_map(starting_successor))
        .or_else(|| {
            memory
                .unassigned
                .topic(ledger, census)
                .map(|topic| format!("topic {topic} has partitions with no owner yet"))
        })
        .or_else(|| orphans::remaining(ledger).next().map(|pod| format!("replacing the orphaned pod {}", pod.name)))
}

fn lacking(ledger: &Ledger, seat: &Seat, shortfall: Shortfall) -> String {
    let pod = &seat.pod;
    match shortfall {
        Shortfall::IgnoresId => {
            format!("pod {pod} joined without its id. {}", findings::id_advice(ledger.observation.spec))
        }
        Shortfall::LacksTopic(topic) => {
            format!(
                "pod {pod} does not subscribe to {topic}. If that is meant, list the group's topics in spec.topics without it"
            )
        }
        Shortfall::NoProgress => format!("pod {pod} has joined, but has not yet been seen to commit"),
    }
}

fn obstacle(ledger: &Ledger, memory: &Memory) -> Option<Problem> {
    let lacks_pod = |seat: &Seat| {
        (!seat.is_retired() && ledger.pod(seat).is_none())
            || (seat.successor.is_some() && ledger.successor_pod(seat).is_none())
    };
    let failure = memory.failed_creation.as_ref().filter(|_| ledger.seats.iter().any(lacks_pod));
    let not_created = failure.map(|why| Problem::new("PodNotCreated", format!("A pod could not be created: {why}")));
    ledger.observation.refusal.cloned().or(not_created)
}

fn trouble(ledger: &Ledger, seat: &Seat) -> Option<String> {
    let of = |pod: &Pod| match &pod.life {
        Life::Blocked(why) => Some(format!("pod {} cannot start ({why})", pod.name)),
        Life::Crashed => Some(format!("the consumer in pod {} has exited; its log may say why", pod.name)),
        _ => None,
    };
    [ledger.pod(seat), ledger.successor_pod(seat)].into_iter().flatten().filter(|pod| pod.is_present()).find_map(of)
}

fn wait_for(ledger: &Ledger, census: &Census, seat: &Seat, memory: &Memory) -> String {
    let (name, pod) = (&seat.pod, ledger.pod(seat));
    let gate = pod.and_then(|pod| pod.gate);
    match seat.phase {
        Phase::Stopping | Phase::Leaving => format!("waiting for pod {name} to exit"),
        Phase::Left | Phase::Lost => match &memory.failed_removal {
            Some((_, error)) => format!("the members of pod {name} could not be removed: {error}"),
            None => format!("removing the members of pod {name}"),
        },
        _ if pod.is_none_or(|pod| pod.running_since().is_none()) => format!("waiting for pod {name} to start"),
        _ if gate == Some(Gate::Waiting) => format!("pod {name} waits to join together with the other new pods"),
        _ if gate == Some(Gate::Closed) => format!("waiting for pod {name} to come to read its id"),
        _ if census.fresh.is_none() => "waiting until the group can be read".into(),
        _ if !census.has_joined(seat) && census.untraced.contains(&seat.number) => {
            format!("waiting for {} to join the group", count(census.untraced_missing, "pod"))
        }
        _ if !census.has_joined(seat) => format!("waiting for pod {name} to join the group"),
        _ if pod.is_some_and(|pod| pod.ready_since.is_none()) => format!("waiting for pod {name} to be Ready"),
        _ => format!("waiting for pod {name} to stay up"),
    }
}
