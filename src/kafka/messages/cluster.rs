//! Requests that any broker answers: its versions and settings, a login, who leads a partition and who coordinates a
//! group.

use std::{collections::HashMap, ops::RangeInclusive, time::Duration};

use super::{CLIENT_ID, GroupRequest, PerGroup, Request, describe::may_read, only};
use crate::kafka::{
    address::Address,
    codec::{
        Api, Code, Decoded, Fault, Reader, Writer,
        brokers::{Broker, COORDINATORS_BATCHED_SINCE, Challenge, Coordinator, visit_versions},
    },
};

/// Each broker may cost a connection.
pub const MAX_BROKERS: usize = 1000;

pub struct ApiVersions;

/// The versions that a broker speaks, by API key.
pub type Versions = HashMap<i16, RangeInclusive<i16>>;

impl Request for ApiVersions {
    const API: Api = Api::ApiVersions;
    const VERSIONS: RangeInclusive<i16> = 3..=3;
    type Reply = Result<Versions, Code>;

    fn encode(&self, out: &mut Writer, _: i16) {
        out.string(CLIENT_ID);
        out.string(env!("CARGO_PKG_VERSION"));
    }

    fn decode(&self, reader: &mut Reader, _: i16) -> Decoded<Self::Reply> {
        if let Err(code) = reader.clone().code()?.or(()) {
            return Ok(Err(code));
        }
        let mut versions = Versions::new();
        // The connection keeps these, so unknown keys are dropped.
        visit_versions(reader, |offered| {
            if Api::of(offered.key).is_some() {
                versions.insert(offered.key, offered.oldest..=offered.newest);
            }
        })?;
        Ok(Ok(versions))
    }
}

pub enum Metadata {
    AllTopics,
    Topics(Vec<String>),
    /// Also asks which operations the ACLs allow on each topic.
    WithOperations(Vec<String>),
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
    const API: Api = Api::Metadata;
    const VERSIONS: RangeInclusive<i16> = 4..=9;
    type Reply = MetadataReply;

    fn encode(&self, out: &mut Writer, version: i16) {
        match self {
            Self::AllTopics => {
                out.null_array();
            }
            Self::Topics(names) | Self::WithOperations(names) => out.structs(names.iter(), |out, name| {
                out.string(name);
            }),
        }
        out.bool(false); // create missing topics
        if version >= 8 {
            out.bool(false); // list the operations allowed on the cluster
            out.bool(matches!(self, Self::WithOperations(_))); // and on the topics
        }
    }

    fn decode(&self, reader: &mut Reader, version: i16) -> Decoded<MetadataReply> {
        reader.throttle_time()?;
        let brokers: Vec<_> = reader.structs(|reader| {
            let broker = Broker::in_metadata(reader, version)?;
            Ok(address(reader, &broker)?.map(|address| (broker.node, address)))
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
    let (error, name, internal) = (reader.code()?, reader.owned_string()?, reader.take(1)? != [0]);
    let leaders = reader.structs(|reader| {
        // The error may be about a follower. Only a missing leader matters, and that shows in the id.
        let (_error, number, leader) = (reader.code()?, reader.i32()?, reader.i32()?);
        reader.skip_if(version >= 7, 4)?; // the leader's epoch
        for _replicas in &["all", "in sync", "offline"][..if version >= 5 { 3 } else { 2 }] {
            reader.skip_i32_array()?;
        }
        Ok((number, leader))
    })?;
    let may_read = if version >= 8 { may_read(reader)? } else { None };
    Ok(TopicMetadata { name, internal, may_read, leaders: error.or(leaders) })
}

fn address(reader: &mut Reader, broker: &Broker) -> Decoded<Option<Address>> {
    Ok(Address::advertised(&reader.copy(broker.host)?, broker.port))
}

pub struct FindCoordinator;

impl GroupRequest for FindCoordinator {
    const API: Api = Api::FindCoordinator;
    const VERSIONS: RangeInclusive<i16> = 1..=4;
    const BATCHED_SINCE: i16 = COORDINATORS_BATCHED_SINCE;
    type Answer = Address;

    fn encode(groups: &[String], out: &mut Writer, version: i16) {
        const GROUP: i8 = 0;
        if version < Self::BATCHED_SINCE {
            out.string(only(groups));
            out.i8(GROUP);
        } else {
            out.i8(GROUP);
            out.strings(groups);
        }
    }

    fn decode(groups: &[String], reader: &mut Reader, version: i16) -> Decoded<PerGroup<Self::Answer>> {
        let answer = |reader: &mut Reader| {
            let Coordinator { group, code, broker } = Coordinator::read(reader, version)?;
            let group = group.map_or_else(|| Ok(only(groups).to_owned()), |group| reader.copy(group))?;
            let address = address(reader, &broker)?.ok_or(Code::COORDINATOR_NOT_AVAILABLE);
            Ok((group, code.or(()).and(address)))
        };
        reader.throttle_time()?;
        if version < Self::BATCHED_SINCE { Ok(vec![answer(reader)?]) } else { reader.structs(answer) }
    }
}

/// One setting of the broker with this id, which must be the one that is asked.
pub struct DescribeConfigs<'a> {
    pub broker: i32,
    pub name: &'a str,
}

impl Request for DescribeConfigs<'_> {
    const API: Api = Api::DescribeConfigs;
    const VERSIONS: RangeInclusive<i16> = 4..=4;
    /// `None` if the broker does not tell.
    type Reply = Option<String>;

    fn encode(&self, out: &mut Writer, _: i16) {
        const BROKER: i8 = 4;
        out.structs([self].into_iter(), |out, asked| {
            out.i8(BROKER);
            out.string(asked.broker.to_string());
            out.strings(&[asked.name]);
        });
        out.bool(false); // synonyms
        out.bool(false); // documentation
    }

    fn decode(&self, reader: &mut Reader, _: i16) -> Decoded<Self::Reply> {
        reader.throttle_time()?;
        let setting = |reader: &mut Reader| {
            let (name, value, _three_flags) = (reader.owned_string()?, reader.optional_string()?, reader.take(3)?);
            let (_no_synonyms, _type, _documentation) = (reader.bytes()?, reader.take(1)?, reader.bytes()?);
            Ok(if name == self.name { value } else { None })
        };
        let results: Vec<Vec<_>> = reader.structs(|reader| {
            let (_error, _message, _type, _name) = (reader.code()?, reader.bytes()?, reader.take(1)?, reader.bytes()?);
            reader.structs(setting)
        })?;
        Ok(results.into_iter().flatten().flatten().next())
    }
}

pub struct SaslHandshake(pub &'static str);

impl Request for SaslHandshake {
    const API: Api = Api::SaslHandshake;
    const VERSIONS: RangeInclusive<i16> = 1..=1;
    /// With the mechanisms that the listener offers.
    type Reply = (Code, Vec<String>);

    fn encode(&self, out: &mut Writer, _: i16) {
        out.string(self.0);
    }

    fn decode(&self, reader: &mut Reader, _: i16) -> Decoded<Self::Reply> {
        Ok((reader.code()?, reader.array(Reader::owned_string)?))
    }
}

pub struct SaslAuthenticate(pub Vec<u8>);

pub struct AuthenticateReply {
    pub code: Code,
    pub error_message: String,
    pub message: Vec<u8>,
    pub session: Option<Duration>,
}

impl Request for SaslAuthenticate {
    const API: Api = Api::SaslAuthenticate;
    const VERSIONS: RangeInclusive<i16> = 1..=2;
    type Reply = AuthenticateReply;

    fn encode(&self, out: &mut Writer, _: i16) {
        out.bytes(&self.0);
    }

    fn decode(&self, reader: &mut Reader, version: i16) -> Decoded<AuthenticateReply> {
        let Challenge { code, error_message, message, session } = Challenge::read(reader, version)?;
        Ok(AuthenticateReply { code, error_message: reader.copy(error_message)?, message: message.to_vec(), session })
    }
}
