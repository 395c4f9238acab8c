//! The scheduler and the kubelets, with the gate and the app that they run.

use super::pod::{Container, Object, Pod, PodId, Process, Scheduling};
use super::state::{Cluster, Event, KUBELET_LAG, Node, address};
use crate::relay::seat::Seat;
use crate::sim::{
    app::Flaw,
    kafka::{ClientId, Kafka, Reading, Settings},
    time::{Millis, SECOND},
    trace::trace,
};

/// The grace period that the kubelet gives a pod whose object has gone.
const LEAST_GRACE: Millis = 2 * SECOND;
const PROXY_DRAINS: Millis = 5 * SECOND;
const LONGEST_BACK_OFF: Millis = 300 * SECOND;

impl Cluster {
    pub fn advance(&mut self, now: Millis, kafka: &mut Kafka) {
        self.now = now;
        self.follow_relays(kafka);
        for (client, error) in std::mem::take(&mut kafka.failed) {
            if let Some(id) = self.pod_of(client) {
                trace!(now, "pod {}: {error}", self.pods[id].name);
                self.kill_consumer(id, kafka);
            }
        }
        while let Some((id, event)) = self.agenda.take_due(now) {
            self.handle(id, event, kafka);
        }
    }

    fn handle(&mut self, id: PodId, event: Event, kafka: &mut Kafka) {
        let pod = &mut self.pods[id];
        let node = self.nodes[pod.node];
        let (connected, may_start) = (node == Node::Up, node != Node::Off && !pod.ending);
        match event {
            Event::Schedule => return self.schedule(id),
            Event::Report => {
                pod.report_due = false;
                if connected {
                    self.report(id);
                }
                return;
            }
            Event::Sync if connected => self.sync(id, kafka),
            Event::StartGate if may_start && pod.actual.gate.running_since.is_none() => {
                start(&mut pod.actual.gate, self.now);
                if pod.actual.consumer == Container::default() {
                    self.after(100..=1200, id, Event::StartConsumer);
                }
                if self.pods[id].app.relay {
                    self.start_relay(id, kafka);
                }
                self.let_app_join(id, kafka);
            }
            Event::StartConsumer if may_start && pod.process.is_none() => self.start_consumer(id),
            Event::StartedUp(restarts) if restarts == pod.actual.consumer.restarts && !pod.ending => {
                self.finish_start_up(id, kafka);
            }
            Event::Rejoin => self.let_app_join(id, kafka),
            Event::Hook => self.follow_hook(id),
            // An app whose poll loop hangs never comes to close its consumers.
            Event::Close
                if pod.clients.iter().any(|it| kafka.clients[*it].alive && kafka.clients[*it].is_blocked()) => {}
            Event::Close => {
                self.leave_through_relay(id, kafka);
                let pod = &mut self.pods[id];
                pod.clients.iter().for_each(|client| kafka.close(*client));
                if pod.app.relay && pod.process.is_some() {
                    pod.process = Some(Process::Closed);
                    let takes = pod.app.shut_down;
                    self.after(0..=takes, id, Event::Kill);
                } else {
                    self.kill_consumer(id, kafka);
                }
            }
            Event::Kill => self.kill_consumer(id, kafka),
            Event::Finish if node != Node::Off => {
                stop(&mut pod.actual.gate, self.now);
                pod.actual.ended = true;
                self.relays.remove(&id);
            }
            _ => {}
        }
        self.note_change(id);
    }

    fn schedule(&mut self, id: PodId) {
        let room = self.chance.any((0..self.nodes.len()).filter(|node| self.nodes[*node] == Node::Up));
        let is_in_the_way = |other: &Pod| {
            let Object { scheduling, gone, status, .. } = other.object;
            other.seat == self.pods[id].seat && scheduling == Scheduling::Bound && !gone && !status.ended
        };
        let clashes = self.variant.exclusive && self.pods.iter().any(is_in_the_way);
        let pod = &mut self.pods[id];
        if pod.object.gone {
            return;
        }
        let is_news = std::mem::replace(&mut pod.object.clashes, clashes) != clashes;
        if let Some(node) = room
            && self.now >= self.full_until
            && !clashes
        {
            (pod.node, pod.object.scheduling) = (node, Scheduling::Bound);
            (pod.skew, pod.bound) = (self.skews[node], self.now);
            pod.gate_open = !pod.is_held_back();
            self.publish(id);
            return self.start_containers(id);
        }
        if std::mem::replace(&mut pod.object.scheduling, Scheduling::Unschedulable) == Scheduling::Pending || is_news {
            self.publish(id);
        }
        // The scheduler tries again soon after a pod has ended.
        self.after(SECOND..=if clashes { 2 * SECOND } else { 10 * SECOND }, id, Event::Schedule);
    }

    pub(super) fn start_containers(&mut self, id: PodId) {
        let pod = &self.pods[id];
        let (has_gate, has_run) = (pod.app.has_sidecar(), pod.actual.consumer != Container::default());
        if has_gate {
            self.after(300..=1500, id, Event::StartGate);
        }
        if !has_gate || has_run {
            self.after(1500..=2500, id, Event::StartConsumer);
        }
    }

    fn sync(&mut self, id: PodId, kafka: &mut Kafka) {
        let pod = &mut self.pods[id];
        let (object, was_ending) = (pod.object, pod.ending);
        if !object.gone && pod.object.marked.take().is_some() {
            self.publish(id);
        }
        let pod = &mut self.pods[id];
        if object.deadline.is_some() || object.gone {
            self.end(id, if object.gone { LEAST_GRACE } else { object.grace });
            // The object of a pod that had ended already goes at once.
            if was_ending && self.pods[id].actual.ended {
                self.report(id);
            }
        } else if object.go.is_some() {
            pod.gate_open = true;
            self.tell_relay(id, |seat| _ = seat.go());
            self.let_app_join(id, kafka);
        }
    }

    /// The hook and SIGTERM, and SIGKILL after `grace`.
    pub(super) fn end(&mut self, id: PodId, grace: Millis) {
        self.tell_relay(id, Seat::stop);
        let pod = &mut self.pods[id];
        let was_ending = std::mem::replace(&mut pod.ending, true);
        match pod.process {
            None => {
                self.tell_relay(id, Seat::end);
                self.after(50..=500, id, Event::Finish);
            }
            Some(_) => {
                if !was_ending {
                    pod.held_since = Some(self.now);
                    self.follow_hook(id);
                }
                self.after(grace..=grace, id, Event::Kill);
            }
        }
    }

    fn start_consumer(&mut self, id: PodId) {
        let pod = &mut self.pods[id];
        if pod.app.flaw == Some(Flaw::MissingImage) {
            pod.actual.consumer.cannot_pull = true;
            return;
        }
        start(&mut pod.actual.consumer, self.now);
        pod.process = Some(Process::Starting);
        let (takes, restarts) = (pod.app.start_up.clone(), pod.actual.consumer.restarts);
        self.after(takes, id, Event::StartedUp(restarts));
    }

    fn finish_start_up(&mut self, id: PodId, kafka: &mut Kafka) {
        let pod = &mut self.pods[id];
        match pod.app.flaw {
            _ if pod.process != Some(Process::Starting) => {}
            Some(Flaw::CrashesOnStart) => self.kill_consumer(id, kafka),
            Some(Flaw::NeverStarts) => pod.process = Some(Process::Hung),
            _ if (pod.app.has_gate() && pod.app.reads_id()) || pod.app.uses_relay() => {
                pod.process = Some(Process::AtGate);
                self.let_app_join(id, kafka);
            }
            _ => self.join(id, kafka),
        }
    }

    /// Lets the app join if its sidecar allows that. An app whose sidecar has died tries again when the next one
    /// starts.
    fn let_app_join(&mut self, id: PodId, kafka: &mut Kafka) {
        let pod = &self.pods[id];
        if pod.process != Some(Process::AtGate) {
            return;
        }
        if pod.app.uses_relay() {
            self.join_through_relay(id, kafka);
            if self.pods[id].process == Some(Process::Consuming)
                && self.pods[id].app.flaw == Some(Flaw::CrashesOnJoining)
            {
                self.kill_consumer(id, kafka);
            }
        } else if pod.gate_open && pod.actual.gate.running_since.is_some() && !pod.ending {
            self.join(id, kafka);
        }
    }

    /// Joins the group directly, with no relay in between.
    fn join(&mut self, id: PodId, kafka: &mut Kafka) {
        let pod = &mut self.pods[id];
        let app = pod.app.clone();
        match app.flaw {
            Some(Flaw::CrashesOnJoining) => return self.kill_consumer(id, kafka),
            Some(Flaw::NeverJoins) => return pod.process = Some(Process::Hung),
            _ => pod.process = Some(Process::Consuming),
        }
        for thread in 0..app.threads {
            let instance = app.is_static().then(|| app.name_of_thread(&self.pods[id].instance, thread));
            self.connect(id, thread, instance, kafka);
        }
    }

    pub(super) fn client_id(&self, id: PodId, thread: usize) -> String {
        let pod = &self.pods[id];
        match self.nat || self.variant.fixed_client_id {
            true => pod.app.name_of_thread(&format!("consumer-{id}"), thread),
            false => pod.app.name_of_thread(&pod.name, thread),
        }
    }

    pub(super) fn connect(
        &mut self,
        id: PodId,
        thread: usize,
        instance: Option<String>,
        kafka: &mut Kafka,
    ) -> ClientId {
        let app = &self.pods[id].app;
        let client = kafka.connect(Settings {
            instance,
            name: self.client_id(id, thread),
            host: if self.nat { "203.0.113.1".into() } else { address(id) },
            assignor: app.assignor,
            subscription: app.subscription(),
            reading: self.reading_of(id),
        });
        if self.is_cut_off(id) {
            kafka.set_cut_off(client, true);
        }
        self.pods[id].clients.push(client);
        client
    }

    fn reading_of(&self, id: PodId) -> Reading {
        let (pod, app) = (&self.pods[id], &self.pods[id].app);
        let mut reading = match app.first_pod_reading {
            Some(reading) if self.pods[..id].iter().all(|earlier| earlier.app.revision != app.revision) => reading,
            _ => app.reading,
        };
        if app.flaw == Some(Flaw::NoProgress) {
            reading.speed = 0.0;
        }
        if app.breaks_at_once_after_restart && pod.actual.consumer.restarts > 0 {
            reading.breaks = reading.breaks.map(|(mishap, _)| (mishap, 0));
        }
        reading
    }

    pub fn kill_consumer(&mut self, id: PodId, kafka: &mut Kafka) {
        let pod = &mut self.pods[id];
        if pod.process.take().is_none() {
            return;
        }
        trace!(self.now, "pod {}: its process has ended", pod.name);
        pod.clients.iter().for_each(|client| kafka.kill(*client));
        stop(&mut pod.actual.consumer, self.now);
        let (delay, event) = match pod.ending {
            true => (if self.variant.proxies { PROXY_DRAINS } else { 0 }, Event::Finish),
            false => (back_off(pod.actual.consumer), Event::StartConsumer),
        };
        self.after(delay + 200..=delay + 1200, id, event);
        self.hang_up_on_relay(id);
        self.note_change(id);
    }

    pub fn kill_gate(&mut self, id: PodId, kafka: &mut Kafka) {
        let gate = &mut self.pods[id].actual.gate;
        if gate.running_since.is_some() {
            stop(gate, self.now);
            let delay = back_off(*gate);
            self.after(delay + 200..=delay + 1200, id, Event::StartGate);
            self.kill_relay(id, kafka);
            self.note_change(id);
        }
    }

    /// Brings readiness up to date, and has the kubelet report whatever is new.
    pub(super) fn note_change(&mut self, id: PodId) {
        let relay_is_ready = self.relay_is_ready(id);
        let pod = &mut self.pods[id];
        let actual = &mut pod.actual;
        if matches!(pod.process, Some(Process::AtGate | Process::Consuming)) {
            pod.arrived.get_or_insert(self.now);
        }
        actual.consumer.ready = matches!(pod.process, Some(Process::Consuming | Process::Hung));
        let gate_is_ready =
            actual.gate.running_since.is_some() && (pod.gate_open || pod.process == Some(Process::AtGate));
        actual.gate.ready = if pod.app.relay { relay_is_ready } else { gate_is_ready };
        let ready = actual.consumer.ready && (!pod.app.has_sidecar() || (pod.gate_open && actual.gate.ready));
        actual.ready_since = ready.then(|| actual.ready_since.unwrap_or(self.now));
        if *actual != pod.object.status && !std::mem::replace(&mut pod.report_due, true) {
            self.after(20..=KUBELET_LAG, id, Event::Report);
        }
    }

    fn report(&mut self, id: PodId) {
        let pod = &mut self.pods[id];
        if !pod.object.gone && std::mem::replace(&mut pod.object.status, pod.actual) != pod.actual {
            self.publish(id);
        }
        let object = &mut self.pods[id].object;
        if object.status.ended && object.deadline.is_some() && !std::mem::replace(&mut object.gone, true) {
            self.publish(id);
        }
    }
}

fn start(container: &mut Container, now: Millis) {
    container.restarts += u32::from(container.last_exit.is_some());
    container.running_since = Some(now);
}

fn stop(container: &mut Container, now: Millis) {
    if container.running_since.take().is_some() {
        container.last_exit = Some(now);
    }
}

/// The first restart is at once.
fn back_off(container: Container) -> Millis {
    container.restarts.checked_sub(1).map_or(0, |later| ((10 * SECOND) << later.min(5)).min(LONGEST_BACK_OFF))
}
