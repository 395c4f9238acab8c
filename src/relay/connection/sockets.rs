//! A connection's two sockets, which its two directions share, and whose buffers follow its allocations.

use std::{
    cell::{Cell, Ref, RefCell},
    future::poll_fn,
    io,
    pin::Pin,
    task::{Context, Poll, ready},
};

use nix::libc::MSG_EOR;
use socket2::SockRef;
use tokio::{
    io::{AsyncRead, AsyncWrite, AsyncWriteExt, Interest, ReadBuf, copy, sink},
    net::{TcpSocket, TcpStream},
};

use super::memory::{Allocation, LEAST};
use crate::kafka::Stream;

/// The kernel fills a packet of this size even when that overruns the send buffer.
const LARGEST_PACKET: usize = 64 << 10;
/// A producer sends about this many requests before it waits for a reply.
const REQUESTS_IN_FLIGHT: usize = 8;

/// Sets up a listener's socket, from which the app's connections inherit.
pub fn prepare_listener(socket: &TcpSocket) -> io::Result<()> {
    socket.set_send_buffer_size(option(LEAST.app) as u32)?;
    socket.set_recv_buffer_size(option(LEAST.app) as u32)?;
    // Loopback has no congestion, and a node's default may be BBR, whose pacing costs CPU. Reno is always on offer.
    #[cfg(target_os = "linux")]
    SockRef::from(socket).set_tcp_congestion(b"reno").ok();
    // Every end is a reset, even the relay's own death, unless `close_cleanly` is called. To some clients a clean close
    // before a reply means a wrong TLS or SASL setting, which they do not retry.
    socket.set_zero_linger()
}

/// What to ask the kernel for. It doubles that, to allow for its own overhead.
fn option(buffer: usize) -> usize {
    buffer / 2
}

/// The receive buffer to connect with, where the default would offer the broker more room than the allocation has.
/// TCP cannot scale such a connection's window later, which then stays under 64 KiB.
pub fn opening_buffer(replies: &Allocation) -> Option<u32> {
    replies.grow(LEAST.broker + 1);
    (replies.buffers() == LEAST).then_some(option(LEAST.broker) as u32)
}

pub struct Sockets<'a> {
    app: RefCell<TcpStream>,
    broker: RefCell<Stream>,
    pub replies: Allocation<'a>,
    requests: Allocation<'a>,
    /// The lowest and highest correlation id of the `acks=0` requests that this broker socket has carried.
    unanswered: Cell<Option<(i32, i32)>>,
}

impl<'a> Sockets<'a> {
    pub fn new(app: TcpStream, broker: Stream, replies: Allocation<'a>, requests: Allocation<'a>) -> io::Result<Self> {
        let sockets = Self { app: app.into(), broker: broker.into(), replies, requests, unanswered: None.into() };
        sockets.resize().map(|()| sockets)
    }

    pub fn app(&self) -> Shared<'_, TcpStream> {
        Shared(&self.app)
    }

    pub fn broker(&self) -> Shared<'_, Stream> {
        Shared(&self.broker)
    }

    fn broker_tcp(&self) -> Ref<'_, TcpStream> {
        Ref::map(self.broker.borrow(), |stream| match stream {
            Stream::Left(plain) => plain,
            Stream::Right(tls) => tls.get_ref().0,
        })
    }

    pub fn has_tls(&self) -> bool {
        matches!(*self.broker.borrow(), Stream::Right(_))
    }

    pub fn make_room_for_reply(&self, length: usize) -> io::Result<()> {
        if self.replies.grow(length) { self.resize() } else { Ok(()) }
    }

    pub fn make_room_for_request(&self, length: usize) -> io::Result<()> {
        if self.requests.grow(length.saturating_mul(REQUESTS_IN_FLIGHT)) { self.resize() } else { Ok(()) }
    }

    fn resize(&self) -> io::Result<()> {
        let (replies, requests) = (self.replies.buffers(), self.requests.buffers());
        set_buffers(&self.broker_tcp(), replies.broker, requests.broker)?;
        set_buffers(&self.app.borrow(), requests.app, replies.app)
    }

    /// Whether the app's send buffer is large enough to be written to in pieces of any size.
    pub fn takes_whole_packets(&self) -> bool {
        self.replies.buffers().app > 2 * LARGEST_PACKET
    }

    pub async fn write_to_app(&self, bytes: &[u8]) -> io::Result<()> {
        if self.takes_whole_packets() {
            return self.app().write_all(bytes).await;
        }
        // Each piece is a packet of its own. So none overruns a small buffer, and the buffer holds enough of them for
        // the app's kernel to acknowledge at once.
        for mut piece in bytes.chunks(self.replies.buffers().app / 4) {
            while !piece.is_empty() {
                piece =
                    &piece[self.when_app_writable(|app| SockRef::from(app).send_with_flags(piece, MSG_EOR)).await?..];
            }
        }
        Ok(())
    }

    pub async fn when_app_writable(&self, write: impl Fn(&TcpStream) -> io::Result<usize>) -> io::Result<usize> {
        poll_fn(|cx| poll_io(&self.app.borrow(), cx, Interest::WRITABLE, &write)).await
    }

    pub async fn when_broker_readable(&self, read: impl Fn(&TcpStream) -> io::Result<usize>) -> io::Result<usize> {
        poll_fn(|cx| poll_io(&self.broker_tcp(), cx, Interest::READABLE, &read)).await
    }

    pub fn note_unanswered(&self, id: i32) {
        let (lowest, highest) = self.unanswered.get().unwrap_or((id, id));
        self.unanswered.set(Some((lowest.min(id), highest.max(id))));
    }

    pub fn has_unanswered(&self) -> bool {
        self.unanswered.get().is_some()
    }

    pub fn may_be_unanswered(&self, id: i32) -> bool {
        self.unanswered.get().is_some_and(|(lowest, highest)| (lowest..=highest).contains(&id))
    }

    /// Returns once the broker has read every request. With `acks=0`, only its hanging up in turn shows that.
    pub async fn deliver_unanswered(&self) {
        if self.unanswered.take().is_some() {
            let (mut writer, mut reader, mut nowhere) = (self.broker(), self.broker(), sink());
            let _ = tokio::join!(writer.shutdown(), copy(&mut reader, &mut nowhere));
        }
    }

    pub fn replace_broker(&self, broker: Stream) -> io::Result<()> {
        self.broker.replace(broker);
        self.resize()
    }

    pub fn close_cleanly(&self) -> io::Result<()> {
        SockRef::from(&*self.app.borrow()).set_linger(None)
    }
}

fn set_buffers(socket: &TcpStream, receive: usize, send: usize) -> io::Result<()> {
    SockRef::from(socket).set_recv_buffer_size(option(receive))?;
    SockRef::from(socket).set_send_buffer_size(option(send))?;
    // Most kernels keep the window to the buffer that the socket began with. A sandbox may lack this option.
    #[cfg(target_os = "linux")]
    nix::sys::socket::setsockopt(socket, window::Clamp, &receive).ok();
    Ok(())
}

#[cfg(target_os = "linux")]
mod window {
    use nix::{libc, setsockopt_impl, sockopt_impl};

    sockopt_impl!(Clamp, SetOnly, libc::IPPROTO_TCP, libc::TCP_WINDOW_CLAMP, usize);
}

fn poll_io(
    socket: &TcpStream,
    cx: &mut Context,
    interest: Interest,
    call: impl Fn(&TcpStream) -> io::Result<usize>,
) -> Poll<io::Result<usize>> {
    loop {
        ready!(if interest.is_readable() { socket.poll_read_ready(cx) } else { socket.poll_write_ready(cx) })?;
        match socket.try_io(interest, || call(socket)) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
            outcome => return Poll::Ready(outcome),
        }
    }
}

/// A stream that is borrowed only while it is polled.
pub struct Shared<'a, S>(&'a RefCell<S>);

impl<S: AsyncRead + Unpin> AsyncRead for Shared<'_, S> {
    fn poll_read(self: Pin<&mut Self>, cx: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        Pin::new(&mut *self.0.borrow_mut()).poll_read(cx, buffer)
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Shared<'_, S> {
    fn poll_write(self: Pin<&mut Self>, cx: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut *self.0.borrow_mut()).poll_write(cx, bytes)
    }

    fn poll_flush(self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut *self.0.borrow_mut()).poll_flush(cx)
    }

    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut *self.0.borrow_mut()).poll_shutdown(cx)
    }
}
