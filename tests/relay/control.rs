//! Who may call the control port, and how much.

use std::{fs, io::Read, net::TcpListener, path::Path, process::Command, thread::sleep, time::Duration};

use crate::process::{Relay, TICKET, TICKET_HASH};
use crate::signing::{self, bad_signatures, call_from_outside, signature};

/// With a broker that nothing calls.
fn start() -> (Relay, TcpListener) {
    let broker = TcpListener::bind("127.0.0.1:0").unwrap();
    let (servers, key) = (broker.local_addr().unwrap().to_string(), signing::public_key());
    let parent = Path::new(env!("CARGO_TARGET_TMPDIR"));
    (Relay::start(parent, &servers, "orders", &[("OPERATOR_PUBLIC_KEY", &key)]), broker)
}

fn status_of(relay: &Relay, path: &str, signature: Option<&str>) -> String {
    let mut reply = String::new();
    call_from_outside(relay.control_port, path, signature).read_to_string(&mut reply).unwrap();
    reply[9..12].into()
}

#[test]
fn whoever_has_only_read_the_pod_can_neither_stop_it_nor_ask_for_its_status() {
    let (relay, _broker) = start();
    let with_hash = ["stop", "hold", "release", "closed"].map(|word| format!("/{word}/{TICKET_HASH}"));
    for path in with_hash.iter().map(String::as_str).chain(["/status", &format!("/go/{TICKET}")]) {
        for signature in bad_signatures(path) {
            assert_eq!(status_of(&relay, path, signature.as_deref()), "403", "{path} {signature:?}");
        }
    }
    assert_eq!(status_of(&relay, "/status", Some(&signature("/status"))), "200");
    let report = relay.status();
    assert!(report["protocol"] == 2 && report["go"] == false && report["stopping"] == false, "{report}");
}

#[test]
fn the_operators_word_on_a_deleted_pod_counts_as_the_stop() {
    for word in ["stop", "hold", "release", "closed"] {
        let ((relay, _broker), path) = (start(), format!("/{word}/{TICKET_HASH}"));
        assert_eq!(status_of(&relay, &path, Some(&signature(&path))), "200");
        assert_eq!(relay.status()["stopping"], true);
    }
}

#[test]
fn its_own_hook_stops_it_with_no_signature() {
    let (relay, _broker) = start();
    let target = format!("{}/stop/{TICKET_HASH}", relay.control_port);
    let mut hook = Command::new(env!("CARGO_BIN_EXE_evenkeel-gate"));
    assert!(hook.args(["call-then", &target, "true"]).status().unwrap().success());
    assert_eq!(relay.status()["stopping"], true);
}

#[test]
fn hooks_lock_no_caller_out_and_end_when_they_are_too_many_or_their_callers_have_gone() {
    let (relay, _broker) = start();
    relay.go();
    let files = || fs::read_dir(format!("/proc/{}/fd", relay.pid())).unwrap().count();
    let (before, mut hooks) = (files(), Vec::new());
    for _ in 0..200 {
        hooks.push(relay.call(&format!("/hook/100000/{TICKET_HASH}")));
        assert!(relay.is_ready());
    }
    assert!(files() < before + 70);
    assert_eq!(hooks.remove(0).answer().unwrap().0, 503);
    assert_eq!(relay.get(&format!("/release/{TICKET_HASH}")).0, 200);
    assert_eq!(relay.get(&format!("/hook/0/{TICKET_HASH}")).0, 200);
    drop(hooks);
    let are_closed = |_| {
        sleep(Duration::from_millis(10));
        files() <= before
    };
    assert!((0..6000).any(are_closed));
}

#[test]
fn neither_sidecar_holds_a_kubernetes_client() {
    let has_client = |program| {
        // The variable in which a client in a pod finds the API server.
        let grep = Command::new("grep").args(["-qF", "KUBERNETES_SERVICE_HOST", program]).status().unwrap();
        grep.success()
    };
    assert!(has_client(env!("CARGO_BIN_EXE_evenkeel")));
    assert!(!has_client(env!("CARGO_BIN_EXE_evenkeel-relay")) && !has_client(env!("CARGO_BIN_EXE_evenkeel-gate")));
    let (relay, _broker) = start();
    assert!(fs::read_link(format!("/proc/{}/exe", relay.pid())).unwrap().ends_with("evenkeel-relay"));
}
