//! Running the lab's programs.

use std::collections::BTreeSet;
use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Mutex, PoisonError};

use serde_json::Value;

use super::eventually;

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// One of the variables that `lab/lab run` sets.
pub fn lab_variable(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("this test runs inside the lab: use `make e2e`, or see docs/lab.md"))
}

pub fn lab_state() -> PathBuf {
    lab_variable("LAB_STATE").into()
}

pub fn lab(arguments: &[&str]) -> Command {
    program(repository().join("lab/lab"), arguments)
}

/// One that `lab/lab build-examples` or `build-stock` has made. Returns its name on the node.
pub fn import_image(name: &str) -> String {
    static IMPORTED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    let mut imported = IMPORTED.lock().unwrap_or_else(PoisonError::into_inner);
    if !imported.contains(name) {
        lab(&["import", &format!("{}/images/{name}.tar", lab_variable("LAB_HOME"))]).run();
        imported.insert(name.to_owned());
    }
    format!("localhost/{name}:dev")
}

pub fn kubectl(arguments: &[&str]) -> Command {
    program("kubectl", arguments)
}

pub fn helm(arguments: &[&str]) -> Command {
    program("helm", arguments)
}

pub fn program(name: impl AsRef<Path>, arguments: &[&str]) -> Command {
    // Outside the lab, kubectl and helm would act on the developer's own cluster.
    let kubeconfig = lab_state().join("kubeconfig");
    let mut command = Command::new(name.as_ref());
    command.args(arguments).env("KUBECONFIG", kubeconfig).current_dir(repository());
    command
}

pub trait Run {
    /// Standard output on success, standard error on failure.
    fn try_with_input(&mut self, input: &str) -> Result<String, String>;

    fn try_run(&mut self) -> Result<String, String> {
        self.try_with_input("")
    }

    fn run(&mut self) -> String;

    #[track_caller]
    fn json(&mut self) -> Value {
        serde_json::from_str(&self.run()).expect("the command prints JSON")
    }
}

impl Run for Command {
    fn try_with_input(&mut self, input: &str) -> Result<String, String> {
        let spawned = self.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut child = spawned.map_err(|error| format!("cannot start {:?}: {error}", self.get_program()))?;
        // A program that stops reading early explains itself in its status and standard error.
        let _ = child.stdin.take().expect("input is piped").write_all(input.as_bytes());
        let output = child.wait_with_output().map_err(|error| error.to_string())?;
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
    }

    #[track_caller]
    fn run(&mut self) -> String {
        match self.try_run() {
            Ok(output) => output,
            Err(error) => panic!("{self:?} failed:\n{error}"),
        }
    }
}

/// A program that runs beside the test, and is killed when dropped.
#[must_use = "the process is killed when this is dropped"]
pub struct Process(Child);

impl Process {
    pub fn logging_to(command: &mut Command, log: &Path) -> Self {
        let log = File::options().create(true).append(true).open(log).expect("the log can be written");
        command.stdin(Stdio::null()).stdout(log.try_clone().expect("the log can be shared")).stderr(log);
        Self(command.spawn().expect("the program starts"))
    }

    /// Starts a program that runs until its input ends, and waits for its first line.
    pub fn announcing(command: &mut Command, announcement: &str) -> Self {
        let mut process =
            Self(command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().expect("the program starts"));
        let mut line = String::new();
        BufReader::new(process.0.stdout.as_mut().expect("output is piped")).read_line(&mut line).expect("it is text");
        assert_eq!(line.trim(), announcement, "{command:?} did not start");
        process
    }

    /// Ends the program's input and waits for it to succeed.
    pub fn finish(mut self) {
        drop(self.0.stdin.take());
        let status = self.await_exit();
        assert!(status.success(), "the program ended with {status}");
    }

    /// Sends SIGTERM and waits for the exit.
    pub fn stop(mut self) -> ExitStatus {
        program("busybox", &["kill", &self.0.id().to_string()]).run();
        self.await_exit()
    }

    /// Sends SIGKILL and waits for the exit.
    pub fn kill(self) {}

    pub fn await_exit(&mut self) -> ExitStatus {
        eventually("the process exits", || self.0.try_wait().expect("the process is our child"))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub fn random() -> u64 {
    RandomState::new().hash_one(())
}

/// An unused even port whose successor is unused too, below the range that the kernel gives to clients.
pub fn free_port() -> u16 {
    let is_free = |port| TcpListener::bind(("0.0.0.0", port)).is_ok();
    std::iter::repeat_with(|| 12_000 + 2 * (random() % 10_000) as u16)
        .find(|&port| is_free(port) && is_free(port + 1) && !lab_state().join(format!("broker-{port}")).exists())
        .expect("the search goes on until it succeeds")
}
