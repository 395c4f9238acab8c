//! What goes through unchanged, and to which broker.

use std::{
    fs,
    io::{Read, Write},
    net::TcpStream,
    thread,
    time::Duration,
};

use kafka_protocol::messages::*;

use crate::{messages::*, peers::*};

#[test]
fn another_group_and_an_unknown_request_pass_byte_for_byte_in_any_pieces() {
    let pod = Pod::waiting(&[]);
    let link = pod.link();
    let unknown = [&[0x27, 0x10, 0, 0, 0, 0, 0, CORRELATION_ID as u8][..], b"anything"].concat();
    for frame in [request(&join("", &["orders"]).with_group_id(text("orders2").into()), 2), unknown] {
        let answer = reply(&joined("m"), 2, CORRELATION_ID);
        framed(&frame).chunks(1).for_each(|byte| (&link.app).write_all(byte).unwrap());
        assert_eq!(link.frame_at_broker(), Some(frame));
        framed(&answer).chunks(1).for_each(|byte| (&link.broker).write_all(byte).unwrap());
        assert_eq!(link.frame_at_app(), Some(answer));
    }
    assert!(!pod.relay.is_ready());
}

#[test]
fn the_relays_answers_keep_their_place_among_the_brokers_and_acks_0_has_none() {
    let pod = Pod::waiting(&[]);
    let link = pod.link();
    for version in [3, 9, 13] {
        let (unanswered, fetch) = (request(&ProduceRequest::default(), version), request(&FetchRequest::default(), 12));
        let held = request(&heartbeat("evenkeel-held"), 3);
        (&link.app).write_all(&[&unanswered, &fetch, &unanswered, &held].map(|frame| framed(frame)).concat()).unwrap();
        for frame in [&unanswered, &fetch, &unanswered] {
            assert_eq!(link.frame_at_broker().as_ref(), Some(frame));
        }
        link.reply_frame(&reply(&FetchResponse::default().with_session_id(5), 12, CORRELATION_ID));
        assert_eq!(link.at_app::<FetchResponse>(12).session_id, 5);
        assert_eq!(link.at_app::<HeartbeatResponse>(3).error_code, 27);
    }
}

fn unanswered(correlation_id: i32) -> Vec<u8> {
    let mut frame = request(&ProduceRequest::default(), 9);
    frame[4..8].copy_from_slice(&correlation_id.to_be_bytes());
    frame
}

#[test]
fn a_reply_to_acks_0_is_dropped_whether_or_not_another_request_waits() {
    let pod = Pod::serving();
    let link = pod.link();
    let answer = |id| link.reply_frame(&reply(&ProduceResponse::default(), 9, id));
    for id in [1, 2, 3] {
        link.send_frame(&unanswered(id));
        link.frame_at_broker().unwrap();
    }
    answer(1);
    eventually("the relay has read it", || pod.relay.sockets().iter().all(|socket| socket.queued == 0));
    link.send(&FetchRequest::default(), 12);
    let fetch = link.at_broker::<FetchRequest>();
    [2, 3].into_iter().for_each(answer);
    link.reply(&fetch, &FetchResponse::default().with_session_id(5));
    assert_eq!(link.at_app::<FetchResponse>(12).session_id, 5);
    answer(4);
    link.assert_app_is_reset();
}

#[test]
fn replies_to_acks_0_after_the_app_has_gone_cost_no_record() {
    let pod = Pod::serving();
    let (mut app, mut broker) = (TcpStream::connect(pod.relay.address()).unwrap(), pod.broker.accept());
    let frames: Vec<_> = (0..100).map(|id| framed(&[unanswered(id), vec![7; 10_000]].concat())).collect();
    let sent = frames.concat();
    thread::spawn(move || app.write_all(&sent).unwrap());
    for (id, frame) in (0..).zip(&frames) {
        let mut seen = vec![0; frame.len()];
        broker.read_exact(&mut seen).unwrap();
        assert!(seen == *frame);
        broker.write_all(&framed(&reply(&ProduceResponse::default(), 9, id))).unwrap();
        // A slow broker leaves the last requests in the relay's socket.
        thread::sleep(Duration::from_millis(2));
    }
    assert_eq!(broker.read(&mut [0]).unwrap(), 0);
}

#[test]
fn what_an_app_wrote_before_it_exited_is_delivered() {
    let mut pod = Pod::serving();
    let link = pod.link();
    let frame = [request(&ProduceRequest::default(), 9), vec![7; 5 << 20]].concat();
    link.send_frame(&frame);
    link.app.shutdown(std::net::Shutdown::Both).unwrap();
    pod.relay.terminate();
    assert!(link.frame_at_broker() == Some(frame));
    pod.relay.await_exit();
}

#[test]
fn an_old_login_passes_with_no_headers() {
    for (mechanism, messages) in [("PLAIN", 1), ("SCRAM-SHA-512", 2)] {
        let pod = Pod::serving();
        let link = pod.link();
        link.exchange(&SaslHandshakeRequest::default().with_mechanism(text(mechanism)), 0, &Default::default());
        for _ in 0..messages {
            link.send_frame(b"\0a\0b");
            assert_eq!(link.frame_at_broker().unwrap(), b"\0a\0b");
            link.reply_frame(b"");
            assert_eq!(link.frame_at_app().unwrap(), b"");
        }
        assert_eq!(link.join_as("m", &["orders"]).as_deref(), Some(ID));
    }
}

/// Returns each one's local port.
pub fn advertise(link: &Link, brokers: &[(i32, &Broker)]) -> Vec<u16> {
    let entry = |&(node, broker): &(i32, &Broker)| {
        let entry = metadata_response::MetadataResponseBroker::default().with_node_id(BrokerId(node));
        entry.with_host(text("127.0.0.1")).with_port(broker.port().into())
    };
    let metadata = MetadataResponse::default().with_brokers(brokers.iter().map(entry).collect());
    link.exchange(&MetadataRequest::default(), 12, &metadata).1.brokers.iter().map(|it| it.port as u16).collect()
}

#[test]
fn a_brokers_port_outlasts_its_move_and_a_restart() {
    let (mut pod, [one, two, moved]) = (Pod::serving(), [(); 3].map(|()| Broker::start()));
    let _in_use = std::net::TcpListener::bind(("127.0.0.1", pod.relay.port + 1)).unwrap();
    let ports = advertise(&pod.link(), &[(7, &one), (1001, &two)]);
    assert_eq!(advertise(&pod.link(), &[(1001, &moved), (7, &one)]), [ports[1], ports[0]]);
    pod.restart_relay();
    one.link(ports[0]).assert_broker_saw_nothing();
    moved.link(ports[1]).assert_broker_saw_nothing();
    assert!(!ports.contains(&advertise(&pod.link(), &[(8, &two)])[0]));
}

#[test]
fn connections_to_a_broker_that_has_moved_are_reset() {
    let (pod, [one, two, moved]) = (Pod::serving(), [(); 3].map(|()| Broker::start()));
    let ports = advertise(&pod.link(), &[(1, &one), (2, &two)]);
    let (staying, moving) = (one.link(ports[0]), two.link(ports[1]));
    moving.assert_broker_saw_nothing();
    advertise(&staying, &[(1, &one), (2, &moved)]);
    moving.assert_app_is_reset();
    staying.assert_broker_saw_nothing();
    moved.link(ports[1]).assert_broker_saw_nothing();
}

#[test]
fn many_large_replies_stream_through_at_once_and_are_not_kept() {
    let pod = Pod::serving();
    let peak = || {
        let status = fs::read_to_string(format!("/proc/{}/status", pod.relay.pid())).unwrap();
        status.split("VmHWM:").nth(1).unwrap().split_whitespace().next().unwrap().parse::<usize>().unwrap() << 10
    };
    let (before, links) = (peak(), [(); 40].map(|()| pod.link()));
    let records = Vec::from_iter(0..251_u8).repeat(40_000);
    let frame = [&CORRELATION_ID.to_be_bytes(), &records[..]].concat();
    let sent = framed(&frame);
    thread::scope(|scope| {
        for link in &links {
            link.send(&FetchRequest::default(), 12);
            link.frame_at_broker();
            let (mut broker, sent) = (&link.broker, &sent);
            scope.spawn(move || broker.write_all(sent).unwrap());
        }
        // The last is read first, while all the others are stalled.
        links.iter().rev().for_each(|link| assert!(link.frame_at_app().as_ref() == Some(&frame)));
    });
    assert!(peak() - before < frame.len(), "it grew by {} bytes", peak() - before);
}
