//! A pod as it is on its node, and as the API server has it.

use std::{fmt, rc::Rc, time::Duration};

use crate::relay::seat::{Flight, Seat, Time};
use crate::sim::{
    app::App,
    kafka::ClientId,
    time::{Millis, SECOND},
};

/// From a pod's binding until its kubelet has seen it.
pub const PICK_UP: Millis = 150;

/// Its place in the cluster's list, which serves as its UID.
pub type PodId = usize;

pub struct Pod {
    pub name: String,
    pub seat: u32,
    /// Its seat's instance id.
    pub instance: String,
    /// The number of its claims.
    pub volume: Option<u32>,
    /// It is not the resource's, so the operator does not see it.
    pub is_of_deployment: bool,
    pub app: Rc<App>,
    pub node: usize,
    /// How far its node's clock is ahead.
    pub skew: Millis,
    pub bound: Millis,
    pub object: Object,
    /// What the kubelet would report now.
    pub actual: Report,
    pub process: Option<Process>,
    /// The clients of all its processes, past and present.
    pub clients: Vec<ClientId>,
    /// When a process of it had first finished starting.
    pub arrived: Option<Millis>,
    /// Go has reached the gate.
    pub gate_open: bool,
    pub relay_closed: bool,
    pub has_hook: bool,
    /// Since when the app is in its `preStop` hook.
    pub held_since: Option<Millis>,
    /// Until when the operator has asked for a hold. Once the pod is released, this stays in the past.
    pub held_until: Option<Millis>,
    /// When its app was told to stop.
    pub signalled: Option<Millis>,
    /// Its object has shown, or may have shown, that its node did not answer.
    pub was_cut_off: bool,
    /// Its node has been away, and neither Kafka nor the operator could reach it.
    pub was_out_of_reach: bool,
    /// The kubelet is ending it, and starts nothing more.
    pub ending: bool,
    pub report_due: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Object {
    pub version: u64,
    pub created: Millis,
    pub scheduling: Scheduling,
    /// Once it is being deleted: when its grace period ends.
    pub deadline: Option<Millis>,
    pub grace: Millis,
    /// It is unschedulable because of another pod of its seat.
    pub clashes: bool,
    /// When the node controller took Ready from it.
    pub marked: Option<Millis>,
    pub go: Option<Millis>,
    pub evicted: bool,
    /// The pod garbage collector has failed it.
    pub collected: bool,
    pub gone: bool,
    pub status: Report,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Scheduling {
    #[default]
    Pending,
    Unschedulable,
    Bound,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Report {
    /// A terminal phase: nothing of the pod runs, or ever will.
    pub ended: bool,
    pub consumer: Container,
    /// The gate or the relay. It is ready while the app waits at it, and after go.
    pub gate: Container,
    pub ready_since: Option<Millis>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Container {
    pub running_since: Option<Millis>,
    pub ready: bool,
    pub cannot_pull: bool,
    pub restarts: u32,
    pub last_exit: Option<Millis>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Process {
    Starting,
    AtGate,
    /// It has a client for each thread.
    Consuming,
    /// It has closed its clients, and has yet to exit.
    Closed,
    Hung,
}

/// The relay in a pod, around its real `Seat`.
pub struct Relay {
    pub seat: Seat,
    pub started: Millis,
    pub is_running: bool,
    pub has_connected: bool,
    /// The consumers of the app's present process whose joins have passed.
    pub consumers: Vec<Consumer>,
}

pub struct Consumer {
    pub client: ClientId,
    pub thread: usize,
    /// The member id that the relay knows it by.
    pub member_id: String,
    /// Its join, until the broker has answered it.
    pub join: Option<Flight>,
}

impl Relay {
    pub fn time(&self, now: Millis) -> Time {
        Duration::from_millis((now - self.started) as u64)
    }
}

impl Pod {
    /// A process of it may use its seat's id, now or later.
    pub fn may_use_id(&self) -> bool {
        let can_run = self.process.is_some() || !(self.ending || self.actual.ended);
        can_run && !self.relay_closed && self.app.is_given_id() && !self.is_held_back()
    }

    /// How far off its times may be to one who reads its object. Kubernetes keeps whole seconds, and the node's
    /// clock shows only in the difference of two such times.
    pub fn clock_error(&self) -> Millis {
        match self.skew {
            0 if self.bound % SECOND + PICK_UP < SECOND => SECOND,
            0 => 2 * SECOND,
            _ => 3 * SECOND + PICK_UP,
        }
    }

    pub fn is_held_back(&self) -> bool {
        self.app.has_gate() && self.object.go.is_none()
    }
}

impl Object {
    /// The API server lists it, and it is not on its way out.
    pub fn is_present(&self) -> bool {
        self.deadline.is_none() && !self.gone && !self.status.ended
    }

    /// It shows that the consumer cannot start, or has crashed.
    pub fn shows_trouble(&self) -> bool {
        let Container { running_since, cannot_pull, last_exit, .. } = self.status.consumer;
        self.scheduling == Scheduling::Unschedulable || cannot_pull || (running_since.is_none() && last_exit.is_some())
    }
}

impl fmt::Display for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Report { consumer, gate, ended, ready_since } = self.status;
        let flags = [
            (self.go.is_some(), "go"),
            (gate.running_since.is_some(), "gate-runs"),
            (gate.ready, "gate-ready"),
            (gate.last_exit.is_some(), "gate-has-exited"),
            (consumer.cannot_pull, "no-image"),
            (consumer.running_since.is_some(), "runs"),
            (consumer.last_exit.is_some(), "has-exited"),
            (ready_since.is_some(), "Ready"),
            (self.deadline.is_some(), "deleted"),
            (self.marked.is_some(), "marked"),
            (self.collected, "collected"),
            (ended, "ended"),
            (self.gone, "gone"),
        ];
        write!(f, "{:?}, {} restarts,", self.scheduling, consumer.restarts)?;
        flags.iter().filter(|(holds, _)| *holds).try_for_each(|(_, flag)| write!(f, " {flag}"))
    }
}
