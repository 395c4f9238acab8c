//! The brokers' addresses in Metadata, FindCoordinator and DescribeCluster, and the relay's own in their place.

use std::ops::Range;

use super::{
    api::{Api, Header},
    wire::{Decoded, Edit, Fault, Reader, Writer},
};

/// FindCoordinator names a broker for each group that was asked about.
const MOST_ENTRIES: usize = 10_000;

#[derive(Debug, PartialEq)]
pub struct Advertised {
    pub node: i32,
    pub host: String,
    pub port: i32,
    place: Range<usize>,
}

/// Reads no further than the last address, which in Metadata is before the topics.
pub fn read(frame: &[u8], Header { api, version, .. }: Header) -> Decoded<Vec<Advertised>> {
    let (mut reader, mut found) = (Reader::reply(frame, api.is_flexible(version))?, Vec::new());
    let mut broker = |reader: &mut Reader| {
        let (node, ((host, port), place)) = (reader.i32()?, reader.located(|it| Ok((it.text()?, it.i32()?)))?);
        found.push(Advertised { node, host: host.into(), port, place });
        if found.len() > MOST_ENTRIES { Err(Fault::Malformed) } else { Ok(()) }
    };
    let has_throttle = version >= if api == Api::Metadata { 3 } else { (api == Api::FindCoordinator).into() };
    reader.skip(if has_throttle { 4 } else { 0 })?;
    match api {
        Api::Metadata => reader.structs(|reader| {
            broker(reader)?;
            if version >= 1 { reader.string().map(|_rack| ()) } else { Ok(()) }
        })?,
        Api::FindCoordinator if version >= 4 => reader.structs(|reader| {
            let (_key, (), _code, _complaint) = (reader.string()?, broker(reader)?, reader.i16()?, reader.string()?);
            Ok(())
        })?,
        Api::FindCoordinator => {
            let (_code, _complaint) = (reader.i16()?, if version >= 1 { reader.string()? } else { &[] });
            broker(&mut reader)?;
        }
        _ => {
            let (_code, _complaint, _endpoint_type) =
                (reader.i16()?, reader.string()?, reader.skip((version >= 1).into())?);
            let (_cluster, _controller) = (reader.string()?, reader.i32()?);
            reader.structs(|reader| {
                let ((), _rack) = (broker(reader)?, reader.string()?);
                reader.skip((version >= 2).into())
            })?;
        }
    }
    Ok(found)
}

/// `local` holds entries of [`read`], in order, each with its port on `host`.
pub fn replace(frame: &[u8], header: Header, host: &str, local: &[(Advertised, u16)]) -> Edit {
    let address = |port: u16| Writer::new(header.is_flexible()).string(host).i32(port.into()).finish();
    Edit::splice(frame, local.iter().map(|(broker, port)| (broker.place.clone(), address(*port))))
}
