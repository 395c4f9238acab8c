//! What the planner knows of a group at this moment, pod by pod.

use std::collections::{BTreeMap, HashSet};

use crate::api::{Holder, PartitionView, Problem, View};
use crate::group::snapshot::Snapshot;
use crate::plan::diagnosis::Diagnosis;
use crate::plan::facts::{FactMemory, NotPlaced};
use crate::plan::model::{Pod, Size};
use crate::plan::sizing::rounded;

/// `snapshot` is a fresh one.
pub fn view(
    pods: &[Pod],
    snapshot: Option<&Snapshot>,
    problem: Option<&Problem>,
    facts: &FactMemory,
    diagnosis: &Diagnosis,
    size: Option<&Size>,
) -> View {
    let timelines = &facts.timelines;
    let rates = timelines.rates().unwrap_or_default();
    let partition = |(topic, partition): (&String, i32)| PartitionView {
        topic: topic.clone(),
        partition,
        lag: snapshot.and_then(|snapshot| snapshot.partition(topic, partition)?.lag),
        lag_seconds: timelines.lag_seconds_of(topic, partition).map(|seconds| seconds.round() as u32),
        records_per_second: timelines.index(topic, partition).and_then(|index| rates.get(index)).map(|it| rounded(*it)),
    };
    let holder = |pod: &Pod| Holder { name: pod.name.clone(), state: state(pod).into(), ..Holder::default() };
    let ours = pods.iter().filter(|pod| pod.exists());
    let mut ours: BTreeMap<_, _> = ours.map(|pod| (pod.name.as_str(), (pod.seat, holder(pod)))).collect();
    let (mut others, mut assigned) = (Vec::new(), HashSet::new());
    for member in snapshot.iter().flat_map(|snapshot| &snapshot.members) {
        let holder = match diagnosis.pod_of(&member.id).and_then(|pod| ours.get_mut(pod)) {
            Some((_, holder)) => holder,
            None => {
                let (name, host) = (member.name().into(), Some(member.host.clone()));
                let state = if diagnosis.is_in_workload() { "Workload" } else { "Other" }.into();
                others.push_mut(Holder { name, host, state, ..Holder::default() })
            }
        };
        holder.members += 1;
        holder.partitions.extend(member.partitions().map(partition));
        assigned.extend(member.partitions());
    }
    let mut ours: Vec<_> = ours.into_values().collect();
    ours.sort_by_key(|(seat, _)| *seat);
    others.sort_by(|one, other| (&one.name, &one.host).cmp(&(&other.name, &other.host)));
    let topics = snapshot.iter().flat_map(|snapshot| &snapshot.topics);
    let all = topics.flat_map(|(topic, all)| (0..all.len() as i32).map(move |number| (topic, number)));
    let lag = snapshot.and_then(Snapshot::lag);
    View {
        read_at: snapshot.map(|snapshot| snapshot.started),
        state: snapshot.map(|snapshot| snapshot.state.name().into()),
        lag,
        lag_seconds: lag.and(timelines.lag_seconds()).map(|seconds| seconds.round() as u32),
        desired_replicas: size.map(|size| size.pods),
        size_reason: size.map(|size| size.reason.clone()),
        placement: match facts.not_placed {
            None => Some("by their load".into()),
            Some(NotPlaced::NoLagTarget) => None,
            Some(why) => Some(format!("by the assignor, because {}", why.reason())),
        },
        pods: ours.into_iter().map(|(_, holder)| holder).chain(others).collect(),
        unassigned: all.filter(|one| !assigned.contains(one)).map(partition).collect(),
        rebalances: diagnosis.history.clone(),
        advice: diagnosis.advice.clone(),
        error: problem.map(|problem| problem.message.clone()),
        error_reason: problem.map(|problem| problem.reason.into()),
        missing_topics: snapshot.map(|snapshot| snapshot.missing_topics.clone()).unwrap_or_default(),
        topics_without_read: snapshot.iter().flat_map(|snapshot| snapshot.topics_without_read.clone()).collect(),
        may_remove_members: snapshot.and_then(|snapshot| snapshot.may_remove_members),
    }
}

/// What the metrics need beside a snapshot, in the order of its partitions and of its members.
#[derive(Default)]
pub struct PartitionFigures {
    pub lag_seconds: Vec<Option<u32>>,
    pub pods: Vec<Option<Box<str>>>,
}

pub fn partition_figures(snapshot: &Snapshot, facts: &FactMemory, diagnosis: &Diagnosis) -> PartitionFigures {
    let all = snapshot.topics.iter().flat_map(|(topic, all)| (0..all.len() as i32).map(move |number| (topic, number)));
    let lag_seconds = all.map(|(topic, number)| Some(facts.timelines.lag_seconds_of(topic, number)?.round() as u32));
    let pods = snapshot.members.iter().map(|member| diagnosis.pod_of(&member.id).map(Into::into));
    PartitionFigures { lag_seconds: lag_seconds.collect(), pods: pods.collect() }
}

/// As `kubectl get pods` would put it.
fn state(pod: &Pod) -> &'static str {
    match pod.running_since() {
        _ if !pod.is_present() => "Stopping",
        None if pod.has_crashed() => "Crashed",
        None => "Starting",
        Some(_) if pod.is_at_gate() => "Waiting",
        Some(_) if pod.ready_since.is_some() => "Ready",
        Some(_) => "NotReady",
    }
}
