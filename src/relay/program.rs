//! The relay's start, its listeners, and its end.

use std::{
    cell::Cell,
    env, fs,
    future::poll_fn,
    net::{self, Ipv4Addr, Ipv6Addr, SocketAddr},
    rc::Rc,
    slice,
    task::Poll,
    thread,
    time::Duration,
};

use anyhow::Context as _;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use tokio::{
    net::{TcpListener, TcpStream},
    runtime,
    signal::unix::{SignalKind, signal},
    sync::mpsc,
    task::{LocalSet, spawn_local, yield_now},
    time::{sleep, timeout},
};
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use tracing::Level;
use tracing_subscriber::{filter::Targets, prelude::*};

use super::{
    connection::{self, Context, Memory, Seen},
    control::Control,
    log::Log,
    ports::Ports,
    seat::Seat,
    settings::{Settings, Variables},
    shared::SharedSeat,
    upstream::Upstream,
};

/// Polling needs none of the node's inotify instances, and it ends with the wait.
const TICK: Duration = Duration::from_millis(10);
const LONGEST_START: Duration = Duration::from_secs(60);
/// After SIGTERM, for the app's last requests and the operator's proof.
const LONGEST_EXIT: Duration = Duration::from_secs(3);
/// Of the app. kafka-go opens one for each partition.
const MOST_CONNECTIONS: usize = 4096;
const DNS_THREADS: usize = 4;

fn variables() -> Variables<impl Fn(&str) -> Option<String>> {
    Variables(|name: &str| env::var(name).ok())
}

/// The control port opens last.
pub fn await_ports() -> anyhow::Result<()> {
    let (port, began) = (variables().control_port()?, std::time::Instant::now());
    while let Err(error) = net::TcpStream::connect((Ipv4Addr::LOCALHOST, port)) {
        anyhow::ensure!(began.elapsed() < LONGEST_START, "the relay does not listen ({error}); see its log");
        thread::sleep(TICK);
    }
    Ok(())
}

pub fn run() -> anyhow::Result<()> {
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
    let addresses: [SocketAddr; 2] =
        [(Ipv6Addr::UNSPECIFIED, settings.control_port).into(), (Ipv4Addr::UNSPECIFIED, settings.control_port).into()];
    let control = TcpListener::bind(&addresses[..])
        .await
        .with_context(|| format!("cannot listen on port {}", settings.control_port))?;
    log.note(format!("version {}: relaying port {} to {}", env!("CARGO_PKG_VERSION"), settings.port, settings.servers));
    spawn_local(await_go(context.clone()));
    spawn_local(serve_apps(context.clone(), listeners));
    spawn_local(serve_callers(context.clone(), control));
    tokio::select! {
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
    }
    seat.turn(Seat::end);
    unfinished.close();
    let _ = timeout(LONGEST_EXIT, unfinished.wait()).await;
    log.note("stopped".into());
    Ok(())
}

async fn await_go(context: Rc<Context>) {
    let Context { settings, seat, .. } = &*context;
    let Some(file) = &settings.go_file else { return seat.go("default") };
    while seat.look().awaits_go() {
        // The UID keeps a copy of this pod, made by a restore, from inheriting its go.
        if fs::read_to_string(file).is_ok_and(|text| text == settings.pod_uid) {
            return seat.go("annotation");
        }
        sleep(TICK).await;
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

async fn serve_callers(context: Rc<Context>, listener: TcpListener) {
    let control = Control::new(context.clone());
    loop {
        control.admit(accept(slice::from_ref(&listener), &context.log).await);
        // A caller that is heard before the next is let in cannot be crowded out by a burst.
        yield_now().await;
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
        sleep(TICK).await;
    }
}
