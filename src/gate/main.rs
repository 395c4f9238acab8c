//! The gate: a sidecar that holds an app at its read of the instance id until the operator says go.
//!
//! The id's files begin as named pipes, so an app that opens one has finished starting. The gate is Ready while such
//! a reader waits, and for good after go.

mod contract;
mod pipes;
mod probe;

use std::{
    env,
    fs::{self, File},
    io::{self, Error},
    mem,
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
    process::{self, ExitCode},
    sync::Arc,
    thread,
    time::Duration,
};

use nix::{
    fcntl::OFlag,
    sys::{
        signal::{SigSet, Signal},
        stat::{Mode, umask},
    },
    unistd::mkfifo,
};

use self::pipes::Pipes;

/// Polling needs none of the node's inotify instances, and it ends with the wait.
const TICK: Duration = Duration::from_millis(10);
const STARTED_MARK: &str = ".started";
const STOP_MARK: &str = ".stop";
/// A pipe that the `preStop` hook holds open until it exits.
const EXIT_PIPE: &str = ".exit";

fn main() -> ExitCode {
    let outcome =
        variable(contract::FOLDER_VARIABLE).map(PathBuf::from).and_then(|folder| match env::args().nth(1).as_deref() {
            None => run(&folder),
            Some(contract::AWAIT_PIPES) => {
                while !folder.join(STARTED_MARK).exists() {
                    thread::sleep(TICK);
                }
                Ok(())
            }
            Some(contract::STOP) => {
                // Before go nobody reads it, and this fails.
                let pipe =
                    File::options().write(true).custom_flags(OFlag::O_NONBLOCK.bits()).open(folder.join(EXIT_PIPE));
                fs::write(folder.join(STOP_MARK), "").map(|()| mem::forget(pipe))
            }
            Some(other) => Err(Error::other(format!("unknown argument {other:?}"))),
        });
    outcome.map_or_else(|error| fail(&error), |()| ExitCode::SUCCESS)
}

fn fail(error: &Error) -> ! {
    eprintln!("evenkeel-gate: {error}");
    process::exit(1)
}

fn spawn(work: impl FnOnce() -> io::Result<()> + Send + 'static) {
    thread::spawn(|| work().unwrap_or_else(|error| fail(&error)));
}

fn variable(name: &str) -> io::Result<String> {
    env::var(name).map_err(|_| Error::other(format!("{name} is not set; the operator adds this program to its pods")))
}

fn run(folder: &Path) -> io::Result<()> {
    let (go_file, uid) = (variable(contract::GO_FILE_VARIABLE)?, variable(contract::POD_UID_VARIABLE)?);
    let id = variable(contract::INSTANCE_ID_VARIABLE)?;
    let listener = probe::listen(variable(contract::PORT_VARIABLE)?.parse().map_err(Error::other)?)?;
    // The app may run as any user.
    umask(Mode::S_IWGRP | Mode::S_IWOTH);
    // A container's first process never sees a signal that it neither handles nor blocks.
    let signals = SigSet::from_iter([Signal::SIGTERM, Signal::SIGINT]);
    signals.thread_block()?;

    // The UID keeps a copy of this pod, made by a restore, from inheriting its go.
    let is_go = move || fs::read_to_string(&go_file).is_ok_and(|text| text == uid);
    let pipes = Arc::new(Pipes::new(folder));
    if is_go() {
        pipes.answer(Some(&id))?;
    }
    for file in pipes::FILES {
        let (pipes, first) = (pipes.clone(), pipes.lay(file)?);
        spawn(move || pipes.receive_readers(file, first));
    }
    fs::write(folder.join(STARTED_MARK), "")?;

    let (for_probe, for_go) = (pipes.clone(), pipes.clone());
    let (stop_mark, exit_pipe) = (folder.join(STOP_MARK), folder.join(EXIT_PIPE));
    spawn(move || probe::serve(&listener, || for_probe.is_ready()));
    spawn(move || {
        loop {
            // A JVM that is stopping may still join, and with the id it would fence the holder.
            if stop_mark.exists() {
                return for_go.answer(None);
            }
            if is_go() {
                println!("go: {id}");
                for_go.answer(Some(&id))?;
                return exit_with_the_hook(&exit_pipe);
            }
            thread::sleep(TICK);
        }
    });
    signals.wait()?;
    pipes.answer(None)
}

/// The kubelet would stop the gate only after the app has exited, which would add to the pause of every handover.
fn exit_with_the_hook(pipe: &Path) -> io::Result<()> {
    let _ = fs::remove_file(pipe);
    mkfifo(pipe, Mode::S_IRUSR | Mode::S_IWUSR)?;
    fs::read(pipe)?;
    process::exit(0)
}
