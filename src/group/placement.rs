//! Which member is to read which partitions. The operator stores this in status and sends it to every relay, and the
//! relay of the group's leader hands it out.

use std::fmt::Write;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A topic's name and a partition's number.
pub type Partition<'a> = (&'a str, i32);

/// Which member reads which partitions, while the operator places them by load.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Placement {
    /// The members of one seat follow each other, in the order of their instance ids.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub members: Vec<PlacedMember>,
    /// The instance ids of the seats that get no partitions, because their pods are stopping or down.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub empty_seats: Vec<String>,
    /// Partitions that may hold a bad record. Each goes to the member that it is placed on, or else to none.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub isolated: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub moving: Option<Move>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PlacedMember {
    /// The instance id of the member's seat. The member's own id begins with it.
    pub seat: String,
    /// Its partitions, as in "orders:0,5 refunds:2".
    pub partitions: String,
    /// The partitions that it has now and is to give up.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub gives_up: String,
}

/// Set while the operator has the group rebalance, only to move partitions.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct Move {
    /// When this attempt began.
    pub since: Timestamp,
    /// It counts from 1.
    pub attempt: u32,
}

/// The partitions must be sorted.
pub fn write_partitions<'a>(partitions: impl IntoIterator<Item = Partition<'a>>) -> String {
    let (mut text, mut last_topic) = (String::new(), None);
    for (topic, number) in partitions {
        // Writing to a string cannot fail.
        let _ = match last_topic.replace(topic) {
            Some(last) if last == topic => write!(text, ",{number}"),
            Some(_) => write!(text, " {topic}:{number}"),
            None => write!(text, "{topic}:{number}"),
        };
    }
    text
}

/// What cannot be read is left out, and so counts as not placed.
pub fn read_partitions(text: &str) -> impl Iterator<Item = Partition<'_>> {
    let topics = text.split(' ').filter_map(|topic| topic.rsplit_once(':'));
    topics.flat_map(|(topic, numbers)| numbers.split(',').filter_map(move |number| Some((topic, number.parse().ok()?))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn partitions_are_read_as_they_were_written() {
        let partitions = [("orders", 0), ("orders", 15), ("refunds.eu", 2)];
        assert_eq!(write_partitions(partitions), "orders:0,15 refunds.eu:2");
        assert!(read_partitions("orders:0,15 refunds.eu:2").eq(partitions));
        assert!(read_partitions("orders orders:x,,3 ").eq([("orders", 3)]));
        assert_eq!(read_partitions("").count(), 0);
    }
}
