//! The way up to the broker on one connection, and the queue of what is to come back.

use std::time::Duration;

use anyhow::anyhow;
use tokio::{
    io::{AsyncWriteExt, WriteHalf},
    sync::{mpsc, oneshot},
    time::{Instant, timeout},
};

use super::frames::{Break, Sink, framed};
use crate::{
    kafka::Stream,
    relay::{
        protocol::{
            api::{Header, code},
            question,
            reply::{self, Sent},
        },
        shared::InFlight,
        upstream::Upstream,
    },
};

/// A broker reads nothing more from a connection while a join on it waits, which can take minutes.
const STALLED_BROKER: Duration = Duration::from_secs(600);
/// The relay logs in again when this share of its session has passed.
const RENEW_AT: f64 = 0.8;

pub enum Awaited<'a> {
    Other {
        correlation_id: i32,
    },
    Known(Header),
    /// A message of an old login, which has no header.
    Bare,
    Group(Sent, InFlight<'a>),
    /// To a leave that the app has had its answer to.
    Acknowledged {
        correlation_id: i32,
        flight: InFlight<'a>,
    },
    /// To the relay's own request. It is empty if it is too large.
    Own(oneshot::Sender<Vec<u8>>),
    /// The relay's answer, which must wait its turn. The sender is dropped once it is written.
    Local(Vec<u8>, oneshot::Sender<()>),
}

pub struct Uplink<'a> {
    broker: WriteHalf<Stream>,
    queue: mpsc::Sender<Awaited<'a>>,
    upstream: &'a Upstream,
    /// When the relay's own login is next due, if it has one.
    login_due: Option<Instant>,
}

impl Sink for Uplink<'_> {
    async fn put(&mut self, bytes: &[u8], ends_frame: bool) -> Result<(), Break> {
        let write = async {
            self.broker.write_all(bytes).await?;
            if ends_frame { self.broker.flush().await } else { Ok(()) }
        };
        let written = timeout(STALLED_BROKER, write).await.map_err(|_| Break::Stalled)?;
        written.map_err(|error| anyhow!("the broker takes no more ({error})").into())
    }
}

impl<'a> Uplink<'a> {
    pub fn new(broker: WriteHalf<Stream>, queue: mpsc::Sender<Awaited<'a>>, upstream: &'a Upstream) -> Self {
        Self { broker, queue, upstream, login_due: upstream.logs_in().then(Instant::now) }
    }

    /// Comes before the request is written, so that no reply can be ahead of it.
    pub async fn expect(&mut self, awaited: Awaited<'a>) -> Result<(), Break> {
        self.queue.send(awaited).await.map_err(|_| anyhow!("the broker has hung up").into())
    }

    /// Returns once it is written, so that an app which does not read has no answers piling up.
    pub async fn answer(&mut self, reply: Vec<u8>) -> Result<(), Break> {
        let (written, wait) = oneshot::channel();
        self.expect(Awaited::Local(reply, written)).await?;
        let _ = wait.await;
        Ok(())
    }

    /// Sends a request of the relay's own.
    pub async fn tell(&mut self, request: &[u8]) -> Result<oneshot::Receiver<Vec<u8>>, Break> {
        let (sender, reply) = oneshot::channel();
        self.expect(Awaited::Own(sender)).await?;
        self.put(&framed(request, 0), true).await.map(|()| reply)
    }

    pub async fn ask(&mut self, request: &[u8]) -> Result<Vec<u8>, Break> {
        timeout(STALLED_BROKER, self.tell(request).await?).await.ok().and_then(Result::ok).ok_or(Break::Stalled)
    }

    /// Comes before anything else is sent.
    pub async fn stay_logged_in(&mut self) -> Result<(), Break> {
        match self.login_due {
            Some(due) if due <= Instant::now() => Box::pin(self.log_in()).await,
            _ => Ok(()),
        }
    }

    async fn log_in(&mut self) -> Result<(), Break> {
        let token = self.upstream.token().await?;
        if question::read_handshake_code(&self.ask(&question::bearer_handshake()).await?)? != code::NONE {
            return Err(anyhow!("SASL: the port does not offer IAM access control; check its number").into());
        }
        let reply = self.ask(&question::bearer_login(token.reveal())).await?;
        let reply = reply::read_authenticated(&reply, question::AUTHENTICATE_VERSION)?;
        // A challenge is how OAUTHBEARER says no.
        if let Some(words) = reply.refusal.or(reply.has_challenge.then(|| "the token is not valid".into())) {
            self.upstream.doubt_token().await;
            return Err(anyhow!("SASL: the broker refused the pod's AWS identity: {words:?}").into());
        }
        self.login_due = reply.session.and_then(|session| Instant::now().checked_add(session.mul_f64(RENEW_AT)));
        Ok(())
    }
}
