//! The gate: a sidecar that holds an app at its read of the instance id until the operator says go.
//!
//! The id's files begin as named pipes, so an app that opens one has finished starting. The gate is Ready while such
//! a reader waits, and for good after go.

mod calls;
#[path = "contract.rs"]
mod gate_contract;
mod hold;
mod hooks;
mod http;
mod pipes;
mod stopping;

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

use self::calls::{Call, Guard};
use self::{gate_contract as contract, pipes::Pipes, stopping::Stopping};

/// Polling needs none of the node's inotify instances, and it ends with the wait.
const TICK: Duration = Duration::from_millis(10);
const STARTED_MARK: &str = ".started";

fn main() -> ExitCode {
    let arguments: Vec<String> = env::args().skip(1).collect();
    obey(&arguments).map_or_else(|error| fail(&error), |()| ExitCode::SUCCESS)
}

fn obey(arguments: &[String]) -> io::Result<()> {
    let folder = || variable(contract::FOLDER_VARIABLE).map(PathBuf::from);
    match arguments {
        [] => run(&folder()?),
        [verb] if verb == contract::AWAIT_PIPES => {
            let mark = folder()?.join(STARTED_MARK);
            while !mark.exists() {
                thread::sleep(TICK);
            }
            Ok(())
        }
        [verb, path, command @ ..] if verb == contract::COPY_THEN => {
            hooks::copy_self(Path::new(path))?;
            Err(hooks::become_command(command))
        }
        [verb, target, command @ ..] if verb == contract::CALL_THEN => {
            // The app's own hook runs whatever has become of the sidecar.
            let _ = hooks::call(target);
            Err(hooks::become_command(command))
        }
        [other, ..] => Err(Error::other(format!("unknown argument {other:?}"))),
    }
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
    let guard = Guard {
        pod_uid: uid.clone(),
        ticket_hash: variable(contract::TICKET_HASH_VARIABLE)?,
        public_key: env::var(contract::PUBLIC_KEY_VARIABLE).ok(),
    };
    let longest_hold = hold::longest(env::var(hold::LONGEST_VARIABLE).ok()).map_err(Error::other)?;
    let listener = http::listen(variable(contract::PORT_VARIABLE)?.parse().map_err(Error::other)?)?;
    // The app may run as any user.
    umask(Mode::S_IWGRP | Mode::S_IWOTH);
    // A container's first process never sees a signal that it neither handles nor blocks.
    let signals = SigSet::from_iter([Signal::SIGTERM, Signal::SIGINT]);
    signals.thread_block()?;

    // The UID keeps a copy of this pod, made by a restore, from inheriting its go.
    let own_uid = uid.clone();
    let is_go = move || fs::read_to_string(&go_file).is_ok_and(|text| text == own_uid);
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
    let stopping = Arc::new(Stopping::new(longest_hold));
    let (stopping_for_calls, stopping_for_hooks) = (stopping.clone(), stopping.clone());
    spawn(move || serve(&listener, &for_calls, &stopping_for_calls, &id_for_calls, &guard));
    spawn(move || stopping_for_hooks.answer_hooks());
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
    stopping.report_exit(&uid);
    pipes.answer(None).map(drop)
}

fn serve(listener: &TcpListener, pipes: &Pipes, stopping: &Stopping, id: &str, guard: &Guard) -> io::Result<()> {
    for request in http::requests(listener) {
        let heard = guard.hear(&request.path, request.signature.as_deref(), [request.called, request.caller]);
        if heard.pod_is_stopping {
            // A JVM that is stopping may still join, and with the id it would fence the holder.
            pipes.answer(None)?;
            stopping.begin();
        }
        match heard.call {
            Call::Hook(own) => stopping.hold(request, own, !pipes.is_waiting() && pipes.is_ready()),
            Call::Closed => stopping.listen(request),
            Call::Hold => {
                stopping.renew_hold();
                request.reply(true);
            }
            Call::Release => {
                stopping.release();
                request.reply(true);
            }
            Call::Go => {
                go(pipes, id, "ticket")?;
                request.reply(pipes.is_ready());
            }
            Call::Stop | Call::Ping => request.reply(true),
            Call::Refused => request.refuse(),
            Call::Status | Call::Other => request.reply(pipes.is_ready()),
        }
    }
    Ok(())
}

fn go(pipes: &Pipes, id: &str, means: &str) -> io::Result<()> {
    if pipes.answer(Some(id))? {
        println!("go: {id}, by {means}");
    }
    Ok(())
}
