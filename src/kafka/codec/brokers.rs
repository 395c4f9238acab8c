//! What a client learns as it connects: the versions that a broker speaks, its answer to a login, and the addresses of
//! the other brokers.

use std::{collections::BTreeMap, ops::Range, time::Duration};

use super::{
    code::Code,
    wire::{Decoded, Fault, Reader},
};

/// From this version on, FindCoordinator asks about many groups at once.
pub const COORDINATORS_BATCHED_SINCE: i16 = 4;

/// One entry of an ApiVersions reply.
pub struct Versions {
    pub key: i16,
    pub oldest: i16,
    pub newest: i16,
    /// Where `newest` is in the frame.
    pub place: Range<usize>,
}

/// Visits each entry of an ApiVersions reply.
pub fn visit_versions(reader: &mut Reader, mut visit: impl FnMut(Versions)) -> Decoded<()> {
    // A broker that does not know the request's version replies in version 0.
    if reader.code()? == Code::UNSUPPORTED_VERSION {
        reader.flexible = false;
    }
    if reader.clone().count()? > i16::MAX as usize {
        return Err(Fault::Malformed);
    }
    reader.visit_structs(|reader| {
        let (key, oldest, (newest, place)) = (reader.i16()?, reader.i16()?, reader.located(Reader::i16)?);
        visit(Versions { key, oldest, newest, place });
        Ok(())
    })
}

/// A broker's advertised address.
pub struct Broker<'a> {
    pub node: i32,
    pub host: &'a [u8],
    pub port: i32,
    /// Where the host and the port are in the frame.
    pub place: Range<usize>,
}

impl<'a> Broker<'a> {
    fn read(reader: &mut Reader<'a>) -> Decoded<Self> {
        let (node, ((host, port), place)) = (reader.i32()?, reader.located(|it| Ok((it.string()?, it.i32()?)))?);
        Ok(Self { node, host, port, place })
    }

    /// Reads an entry of the list of brokers in a Metadata reply.
    pub fn in_metadata(reader: &mut Reader<'a>, version: i16) -> Decoded<Self> {
        let broker = Self::read(reader)?;
        if version >= 1 {
            let _rack = reader.string()?;
        }
        Ok(broker)
    }

    /// Reads an entry of the list of brokers in a DescribeCluster reply.
    pub fn in_cluster_description(reader: &mut Reader<'a>, version: i16) -> Decoded<Self> {
        let (broker, _rack) = (Self::read(reader)?, reader.string()?);
        reader.skip_if(version >= 2, 1)?; // whether it is fenced
        Ok(broker)
    }
}

/// FindCoordinator's answer for one group.
pub struct Coordinator<'a> {
    /// `None` in the versions that ask about one group only.
    pub group: Option<&'a [u8]>,
    pub code: Code,
    pub broker: Broker<'a>,
}

impl<'a> Coordinator<'a> {
    /// Reads one entry of a batch, or in the older versions all that follows the throttle time.
    pub fn read(reader: &mut Reader<'a>, version: i16) -> Decoded<Self> {
        if version >= COORDINATORS_BATCHED_SINCE {
            let (group, broker) = (Some(reader.string()?), Broker::read(reader)?);
            let (code, _message) = (reader.code()?, reader.string()?);
            return Ok(Self { group, code, broker });
        }
        let code = reader.code()?;
        if version >= 1 {
            let _message = reader.string()?;
        }
        Ok(Self { group: None, code, broker: Broker::read(reader)? })
    }
}

/// A reply to SaslAuthenticate.
pub struct Challenge<'a> {
    pub code: Code,
    pub error_message: &'a [u8],
    /// The broker's next message in the mechanism's exchange.
    pub message: &'a [u8],
    /// How long the login lasts, if the broker limits that.
    pub session: Option<Duration>,
}

impl<'a> Challenge<'a> {
    pub fn read(reader: &mut Reader<'a>, version: i16) -> Decoded<Self> {
        let (code, error_message, message) = (reader.code()?, reader.string()?, reader.bytes()?);
        let millis = if version >= 1 { reader.i64()? } else { 0 };
        let session = (millis > 0).then(|| Duration::from_millis(millis as u64));
        Ok(Self { code, error_message, message, session })
    }
}

/// The client's one message in OAUTHBEARER (RFC 7628).
pub fn bearer_message(token: &str, extensions: &BTreeMap<String, String>) -> Vec<u8> {
    let extensions: String = extensions.iter().map(|(name, value)| format!("{name}={value}\x01")).collect();
    format!("n,,\x01auth=Bearer {token}\x01{extensions}\x01").into()
}
