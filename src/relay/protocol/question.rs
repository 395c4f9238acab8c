//! The requests that the relay makes itself. They go over the app's connection, and so with the app's login.

use super::{
    api::{self, Api},
    group::RELEASED_EPOCH,
    subscription::Subscription,
    wire::{Decoded, Reader, Writer},
};

pub const CORRELATION_ID: i32 = 0;
pub const AUTHENTICATE_VERSION: i16 = 1;
const DESCRIBE_GROUPS: i16 = 15;
const DESCRIBE_GROUPS_VERSION: i16 = 4;
const CONSUMER_GROUP_DESCRIBE: i16 = 69;
/// Of one seat, in one group.
const MOST_MEMBERS: usize = 1024;

fn request(key: i16, version: i16, flexible: bool) -> Writer {
    Writer::request(key, version, CORRELATION_ID, Some(b"evenkeel-relay"), flexible)
}

pub fn versions() -> Vec<u8> {
    request(Api::ApiVersions as i16, 0, false).finish()
}

/// The newest JoinGroup that both the broker and the relay speak, or 0 if the broker cannot list static members.
pub fn read_join_version(frame: &[u8]) -> Decoded<i16> {
    let (mut version, mut shows_ids) = (0, false);
    api::offered(frame, 0, |key, newest, _| {
        if key == Api::JoinGroup as i16 {
            version = newest.min(Api::JoinGroup.newest());
        }
        shows_ids |= key == DESCRIBE_GROUPS && newest >= DESCRIBE_GROUPS_VERSION;
    })?;
    Ok(if shows_ids { version } else { 0 })
}

/// A member that the group has under one of the seat's ids.
#[derive(Clone, Debug, PartialEq)]
pub struct SeatMember {
    pub instance_id: String,
    /// A classic group shows none while it rebalances.
    pub subscription: Option<Subscription>,
    /// Under KIP-848: its member id, if it went without releasing the instance id.
    pub unreleased: Option<String>,
}

pub fn members(group: &str, is_classic: bool) -> Vec<u8> {
    let mut out = if is_classic {
        request(DESCRIBE_GROUPS, DESCRIBE_GROUPS_VERSION, false)
    } else {
        request(CONSUMER_GROUP_DESCRIBE, 0, true)
    };
    out.count(1).string(group).raw(&[false.into()]).tags().finish()
}

/// A refusal lists no members.
pub fn read_members(frame: &[u8], is_classic: bool, is_ours: impl Fn(&str) -> bool) -> Decoded<Vec<SeatMember>> {
    let (mut reader, mut members) = (Reader::reply(frame, !is_classic)?, Vec::new());
    let (_throttle, _groups, _code) = (reader.i32()?, reader.count()?, reader.i16()?);
    // The group's id, state and protocol, and for KIP-848 an error's text and two epochs.
    (0..3).try_for_each(|_| reader.string().map(drop))?;
    reader.skip(if is_classic { 0 } else { 8 })?;
    reader.string()?;
    reader.structs(|reader| {
        let member = if is_classic { classic_member(reader)? } else { consumer_member(reader)? };
        if is_ours(&member.instance_id) && members.len() < MOST_MEMBERS {
            members.push(member);
        }
        Ok(())
    })?;
    Ok(members)
}

fn classic_member(reader: &mut Reader) -> Decoded<SeatMember> {
    let (_member_id, instance_id, _client, _host) =
        (reader.string()?, reader.text()?, reader.string()?, reader.string()?);
    let (metadata, _assignment) = (reader.bytes()?, reader.bytes()?);
    Ok(SeatMember {
        instance_id: instance_id.into(),
        subscription: Subscription::of_metadata(metadata),
        unreleased: None,
    })
}

fn consumer_member(reader: &mut Reader) -> Decoded<SeatMember> {
    let (member_id, instance_id, _rack, epoch) = (reader.text()?, reader.text()?, reader.string()?, reader.i32()?);
    let (_client, _host) = (reader.string()?, reader.string()?);
    let subscription = Some(Subscription::of_topics(reader)?.and(reader.string()?));
    for _assignment_then_target in 0..2 {
        reader.structs(|reader| {
            let (_topic_id, _name, partitions) = (reader.skip(16)?, reader.string()?, reader.count()?);
            reader.skip(partitions.saturating_mul(4))
        })?;
        reader.tags()?;
    }
    let unreleased = (epoch != RELEASED_EPOCH).then(|| member_id.into());
    Ok(SeatMember { instance_id: instance_id.into(), subscription, unreleased })
}

/// The heartbeat that a static member of KIP-848 sends as it closes. It does nothing once the id has another member.
pub fn release(group: &str, member_id: &str, instance_id: &str) -> Vec<u8> {
    let mut out = request(Api::ConsumerGroupHeartbeat as i16, 0, true);
    out.string(group).string(member_id).i32(RELEASED_EPOCH).string(instance_id);
    // No rack, rebalance timeout, topics, assignor or partitions.
    out.nullable_string(None).i32(-1).raw(&[0; 3]).tags().finish()
}

pub fn bearer_handshake() -> Vec<u8> {
    request(Api::SaslHandshake as i16, 1, false).string("OAUTHBEARER").finish()
}

pub fn read_handshake_code(frame: &[u8]) -> Decoded<i16> {
    Reader::reply(frame, false)?.i16()
}

pub fn bearer_login(token: &str) -> Vec<u8> {
    let message = format!("n,,\x01auth=Bearer {token}\x01\x01");
    request(Api::SaslAuthenticate as i16, AUTHENTICATE_VERSION, false).bytes(message.as_bytes()).finish()
}
