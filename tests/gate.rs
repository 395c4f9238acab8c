//! The gate as a plain process, with this test in the parts of the kubelet and the app.

#![allow(clippy::unwrap_used)]

use std::{
    fs::{self, File},
    io::{Read, Write},
    net::{TcpListener, TcpStream},
    os::unix::fs::MetadataExt,
    path::PathBuf,
    process::{Child, Command},
    thread::sleep,
    time::{Duration, Instant},
};

#[path = "relay/signing.rs"]
mod signing;

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};

const ID: &str = "orders-3f2a1-4";
const TICKET: &str = "abc";
/// Its SHA-256.
const TICKET_HASH: &str = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";

struct Gate {
    folder: PathBuf,
    port: u16,
    process: Option<Child>,
}

fn eventually(what: &str, mut check: impl FnMut() -> bool) {
    let began = Instant::now();
    while !check() {
        assert!(began.elapsed() < Duration::from_secs(60), "it never came about that {what}");
        sleep(Duration::from_millis(5));
    }
}

fn text_of(mut reader: File) -> String {
    let mut text = String::new();
    reader.read_to_string(&mut text).unwrap();
    text
}

fn reply_to(mut stream: TcpStream) -> String {
    let mut reply = String::new();
    stream.read_to_string(&mut reply).unwrap();
    reply
}

fn ask(mut stream: TcpStream, path: &str) -> Option<bool> {
    let mut reply = String::new();
    stream.write_all(format!("GET {path} HTTP/1.1\r\n\r\n").as_bytes()).ok()?;
    stream.read_to_string(&mut reply).ok()?;
    Some(reply.strip_prefix("HTTP/1.1 ")?.starts_with("200"))
}

impl Gate {
    fn start() -> Self {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let folder = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(format!("gate-{}-{port}", std::process::id()));
        fs::create_dir(&folder).unwrap();
        let mut gate = Self { folder, port, process: None };
        gate.resume();
        assert!(gate.command().arg("await-pipes").status().unwrap().success());
        gate
    }

    fn with_go() -> Self {
        let gate = Self::start();
        gate.annotate("own-uid");
        gate.await_readiness(true);
        gate
    }

    fn tell(&self, word: &str) {
        assert_eq!(self.get(&format!("/{word}/{TICKET_HASH}")), Some(true));
    }

    /// A call that is answered later. The gate has taken it in when this returns.
    fn begin(&self, word: &str) -> TcpStream {
        let mut stream = self.connect();
        stream.write_all(format!("GET /{word}/{TICKET_HASH} HTTP/1.1\r\n\r\n").as_bytes()).unwrap();
        self.await_readiness(true);
        stream
    }

    fn command(&self) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_evenkeel-gate"));
        command.env("GATE_FOLDER", &self.folder).env("GATE_GO_FILE", self.folder.join("annotation"));
        command.env("GATE_POD_UID", "own-uid").env("GATE_INSTANCE_ID", ID).env("GATE_PORT", self.port.to_string());
        command.env("GATE_TICKET_HASH", TICKET_HASH).env("OPERATOR_PUBLIC_KEY", signing::public_key());
        command
    }

    fn resume(&mut self) {
        self.process = Some(self.command().spawn().unwrap());
    }

    fn kill(&mut self) {
        if let Some(mut process) = self.process.take() {
            process.kill().unwrap();
            process.wait().unwrap();
        }
    }

    fn annotate(&self, uid: &str) {
        fs::write(self.folder.join("annotation"), uid).unwrap();
    }

    fn readiness(&self) -> Option<bool> {
        self.get("/")
    }

    /// `None` while the gate does not answer.
    fn get(&self, path: &str) -> Option<bool> {
        ask(TcpStream::connect(("127.0.0.1", self.port)).ok()?, path)
    }

    fn connect(&self) -> TcpStream {
        TcpStream::connect(("127.0.0.1", self.port)).unwrap()
    }

    /// The status of a call from outside the pod.
    fn call_from_outside(&self, path: &str, signature: Option<&str>) -> String {
        reply_to(signing::call_from_outside(self.port, path, signature))[9..12].into()
    }

    /// How many threads or files it has.
    fn count(&self, folder: &str) -> usize {
        fs::read_dir(format!("/proc/{}/{folder}", self.process.as_ref().unwrap().id())).unwrap().count()
    }

    fn await_readiness(&self, ready: bool) {
        eventually(&format!("readiness is {ready}"), || self.readiness() == Some(ready));
    }

    /// Returns once the next reader would find another pipe.
    fn attach(&self, file: &str) -> File {
        let reader = File::open(self.folder.join(file)).unwrap();
        let inode = reader.metadata().unwrap().ino();
        eventually("a fresh pipe is laid", || self.folder.join(file).metadata().unwrap().ino() != inode);
        reader
    }

    fn read(&self, file: &str) -> String {
        fs::read_to_string(self.folder.join(file)).unwrap()
    }
}

impl Drop for Gate {
    fn drop(&mut self) {
        self.kill();
        fs::remove_dir_all(&self.folder).unwrap();
    }
}

#[test]
fn it_is_ready_only_while_a_reader_waits() {
    let gate = Gate::start();
    gate.await_readiness(false);
    let reader = gate.attach("id");
    gate.await_readiness(true);
    drop(reader);
    gate.await_readiness(false);
}

#[test]
fn every_reader_gets_the_id_before_and_after_go() {
    let gate = Gate::start();
    let readers = ["id", "id", "id.properties", "id.properties"].map(|file| gate.attach(file));
    gate.annotate("own-uid");
    let property = format!("id={ID}");
    assert_eq!(readers.map(text_of), [ID, ID, &property, &property]);
    assert_eq!([gate.read("id"), gate.read("id"), gate.read("id.properties")], [ID, ID, &property]);
    gate.await_readiness(true);
}

#[test]
fn a_reader_that_found_the_pipe_just_before_go_is_answered() {
    let gate = Gate::start();
    fs::hard_link(gate.folder.join("id"), gate.folder.join("found")).unwrap();
    gate.annotate("own-uid");
    gate.await_readiness(true);
    assert_eq!(gate.read("found"), ID);
}

#[test]
fn only_the_ticket_says_go_and_only_its_hash_says_stop() {
    let gate = Gate::start();
    for path in ["/go/", "/go/abd", &format!("/go/{TICKET_HASH}"), "/stop/", "/stop/0"] {
        assert_eq!(gate.get(path), Some(false), "{path}");
    }
    let reader = gate.attach("id");
    assert_eq!(gate.get(&format!("/go/{TICKET}")), Some(true));
    assert_eq!(text_of(reader), ID);
}

#[test]
fn a_copied_pod_does_not_inherit_go() {
    let mut gate = Gate::start();
    gate.kill();
    gate.annotate("the-original-uid");
    gate.resume();
    gate.await_readiness(false);
}

#[test]
fn a_pod_that_is_stopping_never_gets_the_id() {
    let gate = Gate::start();
    let reader = gate.attach("id.properties");
    assert_eq!(gate.get(&format!("/stop/{TICKET_HASH}")), Some(true));
    assert_eq!(text_of(reader), "");
    gate.annotate("own-uid");
    assert_eq!(gate.get(&format!("/go/{TICKET}")), Some(false));
    gate.await_readiness(false);
    assert_eq!(gate.read("id"), "");
}

#[test]
fn a_reader_outlives_a_gate_that_dies() {
    let mut gate = Gate::start();
    let reader = gate.attach("id");
    gate.kill();
    assert_eq!(text_of(reader), "");
    let path = gate.folder.join("id");
    let again = std::thread::spawn(move || fs::read_to_string(path).unwrap());
    gate.resume();
    gate.await_readiness(true);
    gate.annotate("own-uid");
    assert_eq!(again.join().unwrap(), ID);

    gate.kill();
    gate.resume();
    gate.await_readiness(true);
    assert_eq!(gate.read("id"), ID);
}

#[test]
fn it_exits_on_sigterm() {
    let mut gate = Gate::start();
    let mut process = gate.process.take().unwrap();
    kill(Pid::from_raw(process.id().try_into().unwrap()), Signal::SIGTERM).unwrap();
    assert!(process.wait().unwrap().success());
}

#[test]
fn it_reports_sigterm_only_in_a_stopping_pod_whose_app_has_been_released() {
    for (is_stopping, is_released, reports) in [(true, true, true), (true, false, false), (false, true, false)] {
        let mut gate = Gate::with_go();
        let listener = gate.begin("closed");
        gate.tell("hold");
        let hook = gate.begin("hook/0");
        if is_stopping {
            gate.tell("stop");
        }
        if is_released {
            gate.tell("release");
            assert!(reply_to(hook).starts_with("HTTP/1.1 200"));
        }
        let mut process = gate.process.take().unwrap();
        kill(Pid::from_raw(process.id().try_into().unwrap()), Signal::SIGTERM).unwrap();
        assert_eq!(reply_to(listener).contains("\r\n\r\nown-uid "), reports);
        assert!(process.wait().unwrap().success());
        assert_eq!(gate.read("id"), ID);
    }
}

#[test]
fn an_apps_own_command_runs_after_the_hold_and_also_with_no_gate_to_call() {
    let mut gate = Gate::with_go();
    let (copy, target) = (gate.folder.join("copy"), format!("{}/hook/0/{TICKET_HASH}", gate.port));
    assert!(gate.command().arg("copy-then").arg(&copy).arg("true").status().unwrap().success());
    let hook = || Command::new(&copy).args(["call-then", &target, "sh", "-c", "exit 7"]).spawn().unwrap();
    gate.tell("hold");
    let mut held = hook();
    gate.tell("hold");
    assert_eq!(held.try_wait().unwrap(), None);
    gate.tell("release");
    assert_eq!(held.wait().unwrap().code(), Some(7));
    gate.kill();
    assert_eq!(hook().wait().unwrap().code(), Some(7));
}

#[test]
fn a_request_may_come_in_pieces() {
    let gate = Gate::with_go();
    let mut stream = gate.connect();
    for piece in ["GET /hook/", &format!("0/{TICKET_HASH} HTTP/1.1\r\nHost: pod\r\n"), "\r\n"] {
        stream.write_all(piece.as_bytes()).unwrap();
        gate.tell("release");
    }
    assert!(reply_to(stream).starts_with("HTTP/1.1 200"));
}

#[test]
fn idle_connections_delay_nothing() {
    let gate = Gate::start();
    let idle: Vec<_> = (0..40).map(|_| gate.connect()).collect();
    assert_eq!(gate.readiness(), Some(false));
    assert_eq!(gate.get(&format!("/go/{TICKET}")), Some(true));
    // Had the gate waited for any of them, it would have had to give up on it.
    assert_eq!(idle.into_iter().map(|stream| ask(stream, "/")).collect::<Vec<_>>(), [Some(true); 40]);
}

#[test]
fn of_very_many_idle_connections_the_oldest_are_closed() {
    let gate = Gate::start();
    let connect = |_| {
        let stream = gate.connect();
        assert_eq!(gate.readiness(), Some(false));
        stream
    };
    let idle: Vec<_> = (0..300).map(connect).collect();
    let answered: Vec<_> = idle.into_iter().map(|stream| ask(stream, "/").is_some()).collect();
    assert!(answered.is_sorted() && !answered[150] && answered[200], "{answered:?}");
}

#[test]
fn whoever_has_only_read_the_pod_cannot_stop_it() {
    let gate = Gate::start();
    let reader = gate.attach("id");
    for word in ["stop", "hold", "release", "closed"] {
        let path = format!("/{word}/{TICKET_HASH}");
        for signature in signing::bad_signatures(&path) {
            assert_eq!(gate.call_from_outside(&path, signature.as_deref()), "403", "{path} {signature:?}");
        }
    }
    let go = format!("/go/{TICKET}");
    assert_eq!(gate.call_from_outside(&go, None), "403");
    let reply = reply_to(signing::call_from_outside(gate.port, &go, Some(&signing::signature(&go))));
    let report: serde_json::Value = serde_json::from_str(reply.split_once("\r\n\r\n").unwrap().1).unwrap();
    assert!(report["protocol"] == 2 && report["go"] == true && report["stopping"] == false, "{report}");
    assert_eq!(text_of(reader), ID);
}

#[test]
fn the_operators_word_on_a_deleted_pod_counts_as_the_stop() {
    for word in ["stop", "hold", "release", "closed"] {
        let (gate, path) = (Gate::start(), format!("/{word}/{TICKET_HASH}"));
        let reader = gate.attach("id");
        let _call = signing::call_from_outside(gate.port, &path, Some(&signing::signature(&path)));
        assert_eq!(text_of(reader), "");
    }
}

#[test]
fn hooks_cost_no_thread_and_end_when_they_are_too_many_or_their_callers_have_gone() {
    let gate = Gate::with_go();
    let (threads, files) = (gate.count("task"), gate.count("fd"));
    let mut hooks: Vec<_> = (0..200).map(|_| gate.begin("hook/100000")).collect();
    assert!(gate.count("task") <= threads + 1 && gate.count("fd") < files + 70);
    assert!(reply_to(hooks.remove(0)).starts_with("HTTP/1.1 503"));
    gate.tell("release");
    assert!(reply_to(gate.begin("hook/0")).starts_with("HTTP/1.1 200"));
    drop(hooks);
    eventually("their sockets are closed", || gate.count("fd") <= files);
}
