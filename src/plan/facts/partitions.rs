//! Whether each partition is being read, and which partitions a new pod is not expected to read.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::{members::Members, owner::Death};
use crate::api::{BadRecordCause, Phase, Suspect};
use crate::group::flow::{Progress, Seconds, Timelines, seconds, timestamp};
use crate::group::snapshot::Member;
use crate::plan::state::{Seat, Seats};

pub fn index(timelines: &Timelines, suspect: &Suspect) -> Option<usize> {
    timelines.index(&suspect.topic, suspect.partition)
}

/// By name: the partitions that an old pod left unread, on purpose or not. They are not held against the next owner.
#[derive(Debug, Default)]
pub struct Excuses {
    by_partition: BTreeMap<String, Excuse>,
    /// Those of an earlier leader have been read from status.
    is_restored: bool,
}

#[derive(Debug)]
struct Excuse {
    /// The old pod. Status does not store it.
    pod: Option<String>,
    /// The commit at which it stayed. `None` if too few records waited for it to commit, which excuses only as few.
    offset: Option<i64>,
}

pub struct Partitions<'a> {
    pub timelines: &'a Timelines,
    /// Left unread by an old pod.
    excused: BTreeSet<usize>,
    /// The stable revision was given these to read, and could not. Or they are suspected of stopping every consumer.
    bad_records: BTreeSet<usize>,
    /// A wait that is shorter than this is well inside the lag target, and never a failure.
    pub harmless_wait: Seconds,
}

/// Starts the timelines from what an earlier leader stored.
pub fn restore(timelines: &mut Timelines, seats: &Seats) {
    for it in seats.analysis().iter().flat_map(|analysis| &analysis.overdue) {
        timelines.restore_wait(&it.partition, it.offset, seconds(it.since));
    }
    for it in seats.resource.status.unread.iter().flat_map(|unread| &unread.partitions) {
        timelines.restore_stuck(&it.topic, it.partition, it.offset, seconds(it.since));
    }
}

/// Tells the timelines what snapshots cannot show.
pub fn annotate(timelines: &mut Timelines, seats: &Seats, members: &Members) {
    if seats.resource.status.asleep.is_some() {
        timelines.forget_waits();
    }
    if seats.size() > 0 {
        timelines.forget_outside_reader();
    }
    for seat in seats.iter() {
        let is_running = seat.is_in_use() && seats.pod(seat).is_some_and(|pod| pod.is_present());
        let closing = members.of(seat).iter().filter(|own| !is_running || own.is_dead(seat));
        closing.for_each(|own| timelines.note_closing(&own.member.id));
    }
}

impl Excuses {
    fn follow(&mut self, timelines: &Timelines, seats: &Seats, members: &Members) {
        if members.group().is_readable() && !std::mem::replace(&mut self.is_restored, true) {
            for name in seats.analysis().iter().flat_map(|analysis| &analysis.stuck) {
                let excuse = timelines
                    .find(name)
                    .map(|index| Excuse { pod: None, offset: Some(timelines.timeline(index).position) });
                self.by_partition.extend(excuse.map(|excuse| (name.clone(), excuse)));
            }
        }
        // An old pod may flush as it closes, so a commit alone does not show that the app commits as few records as wait now.
        self.by_partition.retain(|name, excuse| {
            timelines.find(name).map(|index| timelines.timeline(index)).is_some_and(|timeline| {
                let is_due = timelines.commit_pattern().is_some() && timeline.batch_full_since.is_some();
                Some(timeline.position) == excuse.offset || !is_due
            })
        });

        // It may have been evicted from a node that had long been off.
        let left_unasked = |seat: &Seat| seat.is_in_use() && seats.pod(seat).is_some_and(|pod| !pod.is_present());
        let is_down = |seat: &Seat| {
            let has_crashed_member = members.of(seat).iter().any(|own| own.death.is_some_and(|it| it != Death::Ended));
            seat.phase() == Phase::Lost
                || left_unasked(seat)
                || members.outside_group.get(&seat.pod).is_some()
                || (seat.is_in_use() && has_crashed_member)
        };
        // An untraced member may be that of any pod that is down, or has been within a session.
        let is_recent = |exit| !seats.passed(exit, members.session_timeout());
        let has_crashed =
            |seat: &Seat| seat.is_in_use() && seats.pod(seat).and_then(|pod| pod.last_exit).is_some_and(is_recent);
        let any_is_down = seats.iter().any(|seat| is_down(seat) || has_crashed(seat));
        // A pod that was down read nothing, which says nothing of its partitions. Nor may a pod excuse itself, once the
        // template is put back to its revision.
        let is_ignored = |seat: &&Seat| {
            let is_updated = !seat.is_retired() && !seats.is_outdated(seat);
            is_down(seat) || is_updated || (any_is_down && members.live(seat).next().is_none())
        };
        let ignored_pods: BTreeSet<_> = seats.iter().filter(is_ignored).map(|seat| &seat.pod).collect();
        let an_old_pod_is_down = seats.iter().any(|seat| is_down(seat) && seats.runs_stable(seat));
        self.by_partition
            .retain(|_, excuse| excuse.pod.as_ref().map_or(!an_old_pod_is_down, |pod| !ignored_pods.contains(pod)));

        if !members.group().is_readable() {
            return;
        }
        // What a revision that never proved itself leaves unread is no excuse for the next.
        let proved = seats.rollout().last_proved(seats.resource.revision);
        let is_old = |seat: &Seat| seats.is_outdated(seat) && proved.is_none_or(|it| seats.runs(seat, it));
        let is_old_pod_at_work = |seat: &&Seat| seat.is_in_use() && !left_unasked(seat) && is_old(seat);
        // A member that cannot be traced is an old pod's only until a new one runs. A pod that is leaving may be new too.
        let untraced_are_old = !any_is_down
            && !seats.iter().any(Seat::is_retired)
            && members.untraced.spare_pods == 0
            && seats.iter().filter(|it| it.is_in_use() && members.untraced.includes(it)).all(is_old);
        for seat in seats.outdated().filter(is_old_pod_at_work) {
            let is_untraced = untraced_are_old && members.untraced.includes(seat);
            let untraced = if is_untraced { &members.untraced.members[..] } else { &[] };
            let owned = members.live(seat).chain(untraced).flat_map(|own| timelines.assigned(own.member));
            for index in owned.filter(|index| timelines.is_late(*index)) {
                let offset = timelines.is_overdue(index).then_some(timelines.timeline(index).position);
                self.by_partition.insert(timelines.name(index), Excuse { pod: Some(seat.pod.clone()), offset });
            }
        }
    }
}

impl<'a> Partitions<'a> {
    pub fn new(timelines: &'a Timelines, seats: &Seats, members: &Members, excuses: &mut Excuses) -> Self {
        excuses.follow(timelines, seats, members);
        let bad_records = seats.analysis().into_iter().flat_map(|analysis| &analysis.bad_records);
        let bad_records = bad_records
            .filter_map(|it| timelines.find(&it.partition).filter(|at| timelines.timeline(*at).position < it.offset));
        let suspects = seats.resource.status.bad_records.iter().filter(|it| it.cause != BadRecordCause::Retry);
        let bad_records = bad_records.chain(suspects.flat_map(|it| &it.suspects).filter_map(|it| index(timelines, it)));
        Self {
            timelines,
            excused: excuses.by_partition.keys().filter_map(|name| timelines.find(name)).collect(),
            bad_records: bad_records.collect(),
            harmless_wait: f64::from(seats.resource.spec.scaling.target_lag_seconds.unwrap_or(0)) / 2.0,
        }
    }

    pub fn is_excused(&self, index: usize) -> bool {
        self.excused.contains(&index) || self.has_bad_record(index)
    }

    pub fn excused(&self) -> impl Iterator<Item = usize> {
        self.excused.iter().copied()
    }

    pub fn has_bad_record(&self, index: usize) -> bool {
        self.bad_records.contains(&index)
    }

    /// It has records that it should commit. A partition whose offsets are unknown may have some.
    pub fn has_work(&self, member: &Member) -> bool {
        self.timelines.assigned(member).any(|index| match self.timelines.progress(index) {
            Progress::Unknown => true,
            Progress::Idle => false,
            // It gets the usual time to show that it does better than the old pod.
            _ if !self.timelines.is_late(index) => true,
            Progress::FillingBatch { .. }
                if self.timelines.commit_pattern().is_some_and(|it| it.commits_full_batches()) =>
            {
                false
            }
            _ => !self.is_excused(index),
        })
    }

    /// Records wait on some of its partitions, and its commit is late on all of those.
    pub fn has_stalled(&self, member: &Member) -> bool {
        let mut waiting =
            self.timelines.assigned(member).filter(|at| self.timelines.progress(*at) != Progress::Idle).peekable();
        waiting.peek().is_some() && waiting.all(|index| self.timelines.is_late(index))
    }

    /// Records wait on a partition that it has yet to commit on, as while Kafka Streams restores that task's state.
    pub fn has_unstarted_partition(&self, member: &Member) -> bool {
        self.timelines.assigned(member).any(|index| {
            let timeline = self.timelines.timeline(index);
            timeline.waiting_records() > 0 && timeline.moved_at <= Some(timeline.owned_since) && !self.is_excused(index)
        })
    }

    /// When it last gained a partition, or a commit on one moved, whoever made it.
    pub fn last_change(&self, member: &Member) -> Option<Seconds> {
        let timelines = self.timelines.assigned(member).map(|index| self.timelines.timeline(index));
        timelines.map(|it| it.owned_since.max(it.moved_at.unwrap_or_default())).reduce(f64::max)
    }

    /// When the member was last seen to commit on the partitions that it has now, and since when it has left records waiting.
    pub fn last_commit_and_wait(&self, member: &Member) -> (Option<Timestamp>, Option<Timestamp>) {
        let timelines = || self.timelines.last_assigned(&member.id).iter().map(|index| self.timelines.timeline(*index));
        let last_commit = timelines().filter_map(|it| it.moved_at.filter(|at| *at > it.owned_since)).reduce(f64::max);
        let first_wait = timelines().filter_map(|it| Some(it.waiting_since?.max(it.owned_since))).reduce(f64::min);
        (last_commit.map(timestamp), first_wait.map(|since| timestamp(since.max(last_commit.unwrap_or(since)))))
    }

    /// It counts up to two.
    pub fn commits_since(&self, member: &Member, since: Timestamp) -> usize {
        self.timelines.commits_since(&member.id, seconds(since))
    }

    /// The partitions whose commits are overdue, if the member has not committed on any other meanwhile. In a rebalance,
    /// only those count that were overdue when it began.
    pub fn overdue(&self, member: &Member, now: Timestamp) -> Vec<usize> {
        let timelines = self.timelines;
        let silence = timelines.last_commit(&member.id).map_or(f64::INFINITY, |at| seconds(now) - at);
        let is_overdue = |index: &usize| {
            let timeline = timelines.timeline(*index);
            let was_late =
                timeline.unowned_since.is_none_or(|at| timeline.owner_wait(at) >= timelines.late_after(*index));
            timelines.is_overdue(*index) && was_late && silence >= timelines.late_after(*index)
        };
        timelines.last_assigned(&member.id).iter().copied().filter(is_overdue).collect()
    }
}
