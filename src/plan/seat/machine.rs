//! Everything that can happen to a seat.
//!
//! ```text
//! Pending ─> Starting ─> Active ─> Terminating ─> Starting    the id is handed on
//!                          ├─────> Retiring ────> Retired     the id is removed
//!                          └─────> Lost                       the same, with no proof that the pod has exited
//! ```
//!
//! `restore` makes the seats that these events start from. It also ends a canary's turn when the template changes.
//!
//! An id is handed on only with proof that its holder is done with it. Without proof the seat is retired and a new
//! one opened, which costs a rebalance but cannot put two processes on one id.

use jiff::Timestamp;

use super::seats::{Doubt, Seats};
use crate::api::{Handover, IdState, Phase, Phase::*, ReplaceReason, Seat, Successor};
use crate::plan::model::{Note, Reason, Refusal};
use crate::plan::rollout;

#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    /// Its pod or, if it has one, its successor is about to be asked for.
    Requested,
    /// Its next pod is to have the claims of this number.
    Mount(u32),
    /// The API server did not make its pod.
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
    /// Its pod is to go, and another to take its place. Someone else may have told it to stop already.
    Replace(ReplaceReason),
    /// Its pod has provably exited, has closed by its sidecar's word, or is gone and never had the id.
    Exited,
    /// Its pod is gone or cut off, and may still run.
    Lost,
    /// A pod of this name has turned up for a seat that was thought to have none.
    Found(String),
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
    Rollout(rollout::Event),
    /// The topics for which no rebalance is to be forced.
    Excuse(Vec<String>),
    /// Why a Warm rollout stops holders before their successors are there.
    GoCold(String),
    /// Why the rollout is to wait.
    Doubt(Doubt),
    /// An Event for the user.
    Note(Reason, String),
}

impl Event {
    pub fn to(self, seat: &Seat) -> Proposal {
        Proposal::Seat(seat.number, self)
    }
}

/// The one function that changes a seat. It returns the seat as it is to be, and any seat to open beside it.
fn transition(mut seat: Seat, event: Event, seats: &Seats) -> (Option<Seat>, Option<Seat>) {
    let (now, is_unproved) = (seats.now, seats.needs_canary());
    let has_replacement = seats.replacement_of(&seat).is_some();
    let updated = || Seat { canary: is_unproved, revision: Some(seats.revision().into()), ..seats.next_seat() };
    // For a seat that retires while the group is to keep its size.
    let substitute = |seat: &Seat| {
        let is_needed = !seat.is_retired() && seat.replaces.is_none() && !has_replacement;
        let Seat { canary, volume, .. } = *seat;
        is_needed.then(|| Seat { since: next_pod_due(seat, seats), canary, volume, ..seats.next_seat() })
    };
    let mut opened = None;
    match (seat.phase, event) {
        (Pending, Event::Requested) => {
            let next = seats.next_revision(&seat);
            seat.revision = Some(next.revision.into());
            seat.id = match next.handover {
                Handover::Warm => seat.id,
                Handover::Cold => IdState::Given,
                Handover::Surge => IdState::Free,
            };
            seat.enter(Starting, now);
        }
        (Pending, Event::Mount(volume)) => seat.volume = Some(volume),
        (Starting | Active | Terminating, Event::Requested) => {
            seat.successor.iter_mut().for_each(|successor| (successor.requested, successor.since) = (true, now));
        }
        (Starting, Event::Go) if seat.id != IdState::Given => (seat.id, seat.since) = (IdState::Given, now),
        (Starting | Active, Event::Go) => seat.id = IdState::Given,
        (Starting, Event::Works) => seat.enter(Active, now),

        (Starting | Active | Terminating, Event::StartSuccessor(revision, due)) => {
            start_successor(&mut seat, revision, due, seats)
        }
        (Starting | Active | Terminating, Event::WithdrawSuccessor) => withdraw_successor(&mut seat),
        (Starting | Active, Event::StartReplacement) => {
            opened = Some(Seat { replaces: Some(seat.number), ..updated() })
        }
        (Pending | Starting | Active | Terminating, Event::Promoted) => {
            // A Recreate opens replacements for all seats, and one canary is enough.
            (seat.replaces, seat.canary) = (None, seat.canary && !seats.counted().any(|other| other.canary));
        }

        (Starting | Active, Event::Replace(reason)) => {
            // Only a rollout makes a canary. Any other seat's next pod is of the stable revision until the template is.
            if reason == ReplaceReason::Rollout {
                (seat.canary, seat.revision) = (is_unproved, Some(seats.revision().into()));
            }
            // The handover is that of the next pod's revision. A Surge pod has no id to hand on.
            let (next, has_id) = (seats.next_revision(&seat), seats.pod(&seat).is_some_and(|pod| pod.has_id));
            let keeps_id = match reason {
                ReplaceReason::Rollout => next.handover != Handover::Surge,
                ReplaceReason::Rebalance => false,
                _ => !has_replacement && (seat.successor.is_some() || (has_id && next.handover != Handover::Surge)),
            };
            if keeps_id {
                seat.enter(Terminating, now);
                withdraw_unproved_successor(&mut seat, seats);
                // A Warm pod can start while the holder stops.
                if seat.successor.is_none() && next.handover == Handover::Warm {
                    start_successor(&mut seat, next.revision.into(), now, seats);
                }
            } else {
                opened = if reason == ReplaceReason::Rollout { Some(updated()) } else { substitute(&seat) };
                retire(&mut seat, Retiring, now);
            }
        }

        (Retiring, Event::Exited | Event::Refused(_)) => retire(&mut seat, Retired, now),
        (Starting | Active | Terminating, Event::Exited | Event::Refused(_)) if has_replacement => {
            retire(&mut seat, Retired, now)
        }
        (Starting | Active | Terminating, Event::Exited | Event::Refused(Refusal::NotNow | Refusal::Quota)) => {
            hand_on(&mut seat, seats)
        }
        (Starting | Active | Terminating, Event::Refused(Refusal::Template)) => {
            // If that was the stable revision, it can no longer start.
            seat.canary |= is_unproved && seat.revision.as_deref() == seats.stable();
            hand_on(&mut seat, seats);
        }

        (Starting | Active | Terminating | Retiring, Event::Lost) => {
            opened = substitute(&seat);
            retire(&mut seat, Lost, now);
            seat.dead_members.clear();
        }
        (Retired | Lost, Event::Found(pod)) => seat = Seat { phase: Retiring, ..Seat::new(seat.number, pod, now) },
        (Pending, Event::Retire) => retire(&mut seat, Retired, now),
        (Starting | Active | Terminating, Event::Retire) => retire(&mut seat, Retiring, now),
        (_, Event::DeadMembers(members)) => seat.dead_members = members,
        (Retired | Lost, Event::Forget) => return (None, None),

        // It came too late: an earlier event has moved the seat on.
        (Retiring | Retired | Lost, Event::Requested | Event::Promoted | Event::Retire)
        | (Pending | Retired | Lost, Event::Exited | Event::Refused(_) | Event::Lost)
        | (Pending | Retiring | Retired | Lost, Event::StartSuccessor(..) | Event::WithdrawSuccessor)
        | (
            Pending | Terminating | Retiring | Retired | Lost,
            Event::Go | Event::StartReplacement | Event::Replace(_),
        )
        | (Starting | Active | Terminating | Retiring | Retired | Lost, Event::Mount(_))
        | (Pending | Active | Terminating | Retiring | Retired | Lost, Event::Works)
        | (Pending | Starting | Active | Terminating | Retiring, Event::Found(_) | Event::Forget) => {}
    }
    (Some(seat), opened)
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
    seat.id = if seat.id == IdState::Unused { IdState::Unused } else { IdState::Free };
    seat.enter(phase, since);
}

fn next_pod_due(seat: &Seat, seats: &Seats) -> Timestamp {
    let failed = seats.pod(seat).is_none_or(|pod| pod.deadline.is_none() && pod.running_since().is_none());
    if failed && seat.phase == Starting { seats.retry_due(seat, seat.since) } else { seats.now }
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
    (seat.successor, seat.replaces, seat.canary) = (None, None, false);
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
                Proposal::Open => self.open(self.next_seat()),
                Proposal::Seat(number, event) => self.send(number, event),
                Proposal::Rollout(event) => {
                    let state = std::mem::replace(&mut self.rollout.state, rollout::State::First);
                    self.rollout.state = rollout::transition(state, event);
                }
                Proposal::Excuse(topics) => self.rollout.unassigned_topics = Some(topics),
                Proposal::GoCold(why) => self.rollout.cold_because = Some(why),
                Proposal::Doubt(doubt) => self.doubt = Some(doubt),
                Proposal::Note(reason, message) => self.notes.push(Note { reason, message }),
            }
        }
    }

    fn send(&mut self, number: u32, event: Event) {
        let Some(at) = self.iter().position(|seat| seat.number == number) else { return };
        let (next, opened) = transition(self.all[at].clone(), event, self);
        let replacement = next.as_ref().filter(|seat| seat.is_retired()).and_then(|seat| self.replacement_of(seat));
        let promotion = replacement.map(|seat| Event::Promoted.to(seat));
        self.all.splice(at..=at, next);
        self.apply(promotion);
        opened.into_iter().for_each(|seat| self.open(seat));
    }

    fn open(&mut self, seat: Seat) {
        self.all.push(seat);
        self.next_number = self.next_number.saturating_add(1);
    }
}
