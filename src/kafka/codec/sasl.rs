//! The messages of a SASL login.

use std::{collections::BTreeMap, time::Duration};

use super::{
    code::Code,
    wire::{Decoded, Reader},
};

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
