//! Whose a member is.
//!
//! A member is a seat's by its instance id, else by a client id that holds the pod's name, else (if it is dynamic) by
//! the pod's address. Behind NAT none of these may match; then we go by counts, and name no pod.

use std::collections::BTreeMap;

use jiff::Timestamp;

use crate::{
    api::{Identity, Phase, Seat},
    group::reading::Member,
    plan::{
        model::{Calls, Life, Pod, deadlines::KUBELET_LAG, passed},
        seat::Seats,
    },
};

/// What earlier passes saw.
#[derive(Debug, Default)]
pub struct Sightings {
    /// The last pass had a fresh reading.
    pub was_reading: bool,
    /// By member id.
    pub members: BTreeMap<String, Sighting>,
    /// By pod name: since when every reading has shown the running pod to be outside the group.
    pub absences: BTreeMap<String, Timestamp>,
    /// By pod name: since when it has waited at its gate.
    pub waiting: BTreeMap<String, Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Owner {
    /// By an id that names the seat or its pod.
    Named(u32),
    /// By address alone. Another cluster may use the same one, so this is no ground for removal.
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
    pub at: Timestamp,
    /// Status has listed it as dead. That stays true if status is lost.
    pub dead: bool,
    /// It joined while the group was not being read, so it may be any earlier process's.
    pub unwitnessed: bool,
    /// Of its pod's consumer container, at that time.
    restarts: u32,
}

impl Sighting {
    pub fn of(seats: &Seats, member: &Member, earlier: Option<Self>, was_reading: bool) -> Self {
        let (at, presumed) = match earlier {
            // The member may have joined before its pod's address was reported.
            Some(Self { owner: owner @ (Owner::Stranger | Owner::Unknown), at, .. }) => (at, owner),
            // Or before the watch showed its pod, which need not be the seat's holder.
            Some(Self { pod: None, at, owner, .. }) if is_in_successor(seats, member) => (at, owner),
            Some(sighting) => return sighting.with_death(seats, member),
            None => (seats.now, if seats.is_empty() { Owner::Stranger } else { Owner::Unknown }),
        };
        let observation = seats.observation;
        let (owner, pod) = owner_among(observation.identity, observation.pods, member)
            .or_else(|| orphan_of(seats, member))
            .unwrap_or((presumed, None));
        let name = pod.map(|pod| pod.name.clone());
        let mut sighting = Self { owner, pod: name, at, dead: false, unwitnessed: !was_reading, restarts: 0 };
        sighting.restarts = pod.or_else(|| seats.pod(sighting.seat(seats)?)).map_or(0, |pod| pod.restarts);
        sighting.with_death(seats, member)
    }

    fn with_death(self, seats: &Seats, member: &Member) -> Self {
        let listed =
            self.seat(seats).is_some_and(|seat| seat.phase != Phase::Lost && seat.dead_members.contains(&member.id));
        Self { dead: self.dead || listed, ..self }
    }

    pub fn seat<'s>(&self, seats: &'s Seats) -> Option<&'s Seat> {
        let (Owner::Named(number) | Owner::Addressed(number)) = self.owner else { return None };
        seats.iter().find(|seat| seat.number == number)
    }

    /// The exit's time comes from another machine's clock, so it never decides alone.
    pub fn has_crashed(&self, pod: &Pod, calls: &Calls, now: Timestamp) -> bool {
        let seen_before_exit = pod.last_exit.is_some_and(|exit| self.at <= exit);
        // A member that appears with no restart on record shows that the kubelet is cut off, and the process alive.
        let cleared = calls.cleared_crashes.get(&pod.name);
        let came_back = cleared.is_some_and(|(restarts, at)| *restarts == pod.restarts && self.at > *at);
        (seen_before_exit && (pod.life == Life::Crashed || pod.restarts > self.restarts))
            || (pod.is_crash_looping(now) && passed(self.at, KUBELET_LAG, now) && !came_back)
    }
}

fn is_in_successor(seats: &Seats, member: &Member) -> bool {
    let holds_it = |pod: &Pod| pod.is_held_back() && Identity::names_pod(&member.client_id, &pod.name);
    member.instance_id.is_none() && seats.observation.pods.iter().any(holds_it)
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
