//! The relay's start, its listeners, and its end.

use std::{
    cell::Cell,
    env,
    future::poll_fn,
    net::{self, Ipv4Addr},
    process::ExitCode,
    rc::Rc,
    task::Poll,
    thread,
    time::Duration,
};

use nix::sys::resource::{Resource, getrlimit, setrlimit};
use tokio::{
    net::{TcpListener, TcpStream},
    runtime,
    signal::unix::{SignalKind, signal},
    sync::mpsc,
    task::{LocalSet, spawn_local},
    time::{sleep, timeout},
};
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use tracing::Level;
use tracing_subscriber::{filter::Targets, prelude::*};

use super::{
    connection::{self, Context, Memory, Seen},
    control,
    log::Log,
    ports::Ports,
    seat::Seat,
    settings::{Settings, Variables},
    shared::SharedSeat,
    upstream::Upstream,
};
use crate::sidecar::{
    launch::{self, relay::AWAIT_PORTS},
    server::Server,
};

/// How often a file or a port is checked while the relay waits for it. Polling uses none of the node's inotify instances.
const POLL_INTERVAL: Duration = Duration::from_millis(10);
const LONGEST_START: Duration = Duration::from_secs(60);
/// After SIGTERM, for the app's last requests and the operator's proof.
const LONGEST_EXIT: Duration = Duration::from_secs(3);
/// How many the app may have open. kafka-go opens one for each partition.
const MOST_CONNECTIONS: usize = 4096;
const DNS_THREADS: usize = 4;

fn variables() -> Variables<impl Fn(&str) -> Option<String>> {
    Variables(|name: &str| env::var(name).ok())
}

/// Runs `evenkeel-relay`.
pub fn main() -> ExitCode {
    let outcome = match &env::args().skip(1).collect::<Vec<_>>()[..] {
        [] => run(),
        [argument] if argument == AWAIT_PORTS => await_ports(),
        other => Err(anyhow::anyhow!("unknown arguments {other:?}; the relay's settings are variables")),
    };
    if let Err(error) = outcome {
        eprintln!("error: {error:#}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

/// It waits for the control port, which opens last.
fn await_ports() -> anyhow::Result<()> {
    let (port, began) = (variables().control_port()?, std::time::Instant::now());
    while let Err(error) = net::TcpStream::connect((Ipv4Addr::LOCALHOST, port)) {
        anyhow::ensure!(began.elapsed() < LONGEST_START, "the relay does not listen ({error}); see its log");
        thread::sleep(POLL_INTERVAL);
    }
    Ok(())
}

fn run() -> anyhow::Result<()> {
    let settings = variables().settings()?;
    let lines = tracing_subscriber::fmt::layer().json().flatten_event(true).with_target(false);
    tracing_subscriber::registry().with(Targets::new().with_target("evenkeel", Level::INFO)).with(lines).init();
    // A container may start with 1024 files, and each connection takes two.
    getrlimit(Resource::RLIMIT_NOFILE).and_then(|(_, most)| setrlimit(Resource::RLIMIT_NOFILE, most, most))?;
    let runtime = runtime::Builder::new_current_thread().enable_all().max_blocking_threads(DNS_THREADS).build()?;
    let outcome = LocalSet::new().block_on(&runtime, serve(settings));
    // A DNS lookup must not hold up the exit.
    runtime.shutdown_background();
    outcome
}

async fn serve(settings: Settings) -> anyhow::Result<()> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let (log, (opened, listeners)) = (Rc::<Log>::default(), mpsc::unbounded_channel());
    let context = Rc::new(Context {
        upstream: Upstream::new(&settings, log.clone()).await?,
        ports: Ports::open(&settings, opened, log.clone())?,
        seat: SharedSeat::open(&settings, log.clone())?,
        memory: Memory::default(),
        seen: Seen::default(),
        connections: TaskTracker::new(),
        unfinished: TaskTracker::new(),
        settings,
        log,
    });
    let Context { settings, seat, log, unfinished, .. } = &*context;
    let server = Server::listen(settings.control.clone())?;
    log.note(format!("version {}: relaying port {} to {}", env!("CARGO_PKG_VERSION"), settings.port, settings.servers));
    spawn_local(await_go(context.clone()));
    spawn_local(serve_apps(context.clone(), listeners));
    let until_exit = async {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
        seat.change_phase(Seat::end);
        unfinished.close();
        let _ = timeout(LONGEST_EXIT, unfinished.wait()).await;
    };
    tokio::select! {
        outcome = control::serve(&context, server) => outcome?,
        () = until_exit => {}
    }
    log.note("stopped".into());
    Ok(())
}

async fn await_go(context: Rc<Context>) {
    let Context { settings, seat, .. } = &*context;
    let Some(file) = &settings.go_file else { return seat.go("default") };
    while seat.look().awaits_go() {
        if launch::says_go(file, &settings.control.pod_uid) {
            return seat.go("annotation");
        }
        sleep(POLL_INTERVAL).await;
    }
}

async fn serve_apps(context: Rc<Context>, mut opened: mpsc::UnboundedReceiver<(u16, Vec<TcpListener>)>) {
    let last_id = Rc::new(Cell::new(0));
    while let Some((port, listeners)) = opened.recv().await {
        let (context, last_id) = (context.clone(), last_id.clone());
        spawn_local(async move {
            let unreachable = CancellationToken::new();
            while let Some(stream) = unreachable.run_until_cancelled(accept(&listeners, &context.log)).await {
                if context.connections.len() >= MOST_CONNECTIONS {
                    context.log.fault(format!(
                        "refused a connection: the app has {MOST_CONNECTIONS} open, and may be leaking them"
                    ));
                    continue;
                }
                context.seen.has_connected.set(true);
                last_id.update(|id| id + 1);
                let carried = connection::carry(context.clone(), last_id.get(), port, stream, unreachable.clone());
                context.connections.spawn_local(carried);
            }
            context.ports.refuse(port, listeners).await;
        });
    }
}

async fn accept(listeners: &[TcpListener], log: &Log) -> TcpStream {
    loop {
        let accepted = poll_fn(|task| {
            listeners.iter().map(|listener| listener.poll_accept(task)).find(Poll::is_ready).unwrap_or(Poll::Pending)
        });
        match accepted.await.and_then(|(stream, _)| stream.set_nodelay(true).map(|()| stream)) {
            Ok(stream) => return stream,
            Err(error) => log.fault(format!("cannot accept a connection: {error}")),
        }
        sleep(POLL_INTERVAL).await;
    }
}
