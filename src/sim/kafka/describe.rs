//! The group as the brokers show it, and as it really is.

use super::group::{Kafka, Member, Stage};
use super::log::Partitions;
use crate::{
    group::{
        names::{KafkaName, Protocol},
        snapshot::{self, Snapshot, State},
    },
    sim::{time::timestamp, trace},
};

impl Kafka {
    pub fn state(&self) -> State {
        let lags =
            |member: &Member| member.released || member.epoch != self.rebalances || member.assigned != member.target;
        match (self.protocol, self.stage) {
            _ if self.serial == 0 => State::Dead,
            _ if self.members.is_empty() => State::Empty,
            (Protocol::Classic, Stage::Gathering(_)) => State::PreparingRebalance,
            (Protocol::Classic, Stage::Syncing(_)) => State::CompletingRebalance,
            (Protocol::Consumer, Stage::Gathering(_)) => State::Assigning,
            (Protocol::Consumer, _) if self.members.iter().any(lags) => State::Reconciling,
            _ => State::Stable,
        }
    }

    /// No rebalance is under way or owed: what every member subscribes to has an owner, or is isolated.
    pub fn is_settled(&self, topics: Partitions) -> bool {
        let subscriptions = self.members.iter().map(|member| self.settings_of(member).subscription);
        let read_by_all = subscriptions.fold(self.log.all() & topics, |all, subscription| all & subscription);
        let assigned = self.members.iter().map(|member| member.assigned).collect();
        self.state() == State::Stable && read_by_all - assigned - self.isolated() == Partitions::NONE
    }

    /// The partitions that a live member is reading.
    pub fn being_read(&self) -> Partitions {
        let heard = self.members.iter().filter(|member| self.is_heard(member.client));
        heard.map(|member| member.assigned & self.clients[member.client].owned).collect()
    }

    pub fn trace_changes(&self) {
        trace::record_change(self.now, || {
            let show = |member: &Member| {
                let alive = if self.clients[member.client].alive { "" } else { ", dead" };
                let released = if member.released { ", released" } else { "" };
                let name = &self.settings_of(member).name;
                format!(" [{} of {name} has {}{alive}{released}]", member.id(), member.assigned.count())
            };
            format!("group: {}{}", self.state().name(), self.members.iter().map(show).collect::<String>())
        });
    }

    /// A classic group shows no subscriptions and no assignments while it rebalances.
    pub fn shows_subscriptions(&self) -> bool {
        self.protocol == Protocol::Consumer || self.state() == State::Stable
    }

    pub fn read(&self, wanted: Partitions) -> Snapshot {
        let state = self.state();
        let in_full = self.shows_subscriptions();
        let topics = self.log.topics().filter(|(_, partitions)| partitions.overlaps(wanted));
        let assignor = self.members.first().map(|member| self.settings_of(member).assignor);
        Snapshot {
            cluster_id: None,
            started: timestamp(self.now),
            state,
            protocol: (state != State::Dead).then_some(self.protocol),
            assignor: if in_full { assignor.map(|assignor| assignor.kafka_name().into()) } else { None },
            assignment_epoch: (self.protocol == Protocol::Consumer).then_some(self.rebalances as i32),
            members: self.members.iter().map(|member| self.describe(member, in_full)).collect(),
            topics: topics.map(|(name, partitions)| (name.into(), self.log.lags(partitions))).collect(),
            ..Snapshot::default()
        }
    }

    fn describe(&self, member: &Member, in_full: bool) -> snapshot::Member {
        let (settings, shown) = (self.settings_of(member), &self.clients[member.shown_as].settings);
        let topics = |set: Partitions| self.log.topics().filter(move |(_, topic)| in_full && topic.overlaps(set));
        let assigned = |(name, topic): (&str, Partitions)| (name.into(), (topic & member.assigned).numbers().collect());
        snapshot::Member {
            may_lack_cooperative: false,
            id: member.id(),
            instance_id: settings.instance.clone(),
            client_id: shown.name.clone(),
            host: shown.host.clone(),
            first_seen: None,
            released: member.released,
            subscription: topics(settings.subscription).map(|(name, _)| name.into()).collect(),
            assignment: topics(member.assigned).map(assigned).collect(),
        }
    }
}
