//! What the test consumers wrote down.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::Deserialize;

use super::topic::Topic;

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Happening {
    Started,
    Assigned,
    Revoked,
    Record,
    Exited,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Entry {
    /// Unix time in milliseconds.
    pub at: i64,
    pub pod: String,
    pub instance: Option<String>,
    pub event: Happening,
    pub topic: Option<String>,
    pub partition: Option<u32>,
    pub offset: Option<i64>,
}

/// The entries of all of a scene's consumers, oldest first.
pub struct Journal(pub Vec<Entry>);

impl Journal {
    pub fn read(directory: &Path) -> Self {
        let mut entries: Vec<Entry> = Vec::new();
        for file in directory.read_dir().expect("the journal's directory exists") {
            let path = file.expect("the directory can be listed").path();
            if path.extension().is_some_and(|extension| extension == "jsonl") {
                let text = std::fs::read_to_string(path).expect("a journal is text");
                let whole_lines = text.split_inclusive('\n').filter(|line| line.ends_with('\n'));
                entries.extend(whole_lines.map(|line| serde_json::from_str::<Entry>(line).expect("a journal entry")));
            }
        }
        entries.sort_by_key(|entry| entry.at);
        Self(entries)
    }

    pub fn of(&self, event: Happening) -> impl DoubleEndedIterator<Item = &Entry> {
        self.0.iter().filter(move |entry| entry.event == event)
    }

    /// For each topic and partition, its last assignment, unless that member has since given it up.
    /// A killed member says nothing, so it stays the owner until another takes over.
    pub fn owners(&self) -> BTreeMap<(String, u32), &Entry> {
        let mut owners = BTreeMap::new();
        for entry in &self.0 {
            let Some(partition) = entry.topic.clone().zip(entry.partition) else { continue };
            let is_same_member = |owner: &&Entry| owner.pod == entry.pod && owner.instance == entry.instance;
            if entry.event == Happening::Assigned {
                owners.insert(partition, entry);
            } else if entry.event == Happening::Revoked && owners.get(&partition).is_some_and(is_same_member) {
                owners.remove(&partition);
            }
        }
        owners
    }

    /// The instance id of each partition's owner.
    pub fn seats(&self) -> BTreeMap<(String, u32), String> {
        self.owners().into_iter().map(|(partition, owner)| (partition, owner.instance.clone().unwrap())).collect()
    }

    /// The longest time between two records of one partition, in milliseconds.
    pub fn longest_pause(&self) -> i64 {
        let mut last = BTreeMap::new();
        let pauses =
            self.of(Happening::Record).filter_map(|it| Some(it.at - last.insert((&it.topic, it.partition), it.at)?));
        pauses.max().expect("records were handled")
    }

    /// How many records were handled more than once.
    pub fn repeats(&self) -> usize {
        let distinct: BTreeSet<_> =
            self.of(Happening::Record).map(|entry| (&entry.topic, entry.partition, entry.offset)).collect();
        self.of(Happening::Record).count() - distinct.len()
    }

    /// The partitions and offsets below `end_offsets` that no consumer handled.
    pub fn unhandled(&self, topic: &Topic, end_offsets: &[i64]) -> Vec<(u32, i64)> {
        let records = self.of(Happening::Record).filter(|entry| entry.topic.as_ref() == Some(&topic.name));
        let handled: BTreeSet<_> = records.filter_map(|entry| entry.partition.zip(entry.offset)).collect();
        let written =
            (0..).zip(end_offsets).flat_map(|(partition, &end)| (0..end).map(move |offset| (partition, offset)));
        written.filter(|record| !handled.contains(record)).collect()
    }
}
