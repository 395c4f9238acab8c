//! The operator through time: its watches, its turns as leader, and the answers to its calls.

use super::{call::failed, state::Event};
use crate::plan::Memory;
use crate::sim::time::{Millis, SECOND, timestamp};
use crate::sim::{trace::trace, world::World};

/// How long a new leader waits for it.
const FIRST_SNAPSHOT: Millis = 3 * SECOND;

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
        if operator.leading && operator.cache.hear_sidecars(&self.cluster, now) {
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
                (operator.tried, operator.refusal) = (None, None);
                self.checks.refused.clear();
                operator.source.start_afresh(now);
                operator.memory = Memory::new(timestamp(now));
                operator.troubles.upset = operator.troubles.upset.max(now);
                (operator.leading, operator.next_pass, operator.status_written) =
                    (true, Some(now + FIRST_SNAPSHOT), now);
            }
            Event::Arrive { term, call, reply } => {
                let outcome = self.carry_out(&call, reply && term == self.operator.term);
                if reply && term == self.operator.term {
                    self.receive(call, outcome);
                }
            }
            Event::TimeOut { term, call } if term == operator.term => self.receive(call, failed()),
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
