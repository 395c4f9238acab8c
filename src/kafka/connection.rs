//! One socket to one broker, carrying one request at a time.

use std::{io, time::Duration};

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    time::{Instant, timeout},
};

use super::{
    address::Address,
    budget::{Charge, over_budget},
    codec::{Api, Fault, MAX_ENTRIES},
    error::{Error, Kind},
    messages::{
        Request,
        cluster::{ApiVersions, MAX_BROKERS, Versions},
        decode_frame, encode_frame,
    },
    secure::{OPENING_DEADLINE, Stream, explain_tls},
};
use crate::group::names::SecurityProtocol;

pub const REQUEST_DEADLINE: Duration = Duration::from_secs(10);
const MAX_REPLY_MIB: u32 = 64;

pub struct Connection {
    address: Address,
    stream: Stream,
    protocol: SecurityProtocol,
    versions: Versions,
    correlation_id: i32,
    /// The broker hangs up on a request that comes after its SASL session has ended.
    pub renew_at: Option<Instant>,
    /// How long after its last reply the broker wants to hear nothing.
    pub throttle: Duration,
}

impl Connection {
    pub async fn open(address: &Address, stream: Stream, protocol: SecurityProtocol) -> Result<Self, Error> {
        let (versions, renew_at, throttle) = (Versions::new(), None, Duration::ZERO);
        let fresh =
            Self { address: address.clone(), stream, protocol, versions, correlation_id: 0, renew_at, throttle };
        let (opened, reply) = fresh.exchange(&ApiVersions, *ApiVersions::VERSIONS.end(), OPENING_DEADLINE).await?;
        let versions = reply.map_err(|code| Error::refused(address, ApiVersions::API, code))?;
        Ok(Self { versions, ..opened })
    }

    /// The newest version that both sides speak.
    pub fn version<R: Request>(&self) -> Result<i16, Error> {
        let theirs = self.versions.get(&(R::API as i16));
        R::VERSIONS.rev().find(|version| theirs.is_some_and(|theirs| theirs.contains(version))).ok_or_else(|| {
            let cause = "the broker offers no version of it that Evenkeel speaks; Kafka 2.8 to 4.x is supported";
            Error::at(Kind::UnsupportedBroker, &self.address, R::API.name(), cause)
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
        let decode = |(reply, _charge): (Vec<u8>, Charge)| {
            let entries = Charge::open();
            let decoded = decode_frame(request, version, self.correlation_id, &reply, &|it| entries.add(it).is_ok());
            decoded.inspect(|_| entries.keep()).map_err(Failure::Reply)
        };
        match reply.and_then(decode) {
            Ok((reply, throttle)) => Ok((Self { throttle, ..self }, reply)),
            Err(failure) => Err(failure.explain(&self.address, R::API, self.protocol)),
        }
    }
}

enum Failure {
    Closed,
    TimedOut,
    /// Under TLS 1.3, a refused client certificate shows only at the first read.
    Alert(String),
    Tls,
    Http,
    Reply(Fault),
}

async fn round_trip(stream: &mut Stream, frame: &[u8]) -> Result<(Vec<u8>, Charge), Failure> {
    let broken = |error: io::Error| explain_tls(&error).map_or(Failure::Closed, Failure::Alert);
    stream.write_all(frame).await.map_err(broken)?;
    stream.flush().await.map_err(broken)?;
    let length = stream.read_u32().await.map_err(broken)?;
    if length > MAX_REPLY_MIB << 20 {
        return Err(match &length.to_be_bytes() {
            [0x15 | 0x16, 0x03, ..] => Failure::Tls,
            b"HTTP" => Failure::Http,
            _ => Failure::Reply(Fault::TooLarge),
        });
    }
    let charge = Charge::open();
    charge.add(length as usize).map_err(|_| Failure::Reply(Fault::OverBudget))?;
    let mut reply = Vec::with_capacity(length as usize);
    match stream.take(length.into()).read_to_end(&mut reply).await {
        Ok(read) if read == length as usize => Ok((reply, charge)),
        _ => Err(Failure::Closed),
    }
}

impl Failure {
    fn explain(self, address: &Address, api: Api, protocol: SecurityProtocol) -> Error {
        let opening = api == Api::ApiVersions;
        let error = |kind, cause: &str| Error::at(kind, address, api.name(), cause);
        match self {
            Self::Closed => {
                let or_else = match (opening, protocol.has_tls(), protocol.has_sasl()) {
                    (true, false, _) => ", or the port needs TLS",
                    (true, true, _) => ", or it wants a client certificate that it trusts",
                    (false, _, false) => ", or the port needs SASL",
                    (false, _, true) => "",
                };
                error(Kind::BrokerUnreachable, &format!("the connection was closed; the broker is restarting{or_else}"))
            }
            Self::Alert(cause) => Error::at(Kind::TlsFailed, address, "TLS", cause),
            Self::TimedOut => error(Kind::BrokerTimedOut, "no reply in time; the broker is stalled or cut off"),
            Self::Tls => Error::at(Kind::TlsFailed, address, "TLS", "the port speaks TLS, but TLS is off; turn it on"),
            Self::Http => error(Kind::BadReply, "the port speaks HTTP, not Kafka's protocol"),
            Self::Reply(Fault::TooLarge) if !opening => error(
                Kind::TooLarge,
                &format!(
                    "the reply is past a limit: {MAX_REPLY_MIB} MiB, {MAX_ENTRIES} entries or {MAX_BROKERS} brokers"
                ),
            ),
            Self::Reply(Fault::OverBudget) => over_budget(),
            Self::Reply(_) => error(Kind::BadReply, "the reply is not in Kafka's protocol; check the port"),
        }
    }
}
