//! `evenkeel inspect` with bad input, and with no broker behind the address.

use std::{
    io::{Read, Write},
    net::{TcpListener, TcpStream},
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

/// Answers ApiVersions, and everything else with `reply`.
fn broker_that_sends(reply: Vec<u8>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").expect("a free port");
    let address = listener.local_addr().expect("its address").to_string();
    let serve = move |mut stream: TcpStream| -> std::io::Result<()> {
        loop {
            let mut length = [0; 4];
            stream.read_exact(&mut length)?;
            let mut request = vec![0; u32::from_be_bytes(length) as usize];
            stream.read_exact(&mut request)?;
            let find_coordinator_4 = b"\0\0\x02\0\x0a\0\x04\0\x04\0";
            let body = if request[1] == 18 { &find_coordinator_4[..] } else { &reply };
            stream.write_all(&[&(body.len() as u32 + 4).to_be_bytes(), &request[4..8], body].concat())?;
        }
    };
    thread::spawn(move || listener.incoming().flatten().for_each(|stream| drop(serve(stream))));
    address
}

#[test]
fn a_reply_past_the_limits_is_refused_within_256_mib() {
    // No tags, no throttling, and then an array of 2^21 - 1 entries.
    let start = b"\0\0\0\0\0\x80\x80\x80\x01";
    for mebibytes in [63, 65] {
        let address = broker_that_sends([&start[..], &vec![1; mebibytes << 20]].concat());
        let mut capped = Command::new("sh");
        capped.args(["-c", r#"ulimit -d 262144 && exec "$@""#, "sh", env!("CARGO_BIN_EXE_evenkeel")]);
        let arguments = ["inspect", "--group", "g", "--bootstrap-servers", &address];
        let output = capped.args(arguments).env("TOKIO_WORKER_THREADS", "2").output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(1) && message.contains("past a limit: 64 MiB"), "{message}");
    }
}

#[test]
fn with_the_host_name_check_off_the_name_is_still_sent_for_an_sni_router() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let servers = format!("localhost:{}", listener.local_addr().unwrap().port());
    let router = thread::spawn(move || {
        let (mut stream, mut hello) = (listener.accept().unwrap().0, rustls::server::Acceptor::default());
        loop {
            assert_ne!(hello.read_tls(&mut stream).unwrap(), 0);
            if let Some(accepted) = hello.accept().ok().unwrap() {
                return accepted.client_hello().server_name().map(str::to_owned);
            }
        }
    });
    failure(&servers, &["--group", "g", "--tls-any-hostname"]);
    assert_eq!(router.join().unwrap().as_deref(), Some("localhost"));
}
