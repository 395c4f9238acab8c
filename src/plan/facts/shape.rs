//! The facts besides partitions that decide a group's size. What the broker shows wins over what is declared, but a
//! pod's threads join one by one and other members come and go, so a count must last before it is believed.

use std::collections::BTreeSet;

use super::members::Members;
use crate::api::{Spec, Status};
use crate::group::{names::Assignor, snapshot::Member, snapshot::Snapshot};
use crate::plan::model::{Since, Workload, deadlines::STEADY_COUNT};
use crate::plan::state::Seats;

/// As last shown by the broker, and kept in status.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Shape {
    pub assignor: Option<String>,
    pub members_per_pod: Option<u32>,
    /// The most of those that read any one topic, if that is not all of them.
    pub members_per_topic: Option<u32>,
    /// `None` until the members have been counted once.
    pub other_members: Option<u32>,
    /// Kafka Connect keeps so many members, and spreads them over however many pods there are.
    pub connect_tasks: Option<u32>,
}

/// A count of the members: in each pod, on one topic in each pod, and outside the pods.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Count {
    per_pod: Option<u32>,
    per_topic: Option<u32>,
    others: u32,
    connect_tasks: Option<u32>,
}

impl Shape {
    pub fn learn(seats: &Seats, members: &Members, steady: &mut Since<Count>) -> Self {
        let (spec, status) = (seats.resource.spec, seats.resource.status);
        let Status { members_per_pod, members_per_topic, other_members, connect_tasks, .. } = *status;
        let mut shape = Self {
            assignor: status.assignor.clone(),
            members_per_pod,
            members_per_topic,
            other_members,
            connect_tasks,
        };
        if let Some(snapshot) = members.fresh {
            let in_use = !seats.is_empty() || spec.has_workload() || status.asleep.is_some();
            if snapshot.members.is_empty() && !in_use {
                shape = Self::default();
            } else if !snapshot.members.is_empty() && snapshot.assignor.is_some() {
                shape.assignor.clone_from(&snapshot.assignor);
            }
        }
        let is_task = |member: &Member| member.client_id.starts_with("connector-consumer-");
        let tasks = members.fresh.map(|it| &it.members).filter(|all| !all.is_empty() && all.iter().all(is_task));
        let counted = count_members(seats, members).map(|(per_pod, others)| match tasks.map(|all| all.len() as u32) {
            None => Count { per_pod, per_topic: count_on_one_topic(seats, members), others, connect_tasks: None },
            connect_tasks => Count { per_pod: Some(1), per_topic: None, others: 0, connect_tasks },
        });
        // A dead member that we cannot trace passes for another's until its session ends.
        let traced = members.untraced.pod_count() == 0 && !spec.has_workload();
        let delay = if traced { STEADY_COUNT } else { STEADY_COUNT + members.session_timeout() };
        let lasting = steady.steady_value(delay, counted, seats.now);
        let has_pods = !seats.is_empty() || seats.resource.workload.is_some();
        let nothing_to_disturb = !has_pods || shape.other_members.is_none();
        if let Some(Count { per_pod, per_topic, others, connect_tasks }) =
            if nothing_to_disturb { counted } else { lasting }
        {
            if per_pod.is_some() {
                shape.connect_tasks = connect_tasks;
                (shape.members_per_pod, shape.members_per_topic) =
                    (per_pod, per_topic.filter(|it| Some(*it) < per_pod));
            }
            shape.other_members = Some(others);
        }
        shape
    }

    /// A custom assignor's name says nothing of its arithmetic, so the declared one stands in for it.
    pub fn known_assignor(&self, spec: &Spec) -> Option<Assignor> {
        self.assignor.as_deref().and_then(Assignor::shown_as).or(spec.consumer.assignor)
    }

    pub fn members_per_pod(&self, spec: &Spec) -> u32 {
        self.members_per_pod.or(spec.consumer.members_per_pod).unwrap_or(1).max(1)
    }

    /// The most members that are of use. Where a pod's listeners read different topics, the widest topic decides.
    pub fn ceiling(&self, spec: &Spec, snapshot: &Snapshot, assignor: Assignor) -> u32 {
        match self.members_per_topic {
            Some(each) => (snapshot.ceiling(Assignor::Range) / each.max(1)).saturating_mul(self.members_per_pod(spec)),
            None => snapshot.ceiling(assignor).min(self.connect_tasks.unwrap_or(u32::MAX)),
        }
    }
}

fn count_on_one_topic(seats: &Seats, members: &Members) -> Option<u32> {
    let readers = |seat, topic| members.live(seat).filter(|own| own.member.subscription.contains(topic)).count() as u32;
    let counts = seats.iter().flat_map(|seat| {
        members.live(seat).flat_map(|own| &own.member.subscription).map(move |topic| readers(seat, topic))
    });
    counts.max()
}

/// The members in each of our pods and those outside them, if the group is quiet enough to tell.
fn count_members(seats: &Seats, members: &Members) -> Option<(Option<u32>, u32)> {
    let (spec, snapshot) = (seats.resource.spec, members.fresh?);
    let unexplained = members.untraced.members.len() as u32;
    if spec.has_workload() {
        let known = seats.resource.status.members_per_pod.or(spec.consumer.members_per_pod).unwrap_or(1);
        let counted = snapshot.members.iter().filter(|member| !members.of_other_topics.contains(member.id.as_str()));
        let counted: Vec<_> = counted.collect();
        let workload = seats.resource.workload.filter(|it| it.pods == it.replicas && snapshot.state.is_at_rest())?;
        return Some(count_in_workload(workload, &counted, known));
    }
    if seats.is_empty() {
        // An observed group is advised as a whole, as if its members were ours.
        return Some((None, if spec.template.is_some() { members.strangers + unexplained } else { 0 }));
    }
    let changing = seats.iter().any(|seat| seat.is_retired() || seats.is_outdated(seat));
    if changing || !snapshot.state.is_at_rest() {
        return None;
    }
    let pods = members.untraced.pod_count();
    Some(match unexplained.checked_div(pods) {
        None => {
            let most = seats.iter().map(|seat| members.live(seat).count() as u32).max();
            (most.filter(|most| *most > 0), members.strangers + unexplained)
        }
        // Reading extra threads as other people's members would shrink the group, and then grow it again, for ever.
        Some(each) => {
            let each = each.max(spec.consumer.members_per_pod.unwrap_or(1));
            (Some(each), members.strangers + unexplained.saturating_sub(pods * each))
        }
    })
}

/// A workload's members cannot be traced to its pods, so they go by counts and addresses.
fn count_in_workload(workload: Workload, all: &[&Member], known: u32) -> (Option<u32>, u32) {
    let members = all.len() as u32;
    let hosts = all.iter().map(|member| &member.host).collect::<BTreeSet<_>>().len() as u32;
    // With fewer addresses than pods, some pods have yet to join or are behind NAT, and the quotient is only a floor.
    let each = (workload.replicas > 0).then(|| members / hosts.max(workload.replicas));
    let each = each.filter(|each| hosts >= workload.replicas || *each > known);
    // A static member outlasts its pod by a session timeout, so it may not be anybody's.
    let dynamic = all.iter().filter(|member| member.instance_id.is_none()).count() as u32;
    (each, members.saturating_sub(workload.replicas.saturating_mul(each.unwrap_or(known))).min(dynamic))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn counted(replicas: u32, hosts: usize, members: usize, known: u32) -> (Option<u32>, u32) {
        let members: Vec<_> =
            (0..members).map(|at| Member { host: (at % hosts).to_string(), ..Member::default() }).collect();
        count_in_workload(Workload { replicas, pods: replicas }, &Vec::from_iter(&members), known)
    }

    #[test]
    fn threads_strangers_pending_pods_and_nat_are_told_apart() {
        assert_eq!(counted(3, 3, 12, 1), (Some(4), 0));
        assert_eq!(counted(3, 6, 6, 1), (Some(1), 3));
        assert_eq!(counted(6, 3, 12, 4), (None, 0));
        assert_eq!(counted(3, 1, 12, 1), (Some(4), 0));
    }
}
