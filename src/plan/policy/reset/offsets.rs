//! The offsets that a reset asks for, or why it is refused.

use std::collections::{BTreeMap, BTreeSet};

use crate::api::{LogPosition, MOST_RESET_PARTITIONS, OffsetChange, ResetSpec, parse_topic};
use crate::group::{lag::PartitionLag, names::Protocol, snapshot::Snapshot};
use crate::plan::facts::Facts;
use crate::plan::model::{Lookup, ResetRequest, some_of};

/// As of this snapshot.
pub fn plan(request: &ResetRequest, snapshot: &Snapshot, lookup: &Lookup) -> Result<Vec<OffsetChange>, String> {
    let spec = &request.spec;
    let is_by_time = spec.time(request.created)?.is_some();
    let change = |((topic, partition), listed): ((&str, i32), Option<i64>)| {
        let (log, name) = (&snapshot.topics[topic][partition as usize], format!("{topic}/{partition}"));
        let (Some(start), Some(end)) = (log.start, log.end) else {
            return Err(format!("Cannot read the offsets of {name}: {}", log.error.as_deref().unwrap_or_default()));
        };
        let at_time = is_by_time.then(|| lookup.at_time.get(&(topic.into(), partition)).map_or(end, |it| end.min(*it)));
        let to = listed.or(spec.to_offset).or(at_time).or_else(|| relative(spec, log));
        let to = to.ok_or_else(|| format!("{name} has no committed offset to shift. Give it an offset or a time"))?;
        // Kafka's own tool moves such an offset to the nearest end, which would skip or repeat all that lies between.
        if !(start..=end).contains(&to) && spec.to != Some(LogPosition::Current) {
            return Err(format!("Offset {to} is out of range on {name}, whose log goes from {start} to {end}"));
        }
        Ok(OffsetChange { topic: topic.into(), partition, from: log.commit, to })
    };
    selected(spec, snapshot)?.into_iter().map(change).collect()
}

/// The same once the pods have closed and made their last commits. `None` while some offsets cannot be read.
pub fn settle(spec: &ResetSpec, planned: &[OffsetChange], snapshot: &Snapshot) -> Option<Vec<OffsetChange>> {
    let change = |planned: &OffsetChange| {
        let log = snapshot.partition(&planned.topic, planned.partition)?;
        let to = relative(spec, log).unwrap_or(planned.to).min(log.end?).max(log.start?);
        Some(OffsetChange { from: log.commit, to, ..planned.clone() })
    };
    planned.iter().map(change).collect()
}

fn relative(spec: &ResetSpec, log: &PartitionLag) -> Option<i64> {
    match spec.to {
        Some(LogPosition::Earliest) => log.start,
        Some(LogPosition::Latest) => log.end,
        Some(LogPosition::Current) => log.commit.or(log.end),
        None => Some(log.commit?.saturating_add(spec.shift_by?)),
    }
}

/// Each partition, with its offset if the spec lists one. All of them are in the snapshot.
fn selected<'a>(spec: &'a ResetSpec, snapshot: &'a Snapshot) -> Result<BTreeMap<(&'a str, i32), Option<i64>>, String> {
    let numbers_of = |topic: &str| match (snapshot.topics.get(topic), snapshot.missing_topics.get(topic)) {
        (Some(all), _) => Ok(0..all.len() as i32),
        (_, Some(why)) => Err(format!("Cannot read topic {topic}: {why}")),
        _ => Err(format!("The group has no topic {topic:?}. It reads {}", some_of(snapshot.topics.keys()))),
    };
    let check = |topic: &str, number: i32| match numbers_of(topic)? {
        all if all.contains(&number) => Ok(()),
        all => Err(format!("Topic {topic} has no partition {number}. Its partitions are 0 to {}", all.end - 1)),
    };
    let mut topics = spec.topics.iter().map(|text| parse_topic(text)).collect::<Result<Vec<_>, _>>()?;
    if topics.is_empty() && spec.offsets.is_none() {
        topics = snapshot.topics.keys().chain(snapshot.missing_topics.keys()).map(|it| (it.as_str(), None)).collect();
    }
    let mut selected = BTreeMap::new();
    for (topic, numbers) in topics {
        for number in numbers.unwrap_or(BTreeSet::from_iter(numbers_of(topic)?)) {
            check(topic, number)?;
            selected.insert((topic, number), None);
        }
    }
    if let Some(offsets) = &spec.offsets {
        let chosen = std::mem::take(&mut selected);
        for wanted in offsets {
            let (topic, number) = (wanted.topic.trim(), wanted.partition);
            if chosen.is_empty() || chosen.contains_key(&(topic, number)) {
                check(topic, number)?;
                if selected.insert((topic, number), Some(wanted.offset)).is_some_and(|it| it != Some(wanted.offset)) {
                    return Err(format!("{topic}/{number} is listed with two different offsets"));
                }
            }
        }
        if let Some((topic, number)) = chosen.keys().find(|partition| !selected.contains_key(*partition)) {
            return Err(format!("No offset is listed for {topic}/{number}. Add one, or choose other partitions"));
        }
    }
    match selected.len() {
        0 => Err("There is no partition to reset".into()),
        1..=MOST_RESET_PARTITIONS => Ok(selected),
        more => {
            Err(format!("One reset takes up to {MOST_RESET_PARTITIONS} partitions, not {more}. Choose fewer topics"))
        }
    }
}

/// Why the commits could not be written, as far as that shows before any pod has stopped.
pub fn obstacle(facts: &Facts, snapshot: &Snapshot, lookup: &Lookup, changes: &[OffsetChange]) -> Option<String> {
    let Facts { seats, members, resource, shape, .. } = facts;
    let protocol = snapshot.protocol.or(resource.spec.consumer.protocol);
    let has_other_members = match resource.spec.workload_ref {
        Some(_) => shape.other_members > Some(0),
        None => members.has_strangers() || !members.orphaned.is_empty(),
    };
    let has_other_members = has_other_members || !members.of_other_topics.is_empty();
    Some(if protocol == Some(Protocol::Share) {
        "A share group keeps a state for each record, not an offset. Use kafka-share-groups --reset-offsets".into()
    } else if protocol == Some(Protocol::Streams) || members.is_kafka_streams(seats) {
        "A Kafka Streams app's state would no longer match its offsets. Use kafka-streams-application-reset".into()
    } else if snapshot.may_remove_members == Some(false) {
        "Committing needs the Read ACL on the group".into()
    } else if let Some(change) = changes.iter().find(|it| lookup.topics_without_read.contains(&it.topic)) {
        format!("Committing needs the Read ACL on topic {}", change.topic)
    } else if has_other_members && !snapshot.members.is_empty() {
        let is_own = |id: &String| seats.iter().flat_map(|seat| members.of(seat)).any(|own| own.member.id == *id);
        let others = snapshot.members.iter().filter(|member| !is_own(&member.id));
        format!(
            "Kafka resets only a group with no members, and this resource cannot stop all of these: {}. Stop them first",
            some_of(others.map(|member| format!("{} at {}", member.name(), member.host)))
        )
    } else if resource.spec.workload_ref.is_some() && resource.workload.is_none() {
        "The workload's replicas cannot be read".into()
    } else {
        return None;
    })
}
