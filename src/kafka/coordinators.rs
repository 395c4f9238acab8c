//! What a group's coordinator knows: its members and its commits.

use std::{collections::HashMap, sync::Arc, time::Duration};

use tokio::time::Instant;

use super::{
    address::Address,
    broker::Broker,
    budget::{FREE_BYTES_PER_GROUP, charging_to},
    client::Client,
    codec::{Api, Code},
    error::{Error, Kind},
    messages::{
        GroupRequest,
        cluster::{DescribeConfigs, FindCoordinator, Metadata},
        describe::{
            ConsumerGroupDescribe, DescribeGroups, Description, ListGroups, ShareGroupDescribe, StreamsGroupDescribe,
        },
        offsets::{DescribeShareGroupOffsets, OffsetFetch, Offsets, Unacknowledged},
    },
};
use crate::group::{
    names::Protocol,
    snapshot::{Lacks, ListedGroup, Member, State, USUAL_SHARE_LIMIT},
};

/// By group id.
pub type Outcomes<T> = HashMap<String, Result<T, Error>>;

pub struct GroupFacts {
    pub description: Description,
    pub commits: Offsets,
    /// These two are for share groups.
    pub unacknowledged: Unacknowledged,
    pub share_limit: Option<u32>,
}

pub async fn find(client: &Client, mut groups: Vec<String>) -> Outcomes<Address> {
    let mut outcomes = Outcomes::new();
    groups.sort();
    groups.dedup();
    // A broker hangs up on an id that is too long, which would fail the whole batch.
    for group in groups.extract_if(.., |group| group.is_empty() || group.len() > i16::MAX as usize) {
        outcomes.insert(group, Err(Error::new(Kind::InvalidGroup, "a group id must have 1 to 32767 bytes")));
    }
    if !groups.is_empty() {
        let groups = &groups;
        let mut answers = client.any_broker(|broker| async move { broker.ask::<FindCoordinator>(groups).await }).await;
        for group in groups {
            let answer = answers.as_mut().map_err(|error| error.clone()).and_then(|answers| answers.take(group));
            outcomes.insert(group.clone(), answer);
        }
    }
    outcomes
}

pub async fn read(coordinator: &Broker, mut groups: Vec<String>) -> Result<Outcomes<Arc<GroupFacts>>, Error> {
    groups.sort();
    groups.dedup();
    let of_consumers =
        |(group, found): (_, Result<_, _>)| (group, found.and_then(|it| require_consumers(coordinator, it)));
    let descriptions: Outcomes<_> = describe(coordinator, &groups).await?.into_iter().map(of_consumers).collect();
    groups.retain(|group| descriptions.get(group).is_some_and(Result::is_ok));
    let is_shared = |description: &Description| description.protocol == Some(Protocol::Share);
    let (shared, others): (Vec<_>, Vec<_>) =
        groups.into_iter().partition(|it| descriptions[it].as_ref().is_ok_and(is_shared));
    let mut commits = coordinator.ask::<OffsetFetch>(&others).await?;
    // A share group's offsets come from other brokers, whose failure must not fail the other groups.
    let mut progress = async {
        let limit = if shared.is_empty() { None } else { Some(share_limit(coordinator).await?) };
        Ok::<_, Error>((coordinator.ask::<DescribeShareGroupOffsets>(&shared).await?, limit))
    }
    .await;
    let mut with_commits = |group: &str, description: Description| {
        let ((commits, unacknowledged), share_limit) = match &mut progress {
            _ if !is_shared(&description) => ((commits.take(group)?, Unacknowledged::new()), None),
            Ok((answers, limit)) => (answers.take(group)?, *limit),
            Err(error) => return Err(error.clone()),
        };
        Ok(Arc::new(GroupFacts { description, commits, unacknowledged, share_limit }))
    };
    let complete = |(group, description): (String, Result<_, _>)| {
        let facts = description.and_then(|description| with_commits(&group, description));
        (group, facts)
    };
    Ok(descriptions.into_iter().map(complete).collect())
}

/// Every group of the cluster that has a member for which `is_wanted` holds.
pub async fn survey(client: &Client, is_wanted: impl Fn(&Member) -> bool) -> Result<Vec<ListedGroup>, Error> {
    const AT_ONCE: usize = 100;
    let reservation = || client.budget.open_reservation(FREE_BYTES_PER_GROUP);
    let metadata = client.any_broker(|broker| async move { broker.call(&Metadata::Topics(Vec::new())).await });
    let mut found = Vec::new();
    for address in charging_to(reservation(), metadata).await?.brokers.values() {
        let broker = client.broker(address);
        let ids = charging_to(reservation(), broker.call(&ListGroups)).await?;
        for ids in ids.map_err(|code| Error::refused(address, Api::ListGroups, code))?.chunks(AT_ONCE) {
            for (id, description) in charging_to(reservation(), describe(&broker, ids)).await? {
                let Ok(Description { protocol, foreign_type, assignor, members, .. }) = description else { continue };
                let members: Vec<_> = members.into_iter().map(|(member, _)| member).collect();
                let protocol = protocol.map(|it| it.to_string()).or(foreign_type).unwrap_or_default();
                found.extend(members.iter().any(&is_wanted).then_some(ListedGroup { id, protocol, assignor, members }));
            }
        }
    }
    Ok(found)
}

/// DescribeGroups calls a group of any newer kind dead. All are asked every time, since a running group can change its
/// protocol.
async fn describe(coordinator: &Broker, groups: &[String]) -> Result<Outcomes<Description>, Error> {
    let mut outcomes = Outcomes::new();
    let consumer = !describe_as::<ConsumerGroupDescribe>(coordinator, groups, &mut outcomes).await?;
    let classic: Vec<_> = groups.iter().filter(|group| !outcomes.contains_key(*group)).cloned().collect();
    let mut answers = coordinator.ask::<DescribeGroups>(&classic).await?;
    for group in classic {
        let description = answers.take(&group);
        outcomes.insert(group, description);
    }
    let dead = |outcomes: &Outcomes<Description>| {
        let is_dead = |group: &&String| matches!(outcomes.get(*group), Some(Ok(it)) if it.state == State::Dead);
        groups.iter().filter(is_dead).cloned().collect::<Vec<_>>()
    };
    let share = !describe_as::<ShareGroupDescribe>(coordinator, &dead(&outcomes), &mut outcomes).await?;
    let streams = !describe_as::<StreamsGroupDescribe>(coordinator, &dead(&outcomes), &mut outcomes).await?;
    for description in outcomes.values_mut().flatten() {
        description.lacks = Lacks { consumer, share, streams, ..description.lacks };
    }
    Ok(outcomes)
}

/// Adds the groups that are of this kind. Returns false if the broker turns out to have no such kind.
async fn describe_as<R: GroupRequest<Answer = Description>>(
    coordinator: &Broker,
    groups: &[String],
    outcomes: &mut Outcomes<Description>,
) -> Result<bool, Error> {
    let mut answers = match coordinator.ask::<R>(groups).await {
        Err(error) if error.kind == Kind::UnsupportedBroker => return Ok(false),
        answers => answers?,
    };
    let mut is_offered = true;
    for group in groups {
        match answers.code(group) {
            Some(Code::GROUP_ID_NOT_FOUND) => {}
            Some(Code::UNSUPPORTED_VERSION) => is_offered = false,
            _ => drop(outcomes.insert(group.clone(), answers.take(group))),
        }
    }
    Ok(is_offered)
}

fn require_consumers(coordinator: &Broker, description: Description) -> Result<Description, Error> {
    let Some(foreign_type) = &description.foreign_type else { return Ok(description) };
    let shown: String = foreign_type.chars().take(64).collect();
    let cause = format!("this is not a group of consumers: its protocol type is {shown:?}; check the group id");
    Err(Error::at(Kind::UnsupportedGroup, &coordinator.address, DescribeGroups::API.name(), cause))
}

/// The limit changes only when the broker restarts, and each refused request is a line in the broker's audit log.
const SHARE_LIMIT_TTL: Duration = Duration::from_secs(600);

/// The most members that the coordinator lets into a share group, or Kafka's default if we may not read its settings.
async fn share_limit(coordinator: &Broker) -> Result<u32, Error> {
    let mut known = coordinator.share_limit.lock().await;
    if let Some((limit, _)) = known.filter(|(_, asked)| asked.elapsed() < SHARE_LIMIT_TTL) {
        return Ok(limit);
    }
    let limit = match read_share_limit(coordinator).await {
        Err(error) if error.is_transient() => return Err(error),
        answer => answer.ok().flatten().unwrap_or(USUAL_SHARE_LIMIT),
    };
    Ok(known.insert((limit, Instant::now())).0)
}

async fn read_share_limit(coordinator: &Broker) -> Result<Option<u32>, Error> {
    let brokers = coordinator.call(&Metadata::Topics(Vec::new())).await?.brokers;
    let Some((broker, _)) = brokers.into_iter().find(|(_, address)| *address == coordinator.address) else {
        return Ok(None);
    };
    let value = coordinator.call(&DescribeConfigs { broker, name: "group.share.max.size" }).await?;
    Ok(value.and_then(|value| value.parse().ok()).filter(|limit| *limit > 0))
}

/// One group's outcome from a batch.
pub fn outcome_of<T: Clone>(outcomes: &Outcomes<T>, group: &str) -> Result<T, Error> {
    outcomes.get(group).cloned().unwrap_or_else(|| Err(Error::new(Kind::BadReply, "no reply mentions the group")))
}
