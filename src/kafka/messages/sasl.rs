//! Agreeing on a SASL mechanism, and carrying its messages.

use std::{ops::RangeInclusive, time::Duration};

use super::Request;
use crate::kafka::codec::{
    api::Api,
    code::Code,
    sasl::Challenge,
    wire::{Decoded, Reader, Writer},
};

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
