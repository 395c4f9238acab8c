//! Frames from one side: as much of each as must be parsed is buffered, and the rest streams through.

use std::{future::pending, io, time::Duration};

use tokio::{
    io::{AsyncRead, AsyncReadExt},
    sync::SemaphorePermit,
    task::yield_now,
    time::timeout,
};

use super::memory::{Memory, PARSING_BUDGET, SMALL_BUFFER};
use crate::{
    kafka::codec::{Decoded, Edit, Fault},
    relay::protocol::hints::Blanker,
};

const PREFIX: usize = 4;
/// How long a frame may hold, or wait for, a part of the parsing budget.
const PARSING_DEADLINE: Duration = Duration::from_secs(30);

/// Why a connection ends early. No message quotes a frame, since that may hold records or passwords.
#[derive(Debug, thiserror::Error)]
pub enum ConnectionError {
    #[error("the connection broke ({0})")]
    Io(#[from] io::Error),
    #[error("a frame is not in Kafka's protocol")]
    Malformed,
    #[error("a frame needs more than {} MiB of it parsed", PARSING_BUDGET >> 20)]
    TooLarge,
    #[error("a frame has stalled")]
    Stalled,
    #[error("{0:#}")]
    Other(#[from] anyhow::Error),
}

impl From<Fault> for ConnectionError {
    fn from(_: Fault) -> Self {
        Self::Malformed
    }
}

pub trait Sink {
    async fn put(&mut self, bytes: &[u8], ends_frame: bool) -> Result<(), ConnectionError>;

    /// Takes up to so many bytes straight from the source, and returns how many.
    async fn take_directly(&mut self, _length: usize) -> io::Result<usize> {
        Ok(0)
    }
}

struct Discard;

impl Sink for Discard {
    async fn put(&mut self, _: &[u8], _: bool) -> Result<(), ConnectionError> {
        Ok(())
    }
}

pub fn framed(head: &[u8], rest: usize) -> Vec<u8> {
    [&((head.len() + rest) as u32).to_be_bytes(), head].concat()
}

pub struct Frames<'a, R> {
    source: R,
    memory: &'a Memory,
    buffer: Vec<u8>,
    /// The buffer's unread part, which starts with a frame's length.
    start: usize,
    end: usize,
    /// The length of the current frame.
    length: usize,
    reserved: Option<SemaphorePermit<'a>>,
}

impl<'a, R: AsyncRead + Unpin> Frames<'a, R> {
    pub fn new(source: R, memory: &'a Memory) -> Self {
        Self { source, memory, buffer: vec![0; SMALL_BUFFER], start: 0, end: 0, length: 0, reserved: None }
    }

    /// Reads once, into the room that there is. It can be cancelled.
    async fn fill(&mut self) -> io::Result<()> {
        self.buffer.copy_within(self.start..self.end, 0);
        (self.start, self.end) = (0, self.end - self.start);
        self.end += read_some(&mut self.source, &mut self.buffer[self.end..]).await?;
        Ok(())
    }

    /// Waits for the first byte of a frame. It can be cancelled.
    pub async fn arrival(&mut self) -> io::Result<()> {
        if self.start == self.end { self.fill().await } else { Ok(()) }
    }

    /// Returns once the other side has hung up, unless it has sent more than fits the buffer. It can be cancelled.
    pub async fn hang_up(&mut self) {
        while self.end - self.start < self.buffer.len() {
            if self.fill().await.is_err() {
                return;
            }
        }
        pending().await
    }

    /// Begins a frame, and returns its length.
    pub async fn begin(&mut self) -> io::Result<u32> {
        loop {
            if let Some(prefix) = self.buffer[self.start..self.end].first_chunk() {
                self.length = u32::from_be_bytes(*prefix) as usize;
                return Ok(self.length as u32);
            }
            self.fill().await?;
        }
    }

    /// As much of the frame as is here.
    pub fn head(&self) -> &[u8] {
        let here = &self.buffer[self.start + PREFIX..self.end];
        &here[..here.len().min(self.length)]
    }

    /// Reads on until `parse` has what it needs.
    pub async fn parse<T>(&mut self, mut parse: impl FnMut(&[u8]) -> Decoded<T>) -> Result<T, ConnectionError> {
        loop {
            match parse(self.head()) {
                Err(Fault::Truncated) if self.head().len() < self.length => {}
                parsed => {
                    if let Some(reserved) = &mut self.reserved {
                        drop(reserved.split(reserved.num_permits().saturating_sub(self.buffer.len())));
                    }
                    return Ok(parsed?);
                }
            }
            if self.end - self.start < self.buffer.len() && self.reserved.is_none() {
                self.fill().await?;
            } else {
                timeout(PARSING_DEADLINE, Box::pin(self.grow())).await.map_err(|_| ConnectionError::Stalled)??;
            }
        }
    }

    /// Reads all of the frame, unless it is longer than `longest`.
    pub async fn whole(&mut self, longest: usize) -> Result<Option<&[u8]>, ConnectionError> {
        let length = self.length;
        if length > longest {
            return Ok(None);
        }
        self.parse(|frame| if frame.len() == length { Ok(()) } else { Err(Fault::Truncated) }).await?;
        Ok(Some(self.head()))
    }

    /// Doubles what is here, so that parsing it again and again stays linear.
    async fn grow(&mut self) -> Result<(), ConnectionError> {
        let here = self.head().len();
        let wanted = (2 * here).min(self.length).min(PARSING_BUDGET);
        if wanted <= here {
            return Err(ConnectionError::TooLarge);
        }
        // All that the frame could need is reserved at once, so that two frames never wait for each other.
        if self.reserved.as_ref().is_none_or(|reserved| reserved.num_permits() < wanted) {
            self.reserved = None;
            self.reserved = self.memory.reserve(self.length).await;
        }
        // One byte more leaves room to see a hang-up.
        let size = self.buffer.len().max(PREFIX + wanted + 1);
        self.buffer.reserve_exact(size - self.buffer.len());
        self.buffer.resize(size, 0);
        while self.head().len() < wanted {
            self.fill().await?;
        }
        Ok(())
    }

    /// Passes the frame on, with an edit of bytes that have been parsed.
    pub async fn pass(&mut self, edit: Edit, sink: &mut impl Sink) -> Result<(), ConnectionError> {
        if edit.replaces == 0 {
            return self.stream(PREFIX + self.length, None, sink).await;
        }
        let (mut head, here) = (edit.head, self.head().len());
        head.reserve_exact(PREFIX + here - edit.replaces);
        head.extend(&self.head()[edit.replaces..]);
        let rest = self.length - here;
        head.splice(..0, ((head.len() + rest) as u32).to_be_bytes());
        sink.put(&head, rest == 0).await?;
        drop(head);
        self.start += PREFIX + here;
        self.stream(rest, None, sink).await
    }

    pub async fn pass_through(&mut self, blanker: Blanker, sink: &mut impl Sink) -> Result<(), ConnectionError> {
        self.stream(PREFIX + self.length, Some(blanker), sink).await
    }

    pub async fn skip(&mut self) -> Result<(), ConnectionError> {
        self.pass(Edit::default(), &mut Discard).await
    }

    async fn stream<S: Sink>(
        &mut self,
        mut left: usize,
        mut blanker: Option<Blanker>,
        sink: &mut S,
    ) -> Result<(), ConnectionError> {
        let is_unchanged = blanker.is_none();
        let mut put = async |sink: &mut S, piece: &mut [u8], left: &mut usize| {
            *left -= piece.len();
            blanker.as_mut().map(|blanker| blanker.feed(piece)).transpose()?;
            sink.put(piece, *left == 0).await
        };
        let here = self.start..self.end.min(self.start + left);
        self.start = here.end;
        if !here.is_empty() {
            put(sink, &mut self.buffer[here], &mut left).await?;
        }
        if self.reserved.take().is_some() {
            self.buffer.drain(..self.start);
            (self.start, self.end) = (0, self.end - self.start);
            self.buffer.resize(SMALL_BUFFER.max(self.end), 0);
            self.buffer.shrink_to_fit();
        }
        if is_unchanged && left > 0 {
            left -= sink.take_directly(left).await?;
        }
        let mut chunk = None;
        while left > 0 {
            chunk = chunk.or_else(|| self.memory.chunk());
            let room = chunk.as_mut().map_or(&mut self.buffer, |chunk| &mut chunk.bytes);
            let most = left.min(room.len());
            let read = read_some(&mut self.source, &mut room[..most]).await?;
            put(sink, &mut room[..read], &mut left).await?;
            if left > 0 {
                // A heartbeat on another connection need not wait for this frame.
                yield_now().await;
            }
        }
        Ok(())
    }
}

async fn read_some(source: &mut (impl AsyncRead + Unpin), room: &mut [u8]) -> io::Result<usize> {
    match source.read(room).await? {
        0 => Err(io::ErrorKind::UnexpectedEof.into()),
        read => Ok(read),
    }
}
