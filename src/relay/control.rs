//! The port on which the kubelet and the operator call. `contract` lists its paths.

use std::{
    cell::{Cell, OnceCell, RefCell},
    collections::VecDeque,
    pin::pin,
    rc::Rc,
    time::{Duration, Instant},
};

use http_body_util::Full;
use hyper::{Request, Response, StatusCode, body::Bytes, header, http, server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::{net::TcpStream, task::spawn_local, time::sleep};
use tokio_util::sync::CancellationToken;

use super::{connection::Context, seat::Seat};
use crate::calls::{Call, Guard, Heard};
use crate::gate_contract::SIGNATURE_HEADER;
use crate::hold::{Hold, MOST_HOOKS, OwnHook};
use crate::{relay_contract as contract, sidecar::report::Report};

const SILENT_CLIENT: Duration = Duration::from_secs(5);
const MOST_SILENT_CALLERS: usize = 128;
const TICK: Duration = Duration::from_millis(10);
/// The least that hyper allows.
const LONGEST_REQUEST: usize = 8192;

/// A stranger can make two kinds of connection last: silent ones and hooks. Each kind has a limit, at which its oldest
/// is closed, so no caller is ever turned away.
pub struct Control {
    context: Rc<Context>,
    guard: Guard,
    hold: Cell<Hold>,
    silent: Waiting,
    hooks: Waiting,
}

/// Oldest first. A token is cancelled when its wait is over, or to end that wait.
#[derive(Default)]
struct Waiting(RefCell<VecDeque<CancellationToken>>);

impl Waiting {
    fn join(&self, most: usize) -> CancellationToken {
        let (mut tokens, token) = (self.0.borrow_mut(), CancellationToken::new());
        tokens.retain(|token| !token.is_cancelled());
        tokens.push_back(token.clone());
        if tokens.len() > most {
            tokens[0].cancel();
        }
        token
    }
}

impl Control {
    pub fn new(context: Rc<Context>) -> Rc<Self> {
        let settings = &context.settings;
        let guard = Guard {
            pod_uid: settings.pod_uid.clone(),
            ticket_hash: settings.ticket_hash.clone(),
            public_key: settings.public_key.clone(),
        };
        Rc::new(Self { context, guard, hold: Cell::default(), silent: Waiting::default(), hooks: Waiting::default() })
    }

    pub fn admit(self: &Rc<Self>, stream: TcpStream) {
        spawn_local(self.clone().serve(stream, self.silent.join(MOST_SILENT_CALLERS)));
    }

    /// One request for each connection. A caller that hangs up ends it.
    async fn serve(self: Rc<Self>, stream: TcpStream, silence: CancellationToken) {
        let _leaves = silence.clone().drop_guard();
        let (Ok(called), Ok(caller)) = (stream.local_addr(), stream.peer_addr()) else { return };
        let (this, owed, silence) = (&*self, &OnceCell::new(), &silence);
        let service = service_fn(|request: Request<_>| {
            // The relay does not exit before the answer has been written.
            owed.get_or_init(|| this.context.unfinished.token());
            silence.cancel();
            async move {
                let signature = request.headers().get(SIGNATURE_HEADER).and_then(|value| value.to_str().ok());
                let heard = this.guard.hear(request.uri().path(), signature, [called.ip(), caller.ip()]);
                match heard.call {
                    Call::Hook(own) => this.answer_hook(&own, own.location(called.ip())).await,
                    _ => this.answer(heard, request.uri().path()).await,
                }
            }
        });
        let mut server = http1::Builder::new();
        server.keep_alive(false).max_buf_size(LONGEST_REQUEST);
        server.timer(TokioTimer::new()).header_read_timeout(SILENT_CLIENT);
        // Anything in the cluster may call, and what it sends is not worth a line in the log.
        let mut connection = pin!(server.serve_connection(TokioIo::new(stream), service));
        if silence.run_until_cancelled(&mut connection).await.is_none() && owed.get().is_some() {
            let _ = connection.await;
        }
    }

    async fn answer_hook(&self, own: &OwnHook, location: Option<String>) -> http::Result<Response<Full<Bytes>>> {
        let (Context { seat, settings, .. }, began) = (&*self.context, Instant::now());
        let wait = async {
            while seat.look().has_go() && self.hold.get().keeps(began, settings.longest_hold, Instant::now()) {
                sleep(TICK).await;
            }
            sleep(own.sleep).await;
        };
        let place = self.hooks.join(MOST_HOOKS);
        let _leaves = place.clone().drop_guard();
        match (place.run_until_cancelled(wait).await, location) {
            (None, _) => Response::builder().status(StatusCode::SERVICE_UNAVAILABLE),
            (_, Some(url)) => Response::builder().status(StatusCode::TEMPORARY_REDIRECT).header(header::LOCATION, url),
            (_, None) => Response::builder(),
        }
        .body(Full::default())
    }

    async fn answer(&self, heard: Heard, path: &str) -> http::Result<Response<Full<Bytes>>> {
        let Context { settings, seat, log, .. } = &*self.context;
        let reply = |status, kind, body: &str| {
            Response::builder().status(status).header(header::CONTENT_TYPE, kind).body(body.to_owned().into())
        };
        let text = |status, body| reply(status, "text/plain", body);
        let readiness = || match seat.look().is_ready(seat.now()) {
            true => text(StatusCode::OK, ""),
            false => text(StatusCode::SERVICE_UNAVAILABLE, "no consumer of the group waits at the relay\n"),
        };
        if heard.pod_is_stopping && !self.status().stopping {
            seat.turn(Seat::stop);
            log.note("the pod is stopping".into());
        }
        match heard.call {
            Call::Other if path == contract::READY_PATH => readiness(),
            Call::Status => reply(StatusCode::OK, "application/json", &serde_json::json!(self.status()).to_string()),
            Call::Go => {
                seat.go("ticket");
                readiness()
            }
            Call::Closed if seat.prove_closed().await => {
                log.note("closed: no more group requests pass".into());
                text(StatusCode::OK, &settings.pod_uid)
            }
            Call::Closed => {
                text(StatusCode::INTERNAL_SERVER_ERROR, "the relay cannot save that it has closed; see its log\n")
            }
            Call::Hold => {
                self.hold.update(|hold| hold.renewed(Instant::now()));
                text(StatusCode::OK, "")
            }
            Call::Release => {
                self.hold.set(Hold::Released);
                text(StatusCode::OK, "")
            }
            Call::Stop | Call::Ping => text(StatusCode::OK, ""),
            Call::Refused => text(StatusCode::FORBIDDEN, "only the operator and the pod itself may ask this\n"),
            Call::Hook(_) | Call::Other => text(StatusCode::NOT_FOUND, ""),
        }
    }

    fn status(&self) -> Report {
        let Context { seat, log, connections, seen, .. } = &*self.context;
        Report {
            version: env!("CARGO_PKG_VERSION").into(),
            connections: connections.len(),
            has_connected: seen.has_connected.get(),
            other_group: seen.other_group.borrow().clone(),
            reads_committed: seen.reads_committed.get(),
            last_error: log.last_fault(),
            ..seat.look().status(seat.now())
        }
    }
}
