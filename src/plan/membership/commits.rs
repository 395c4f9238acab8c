//! Which members have been seen to commit, and which partitions nobody is expected to move.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::{death::Death, members::Membership};
use crate::api::{Phase, Seat};
use crate::group::snapshot::{Member, Snapshot};
use crate::plan::model::{deadlines::STUCK_PARTITION, passed};
use crate::plan::seat::Seats;

#[derive(Debug, Default)]
pub struct Commits {
    last_snapshot: Option<Timestamp>,
    topics: BTreeMap<String, Vec<Track>>,
    /// By member id: a time before its latest commit, and one before the commit before that.
    committers: BTreeMap<String, [Option<Timestamp>; 2]>,
}

#[derive(Clone, Debug, Default)]
struct Track {
    commit: Option<i64>,
    owner: Option<String>,
    owned_since: Option<Timestamp>,
    /// Since when it has had records to read at this commit.
    behind_since: Option<Timestamp>,
    /// The old pod that left it unread too.
    excused_by: Option<String>,
    unreadable: bool,
    /// When its commit was last seen to move.
    moved: Option<Timestamp>,
}

impl Track {
    /// Its present owner has had records to read for long enough, and has committed none.
    fn is_stuck(&self, at: Option<Timestamp>) -> bool {
        self.behind_since
            .zip(self.owned_since)
            .zip(at)
            .is_some_and(|((a, b), at)| passed(a.max(b), STUCK_PARTITION, at))
    }
}

impl Commits {
    pub fn follow(&mut self, seats: &Seats, members: &Membership) {
        if seats.observation.revision.is_none() {
            return;
        }
        // It may have been evicted from a node that had long been off.
        let left_unasked = |seat: &Seat| seat.is_in_use() && seats.pod(seat).is_some_and(|pod| !pod.is_present());
        let is_down = |seat: &&Seat| {
            seat.phase == Phase::Lost
                || left_unasked(seat)
                || members.absences.contains_key(&seat.pod)
                || (seat.is_in_use()
                    && members.of(seat).iter().any(|own| own.death.is_some_and(|death| death != Death::Ended)))
        };
        // Nor may a pod excuse itself, once the template is put back to its revision.
        seats.iter().filter(is_down).chain(seats.updated()).for_each(|seat| self.withdraw_excuses(&seat.pod));
        // An untraced member may be that of any pod that is down, or has been within a session.
        let is_recent = |exit| !seats.passed(exit, seats.observation.session_timeout());
        let has_crashed =
            |seat: &Seat| seat.is_in_use() && seats.pod(seat).and_then(|pod| pod.last_exit).is_some_and(is_recent);
        let may_hide_dead = seats.iter().any(|seat| is_down(&seat) || has_crashed(seat));
        let untraced = seats.iter().filter(|seat| may_hide_dead && members.live(seat).next().is_none());
        untraced.for_each(|seat| self.withdraw_excuses(&seat.pod));
        let Some(snapshot) = members.fresh else { return };
        self.follow_snapshot(snapshot);
        for seat in seats.iter().filter(|seat| seat.is_in_use() && seats.is_outdated(seat) && !left_unasked(seat)) {
            if seats.stable().is_none() || seats.runs_stable(seat) {
                // A member that cannot be traced is an old pod's only until a new one runs.
                let is_old = members.untraced.contains(&seat.number)
                    && !may_hide_dead
                    && members.untraced_spare == 0
                    && !seats.updated().any(|it| members.untraced.contains(&it.number));
                for own in members.live(seat).chain(members.unexplained.iter().filter(|_| is_old)) {
                    self.excuse_stuck_partitions(&seat.pod, own.member, seats.now);
                }
            }
        }
    }

    fn follow_snapshot(&mut self, snapshot: &Snapshot) {
        let previous = self.last_snapshot.replace(snapshot.started);
        if previous == Some(snapshot.started) {
            return;
        }
        self.committers.retain(|id, _| snapshot.members.iter().any(|member| member.id == *id));
        self.topics.retain(|topic, _| snapshot.topics.contains_key(topic));
        let mut credit = |member: &String| {
            let times = self.committers.entry(member.clone()).or_default();
            if times[0] != previous {
                *times = [previous, times[0]];
            }
        };
        for (topic, partitions) in &snapshot.topics {
            let tracks = self.topics.entry(topic.clone()).or_default();
            tracks.resize(partitions.len(), Track::default());
            let assigned = snapshot.members.iter().filter_map(|member| Some((member, member.assignment.get(topic)?)));
            let owners: BTreeMap<_, _> =
                assigned.flat_map(|(member, numbers)| numbers.iter().map(move |number| (number, &member.id))).collect();
            for ((number, partition), track) in (0..).zip(partitions).zip(tracks) {
                track.unreadable = partition.lag.is_none();
                let Some(lag) = partition.lag else { continue };
                let owner = owners.get(&number).copied();
                // Across a change of owner, it may be the earlier one's last commit.
                if let Some(owner) = owner.filter(|_| partition.commit > track.commit && owner == track.owner.as_ref())
                {
                    credit(owner);
                }
                // A share group does not show which of a partition's members did the work.
                if snapshot.share_limit.is_some() && partition.commit > track.commit && track.owner.is_some() {
                    let reads_it =
                        |member: &&Member| member.assignment.get(topic).is_some_and(|it| it.contains(&number));
                    snapshot.members.iter().filter(reads_it).for_each(|member| credit(&member.id));
                }
                if partition.commit != track.commit || lag <= partition.marker() {
                    let has_moved = partition.commit != track.commit && track.commit.is_some();
                    (track.commit, track.moved) =
                        (partition.commit, has_moved.then_some(snapshot.started).or(track.moved));
                    (track.behind_since, track.excused_by) = (None, None);
                }
                if lag > partition.marker() {
                    track.behind_since.get_or_insert(snapshot.started);
                }
                if owner != track.owner.as_ref() {
                    (track.owner, track.owned_since) = (owner.cloned(), Some(snapshot.started));
                }
            }
        }
    }

    /// What this member leaves unread, on purpose or not, is not held against the next owner.
    fn excuse_stuck_partitions(&mut self, pod: &str, member: &Member, now: Timestamp) {
        for (topic, numbers) in &member.assignment {
            let tracks = (0..).zip(self.topics.get_mut(topic).into_iter().flatten());
            for (_, track) in tracks.filter(|(number, track)| numbers.contains(number) && track.is_stuck(Some(now))) {
                track.excused_by = Some(pod.into());
            }
        }
    }

    /// A pod that was down read nothing, which says nothing of its partitions.
    fn withdraw_excuses(&mut self, pod: &str) {
        for track in self.topics.values_mut().flatten() {
            track.excused_by.take_if(|by| by == pod);
        }
    }

    /// It counts up to two.
    pub fn count_since(&self, member: &Member, since: Timestamp) -> usize {
        self.committers.get(&member.id).into_iter().flatten().filter(|time| **time >= Some(since)).count()
    }

    /// Unknown is not zero.
    pub fn has_work(&self, member: &Member) -> bool {
        let is_excused = |track: &Track| track.excused_by.is_some() && track.is_stuck(self.last_snapshot);
        self.tracks(member).any(|track| track.unreadable || (track.behind_since.is_some() && !is_excused(track)))
    }

    /// Records wait on some of its partitions, and it commits on none of those.
    pub fn has_stalled(&self, member: &Member) -> bool {
        let mut behind = self.tracks(member).filter(|track| track.behind_since.is_some()).peekable();
        behind.peek().is_some() && behind.all(|track| track.is_stuck(self.last_snapshot))
    }

    /// Records wait on a partition that it has yet to commit on, as while Kafka Streams restores that task's state.
    pub fn has_unread_partition(&self, member: &Member) -> bool {
        let is_unread = |track: &Track| track.behind_since.is_some() && track.moved <= track.owned_since;
        self.tracks(member).any(|track| is_unread(track) && track.excused_by.is_none())
    }

    /// When it last gained a partition, or a commit on one moved, whoever made it.
    pub fn last_change(&self, member: &Member) -> Option<Timestamp> {
        self.tracks(member).filter_map(|track| track.moved.max(track.owned_since)).max()
    }

    fn tracks<'a>(&'a self, member: &'a Member) -> impl Iterator<Item = &'a Track> {
        member.assignment.iter().flat_map(|(topic, numbers)| {
            numbers.iter().filter_map(|number| self.topics.get(topic)?.get(usize::try_from(*number).ok()?))
        })
    }
}
