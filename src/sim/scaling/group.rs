//! A Deployment of consumers at work: start-ups, rebalances, queues and commits.

use super::work::{Flavour, Work};
use crate::sim::chance::Chance;

/// The most records of one partition in a fetch.
const FETCH: f64 = 1000.0;

pub struct Pod {
    pub id: usize,
    joins_at: usize,
    pub joined: bool,
    pub partitions: Vec<usize>,
    /// The rest of its last fetch: partitions, and the offsets to read them to.
    fetched: Vec<(usize, f64)>,
}

pub struct Group<'a> {
    pub work: &'a Work,
    pub now: usize,
    pub pods: Vec<Pod>,
    pub commits: Vec<i64>,
    pub rebalance: usize,
    pub rebalancing_until: usize,
    /// Records a second for all members together, as behind a database.
    pub shared_limit: f64,
    /// Partitions that the app does not read.
    pub paused: Vec<usize>,
    /// Each second's pods, and each second's arrivals that were handled late.
    pub sizes: Vec<usize>,
    pub late: Vec<f64>,
    pub lags: Vec<f64>,
    positions: Vec<f64>,
    unread_until: Vec<usize>,
    made: usize,
    changed: bool,
    chance: Chance,
}

pub trait Scaler {
    /// The replicas to run from now on.
    fn replicas(&mut self, group: &Group) -> usize;
}

impl Scaler for usize {
    fn replicas(&mut self, _: &Group) -> usize {
        *self
    }
}

impl<'a> Group<'a> {
    /// With so many pods already started.
    pub fn new(work: &'a Work, pods: usize) -> Self {
        let partitions = work.app.partitions;
        let mut group = Self {
            work,
            now: 0,
            pods: Vec::new(),
            commits: vec![0; partitions],
            rebalance: work.app.rebalance(),
            rebalancing_until: 0,
            shared_limit: f64::INFINITY,
            paused: Vec::new(),
            sizes: Vec::new(),
            late: Vec::new(),
            lags: Vec::new(),
            positions: vec![0.0; partitions],
            unread_until: vec![0; partitions],
            made: 0,
            changed: false,
            chance: Chance::new(1),
        };
        group.resize(pods);
        group.pods.iter_mut().for_each(|pod| pod.joins_at = 0);
        group
    }

    pub fn ends(&self) -> &'a [i64] {
        &self.work.ends[self.now]
    }

    pub fn play(mut self, scaler: &mut impl Scaler) -> Self {
        self.run(usize::MAX, scaler);
        self
    }

    /// For so many seconds, or to the end of the load.
    pub fn run(&mut self, seconds: usize, scaler: &mut impl Scaler) {
        for _ in 0..seconds.min(self.work.seconds.len() - self.now) {
            self.now += 1;
            self.rebalance_if_changed();
            self.consume();
            self.keep_score();
            let replicas = scaler.replicas(self);
            self.resize(replicas);
        }
    }

    /// As a rollout does, in an instant.
    pub fn replace_members(&mut self) {
        self.pods.iter_mut().for_each(|pod| pod.id += self.made);
        self.made *= 2;
    }

    pub fn skip_backlog(&mut self) {
        self.positions = self.ends().iter().map(|end| *end as f64).collect();
    }

    /// The sizes that it went through.
    pub fn steps(&self) -> Vec<usize> {
        let mut steps = self.sizes.clone();
        steps.dedup();
        steps
    }

    fn resize(&mut self, replicas: usize) {
        for pod in self.pods.drain(replicas.min(self.pods.len())..) {
            self.changed |= pod.joined;
            pod.partitions.iter().for_each(|partition| self.commits[*partition] = self.positions[*partition] as i64);
        }
        while self.pods.len() < replicas {
            let joins_at = self.now + 1 + (self.work.app.start_up as f64 * self.chance.between(0.9, 1.1)) as usize;
            self.made += 1;
            self.pods.push(Pod { id: self.made, joins_at, joined: false, partitions: Vec::new(), fetched: Vec::new() });
        }
    }

    /// A pod that is ready during a rebalance joins the next one.
    fn rebalance_if_changed(&mut self) {
        for pod in
            self.pods.iter_mut().filter(|pod| !pod.joined && pod.joins_at.max(self.rebalancing_until) <= self.now)
        {
            (pod.joined, self.changed) = (true, true);
        }
        if !std::mem::take(&mut self.changed) {
            return;
        }
        let (partitions, eager) = (self.work.app.partitions, self.work.app.flavour == Flavour::Eager);
        let mut members: Vec<_> = self.pods.iter_mut().filter(|pod| pod.joined).collect();
        let count = members.len();
        let share = |rank: usize| partitions / count + usize::from(rank < partitions % count);
        let mut free = vec![true; partitions];
        for (rank, member) in members.iter_mut().enumerate() {
            member.partitions.truncate(if eager { 0 } else { share(rank) });
            member.partitions.iter().for_each(|partition| free[*partition] = false);
            member.fetched.clear();
        }
        self.rebalancing_until = self.now + self.rebalance;
        let mut free = (0..partitions).filter(|partition| free[*partition]).inspect(|partition| {
            (self.commits[*partition], self.unread_until[*partition]) =
                (self.positions[*partition] as i64, self.rebalancing_until);
        });
        for (rank, member) in members.into_iter().enumerate() {
            let lacking = share(rank) - member.partitions.len();
            member.partitions.extend(free.by_ref().take(lacking));
        }
    }

    fn consume(&mut self) {
        let (app, ends, now) = (&self.work.app, self.ends(), self.now);
        let members = self.pods.iter().filter(|pod| !pod.partitions.is_empty()).count();
        let capacity = self.work.seconds[now - 1].capacity.min(self.shared_limit / members as f64);
        let positions = &mut self.positions;
        for pod in &mut self.pods {
            let readable =
                || pod.partitions.iter().copied().filter(|p| self.unread_until[*p] <= now && !self.paused.contains(p));
            let backlog: f64 = readable().map(|partition| ends[partition] as f64 - positions[partition]).sum();
            if backlog <= capacity {
                readable().for_each(|partition| positions[partition] = ends[partition] as f64);
                pod.fetched.clear();
            } else if app.in_turns {
                let mut left = capacity;
                while left > 1e-6 {
                    if pod.fetched.is_empty() {
                        pod.fetched.extend(readable().map(|p| (p, (ends[p] as f64).min(positions[p] + FETCH))));
                    }
                    let (partition, until) = *pod.fetched.last().unwrap();
                    let read = left.min(until - positions[partition]);
                    (positions[partition], left) = (positions[partition] + read, left - read);
                    pod.fetched.pop_if(|_| left > 1e-6);
                }
            } else {
                readable().for_each(|p| positions[p] += (ends[p] as f64 - positions[p]) * capacity / backlog);
            }
            if now.saturating_sub(pod.joins_at) % app.commit_interval == 0 {
                pod.partitions.iter().for_each(|partition| self.commits[*partition] = positions[*partition] as i64);
            }
        }
    }

    fn keep_score(&mut self) {
        self.sizes.push(self.pods.len());
        self.lags.push(self.ends().iter().zip(&self.positions).map(|(end, position)| *end as f64 - position).sum());
        let Some(due) = self.now.checked_sub(self.work.app.target).filter(|due| *due > 0) else { return };
        let second = self.work.ends[due - 1].iter().zip(&self.work.ends[due]).zip(&self.positions);
        self.late
            .push(second.map(|((first, end), position)| (*end as f64 - position.max(*first as f64)).max(0.0)).sum());
    }
}
