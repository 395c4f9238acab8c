//! The status that answers a plan.

use std::collections::HashSet;

use jiff::Timestamp;

use super::conditions::conditions;
use crate::{
    api::{self, Phase, Seat, Status},
    plan::{Observation, Plan, Pod, is_pause},
};

pub fn status(name: &str, generation: i64, observation: &Observation, plan: &Plan, now: Timestamp) -> Status {
    let stored = observation.resource.status;
    let snapshot = observation.fresh_snapshot(now);
    let pods = |wanted: &dyn Fn(&Pod) -> bool| {
        let count = observation.pods.iter().filter(|pod| pod.is_present() && wanted(pod)).count() as u32;
        (!observation.resource.spec.has_workload()).then_some(count)
    };
    let revision = observation.resource.abort.map(|abort| abort.revision.as_str()).or(observation.resource.revision);
    let edited = stored.observed_generation != Some(generation);
    // A pod that is made again and again is no progress.
    let is_active = |seat: &&Seat| seat.phase == Phase::Active;
    let were_active: HashSet<_> = stored.seats.iter().filter(is_active).map(|seat| &seat.pod).collect();
    let moved = plan.seats.iter().filter(is_active).any(|seat| !were_active.contains(&seat.pod))
        || revision != stored.revision.as_deref()
        || stored.failure().is_some() != observation.resource.abort.is_some()
        || plan.set_replicas.is_some()
        || stored.condition("Reconciling").is_some_and(|was| is_pause(&was.reason)) != plan.report.is_paused();
    let progressed_at =
        plan.report.unfinished.is_some().then(|| if moved { now } else { stored.progressed_at.unwrap_or(now) });
    // Writing `replicas` makes a generation of our own, which this status answers too.
    let answered = generation + i64::from(plan.set_replicas.is_some());
    Status {
        observed_generation: Some(answered),
        conditions: conditions(observation, plan, progressed_at, edited, answered, now),
        replicas: observation.resource.workload.map(|workload| workload.pods).or(pods(&|_| true)),
        ready_replicas: pods(&|pod| pod.ready_since.is_some()),
        updated_replicas: pods(&|pod| revision == Some(&pod.revision)),
        desired_replicas: plan.advice.size.as_ref().map(|size| size.pods),
        target_replicas: plan.target,
        size_reason: plan.advice.size.as_ref().map(|size| size.reason.clone()),
        selector: Some(format!("{}={name}", api::GROUP_LABEL)),
        revision: revision.map(Into::into),
        good_revision: plan.stable_revision.clone(),
        rollout: plan.rollout.clone().map(Box::new),
        spent_force: if observation.resource.forced { None } else { observation.resource.force.map(Into::into) },
        state: snapshot.map(|snapshot| snapshot.state.name().into()),
        partitions: snapshot.map(|snapshot| snapshot.widths().iter().sum()),
        lag: snapshot.and_then(|snapshot| snapshot.lag()),
        lag_seconds: plan.advice.lag_seconds.map(|seconds| seconds.round() as u32),
        unread: plan.report.reading.unread.clone().map(Box::new),
        bad_records: plan.report.reading.bad_records.clone(),
        reset: plan.reset.clone().map(Box::new),
        spent_resets: plan.spent_resets.clone(),
        commit_pattern: plan.commit_pattern,
        members: snapshot.map(|snapshot| snapshot.members.len() as u32),
        idle_members: snapshot.map(|snapshot| snapshot.idle_members() as u32),
        other_members: plan.shape.other_members,
        assignor: plan.shape.assignor.clone(),
        members_per_pod: plan.shape.members_per_pod,
        members_per_topic: plan.shape.members_per_topic,
        learned: plan.advice.learned.clone().map(Box::new),
        placement: plan.placement.clone().map(Box::new),
        asleep: plan.advice.asleep.clone(),
        takeover: plan.advice.takeover,
        rebalances: plan.rebalances.clone(),
        advice: plan.recommendations.clone(),
        restart_seconds: plan.restart_seconds,
        connect_tasks: plan.shape.connect_tasks,
        joined_groups: None,
        template_ref: None,
        config: None,
        sidecar: plan.sidecar.clone().map(Box::new),
        volumes: plan.volumes.clone().map(Box::new),
        operator: None,
        progressed_at,
        seats: plan.seats.clone(),
        packed_seats: None,
        next_seat: Some(plan.next_seat),
    }
}
