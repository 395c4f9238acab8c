//! Everything that can happen to a seat.
//!
//! ```text
//! Pending ─> Starting ─> Active ─> Terminating ─> Starting    the id is handed on
//!                          ├─────> Retiring ────> Retired     the id is removed
//!                          └─────> Lost                       the same, with no proof that the pod has exited
//! ```
//!
//! An id is handed on only with proof that its holder has exited. Without proof the seat is retired and a new one
//! opened, which costs a rebalance but cannot put two processes on one id.

use jiff::Timestamp;

use super::seats::Seats;
use crate::{
    api::{Handover, Phase, Phase::*, ReplaceReason, Seat, Successor},
    plan::model::{Note, Reason, Refusal},
};

#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    /// The pod of this name, the seat's own or its successor, is about to be asked for.
    Requested(String),
    /// The API server did not make its pod.
    Refused(Refusal),
    /// Its pod has joined, is Ready, and has committed if it had records to read.
    Works,
    /// A Warm pod of this revision is to start beside the holder, from this time on.
    StartSuccessor(String, Timestamp),
    WithdrawSuccessor,
    /// A pod of the template's revision is to start on a seat of its own, and take this one's place.
    StartReplacement,
    /// The seat that this one replaces has retired.
    Promoted,
    /// Its pod is to go, and another to take its place.
    Replace(ReplaceReason),
    /// Its pod has provably exited, and left these members in the group.
    Exited(Vec<String>),
    /// Its pod is gone or cut off, and may still run.
    Lost,
    /// The pod that was given up for lost is there after all.
    Found,
    /// The group does without it.
    Retire,
    /// These of its members have no process.
    DeadMembers(Vec<String>),
    /// Nothing is left to do for it.
    Forget,
}

/// What a policy may ask for.
#[derive(Clone, Debug, PartialEq)]
pub enum Proposal {
    Open,
    Seat(u32, Event),
    Stable(Option<String>),
    /// An Event for the user.
    Note(Reason, String),
}

/// A seat that is opened because of another.
struct Opening {
    due: Timestamp,
    revision: Option<String>,
    replaces: Option<u32>,
}

/// The one function that changes a seat. It returns the seat as it is to be, and any seat to open beside it.
fn transition(mut seat: Seat, event: Event, seats: &Seats) -> (Option<Seat>, Option<Opening>) {
    let (now, template) = (seats.now, seats.revision());
    let has_replacement = seats.replacement_of(&seat).is_some();
    // For a seat that retires while the group is to keep its size.
    let substitute = (!seat.is_retired() && seat.replaces.is_none() && !has_replacement).then(|| Opening {
        due: next_pod_due(&seat, seats),
        revision: seat.revision.clone(),
        replaces: None,
    });
    let updated = |replaces| Some(Opening { due: now, revision: Some(template.into()), replaces });
    let mut opening = None;
    match (seat.phase, event) {
        (Pending, Event::Requested(pod)) if pod == seat.pod => {
            seat.revision = Some(seats.next_revision(&seat).revision.into());
            seat.enter(Starting, now);
        }
        (_, Event::Requested(pod)) => {
            seat.successor.iter_mut().filter(|it| it.pod == pod).for_each(|it| (it.requested, it.since) = (true, now));
        }
        (Starting, Event::Works) => seat.enter(Active, now),

        (Starting | Active | Terminating, Event::StartSuccessor(revision, due)) => {
            start_successor(&mut seat, revision, due, seats);
        }
        (_, Event::WithdrawSuccessor) => withdraw_successor(&mut seat),
        (Starting | Active, Event::StartReplacement) => opening = updated(Some(seat.number)),
        (_, Event::Promoted) => seat.replaces = None,

        (Starting | Active, Event::Replace(reason)) => {
            let has_id = seats.pod(&seat).is_some_and(|pod| pod.has_id);
            let keeps_id = match reason {
                ReplaceReason::Rollout => seats.observation.spec.handover() != Handover::Surge,
                ReplaceReason::Rebalance => false,
                _ if has_replacement => false,
                _ => seat.successor.is_some() || (has_id && seats.next_revision(&seat).handover != Handover::Surge),
            };
            if reason == ReplaceReason::BrokenGate {
                seat.enter(Terminating, now);
            } else if keeps_id {
                if reason == ReplaceReason::Rollout {
                    seat.revision = Some(template.into());
                }
                seat.enter(Terminating, now);
                withdraw_unproved_successor(&mut seat, seats);
                // A Warm pod can start while the holder stops.
                let next = seats.next_revision(&seat);
                if seat.successor.is_none() && next.handover == Handover::Warm {
                    start_successor(&mut seat, next.revision.into(), now, seats);
                }
            } else {
                opening = if reason == ReplaceReason::Rollout { updated(None) } else { substitute };
                retire(&mut seat, Retiring, now);
            }
        }

        (Retiring, Event::Exited(_) | Event::Refused(_)) => retire(&mut seat, Retired, now),
        (Starting | Active | Terminating, Event::Exited(_) | Event::Refused(_)) if has_replacement => {
            retire(&mut seat, Retired, now);
        }
        (Starting | Active | Terminating, Event::Exited(members)) => {
            hand_on(&mut seat, seats);
            seat.dead_members = members;
        }
        (Starting | Active | Terminating, Event::Refused(why)) => {
            // If that was the stable revision, it can no longer start.
            if why == Refusal::Template {
                seat.revision = Some(template.into());
            }
            hand_on(&mut seat, seats);
        }

        (Starting | Active | Terminating | Retiring, Event::Lost) => {
            opening = substitute;
            retire(&mut seat, Lost, now);
            seat.dead_members.clear();
        }
        (Lost, Event::Found) => {
            seat.enter(Retiring, now);
            seat.dead_members.clear();
        }
        (Pending, Event::Retire) => retire(&mut seat, Retired, now),
        (Starting | Active | Terminating | Retiring, Event::Retire) => retire(&mut seat, Retiring, now),
        (_, Event::DeadMembers(members)) => seat.dead_members = members,
        (Retired | Lost, Event::Forget) => return (None, None),

        // It came too late: an earlier event has moved the seat on.
        (Pending | Retired | Lost, Event::Exited(_) | Event::Refused(_) | Event::Lost)
        | (Pending | Retiring | Retired | Lost, Event::StartSuccessor(..))
        | (Pending | Terminating | Retiring | Retired | Lost, Event::StartReplacement | Event::Replace(_))
        | (Pending | Active | Terminating | Retiring | Retired | Lost, Event::Works)
        | (Pending | Starting | Active | Terminating | Retiring | Retired, Event::Found)
        | (Pending | Starting | Active | Terminating | Retiring, Event::Forget)
        | (Retired | Lost, Event::Retire) => {}
    }
    (Some(seat), opening)
}

/// The successor becomes the holder. With none there, the next pod is to be made.
fn hand_on(seat: &mut Seat, seats: &Seats) {
    withdraw_unproved_successor(seat, seats);
    let (pod, phase, since) = match seats.successor_pod(seat).filter(|pod| pod.is_present()) {
        Some(successor) => (successor.name.clone(), Starting, seats.now),
        None => (seats.next_pod_name(seat), Pending, next_pod_due(seat, seats)),
    };
    seat.revision = seat.successor.take().map(|successor| successor.revision).or(seat.revision.take());
    (seat.pod, seat.withdrawn) = (pod, None);
    seat.enter(phase, since);
}

fn next_pod_due(seat: &Seat, seats: &Seats) -> Timestamp {
    let failed = seat.phase == Starting && seats.pod(seat).is_none_or(|pod| pod.deadline.is_none());
    if failed { seats.retry_due(seat.since) } else { seats.now }
}

fn start_successor(seat: &mut Seat, revision: String, due: Timestamp, seats: &Seats) {
    seat.successor = Some(Successor { pod: seats.next_pod_name(seat), revision, requested: false, since: due });
}

/// A successor has never had the id, so it can be dropped with no proof of its exit.
fn withdraw_successor(seat: &mut Seat) {
    seat.withdrawn = seat.successor.take().map(|successor| successor.pod).or(seat.withdrawn.take());
}

/// One that was started ahead may take only the canary's seat.
fn withdraw_unproved_successor(seat: &mut Seat, seats: &Seats) {
    let is_ahead = seat.successor.as_ref().is_some_and(|successor| successor.revision == seats.revision());
    if is_ahead && seats.next_revision(seat).revision != seats.revision() {
        withdraw_successor(seat);
    }
}

fn retire(seat: &mut Seat, phase: Phase, now: Timestamp) {
    seat.enter(phase, now);
    (seat.successor, seat.replaces) = (None, None);
}

impl Seat {
    fn enter(&mut self, phase: Phase, since: Timestamp) {
        (self.phase, self.since) = (phase, since);
    }
}

impl Seats<'_> {
    pub fn apply(&mut self, proposals: impl IntoIterator<Item = Proposal>) {
        for proposal in proposals {
            match proposal {
                Proposal::Open => self.open(Opening { due: self.now, revision: None, replaces: None }),
                Proposal::Seat(number, event) => self.send(number, event),
                Proposal::Stable(revision) => self.stable = revision,
                Proposal::Note(reason, message) => self.notes.push(Note { reason, message }),
            }
        }
    }

    fn send(&mut self, number: u32, event: Event) {
        let Some(at) = self.iter().position(|seat| seat.number == number) else { return };
        let (next, opening) = transition(self.all[at].clone(), event, self);
        let replacement = next.as_ref().filter(|seat| seat.is_retired()).and_then(|seat| self.replacement_of(seat));
        let promotion = replacement.map(|seat| Proposal::Seat(seat.number, Event::Promoted));
        self.all.splice(at..=at, next);
        self.apply(promotion);
        opening.into_iter().for_each(|opening| self.open(opening));
    }

    fn open(&mut self, Opening { due, revision, replaces }: Opening) {
        self.all.push(Seat { since: due, revision, replaces, ..self.pending(self.next_number) });
        self.next_number = self.next_number.saturating_add(1);
    }
}
