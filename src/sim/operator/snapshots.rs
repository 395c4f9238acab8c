//! The operator's snapshots of the group, each with the truth about it that the checks need.

use std::collections::BTreeMap;

use super::call::Troubles;
use crate::{
    api::Problem,
    group::{
        lag::PartitionLag,
        snapshot::{Cadence, Snapshot},
    },
    sim::{
        chance::Chance,
        cluster::resource::Resource,
        kafka::{Kafka, log::Partitions},
        time::{Beat, Millis, SECOND, timestamp},
    },
};

const INTERVAL: Millis = 5 * SECOND;

pub struct Taken {
    pub snapshot: Snapshot,
    pub started: Millis,
    pub was_settled: bool,
    pub is_whole: bool,
    serials: Vec<u32>,
}

pub struct Source {
    /// The last one that succeeded.
    pub last: Option<Taken>,
    pub problem: Option<Problem>,
    /// When this leader first saw each member, by its serial.
    pub first_shown: BTreeMap<u32, Millis>,
    /// When a snapshot last failed or came late.
    pub last_disturbed: Millis,
    /// When the present attempt ends, and its snapshot if it succeeds.
    under_way: Option<(Millis, Option<Taken>)>,
    started: Millis,
    first_round: Millis,
    pub cadence: Cadence,
    topics: usize,
    now: Millis,
    chance: Chance,
}

impl Source {
    pub fn new(chance: Chance) -> Self {
        let (last, problem, under_way) = (None, None, None);
        Self {
            last,
            problem,
            first_shown: BTreeMap::new(),
            last_disturbed: 0,
            under_way,
            started: 0,
            first_round: 0,
            cadence: Cadence::Regular,
            topics: 0,
            now: 0,
            chance,
        }
    }

    pub fn start_afresh(&mut self, now: Millis) {
        self.first_shown.clear();
        self.first_round = now;
        (self.last, self.problem, self.under_way, self.started, self.now) = (None, None, None, now - INTERVAL, now);
    }

    pub fn has_answered(&self) -> bool {
        self.last.is_some() || self.problem.is_some()
    }

    pub fn next_due(&self) -> Option<Millis> {
        // As in `kafka::schedule`, rounds begin at fixed times, whatever the cadence was before.
        let next = |period| Beat { origin: self.first_round, period }.next(self.started.max(self.now - 1));
        let start = match self.cadence {
            Cadence::Regular => next(INTERVAL),
            Cadence::Alert => next(INTERVAL).min(next(2 * SECOND)),
            Cadence::Hurried => next(SECOND / 2),
        };
        Some(self.under_way.as_ref().map_or(start.max(self.now), |(ends, _)| *ends))
    }

    /// Returns whether a snapshot has ended.
    pub fn advance(&mut self, now: Millis, kafka: &Kafka, resource: &Resource, troubles: &Troubles) -> bool {
        self.now = now;
        if std::mem::replace(&mut self.topics, resource.app.topics) != resource.app.topics {
            self.problem = self.last.as_ref().map(|_| Problem::new("NotReadYet", "Waiting for the first reading"));
            (self.under_way, self.started, self.first_round) = (None, now - INTERVAL, now);
        }
        if self.next_due() > Some(now) {
            return false;
        }
        let Some((_, mut outcome)) = self.under_way.take() else {
            self.begin(kafka, troubles);
            return false;
        };
        self.problem = outcome.is_none().then(|| Problem::new("BrokerUnreachable", "no broker answers"));
        if let Some(Taken { serials, snapshot, .. }) = &mut outcome {
            for (serial, member) in serials.iter().zip(&mut snapshot.members) {
                member.first_seen = Some(timestamp(*self.first_shown.entry(*serial).or_insert(now)));
            }
        }
        self.last = outcome.or(self.last.take());
        true
    }

    fn begin(&mut self, kafka: &Kafka, troubles: &Troubles) {
        let now = self.now;
        let fails = now < troubles.kafka_is_unreachable;
        let longest = match (fails, now < troubles.snapshots_are_slow) {
            (true, _) => Some(10 * SECOND),
            (_, true) => Some(self.chance.pick(&[3 * SECOND, 40 * SECOND])),
            _ => None,
        };
        let ends = now + self.chance.within(5..=longest.unwrap_or(60));
        if longest.is_some() {
            self.last_disturbed = ends;
        }
        let taken = (!fails).then(|| {
            let mut snapshot = kafka.read(Partitions::of_topics(self.topics));
            let is_whole = now >= troubles.snapshots_are_partial;
            if !is_whole {
                lose_part(&mut snapshot);
            }
            let serials = kafka.members.iter().map(|member| member.serial).collect();
            Taken {
                snapshot,
                serials,
                started: now,
                was_settled: kafka.is_settled(Partitions::of_topics(self.topics)),
                is_whole,
            }
        });
        (self.started, self.under_way) = (now, Some((ends, taken)));
    }
}

/// As from a broker that has just started: it does not know a topic, or has no leader for a partition.
fn lose_part(snapshot: &mut Snapshot) {
    if snapshot.topics.len() > 1 {
        snapshot
            .missing_topics
            .extend(snapshot.topics.pop_last().map(|(topic, _)| (topic, "it does not exist".into())));
    } else if let Some(partition) = snapshot.topics.values_mut().flatten().next() {
        *partition = PartitionLag::unknown(partition.commit, "no leader".into());
    }
}
