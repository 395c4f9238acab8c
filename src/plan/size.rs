//! How many pods a group should have.

use jiff::SignedDuration;

use super::{census::Census, ledger::Ledger, memory::Memory, observation::passed, shape::Shape, words::count};
use crate::{
    api::{Mode, Spec},
    group::{
        names::{Assignor, KafkaName},
        reading::{Reading, State},
    },
};

/// A broker that has just started may know too few topics, so a smaller size must be right for this long.
const SHRINK_AFTER: SignedDuration = SignedDuration::from_secs(10);
/// How long a new group waits for its first reading before it starts at its minimum.
const FIRST_READING: SignedDuration = SignedDuration::from_secs(15);
/// The resource's limit on `replicas`.
const MOST_PODS: u32 = 10_000;

#[derive(Clone, Debug, PartialEq)]
pub struct Size {
    pub pods: u32,
    pub reason: String,
}

/// The size that the operator chooses, whether or not it is asked to apply it.
pub fn advise(ledger: &Ledger, census: &Census, shape: &Shape, memory: &mut Memory) -> Option<Size> {
    let (spec, status) = (ledger.observation.spec, ledger.observation.status);
    let stored = status.desired_replicas.or(Some(ledger.size())).filter(|_| !ledger.seats.is_empty());
    // Our own `replicas` is written before status, and outlives it. But a write through `/scale` may not be ours.
    let in_doubt = census.fresh.is_none_or(|reading| !is_complete(spec, shape, reading)) || stored.is_none();
    let may_be_ours =
        spec.scaling.mode == Mode::Auto && spec.template.is_some() && ledger.observation.replicas_manager.is_none();
    let before = stored.max(spec.replicas.filter(|pods| in_doubt && may_be_ours && *pods > 0));
    let usable = census.fresh.filter(|reading| shape.other_members.is_some() && shows_topics(spec, reading, before));
    let fitting = usable.map(|reading| fit(spec, shape, reading));
    let smaller = fitting.as_ref().map(|size| size.pods).filter(|pods| before.is_some_and(|before| *pods < before));
    let trusted = smaller.filter(|_| usable.is_some_and(|reading| is_complete(spec, shape, reading)));
    let lasting = memory.smaller_size.after(SHRINK_AFTER, trusted, ledger.now).is_some();
    let over_the_maximum = spec.scaling.max_replicas.is_some_and(|max| before > Some(max));
    if fitting.is_some() && (smaller.is_none() || lasting || (trusted.is_some() && over_the_maximum)) {
        return fitting;
    }
    let minimum = spec.scaling.min_replicas;
    let Some(before) = before else {
        let waited = census.fresh.is_some() || passed(memory.started, FIRST_READING, ledger.now);
        // With no topics declared, only a member can tell us what they are.
        let pods = if declares_topics(spec) { minimum } else { minimum.max(1) };
        return (waited && spec.template.is_some()).then(|| Size { pods, reason: NO_PARTITIONS.into() });
    };
    let reason = match (&fitting, trusted) {
        _ if before < minimum => format!("minReplicas is {minimum}"),
        (Some(_), Some(_)) => "holding until a smaller size has been right for a while".into(),
        (Some(_), None) => "holding, as only part of the group could be read".into(),
        (None, _) if census.fresh.is_none() => "holding, as the group cannot be read".into(),
        (None, _) if usable.is_none() && census.fresh.is_some_and(|reading| reading.topics.is_empty()) => {
            NO_PARTITIONS.into()
        }
        (None, _) => status.size_reason.clone().unwrap_or_else(|| "holding until the group has settled".into()),
    };
    Some(Size { pods: before.max(minimum), reason })
}

const NO_PARTITIONS: &str = "no partitions are known yet";

/// The size to run now. `None` leaves the seats as they are.
pub fn target(ledger: &Ledger, advice: Option<&Size>) -> Option<Size> {
    let observation = ledger.observation;
    match (observation.spec.scaling.mode, observation.spec.replicas) {
        _ if observation.deleted => Some(Size { pods: 0, reason: "the resource was deleted".into() }),
        _ if observation.revision.is_none() => Some(Size { pods: 0, reason: "the template was removed".into() }),
        (Mode::Manual, Some(pods)) => Some(Size { pods, reason: format!("spec.replicas was set to {pods}") }),
        _ => advice.cloned(),
    }
}

fn declares_topics(spec: &Spec) -> bool {
    spec.pattern().is_some() || !spec.topic_names().is_empty()
}

/// An empty group's commits may name topics that it gave up long ago, so they are good for a first size only.
fn shows_topics(spec: &Spec, reading: &Reading, before: Option<u32>) -> bool {
    !reading.topics.is_empty() && (declares_topics(spec) || reading.state == State::Stable || before.is_none())
}

/// Partial data may grow a group, never shrink it.
fn is_complete(spec: &Spec, shape: &Shape, reading: &Reading) -> bool {
    let assignor_hidden = !reading.members.is_empty() && shape.assignor.is_none() && spec.consumer.assignor.is_none();
    reading.lag().is_some() && !assignor_hidden
}

pub fn assignor(spec: &Spec, shape: &Shape, reading: &Reading) -> Assignor {
    let shown = reading.protocol.filter(|_| !reading.members.is_empty());
    shape.known_assignor(spec).unwrap_or(Assignor::default_for(shown.or(spec.consumer.protocol)))
}

/// The fewest pods that do as well as the most that leave no member idle, within the user's bounds.
fn fit(spec: &Spec, shape: &Shape, reading: &Reading) -> Size {
    let (assignor, widths) = (assignor(spec, shape, reading), reading.widths());
    let (each, others) = (shape.members_per_pod(spec), shape.other_members.unwrap_or(0));
    let ceiling = assignor.ceiling(&widths);
    let busy_pods = (ceiling.saturating_sub(others) / each).max(u32::from(others == 0));
    let most = busy_pods.min(spec.scaling.max_replicas.unwrap_or(MOST_PODS));
    let share = |pods: u32| assignor.busiest_share(&widths, pods * each + others);
    let useful = (1..=most).find(|pods| share(*pods) == share(most)).unwrap_or(0);

    let partitions = count(widths.iter().sum::<u32>(), "partition");
    let guess = if shape.known_assignor(spec).is_some() { "" } else { " (assumed)" };
    let mut reason =
        format!("{partitions} can keep {} busy under {}{guess}", count(ceiling, "member"), assignor.kafka_name());
    if each > 1 {
        reason += &format!(", at {each} a pod");
    }
    if others > 0 {
        reason += &format!(", with {} running elsewhere", count(others, "member"));
    }
    let minimum = spec.scaling.min_replicas;
    if minimum > useful {
        reason += &format!("; minReplicas is {minimum}");
    } else if most < busy_pods {
        reason += &format!("; maxReplicas is {most}");
    }
    if minimum <= useful && useful < most {
        reason += &format!("; {most} pods would do no better than {useful}");
    }
    Size { pods: useful.max(minimum), reason }
}
