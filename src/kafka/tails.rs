//! One group's tails: which to sample, and what the samples take off its lag.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use jiff::{SignedDuration, Timestamp};

use super::{code::Code, layout::Selection, logs::Sampled, messages::offsets::Offsets};
use crate::group::{
    lag::PartitionLag,
    names::{IsolationLevel, OffsetReset},
    source::Query,
    tail::Tail,
};

/// Each refusal is a line in the broker's audit log.
const ASK_AGAIN_AFTER: SignedDuration = SignedDuration::from_mins(10);

#[derive(Default)]
pub struct Tails {
    /// Of the partitions that have lag. A topic is here once it has been read.
    by_topic: HashMap<String, BTreeMap<i32, Tail>>,
    /// When each topic was last refused for want of the Read ACL.
    refused: BTreeMap<String, Timestamp>,
}

impl Tails {
    /// At first sight nothing tells a quiet partition from a busy one, so all are asked for.
    pub fn wanted<'a>(
        &self,
        query: &Query,
        commits: &Offsets,
        selection: &Selection<'a>,
        now: Timestamp,
    ) -> Vec<(&'a str, i32, i64)> {
        let mut wanted = Vec::new();
        for (&topic, leaders) in &selection.found {
            let first_position = |number| {
                let commit = commits.get(topic).and_then(|commits| commits.get(&number)?.ok()?);
                Some((topic, number, commit.or((query.offset_reset == OffsetReset::Earliest).then_some(0))?))
            };
            match self.by_topic.get(topic) {
                _ if self.refused.get(topic).is_some_and(|at| now.duration_since(*at) < ASK_AGAIN_AFTER) => {}
                Some(tails) => {
                    wanted.extend(tails.iter().filter_map(|(number, tail)| Some((topic, *number, tail.wanted(now)?))));
                }
                None => wanted.extend((0..leaders.len() as i32).filter_map(first_position)),
            }
        }
        wanted
    }

    /// Takes what is no record off the lag of a topic's partitions.
    pub fn refine(
        &mut self,
        topic: &str,
        partitions: &mut [PartitionLag],
        samples: Vec<Option<Sampled>>,
        level: IsolationLevel,
        now: Timestamp,
    ) {
        let tails = self.by_topic.entry(topic.to_owned()).or_default();
        for ((number, partition), sample) in (0..).zip(partitions).zip(samples) {
            let (Some(end), Some(lag)) = (partition.end, partition.lag) else { continue };
            let readable = end - partition.blocked;
            let Some(mut tail) = Tail::follow(tails.remove(&number), readable - lag, readable, now) else { continue };
            match sample {
                Some(Ok(sample)) => {
                    tail.learn(&sample, level);
                    self.refused.remove(topic);
                }
                Some(Err(Code::TOPIC_AUTHORIZATION_FAILED)) => drop(self.refused.insert(topic.to_owned(), now)),
                Some(Err(_)) | None => {}
            }
            partition.lag = Some(tail.lag());
            tails.insert(number, tail);
        }
    }

    pub fn keep_only(&mut self, is_read: impl Fn(&str) -> bool) {
        self.by_topic.retain(|topic, _| is_read(topic));
        self.refused.retain(|topic, _| is_read(topic));
    }

    pub fn refused(&self) -> BTreeSet<String> {
        self.refused.keys().cloned().collect()
    }
}
