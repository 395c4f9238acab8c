//! The two ends of a connection through the relay.

use std::{
    io::{ErrorKind, Read, Write},
    net::{TcpListener, TcpStream},
    path::Path,
    sync::{Arc, Mutex, mpsc},
    thread,
    time::{Duration, Instant},
};

use bytes::Bytes;
use kafka_protocol::{
    messages::*,
    protocol::{Decodable, Encodable, HeaderVersion, Request},
};

use crate::{
    messages::{GROUP, text},
    process::Relay,
};

const DEADLINE: Duration = Duration::from_secs(60);
pub const CORRELATION_ID: i32 = 77;

pub fn eventually(what: &str, mut check: impl FnMut() -> bool) {
    let began = Instant::now();
    while !check() {
        assert!(began.elapsed() < DEADLINE, "it never came about that {what}");
        thread::sleep(Duration::from_millis(5));
    }
}

pub fn request<R: Request>(request: &R, version: i16) -> Vec<u8> {
    let header = RequestHeader::default().with_request_api_key(R::KEY).with_request_api_version(version);
    let mut frame = Vec::new();
    let header = header.with_correlation_id(CORRELATION_ID).with_client_id(Some(text("app")));
    header.encode(&mut frame, R::header_version(version)).unwrap();
    request.encode(&mut frame, version).unwrap();
    frame
}

pub fn reply<R: Encodable + HeaderVersion>(reply: &R, version: i16, correlation_id: i32) -> Vec<u8> {
    let mut frame = Vec::new();
    ResponseHeader::default()
        .with_correlation_id(correlation_id)
        .encode(&mut frame, R::header_version(version))
        .unwrap();
    reply.encode(&mut frame, version).unwrap();
    frame
}

pub fn framed(frame: &[u8]) -> Vec<u8> {
    [&(frame.len() as u32).to_be_bytes(), frame].concat()
}

fn read_frame(mut stream: &TcpStream) -> Option<Vec<u8>> {
    let mut length = [0; 4];
    stream.read_exact(&mut length).ok()?;
    let mut frame = vec![0; u32::from_be_bytes(length) as usize];
    stream.read_exact(&mut frame).ok().map(|()| frame)
}

fn whole<T: Decodable>(mut rest: Bytes, version: i16) -> T {
    let message = T::decode(&mut rest, version).unwrap();
    assert!(rest.is_empty(), "{} bytes are left over in version {version}", rest.len());
    message
}

/// What the broker says when the relay itself asks.
pub struct Facts {
    pub newest_join: i16,
    pub classic_members: Vec<describe_groups_response::DescribedGroupMember>,
    pub consumer_members: Vec<consumer_group_describe_response::Member>,
}

impl Facts {
    fn answer(&self, frame: &[u8]) -> Option<Vec<u8>> {
        let header =
            RequestHeader::decode(&mut &frame[..], 1).ok().filter(|it| it.client_id == Some(text("evenkeel-relay")))?;
        let (version, id) = (header.request_api_version, header.correlation_id);
        let offer =
            |(key, newest)| api_versions_response::ApiVersion::default().with_api_key(key).with_max_version(newest);
        Some(match header.request_api_key {
            18 => reply(
                &ApiVersionsResponse::default().with_api_keys([(11, self.newest_join), (15, 5)].map(offer).into()),
                version,
                id,
            ),
            15 => {
                let group =
                    describe_groups_response::DescribedGroup::default().with_members(self.classic_members.clone());
                reply(&DescribeGroupsResponse::default().with_groups(vec![group]), version, id)
            }
            69 => {
                let group = consumer_group_describe_response::DescribedGroup::default()
                    .with_members(self.consumer_members.clone());
                reply(&ConsumerGroupDescribeResponse::default().with_groups(vec![group]), version, id)
            }
            _ => return None,
        })
    }
}

pub struct Broker {
    listener: TcpListener,
    pub facts: Arc<Mutex<Facts>>,
}

impl Broker {
    pub fn start() -> Self {
        let facts = Facts { newest_join: 9, classic_members: Vec::new(), consumer_members: Vec::new() };
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        Self { listener, facts: Arc::new(facts.into()) }
    }

    pub fn port(&self) -> u16 {
        self.listener.local_addr().unwrap().port()
    }

    pub fn accept(&self) -> TcpStream {
        let mut accepted = None;
        eventually("the relay connects", || {
            accepted = self.listener.accept().ok();
            accepted.is_some()
        });
        accepted.unwrap().0
    }

    /// Connects to a port of the relay, which must lead here.
    pub fn link(&self, port: u16) -> Link {
        let app = TcpStream::connect(("127.0.0.1", port)).unwrap();
        let (broker, (sender, requests), facts) = (self.accept(), mpsc::channel(), self.facts.clone());
        app.set_read_timeout(Some(DEADLINE)).unwrap();
        [&app, &broker].into_iter().for_each(|stream| stream.set_nodelay(true).unwrap());
        let mut stream = broker.try_clone().unwrap();
        thread::spawn(move || {
            while let Some(frame) = read_frame(&stream) {
                match facts.lock().unwrap().answer(&frame) {
                    Some(answer) => drop(stream.write_all(&framed(&answer))),
                    None => drop(sender.send(frame)),
                }
            }
        });
        Link { app, broker, requests }
    }
}

pub struct Pod {
    pub relay: Relay,
    pub broker: Broker,
}

impl Pod {
    pub fn waiting(variables: &[(&str, &str)]) -> Self {
        let broker = Broker::start();
        let relay = Relay::start(
            Path::new(env!("CARGO_TARGET_TMPDIR")),
            &format!("127.0.0.1:{}", broker.port()),
            GROUP,
            variables,
        );
        Self { relay, broker }
    }

    pub fn serving() -> Self {
        Self::waiting(&[("RELAY_GO_FILE", "")])
    }

    pub fn link(&self) -> Link {
        self.broker.link(self.relay.port)
    }

    pub fn restart_relay(&mut self) {
        self.relay.kill();
        self.relay.resume();
    }
}

pub struct Link {
    pub app: TcpStream,
    pub broker: TcpStream,
    requests: mpsc::Receiver<Vec<u8>>,
}

/// A request as the broker got it.
pub struct Seen<R> {
    pub header: RequestHeader,
    pub version: i16,
    pub request: R,
}

impl Link {
    pub fn send_frame(&self, frame: &[u8]) {
        (&self.app).write_all(&framed(frame)).unwrap();
    }

    pub fn reply_frame(&self, frame: &[u8]) {
        (&self.broker).write_all(&framed(frame)).unwrap();
    }

    /// `None` once the relay has hung up.
    pub fn frame_at_broker(&self) -> Option<Vec<u8>> {
        self.requests
            .recv_timeout(DEADLINE)
            .inspect_err(|it| assert_eq!(*it, mpsc::RecvTimeoutError::Disconnected))
            .ok()
    }

    pub fn frame_at_app(&self) -> Option<Vec<u8>> {
        read_frame(&self.app)
    }

    pub fn assert_app_is_reset(&self) {
        assert_eq!((&self.app).read(&mut [0]).map_err(|error| error.kind()), Err(ErrorKind::ConnectionReset));
    }

    pub fn send<R: Request>(&self, message: &R, version: i16) {
        self.send_frame(&request(message, version));
    }

    pub fn at_broker<R: Request>(&self) -> Seen<R> {
        let mut frame = Bytes::from(self.frame_at_broker().unwrap());
        let version = i16::from_be_bytes([frame[2], frame[3]]);
        let header = RequestHeader::decode(&mut frame, R::header_version(version)).unwrap();
        assert_eq!(header.request_api_key, R::KEY);
        Seen { header, version, request: whole(frame, version) }
    }

    pub fn reply<R: Request>(&self, seen: &Seen<R>, message: &R::Response) {
        self.reply_frame(&reply(message, seen.version, seen.header.correlation_id));
    }

    pub fn at_app<R: Decodable + HeaderVersion>(&self, version: i16) -> R {
        let mut frame = Bytes::from(self.frame_at_app().unwrap());
        assert_eq!(
            ResponseHeader::decode(&mut frame, R::header_version(version)).unwrap().correlation_id,
            CORRELATION_ID
        );
        whole(frame, version)
    }

    /// A request that reaches the broker, which replies in whichever version it got.
    pub fn exchange<R: Request>(&self, message: &R, version: i16, answer: &R::Response) -> (Seen<R>, R::Response) {
        self.send(message, version);
        let seen = self.at_broker();
        // A large reply does not fit the sockets' buffers.
        let (frame, mut broker) = (framed(&reply(answer, seen.version, seen.header.correlation_id)), &self.broker);
        thread::scope(|scope| {
            scope.spawn(move || broker.write_all(&frame).unwrap());
            (seen, self.at_app(version))
        })
    }

    /// A request that the relay answers itself.
    pub fn ask<R: Request>(&self, message: &R, version: i16) -> R::Response {
        self.send(message, version);
        let answer = self.at_app(version);
        self.assert_broker_saw_nothing();
        answer
    }

    /// The next that it gets is a request that is sent now.
    pub fn assert_broker_saw_nothing(&self) {
        self.exchange(&ListGroupsRequest::default(), 0, &ListGroupsResponse::default());
    }
}
