//! What is wrong with the group at present: the grounds for the conditions that give details.

use jiff::Timestamp;

use super::sidecars::POINT_AT_RELAY;
use crate::api::{Framework, Handover, Mode, Problem, Spec};
use crate::group::names::{Assignor, KafkaName, Protocol};
use crate::group::snapshot::{Snapshot, State};
use crate::plan::facts::Facts;
use crate::plan::model::deadlines::{SLOW_START, TYPICAL_START, VANISHED_COMMITS_SHOWN};
use crate::plan::model::{COMMITS_KEPT, Condition, Pod, SinceByPod, count, some_of};
use crate::plan::{sizing, state::Seat, state::Seats};

const MAKE_TRACEABLE: &str = "To have each pod named, add consumer.relay, or use EVENKEEL_CLIENT_ID as client.id";

pub fn readable(facts: &Facts) -> Condition {
    let members = &facts.members;
    let snapshot = match (members.problem, members.fresh) {
        (Some((None, problem)), _) => return Condition::Wrong(problem.clone()),
        (_, None) if members.has_been_read => {
            return Condition::wrong("StaleReading", "The brokers are slow to answer".into());
        }
        (_, None) => return Condition::Unknown,
        (Some((Some(id), problem)), _) => {
            return Condition::wrong(problem.reason, format!("Additional group {id:?}: {}", problem.message));
        }
        (None, Some(snapshot)) => snapshot,
    };
    let partitions =
        snapshot.topics.iter().flat_map(|(topic, all)| all.iter().enumerate().map(move |one| (topic, one)));
    let unread = partitions
        .filter_map(|(topic, (number, partition))| Some(format!("{topic}/{number} ({})", partition.error.as_ref()?)));
    let unread: Vec<_> = unread.collect();
    if !snapshot.missing_topics.is_empty() {
        let missing = some_of(snapshot.missing_topics.iter().map(|(topic, why)| format!("{topic} ({why})")));
        Condition::wrong("TopicMissing", format!("Cannot read {missing}. Create the topic, or correct spec.topics"))
    } else if let (Some(pattern), true) = (facts.resource.spec.pattern(), snapshot.topics.is_empty()) {
        let message = format!("spec.topicPattern {pattern:?} matches no topic; it must match whole names");
        Condition::wrong("TopicMissing", message)
    } else if !unread.is_empty() {
        Condition::wrong("PartitionsUnreadable", format!("Cannot read the offsets of {}", some_of(unread)))
    } else if !snapshot.topics_without_read.is_empty() {
        let topics = some_of(&snapshot.topics_without_read);
        let message = format!("Without the Read ACL on {topics}, a transaction's marker counts as a record of lag");
        Condition::FineBut(Problem::new("MarkersCountAsLag", message))
    } else {
        Condition::Fine
    }
}

pub fn commits_kept(seats: &Seats, snapshot: &Snapshot, vanished: &mut Option<Timestamp>) -> Condition {
    let lost = snapshot.lost_commits.iter().map(|(topic, lost)| format!("{} of {topic}", count(*lost, "partition")));
    if !snapshot.lost_commits.is_empty() {
        *vanished = Some(seats.now);
        let cause = "They expired (offsets.retention.minutes) or were deleted, or the topic was made anew. \
                     Consumers start there by auto.offset.reset, and so skip or repeat records";
        return Condition::wrong("CommitsVanished", format!("The commits on {} are gone. {cause}", some_of(lost)));
    }
    let all = snapshot.topics.iter().flat_map(|(topic, all)| all.iter().enumerate().map(move |one| (topic, one)));
    let past_end: Vec<_> =
        all.filter(|(_, (_, it))| it.is_past_end()).map(|(topic, (number, _))| format!("{topic}/{number}")).collect();
    if !past_end.is_empty() {
        let cause = "The log was truncated, or the topic made anew. Consumers start there by auto.offset.reset, and lag counts so too";
        return Condition::wrong(
            "CommitsPastEnd",
            format!("The commit is past the end of {}. {cause}", some_of(past_end)),
        );
    }
    // A new leader never saw the commits that its predecessor missed.
    let was_wrong = seats.resource.status.condition(COMMITS_KEPT).filter(|was| was.status == "False");
    let vanished_at = was_wrong
        .filter(|was| was.reason == "CommitsVanished")
        .map(|was| vanished.unwrap_or(was.last_transition_time.0));
    let is_recent = vanished_at.is_some_and(|at| !seats.passed(at, VANISHED_COMMITS_SHOWN));
    let mut partitions = snapshot.topics.values().flatten();
    let lacks_commits = snapshot.lag().is_none() || partitions.any(|it| it.commit.is_none() && it.start < it.end);
    if is_recent || (was_wrong.is_some() && lacks_commits) { Condition::Unchanged } else { Condition::Fine }
}

pub fn joined(facts: &Facts) -> Condition {
    let Facts { seats, members, .. } = facts;
    let lasting = |pods: &'_ SinceByPod| -> Vec<String> {
        pods.iter().filter(|(_, since)| seats.passed(*since, TYPICAL_START)).map(|(pod, _)| pod.clone()).collect()
    };
    let (absent, short, untraced) =
        (lasting(&members.outside_group), lasting(&members.short_of_members), &members.untraced);
    let advice = match seats.resource.spec.consumer.framework {
        Some(Framework::SpringBoot) => {
            "Read its log. Spring Cloud Stream ignores the injected group, unless consumer.framework is SpringCloudStream"
        }
        _ => "Check that the app uses EVENKEEL_BOOTSTRAP_SERVERS and EVENKEEL_GROUP_ID, and read its log",
    };
    if !absent.is_empty() {
        let advice = match absent.iter().all(|pod| members.dropped_out.contains(pod.as_str())) {
            true => {
                "It was in the group before, so its listener may have died or exceeded max.poll.interval.ms; read its log"
            }
            false => advice,
        };
        let pods = some_of(absent);
        Condition::wrong("PodOutsideGroup", format!("Running but not in the group: {pods}. {advice}"))
    } else if !short.is_empty() {
        let advice = "A listener may have died or exceeded max.poll.interval.ms; read the pod's log";
        Condition::wrong(
            "MembersMissing",
            format!("Running with fewer members than before: {}. {advice}", some_of(short)),
        )
    } else if untraced.missing_pods > 0
        && untraced.latest_start(seats).is_none_or(|since| seats.passed(since, TYPICAL_START))
    {
        let pods = count(untraced.missing_pods, "pod");
        Condition::wrong("MembersMissing", format!("Running but not in the group: {pods}. {advice}. {MAKE_TRACEABLE}"))
    } else if members.outside_group.iter().next().is_some() && !seats.passed(seats.calls.leading_since, TYPICAL_START) {
        Condition::Unchanged
    } else if untraced.pod_count() > 0 {
        let message = format!(
            "The members cannot be traced to their pods, so a pod that hangs or drops out is neither named nor rolled back. \
             {MAKE_TRACEABLE}"
        );
        Condition::FineBut(Problem::new("MembersUntraceable", message))
    } else {
        Condition::Fine
    }
}

pub fn evictable(rival_budgets: &[String]) -> Condition {
    let message = format!(
        "Every eviction fails, as the pods are under spec.disruptionBudget and also the PodDisruptionBudget {}. Delete that, or remove the field",
        some_of(rival_budgets)
    );
    if rival_budgets.is_empty() { Condition::Fine } else { Condition::wrong("BudgetsOverlap", message) }
}

pub fn busy(facts: &Facts, snapshot: &Snapshot) -> Condition {
    let Facts { seats, members, shape, .. } = facts;
    let spec = seats.resource.spec;
    if snapshot.state != State::Stable {
        return if snapshot.members.is_empty() { Condition::Unknown } else { Condition::Unchanged };
    }
    if snapshot.idle_members() == 0 {
        return Condition::Fine;
    }
    let idle = format!("No partition for {}", count(snapshot.idle_members(), "member"));
    if shape.members_per_topic.is_some() && seats.counted().all(|seat| members.partition_count(seat) > 0) {
        let message =
            format!("{idle}, as some listeners' topics have fewer partitions than there are pods. Every pod has work");
        return Condition::FineBut(Problem::new("ListenersIdle", message));
    }
    let subscribed = |topic: &&String| snapshot.members.iter().any(|member| member.subscription.contains(*topic));
    let read = snapshot.topics.keys().filter(|topic| subscribed(topic) || spec.pattern().is_some());
    let unseen: usize = read.map(|topic| snapshot.unowned(topic)).sum();
    let assignor = sizing::assignor(spec, shape, snapshot);
    let ceiling = shape.ceiling(spec, snapshot, assignor);
    if unseen > 0 {
        let cause = "Clients see new partitions when they refresh their metadata, by default every 5 minutes (metadata.max.age.ms)";
        let message = format!("{idle}, and no owner for {}. {cause}", count(unseen, "partition"));
        Condition::wrong("PartitionsNotYetSeen", message)
    } else if snapshot.members.len() as u32 > ceiling {
        let cause = match spec.scaling.mode {
            _ if spec.template.is_none() => "",
            _ if seats.iter().any(|seat| seat.replaces().is_some() || seat.is_retired()) => " while pods are replaced",
            // Pods that are not this resource's may only overlap with its own for a while.
            _ if seats.size().saturating_mul(shape.members_per_pod(spec)) <= ceiling => "",
            Mode::Manual => ". Lower spec.replicas, or add partitions",
            Mode::Floor if spec.replicas >= Some(seats.size()) => ". The autoscaler asks for that many pods",
            _ if spec.scaling.min_replicas >= seats.size() => ". Lower minReplicas, or add partitions",
            _ => "",
        };
        let name = if snapshot.tasks.is_some() { "Kafka Streams" } else { assignor.kafka_name() };
        let limit = format!("{name} can keep {} busy", count(ceiling, "member"));
        Condition::wrong("TooManyMembers", format!("{idle}: on these partitions {limit}{cause}"))
    } else {
        let cause = "Check that every member subscribes to all of the resource's topics";
        Condition::wrong("UnevenAssignment", format!("{idle}, although there are partitions enough. {cause}"))
    }
}

pub fn settings(facts: &Facts, snapshot: &Snapshot) -> Condition {
    let Facts { seats, shape, .. } = facts;
    let spec = seats.resource.spec;
    let has_ids = snapshot.protocol.is_none_or(Protocol::has_static_members);
    if let Some(problem) = broker_lacks(spec, snapshot).or_else(|| if has_ids { id_problem(facts) } else { None }) {
        return problem;
    }
    if snapshot.members.is_empty() {
        return Condition::Unknown;
    }
    if snapshot.state != State::Stable || seats.any_is_outdated() {
        return Condition::Unchanged;
    }
    let mut unread = spec.topic_names();
    unread.retain(|topic| !snapshot.members.iter().any(|member| member.subscription.contains(topic)));
    let may_share = seats.iter().filter_map(|seat| seats.pod(seat)).any(Pod::knows_id);
    let cause = if may_share { format!(" ({})", shared_id("a pod's id")) } else { String::new() };
    let consumer = &spec.consumer;
    let differences = [
        differs("protocol", consumer.protocol, snapshot.protocol),
        differs("assignor", consumer.assignor, shape.assignor.as_deref().and_then(Assignor::shown_as)),
        differs("membersPerPod", consumer.members_per_pod, shape.members_per_pod),
        (!unread.is_empty())
            .then(|| format!("spec.topics has {}, to which no member subscribes{cause}", some_of(&unread))),
    ];
    let differences: Vec<_> = differences.into_iter().flatten().collect();
    let message = format!("{}. Have the app read the EVENKEEL_ variables, or correct the spec", differences.join("; "));
    if differences.is_empty() { Condition::Fine } else { Condition::wrong("SettingsDiffer", message) }
}

fn broker_lacks(spec: &Spec, snapshot: &Snapshot) -> Option<Condition> {
    let message = if let Some(protocol) = spec.consumer.protocol.filter(|it| snapshot.lacks.protocol(*it)) {
        format!(
            "spec.consumer.protocol is {protocol}, which the broker lacks or has turned off. Use Classic, or upgrade the broker"
        )
    } else if snapshot.lacks.static_members && spec.has_pods() && spec.handover() != Handover::Surge {
        "The broker shows no instance ids, so each new pod costs a rebalance. Set rollout.handover to Surge".into()
    } else {
        return None;
    };
    Some(Condition::wrong("BrokerLacksFeature", message))
}

fn differs<T: PartialEq + std::fmt::Display>(field: &str, declared: Option<T>, shown: Option<T>) -> Option<String> {
    let (declared, shown) = declared.zip(shown).filter(|(declared, shown)| declared != shown)?;
    Some(format!("spec.consumer.{field} is {declared}, but the broker shows {shown}"))
}

pub fn shared_id(id: &str) -> String {
    format!("Two listeners that share {id} fence each other; with consumer.relay each gets its own")
}

/// What to change in an app that does not use its id.
pub fn id_advice(spec: &Spec) -> &'static str {
    match (spec.consumer.framework, spec.handover()) {
        _ if spec.consumer.relay.is_some() => POINT_AT_RELAY,
        (Some(_), _) => "Let the framework build the consumer from its own properties, or add consumer.relay",
        (None, Handover::Warm) => {
            "Have the app read group.instance.id from the file named by EVENKEEL_INSTANCE_ID_FILE, \
             or set consumer.framework, or add consumer.relay"
        }
        (None, _) => "Set group.instance.id to EVENKEEL_INSTANCE_ID in the app, or add consumer.relay",
    }
}

fn id_problem(facts: &Facts) -> Option<Condition> {
    let Facts { seats, members, .. } = facts;
    let fix = id_advice(seats.resource.spec);
    let ignores_id = |seat: &Seat| {
        let given = seats.pod(seat).is_some_and(Pod::knows_id) && !seats.is_outdated(seat);
        given && members.has_joined(seat) && !members.uses_its_id(seats, seat)
    };
    if seats.counted().any(ignores_id) {
        let message = format!("The pods joined without their ids, so each restart rebalances. {fix}");
        return Some(Condition::wrong("InstanceIdNotUsed", message));
    }
    let (_, pod) = seats.holders_and_successors().find(|(seat, pod)| {
        let long_started = pod.running_since().is_some_and(|since| seats.passed(since, SLOW_START));
        long_started && !pod.has_relay && pod.is_before_gate() && !facts.state_of(seat, pod).is_waiting()
    })?;
    let message =
        format!("Pod {} has not read its id; its log may say why. If it has finished starting: {fix}", pod.name);
    Some(Condition::wrong("InstanceIdNotRead", message))
}
