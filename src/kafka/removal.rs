//! Takes members whose processes have gone out of a group. A member that has already gone is a success.

use super::{
    client::Client,
    codec::code::Code,
    error::{Error, Kind},
    messages::{
        Request,
        leave::{ClosingHeartbeat, LeaveGroup, ShareLeave, StreamsLeave},
    },
    patiently::at_coordinator,
    watched::Watched,
};
use crate::{
    group::{names::Protocol, snapshot::Member},
    sync::lock,
};

const DONE: [Code; 4] = [Code::NONE, Code::UNKNOWN_MEMBER_ID, Code::FENCED_INSTANCE_ID, Code::GROUP_ID_NOT_FOUND];

pub async fn remove(client: &Client, group: &Watched, members: &[Member], reason: &str) -> Result<(), Error> {
    if members.is_empty() {
        return Ok(());
    }
    // The broker would remove whoever holds the instance id by now.
    if members.iter().any(|member| member.id.is_empty()) {
        return Err(Error::new(Kind::RequestRefused, "a member cannot be removed without its member id"));
    }
    let protocol = lock(&group.tracker).protocol;
    if matches!(protocol, None | Some(Protocol::Classic | Protocol::Consumer)) {
        return send(client, group, &LeaveGroup { group: group.id(), members, reason }).await;
    }
    for member in members {
        match protocol {
            Some(Protocol::Share) => {
                send(client, group, &ShareLeave { group: group.id(), member_id: &member.id }).await?
            }
            _ => send(client, group, &StreamsLeave { group: group.id(), member }).await?,
        }
    }
    Ok(())
}

pub async fn release(client: &Client, group: &Watched, member: &Member) -> Result<(), Error> {
    let Some(instance_id) = &member.instance_id else {
        return Err(Error::new(Kind::RequestRefused, "only a static member can be released"));
    };
    send(client, group, &ClosingHeartbeat { group: group.id(), member_id: &member.id, instance_id }).await
}

async fn send<R: Request<Reply = Vec<Code>>>(client: &Client, group: &Watched, request: &R) -> Result<(), Error> {
    at_coordinator(client, group, |coordinator| async move {
        let refusal = coordinator.call(request).await?.into_iter().find(|code| !DONE.contains(code));
        refusal.map_or(Ok(()), |code| Err(Error::refused(&coordinator.address, R::API, code)))
    })
    .await
}
