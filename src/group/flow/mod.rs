//! What a run of snapshots shows: how fast records arrive, how long they wait, and how fast members handle them.
//!
//! Commits come seconds or minutes apart, so lag alone is mostly a sawtooth. Between two commits, a member is reckoned
//! to work at its known capacity; each commit corrects that.

mod commit_pattern;
mod ends;
mod pace;
mod reader;
#[cfg(test)]
mod tests;
mod time;
mod timeline;

use std::collections::{BTreeMap, VecDeque};

pub use self::{
    commit_pattern::CommitPattern,
    pace::Pace,
    reader::Limit,
    time::{Seconds, seconds, timestamp},
    timeline::Progress,
};
use self::{
    commit_pattern::{CommitSamples, Sample},
    ends::Ends,
    reader::{Commit, Reader},
    timeline::{CommitMove, Timeline},
};
use super::snapshot::{Member, Snapshot, State};

const COMMIT_GAPS_KEPT: usize = 32;
/// If snapshots are further apart, the brokers were likely out of reach in between.
const LONGEST_SNAPSHOT_GAP: Seconds = 30.0;
/// A member that still has its partitions this long after a commit was not closing.
const CLOSING: Seconds = 10.0;
/// A member whose next record has waited this long when it commits has a backlog.
pub const BEHIND: Seconds = 5.0;

#[derive(Debug, Default)]
pub struct Meter {
    widths: Vec<(String, usize)>,
    tracks: Vec<Timeline>,
    ends: Ends,
    /// By member id, as last assigned.
    readers: BTreeMap<String, Reader>,
    /// By member id: a time before its latest commit, and one before the commit before that.
    committers: BTreeMap<String, [Option<Seconds>; 2]>,
    commit_gaps: VecDeque<Seconds>,
    samples: CommitSamples,
    now: Option<Seconds>,
    /// Commits have moved while the group had no members, as those of Flink and Spark do.
    has_outside_reader: bool,
    /// The highest speed that the last snapshot proved a member to have reached.
    pub reached: f64,
    /// How long a new owner may take to restore a partition's state. Meanwhile it is neither slow nor stuck.
    pub restore_time: Seconds,
    /// A share group's members read every partition together, so they count as one reader of so many. Otherwise 0.
    pooled: usize,
}

/// A member's or a partition's work.
#[derive(Clone, Copy, Debug, Default)]
pub struct Work {
    /// Records a second.
    pub rate: f64,
    /// Records not yet handled, as reckoned, and the age of the oldest.
    pub backlog: f64,
    pub age: Seconds,
}

#[derive(Clone)]
pub struct MemberFlow<'a> {
    pub id: &'a str,
    pub partitions: &'a [usize],
    pub work: Work,
    /// When it was last seen to commit, and how long its next record had waited by then.
    pub last_commit: Option<(Seconds, Seconds)>,
    pub owes_commit: bool,
    pub limit: Option<Limit>,
}

/// Partitions that their owner does not read have no work here.
#[derive(Clone)]
pub struct Flow<'a> {
    pub partitions: Vec<Work>,
    /// Records a second on each partition, read or not.
    pub arrivals: Vec<f64>,
    pub members: Vec<MemberFlow<'a>>,
}

impl Meter {
    /// Returns whether the snapshot is new. A member handles `capacity` records a second, and is backlogged once they
    /// wait for `behind`.
    pub fn follow(&mut self, snapshot: &Snapshot, capacity: f64, behind: Seconds) -> bool {
        let now = seconds(snapshot.started);
        if self.now.is_some_and(|last| last >= now) {
            return false;
        }
        let has_gap = self.now.is_some_and(|last| now - last > LONGEST_SNAPSHOT_GAP);
        let is_broken = self.is_broken_by(snapshot);
        if is_broken {
            self.start_over(snapshot);
        }
        if is_broken || has_gap {
            self.tracks.iter_mut().for_each(|track| track.restart_clocks(now));
        }
        let before = self.now.replace(now).unwrap_or(now);
        let moves = self.take_offsets(snapshot, (before, now));
        let has_rebalanced = match snapshot.share_limit {
            Some(_) => self.take_pool(snapshot),
            None => self.take_assignment(snapshot, before < now),
        };
        let members_per_reader = self.pooled.max(1) as f64;
        self.reached = 0.0;
        let mut readers = std::mem::take(&mut self.readers);
        for reader in readers.values_mut() {
            if reader.partitions.iter().any(|index| self.is_restoring(*index)) {
                *reader = Reader::new(std::mem::take(&mut reader.partitions));
            } else if snapshot.state == State::Stable {
                self.watch_commits(reader, &moves, (before, now), behind);
                self.take_sample(reader, &moves, has_rebalanced || has_gap, now);
            }
            self.reckon(reader, &moves, members_per_reader * capacity * (now - before));
        }
        (self.readers, self.reached) = (readers, self.reached / members_per_reader);
        self.find_stuck(now);
        let positions: Vec<_> = self.tracks.iter().map(|track| track.position).collect();
        self.ends.forget_before(&positions, now);
        true
    }

    /// Other partitions, or offsets that do not follow on from the last ones.
    fn is_broken_by(&self, snapshot: &Snapshot) -> bool {
        let widths = snapshot.topics.iter().map(|(topic, all)| (topic, all.len()));
        let mut pairs = snapshot.topics.values().flatten().zip(&self.tracks);
        !widths.eq(self.widths.iter().map(|(topic, width)| (topic, *width)))
            || pairs.any(|(partition, track)| partition.end.is_some_and(|end| !track.known || end < track.end))
    }

    /// Rates are measured anew. Each partition that is still there keeps its timeline.
    fn start_over(&mut self, snapshot: &Snapshot) {
        let all = snapshot.topics.iter().flat_map(|(topic, all)| (0..).zip(all).map(move |one| (topic, one)));
        let tracks = all.map(|(topic, (number, partition))| {
            let earlier = self.index(topic, number).map(|index| &self.tracks[index]);
            let earlier = earlier.filter(|track| partition.end.is_none_or(|end| end >= track.end));
            earlier.map(|track| Timeline { passed_over: false, ..track.clone() }).unwrap_or_default()
        });
        self.tracks = tracks.collect();
        self.widths = snapshot.topics.iter().map(|(topic, all)| (topic.clone(), all.len())).collect();
        (self.ends, self.readers, self.now, self.pooled) = Default::default();
    }

    fn take_offsets(&mut self, snapshot: &Snapshot, between: (Seconds, Seconds)) -> Vec<CommitMove> {
        let mut owners = vec![None; self.tracks.len()];
        for member in &snapshot.members {
            self.assigned(member).for_each(|index| owners[index] = Some(member.id.as_str()));
        }
        // A partition's first commit may be the operator's own.
        let was_unowned = self.tracks.iter().all(|track| track.unowned_since.is_some() && track.commit.is_some());
        let partitions = snapshot.topics.values().flatten().zip(&mut self.tracks).zip(owners);
        let moves: Vec<_> = partitions.map(|((shown, track), owner)| track.follow(shown, owner, between)).collect();
        self.ends.add(between.1, self.tracks.iter().map(|track| track.end).collect());

        self.has_outside_reader = snapshot.members.is_empty()
            && (self.has_outside_reader || (was_unowned && moves.iter().any(|it| it.has_moved)));
        let mut earlier = std::mem::take(&mut self.committers);
        for member in &snapshot.members {
            let (id, mut times) = earlier.remove_entry(&member.id).unwrap_or_else(|| (member.id.clone(), [None; 2]));
            // A share group does not show which of a partition's members did the work, so it counts for all of them.
            let is_its = |it: CommitMove| it.by_owner.is_some() || (it.has_moved && snapshot.share_limit.is_some());
            if self.assigned(member).any(|index| is_its(moves[index])) {
                times = [Some(between.0), times[0]];
            }
            self.committers.insert(id, times);
        }
        moves
    }

    fn is_restoring(&self, index: usize) -> bool {
        let track = &self.tracks[index];
        let is_in_time =
            track.restoring_since.zip(self.now).is_some_and(|(since, now)| now - since < self.restore_time);
        is_in_time && track.waiting_records() > 0
    }

    /// No speed is measured across a change in the number of members. Returns whether there was one.
    fn take_pool(&mut self, snapshot: &Snapshot) -> bool {
        let working = snapshot.members.iter().filter(|member| member.partition_count() > 0).count();
        let has_changed = std::mem::replace(&mut self.pooled, working) != working;
        if has_changed {
            let all = (working > 0).then(|| (String::new(), Reader::new((0..self.tracks.len()).collect())));
            self.readers = all.into_iter().collect();
        }
        has_changed
    }

    /// No speed is measured across a rebalance. Returns whether there was one.
    fn take_assignment(&mut self, snapshot: &Snapshot, knows_earlier: bool) -> bool {
        self.pooled = 0;
        if snapshot.state != State::Stable && !snapshot.members.is_empty() {
            self.readers.values_mut().for_each(|reader| *reader = Reader::new(std::mem::take(&mut reader.partitions)));
            return true;
        }
        let mut earlier = std::mem::take(&mut self.readers);
        let (earlier_count, mut has_moved_partitions) = (earlier.len(), false);
        for member in &snapshot.members {
            let partitions: Vec<_> = self.assigned(member).collect();
            let known = earlier.remove(&member.id);
            let is_new = |index: &&usize| {
                knows_earlier && known.as_ref().is_none_or(|it| it.partitions.binary_search(index).is_err())
            };
            partitions.iter().filter(is_new).for_each(|index| self.tracks[*index].restoring_since = self.now);
            has_moved_partitions |= known.as_ref().is_some_and(|reader| reader.partitions != partitions);
            let same = known.filter(|reader| reader.partitions == partitions);
            if !partitions.is_empty() {
                self.readers.insert(member.id.clone(), same.unwrap_or_else(|| Reader::new(partitions)));
            }
        }
        has_moved_partitions || self.readers.len() != earlier_count
    }

    fn watch_commits(
        &mut self,
        reader: &mut Reader,
        moves: &[CommitMove],
        between: (Seconds, Seconds),
        behind: Seconds,
    ) {
        let (before, now) = between;
        let wait = |index: &usize| self.age(*index, self.tracks[*index].position as f64, before);
        let wait = reader.partitions.iter().filter(|index| moves[**index].has_moved).map(wait).reduce(f64::max);
        let busy = wait.is_some_and(|wait| wait >= behind);
        let has_backlog = wait.is_some_and(|wait| wait >= behind.min(BEHIND));
        for &index in &reader.partitions {
            let age = self.age(index, self.tracks[index].position as f64, before);
            let track = &mut self.tracks[index];
            let waits = !moves[index].has_moved && track.waiting_records() > 0;
            track.passed_over = waits && age >= behind && wait.map_or(track.passed_over, |_| !busy);
            if moves[index].has_moved {
                track.behind_since = (age >= BEHIND).then(|| track.behind_since.unwrap_or(now));
            } else if waits && has_backlog && !track.is_stuck {
                // A client works through what it has fetched of one partition before it turns to the next.
                track.waiting_since = Some(now);
            }
        }
        let tracks = || reader.partitions.iter().map(|index| &self.tracks[*index]);
        let owes = tracks().any(|track| track.waiting_records() > 0 && !track.passed_over);
        let (handled, arrived) = (tracks().map(|t| t.position as f64).sum(), tracks().map(|t| t.end as f64).sum());
        reader.first_position.get_or_insert(handled);
        if let Some(wait) = wait {
            if let Some(since) = reader.owes_since.take().filter(|_| reader.last_commit().is_some()) {
                self.commit_gaps.push_front(now - since);
                self.commit_gaps.truncate(COMMIT_GAPS_KEPT);
            }
            self.reached = self.reached.max(reader.add(Commit { between, handled, arrived, wait }, behind));
        }
        reader.owes_since = owes.then(|| reader.owes_since.unwrap_or(now));
    }

    /// Members commit what they have when a rebalance begins, so nothing near one is a sample.
    fn take_sample(&mut self, reader: &mut Reader, moves: &[CommitMove], is_disturbed: bool, now: Seconds) {
        if is_disturbed {
            reader.unconfirmed = None;
            return;
        }
        let latest = reader.partitions.iter().filter_map(|index| moves[*index].by_owner).reduce(Sample::merge);
        if let Some((_, mut sample)) = reader.unconfirmed.take_if(|(at, _)| latest.is_some() || now - *at >= CLOSING) {
            let is_idle = reader.partitions.iter().all(|index| self.tracks[*index].waiting_records() == 0);
            sample.left_nothing = is_idle && latest.is_none();
            self.samples.add(sample);
        }
        reader.unconfirmed = latest.map(|sample| (now, sample)).or(reader.unconfirmed);
    }

    fn find_stuck(&mut self, now: Seconds) {
        let mut of_member = vec![None; self.tracks.len()];
        for reader in self.readers.values() {
            let waiting = reader.partitions.iter().map(|index| self.tracks[*index].waiting_records());
            let waiting = waiting.fold(0, i64::saturating_add);
            reader.partitions.iter().for_each(|index| of_member[*index] = Some(waiting));
        }
        let pattern = self.samples.pattern().copied();
        // With no pattern, one record may be what an app leaves that commits one offset too low.
        let (per_partition, per_member) = pattern.map_or((2, 2), |it| (it.partition_records, it.member_records));
        for (index, of_member) in of_member.into_iter().enumerate() {
            let is_restoring = self.is_restoring(index);
            let track = &mut self.tracks[index];
            if track.waiting_records() >= per_partition.max(1) && of_member.is_none_or(|all| all >= per_member) {
                track.batch_full_since.get_or_insert(now);
            }
            if track.known && !is_restoring {
                track.update_stuck(pattern.as_ref(), now);
            }
        }
    }

    fn reckon(&mut self, reader: &Reader, moves: &[CommitMove], records: f64) {
        let committed = reader.partitions.iter().any(|index| moves[*index].has_moved);
        let mut backlog = 0.0;
        for &index in &reader.partitions {
            let track = &mut self.tracks[index];
            track.processed = if committed { track.position as f64 } else { track.processed };
            backlog += if track.passed_over { 0.0 } else { track.end as f64 - track.processed };
        }
        let done = if backlog > records { records / backlog } else { 1.0 };
        for &index in &reader.partitions {
            let track = &mut self.tracks[index];
            track.processed += if track.passed_over { 0.0 } else { done * (track.end as f64 - track.processed) };
        }
    }

    /// How long the record at this offset had waited by then. With no way to date it, it is taken to be very old.
    fn age(&self, index: usize, offset: f64, then: Seconds) -> Seconds {
        if offset + 0.5 >= self.tracks[index].end as f64 {
            return 0.0;
        }
        self.ends.arrival(index, offset).map_or(f64::INFINITY, |arrival| (then - arrival).max(0.0))
    }

    /// The age of the oldest record that is not committed. One that cannot be dated counts from first sight.
    pub fn lag_seconds(&self) -> Option<Seconds> {
        (0..self.tracks.len()).filter_map(|index| self.wait(index)).reduce(f64::max)
    }

    /// The same for one partition.
    pub fn lag_seconds_of(&self, topic: &str, number: i32) -> Option<Seconds> {
        self.index(topic, number).filter(|index| self.tracks[*index].known).and_then(|index| self.wait(index))
    }

    fn wait(&self, index: usize) -> Option<Seconds> {
        let (now, first_seen) = self.now.zip(self.first_seen())?;
        let age = self.age(index, self.tracks[index].position as f64, now);
        Some(if age.is_finite() { age } else { now - first_seen })
    }

    /// The oldest snapshot that is still remembered.
    pub fn first_seen(&self) -> Option<Seconds> {
        self.ends.first_seen()
    }

    /// It is never seen to be shorter than the time between two snapshots.
    pub fn commit_interval(&self) -> Option<Seconds> {
        let mut gaps = Vec::from(self.commit_gaps.clone());
        gaps.sort_by(f64::total_cmp);
        gaps.get(gaps.len() * 3 / 4).copied()
    }

    pub fn commit_pattern(&self) -> Option<CommitPattern> {
        self.samples.pattern().copied()
    }

    /// Starts from what an earlier operator stored, unless commits have been seen since.
    pub fn restore_commit_pattern(&mut self, stored: CommitPattern) {
        self.samples.restore(stored);
    }

    /// An earlier operator found the partition stuck at this offset.
    pub fn restore_stuck(&mut self, topic: &str, number: i32, offset: i64, since: Seconds) {
        if let Some(track) = self.index(topic, number).map(|index| &mut self.tracks[index])
            && track.position == offset
            && track.waiting_records() > 0
        {
            (track.waiting_since, track.is_stuck) = (Some(since), true);
        }
    }

    /// The group is asleep, so records wait on purpose.
    pub fn forget_waits(&mut self) {
        for track in &mut self.tracks {
            (track.waiting_since, track.is_stuck) = (track.waiting_since.and(self.now), false);
        }
    }

    /// The member's process is stopping, so its last commit says nothing of the app's pattern.
    pub fn note_closing(&mut self, member: &str) {
        if let Some(reader) = self.readers.get_mut(member) {
            reader.unconfirmed = None;
        }
    }

    /// The indexes by which the other methods take a partition.
    pub fn all(&self) -> std::ops::Range<usize> {
        0..self.tracks.len()
    }

    pub fn progress(&self, index: usize) -> Progress {
        match self.tracks[index].progress(self.samples.pattern(), self.now.unwrap_or_default()) {
            Progress::Idle => Progress::Idle,
            _ if self.has_outside_reader => Progress::Unknown,
            Progress::FillingBatch { .. } if self.is_restoring(index) => Progress::KeepingUp,
            progress => progress,
        }
    }

    pub fn timeline(&self, index: usize) -> &Timeline {
        &self.tracks[index]
    }

    /// The partitions that the snapshot shows for this member.
    pub fn assigned<'a>(&'a self, member: &'a Member) -> impl Iterator<Item = usize> + use<'a> {
        member.assignment.iter().flat_map(|(topic, numbers)| {
            let (start, width) = self.place(topic).unwrap_or_default();
            let numbers = numbers.iter().filter_map(|number| usize::try_from(*number).ok());
            numbers.filter(move |number| *number < width).map(move |number| start + number)
        })
    }

    /// The partitions that the member had when the group was last stable. None in a share group, where no partition is
    /// one member's alone.
    pub fn last_assigned(&self, member: &str) -> &[usize] {
        self.readers.get(member).map_or(&[], |reader| &reader.partitions)
    }

    /// How often the member has been seen to commit since then. It counts up to two.
    pub fn commits_since(&self, member: &str, since: Seconds) -> usize {
        self.committers.get(member).into_iter().flatten().filter(|time| **time >= Some(since)).count()
    }

    /// A time shortly before the member's latest commit.
    pub fn last_commit(&self, member: &str) -> Option<Seconds> {
        self.committers.get(member)?[0]
    }

    /// How long records have waited at its commit under its present or last owner. Restoring state does not count.
    pub fn owner_wait(&self, index: usize) -> Seconds {
        if self.is_restoring(index) { 0.0 } else { self.tracks[index].owner_wait(self.now.unwrap_or_default()) }
    }

    /// Its owner has taken longer than usual to commit on it, however few records wait.
    pub fn is_late(&self, index: usize) -> bool {
        self.owner_wait(index) >= self.late_after(index)
    }

    pub fn late_after(&self, index: usize) -> Seconds {
        self.tracks[index].late_after(self.samples.pattern())
    }

    pub fn stuck_after(&self, index: usize) -> Seconds {
        self.tracks[index].stuck_after(self.samples.pattern())
    }

    /// Its commit is late, and enough records wait that it should have been made.
    pub fn is_overdue(&self, index: usize) -> bool {
        self.is_late(index) && self.tracks[index].batch_full_since.is_some()
    }

    /// It is stuck, and its present or last owner has had it for long enough to be the cause.
    pub fn is_stuck_with_owner(&self, index: usize) -> bool {
        let now = self.now.unwrap_or_default();
        self.tracks[index].is_stuck_after(self.owner_wait(index), self.samples.pattern(), now)
    }

    /// Partitions on which more pods would not help, since a live owner leaves their records waiting.
    pub fn stuck(&self) -> Vec<usize> {
        let is_left_waiting = |index: &usize| {
            let track = &self.tracks[*index];
            // A rebalance does not add to the wait, nor end it.
            let wait = track.unowned_since.map_or(self.owner_wait(*index), |since| track.owner_wait(since));
            track.is_abandoned || (!self.readers.is_empty() && wait >= self.stuck_after(*index))
        };
        self.all().filter(is_left_waiting).collect()
    }

    /// `None` for a member with no partitions, and in a rebalance.
    pub fn pace(&self, member: &str) -> Option<Pace<'_>> {
        self.readers.get(member)?.pace()
    }

    /// Counts the partition as stuck until its commit moves: the next owner would fare no better.
    pub fn abandon(&mut self, topic: &str, number: i32) {
        if let Some(index) = self.index(topic, number) {
            self.tracks[index].is_abandoned = true;
        }
    }

    /// The index of the topic's first partition, and how many it has.
    fn place(&self, topic: &str) -> Option<(usize, usize)> {
        let place = self.widths.binary_search_by(|(name, _)| name.as_str().cmp(topic)).ok()?;
        Some((self.widths[..place].iter().map(|(_, width)| width).sum(), self.widths[place].1))
    }

    pub fn index(&self, topic: &str, number: i32) -> Option<usize> {
        let (start, width) = self.place(topic)?;
        usize::try_from(number).ok().filter(|number| *number < width).map(|number| start + number)
    }

    pub fn topic_and_number(&self, mut index: usize) -> (&str, i32) {
        for (topic, width) in &self.widths {
            if index < *width {
                return (topic, index as i32);
            }
            index -= width;
        }
        Default::default()
    }

    /// As `topic/partition`.
    pub fn name(&self, index: usize) -> String {
        let (topic, number) = self.topic_and_number(index);
        format!("{topic}/{number}")
    }

    /// The reverse of [`Self::name`].
    pub fn find(&self, name: &str) -> Option<usize> {
        let (topic, number) = name.rsplit_once('/')?;
        self.index(topic, number.parse().ok()?)
    }

    pub fn total_rate(&self, span: Seconds) -> Option<f64> {
        self.ends.total_rate(span)
    }

    /// `None` until the snapshots span a few seconds.
    pub fn flow(&self) -> Option<Flow<'_>> {
        let (now, rates, stuck) = (self.now?, self.ends.rates()?, self.stuck());
        let work = |(index, (track, rate)): (usize, (&Timeline, f64))| {
            if track.passed_over || stuck.binary_search(&index).is_ok() {
                return Work::default();
            }
            if self.is_restoring(index) {
                return Work { rate, ..Work::default() };
            }
            Work { rate, backlog: track.end as f64 - track.processed, age: self.age(index, track.processed, now) }
        };
        let partitions: Vec<_> = self.tracks.iter().zip(rates.iter().copied()).enumerate().map(work).collect();
        let add = |sum: Work, index: &usize| {
            let Work { rate, backlog, age } = partitions[*index];
            Work { rate: sum.rate + rate, backlog: sum.backlog + backlog, age: sum.age.max(age) }
        };
        let members = self.readers.iter().map(|(id, reader)| MemberFlow {
            id,
            partitions: &reader.partitions,
            work: reader.partitions.iter().fold(Work::default(), add),
            last_commit: reader.last_commit().map(|commit| (commit.between.1, commit.wait)),
            owes_commit: reader.owes_since.is_some(),
            limit: reader.limit,
        });
        let members = members.flat_map(|reader| reader.split(self.pooled.max(1))).collect();
        Some(Flow { members, partitions, arrivals: rates })
    }
}

impl MemberFlow<'_> {
    /// Into equal parts. Only the first names the partitions, so that each has one owner.
    fn split(self, parts: usize) -> impl Iterator<Item = Self> {
        let (Work { rate, backlog, age }, by) = (self.work, parts as f64);
        let work = Work { rate: rate / by, backlog: backlog / by, age };
        let limit = self.limit.map(|limit| Limit { speed: limit.speed / by, ..limit });
        (0..parts).map(move |part| Self {
            work,
            limit,
            partitions: if part == 0 { self.partitions } else { &[] },
            ..self
        })
    }
}
