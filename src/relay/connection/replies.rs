//! From the broker to the app.

use std::{cell::Cell, io};

use anyhow::anyhow;
use tokio::sync::{Semaphore, mpsc};

use super::{
    Context,
    frames::{ConnectionError, Frames, Sink, framed},
    memory::PARSING_BUDGET,
    sockets::{Shared, Sockets},
    splice,
    uplink::ExpectedReply,
};
use crate::{
    kafka::{
        Stream,
        codec::{Api, Edit, Header, Reader},
    },
    relay::{
        protocol::{addresses, assignment::LONGEST_MESSAGE, hints::Blanker, question, reply, request},
        seat::Time,
    },
};

/// The share of a login's lifetime that the relay relies on, since the broker began to count a little earlier.
const SURE_OF_SESSION: f64 = 0.98;

/// Once the app has hung up, writes to it are dropped, because the relay must still see the replies to its last requests.
struct App<'a> {
    sockets: &'a Sockets<'a>,
    pipes: &'a Semaphore,
    is_gone: bool,
}

impl Sink for App<'_> {
    async fn put(&mut self, bytes: &[u8], _: bool) -> Result<(), ConnectionError> {
        self.is_gone = self.is_gone || self.sockets.write_to_app(bytes).await.is_err();
        Ok(())
    }

    async fn take_directly(&mut self, length: usize) -> io::Result<usize> {
        if self.is_gone { Ok(0) } else { Box::pin(splice::carry(self.sockets, self.pipes, length)).await }
    }
}

/// How the app is to see the end of its connection.
#[derive(PartialEq)]
pub enum End {
    Clean,
    Reset,
}

struct Replies<'a> {
    context: &'a Context,
    sockets: &'a Sockets<'a>,
    frames: Frames<'a, Shared<'a, Stream>>,
    app: App<'a>,
    /// What the app is told in place of each broker's host.
    host: &'a str,
    login_ends: &'a Cell<Option<Time>>,
}

/// Returns when no more requests can come and all are answered, or the broker hangs up on an idle connection.
pub async fn pass_down<'a>(
    context: &'a Context,
    sockets: &'a Sockets<'a>,
    host: &'a str,
    mut queue: mpsc::Receiver<ExpectedReply<'_>>,
    login_ends: &'a Cell<Option<Time>>,
) -> Result<End, ConnectionError> {
    let app = App { sockets, pipes: &context.memory.pipes, is_gone: false };
    let frames = Frames::new(sockets.broker(), &context.memory);
    let mut replies = Replies { context, sockets, frames, app, host, login_ends };
    loop {
        let expected = tokio::select! {
            biased;
            expected = queue.recv() => expected,
            arrival = replies.frames.arrival() => match (queue.try_recv(), arrival) {
                (Ok(expected), _) => Some(expected),
                (Err(_), Ok(())) => {
                    replies.drop_unasked().await?;
                    continue;
                }
                (Err(_), Err(error)) => match error.kind() {
                    io::ErrorKind::InvalidData => return Err(error.into()),
                    io::ErrorKind::UnexpectedEof => None,
                    _ => return Ok(End::Reset),
                },
            },
        };
        let Some(expected) = expected else { return Ok(End::Clean) };
        replies.pass(expected).await?;
    }
}

impl Replies<'_> {
    async fn pass(&mut self, expected: ExpectedReply<'_>) -> Result<(), ConnectionError> {
        let edit = match expected {
            ExpectedReply::Local(reply, _written) => return self.app.put(&framed(&reply, 0), true).await,
            ExpectedReply::Pause { reached, resume } => {
                drop(reached);
                let _ = resume.await;
                return Ok(());
            }
            ExpectedReply::Bare => self.frames.begin().await.map(|_| Edit::default())?,
            ExpectedReply::Other { correlation_id } => self.begin(correlation_id).await.map(|_| Edit::default())?,
            ExpectedReply::Known(header) => match Blanker::new(header, self.begin(header.correlation_id).await?) {
                Some(blanker) => return self.frames.pass_through(blanker, &mut self.app).await,
                None => self.edit(header).await?,
            },
            ExpectedReply::Group(mut sent, flight) => {
                self.begin(sent.asked.correlation_id).await?;
                if sent.reply.keeps_members {
                    sent.reply.keeps_members = self.frames.whole(LONGEST_MESSAGE).await?.is_some();
                }
                let (outcome, edit) = self.frames.parse(|frame| reply::read_group_reply(frame, sent)).await?;
                flight.land(outcome);
                edit
            }
            ExpectedReply::Acknowledged { correlation_id, flight } => {
                self.begin(correlation_id).await?;
                flight.land(Default::default());
                return self.frames.skip().await;
            }
            ExpectedReply::Own(asker) => {
                self.begin(question::CORRELATION_ID).await?;
                // The request that it was asked for holds a part of the budget meanwhile.
                let _ = asker.send(self.frames.whole(PARSING_BUDGET / 2).await?.unwrap_or_default().into());
                return self.frames.skip().await;
            }
        };
        self.frames.pass(edit, &mut self.app).await
    }

    /// Begins a frame, and returns its length and, unless that is absurd, its correlation id.
    async fn begin_any(&mut self) -> Result<(u32, Option<i32>), ConnectionError> {
        let length = self.frames.begin().await?;
        if length > i32::MAX as u32 {
            return Ok((length, None));
        }
        Ok((length, Some(self.frames.parse(|frame| Reader::new(frame, false).i32()).await?)))
    }

    /// Kafka does not answer a produce with `acks=0`, but Azure Event Hubs does.
    async fn drop_unasked(&mut self) -> Result<(), ConnectionError> {
        if self.sockets.has_unanswered()
            && self.begin_any().await?.1.is_some_and(|id| self.sockets.may_be_unanswered(id))
        {
            return self.frames.skip().await;
        }
        Err(anyhow!("it sends what nobody asked for; check the port").into())
    }

    /// Returns the reply's length.
    async fn begin(&mut self, correlation_id: i32) -> Result<usize, ConnectionError> {
        let length = loop {
            match self.begin_any().await? {
                (length, Some(id)) if id == correlation_id => {
                    self.sockets.make_room_for_reply(length as usize)?;
                    return Ok(length as usize);
                }
                (_, Some(id)) if self.sockets.may_be_unanswered(id) => self.frames.skip().await?,
                (length, _) => break length,
            }
        };
        Err(ConnectionError::Other(match &length.to_be_bytes() {
            [0x15 | 0x16, 0x03, ..] => anyhow!("the port speaks TLS; turn it on for the relay"),
            b"HTTP" => anyhow!("the port speaks HTTP, not Kafka's protocol"),
            _ => anyhow!("a reply is not to the request that was next; check the port"),
        }))
    }

    async fn edit(&mut self, header: Header) -> Result<Edit, ConnectionError> {
        match header.api {
            Api::ApiVersions => self.frames.parse(|frame| request::cap_versions(frame, header.version)).await,
            Api::Metadata | Api::FindCoordinator | Api::DescribeCluster => {
                let named = self.frames.parse(|frame| addresses::read(frame, header)).await?;
                let local = self.context.ports.localise(named)?;
                Ok(addresses::replace(self.frames.head(), header, self.host, &local))
            }
            Api::SaslAuthenticate => {
                let session =
                    self.frames.parse(|frame| Ok(reply::read_challenge(frame, header.version)?.session)).await?;
                self.login_ends.set(session.map(|session| self.context.seat.now() + session.mul_f64(SURE_OF_SESSION)));
                Ok(Edit::default())
            }
            _ => Ok(Edit::default()),
        }
    }
}
