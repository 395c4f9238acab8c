//! Everything that can happen to a seat.
//!
//! ```text
//! Pending ─> Starting ─> Active ─> Terminating ─> Starting    the id is handed on
//!                          ├─────> Retiring ────> Retired     the id is removed
//!                          └─────> Lost                       the same, with no proof that the pod has exited
//! ```
//!
//! An id is handed on only with proof that its holder is done with it. Without proof the seat is retired and a new
//! one opened, which costs a rebalance but cannot put two processes on one id.

use jiff::Timestamp;

use super::rollout::{self, RolloutEvent, RolloutState};
use super::seat::{Seat, SeatState, SeatState::*};
use super::seats::{Doubt, Seats};
use crate::api::{Handover, IdState, Phase, ResetStage, StopReason, Successor};
use crate::plan::model::{Note, Reason, Refusal};

#[derive(Clone, Debug, PartialEq)]
pub enum SeatEvent {
    /// Its pod or, if it has one, its successor is about to be created.
    Requested,
    /// Its next pod is to have the claims of this number.
    Mount(u32),
    /// The API server did not create its pod.
    Refused(Refusal),
    /// Its pod is about to be given the id at its gate.
    Go,
    /// Its pod has joined, is Ready, and has committed if it had records to read.
    Works,
    /// A Warm pod of this revision is to start beside the holder, from this time on.
    StartSuccessor(String, Timestamp),
    WithdrawSuccessor,
    /// A pod of the template's revision is to start on a seat of its own, and take this one's place.
    StartReplacement,
    /// The seat that this one replaces has retired.
    Promoted,
    /// Its pod is to stop, and another to take its place. Someone else may have told it to stop already.
    Replace(StopReason),
    /// Its pod has provably exited, has closed by its sidecar's report, or is gone and never had the id.
    Exited,
    /// Its pod is given up, and may still run.
    Lost(StopReason),
    /// A pod of this name has turned up for a seat that was thought to have none.
    Found(String),
    /// Its pod is to stop, and none to take its place.
    Retire(StopReason),
    /// These of its members have no process.
    DeadMembers(Vec<String>),
    /// Nothing is left to do for it.
    Forget,
}

/// What a policy may ask for.
#[derive(Clone, Debug, PartialEq)]
pub enum Proposal {
    OpenSeat,
    Seat(u32, SeatEvent),
    Rollout(RolloutEvent),
    /// The subscribed topics that stayed unassigned after a forced rebalance.
    UnassignedTopics(Vec<String>),
    /// Why a Warm rollout stops holders before their successors are there.
    GoCold(String),
    Doubt(Doubt),
    /// How far a reset of the offsets has come.
    Reset(Option<ResetStage>),
    Note(Reason, String),
    /// Tells the user why pods are being replaced. The rebalances that follow are put down to that.
    Announce(StopReason, String),
}

impl SeatEvent {
    pub fn to(self, seat: &Seat) -> Proposal {
        Proposal::Seat(seat.number, self)
    }
}

/// The one function that changes a seat. It returns the seat as it is to be, and any seat to open beside it.
fn transition(mut seat: Seat, event: SeatEvent, seats: &Seats) -> (Option<Seat>, Option<Seat>) {
    use Phase as P;
    let now = seats.now;
    let has_replacement = seats.replacement_of(&seat).is_some();
    let mut opened = None;
    match (seat.phase(), event) {
        (P::Pending, SeatEvent::Requested) => {
            let next = seats.next_revision(&seat);
            seat.revision = Some(next.revision.into());
            seat.id = match next.handover {
                Handover::Warm => seat.id,
                Handover::Cold => IdState::Given,
                Handover::Surge => IdState::Free,
            };
            seat.enter(Starting { successor: None, replaces: seat.replaces() }, now);
        }
        (P::Pending, SeatEvent::Mount(volume)) => seat.volume = Some(volume),
        (P::Starting | P::Active | P::Terminating, SeatEvent::Requested) => {
            seat.set_successor(seat.successor().map(|it| Successor { requested: true, since: now, ..it.clone() }));
        }
        (P::Starting, SeatEvent::Go) if seat.id != IdState::Given => (seat.id, seat.since) = (IdState::Given, now),
        (P::Starting | P::Active, SeatEvent::Go) => seat.id = IdState::Given,
        (P::Starting, SeatEvent::Works) => seat.enter(Active { successor: seat.successor().cloned() }, now),

        (P::Starting | P::Active | P::Terminating, SeatEvent::StartSuccessor(revision, due)) => {
            start_successor(&mut seat, revision, due, seats)
        }
        (P::Starting | P::Active | P::Terminating, SeatEvent::WithdrawSuccessor) => withdraw_successor(&mut seat),
        (P::Starting | P::Active, SeatEvent::StartReplacement) => {
            opened = Some(Seat { state: Pending { replaces: Some(seat.number) }, ..seat_of_new_revision(seats) })
        }
        (P::Pending | P::Starting | P::Active | P::Terminating, SeatEvent::Promoted) => {
            // A Recreate opens replacements for all seats, and one canary is enough.
            seat.canary &= !seats.counted().any(|other| other.canary);
            if let Pending { replaces } | Starting { replaces, .. } | Terminating { replaces, .. } = &mut seat.state {
                *replaces = None;
            }
        }
        (P::Starting | P::Active, SeatEvent::Replace(reason)) => opened = replace(&mut seat, reason, seats),

        (P::Retiring, SeatEvent::Exited | SeatEvent::Refused(_)) => seat.retire(Retired, now),
        (P::Starting | P::Active | P::Terminating, SeatEvent::Exited | SeatEvent::Refused(_)) if has_replacement => {
            seat.retire(Retired, now)
        }
        (P::Starting | P::Active | P::Terminating, SeatEvent::Refused(Refusal::Template)) => {
            // If that was the stable revision, it can no longer start.
            seat.canary |= seats.needs_canary() && seat.revision.as_deref() == seats.stable();
            hand_on(&mut seat, seats);
        }
        (P::Starting | P::Active | P::Terminating, SeatEvent::Exited | SeatEvent::Refused(_)) => {
            hand_on(&mut seat, seats)
        }

        (P::Starting | P::Active | P::Terminating | P::Retiring, SeatEvent::Lost(reason)) => {
            opened = substitute(&seat, seats);
            seat.retire(Lost { reason }, now);
            seat.dead_members.clear();
        }
        (P::Retired | P::Lost, SeatEvent::Found(pod)) => {
            let state = Retiring { reason: StopReason::Unknown };
            seat = Seat { state, id: IdState::Given, is_new: seat.is_new, ..Seat::new(seat.number, pod, now) }
        }
        (P::Pending, SeatEvent::Retire(_)) => seat.retire(Retired, now),
        (P::Starting | P::Active | P::Terminating, SeatEvent::Retire(reason)) => seat.retire(Retiring { reason }, now),
        (_, SeatEvent::DeadMembers(members)) => seat.dead_members = members,
        (P::Retired | P::Lost, SeatEvent::Forget) => return (None, None),

        // The event came too late: an earlier one has moved the seat on.
        (P::Retiring | P::Retired | P::Lost, SeatEvent::Requested | SeatEvent::Promoted | SeatEvent::Retire(_))
        | (P::Pending | P::Retired | P::Lost, SeatEvent::Exited | SeatEvent::Refused(_) | SeatEvent::Lost(_))
        | (
            P::Pending | P::Retiring | P::Retired | P::Lost,
            SeatEvent::StartSuccessor(..) | SeatEvent::WithdrawSuccessor,
        )
        | (
            P::Pending | P::Terminating | P::Retiring | P::Retired | P::Lost,
            SeatEvent::Go | SeatEvent::StartReplacement | SeatEvent::Replace(_),
        )
        | (P::Starting | P::Active | P::Terminating | P::Retiring | P::Retired | P::Lost, SeatEvent::Mount(_))
        | (P::Pending | P::Active | P::Terminating | P::Retiring | P::Retired | P::Lost, SeatEvent::Works)
        | (
            P::Pending | P::Starting | P::Active | P::Terminating | P::Retiring,
            SeatEvent::Found(_) | SeatEvent::Forget,
        ) => {}
    }
    (Some(seat), opened)
}

/// Stops the holder, and either keeps the id for the next pod or retires the seat. Returns the seat to open in its place.
fn replace(seat: &mut Seat, reason: StopReason, seats: &Seats) -> Option<Seat> {
    // Only a rollout makes a canary. Any other seat's next pod is of the stable revision until the template's is stable.
    if reason == StopReason::Rollout {
        (seat.canary, seat.revision) = (seats.needs_canary(), Some(seats.revision().into()));
    }
    // The handover is that of the next pod's revision. A Surge pod has no id to hand on.
    let (next, has_id) = (seats.next_revision(seat), seats.pod(seat).is_some_and(|pod| pod.has_id));
    let keeps_id = match reason {
        StopReason::Rollout => next.handover != Handover::Surge,
        StopReason::Rebalance => false,
        _ if seats.replacement_of(seat).is_some() => false,
        _ => seat.successor().is_some() || (has_id && next.handover != Handover::Surge),
    };
    if !keeps_id {
        let opened =
            if reason == StopReason::Rollout { Some(seat_of_new_revision(seats)) } else { substitute(seat, seats) };
        seat.retire(Retiring { reason }, seats.now);
        return opened;
    }
    seat.enter(Terminating { reason, successor: seat.successor().cloned(), replaces: seat.replaces() }, seats.now);
    withdraw_unproved_successor(seat, seats);
    // A Warm pod can start while the holder stops.
    if seat.successor().is_none() && next.handover == Handover::Warm {
        start_successor(seat, next.revision.into(), seats.now, seats);
    }
    None
}

fn seat_of_new_revision(seats: &Seats) -> Seat {
    Seat { canary: seats.needs_canary(), revision: Some(seats.revision().into()), ..seats.next_seat() }
}

/// A new seat in place of one that retires while the group is to keep its size.
fn substitute(seat: &Seat, seats: &Seats) -> Option<Seat> {
    let is_needed = !seat.is_retired() && seat.replaces().is_none() && seats.replacement_of(seat).is_none();
    let Seat { canary, volume, .. } = *seat;
    is_needed.then(|| Seat { since: next_pod_due(seat, seats), canary, volume, ..seats.next_seat() })
}

/// The successor becomes the holder. If there is none, the next pod is to be created.
fn hand_on(seat: &mut Seat, seats: &Seats) {
    withdraw_unproved_successor(seat, seats);
    let replaces = seat.replaces();
    let (pod, state, since) = match seats.successor_pod(seat).filter(|pod| pod.is_present()) {
        Some(successor) => (successor.name.clone(), Starting { successor: None, replaces }, seats.now),
        None => (seats.next_pod_name(seat), Pending { replaces }, next_pod_due(seat, seats)),
    };
    seat.revision = seat.successor().map(|successor| successor.revision.clone()).or(seat.revision.take());
    (seat.pod, seat.withdrawn, seat.is_new) = (pod, None, false);
    if seat.id == IdState::Given {
        seat.id = IdState::Free;
    }
    seat.enter(state, since);
}

/// A pod that failed before it ever ran is not followed at once, or pods would be created in a tight loop.
fn next_pod_due(seat: &Seat, seats: &Seats) -> Timestamp {
    let failed = seats.pod(seat).is_none_or(|pod| pod.deadline.is_none() && pod.running_since().is_none());
    if failed && seat.phase() == Phase::Starting { seats.retry_due(seat, seat.since) } else { seats.now }
}

fn start_successor(seat: &mut Seat, revision: String, due: Timestamp, seats: &Seats) {
    seat.set_successor(Some(Successor { pod: seats.next_pod_name(seat), revision, requested: false, since: due }));
}

/// A successor has never had the id, so it can be dropped with no proof of its exit.
fn withdraw_successor(seat: &mut Seat) {
    seat.withdrawn = seat.successor().map(|successor| successor.pod.clone()).or(seat.withdrawn.take());
    seat.set_successor(None);
}

/// A successor that was started before its revision proved itself may take only the canary's seat.
fn withdraw_unproved_successor(seat: &mut Seat, seats: &Seats) {
    let is_of_new_revision = seat.successor().is_some_and(|successor| successor.revision == seats.revision());
    if is_of_new_revision && seats.next_revision(seat).revision != seats.revision() {
        withdraw_successor(seat);
    }
}

impl Seat {
    fn enter(&mut self, state: SeatState, since: Timestamp) {
        (self.state, self.since) = (state, since);
    }

    fn retire(&mut self, state: SeatState, now: Timestamp) {
        self.enter(state, now);
        self.canary = false;
    }

    fn set_successor(&mut self, next: Option<Successor>) {
        if let Starting { successor, .. } | Active { successor } | Terminating { successor, .. } = &mut self.state {
            *successor = next;
        }
    }
}

impl Seats<'_> {
    pub fn apply(&mut self, proposals: impl IntoIterator<Item = Proposal>) {
        for proposal in proposals {
            match proposal {
                Proposal::OpenSeat => self.open(self.next_seat()),
                Proposal::Seat(number, event) => self.send(number, event),
                Proposal::Rollout(event) => {
                    let state = std::mem::replace(&mut self.rollout.state, RolloutState::First);
                    self.rollout.state = rollout::transition(state, event);
                }
                Proposal::UnassignedTopics(topics) => self.rollout.unassigned_topics = Some(topics),
                Proposal::GoCold(why) => self.rollout.cold_because = Some(why),
                Proposal::Doubt(doubt) => self.doubt = Some(doubt),
                Proposal::Reset(stage) => self.reset = stage,
                Proposal::Note(reason, message) => self.notes.push(Note { reason, message }),
                Proposal::Announce(why, message) => {
                    let reason = match why {
                        StopReason::Rollout => Reason::RollingPod,
                        StopReason::Unreachable | StopReason::Unresponsive | StopReason::GracePeriodExceeded => {
                            Reason::PodLost
                        }
                        _ => Reason::ReplacingPod,
                    };
                    self.announced = Some((why, message.clone()));
                    self.notes.push(Note { reason, message });
                }
            }
        }
    }

    fn send(&mut self, number: u32, event: SeatEvent) {
        let Some(at) = self.iter().position(|seat| seat.number == number) else { return };
        let (next, opened) = transition(self.all[at].clone(), event, self);
        let replacement = next.as_ref().filter(|seat| seat.is_retired()).and_then(|seat| self.replacement_of(seat));
        let promotion = replacement.map(|seat| SeatEvent::Promoted.to(seat));
        self.all.splice(at..=at, next);
        self.apply(promotion);
        opened.into_iter().for_each(|seat| self.open(seat));
    }

    fn open(&mut self, seat: Seat) {
        self.all.push(seat);
        self.next_number = self.next_number.saturating_add(1);
    }
}
