//! A connection from its start to its end.

use std::{cell::Cell, pin::pin, rc::Rc, time::Duration};

use anyhow::anyhow;
use tokio::{net::TcpStream, sync::mpsc, time::timeout};
use tokio_util::sync::CancellationToken;

use super::{
    Context,
    frames::ConnectionError,
    login::log_in,
    replies::{self, End},
    requests,
    sockets::{Sockets, opening_buffer},
    uplink::Uplink,
};
use crate::{
    kafka::{Address, explain_tls},
    relay::seat::ConnectionId,
    sidecar::launch::relay::{HOST, HOST_WITH_IPV6},
};

/// More requests than this wait in the app until some are answered.
const MOST_UNANSWERED: usize = 64;
/// How long replies are awaited after the app has hung up. Only a reply shows that a group request is no longer in flight.
const LAST_REPLIES: Duration = Duration::from_secs(30);

/// Cancels `unreachable` if the broker cannot be reached.
pub async fn carry(
    context: Rc<Context>,
    connection: ConnectionId,
    port: u16,
    app: TcpStream,
    unreachable: CancellationToken,
) {
    if let Err(error) = carry_to_broker(&context, connection, port, app, unreachable).await {
        context.log.fault(format!("closed a connection: {error:#}"));
    }
}

async fn carry_to_broker(
    context: &Context,
    connection: ConnectionId,
    port: u16,
    app: TcpStream,
    unreachable: CancellationToken,
) -> anyhow::Result<()> {
    let unfinished = context.unfinished.token();
    let (address, moved) = context.ports.broker_at(port).unzip();
    let (moved, for_replies) = (moved.unwrap_or_default(), context.memory.reply_buffers.allocate());
    let opening = Box::pin(async {
        let connected = context.upstream.connect(address, opening_buffer(&for_replies)).await;
        let (address, mut broker) = connected.inspect_err(|_| unreachable.cancel())?;
        let session = log_in(&context.upstream, &address, &mut broker).await?;
        anyhow::Ok((address, broker, session))
    });
    let Some((address, broker, session)) = moved.run_until_cancelled(opening).await.transpose()? else { return Ok(()) };
    let host = if app.local_addr()?.is_ipv6() { HOST_WITH_IPV6 } else { HOST };
    let sockets = Sockets::new(app, broker, for_replies, context.memory.request_buffers.allocate())?;
    let ((queue, expected), login_ends) = (mpsc::channel(MOST_UNANSWERED), Cell::new(None));
    let uplink = Uplink::new(context, &sockets, &address, queue, session);
    let mut replies = pin!(async {
        replies::pass_down(context, &sockets, host, expected, &login_ends).await.map_err(|it| explain(&address, it))
    });
    // `None` if the app has hung up.
    let end = tokio::select! {
        biased;
        passed = requests::pass_up(context, connection, &sockets, uplink, &login_ends) => {
            passed.map(|()| None).map_err(|error| anyhow!("from the app to broker {address}: {error}"))
        }
        end = &mut replies => end.map(Some),
        // The app sees the same port as before, so only a reset makes it connect to the new address.
        () = moved.cancelled() => Ok(Some(End::Reset)),
    };
    context.seat.change(|seat, now| seat.disconnect(connection, now));
    let _unfinished = sockets.has_unanswered().then_some(unfinished);
    let last_replies = async {
        let end = replies.await?;
        Box::pin(sockets.deliver_unanswered()).await;
        anyhow::Ok(end)
    };
    let end = match end? {
        Some(end) => end,
        None => timeout(LAST_REPLIES, last_replies).await.unwrap_or(Ok(End::Reset))?,
    };
    if end == End::Clean {
        sockets.close_cleanly()?;
    }
    Ok(())
}

fn explain(broker: &Address, cause: ConnectionError) -> anyhow::Error {
    let cause = match cause {
        ConnectionError::Io(error) => explain_tls(&error).map_or_else(
            || "it hung up before it had answered; it is restarting, or wants TLS, a certificate or a login".into(),
            |cause| format!("TLS: {cause}"),
        ),
        other => other.to_string(),
    };
    anyhow!("from broker {broker}: {cause}")
}
