//! Whether the operator can place the group's partitions and, if so, which there are and who reads them now.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::{members::Members, shape::Shape};
use crate::api::{Handover, PlacementMode};
use crate::group::flow::Timelines;
use crate::group::names::{Assignor, Protocol, STREAMS_ASSIGNOR};
use crate::group::placement::Partition;
use crate::group::snapshot::{Member, Snapshot, State};
use crate::plan::model::deadlines::UNSTEERABLE_RELAYS;
use crate::plan::model::{Pod, RelayReport};
use crate::plan::state::{Seat, Seats};

/// Why the group's own assignor decides who reads what.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NotPlaced {
    NoLagTarget,
    /// Under KIP-848 the broker assigns, and no request can steer it.
    ConsumerProtocol,
    /// Kafka Streams assigns tasks, and a share group's members read all partitions together.
    NoPartitionsToPlace,
    CustomAssignor,
    KafkaConnect,
    NoRelay,
    TurnedOff,
    DynamicMembers,
    OtherMembers,
    OldRelay,
    Racks,
    RelaysUnreachable,
    /// The group has rebalanced several times, and did not take the placement.
    NotFollowed,
    /// Not every relay has reported yet.
    NotKnownYet,
}

impl NotPlaced {
    pub fn find(seats: &Seats, members: &Members, shape: &Shape) -> Option<Self> {
        let (spec, assignor) = (seats.resource.spec, shape.assignor.as_deref());
        let protocol = members.last_protocol.or(spec.consumer.protocol).unwrap_or(Protocol::Classic);
        let pods = || seats.holders().filter(|(seat, pod)| seat.is_in_use() && pod.is_present()).map(|(_, pod)| pod);
        let reports = || pods().filter_map(|pod| pod.sidecar_state.report.as_ref());
        let has_dynamic_member = |seat: &Seat| members.live(seat).any(|it| !has_id_of(seats, seat, it.member));
        let is_unreachable =
            |pod: &Pod| pod.sidecar_state.unreachable.is_some_and(|(since, _)| seats.passed(since, UNSTEERABLE_RELAYS));
        Some(match protocol {
            _ if spec.scaling.target_lag_seconds.is_none() => Self::NoLagTarget,
            Protocol::Consumer => Self::ConsumerProtocol,
            Protocol::Share | Protocol::Streams => Self::NoPartitionsToPlace,
            _ if assignor == Some(STREAMS_ASSIGNOR) => Self::NoPartitionsToPlace,
            _ if shape.connect_tasks.is_some() => Self::KafkaConnect,
            _ if assignor.is_some_and(|name| Assignor::shown_as(name).is_none()) => Self::CustomAssignor,
            _ if seats.resource.revision.is_none() || spec.consumer.relay.is_none() => Self::NoRelay,
            _ if pods().any(|pod| !pod.has_relay) => Self::NoRelay,
            _ if spec.scaling.placement == Some(PlacementMode::ByAssignor) => Self::TurnedOff,
            _ if spec.handover() == Handover::Surge || seats.iter().any(has_dynamic_member) => Self::DynamicMembers,
            _ if shape.other_members > Some(0) || !members.of_other_topics.is_empty() => Self::OtherMembers,
            _ if reports().any(|report| !report.can_be_steered) => Self::OldRelay,
            _ if reports().flat_map(|report| &report.consumers).any(|it| it.has_rack) => Self::Racks,
            _ if 2 * pods().filter(|pod| is_unreachable(pod)).count() > pods().count() => Self::RelaysUnreachable,
            // Once it has begun, a new pod or a new leader need not wait for reports.
            _ if seats.resource.status.placement.is_some() => return None,
            _ if assignor.is_none() || !reports().any(RelayReport::has_members) => Self::NotKnownYet,
            _ if pods().any(|pod| pod.ready_since.is_some() && pod.sidecar_state.report.is_none()) => Self::NotKnownYet,
            _ => return None,
        })
    }

    /// As the end of a sentence.
    pub fn reason(self) -> &'static str {
        match self {
            Self::NoLagTarget => "scaling.targetLagSeconds is not set",
            Self::ConsumerProtocol => "the broker assigns the partitions under group.protocol=consumer",
            Self::NoPartitionsToPlace => "this kind of group does not give each partition to one member",
            Self::CustomAssignor => "the app has an assignor of its own",
            Self::KafkaConnect => "Kafka Connect moves its tasks between the pods",
            Self::NoRelay => "not every pod has a relay",
            Self::TurnedOff => "scaling.placement is ByAssignor",
            Self::DynamicMembers => "the members have no instance ids from their relays",
            Self::OtherMembers => "the group has members outside these pods",
            Self::OldRelay => "some pods have a relay of an earlier release",
            Self::Racks => "the members set client.rack, so their assignor may keep reads within a rack",
            Self::RelaysUnreachable => "the operator cannot call the relays",
            Self::NotFollowed => "the group did not take the last placement; the leader's relay logs each one",
            Self::NotKnownYet => "not every relay has reported yet",
        }
    }
}

fn has_id_of(seats: &Seats, seat: &Seat, member: &Member) -> bool {
    member.instance_id.as_ref().and_then(|id| seats.resource.identity.seat_of_instance(id)) == Some(seat.number)
}

/// The group as it was when last stable, since a rebalance hides the subscriptions and the assignment.
#[derive(Debug, Default)]
pub struct Layout {
    /// Sorted.
    topics: Vec<String>,
    /// In the order of their seats and instance ids. A member that waits for its successor is among them.
    pub members: Vec<Reader>,
    /// The subscriptions of a new pod's members.
    pub new_pod: Vec<usize>,
    pub units: Vec<Unit>,
    /// By `Unit::readers`, and then by subscription.
    pub may_read: Vec<Vec<bool>>,
    /// `members` is the whole group.
    pub is_whole: bool,
}

#[derive(Debug)]
pub struct Reader {
    pub seat: u32,
    pub id: String,
    /// Members that subscribe to the same topics have the same number here.
    pub subscription: usize,
}

/// What is placed as one: a partition or, under Range, the partitions of one number in topics that are alike.
#[derive(Debug)]
pub struct Unit {
    partitions: Vec<(usize, i32)>,
    /// Those of its partitions whose load is measured.
    pub timelines: Vec<usize>,
    /// Units that the same members may read have the same number here.
    pub readers: usize,
    pub owner: Option<usize>,
    pub has_commit: bool,
}

impl Layout {
    /// The members that the snapshot shows in the resource's pods.
    pub fn of_seats(seats: &Seats, members: &Members, shape: &Shape, timelines: &Timelines) -> Option<Self> {
        let snapshot = members.fresh?;
        let own = seats.iter().flat_map(|seat| {
            let own = members.of(seat).iter().filter(|it| it.group.is_none() && has_id_of(seats, seat, it.member));
            own.map(|it| (seat.number, it.member))
        });
        let mut own: Vec<_> = if snapshot.state == State::Stable { own.collect() } else { Vec::new() };
        own.sort_by_key(|(seat, member)| (*seat, &member.instance_id));
        let (spec, is_whole) = (seats.resource.spec, own.len() == snapshot.members.len());
        let is_range = shape.known_assignor(spec).is_none_or(|assignor| assignor == Assignor::Range);
        Some(Self { is_whole, ..Self::new(snapshot, timelines, &own, shape.members_per_pod(spec), is_range) })
    }

    /// With no members, those of a new pod are taken to read every topic.
    pub fn new(
        snapshot: &Snapshot,
        timelines: &Timelines,
        own: &[(u32, &Member)],
        per_pod: u32,
        is_range: bool,
    ) -> Self {
        let all_topics = BTreeSet::from_iter(snapshot.topics.keys().cloned());
        let mut subscriptions = if own.is_empty() { vec![&all_topics] } else { Vec::new() };
        let mut members = Vec::new();
        for (seat, member) in own {
            let subscription = number_among(&mut subscriptions, &member.subscription);
            members.push(Reader { seat: *seat, id: member.id.clone(), subscription });
        }
        let fullest_pod = members.chunk_by(|one, next| one.seat == next.seat).max_by_key(|of_seat| of_seat.len());
        let new_pod = match fullest_pod {
            Some(of_seat) => of_seat.iter().map(|member| member.subscription).collect(),
            None => vec![0; per_pod as usize],
        };

        // A member may also read topics that the resource does not name, such as retry topics.
        let mut owners: BTreeMap<&String, BTreeMap<i32, Option<usize>>> = (snapshot.topics.iter())
            .map(|(topic, all)| (topic, (0..all.len() as i32).map(|number| (number, None)).collect()))
            .collect();
        for (at, (_, member)) in own.iter().enumerate() {
            for (topic, numbers) in &member.assignment {
                // The relays keep a placed partition with its owner, so one that was deleted must not be placed.
                let width = snapshot.topics.get(topic).map(Vec::len).or(snapshot.missing_topics.get(topic).map(|_| 0));
                let existing = numbers.iter().filter(|number| width.is_none_or(|width| (**number as usize) < width));
                owners.entry(topic).or_default().extend(existing.map(|number| (*number, Some(at))));
            }
        }
        let mut layout = Self { members, new_pod, ..Self::default() };
        let mut by_number = HashMap::new();
        for (topic, owners) in owners {
            let may_read: Vec<_> = subscriptions.iter().map(|topics| topics.contains(topic)).collect();
            if !may_read.contains(&true) {
                continue;
            }
            let (readers, width) = (number_among(&mut layout.may_read, may_read), owners.len());
            for (number, owner) in owners {
                let new = layout.units.len();
                let at = if is_range { *by_number.entry((readers, width, number)).or_insert(new) } else { new };
                if at == new {
                    layout.units.push(Unit {
                        partitions: Vec::new(),
                        timelines: Vec::new(),
                        readers,
                        owner,
                        has_commit: false,
                    });
                }
                let unit = &mut layout.units[at];
                unit.partitions.push((layout.topics.len(), number));
                unit.timelines.extend(timelines.index(topic, number));
                unit.has_commit |= snapshot.partition(topic, number).is_some_and(|it| it.commit.is_some());
            }
            layout.topics.push(topic.clone());
        }
        layout
    }

    pub fn partitions<'a>(&'a self, unit: &'a Unit) -> impl Iterator<Item = Partition<'a>> {
        unit.partitions.iter().map(|(topic, number)| (self.topics[*topic].as_str(), *number))
    }

    /// The units that have any of these timelines, in order.
    pub fn units_with(&self, timelines: &[usize]) -> Vec<usize> {
        let has_one = |at: &usize| self.units[*at].timelines.iter().any(|index| timelines.contains(index));
        (0..self.units.len()).filter(has_one).collect()
    }

    /// Adds up a figure that is given for each timeline.
    pub fn by_unit(&self, figures: &[f64]) -> Vec<f64> {
        self.units.iter().map(|unit| unit.timelines.iter().filter_map(|index| figures.get(*index)).sum()).collect()
    }
}

/// Where `value` stands among the distinct values, to which it is added if it is new.
fn number_among<T: PartialEq>(distinct: &mut Vec<T>, value: T) -> usize {
    distinct.iter().position(|known| *known == value).unwrap_or_else(|| {
        distinct.push(value);
        distinct.len() - 1
    })
}
