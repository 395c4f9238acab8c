//! The operator's signatures, and calls from outside the pod. The gate's tests use this too.

use std::{io::Write, net::TcpStream, time::Duration};

use base64::prelude::*;
use ring::signature::{Ed25519KeyPair, KeyPair};

fn key(seed: u8) -> Ed25519KeyPair {
    Ed25519KeyPair::from_seed_unchecked(&[seed; 32]).unwrap()
}

fn sign(seed: u8, uid: &str, path: &str) -> String {
    format!("v1 {}", BASE64_STANDARD.encode(key(seed).sign(format!("v1 {uid} {path}").as_bytes())))
}

pub fn public_key() -> String {
    BASE64_STANDARD.encode(key(1).public_key())
}

pub fn signature(path: &str) -> String {
    sign(1, "own-uid", path)
}

/// None, nonsense, another key's, another pod's and another path's.
pub fn bad_signatures(path: &str) -> [Option<String>; 5] {
    let wrong = ["v1 ?".into(), sign(2, "own-uid", path), sign(1, "other-uid", path), signature("/")];
    let [nonsense, key, pod, path] = wrong.map(Some);
    [None, nonsense, key, pod, path]
}

/// The sidecar listens on every address, and takes only 127.0.0.1 and ::1 for its own pod's.
pub fn call_from_outside(port: u16, path: &str, signature: Option<&str>) -> TcpStream {
    let mut stream = TcpStream::connect(("127.0.0.2", port)).unwrap();
    stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    let header = signature.map(|signature| format!("Evenkeel-Signature: {signature}\r\n")).unwrap_or_default();
    stream.write_all(format!("GET {path} HTTP/1.1\r\nHost: pod\r\n{header}\r\n").as_bytes()).unwrap();
    stream
}
