//! The relay's own login, to Amazon MSK. It is only ever made on a new connection: each STS session is another
//! principal, and a broker refuses a second login that changes the principal.

use std::time::Duration;

use anyhow::{Context, bail, ensure};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    time::{Instant, timeout},
};

use super::frames::{ConnectionError, framed};
use crate::{
    kafka::{Address, Stream, codec::Code, explain_tls},
    relay::{
        protocol::{question, reply},
        upstream::Upstream,
    },
};

/// The connection is replaced when this share of its session has passed.
const RENEW_AT: f64 = 0.8;
/// A request that is sent later than this might reach the broker after the session's end.
const USABLE_UNTIL: f64 = 0.95;
const REPLY_DEADLINE: Duration = Duration::from_secs(15);
const LONGEST_REPLY: u32 = 64 << 10;

#[derive(Clone, Copy)]
pub struct Session {
    pub renew_at: Instant,
    pub usable_until: Instant,
}

/// There is no session if the relay has no login, or the broker sets it no end.
pub async fn log_in(upstream: &Upstream, address: &Address, broker: &mut Stream) -> anyhow::Result<Option<Session>> {
    if !upstream.logs_in() {
        return Ok(None);
    }
    authenticate(upstream, broker).await.with_context(|| format!("cannot log in to broker {address}"))
}

async fn authenticate(upstream: &Upstream, broker: &mut Stream) -> anyhow::Result<Option<Session>> {
    let token = upstream.token().await?;
    let reply = ask(broker, &question::bearer_handshake()).await?;
    ensure!(
        question::read_handshake_code(&reply).map_err(ConnectionError::from)? == Code::NONE,
        "SASL: the port does not offer IAM access control; check its number"
    );
    let began = Instant::now();
    let reply = ask(broker, &question::bearer_login(token.reveal())).await?;
    let reply = reply::read_challenge(&reply, question::AUTHENTICATE_VERSION).map_err(ConnectionError::from)?;
    // A challenge is how OAUTHBEARER says no.
    if reply.code != Code::NONE || !reply.message.is_empty() {
        let words: String = match reply.code {
            Code::NONE => "the token is not valid".into(),
            _ => String::from_utf8_lossy(reply.error_message).chars().take(300).collect(),
        };
        upstream.doubt_token();
        bail!("SASL: the broker refused the pod's AWS identity: {words:?}");
    }
    Ok(reply.session.and_then(|life| {
        let after = |share| began.checked_add(life.mul_f64(share));
        Some(Session { renew_at: after(RENEW_AT)?, usable_until: after(USABLE_UNTIL)? })
    }))
}

async fn ask(broker: &mut Stream, request: &[u8]) -> anyhow::Result<Vec<u8>> {
    let exchange = async {
        broker.write_all(&framed(request, 0)).await?;
        broker.flush().await?;
        let length = broker.read_u32().await?;
        if length > LONGEST_REPLY {
            return Err(ConnectionError::Malformed);
        }
        let mut reply = vec![0; length as usize];
        broker.read_exact(&mut reply).await?;
        Ok(reply)
    };
    match timeout(REPLY_DEADLINE, exchange).await.context("SASL: no answer in time")? {
        Err(ConnectionError::Io(error)) if let Some(cause) = explain_tls(&error) => bail!("TLS: {cause}"),
        outcome => Ok(outcome?),
    }
}
