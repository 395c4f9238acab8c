//! The gate's port. The kubelet's probe and the app's `preStop` hook are HTTP because a command costs the node more than the gate
//! does, and a service mesh's proxy accepts any TCP connection.

use std::{
    collections::VecDeque,
    io::{self, ErrorKind, Read, Write},
    iter,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, TcpStream},
    os::fd::AsFd,
};

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

use crate::gate_contract::SIGNATURE_HEADER;

/// Connections that have not spoken yet. One more closes the oldest, so they bound the memory and never lock a caller out.
const MOST_SILENT: usize = 128;

pub fn listen(port: u16) -> io::Result<TcpListener> {
    let addresses: [SocketAddr; 2] = [(Ipv6Addr::UNSPECIFIED, port).into(), (Ipv4Addr::UNSPECIFIED, port).into()];
    let listener = TcpListener::bind(&addresses[..])
        .map_err(|error| io::Error::other(format!("cannot listen on port {port}: {error}")))?;
    listener.set_nonblocking(true)?;
    Ok(listener)
}

pub struct Request {
    pub path: String,
    pub signature: Option<String>,
    /// The address at which it reached us.
    pub called: IpAddr,
    pub caller: IpAddr,
    stream: TcpStream,
}

impl Request {
    fn read(mut stream: TcpStream) -> Option<Self> {
        stream.set_nonblocking(true).ok()?;
        let mut head = [0; 4096];
        let length = stream.read(&mut head).ok()?;
        let head = String::from_utf8_lossy(&head[..length]);
        let mut headers = head.lines().skip(1).filter_map(|line| line.split_once(':'));
        let signature = headers.find(|(name, _)| name.eq_ignore_ascii_case(SIGNATURE_HEADER)).map(|it| it.1.into());
        let (called, caller) = (stream.local_addr().ok()?.ip(), stream.peer_addr().ok()?.ip());
        Some(Self { path: head.split(' ').nth(1)?.into(), signature, called, caller, stream })
    }

    /// Whatever more the caller has sent is thrown away.
    pub fn has_hung_up(&mut self) -> bool {
        match self.stream.read(&mut [0; 4096]) {
            Ok(length) => length == 0,
            Err(error) => !matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted),
        }
    }

    pub fn refuse(self) {
        self.send("403 Forbidden", "");
    }

    pub fn reply(self, ok: bool) {
        self.send(if ok { "200 OK" } else { "503 Service Unavailable" }, "");
    }

    pub fn say(self, body: &str) {
        self.send("200 OK", body);
    }

    pub fn redirect(self, location: &str) {
        self.send(&format!("307 Temporary Redirect\r\nLocation: {location}"), "");
    }

    fn send(mut self, head: &str, body: &str) {
        let _ = self
            .stream
            .write_all(format!("HTTP/1.0 {head}\r\nContent-Length: {}\r\n\r\n{body}", body.len()).as_bytes());
    }
}

/// Each connection's request, as soon as it has come.
pub fn requests(listener: &TcpListener) -> impl Iterator<Item = Request> {
    let mut silent = VecDeque::<TcpStream>::new();
    let next_to_speak = move || {
        let sockets = silent.iter().map(AsFd::as_fd).chain([listener.as_fd()]);
        let mut polled: Vec<_> = sockets.map(|socket| PollFd::new(socket, PollFlags::POLLIN)).collect();
        poll(&mut polled, PollTimeout::NONE).ok()?;
        let ready = polled.iter().position(|socket| socket.any() != Some(false))?;
        if ready < silent.len() {
            return silent.remove(ready);
        }
        silent.push_back(listener.accept().ok()?.0);
        if silent.len() > MOST_SILENT {
            silent.pop_front();
        }
        None
    };
    iter::repeat_with(next_to_speak).flatten().filter_map(Request::read)
}
