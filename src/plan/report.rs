//! What the user should know about the group: the grounds for each condition.

use jiff::SignedDuration;

use super::{
    census::Census,
    ledger::Ledger,
    memory::Memory,
    observation::{Life, passed},
    shape::Shape,
    size::{self, Size},
    words::{count, some_of},
};
use crate::{
    api::{Handover, Mode, Phase, Problem, Seat},
    group::{
        names::{Assignor, KafkaName},
        reading::{Reading, State},
    },
};

/// Most apps have joined by then, so a pod that has not is worth naming.
const USUAL_START: SignedDuration = SignedDuration::from_secs(20);

#[derive(Clone, Debug, PartialEq)]
pub enum Finding {
    Fine,
    Wrong(Problem),
    /// The group is rebalancing, so the last finding stands.
    Unchanged,
    Unknown,
}

impl Finding {
    fn wrong(reason: &'static str, message: String) -> Self {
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
    pub joined: Finding,
    pub busy: Finding,
    pub settings: Finding,
}

pub fn report(ledger: &Ledger, census: &Census, shape: &Shape, target: Option<&Size>, memory: &Memory) -> Report {
    let with_reading = |find: &dyn Fn(&Reading) -> Finding| census.fresh.map_or(Finding::Unknown, find);
    let joined = with_reading(&|_| joined(ledger, census, memory));
    let failing = ledger.seats.iter().any(|seat| trouble(ledger, seat).is_some() || ledger.is_outdated(seat));
    Report {
        unfinished: unfinished(ledger, census, target, memory),
        routine: !failing && joined == Finding::Fine,
        obstacle: obstacle(ledger, memory),
        readable: readable(ledger, census),
        joined,
        busy: with_reading(&|reading| busy(ledger, shape, reading)),
        settings: with_reading(&|reading| settings(ledger, census, shape, reading)),
    }
}

fn unfinished(ledger: &Ledger, census: &Census, target: Option<&Size>, memory: &Memory) -> Option<Problem> {
    let Some(target) = target else {
        return Some(Problem::new("Starting", "Waiting for the first reading of the group"));
    };
    let outdated = ledger.seats.iter().filter(|seat| ledger.is_outdated(seat)).count();
    // Pods that were up stay so while Kafka cannot be read: the outage has a condition of its own.
    let presumed_up =
        |seat: &Seat| census.fresh.is_none() && seat.phase == Phase::Held && trouble(ledger, seat).is_none();
    let mut awaited: Vec<_> =
        ledger.seats.iter().filter(|seat| !census.is_up(ledger, seat) && !presumed_up(seat)).collect();
    awaited.sort_by_key(|seat| trouble(ledger, seat).is_none());
    let waiting = match (awaited.first(), census.fresh) {
        (Some(seat), _) => wait_for(ledger, census, seat, memory),
        _ if outdated == 0 && ledger.size() == target.pods => return None,
        (None, None) => "waiting until the group can be read".into(),
        (None, Some(_)) => "waiting for the group to settle, with an owner for every partition".into(),
    };
    Some(if outdated > 0 {
        let revision = ledger.observation.revision.unwrap_or_default();
        Problem::new(
            "RollingOut",
            format!("Rolling out revision {revision}, {} to go: {waiting}", count(outdated, "pod")),
        )
    } else {
        Problem::new("WaitingForPods", format!("Going to {}: {waiting}", count(target.pods, "pod")))
    })
}

fn obstacle(ledger: &Ledger, memory: &Memory) -> Option<Problem> {
    let lacks_pod = ledger.seats.iter().any(|seat| !seat.is_retired() && ledger.pod(seat).is_none());
    let failure = memory.failed_creation.as_ref().filter(|_| lacks_pod);
    let not_created = failure.map(|why| Problem::new("PodNotCreated", format!("A pod could not be created: {why}")));
    ledger.observation.refusal.cloned().or(not_created)
}

fn trouble(ledger: &Ledger, seat: &Seat) -> Option<String> {
    match &ledger.pod(seat).filter(|pod| pod.is_present())?.life {
        Life::Blocked(why) => Some(format!("pod {} cannot start ({why})", seat.pod)),
        Life::Crashed => Some(format!("the consumer in pod {} has exited; its log may say why", seat.pod)),
        _ => None,
    }
}

fn wait_for(ledger: &Ledger, census: &Census, seat: &Seat, memory: &Memory) -> String {
    let (name, pod) = (&seat.pod, ledger.pod(seat));
    trouble(ledger, seat).unwrap_or_else(|| match seat.phase {
        Phase::Stopping | Phase::Leaving => format!("waiting for pod {name} to exit"),
        Phase::Left | Phase::Lost => match &memory.failed_removal {
            Some((_, error)) => format!("the members of pod {name} could not be removed: {error}"),
            None => format!("removing the members of pod {name}"),
        },
        _ if pod.is_none_or(|pod| pod.running_since().is_none()) => format!("waiting for pod {name} to start"),
        _ if census.fresh.is_none() => "waiting until the group can be read".into(),
        _ if !census.has_joined(seat) && census.untraced.contains(&seat.number) => {
            format!("waiting for {} to join the group", count(census.untraced_missing, "pod"))
        }
        _ if !census.has_joined(seat) => format!("waiting for pod {name} to join the group"),
        _ if pod.is_some_and(|pod| pod.ready_since.is_none()) => format!("waiting for pod {name} to be Ready"),
        _ => format!("waiting for pod {name} to stay up"),
    })
}

fn readable(ledger: &Ledger, census: &Census) -> Finding {
    let observation = ledger.observation;
    let reading = match (observation.kafka_problem, census.fresh, observation.reading) {
        (Some(problem), ..) => return Finding::Wrong(problem.clone()),
        (None, None, None) => return Finding::Unknown,
        (None, None, Some(_)) => return Finding::wrong("StaleReading", "The brokers are slow to answer".into()),
        (None, Some(reading), _) => reading,
    };
    let partitions = reading.topics.iter().flat_map(|(topic, all)| all.iter().enumerate().map(move |one| (topic, one)));
    let unread = partitions
        .filter_map(|(topic, (number, partition))| Some(format!("{topic}/{number} ({})", partition.error.as_ref()?)));
    let unread: Vec<_> = unread.collect();
    if !reading.missing_topics.is_empty() {
        let missing = some_of(reading.missing_topics.iter().map(|(topic, why)| format!("{topic} ({why})")));
        Finding::wrong("TopicMissing", format!("Cannot read {missing}. Create the topic, or correct spec.topics"))
    } else if let (Some(pattern), true) = (observation.spec.pattern(), reading.topics.is_empty()) {
        Finding::wrong(
            "TopicMissing",
            format!("spec.topicPattern {pattern:?} matches no topic; it must match whole names"),
        )
    } else if !unread.is_empty() {
        Finding::wrong("PartitionsUnreadable", format!("Cannot read the offsets of {}", some_of(unread)))
    } else {
        Finding::Fine
    }
}

fn joined(ledger: &Ledger, census: &Census, memory: &Memory) -> Finding {
    let now = ledger.now;
    let absent: Vec<_> = census.absences.iter().filter(|(_, since)| passed(**since, USUAL_START, now)).collect();
    let started = ledger.seats.iter().filter(|seat| census.untraced.contains(&seat.number));
    let mut started = started.filter_map(|seat| ledger.pod(seat)?.running_since());
    let advice = "Check that the app uses EVENKEEL_BOOTSTRAP_SERVERS and EVENKEEL_GROUP_ID, and read its log";
    if !absent.is_empty() {
        let pods = some_of(absent.into_iter().map(|(pod, _)| pod));
        Finding::wrong("PodOutsideGroup", format!("Running but not in the group: {pods}. {advice}"))
    } else if census.untraced_missing > 0 && started.all(|since| passed(since, USUAL_START, now)) {
        let pods = count(census.untraced_missing, "pod");
        let why = "To have them named, use EVENKEEL_CLIENT_ID as client.id";
        Finding::wrong("MembersMissing", format!("Running but not in the group: {pods}. {advice}. {why}"))
    } else if !census.absences.is_empty() && !passed(memory.started, USUAL_START, now) {
        Finding::Unchanged
    } else {
        Finding::Fine
    }
}

fn busy(ledger: &Ledger, shape: &Shape, reading: &Reading) -> Finding {
    let spec = ledger.observation.spec;
    if reading.state != State::Stable {
        return if reading.members.is_empty() { Finding::Unknown } else { Finding::Unchanged };
    }
    if reading.idle_members() == 0 {
        return Finding::Fine;
    }
    let idle = format!("No partition for {}", count(reading.idle_members(), "member"));
    let subscribed = |topic: &&String| reading.members.iter().any(|member| member.subscription.contains(*topic));
    let unseen: usize = reading
        .topics
        .keys()
        .filter(|topic| subscribed(topic) || spec.pattern().is_some())
        .map(|topic| reading.unowned(topic))
        .sum();
    let assignor = size::assignor(spec, shape, reading);
    let ceiling = assignor.ceiling(&reading.widths());
    if unseen > 0 {
        let cause = "Clients see new partitions when they refresh their metadata, by default every 5 minutes (metadata.max.age.ms)";
        Finding::wrong(
            "PartitionsNotYetSeen",
            format!("{idle}, and no owner for {}. {cause}", count(unseen, "partition")),
        )
    } else if reading.members.len() as u32 > ceiling {
        let cause = match spec.scaling.mode {
            _ if spec.template.is_none() => "",
            _ if ledger.seats.iter().any(|seat| seat.replaces.is_some() || seat.is_retired()) => {
                " while pods are replaced"
            }
            Mode::Manual => ". Lower spec.replicas, or add partitions",
            Mode::Auto if spec.scaling.min_replicas >= ledger.size() => ". Lower minReplicas, or add partitions",
            Mode::Auto => "",
        };
        let limit = format!("{} can keep {} busy", assignor.kafka_name(), count(ceiling, "member"));
        Finding::wrong("TooManyMembers", format!("{idle}: on these partitions {limit}{cause}"))
    } else {
        let cause = "Check that every member subscribes to all of the resource's topics";
        Finding::wrong("UnevenAssignment", format!("{idle}, although there are partitions enough. {cause}"))
    }
}

fn settings(ledger: &Ledger, census: &Census, shape: &Shape, reading: &Reading) -> Finding {
    let spec = ledger.observation.spec;
    if reading.members.is_empty() {
        return Finding::Unknown;
    }
    if reading.state != State::Stable || ledger.seats.iter().any(|seat| ledger.is_outdated(seat)) {
        return Finding::Unchanged;
    }
    let identity = ledger.observation.identity;
    let ignores_id = |seat: &&Seat| {
        let mut ids = census.live(seat).map(|own| own.member.instance_id.as_deref());
        let as_given = |id: &str| identity.seat_of_instance(id).is_some() && !id.starts_with(&seat.pod);
        census.has_joined(seat) && !ids.any(|id| id.is_some_and(as_given))
    };
    let mut unread = spec.topic_names();
    unread.retain(|topic| !reading.members.iter().any(|member| member.subscription.contains(topic)));
    let consumer = &spec.consumer;
    let differences = [
        differs("protocol", consumer.protocol, reading.protocol),
        differs("assignor", consumer.assignor, shape.assignor.as_deref().and_then(Assignor::shown_as)),
        differs("membersPerPod", consumer.members_per_pod, shape.members_per_pod),
        (!unread.is_empty()).then(|| format!("spec.topics has {}, to which no member subscribes", some_of(&unread))),
    ];
    let differences: Vec<_> = differences.into_iter().flatten().collect();
    if spec.handover() == Handover::Cold && ledger.counted().find(ignores_id).is_some() {
        let fix = "Set group.instance.id to EVENKEEL_INSTANCE_ID in the app, or use the Surge handover";
        Finding::wrong(
            "InstanceIdNotUsed",
            format!("The pods joined without their ids, so each restart rebalances. {fix}"),
        )
    } else if differences.is_empty() {
        Finding::Fine
    } else {
        Finding::wrong(
            "SettingsDiffer",
            format!("{}. Have the app read the EVENKEEL_ variables, or correct the spec", differences.join("; ")),
        )
    }
}

fn differs<T: PartialEq + std::fmt::Display>(field: &str, declared: Option<T>, shown: Option<T>) -> Option<String> {
    let (declared, shown) = declared.zip(shown).filter(|(declared, shown)| declared != shown)?;
    Some(format!("spec.consumer.{field} is {declared}, but the broker shows {shown}"))
}
