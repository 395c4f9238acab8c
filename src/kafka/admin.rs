//! The changes that the operator makes to a group: removing members, and committing offsets.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use backon::Retryable;
use jiff::Timestamp;
use tokio::time::Instant;

use super::{
    address::Address,
    broker::Broker,
    budget::{self, FREE_BYTES_PER_GROUP},
    client::{Client, RETRY_BACKOFF, RETRY_TIMEOUT},
    codec::{Api, Code},
    coordinators::{self, outcome_of},
    error::{Error, Kind},
    messages::{
        GroupRequest, Request,
        cluster::Metadata,
        leave::{ClosingHeartbeat, LeaveGroup, ShareLeave, StreamsLeave},
        offsets::{
            AlterShareGroupOffsets, CodesByTopic, Commits, DescribeShareGroupOffsets, ListOffsets, Mark, OffsetCommit,
            OffsetFetch, Partitions,
        },
    },
    watched::Watched,
};
use crate::{
    group::{
        names::Protocol,
        snapshot::{Member, StartCommit},
    },
    sync::lock,
};

/// A member that has already gone counts as removed.
const REMOVED: [Code; 4] = [Code::NONE, Code::UNKNOWN_MEMBER_ID, Code::FENCED_INSTANCE_ID, Code::GROUP_ID_NOT_FOUND];

pub async fn remove_members(client: &Client, group: &Watched, members: &[Member], reason: &str) -> Result<(), Error> {
    if members.is_empty() {
        return Ok(());
    }
    // The broker would remove whoever holds the instance id by now.
    if members.iter().any(|member| member.id.is_empty()) {
        return Err(Error::new(Kind::RequestRefused, "a member cannot be removed without its member id"));
    }
    let protocol = lock(&group.tracker).protocol;
    if matches!(protocol, None | Some(Protocol::Classic | Protocol::Consumer)) {
        return send_leave(client, group, &LeaveGroup { group: group.id(), members, reason }).await;
    }
    for member in members {
        match protocol {
            Some(Protocol::Share) => {
                send_leave(client, group, &ShareLeave { group: group.id(), member_id: &member.id }).await?
            }
            _ => send_leave(client, group, &StreamsLeave { group: group.id(), member }).await?,
        }
    }
    Ok(())
}

pub async fn release_member(client: &Client, group: &Watched, member: &Member) -> Result<(), Error> {
    let Some(instance_id) = &member.instance_id else {
        return Err(Error::new(Kind::RequestRefused, "only a static member can be released"));
    };
    send_leave(client, group, &ClosingHeartbeat { group: group.id(), member_id: &member.id, instance_id }).await
}

async fn send_leave<R: Request<Reply = Vec<Code>>>(client: &Client, group: &Watched, request: &R) -> Result<(), Error> {
    with_coordinator(client, group, |coordinator| async move {
        let refusal = coordinator.call(request).await?.into_iter().find(|code| !REMOVED.contains(code));
        refusal.map_or(Ok(()), |code| Err(Error::refused(&coordinator.address, R::API, code)))
    })
    .await
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CommitOutcome {
    /// Each partition has its new commit, or had got another commit meanwhile.
    Done,
    /// Nothing was written, because Kafka takes an outsider's commit only for an empty group. The ACLs would allow it.
    GroupHasMembers,
}

const HAS_MEMBERS: [Code; 4] =
    [Code::UNKNOWN_MEMBER_ID, Code::ILLEGAL_GENERATION, Code::REBALANCE_IN_PROGRESS, Code::NON_EMPTY_GROUP];

pub async fn commit(
    client: &Client,
    group: &Watched,
    wanted: &[StartCommit],
    is_share: bool,
) -> Result<CommitOutcome, Error> {
    if wanted.is_empty() {
        return Ok(CommitOutcome::Done);
    }
    with_coordinator(client, group, |broker| async move { try_commit(&broker, group.id(), wanted, is_share).await })
        .await
}

async fn try_commit(
    coordinator: &Broker,
    group: &str,
    wanted: &[StartCommit],
    is_share: bool,
) -> Result<CommitOutcome, Error> {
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
        Ok(CommitOutcome::Done)
    } else if is_share {
        let outcome = send_commits(coordinator, &AlterShareGroupOffsets { group, commits: &commits }).await?;
        // The reply for a share group with members leaves out what the broker found about the topics.
        let rights =
            coordinator.call(&Metadata::WithOperations(commits.keys().map(|it| it.to_string()).collect())).await?;
        let unreadable = rights.topics.iter().find(|topic| topic.may_read == Some(false));
        let refused = Code::TOPIC_AUTHORIZATION_FAILED;
        unreadable.map_or(Ok(outcome), |it| Err(commit_error(&coordinator.address, Metadata::API, &it.name, refused)))
    } else {
        send_commits(coordinator, &OffsetCommit { group, commits: &commits }).await
    }
}

async fn send_commits<R: Request<Reply = Result<CodesByTopic, Code>>>(
    coordinator: &Broker,
    request: &R,
) -> Result<CommitOutcome, Error> {
    let topics = coordinator.call(request).await?.unwrap_or_else(|code| vec![(String::new(), vec![code])]);
    let mut outcome = CommitOutcome::Done;
    for (topic, codes) in topics {
        for code in codes {
            if HAS_MEMBERS.contains(&code) {
                outcome = CommitOutcome::GroupHasMembers;
            } else if code != Code::NONE {
                return Err(commit_error(&coordinator.address, R::API, &topic, code));
            }
        }
    }
    Ok(outcome)
}

fn commit_error(broker: &Address, api: Api, topic: &str, code: Code) -> Error {
    let resource = match code {
        Code::GROUP_AUTHORIZATION_FAILED => "the group".to_owned(),
        Code::TOPIC_AUTHORIZATION_FAILED if topic.is_empty() => "each topic".to_owned(),
        Code::TOPIC_AUTHORIZATION_FAILED => format!("topic {topic:.249}"),
        _ => return Error::refused(broker, api, code),
    };
    Error::at(Kind::NotAuthorized, broker, "ACL", format_args!("committing needs the Read ACL on {resource} ({code})"))
}

/// By topic and partition, the first offset from a time on. Also the topics on which we lack the Read ACL.
pub type Found = (BTreeMap<(String, i32), i64>, BTreeSet<String>);

/// A partition with no record that new is left out, so one that cannot be asked is an error.
pub async fn look_up(client: &Client, topics: Vec<String>, time: Option<Timestamp>) -> Result<Found, Error> {
    let (request, started) = (&Metadata::WithOperations(topics), Instant::now());
    let attempt = || async {
        let metadata = client.any_broker(|broker| async move { broker.call(request).await }).await?;
        let unreadable = metadata.topics.iter().filter(|topic| topic.may_read == Some(false));
        let mut found = (BTreeMap::new(), unreadable.map(|topic| topic.name.clone()).collect());
        let (Some(time), mut by_leader) = (time, HashMap::<_, Partitions>::new()) else { return Ok(found) };
        for topic in &metadata.topics {
            let unavailable =
                || Error::new(Kind::PartitionUnavailable, format!("topic {:.249} lacks a leader", topic.name));
            for (number, leader) in topic.leaders.as_ref().map_err(|_| unavailable())? {
                let leader = metadata.brokers.get(leader).ok_or_else(unavailable)?;
                by_leader.entry(leader).or_default().entry(topic.name.clone()).or_default().push(*number);
            }
        }
        for (leader, partitions) in &by_leader {
            let offsets = client
                .broker(leader)
                .call(&ListOffsets { mark: Mark::Time(time.as_millisecond()), partitions })
                .await?;
            for (topic, number) in partitions.iter().flat_map(|(topic, all)| all.iter().map(move |it| (topic, it))) {
                let answer = offsets.get(topic).and_then(|all| all.get(number));
                let answer = answer.ok_or_else(|| Error::left_out(leader, ListOffsets::API))?;
                let offset = answer.map_err(|code| Error::refused(leader, ListOffsets::API, code))?;
                found.0.extend(offset.map(|offset| ((topic.clone(), *number), offset)));
            }
        }
        Ok::<_, Error>(found)
    };
    let attempt = || budget::charging_to(client.budget.open_reservation(FREE_BYTES_PER_GROUP), attempt());
    attempt.retry(RETRY_BACKOFF).when(|error| error.is_transient() && started.elapsed() < RETRY_TIMEOUT).await
}

/// Runs `change` on the group's coordinator. After a fault that may pass, it looks the coordinator up again and retries.
pub async fn with_coordinator<T, F>(
    client: &Client,
    group: &Watched,
    change: impl Fn(Arc<Broker>) -> F,
) -> Result<T, Error>
where
    F: Future<Output = Result<T, Error>>,
{
    let started = Instant::now();
    let attempt = || async {
        let coordinator = match group.coordinator() {
            Some(coordinator) => coordinator,
            None => outcome_of(&coordinators::find(client, vec![group.id().to_owned()]).await, group.id())?,
        };
        change(client.broker(&coordinator)).await.inspect_err(|_| group.set_coordinator(None))
    };
    let attempt = || budget::charging_to(client.budget.open_reservation(FREE_BYTES_PER_GROUP), attempt());
    attempt.retry(RETRY_BACKOFF).when(|error| error.is_transient() && started.elapsed() < RETRY_TIMEOUT).await
}
