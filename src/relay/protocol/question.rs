//! The requests that the relay makes itself. They go over the app's connection, and so with the app's login.

use std::collections::BTreeMap;

use super::group::Subscription;
use crate::kafka::codec::{
    Api, Code, Decoded, Header, Reader, Writer,
    brokers::{bearer_message, visit_versions},
    groups::{self, ClassicGroup, ClassicMember, ConsumerMember, EpochGroup, INSTANCE_IDS_SHOWN_SINCE, RELEASED_EPOCH},
    utf8,
};

pub const CORRELATION_ID: i32 = 0;
pub const AUTHENTICATE_VERSION: i16 = 1;
/// The first Heartbeat and LeaveGroup that have an instance id.
const STATIC_VERSION: i16 = 3;
const HANDSHAKE_VERSION: i16 = 1;
/// The most members that are kept for one seat in one group.
const MAX_MEMBERS: usize = 1024;

fn request(api: Api, version: i16) -> Writer {
    Header { api, version, correlation_id: CORRELATION_ID }.request(Some(b"evenkeel-relay"))
}

pub fn versions() -> Vec<u8> {
    request(Api::ApiVersions, 0).finish()
}

/// The newest JoinGroup that both the broker and the relay speak, or 0 if the broker cannot list static members.
pub fn read_join_version(frame: &[u8]) -> Decoded<i16> {
    let (mut version, mut shows_ids) = (0, false);
    visit_versions(&mut Api::ApiVersions.read_reply(0, frame)?, |offered| match Api::of(offered.key) {
        Some(Api::JoinGroup) => version = offered.newest.min(Api::JoinGroup.newest()),
        Some(Api::DescribeGroups) => shows_ids = offered.newest >= INSTANCE_IDS_SHOWN_SINCE,
        _ => {}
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

fn describe_api(is_classic: bool) -> (Api, i16) {
    if is_classic { (Api::DescribeGroups, INSTANCE_IDS_SHOWN_SINCE) } else { (Api::ConsumerGroupDescribe, 0) }
}

pub fn members(group: &str, is_classic: bool) -> Vec<u8> {
    let (api, version) = describe_api(is_classic);
    let mut out = request(api, version);
    groups::write_describe(&mut out, api, version, &[group], false);
    out.tags().finish()
}

/// A refusal lists no members.
pub fn read_members(frame: &[u8], is_classic: bool, is_ours: impl Fn(&str) -> bool) -> Decoded<Vec<SeatMember>> {
    let (api, version) = describe_api(is_classic);
    let (mut reader, mut members) = (api.read_reply(version, frame)?, Vec::new());
    let (_throttle, _groups) = (reader.i32()?, reader.count()?);
    if is_classic {
        ClassicGroup::read(&mut reader)?;
    } else {
        let (_group, _assignor) = (EpochGroup::read(&mut reader)?, reader.string()?);
    }
    reader.visit_structs(|reader| {
        let member = if is_classic { classic_member(reader, version)? } else { consumer_member(reader, version)? };
        if is_ours(&member.instance_id) && members.len() < MAX_MEMBERS {
            members.push(member);
        }
        Ok(())
    })?;
    Ok(members)
}

fn classic_member(reader: &mut Reader, version: i16) -> Decoded<SeatMember> {
    let member = ClassicMember::read(reader, version)?;
    let subscription = Subscription::of_metadata(member.subscription);
    Ok(SeatMember { instance_id: utf8(member.instance_id)?.into(), subscription, unreleased: None })
}

fn consumer_member(reader: &mut Reader, version: i16) -> Decoded<SeatMember> {
    let member = ConsumerMember::read(reader, version)?;
    let subscription = Some(Subscription::of_topics(member.topics).and(member.regex));
    let unreleased = if member.epoch == RELEASED_EPOCH { None } else { Some(utf8(member.id)?.into()) };
    Ok(SeatMember { instance_id: utf8(member.instance_id)?.into(), subscription, unreleased })
}

/// The heartbeat that a static member of KIP-848 sends as it closes. It does nothing once the id has another member.
pub fn release(group: &str, member_id: &str, instance_id: &str) -> Vec<u8> {
    let mut out = request(Api::ConsumerGroupHeartbeat, 0);
    groups::write_release(&mut out, 0, group, member_id, instance_id);
    out.tags().finish()
}

/// Removes whichever classic member has this instance id.
pub fn removal(group: &str, instance_id: &str) -> Vec<u8> {
    request(Api::LeaveGroup, STATIC_VERSION).string(group).count(1).string("").string(instance_id).finish()
}

pub fn heartbeat(group: &str, generation: i32, member_id: &str, instance_id: &str) -> Vec<u8> {
    request(Api::Heartbeat, STATIC_VERSION).string(group).i32(generation).string(member_id).string(instance_id).finish()
}

pub fn read_heartbeat_code(frame: &[u8]) -> Decoded<Code> {
    let mut reader = Api::Heartbeat.read_reply(STATIC_VERSION, frame)?;
    reader.i32().and_then(|_throttle| reader.code())
}

pub fn bearer_handshake() -> Vec<u8> {
    request(Api::SaslHandshake, HANDSHAKE_VERSION).string("OAUTHBEARER").finish()
}

pub fn read_handshake_code(frame: &[u8]) -> Decoded<Code> {
    Api::SaslHandshake.read_reply(HANDSHAKE_VERSION, frame)?.code()
}

pub fn bearer_login(token: &str) -> Vec<u8> {
    request(Api::SaslAuthenticate, AUTHENTICATE_VERSION).bytes(&bearer_message(token, &BTreeMap::new())).finish()
}
