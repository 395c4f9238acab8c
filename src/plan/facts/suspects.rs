//! Which partitions may hold a record that crashes or hangs the consumer.
//!
//! The record is in one of the partitions that the consumer had each time it failed, so every failure narrows the
//! suspects down. So does every partition that someone reads on. Two failures with no partition in common, while no
//! member gets anything done, have a cause that all partitions share.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::{
    layout::Layout,
    members::{Members, node_silent_since},
    partitions::{Partitions, index},
};
use crate::api::{BadRecord, BadRecordCause, Phase, Suspect};
use crate::group::flow::{Timeline, Timelines, seconds, timestamp};
use crate::group::placement::read_partitions;
use crate::group::snapshot::Member;
use crate::plan::model::deadlines::{SAME_FAILURE, STEADY_COUNT, SURVIVED_SUSPECT, UNREAD};
use crate::plan::model::{Pod, passed};
use crate::plan::state::{RolloutState, Seat, Seats};

/// Status lists them, and so many would say little.
const MOST_SUSPECTS: usize = 512;

/// What earlier passes saw.
#[derive(Debug, Default)]
pub struct Suspects {
    /// By pod name or, in a resource with no pods of its own, by member id.
    consumers: BTreeMap<String, Consumer>,
    /// They wait for a newer snapshot, since the record may have arrived after the last.
    new_failures: Vec<Failure>,
    cases: Vec<Case>,
    /// Set while the failures are taken to have a cause that all partitions share.
    shared_since: Option<Timestamp>,
    is_restored: bool,
}

#[derive(Debug, Default)]
struct Consumer {
    member_id: String,
    /// `None` from a rebalance until the group is stable again.
    partitions: Option<Vec<usize>>,
    crashes: u32,
    /// Its joins that no crash has ended yet. A process that crashes before it joins has read nothing.
    joins: u8,
    hangs: bool,
    /// When its node last did not answer, which explains why it commits nothing.
    cut_off: Option<Timestamp>,
}

#[derive(Debug)]
struct Failure {
    cause: BadRecordCause,
    /// Its name and revision.
    pod: Option<(String, String)>,
    partitions: Option<Vec<usize>>,
    noticed: Timestamp,
    /// Its pod's revision is being watched or rolled back, and is the first suspect.
    is_of_doubted_revision: bool,
    /// It hangs with no other partition, so it may as well go on trying.
    holds_nothing_up: bool,
}

#[derive(Debug)]
struct Case {
    record: BadRecord,
    began: Timestamp,
    /// It has failed twice at the same commit. One crash may have any cause.
    is_named: bool,
    /// It has crashed the pod that got its partitions next, too.
    has_spread: bool,
}

/// The facts of one pass that the suspects follow from.
pub struct Evidence<'a> {
    pub seats: &'a Seats<'a>,
    pub members: &'a Members<'a>,
    pub partitions: &'a Partitions<'a>,
    pub layout: Option<&'a Layout>,
}

impl Suspects {
    pub fn bad_records(&self) -> impl Iterator<Item = &BadRecord> {
        self.cases.iter().filter(|case| case.is_named).map(|case| &case.record)
    }

    /// The pod's member has a suspect that has crashed two pods, and so would crash the next that gets it.
    pub fn would_spread_from(&self, pod: &str, member: &Member) -> bool {
        let is_assigned =
            |it: &Suspect| member.assignment.get(&it.topic).is_some_and(|own| own.contains(&it.partition));
        let spreading = self.cases.iter().filter(|case| case.is_named && case.has_spread && case.record.is_confirmed);
        // A rebalance hides the assignment.
        spreading
            .map(|case| &case.record)
            .any(|it| it.pod.as_deref() == Some(pod) || it.suspects.iter().any(is_assigned))
    }

    /// When a failure last gave rise to any suspects.
    pub fn last_failure(&self) -> Option<Timestamp> {
        let new = self.new_failures.iter().filter(|it| it.pod.is_some() && self.shared_since.is_none());
        let cases = self.cases.iter().filter(|case| case.record.pod.is_some());
        cases.map(|case| case.record.failed_at).chain(new.map(|failure| failure.noticed)).max()
    }

    pub fn has_new_failure(&self) -> bool {
        !self.new_failures.is_empty()
    }

    /// The partitions of a pod that has stopped committing while others work.
    pub fn hung(&self, pod: &Pod) -> Option<&[usize]> {
        self.consumers.get(&pod.name).filter(|consumer| consumer.hangs)?.partitions.as_deref()
    }

    /// The named suspects stay, since they are kept by topic and number.
    pub fn forget_assignments(&mut self) {
        (self.consumers, self.new_failures) = Default::default();
    }

    pub fn follow(&mut self, evidence: &Evidence) {
        let Evidence { seats, members, partitions, .. } = *evidence;
        if !std::mem::replace(&mut self.is_restored, true) {
            let stored = seats.resource.status.bad_records.iter().filter(|it| it.cause != BadRecordCause::Retry);
            self.cases = stored
                .map(|it| Case { record: it.clone(), began: it.failed_at, is_named: true, has_spread: false })
                .collect();
        }
        let Some(snapshot) = members.fresh.filter(|it| it.share_limit.is_none() && !seats.is_resetting()) else {
            // An app may crash because it has lost the brokers too.
            return self.forget_assignments();
        };
        let mut earlier = std::mem::take(&mut self.consumers);
        if seats.resource.revision.is_some() {
            self.follow_pods(evidence, &mut earlier);
        } else {
            self.follow_members(evidence, &snapshot.members, earlier);
        }
        self.cases.retain_mut(|case| case.follow(evidence));
        if self.shared_since.is_some_and(|since| someone_works(evidence, since)) {
            self.shared_since = None;
        }
        let due: Vec<_> = self.new_failures.extract_if(.., |failure| failure.noticed < snapshot.started).collect();
        for failure in due {
            self.explain(&failure, evidence, snapshot.started);
        }
        // Bad records on many partitions at once have some other cause.
        let width = partitions.timelines.all().len();
        self.cases.truncate(if width < 4 { 1 } else { (width / 4).max(2) });
    }

    fn follow_pods(&mut self, evidence: &Evidence, earlier: &mut BTreeMap<String, Consumer>) {
        let Evidence { seats, members, .. } = *evidence;
        for (seat, pod) in seats.holders().filter(|(seat, pod)| seat.is_in_use() && pod.is_present()) {
            let crashes = pod.restarts + u32::from(pod.has_crashed());
            let mut consumer = earlier.remove(&pod.name).unwrap_or(Consumer { crashes, ..Consumer::default() });
            let own = members.of(seat).iter().filter(|it| it.group.is_none() && it.other_pod.is_none());
            let own: Vec<_> = own.filter(|it| !it.is_listed(seat)).map(|it| it.member).collect();
            if node_silent_since(seats, pod).is_some() {
                consumer.cut_off = Some(seats.now);
            }
            let has_begun_to_hang = consumer.follow(&own, evidence, &self.cases);
            let has_crashed = std::mem::replace(&mut consumer.crashes, crashes) < crashes;
            // A client whose poll loop hangs leaves the group by itself in the end.
            let has_left = members.outside_group.get(&pod.name).is_some_and(|since| seats.passed(since, STEADY_COUNT));
            let cause = if has_crashed && (consumer.joins > 0 || members.untraced.includes(seat)) {
                consumer.joins = consumer.joins.saturating_sub(1);
                Some(BadRecordCause::Crash)
            } else if has_begun_to_hang || (has_left && consumer.hangs) {
                consumer.hangs = has_begun_to_hang;
                Some(BadRecordCause::Hang)
            } else {
                None
            };
            if let Some(cause) = cause {
                let mut failure = consumer.failure(cause, evidence);
                failure.pod = Some((pod.name.clone(), pod.revision.clone()));
                failure.is_of_doubted_revision = is_doubted(seats, seat, pod);
                if cause == BadRecordCause::Crash
                    && let Some(placed) = evidence.placed_for_trial(seat)
                {
                    failure.partitions.get_or_insert_default().extend(placed);
                }
                self.new_failures.push(failure);
            }
            self.consumers.insert(pod.name.clone(), consumer);
        }
    }

    /// Of another workload's pods the operator sees only the members, so one that goes counts as a crash.
    fn follow_members(&mut self, evidence: &Evidence, members: &[Member], mut earlier: BTreeMap<String, Consumer>) {
        for member in members {
            let (id, mut consumer) =
                earlier.remove_entry(&member.id).unwrap_or_else(|| (member.id.clone(), Consumer::default()));
            if consumer.follow(&[member], evidence, &self.cases) {
                self.new_failures.push(consumer.failure(BadRecordCause::Hang, evidence));
            }
            self.consumers.insert(id, consumer);
        }
        self.new_failures.extend(earlier.values().map(|gone| gone.failure(BadRecordCause::Crash, evidence)));
    }

    fn explain(&mut self, failure: &Failure, evidence: &Evidence, now: Timestamp) {
        let timelines = evidence.partitions.timelines;
        let mut held = failure.partitions.clone().unwrap_or_else(|| timelines.all().collect());
        held.retain(|index| timelines.timeline(*index).waiting_records() > 0);
        let is_held = |suspect: &Suspect| index(timelines, suspect).is_some_and(|index| held.contains(&index));
        let known = self.cases.iter().position(|case| case.record.suspects.iter().any(is_held));
        let is_named = known.is_some_and(|at| self.cases[at].is_named);
        let is_hang = failure.cause == BadRecordCause::Hang;
        let says_nothing = match is_named {
            true => failure.partitions.is_none(),
            false => failure.is_of_doubted_revision || self.shared_since.is_some() || held.len() > MOST_SUSPECTS,
        };
        if says_nothing || held.is_empty() {
            return;
        }
        let (pod, revision) = failure.pod.clone().unzip();
        let Some(case) = known.map(|at| &mut self.cases[at]) else {
            if !is_hang && self.cases.iter().any(|case| !case.record.is_confirmed) {
                self.cases.retain(|case| case.record.is_confirmed);
                self.shared_since = Some(now);
                return;
            }
            let suspects = held.iter().map(|index| Suspect::of(timelines, *index)).collect();
            let (cause, is_confirmed) = (failure.cause, is_hang);
            let record = BadRecord { cause, suspects, pod, revision, failed_at: now, attempts: 0, is_confirmed };
            return self.cases.push(Case { record, began: now, is_named: is_hang, has_spread: false });
        };
        let record = &mut case.record;
        record.suspects.retain(is_held);
        let indexes: Vec<_> = record.suspects.iter().filter_map(|suspect| index(timelines, suspect)).collect();
        // The kubelet restarts a container at once, and it fails again before its partitions can be taken away.
        let is_new_attempt = record.attempts == 0 || passed(record.failed_at, SAME_FAILURE, now);
        if is_named && is_new_attempt && !failure.holds_nothing_up && evidence.are_placed_as_one(&indexes) {
            record.attempts += 1;
        }
        // A workload's members also go in its rollouts, but their partitions do not get stuck then.
        let stands_still = |timeline: &Timeline| {
            timeline.moved_at <= Some(seconds(record.failed_at)) && (pod.is_some() || timeline.is_stuck)
        };
        case.is_named |= is_hang || indexes.iter().any(|index| stands_still(timelines.timeline(*index)));
        case.has_spread |= !is_hang && record.pod != pod;
        (record.cause, record.pod, record.revision, record.failed_at) = (failure.cause, pod, revision, now);
    }
}

impl Suspect {
    pub(in crate::plan) fn of(timelines: &Timelines, index: usize) -> Self {
        let ((topic, partition), timeline) = (timelines.topic_and_number(index), timelines.timeline(index));
        Self { topic: topic.into(), partition, offset: timeline.position, end: timeline.end }
    }
}

impl Evidence<'_> {
    /// All that a seat which tries isolated partitions may have. Its pod may crash on them before any snapshot shows it
    /// as their owner.
    fn placed_for_trial(&self, seat: &Seat) -> Option<Vec<usize>> {
        let placement = self.seats.resource.status.placement.as_ref()?;
        let id = self.seats.resource.identity.instance_id(seat.number);
        let own = || placement.members.iter().filter(|member| member.seat == id);
        let is_isolated = |partition| read_partitions(&placement.isolated).any(|it| it == partition);
        own().flat_map(|member| read_partitions(&member.partitions)).any(is_isolated).then(|| {
            let all = own().flat_map(|it| read_partitions(&it.partitions).chain(read_partitions(&it.gives_up)));
            all.filter_map(|(topic, number)| self.partitions.timelines.index(topic, number)).collect()
        })
    }

    fn are_placed_as_one(&self, indexes: &[usize]) -> bool {
        self.layout.is_some_and(|layout| layout.units_with(indexes).len() == 1)
    }
}

impl Consumer {
    /// Returns whether it has begun to hang. With no members it keeps what it had last.
    fn follow(&mut self, own: &[&Member], evidence: &Evidence, cases: &[Case]) -> bool {
        let Evidence { seats, members, partitions, .. } = *evidence;
        let (timelines, Some(first)) = (partitions.timelines, own.first()) else { return false };
        if self.member_id != first.id {
            (self.member_id, self.joins, self.hangs) = (first.id.clone(), (self.joins + 1).min(2), false);
        }
        // In a rebalance, one that hangs gets no other partitions.
        if !members.group().is_stable() {
            if !self.hangs {
                self.partitions = None;
            }
            return false;
        }
        self.partitions = Some(own.iter().flat_map(|member| timelines.assigned(member)).collect());
        let overdue: Vec<_> = own.iter().flat_map(|member| partitions.overdue(member, seats.now)).collect();
        let is_hung_on = |at: &usize| {
            let (wait, now) = (timelines.owner_wait(*at), seconds(seats.now));
            let since = timestamp(now - wait / 2.0);
            let is_suspect = |case: &Case| case.record.suspects.iter().any(|it| index(timelines, it) == Some(*at));
            let is_alone_in_it =
                || wait >= UNREAD.as_secs_f64().max(2.0 * partitions.harmless_wait) && someone_works(evidence, since);
            // A pod's other listeners may be at work while this one waits on purpose, as for a retry topic.
            timelines.is_stuck_with_owner(*at)
                && own.iter().all(|member| partitions.commits_since(member, since) == 0)
                && (cases.iter().any(|case| case.record.is_confirmed && is_suspect(case)) || is_alone_in_it())
        };
        let hangs = (overdue.iter().any(is_hung_on) || (self.hangs && !overdue.is_empty()))
            && self.cut_off.is_none_or(|at| seats.passed(at, UNREAD));
        !std::mem::replace(&mut self.hangs, hangs) && hangs
    }

    fn failure(&self, cause: BadRecordCause, evidence: &Evidence) -> Failure {
        let partitions = self.partitions.clone();
        let holds_nothing_up = self.hangs && partitions.as_ref().is_some_and(|it| evidence.are_placed_as_one(it));
        Failure {
            cause,
            pod: None,
            partitions,
            noticed: evidence.seats.now,
            is_of_doubted_revision: false,
            holds_nothing_up,
        }
    }
}

impl Case {
    /// Clears the suspects that have been read. Returns whether any is left.
    fn follow(&mut self, evidence: &Evidence) -> bool {
        let (record, timelines) = (&mut self.record, evidence.partitions.timelines);
        let (before, failed_at, mut has_moved) = (record.suspects.len(), seconds(record.failed_at), false);
        record.suspects.retain_mut(|suspect| {
            let Some(index) = index(timelines, suspect) else { return false };
            let timeline = timelines.timeline(index);
            if !timeline.known {
                return true;
            }
            has_moved |= std::mem::replace(&mut suspect.offset, timeline.position) != timeline.position;
            // A long backlog need not be read to its end, and an app may commit too rarely to show that it was.
            let has_new_owner = timeline.unowned_since.is_none() && timeline.owned_since > failed_at;
            let has_survived = evidence.seats.passed(timestamp(timeline.owned_since), SURVIVED_SUSPECT)
                && !timelines.is_stuck_with_owner(index);
            let is_read = timeline.position >= suspect.end || timeline.waiting_records() == 0;
            !is_read && !(has_new_owner && (timeline.moves_by_owner >= 3 || has_survived))
        });
        // Someone may have skipped the record, so it is tried again at once.
        if has_moved {
            record.attempts = 0;
        }
        record.is_confirmed |= (self.is_named && record.suspects.len() < before) || someone_works(evidence, self.began);
        !record.suspects.is_empty()
    }
}

/// One commit may still be of records from before an outage.
fn someone_works(Evidence { members, partitions, .. }: &Evidence, since: Timestamp) -> bool {
    members.fresh.iter().flat_map(|it| &it.members).any(|member| partitions.commits_since(member, since) > 1)
}

/// The rollout's analysis finds out first whether the stable revision fails on the same records.
fn is_doubted(seats: &Seats, seat: &Seat, pod: &Pod) -> bool {
    // Nobody watches a canary once the template has moved on, but its revision is no more proved than it was.
    let is_left_over = seats.resource.is_outdated(pod) && seats.stable().is_some() && !seats.runs_stable(seat);
    if is_left_over && seat.phase() == Phase::Starting {
        return true;
    }
    match seats.analysis() {
        Some(analysis) => analysis.bad_records.is_empty() && !seats.resource.is_outdated(pod),
        None if matches!(seats.rollout().state, RolloutState::Rechecking(..)) => true,
        None => seats.failure().is_some_and(|failure| failure.revision == pod.revision),
    }
}
