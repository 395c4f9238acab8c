//! What a relay does to its client's part in a rebalance. The leader's assignment goes through the real rewrite.

use super::group::{Client, ClientId, Kafka, Member};
use super::{classic::is_cooperative, log::Partitions};
use crate::group::names::KafkaName;
use crate::group::placement::read_partitions;
use crate::relay::protocol::assignment::{Generation, Subscriber, Subscription};
use crate::sim::time::Millis;

impl Kafka {
    /// The reply to the client's next heartbeat makes it rejoin, which starts a rebalance.
    pub fn ask_to_rejoin(&mut self, client: ClientId) {
        self.clients[client].steered.must_rejoin = true;
        self.schedule_heartbeats();
    }

    /// The client learns of the interval at its next heartbeat.
    pub fn quicken_heartbeats(&mut self, client: ClientId, interval: Millis, until: Millis) {
        let client = &mut self.clients[client];
        let known = &client.steered.quick.1;
        let from = if self.now < known.end {
            known.start
        } else {
            client.next_heartbeat.unwrap_or(client.heartbeat.next(self.now))
        };
        client.steered.quick = (interval, from..until);
    }

    /// Any member may lead, so they take turns.
    fn leader(&self) -> &Client {
        &self.clients[self.members[self.rebalances as usize % self.members.len()].client]
    }

    /// The partitions that the leader's relay has been told may have no owner.
    pub(super) fn isolated(&self) -> Partitions {
        let placement = self.leader().steered.placement.iter();
        placement.flat_map(|placement| read_partitions(&placement.isolated)).map(Partitions::of_name).collect()
    }

    /// `None` leaves the leader's own assignment.
    pub(super) fn placed_by_leader(&self, proposed: &[Partitions], owned: &[Partitions]) -> Option<Vec<Partitions>> {
        let leader = self.leader();
        let placement =
            if leader.steered.had_placement_at_join { leader.steered.placement.as_ref()? } else { return None };
        let subscriber = |(member, owned): (&Member, &Partitions)| {
            let settings = &self.clients[member.client].settings;
            let topics = self.log.topics().filter(|(_, topic)| topic.overlaps(settings.subscription));
            let subscription = Subscription {
                topics: topics.map(|(name, _)| name).collect(),
                owned: is_cooperative(settings.assignor).then(|| owned.named().collect()),
                ..Subscription::default()
            };
            Subscriber { member_id: "", instance_id: settings.instance.as_deref().unwrap_or_default(), subscription }
        };
        let generation = Generation {
            number: self.rebalances as i32 + 1,
            assignor: leader.settings.assignor.kafka_name().as_bytes(),
            members: self.members.iter().zip(owned).map(subscriber).collect(),
        };
        let proposed: Vec<_> = proposed.iter().map(|partitions| partitions.named().collect()).collect();
        let assigned = (self.rewrite)(placement, &generation, &proposed)?;
        Some(assigned.into_iter().map(|own| own.into_iter().map(Partitions::of_name).collect()).collect())
    }
}
