//! Writes where a group with no members is to start reading.

use super::{
    address::Address,
    broker::Broker,
    client::Client,
    codec::{api::Api, code::Code},
    error::{Error, Kind},
    messages::{
        Request,
        cluster::Metadata,
        commit::{AlterShareGroupOffsets, CodesByTopic, Commits, OffsetCommit},
        offsets::OffsetFetch,
        share::DescribeShareGroupOffsets,
    },
    patiently::at_coordinator,
    watched::Watched,
};
use crate::group::snapshot::StartCommit;

const HAS_MEMBERS: [Code; 4] =
    [Code::UNKNOWN_MEMBER_ID, Code::ILLEGAL_GENERATION, Code::REBALANCE_IN_PROGRESS, Code::NON_EMPTY_GROUP];

pub async fn write(client: &Client, group: &Watched, wanted: &[StartCommit], is_share: bool) -> Result<(), Error> {
    if wanted.is_empty() {
        return Ok(());
    }
    at_coordinator(client, group, |broker| async move { attempt(&broker, group.id(), wanted, is_share).await }).await
}

async fn attempt(coordinator: &Broker, group: &str, wanted: &[StartCommit], is_share: bool) -> Result<(), Error> {
    // Kafka has no conditional commit, and the snapshot that asked for these may be seconds old.
    let ids = [group.to_owned()];
    let (present, api) = if is_share {
        (coordinator.ask::<DescribeShareGroupOffsets>(&ids).await?.take(group)?.0, DescribeShareGroupOffsets::API)
    } else {
        (coordinator.ask::<OffsetFetch>(&ids).await?.take(group)?, OffsetFetch::API)
    };
    let mut commits = Commits::new();
    for commit in wanted {
        let present = present.get(&commit.topic).and_then(|topic| topic.get(&commit.partition)).unwrap_or(&Ok(None));
        if present.map_err(|code| Error::refused(&coordinator.address, api, code))? == commit.replaces {
            commits.entry(&commit.topic).or_default().push((commit.partition, commit.offset));
        }
    }
    if commits.is_empty() {
        Ok(())
    } else if is_share {
        send(coordinator, &AlterShareGroupOffsets { group, commits: &commits }).await?;
        // The reply for a share group with members leaves out what the broker found about the topics.
        let rights =
            coordinator.call(&Metadata::WithOperations(commits.keys().map(|it| it.to_string()).collect())).await?;
        let unreadable = rights.topics.iter().find(|topic| topic.may_read == Some(false));
        let refused = Code::TOPIC_AUTHORIZATION_FAILED;
        unreadable.map_or(Ok(()), |it| Err(refusal(&coordinator.address, Metadata::API, &it.name, refused)))
    } else {
        send(coordinator, &OffsetCommit { group, commits: &commits }).await
    }
}

async fn send<R: Request<Reply = Result<CodesByTopic, Code>>>(coordinator: &Broker, request: &R) -> Result<(), Error> {
    let verdicts = coordinator.call(request).await?.unwrap_or_else(|code| vec![(String::new(), vec![code])]);
    for (topic, codes) in verdicts {
        if let Some(code) = codes.into_iter().find(|code| *code != Code::NONE && !HAS_MEMBERS.contains(code)) {
            return Err(refusal(&coordinator.address, R::API, &topic, code));
        }
    }
    Ok(())
}

fn refusal(broker: &Address, api: Api, topic: &str, code: Code) -> Error {
    let resource = match code {
        Code::GROUP_AUTHORIZATION_FAILED => "the group".to_owned(),
        Code::TOPIC_AUTHORIZATION_FAILED if topic.is_empty() => "each topic".to_owned(),
        Code::TOPIC_AUTHORIZATION_FAILED => format!("topic {topic:.249}"),
        _ => return Error::refused(broker, api, code),
    };
    Error::at(Kind::NotAuthorized, broker, "ACL", format_args!("committing needs the Read ACL on {resource} ({code})"))
}
