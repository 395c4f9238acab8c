//! Whose a member is, and whether it still has a process.
//!
//! A member is a seat's by its instance id. One with no such id is a pod's if that pod's relay reports it, if its client
//! id holds the pod's name, or if it has the pod's address. Behind NAT none of these may match; see `untraced`.

use jiff::Timestamp;

use crate::api::{IdState, Identity, Phase};
use crate::group::snapshot::Member;
use crate::plan::model::deadlines::{FIRST_SNAPSHOT, KUBELET_LAG, passed};
use crate::plan::model::{Life, Observation, Pod, Resource};
use crate::plan::state::{Seat, Seats};

/// A member that is only known by its address is not certain. Another cluster may use the same address, so such a member
/// is never removed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Owner {
    Seat {
        number: u32,
        is_certain: bool,
    },
    /// It is in a pod that an earlier resource of this name left behind.
    Orphan {
        is_certain: bool,
    },
    /// It was in the group before this resource had any pod.
    Stranger,
    Untraceable,
}

/// Why a member is known to have no process.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Death {
    /// Its pod has exited, or has closed by its sidecar's report.
    Ended,
    /// It was in the group before its pod's consumer last exited.
    Crashed,
    /// Its pod's consumer is down, by a watch that may be behind. The API server is asked again before it is removed.
    Down,
}

/// A member that is in one of the resource's pods, or may be.
pub struct SeatMember<'a> {
    pub member: &'a Member,
    /// One of the additional groups, or else the resource's own.
    pub group: Option<&'a str>,
    pub removable: bool,
    pub first_seen: Timestamp,
    /// It is static, and may be that of the seat's earlier pod, since nobody saw it join.
    pub doubtful: bool,
    pub death: Option<Death>,
    /// Its pod, if that is not the seat's holder: a successor that joined without waiting for the id.
    pub other_pod: Option<&'a Pod>,
}

impl SeatMember<'_> {
    /// Status lists it as an earlier pod's.
    pub fn is_listed(&self, seat: &Seat) -> bool {
        seat.dead_members.contains(&self.member.id)
    }

    pub fn is_dead(&self, seat: &Seat) -> bool {
        self.death.is_some() || self.is_listed(seat)
    }
}

/// What is remembered of a member id from pass to pass.
#[derive(Debug)]
pub struct KnownMember {
    pub owner: Owner,
    /// Which pod it is in, where the seat's id does not settle that.
    pub pod: Option<String>,
    pub instance_id: Option<String>,
    pub first_seen: Timestamp,
    /// The seat's pod, if that must be the one that joined with this member id.
    pub joined_from: Option<String>,
    /// Status has listed it as dead, which stays true if status is lost.
    pub was_listed: bool,
    /// It last subscribed to none of the resource's topics. A classic rebalance hides its subscription.
    pub reads_other_topics: bool,
}

impl KnownMember {
    /// `reported_by` is the pod whose relay reports this member id. `was_seen_joining` says of a seat whether its present
    /// pod must be the one that joined with it.
    pub fn trace(
        observation: &Observation,
        seats: &Seats,
        member: &Member,
        earlier: Option<Self>,
        reported_by: Option<&Pod>,
        was_seen_joining: impl Fn(&Seat) -> bool,
    ) -> Self {
        let reads_other_topics = earlier.as_ref().is_some_and(|known| known.reads_other_topics);
        let (first_seen, presumed) = match earlier {
            // It may have joined before its pod's address was reported, or before the watch showed its pod.
            Some(Self { owner: owner @ (Owner::Stranger | Owner::Untraceable), first_seen, .. })
            | Some(Self { pod: None, instance_id: None, first_seen, owner, .. }) => (first_seen, owner),
            Some(known) => {
                let joined_from = reported_by.map(|pod| pod.name.clone()).or(known.joined_from);
                return Self { joined_from, ..known };
            }
            None if seats.is_empty() => (member.first_seen.unwrap_or(seats.now), Owner::Stranger),
            None => (member.first_seen.unwrap_or(seats.now), Owner::Untraceable),
        };
        let by_ids = owner_among(seats.resource.identity, observation.pods, member);
        let (owner, pod) = match (by_ids, reported_by) {
            (Some(found @ (Owner::Seat { is_certain: true, .. }, _)), _) => found,
            (_, Some(pod)) => (Owner::Seat { number: pod.seat, is_certain: true }, Some(pod)),
            (Some((Owner::Seat { number, .. }, Some(pod))), _) => (
                Owner::Seat { number, is_certain: is_surely_in(observation, seats, pod, member, first_seen) },
                Some(pod),
            ),
            _ => orphan_of(observation, member).unwrap_or((presumed, None)),
        };
        let seat = if let Owner::Seat { number, is_certain: true } = owner { seats.get(number) } else { None };
        let joined_from = seat.filter(|seat| was_seen_joining(seat)).map(|seat| &seat.pod);
        Self {
            owner,
            pod: pod.map(|pod| pod.name.clone()),
            instance_id: member.instance_id.clone(),
            first_seen,
            joined_from: reported_by.map(|pod| &pod.name).or(joined_from).cloned(),
            was_listed: false,
            reads_other_topics,
        }
    }
}

/// Whether a member at the pod's address is the pod's, and not that of a pod with the same address in another cluster.
fn is_surely_in(observation: &Observation, seats: &Seats, pod: &Pod, member: &Member, first_seen: Timestamp) -> bool {
    let Resource { spec, status, .. } = observation.resource;
    let was_there_first = match pod.life {
        Life::Starting | Life::Blocked(_) => seats.passed(first_seen, KUBELET_LAG),
        Life::Running { since } => pod.restarts == 0 && passed(first_seen, KUBELET_LAG + pod.clock_doubt, since),
        _ => false,
    };
    // A new leader has seen nobody join, but can count.
    let members = observation.snapshot.iter().flat_map(|snapshot| &snapshot.members);
    let at_address = members.filter(|other| other.host == member.host).count();
    let fits = at_address <= status.members_per_pod.max(spec.consumer.members_per_pod).unwrap_or(1) as usize;
    let leading_since = seats.calls.leading_since;
    let saw_it_join = pod.created >= leading_since || passed(leading_since, FIRST_SNAPSHOT, first_seen);
    !was_there_first && (fits || saw_it_join)
}

fn owner_among<'a>(identity: &Identity, pods: &'a [Pod], member: &Member) -> Option<(Owner, Option<&'a Pod>)> {
    let certainly = |number| Owner::Seat { number, is_certain: true };
    let named_in = |text: &str| {
        let seat = identity.seat_named_in(text)?;
        Some((certainly(seat), pods.iter().find(|pod| pod.seat == seat && Identity::names_pod(text, &pod.name))))
    };
    if let Some(id) = &member.instance_id {
        // After a static restart the broker still shows the earlier process's client id.
        let seat = || identity.seat_of_instance(id).or_else(|| identity.seat_named_in(&member.client_id));
        return named_in(id).or_else(|| Some((certainly(seat()?), None)));
    }
    named_in(&member.client_id).or_else(|| {
        let mut at_address = pods.iter().filter(|pod| pod.addresses.contains(&member.host));
        match (at_address.next(), at_address.next()) {
            (Some(pod), None) => Some((Owner::Seat { number: pod.seat, is_certain: false }, Some(pod))),
            _ => None,
        }
    })
}

/// A restored pod that never got its go is in no group. Its id's members are the original's, which may run in another cluster.
fn orphan_of<'a>(observation: &Observation<'a>, member: &Member) -> Option<(Owner, Option<&'a Pod>)> {
    let may_have_members = |pod: &&Pod| !pod.is_held_back() && !matches!(pod.life, Life::Exited | Life::Lost);
    observation.orphans.iter().filter(may_have_members).find_map(|pod| {
        let identity = observation.resource.identity.of_predecessor(&pod.name)?;
        match owner_among(&identity, std::slice::from_ref(pod), member)?.0 {
            Owner::Seat { number, is_certain } if number == pod.seat => Some((Owner::Orphan { is_certain }, Some(pod))),
            _ => None,
        }
    })
}

/// Its pod's sidecar has closed, and nothing waits for the pod's exit. A successor that has no node may wait for that.
pub fn has_released_id(seats: &Seats, seat: &Seat) -> bool {
    let has_room = |pod: &Pod| pod.is_present() && pod.node.is_some() && pod.crowding.is_none();
    let is_followed = || seat.phase() == Phase::Terminating && seats.successor_pod(seat).is_some_and(has_room);
    seats.pod(seat).is_some_and(|pod| pod.sidecar_state.closed.is_some()) && (seat.is_retired() || is_followed())
}

/// `pod` is the one that the member is traced to. Without it, the member is of whichever pod had the seat.
pub fn death(seats: &Seats, seat: &Seat, pod: Option<&Pod>, member: &Member, first_seen: Timestamp) -> Option<Death> {
    let was_there_before_exit = |pod: &Pod| pod.last_exit.is_some_and(|exit| passed(first_seen, pod.clock_doubt, exit));
    let is_seats_id = |id: &String| seats.resource.identity.seat_of_instance(id).is_some();
    let has_seats_id = pod.is_none() && member.instance_id.as_ref().is_some_and(is_seats_id);
    let is_earlier_pods = || {
        let mut earlier = seats.all_pods().filter(|pod| pod.seat == seat.number && pod.name != seat.pod);
        // A relay gives the id up before its pod exits, so by then the next pod may have joined.
        let had_it = |pod: &Pod| (pod.knows_id() || !has_seats_id) && !pod.is_held_back() && was_there_before_exit(pod);
        let nobody_has_id = seat.id != IdState::Given || matches!(seat.phase(), Phase::Pending | Phase::Retired);
        (has_seats_id && nobody_has_id) || earlier.any(had_it)
    };
    let host = pod.or(seats.pod(seat));
    if host.is_some_and(Pod::has_exited)
        || (has_seats_id && has_released_id(seats, seat))
        || (pod.is_none() && member.instance_id.is_some() && is_earlier_pods())
    {
        return Some(Death::Ended);
    }
    let host = host?;
    if was_there_before_exit(host) {
        return Some(Death::Crashed);
    }
    // A member that comes back with no restart on record shows that the kubelet is cut off, and the process alive.
    let removed = seats.calls.removed_while_down.get(&host.name);
    let came_back = removed.is_some_and(|(restarts, at)| *restarts == host.restarts && first_seen > *at);
    let is_down = host.is_crash_looping(seats.now) || matches!(host.life, Life::Blocked(_));
    (is_down && seats.passed(first_seen, KUBELET_LAG) && !came_back).then_some(Death::Down)
}
