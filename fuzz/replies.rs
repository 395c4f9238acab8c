//! Feeds any bytes to each decoder of a broker's reply, and as a member's subscription and assignment.
//!
//! The decoders are compiled in from their files, so the library need not make them public.

#![no_main]
#![allow(dead_code, unused_imports, reason = "only the decoders are used")]

#[path = "../src/group"]
mod group {
    pub mod assignor;
    pub mod lag;
    pub mod names;
    pub mod security;
    pub mod snapshot;
    pub mod source;
    pub mod tail;
}

#[path = "../src/kafka"]
mod kafka {
    pub mod address;
    pub mod codec;
    pub mod messages;
}

use group::{
    names::IsolationLevel,
    tail::{Sample, Tail},
};
use kafka::{
    codec::Writer,
    messages::{GroupRequest, Request, cluster::*, decode_frame, describe::*, fetch::*, leave::*, offsets::*},
};

fn decode<R: Request>(request: R, body: &[u8]) -> Vec<R::Reply> {
    let frame = [&[0; 4], body].concat();
    R::VERSIONS
        .filter_map(|version| decode_frame(&request, version, 0, &frame, &|_| true).ok())
        .map(|(reply, _)| reply)
        .collect()
}

/// An honest broker's description of a stable Kafka Streams group, around one member's bytes.
fn with_member(blob: &[u8]) -> Vec<u8> {
    let mut reply = Writer::new(true);
    reply.raw(&[0; 5]).count(1).i16(0).string("g").string("Stable").string("consumer").string("stream");
    reply.count(1).string("member").string("instance").string("client").string("/host").bytes(blob).bytes(blob).tags();
    reply.i32(0).tags().finish()
}

fn follow_samples(body: &[u8]) {
    let topics = decode(Fetch(&[].into()), body).into_iter().flatten();
    for batches in topics.flat_map(|(_, partitions)| partitions.into_values().flatten()) {
        let mut tail = Tail::follow(None, 5, 500, jiff::Timestamp::UNIX_EPOCH).expect("there is lag");
        tail.learn(&Sample { from: 0, batches }, IsolationLevel::ReadCommitted);
        assert!((0..=495).contains(&tail.lag()));
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((kind, body)) = bytes.split_first() else { return };
    let group = || vec!["g".to_owned()];
    match kind % 21 {
        0 => drop(decode(ApiVersions, body)),
        1 => drop(decode(Metadata::AllTopics, body)),
        2 => drop(decode(FindCoordinator::about(group()), body)),
        3 => drop(decode(OffsetFetch::about(group()), body)),
        4 => drop(decode(DescribeGroups::about(group()), body)),
        5 => drop(decode(ConsumerGroupDescribe::about(group()), body)),
        6 => drop(decode(DescribeConfigs { broker: 1, name: "a" }, body)),
        7 => drop(decode(ListOffsets { mark: Mark::End, partitions: &Partitions::new() }, body)),
        8 => drop(decode(LeaveGroup { group: "g", members: &[], reason: "" }, body)),
        9 => drop(decode(ClosingHeartbeat { group: "g", member_id: "a", instance_id: "a" }, body)),
        10 => drop(decode(SaslHandshake("PLAIN"), body)),
        11 => drop(decode(SaslAuthenticate(Vec::new()), body)),
        12 => follow_samples(body),
        13 => drop(decode(ShareGroupDescribe::about(group()), body)),
        14 => drop(decode(DescribeShareGroupOffsets::about(group()), body)),
        15 => drop(decode(StreamsGroupDescribe::about(group()), body)),
        16 => drop(decode(ShareLeave { group: "g", member_id: "a" }, body)),
        17 => drop(decode(StreamsLeave { group: "g", member: &Default::default() }, body)),
        19 => drop(decode(OffsetCommit { group: "g", commits: &Commits::new() }, body)),
        20 => drop(decode(AlterShareGroupOffsets { group: "g", commits: &Commits::new() }, body)),
        _ => {
            let frame = [vec![0; 4], with_member(body)].concat();
            assert!(
                decode_frame(&DescribeGroups::about(group()), 5, 0, &frame, &|_| true).is_ok(),
                "a member spoils its group"
            )
        }
    }
});
