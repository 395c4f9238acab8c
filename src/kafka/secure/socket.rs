//! DNS, TCP and TLS, to a broker.

use std::{io, net::SocketAddr, time::Duration};

use rustls::pki_types::ServerName;
use socket2::{SockRef, TcpKeepalive};
use tokio::{
    net::{TcpSocket, TcpStream, lookup_host},
    time::timeout,
};
use tokio_rustls::{TlsConnector, client::TlsStream};
use tokio_util::either::Either;

use super::tls;
use crate::kafka::{
    address::Address,
    error::{Error, Kind},
    race::first_success,
};

/// For each step of opening: a DNS lookup, TCP, TLS, ApiVersions and each message of SASL.
pub const OPENING_DEADLINE: Duration = Duration::from_secs(5);

/// Load balancers and NAT gateways drop an idle connection in silence, Azure's after 240 s.
const KEEPALIVE: TcpKeepalive =
    TcpKeepalive::new().with_time(Duration::from_secs(30)).with_interval(Duration::from_secs(10));

pub type Stream = Either<TcpStream, Box<TlsStream<TcpStream>>>;

/// `peer` names the other side in errors.
pub async fn open(
    peer: &str,
    address: &Address,
    namespace: Option<&str>,
    connector: Option<&TlsConnector>,
    receive_buffer: Option<u32>,
) -> Result<Stream, Error> {
    let stream = connect(peer, resolve(peer, address, namespace).await?, receive_buffer).await?;
    let Some(connector) = connector else { return Ok(Either::Left(stream)) };
    let failure = |kind, cause: &str| Error::of(kind, peer, "TLS", cause);
    let name = ServerName::try_from(address.host().to_owned());
    let name = name.map_err(|_| failure(Kind::TlsFailed, "no certificate can hold this host name"))?;
    match timeout(OPENING_DEADLINE, connector.connect(name, stream)).await {
        Ok(Ok(stream)) => Ok(Either::Right(Box::new(stream))),
        Ok(Err(error)) => Err(match tls::explain(&error) {
            Some(cause) => failure(Kind::TlsFailed, &cause),
            None => failure(
                Kind::BrokerUnreachable,
                "the connection was closed; it is restarting, or the port does not speak TLS",
            ),
        }),
        Err(_) => {
            Err(failure(Kind::BrokerTimedOut, "no answer in time; it is stalled, or the port does not speak TLS"))
        }
    }
}

pub async fn resolve(peer: &str, address: &Address, namespace: Option<&str>) -> Result<Vec<SocketAddr>, Error> {
    let names = address.names(namespace);
    for name in &names {
        match timeout(OPENING_DEADLINE, lookup_host((name.as_str(), address.port))).await {
            Ok(Ok(found)) => return Ok(found.collect()),
            Ok(Err(_)) => {}
            // The name may well exist, and the next one could be another namespace's cluster.
            Err(_) => {
                let cause = format!("no answer for {name} in time; the DNS server may be down");
                return Err(Error::of(Kind::BrokerTimedOut, peer, "DNS", cause));
            }
        }
    }
    let cause = format!("no address for {}; check the name, and advertised.listeners", names.join(" or "));
    Err(Error::of(Kind::BrokerUnreachable, peer, "DNS", cause))
}

async fn connect(peer: &str, sockets: Vec<SocketAddr>, receive_buffer: Option<u32>) -> Result<TcpStream, Error> {
    let attempt = |address: SocketAddr| async move {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        if let Some(size) = receive_buffer {
            socket.set_recv_buffer_size(size)?;
        }
        SockRef::from(&socket).set_tcp_keepalive(&KEEPALIVE)?;
        let stream = timeout(OPENING_DEADLINE, socket.connect(address)).await??;
        stream.set_nodelay(true)?;
        io::Result::Ok(stream)
    };
    first_success(sockets.into_iter().map(attempt).collect()).await.map_err(|failures| {
        // Addresses come in any order, and the text must not change with it.
        let (kind, cause) = match failures.iter().map(io::Error::kind).min().unwrap_or(io::ErrorKind::NotFound) {
            io::ErrorKind::ConnectionRefused => {
                (Kind::BrokerUnreachable, "connection refused; it is down or the port is wrong".to_owned())
            }
            io::ErrorKind::TimedOut => {
                (Kind::BrokerTimedOut, "no answer in time; the host is down or a firewall drops packets".to_owned())
            }
            other => (Kind::BrokerUnreachable, format!("cannot connect ({other}); check the address and the network")),
        };
        Error::of(kind, peer, "TCP", cause)
    })
}
