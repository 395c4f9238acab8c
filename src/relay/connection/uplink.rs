//! The way up to the broker on one connection, and the queue of what is to come back.

use std::time::Duration;

use anyhow::anyhow;
use tokio::{
    io::AsyncWriteExt,
    sync::{mpsc, oneshot},
    time::{Instant, timeout},
};

use super::{
    Context,
    frames::{ConnectionError, Sink, framed},
    login::{Session, log_in},
    sockets::{Sockets, opening_buffer},
};
use crate::{
    kafka::{Address, codec::Header},
    relay::{protocol::reply::Sent, shared::InFlight},
};

/// A broker reads nothing more from a connection while a join on it waits, which can take minutes.
const STALLED_BROKER: Duration = Duration::from_secs(600);
/// The pause between two tries to replace a connection whose session still lasts.
const RENEWAL_BACKOFF: Duration = Duration::from_secs(5);
/// How long the broker gets to read the last requests on a connection that is being replaced.
const LAST_REQUESTS: Duration = Duration::from_secs(5);

pub enum ExpectedReply<'a> {
    Other {
        correlation_id: i32,
    },
    Known(Header),
    /// A message of an old login, which has no header.
    Bare,
    Group(Sent, InFlight<'a>),
    /// The reply to a leave that the relay has already answered.
    Acknowledged {
        correlation_id: i32,
        flight: InFlight<'a>,
    },
    /// The reply to a request of the relay's own. One that is too large is passed on as empty.
    Own(oneshot::Sender<Vec<u8>>),
    /// The relay's answer, which must wait its turn. The sender is dropped once it is written.
    Local(Vec<u8>, oneshot::Sender<()>),
    /// No reply. `reached` is dropped once all earlier ones are through, and nothing is read until `resume` ends.
    Pause {
        reached: oneshot::Sender<()>,
        resume: oneshot::Receiver<()>,
    },
}

pub struct Uplink<'a> {
    context: &'a Context,
    sockets: &'a Sockets<'a>,
    address: &'a Address,
    queue: mpsc::Sender<ExpectedReply<'a>>,
    /// The session of the relay's own login.
    session: Option<Session>,
}

impl Sink for Uplink<'_> {
    async fn put(&mut self, bytes: &[u8], ends_frame: bool) -> Result<(), ConnectionError> {
        let mut broker = self.sockets.broker();
        let write = async {
            broker.write_all(bytes).await?;
            if ends_frame { broker.flush().await } else { Ok(()) }
        };
        let written = timeout(STALLED_BROKER, write).await.map_err(|_| ConnectionError::Stalled)?;
        written.map_err(|error| anyhow!("the broker takes no more ({error})").into())
    }
}

impl<'a> Uplink<'a> {
    pub fn new(
        context: &'a Context,
        sockets: &'a Sockets<'a>,
        address: &'a Address,
        queue: mpsc::Sender<ExpectedReply<'a>>,
        session: Option<Session>,
    ) -> Self {
        Self { context, sockets, address, queue, session }
    }

    /// Call this before the request is written, so that its reply cannot come first.
    pub async fn expect(&mut self, expected: ExpectedReply<'a>) -> Result<(), ConnectionError> {
        self.queue.send(expected).await.map_err(|_| anyhow!("the broker has hung up").into())
    }

    /// Returns once it is written, so that an app which does not read has no answers piling up.
    pub async fn answer(&mut self, reply: Vec<u8>) -> Result<(), ConnectionError> {
        let (written, wait) = oneshot::channel();
        self.expect(ExpectedReply::Local(reply, written)).await?;
        let _ = wait.await;
        Ok(())
    }

    /// Sends a request of the relay's own.
    pub async fn tell(&mut self, request: &[u8]) -> Result<oneshot::Receiver<Vec<u8>>, ConnectionError> {
        let (sender, reply) = oneshot::channel();
        self.expect(ExpectedReply::Own(sender)).await?;
        self.put(&framed(request, 0), true).await.map(|()| reply)
    }

    pub async fn ask(&mut self, request: &[u8]) -> Result<Vec<u8>, ConnectionError> {
        timeout(STALLED_BROKER, self.tell(request).await?)
            .await
            .ok()
            .and_then(Result::ok)
            .ok_or(ConnectionError::Stalled)
    }

    /// Call this before anything else is sent.
    pub async fn stay_logged_in(&mut self) -> Result<(), ConnectionError> {
        match self.session {
            Some(session) if session.renew_at <= Instant::now() => Box::pin(self.renew(session)).await,
            _ => Ok(()),
        }
    }

    /// Puts a new connection to the broker in the old one's place, unseen by the app.
    async fn renew(&mut self, old: Session) -> Result<(), ConnectionError> {
        let ((reached, earlier_replies), (_paused, resume)) = (oneshot::channel(), oneshot::channel());
        self.expect(ExpectedReply::Pause { reached, resume }).await?;
        let _ = earlier_replies.await;
        let Context { upstream, log, .. } = self.context;
        let opening = async {
            let (_, mut broker) =
                upstream.connect(Some(self.address.clone()), opening_buffer(&self.sockets.replies)).await?;
            log_in(upstream, self.address, &mut broker).await.map(|session| (broker, session))
        };
        match opening.await {
            Ok((broker, session)) => {
                // Records keep their order across the two connections, also while a quota mutes the old one.
                let longest_wait = old.usable_until.saturating_duration_since(Instant::now()).max(LAST_REQUESTS);
                let _ = timeout(longest_wait, self.sockets.deliver_unanswered()).await;
                self.sockets.replace_broker(broker)?;
                self.session = session;
            }
            Err(error) if Instant::now() < old.usable_until => {
                log.fault(format!("keeping a connection until its login ends: {error:#}"));
                self.session =
                    Some(Session { renew_at: old.usable_until.min(Instant::now() + RENEWAL_BACKOFF), ..old });
            }
            Err(error) => return Err(error.into()),
        }
        Ok(())
    }
}
