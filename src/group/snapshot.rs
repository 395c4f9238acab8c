//! The state of a group at one time, as the brokers showed it.

use std::{
    any::Any,
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use jiff::Timestamp;

use super::{
    lag::PartitionLag,
    names::{Assignor, Protocol},
};

/// The default of a broker's `group.share.max.size`.
pub const USUAL_SHARE_LIMIT: u32 = 200;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Snapshot {
    /// Taken before the first request was sent, so that all of the snapshot is at least this new.
    pub started: Timestamp,
    pub cluster_id: Option<String>,
    pub state: State,
    /// `None` for a group that the broker does not know.
    pub protocol: Option<Protocol>,
    /// The assignor's name as shown. A classic group shows it only while stable.
    pub assignor: Option<String>,
    /// Rises when the broker computes a new assignment. A classic group has none.
    pub assignment_epoch: Option<i32>,
    /// Kafka Streams only: its active tasks, when it was last seen settled.
    pub tasks: Option<u32>,
    /// Share groups only: the most members that the broker allows.
    pub share_limit: Option<u32>,
    pub lacks: Lacks,
    pub members: Vec<Member>,
    /// Each topic's partitions, in order: a partition's number is its index.
    pub topics: BTreeMap<String, Vec<PartitionLag>>,
    /// Topics that were named but could not be read, with the reason.
    pub missing_topics: BTreeMap<String, String>,
    /// Topics on which markers count as lag, since the Read ACL is missing.
    pub topics_without_read: BTreeSet<String>,
    /// Whether we have the Read ACL on the group, if the broker says.
    pub may_remove_members: Option<bool>,
    /// By topic, how many partitions had a commit and now have none.
    pub lost_commits: BTreeMap<String, usize>,
    /// By topic, the partitions that are not meant to have an owner. No broker shows that, so the planner fills it in.
    pub isolated: BTreeMap<String, BTreeSet<i32>>,
    pub receipt: Receipt,
}

/// Keeps a large snapshot's memory reserved in the budget for as long as anybody holds the snapshot.
#[derive(Clone, Debug, Default)]
pub struct Receipt {
    _reservation: Option<Arc<dyn Any + Send + Sync>>,
}

impl Receipt {
    pub fn of(reservation: impl Any + Send + Sync) -> Self {
        Self { _reservation: Some(Arc::new(reservation)) }
    }
}

impl PartialEq for Receipt {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

/// Where a group is to start reading a partition.
#[derive(Clone, Debug, PartialEq)]
pub struct StartCommit {
    pub topic: String,
    pub partition: i32,
    pub offset: i64,
    /// The commit that was seen there. If the partition has another by now, that one stays.
    pub replaces: Option<i64>,
}

/// The features that the broker does not offer.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Lacks {
    pub static_members: bool,
    pub consumer: bool,
    pub share: bool,
    pub streams: bool,
}

impl Lacks {
    pub fn protocol(self, protocol: Protocol) -> bool {
        match protocol {
            Protocol::Classic => false,
            Protocol::Consumer => self.consumer,
            Protocol::Share => self.share,
            Protocol::Streams => self.streams,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum State {
    Stable,
    PreparingRebalance,
    CompletingRebalance,
    Assigning,
    Reconciling,
    /// A streams group whose topics are not all there.
    NotReady,
    Empty,
    /// Also a group that has never existed.
    Dead,
    #[default]
    Unknown,
}

impl State {
    pub fn name(self) -> &'static str {
        match self {
            Self::Stable => "Stable",
            Self::PreparingRebalance => "PreparingRebalance",
            Self::CompletingRebalance => "CompletingRebalance",
            Self::Assigning => "Assigning",
            Self::Reconciling => "Reconciling",
            Self::NotReady => "NotReady",
            Self::Empty => "Empty",
            Self::Dead => "Dead",
            Self::Unknown => "Unknown",
        }
    }

    pub fn is_at_rest(self) -> bool {
        matches!(self, Self::Stable | Self::Empty | Self::Dead)
    }
}

/// How often a group is read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cadence {
    #[default]
    Regular,
    /// Often enough to wake a sleeping group promptly.
    Alert,
    /// For while a rollout, a resize or a repair is under way.
    Hurried,
}

/// Any group of a cluster, without its offsets.
#[derive(Debug)]
pub struct ListedGroup {
    pub id: String,
    /// A `Protocol`, or the protocol type of a group that is not of consumers.
    pub protocol: String,
    pub assignor: Option<String>,
    pub members: Vec<Member>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Member {
    /// New for each process, also when the instance id stays.
    pub id: String,
    pub instance_id: Option<String>,
    pub client_id: String,
    /// When it first appeared in a snapshot, if the reader of the group tracks that.
    pub first_seen: Option<Timestamp>,
    /// An address, written as Kubernetes writes a pod's.
    pub host: String,
    /// KIP-848 only: a static member that has closed, and whose instance id is free to take.
    pub released: bool,
    /// Classic only: it writes its subscription in a format from before Kafka 3.4, as do the clients that have no
    /// cooperative assignor.
    pub may_lack_cooperative: bool,
    /// Empty while a classic group rebalances.
    pub subscription: BTreeSet<String>,
    /// Empty while a classic group rebalances, since what brokers show then is stale.
    pub assignment: BTreeMap<String, BTreeSet<i32>>,
}

impl Member {
    /// The name that a user knows it by.
    pub fn name(&self) -> &str {
        self.instance_id.as_ref().unwrap_or(&self.client_id)
    }

    pub fn partitions(&self) -> impl Iterator<Item = (&String, i32)> {
        self.assignment.iter().flat_map(|(topic, numbers)| numbers.iter().map(move |number| (topic, *number)))
    }

    pub fn partition_count(&self) -> usize {
        self.assignment.values().map(BTreeSet::len).sum()
    }
}

impl Snapshot {
    /// Each topic's partition count.
    pub fn widths(&self) -> Vec<u32> {
        self.topics.values().map(|partitions| partitions.len() as u32).collect()
    }

    /// The most members that all get work.
    pub fn ceiling(&self, assignor: Assignor) -> u32 {
        self.share_limit.or(self.tasks).unwrap_or_else(|| assignor.ceiling(&self.widths()))
    }

    pub fn partition(&self, topic: &str, number: i32) -> Option<&PartitionLag> {
        self.topics.get(topic)?.get(usize::try_from(number).ok()?)
    }

    /// The total lag, or `None` if that of any topic or partition is unknown.
    pub fn lag(&self) -> Option<i64> {
        if self.topics.is_empty() || !self.missing_topics.is_empty() {
            return None;
        }
        total_lag(self.topics.values().flatten())
    }

    /// Members with no partition. Nobody counts as idle in a rebalance.
    pub fn idle_members(&self) -> usize {
        let idle = self.members.iter().filter(|member| member.partition_count() == 0);
        if self.state == State::Stable { idle.count() } else { 0 }
    }

    /// Those that lack an owner although they should have one.
    pub fn unowned_partitions(&self, topic: &str) -> impl Iterator<Item = i32> {
        let assigned = self.members.iter().filter_map(|member| member.assignment.get(topic));
        let owned: BTreeSet<_> = assigned.chain(self.isolated.get(topic)).flatten().collect();
        (0..self.topics.get(topic).map_or(0, Vec::len) as i32).filter(move |partition| !owned.contains(partition))
    }

    /// How many of a topic's partitions no member holds.
    pub fn unowned(&self, topic: &str) -> usize {
        self.unowned_partitions(topic).count()
    }

    /// Stable is not enough: a cooperative group is also stable between its two rounds, with partitions unowned.
    /// Topics that only some members read do not count, since a rollout that adds one could never finish.
    pub fn is_settled(&self) -> bool {
        let read_by_all = |topic: &&String| self.members.iter().all(|member| member.subscription.contains(*topic));
        self.state == State::Stable && self.topics.keys().filter(read_by_all).all(|topic| self.unowned(topic) == 0)
    }
}

pub fn total_lag<'a>(partitions: impl IntoIterator<Item = &'a PartitionLag>) -> Option<i64> {
    partitions.into_iter().try_fold(0_i64, |sum, partition| Some(sum.saturating_add(partition.lag?)))
}
