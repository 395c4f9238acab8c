//! Bad input from either side ends one connection, with a reason.

use std::{
    fs,
    io::{ErrorKind, Read, Write},
    net::TcpStream,
};

use kafka_protocol::messages::*;

use crate::{messages::*, peers::*, process::UID};

const SECRET: &[u8] = b"hunter2-and-a-record";

fn assert_closed_alone(pod: &Pod, link: &Link, bystander: &Link, words: &str) {
    assert_eq!(link.frame_at_app(), None);
    assert_eq!(link.frame_at_broker(), None);
    bystander.assert_broker_saw_nothing();
    let (fault, log) = (pod.relay.status()["lastError"].to_string(), pod.relay.log());
    assert!(fault.contains(words) && log.contains(words) && !log.contains("hunter2"), "{words:?} is not in {fault}");
}

#[test]
fn a_bad_request_closes_its_connection() {
    let pod = Pod::serving();
    let (bystander, good) = (pod.link(), request(&join("hunter2", &["orders"]), 5));
    let mut too_new = request(&MetadataRequest::default(), 12);
    too_new[3] = 99;
    let mut huge = join("", &["orders"]);
    huge.protocols[0].metadata = vec![0; 9 << 20].into();
    for (bytes, words) in [
        ([b"\x16\x03\x01\x02", SECRET].concat(), "it speaks TLS"),
        ([b"GET /", SECRET].concat(), "does not speak Kafka's protocol"),
        (framed(b""), "not in Kafka's protocol"),
        (framed(&too_new), "Metadata 99"),
        (framed(&good[..good.len() - 1]), "not in Kafka's protocol"),
        (framed(&request(&huge, 5)), "more than 8 MiB"),
    ] {
        let link = pod.link();
        let _ = (&link.app).write_all(&bytes);
        assert_closed_alone(&pod, &link, &bystander, words);
    }
}

#[test]
fn a_bad_reply_closes_its_connection() {
    let pod = Pod::serving();
    let (bystander, id) = (pod.link(), CORRELATION_ID.to_be_bytes());
    for (bytes, words) in [
        ([b"\x15\x03\x03\x00", SECRET].concat(), "the port speaks TLS"),
        ([b"HTTP/1.1 400 ", SECRET].concat(), "the port speaks HTTP"),
        (framed(SECRET), "not to the request that was next"),
        (framed(&[&id, &[0x7f, 0xff, 0xff, 0xff], SECRET].concat()), "not in Kafka's protocol"),
        ([&[0, 0, 1, 0], &id, &[0][..]].concat(), "hung up before it had answered"),
    ] {
        let link = pod.link();
        link.send(&MetadataRequest::default(), 1);
        link.frame_at_broker();
        (&link.broker).write_all(&bytes).unwrap();
        link.broker.shutdown(std::net::Shutdown::Write).unwrap();
        link.assert_app_is_reset();
        assert_closed_alone(&pod, &link, &bystander, words);
    }
    let link = pod.link();
    link.reply_frame(SECRET);
    assert_closed_alone(&pod, &link, &bystander, "what nobody asked for");
}

#[test]
fn a_brokers_clean_close_stays_clean_and_the_relays_death_is_a_reset() {
    let mut pod = Pod::serving();
    let (link, other) = (pod.link(), pod.link());
    link.send(&ListGroupsRequest::default(), 0);
    link.reply(&link.at_broker::<ListGroupsRequest>(), &ListGroupsResponse::default());
    link.broker.shutdown(std::net::Shutdown::Write).unwrap();
    link.at_app::<ListGroupsResponse>(0);
    assert_eq!((&link.app).read(&mut [0]).unwrap(), 0);
    pod.relay.kill();
    other.assert_app_is_reset();
}

#[test]
fn an_idle_connection_to_a_broker_is_kept_alive() {
    let pod = Pod::serving();
    let link = pod.link();
    link.assert_broker_saw_nothing();
    eventually("a probe is due within a minute", || {
        let to_broker = pod.relay.sockets().into_iter().find(|socket| socket.peer_port == pod.broker.port());
        to_broker.and_then(|socket| socket.next_keepalive).is_some_and(|wait| wait.as_secs() < 60)
    });
}

#[test]
fn a_broker_that_stays_down_looks_down_to_the_app_and_is_logged_once() {
    let Pod { relay, broker } = Pod::serving();
    drop(broker);
    // A client speaks first. One that connects just as the port closes learns of that only when it does.
    let exchange = |mut app: TcpStream| app.write_all(&[0]).and_then(|()| app.read(&mut [0]));
    let failure = || TcpStream::connect(relay.address()).and_then(exchange).unwrap_err().kind();
    for kind in [ErrorKind::ConnectionReset, ErrorKind::ConnectionRefused].repeat(3) {
        eventually(&kind.to_string(), || failure() == kind);
    }
    relay.status();
    assert_eq!(relay.log().matches("connection refused").count(), 1, "{}", relay.log());
}

#[test]
fn it_does_not_start_on_bad_files() {
    let mut pod = Pod::serving();
    pod.relay.kill();
    let refusal = |variables: &[(&str, &str)]| {
        let output = pod.relay.command().envs(variables.iter().copied()).output().unwrap();
        assert!(!output.status.success());
        String::from_utf8(output.stderr).unwrap()
    };
    let log = pod.relay.folder.join("log").display().to_string();
    assert!(refusal(&[("RELAY_TLS", "true"), ("RELAY_TLS_CA_FILE", &log)]).contains("RELAY_TLS_CA_FILE"));
    assert!(refusal(&[("RELAY_STATE_FOLDER", &format!("{log}-missing"))]).contains("cannot be written"));
    fs::write(pod.relay.folder.join(format!("evenkeel-relay-{UID}-seat.json")), "{").unwrap();
    assert!(refusal(&[]).contains("delete the pod"));
}
