//! Tracks each member while it is in the group, and infers why it left, which a broker does not tell.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use jiff::Timestamp;

use crate::api::{Cause, USUAL_SESSION_SECONDS};
use crate::group::lag::PartitionLag;
use crate::group::snapshot::{Member, Snapshot, State};
use crate::plan::model::deadlines::{KUBELET_LAG, SHORTEST_SESSION};
use crate::plan::model::{Pod, passed};
use crate::plan::{facts::Facts, facts::Members, state::Seats};

#[derive(Debug, Default)]
pub struct TrackedMember {
    /// The member, with the assignment that the broker last showed.
    pub member: Member,
    /// The partitions that were revoked from it since its last commit. librdkafka goes through a rebalance while the
    /// app is still working on a record.
    pub revoked: BTreeSet<(String, i32)>,
    pub process: Option<Process>,
    /// It is in one of our pods or the workload's, or may be.
    pub may_be_ours: bool,
    pub removed_by_us: bool,
    pub last_listed: Timestamp,
    /// As the timelines last showed them: when it committed, and since when it has left records waiting.
    last_commit: Option<Timestamp>,
    waiting_since: Option<Timestamp>,
}

/// The run of a pod's consumer that a member belongs to.
#[derive(Debug)]
pub struct Process {
    pub pod: String,
    restarts: u32,
    /// When it was first seen to have ended.
    pub ended: Option<Timestamp>,
}

impl Process {
    pub fn running<'a>(&self, seats: &Seats<'a>) -> Option<&'a Pod> {
        let pod = seats.pod_named(&self.pod)?;
        (pod.running_since().is_some() && pod.restarts == self.restarts && !pod.gone).then_some(pod)
    }
}

impl TrackedMember {
    pub fn has_restarted(&self) -> bool {
        self.process.as_ref().is_some_and(|process| process.restarts > 0)
    }

    pub fn name(&self) -> String {
        match &self.process {
            Some(process) => format!("pod {}", process.pod),
            None => format!("member {} at {}", self.member.name(), self.member.host),
        }
    }
}

#[derive(Debug, Default)]
pub struct MemberTracker {
    read: Option<Timestamp>,
    pub is_in_workload: bool,
    /// By member id.
    pub present: BTreeMap<String, TrackedMember>,
    /// The members that have left for a reason not yet known, with the time of the first snapshot that lacked each.
    pub gone: Vec<(Timestamp, TrackedMember)>,
    /// The ids of the members that have joined since the last rebalance.
    pub joined_members: Vec<String>,
}

impl MemberTracker {
    /// Returns whether the snapshot is new.
    pub fn follow(&mut self, facts: &Facts, snapshot: &Snapshot) -> bool {
        let Facts { seats, members, .. } = facts;
        for process in self.present.values_mut().filter_map(|entry| entry.process.as_mut()) {
            if process.running(seats).is_none() {
                process.ended.get_or_insert(seats.now);
            }
        }
        let before = self.read.replace(snapshot.started);
        if before == self.read {
            return false;
        }
        let pods: HashMap<_, _> = members.pods_of_members(seats).collect();
        let mut earlier = std::mem::take(&mut self.present);
        let by_instance: HashMap<_, _> = earlier
            .values()
            .filter_map(|entry| Some((entry.member.instance_id.clone()?, entry.member.id.clone())))
            .collect();
        for member in &snapshot.members {
            let mut entry = earlier.remove(&member.id).unwrap_or_else(|| {
                // A static member that comes back takes its own place, with no rebalance.
                let predecessor = member.instance_id.as_ref().and_then(|instance| by_instance.get(instance));
                if before.is_some() && predecessor.is_none_or(|id| self.joined_members.contains(id)) {
                    self.joined_members.push(member.id.clone());
                }
                TrackedMember { member: member.clone(), ..TrackedMember::default() }
            });
            if let (None, Some(pod)) = (&entry.process, pods.get(member.id.as_str())) {
                entry.process = Some(Process { pod: pod.name.clone(), restarts: pod.restarts, ended: None });
            }
            entry.may_be_ours |= entry.process.is_some() || members.untraced.pod_count() > 0;
            (entry.last_listed, entry.member.released) = (snapshot.started, member.released);
            if snapshot.state == State::Stable && entry.member.assignment != member.assignment {
                entry.revoked.extend(entry.member.partitions().map(|(topic, number)| (topic.clone(), number)));
                entry.member = member.clone();
            }
            (entry.last_commit, entry.waiting_since) = facts.partitions.last_commit_and_wait(member);
            if entry.last_commit.is_some() {
                entry.revoked.clear();
            }
            self.present.insert(member.id.clone(), entry);
        }
        self.is_in_workload = facts.resource.spec.has_workload();
        if self.is_in_workload {
            // This includes the members that have just left, since a new workloadRef can stop a pod before the next
            // snapshot.
            self.present.values_mut().chain(earlier.values_mut()).for_each(|entry| entry.may_be_ours = true);
        }
        self.joined_members.retain(|id| self.present.contains_key(id));
        self.gone.extend(earlier.into_values().map(|entry| (snapshot.started, entry)));
        true
    }

    /// Takes the members that have left, once the kubelet has had time to report whether their processes ended.
    pub fn take_departed(&mut self, seats: &Seats) -> Vec<TrackedMember> {
        let is_clear = |(since, entry): &mut (Timestamp, TrackedMember)| {
            let seems_alive = entry.process.as_ref().and_then(|process| process.running(seats));
            !seems_alive.is_some_and(Pod::is_present) || passed(*since, KUBELET_LAG, seats.now)
        };
        self.gone.extract_if(.., is_clear).map(|(_, entry)| entry).collect()
    }
}

/// How far a measured gap in commits may be off. Both its ends are seen up to a snapshot late, and the session timeout
/// runs from the last heartbeat.
const TOLERANCE_SECONDS: i64 = 13;
/// A shorter gap may be just the time between two commits.
const MIN_COMMIT_GAP_SECONDS: i64 = 10;

#[derive(Debug)]
pub struct Departure {
    pub cause: Cause,
    pub message: String,
    pub may_be_ours: bool,
    /// A new process has its instance id, which takes no rebalance.
    pub was_replaced: bool,
    /// Its partitions, if it seems to have been busy with them.
    abandoned: BTreeSet<(String, i32)>,
}

/// Infers why a member left, from the state of its pod and the time since its last commit.
pub fn explain_departure(entry: TrackedMember, facts: &Facts, snapshot: &Snapshot) -> Departure {
    let (member, Facts { seats, members, .. }) = (&entry.member, facts);
    let silence = entry.waiting_since.map_or(0, |since| entry.last_listed.duration_since(since).as_secs());
    let same_client = |other: &&Member| other.client_id == member.client_id && other.host == member.host;
    let is_back = snapshot.members.iter().any(|other| same_client(&other));
    let live = entry.process.as_ref().and_then(|process| process.running(seats));
    let outlived_process =
        |process: &Process| process.ended.is_some_and(|at| passed(at, SHORTEST_SESSION, entry.last_listed));
    let timed_out = fits_session_timeout(members, silence);
    let interval = members.poll_interval_seconds.map(i64::from);
    let since_commit = entry.last_commit.map(|at| entry.last_listed.duration_since(at).as_secs());
    let polled_in_time = since_commit.zip(interval).is_some_and(|(since, most)| since + TOLERANCE_SECONDS < most);
    let (cause, what) = match (&entry.process, live) {
        _ if entry.removed_by_us => (Cause::MemberLeft, "had ended, and Evenkeel removed its member".into()),
        (_, Some(pod)) if !pod.is_present() => (Cause::MemberLeft, "is stopping, and left".into()),
        (_, Some(_)) if timed_out && members.session_timeout_seconds.is_some() => {
            (Cause::SessionTimeout, "runs, but went silent for its session timeout: it is frozen or cut off".into())
        }
        (_, Some(_)) if polled_in_time => {
            (Cause::Unknown, "runs, but left soon after a commit: it may be closing".into())
        }
        (_, Some(_)) => {
            let declared = members.poll_interval_seconds.map(|seconds| format!(" ({seconds} s)"));
            let limit = declared.unwrap_or_default();
            (Cause::DroppedOut, format!("runs, but dropped out, likely over max.poll.interval.ms{limit}"))
        }
        (Some(process), None) if outlived_process(process) => {
            (Cause::SessionTimeout, "ended without leaving, and its session timed out".into())
        }
        (Some(_), None) => (Cause::MemberLeft, "ended, and left".into()),
        (None, _) if is_back => (Cause::Unknown, "is back under a new id: it restarted, or dropped out".into()),
        (None, _) if member.released || timed_out => (Cause::SessionTimeout, "missed its session timeout".into()),
        (None, _) if member.instance_id.is_some() => {
            (Cause::SessionTimeout, "is static, so it missed its session timeout unless someone removed it".into())
        }
        (None, _) if silence > MIN_COMMIT_GAP_SECONDS => {
            (Cause::Unknown, format!("is gone after {silence} s with no commit: it left, timed out or dropped out"))
        }
        (None, _) => (Cause::MemberLeft, "left".into()),
    };
    let was_replaced =
        snapshot.members.iter().any(|other| other.instance_id.is_some() && other.instance_id == member.instance_id);
    let outlasted_poll =
        cause == Cause::Unknown && interval.is_some_and(|most| (silence - most).abs() <= TOLERANCE_SECONDS);
    let was_busy = entry.waiting_since.is_some() && (cause == Cause::DroppedOut || outlasted_poll);
    let owned = member.partitions().map(|(topic, number)| (topic.clone(), number)).chain(entry.revoked.iter().cloned());
    let abandoned = if was_busy { owned.collect() } else { BTreeSet::new() };
    let message = format!("{} {what}", entry.name());
    // The operator does not cause a crash, whatever change it is making.
    let crashed = entry.process.as_ref().and_then(|it| seats.pod_named(&it.pod)).is_some_and(Pod::is_present);
    Departure { cause, message, may_be_ours: entry.may_be_ours && !crashed, was_replaced, abandoned }
}

fn fits_session_timeout(members: &Members, silence: i64) -> bool {
    let fits = |seconds: u32| (silence - i64::from(seconds)).abs() <= TOLERANCE_SECONDS;
    silence >= MIN_COMMIT_GAP_SECONDS
        && fits(members.session_timeout_seconds.unwrap_or(USUAL_SESSION_SECONDS))
        && !members.poll_interval_seconds.is_some_and(fits)
}

/// For each topic and partition, the committed offset at which its owners dropped out, and how many did.
#[derive(Debug, Default)]
pub struct Dropouts(BTreeMap<(String, i32), (Option<i64>, u32)>);

impl Dropouts {
    /// Returns the partitions on which the next owner would fare no better.
    pub fn add(&mut self, departure: &Departure, snapshot: &Snapshot) -> Vec<(String, i32)> {
        let mut hopeless = Vec::new();
        for &(ref topic, number) in &departure.abandoned {
            if let Some(partition) = snapshot.partition(topic, number).filter(|it| it.lag > Some(it.marker())) {
                let (_, times) = self.0.entry((topic.clone(), number)).or_insert((partition.commit, 0));
                *times += 1;
                if departure.cause == Cause::DroppedOut || *times > 1 {
                    hopeless.push((topic.clone(), number));
                }
            }
        }
        hopeless
    }

    pub fn forget_moved(&mut self, snapshot: &Snapshot) {
        let stands = |it: &PartitionLag, commit| it.lag.is_none() || (it.commit == commit && it.lag > Some(0));
        self.0.retain(|(topic, number), (at, _)| snapshot.partition(topic, *number).is_some_and(|it| stands(it, *at)));
    }

    /// The partitions that have lost an owner at the same commit more than once.
    pub fn repeated(&self) -> Vec<String> {
        let repeated = self.0.iter().filter(|(_, (_, times))| *times > 1);
        let place = |commit: &Option<i64>| commit.map_or("its start".into(), |offset| format!("offset {offset}"));
        repeated.map(|((topic, number), (commit, _))| format!("{topic}/{number} at {}", place(commit))).collect()
    }
}
