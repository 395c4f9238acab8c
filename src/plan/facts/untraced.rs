//! Members that cannot be traced to a pod: those behind NAT, with no instance id, no relay and no pod name in their client id.
//!
//! They have one rule. The pods that lack a member of their own share them, and all those pods count as joined once there
//! are members enough for all. Such a member is never removed, and no pod is picked out as the one that is missing.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};

use super::owner::SeatMember;
use crate::api::Phase;
use crate::plan::model::{Resource, deadlines::CLOCK_SLACK, passed};
use crate::plan::state::{Seat, Seats};

#[derive(Default)]
pub struct Untraced<'a> {
    pub members: Vec<SeatMember<'a>>,
    /// The seats whose pods share those members.
    pub(super) seats: BTreeSet<u32>,
    /// How many of those pods the members are too few for.
    pub missing_pods: u32,
    /// How many more pods than those the members would fill.
    pub(super) spare_pods: u32,
}

impl Untraced<'_> {
    pub fn includes(&self, seat: &Seat) -> bool {
        self.seats.contains(&seat.number)
    }

    pub fn pod_count(&self) -> u32 {
        self.seats.len() as u32
    }

    pub fn has_joined(&self, seat: &Seat) -> bool {
        self.includes(seat) && self.missing_pods == 0
    }

    /// When the last of the pods started.
    pub fn latest_start(&self, seats: &Seats) -> Option<Timestamp> {
        self.seats.iter().filter_map(|number| seats.pod(seats.get(*number)?)?.running_since()).max()
    }

    /// How many of the untraced members were strangers at the last count. `strangers` is the number of the other
    /// members that are known not to be in the resource's pods.
    pub(super) fn known_strangers(seats: &Seats, strangers: u32) -> u32 {
        seats.resource.status.other_members.unwrap_or(0).saturating_sub(strangers)
    }

    pub(super) fn count_pods(&mut self, seats: &Seats, strangers: u32, session_timeout: SignedDuration) {
        let Resource { spec, status, .. } = seats.resource;
        let untraced_strangers = Self::known_strangers(seats, strangers);
        let per_pod = [status.members_per_pod, spec.consumer.members_per_pod].into_iter().flatten().min().unwrap_or(1);
        let pods_filled = |strangers| (self.members.len() as u32).saturating_sub(strangers) / per_pod.max(1);
        // Strangers are not counted during a rollout, and may have left. A new member that lasts is then the newest pod's.
        let newest = self.latest_start(seats);
        let has_lasted =
            |it: &SeatMember| Some(it.first_seen) >= newest && seats.passed(it.first_seen, session_timeout);
        let strangers_may_have_left = seats.any_is_outdated() && self.members.iter().any(has_lasted);
        let joined = pods_filled(if strangers_may_have_left { 0 } else { untraced_strangers });
        self.missing_pods = self.pod_count().saturating_sub(joined).max(self.missing_new_pods(seats, per_pod.max(1)));
        self.spare_pods = pods_filled(untraced_strangers).saturating_sub(self.pod_count());
    }

    /// A member that was in the group before a pod was made is not that pod's, whoever's it is.
    fn missing_new_pods(&self, seats: &Seats, per_pod: u32) -> u32 {
        let starting = seats.holders().filter(|(seat, _)| seat.phase() == Phase::Starting && self.includes(seat));
        let mut made: Vec<_> = starting.map(|(seat, pod)| pod.created.min(seat.since)).collect();
        made.sort_unstable_by(|one, other| other.cmp(one));
        let members_since =
            |at| self.members.iter().filter(|it| !passed(it.first_seen, CLOCK_SLACK, at)).count() as u32;
        (1_u32..).zip(made).map(|(pods, at)| pods.saturating_sub(members_since(at) / per_pod)).max().unwrap_or(0)
    }
}
