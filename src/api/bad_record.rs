//! A record on which the consumer crashes or hangs, as status stores it, and how the user is told of it.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A record that stops the consumer. It is in one of the suspects.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct BadRecord {
    /// Crash or Hang. Retry if the consumer reads its other partitions meanwhile.
    #[schemars(with = "String")]
    pub cause: BadRecordCause,
    pub suspects: Vec<Suspect>,
    /// The pod that last failed on it, if that is known, and its revision.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pod: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<String>,
    /// When it did.
    pub failed_at: Timestamp,
    /// How often the partition has been tried by itself. Each time doubles the wait for the next.
    pub attempts: u32,
    /// Other partitions have been read meanwhile, so the failure is not one that all share.
    pub is_confirmed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub enum BadRecordCause {
    Crash,
    Hang,
    Retry,
}

/// A partition that may hold the record.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct Suspect {
    pub topic: String,
    pub partition: i32,
    /// The first offset that is not committed.
    pub offset: i64,
    /// Where its log ended at the first failure. Once it is read up to there, it is cleared.
    pub end: i64,
}

impl BadRecord {
    /// Skips one record. With several suspects it has placeholders.
    pub fn skip_command(&self, namespace: &str, name: &str) -> String {
        let (partition, offset) = match &self.suspects[..] {
            [one] => (format!("{}:{}", one.topic, one.partition), one.offset.saturating_add(1).to_string()),
            _ => ("TOPIC:PARTITION".into(), "OFFSET".into()),
        };
        format!("evenkeel offsets reset {name} -n {namespace} --topic {partition} --to-offset {offset} --execute")
    }
}
