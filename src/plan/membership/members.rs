//! The group's members by seat, and whether each seat's pod is at work.

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};

use super::death::{self, Death};
use super::sighting::{Owner, Sighting};
use crate::api::{Identity, Phase, Seat};
use crate::group::snapshot::{Member, STREAMS_ASSIGNOR, Snapshot};
use crate::plan::model::deadlines::{KUBELET_LAG, READINESS, RECOVERY, STEADY_COUNT, passed, seconds};
use crate::plan::model::{Gate, Life, Observation, Pod};
use crate::plan::seat::Seats;

/// What earlier passes saw.
#[derive(Debug, Default)]
pub struct Sightings {
    /// When the latest fresh snapshot began, and the first since the group could last not be read.
    last_read: Option<Timestamp>,
    readable_since: Option<Timestamp>,
    /// By member id.
    members: BTreeMap<String, Sighting>,
    absences: BTreeMap<String, Timestamp>,
    arrivals: BTreeMap<String, Timestamp>,
    /// By pod name: its restarts, the most members that it has had since the last, and since when it has had fewer.
    member_counts: BTreeMap<String, (u32, u32, Option<Timestamp>)>,
}

pub struct Own<'a> {
    pub member: &'a Member,
    /// One of the additional groups, or else the resource's own.
    pub group: Option<&'a str>,
    pub removable: bool,
    pub seen: Timestamp,
    /// A static member that may be the seat's earlier pod's, since nobody saw it join.
    pub doubtful: bool,
    pub death: Option<Death>,
    /// Its pod, if that is not the seat's holder: a successor that joined without waiting for the id.
    pub beside: Option<&'a Pod>,
}

impl Own<'_> {
    /// Status lists it as an earlier pod's.
    pub fn is_listed(&self, seat: &Seat) -> bool {
        seat.dead_members.contains(&self.member.id)
    }

    pub fn is_dead(&self, seat: &Seat) -> bool {
        self.death.is_some() || self.is_listed(seat)
    }
}

#[derive(Default)]
pub struct Membership<'a> {
    /// `None` while Kafka cannot be read; the members below are then the last ones known.
    pub fresh: Option<&'a Snapshot>,
    /// The same for each additional group.
    pub additional: Vec<(&'a str, Option<&'a Snapshot>)>,
    /// Every group is at rest, by a snapshot newer than the last action.
    pub settled: bool,
    by_seat: BTreeMap<u32, Vec<Own<'a>>>,
    /// Members in orphaned pods.
    pub orphaned: Vec<Own<'a>>,
    /// Members known not to be in our pods.
    pub strangers: u32,
    /// By id: members that match no pod and read only other topics. They share the group's id, and none of its work.
    pub of_other_topics: BTreeSet<&'a str>,
    /// Members that match no pod, but may be in one.
    pub unexplained: Vec<Own<'a>>,
    /// Seats whose pods run and may own the unexplained members.
    pub untraced: BTreeSet<u32>,
    /// How many of those pods the unexplained members are too few for.
    pub untraced_missing: u32,
    /// How many more pods than those the unexplained members would fill.
    pub untraced_spare: u32,
    /// By pod name: since when a running pod is known to be outside the group.
    pub absences: BTreeMap<String, Timestamp>,
    /// By pod name: since when a running pod has had some of its members in the group, but no longer all.
    pub shortages: BTreeMap<String, Timestamp>,
    /// By pod name: since when a Warm pod has finished starting. It waits for the id, or has joined without it.
    arrivals: BTreeMap<String, Timestamp>,
}

impl<'a> Membership<'a> {
    pub fn take(seats: &Seats<'a>, memory: &mut Sightings) -> Self {
        let (observation, now) = (seats.observation, seats.now);
        let additional = observation.additional_groups.iter();
        let mut members = Self {
            fresh: observation.fresh_snapshot(now),
            additional: additional.clone().map(|group| (group.id, group.fresh_snapshot(now))).collect(),
            ..Self::default()
        };
        let started = members.fresh.map(|snapshot| snapshot.started);
        let read_before = std::mem::replace(&mut memory.last_read, started);
        memory.readable_since = started.and(memory.readable_since.or(started));
        let doubt_ends = |seen: Timestamp| {
            let span = memory.readable_since.zip(started);
            span.is_some_and(|(since, read)| passed(since.max(seen), observation.session_timeout(), read))
        };
        let mut sightings = BTreeMap::new();
        let groups =
            [(None, observation.snapshot)].into_iter().chain(additional.map(|one| (Some(one.id), one.snapshot)));
        let listed = groups.filter_map(|(group, it)| Some(it?.members.iter().map(move |member| (group, member))));
        for (group, member) in listed.flatten() {
            let known = memory.members.remove_entry(&member.id);
            // It came after the pod had the id, or in the place of the only process that the seat had before.
            let was_witnessed = |seat: &Seat| {
                let follows_known = memory.members.values().any(|earlier| earlier.instance_id == member.instance_id)
                    && observation.pods.iter().all(|pod| pod.seat != seat.number || pod.restarts == 0);
                seat.is_new()
                    || read_before
                        .is_some_and(|read| read > seat.since || (follows_known && !seats.passed(read, STEADY_COUNT)))
            };
            let (id, known) = known.map_or_else(|| (member.id.clone(), None), |(id, known)| (id, Some(known)));
            let read_other_topics = known.as_ref().is_some_and(|known| known.reads_other_topics);
            let mut sighting = Sighting::of(seats, member, known, was_witnessed);
            sighting.reads_other_topics = reads_other_topics(observation, member).unwrap_or(read_other_topics);
            sighting.is_confirmed = doubt_ends(sighting.at);
            members.add(seats, group, member, &mut sighting);
            sightings.insert(id, sighting);
        }
        memory.members = sightings;
        if members.fresh.is_some() {
            members.find_unmatched_pods(seats, memory);
            members.find_shortages(seats, memory);
        }
        members.settled = members.read_since().is_some_and(|started| started > seats.calls.last_action)
            && members.fresh.is_some_and(Snapshot::is_settled)
            && members.additional.iter().all(|(_, snapshot)| snapshot.is_some_and(|it| it.state.is_at_rest()));
        let pods = seats.iter().flat_map(|seat| seats.pods(seat).map(move |pod| (seat, pod)));
        let arrived = pods.filter(|(seat, pod)| members.has_finished_starting(seats, seat, pod));
        members.arrivals =
            arrived.map(|(_, pod)| (pod.name.clone(), *memory.arrivals.get(&pod.name).unwrap_or(&now))).collect();
        memory.arrivals.clone_from(&members.arrivals);
        memory.absences.clone_from(&members.absences);
        members
    }

    fn add(&mut self, seats: &Seats<'a>, group: Option<&'a str>, member: &'a Member, seen: &mut Sighting) {
        let observation = seats.observation;
        let find =
            |name: &String| observation.pod(name).or_else(|| observation.orphans.iter().find(|pod| pod.name == *name));
        let pod = seen.pod.as_ref().and_then(find);
        let removable = matches!(seen.owner, Owner::Named(_) | Owner::Orphan { named: true });
        let death = pod.filter(|pod| pod.life == Life::Exited).map(|_| Death::Ended);
        let own = Own { member, group, removable, seen: seen.at, doubtful: false, death, beside: pod };
        let seat =
            if let Owner::Named(number) | Owner::Addressed(number) = seen.owner { seats.get(number) } else { None };
        // A call that timed out may have made a pod that the watch has yet to show.
        let is_in_sight = |seat: &&Seat| Identity::names_pod(&member.client_id, &seat.pod) || own.is_listed(seat);
        match (seen.owner, seat.filter(|seat| member.instance_id.is_some() || seen.pod.is_some() || is_in_sight(seat)))
        {
            (_, Some(seat)) => {
                seen.was_listed |= seat.phase != Phase::Lost && own.is_listed(seat);
                let listed = seen.was_listed.then_some(Death::Ended);
                let death = listed.or_else(|| death::judge(seats, seat, pod, member, seen.at));
                let doubtful = !seen.is_confirmed && pod.is_none() && seen.brought_by.as_ref() != Some(&seat.pod);
                let beside = pod.filter(|pod| pod.name != seat.pod);
                self.by_seat.entry(seat.number).or_default().push(Own { death, beside, doubtful, ..own });
            }
            (Owner::Orphan { .. }, None) if pod.is_some() => self.orphaned.push(own),
            _ if group.is_some() => {}
            _ if seen.reads_other_topics => drop(self.of_other_topics.replace(&member.id)),
            // A retired seat's named members were removed, so this one has joined again: its pod runs on without us.
            (Owner::Stranger | Owner::Named(_) | Owner::Orphan { .. }, None) => self.strangers += 1,
            (Owner::Unknown, None) => self.unexplained.push(own),
            (Owner::Addressed(_), None) => {}
        }
    }

    fn find_unmatched_pods(&mut self, seats: &Seats, memory: &Sightings) {
        let with_pods = seats.iter().filter_map(|seat| Some((seat, seats.pod(seat)?)));
        let running = with_pods.filter(|(_, pod)| pod.running_since().is_some() && pod.gate != Some(Gate::Waiting));
        let (matched, unmatched): (Vec<_>, Vec<_>) = running.partition(|(seat, _)| self.live(seat).next().is_some());
        let traceable: BTreeSet<_> = matched.iter().map(|(_, pod)| &pod.revision).collect();
        let Observation { spec, status, identity, pods, .. } = seats.observation;
        // An instance id does not show that a member with none could be traced.
        let is_traced = |member: &Member| {
            identity.seat_named_in(&member.client_id).is_some()
                || pods.iter().any(|pod| pod.addresses.contains(&member.host))
        };
        let any_traced = self.by_seat.values().flatten().any(|own| own.group.is_none() && is_traced(own.member));
        for (seat, pod) in unmatched {
            // Where the old pods or the seat's last one can be traced, a stranger must not pass for a new pod.
            let may_hide = seats.is_outdated(seat) || (!any_traced && self.of(seat).is_empty());
            if !self.unexplained.is_empty() && may_hide && !traceable.contains(&pod.revision) {
                self.untraced.insert(seat.number);
            } else if pod.is_present() {
                self.absences.insert(pod.name.clone(), memory.absences.get(&pod.name).copied().unwrap_or(seats.now));
            }
        }
        let later_strangers = status.other_members.unwrap_or(0).saturating_sub(self.strangers);
        let per_pod = [status.members_per_pod, spec.consumer.members_per_pod].into_iter().flatten().min().unwrap_or(1);
        let pods_of = |strangers| (self.unexplained.len() as u32).saturating_sub(strangers) / per_pod.max(1);
        // Strangers are not counted during a rollout, and may have left: then a newcomer that lasts is the newest pod's.
        let newest = self.latest_untraced_start(seats);
        let has_lasted =
            |own: &Own| Some(own.seen) >= newest && seats.passed(own.seen, seats.observation.session_timeout());
        let may_have_left = seats.outdated().next().is_some() && self.unexplained.iter().any(has_lasted);
        let joined = pods_of(if may_have_left { 0 } else { later_strangers });
        self.untraced_missing = (self.untraced.len() as u32).saturating_sub(joined);
        self.untraced_spare = pods_of(later_strangers).saturating_sub(self.untraced.len() as u32);
    }

    /// A pod is short of a member only if it has had more itself, since an app may run a listener in just one of its pods.
    fn find_shortages(&mut self, seats: &Seats, memory: &mut Sightings) {
        let Observation { spec, status, .. } = seats.observation;
        let usual = status.members_per_pod.max(spec.consumer.members_per_pod).unwrap_or(1);
        let earlier = std::mem::take(&mut memory.member_counts);
        for (seat, pod) in seats.iter().filter_map(|seat| Some((seat, seats.pod(seat).filter(|pod| pod.is_present())?)))
        {
            let count = self.live(seat).count() as u32;
            let known = earlier.get(&pod.name).filter(|(restarts, ..)| *restarts == pod.restarts);
            let (most, short_since) = known.map_or((count, None), |(_, most, since)| (count.max(*most), *since));
            let short_since = (1..most.min(usual)).contains(&count).then(|| short_since.unwrap_or(seats.now));
            self.shortages.extend(short_since.map(|since| (pod.name.clone(), since)));
            memory.member_counts.insert(pod.name.clone(), (pod.restarts, most, short_since));
        }
    }

    pub fn latest_untraced_start(&self, seats: &Seats) -> Option<Timestamp> {
        self.untraced.iter().filter_map(|number| seats.pod(seats.get(*number)?)?.running_since()).max()
    }

    /// A new member may have state to restore before it reads. A rebalance hides the assignor, so status has the last word.
    pub fn is_kafka_streams(&self, seats: &Seats) -> bool {
        let shown = self.fresh.and_then(|snapshot| snapshot.assignor.as_deref());
        shown.or(seats.observation.status.assignor.as_deref()) == Some(STREAMS_ASSIGNOR)
    }

    /// Each group's fresh snapshot.
    pub fn snapshots(&self) -> impl Iterator<Item = (Option<&'a str>, Option<&'a Snapshot>)> {
        [(None, self.fresh)].into_iter().chain(self.additional.iter().map(|(id, snapshot)| (Some(*id), *snapshot)))
    }

    /// When the oldest of those snapshots began, if every group has one.
    pub fn read_since(&self) -> Option<Timestamp> {
        self.snapshots().map(|(_, snapshot)| snapshot.map(|snapshot| snapshot.started)).min().flatten()
    }

    /// In all groups, dead or alive.
    pub fn of(&self, seat: &Seat) -> &[Own<'a>] {
        self.by_seat.get(&seat.number).map_or(&[], Vec::as_slice)
    }

    /// By member id, for the living members of the resource's own group.
    pub fn pods_of_members<'s>(&'s self, seats: &'s Seats<'a>) -> impl Iterator<Item = (&'a str, &'a Pod)> {
        seats.iter().flat_map(move |seat| {
            let living = self.of(seat).iter().filter(|own| own.group.is_none() && !own.is_dead(seat));
            living.filter_map(|own| Some((own.member.id.as_str(), own.beside.or_else(|| seats.pod(seat))?)))
        })
    }

    /// The holder's, in the resource's own group.
    pub fn live<'s>(&'s self, seat: &'s Seat) -> impl Iterator<Item = &'s Own<'a>> {
        let holders = self.of(seat).iter().filter(|own| own.group.is_none() && own.beside.is_none());
        holders.filter(|own| !own.is_dead(seat) && !own.member.released)
    }

    pub fn partitions(&self, seat: &Seat) -> usize {
        self.live(seat).map(|own| own.member.partition_count()).sum()
    }

    pub fn has_joined(&self, seat: &Seat) -> bool {
        let by_count = self.untraced.contains(&seat.number) && self.untraced_missing == 0;
        self.fresh.is_some() && (by_count || self.live(seat).next().is_some())
    }

    pub fn uses_its_id(&self, seats: &Seats, seat: &Seat) -> bool {
        let identity = seats.observation.identity;
        let as_given = |id: &str| identity.seat_of_instance(id).is_some() && !id.starts_with(&seat.pod);
        self.live(seat).any(|own| own.member.instance_id.as_deref().is_some_and(as_given))
    }

    pub fn subscribes(&self, seat: &Seat, topic: &str) -> bool {
        self.live(seat).any(|own| own.member.subscription.contains(topic))
    }

    fn has_finished_starting(&self, seats: &Seats, seat: &Seat, pod: &Pod) -> bool {
        let Some(since) = pod.running_since().filter(|_| pod.is_present() && pod.is_held_back()) else { return false };
        if seats.cut_off_since(pod).is_some() {
            return false;
        }
        let beside = Some(&pod.name).filter(|name| **name != seat.pod);
        let in_pod = |own: &Own| own.group.is_none() && own.beside.map(|pod| &pod.name) == beside && !own.is_dead(seat);
        let has_spare = self.untraced_spare > 0 && seats.pod(seat).is_some_and(|pod| pod.has_id);
        let by_count =
            self.untraced.contains(&seat.number) && if beside.is_some() { has_spare } else { self.has_joined(seat) };
        let joined = self.of(seat).iter().any(in_pod) || (by_count && passed(since, READINESS, seats.now));
        match pod.gate {
            Some(Gate::Waiting) => pod.restarts == 0 || passed(since, KUBELET_LAG, seats.now),
            Some(Gate::Closed) => joined,
            _ => false,
        }
    }

    pub fn has_arrived(&self, pod: &Pod) -> bool {
        self.arrivals.contains_key(&pod.name)
    }

    pub fn has_waited(&self, pod: &Pod, duration: SignedDuration, now: Timestamp) -> bool {
        self.arrivals.get(&pod.name).is_some_and(|since| passed(*since, duration, now))
    }

    /// The seat's pod runs, is in the group, and has been Ready for long enough.
    pub fn is_up(&self, seats: &Seats, seat: &Seat) -> bool {
        let now = seats.now;
        let pod = seats.pod(seat).filter(|pod| pod.is_present() && seat.is_in_use());
        let Some((pod, running_since)) = pod.and_then(|pod| Some((pod, pod.running_since()?))) else { return false };
        let min_ready = seconds(seats.observation.spec.rollout.min_ready_seconds);
        let ready = match pod.ready_since {
            Some(since) => min_ready.is_zero() || passed(since, min_ready, now),
            None => self.may_lack_partitions(seat) && passed(running_since, READINESS + min_ready, now),
        };
        ready && self.has_joined(seat) && (pod.restarts == 0 || passed(running_since, RECOVERY, now))
    }

    fn may_lack_partitions(&self, seat: &Seat) -> bool {
        let untraced = self.untraced.contains(&seat.number);
        let someone_idles = self.fresh.is_some_and(|snapshot| snapshot.idle_members() > 0);
        someone_idles && (untraced || self.partitions(seat) == 0)
    }
}

/// `None` while the broker does not show the member's subscription.
fn reads_other_topics(observation: &Observation, member: &Member) -> Option<bool> {
    let snapshot = observation.snapshot.filter(|_| !member.subscription.is_empty())?;
    let is_ours = |topic: &String| {
        snapshot.topics.contains_key(topic)
            || snapshot.missing_topics.contains_key(topic)
            || observation.earlier_topics.contains(topic)
    };
    Some(!snapshot.topics.is_empty() && !member.subscription.iter().any(is_ours))
}
