//! Works out the facts of one pass, from the observation and from what earlier passes saw.

use std::{borrow::Cow, sync::Arc};

use jiff::Timestamp;

use super::layout::{Layout, NotPlaced};
use super::members::{MemberMemory, Members};
use super::partitions::{self, Excuses, Partitions};
use super::shape::{Count, Shape};
use super::suspects::{Evidence, Suspects};
use super::unassigned;
use crate::group::flow::{Seconds, Timelines};
use crate::group::snapshot::Snapshot;
use crate::plan::model::deadlines::PLACEMENT_BACKOFF;
use crate::plan::model::{Calls, Observation, Pod, Resource, Since, SinceByPod, SuccessorEvents};
use crate::plan::state::{self, Proposal, Seats};

/// What earlier passes saw. Losing it only makes the next decisions wait.
#[derive(Debug, Default)]
pub struct FactMemory {
    pub timelines: Timelines,
    /// When a stopping pod's hold ended, and so its app's own grace period began.
    pub hold_ends: SinceByPod,
    /// When the operator last gave up on a placement that the group did not take.
    pub placement_given_up: Option<Timestamp>,
    /// As of the last pass.
    pub not_placed: Option<NotPlaced>,
    layout: Option<Arc<Layout>>,
    members: MemberMemory,
    excuses: Excuses,
    suspects: Suspects,
    member_count: Since<Count>,
    unassigned_topic: Since,
}

impl FactMemory {
    fn follow_layout(
        &mut self,
        seats: &Seats,
        members: &Members,
        shape: &Shape,
        is_snapshot_new: bool,
    ) -> Result<Arc<Layout>, NotPlaced> {
        let is_backing_off = self.placement_given_up.is_some_and(|at| !seats.passed(at, PLACEMENT_BACKOFF));
        self.not_placed = NotPlaced::find(seats, members, shape).or(is_backing_off.then_some(NotPlaced::NotFollowed));
        if let Some(why) = self.not_placed {
            self.layout = None;
            return Err(why);
        }
        if self.layout.is_none() || (is_snapshot_new && members.group().is_at_rest()) {
            self.layout = Layout::of_seats(seats, members, shape, &self.timelines).map(Arc::new);
        }
        self.layout.clone().ok_or(NotPlaced::NotKnownYet)
    }
}

/// What sizing has learned or been told of a member, which the timelines need to estimate its position between commits.
#[derive(Clone, Copy)]
pub struct MemberCapacity {
    pub records_per_second: f64,
    /// A member whose records wait this long is working through a backlog.
    pub backlog_from: Seconds,
}

pub struct Facts<'a> {
    pub resource: &'a Resource<'a>,
    pub now: Timestamp,
    /// These change as the policies' proposals are applied. The other facts stay as they were gathered.
    pub seats: Seats<'a>,
    pub members: Members<'a>,
    pub partitions: Partitions<'a>,
    pub suspects: &'a Suspects,
    pub shape: Shape,
    pub layout: Result<Arc<Layout>, NotPlaced>,
    /// The fresh snapshot, without the excluded topics and the members that read only other topics.
    pub counted_snapshot: Option<Cow<'a, Snapshot>>,
    /// No earlier pass has seen that snapshot.
    pub is_snapshot_new: bool,
    /// A topic that only a rebalance will get assigned, and whether the clients have had their time to ask for one.
    pub unassigned_topic: Option<(&'a str, bool)>,
    pub orphans: &'a [Pod],
    pub most_nodes_are_lost: bool,
    pub successor_events: SuccessorEvents,
    pub(super) hold_ends: &'a SinceByPod,
}

impl<'a> Facts<'a> {
    pub fn gather(
        observation: &'a Observation<'a>,
        calls: &'a Calls,
        memory: &'a mut FactMemory,
        capacity: MemberCapacity,
        now: Timestamp,
    ) -> Self {
        let mut seats = state::restore(observation, calls, now);
        let members = Members::gather(observation, &seats, &mut memory.members);
        let shape = Shape::learn(&seats, &members, &mut memory.member_count);
        seats.apply(unassigned::beyond_help(&seats, &members).map(Proposal::UnassignedTopics));
        let unassigned = unassigned::awaiting_rebalance(&seats, &members);
        let is_overdue =
            memory.unassigned_topic.has_lasted(unassigned.unwrap_or_default().1, unassigned.is_some(), now);

        let counted_snapshot =
            members.fresh.map(|snapshot| without_excluded(&observation.resource, &members, snapshot));
        let timelines = &mut memory.timelines;
        if let Some(stored) = seats.resource.status.commit_pattern {
            timelines.restore_commit_pattern(stored);
        }
        let restores_state = members.is_kafka_streams(&seats);
        timelines.restore_time =
            if restores_state { seats.resource.spec.rollout.progress_deadline_seconds.into() } else { 0.0 };
        let (is_first_snapshot, numbering) = (timelines.first_seen().is_none(), timelines.numbering);
        let is_snapshot_new = counted_snapshot
            .as_deref()
            .is_some_and(|snapshot| timelines.follow(snapshot, capacity.records_per_second, capacity.backlog_from));
        if is_first_snapshot {
            partitions::restore(timelines, &seats);
        }
        partitions::annotate(timelines, &seats, &members);
        // These are all that keep an index from one pass to the next.
        if timelines.numbering != numbering {
            memory.layout = None;
            memory.suspects.forget_assignments();
        }
        let layout = memory.follow_layout(&seats, &members, &shape, is_snapshot_new);
        let partitions = Partitions::new(&memory.timelines, &seats, &members, &mut memory.excuses);
        let known_layout = layout.as_deref().ok();
        memory.suspects.follow(&Evidence {
            seats: &seats,
            members: &members,
            partitions: &partitions,
            layout: known_layout,
        });
        Self {
            resource: &observation.resource,
            now,
            partitions,
            suspects: &memory.suspects,
            seats,
            members,
            shape,
            layout,
            counted_snapshot,
            is_snapshot_new,
            unassigned_topic: unassigned.map(|(topic, _)| (topic, is_overdue)),
            orphans: observation.orphans,
            most_nodes_are_lost: observation.most_nodes_are_lost,
            successor_events: observation.successor_events,
            hold_ends: &memory.hold_ends,
        }
    }

    /// The pods that an earlier resource of this name left behind, and that this one is to replace.
    pub fn remaining_orphans(&self) -> impl Iterator<Item = &'a Pod> + use<'a> {
        let has_pods = self.resource.revision.is_some() && !self.resource.deleted;
        self.orphans.iter().filter(move |pod| has_pods && !pod.gone)
    }
}

fn without_excluded<'a>(resource: &Resource, members: &Members, snapshot: &'a Snapshot) -> Cow<'a, Snapshot> {
    let (mut snapshot, scaling) = (Cow::Borrowed(snapshot), &resource.spec.scaling);
    if !members.of_other_topics.is_empty() {
        snapshot.to_mut().members.retain(|member| !members.of_other_topics.contains(member.id.as_str()));
    }
    if snapshot.topics.keys().chain(snapshot.missing_topics.keys()).any(|topic| scaling.excludes(topic)) {
        snapshot.to_mut().topics.retain(|topic, _| !scaling.excludes(topic));
        snapshot.to_mut().missing_topics.retain(|topic, _| !scaling.excludes(topic));
    }
    snapshot
}
