//! What the relay has too little of in a pod: memory, room for its files, and connections.

use std::{
    fs,
    io::{ErrorKind, Read, Write},
    net::TcpStream,
    process::{Command, Stdio},
    sync::atomic::{AtomicUsize, Ordering},
    thread,
    time::Duration,
};

use kafka_protocol::messages::*;
use nix::sys::resource::{Resource, getrlimit, setrlimit};

use crate::{messages::*, passing::advertise, peers::*};

fn allow_many_files() {
    let (_, most) = getrlimit(Resource::RLIMIT_NOFILE).unwrap();
    setrlimit(Resource::RLIMIT_NOFILE, most, most).unwrap();
}

/// Writes until the reader takes no more, and returns how much it wrote.
fn write_until_stalled(mut stream: &TcpStream, bytes: &[u8]) -> usize {
    stream.set_write_timeout(Some(Duration::from_millis(500))).unwrap();
    let mut written = 0;
    while let Ok(more @ 1..) = stream.write(&bytes[written..]) {
        written += more;
    }
    stream.set_write_timeout(None).unwrap();
    written
}

#[test]
fn unread_replies_share_one_budget_in_the_kernel_and_all_arrive_later() {
    allow_many_files();
    let pod = Pod::serving();
    let links = [(); 200].map(|()| pod.link());
    let frame = [&CORRELATION_ID.to_be_bytes(), &Vec::from_iter(0..251_u8).repeat(6000)[..]].concat();
    let (sent, stalled) = (framed(&frame), AtomicUsize::new(0));
    thread::scope(|scope| {
        for link in &links {
            // This keeps the test's own queues small.
            socket2::SockRef::from(&link.broker).set_send_buffer_size(100 << 10).unwrap();
            link.send(&FetchRequest::default(), 12);
            link.frame_at_broker();
            let (mut broker, sent, stalled) = (&link.broker, &sent, &stalled);
            scope.spawn(move || {
                let written = write_until_stalled(broker, sent);
                stalled.fetch_add(1, Ordering::Relaxed);
                broker.write_all(&sent[written..]).unwrap();
            });
        }
        eventually("every broker has stalled", || stalled.load(Ordering::Relaxed) == links.len());
        let queued: usize = pod.relay.sockets().iter().map(|socket| socket.queued).sum();
        links.iter().rev().for_each(|link| assert!(link.frame_at_app().as_ref() == Some(&frame)));
        assert!((1 << 20..32 << 20).contains(&queued), "{queued} bytes were queued");
    });
}

#[test]
fn an_app_may_have_a_connection_for_each_of_1500_partitions() {
    allow_many_files();
    let pod = Pod::serving();
    let apps: Vec<_> =
        (0..1500).map(|_| (TcpStream::connect(pod.relay.address()).unwrap(), pod.broker.accept())).collect();
    assert_eq!(pod.relay.status()["connections"], apps.len());
    pod.link().assert_broker_saw_nothing();
}

#[test]
fn it_saves_and_restarts_in_a_folder_that_the_app_has_filled() {
    // A small file system that only this shell has mounted, and that goes when its input ends.
    let mount = concat!(env!("CARGO_TARGET_TMPDIR"), "/shm");
    fs::create_dir_all(mount).unwrap();
    let script = r#"mount -t tmpfs -o size=2m shm "$0" && echo && read -r _"#;
    let mut shell = Command::new("unshare");
    shell.args(["--map-root-user", "--mount", "sh", "-c", script, mount]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut shell = shell.spawn().unwrap();
    shell.stdout.take().unwrap().read_exact(&mut [0]).expect("this test needs a mount namespace");
    let folder = format!("/proc/{}/root{mount}", shell.id());

    let (mut pod, broker) = (Pod::waiting(&[("RELAY_STATE_FOLDER", &folder)]), Broker::start());
    let fill = |name: &str| {
        assert_eq!(fs::write(format!("{folder}/{name}"), vec![1; 2 << 20]).unwrap_err().kind(), ErrorKind::StorageFull);
    };
    fill("first");
    pod.relay.go();
    fill("second");
    assert_eq!(pod.link().join_as("m", &["orders"]).as_deref(), Some(ID));
    let port = advertise(&pod.link(), &[(7, &broker)])[0];
    pod.relay.kill();
    fill("third");
    pod.relay.resume();
    assert!(pod.relay.is_ready());
    assert_eq!(pod.relay.status()["consumers"][0]["instanceId"], ID);
    broker.link(port).assert_broker_saw_nothing();
    assert!(!pod.relay.log().contains("cannot be written"), "{}", pod.relay.log());
    shell.wait().unwrap();
}
