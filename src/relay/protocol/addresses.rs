//! The brokers' addresses in Metadata, FindCoordinator and DescribeCluster, and the relay's own in their place.

use std::ops::Range;

use crate::kafka::codec::{
    Api, Decoded, Edit, Fault, Header, Writer,
    brokers::{Broker, COORDINATORS_BATCHED_SINCE, Coordinator},
    utf8,
};

/// FindCoordinator names a broker for each group that was asked about.
const MAX_ADDRESSES: usize = 10_000;

#[derive(Debug, PartialEq)]
pub struct Advertised {
    pub node: i32,
    pub host: String,
    pub port: i32,
    place: Range<usize>,
}

/// Reads no further than the last address, which in Metadata is before the topics.
pub fn read(frame: &[u8], Header { api, version, .. }: Header) -> Decoded<Vec<Advertised>> {
    let (mut reader, mut found) = (api.read_reply(version, frame)?, Vec::new());
    let mut keep = |Broker { node, host, port, place }: Broker| {
        found.push(Advertised { node, host: utf8(host)?.into(), port, place });
        if found.len() > MAX_ADDRESSES { Err(Fault::Malformed) } else { Ok(()) }
    };
    match api {
        Api::Metadata => {
            reader.skip_if(version >= 3, 4)?; // the throttle time
            reader.visit_structs(|reader| keep(Broker::in_metadata(reader, version)?))?;
        }
        Api::FindCoordinator => {
            reader.skip_if(version >= 1, 4)?; // the throttle time
            if version >= COORDINATORS_BATCHED_SINCE {
                reader.visit_structs(|reader| keep(Coordinator::read(reader, version)?.broker))?;
            } else {
                keep(Coordinator::read(&mut reader, version)?.broker)?;
            }
        }
        _ => {
            let (_throttle, _code, _message) = (reader.i32()?, reader.code()?, reader.string()?);
            reader.skip_if(version >= 1, 1)?; // the type of the endpoints
            let (_cluster, _controller) = (reader.string()?, reader.i32()?);
            reader.visit_structs(|reader| keep(Broker::in_cluster_description(reader, version)?))?;
        }
    }
    Ok(found)
}

/// `local` holds entries of [`read`], in order, each with its port on `host`.
pub fn replace(frame: &[u8], header: Header, host: &str, local: &[(Advertised, u16)]) -> Edit {
    let address = |port: u16| Writer::new(header.is_flexible()).string(host).i32(port.into()).finish();
    Edit::splice(frame, local.iter().map(|(broker, port)| (broker.place.clone(), address(*port))))
}
