//! What the relay does for the app in its pod, beyond holding it back as a gate does.

use super::pod::{PodId, Process};
use super::state::{Cluster, Node};
use crate::sim::{kafka::Kafka, trace::trace};

impl Cluster {
    /// One that the group has for this seat and these topics, or else a new one. A dead holder's is released first.
    pub(super) fn relayed_id(&self, id: PodId, thread: usize, kafka: &mut Kafka) -> String {
        let (pod, topics) = (&self.pods[id], self.pods[id].app.subscription());
        let is_taken = |instance: &String| {
            let mut own = pod.clients.iter().map(|client| &kafka.clients[*client]);
            own.any(|client| client.alive && client.settings.instance.as_ref() == Some(instance))
        };
        let is_of_seat = |it: &String| *it == pod.instance || it.starts_with(&format!("{}-", pod.instance));
        let alike = kafka.members.iter().map(|member| kafka.settings_of(member)).filter(|it| it.subscription == topics);
        let inherited = alike.filter_map(|it| it.instance.clone()).filter(|it| is_of_seat(it) && !is_taken(it)).min();
        let mut made = (thread..).map(|order| format!("{}-of{}-{order}", pod.instance, topics.count()));
        let instance = inherited.or_else(|| made.find(|it| !is_taken(it))).unwrap();
        let holder = kafka.members.iter().find(|member| kafka.settings_of(member).instance.as_ref() == Some(&instance));
        if let Some(holder) = holder.filter(|_| !kafka.down && !self.is_cut_off(id)).map(|member| member.id()) {
            kafka.release(&holder);
        }
        instance
    }

    pub(super) fn is_cut_off(&self, id: PodId) -> bool {
        let pod = &self.pods[id];
        self.nodes[pod.node] == Node::Isolated || (pod.app.uses_relay() && pod.actual.gate.running_since.is_none())
    }

    pub(super) fn reconnect(&self, id: PodId, kafka: &mut Kafka) {
        self.pods[id].clients.iter().for_each(|client| kafka.set_cut_off(*client, self.is_cut_off(id)));
    }

    /// Once the pod is stopping and no consumer is left at the relay. One that goes around it does not count.
    pub(super) fn close_relay_if_unused(&mut self, id: PodId) {
        let pod = &mut self.pods[id];
        let is_unused = pod.process != Some(Process::Consuming) || !pod.app.uses_relay();
        if pod.app.relay && pod.ending && is_unused && pod.actual.gate.running_since.is_some() && !pod.relay_closed {
            trace!(self.now, "pod {}: its relay has closed", pod.name);
            pod.relay_closed = true;
        }
    }
}
