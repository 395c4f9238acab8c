//! `evenkeel inspect` with bad input, and with no broker behind the address.

use std::{
    io::{Read, Write},
    net::TcpListener,
    process::Command,
    thread,
};

use tokio::net::TcpSocket;

/// The exit code and standard error of a run that must print nothing else.
fn failure(servers: &str, more: &[&str]) -> (Option<i32>, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_evenkeel"));
    let output = command.args(["inspect", "--bootstrap-servers", servers]).args(more).output().expect("it starts");
    assert_eq!(String::from_utf8_lossy(&output.stdout), "");
    (output.status.code(), String::from_utf8_lossy(&output.stderr).into_owned())
}

/// A port that is ours while the socket lives, and refuses connections.
fn closed_port() -> (TcpSocket, String) {
    let socket = TcpSocket::new_v4().expect("a socket");
    socket.bind(([127, 0, 0, 1], 0).into()).expect("a free port");
    let address = socket.local_addr().expect("its address").to_string();
    (socket, address)
}

#[test]
fn bad_input_is_refused_with_the_fix() {
    let (_socket, address) = closed_port();
    let secured = format!("SASL_SSL://{address}");
    for (servers, more, expected) in [
        (secured.as_str(), &["--group", "g"][..], "the scheme is SASL_SSL://, but"),
        (&address, &["--group", "g", "--sasl-mechanism", "plain"], "pass --sasl-username"),
        (&address, &["--group", "g", "--tls-ca", "no-such.pem"], "cannot read no-such.pem"),
        (&address, &["--group", "g", "-F", "no-such.properties"], "cannot read no-such.properties"),
        ("127.0.0.1:port", &["--group", "g"], "a port from 1 to 65535"),
        (" , ", &["--group", "g"], "no broker is named"),
        (&address, &[], "--group <ID>"),
        (&address, &["--group", ""], "a value is required"),
        (&address, &["--group", "g", "--topic-pattern", "a("], "unclosed group"),
        (&address, &["--group", "g", "--topic", "a", "--topic-pattern", "a"], "cannot be used with"),
        (&address, &["--group", "g", "--isolation-level", "dirty"], "ReadCommitted, ReadUncommitted"),
        (&address, &["--group", "g", "--offset-reset", "oldest"], "Earliest, Latest"),
        (&address, &["--group", "g", "-o", "xml"], "table, json"),
    ] {
        let (code, message) = failure(servers, more);
        assert!(code == Some(2) && message.contains(expected), "{more:?} gave {code:?}: {message}");
    }
}

#[test]
fn an_unreachable_broker_is_named_with_the_stage() {
    let (_socket, address) = closed_port();
    let more = ["--group", "g", "--isolation-level", "read_committed", "--offset-reset", "EARLIEST", "-o", "json"];
    let (code, message) = failure(&format!(" PLAINTEXT://{address},"), &more);
    assert_eq!(code, Some(1));
    assert!(message.contains(&format!("broker {address}: TCP: connection refused")), "{message}");
}

#[test]
fn a_port_that_is_not_kafkas_is_named_as_such() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            stream.write_all(b"HTTP/1.1 400 Bad Request\r\n\r\n").unwrap();
            stream.read_to_end(&mut Vec::new()).ok();
        }
    });
    let (code, message) = failure(&address, &["--group", "g"]);
    assert!(code == Some(1) && message.contains("speaks HTTP"), "{message}");
}
