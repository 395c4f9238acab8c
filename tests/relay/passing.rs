//! What goes through unchanged, and to which broker.

use std::{fs, io::Write, thread};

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
fn advertise(link: &Link, brokers: &[(i32, &Broker)]) -> Vec<u16> {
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
