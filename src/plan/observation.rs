//! All that a plan may know of the world.

use jiff::{SignedDuration, Timestamp};

use crate::{
    api::{Handover, Identity, Problem, Spec, Status},
    group::{names::Assignor, reading::Reading},
};

/// Past this age a reading no longer says how the group is now.
const STALE_AFTER: SignedDuration = SignedDuration::from_secs(30);

pub struct Observation<'a> {
    pub identity: &'a Identity,
    pub spec: &'a Spec,
    /// As stored. The plan's actions are taken only if it has not changed since.
    pub status: &'a Status,
    /// `None` with no template.
    pub revision: Option<&'a str>,
    /// The last good revision, if it is not the present one and pods can be made from it.
    pub fallback: Option<Fallback<'a>>,
    /// The force-rollout annotation, and whether it holds.
    pub force: Option<&'a str>,
    pub forced: bool,
    pub deleted: bool,
    /// The resource's pods, those that were deleted a short while ago included.
    pub pods: &'a [Pod],
    /// Pods with no owner that an earlier resource of this name made, as after a restore.
    pub orphans: &'a [Pod],
    /// The last reading that succeeded, however old.
    pub reading: Option<&'a Reading>,
    /// Why the latest attempt to read failed.
    pub kafka_problem: Option<&'a Problem>,
    pub additional_groups: &'a [AdditionalGroup<'a>],
    /// The field manager that last set `spec.replicas`, unless we did.
    pub replicas_manager: Option<&'a str>,
    /// What `workloadRef` names, if it can be read.
    pub workload: Option<Workload>,
    /// Something else that sizes the same workload or group, and that we give way to.
    pub rival: Option<&'a Problem>,
    /// An admin has stopped all changes.
    pub freeze: Option<&'a Problem>,
    /// Why the spec, its workload, or a pod made from it, cannot be used.
    pub refusal: Option<&'a Problem>,
}

#[derive(Clone, Copy, Debug)]
pub struct Workload {
    /// As asked for.
    pub replicas: u32,
    /// Those that exist.
    pub pods: u32,
}

#[derive(Clone, Copy)]
pub struct Fallback<'a> {
    pub revision: &'a str,
    pub handover: Handover,
}

pub struct AdditionalGroup<'a> {
    pub id: &'a str,
    pub reading: Option<&'a Reading>,
    pub problem: Option<&'a Problem>,
}

impl<'a> AdditionalGroup<'a> {
    pub fn fresh_reading(&self, now: Timestamp) -> Option<&'a Reading> {
        fresh(self.reading, self.problem, now)
    }
}

pub fn fresh<'a>(reading: Option<&'a Reading>, problem: Option<&Problem>, now: Timestamp) -> Option<&'a Reading> {
    reading.filter(|reading| problem.is_none() && !passed(reading.started, STALE_AFTER, now))
}

impl<'a> Observation<'a> {
    pub fn fresh_reading(&self, now: Timestamp) -> Option<&'a Reading> {
        fresh(self.reading, self.kafka_problem, now)
    }

    pub fn pod(&self, name: &str) -> Option<&'a Pod> {
        // The controller sorts them, which spares a large group a search through all for each seat.
        match self.pods.binary_search_by(|pod| pod.name.as_str().cmp(name)) {
            Ok(index) => self.pods.get(index),
            Err(_) => self.pods.iter().find(|pod| pod.name == name),
        }
    }

    pub fn is_outdated(&self, pod: &Pod) -> bool {
        self.revision != Some(pod.revision.as_str())
    }
}

pub fn passed(since: Timestamp, duration: SignedDuration, now: Timestamp) -> bool {
    now.duration_since(since) >= duration
}

#[derive(Clone, Debug, PartialEq)]
pub struct Pod {
    pub name: String,
    pub uid: String,
    pub seat: u32,
    pub revision: String,
    /// It was made to use its seat's instance id.
    pub has_id: bool,
    /// What it was told to use.
    pub assignor: Option<Assignor>,
    /// Only a Warm pod has one.
    pub gate: Option<Gate>,
    pub life: Life,
    /// Once it is being deleted: when its grace period ends.
    pub deadline: Option<Timestamp>,
    /// The object is no longer there.
    pub gone: bool,
    /// Why Kubernetes ended it, if it says.
    pub disruption: Option<String>,
    pub ready_since: Option<Timestamp>,
    pub restarts: u32,
    /// When its consumer container last ended.
    pub last_exit: Option<Timestamp>,
    /// Addresses that are this pod's alone.
    pub addresses: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gate {
    /// The app has not come to read its id.
    Closed,
    /// The app is blocked on that read, and all the pod's containers run.
    Waiting,
    /// The gate died before go, so the app may have read an empty id.
    Broken,
    /// The pod has been told to go.
    Open,
}

/// What is known of a pod's consumer process.
#[derive(Clone, Debug, PartialEq)]
pub enum Life {
    Starting,
    /// It cannot start, for this reason.
    Blocked(String),
    Running {
        since: Timestamp,
    },
    /// It has ended, but the kubelet may start it again.
    Crashed,
    /// Proof that no process of this pod runs, or ever will.
    Exited,
    /// The pod has ended, but its process may not have.
    Lost,
    /// Someone took the pod from the resource. It runs on.
    Disowned,
}

impl Pod {
    pub fn running_since(&self) -> Option<Timestamp> {
        if let Life::Running { since } = self.life { Some(since) } else { None }
    }

    /// It has a gate, and has not been given the id.
    pub fn is_held_back(&self) -> bool {
        self.gate.is_some_and(|gate| gate != Gate::Open)
    }

    /// Neither ended nor on its way out.
    pub fn is_present(&self) -> bool {
        self.deadline.is_none() && !self.gone && !matches!(self.life, Life::Exited | Life::Lost | Life::Disowned)
    }
}
