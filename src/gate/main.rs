//! The gate: a sidecar that holds an app at its read of the instance id until the operator says go.
//!
//! The id's files begin as named pipes, so an app that opens one has finished starting. The gate is Ready while such
//! a reader waits, and for good after go.

mod contract;
mod http;
mod pipes;

use std::{
    env, fs,
    io::{self, Error},
    net::TcpListener,
    path::{Path, PathBuf},
    process::{self, ExitCode},
    sync::Arc,
    thread,
    time::Duration,
};

use nix::sys::{
    signal::{SigSet, Signal},
    stat::{Mode, umask},
};

use self::pipes::Pipes;

/// Polling needs none of the node's inotify instances, and it ends with the wait.
const TICK: Duration = Duration::from_millis(10);
const STARTED_MARK: &str = ".started";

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
    let ticket_hash = variable(contract::TICKET_HASH_VARIABLE)?;
    let listener = http::listen(variable(contract::PORT_VARIABLE)?.parse().map_err(Error::other)?)?;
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

    let (for_calls, for_go, id_for_calls) = (pipes.clone(), pipes.clone(), id.clone());
    spawn(move || serve(&listener, &for_calls, &id_for_calls, &ticket_hash));
    spawn(move || {
        while for_go.is_waiting() {
            if is_go() {
                return go(&for_go, &id, "annotation");
            }
            thread::sleep(TICK);
        }
        Ok(())
    });
    signals.wait()?;
    pipes.answer(None).map(drop)
}

fn serve(listener: &TcpListener, pipes: &Pipes, id: &str, ticket_hash: &str) -> io::Result<()> {
    for request in http::requests(listener) {
        if request.path.strip_prefix(contract::STOP_PATH) == Some(ticket_hash) {
            // A JVM that is stopping may still join, and with the id it would fence the holder.
            pipes.answer(None)?;
            request.reply(true);
            // The kubelet would stop the gate only after the app has exited, which would add to every handover's pause.
            if pipes.is_ready() {
                process::exit(0);
            }
            continue;
        }
        if request.path.strip_prefix(contract::GO_PATH).is_some_and(|ticket| contract::hash(ticket) == ticket_hash) {
            go(pipes, id, "ticket")?;
        }
        request.reply(pipes.is_ready());
    }
    Ok(())
}

fn go(pipes: &Pipes, id: &str, means: &str) -> io::Result<()> {
    if pipes.answer(Some(id))? {
        println!("go: {id}, by {means}");
    }
    Ok(())
}
