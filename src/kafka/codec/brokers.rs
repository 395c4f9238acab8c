//! What a cluster says about its brokers: the versions that they speak, and their addresses.

use std::ops::Range;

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
