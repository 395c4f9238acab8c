//! The `OffsetReset` resource, and what a ConsumerGroup's status keeps of one. Doc comments become the CRDs' descriptions.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Span, SpanRelativeTo, Timestamp};
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::rules;

/// Both resources' status list the partitions, and must stay well below the API server's limit.
pub const MOST_RESET_PARTITIONS: usize = 5000;

/// Which offsets to reset, and to where. It cannot be changed.
#[allow(clippy::duplicated_attributes, reason = "each column has a type")]
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[kube(
    group = "kafka.evenkeel.dev",
    version = "v1alpha1",
    kind = "OffsetReset",
    namespaced,
    status = "ResetStatus",
    doc = "A request to move a ConsumerGroup's committed offsets. It runs at most once.",
    printcolumn(name = "Group", type_ = "string", json_path = ".spec.consumerGroup.name"),
    printcolumn(name = "Phase", type_ = "string", json_path = ".status.phase"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"),
    printcolumn(name = "Message", type_ = "string", json_path = ".status.message")
)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = rules::reset()))]
pub struct ResetSpec {
    pub consumer_group: ResetGroup,
    /// It is refused if it has not begun by then. At most 24 hours ahead.
    pub expires_at: Timestamp,
    /// Only list the old and the new offsets in status.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub dry_run: bool,
    /// Each is a topic, or some of its partitions as in orders:0,5. The default is all of the group's topics.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 1000), inner(length(max = 4096)))]
    pub topics: Vec<String>,
    /// To the first record from this time on. It needs a zone, as in 2026-03-01T12:00:00Z.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 64))]
    pub to_datetime: Option<String>,
    /// To the first record from this long before the OffsetReset was created, as in 10m or PT10M.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 64))]
    pub by_duration: Option<String>,
    /// To this offset.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to_offset: Option<i64>,
    /// By so many records from the last commit. A negative number goes back.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shift_by: Option<i64>,
    /// To the start of the log, to its end, or to the present commit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to: Option<LogPosition>,
    /// To an offset for each partition.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 5000))]
    pub offsets: Option<Vec<WantedOffset>>,
}

/// The ConsumerGroup, in the same namespace.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct ResetGroup {
    #[schemars(length(max = 253))]
    pub name: String,
    /// Its metadata.uid. A group that is restored from a backup has another, so the reset does not run again there.
    #[schemars(length(max = 64))]
    pub uid: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub enum LogPosition {
    Earliest,
    Latest,
    Current,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct WantedOffset {
    #[schemars(length(max = 249))]
    pub topic: String,
    pub partition: i32,
    pub offset: i64,
}

/// What was done.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct ResetStatus {
    /// Running, and then Succeeded or Failed. Refused if no pod was touched, and Planned for a dry run.
    #[schemars(with = "String")]
    pub phase: ResetPhase,
    pub message: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub partitions: Vec<OffsetChange>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
pub enum ResetPhase {
    Planned,
    Refused,
    Running,
    Succeeded,
    Failed,
}

/// One partition's offset before and after.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct OffsetChange {
    pub topic: String,
    pub partition: i32,
    /// It is left out if the partition had no commit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<i64>,
    pub to: i64,
}

/// The OffsetReset that is under way.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ResetRun {
    pub name: String,
    pub uid: String,
    /// Preparing, Stopping, Committing or Undoing, and then Succeeded or Failed until the OffsetReset says so too.
    #[schemars(with = "String")]
    pub stage: ResetStage,
    /// When the stage began.
    pub since: Timestamp,
    pub partitions: Vec<OffsetChange>,
    /// Why it fails.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
    /// The replicas that a workloadRef gets back.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workload_replicas: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
pub enum ResetStage {
    /// Successors start while the holders read on.
    Preparing,
    /// The pods close, and their members are removed.
    Stopping,
    Committing,
    /// Only some of the commits were written, so those are put back.
    Undoing,
    Succeeded,
    Failed,
}

impl ResetStage {
    pub fn is_over(self) -> bool {
        matches!(self, Self::Succeeded | Self::Failed)
    }

    /// No process may join, since Kafka takes the commits only for a group with no members.
    pub fn keeps_group_empty(self) -> bool {
        self != Self::Preparing && !self.is_over()
    }
}

/// An OffsetReset that has begun and has not expired. The same one is refused if it is applied again.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct SpentReset {
    /// A hash of its name and spec.
    pub key: String,
    pub until: Timestamp,
}

impl ResetSpec {
    pub fn spent(&self, name: &str) -> SpentReset {
        let digest = Sha256::digest(serde_json::to_vec(&(name, self)).unwrap_or_default());
        SpentReset { key: format!("{digest:x}")[..16].into(), until: self.expires_at }
    }

    /// The time to reset to, if the reset is by time.
    pub fn time(&self, created: Timestamp) -> Result<Option<Timestamp>, String> {
        if let Some(text) = &self.to_datetime {
            return parse_time(text).map(Some).map_err(|why| format!("spec.toDatetime: {why}"));
        }
        let Some(text) = &self.by_duration else { return Ok(None) };
        let duration = parse_reset_duration(text).map_err(|why| format!("spec.byDuration: {why}"))?;
        Ok(Some(created.checked_sub(duration).unwrap_or_default()))
    }
}

/// Kafka's tool takes a time with no zone for UTC, and its users take it for local time.
pub fn parse_time(text: &str) -> Result<Timestamp, String> {
    let text = text.trim();
    text.parse().map_err(|_| match text.parse::<jiff::civil::DateTime>() {
        Ok(time) => format!("{text:?} has no time zone; write {time}Z for UTC, or {time}+01:00"),
        Err(_) => format!("{text:?} is not a time; write it as in 2026-03-01T12:00:00Z"),
    })
}

pub fn parse_reset_duration(text: &str) -> Result<SignedDuration, String> {
    let span = text.trim().to_lowercase().parse::<Span>().ok();
    let duration = span.and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()).ok());
    duration
        .filter(|it| !it.is_negative())
        .ok_or(format!("{text:?} is not a duration; write it as in 10m, 2d or PT10M"))
}

/// Reads `orders` or `orders:0,5`.
pub fn parse_topic(text: &str) -> Result<(&str, Option<BTreeSet<i32>>), String> {
    let Some((topic, numbers)) = text.split_once(':') else { return Ok((text.trim(), None)) };
    let numbers = numbers.split(',').map(|number| number.trim().parse().ok()).collect::<Option<_>>();
    Ok((topic.trim(), Some(numbers.ok_or(format!("{text:?} names no partitions; write it as in orders:0,5"))?)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_durations_and_topics_are_read_as_people_type_them() {
        let noon = parse_time("2026-03-01T12:00:00Z").unwrap();
        for text in [" 2026-03-01t13:00:00.000+01:00\r\n", "2026-03-01 12:00z", "2026-03-01T07:00:00-0500"] {
            assert_eq!(parse_time(text), Ok(noon), "{text}");
        }
        assert!(parse_time("2026-03-01T12:00:00.000").unwrap_err().contains("write 2026-03-01T12:00:00Z for UTC"));
        assert!(parse_time("yesterday").unwrap_err().contains("not a time"));
        for text in ["PT1H30M", "pt90m", " 1h30m ", "90M", "P0DT1H30M0S"] {
            assert_eq!(parse_reset_duration(text), Ok(SignedDuration::from_mins(90)), "{text}");
        }
        assert_eq!(parse_reset_duration("2d"), Ok(SignedDuration::from_hours(48)));
        assert!(["10", "-5m", "P1M", ""].iter().all(|text| parse_reset_duration(text).is_err()));
        assert_eq!(parse_topic(" orders : 5, 0"), Ok(("orders", Some([0, 5].into()))));
        assert!(parse_topic("orders:").is_err());
    }
}
