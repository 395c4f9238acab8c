//! Feeds any bytes to the relay's parsers as an app's requests, which then go through its decisions, and as replies.

#![no_main]
#![allow(dead_code, unused_imports, reason = "only the code with no I/O is used")]

#[path = "../src/sidecar"]
mod sidecar {
    pub mod report;
}

#[path = "../src/group"]
mod group {
    pub mod names;
    pub mod placement;
}

#[path = "../src/kafka"]
mod kafka {
    pub mod codec;
}

#[path = "../src/relay"]
mod relay {
    pub mod protocol;
    pub mod seat;
}

use std::time::Duration;

use group::placement::{PlacedMember, Placement};
use kafka::codec::{Api, Edit, Fault, Header, Reader, Writer};
use relay::{
    protocol::{
        addresses,
        assignment::{LeadersReply, read_assignments},
        group::ReplyRewrite,
        hints::Blanker,
        question, reply,
        request::{self, Request},
    },
    seat::{Call, Seat, Step, assign::rewrite_sync},
};

fn applied(edit: Edit, frame: &[u8]) -> Vec<u8> {
    [&edit.head, &frame[edit.replaces..]].concat()
}

/// Frames, each after a byte for an event and one for its length. Each is its own reply too.
fn converse(mut bytes: &[u8]) {
    let (groups, mut seat, mut now) = (["g".to_owned()], Seat::new("g", Some("s"), None), Duration::ZERO);
    while let [event, length, rest @ ..] = bytes {
        let frame;
        (frame, bytes) = rest.split_at(rest.len().min((*length).into()));
        match event % 8 {
            0 | 1 => drop(seat.go()),
            2 => seat.stop(),
            3 => drop(seat.prove_closed(now)),
            4 => seat.steering.rebalance(now.as_secs()),
            5 => seat.steering.quicken_heartbeats(Duration::from_secs(1), now + Duration::from_secs(60)),
            6 => seat.steering.place("", placement()),
            _ => {}
        }
        let (whole, half) = (request::read(frame, &groups), request::read(&frame[..frame.len() / 2], &groups));
        assert!(matches!(half, Err(Fault::Truncated)) || format!("{half:?}") == format!("{whole:?}"), "pieces matter");
        let Ok(Request::Group(request)) = whole else { continue };
        let (connection, join_version) = ((event >> 7).into(), Some((event >> 3 & 7) as i16 + 2));
        let call = Call {
            join_version,
            members: Some(Vec::new()),
            is_acknowledged: true,
            ..Call::new(request, connection, now, None)
        };
        now += Duration::from_secs(30);
        match seat.decide(&call, now) {
            Step::Answer(code) => drop(reply::answer(&call.request, code).expect("what was read can be answered")),
            Step::Forward { rewrite, flight, .. } => {
                let (head, version) = call.request.rewritten(&rewrite).expect("what was read can be written");
                let sent = applied(Edit { head, replaces: call.request.length() }, frame);
                let Ok(Request::Group(seen)) = request::read(&sent, &groups) else { panic!("the broker gets garbage") };
                assert_eq!((seen.kind, seen.header.version), (call.request.kind, version));
                assert!(seen.member_id == call.request.member_id || rewrite.without_member_id);
                let sent = reply::Sent { asked: call.request.header, version, has_seat_id: true, reply: rewrite.reply };
                seat.land(flight, reply::read_group_reply(frame, sent).ok().map(|(outcome, _)| outcome), now);
            }
            step => panic!("{step:?}, with all known and the time up"),
        }
    }
}

fn placement() -> Placement {
    let member = |seat: &str, partitions: &str, gives_up: &str| PlacedMember {
        seat: seat.into(),
        partitions: partitions.into(),
        gives_up: gives_up.into(),
    };
    Placement { members: vec![member("a", "t:0", "t:1"), member("b", "t:1,2 u:0", "")], ..Placement::default() }
}

/// Two members' subscriptions and assignments, each after a byte for its length, in a leader's two messages.
fn lead(choice: u8, mut bytes: &[u8]) {
    let mut next = || {
        let (length, rest) = bytes.split_first().unwrap_or((&0, &[]));
        let piece;
        (piece, bytes) = rest.split_at(rest.len().min((*length).into()));
        piece
    };
    let assignor = ["range", "sticky", "cooperative-sticky"][usize::from(choice % 3)];
    let mut frame = Header { api: Api::JoinGroup, version: 5, correlation_id: 0 }.reply();
    frame.i32(0).i16(0).i32(2).string(assignor).string("a").string("a");
    frame.structs(["a", "b"].into_iter(), |out, id| _ = out.string(id).string(id).bytes(next()));
    let mut sync = Writer::new(false);
    sync.structs(["a", "b"].into_iter(), |out, id| _ = out.string(id).bytes(next()));
    let reply = LeadersReply { version: 5, frame: frame.finish() };
    let Some(edit) = rewrite_sync(&placement(), &reply, &sync.finish(), false) else { return };
    let assignments = read_assignments(&mut Reader::new(&edit.head, false)).expect("the members get garbage");
    let [(_, one), (_, other)] = &assignments[..] else { panic!("a member has no assignment") };
    assert!(!one.partitions.iter().any(|partition| other.partitions.contains(partition)), "two owners");
}

fn read_reply(header: Header, choice: u8, frame: &[u8]) {
    match header.api {
        Api::ApiVersions => {
            let _ = question::read_join_version(frame);
            if let Ok(edit) = request::cap_versions(frame, header.version) {
                assert_eq!(request::cap_versions(&applied(edit, frame), header.version), Ok(Edit::default()));
            }
        }
        Api::Metadata | Api::FindCoordinator | Api::DescribeCluster => {
            let Ok(found) = addresses::read(frame, header) else { return };
            let local: Vec<_> = found.into_iter().map(|broker| (broker, 7)).collect();
            let again =
                addresses::read(&applied(addresses::replace(frame, header, "here", &local), frame), header).unwrap();
            assert!(again.len() == local.len() && again.iter().all(|broker| broker.host == "here" && broker.port == 7));
        }
        Api::SaslAuthenticate => drop(reply::read_challenge(frame, header.version)),
        Api::SaslHandshake => drop(question::read_members(frame, header.version == 0, |_| true)),
        Api::Produce | Api::ShareFetch | Api::ShareAcknowledge => {
            let blanked = |piece| {
                let (mut blanker, mut bytes) = (Blanker::new(header, frame.len())?, [&[0; 4], frame].concat());
                bytes.chunks_mut(piece).try_for_each(|piece| blanker.feed(piece)).ok().map(|()| bytes)
            };
            assert_eq!(blanked(usize::from(choice) + 1), blanked(usize::MAX));
        }
        api => {
            let raised = if api == Api::JoinGroup { 5 + i16::from(choice % 5) } else { 3 };
            let heartbeat_interval = (choice > 127).then_some(Duration::from_millis(100));
            let reply = ReplyRewrite { asks_to_rejoin: choice > 127, heartbeat_interval, keeps_members: true };
            let sent = reply::Sent { asked: header, version: header.version.max(raised), has_seat_id: true, reply };
            let Ok((outcome, edit)) = reply::read_group_reply(frame, sent) else { return };
            let unraised = reply::Sent { version: header.version, ..sent };
            assert_eq!(
                reply::read_group_reply(&applied(edit, frame), unraised).unwrap().0.member_id,
                outcome.member_id
            );
        }
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let [key, version, choice, rest @ ..] = bytes else { return };
    match Api::inspected((*key).into()) {
        Some(api) => read_reply(
            Header { api, version: i16::from(*version) % (api.newest() + 1), correlation_id: 0 },
            *choice,
            rest,
        ),
        None if version % 2 == 0 => lead(*choice, rest),
        None => converse(rest),
    }
});
