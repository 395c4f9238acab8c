//! The facts about a group from which every part of sizing starts: its current size, and how much of it could be read.

use std::sync::Arc;

use crate::api::{Mode, Spec};
use crate::group::flow::Timelines;
use crate::group::names::STREAMS_ASSIGNOR;
use crate::group::snapshot::{Snapshot, State};
use crate::plan::{facts::Layout, facts::Members, facts::Shape, model::Size, state::Seats};

/// What sizing knows about the group in one pass.
pub struct Inputs<'a> {
    pub seats: &'a Seats<'a>,
    pub members: &'a Members<'a>,
    pub timelines: &'a Timelines,
    pub spec: &'a Spec,
    pub shape: &'a Shape,
    /// Set if the operator places the partitions.
    pub layout: Option<&'a Arc<Layout>>,
    /// It may yet relieve a member that is at risk by moving some.
    pub may_move: bool,
    /// The snapshot without the excluded topics, and without the members that read only other topics.
    pub snapshot: Option<&'a Snapshot>,
    /// `None` for a group that has yet to get a size.
    pub current: Option<u32>,
    /// The highest minimum that applies now.
    pub floor: Size,
}

impl Inputs<'_> {
    pub fn has_pods(&self) -> bool {
        self.current.is_some_and(|pods| pods > 0)
    }

    /// The current size, if the resource has pods or a workload to size.
    pub fn managed_replicas(&self) -> Option<u32> {
        if is_sized(self.spec) { self.current } else { None }
    }

    pub fn is_complete(&self) -> bool {
        self.snapshot.is_some_and(|snapshot| is_complete(self.spec, self.shape, snapshot))
    }
}

/// Whether all of the group could be read. Partial data may scale a group up, but never down.
fn is_complete(spec: &Spec, shape: &Shape, snapshot: &Snapshot) -> bool {
    let assignor_known = shape.assignor.is_some() || spec.consumer.assignor.is_some();
    let lacks_tasks = shape.assignor.as_deref() == Some(STREAMS_ASSIGNOR) && snapshot.tasks.is_none();
    snapshot.lag().is_some() && !lacks_tasks && (assignor_known || snapshot.members.is_empty())
}

/// The current size: the one last asked for or, if the group is only observed, the pods that run.
pub fn current(seats: &Seats, shape: &Shape, snapshot: Option<&Snapshot>) -> Option<u32> {
    let resource = seats.resource;
    let (spec, status) = (resource.spec, resource.status);
    match spec.scaling.mode {
        _ if spec.has_workload() => resource.workload.map(|workload| workload.replicas),
        _ if spec.template.is_none() => Some((snapshot?.members.len() as u32).div_ceil(shape.members_per_pod(spec))),
        Mode::Manual => (!seats.is_empty()).then(|| seats.size()),
        Mode::Auto | Mode::Floor => {
            let stored = if seats.is_empty() {
                status.desired_replicas.filter(|pods| *pods == 0)
            } else {
                status.desired_replicas.or(Some(seats.size()))
            };
            // Our own `replicas` is written before status, and outlives it. But a write through `/scale` may not be ours.
            let in_doubt = stored.is_none() || !snapshot.is_some_and(|snapshot| is_complete(spec, shape, snapshot));
            let may_be_ours = spec.scaling.mode == Mode::Auto && resource.replicas_manager.is_none();
            stored.max(spec.replicas.filter(|pods| in_doubt && may_be_ours && *pods > 0))
        }
    }
}

pub fn is_sized(spec: &Spec) -> bool {
    spec.template.is_some() || spec.has_workload()
}

pub fn is_rolling(seats: &Seats) -> bool {
    seats.any_is_outdated() || seats.resource.workload.is_some_and(|workload| workload.pods != workload.replicas)
}

pub fn declares_topics(spec: &Spec) -> bool {
    spec.pattern().is_some() || !spec.topic_names().is_empty()
}

/// Whether the snapshot's topics are the ones that the group reads. An empty group's commits may name topics that it
/// gave up long ago, so they are used only for its first size.
pub fn shows_topics(inputs: &Inputs, snapshot: &Snapshot) -> bool {
    let first_size = inputs.current.unwrap_or(0) == 0 || !is_sized(inputs.spec);
    !snapshot.topics.is_empty() && (declares_topics(inputs.spec) || snapshot.state == State::Stable || first_size)
}
