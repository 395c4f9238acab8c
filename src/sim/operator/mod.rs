//! The operator: the real planner, inside a copy of the worker's loop whose every call can be late, lost or its last.

pub mod cache;
mod calls;
mod pass;
pub mod readings;

use std::{ops::RangeInclusive, rc::Rc};

use jiff::Timestamp;

use self::{cache::Cache, calls::Call, pass::Pass, readings::Source};
use super::{
    chance::Chance,
    cluster::{
        pod::{Object, PodId},
        resource::Resource,
    },
    time::{Agenda, Millis, SECOND, timestamp},
    trace::trace,
    world::World,
};
use crate::{
    api::Status,
    plan::{Memory, Observation, Plan},
};

/// [`crate::plan::plan`], or a test's broken version of it.
pub type Planner = fn(&Observation, &mut Memory, Timestamp) -> Plan;

const GATHER: Millis = 10;
/// How long a new leader waits for it.
const FIRST_READING: Millis = 3 * SECOND;

pub struct Operator {
    pub cache: Cache,
    pub source: Source,
    pub troubles: Troubles,
    /// Its newest version, from the watch or from our own write.
    pub resource: Resource,
    /// A deleted resource's status, which has nowhere else to live.
    last_status: Option<Rc<Status>>,
    planner: Planner,
    memory: Memory,
    /// Counts deaths, so that a dead leader's timers and replies reach nobody.
    term: u32,
    pub leading: bool,
    pass: Option<Pass>,
    next_pass: Option<Millis>,
    /// Something changed during the pass.
    woken: bool,
    status_written: Millis,
    /// The watches deliver in order.
    pods_delivered: Millis,
    resource_sent: u64,
    agenda: Agenda<Event>,
    chance: Chance,
}

/// Each time is when that trouble ends.
#[derive(Default)]
pub struct Troubles {
    pub pod_watch_stalls: Millis,
    /// Its events are lost, and then it lists the pods again.
    pub pod_watch_is_broken: Millis,
    pub resource_watch_stalls: Millis,
    pub calls_fail: Millis,
    pub kafka_is_unreachable: Millis,
    pub readings_are_slow: Millis,
    pub readings_are_partial: Millis,
    /// It dies once so many more calls of passes that act have been sent.
    pub dies_after_calls: Option<u32>,
    /// When it last took the lead, or a call that it had given up on took effect.
    pub upset: Millis,
}

enum Event {
    PodChanged(PodId, Object),
    ResourceChanged(Resource),
    List,
    /// A standby has kept its cache. A new process has not.
    Lead {
        standby: bool,
    },
    Arrive {
        term: u32,
        call: Call,
        reply: bool,
    },
    TimeOut {
        term: u32,
        call: Call,
    },
}

impl Operator {
    pub fn new(planner: Planner, resource: Resource, mut chance: Chance) -> Self {
        let mut agenda = Agenda::default();
        agenda.add(0, Event::Lead { standby: false });
        Self {
            cache: Cache::default(),
            source: Source::new(chance.fork()),
            troubles: Troubles::default(),
            resource_sent: resource.version,
            resource,
            last_status: None,
            planner,
            memory: Memory::new(timestamp(0)),
            term: 0,
            leading: false,
            pass: None,
            next_pass: None,
            woken: false,
            status_written: 0,
            pods_delivered: 0,
            agenda,
            chance,
        }
    }

    pub fn next_due(&self) -> Option<Millis> {
        let reading = self.source.next_due().filter(|_| self.leading);
        [self.agenda.next_due(), self.next_pass, reading].into_iter().flatten().min()
    }

    /// Since when it has led, with nothing between it and the API server. It may lie ahead.
    pub fn unhindered_since(&self) -> Millis {
        let Troubles { pod_watch_stalls, pod_watch_is_broken, resource_watch_stalls, calls_fail, upset, .. } =
            self.troubles;
        let since = upset.max(pod_watch_stalls).max(pod_watch_is_broken).max(resource_watch_stalls).max(calls_fail);
        if self.leading { since } else { Millis::MAX }
    }

    /// Since when its requests to Kafka have been answered promptly.
    pub fn kafka_reachable_since(&self) -> Millis {
        self.source.upset.max(self.troubles.kafka_is_unreachable).max(self.troubles.readings_are_slow)
    }

    pub fn die(&mut self, now: Millis) {
        if !std::mem::take(&mut self.leading) {
            return;
        }
        trace!(now, "operator: dies");
        self.term += 1;
        (self.pass, self.next_pass, self.troubles.dies_after_calls) = (None, None, None);
        let standby = self.chance.percent(50);
        self.after(SECOND..=20 * SECOND, now, Event::Lead { standby });
    }

    pub fn list_pods_at(&mut self, at: Millis) {
        self.agenda.add(at, Event::List);
    }

    fn after(&mut self, delay: RangeInclusive<Millis>, now: Millis, event: Event) {
        self.agenda.add(now + self.chance.within(delay), event);
    }

    fn wake(&mut self, now: Millis) {
        self.woken = true;
        if self.leading && self.pass.is_none() && self.source.has_answered() {
            self.next_pass = self.next_pass.map(|due| due.min(now + GATHER));
        }
    }

    fn offer(&mut self, resource: Resource, now: Millis) {
        if resource.version > self.resource.version {
            self.resource = resource;
            self.wake(now);
        }
    }
}

impl World {
    pub fn advance_operator(&mut self) {
        let now = self.now;
        while let Some(event) = self.operator.agenda.take_due(now) {
            self.handle_operator(event);
        }
        let operator = &mut self.operator;
        if operator.leading && operator.source.advance(now, &self.kafka, &operator.resource, &operator.troubles) {
            operator.wake(now);
        }
        if operator.next_pass.take_if(|due| *due <= now).is_some() {
            self.begin_pass();
        }
        self.send_watch_events();
    }

    fn handle_operator(&mut self, event: Event) {
        let (now, operator) = (self.now, &mut self.operator);
        match event {
            Event::PodChanged(id, object) => {
                if operator.cache.record(&self.cluster, id, object, now) {
                    operator.wake(now);
                }
            }
            Event::ResourceChanged(resource) => operator.offer(resource, now),
            Event::List => {
                operator.cache.list(&self.cluster, now);
                operator.wake(now);
            }
            Event::Lead { standby } => {
                trace!(now, "operator: {} leads", if standby { "the standby" } else { "a new process" });
                if !standby {
                    operator.cache.start_afresh(&self.cluster, now);
                    operator.resource = self.resource.clone();
                }
                operator.source.start_afresh(now);
                operator.memory = Memory::new(timestamp(now));
                operator.troubles.upset = operator.troubles.upset.max(now);
                (operator.leading, operator.next_pass, operator.status_written) =
                    (true, Some(now + FIRST_READING), now);
            }
            Event::Arrive { term, call, reply } => {
                let outcome = self.carry_out(&call, reply && term == self.operator.term);
                if reply && term == self.operator.term {
                    self.receive(call, outcome);
                }
            }
            Event::TimeOut { term, call } if term == operator.term => self.receive(call, calls::failed()),
            Event::TimeOut { .. } => {}
        }
    }

    fn send_watch_events(&mut self) {
        let (now, operator) = (self.now, &mut self.operator);
        for (id, object) in self.cluster.changes.drain(..) {
            trace!(now, "pod {} on node {}: {object}", self.cluster.pods[id].name, self.cluster.pods[id].node);
            if now >= operator.troubles.pod_watch_is_broken {
                let earliest = operator.pods_delivered.max(operator.troubles.pod_watch_stalls);
                operator.pods_delivered = earliest.max(now + operator.chance.within(2..=100));
                operator.agenda.add(operator.pods_delivered, Event::PodChanged(id, object));
            }
        }
        if std::mem::replace(&mut operator.resource_sent, self.resource.version) != self.resource.version {
            let earliest = now.max(operator.troubles.resource_watch_stalls);
            operator.after(2..=100, earliest, Event::ResourceChanged(self.resource.clone()));
        }
    }
}
