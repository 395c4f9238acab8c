//! Takes members whose processes have gone out of a group. A member that has already gone is a success.

use tokio::time::{Instant, sleep};

use super::{
    client::Client,
    code::Code,
    coordinators::{self, outcome_of},
    error::{Error, Kind},
    messages::{
        Request,
        leave::{ClosingHeartbeat, LeaveGroup},
    },
    round::RETRY_PAUSES,
    watched::Watched,
};
use crate::group::snapshot::Member;

const DONE: [Code; 4] = [Code::NONE, Code::UNKNOWN_MEMBER_ID, Code::FENCED_INSTANCE_ID, Code::GROUP_ID_NOT_FOUND];

pub async fn remove(client: &Client, group: &Watched, members: &[Member], reason: &str) -> Result<(), Error> {
    if members.is_empty() {
        return Ok(());
    }
    // The broker would remove whoever holds the instance id by now.
    if members.iter().any(|member| member.id.is_empty()) {
        return Err(Error::new(Kind::RequestRefused, "a member cannot be removed without its member id"));
    }
    send(client, group, &LeaveGroup { group: group.id(), members, reason }).await
}

pub async fn release(client: &Client, group: &Watched, member: &Member) -> Result<(), Error> {
    let Some(instance_id) = &member.instance_id else {
        return Err(Error::new(Kind::RequestRefused, "only a static member can be released"));
    };
    send(client, group, &ClosingHeartbeat { group: group.id(), member_id: &member.id, instance_id }).await
}

async fn send(client: &Client, group: &Watched, request: &impl Request<Reply = Vec<Code>>) -> Result<(), Error> {
    let (started, mut pauses) = (Instant::now(), RETRY_PAUSES.into_iter());
    loop {
        let Err(error) = send_once(client, group, request).await else { return Ok(()) };
        group.set_coordinator(None);
        match pauses.next() {
            Some(pause) if error.is_transient() && started.elapsed() < RETRY_PAUSES.iter().sum() => sleep(pause).await,
            _ => return Err(error),
        }
    }
}

async fn send_once<R: Request<Reply = Vec<Code>>>(client: &Client, group: &Watched, request: &R) -> Result<(), Error> {
    let coordinator = match group.coordinator() {
        Some(coordinator) => coordinator,
        None => outcome_of(&coordinators::find(client, vec![group.id().to_owned()]).await, group.id())?,
    };
    let codes = client.broker(&coordinator).call(request).await?;
    let refusal = codes.into_iter().find(|code| !DONE.contains(code));
    refusal.map_or(Ok(()), |code| Err(Error::refused(&coordinator, &R::API, code)))
}
