//! Turns the brokers' answers about one group into a snapshot, with the little that is remembered between rounds.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use jiff::Timestamp;

use super::{
    budget::{ClusterBudget, FREE_BYTES_PER_GROUP, Reservation},
    coordinators::GroupFacts,
    error::Error,
    footprint::of_names,
    layout::Wanted,
    logs::GroupLogs,
    tails::Tails,
};
use crate::group::{
    lag::PartitionLag,
    names::Protocol,
    snapshot::{Member, Receipt, Snapshot},
    source::{Query, TopicPattern, Topics, is_streams_repartition},
};

/// Members choose these, and each costs memory to compile. Further ones are resolved by assignment alone.
const MAX_MEMBER_PATTERNS: usize = 8;
/// The most that one takes once it is compiled. A group's first is free, as the one in a spec is.
const PATTERN_BYTES: usize = 1 << 20;

#[derive(Default)]
pub struct Tracker {
    /// What the members last subscribed to.
    subscribed: BTreeSet<String>,
    /// By topic and partition; see [`PartitionLag::measure`].
    baselines: HashMap<String, BTreeMap<i32, i64>>,
    /// The members' regular expressions. `None` for one that does not compile here.
    patterns: HashMap<String, Option<TopicPattern>>,
    pub tails: Tails,
    /// By topic, the partitions that have been seen with a commit.
    committed: HashMap<String, BTreeSet<i32>>,
    tasks: Option<u32>,
    /// The protocol that the broker last showed.
    pub protocol: Option<Protocol>,
    /// By member id. The planner may skip a snapshot, and would then take a member for younger than it is.
    first_seen: HashMap<String, Timestamp>,
    reservation: Option<Reservation>,
}

impl Tracker {
    /// Reserves memory for what it remembers. If the budget refuses, it forgets everything.
    pub fn reserve(&mut self, budget: &ClusterBudget) -> Result<(), Error> {
        let names = (self.subscribed.iter().chain(self.patterns.keys()).chain(self.first_seen.keys()))
            .chain(self.baselines.keys().chain(self.committed.keys()));
        let bytes = of_names(names)
            + 32 * self.baselines.values().map(BTreeMap::len).sum::<usize>()
            + 12 * self.committed.values().map(BTreeSet::len).sum::<usize>()
            + PATTERN_BYTES * self.patterns.len().saturating_sub(1)
            + self.tails.footprint();
        self.reservation = None;
        let reservation = budget.open_reservation(FREE_BYTES_PER_GROUP).grown(bytes);
        self.reservation =
            Some(reservation.inspect_err(|_| *self = Self { protocol: self.protocol, ..Self::default() })?);
        Ok(())
    }

    pub fn topics(&mut self, query: &Query, facts: &GroupFacts) -> Wanted {
        let mut wanted = Wanted { names: self.subscribed_topics(facts), matching: None };
        if query.topics != Topics::Subscribed {
            // Users do not declare repartition topics, but their lag counts like any other.
            wanted.names.retain(|topic| is_streams_repartition(&query.group_id, topic));
        }
        match &query.topics {
            Topics::Named(names) => wanted.names.extend(names.iter().cloned()),
            Topics::Matching(pattern) => wanted.matching = Some((pattern.clone(), query.group_id.clone())),
            Topics::Subscribed => {}
        }
        wanted
    }

    fn subscribed_topics(&mut self, facts: &GroupFacts) -> BTreeSet<String> {
        let members = &facts.description.members;
        if !facts.description.subtopologies.is_empty() {
            return facts.description.subtopologies.iter().flatten().cloned().collect();
        }
        let mut shown = BTreeSet::new();
        for (member, regex) in members {
            shown.extend(&member.subscription);
            if regex.is_some() || member.subscription.is_empty() {
                shown.extend(member.assignment.keys());
            }
        }
        if !shown.is_empty() {
            self.subscribed = shown.into_iter().cloned().collect();
        }
        if members.is_empty() || self.subscribed.is_empty() {
            let committed = facts.commits.iter().filter(|(_, commits)| commits.values().any(|it| *it != Ok(None)));
            // Nothing else tells of a topic that has had no record yet.
            let unread = self.subscribed.iter().filter(|it| self.committed.get(*it).is_none_or(BTreeSet::is_empty));
            return committed.map(|(topic, _)| topic).chain(unread).cloned().collect();
        }
        self.subscribed.clone()
    }

    pub fn snapshot(
        &mut self,
        query: &Query,
        started: Timestamp,
        facts: &GroupFacts,
        logs: GroupLogs,
        missing_topics: BTreeMap<String, String>,
    ) -> Snapshot {
        self.baselines.retain(|topic, _| logs.contains_key(topic) || missing_topics.contains_key(topic));
        self.tails.keep_only(|topic| logs.contains_key(topic));
        let topics = self.lags(query, started, facts, logs);
        let description = &facts.description;
        let mut snapshot = Snapshot {
            isolated: BTreeMap::new(),
            cluster_id: None,
            started,
            state: description.state,
            protocol: description.protocol,
            assignor: description.assignor.clone(),
            assignment_epoch: description.assignment_epoch,
            tasks: None,
            share_limit: facts.share_limit,
            lacks: description.lacks,
            may_remove_members: description.may_read,
            members: self.members(&description.members, &topics),
            topics,
            missing_topics,
            topics_without_read: self.tails.refused(),
            lost_commits: BTreeMap::new(),
            receipt: Receipt::default(),
        };
        // A task on its way to another member is in nobody's assignment.
        self.tasks = if snapshot.is_settled() { description.tasks } else { self.tasks };
        snapshot.tasks = count_tasks(&description.subtopologies, &snapshot).or(self.tasks);
        self.protocol = description.protocol.or(self.protocol);
        snapshot.lost_commits = self.lost_commits(query, facts, &snapshot);
        snapshot
    }

    fn lost_commits(&mut self, query: &Query, facts: &GroupFacts, snapshot: &Snapshot) -> BTreeMap<String, usize> {
        // Where only commits name the topics, a topic goes when they do.
        let known_by_commits = query.topics == Topics::Subscribed && snapshot.members.is_empty();
        self.committed.retain(|topic, _| {
            known_by_commits || snapshot.topics.contains_key(topic) || snapshot.missing_topics.contains_key(topic)
        });
        for (topic, partitions) in &snapshot.topics {
            let committed = self.committed.entry(topic.clone()).or_default();
            committed.retain(|number| (*number as usize) < partitions.len());
            committed.extend((0..).zip(partitions).filter(|(_, it)| it.commit.is_some()).map(|(number, _)| number));
        }
        let lost = self.committed.iter().filter(|(topic, _)| !snapshot.missing_topics.contains_key(*topic));
        let lost = lost.filter_map(|(topic, numbers)| {
            let commit = |number| facts.commits.get(topic).and_then(|commits| commits.get(number));
            let lost = numbers.iter().filter(|number| matches!(commit(*number), None | Some(Ok(None)))).count();
            (lost > 0).then(|| (topic.clone(), lost))
        });
        lost.collect()
    }

    fn lags(
        &mut self,
        query: &Query,
        now: Timestamp,
        facts: &GroupFacts,
        logs: GroupLogs,
    ) -> BTreeMap<String, Vec<PartitionLag>> {
        let mut topics = BTreeMap::new();
        for (topic, logs) in logs {
            let commits = facts.commits.get(&topic);
            let samples = logs.iter().map(|log| log.as_ref().ok().and_then(|(_, sample)| sample.clone())).collect();
            let mut baselines = self.baselines.remove(&topic).unwrap_or_default();
            let lag = |(number, log): (i32, Result<_, Error>)| {
                let commit = commits.and_then(|commits| commits.get(&number)).copied().unwrap_or(Ok(None));
                match (commit, log) {
                    (Err(code), _) => PartitionLag::unknown(None, format!("the commit cannot be read ({code})")),
                    (Ok(commit), Err(error)) => PartitionLag::unknown(commit, error.to_string()),
                    (Ok(commit), Ok((log, _))) => {
                        let baseline = baselines.remove(&number);
                        let (lag, baseline) =
                            PartitionLag::measure(commit, log, query.isolation_level, query.offset_reset, baseline);
                        baselines.extend(baseline.map(|baseline| (number, baseline)));
                        lag
                    }
                }
            };
            let mut partitions: Vec<_> = (0..).zip(logs).map(lag).collect();
            if !baselines.is_empty() {
                self.baselines.insert(topic.clone(), baselines);
            }
            self.tails.refine(&topic, &mut partitions, samples, query.isolation_level, now);
            // A share group's records are done with out of order, so there may be fewer left than its offsets show.
            for (number, left) in facts.unacknowledged.get(&topic).into_iter().flatten() {
                let partition = usize::try_from(*number).ok().and_then(|number| partitions.get_mut(number));
                if let Some(partition) = partition.filter(|it| it.commit.is_some() && !it.is_past_end()) {
                    partition.lag = partition.lag.min(Some(*left));
                }
            }
            topics.insert(topic, partitions);
        }
        topics
    }

    fn members(
        &mut self,
        described: &[(Member, Option<String>)],
        topics: &BTreeMap<String, Vec<PartitionLag>>,
    ) -> Vec<Member> {
        let in_use: BTreeSet<_> = described.iter().filter_map(|(_, regex)| regex.as_ref()).collect();
        let mut compiled = std::mem::take(&mut self.patterns);
        for regex in in_use.into_iter().take(MAX_MEMBER_PATTERNS) {
            self.patterns.insert(regex.clone(), compiled.remove(regex).unwrap_or_else(|| regex.parse().ok()));
        }
        let now = crate::clock::now();
        let seen = |id: &String| (id.clone(), *self.first_seen.get(id).unwrap_or(&now));
        self.first_seen = described.iter().map(|(member, _)| seen(&member.id)).collect();
        let resolve = |(member, regex): &(Member, Option<String>)| {
            let mut member = Member { first_seen: self.first_seen.get(&member.id).copied(), ..member.clone() };
            if let Some(regex) = regex {
                let pattern = self.patterns.get(regex).and_then(Option::as_ref);
                let matching = topics.keys().filter(|topic| pattern.is_some_and(|pattern| pattern.matches(topic)));
                member.subscription.extend(matching.chain(member.assignment.keys()).cloned());
            }
            member
        };
        let mut members: Vec<_> = described.iter().map(resolve).collect();
        members.sort_by(|a, b| a.id.cmp(&b.id));
        members
    }
}

/// A subtopology has a task for each partition of its widest topic.
fn count_tasks(subtopologies: &[Vec<String>], snapshot: &Snapshot) -> Option<u32> {
    let widest =
        |topics: &Vec<String>| topics.iter().filter_map(|topic| snapshot.topics.get(topic)).map(Vec::len).max();
    let tasks: usize = subtopologies.iter().map(widest).sum::<Option<_>>()?;
    (tasks > 0).then_some(tasks as u32)
}
