//! The replies that the relay makes itself, to group requests that no broker is to see.

use super::{
    api::{Api, code},
    group::{self, GroupRequest, Kind, LEAVING_EPOCH},
    join::{Join, Joined},
    wire::{Decoded, Writer},
};
use crate::kafka::codec::groups::EMPTY_ASSIGNMENT;

/// The member id of a consumer whose join is held. It is fixed, so that a restarted relay recognises it.
pub const HELD_MEMBER: &str = "evenkeel-held";
/// The same for a consumer that cannot take an empty assignment.
pub const UNASSIGNED_MEMBER: &str = "evenkeel-held-unassigned";
const LEADER: &[u8] = b"evenkeel-relay";

/// A classic join that succeeds makes its consumer a follower in a group that has no partitions for it.
pub fn answer(request: &GroupRequest, code: i16) -> Decoded<Vec<u8>> {
    let (header, version) = (request.header, request.header.version);
    let mut out = header.reply();
    match header.api {
        Api::JoinGroup => return joined(request, code),
        Api::OffsetCommit | Api::TxnOffsetCommit => {
            group::commit(&mut request.body(), header, &mut out, code)?;
            return Ok(out.finish());
        }
        Api::SyncGroup => {
            out.when(version >= 1, no_throttle).i16(code);
            if version >= 5 {
                let mut protocol = request.after_id();
                out.nullable_string(protocol.nullable_string()?).nullable_string(protocol.nullable_string()?);
            }
            out.bytes(if code == code::NONE { &EMPTY_ASSIGNMENT } else { &[] })
        }
        Api::Heartbeat => out.when(version >= 1, no_throttle).i16(code),
        Api::LeaveGroup => out.when(version >= 1, no_throttle).i16(code).when(version >= 3, |out| {
            let (is_one, instance_id) = (request.kind == Kind::Leave, request.own_instance_id.as_ref());
            out.count(is_one.into()).when(is_one, |out| {
                out.string(&request.member_id).nullable_string(instance_id.map(String::as_bytes)).i16(code).tags()
            })
        }),
        api => {
            let epoch = if request.kind == Kind::Leave { LEAVING_EPOCH } else { 0 };
            no_throttle(&mut out).i16(code).nullable_string(None).string(&request.member_id).i32(epoch).i32(0);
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

fn joined(request: &GroupRequest, code: i16) -> Decoded<Vec<u8>> {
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
