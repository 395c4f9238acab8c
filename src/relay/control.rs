//! Runs the sidecars' server on the relay's thread, and gives it the relay's answers.

use std::{
    future::poll_fn,
    io,
    task::Poll,
    time::{Duration, Instant},
};

use tokio::{
    io::{Interest, unix::AsyncFd},
    time::{sleep, sleep_until},
};

use super::{
    connection::Context,
    seat::{Proof, Seat},
};
use crate::sidecar::{
    protocol::{Closed, Steer},
    report::Report,
    server::{Server, Sidecar},
};

/// How often the sockets are tried if the runtime cannot watch them.
const POLL_INTERVAL: Duration = Duration::from_millis(10);

impl Sidecar for Context {
    fn is_ready(&self) -> bool {
        self.seat.look().is_ready(self.seat.now())
    }

    fn has_go(&self) -> bool {
        self.seat.look().has_go()
    }

    fn go(&self) -> io::Result<()> {
        self.seat.go("ticket");
        Ok(())
    }

    fn stop(&self) -> io::Result<()> {
        self.seat.change_phase(Seat::stop);
        self.log.note("the pod is stopping".into());
        Ok(())
    }

    fn steer(&self, request: Steer, body: &[u8]) -> bool {
        match request {
            Steer::Place { digest, .. } => {
                let Ok(placement) = serde_json::from_slice(body) else { return false };
                self.seat.change(|seat, _| seat.steering.place(&digest, placement));
            }
            Steer::Rebalance { id } => self.seat.change(|seat, _| seat.steering.rebalance(id)),
            Steer::QuickenHeartbeats { interval } => {
                self.seat.change(|seat, now| seat.steering.quicken_heartbeats(interval, now));
            }
        }
        true
    }

    fn report(&self) -> Report {
        Report {
            connections: self.connections.len(),
            has_connected: self.seen.has_connected.get(),
            other_group: self.seen.other_group.borrow().clone(),
            reads_committed: self.seen.reads_committed.get(),
            last_error: self.log.last_fault(),
            ..self.seat.look().status(self.seat.now())
        }
    }
}

/// Returns only with an error.
pub async fn serve(context: &Context, mut server: Server) -> io::Result<()> {
    let mut _delays_exit = None;
    loop {
        server.serve(context, Instant::now())?;
        let ask_again = answer_closed(context, &mut server);
        _delays_exit = server.owes_answers().then(|| context.unfinished.token());
        let deadline = server.deadline();
        tokio::select! {
            () = readable(&server) => {}
            () = sleep_until(deadline.unwrap_or_else(Instant::now).into()), if deadline.is_some() => {}
            () = context.seat.next_change(ask_again.unwrap_or_default()), if ask_again.is_some() => {}
        }
    }
}

/// If a caller is left waiting, returns the seat's time at which the proof may be ready without any change.
fn answer_closed(Context { seat, log, .. }: &Context, server: &mut Server) -> Option<Duration> {
    if !server.is_closed_awaited() {
        return None;
    }
    match seat.prove_closed() {
        Some(Proof::NotYet(latest)) => return Some(latest),
        Some(Proof::Given) => {
            log.note("closed: no more group requests pass".into());
            server.answer_closed(Ok(Closed::NoMoreRequests));
        }
        None => server.answer_closed(Err("the relay cannot save that it has closed; see its log\n")),
    }
    None
}

/// The sockets are registered anew for each wait, so one that is still readable counts, as it would with `poll`.
#[expect(
    deprecated,
    reason = "it is unsound for a descriptor that may be closed meanwhile, which a borrowed one is not"
)]
async fn readable(server: &Server) {
    let watch = |socket| AsyncFd::with_interest(socket, Interest::READABLE);
    let Ok(sockets) = server.sockets().map(watch).collect::<io::Result<Vec<_>>>() else {
        return sleep(POLL_INTERVAL).await;
    };
    let is_any_readable = |task: &mut std::task::Context| sockets.iter().any(|it| it.poll_read_ready(task).is_ready());
    poll_fn(|task| if is_any_readable(task) { Poll::Ready(()) } else { Poll::Pending }).await;
}
