//! What `inspect` says of a group. The JSON names are public: add to them, but never change one.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::Serialize;

use crate::group::{
    names::{Assignor, Protocol},
    reading::Reading,
};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report<'a> {
    pub group: &'a str,
    pub state: &'static str,
    pub protocol: Option<Protocol>,
    pub assignor: Option<&'a str>,
    pub lag: Option<i64>,
    pub blocked: i64,
    pub max_useful_members: Option<u32>,
    pub idle_members: usize,
    pub members: Vec<MemberRow<'a>>,
    pub partitions: Vec<PartitionRow<'a>>,
    pub missing_topics: &'a BTreeMap<String, String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct MemberRow<'a> {
    pub member_id: &'a str,
    pub instance_id: Option<&'a str>,
    pub client_id: &'a str,
    pub host: &'a str,
    pub assignment: &'a BTreeMap<String, BTreeSet<i32>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PartitionRow<'a> {
    pub topic: &'a str,
    pub partition: i32,
    pub start: Option<i64>,
    pub end: Option<i64>,
    pub commit: Option<i64>,
    pub lag: Option<i64>,
    pub blocked: i64,
    pub member_id: Option<&'a str>,
    pub error: Option<&'a str>,
}

impl<'a> Report<'a> {
    pub fn new(group: &'a str, reading: &'a Reading) -> Self {
        let shown = reading.assignor.as_deref();
        let assignor = shown.and_then(Assignor::shown_as).unwrap_or(Assignor::default_for(reading.protocol));
        let partitions = partition_rows(reading);
        Self {
            group,
            state: reading.state.name(),
            protocol: reading.protocol,
            assignor: shown,
            lag: reading.lag(),
            blocked: partitions.iter().map(|partition| partition.blocked).fold(0, i64::saturating_add),
            max_useful_members: (!reading.topics.is_empty()).then(|| assignor.ceiling(&reading.widths())),
            idle_members: reading.idle_members(),
            members: member_rows(reading),
            partitions,
            missing_topics: &reading.missing_topics,
        }
    }
}

fn member_rows(reading: &Reading) -> Vec<MemberRow<'_>> {
    let rows = reading.members.iter().map(|member| MemberRow {
        member_id: &member.id,
        instance_id: member.instance_id.as_deref(),
        client_id: &member.client_id,
        host: &member.host,
        assignment: &member.assignment,
    });
    rows.collect()
}

fn partition_rows(reading: &Reading) -> Vec<PartitionRow<'_>> {
    let mut owners = HashMap::new();
    for member in &reading.members {
        for (topic, numbers) in &member.assignment {
            owners.extend(numbers.iter().map(|number| ((topic, *number), member.id.as_str())));
        }
    }
    let mut rows = Vec::new();
    for (topic, partitions) in &reading.topics {
        rows.extend((0..).zip(partitions).map(|(number, partition)| PartitionRow {
            topic,
            partition: number,
            start: partition.start,
            end: partition.end,
            commit: partition.commit,
            lag: partition.lag,
            blocked: partition.blocked,
            member_id: owners.get(&(topic, number)).copied(),
            error: partition.error.as_deref(),
        }));
    }
    rows
}
