//! One socket to one broker, carrying one request at a time.

use std::{io, net::SocketAddr, time::Duration};

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpStream, lookup_host},
    time::timeout,
};

use super::{
    address::Address,
    error::{Error, Kind},
    messages::{
        Api, Request,
        cluster::{ApiVersions, MAX_BROKERS, Versions},
        decode_frame, encode_frame,
    },
    race::first_success,
    wire::{Fault, MAX_ENTRIES},
};

/// For each step of opening: a DNS lookup, TCP and ApiVersions.
const OPENING_DEADLINE: Duration = Duration::from_secs(5);
pub const REQUEST_DEADLINE: Duration = Duration::from_secs(10);
const MAX_REPLY_MIB: u32 = 64;

pub struct Connection {
    address: Address,
    stream: TcpStream,
    versions: Versions,
    correlation_id: i32,
}

impl Connection {
    pub async fn open(address: &Address, namespace: Option<&str>) -> Result<Self, Error> {
        let stream = connect(address, resolve(address, namespace).await?).await?;
        let fresh = Self { address: address.clone(), stream, versions: Versions::new(), correlation_id: 0 };
        let (opened, reply) = fresh.exchange(&ApiVersions, *ApiVersions::API.versions.end(), OPENING_DEADLINE).await?;
        let versions = reply.map_err(|code| Error::refused(address, &ApiVersions::API, code))?;
        Ok(Self { versions, ..opened })
    }

    /// The newest version that both sides speak.
    pub fn version(&self, api: &Api) -> Result<i16, Error> {
        let theirs = self.versions.get(&api.key);
        api.versions.clone().rfind(|version| theirs.is_some_and(|theirs| theirs.contains(version))).ok_or_else(|| {
            let cause = "the broker offers no version of it that Evenkeel speaks; Kafka 2.8 to 4.x is supported";
            Error::at(Kind::UnsupportedBroker, &self.address, api.name, cause)
        })
    }

    /// Hands the connection back only with a whole reply, so a failed or cancelled call cannot leave it out of step.
    pub async fn exchange<R: Request>(
        mut self,
        request: &R,
        version: i16,
        deadline: Duration,
    ) -> Result<(Self, R::Reply), Error> {
        self.correlation_id = self.correlation_id.wrapping_add(1);
        let frame = encode_frame(request, version, self.correlation_id);
        let reply = timeout(deadline, round_trip(&mut self.stream, &frame)).await.unwrap_or(Err(Failure::TimedOut));
        let decode =
            |reply: Vec<u8>| decode_frame(request, version, self.correlation_id, &reply).map_err(Failure::Reply);
        match reply.and_then(decode) {
            Ok(reply) => Ok((self, reply)),
            Err(failure) => Err(failure.explain(&self.address, &R::API)),
        }
    }
}

async fn resolve(address: &Address, namespace: Option<&str>) -> Result<Vec<SocketAddr>, Error> {
    let names = address.names(namespace);
    for name in &names {
        match timeout(OPENING_DEADLINE, lookup_host((name.as_str(), address.port))).await {
            Ok(Ok(found)) => return Ok(found.collect()),
            Ok(Err(_)) => {}
            // The name may well exist, and the next one could be another namespace's cluster.
            Err(_) => {
                let cause = format!("no answer for {name} in time; the DNS server may be down");
                return Err(Error::at(Kind::BrokerTimedOut, address, "DNS", cause));
            }
        }
    }
    let cause = format!("no address for {}; check the name, and advertised.listeners", names.join(" or "));
    Err(Error::at(Kind::BrokerUnreachable, address, "DNS", cause))
}

async fn connect(address: &Address, sockets: Vec<SocketAddr>) -> Result<TcpStream, Error> {
    let attempt = |socket| async move {
        let stream = timeout(OPENING_DEADLINE, TcpStream::connect(socket)).await??;
        stream.set_nodelay(true)?;
        io::Result::Ok(stream)
    };
    first_success(sockets.into_iter().map(attempt).collect()).await.map_err(|failures| {
        // Addresses come in any order, and the text must not change with it.
        let (kind, cause) = match failures.iter().map(io::Error::kind).min().unwrap_or(io::ErrorKind::NotFound) {
            io::ErrorKind::ConnectionRefused => {
                (Kind::BrokerUnreachable, "connection refused; the broker is down or the port is wrong".to_owned())
            }
            io::ErrorKind::TimedOut => {
                (Kind::BrokerTimedOut, "no answer in time; the host is down or a firewall drops packets".to_owned())
            }
            other => (Kind::BrokerUnreachable, format!("cannot connect ({other}); check the address and the network")),
        };
        Error::at(kind, address, "TCP", cause)
    })
}

enum Failure {
    Closed,
    TimedOut,
    Tls,
    Http,
    Reply(Fault),
}

async fn round_trip(stream: &mut TcpStream, frame: &[u8]) -> Result<Vec<u8>, Failure> {
    stream.write_all(frame).await.map_err(|_| Failure::Closed)?;
    let length = stream.read_u32().await.map_err(|_| Failure::Closed)?;
    if length > MAX_REPLY_MIB << 20 {
        return Err(match &length.to_be_bytes() {
            [0x15 | 0x16, 0x03, ..] => Failure::Tls,
            b"HTTP" => Failure::Http,
            _ => Failure::Reply(Fault::TooLarge),
        });
    }
    // The buffer grows as bytes arrive, not by the length that is claimed.
    let mut reply = Vec::new();
    match stream.take(length.into()).read_to_end(&mut reply).await {
        Ok(read) if read == length as usize => Ok(reply),
        _ => Err(Failure::Closed),
    }
}

impl Failure {
    fn explain(self, address: &Address, api: &Api) -> Error {
        let opening = api.key == ApiVersions::API.key;
        let error = |kind, cause: &str| Error::at(kind, address, api.name, cause);
        match self {
            Self::Closed if opening => error(
                Kind::BrokerUnreachable,
                "the connection was closed; the broker is restarting, or the port needs TLS, which is not supported",
            ),
            Self::Closed => error(
                Kind::BrokerUnreachable,
                "the connection was closed; the broker is restarting, or the port needs SASL, which is not supported",
            ),
            Self::TimedOut => error(Kind::BrokerTimedOut, "no reply in time; the broker is stalled or cut off"),
            Self::Tls => error(Kind::BadReply, "the port speaks TLS, and only plaintext is supported"),
            Self::Http => error(Kind::BadReply, "the port speaks HTTP, not Kafka's protocol"),
            Self::Reply(Fault::TooLarge) if !opening => error(
                Kind::TooLarge,
                &format!(
                    "the reply is past a limit: {MAX_REPLY_MIB} MiB, {MAX_ENTRIES} entries or {MAX_BROKERS} brokers"
                ),
            ),
            Self::Reply(_) => error(Kind::BadReply, "the reply is not in Kafka's protocol; check the port"),
        }
    }
}
