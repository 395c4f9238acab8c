//! The relay in a pod. Its decisions are the real ones of `relay::seat`. Only its sockets are modelled.

use std::time::Duration;

use super::pod::{Consumer, PodId, Process, Relay};
use super::resource::NAME;
use super::state::{Cluster, Event, Node};
use crate::group::names::{KafkaName, Protocol};
use crate::plan::{EncodedPlacement, RelayReport};
use crate::relay::protocol::group::{GroupRequest, Kind, Rewrite};
use crate::relay::protocol::{question::SeatMember, reply::Outcome};
use crate::relay::seat::{Call, ConnectionId, Flight, Proof, Seat, Step, testing::Client};
use crate::sidecar::protocol::{STEERING_SINCE, VERSION};
use crate::sim::kafka::log::{Partitions, TOPICS};
use crate::sim::kafka::{Kafka, Leave, Member};
use crate::sim::time::{Millis, SECOND};
use crate::sim::trace::trace;

const JOIN_VERSION: i16 = 9;
/// A client whose join is held sends it again after this time.
const REJOINS_AFTER: Millis = 20 * SECOND;
/// The kubelet probes the relay again this long after a consumer has hung up.
const PROBE_AFTER: Millis = 600;
/// In a run with relays of the last release, so many of the first pods have one.
const OLD_RELAYS: usize = 3;
const QUICK_HEARTBEATS_LEASE: Millis = 10 * SECOND;

impl Cluster {
    /// A relay that restarts finds its record, and its app's consumers connect again.
    pub(super) fn start_relay(&mut self, id: PodId, kafka: &mut Kafka) {
        let (pod, earlier) = (&self.pods[id], self.relays.remove(&id));
        let seat_id = pod.app.is_given_id().then_some(pod.instance.as_str());
        let mut seat = Seat::new(NAME, seat_id, earlier.as_ref().map(|relay| relay.seat.record().clone()));
        if pod.gate_open {
            seat.go();
        }
        let consumers = earlier.map(|relay| relay.consumers).unwrap_or_default();
        self.relays.insert(id, Relay { seat, started: self.now, is_running: true, has_connected: false, consumers });
        self.reconnect(id, kafka);
        self.show_placement(id, kafka);
        for at in 0..self.relays[&id].consumers.len() {
            self.send_heartbeat(id, at, kafka);
        }
    }

    pub(super) fn kill_relay(&mut self, id: PodId, kafka: &mut Kafka) {
        if let Some(relay) = self.relays.get_mut(&id) {
            relay.is_running = false;
            relay.consumers.iter_mut().for_each(|consumer| consumer.join = None);
            self.reconnect(id, kafka);
        }
    }

    /// Tells the pod's relay of go, of a stop or of SIGTERM, if it runs.
    pub(super) fn tell_relay(&mut self, id: PodId, event: impl FnOnce(&mut Seat)) {
        if let Some(relay) = self.relays.get_mut(&id).filter(|relay| relay.is_running) {
            event(&mut relay.seat);
        }
    }

    /// Each of the app's threads sends a join.
    pub(super) fn join_through_relay(&mut self, id: PodId, kafka: &mut Kafka) {
        if !self.relays.get(&id).is_some_and(|relay| relay.is_running) {
            return;
        }
        for thread in 0..self.pods[id].app.threads {
            let join = self.with_client(id, thread, "", kafka, |client| client.join());
            let Step::Forward { unreleased, rewrite, flight, .. } = self.decide(id, thread, join, kafka) else {
                if thread + 1 == self.pods[id].app.threads {
                    self.after(REJOINS_AFTER..=REJOINS_AFTER, id, Event::Rejoin);
                }
                continue;
            };
            if let Some(member) = unreleased {
                kafka.release(&member);
            }
            (self.pods[id].process, self.pods[id].relay_closed) = (Some(Process::Consuming), false);
            let client = self.connect(id, thread, rewrite.instance_id, kafka);
            let consumer = Consumer { client, thread, member_id: String::new(), join: Some(flight) };
            self.relays.get_mut(&id).unwrap().consumers.push(consumer);
        }
        self.show_placement(id, kafka);
    }

    /// Returns the relay's report, as the real call does.
    pub fn place(&mut self, id: PodId, placement: &EncodedPlacement, kafka: &mut Kafka) -> Option<RelayReport> {
        if self.answers(id) {
            self.tell_relay(id, |seat| {
                seat.steering.place(&placement.digest, serde_json::from_slice(&placement.json).unwrap())
            });
            self.show_placement(id, kafka);
        }
        self.relay_report(id)
    }

    fn show_placement(&self, id: PodId, kafka: &mut Kafka) {
        let Some(relay) = self.relays.get(&id) else { return };
        for consumer in &relay.consumers {
            kafka.clients[consumer.client].steered.placement =
                relay.seat.steering.placement().map(|(_, it)| it.clone());
        }
    }

    /// Returns whether the relay answered.
    pub fn ask_for_rebalance(&self, id: PodId, kafka: &mut Kafka) -> bool {
        self.steerable_consumers(id).iter().take(1).for_each(|consumer| kafka.ask_to_rejoin(consumer.client));
        self.answers(id)
    }

    pub fn quicken_heartbeats(&self, id: PodId, interval: Duration, kafka: &mut Kafka) {
        for consumer in self.steerable_consumers(id) {
            kafka.quicken_heartbeats(
                consumer.client,
                interval.as_millis() as Millis,
                self.now + QUICK_HEARTBEATS_LEASE,
            );
        }
    }

    fn steerable_consumers(&self, id: PodId) -> &[Consumer] {
        match self.relays.get(&id) {
            Some(relay) if self.answers(id) => &relay.consumers,
            _ => &[],
        }
    }

    /// Each consumer sends a leave, and closes.
    pub(super) fn leave_through_relay(&mut self, id: PodId, kafka: &mut Kafka) {
        let Some(relay) = self.relays.get_mut(&id).filter(|relay| relay.is_running) else { return };
        let consumers: Vec<_> = relay.consumers.iter().map(|it| (it.client, it.thread, it.member_id.clone())).collect();
        for (client, thread, member_id) in consumers.into_iter().filter(|(.., member_id)| !member_id.is_empty()) {
            let leave = self.with_client(id, thread, &member_id, kafka, |client| client.leave());
            let reaches_broker = match self.decide(id, thread, leave, kafka) {
                Step::Forward { rewrite: Rewrite { release, .. }, flight, .. } => {
                    self.land(id, flight, Some(""));
                    if release { Leave::Releases } else { Leave::ForGood }
                }
                _ => Leave::Silently,
            };
            kafka.close_with(client, reaches_broker);
        }
    }

    /// The app's process has ended. If the pod is ending too, the relay gets SIGTERM next.
    pub(super) fn hang_up_on_relay(&mut self, id: PodId) {
        let (now, pod) = (self.now, &self.pods[id]);
        let Some(relay) = self.relays.get_mut(&id) else { return };
        let (time, consumers) = (relay.time(now), std::mem::take(&mut relay.consumers));
        if !relay.is_running {
            return;
        }
        consumers.into_iter().filter_map(|it| it.join).for_each(|flight| relay.seat.land(flight, None, time));
        (0..pod.app.threads).for_each(|thread| relay.seat.disconnect(thread as ConnectionId, time));
        if pod.ending {
            relay.seat.end();
        }
        self.after(PROBE_AFTER..=PROBE_AFTER, id, Event::Probe);
    }

    /// Passes on the brokers' answers to joins, which tell a relay its consumers' member ids.
    pub(super) fn follow_relays(&mut self, kafka: &Kafka) {
        let mut answered = Vec::new();
        for (id, relay) in self.relays.iter().filter(|(_, relay)| relay.is_running) {
            for (at, consumer) in relay.consumers.iter().enumerate() {
                let client = &kafka.clients[consumer.client];
                if client.alive && client.member_serial().is_some_and(|it| !Member::has_id(it, &consumer.member_id)) {
                    answered.push((*id, at));
                }
            }
        }
        answered.into_iter().for_each(|(id, at)| self.send_heartbeat(id, at, kafka));
    }

    /// Completes the consumer's join, or else sends a heartbeat. Either way the reply names its present member id.
    fn send_heartbeat(&mut self, id: PodId, at: usize, kafka: &Kafka) {
        let consumer = &mut self.relays.get_mut(&id).unwrap().consumers[at];
        let Some(new_id) = kafka.clients[consumer.client].member_serial().map(Member::id_of) else { return };
        let (thread, join) = (consumer.thread, consumer.join.take());
        let known_id = std::mem::replace(&mut consumer.member_id, new_id.clone());
        let flight = join.or_else(|| {
            // A consumer whose join was lost with an earlier relay sends it again.
            let request = self.with_client(id, thread, &known_id, kafka, |client| match client.member_id {
                "" => client.join(),
                _ => client.heartbeat(),
            });
            if let Step::Forward { flight, .. } = self.decide(id, thread, request, kafka) { Some(flight) } else { None }
        });
        flight.into_iter().for_each(|flight| self.land(id, flight, Some(&new_id)));
    }

    fn land(&mut self, id: PodId, flight: Flight, member_id: Option<&str>) {
        let relay = self.relays.get_mut(&id).unwrap();
        let outcome = member_id.map(|member_id| Outcome { member_id: member_id.into(), ..Outcome::default() });
        relay.seat.land(flight, outcome, relay.time(self.now));
    }

    fn with_client(
        &self,
        id: PodId,
        thread: usize,
        member_id: &str,
        kafka: &Kafka,
        request: impl FnOnce(Client) -> GroupRequest,
    ) -> GroupRequest {
        let (client_id, app) = (self.client_id(id, thread), &self.pods[id].app);
        request(Client { client_id: &client_id, member_id, ..client_of(app.subscription(), kafka) })
    }

    /// Answers the relay's questions until it has decided.
    fn decide(&mut self, id: PodId, thread: usize, request: GroupRequest, kafka: &Kafka) -> Step {
        let can_ask = !kafka.down && !self.is_cut_off(id);
        let relay = self.relays.get_mut(&id).unwrap();
        let now = relay.time(self.now);
        let mut call = Call::new(request, thread as ConnectionId, now, None);
        relay.has_connected = true;
        loop {
            match relay.seat.decide(&call, now) {
                Step::AskVersion => call.join_version = Some(JOIN_VERSION),
                Step::AskMembers { .. } => call.members = Some(members_of(&relay.seat, kafka, can_ask)),
                Step::Acknowledge => call.is_acknowledged = true,
                decided => return decided,
            }
        }
    }

    pub(super) fn relay_is_ready(&self, id: PodId) -> bool {
        self.relays.get(&id).is_some_and(|relay| relay.is_running && relay.seat.is_ready(relay.time(self.now)))
    }

    /// The operator asks whether the relay has closed, which also tells it that the pod is stopping.
    pub(super) fn relay_proves_closed(&mut self, id: PodId, kafka: &Kafka) -> bool {
        let (pod, Some(relay)) = (&mut self.pods[id], self.relays.get_mut(&id)) else { return false };
        relay.seat.stop();
        let is_proved = relay.seat.prove_closed(relay.time(self.now)) == Proof::Given;
        // The checks believe the proof only if it is true.
        if is_proved && !pod.relay_closed && relay.consumers.iter().all(|it| !kafka.clients[it.client].alive) {
            trace!(self.now, "pod {}: its relay has closed", pod.name);
            pod.relay_closed = true;
        }
        is_proved
    }

    /// The topics and the assignor are the app's, in place of those that the test client sent.
    pub fn relay_report(&self, id: PodId) -> Option<RelayReport> {
        let relay = self.relays.get(&id)?;
        let mut report = relay.seat.status(relay.time(self.now));
        report.has_connected = relay.has_connected;
        report.protocol = if self.variant.old_relays && id < OLD_RELAYS { STEERING_SINCE - 1 } else { VERSION };
        let app = &self.pods[id].app;
        for consumer in &mut report.consumers {
            let topics = if app.subscription() == Partitions::of_topics(1) { &TOPICS[..1] } else { &TOPICS };
            consumer.topics = Some(topics.iter().map(|topic| topic.to_string()).collect());
            consumer.assignors.fill(app.assignor.kafka_name().into());
        }
        self.answers(id).then(|| report.into())
    }

    pub(super) fn is_cut_off(&self, id: PodId) -> bool {
        let pod = &self.pods[id];
        self.nodes[pod.node] == Node::Isolated || (pod.app.uses_relay() && pod.actual.gate.running_since.is_none())
    }

    pub(super) fn reconnect(&self, id: PodId, kafka: &mut Kafka) {
        self.pods[id].clients.iter().for_each(|client| kafka.set_cut_off(*client, self.is_cut_off(id)));
    }
}

fn client_of(subscription: Partitions, kafka: &Kafka) -> Client<'static> {
    // The test client names one topic. The relay only compares subscriptions, so one name can stand for two topics.
    let topic = if subscription == Partitions::of_topics(1) { "the first topic" } else { "both topics" };
    let is_classic = kafka.protocol == Protocol::Classic;
    Client { group: NAME, topic, is_classic, ..Client::default() }
}

/// The members that the group has under the seat's ids. A real relay that cannot reach the broker waits, and asks once
/// it can. Here the join passes at once, so that the relay releases nobody meanwhile.
fn members_of(seat: &Seat, kafka: &Kafka, can_release: bool) -> Vec<SeatMember> {
    let describe = |member: &Member| {
        let settings = kafka.settings_of(member);
        let instance_id = settings.instance.clone().filter(|instance| seat.owns(instance))?;
        let Kind::Join(joining) = client_of(settings.subscription, kafka).join().kind else { return None };
        let is_unreleased = can_release && kafka.protocol == Protocol::Consumer && !member.released;
        let subscription = kafka.shows_subscriptions().then_some(joining.subscription);
        Some(SeatMember { instance_id, subscription, unreleased: is_unreleased.then(|| member.id()) })
    };
    kafka.members.iter().filter_map(describe).collect()
}
