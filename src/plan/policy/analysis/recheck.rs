//! Taking seats back from a revision that fails.
//!
//! A pod that hangs or crashes on a bad record looks like one of a bad revision. So the stable revision first takes only
//! the failing pods' seats, which is what a rollback would do first anyway. If it reads the records that waited, the
//! revision is aborted. If it fails on them too, or a failing pod's node turns out to be lost, the rollout goes on.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use crate::api::{Abort, Analysis, BadRecordCause, Failure, OnFailure, PartitionOffset, Phase, Recheck, StopReason};
use crate::group::flow::{Progress, seconds};
use crate::plan::facts::{Facts, GroupState, index};
use crate::plan::model::deadlines::{FIRST_COMMIT, HUNG};
use crate::plan::model::{Pod, Reason, Since, passed, some_of};
use crate::plan::policy::analysis::throughput::MOST_LISTED;
use crate::plan::policy::pods;
use crate::plan::state::{Proposal, RolloutEvent, RolloutState, Seat, SeatEvent, Seats};

/// What the stable revision's pods have been given to read in a recheck.
#[derive(Debug, Default)]
pub struct StableAttempt {
    /// They have taken all the failing pods' seats.
    in_place: Since,
    /// By partition name: when the first of them got it, and all that have had it.
    owners: BTreeMap<String, (Timestamp, BTreeSet<String>)>,
}

impl StableAttempt {
    fn note_owners(&mut self, facts: &Facts, waited: &[PartitionOffset]) {
        let Facts { seats, members, partitions, .. } = facts;
        let stable = seats.iter().filter(|seat| seats.runs_stable(seat));
        let pod_of_member: BTreeMap<_, _> =
            stable.flat_map(|seat| members.live(seat).map(move |own| (own.member.id.as_str(), &seat.pod))).collect();
        for name in waited.iter().map(|it| &it.partition) {
            let owner =
                partitions.timelines.find(name).and_then(|at| partitions.timelines.timeline(at).owner.as_deref());
            if let Some(pod) = owner.and_then(|member| pod_of_member.get(member)) {
                self.owners.entry(name.clone()).or_insert((seats.now, BTreeSet::new())).1.insert((*pod).clone());
            }
        }
    }

    /// A pod that took a failing pod's seat may crash too soon for a snapshot to show its partitions.
    fn has_crashed_on(&self, seats: &Seats, partition: &str, failure: &Abort) -> bool {
        let had_it = |seat: &&Seat| {
            failure.seats.contains(&seat.number)
                || self.owners.get(partition).is_some_and(|(_, pods)| pods.contains(&seat.pod))
        };
        let stable = seats.iter().filter(|seat| seats.runs_stable(seat)).filter(had_it);
        stable.filter_map(|seat| seats.pod(seat)).any(|pod| has_crashed_since(pod, failure))
    }
}

pub fn describe(failure: &Abort) -> String {
    format!("Revision {} has failed ({:?}): {}", failure.revision, failure.reason, failure.message)
}

/// It takes a stable revision whose pods can be made again, and a user who lets them take seats back.
pub fn is_possible(seats: &Seats) -> bool {
    seats.resource.spec.rollout.on_failure == OnFailure::Rollback && !seats.resource.differs_only_in_config
}

/// `is_stable` unless the group is rebalancing.
pub fn begin(Facts { partitions, suspects, .. }: &Facts, failure: Abort, is_stable: bool) -> Vec<Proposal> {
    let timelines = partitions.timelines;
    let named =
        suspects.bad_records().filter(|it| it.cause == BadRecordCause::Crash && failure.reason == Failure::Crashing);
    let named: Vec<_> = named.flat_map(|record| &record.suspects).filter_map(|it| index(timelines, it)).collect();
    // An app may have paused a partition on purpose. But any member can hold up a rebalance, on any of its partitions.
    let is_suspect = |index: usize| !is_stable || !partitions.is_excused(index) || named.contains(&index);
    let is_waiting = |index: &usize| timelines.timeline(*index).waiting_records() > 0 && is_suspect(*index);
    let mut waiting: Vec<_> = timelines.all().filter(is_waiting).collect();
    // A pod that crashes restarts too soon for its commits to be overdue.
    if failure.reason != Failure::Crashing {
        waiting.retain(|index| {
            timelines.is_overdue(*index) || matches!(timelines.progress(*index), Progress::Stuck { .. })
        });
    }
    waiting.sort_by_key(|index| timelines.timeline(*index).waiting_since.map(|since| since as i64));
    let end_of =
        |index: usize| PartitionOffset { partition: timelines.name(index), offset: timelines.timeline(index).end };
    let message = format!(
        "Revision {} may have failed ({:?}): {}. The stable revision takes over, to tell whether a record is the cause",
        failure.revision, failure.reason, failure.message
    );
    let recheck = Recheck { failure, partitions: waiting.into_iter().take(MOST_LISTED).map(end_of).collect() };
    vec![Proposal::Rollout(RolloutEvent::Suspected(recheck)), Proposal::Note(Reason::RevisionSuspected, message)]
}

/// For a rollout that is being rechecked or is aborted.
pub fn follow(facts: &Facts, attempt: &mut StableAttempt, readable_since: Option<Timestamp>) -> Vec<Proposal> {
    let Facts { seats, members, .. } = facts;
    let (Some(failure), false) = (seats.failure(), seats.is_paused()) else {
        *attempt = StableAttempt::default();
        return Vec::new();
    };
    let fails_too = |seat: &&Seat| !failure.seats.contains(&seat.number) && fails_too(facts, seat, failure);
    let more: Vec<_> = seats.iter().filter(fails_too).map(|seat| seat.number).collect();
    let mut proposals = replace_inherited_assignments(facts, failure);
    if !more.is_empty() {
        proposals.push(Proposal::Rollout(RolloutEvent::MorePodsFailed(more)));
    }
    if let RolloutState::Rechecking(analysis, recheck) = &seats.rollout().state {
        let is_in_place = |seat: &Seat| {
            let has_started = members.has_joined(seat) || seats.pod(seat).is_some_and(|pod| pod.last_exit.is_some());
            seat.is_in_use() && has_started && failed_as(seats, seat).is_none()
        };
        let is_ready = proposals.is_empty() && readable_since.is_some() && seats.iter().all(is_in_place);
        attempt.in_place.track(is_ready, seats.now);
        if let Some(pod) = stalled_pods(seats, failure).find(|pod| has_lost_its_node(facts, pod, failure)) {
            let why = format!("Pod {} stopped reading because its node was lost", pod.name);
            proposals.extend(clear(analysis.clone(), failure, why));
        } else if let Some(readable_since) = readable_since {
            attempt.note_owners(facts, &recheck.partitions);
            proposals.extend(conclude(facts, analysis, recheck, attempt, readable_since));
        }
    }
    proposals
}

fn stalled_pods<'a>(seats: &Seats<'a>, failure: &Abort) -> impl Iterator<Item = &'a Pod> {
    let has_failed = |pod: &&Pod| pod.revision == failure.revision && failure.seats.contains(&pod.seat);
    seats.all_pods().filter(has_failed).filter(|_| failure.reason == Failure::NoProgress)
}

/// Kubernetes may mark a lost node's pod only after that pod has been taken for hung. A mark from before the stall does not
/// explain it.
fn has_lost_its_node(facts: &Facts, pod: &Pod, failure: &Abort) -> bool {
    facts.node_is_silent(pod) && pod.cut_off.is_some_and(|since| !passed(since, HUNG, failure.at))
}

/// It is outside the group, and neither its kubelet nor its sidecar has said that it has ended.
fn may_have_lost_its_node(Facts { seats, members, .. }: &Facts, pod: &Pod) -> bool {
    pod.running_since().is_some()
        && pod.sidecar_state.closed.is_none()
        && pod.cut_off.is_none()
        && !seats.get(pod.seat).is_some_and(|seat| members.has_live_member(seat))
}

/// A pod of the failed revision that was well when the first ones failed.
fn fails_too(facts: &Facts, seat: &Seat, failure: &Abort) -> bool {
    let Facts { seats, members, partitions, .. } = facts;
    let Some(pod) = seats.pod(seat).filter(|pod| seat.is_in_use() && pod.revision == failure.revision) else {
        return false;
    };
    let is_rebalancing = !matches!(members.group().state(), GroupState::Unreadable | GroupState::Assigned);
    match failure.reason {
        Failure::TooSlow => false,
        _ if has_crashed_since(pod, failure) => true,
        // One that had yet to get a record may have hung on its first since, and hold up the rebalance.
        Failure::NoProgress if is_rebalancing && seat.phase() == Phase::Starting && !pod.has_gate() => true,
        _ => members.live(seat).any(|own| {
            let timelines = partitions.timelines;
            // Any member may be the one that a rebalance waits for, so only a revision that hangs is suspected of it.
            let may_hang = is_rebalancing && failure.reason == Failure::NoProgress;
            let holds_up_rebalance = |index: &usize| may_hang && timelines.is_stuck_with_owner(*index);
            !partitions.overdue(own.member, seats.now).is_empty()
                || timelines.last_assigned(&own.member.id).iter().any(holds_up_rebalance)
        }),
    }
}

fn has_crashed_since(pod: &Pod, failure: &Abort) -> bool {
    pod.is_present() && pod.last_exit.is_some_and(|exit| exit > failure.at)
}

/// A static member inherits its predecessor's assignment, with any user data in it, and some apps hang on that. So a stable
/// pod that took a seat back and has never committed is replaced under a new id, which costs one rebalance.
fn replace_inherited_assignments(facts: &Facts, failure: &Abort) -> Vec<Proposal> {
    let Facts { seats, members, partitions, .. } = facts;
    let is_stuck = |seat: &&Seat| {
        took_seat_back(facts, seat, failure)
            && members.live(seat).any(|own| {
                let mut overdue = partitions.overdue(own.member, seats.now).into_iter();
                overdue.any(|index| partitions.timelines.is_stuck_with_owner(index))
            })
    };
    let why = "it reads nothing with the assignment that it inherited, so the next pod gets a new id";
    let replace = |seat: &Seat| pods::replace(seat, StopReason::Rebalance, why);
    seats.iter().filter(is_stuck).flat_map(replace).collect()
}

fn took_seat_back(facts: &Facts, seat: &Seat, failure: &Abort) -> bool {
    let Facts { seats, members, partitions, .. } = facts;
    failure.reason == Failure::NoProgress
        && failure.seats.contains(&seat.number)
        && seat.phase() == Phase::Starting
        && seats.runs_stable(seat)
        && members.uses_its_id(seats, seat)
        && members.live(seat).all(|own| partitions.timelines.last_commit(&own.member.id).is_none())
}

/// Goes on with the rollout, aborts it, or waits for more evidence.
fn conclude(
    facts @ Facts { seats, partitions, .. }: &Facts,
    analysis: &Analysis,
    Recheck { failure, partitions: waited }: &Recheck,
    attempt: &StableAttempt,
    readable_since: Timestamp,
) -> Vec<Proposal> {
    let (timelines, now) = (partitions.timelines, seconds(seats.now));
    let is_read = |index: usize, end: i64| {
        let timeline = timelines.timeline(index);
        // A long backlog need not be read to its end. But a commit also creeps up to a bad record, while the pod catches
        // up on its other partitions. A record that hung a pod had arrived well before the pod was suspected.
        let (topic, number) = timelines.topic_and_number(index);
        let arrived_since = |age: f64| {
            failure.reason == Failure::NoProgress && now - age > seconds(failure.at) - HUNG.as_secs_f64() / 2.0
        };
        let is_past_suspects = timelines.lag_seconds_of(topic, number).is_some_and(arrived_since)
            || now - timeline.owned_since >= FIRST_COMMIT.as_secs_f64();
        let moves_on = timeline.moves_by_owner > 2
            && timeline.owned_since > seconds(failure.at)
            && !timelines.is_late(index)
            && is_past_suspects;
        timeline.known && (timeline.position >= end || timeline.waiting_records() == 0 || moves_on)
    };
    let unread =
        waited.iter().filter_map(|it| Some((timelines.find(&it.partition).filter(|at| !is_read(*at, it.offset))?, it)));
    let unread: Vec<_> = unread.collect();

    // A bad record that moves from pod to pod can keep the group from ever coming to rest.
    let deadline = seconds(failure.at) + f64::from(seats.resource.spec.rollout.progress_deadline_seconds) / 2.0;
    let in_place_since = attempt.in_place.start().map_or(deadline, |since| seconds(since).min(deadline));
    let waited_in_place = now - in_place_since.max(seconds(readable_since));
    let timeout = |index: usize| timelines.stuck_after(index).max(FIRST_COMMIT.as_secs_f64());
    let has_crashed_on = |it: &PartitionOffset| attempt.has_crashed_on(seats, &it.partition, failure);
    let stops_stable_too = |(index, it): &(usize, &PartitionOffset)| {
        // A pod that crashes on one partition leaves a backlog on its others, which would hide that this one is stuck.
        let waiting_since = timelines.timeline(*index).waiting_since;
        let has_waited = waiting_since.is_some_and(|since| now - since >= timelines.stuck_after(*index));
        let is_stuck = matches!(timelines.progress(*index), Progress::Stuck { .. });
        let tried_for = attempt.owners.get(&it.partition).map_or(0.0, |(since, _)| now - seconds(*since));
        (has_waited && has_crashed_on(it)) || (is_stuck && waited_in_place.min(tried_for) >= timeout(*index))
    };
    let bad: Vec<_> = unread.iter().copied().filter(stops_stable_too).collect();
    if !bad.is_empty() {
        let mut analysis = analysis.clone();
        analysis.bad_records.extend(bad.iter().map(|(_, it)| (*it).clone()));
        analysis.bad_records.truncate(MOST_LISTED);
        analysis.crashes_explained |= bad.iter().any(|(_, it)| has_crashed_on(it));
        let place = |(index, it): &(usize, &PartitionOffset)| {
            format!("{} at offset {}", it.partition, timelines.timeline(*index).position)
        };
        let places = some_of(bad.iter().map(place));
        return clear(analysis, failure, format!("The stable revision cannot read {places} either"));
    }
    // Other pods read a lost node's partitions once its sessions end, which is no sign that the revision was at fault.
    if now < deadline && stalled_pods(seats, failure).any(|pod| may_have_lost_its_node(facts, pod)) {
        return Vec::new();
    }

    // All of them are read, or there is still no clear answer, and then the stable revision is the safe one.
    if unread.iter().all(|(index, _)| waited_in_place >= 2.0 * timeout(*index)) {
        let note = Proposal::Note(Reason::RolloutAborted, describe(failure));
        return vec![Proposal::Rollout(RolloutEvent::Failed(failure.clone())), note];
    }
    Vec::new()
}

fn clear(mut analysis: Analysis, failure: &Abort, why: String) -> Vec<Proposal> {
    analysis.overdue.clear();
    let message = format!("{why}, so the rollout of {} goes on", failure.revision);
    vec![Proposal::Rollout(RolloutEvent::Cleared(analysis)), Proposal::Note(Reason::RevisionCleared, message)]
}

/// Why its revision is being rolled back, if its pod is one of those that fail.
fn failed_as(seats: &Seats, seat: &Seat) -> Option<Failure> {
    let failure = seats.failure().filter(|failure| failure.seats.contains(&seat.number))?;
    seats.runs(seat, &failure.revision).then_some(failure.reason)
}

/// Such a pod reads nothing, and may keep the group from settling. So it waits for no batch and no successor.
pub fn must_stop_now(seats: &Seats, seat: &Seat) -> bool {
    failed_as(seats, seat).is_some_and(|reason| reason != Failure::TooSlow)
}

/// Any new pod would read the config that has failed. A group with no pods has nothing to lose by that.
pub fn can_make_no_good_pod(seats: &Seats) -> bool {
    seats.failure().is_some() && seats.resource.differs_only_in_config && seats.size() > 0
}

/// With no way back, the failed pods' partitions go to the others, unless those are too few to carry them.
pub fn stop_failed_pods(seats: &Seats) -> Vec<Proposal> {
    let (failed, others): (Vec<_>, Vec<_>) =
        seats.iter().filter(|seat| seat.is_in_use()).partition(|seat| failed_as(seats, seat).is_some());
    let is_wanted = seats.resource.spec.rollout.on_failure == OnFailure::Rollback && others.len() >= failed.len();
    if !is_wanted || !can_make_no_good_pod(seats) {
        return Vec::new();
    }
    let stop = |seat: &Seat| {
        let message = format!("Stopping pod {}: a ConfigMap or Secret cannot be rolled back", seat.pod);
        [SeatEvent::Retire(StopReason::Rollout).to(seat), Proposal::Announce(StopReason::Rollout, message)]
    };
    failed.into_iter().flat_map(stop).collect()
}
