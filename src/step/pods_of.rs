//! `podsOf`: a resource whose consumers run in the pods of another resource.
//!
//! It works out how many of those pods it needs, as it would for a workload. The resource that runs the pods takes the
//! greatest such need for a floor.

use jiff::{SignedDuration, Timestamp};

use crate::{
    api::{Mode, Problem, Spec, Status},
    plan::{Size, Workload, count, passed},
};

/// A new leader may get to a resource before it gets to the one that runs its pods.
const WAIT_FOR_PODS: SignedDuration = SignedDuration::from_secs(20);

/// What a resource tells the others.
#[derive(Clone, Debug)]
pub enum PodsOfLink {
    /// It needs this many pods of the resource that its `podsOf` names.
    Needs { of: String, pods: u32 },
    /// It names no other resource. These are its own pods, if it sizes any.
    Runs(Option<Workload>),
}

#[derive(Debug, Default)]
pub struct Memory(Option<Named>);

/// The resource that `podsOf` names.
#[derive(Debug)]
struct Named {
    name: String,
    /// When its pods were last seen, or else when it was first named.
    last_seen: Timestamp,
    last_need: Option<u32>,
}

impl Memory {
    /// What to tell the others, according to this status.
    pub fn link(&mut self, spec: &Spec, status: &Status, deleted: bool, now: Timestamp) -> PodsOfLink {
        let scales = spec.scaling.mode != Mode::Manual && !deleted;
        let Some(named) = self.named(spec, deleted, now) else {
            let pods = status.target_replicas.zip(status.replicas).map(|(replicas, pods)| Workload { replicas, pods });
            return PodsOfLink::Runs(if scales { pods } else { None });
        };
        let pods = if scales { need(spec, status, named.last_need) } else { 0 };
        named.last_need = Some(pods);
        PodsOfLink::Needs { of: named.name.clone(), pods }
    }

    /// Why `podsOf` cannot be followed. `pods` are those of the resource that it names.
    pub(super) fn problem(
        &mut self,
        spec: &Spec,
        deleted: bool,
        pods: Option<Workload>,
        now: Timestamp,
    ) -> Option<Problem> {
        let Named { name, last_seen, .. } = self.named(spec, deleted, now)?;
        if pods.is_some() {
            *last_seen = now;
        }
        let fix = "It needs pods or a workloadRef, a scaling.mode other than Manual, and the same operator";
        let problem =
            || Problem::new("WorkloadMissing", format!("spec.podsOf: no ConsumerGroup {name} sizes pods here. {fix}"));
        passed(*last_seen, WAIT_FOR_PODS, now).then(problem)
    }

    fn named(&mut self, spec: &Spec, deleted: bool, now: Timestamp) -> Option<&mut Named> {
        let name = if deleted { None } else { spec.pods_of.as_ref().map(|other| other.name.trim()) };
        self.0.take_if(|named| Some(named.name.as_str()) != name);
        let name = name?;
        Some(self.0.get_or_insert_with(|| Named { name: name.into(), last_seen: now, last_need: None }))
    }
}

fn need(spec: &Spec, status: &Status, last_need: Option<u32>) -> u32 {
    let is_readable = status.condition("KafkaReadable").is_some_and(|it| it.status == "True");
    if is_readable && let Some(desired) = status.desired_replicas {
        return desired;
    }
    // A group that cannot be read desires as many pods as there are. Passing that on would keep the pods at the peak of
    // every other group's need, so the last known need stands.
    let last_need = last_need.or(status.desired_replicas).unwrap_or(0);
    let falls_back = status.condition("AbleToScale").is_some_and(|it| it.reason == "Fallback");
    match &spec.scaling.fallback {
        Some(fallback) if falls_back => last_need.max(fallback.replicas),
        _ => last_need,
    }
}

pub(super) fn greatest_need(needs: &[(String, u32)]) -> Option<Size> {
    let (name, pods) = needs.iter().max_by_key(|(_, pods)| *pods)?;
    Some(Size { pods: *pods, reason: format!("ConsumerGroup {name} needs {}", count(*pods, "pod")) })
}
