//! The relay as a plain process, with the test in the parts of the kubelet and the operator.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::{Read, Write},
    net::{TcpListener, TcpStream},
    path::{Path, PathBuf},
    process::{Child, Command},
    sync::atomic::{AtomicU16, Ordering},
    time::Duration,
};

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use serde_json::Value;

pub const UID: &str = "own-uid";
pub const TICKET: &str = "abc";
/// Its SHA-256.
pub const TICKET_HASH: &str = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
/// Each relay gets this many ports, of a range that neither the kernel nor the lab gives out.
const PORTS: u16 = 16;

pub struct Relay {
    pub port: u16,
    pub control_port: u16,
    pub folder: PathBuf,
    variables: BTreeMap<String, String>,
    process: Option<Child>,
    /// Listens on the last of its ports, to claim them all.
    _claim: TcpListener,
}

/// A call to the control port that has been made, and not yet answered.
pub struct Poll(TcpStream);

impl Poll {
    /// The status and the body, unless the relay hangs up first.
    pub fn answer(mut self) -> Option<(u16, String)> {
        let mut reply = String::new();
        self.0.read_to_string(&mut reply).ok()?;
        Some((reply.split(' ').nth(1)?.parse().unwrap(), reply.split_once("\r\n\r\n")?.1.into()))
    }

    pub fn is_answered(&self) -> bool {
        self.0.set_nonblocking(true).unwrap();
        let is_answered = self.0.peek(&mut [0]).is_ok();
        self.0.set_nonblocking(false).unwrap();
        is_answered
    }
}

impl Relay {
    /// It waits for go, with the id `seat-1`, unless `changes` say otherwise.
    pub fn start(parent: &Path, servers: &str, group: &str, changes: &[(&str, &str)]) -> Self {
        static TURN: AtomicU16 = AtomicU16::new(0);
        let ports = std::iter::repeat_with(|| 10_400 + TURN.fetch_add(1, Ordering::Relaxed) % 100 * PORTS);
        let claim = |port| Some((port, TcpListener::bind(("127.0.0.1", port + PORTS - 1)).ok()?));
        let (port, _claim) = ports.take(1000).find_map(claim).expect("some ports are free");
        let (control_port, folder) = (port + PORTS - 2, parent.join(format!("relay-{port}")));
        let _ = fs::remove_dir_all(&folder);
        fs::create_dir_all(&folder).unwrap();
        let defaults = [
            ("RELAY_POD_UID", UID),
            ("RELAY_INSTANCE_ID", "seat-1"),
            ("RELAY_GROUP_ID", group),
            ("RELAY_GO_FILE", &folder.join("annotation").display().to_string()),
            ("RELAY_TICKET_HASH", TICKET_HASH),
            ("RELAY_CONTROL_PORT", &control_port.to_string()),
            ("RELAY_STATE_FOLDER", &folder.display().to_string()),
            ("RELAY_BOOTSTRAP_SERVERS", servers),
            ("RELAY_PORT", &port.to_string()),
            ("AWS_EC2_METADATA_DISABLED", "true"),
        ];
        let variables = defaults.iter().chain(changes).map(|&(name, value)| (name.into(), value.into())).collect();
        let mut relay = Self { port, control_port, folder, variables, process: None, _claim };
        relay.resume();
        relay
    }

    pub fn address(&self) -> String {
        format!("127.0.0.1:{}", self.port)
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_evenkeel"));
        command.arg("relay").env_clear().envs(&self.variables);
        command
    }

    pub fn resume(&mut self) {
        let log = File::options().create(true).append(true).open(self.folder.join("log")).unwrap();
        self.process = Some(self.command().stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap());
        assert!(self.command().arg("await-ports").status().unwrap().success(), "{}", self.log());
    }

    pub fn pid(&self) -> u32 {
        self.process.as_ref().unwrap().id()
    }

    pub fn kill(&mut self) {
        if let Some(mut process) = self.process.take() {
            process.kill().unwrap();
            process.wait().unwrap();
        }
    }

    pub fn terminate(&self) {
        kill(Pid::from_raw(self.pid() as i32), Signal::SIGTERM).unwrap();
    }

    pub fn await_exit(&mut self) {
        assert!(self.process.take().unwrap().wait().unwrap().success());
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.folder.join("log")).unwrap()
    }

    pub fn call(&self, path: &str) -> Poll {
        let mut stream = TcpStream::connect(("127.0.0.1", self.control_port)).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(120))).unwrap();
        stream.write_all(format!("GET {path} HTTP/1.1\r\nHost: pod\r\n\r\n").as_bytes()).unwrap();
        Poll(stream)
    }

    pub fn get(&self, path: &str) -> (u16, String) {
        self.call(path).answer().expect("the relay answers")
    }

    pub fn is_ready(&self) -> bool {
        self.get("/").0 == 200
    }

    pub fn status(&self) -> Value {
        serde_json::from_str(&self.get("/status").1).unwrap()
    }

    pub fn go(&self) {
        assert_eq!(self.get(&format!("/go/{TICKET}")).0, 200);
    }

    /// The `preStop` hook.
    pub fn stop(&self) {
        assert_eq!(self.get(&format!("/stop/{TICKET_HASH}")).0, 200);
    }

    /// Returns once the relay has the call: it takes them in order.
    pub fn poll_closed(&self) -> Poll {
        let poll = self.call(&format!("/closed/{TICKET_HASH}"));
        self.status();
        poll
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            println!("--- log of the relay on port {}\n{}", self.port, self.log());
        }
    }
}
