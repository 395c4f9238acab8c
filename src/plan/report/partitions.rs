//! Tells the user of partitions on which records wait and are not being read.

use std::collections::HashMap;

use crate::api::{BadRecord, BadRecordCause, Problem, Suspect, Unread, UnreadPartition, UnreadReason};
use crate::group::flow::{Progress, seconds, timestamp};
use crate::plan::facts::Facts;
use crate::plan::model::deadlines::{RECENT_TRAFFIC, UNREAD};
use crate::plan::model::{Condition, Note, Reason, count, some_of};

/// The reason of the PartitionsRead condition while a record is suspected.
pub const BAD_RECORD: &str = "BadRecord";

#[derive(Clone, Debug, Default)]
pub struct Reading {
    pub bad_records: Vec<BadRecord>,
    pub unread: Option<Unread>,
    pub condition: Condition,
    /// Half or more of the partitions that have traffic are unread.
    pub is_mostly_unread: bool,
    /// Warnings, in the pass that first lists a partition.
    pub notes: Vec<Note>,
}

pub fn reading(facts: &Facts) -> Reading {
    let (mut reading, stored) = (unread_partitions(facts), &facts.resource.status.bad_records);
    reading.bad_records = facts.suspects.bad_records().cloned().collect();
    if reading.bad_records.is_empty() {
        reading.bad_records.extend(retried_record(facts, reading.unread.as_ref()));
    }
    if reading.bad_records.is_empty() {
        return reading;
    }
    let message = Vec::from_iter(reading.bad_records.iter().map(|record| describe(facts, record))).join("\n");
    let places = |record: &BadRecord| Vec::from_iter(record.suspects.iter().map(|it| (it.topic.clone(), it.partition)));
    let is_news = |record: &&BadRecord| stored.iter().all(|known| places(known) != places(record));
    // A search clears suspects every few seconds, so only its start and its end get an Event.
    let news = reading.bad_records.iter().filter(is_news).find(|it| stored.is_empty() || it.suspects.len() == 1);
    let note = news.map(|record| Note { reason: Reason::BadRecord, message: describe(facts, record) });
    reading.notes.extend(note);
    Reading { condition: Condition::wrong(BAD_RECORD, message), ..reading }
}

/// One partition alone stands still, while its owner goes on with the others.
fn retried_record(facts: &Facts, unread: Option<&Unread>) -> Option<BadRecord> {
    let timelines = facts.partitions.timelines;
    let [one @ UnreadPartition { reason: UnreadReason::Stuck, .. }] = &unread?.partitions[..] else { return None };
    let index = timelines.index(&one.topic, one.partition)?;
    let is_alive = timelines.commits_since(timelines.timeline(index).owner.as_ref()?, seconds(one.since)) > 1;
    // Its log goes on growing, and status must not change with that.
    let suspect = Suspect { end: one.offset.saturating_add(1), ..Suspect::of(timelines, index) };
    is_alive.then(|| BadRecord {
        cause: BadRecordCause::Retry,
        suspects: vec![suspect],
        pod: one.pod.clone(),
        revision: None,
        failed_at: one.since,
        attempts: 0,
        is_confirmed: true,
    })
}

fn describe(facts: &Facts, record: &BadRecord) -> String {
    let (resource, pod) = (facts.resource, record.pod.as_ref().map(|pod| format!(" in pod {pod}")).unwrap_or_default());
    let what = match record.cause {
        BadRecordCause::Crash => format!("The consumer{pod} has crashed more than once"),
        BadRecordCause::Hang => format!("The consumer{pod} hangs"),
        BadRecordCause::Retry => format!("The consumer{pod} reads its other partitions, but does not get on"),
    };
    let places =
        some_of(record.suspects.iter().map(|it| format!("{}/{} at offset {}", it.topic, it.partition, it.offset)));
    let place = match record.suspects.len() {
        1 => format!("{what} on {places}. The record to blame is there or soon after"),
        several => format!("{what}, perhaps on a record. {several} partitions are still suspect: {places}"),
    };
    let is_isolated = record.cause != BadRecordCause::Retry && facts.layout.is_ok();
    let isolation = if is_isolated { ". Evenkeel keeps the other partitions apart, so that they are read" } else { "" };
    let way_out = match facts.members.is_kafka_streams(&facts.seats) {
        true => "Its log may say why".into(),
        false => format!(
            "Its log may say why. To skip a record: {}",
            record.skip_command(resource.namespace, resource.identity.name())
        ),
    };
    format!("{place}{isolation}. {way_out}")
}

fn unread_partitions(facts: &Facts) -> Reading {
    let Facts { seats, members, partitions, .. } = facts;
    let (status, timelines) = (seats.resource.status, partitions.timelines);
    let stored = status.unread.as_deref();
    let Some(snapshot) = members.fresh else {
        let is_unknown = stored.is_none() && members.problem.is_some();
        let condition = if is_unknown { Condition::Unknown } else { Condition::Unchanged };
        let is_mostly_unread = stored.is_some_and(|unread| 2 * unread.count >= status.partitions.unwrap_or(0));
        return Reading { unread: stored.cloned(), condition, is_mostly_unread, ..Reading::default() };
    };
    let now = seconds(snapshot.started);
    let unread_since = |index: usize| match timelines.progress(index) {
        Progress::Stuck { since } | Progress::Unowned { since } => {
            (now - since >= UNREAD.as_secs_f64().max(partitions.harmless_wait)).then(|| (timestamp(since), index))
        }
        _ => None,
    };
    let mut unread: Vec<_> = timelines.all().filter_map(unread_since).collect();
    if unread.is_empty() {
        let is_unknown = timelines.all().all(|index| timelines.progress(index) == Progress::Unknown);
        return Reading {
            condition: if is_unknown { Condition::Unknown } else { Condition::Fine },
            ..Reading::default()
        };
    }
    unread.sort();

    let pods: HashMap<_, _> = members.pods_of_members(seats).collect();
    let describe = |(since, index): &(jiff::Timestamp, usize)| {
        let ((topic, partition), timeline) = (timelines.topic_and_number(*index), timelines.timeline(*index));
        let owner = if timeline.unowned_since.is_none() { timeline.owner.as_deref() } else { None };
        UnreadPartition {
            topic: topic.into(),
            partition,
            reason: if owner.is_some() { UnreadReason::Stuck } else { UnreadReason::Unowned },
            since: *since,
            offset: timeline.position,
            pod: owner.and_then(|owner| pods.get(owner)).map(|pod| pod.name.clone()),
        }
    };
    let listed: Vec<_> = unread.iter().take(Unread::MOST_LISTED).map(describe).collect();
    let problem = problem(&listed, unread.len(), snapshot.members.is_empty(), timelines.commit_pattern().is_some());
    let is_new = |new: &UnreadPartition| {
        let mut known = stored.into_iter().flat_map(|stored| &stored.partitions);
        !known.any(|known| (&known.topic, known.partition) == (&new.topic, new.partition))
    };
    let note =
        listed.iter().any(is_new).then(|| Note { reason: Reason::PartitionsUnread, message: problem.message.clone() });
    let has_traffic = |index: &usize| {
        let timeline = timelines.timeline(*index);
        timeline.waiting_records() > 0 || timeline.moved_at.is_some_and(|at| now - at < RECENT_TRAFFIC.as_secs_f64())
    };
    Reading {
        is_mostly_unread: 2 * unread.len() >= timelines.all().filter(has_traffic).count(),
        unread: Some(Unread { count: unread.len() as u32, partitions: listed }),
        condition: Condition::Wrong(problem),
        notes: Vec::from_iter(note),
        bad_records: Vec::new(),
    }
}

fn problem(listed: &[UnreadPartition], unread: usize, has_no_members: bool, has_ever_committed: bool) -> Problem {
    let name = |it: &UnreadPartition| {
        let pod = it.pod.as_ref().map(|pod| format!(" in pod {pod}")).unwrap_or_default();
        format!("{}/{} at offset {}{pod}", it.topic, it.partition, it.offset)
    };
    let what = format!(
        "Records wait and are not being read on {}: {}",
        count(unread, "partition"),
        some_of(listed.iter().map(name))
    );
    let (reason, hint) = if listed.iter().all(|it| it.reason == UnreadReason::Unowned) {
        let hint = if has_no_members {
            "The group has no members"
        } else {
            "No member owns them: the group is rebalancing, or no member subscribes to their topic"
        };
        ("PartitionsUnowned", hint)
    } else if has_ever_committed {
        ("PartitionsStuck", "The consumer may hang or crash on a record, or wait for something else; read its log")
    } else {
        ("PartitionsStuck", "The app has not been seen to commit at all. Unless it commits very rarely, read its log")
    };
    Problem::new(reason, format!("{what}. {hint}"))
}
