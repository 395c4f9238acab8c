//! What the operator holds, and what is on its way to it.

use std::{collections::VecDeque, ops::RangeInclusive, rc::Rc};

use jiff::Timestamp;

use super::call::{Call, Troubles};
use super::{cache::Cache, snapshots::Source};
use crate::api::{Problem, Status};
use crate::plan::{self, Note, Observation, Plan, Workload};
use crate::sim::cluster::pod::{Object, PodId};
use crate::sim::cluster::resource::Resource;
use crate::sim::time::{Agenda, Millis, SECOND, timestamp};
use crate::sim::{chance::Chance, trace::trace};
use crate::step::{Memory, Step, pods_of::PodsOfLink};

/// [`crate::plan::plan`], or a test's broken version of it.
pub type Planner = fn(&Observation, &mut plan::Memory, Timestamp) -> Plan;

/// It waits this long after a change, so that changes that come together are planned together.
pub const GATHER: Millis = 10;

pub struct Operator {
    pub cache: Cache,
    pub source: Source,
    pub troubles: Troubles,
    /// The Events that it has published.
    pub events: Vec<(Millis, Note)>,
    /// Its newest version, from the watch or from our own write.
    pub resource: Resource,
    /// A deleted resource's status, which has nowhere else to live.
    pub(super) last_status: Option<Rc<Status>>,
    /// The revision that was last tried as a dry run, and when.
    pub(super) tried: Option<(String, Millis)>,
    pub(super) dry_run_problem: Option<Problem>,
    pub(super) may_replace_pod: bool,
    pub pods_of: PodsOf,
    /// A HorizontalPodAutoscaler that has the same target.
    pub rival_autoscaler: Option<String>,
    pub(super) planner: Planner,
    pub(super) memory: Memory,
    /// Counts deaths, so that a dead leader's timers and replies reach nobody.
    pub(super) term: u32,
    pub leading: bool,
    pub(super) pass: Option<Box<Pass>>,
    pub(super) next_pass: Option<Millis>,
    /// Something changed during the pass.
    pub(super) woken: bool,
    /// The watches deliver in order.
    pub(super) pods_delivered: Millis,
    pub(super) resource_sent: u64,
    pub(super) agenda: Agenda<Event>,
    pub(super) chance: Chance,
}

/// What this resource and the others of a `podsOf` tell each other.
#[derive(Default)]
pub struct PodsOf {
    pub link: Option<PodsOfLink>,
    pub shared_pods: Option<Workload>,
    pub needs_of_others: Vec<(String, u32)>,
}

pub struct Pass {
    pub(super) step: Step,
    /// A stage's calls go out together, once those of the one before have ended.
    pub(super) stages: VecDeque<Vec<Call>>,
    pub(super) awaited: usize,
    /// The status is stored, or did not need to be.
    pub(super) is_committed: bool,
}

impl Pass {
    pub fn has_actions(&self) -> bool {
        !self.step.effects.actions.is_empty()
    }
}

pub enum Event {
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
            events: Vec::new(),
            resource_sent: resource.version,
            resource,
            last_status: None,
            tried: None,
            dry_run_problem: None,
            may_replace_pod: false,
            pods_of: PodsOf::default(),
            rival_autoscaler: None,
            planner,
            memory: Memory::new(timestamp(0)),
            term: 0,
            leading: false,
            pass: None,
            next_pass: None,
            woken: false,
            pods_delivered: 0,
            agenda,
            chance,
        }
    }

    pub fn next_due(&self) -> Option<Millis> {
        let snapshot = if self.leading { self.source.next_due() } else { None };
        [self.agenda.next_due(), self.next_pass, snapshot].into_iter().flatten().min()
    }

    /// Since when it has led, with nothing between it and the API server. It may lie ahead.
    pub fn unhindered_since(&self) -> Millis {
        let Troubles {
            pod_watch_stalls, pod_watch_is_broken, resource_watch_stalls, calls_fail, last_disturbed, ..
        } = self.troubles;
        let since =
            last_disturbed.max(pod_watch_stalls).max(pod_watch_is_broken).max(resource_watch_stalls).max(calls_fail);
        if self.leading { since } else { Millis::MAX }
    }

    /// Since when its requests to Kafka have been answered promptly.
    pub fn kafka_reachable_since(&self) -> Millis {
        self.source.last_disturbed.max(self.troubles.kafka_is_unreachable).max(self.troubles.snapshots_are_slow)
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

    /// It stops, and nothing takes its place.
    pub fn uninstall(&mut self) {
        self.term += 1;
        (self.leading, self.pass, self.next_pass, self.agenda) = (false, None, None, Agenda::default());
    }

    /// A new process leads at once.
    pub fn restart(&mut self, now: Millis) {
        self.uninstall();
        self.agenda.add(now, Event::Lead { standby: false });
    }

    pub fn list_pods_at(&mut self, at: Millis) {
        self.agenda.add(at, Event::List);
    }

    pub(super) fn after(&mut self, delay: RangeInclusive<Millis>, now: Millis, event: Event) {
        self.agenda.add(now + self.chance.within(delay), event);
    }

    pub(super) fn wake(&mut self, now: Millis) {
        self.woken = true;
        if self.leading && self.pass.is_none() && self.source.has_answered() {
            self.next_pass = self.next_pass.map(|due| due.min(now + GATHER));
        }
    }

    pub(super) fn offer(&mut self, resource: Resource, now: Millis) {
        if resource.version > self.resource.version {
            self.resource = resource;
            self.wake(now);
        }
    }
}
