//! Which groups the pods are really in: before a move, and when no pod joins the resource's own.

use crate::{
    api::{JoinedGroup, JoinedGroups, Spec, Status},
    group::snapshot::{ListedGroup, Member},
    plan::some_of,
};

const MOST_GROUPS: usize = 20;
const MOST_TOPICS: usize = 20;

/// A pod's name and its addresses.
pub type PodAddress = (String, Vec<String>);

pub fn is_wanted(spec: &Spec, stored: &Status) -> bool {
    let is_astray = stored.condition("PodsJoined").is_some_and(|it| it.status == "False") && stored.members == Some(0);
    spec.pod_selector.is_some() || (spec.has_pods() && is_astray)
}

/// Behind NAT the broker sees another address, but many clients put their host's name in their ids.
pub fn is_in(member: &Member, pods: &[PodAddress]) -> bool {
    // Java's default ids end in a number, as a StatefulSet's pods do.
    let is_random = |pod: &str| pod.rsplit('-').next().is_some_and(|last| last.parse::<u32>().is_err());
    let is_named =
        |id: &str, pod: &str| id.split_once(pod).is_some_and(|(_, rest)| !rest.starts_with(char::is_alphanumeric));
    let ids = || [Some(&member.client_id), member.instance_id.as_ref()].into_iter().flatten();
    pods.iter().any(|(name, addresses)| {
        addresses.contains(&member.host) || (is_random(name) && ids().any(|id| is_named(id, name)))
    })
}

pub fn of(listed: Result<Vec<ListedGroup>, String>, pods: &[PodAddress]) -> JoinedGroups {
    let describe = |group: &ListedGroup| {
        let (own, others): (Vec<_>, Vec<_>) = group.members.iter().partition(|member| is_in(member, pods));
        let topics = own.iter().flat_map(|member| member.subscription.iter().chain(member.assignment.keys()));
        let short = |name: &String| name.chars().take(255).collect();
        JoinedGroup {
            id: short(&group.id),
            protocol: short(&group.protocol),
            assignor: group.assignor.as_ref().map(short),
            topics: std::collections::BTreeSet::from_iter(topics).into_iter().take(MOST_TOPICS).map(short).collect(),
            members: own.len() as u32,
            other_members: others.len() as u32,
        }
    };
    let mut groups: Vec<_> = listed.iter().flatten().map(describe).collect();
    groups.sort_by(|one, other| one.id.cmp(&other.id));
    groups.truncate(MOST_GROUPS);
    JoinedGroups { pods: pods.len() as u32, groups, error: listed.err() }
}

pub(super) fn report(found: Option<&JoinedGroups>, status: &mut Status) {
    status.joined_groups = found.cloned().map(Box::new);
    let groups = found.iter().flat_map(|found| &found.groups).filter(|group| group.consumer_protocol().is_some());
    let ids: Vec<_> = groups.map(|group| format!("{:?}", group.id)).collect();
    let hint = format!(". The brokers show the pods in {}; check spec.groupId", some_of(&ids));
    let is_due = !ids.is_empty() && status.members == Some(0);
    for condition in
        status.conditions.iter_mut().filter(|it| is_due && it.type_ == "PodsJoined" && it.status == "False")
    {
        condition.message = condition.message.trim_end_matches(&hint).to_owned() + &hint;
    }
}
