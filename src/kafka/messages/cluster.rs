//! Requests that any broker answers: its versions, who leads a partition and who coordinates a group.

use std::{collections::HashMap, ops::RangeInclusive};

use bytes::BufMut;

use super::{Api, CLIENT_ID, GroupRequest, PerGroup, Request, code, describe::may_read, note_throttle_time, only};
use crate::kafka::{
    address::Address,
    code::Code,
    wire::{Decoded, Fault, Reader, Writer},
};

/// Each broker may cost a connection.
pub const MAX_BROKERS: usize = 1000;

pub struct ApiVersions;

/// The versions that a broker speaks, by API key.
pub type Versions = HashMap<i16, RangeInclusive<i16>>;

impl Request for ApiVersions {
    const API: Api = Api { name: "ApiVersions", key: 18, versions: 3..=3 };
    type Reply = Result<Versions, Code>;

    fn encode(&self, out: &mut Writer, _: i16) {
        out.put_string(CLIENT_ID);
        out.put_string(env!("CARGO_PKG_VERSION"));
    }

    fn decode(&self, reader: &mut Reader, _: i16) -> Decoded<Self::Reply> {
        // A refusal goes on in version 0.
        if let Err(code) = code(reader)?.or(()) {
            return Ok(Err(code));
        }
        let versions: Vec<_> = reader.structs(|reader| Ok((reader.i16()?, reader.i16()?..=reader.i16()?)))?;
        // They stay with the connection, and we speak no request with a higher key.
        Ok(Ok(versions.into_iter().filter(|(key, _)| (0..128).contains(key)).collect()))
    }
}

pub enum Metadata {
    AllTopics,
    Topics(Vec<String>),
    /// Also asks what we may do with each.
    Rights(Vec<String>),
}

#[derive(Debug, PartialEq)]
pub struct MetadataReply {
    pub cluster_id: Option<String>,
    pub brokers: HashMap<i32, Address>,
    pub topics: Vec<TopicMetadata>,
}

#[derive(Debug, PartialEq)]
pub struct TopicMetadata {
    pub name: String,
    pub internal: bool,
    pub may_read: Option<bool>,
    /// Each partition's number and its leader's id, in any order.
    pub leaders: Result<Vec<(i32, i32)>, Code>,
}

impl Request for Metadata {
    const API: Api = Api { name: "Metadata", key: 3, versions: 4..=9 };
    const FLEXIBLE_SINCE: i16 = 9;
    type Reply = MetadataReply;

    fn encode(&self, out: &mut Writer, version: i16) {
        match self {
            Self::AllTopics => out.put_null(),
            Self::Topics(names) | Self::Rights(names) => {
                out.put_structs(names.iter(), |out, name| out.put_string(name))
            }
        }
        out.put_bool(false); // create missing topics
        if version >= 8 {
            out.put_bool(false); // list the operations allowed on the cluster
            out.put_bool(matches!(self, Self::Rights(_))); // and on the topics
        }
    }

    fn decode(&self, reader: &mut Reader, version: i16) -> Decoded<MetadataReply> {
        note_throttle_time(reader)?;
        let brokers: Vec<_> = reader.structs(|reader| {
            let (id, address, _rack) = (reader.i32()?, address(reader)?, reader.string()?);
            Ok(address.map(|address| (id, address)))
        })?;
        if brokers.len() > MAX_BROKERS {
            return Err(Fault::TooLarge);
        }
        let (cluster_id, _controller) = (reader.optional_string()?, reader.i32()?);
        Ok(MetadataReply {
            cluster_id,
            brokers: brokers.into_iter().flatten().collect(),
            topics: reader.structs(|reader| topic(reader, version))?,
        })
    }
}

fn topic(reader: &mut Reader, version: i16) -> Decoded<TopicMetadata> {
    let (error, name, internal) = (code(reader)?, reader.string()?, reader.take(1)? != [0]);
    let leaders = reader.structs(|reader| {
        // The error may be about a follower. Only a missing leader matters, and that shows in the id.
        let (_error, number, leader) = (code(reader)?, reader.i32()?, reader.i32()?);
        reader.skip_if(version >= 7, 4)?; // the leader's epoch
        for _replicas in &["all", "in sync", "offline"][..if version >= 5 { 3 } else { 2 }] {
            reader.skip_i32_array()?;
        }
        Ok((number, leader))
    })?;
    let may_read = if version >= 8 { may_read(reader)? } else { None };
    Ok(TopicMetadata { name, internal, may_read, leaders: error.or(leaders) })
}

fn address(reader: &mut Reader) -> Decoded<Option<Address>> {
    Ok(Address::advertised(&reader.string()?, reader.i32()?))
}

pub struct FindCoordinator(Vec<String>);

impl Request for FindCoordinator {
    const API: Api = Api { name: "FindCoordinator", key: 10, versions: 1..=4 };
    const FLEXIBLE_SINCE: i16 = 3;
    type Reply = PerGroup<Address>;

    fn encode(&self, out: &mut Writer, version: i16) {
        const GROUP: i8 = 0;
        if version < Self::BATCHED_SINCE {
            out.put_string(only(&self.0));
            out.put_i8(GROUP);
        } else {
            out.put_i8(GROUP);
            out.put_strings(&self.0);
        }
    }

    fn decode(&self, reader: &mut Reader, version: i16) -> Decoded<Self::Reply> {
        let answer = |error: Code, address: Option<Address>| error.or(address)?.ok_or(Code::COORDINATOR_NOT_AVAILABLE);
        note_throttle_time(reader)?;
        if version < Self::BATCHED_SINCE {
            let (error, _message, _id) = (code(reader)?, reader.string()?, reader.i32()?);
            return Ok(vec![(only(&self.0).to_owned(), answer(error, address(reader)?))]);
        }
        reader.structs(|reader| {
            let (group, _id, address) = (reader.string()?, reader.i32()?, address(reader)?);
            let (error, _message) = (code(reader)?, reader.bytes()?);
            Ok((group, answer(error, address)))
        })
    }
}

impl GroupRequest for FindCoordinator {
    const BATCHED_SINCE: i16 = 4;
    type Answer = Address;

    fn about(groups: Vec<String>) -> Self {
        Self(groups)
    }
}

/// One setting of the broker with this id, which must be the one that is asked.
pub struct DescribeConfigs<'a> {
    pub broker: i32,
    pub name: &'a str,
}

impl Request for DescribeConfigs<'_> {
    const API: Api = Api { name: "DescribeConfigs", key: 32, versions: 4..=4 };
    /// `None` if the broker does not tell.
    type Reply = Option<String>;

    fn encode(&self, out: &mut Writer, _: i16) {
        const BROKER: i8 = 4;
        out.put_structs([self].into_iter(), |out, asked| {
            out.put_i8(BROKER);
            out.put_string(&asked.broker.to_string());
            out.put_strings(&[asked.name.into()]);
        });
        out.put_bool(false); // synonyms
        out.put_bool(false); // documentation
    }

    fn decode(&self, reader: &mut Reader, _: i16) -> Decoded<Self::Reply> {
        note_throttle_time(reader)?;
        let setting = |reader: &mut Reader| {
            let (name, value, _three_flags) = (reader.string()?, reader.optional_string()?, reader.take(3)?);
            let (_no_synonyms, _type, _documentation) = (reader.bytes()?, reader.take(1)?, reader.bytes()?);
            Ok(value.filter(|_| name == self.name))
        };
        let results: Vec<Vec<_>> = reader.structs(|reader| {
            let (_error, _message, _type, _name) = (code(reader)?, reader.bytes()?, reader.take(1)?, reader.bytes()?);
            reader.structs(setting)
        })?;
        Ok(results.into_iter().flatten().flatten().next())
    }
}
