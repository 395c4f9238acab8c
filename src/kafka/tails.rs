//! Decides which of a group's partitions to fetch batch headers from, and corrects its lag by them. See `group::tail`.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use jiff::{SignedDuration, Timestamp};

use super::{
    footprint::of_names,
    layout::Selection,
    logs::{SampleError, Sampled},
    messages::offsets::Offsets,
};
use crate::group::{
    lag::PartitionLag,
    names::{IsolationLevel, OffsetReset},
    source::Query,
    tail::Tail,
};

/// A refusal is a line in the broker's audit log, and a Fetch that hangs holds up a round.
const ASK_AGAIN_AFTER: SignedDuration = SignedDuration::from_mins(10);

#[derive(Default)]
pub struct Tails {
    /// Of the partitions that have lag, in order. A topic is here once it has been read.
    by_topic: HashMap<String, Box<[(i32, Tail)]>>,
    /// The topics whose last Fetch failed, with the time and the cause.
    failed: BTreeMap<String, (Timestamp, SampleError)>,
}

impl Tails {
    /// At first sight nothing tells a quiet partition from a busy one, so all are asked for.
    pub fn wanted<'a>(
        &mut self,
        query: &Query,
        commits: &Offsets,
        selection: &Selection<'a>,
        now: Timestamp,
    ) -> Vec<(&'a str, i32, i64)> {
        for (topic, _) in self.failed.extract_if(.., |_, (at, _)| now.duration_since(*at) >= ASK_AGAIN_AFTER) {
            self.by_topic.remove(&topic);
        }
        let mut wanted = Vec::new();
        for (&topic, leaders) in &selection.found {
            let first_position = |number| {
                let commit = commits.get(topic).and_then(|commits| commits.get(&number)?.ok()?);
                Some((topic, number, commit.or((query.offset_reset == OffsetReset::Earliest).then_some(0))?))
            };
            match self.by_topic.get(topic) {
                _ if self.failed.contains_key(topic) => {}
                Some(tails) => {
                    wanted.extend(tails.iter().filter_map(|(number, tail)| Some((topic, *number, tail.wanted(now)?))));
                }
                None => wanted.extend((0..leaders.len() as i32).filter_map(first_position)),
            }
        }
        wanted
    }

    /// Subtracts the offsets that are not records from the lag of a topic's partitions.
    pub fn refine(
        &mut self,
        topic: &str,
        partitions: &mut [PartitionLag],
        samples: Vec<Option<Sampled>>,
        level: IsolationLevel,
        now: Timestamp,
    ) {
        let (earlier, mut tails) = (self.by_topic.entry(topic.to_owned()).or_default(), Vec::new());
        for ((number, partition), sample) in (0..).zip(partitions).zip(samples) {
            let known = earlier.binary_search_by_key(&number, |(number, _)| *number).ok().map(|at| earlier[at]);
            let (Some(end), Some(lag)) = (partition.end, partition.lag) else {
                tails.extend(known);
                continue;
            };
            let readable = end - partition.blocked;
            let Some(mut tail) = Tail::follow(known.map(|(_, tail)| tail), readable - lag, readable, now) else {
                continue;
            };
            match sample {
                Some(Ok(sample)) => tail.learn(&sample, level),
                Some(Err(why)) => drop(self.failed.insert(topic.to_owned(), (now, why))),
                None => {}
            }
            (partition.lag, partition.has_record) = (Some(tail.lag()), tail.has_record());
            tails.push((number, tail));
        }
        *earlier = tails.into();
    }

    pub fn keep_only(&mut self, is_read: impl Fn(&str) -> bool) {
        self.by_topic.retain(|topic, _| is_read(topic));
        self.failed.retain(|topic, _| is_read(topic));
    }

    pub fn footprint(&self) -> usize {
        let tails: usize = self.by_topic.values().map(|tails| size_of_val(&**tails)).sum();
        tails + of_names(self.by_topic.keys().chain(self.failed.keys()))
    }

    pub fn refused(&self) -> BTreeSet<String> {
        self.failed.iter().filter(|(_, (_, why))| *why == SampleError::NoAcl).map(|(topic, _)| topic.clone()).collect()
    }
}
