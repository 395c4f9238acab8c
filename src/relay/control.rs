//! The port on which the kubelet and the operator call. `contract` lists its paths.

use std::{
    cell::OnceCell,
    pin::pin,
    rc::Rc,
    time::{Duration, Instant},
};

use http_body_util::Full;
use hyper::{Request, Response, StatusCode, body::Bytes, header, server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::{net::TcpStream, time::sleep};
use tokio_util::sync::CancellationToken;

use super::{connection::Context, seat::Seat};
use crate::hold::OwnHook;
use crate::relay_contract::{self as contract, Status};

const SILENT_CLIENT: Duration = Duration::from_secs(5);
const TICK: Duration = Duration::from_millis(10);
/// The least that hyper allows.
const LONGEST_REQUEST: usize = 8192;

/// One request for each connection. If that has not come when the connection is `crowded_out`, it is closed.
pub async fn serve(context: Rc<Context>, stream: TcpStream, crowded_out: CancellationToken) {
    let (context, owed, called) = (&*context, &OnceCell::new(), stream.local_addr().ok());
    let service = service_fn(|request: Request<_>| async move {
        // The relay does not exit before the answer has been written.
        owed.get_or_init(|| context.unfinished.token());
        if let Some(own) = OwnHook::named_by(request.uri().path(), &context.settings.ticket_hash) {
            hold_hook(context).await;
            sleep(own.sleep).await;
            return match called.and_then(|called| own.location(called.ip())) {
                Some(url) => Response::builder().status(StatusCode::TEMPORARY_REDIRECT).header(header::LOCATION, url),
                None => Response::builder(),
            }
            .body(Full::default());
        }
        let (status, kind, body) = answer(context, request.uri().path()).await;
        Response::builder().status(status).header(header::CONTENT_TYPE, kind).body(Full::<Bytes>::from(body))
    });
    let mut server = http1::Builder::new();
    server.keep_alive(false).max_buf_size(LONGEST_REQUEST).timer(TokioTimer::new()).header_read_timeout(SILENT_CLIENT);
    // Anything in the cluster may call, and what it sends is not worth a line in the log.
    let mut connection = pin!(server.serve_connection(TokioIo::new(stream), service));
    if crowded_out.run_until_cancelled(&mut connection).await.is_none() && owed.get().is_some() {
        let _ = connection.await;
    }
}

async fn hold_hook(Context { seat, hold, .. }: &Context) {
    let began = Instant::now();
    while seat.look().has_go() && hold.get().keeps(began, Instant::now()) {
        sleep(TICK).await;
    }
}

async fn answer(context: &Context, path: &str) -> (StatusCode, &'static str, String) {
    let Context { settings, seat, log, .. } = context;
    let text = |status, body: &str| (status, "text/plain", body.to_owned());
    let has_hash = |prefix| path.strip_prefix(prefix) == Some(&settings.ticket_hash);
    let readiness = || match seat.look().is_ready(seat.now()) {
        true => text(StatusCode::OK, ""),
        false => text(StatusCode::SERVICE_UNAVAILABLE, "no consumer of the group waits at the relay\n"),
    };
    match path {
        contract::READY_PATH => readiness(),
        contract::STATUS_PATH => (StatusCode::OK, "application/json", serde_json::json!(status(context)).to_string()),
        _ if path.strip_prefix(contract::GO_PATH).is_some_and(|it| contract::hash(it) == settings.ticket_hash) => {
            seat.go("ticket");
            readiness()
        }
        _ if has_hash(contract::STOP_PATH) => {
            seat.turn(Seat::stop);
            log.note("the pod is stopping".into());
            text(StatusCode::OK, "")
        }
        _ if has_hash(contract::CLOSED_PATH) => match seat.prove_closed().await {
            true => {
                log.note("closed: no more group requests pass".into());
                text(StatusCode::OK, &settings.pod_uid)
            }
            false => text(StatusCode::INTERNAL_SERVER_ERROR, "the relay cannot save that it has closed; see its log\n"),
        },
        _ if let Some(hold) = context.hold.get().after(path, &settings.ticket_hash, Instant::now()) => {
            context.hold.set(hold);
            text(StatusCode::OK, "")
        }
        _ => text(StatusCode::NOT_FOUND, ""),
    }
}

fn status(Context { seat, log, connections, .. }: &Context) -> Status {
    let (version, connections) = (env!("CARGO_PKG_VERSION").into(), connections.len());
    Status { version, connections, last_error: log.last_fault(), ..seat.look().status(seat.now()) }
}
