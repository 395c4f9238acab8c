//! Replies to group requests and logins: what the relay learns from a broker's, how the app is to see them, and those
//! that the relay makes itself.

use super::{
    assignment::LeadersReply,
    group::{self, GroupRequest, Kind, ReplyRewrite},
    join::{self, Join, Joined},
};
use crate::kafka::codec::{
    Api, Code, Decoded, Edit, Header, Reader, Writer,
    brokers::Challenge,
    groups::{EMPTY_ASSIGNMENT, LEAVING_EPOCH},
};

#[derive(Debug, Default, PartialEq)]
pub struct Outcome {
    /// Of a join, a sync or a heartbeat.
    pub code: Code,
    /// Empty unless the reply names it.
    pub member_id: String,
    /// Set if a join made the consumer the leader, and `keeps_members` asked for it.
    pub leading: Option<LeadersReply>,
}

/// What was done to a request on its way.
#[derive(Clone, Copy, Debug)]
pub struct Sent {
    pub asked: Header,
    pub version: i16,
    pub has_seat_id: bool,
    pub reply: ReplyRewrite,
}

pub fn read_group_reply(frame: &[u8], sent: Sent) -> Decoded<(Outcome, Edit)> {
    let Sent { asked, version, .. } = sent;
    let mut reader = asked.api.read_reply(version, frame)?;
    match asked.api {
        Api::JoinGroup => {
            let (joined, edit) = join::translate_reply(frame, version, asked)?;
            let leads =
                sent.reply.keeps_members && joined.code == Code::NONE && joined.leader == joined.member_id.as_bytes();
            let leading = leads.then(|| LeadersReply { version, frame: frame.into() });
            Ok((Outcome { code: joined.code, member_id: joined.member_id.into(), leading }, edit))
        }
        Api::SyncGroup | Api::Heartbeat => {
            let ((), throttle) = reader.located(|reader| reader.skip_if(version >= 1, 4))?;
            let (code, code_field) = reader.located(Reader::code)?;
            let rejoin = (sent.reply.asks_to_rejoin && code == Code::NONE)
                .then(|| (code_field, Code::REBALANCE_IN_PROGRESS.0.to_be_bytes().into()));
            let changes = (asked.version == 0).then_some((throttle, Vec::new())).into_iter().chain(rejoin);
            Ok((Outcome { code, ..Outcome::default() }, Edit::splice(frame, changes)))
        }
        Api::ConsumerGroupHeartbeat | Api::ShareGroupHeartbeat | Api::StreamsGroupHeartbeat => {
            let (_throttle, (code, code_field), _) = (reader.i32()?, reader.located(Reader::code)?, reader.string()?);
            // That error is fatal to a client, and this one has it try again until the id is free.
            let is_early = code == Code::UNRELEASED_INSTANCE_ID && sent.has_seat_id;
            let mut change = is_early.then(|| (code_field, Code::COORDINATOR_LOAD_IN_PROGRESS.0.to_be_bytes().into()));
            let member_id = reader.text()?.into();
            if let (Code::NONE, Some(longest)) = (code, sent.reply.heartbeat_interval) {
                let (_epoch, (interval, field)) = (reader.i32()?, reader.located(Reader::i32)?);
                let longest = i32::try_from(longest.as_millis()).unwrap_or(i32::MAX);
                change = Some((field, interval.min(longest).to_be_bytes().into()));
            }
            Ok((Outcome { code, member_id, leading: None }, Edit::splice(frame, change)))
        }
        _ => Ok(Default::default()),
    }
}

pub fn read_challenge(frame: &[u8], version: i16) -> Decoded<Challenge<'_>> {
    Challenge::read(&mut Api::SaslAuthenticate.read_reply(version, frame)?, version)
}

/// The member id of a consumer whose join is held. It is fixed, so that a restarted relay recognises it.
pub const HELD_MEMBER: &str = "evenkeel-held";
/// The same for a consumer that cannot take an empty assignment.
pub const UNASSIGNED_MEMBER: &str = "evenkeel-held-unassigned";
const LEADER: &[u8] = b"evenkeel-relay";

/// The reply to a group request that no broker is to see.
///
/// A classic join that succeeds makes its consumer a follower in a group that has no partitions for it.
pub fn answer(request: &GroupRequest, code: Code) -> Decoded<Vec<u8>> {
    let (header, version) = (request.header, request.header.version);
    let mut out = header.reply();
    match header.api {
        Api::JoinGroup => return joined(request, code),
        Api::OffsetCommit | Api::TxnOffsetCommit => {
            group::commit(&mut request.body(), header, &mut out, code)?;
            return Ok(out.finish());
        }
        Api::SyncGroup => {
            out.when(version >= 1, no_throttle).code(code);
            if version >= 5 {
                let mut protocol = request.after_id();
                out.nullable_string(protocol.nullable_string()?).nullable_string(protocol.nullable_string()?);
            }
            out.bytes(if code == Code::NONE { &EMPTY_ASSIGNMENT } else { &[] })
        }
        Api::Heartbeat => out.when(version >= 1, no_throttle).code(code),
        Api::LeaveGroup => out.when(version >= 1, no_throttle).code(code).when(version >= 3, |out| {
            let (is_one, instance_id) = (request.kind == Kind::Leave, request.own_instance_id.as_ref());
            out.count(is_one.into()).when(is_one, |out| {
                out.string(&request.member_id).nullable_string(instance_id.map(String::as_bytes)).code(code).tags()
            })
        }),
        api => {
            let epoch = if request.kind == Kind::Leave { LEAVING_EPOCH } else { 0 };
            no_throttle(&mut out).code(code).nullable_string(None).string(&request.member_id).i32(epoch).i32(0);
            match api {
                // Two settings, no status, three null lists of tasks, and no endpoints.
                Api::StreamsGroupHeartbeat => out.i32(0).i32(0).count(0).raw(&[0; 3]).i32(0).raw(&[0]),
                // A null assignment.
                _ => out.raw(&[0xff]),
            }
        }
    };
    Ok(out.tags().finish())
}

fn no_throttle(out: &mut Writer) -> &mut Writer {
    out.i32(0)
}

fn joined(request: &GroupRequest, code: Code) -> Decoded<Vec<u8>> {
    let join = Join::read(&mut request.body(), request.header.version)?;
    let takes_empty = matches!(request.kind, Kind::Join(it) if it.classic.is_some_and(|it| it.takes_empty_assignment));
    let joined = Joined {
        code,
        protocol_type: Some(join.protocol_type.as_bytes()),
        protocol_name: join.preferred.0,
        leader: LEADER,
        member_id: if takes_empty { HELD_MEMBER } else { UNASSIGNED_MEMBER },
        ..Joined::default()
    };
    Ok(joined.write(request.header).count(0).tags().finish())
}
