//! Whose a member is.
//!
//! A member is a seat's by its instance id, else by a client id that holds the pod's name, else (if it is dynamic) by
//! the pod's address. Behind NAT none of these may match; then we go by counts, and name no pod.

use jiff::Timestamp;

use crate::api::{Identity, Seat};
use crate::group::snapshot::Member;
use crate::plan::model::deadlines::{FIRST_SNAPSHOT, KUBELET_LAG, passed};
use crate::plan::model::{Life, Observation, Pod};
use crate::plan::seat::Seats;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Owner {
    /// By an id that names the seat or its pod, or by an address that leaves no doubt.
    Named(u32),
    /// By an address alone. Another cluster may use the same one, so it is never removed.
    Addressed(u32),
    /// In a pod that an earlier resource of this name left behind. `named` is as above.
    Orphan {
        named: bool,
    },
    /// It was there before we had any pod.
    Stranger,
    Unknown,
}

/// A member id, as it was when first seen.
#[derive(Debug)]
pub struct Sighting {
    pub owner: Owner,
    /// Which pod it is in, where the seat's id does not settle that.
    pub pod: Option<String>,
    pub instance_id: Option<String>,
    pub at: Timestamp,
    /// The seat's pod, if it must have brought this member.
    pub brought_by: Option<String>,
    /// Status has listed it as dead, which stays true if status is lost.
    pub was_listed: bool,
    /// It has been seen for so long that it would have been dropped if it were dead.
    pub is_confirmed: bool,
    /// It last subscribed to none of the resource's topics. A classic rebalance hides its subscription.
    pub reads_other_topics: bool,
}

impl Sighting {
    /// `was_witnessed` says of a seat whether its present pod must have brought this member.
    pub fn of(seats: &Seats, member: &Member, earlier: Option<Self>, was_witnessed: impl Fn(&Seat) -> bool) -> Self {
        let first_seen = member.first_seen.unwrap_or(seats.now);
        let (at, presumed) = match earlier {
            // The member may have joined before its pod's address was reported.
            Some(Self { owner: owner @ (Owner::Stranger | Owner::Unknown), at, .. }) => (at, owner),
            // Or before the watch showed its pod, which need not be the seat's holder.
            Some(Self { pod: None, instance_id: None, at, owner, .. }) => (at, owner),
            Some(sighting) => return sighting,
            None if seats.is_empty() => (first_seen, Owner::Stranger),
            None => (first_seen, Owner::Unknown),
        };
        let (owner, pod) = owner_among(seats.observation.identity, seats.observation.pods, member)
            .or_else(|| orphan_of(seats, member))
            .unwrap_or((presumed, None));
        let owner = match owner {
            Owner::Addressed(seat) if pod.is_some_and(|pod| is_surely_in(seats, pod, member, at)) => Owner::Named(seat),
            owner => owner,
        };
        let seat = if let Owner::Named(number) = owner { seats.get(number) } else { None };
        let brought_by = seat.filter(|seat| was_witnessed(seat)).map(|seat| seat.pod.clone());
        let (pod, instance_id) = (pod.map(|pod| pod.name.clone()), member.instance_id.clone());
        Self {
            owner,
            pod,
            instance_id,
            at,
            brought_by,
            was_listed: false,
            is_confirmed: false,
            reads_other_topics: false,
        }
    }
}

/// Whether a member at the pod's address, first seen `at`, is the pod's, and not a namesake's in another cluster.
fn is_surely_in(seats: &Seats, pod: &Pod, member: &Member, at: Timestamp) -> bool {
    let Observation { spec, status, snapshot, .. } = seats.observation;
    let was_there_first = match pod.life {
        Life::Starting | Life::Blocked(_) => seats.passed(at, KUBELET_LAG),
        Life::Running { since } => pod.restarts == 0 && passed(at, KUBELET_LAG + pod.clock_doubt, since),
        _ => false,
    };
    // A new leader has seen nobody join, but can count.
    let there = snapshot.iter().flat_map(|snapshot| &snapshot.members).filter(|other| other.host == member.host);
    let fits = there.count() <= status.members_per_pod.max(spec.consumer.members_per_pod).unwrap_or(1) as usize;
    !was_there_first && (fits || passed(seats.calls.leading_since, FIRST_SNAPSHOT, at))
}

fn owner_among<'a>(identity: &Identity, pods: &'a [Pod], member: &Member) -> Option<(Owner, Option<&'a Pod>)> {
    let named_in = |text: &str| {
        let seat = identity.seat_named_in(text)?;
        Some((Owner::Named(seat), pods.iter().find(|pod| pod.seat == seat && Identity::names_pod(text, &pod.name))))
    };
    if let Some(id) = &member.instance_id {
        // After a static restart the broker still shows the earlier process's client id.
        let seat = || identity.seat_of_instance(id).or_else(|| identity.seat_named_in(&member.client_id));
        return named_in(id).or_else(|| Some((Owner::Named(seat()?), None)));
    }
    named_in(&member.client_id).or_else(|| {
        let mut pods = pods.iter().filter(|pod| pod.addresses.contains(&member.host));
        pods.next().filter(|_| pods.next().is_none()).map(|pod| (Owner::Addressed(pod.seat), Some(pod)))
    })
}

/// A copy that never got its go is in no group: its id's members are the original's, which may run in another cluster.
fn orphan_of<'a>(seats: &Seats<'a>, member: &Member) -> Option<(Owner, Option<&'a Pod>)> {
    let orphans = seats.observation.orphans.iter();
    orphans.filter(|pod| !pod.is_held_back() && !matches!(pod.life, Life::Exited | Life::Lost)).find_map(|pod| {
        let identity = seats.observation.identity.of_predecessor(&pod.name)?;
        match owner_among(&identity, std::slice::from_ref(pod), member)?.0 {
            Owner::Named(seat) if seat == pod.seat => Some((Owner::Orphan { named: true }, Some(pod))),
            Owner::Addressed(_) => Some((Owner::Orphan { named: false }, Some(pod))),
            _ => None,
        }
    })
}
