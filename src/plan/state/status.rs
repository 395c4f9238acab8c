//! Maps the seats and the rollout to and from status. All that reads what earlier releases stored is here, and so is the
//! rebuilding of seats from the pods when status is lost.

use jiff::Timestamp;

use super::rollout::{Rollout, RolloutState};
use super::seat::{Seat, SeatState};
use super::seats::Seats;
use crate::api::{self, Analysis, Identity, Phase, RolloutStatus, Status, StopReason};
use crate::group::snapshot::Member;
use crate::plan::model::{Calls, Life, Note, Observation, Pod, Reason, Resource, count};

/// Messages quote the scheduler, whose text has no bound.
const LONGEST_QUOTE: usize = 500;
/// For when even the record of used numbers is lost: numbering goes on well past those still in sight.
const SKIPPED_NUMBERS: u32 = 1000;
/// Nor is the name of a successor used again, which went with the status. From this many to twice as many are skipped.
const SKIPPED_POD_NUMBERS: u32 = 100;

impl Seat {
    pub(super) fn from_status(stored: api::Seat) -> Self {
        let api::Seat {
            number,
            pod,
            since,
            revision,
            successor,
            withdrawn,
            replaces,
            dead_members,
            id,
            canary,
            volume,
            ..
        } = stored;
        let reason = stored.reason;
        let state = match stored.phase {
            Phase::Pending => SeatState::Pending { replaces },
            Phase::Active if replaces.is_none() => SeatState::Active { successor },
            Phase::Starting | Phase::Active => SeatState::Starting { successor, replaces },
            Phase::Terminating => SeatState::Terminating { reason, successor, replaces },
            Phase::Retiring => SeatState::Retiring { reason },
            Phase::Retired => SeatState::Retired,
            Phase::Lost => SeatState::Lost { reason },
        };
        let is_new = Identity::pod_number(&pod) == 1;
        Self { number, pod, state, since, revision, id, is_new, canary, volume, withdrawn, dead_members }
    }

    pub fn into_status(self) -> api::Seat {
        let (phase, successor, replaces) = (self.phase(), self.successor().cloned(), self.replaces());
        let reason = match self.state {
            SeatState::Terminating { reason, .. } | SeatState::Retiring { reason } | SeatState::Lost { reason } => {
                reason
            }
            _ => StopReason::Unknown,
        };
        let Self { number, pod, since, revision, id, canary, volume, withdrawn, dead_members, .. } = self;
        api::Seat {
            number,
            pod,
            phase,
            reason,
            since,
            revision,
            successor,
            withdrawn,
            replaces,
            dead_members,
            id,
            canary,
            volume,
        }
    }
}

impl Rollout {
    /// `stable` is the last revision that proved itself.
    fn from_status(resource: &Resource, stable: Option<String>) -> Self {
        let (stored, revision) = (resource.status.rollout.as_deref(), resource.revision);
        let same = stored.filter(|stored| Some(&*stored.revision) == revision);
        let analysis = same.and_then(|it| it.analysis.clone()).filter(|it| Some(&*it.previous_revision) != revision);
        let recheck = stored.and_then(|it| it.analysis.clone().zip(it.recheck.clone()));
        let state = match (resource.abort, stable) {
            (Some(abort), stable) => match recheck {
                Some((analysis, recheck)) if stable.as_deref() == revision => {
                    RolloutState::Rechecking(analysis, recheck)
                }
                _ => RolloutState::Aborted { stable, abort: abort.clone() },
            },
            // Release 0.1.0 stored no stable revision during a Recreate.
            (None, None) => analysis.map_or(RolloutState::First, RolloutState::AllAtOnce),
            (None, Some(stable)) if Some(&*stable) != revision => {
                let analysis = analysis.unwrap_or(Analysis { previous_revision: stable, ..Analysis::default() });
                if stored.is_some_and(|it| it.all_at_once) {
                    RolloutState::AllAtOnce(analysis)
                } else {
                    RolloutState::Canary(analysis)
                }
            }
            (None, Some(_)) if stored.is_some() && same.is_none_or(|it| it.state != api::RolloutState::Stable) => {
                RolloutState::Rolling(analysis)
            }
            (None, Some(_)) => analysis.map_or(RolloutState::Stable, RolloutState::Watching),
        };
        // Another revision gets another try at both.
        let cold_because = same.and_then(|it| it.cold_because.clone());
        let unassigned_topics = stored.and_then(|it| it.unassigned_topics.clone());
        let unassigned_topics = unassigned_topics.map(|topics| if same.is_some() { topics } else { Vec::new() });
        Self { state, cold_because, unassigned_topics }
    }

    /// `revision` is the one that this pass worked toward. `is_recreating` while old pods remain that cannot share the group.
    pub fn to_status(&self, revision: &str, is_recreating: bool) -> RolloutStatus {
        let (state, analysis) = match &self.state {
            RolloutState::Aborted { .. } => (api::RolloutState::Aborted, None),
            RolloutState::Rechecking(analysis, _) => (api::RolloutState::Rechecking, Some(analysis)),
            RolloutState::Resuming(analysis, _) => (api::RolloutState::Canary, Some(analysis)),
            _ if is_recreating => (api::RolloutState::Recreating, self.analysis()),
            RolloutState::Canary(analysis) | RolloutState::AllAtOnce(analysis) => {
                (api::RolloutState::Canary, Some(analysis))
            }
            RolloutState::Rolling(analysis) => (api::RolloutState::Rolling, analysis.as_ref()),
            RolloutState::First | RolloutState::Stable | RolloutState::Watching(_) => {
                (api::RolloutState::Stable, self.analysis())
            }
        };
        RolloutStatus {
            revision: if let RolloutState::Resuming(_, cleared) = &self.state { &cleared.revision } else { revision }
                .into(),
            state,
            all_at_once: matches!(self.state, RolloutState::AllAtOnce(_)),
            unassigned_topics: self.unassigned_topics.clone(),
            cold_because: self.cold_because.as_ref().map(|why| why.chars().take(LONGEST_QUOTE).collect()),
            analysis: analysis.cloned(),
            recheck: if let RolloutState::Rechecking(_, recheck) = &self.state { Some(recheck.clone()) } else { None },
            abort: if let RolloutState::Aborted { abort, .. } = &self.state { Some(abort.clone()) } else { None },
        }
    }
}

pub fn restore<'a>(observation: &'a Observation<'a>, calls: &'a Calls, now: Timestamp) -> Seats<'a> {
    let (resource, pods) = (&observation.resource, observation.pods);
    let Resource { identity, status, revision, first_unused_seat, .. } = *resource;
    let rollout = Rollout::from_status(resource, stable_revision(status, pods));
    let mut seats = Seats::new(resource, pods, calls, now, rollout);
    seats.all = status.seats.iter().cloned().map(Seat::from_status).collect();
    seats.next_number = status.next_seat.unwrap_or(first_unused_seat);
    for pod in pods {
        let pod_number = Identity::pod_number(&pod.name);
        // Someone has put an earlier status back.
        let is_behind =
            |seat: &Seat| !seat.is_retired() && !pod.is_held_back() && Identity::pod_number(&seat.pod) < pod_number;
        let known = seats.get(pod.seat);
        let status_lost = status.next_seat.is_none() || known.is_some();
        if known.is_none_or(is_behind)
            && let Some(phase) = phase_of(observation, pod, status_lost)
        {
            seats.all.retain(|seat| seat.number != pod.seat);
            seats.all.push(Seat::from_status(api::Seat {
                phase,
                revision: Some(pod.revision.clone()),
                withdrawn: Some(identity.pod_name(pod.seat, past_lost_pod_numbers(pods, pod.seat, now))),
                volume: pod.volume,
                ..api::Seat::new(pod.seat, pod.name.clone(), now)
            }));
        }
    }
    let mut numbers: Vec<_> = seats.iter().map(|seat| seat.number).chain(pods.iter().map(|pod| pod.seat)).collect();
    if status.seats.is_empty() {
        let members = observation.snapshot.iter().flat_map(|snapshot| &snapshot.members);
        numbers.extend(members.filter_map(|member| identity.seat_of_instance(member.instance_id.as_ref()?)));
    }
    if let Some(highest) = numbers.into_iter().max().filter(|number| *number >= seats.next_number) {
        seats.next_number = highest.saturating_add(SKIPPED_NUMBERS);
    }
    if status.next_seat.is_none() && !seats.is_empty() {
        let message = format!("Rebuilt {} from the pods, as status lacked them", count(seats.all.len(), "seat"));
        seats.notes.push(Note { reason: Reason::SeatsRebuilt, message });
    }
    let can_have_canary = seats.needs_canary() && status.next_seat.is_some();
    for seat in &mut seats.all {
        let was_canary = match &status.rollout {
            Some(rollout) => seat.canary && Some(&*rollout.revision) == revision,
            // The first release marked a canary by its revision alone.
            None => seat.revision.as_deref() == revision,
        };
        seat.canary = can_have_canary && was_canary;
    }
    seats
}

/// A call that timed out may yet make a pod that only the lost status named. The number depends on the time, so that it
/// is likely to differ if status is lost again before that pod shows.
fn past_lost_pod_numbers(pods: &[Pod], seat: u32, now: Timestamp) -> u32 {
    let seen = pods.iter().filter(|pod| pod.seat == seat).map(|pod| Identity::pod_number(&pod.name));
    let by_time = now.as_second().rem_euclid(SKIPPED_POD_NUMBERS.into()) as u32;
    seen.max().unwrap_or(0).saturating_add(SKIPPED_POD_NUMBERS + by_time)
}

/// For a pod whose seat status lacks: status was lost, a call that timed out made the pod after its seat was given up,
/// or the pod was given up for lost and has joined again.
fn phase_of(observation: &Observation, pod: &Pod, status_lost: bool) -> Option<Phase> {
    let Observation { resource: Resource { identity, .. }, pods, snapshot, .. } = *observation;
    let pod_number = |pod: &Pod| Identity::pod_number(&pod.name);
    // A pod that has no go may be a successor whose holder still runs, so it never gets a seat.
    let later =
        || pods.iter().filter(|it| it.seat == pod.seat && pod_number(it) > pod_number(pod) && !it.is_held_back());
    let is_last_holder = !pod.is_held_back() && later().next().is_none();
    // A pod that may still run could join again after each removal, so only a member from before its exit counts.
    let is_left_behind = |member: &Member| {
        let is_its = match &member.instance_id {
            Some(id) => is_last_holder && identity.seat_of_instance(id) == Some(pod.seat),
            None => Identity::names_pod(&member.client_id, &pod.name),
        };
        is_its && (pod.has_exited() || member.first_seen <= pod.last_exit)
    };
    let is_rebuilt = status_lost && is_last_holder;
    match pod.life {
        _ if pod.is_present() => is_last_holder.then_some(if status_lost { Phase::Starting } else { Phase::Retiring }),
        // Nobody knows whether its id was handed on, so it never is again.
        Life::Exited if is_rebuilt => Some(Phase::Retired),
        Life::Lost if is_rebuilt => Some(Phase::Lost),
        _ if later().any(|it| !it.gone && !it.has_exited()) => None,
        Life::Exited | Life::Lost => snapshot?.members.iter().any(is_left_behind).then_some(Phase::Retired),
        _ => (is_rebuilt && !pod.gone).then_some(Phase::Retiring),
    }
}

/// The last revision that proved itself or, with lost status, the commonest among the Ready pods.
pub fn stable_revision(status: &Status, pods: &[Pod]) -> Option<String> {
    let ready = || pods.iter().filter(|pod| pod.is_present() && pod.ready_since.is_some());
    // Of two as common, the one that has been Ready for longer.
    let rank =
        |pod: &&Pod| (ready().filter(|it| it.revision == pod.revision).count(), std::cmp::Reverse(pod.ready_since));
    match status.next_seat {
        Some(_) => status.good_revision.clone(),
        None => ready().max_by_key(rank).map(|pod| pod.revision.clone()),
    }
}
