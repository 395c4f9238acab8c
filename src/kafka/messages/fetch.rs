//! The headers of a few record batches. No record is decoded or kept.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    ops::RangeInclusive,
};

use super::Request;
use crate::{
    group::tail::Batch,
    kafka::codec::{Api, Code, Decoded, Reader, Writer},
};

/// For all partitions together. A broker sends the first batch whole, whatever its size.
const SHARED_BYTES: usize = 4 << 20;
const MOST_BYTES_EACH: usize = 256 << 10;
/// That leaves each partition room for a few markers.
pub const MAX_PARTITIONS: usize = SHARED_BYTES / 512;

const TRANSACTIONAL: i16 = 0x10;
const CONTROL: i16 = 0x20;

/// By topic, each partition and the offset to begin at.
pub struct Fetch<'a>(pub &'a BTreeMap<String, BTreeMap<i32, i64>>);

impl Request for Fetch<'_> {
    const API: Api = Api::Fetch;
    const VERSIONS: RangeInclusive<i16> = 4..=12;
    type Reply = HashMap<String, BTreeMap<i32, Result<Vec<Batch>, Code>>>;

    fn encode(&self, out: &mut Writer, version: i16) {
        let partitions: usize = self.0.values().map(BTreeMap::len).sum();
        out.i32(-1); // not a replica
        out.i32(0); // milliseconds to wait
        out.i32(0); // bytes to wait for
        out.i32(8 * SHARED_BYTES as i32);
        out.bool(true); // read committed, which lists the aborted transactions
        if version >= 7 {
            out.i32(0); // no session
            out.i32(-1); // and none to be opened
        }
        out.structs(self.0.iter(), |out, (topic, offsets)| {
            out.string(topic);
            out.structs(offsets.iter(), |out, (number, offset)| {
                out.i32(*number);
                if version >= 9 {
                    out.i32(-1); // any leader epoch
                }
                out.i64(*offset);
                if version >= 12 {
                    out.i32(-1); // a replica's last epoch
                }
                if version >= 5 {
                    out.i64(-1); // and its log's start
                }
                out.i32((SHARED_BYTES / partitions).min(MOST_BYTES_EACH) as i32);
            });
        });
        if version >= 7 {
            out.count(0); // topics to drop from the session
        }
        if version >= 11 {
            out.string(""); // our rack
        }
    }

    fn decode(&self, reader: &mut Reader, version: i16) -> Decoded<Self::Reply> {
        let partition = |reader: &mut Reader| {
            let (number, error, _two_marks) = (reader.i32()?, reader.code()?, reader.take(16)?);
            reader.skip_if(version >= 5, 8)?; // the log's start
            let aborted = reader.structs(|reader| Ok((reader.i64()?, reader.i64()?)))?;
            reader.skip_if(version >= 11, 4)?; // the preferred replica
            let batches = batches(reader.bytes()?, aborted);
            reader.charge_bytes(batches.capacity() * size_of::<Batch>())?;
            Ok((number, error.or(batches)))
        };
        reader.throttle_time()?;
        reader.skip_if(version >= 7, 6)?; // the session and its error
        reader.structs(|reader| Ok((reader.owned_string()?, reader.structs(partition)?)))
    }
}

struct Header {
    last_offset: i64,
    attributes: i16,
    producer: i64,
    records: i32,
}

/// `None` for a batch that is cut off, as the last may be, or in a format older than transactions.
fn header(log: &mut Reader) -> Option<Header> {
    let (first_offset, mut batch) = (log.i64().ok()?, Reader::new(log.bytes().ok()?, false));
    let mut read = || {
        let (_epoch, is_version_2, _checksum) = (batch.i32()?, batch.take(1)? == [2], batch.i32()?);
        let (attributes, last_delta, _timestamps) = (batch.i16()?, batch.i32()?, batch.take(16)?);
        let (producer, _epoch_and_sequence, records) = (batch.i64()?, batch.take(6)?, batch.i32()?);
        let last_offset = first_offset.saturating_add(last_delta.into());
        Decoded::Ok(is_version_2.then_some(Header { last_offset, attributes, producer, records }))
    };
    read().ok()?
}

/// `aborted` holds each such transaction's producer and first offset. It lasts until that producer's next marker.
fn batches(log: &[u8], mut aborted: Vec<(i64, i64)>) -> Vec<Batch> {
    aborted.sort_by_key(|(_, first_offset)| *first_offset);
    let (mut log, mut upcoming, mut open) = (Reader::new(log, false), aborted.into_iter().peekable(), HashSet::new());
    let classify = |Header { last_offset, attributes, producer, records }| {
        while let Some((producer, _)) = upcoming.next_if(|(_, first_offset)| *first_offset <= last_offset) {
            open.insert(producer);
        }
        if attributes & CONTROL != 0 {
            open.remove(&producer);
            return Batch { last_offset, records: 0, aborted: false };
        }
        let aborted = attributes & TRANSACTIONAL != 0 && open.contains(&producer);
        Batch { last_offset, records: records.into(), aborted }
    };
    std::iter::from_fn(|| header(&mut log)).map(classify).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn batch(offset: i64, attributes: i16, producer: i64) -> Vec<u8> {
        let start = [&offset.to_be_bytes()[..], &49_i32.to_be_bytes(), &[0, 0, 0, 0, 2, 0, 0, 0, 0]].concat();
        [&start[..], &attributes.to_be_bytes(), &[0; 20], &producer.to_be_bytes(), &[0; 9], &[1]].concat()
    }

    #[test]
    fn an_abort_covers_its_own_producer_until_its_marker() {
        let (data, marker) = (TRANSACTIONAL, TRANSACTIONAL | CONTROL);
        let kinds = [(data, 7), (marker, 7), (data, 7), (data, 8), (marker, 7), (data, 7), (data, 7)];
        let log: Vec<u8> =
            (0..).zip(kinds).flat_map(|(offset, (kind, producer))| batch(offset, kind, producer)).collect();
        let found = batches(&log[..log.len() - 1], vec![(7, 2)]);
        let found: Vec<_> = found.iter().map(|batch| (batch.records, batch.aborted)).collect();
        assert_eq!(found, [(1, false), (0, false), (1, true), (1, false), (0, false), (1, false)]);
    }
}
