//! Where partitions' logs begin and end, and what their tails hold, asked once of each leader for all groups.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use futures::{
    FutureExt,
    future::{BoxFuture, Shared},
};

use super::{
    address::Address,
    broker::Broker,
    client::Client,
    codec::Code,
    error::{Error, Kind},
    layout::{Leaders, Selection},
    messages::{
        Request,
        fetch::{self, Fetch},
        offsets::{ListOffsets, Mark, Offsets, Partitions},
    },
};
use crate::group::{
    lag::Log,
    names::IsolationLevel,
    tail::{REACH, Sample},
};

/// Each topic's partitions, in order.
pub type GroupLogs = BTreeMap<String, Vec<Result<(Log, Option<Sampled>), Error>>>;

pub type Sampled = Result<Arc<Sample>, SampleError>;

#[derive(Clone, Copy, PartialEq)]
pub enum SampleError {
    NoAcl,
    NoReply,
}

/// What one group wants to know.
pub struct Interest<'a> {
    pub selection: &'a Selection<'a>,
    pub isolation_level: IsolationLevel,
    /// Where it would like a sample: a topic, a partition and an offset.
    pub samples: Vec<(&'a str, i32, i64)>,
}

type Pending = Shared<BoxFuture<'static, Result<Arc<Marks>, Error>>>;

/// Each group waits only for the leaders of its own partitions.
pub struct Logs(HashMap<Address, Pending>);

#[derive(Default)]
struct LeaderRequest {
    all: Partitions,
    read_committed: Partitions,
    samples: BTreeMap<String, BTreeMap<i32, BTreeSet<i64>>>,
}

struct Marks {
    start: Offsets,
    stable: Offsets,
    end: Offsets,
    samples: HashMap<String, BTreeMap<i32, Sampled>>,
}

impl Logs {
    pub fn request<'a>(client: &Client, groups: impl Iterator<Item = Interest<'a>>) -> Self {
        let mut topics = BTreeMap::<&str, (&Leaders, bool)>::new();
        let mut requests = HashMap::<&Address, LeaderRequest>::new();
        for Interest { selection, isolation_level, samples } in groups {
            for (topic, leaders) in &selection.found {
                topics.entry(topic).or_insert((leaders, false)).1 |= isolation_level == IsolationLevel::ReadCommitted;
            }
            for (topic, number, offset) in samples {
                let leader = selection.found.get(topic).and_then(|leaders| leaders.get(number as usize)?.as_ref());
                let Some(request) = leader.map(|leader| requests.entry(leader).or_default()) else { continue };
                request.samples.entry(topic.to_owned()).or_default().entry(number).or_default().insert(offset);
            }
        }
        for (topic, (leaders, read_committed)) in topics {
            for (number, leader) in (0..).zip(leaders) {
                let Some(leader) = leader else { continue };
                let request = requests.entry(leader).or_default();
                request.all.entry(topic.to_owned()).or_default().push(number);
                if read_committed {
                    request.read_committed.entry(topic.to_owned()).or_default().push(number);
                }
            }
        }
        let pending = |(leader, request): (&Address, LeaderRequest)| {
            (leader.clone(), read_marks(client.broker(leader), request).boxed().shared())
        };
        Self(requests.into_iter().map(pending).collect())
    }

    pub async fn of(&self, selection: &Selection<'_>, isolation_level: IsolationLevel) -> GroupLogs {
        let mut pending = HashMap::new();
        for leader in selection.found.values().copied().flatten().flatten() {
            pending.entry(leader).or_insert_with(|| self.0.get(leader).cloned());
        }
        let mut waits = Vec::new();
        for (leader, marks) in pending {
            waits.extend(marks.map(|marks| async move { (leader, marks.await) }));
        }
        let answers: HashMap<_, _> = futures::future::join_all(waits).await.into_iter().collect();

        let log = |topic: &str, number: i32, leader: &Option<Address>| {
            let Some((leader, marks)) = leader.as_ref().and_then(|leader| answers.get_key_value(leader)) else {
                return Err(Error::new(Kind::PartitionUnavailable, "the partition has no leader"));
            };
            let marks = marks.as_ref().map_err(Error::clone)?;
            let sample = marks.samples.get(topic).and_then(|samples| samples.get(&number));
            Ok((marks.log(leader, topic, number, isolation_level)?, sample.cloned()))
        };
        let topic_logs = |(topic, leaders): (&&str, &&Leaders)| {
            (topic.to_string(), (0..).zip(*leaders).map(|(number, leader)| log(topic, number, leader)).collect())
        };
        selection.found.iter().map(topic_logs).collect()
    }
}

/// Reads the lowest offset first. All three only rise, so in this order none can seem to pass the next.
async fn read_marks(leader: Arc<Broker>, request: LeaderRequest) -> Result<Arc<Marks>, Error> {
    let start = list(&leader, Mark::Start, &request.all).await?;
    let stable = list(&leader, Mark::LastStable, &request.read_committed).await?;
    let end = list(&leader, Mark::End, &request.all).await?;
    let mut marks = Marks { start, stable, end, samples: HashMap::new() };
    let offsets = marks.offsets_to_sample(&leader.address, request);
    if !offsets.is_empty() {
        // Without samples, lag is still an upper bound.
        let mut reply = leader.call(&Fetch(&offsets)).await.ok();
        for (topic, offsets) in offsets {
            let mut answers = reply.as_mut().map(|reply| reply.remove(&topic).unwrap_or_default());
            let sample = |(number, from)| match answers.as_mut().map(|answers| answers.remove(&number)) {
                Some(Some(Ok(batches))) => Some((number, Ok(Arc::new(Sample { from, batches })))),
                Some(Some(Err(Code::TOPIC_AUTHORIZATION_FAILED))) => Some((number, Err(SampleError::NoAcl))),
                // The partition is moving, or the broker throttles us.
                Some(_) => None,
                None => Some((number, Err(SampleError::NoReply))),
            };
            marks.samples.insert(topic, offsets.into_iter().filter_map(sample).collect());
        }
    }
    Ok(Arc::new(marks))
}

async fn list(leader: &Broker, mark: Mark, partitions: &Partitions) -> Result<Offsets, Error> {
    if partitions.is_empty() { Ok(Offsets::new()) } else { leader.call(&ListOffsets { mark, partitions }).await }
}

impl Marks {
    /// A partition may appear once in a Fetch. The lowest offset often serves the groups after it too.
    fn offsets_to_sample(&self, leader: &Address, request: LeaderRequest) -> BTreeMap<String, BTreeMap<i32, i64>> {
        let wanted =
            request.samples.iter().flat_map(|(topic, wanted)| wanted.iter().map(move |offsets| (topic, offsets)));
        let granted = wanted.filter_map(|(topic, (number, offsets))| {
            let log = |level| self.log(leader, topic, *number, level);
            let log = log(IsolationLevel::ReadCommitted).or_else(|_| log(IsolationLevel::ReadUncommitted)).ok()?;
            let mut offsets = offsets.iter().map(|offset| log.start.max(*offset));
            Some((topic, *number, offsets.find(|offset| (1..=REACH).contains(&(log.stable - offset)))?))
        });
        let mut offsets = BTreeMap::<String, BTreeMap<i32, i64>>::new();
        for (topic, number, offset) in granted.take(fetch::MAX_PARTITIONS) {
            offsets.entry(topic.clone()).or_default().insert(number, offset);
        }
        offsets
    }

    fn log(&self, leader: &Address, topic: &str, number: i32, isolation_level: IsolationLevel) -> Result<Log, Error> {
        let mark = |offsets: &Offsets| {
            let answer = offsets.get(topic).and_then(|partitions| partitions.get(&number));
            let answer = answer.ok_or_else(|| Error::left_out(leader, ListOffsets::API))?;
            let offset = answer.and_then(|offset| offset.ok_or(Code::OFFSET_NOT_AVAILABLE));
            offset.map_err(|code| Error::refused(leader, ListOffsets::API, code))
        };
        let (start, end) = (mark(&self.start)?, mark(&self.end)?);
        let stable = if isolation_level == IsolationLevel::ReadCommitted { mark(&self.stable)? } else { end };
        Ok(Log { start, stable, end })
    }
}
