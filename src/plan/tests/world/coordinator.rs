//! The world's group, and the snapshots of it.

use super::{Log, NEVER_COMMITS, NEVER_JOINS, Process, READS_EXTRA_TOPIC, SHARES_ID, World};
use crate::group::{
    lag::PartitionLag,
    names::Protocol,
    snapshot::{Member, Snapshot, State},
};

impl World {
    pub fn add_stranger(&mut self) {
        self.serial += 1;
        let subscription = ["orders".into()].into();
        self.members.push(Member { id: format!("stranger-{}", self.serial), subscription, ..Member::default() });
        self.rebalance();
    }

    pub fn join_further_group(&mut self, seat: u32) {
        let instance_id = Some(self.identity.instance_id(seat));
        self.further_members.push(Member { id: format!("further-{seat}"), instance_id, ..Member::default() });
    }

    pub(super) fn read_further_group(&self) -> Option<Snapshot> {
        let members = self.further_members.clone();
        (!members.is_empty()).then(|| Snapshot {
            started: self.now,
            state: State::Stable,
            members,
            ..Snapshot::default()
        })
    }

    /// The broker forgets the members with this client id. A process that runs joins again, unless it is silent.
    pub fn drop_members(&mut self, client_id: &str) {
        self.members.retain(|member| member.client_id != client_id);
        self.rebalance();
    }

    /// Ends the sessions of members that have no process.
    pub fn expire_sessions(&mut self) {
        let alive = |member: &Member| self.processes.iter().any(|process| process.members.contains(&member.id));
        self.members = self.members.iter().filter(|m| alive(m) || m.id.starts_with("stranger")).cloned().collect();
        self.rebalance();
    }

    pub(super) fn join(&mut self) {
        let mut newcomers = false;
        let joins =
            |process: &&mut Process| self.images[&process.pod] != NEVER_JOINS && !self.silent.contains(&process.pod);
        for process in self.processes.iter_mut().filter(joins) {
            let shares_id = self.images[&process.pod] == SHARES_ID;
            process.members.resize(if shares_id { 1 } else { self.threads }, String::new());
            for (thread, id) in process.members.iter_mut().enumerate() {
                let instance_id = process.id.as_ref().map(|id| format!("{id}-{thread}"));
                let earlier =
                    self.members.iter().position(|member| instance_id.is_some() && member.instance_id == instance_id);
                let unreleased =
                    earlier.is_some_and(|at| self.protocol == Protocol::Consumer && !self.members[at].released);
                if unreleased || self.members.iter().any(|member| member.id == *id) {
                    continue;
                }
                self.serial += 1;
                *id = format!("member-{}", self.serial);
                let extra = (self.images[&process.pod] == READS_EXTRA_TOPIC).then_some("extra");
                let topics = self.topics.keys().map(String::as_str).filter(|topic| *topic != "extra").chain(extra);
                let topics =
                    topics.enumerate().filter(|(at, _)| !self.has_listeners || *at == thread).map(|(_, it)| it);
                let assignment = earlier.map(|at| self.members.remove(at).assignment);
                newcomers |= assignment.is_none();
                self.members.push(Member {
                    id: id.clone(),
                    instance_id,
                    client_id: if self.behind_nat { "rdkafka".into() } else { process.pod.clone() },
                    subscription: topics.map(Into::into).collect(),
                    assignment: assignment.unwrap_or_default(),
                    ..Member::default()
                });
            }
        }
        if newcomers {
            self.rebalance();
        }
    }

    pub(super) fn commit(&mut self) {
        let alive =
            self.members.iter().filter(|member| self.processes.iter().any(|it| it.members.contains(&member.id)));
        let read: Vec<_> = alive.flat_map(|member| member.assignment.values().flatten()).collect();
        for (number, log) in (0..).zip(&mut self.logs) {
            let resumed = log.commit.filter(|commit| (log.start..=log.end).contains(commit));
            let position = read.contains(&&number).then(|| log.position.or(resumed).unwrap_or(log.end));
            if let Some(from) = position.filter(|from| *from < log.end) {
                (log.handled, log.commit) = (log.handled + log.end - from, Some(log.end));
            }
            log.position = position.map(|_| log.end);
        }
        for process in
            self.processes.iter().filter(|process| self.under_load && self.images[&process.pod] != NEVER_COMMITS)
        {
            let members = self.members.iter().filter(|member| process.members.contains(&member.id));
            let partitions = members.flat_map(|member| member.assignment.values().flatten());
            self.commits.extend(
                partitions.filter(|number| !self.paused.contains(number)).map(|number| (*number, self.now.as_second())),
            );
        }
    }

    pub fn rebalance(&mut self) {
        self.rebalances += 1;
        self.members.iter_mut().for_each(|member| member.assignment.clear());
        for (topic, width) in &self.topics {
            for partition in 0..*width as i32 {
                let readers = self.members.iter_mut().filter(|member| member.subscription.contains(topic));
                if let Some(member) = readers.min_by_key(|member| member.partition_count()) {
                    member.assignment.entry(topic.clone()).or_default().insert(partition);
                }
            }
        }
    }

    pub(super) fn take_snapshot(&mut self) {
        self.snapshots_under_way.push_back(self.read());
        while self.snapshots_under_way.len() > self.snapshot_delay {
            self.snapshot = self.snapshots_under_way.pop_front();
            for member in self.snapshot.iter_mut().flat_map(|snapshot| &mut snapshot.members) {
                member.first_seen = Some(*self.first_seen.entry(member.id.clone()).or_insert(self.now));
            }
        }
    }

    fn read(&self) -> Snapshot {
        let partition = |number: usize| {
            if let Some(&Log { start, end, commit, .. }) = self.logs.get(number) {
                let lag = Some(commit.map_or(0, |commit| end - commit.max(start)));
                return PartitionLag { start: Some(start), end: Some(end), commit, lag, ..PartitionLag::default() };
            }
            let commit = self.commits.get(&(number as i32)).copied();
            let lag = if self.under_load { 5 + self.now.as_second() - commit.unwrap_or(0) } else { 0 };
            PartitionLag {
                commit,
                start: Some(0),
                end: Some(commit.unwrap_or(0) + lag),
                lag: Some(lag),
                ..PartitionLag::default()
            }
        };
        let mut snapshot = Snapshot {
            cluster_id: None,
            started: self.now,
            state: if self.members.is_empty() { State::Empty } else { State::Stable },
            protocol: Some(self.protocol),
            assignor: (!self.members.is_empty()).then(|| self.assignor.into()),
            assignment_epoch: None,
            members: self.members.clone(),
            topics: self
                .topics
                .iter()
                .map(|(topic, width)| (topic.clone(), (0..*width).map(partition).collect()))
                .collect(),
            ..Snapshot::default()
        };
        (self.distort)(&mut snapshot);
        snapshot
    }
}
