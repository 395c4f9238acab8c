//! Topics and their records.

use super::broker::Broker;
use super::command::{Process, Run};
use super::{ensure, eventually};

pub struct Topic {
    pub name: String,
    broker: Broker,
}

impl Topic {
    pub fn create(broker: &Broker, name: String, partitions: u32) -> Self {
        broker.client(&["create-topic", &name, &partitions.to_string()]).run();
        Self { name, broker: broker.clone() }
    }

    /// One partition, with one key written this often.
    pub fn compacted(broker: &Broker, name: String, records: u32) -> Self {
        broker.client(&["create-compacted-topic", &name, &records.to_string()]).run();
        Self { name, broker: broker.clone() }
    }

    pub fn grow_to(&self, partitions: u32) {
        self.broker.client(&["add-partitions", &self.name, &partitions.to_string()]).run();
    }

    pub fn delete(&self) {
        self.broker.client(&["delete-topic", &self.name]).run();
    }

    pub fn produce(&self, records_per_partition: u32) {
        self.broker.client(&["produce", &self.name, &records_per_partition.to_string()]).run();
    }

    /// Writes to every partition, new ones too. After [`Process::finish`] the end offsets are final.
    pub fn produce_steadily(&self, records_per_partition_second: u32) -> Process {
        self.produce_unevenly(&records_per_partition_second.to_string())
    }

    /// The same with a rate for each partition, as in "20,5,1". The last holds for all the rest.
    pub fn produce_unevenly(&self, rates: &str) -> Process {
        Process::announcing(&mut self.broker.client(&["produce-steadily", &self.name, rates]), "producing")
    }

    /// Returns once the records are written. [`Process::finish`] commits, which adds a marker to each partition.
    pub fn open_transaction(&self, records_per_partition: u32) -> Process {
        let records = records_per_partition.to_string();
        Process::announcing(&mut self.broker.client(&["hold-transaction", &self.name, &records]), "open")
    }

    pub fn abort_transaction(&self, records_per_partition: u32) {
        self.broker.client(&["abort-transaction", &self.name, &records_per_partition.to_string()]).run();
    }

    pub fn delete_records_before(&self, partition: u32, offset: i64) {
        self.broker.client(&["delete-records", &self.name, &partition.to_string(), &offset.to_string()]).run();
    }

    /// Waits until its committed values are the `partition/offset` of each record of `input`, once each.
    pub fn await_each_position_of(&self, input: &Self) {
        let ends = input.end_offsets().into_iter().enumerate();
        let mut read: Vec<_> =
            ends.flat_map(|(partition, end)| (0..end).map(move |at| format!("{partition}/{at}"))).collect();
        read.sort();
        eventually("each record is written once", || {
            let mut written: Vec<String> =
                serde_json::from_value(self.broker.client(&["values", &self.name]).json()).unwrap();
            written.sort();
            ensure(written == read, format!("{} were read, and {} written", read.len(), written.len()))
        });
    }

    /// High watermarks, indexed by partition.
    pub fn end_offsets(&self) -> Vec<i64> {
        serde_json::from_value(self.broker.client(&["end-offsets", &self.name]).json()).expect("a list of offsets")
    }
}
