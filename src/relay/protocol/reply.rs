//! What the relay learns from a broker's reply to a group request or a login, and how the app is to see it.

use std::time::Duration;

use super::{
    api::{Api, Header, code},
    join,
    wire::{Decoded, Edit, Reader},
};
use crate::kafka::codec::{code::Code, sasl::Challenge};

#[derive(Debug, Default, PartialEq)]
pub struct Outcome {
    /// Of a join, a sync or a heartbeat.
    pub code: i16,
    /// Empty unless the reply names it.
    pub member_id: String,
}

/// What was done to a request on its way.
#[derive(Clone, Copy, Debug)]
pub struct Sent {
    pub asked: Header,
    pub version: i16,
    pub has_seat_id: bool,
}

pub fn read_group_reply(frame: &[u8], sent: Sent) -> Decoded<(Outcome, Edit)> {
    let Sent { asked, version, .. } = sent;
    let mut reader = asked.api.read_reply(version, frame)?;
    match asked.api {
        Api::JoinGroup => {
            let (joined, edit) = join::translate_reply(frame, version, asked)?;
            Ok((Outcome { code: joined.code, member_id: joined.member_id.into() }, edit))
        }
        Api::SyncGroup | Api::Heartbeat => {
            let ((), throttle) = reader.located(|reader| reader.skip_if(version >= 1, 4))?;
            let edit = Edit::splice(frame, (asked.version == 0).then_some((throttle, Vec::new())));
            Ok((Outcome { code: reader.i16()?, ..Outcome::default() }, edit))
        }
        Api::ConsumerGroupHeartbeat | Api::ShareGroupHeartbeat | Api::StreamsGroupHeartbeat => {
            let (_throttle, (code, code_field), _) = (reader.i32()?, reader.located(Reader::i16)?, reader.string()?);
            // That error is fatal to a client, and this one has it try again until the id is free.
            let is_early = code == code::UNRELEASED_INSTANCE_ID && sent.has_seat_id;
            let change = is_early.then(|| (code_field, code::COORDINATOR_LOAD_IN_PROGRESS.to_be_bytes().into()));
            Ok((Outcome { code, member_id: reader.text()?.into() }, Edit::splice(frame, change)))
        }
        _ => Ok(Default::default()),
    }
}

/// A reply to SaslAuthenticate.
pub struct Authenticated {
    /// Why not, in the broker's words.
    pub refusal: Option<String>,
    pub has_challenge: bool,
    pub session: Option<Duration>,
}

pub fn read_authenticated(frame: &[u8], version: i16) -> Decoded<Authenticated> {
    let reply = Challenge::read(&mut Api::SaslAuthenticate.read_reply(version, frame)?, version)?;
    let refusal =
        (reply.code != Code::NONE).then(|| String::from_utf8_lossy(reply.error_message).chars().take(300).collect());
    Ok(Authenticated { refusal, has_challenge: !reply.message.is_empty(), session: reply.session })
}
