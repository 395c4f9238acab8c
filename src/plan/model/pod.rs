//! A pod, as far as it matters to its seat.

use std::collections::HashMap;

use jiff::{SignedDuration, Timestamp};

use super::action::Action;
use super::deadlines::{CLOCK_SLACK, CRASH_LOOP, passed, seconds};
use super::sidecar::SidecarState;
use crate::group::names::Assignor;

/// Its times are by the API server's clock, whatever its node's says.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pod {
    pub name: String,
    pub uid: String,
    pub seat: u32,
    pub revision: String,
    pub created: Timestamp,
    /// When it got a node.
    pub scheduled: Option<Timestamp>,
    /// The number of the claims that it has from `volumeClaimTemplates`.
    pub volume: Option<u32>,
    /// It was made to use its seat's instance id.
    pub has_id: bool,
    /// The assignor that it was told to use.
    pub assignor: Option<Assignor>,
    /// Only a Warm pod has one. A relay is its own pod's gate, and the app's first join is its read.
    pub gate: Option<Gate>,
    pub has_relay: bool,
    pub sidecar: Option<SidecarImage>,
    pub sidecar_state: SidecarState,
    pub life: Life,
    /// Once it is being deleted: when its grace period ends.
    pub deadline: Option<Timestamp>,
    /// If its `preStop` hook can hold it: the grace period, in seconds, of a stop that needs no hold.
    pub prompt_grace: Option<u32>,
    /// A webhook has added a container, such as a mesh's proxy, that has no such hook and so stops at once.
    pub has_unheld_container: bool,
    /// By resource, the sum of its containers' requests.
    pub requests: Vec<(String, f64)>,
    pub node: Option<String>,
    /// From when on its node counts as not answering. That may lie ahead.
    pub cut_off: Option<Timestamp>,
    pub crowding: Option<Crowding>,
    /// The object is no longer there.
    pub gone: bool,
    /// It was evicted or preempted.
    pub evicted: bool,
    /// Why Kubernetes ended it, if it says.
    pub disruption: Option<String>,
    pub ready_since: Option<Timestamp>,
    pub restarts: u32,
    /// When its consumer container last ended.
    pub last_exit: Option<Timestamp>,
    pub exit_code: Option<i32>,
    /// How far ahead of the API server's clock its times may still be, after the correction for its node's clock.
    pub clock_doubt: SignedDuration,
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

/// What keeps a pod from starting, of the things that another pod of its seat may be the cause of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Crowding {
    /// The scheduler says so: a host port, anti-affinity, or a claim for one pod.
    Placement,
    /// No node has enough CPU, memory or another resource left.
    Capacity,
    /// It has a claim and a node, and has not begun to start. The volume may be attached to another node.
    Volume,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SidecarImage {
    pub image: String,
    pub start: SidecarStart,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SidecarStart {
    Pending,
    CannotPull,
    /// It has exited before the app ever started.
    Crashes,
    Started,
}

/// What is known of a pod's consumer process.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Life {
    #[default]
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

    /// Its consumer container cannot start, or has crashed.
    pub fn is_failing(&self) -> bool {
        matches!(self.life, Life::Blocked(_) | Life::Crashed)
    }

    pub fn is_unschedulable(&self) -> bool {
        self.is_present() && self.node.is_none() && matches!(self.life, Life::Blocked(_))
    }

    pub fn is_crash_looping(&self, now: Timestamp) -> bool {
        self.life == Life::Crashed && self.last_exit.is_some_and(|exit| passed(exit, CRASH_LOOP, now))
    }

    /// It is being stopped, and its grace period has more left than the app's own share.
    pub fn may_be_held(&self, now: Timestamp) -> bool {
        let (Some(deadline), Some(own_grace)) = (self.deadline, self.prompt_grace) else { return false };
        !self.gone && !self.has_unheld_container && deadline.duration_since(now) > seconds(own_grace) + CLOCK_SLACK
    }

    /// Its app was given the id, and so may give it to two consumers.
    pub fn knows_id(&self) -> bool {
        self.has_id && !self.has_relay
    }

    pub fn stop(&self) -> Action {
        Action::Stop { pod: self.name.clone(), uid: self.uid.clone(), grace: self.prompt_grace }
    }

    /// Its relay has said that it can be, and still passes its app's requests on.
    pub fn can_be_steered(&self) -> bool {
        let state = &self.sidecar_state;
        !self.gone && state.closed.is_none() && state.report.as_ref().is_some_and(|report| report.can_be_steered)
    }

    /// It was made for a Warm handover.
    pub fn has_gate(&self) -> bool {
        self.gate.is_some()
    }

    /// Its app has come to the gate, and waits there for the id.
    pub fn is_at_gate(&self) -> bool {
        self.gate == Some(Gate::Waiting)
    }

    /// It has a gate, and its app has yet to come to it.
    pub fn is_before_gate(&self) -> bool {
        self.gate == Some(Gate::Closed)
    }

    /// It has a gate, and has been told to go.
    pub fn has_go(&self) -> bool {
        self.gate == Some(Gate::Open)
    }

    /// Its consumer has ended, and the kubelet has yet to start it again.
    pub fn has_crashed(&self) -> bool {
        self.life == Life::Crashed
    }

    /// No process of it runs, or ever will.
    pub fn has_exited(&self) -> bool {
        self.life == Life::Exited
    }

    /// Its object exists, and still belongs to the resource.
    pub fn exists(&self) -> bool {
        !self.gone && self.life != Life::Disowned
    }

    /// It has a gate, and has not been given the id.
    pub fn is_held_back(&self) -> bool {
        self.gate.is_some_and(|gate| gate != Gate::Open)
    }

    /// Its claims are not free. A pod that was deleted by force has given them up, as in a StatefulSet.
    pub fn uses_volume(&self, volume: u32) -> bool {
        self.volume == Some(volume) && !self.gone && self.life != Life::Exited
    }

    /// It has not ended, and is not being deleted.
    pub fn is_present(&self) -> bool {
        self.deadline.is_none() && !self.gone && !matches!(self.life, Life::Exited | Life::Lost | Life::Disowned)
    }
}

/// Of the nodes that these pods are on. One is never most, as it may be the only one that has any.
pub fn most_nodes_are_lost<'a>(pods: impl IntoIterator<Item = &'a Pod>, now: Timestamp) -> bool {
    let mut is_lost = HashMap::<&str, bool>::new();
    for (node, pod) in
        pods.into_iter().filter(|pod| pod.is_present()).filter_map(|pod| Some((pod.node.as_deref()?, pod)))
    {
        *is_lost.entry(node).or_default() |= pod.cut_off.is_some_and(|since| since <= now);
    }
    let lost = is_lost.values().filter(|is_lost| **is_lost).count();
    lost > 1 && 2 * lost > is_lost.len()
}
