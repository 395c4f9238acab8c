//! How a member's time in the group ended, and the partitions that keep losing their owners.

use std::collections::{BTreeMap, BTreeSet};

use super::roster::{Entry, Process};
use crate::api::{Cause, Consumer, USUAL_SESSION_SECONDS};
use crate::group::snapshot::{Member, Snapshot};
use crate::group::{flow::Meter, lag::PartitionLag};
use crate::plan::model::{Pod, deadlines::SHORTEST_SESSION, passed};
use crate::plan::seat::Seats;

/// Both ends of a silence are seen up to a snapshot late, and the session runs from the last heartbeat.
const DOUBT_SECONDS: i64 = 13;
/// A shorter silence is no more than the time between two commits.
const LEAST_SILENCE_SECONDS: i64 = 10;

#[derive(Debug)]
pub struct Departure {
    pub cause: Cause,
    pub message: String,
    pub may_be_ours: bool,
    /// A new process has its instance id, which takes no rebalance.
    pub succeeded: bool,
    /// Its partitions, if it seems to have been busy with them.
    abandoned: BTreeSet<(String, i32)>,
}

pub fn judge(entry: Entry, seats: &Seats, snapshot: &Snapshot) -> Departure {
    let (member, consumer) = (&entry.member, &seats.observation.spec.consumer);
    let silence = entry.pace.still_since.map_or(0, |since| entry.last_listed.duration_since(since).as_secs());
    let same_client = |other: &&Member| other.client_id == member.client_id && other.host == member.host;
    let is_back = snapshot.members.iter().any(|other| same_client(&other));
    let live = entry.process.as_ref().and_then(|process| process.running(seats.observation));
    let lingered = |process: &Process| process.ended.is_some_and(|at| passed(at, SHORTEST_SESSION, entry.last_listed));
    let timed_out = fits_session_timeout(consumer, silence);
    let interval = consumer.max_poll_interval_seconds.map(i64::from);
    let since_commit = entry.pace.moved.map(|at| entry.last_listed.duration_since(at).as_secs());
    let polled_in_time = since_commit.zip(interval).is_some_and(|(since, most)| since + DOUBT_SECONDS < most);
    let (cause, what) = match (&entry.process, live) {
        _ if entry.removed_by_us => (Cause::MemberLeft, "had ended, and Evenkeel removed its member".into()),
        (_, Some(pod)) if !pod.is_present() => (Cause::MemberLeft, "is stopping, and left".into()),
        (_, Some(_)) if timed_out && consumer.session_timeout_seconds.is_some() => {
            (Cause::SessionTimeout, "runs, but went silent for its session timeout: it is frozen or cut off".into())
        }
        (_, Some(_)) if polled_in_time => {
            (Cause::Unknown, "runs, but left soon after a commit: it may be closing".into())
        }
        (_, Some(_)) => {
            let declared = consumer.max_poll_interval_seconds.map(|seconds| format!(" ({seconds} s)"));
            let limit = declared.unwrap_or_default();
            (Cause::DroppedOut, format!("runs, but dropped out, likely over max.poll.interval.ms{limit}"))
        }
        (Some(process), None) if lingered(process) => {
            (Cause::SessionTimeout, "ended without leaving, and its session timed out".into())
        }
        (Some(_), None) => (Cause::MemberLeft, "ended, and left".into()),
        (None, _) if is_back => (Cause::Unknown, "is back under a new id: it restarted, or dropped out".into()),
        (None, _) if member.released || timed_out => (Cause::SessionTimeout, "missed its session timeout".into()),
        (None, _) if member.instance_id.is_some() => {
            (Cause::SessionTimeout, "is static, so it missed its session timeout unless someone removed it".into())
        }
        (None, _) if silence > LEAST_SILENCE_SECONDS => {
            (Cause::Unknown, format!("is gone after {silence} s with no commit: it left, timed out or dropped out"))
        }
        (None, _) => (Cause::MemberLeft, "left".into()),
    };
    let succeeded =
        snapshot.members.iter().any(|other| other.instance_id.is_some() && other.instance_id == member.instance_id);
    let outlasted_poll =
        cause == Cause::Unknown && interval.is_some_and(|most| (silence - most).abs() <= DOUBT_SECONDS);
    let was_busy = entry.pace.still_since.is_some() && (cause == Cause::DroppedOut || outlasted_poll);
    let held =
        member.partitions().map(|(topic, number)| (topic.clone(), number)).chain(entry.unreleased.iter().cloned());
    let abandoned = held.filter(|_| was_busy).collect();
    let message = format!("{} {what}", entry.name());
    // A crash is none of our doing, whatever we are doing.
    let crashed = entry.process.as_ref().and_then(|it| seats.observation.pod(&it.pod)).is_some_and(Pod::is_present);
    Departure { cause, message, may_be_ours: entry.may_be_ours && !crashed, succeeded, abandoned }
}

fn fits_session_timeout(consumer: &Consumer, silence: i64) -> bool {
    let fits = |seconds: u32| (silence - i64::from(seconds)).abs() <= DOUBT_SECONDS;
    silence >= LEAST_SILENCE_SECONDS
        && fits(consumer.session_timeout_seconds.unwrap_or(USUAL_SESSION_SECONDS))
        && !consumer.max_poll_interval_seconds.is_some_and(fits)
}

/// By topic and partition: the commit at which owners dropped out, and how many did.
#[derive(Debug, Default)]
pub struct Dropouts(BTreeMap<(String, i32), (Option<i64>, u32)>);

impl Dropouts {
    pub fn add(&mut self, departure: &Departure, snapshot: &Snapshot, meter: &mut Meter) {
        for &(ref topic, number) in &departure.abandoned {
            if let Some(partition) = snapshot.partition(topic, number).filter(|it| it.lag > Some(it.marker())) {
                let (_, times) = self.0.entry((topic.clone(), number)).or_insert((partition.commit, 0));
                *times += 1;
                if departure.cause == Cause::DroppedOut || *times > 1 {
                    meter.abandon(topic, number);
                }
            }
        }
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
