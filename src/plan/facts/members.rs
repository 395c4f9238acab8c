//! The group's members, sorted by the seat that each belongs to.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use jiff::{SignedDuration, Timestamp};

use super::group::Group;
use super::owner::{self, Death, KnownMember, Owner, SeatMember};
use super::untraced::Untraced;
use crate::api::{Identity, Phase, Problem, USUAL_SESSION_SECONDS};
use crate::group::names::{Protocol, STREAMS_ASSIGNOR};
use crate::group::snapshot::{Member, Snapshot};
use crate::plan::model::deadlines::{KUBELET_LAG, READINESS, SLOW_JOIN, STEADY_COUNT, passed, seconds};
use crate::plan::model::{Observation, Pod, RelayConsumer, Resource, Since, SinceByPod};
use crate::plan::state::{Seat, Seats};

/// What earlier passes saw.
#[derive(Debug, Default)]
pub struct MemberMemory {
    /// When the latest fresh snapshot began.
    last_read: Option<Timestamp>,
    readable: Since,
    assigned: Since,
    /// By member id.
    known: BTreeMap<String, KnownMember>,
    /// The revisions of the present pods whose members have been traced.
    traceable_revisions: BTreeSet<String>,
    outside_group: SinceByPod,
    short_of_members: SinceByPod,
    waiting: SinceByPod,
    /// By pod name: its restarts, and the most members that it has had since the last one.
    most_members: BTreeMap<String, (u32, u32)>,
}

#[derive(Default)]
pub struct Members<'a> {
    /// `None` while Kafka cannot be read. The members below are then the last ones known.
    pub fresh: Option<&'a Snapshot>,
    /// The same for each additional group.
    pub additional: Vec<(&'a str, Option<&'a Snapshot>)>,
    /// Why a group cannot be read, and which additional group that is, if it is not the resource's own.
    pub problem: Option<(Option<&'a str>, &'a Problem)>,
    /// The group has been read at some time, and had this protocol then.
    pub has_been_read: bool,
    pub last_protocol: Option<Protocol>,
    /// No group is rebalancing and every partition has an owner, by a snapshot newer than the last action.
    pub settled: bool,
    by_seat: BTreeMap<u32, Vec<SeatMember<'a>>>,
    pub orphaned: Vec<SeatMember<'a>>,
    /// How many members are known not to be in the resource's pods.
    pub strangers: u32,
    /// By id: members that match no pod and read only other topics. They share the group's id, and none of its work.
    pub of_other_topics: BTreeSet<&'a str>,
    pub untraced: Untraced<'a>,
    /// Running pods that are known to have no member in the group.
    pub outside_group: SinceByPod,
    /// Those of them that have been in it.
    pub dropped_out: BTreeSet<&'a str>,
    /// Running pods that have some of their members in the group, but no longer all.
    pub short_of_members: SinceByPod,
    /// Warm pods that have finished starting. They wait for the id, or have joined without it.
    pub(super) waiting: SinceByPod,
    /// The clients' timeouts in seconds, as the relays report them or else as the spec declares them.
    pub session_timeout_seconds: Option<u32>,
    pub poll_interval_seconds: Option<u32>,
}

impl<'a> Members<'a> {
    pub fn gather(observation: &Observation<'a>, seats: &Seats<'a>, memory: &mut MemberMemory) -> Self {
        let (now, additional) = (seats.now, observation.additional_groups.iter());
        let consumer = &seats.resource.spec.consumer;
        let reported = |timeout: fn(&RelayConsumer) -> Option<SignedDuration>| {
            let longest = relayed(observation).filter_map(|(_, consumer)| timeout(consumer)).max();
            longest.and_then(|it| u32::try_from(it.as_secs()).ok())
        };
        let own_problem = observation.kafka_problem.map(|problem| (None, problem));
        let mut members = Self {
            fresh: observation.fresh_snapshot(now),
            additional: additional.clone().map(|group| (group.id, group.fresh_snapshot(now))).collect(),
            problem: own_problem.or(additional.clone().find_map(|group| Some((Some(group.id), group.problem?)))),
            has_been_read: observation.snapshot.is_some(),
            last_protocol: observation.snapshot.and_then(|snapshot| snapshot.protocol),
            session_timeout_seconds: reported(|it| it.session_timeout).or(consumer.session_timeout_seconds),
            poll_interval_seconds: reported(|it| it.rebalance_timeout).or(consumer.max_poll_interval_seconds),
            ..Self::default()
        };
        members.trace_all(observation, seats, memory);
        members.find_pods_outside_group(seats, memory);
        members.find_pods_short_of_members(seats, memory);
        // A topic that cannot be read hides its unowned partitions, so a cooperative group may be between two rounds.
        let is_assigned_to_someone =
            |topic| members.fresh.iter().flat_map(|it| &it.members).any(|it| it.assignment.contains_key(topic));
        let may_owe_round = members.group().missing_topics().any(is_assigned_to_someone);
        let is_assigned = memory.assigned.has_lasted(
            if may_owe_round { STEADY_COUNT } else { SignedDuration::ZERO },
            members.fresh.is_some_and(Snapshot::is_settled),
            now,
        );
        members.settled = members.read_since().is_some_and(|started| started > seats.calls.last_action)
            && is_assigned
            && members.additional.iter().all(|(_, snapshot)| snapshot.is_some_and(|it| it.state.is_at_rest()));
        let waiting =
            seats.holders_and_successors().filter(|(seat, pod)| members.has_finished_starting(seats, seat, pod));
        memory.waiting.track(waiting.map(|(_, pod)| &pod.name), now);
        members.waiting.clone_from(&memory.waiting);
        members
    }

    pub fn group(&self) -> Group<'a> {
        Group(self.fresh)
    }

    fn trace_all(&mut self, observation: &Observation<'a>, seats: &Seats<'a>, memory: &mut MemberMemory) {
        let started = self.fresh.map(|snapshot| snapshot.started);
        let read_before = std::mem::replace(&mut memory.last_read, started);
        let readable_since = memory.readable.track(started.is_some(), started.unwrap_or(seats.now));
        let relays: HashMap<_, _> =
            relayed(observation).filter_map(|(pod, it)| Some((it.member_id.as_ref()?, pod))).collect();
        let additional = observation.additional_groups.iter().map(|group| (Some(group.id), group.snapshot));
        let groups = [(None, observation.snapshot)].into_iter().chain(additional);
        let listed = groups.filter_map(|(group, it)| Some(it?.members.iter().map(move |member| (group, member))));
        let mut all_known = BTreeMap::new();
        for (group, member) in listed.flatten() {
            let (id, earlier) = memory.known.remove_entry(&member.id).unzip();
            // It came after the pod had the id, or in the place of the only process that the seat had before.
            let was_seen_joining = |seat: &Seat| {
                let follows_known = memory.known.values().any(|earlier| earlier.instance_id == member.instance_id)
                    && seats.all_pods().all(|pod| pod.seat != seat.number || pod.restarts == 0);
                let was_absent = |read| read > seat.since || (follows_known && !seats.passed(read, STEADY_COUNT));
                seat.is_new || read_before.is_some_and(was_absent)
            };
            let reported_by = relays.get(&member.id).copied();
            let mut known = KnownMember::trace(observation, seats, member, earlier, reported_by, was_seen_joining);
            known.reads_other_topics = reads_other_topics(observation, member).unwrap_or(known.reads_other_topics);
            // A dead member would have been dropped by then.
            let has_outlived_session = readable_since
                .zip(started)
                .is_some_and(|(since, read)| passed(since.max(known.first_seen), self.session_timeout(), read));
            self.add(observation, seats, group, member, &mut known, has_outlived_session);
            all_known.insert(id.unwrap_or_else(|| member.id.clone()), known);
        }
        memory.known = all_known;
    }

    fn add(
        &mut self,
        observation: &Observation<'a>,
        seats: &Seats<'a>,
        group: Option<&'a str>,
        member: &'a Member,
        known: &mut KnownMember,
        has_outlived_session: bool,
    ) {
        let find =
            |name: &String| seats.pod_named(name).or_else(|| observation.orphans.iter().find(|pod| pod.name == *name));
        let pod = known.pod.as_ref().and_then(find);
        let entry = SeatMember {
            member,
            group,
            removable: matches!(known.owner, Owner::Seat { is_certain: true, .. } | Owner::Orphan { is_certain: true }),
            first_seen: known.first_seen,
            doubtful: false,
            death: pod.is_some_and(Pod::has_exited).then_some(Death::Ended),
            other_pod: pod,
        };
        let seat = if let Owner::Seat { number, .. } = known.owner { seats.get(number) } else { None };
        // A call that timed out may have made a pod that the watch has yet to show.
        let is_placed = |seat: &&Seat| {
            let names_holder = Identity::names_pod(&member.client_id, &seat.pod);
            member.instance_id.is_some() || known.pod.is_some() || names_holder || entry.is_listed(seat)
        };
        match (known.owner, seat.filter(is_placed)) {
            (_, Some(seat)) => {
                known.was_listed |= seat.phase() != Phase::Lost && entry.is_listed(seat);
                let death = if known.was_listed {
                    Some(Death::Ended)
                } else {
                    owner::death(seats, seat, pod, member, known.first_seen)
                };
                let doubtful = !has_outlived_session && pod.is_none() && known.joined_from.as_ref() != Some(&seat.pod);
                let other_pod = pod.filter(|pod| pod.name != seat.pod);
                self.by_seat.entry(seat.number).or_default().push(SeatMember { death, other_pod, doubtful, ..entry });
            }
            (Owner::Orphan { .. }, None) if pod.is_some() => self.orphaned.push(entry),
            _ if group.is_some() => {}
            _ if known.reads_other_topics => drop(self.of_other_topics.replace(&member.id)),
            (Owner::Seat { is_certain: false, .. }, None) => {}
            // A retired seat's members were removed, so this one has joined again: its pod runs on without the operator.
            (Owner::Stranger | Owner::Seat { .. } | Owner::Orphan { .. }, None) => self.strangers += 1,
            (Owner::Untraceable, None) => self.untraced.members.push(entry),
        }
    }

    /// A running pod with no member is outside the group, unless one of the untraced members may be its own.
    fn find_pods_outside_group(&mut self, seats: &Seats, memory: &mut MemberMemory) {
        let mut outside = Vec::new();
        if self.group().is_readable() {
            let running = seats.holders().filter(|(_, pod)| pod.running_since().is_some() && !pod.is_at_gate());
            let (matched, unmatched): (Vec<_>, Vec<_>) = running.partition(|(seat, _)| self.has_live_member(seat));
            let traceable_revisions = &mut memory.traceable_revisions;
            traceable_revisions.retain(|revision| seats.all_pods().any(|pod| pod.revision == *revision));
            // A Starting seat's member may still be its last pod's, so it counts only if it is beyond doubt.
            let proved = matched
                .iter()
                .filter(|(seat, _)| seat.phase() == Phase::Active || self.live(seat).any(|it| !it.doubtful));
            traceable_revisions.extend(proved.map(|(_, pod)| pod.revision.clone()));
            // An instance id does not show that a member with none could be traced.
            let is_traceable = |member: &Member| {
                seats.resource.identity.seat_named_in(&member.client_id).is_some()
                    || seats.all_pods().any(|pod| pod.addresses.contains(&member.host))
            };
            let any_is_traceable =
                self.by_seat.values().flatten().any(|it| it.group.is_none() && is_traceable(it.member));
            let exceeds_known_strangers =
                self.untraced.members.len() as u32 > Untraced::known_strangers(seats, self.strangers);
            for (seat, pod) in unmatched {
                // Where the old pods or the seat's last one can be traced, a stranger must not pass for a new pod.
                let may_be_untraceable = (seats.is_outdated(seat) || (!any_is_traceable && self.of(seat).is_empty()))
                    && !traceable_revisions.contains(&pod.revision);
                let has_just_restarted =
                    pod.restarts > 0 && pod.running_since().is_some_and(|since| !seats.passed(since, SLOW_JOIN));
                let cannot_be_asked = pod.sidecar_state.unreachable.is_some() || pod.cut_off.is_some();
                let needs_relays_word = !pod.has_id && !any_is_traceable && exceeds_known_strangers;
                // Its relay has yet to report the member id of the process that has just restarted. Or nothing else
                // would show whose the member is, and the relay cannot be asked.
                let awaits_report = pod.has_relay && (has_just_restarted || (cannot_be_asked && needs_relays_word));
                if (may_be_untraceable || awaits_report) && !self.untraced.members.is_empty() {
                    self.untraced.seats.insert(seat.number);
                } else if pod.is_present() {
                    outside.push(&pod.name);
                }
            }
            self.untraced.count_pods(seats, self.strangers, self.session_timeout());
        }
        memory.outside_group.track(outside, seats.now);
        self.outside_group.clone_from(&memory.outside_group);
    }

    /// A pod is short of a member only if it has had more itself, since an app may run a listener in just one of its pods.
    fn find_pods_short_of_members(&mut self, seats: &Seats<'a>, memory: &mut MemberMemory) {
        let Resource { spec, status, .. } = seats.resource;
        let usual = status.members_per_pod.max(spec.consumer.members_per_pod).unwrap_or(1);
        let (earlier, mut short) = (std::mem::take(&mut memory.most_members), Vec::new());
        for (seat, pod) in seats.holders().filter(|(_, pod)| pod.is_present()) {
            let count = self.live(seat).count() as u32;
            let before = earlier.get(&pod.name).filter(|(restarts, _)| *restarts == pod.restarts);
            let most = before.map_or(count, |(_, most)| count.max(*most));
            memory.most_members.insert(pod.name.clone(), (pod.restarts, most));
            if self.group().is_readable() && (1..most.min(usual)).contains(&count) {
                short.push(&pod.name);
            }
            if self.outside_group.get(&pod.name).is_some() && (most > 0 || seat.phase() == Phase::Active) {
                self.dropped_out.insert(&pod.name);
            }
        }
        memory.short_of_members.track(short, seats.now);
        self.short_of_members.clone_from(&memory.short_of_members);
    }

    fn has_finished_starting(&self, seats: &Seats, seat: &Seat, pod: &Pod) -> bool {
        let Some(started) = pod.running_since() else { return false };
        if !pod.is_present() || !pod.is_held_back() || node_silent_since(seats, pod).is_some() {
            return false;
        }
        if pod.is_at_gate() {
            return pod.restarts == 0 || seats.passed(started, KUBELET_LAG);
        }
        // An app that ignores its id never comes to the gate, and shows that it has started by joining.
        let is_holder = pod.name == seat.pod;
        let is_in_pod = |it: &SeatMember| {
            it.group.is_none() && !it.is_dead(seat) && it.other_pod.map_or(is_holder, |other| other.name == pod.name)
        };
        let has_spare_member = self.untraced.spare_pods > 0 && seats.pod(seat).is_some_and(|holder| holder.has_id);
        let is_counted =
            self.untraced.includes(seat) && if is_holder { self.has_joined(seat) } else { has_spare_member };
        pod.is_before_gate()
            && (self.of(seat).iter().any(is_in_pod) || (is_counted && seats.passed(started, READINESS)))
    }

    /// Some member is not in the resource's pods: it is known not to be, or no pod lacks a member.
    pub fn has_strangers(&self) -> bool {
        self.strangers > 0 || (!self.untraced.members.is_empty() && self.untraced.pod_count() == 0)
    }

    pub fn session_timeout(&self) -> SignedDuration {
        seconds(self.session_timeout_seconds.unwrap_or(USUAL_SESSION_SECONDS))
    }

    /// Its members may have state to restore before they read. A rebalance hides the assignor, so status has it then.
    pub fn is_kafka_streams(&self, seats: &Seats) -> bool {
        let shown = self.fresh.and_then(|snapshot| snapshot.assignor.as_deref());
        shown.or(seats.resource.status.assignor.as_deref()) == Some(STREAMS_ASSIGNOR)
    }

    /// Each group's fresh snapshot.
    pub fn snapshots(&self) -> impl Iterator<Item = (Option<&'a str>, Option<&'a Snapshot>)> {
        [(None, self.fresh)].into_iter().chain(self.additional.iter().map(|(id, snapshot)| (Some(*id), *snapshot)))
    }

    /// When the oldest of those snapshots began, if every group has one.
    pub fn read_since(&self) -> Option<Timestamp> {
        self.snapshots().map(|(_, snapshot)| snapshot.map(|snapshot| snapshot.started)).min().flatten()
    }

    /// The seat's members in all groups, dead or alive.
    pub fn of(&self, seat: &Seat) -> &[SeatMember<'a>] {
        self.by_seat.get(&seat.number).map_or(&[], Vec::as_slice)
    }

    /// The living members of the seat's holder, in the resource's own group.
    pub fn live<'s>(&'s self, seat: &'s Seat) -> impl Iterator<Item = &'s SeatMember<'a>> {
        let holders = self.of(seat).iter().filter(|it| it.group.is_none() && it.other_pod.is_none());
        holders.filter(|it| !it.is_dead(seat) && !it.member.released)
    }

    pub fn has_live_member(&self, seat: &Seat) -> bool {
        self.live(seat).next().is_some()
    }

    /// The id of each living member of the resource's own group, with its pod.
    pub fn pods_of_members<'s>(&'s self, seats: &'s Seats<'a>) -> impl Iterator<Item = (&'a str, &'a Pod)> {
        seats.iter().flat_map(move |seat| {
            let living = self.of(seat).iter().filter(|it| it.group.is_none() && !it.is_dead(seat));
            living.filter_map(|it| Some((it.member.id.as_str(), it.other_pod.or_else(|| seats.pod(seat))?)))
        })
    }

    pub fn partition_count(&self, seat: &Seat) -> usize {
        self.live(seat).map(|it| it.member.partition_count()).sum()
    }

    pub fn has_joined(&self, seat: &Seat) -> bool {
        self.group().is_readable() && (self.has_live_member(seat) || self.untraced.has_joined(seat))
    }

    pub fn uses_its_id(&self, seats: &Seats, seat: &Seat) -> bool {
        let is_as_given =
            |id: &str| seats.resource.identity.seat_of_instance(id).is_some() && !id.starts_with(&seat.pod);
        self.live(seat).any(|it| it.member.instance_id.as_deref().is_some_and(is_as_given))
    }

    pub fn subscribes(&self, seat: &Seat, topic: &str) -> bool {
        self.live(seat).any(|it| it.member.subscription.contains(topic))
    }
}

/// Since when the pod's node has not answered. Kubernetes cannot show that on a pod that waits for go, which is not Ready
/// anyway. Its sidecar's silence does, and so do the other pods on its node.
pub(super) fn node_silent_since(seats: &Seats, pod: &Pod) -> Option<Timestamp> {
    let mut signs = vec![pod.cut_off];
    if pod.is_held_back() && pod.running_since().is_some() {
        let on_same_node =
            seats.all_pods().filter(|other| !other.gone && other.node.is_some() && other.node == pod.node);
        signs.extend(on_same_node.map(|other| other.cut_off).chain([pod.sidecar_state.silent]));
    }
    signs.into_iter().flatten().min().filter(|since| *since <= seats.now)
}

/// The consumers that the pods' relays report, each with its pod.
fn relayed<'a>(observation: &Observation<'a>) -> impl Iterator<Item = (&'a Pod, &'a RelayConsumer)> + use<'a> {
    let reports = observation.pods.iter().filter_map(|pod| Some((pod, pod.sidecar_state.report.as_ref()?)));
    reports.flat_map(|(pod, report)| report.consumers.iter().map(move |consumer| (pod, consumer)))
}

/// `None` while the broker does not show the member's subscription.
fn reads_other_topics(observation: &Observation, member: &Member) -> Option<bool> {
    let snapshot = observation.snapshot?;
    let is_ours = |topic: &String| {
        snapshot.topics.contains_key(topic)
            || snapshot.missing_topics.contains_key(topic)
            || observation.resource.earlier_topics.contains(topic)
    };
    (!member.subscription.is_empty()).then(|| !snapshot.topics.is_empty() && !member.subscription.iter().any(is_ours))
}
