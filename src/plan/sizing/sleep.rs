//! When a group with no minimum goes to zero pods, and when it wakes.
//!
//! Sleep must never cost a record, so every partition needs a commit before a woken consumer joins. Kafka takes the
//! operator's commit only for a group with no members. The order is therefore: check that the commit would be allowed,
//! stop the pods, commit, and only then wake.

use jiff::Timestamp;

use super::inputs::{Inputs, declares_topics, is_sized};
use super::uncommitted::{Uncommitted, Writable};
use crate::api::{Asleep, Mode, Problem};
use crate::group::{lag::PartitionLag, names::Protocol, snapshot::Snapshot};
use crate::plan::model::deadlines::{
    COMMIT_ANSWER_LASTS, COMMIT_BEFORE_WAKING, LONGEST_SESSION, LONGEST_SLEEP, MARKER_CHECK, RETRY_COMMIT,
    UNREADABLE_SLEEP, seconds,
};
use crate::plan::model::{Action, Outcome, Since, Size, count, passed, some_of};

#[derive(Debug, Default)]
pub struct Sleep {
    /// When the group last had work, and the sum of its end offsets then.
    last_work: Option<(Timestamp, i64)>,
    /// A partition has a lag of 1, which may be a transaction's marker.
    possible_marker: Since,
    unreadable: Since,
    /// The group is asleep, and no snapshot shows whether it has gained partitions.
    unseen: Since,
    /// Commits are still to be written, although the pods have exited or the broker has been asked.
    awaiting_commits: Since,
}

pub enum SleepDecision {
    Asleep(Asleep, String),
    Awake,
    /// The group is quiet, but sleep could cost records.
    OnePod(Problem),
    /// Part of the group cannot be read, and the rest shows no work.
    Unknown,
}

/// The state of the offset commits that sleep depends on.
#[derive(Default)]
pub struct Commits<'a> {
    pub writable: Vec<Writable<'a>>,
    /// Why some partition cannot get a commit.
    obstacle: Option<Problem>,
    /// No pod may start, because the group was asleep and a commit is still to be written.
    pub delay_waking: bool,
}

impl Sleep {
    pub fn check_commits<'a>(&mut self, inputs: &Inputs<'a>) -> Commits<'a> {
        let (resource, now) = (inputs.seats.resource, inputs.seats.now);
        let asleep = if inputs.has_pods() { None } else { resource.status.asleep.as_ref() };
        let applies_size =
            is_sized(inputs.spec) && inputs.spec.scaling.mode != Mode::Manual && resource.rival.is_none();
        let mut found = Uncommitted::default();
        if inputs.snapshot.is_some() && (inputs.floor.pods == 0 || asleep.is_some()) {
            found = Uncommitted::find(inputs.spec, inputs.members, asleep);
        }
        let Uncommitted { mut writable, left_to_app } = found;
        if !applies_size {
            writable.clear();
        }
        let has_failed =
            writable.iter().any(|group| matches!(last_commit(inputs, group), Some((_, Outcome::Failed(_)))));
        let is_awaited = has_failed || (!writable.is_empty() && !inputs.has_pods() && !has_stopping_pods(inputs));
        // A workload's static members stay until their sessions end, and its spec need not say how long those are.
        let mut members = writable.iter().flat_map(|group| &group.snapshot.members);
        let has_static_members = inputs.spec.has_workload() && members.any(|member| member.instance_id.is_some());
        let session =
            if has_static_members && !has_failed { LONGEST_SESSION } else { inputs.members.session_timeout() };
        let timeout = session + COMMIT_BEFORE_WAKING;
        let is_overdue = self.awaiting_commits.has_lasted(timeout, is_awaited, now);
        let unwritable = writable.iter().find_map(|group| {
            let why = match last_commit(inputs, group) {
                Some((_, Outcome::Refused(_, error))) => error,
                _ if has_other_members(inputs, group) => "the group has other members",
                Some((_, Outcome::Failed(error))) if is_overdue => error,
                _ if is_overdue => "the group still has members",
                _ => return None,
            };
            let names = group.commits.iter().map(|commit| format!("{}/{}", commit.topic, commit.partition));
            Some(format!("{}, and the operator cannot write one: {why}", some_of(names)))
        });
        let is_unseen = asleep.is_some() && applies_size && inputs.snapshot.is_none();
        let may_yet_be_seen = !self.unseen.has_lasted(UNREADABLE_SLEEP, is_unseen, now) && is_unseen;
        let delay_waking = may_yet_be_seen || (asleep.is_some() && !writable.is_empty() && unwritable.is_none());
        let partitions = unwritable.or_else(|| (!left_to_app.is_empty()).then(|| some_of(left_to_app)));
        let obstacle = partitions.map(|partitions| {
            let message = format!(
                "One pod stays, because a woken consumer could skip records. There is no committed offset on \
                 {partitions}. The group sleeps once the app has committed there"
            );
            Problem::new("CommitsMissing", message)
        });
        Commits { writable, obstacle, delay_waking }
    }

    /// Decides whether a group whose minimum is zero sleeps. `snapshot` has only the topics that count for the size.
    pub fn follow(&mut self, inputs: &Inputs, snapshot: &Snapshot, commits: &Commits) -> SleepDecision {
        let (spec, now, has_pods) = (inputs.spec, inputs.seats.now, inputs.has_pods());
        let sleep = spec.scaling.sleep.unwrap_or_default();
        let threshold = i64::from(sleep.threshold_records);
        let partitions = || snapshot.topics.values().flatten();
        let lag = partitions().filter_map(|partition| partition.lag).fold(0, i64::saturating_add);
        let ends = partitions().filter_map(|partition| partition.end).fold(0, i64::saturating_add);
        let complete = snapshot.lag().is_some();
        let stored = inputs.seats.resource.status.asleep.as_ref();
        // Pods may run for another reason, and status must not change with each pass then.
        let unchanged = stored.filter(|asleep| (asleep.end_offsets, asleep.lag) == (ends, lag));
        let stored = if has_pods { None } else { stored };

        // A transaction marker stops counting as lag once its batch has been read. A lag that stays may be a record.
        let markers = partitions().filter(|partition| partition.lag == Some(1) && !partition.has_record).count() as i64;
        let markers_stay = self.possible_marker.has_lasted(MARKER_CHECK, markers > 0, now);
        let unread = if markers_stay { lag } else { lag - markers };
        let earlier_ends = stored.map(|asleep| asleep.end_offsets).or(self.last_work.map(|(_, ends)| ends));
        let arrived = complete && earlier_ends.is_some_and(|earlier| ends.abs_diff(earlier) > threshold as u64);
        let commits_age = stored.is_some_and(|asleep| passed(asleep.since, LONGEST_SLEEP, now));
        let needs_pod = match has_pods {
            true => self.last_work.is_none() || !complete,
            false => commits.obstacle.is_some() || (stored.is_none() && has_unknown_additional_group(inputs)),
        };
        if unread > threshold
            || arrived
            || commits_age
            || needs_pod
            || topics_are_unknown_without_members(inputs, snapshot)
        {
            self.last_work = Some((now, ends));
        }
        if !self.is_quiet(inputs) {
            return SleepDecision::Awake;
        }
        if !complete {
            return SleepDecision::Unknown;
        }
        if let Some(obstacle) = &commits.obstacle {
            return SleepDecision::OnePod(obstacle.clone());
        }
        if has_pods && !commits.writable.iter().all(|group| is_allowed(inputs, group)) {
            return SleepDecision::Awake;
        }
        let reason = match threshold {
            0 => "asleep until a record arrives, as minReplicas is 0".into(),
            _ => format!("asleep until more than {} wait, as minReplicas is 0", count(threshold, "record")),
        };
        let new =
            || Asleep { since: now, end_offsets: ends, lag, cluster_id: None, topic_pattern: None, topics: Vec::new() };
        SleepDecision::Asleep(stored.or(unchanged).map_or_else(new, Asleep::clone), reason)
    }

    fn is_quiet(&self, inputs: &Inputs) -> bool {
        let quiet_time = seconds(inputs.spec.scaling.sleep.unwrap_or_default().after_seconds);
        self.last_work.is_none_or(|(at, _)| inputs.seats.passed(at, quiet_time))
    }

    /// While pods run, the commit is only a check. The broker looks at ACLs before membership, so its refusal of an
    /// unknown member shows that the commit is authorized.
    pub fn commit_actions(&self, inputs: &Inputs, commits: Commits) -> Vec<Action> {
        let is_due = |group: &Writable| {
            let last = last_commit(inputs, group);
            let pause = match last {
                Some((_, Outcome::Done | Outcome::Refused(..))) if inputs.has_pods() => COMMIT_ANSWER_LASTS,
                Some((_, Outcome::Done)) => Default::default(),
                _ => RETRY_COMMIT,
            };
            let retry_is_due =
                last.is_none_or(|(at, _)| group.snapshot.started > *at && inputs.seats.passed(*at, pause));
            retry_is_due && if inputs.has_pods() { self.is_quiet(inputs) } else { group.snapshot.members.is_empty() }
        };
        let action = |Writable { group, snapshot, commits }| {
            let is_declared = group.is_none() && inputs.spec.consumer.protocol == Some(Protocol::Share);
            let is_share_group = snapshot.protocol.map_or(is_declared, |protocol| protocol == Protocol::Share);
            Action::Commit { group: group.map(Into::into), commits, is_share_group }
        };
        commits.writable.into_iter().filter(is_due).map(action).collect()
    }

    /// Keeps one pod in a group whose lag has been unknown for a while, since records may be waiting.
    pub fn minimum_while_unreadable(&mut self, inputs: &Inputs, is_readable: bool) -> Option<Size> {
        let applies = !is_readable && inputs.floor.pods == 0 && is_sized(inputs.spec);
        let is_due = self.unreadable.has_lasted(UNREADABLE_SLEEP, applies, inputs.seats.now);
        is_due.then(|| Size { pods: 1, reason: "the lag cannot be read, so records may be waiting".into() })
    }
}

fn last_commit<'a>(inputs: &Inputs<'a>, group: &Writable) -> Option<&'a (Timestamp, Outcome)> {
    inputs.seats.calls.commits.get(&group.group.map(Into::into))
}

fn is_allowed(inputs: &Inputs, group: &Writable) -> bool {
    matches!(last_commit(inputs, group), Some((at, Outcome::Done)) if !inputs.seats.passed(*at, COMMIT_ANSWER_LASTS))
}

fn has_stopping_pods(inputs: &Inputs) -> bool {
    inputs.seats.all_pods().any(|pod| pod.deadline.is_some() && !pod.gone)
        || inputs.seats.resource.workload.is_some_and(|workload| workload.pods > 0)
}

/// Whether the group would still have members with none of these pods running.
fn has_other_members(inputs: &Inputs, Writable { group, snapshot, .. }: &Writable) -> bool {
    if snapshot.members.is_empty() {
        return false;
    }
    if group.is_none() {
        return inputs.shape.other_members > Some(0) || !inputs.members.of_other_topics.is_empty();
    }
    let own = inputs.seats.iter().flat_map(|seat| inputs.members.of(seat)).filter(|own| own.group == *group);
    !inputs.spec.has_workload() && own.count() < snapshot.members.len()
}

/// With no topics declared, only its commits name the topics of a group that has no members.
fn topics_are_unknown_without_members(inputs: &Inputs, snapshot: &Snapshot) -> bool {
    let has_commits = |partitions: &Vec<PartitionLag>| partitions.iter().any(|partition| partition.commit.is_some());
    !declares_topics(inputs.spec) && (snapshot.topics.is_empty() || !snapshot.topics.values().all(has_commits))
}

/// Whether an additional group shows no topics. Only a running pod can show which topics it reads there.
fn has_unknown_additional_group(inputs: &Inputs) -> bool {
    inputs.members.additional.iter().any(|(_, snapshot)| snapshot.is_some_and(|it| it.topics.is_empty()))
}
