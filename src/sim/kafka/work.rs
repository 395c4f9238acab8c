//! Consumers at work: they read at a finite speed, commit, and may hang or crash.
//!
//! Reading costs no events. It is worked out afterwards, in stretches of at most a second.

use super::group::{ClientId, Kafka, Stage};
use super::log::Partitions;
use super::reading::{Commits, Health, Mishap, Poison};
use crate::sim::time::{Beat, Millis, SECOND};
use crate::sim::trace::trace;

/// The default of `max.poll.interval.ms`.
const MAX_POLL_INTERVAL: Millis = 300 * SECOND;
const WARM_UP: Millis = 60 * SECOND;
/// The most records of one partition in a fetch.
const FETCH: f64 = 1000.0;
/// Positions are sums of fractions, so they may fall short of a whole offset by this much.
const ROUNDING: f64 = 1e-6;

impl Kafka {
    pub(super) fn read_until(&mut self, until: Millis) {
        while self.now < until {
            let from = self.now;
            self.now = until.min(Beat { origin: 0, period: SECOND }.next(from));
            self.log.produce_until(self.now);
            self.unowned_time += (self.log.all() - self.being_read()).count() as Millis * (self.now - from);
            let readers = self.members.iter().filter(|member| member.assigned != Partitions::NONE).count();
            for at in 0..self.members.len() {
                self.work(at, from, self.hindrances.shared_limit / readers.max(1) as f64);
            }
            for partition in &mut self.log.partitions {
                if partition.position > partition.furthest || partition.furthest + ROUNDING >= partition.end as f64 {
                    (partition.furthest, partition.unread_since) = (partition.furthest.max(partition.position), None);
                } else {
                    partition.unread_since.get_or_insert(self.now);
                }
            }
        }
    }

    fn work(&mut self, member: usize, from: Millis, limit: f64) {
        let (id, now) = (self.members[member].client, self.now);
        if !self.is_heard(id) || self.members[member].released {
            return;
        }
        let own = self.clients[id].owned & self.members[member].assigned;
        for index in self.log.indices(own) {
            let partition = &mut self.log.partitions[index];
            if partition.reader.replace(id) != Some(id) {
                partition.position = partition.commit.unwrap_or(0) as f64;
            }
            partition.previous = partition.position;
        }
        let (reading, connected) = (self.clients[id].settings.reading, self.clients[id].connected);
        if self.clients[id].health == Health::Working {
            let warm_share = if now - connected < WARM_UP { reading.warm_up_share } else { 1.0 };
            let speed = (reading.speed * warm_share * self.hindrances.speed_share).min(limit);
            self.handle_records(id, own - self.hindrances.paused, speed * (now - from) as f64 / SECOND as f64);
        }
        // Between its JoinGroup and its assignment, a classic member has no generation to commit with.
        let is_rejoining = self.members[member].rejoined.is_some() || matches!(self.stage, Stage::Syncing(_));
        let client = &mut self.clients[id];
        if !client.alive || is_rejoining || (client.is_blocked() && !reading.commits_in_background) {
            return;
        }
        for index in self.log.indices(own) {
            let partition = &mut self.log.partitions[index];
            let committed = partition.commit.unwrap_or(0);
            let offset = match reading.commits {
                Commits::Every(period) => {
                    let due = Beat { origin: connected, period }.last(now);
                    if due <= from {
                        return;
                    }
                    let share = (due - from) as f64 / (now - from) as f64;
                    whole(partition.previous + (partition.position - partition.previous) * share)
                }
                Commits::AfterRecords(size) => committed + (whole(partition.position) - committed) / size * size,
            };
            if offset > committed {
                (partition.commit, client.has_committed) = (Some(offset), true);
            }
        }
    }

    /// Handles up to `capacity` records, unless the app breaks.
    fn handle_records(&mut self, id: ClientId, readable: Partitions, capacity: f64) {
        let (indices, now, poison) = (self.log.indices(readable), self.now, self.hindrances.poison);
        let (client, partitions) = (&mut self.clients[id], &mut self.log.partitions);
        let reading = client.settings.reading;
        let reachable = |index: usize, end: i64| match poison {
            Some(poison) if poison.partition == index => end.min(poison.offset) as f64,
            _ => end as f64,
        };
        let waiting = |index: usize| (reachable(index, partitions[index].end) - partitions[index].position).max(0.0);
        let backlog: f64 = indices.clone().map(waiting).sum();
        if backlog > 0.0 {
            client.first_record.get_or_insert(now);
        }
        if let Some(((mishap, after), first)) = reading.breaks.zip(client.first_record)
            && now - first >= after
            && (backlog > 0.0 || mishap == Mishap::Crashes)
        {
            if let Some(index) = indices.clone().find(|index| waiting(*index) > 0.0)
                && reading.commits_in_background
            {
                partitions[index].position = partitions[index].position.floor() + 1.0;
            }
            return self.suffer(id, mishap);
        }
        if backlog <= capacity {
            client.fetched.clear();
            indices.clone().for_each(|index| partitions[index].position = reachable(index, partitions[index].end));
        } else if reading.in_turns {
            let mut left = capacity;
            while left > ROUNDING {
                if client.fetched.is_empty() {
                    let fetch =
                        |at: usize| (at, reachable(at, partitions[at].end).min(partitions[at].position + FETCH));
                    client.fetched.extend(indices.clone().map(fetch));
                }
                let (index, until) = client.fetched[client.fetched.len() - 1];
                let read = left.min(until - partitions[index].position);
                partitions[index].position += read;
                left -= read;
                client.fetched.pop_if(|_| left > ROUNDING);
            }
        } else {
            for index in indices.clone() {
                let partition = &mut partitions[index];
                partition.position += (reachable(index, partition.end) - partition.position) * capacity / backlog;
            }
        }
        if let Some(Poison { partition, offset, causes: Some(mishap) }) = poison
            && partitions[partition].end > offset
            && partitions[partition].position + 0.5 >= offset as f64
            && indices.clone().any(|index| index == partition)
        {
            self.suffer(id, mishap);
        }
    }

    fn suffer(&mut self, id: ClientId, mishap: Mishap) {
        trace!(self.now, "consumer {}: {mishap:?}", self.clients[id].settings.name);
        self.clients[id].broke = Some(self.now);
        match mishap {
            Mishap::Stalls => self.clients[id].health = Health::Stalled,
            Mishap::Blocks => self.clients[id].health = Health::BlockedSince(self.now),
            Mishap::Crashes => self.fail(id, "the app has crashed"),
        }
    }

    /// The client stops reading these partitions. Their next reader begins at the commit.
    pub(super) fn give_up(&mut self, id: ClientId, partitions: Partitions) {
        let can_commit = self.is_heard(id) && self.member_of(id).is_some();
        let client = &mut self.clients[id];
        client.fetched.clear();
        for index in self.log.indices(partitions) {
            let partition = &mut self.log.partitions[index];
            let was_reading = partition.reader.take_if(|reader| *reader == id).is_some();
            let has_news = whole(partition.position) > partition.commit.unwrap_or(0);
            if was_reading && has_news && can_commit && client.settings.reading.commits_on_revoke {
                (partition.commit, client.has_committed) = (Some(whole(partition.position)), true);
            }
        }
    }

    /// A client that has not polled for too long leaves the group. A static one only stops its heartbeats.
    pub(super) fn time_out_blocked_clients(&mut self) {
        for at in (0..self.members.len()).rev() {
            let id = self.members[at].client;
            if matches!(self.clients[id].health, Health::BlockedSince(since) if self.now - since >= MAX_POLL_INTERVAL) {
                let leaves = self.is_heard(id) && self.clients[id].settings.instance.is_none();
                self.fall_silent(id);
                self.clients[id].health = Health::TimedOut;
                if leaves {
                    self.expel(at);
                }
            }
        }
    }
}

fn whole(position: f64) -> i64 {
    (position + ROUNDING) as i64
}
