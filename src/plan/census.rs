//! Which of the group's members belong to which seat, and whether each seat's pod is at work.
//!
//! A member is a seat's by its instance id, else by a client id that holds the pod's name, else (if it is dynamic) by
//! the pod's address. Behind NAT none of these may match; then we go by counts, and name no pod.

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};

use super::{
    ledger::Ledger,
    memory::Memory,
    observation::{Life, Observation, Pod, passed},
};
use crate::{
    api::{Phase, Seat},
    group::reading::{Member, Reading},
};

/// A container that has been down this long is waiting out a back-off, not restarting.
const CRASH_LOOP: SignedDuration = SignedDuration::from_secs(5);
/// A restarted process can join before the kubelet has reported it running.
const KUBELET_LAG: SignedDuration = SignedDuration::from_secs(3);
/// A container that has crashed must run this long to be trusted again.
const RECOVERY: SignedDuration = SignedDuration::from_secs(30);
/// How long to wait for readiness that may never come: the probe may need a partition, or the rollout is forced.
const READINESS_PATIENCE: SignedDuration = SignedDuration::from_secs(30);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Owner {
    /// By an id that names the seat or its pod.
    Named(u32),
    /// By address alone. Another cluster may use the same one, so this is no ground for removal.
    Addressed(u32),
    /// It was there before we had any pod.
    Stranger,
    Unknown,
}

/// When a member id was first seen.
#[derive(Debug)]
pub struct Sighting {
    owner: Owner,
    at: Timestamp,
    /// Of its pod's consumer container, at that time.
    restarts: u32,
}

pub struct Own<'a> {
    pub member: &'a Member,
    pub removable: bool,
    pub seen: Timestamp,
    /// Its process ended while its pod stayed.
    pub crashed: bool,
}

impl Own<'_> {
    pub fn is_dead(&self, seat: &Seat) -> bool {
        self.crashed || seat.dead_members.contains(&self.member.id)
    }
}

#[derive(Default)]
pub struct Census<'a> {
    /// `None` while Kafka cannot be read; the members below are then the last ones known.
    pub fresh: Option<&'a Reading>,
    by_seat: BTreeMap<u32, Vec<Own<'a>>>,
    /// Members known not to be in our pods.
    pub strangers: u32,
    /// Members that match no pod, but may be in one.
    pub unexplained: u32,
    /// Seats whose pods run and may own the unexplained members.
    pub untraced: BTreeSet<u32>,
    /// How many of those pods the unexplained members are too few for.
    pub untraced_missing: u32,
    /// By pod name: since when a running pod is known to be outside the group.
    pub absences: BTreeMap<String, Timestamp>,
}

impl<'a> Census<'a> {
    pub fn take(ledger: &Ledger<'a>, memory: &mut Memory) -> Self {
        let (observation, now) = (ledger.observation, ledger.now);
        let mut census = Self { fresh: observation.fresh_reading(now), ..Self::default() };
        let mut earlier = std::mem::take(&mut memory.sightings);
        for member in observation.reading.iter().flat_map(|reading| &reading.members) {
            let sighting = sight(ledger, member, earlier.remove(&member.id));
            census.add(ledger, member, &sighting);
            memory.sightings.insert(member.id.clone(), sighting);
        }
        if census.fresh.is_some() {
            census.find_unmatched_pods(ledger, memory);
        }
        memory.absences.clone_from(&census.absences);
        census
    }

    fn add(&mut self, ledger: &Ledger, member: &'a Member, sighting: &Sighting) {
        match (sighting.owner, seat_of(ledger, sighting.owner)) {
            (owner, Some(seat)) => {
                let crashed = ledger.pod(seat).is_some_and(|pod| has_crashed(pod, sighting, ledger.now));
                let own = Own { member, removable: matches!(owner, Owner::Named(_)), seen: sighting.at, crashed };
                self.by_seat.entry(seat.number).or_default().push(own);
            }
            // A retired seat's named members were removed, so this one has joined again: its pod runs on without us.
            (Owner::Stranger | Owner::Named(_), None) => self.strangers += 1,
            (Owner::Unknown, None) => self.unexplained += 1,
            (Owner::Addressed(_), None) => {}
        }
    }

    fn find_unmatched_pods(&mut self, ledger: &Ledger, memory: &Memory) {
        let with_pods = ledger.seats.iter().filter_map(|seat| Some((seat, ledger.pod(seat)?)));
        let running = with_pods.filter(|(_, pod)| pod.running_since().is_some());
        let (matched, unmatched): (Vec<_>, Vec<_>) = running.partition(|(seat, _)| self.live(seat).next().is_some());
        let traceable: BTreeSet<_> = matched.iter().map(|(_, pod)| &pod.revision).collect();
        for (seat, pod) in unmatched {
            if self.unexplained > 0 && !traceable.contains(&pod.revision) {
                self.untraced.insert(seat.number);
            } else if pod.is_present() {
                self.absences.insert(pod.name.clone(), memory.absences.get(&pod.name).copied().unwrap_or(ledger.now));
            }
        }
        let Observation { spec, status, .. } = ledger.observation;
        let later_strangers = status.other_members.unwrap_or(0).saturating_sub(self.strangers);
        let per_pod = [status.members_per_pod, spec.consumer.members_per_pod].into_iter().flatten().min().unwrap_or(1);
        let joined = self.unexplained.saturating_sub(later_strangers) / per_pod.max(1);
        self.untraced_missing = (self.untraced.len() as u32).saturating_sub(joined);
    }

    pub fn members(&self, seat: &Seat) -> &[Own<'a>] {
        self.by_seat.get(&seat.number).map_or(&[], Vec::as_slice)
    }

    pub fn live<'s>(&'s self, seat: &'s Seat) -> impl Iterator<Item = &'s Own<'a>> {
        self.members(seat).iter().filter(|own| !own.is_dead(seat) && !own.member.released)
    }

    pub fn partitions(&self, seat: &Seat) -> usize {
        self.live(seat).map(|own| own.member.partition_count()).sum()
    }

    pub fn has_joined(&self, seat: &Seat) -> bool {
        let by_count = self.untraced.contains(&seat.number) && self.untraced_missing == 0;
        self.fresh.is_some() && (by_count || self.live(seat).next().is_some())
    }

    /// The seat's pod runs, is in the group, and has been Ready for long enough.
    pub fn is_up(&self, ledger: &Ledger, seat: &Seat) -> bool {
        let now = ledger.now;
        let pod =
            ledger.pod(seat).filter(|pod| pod.is_present() && matches!(seat.phase, Phase::Starting | Phase::Held));
        let Some((pod, running_since)) = pod.and_then(|pod| Some((pod, pod.running_since()?))) else { return false };
        let min_ready = SignedDuration::from_secs(ledger.observation.spec.rollout.min_ready_seconds.into());
        let ready = match pod.ready_since {
            Some(since) => min_ready.is_zero() || passed(since, min_ready, now),
            None => self.may_lack_partitions(seat) && passed(running_since, READINESS_PATIENCE + min_ready, now),
        };
        ready && self.has_joined(seat) && (pod.restarts == 0 || passed(running_since, RECOVERY, now))
    }

    fn may_lack_partitions(&self, seat: &Seat) -> bool {
        let untraced = self.untraced.contains(&seat.number);
        let someone_idles = self.fresh.is_some_and(|reading| reading.idle_members() > 0);
        someone_idles && (untraced || self.partitions(seat) == 0)
    }

    /// Whether a rollout may build on this seat.
    pub fn carries_rollout(&self, ledger: &Ledger, seat: &Seat) -> bool {
        let ready = || ledger.pod(seat).is_some_and(|pod| pod.is_present() && pod.ready_since.is_some());
        let waited = || seat.phase != Phase::Stopping && passed(seat.since, READINESS_PATIENCE, ledger.now);
        if ledger.observation.forced { ready() || waited() } else { self.is_up(ledger, seat) }
    }
}

fn sight(ledger: &Ledger, member: &Member, earlier: Option<Sighting>) -> Sighting {
    let (at, presumed) = match earlier {
        Some(sighting @ Sighting { owner: Owner::Named(_) | Owner::Addressed(_), .. }) => return sighting,
        // The member may have joined before its pod's address was reported.
        Some(Sighting { owner, at, .. }) => (at, owner),
        None => (ledger.now, if ledger.seats.is_empty() { Owner::Stranger } else { Owner::Unknown }),
    };
    let owner = owner_of(ledger.observation, member).unwrap_or(presumed);
    let restarts = seat_of(ledger, owner).and_then(|seat| ledger.pod(seat)).map_or(0, |pod| pod.restarts);
    Sighting { owner, at, restarts }
}

fn owner_of(observation: &Observation, member: &Member) -> Option<Owner> {
    let identity = observation.identity;
    if let Some(id) = &member.instance_id {
        // The client id comes last: after a static restart the broker still shows the earlier process's.
        let seat = identity.seat_of_instance(id).or_else(|| identity.seat_named_in(id));
        return seat.or_else(|| identity.seat_named_in(&member.client_id)).map(Owner::Named);
    }
    identity.seat_named_in(&member.client_id).map(Owner::Named).or_else(|| {
        let mut pods = observation.pods.iter().filter(|pod| pod.addresses.contains(&member.host));
        pods.next().filter(|_| pods.next().is_none()).map(|pod| Owner::Addressed(pod.seat))
    })
}

fn seat_of<'s>(ledger: &'s Ledger, owner: Owner) -> Option<&'s Seat> {
    let (Owner::Named(number) | Owner::Addressed(number)) = owner else { return None };
    ledger.seats.iter().find(|seat| seat.number == number)
}

pub fn is_crash_looping(pod: &Pod, now: Timestamp) -> bool {
    pod.life == Life::Crashed && pod.last_exit.is_some_and(|exit| passed(exit, CRASH_LOOP, now))
}

/// The exit's time comes from another machine's clock, so it never decides alone.
fn has_crashed(pod: &Pod, sighting: &Sighting, now: Timestamp) -> bool {
    let seen_before_exit = pod.last_exit.is_some_and(|exit| sighting.at <= exit);
    (seen_before_exit && (pod.life == Life::Crashed || pod.restarts > sighting.restarts))
        || (is_crash_looping(pod, now) && passed(sighting.at, KUBELET_LAG, now))
}
