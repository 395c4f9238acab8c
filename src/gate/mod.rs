//! The gate: a sidecar that blocks an app's read of its instance id until the operator says go.
//!
//! The id's files begin as named pipes, so an app that opens one has finished starting. The gate is Ready while such
//! a reader waits, and for good after go. Lifecycle hooks run this program too, in pods with either sidecar.

mod pipes;

use std::{
    env, fs,
    io::{self, Error, Read, Write},
    iter,
    net::{Ipv4Addr, TcpStream},
    os::{fd::AsFd, unix::process::CommandExt},
    path::{Path, PathBuf},
    process::{self, Command, ExitCode},
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use nix::{
    poll::{PollFd, PollFlags, PollTimeout, poll},
    sys::{
        signal::{SigSet, Signal},
        stat::{Mode, umask},
    },
};

use self::pipes::Pipes;
use crate::sidecar::{
    launch::{self, gate},
    protocol::{Closed, FIRST_HOLD_WAIT},
    report::Report,
    server::{Server, Settings, Sidecar},
};

/// How often a file is checked while the gate waits for it. Polling uses none of the node's inotify instances.
const POLL_INTERVAL: Duration = Duration::from_millis(10);
const STARTED_MARK: &str = ".started";

struct Gate {
    pipes: Arc<Pipes>,
    instance_id: String,
}

/// Runs `evenkeel-gate`.
pub fn main() -> ExitCode {
    let arguments: Vec<String> = env::args().skip(1).collect();
    run_command(&arguments).map_or_else(|error| fail(&error), |()| ExitCode::SUCCESS)
}

fn run_command(arguments: &[String]) -> io::Result<()> {
    let folder = || variable(gate::FOLDER_VARIABLE).map(PathBuf::from);
    match arguments {
        [] => run(&folder()?),
        [verb] if verb == gate::AWAIT_PIPES => {
            let mark = folder()?.join(STARTED_MARK);
            while !mark.exists() {
                thread::sleep(POLL_INTERVAL);
            }
            Ok(())
        }
        [verb, path, command @ ..] if verb == gate::COPY_THEN => {
            copy_self(Path::new(path))?;
            Err(exec(command))
        }
        [verb, target, command @ ..] if verb == gate::CALL_THEN => {
            // The app's own hook must run even if the sidecar has died.
            let _ = call_sidecar(target);
            Err(exec(command))
        }
        [other, ..] => Err(Error::other(format!("unknown argument {other:?}"))),
    }
}

fn run(folder: &Path) -> io::Result<()> {
    let (go_file, pod_uid) = (variable(gate::GO_FILE_VARIABLE)?, variable(gate::POD_UID_VARIABLE)?);
    let instance_id = variable(gate::INSTANCE_ID_VARIABLE)?;
    let mut server = Server::listen(Settings {
        port: variable(gate::PORT_VARIABLE)?.parse().map_err(Error::other)?,
        pod_uid: pod_uid.clone(),
        ticket_hash: variable(gate::TICKET_HASH_VARIABLE)?,
        public_key: env::var(launch::PUBLIC_KEY_VARIABLE).ok(),
        longest_hold: longest_hold()?,
        own_hook_url: env::var(launch::OWN_HOOK_URL_VARIABLE).ok(),
    })?;
    // The app may run as any user.
    umask(Mode::S_IWGRP | Mode::S_IWOTH);
    let terminated = watch_for_sigterm()?;

    let gate = Gate { pipes: Arc::new(Pipes::new(folder)), instance_id };
    let annotation_says_go = || launch::says_go(Path::new(&go_file), &pod_uid);
    if annotation_says_go() {
        gate.pipes.answer(Some(&gate.instance_id))?;
    }
    for file in pipes::FILES {
        let (pipes, first) = (gate.pipes.clone(), gate.pipes.create_pipe(file)?);
        spawn(move || pipes.receive_readers(file, first));
    }
    fs::write(folder.join(STARTED_MARK), "")?;

    loop {
        let next_check = gate.pipes.is_waiting().then(|| Instant::now() + POLL_INTERVAL);
        let is_terminated = wait(&server, &terminated, server.deadline().into_iter().chain(next_check).min());
        if is_terminated {
            break;
        }
        if gate.pipes.is_waiting() && annotation_says_go() {
            gate.give_id("annotation")?;
        }
        server.serve(&gate, Instant::now())?;
    }
    if let Some(since_stop) = server.stopping_for(Instant::now()) {
        server.answer_closed(Ok(Closed::Terminated { since_stop }));
    }
    gate.stop()
}

impl Gate {
    fn give_id(&self, means: &str) -> io::Result<()> {
        if self.pipes.answer(Some(&self.instance_id))? {
            println!("go: {}, by {means}", self.instance_id);
        }
        Ok(())
    }
}

impl Sidecar for Gate {
    fn is_ready(&self) -> bool {
        self.pipes.has_given_id() || self.pipes.has_waiting_reader()
    }

    fn has_go(&self) -> bool {
        self.pipes.has_given_id()
    }

    fn go(&self) -> io::Result<()> {
        self.give_id("ticket")
    }

    /// A JVM that is stopping may still join, and with the id it would fence the seat's running pod.
    fn stop(&self) -> io::Result<()> {
        self.pipes.answer(None).map(drop)
    }

    fn report(&self) -> Report {
        Report { go: self.has_go(), ..Report::default() }
    }
}

/// Returns a pipe that becomes readable at SIGTERM or SIGINT. Threads inherit the blocked signals, so this comes first.
fn watch_for_sigterm() -> io::Result<io::PipeReader> {
    // A container's first process never sees a signal that it neither handles nor blocks.
    let signals = SigSet::from_iter([Signal::SIGTERM, Signal::SIGINT]);
    signals.thread_block()?;
    let (reader, mut writer) = io::pipe()?;
    spawn(move || {
        signals.wait()?;
        writer.write_all(&[0])
    });
    Ok(reader)
}

/// Waits until the server has something to do, or until the deadline. Returns whether SIGTERM has come.
fn wait(server: &Server, terminated: &io::PipeReader, deadline: Option<Instant>) -> bool {
    let files = iter::once(terminated.as_fd()).chain(server.sockets());
    let mut polled: Vec<_> = files.map(|file| PollFd::new(file, PollFlags::POLLIN)).collect();
    let timeout = deadline.map_or(PollTimeout::NONE, |deadline| {
        let millis = deadline.saturating_duration_since(Instant::now()).as_micros().div_ceil(1000);
        millis.try_into().unwrap_or(PollTimeout::MAX)
    });
    poll(&mut polled, timeout).is_ok() && polled[0].any() == Some(true)
}

/// An earlier copy may be running, so the new one takes its name and does not overwrite it.
fn copy_self(to: &Path) -> io::Result<()> {
    let fresh = to.with_extension("new");
    fs::copy(env::current_exe()?, &fresh)?;
    fs::rename(fresh, to)
}

/// Returns when the answer begins.
fn call_sidecar(port_and_path: &str) -> io::Result<()> {
    let (port, path) = port_and_path.split_once('/').unwrap_or_default();
    let mut stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port.parse().map_err(Error::other)?))?;
    stream.set_read_timeout(Some(longest_hold()? + FIRST_HOLD_WAIT))?;
    stream.write_all(format!("GET /{path} HTTP/1.0\r\n\r\n").as_bytes())?;
    stream.read_exact(&mut [0])
}

/// Replaces this process with the command, and so returns only if that fails.
fn exec(command: &[String]) -> Error {
    let Some((program, arguments)) = command.split_first() else { return Error::other("no command follows") };
    Error::other(format!("cannot run {program:?}: {}", Command::new(program).args(arguments).exec()))
}

fn longest_hold() -> io::Result<Duration> {
    launch::longest_hold(env::var(launch::LONGEST_HOLD_VARIABLE).ok()).map_err(Error::other)
}

fn variable(name: &str) -> io::Result<String> {
    env::var(name).map_err(|_| Error::other(format!("{name} is not set; the operator adds this program to its pods")))
}

fn spawn(work: impl FnOnce() -> io::Result<()> + Send + 'static) {
    thread::spawn(|| work().unwrap_or_else(|error| fail(&error)));
}

fn fail(error: &Error) -> ! {
    eprintln!("evenkeel-gate: {error}");
    process::exit(1)
}
