//! Follows all of a group's partitions from snapshot to snapshot. It is the one place that tracks commits.

use std::collections::{BTreeMap, VecDeque};

use super::commit_pattern::{CommitPattern, CommitSamples, Sample};
use super::ends::EndOffsets;
use super::reader::{BacklogSpeed, Commit, Reader, Throughput};
use super::timeline::{CommitMove, Progress, Timeline};
use super::{Seconds, seconds};
use crate::group::snapshot::{Member, Snapshot, State};

const COMMIT_GAPS_KEPT: usize = 32;
/// If snapshots are further apart, the brokers were likely out of reach in between.
const LONGEST_SNAPSHOT_GAP: Seconds = 30.0;
/// A member that still has its partitions this long after a commit was not closing.
const CLOSING: Seconds = 10.0;
/// A reader that is not a member is taken to be there for this long after its last commit.
const OUTSIDE_READER_GONE: Seconds = 600.0;
/// A member whose next record has waited this long when it commits has a backlog.
pub const BEHIND: Seconds = 5.0;

#[derive(Debug, Default)]
pub struct Timelines {
    widths: Vec<(String, usize)>,
    /// Goes up when partitions come or go. An index from before that means another partition, or none.
    pub numbering: u32,
    pub(super) all: Vec<Timeline>,
    pub(super) ends: EndOffsets,
    /// By member id, as last assigned.
    pub(super) readers: BTreeMap<String, Reader>,
    /// By member id: a time before its latest commit, and one before the commit before that.
    committers: BTreeMap<String, [Option<Seconds>; 2]>,
    pub(super) commit_gaps: VecDeque<Seconds>,
    samples: CommitSamples,
    pub(super) now: Option<Seconds>,
    /// When commits last moved while the group had no members, as those of Flink and Spark do.
    outside_commit_at: Option<Seconds>,
    /// The highest speed that the last snapshot proved a member to have reached.
    pub reached: f64,
    /// How long a new owner may take to restore a partition's state. Meanwhile it is neither slow nor stuck.
    pub restore_time: Seconds,
    /// A share group's members read every partition together, so they count as one reader of so many. Otherwise 0.
    pub(super) share_members: usize,
}

impl Timelines {
    /// Returns whether the snapshot is new. A member handles `capacity` records a second, and is backlogged once they
    /// wait for `behind`.
    pub fn follow(&mut self, snapshot: &Snapshot, capacity: f64, behind: Seconds) -> bool {
        let now = seconds(snapshot.started);
        if self.now.is_some_and(|last| last >= now) {
            return false;
        }
        let has_gap = self.now.is_some_and(|last| now - last > LONGEST_SNAPSHOT_GAP);
        if self.is_broken_by(snapshot) {
            self.start_over(snapshot);
        }
        self.all.iter_mut().filter(|it| has_gap || !it.known).for_each(|timeline| timeline.restart_clocks(now));
        let before = self.now.replace(now).unwrap_or(now);
        let moves = self.take_offsets(snapshot, (before, now));
        let has_rebalanced = match snapshot.share_limit {
            Some(_) => self.take_pool(snapshot),
            None => self.take_assignment(snapshot, before < now),
        };
        let members_per_reader = self.share_members.max(1) as f64;
        self.reached = 0.0;
        let mut readers = std::mem::take(&mut self.readers);
        for reader in readers.values_mut() {
            if reader.partitions.iter().any(|index| self.is_restoring(*index)) {
                *reader = Reader::new(std::mem::take(&mut reader.partitions));
            } else if snapshot.state == State::Stable {
                self.watch_commits(reader, &moves, (before, now), behind);
                self.take_sample(reader, &moves, has_rebalanced || has_gap, now);
            }
            self.estimate_position(reader, &moves, members_per_reader * capacity * (now - before));
        }
        (self.readers, self.reached) = (readers, self.reached / members_per_reader);
        self.find_stuck(now);
        let positions: Vec<_> = self.all.iter().map(|timeline| timeline.position).collect();
        self.ends.forget_before(&positions, now);
        true
    }

    /// Other partitions, or offsets that do not follow on from the last ones.
    fn is_broken_by(&self, snapshot: &Snapshot) -> bool {
        let widths = snapshot.topics.iter().map(|(topic, all)| (topic, all.len()));
        let mut pairs = snapshot.topics.values().flatten().zip(&self.all);
        !widths.eq(self.widths.iter().map(|(topic, width)| (topic, *width)))
            || pairs.any(|(partition, timeline)| partition.end.is_some_and(|end| !timeline.known || end < timeline.end))
    }

    /// Rates are measured anew. Each partition that is still there keeps its timeline.
    fn start_over(&mut self, snapshot: &Snapshot) {
        let all = snapshot.topics.iter().flat_map(|(topic, all)| (0..).zip(all).map(move |one| (topic, one)));
        let timelines = all.map(|(topic, (number, partition))| {
            let earlier = self.index(topic, number).map(|index| &self.all[index]);
            let earlier = earlier.filter(|timeline| partition.end.is_none_or(|end| end >= timeline.end));
            earlier.map(|timeline| Timeline { was_skipped: false, ..timeline.clone() }).unwrap_or_default()
        });
        self.all = timelines.collect();
        let widths: Vec<_> = snapshot.topics.iter().map(|(topic, all)| (topic.clone(), all.len())).collect();
        self.numbering += u32::from(widths != self.widths);
        self.widths = widths;
        (self.ends, self.readers, self.now, self.share_members) = Default::default();
    }

    fn take_offsets(&mut self, snapshot: &Snapshot, between: (Seconds, Seconds)) -> Vec<CommitMove> {
        let mut owners = vec![None; self.all.len()];
        for member in &snapshot.members {
            self.assigned(member).for_each(|index| owners[index] = Some(member.id.as_str()));
        }
        // A partition's first commit may be the operator's own.
        let was_unowned = self.all.iter().all(|timeline| timeline.unowned_since.is_some() && timeline.commit.is_some());
        let partitions = snapshot.topics.values().flatten().zip(&mut self.all).zip(owners);
        let moves: Vec<_> =
            partitions.map(|((shown, timeline), owner)| timeline.follow(shown, owner, between)).collect();
        self.ends.add(between.1, self.all.iter().map(|timeline| timeline.end).collect());

        let outside_commit = (was_unowned && moves.iter().any(|it| it.has_moved)).then_some(between.1);
        let is_recent = |at: &Seconds| snapshot.members.is_empty() && between.1 - at < OUTSIDE_READER_GONE;
        self.outside_commit_at = outside_commit.or(self.outside_commit_at).filter(is_recent);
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

    pub(super) fn is_restoring(&self, index: usize) -> bool {
        let timeline = &self.all[index];
        let is_in_time =
            timeline.restoring_since.zip(self.now).is_some_and(|(since, now)| now - since < self.restore_time);
        is_in_time && timeline.waiting_records() > 0
    }

    /// No speed is measured across a change in the number of members. Returns whether there was one.
    fn take_pool(&mut self, snapshot: &Snapshot) -> bool {
        let working = snapshot.members.iter().filter(|member| member.partition_count() > 0).count();
        let has_changed = std::mem::replace(&mut self.share_members, working) != working;
        if has_changed {
            let all = (working > 0).then(|| (String::new(), Reader::new((0..self.all.len()).collect())));
            self.readers = all.into_iter().collect();
        }
        has_changed
    }

    /// No speed is measured across a rebalance. Returns whether there was one.
    fn take_assignment(&mut self, snapshot: &Snapshot, knows_earlier: bool) -> bool {
        self.share_members = 0;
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
            partitions.iter().filter(is_new).for_each(|index| self.all[*index].restoring_since = self.now);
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
        let wait = |index: &usize| self.age(*index, self.all[*index].position as f64, before);
        let wait = reader.partitions.iter().filter(|index| moves[**index].has_moved).map(wait).reduce(f64::max);
        let busy = wait.is_some_and(|wait| wait >= behind);
        let has_backlog = wait.is_some_and(|wait| wait >= behind.min(BEHIND));
        for &index in &reader.partitions {
            let age = self.age(index, self.all[index].position as f64, before);
            let timeline = &mut self.all[index];
            let waits = !moves[index].has_moved && timeline.waiting_records() > 0;
            timeline.was_skipped = waits && age >= behind && wait.map_or(timeline.was_skipped, |_| !busy);
            if moves[index].has_moved {
                timeline.behind_since = (age >= BEHIND).then(|| timeline.behind_since.unwrap_or(now));
            } else if has_backlog {
                timeline.owner_busy_at = now;
            }
        }
        let timelines = || reader.partitions.iter().map(|index| &self.all[*index]);
        let has_commit_due = timelines().any(|timeline| timeline.waiting_records() > 0 && !timeline.was_skipped);
        let (handled, arrived) =
            (timelines().map(|t| t.position as f64).sum(), timelines().map(|t| t.end as f64).sum());
        reader.first_position.get_or_insert(handled);
        if let Some(wait) = wait {
            if let Some(since) = reader.commit_due_since.take()
                && reader.last_commit().is_some()
            {
                self.commit_gaps.push_front(now - since);
                self.commit_gaps.truncate(COMMIT_GAPS_KEPT);
            }
            self.reached = self.reached.max(reader.add(Commit { between, handled, arrived, wait }, behind));
        }
        reader.commit_due_since = has_commit_due.then(|| reader.commit_due_since.unwrap_or(now));
    }

    /// Members commit what they have when a rebalance begins, so nothing near one is a sample.
    fn take_sample(&mut self, reader: &mut Reader, moves: &[CommitMove], is_disturbed: bool, now: Seconds) {
        if is_disturbed {
            reader.unconfirmed = None;
            return;
        }
        let latest = reader.partitions.iter().filter_map(|index| moves[*index].by_owner).reduce(Sample::merge);
        let has_backlog =
            reader.partitions.iter().any(|at| moves[*at].has_moved && self.all[*at].behind_since.is_some());
        let latest = latest.map(|sample| if has_backlog { sample.under_backlog() } else { sample });
        if let Some((_, mut sample)) = reader.unconfirmed.take_if(|(at, _)| latest.is_some() || now - *at >= CLOSING) {
            let is_idle = reader.partitions.iter().all(|index| self.all[*index].waiting_records() == 0);
            sample.left_nothing = is_idle && latest.is_none();
            self.samples.add(sample);
        }
        reader.unconfirmed = latest.map(|sample| (now, sample)).or(reader.unconfirmed);
    }

    fn find_stuck(&mut self, now: Seconds) {
        let mut of_member = vec![None; self.all.len()];
        for reader in self.readers.values() {
            let waiting = reader.partitions.iter().map(|index| self.all[*index].waiting_records());
            let waiting = waiting.fold(0, i64::saturating_add);
            reader.partitions.iter().for_each(|index| of_member[*index] = Some(waiting));
        }
        let pattern = self.samples.pattern().copied();
        // With no pattern, one record may be what an app leaves that commits one offset too low.
        let (per_partition, per_member) = pattern.map_or((2, 2), |it| (it.partition_records, it.member_records));
        for (index, of_member) in of_member.into_iter().enumerate() {
            let is_restoring = self.is_restoring(index);
            let timeline = &mut self.all[index];
            let is_full =
                timeline.waiting_records() >= per_partition.max(1) && of_member.is_none_or(|all| all >= per_member);
            timeline.batch_full_since = is_full.then(|| timeline.batch_full_since.unwrap_or(now));
            if timeline.known && !is_restoring {
                timeline.update_stuck(pattern.as_ref(), now);
            }
        }
    }

    fn estimate_position(&mut self, reader: &Reader, moves: &[CommitMove], records: f64) {
        let committed = reader.partitions.iter().any(|index| moves[*index].has_moved);
        let mut backlog = 0.0;
        for &index in &reader.partitions {
            let timeline = &mut self.all[index];
            timeline.processed = if committed { timeline.position as f64 } else { timeline.processed };
            backlog += if timeline.was_skipped { 0.0 } else { timeline.end as f64 - timeline.processed };
        }
        let done = if backlog > records { records / backlog } else { 1.0 };
        for &index in &reader.partitions {
            let timeline = &mut self.all[index];
            timeline.processed +=
                if timeline.was_skipped { 0.0 } else { done * (timeline.end as f64 - timeline.processed) };
        }
    }

    /// How long the record at this offset had waited by then. With no way to date it, it is taken to be very old.
    pub(super) fn age(&self, index: usize, offset: f64, then: Seconds) -> Seconds {
        if offset + 0.5 >= self.all[index].end as f64 {
            return 0.0;
        }
        self.ends.arrival(index, offset).map_or(f64::INFINITY, |arrival| (then - arrival).max(0.0))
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
        if let Some(timeline) = self.index(topic, number).map(|index| &mut self.all[index])
            && timeline.position == offset
            && timeline.waiting_records() > 0
        {
            (timeline.waiting_since, timeline.is_stuck) = (Some(since), true);
        }
    }

    /// An earlier operator saw records wait at this offset, under the partition's present owner.
    pub fn restore_wait(&mut self, name: &str, offset: i64, since: Seconds) {
        if let Some(timeline) = self.find(name).map(|index| &mut self.all[index])
            && timeline.position == offset
            && timeline.waiting_records() > 0
        {
            (timeline.waiting_since, timeline.owned_since) = (Some(since), since);
        }
    }

    /// The group is asleep, so records wait on purpose.
    pub fn forget_waits(&mut self) {
        for timeline in &mut self.all {
            (timeline.waiting_since, timeline.is_stuck) = (timeline.waiting_since.and(self.now), false);
        }
    }

    /// The group has pods, so a commit with no members was a reset of its offsets.
    pub fn forget_outside_reader(&mut self) {
        self.outside_commit_at = None;
    }

    /// The member's process is stopping, so its last commit says nothing of the app's pattern.
    pub fn note_closing(&mut self, member: &str) {
        if let Some(reader) = self.readers.get_mut(member) {
            reader.unconfirmed = None;
        }
    }

    /// The indexes by which the other methods take a partition.
    pub fn all(&self) -> std::ops::Range<usize> {
        0..self.all.len()
    }

    /// The last snapshot showed the offsets of at least half of the partitions.
    pub fn most_are_known(&self) -> bool {
        2 * self.all.iter().filter(|timeline| timeline.known).count() >= self.all.len()
    }

    pub fn progress(&self, index: usize) -> Progress {
        match self.all[index].progress(self.samples.pattern(), self.now.unwrap_or_default()) {
            Progress::Idle => Progress::Idle,
            _ if self.outside_commit_at.is_some() => Progress::Unknown,
            Progress::FillingBatch { .. } if self.is_restoring(index) => Progress::KeepingUp,
            progress => progress,
        }
    }

    pub fn timeline(&self, index: usize) -> &Timeline {
        &self.all[index]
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
        if self.is_restoring(index) { 0.0 } else { self.all[index].owner_wait(self.now.unwrap_or_default()) }
    }

    /// Its owner has taken longer than usual to commit on it, however few records wait.
    pub fn is_late(&self, index: usize) -> bool {
        self.owner_wait(index) >= self.late_after(index)
    }

    pub fn late_after(&self, index: usize) -> Seconds {
        self.all[index].late_after(self.samples.pattern())
    }

    pub fn stuck_after(&self, index: usize) -> Seconds {
        self.all[index].stuck_after(self.samples.pattern())
    }

    /// Its commit is late, and enough records wait that it should have been made.
    pub fn is_overdue(&self, index: usize) -> bool {
        self.is_late(index) && self.all[index].batch_full_since.is_some()
    }

    /// It is stuck, and its present or last owner has had it for long enough to be the cause.
    pub fn is_stuck_with_owner(&self, index: usize) -> bool {
        let now = self.now.unwrap_or_default();
        self.all[index].is_stuck_after(self.owner_wait(index), self.samples.pattern(), now)
    }

    /// `None` for a member with no partitions, and in a rebalance.
    pub fn throughput(&self, member: &str) -> Option<Throughput<'_>> {
        self.readers.get(member)?.throughput()
    }

    pub fn backlog_speed(&self, member: &str) -> Option<BacklogSpeed> {
        self.readers.get(member)?.backlog_speed()
    }

    /// Counts the partition as stuck until its commit moves: the next owner would fare no better.
    pub fn abandon(&mut self, topic: &str, number: i32) {
        if let Some(index) = self.index(topic, number) {
            self.all[index].is_abandoned = true;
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
}
