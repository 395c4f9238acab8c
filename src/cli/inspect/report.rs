//! What `inspect` says of a group. The JSON names are public: add to them, but never change one.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::Serialize;

use crate::group::{
    names::{Assignor, Protocol},
    snapshot::Snapshot,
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
    pub topics_without_read: &'a BTreeSet<String>,
    pub tasks: Option<u32>,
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
    pub fn new(group: &'a str, snapshot: &'a Snapshot) -> Self {
        let shown = snapshot.assignor.as_deref();
        let assignor = shown.and_then(Assignor::shown_as).unwrap_or(Assignor::default_for(snapshot.protocol));
        let partitions = partition_rows(snapshot);
        Self {
            group,
            state: snapshot.state.name(),
            protocol: snapshot.protocol,
            assignor: shown,
            lag: snapshot.lag(),
            blocked: partitions.iter().map(|partition| partition.blocked).fold(0, i64::saturating_add),
            max_useful_members: (!snapshot.topics.is_empty()).then(|| snapshot.ceiling(assignor)),
            idle_members: snapshot.idle_members(),
            members: member_rows(snapshot),
            partitions,
            missing_topics: &snapshot.missing_topics,
            topics_without_read: &snapshot.topics_without_read,
            tasks: snapshot.tasks,
        }
    }
}

fn member_rows(snapshot: &Snapshot) -> Vec<MemberRow<'_>> {
    let rows = snapshot.members.iter().map(|member| MemberRow {
        member_id: &member.id,
        instance_id: member.instance_id.as_deref(),
        client_id: &member.client_id,
        host: &member.host,
        assignment: &member.assignment,
    });
    rows.collect()
}

fn partition_rows(snapshot: &Snapshot) -> Vec<PartitionRow<'_>> {
    let mut owners = HashMap::new();
    // A share group's partitions have no single owner.
    let members = if snapshot.share_limit.is_none() { &snapshot.members[..] } else { &[] };
    for member in members {
        for (topic, numbers) in &member.assignment {
            owners.extend(numbers.iter().map(|number| ((topic, *number), member.id.as_str())));
        }
    }
    let mut rows = Vec::new();
    for (topic, partitions) in &snapshot.topics {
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{
        cli::inspect::table,
        group::{
            lag::PartitionLag,
            snapshot::{Member, State},
        },
    };

    fn snapshot() -> Snapshot {
        let known = PartitionLag {
            start: Some(0),
            end: Some(9),
            commit: Some(2),
            lag: Some(4),
            blocked: 3,
            ..PartitionLag::default()
        };
        let member = Member {
            id: "m-1".into(),
            instance_id: Some("seat-0".into()),
            client_id: "app\u{1b}[2J\n".into(),
            host: "10.0.0.7".into(),
            assignment: [("a".into(), [0].into())].into(),
            ..Member::default()
        };
        Snapshot {
            cluster_id: None,
            started: jiff::Timestamp::UNIX_EPOCH,
            state: State::Stable,
            protocol: Some(Protocol::Classic),
            assignor: Some("cooperative-sticky".into()),
            assignment_epoch: None,
            members: vec![member],
            topics: [("a".into(), vec![known]), ("b".into(), vec![PartitionLag::unknown(None, "no leader".into())])]
                .into(),
            missing_topics: [("c".into(), "gone".into())].into(),
            ..Snapshot::default()
        }
    }

    #[test]
    fn the_json_names_stay() {
        let expected = json!({
            "group": "g", "state": "Stable", "protocol": "Classic", "assignor": "cooperative-sticky",
            "lag": null, "blocked": 3, "maxUsefulMembers": 2, "idleMembers": 0,
            "members": [{
                "memberId": "m-1", "instanceId": "seat-0", "clientId": "app\u{1b}[2J\n", "host": "10.0.0.7",
                "assignment": {"a": [0]},
            }],
            "partitions": [
                {"topic": "a", "partition": 0, "start": 0, "end": 9, "commit": 2, "lag": 4, "blocked": 3,
                 "memberId": "m-1", "error": null},
                {"topic": "b", "partition": 0, "start": null, "end": null, "commit": null, "lag": null, "blocked": 0,
                 "memberId": null, "error": "no leader"},
            ],
            "missingTopics": {"c": "gone"}, "topicsWithoutRead": [], "tasks": null,
        });
        assert_eq!(json!(Report::new("g", &snapshot())), expected);
    }

    #[test]
    fn with_no_assignor_shown_the_ceiling_is_that_of_the_protocols_default() {
        let ceiling = |snapshot| Report::new("g", &snapshot).max_useful_members;
        assert_eq!(ceiling(Snapshot { assignor: None, ..snapshot() }), Some(1));
        assert_eq!(ceiling(Snapshot { assignor: None, protocol: Some(Protocol::Consumer), ..snapshot() }), Some(2));
        assert_eq!(ceiling(Snapshot { topics: BTreeMap::new(), ..snapshot() }), None);
    }

    #[test]
    fn the_table_escapes_control_characters_and_shows_errors() {
        let text = table::render(&Report::new("g", &snapshot()));
        assert!(text.contains(r"app\u{1b}[2J\n") && !text.contains('\u{1b}'), "{text}");
        assert!(text.contains("no leader") && text.contains("gone"), "{text}");
    }
}
