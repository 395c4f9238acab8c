//! What a group's coordinator knows: its members and its commits.

use std::{collections::HashMap, sync::Arc};

use super::{
    address::Address,
    broker::Broker,
    client::Client,
    code::Code,
    error::{Error, Kind},
    messages::{
        Request,
        cluster::FindCoordinator,
        describe::{ConsumerGroupDescribe, DescribeGroups, Description, ListOtherKinds},
        offsets::{OffsetFetch, Offsets},
    },
};
use crate::group::snapshot::State;

/// By group id.
pub type Outcomes<T> = HashMap<String, Result<T, Error>>;

pub struct GroupFacts {
    pub description: Description,
    pub commits: Offsets,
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
    let descriptions = describe(coordinator, &groups).await?;
    groups.retain(|group| descriptions.get(group).is_some_and(Result::is_ok));
    let mut commits = coordinator.ask::<OffsetFetch>(&groups).await?;
    let with_commits = |(group, description): (String, Result<_, _>)| {
        let facts = description.and_then(|description| Ok(GroupFacts { description, commits: commits.take(&group)? }));
        (group, facts.map(Arc::new))
    };
    Ok(descriptions.into_iter().map(with_commits).collect())
}

/// DescribeGroups calls a KIP-848 group dead, so it is asked second. Both are asked every time, since a running group
/// can change its protocol.
async fn describe(coordinator: &Broker, groups: &[String]) -> Result<Outcomes<Description>, Error> {
    let mut outcomes = Outcomes::new();
    let mut classic = groups.to_vec();
    match coordinator.ask::<ConsumerGroupDescribe>(groups).await {
        Ok(mut answers) => classic.retain(|group| {
            let is_classic = matches!(answers.code(group), Some(Code::GROUP_ID_NOT_FOUND | Code::UNSUPPORTED_VERSION));
            if !is_classic {
                outcomes.insert(group.clone(), answers.take(group));
            }
            is_classic
        }),
        Err(error) if error.kind == Kind::UnsupportedBroker => {}
        Err(error) => return Err(error),
    }
    let mut answers = coordinator.ask::<DescribeGroups>(&classic).await?;
    for group in classic {
        let description = answers.take(&group).and_then(|description| of_consumers(coordinator, description));
        outcomes.insert(group, description);
    }
    refuse_other_kinds(coordinator, &mut outcomes).await?;
    Ok(outcomes)
}

/// Both describes call a share group or a KIP-1071 group dead, whatever members it has.
async fn refuse_other_kinds(coordinator: &Broker, outcomes: &mut Outcomes<Description>) -> Result<(), Error> {
    let is_dead = |outcome: &Result<Description, Error>| outcome.as_ref().is_ok_and(|it| it.state == State::Dead);
    if !outcomes.values().any(is_dead) {
        return Ok(());
    }
    let (address, api) = (&coordinator.address, &ListOtherKinds::API);
    let kinds = match coordinator.call(&ListOtherKinds).await {
        Err(error) if error.kind == Kind::UnsupportedBroker => return Ok(()),
        // A proxy or a managed service may refuse to list groups at all.
        Ok(Err(Code::CLUSTER_AUTHORIZATION_FAILED | Code::GROUP_AUTHORIZATION_FAILED)) => return Ok(()),
        reply => reply.and_then(|reply| reply.map_err(|code| Error::refused(address, api, code))),
    };
    for (group, outcome) in outcomes.iter_mut().filter(|(_, outcome)| is_dead(outcome)) {
        let unsupported = |kind| {
            Err(Error::at(
                Kind::UnsupportedGroup,
                address,
                api.name,
                format!("this is {kind}, which is not yet supported"),
            ))
        };
        match kinds.as_ref().map(|kinds| kinds.get(group).map(String::as_str)) {
            Ok(Some("share")) => *outcome = unsupported("a share group (KIP-932)"),
            Ok(Some("streams")) => *outcome = unsupported("a streams group (KIP-1071, group.protocol=streams)"),
            Ok(_) => {}
            Err(error) => *outcome = Err(error.clone()),
        }
    }
    Ok(())
}

fn of_consumers(coordinator: &Broker, description: Description) -> Result<Description, Error> {
    let Some(foreign_type) = &description.foreign_type else { return Ok(description) };
    let shown: String = foreign_type.chars().take(64).collect();
    let cause = format!("this is not a group of consumers: its protocol type is {shown:?}; check the group id");
    Err(Error::at(Kind::UnsupportedGroup, &coordinator.address, DescribeGroups::API.name, cause))
}

/// One group's share of a batch's outcomes.
pub fn outcome_of<T: Clone>(outcomes: &Outcomes<T>, group: &str) -> Result<T, Error> {
    outcomes.get(group).cloned().unwrap_or_else(|| Err(Error::new(Kind::BadReply, "no reply mentions the group")))
}
