//! A consumer group as Kafka itself tells of it: in the broker's log and through `kafka-consumer-groups`.

use std::collections::BTreeMap;

use super::broker::Broker;
use super::command::{Run, lab};
use super::topic::Topic;

pub struct Group {
    pub id: String,
    pub broker: Broker,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Offsets {
    pub topic: String,
    pub partition: u32,
    pub committed: Option<i64>,
    pub end: Option<i64>,
    pub lag: Option<i64>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    pub id: String,
    pub instance: Option<String>,
    pub client: String,
    pub host: String,
    /// Topic and partition, sorted.
    pub partitions: Vec<(String, u32)>,
}

impl Group {
    pub fn log_lines(&self) -> Vec<String> {
        let names_group = |line: &&str| line.split([' ', '[', ']', ',']).any(|w| w.trim_end_matches('.') == self.id);
        self.broker.log().lines().filter(names_group).map(str::to_owned).collect()
    }

    /// Completed classic rebalances, plus target assignments computed under KIP-848.
    pub fn rebalances(&self) -> usize {
        let classic = format!("Stabilized group {} generation", self.id);
        let consumer = format!("[GroupId {}] Computed a new target assignment", self.id);
        self.broker.log().lines().filter(|line| line.contains(&classic) || line.contains(&consumer)).count()
    }

    /// Kafka accepts this only while the group has no members.
    pub fn commit(&self, topic: &Topic, partition: u32, offset: i64) {
        self.broker.client(&["commit", &self.id, &topic.name, &partition.to_string(), &offset.to_string()]).run();
    }

    /// Sorted by topic and partition. Like [`Self::members`], it starts a JVM, so poll the journal instead.
    pub fn offsets(&self) -> Vec<Offsets> {
        let parse = |row: Row| {
            let number = |column| row.get(column).map(|cell| cell.parse().expect("an offset"));
            Some(Offsets {
                topic: row.get("TOPIC")?.clone(),
                partition: row.get("PARTITION")?.parse().expect("a partition"),
                committed: number("CURRENT-OFFSET"),
                end: number("LOG-END-OFFSET"),
                lag: number("LAG"),
            })
        };
        let mut offsets: Vec<_> = self.describe(&["--offsets"]).into_iter().filter_map(parse).collect();
        offsets.sort_by_key(|each| (each.topic.clone(), each.partition));
        offsets
    }

    /// Unknown if the tool lists no partition, or one with no lag.
    pub fn lag(&self) -> Option<i64> {
        let offsets = self.offsets();
        if offsets.is_empty() { None } else { offsets.iter().map(|each| each.lag).sum() }
    }

    /// Sorted by instance id, then client id.
    pub fn members(&self) -> Vec<Member> {
        let parse = |row: Row| Member {
            id: row["CONSUMER-ID"].clone(),
            instance: row.get("GROUP-INSTANCE-ID").cloned(),
            client: row["CLIENT-ID"].clone(),
            host: row["HOST"].trim_start_matches('/').to_owned(),
            partitions: row.get("CURRENT-ASSIGNMENT").map(|cell| parse_assignment(cell)).unwrap_or_default(),
        };
        let mut members: Vec<_> = self.describe(&["--members", "--verbose"]).into_iter().map(parse).collect();
        members.sort_by_key(|member| (member.instance.clone(), member.client.clone()));
        members
    }

    fn describe(&self, view: &[&str]) -> Vec<Row> {
        let address = self.broker.address();
        let mut tool =
            lab(&["kafka-consumer-groups", "--bootstrap-server", &address, "--describe", "--group", &self.id]);
        parse_table(&tool.args(view).run(), &self.id)
    }
}

/// Cells by column name, without those that the tool marks as missing.
type Row = BTreeMap<String, String>;

fn parse_table(output: &str, group: &str) -> Vec<Row> {
    let lines_starting = |word| {
        let lines = output.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
        lines.filter(move |cells| cells.first() == Some(&word))
    };
    let header = lines_starting("GROUP").next().unwrap_or_default();
    let to_row = |cells: Vec<&str>| {
        // Beside static members, a dynamic one has a blank in this column.
        let columns = header.iter().filter(|&&name| cells.len() == header.len() || name != "GROUP-INSTANCE-ID");
        assert_eq!(columns.clone().count(), cells.len(), "a row does not fit the header:\n{output}");
        columns
            .zip(&cells)
            .filter(|(_, cell)| **cell != "-")
            .map(|(name, cell)| (name.to_string(), cell.to_string()))
            .collect()
    };
    lines_starting(group).map(to_row).collect()
}

/// Reads `orders:0,1;refunds:0`.
fn parse_assignment(cell: &str) -> Vec<(String, u32)> {
    let topics = cell.split(';').map(|topic| topic.split_once(':').expect("a topic and its partitions"));
    let mut partitions: Vec<_> = topics
        .flat_map(|(topic, numbers)| numbers.split(',').map(|n| (topic.to_owned(), n.parse().expect("a partition"))))
        .collect();
    partitions.sort();
    partitions
}
