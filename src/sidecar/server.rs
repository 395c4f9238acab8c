//! The server on which a gate or a relay answers the kubelet and the operator. It also keeps the hold.
//!
//! It never blocks, and has no thread or runtime of its own, so that the gate stays small. Its owner waits until one of
//! [`Server::sockets`] is readable or [`Server::deadline`] has come, and then calls [`Server::serve`].
//!
//! Anything in the cluster may connect. Each kind of open connection has a limit, at which the oldest of that kind is
//! closed. That bounds the memory, and never turns a new caller away.

use std::{
    collections::VecDeque,
    io::{self, ErrorKind, Read, Write},
    mem,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, TcpStream},
    os::fd::{AsFd, BorrowedFd},
    time::{Duration, Instant},
};

use nix::sys::socket::{setsockopt, sockopt::SndBuf};

use super::launch::POD_HOST;
use super::protocol::{self, Closed, FIRST_HOLD_WAIT, HOLD_LEASE, OwnHook, Request, SIGNATURE_HEADER, Steer};
use super::report::Report;

const MOST_UNREAD: usize = 128;
/// A pod has one for each container.
const MOST_HOOKS: usize = 64;
/// Each leader that has died leaves one behind.
const MOST_AWAITING_CLOSED: usize = 16;
/// A request is read before so many newer connections have come that it would be closed.
const MOST_ACCEPTED_AT_ONCE: usize = 32;
const LONGEST_REQUEST: usize = 8192;
/// A new socket's send buffer takes at least this much.
const SHORT_REPLY: usize = 8192;
/// After `accept` has failed, as it does when the process has no file descriptor left.
const ACCEPT_BACKOFF: Duration = Duration::from_millis(10);
/// A kubelet that gives up on a hook sends SIGTERM to the app and to the sidecar within this time.
const HOOK_ABANDONED: Duration = Duration::from_secs(2);

const OK: &str = "200 OK";
const UNAVAILABLE: &str = "503 Service Unavailable";

/// What the gate and the relay each do in their own way. An error ends the program.
pub trait Sidecar {
    fn is_ready(&self) -> bool;
    fn has_go(&self) -> bool;
    fn go(&self) -> io::Result<()>;
    fn stop(&self) -> io::Result<()>;
    /// Returns whether it has done as it was asked.
    fn steer(&self, _request: Steer, _body: &[u8]) -> bool {
        false
    }
    /// The server fills in the versions.
    fn report(&self) -> Report;
}

#[derive(Clone)]
pub struct Settings {
    pub port: u16,
    pub pod_uid: String,
    pub ticket_hash: String,
    /// In base64. Without it, no signature is good.
    pub public_key: Option<String>,
    pub longest_hold: Duration,
    pub own_hook_url: Option<String>,
}

pub struct Server {
    settings: Settings,
    listener: TcpListener,
    accept_again: Option<Instant>,
    /// Connections whose request has not come in full, with as much of it as has.
    unread: VecDeque<(TcpStream, Vec<u8>)>,
    hooks: VecDeque<Hook>,
    awaiting_closed: VecDeque<TcpStream>,
    hold: Hold,
    stopping_since: Option<Instant>,
    hook_abandoned: Option<Instant>,
}

/// A container's `preStop` hook that waits for its answer.
struct Hook {
    stream: TcpStream,
    own: OwnHook,
    began: Instant,
    /// The container's own sleep counts from then.
    hold_ended: Option<Instant>,
}

/// What the operator last said about the hold.
#[derive(Clone, Copy)]
enum Hold {
    NotAsked,
    Until(Instant),
    Released,
}

impl Hold {
    fn renewed(self, now: Instant) -> Self {
        match self {
            Self::Released => Self::Released,
            Self::NotAsked | Self::Until(_) => Self::Until(now + HOLD_LEASE),
        }
    }

    /// When it ends for a hook, unless the operator says more.
    fn end(self, hook_began: Instant, longest: Duration) -> Instant {
        match self {
            Self::NotAsked => hook_began + FIRST_HOLD_WAIT,
            Self::Until(end) => end.min(hook_began + longest),
            Self::Released => hook_began,
        }
    }
}

impl Server {
    /// Listens on every address of the pod.
    pub fn listen(settings: Settings) -> io::Result<Self> {
        let port = settings.port;
        let addresses: [SocketAddr; 2] = [(Ipv6Addr::UNSPECIFIED, port).into(), (Ipv4Addr::UNSPECIFIED, port).into()];
        let listener = TcpListener::bind(&addresses[..])
            .map_err(|error| io::Error::other(format!("cannot listen on port {port}: {error}")))?;
        listener.set_nonblocking(true)?;
        Ok(Self {
            settings,
            listener,
            accept_again: None,
            unread: VecDeque::new(),
            hooks: VecDeque::new(),
            awaiting_closed: VecDeque::new(),
            hold: Hold::NotAsked,
            stopping_since: None,
            hook_abandoned: None,
        })
    }

    pub fn sockets(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        let unread = self.unread.iter().map(|(stream, _)| stream);
        let streams = unread.chain(self.hooks.iter().map(|hook| &hook.stream)).chain(&self.awaiting_closed);
        streams.map(AsFd::as_fd).chain(self.accept_again.is_none().then(|| self.listener.as_fd()))
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.hooks.iter().map(|hook| self.deadline_of(hook)).chain(self.accept_again).min()
    }

    /// Does all that can be done without waiting.
    pub fn serve(&mut self, sidecar: &impl Sidecar, now: Instant) -> io::Result<()> {
        self.accept(now);
        for (mut stream, mut read) in mem::take(&mut self.unread) {
            if !read_more(&mut stream, &mut read) {
                continue;
            }
            let blank_line = read.windows(4).position(|bytes| bytes == b"\r\n\r\n");
            match blank_line.map(|at| (String::from_utf8_lossy(&read[..at]), &read[at + 4..])) {
                Some((head, body)) if body.len() >= self.body_length(&head) => {
                    self.answer(stream, &head, body, sidecar, now)?;
                }
                None if read.len() >= LONGEST_REQUEST => {}
                _ => drop(push_within(&mut self.unread, (stream, read), MOST_UNREAD)),
            }
        }
        self.answer_hooks(now);
        self.awaiting_closed.retain_mut(|stream| read_more(stream, &mut Vec::new()));
        Ok(())
    }

    pub fn is_closed_awaited(&self) -> bool {
        !self.awaiting_closed.is_empty()
    }

    pub fn owes_answers(&self) -> bool {
        self.is_closed_awaited() || !self.hooks.is_empty()
    }

    /// Answers every [`Request::AwaitClosed`] with the proof, or with the reason why there will be none.
    pub fn answer_closed(&mut self, proof: Result<Closed, &str>) {
        for stream in self.awaiting_closed.drain(..) {
            match proof {
                Ok(closed) => reply(stream, OK, &closed.write(&self.settings.pod_uid)),
                Err(why) => reply(stream, "500 Internal Server Error", why),
            }
        }
    }

    /// How long the pod has been stopping. `None` also while the app is in its hook, or the kubelet has only just given
    /// up on that, since the app has then had no time to exit.
    pub fn stopping_for(&self, now: Instant) -> Option<Duration> {
        if !self.hooks.is_empty() || self.hook_abandoned.is_some_and(|at| now < at + HOOK_ABANDONED) {
            return None;
        }
        Some(now.duration_since(self.stopping_since?))
    }

    fn accept(&mut self, now: Instant) {
        self.accept_again = None;
        for _ in 0..MOST_ACCEPTED_AT_ONCE {
            match self.listener.accept().and_then(|(stream, _)| stream.set_nonblocking(true).map(|()| stream)) {
                Ok(stream) => self.unread.push_back((stream, Vec::new())),
                Err(error) => {
                    self.accept_again = (error.kind() != ErrorKind::WouldBlock).then(|| now + ACCEPT_BACKOFF);
                    return;
                }
            }
        }
    }

    /// Only the operator can make the server wait for a body, and so hold memory for it.
    fn body_length(&self, head: &str) -> usize {
        match Request::parse(path_in(head), &self.settings.ticket_hash) {
            Some(Request::Steer(Steer::Place { length, .. })) if self.is_signed(head, path_in(head)) => length,
            _ => 0,
        }
    }

    fn answer(
        &mut self,
        stream: TcpStream,
        head: &str,
        body: &[u8],
        sidecar: &impl Sidecar,
        now: Instant,
    ) -> io::Result<()> {
        let path = path_in(head);
        let Some(request) = Request::parse(path, &self.settings.ticket_hash) else {
            reply(stream, "404 Not Found", "");
            return Ok(());
        };
        let is_signed = !request.is_open_to_all() && self.is_signed(head, path);
        if !(request.is_open_to_all() || is_signed || is_from_own_pod(&stream)) {
            reply(stream, "403 Forbidden", "only the operator and the pod itself may ask this\n");
            return Ok(());
        }
        let stops = request == Request::Stop || (is_signed && request.is_for_a_deleted_pod());
        if stops && self.stopping_since.is_none() {
            self.stopping_since = Some(now);
            sidecar.stop()?;
        }
        match request {
            Request::Readiness if sidecar.is_ready() => reply(stream, OK, ""),
            Request::Readiness => reply(stream, UNAVAILABLE, "no consumer of the group waits for go\n"),
            Request::Hook(own) => {
                // An app that never got go has no work to be kept at.
                let hook = Hook { stream, own, began: now, hold_ended: (!sidecar.has_go()).then_some(now) };
                if let Some(oldest) = push_within(&mut self.hooks, hook, MOST_HOOKS) {
                    reply(oldest.stream, UNAVAILABLE, "");
                }
            }
            Request::AwaitClosed => drop(push_within(&mut self.awaiting_closed, stream, MOST_AWAITING_CLOSED)),
            Request::Go { .. } => {
                sidecar.go()?;
                self.send_report(stream, if sidecar.has_go() { OK } else { UNAVAILABLE }, sidecar);
            }
            Request::Hold => {
                self.hold = self.hold.renewed(now);
                self.send_report(stream, OK, sidecar);
            }
            Request::Release => {
                self.hold = Hold::Released;
                self.send_report(stream, OK, sidecar);
            }
            Request::Steer(_) if !is_signed => reply(stream, "403 Forbidden", "only the operator may ask this\n"),
            Request::Steer(steer) => {
                let is_intact = !matches!(&steer, Steer::Place { digest, .. } if *digest != protocol::hash(body));
                let status = if is_intact && sidecar.steer(steer, body) { OK } else { "400 Bad Request" };
                self.send_report(stream, status, sidecar);
            }
            Request::Stop | Request::Report => self.send_report(stream, OK, sidecar),
        }
        Ok(())
    }

    fn is_signed(&self, head: &str, path: &str) -> bool {
        let Settings { public_key: Some(key), pod_uid, .. } = &self.settings else { return false };
        let mut headers = head.lines().skip(1).filter_map(|line| line.split_once(':'));
        let header = headers.find(|(name, _)| name.eq_ignore_ascii_case(SIGNATURE_HEADER));
        header.is_some_and(|(_, value)| protocol::is_signed(value, key, pod_uid, path))
    }

    fn send_report(&self, stream: TcpStream, status: &str, sidecar: &impl Sidecar) {
        let own = sidecar.report();
        let report = Report {
            protocol: protocol::VERSION,
            version: env!("CARGO_PKG_VERSION").into(),
            stopping: own.stopping || self.stopping_since.is_some(),
            ..own
        };
        let json = serde_json::to_string(&report).unwrap_or_default();
        send(stream, status, "Content-Type: application/json", &json);
    }

    fn deadline_of(&self, hook: &Hook) -> Instant {
        match (hook.hold_ended, hook.own) {
            (None, _) => self.hold.end(hook.began, self.settings.longest_hold),
            (Some(ended), OwnHook::Sleep { seconds }) => ended + Duration::from_secs(seconds),
            (Some(ended), OwnHook::HttpGet) => ended,
        }
    }

    fn answer_hooks(&mut self, now: Instant) {
        for mut hook in mem::take(&mut self.hooks) {
            if now >= self.deadline_of(&hook) {
                hook.hold_ended.get_or_insert(now);
            }
            if !read_more(&mut hook.stream, &mut Vec::new()) {
                self.hook_abandoned = Some(now);
            } else if now < self.deadline_of(&hook) {
                self.hooks.push_back(hook);
            } else if let (OwnHook::HttpGet, Some(url)) = (hook.own, &self.settings.own_hook_url)
                && let Ok(called) = hook.stream.local_addr()
            {
                let location = format!("Location: {}", with_host(url, called.ip()));
                send(hook.stream, "307 Temporary Redirect", &location, "");
            } else {
                reply(hook.stream, OK, "");
            }
        }
    }
}

fn path_in(head: &str) -> &str {
    head.split([' ', '?']).nth(1).unwrap_or_default()
}

/// Returns the oldest item if the queue has grown too long for it.
fn push_within<T>(queue: &mut VecDeque<T>, item: T, most: usize) -> Option<T> {
    queue.push_back(item);
    if queue.len() > most { queue.pop_front() } else { None }
}

/// Appends what has arrived. Returns false if the caller has hung up.
fn read_more(stream: &mut TcpStream, read: &mut Vec<u8>) -> bool {
    let mut buffer = [0; 4096];
    match stream.read(&mut buffer) {
        Ok(length) => {
            read.extend(&buffer[..length]);
            length > 0
        }
        Err(error) => matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted),
    }
}

/// Not every loopback address will do: Istio's proxy passes other pods' calls on from 127.0.0.6.
fn is_from_own_pod(stream: &TcpStream) -> bool {
    let localhost = [IpAddr::from(Ipv4Addr::LOCALHOST), Ipv6Addr::LOCALHOST.into()];
    let ends = [stream.local_addr(), stream.peer_addr()];
    ends.into_iter().all(|end| end.is_ok_and(|end| localhost.contains(&end.ip().to_canonical())))
}

/// The kubelet follows a redirect only to the host that it called.
fn with_host(url: &str, called: IpAddr) -> String {
    let host = match called.to_canonical() {
        IpAddr::V4(address) => address.to_string(),
        IpAddr::V6(address) => format!("[{address}]"),
    };
    url.replacen(POD_HOST, &host, 1)
}

fn reply(stream: TcpStream, status: &str, text: &str) {
    send(stream, status, "Content-Type: text/plain", text);
}

/// The whole reply goes into the socket's buffer, so a slow reader holds nothing up. A failure is the caller's to notice.
fn send(mut stream: TcpStream, status: &str, header: &str, body: &str) {
    let length = body.len();
    let reply = format!("HTTP/1.1 {status}\r\n{header}\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n{body}");
    if reply.len() > SHORT_REPLY {
        let _ = setsockopt(&stream, SndBuf, &(2 * reply.len()));
    }
    let _ = stream.write_all(reply.as_bytes());
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hold_ends_unless_it_is_renewed_and_never_outlasts_its_share_of_the_grace_period() {
        let began = Instant::now();
        let at = |seconds| began + Duration::from_secs(seconds);
        let end = |hold: Hold, longest| hold.end(began, Duration::from_secs(longest));
        assert_eq!(end(Hold::NotAsked, 60), at(2));
        assert_eq!(end(Hold::NotAsked.renewed(at(1)), 60), at(11));
        assert_eq!(end(Hold::NotAsked.renewed(at(55)), 60), at(60));
        assert_eq!(end(Hold::NotAsked.renewed(at(295)), 300), at(300));
        assert_eq!(end(Hold::Released.renewed(at(0)), 60), at(0));
    }

    #[test]
    fn the_kubelet_is_sent_to_the_address_that_it_called() {
        let location = |called: &str| with_host("https://pod:8443/pod", called.parse().unwrap());
        assert_eq!(location("::ffff:10.0.0.7"), "https://10.0.0.7:8443/pod");
        assert_eq!(location("fd00::7"), "https://[fd00::7]:8443/pod");
    }
}
