//! The seats while a plan is being made, with the actions and Events that their changes call for.

use std::collections::HashSet;

use jiff::{SignedDuration, Timestamp};

use super::{
    action::{Action, Note, Reason, Step},
    observation::{Fallback, Life, Observation, Pod},
};
use crate::api::{Handover, Identity, Phase, Seat, Successor};

/// Keeps pods that fail at once from being made in a tight loop.
const RETRY_AFTER: SignedDuration = SignedDuration::from_secs(10);

pub struct Ledger<'a> {
    pub observation: &'a Observation<'a>,
    pub now: Timestamp,
    pub seats: Vec<Seat>,
    pub next_seat: u32,
    /// The last revision that proved itself.
    pub good: Option<String>,
    pub actions: Vec<Action>,
    pub notes: Vec<Note>,
    pub resized: Option<Step>,
}

impl<'a> Ledger<'a> {
    pub fn vacant(&self, number: u32) -> Seat {
        Seat {
            number,
            pod: self.observation.identity.pod_name(number, 1),
            phase: Phase::Vacant,
            since: self.now,
            revision: None,
            successor: None,
            withdrawn: None,
            replaces: None,
            dead_members: Vec::new(),
        }
    }

    pub fn note(&mut self, reason: Reason, message: String) {
        self.notes.push(Note { reason, message });
    }

    pub fn pod(&self, seat: &Seat) -> Option<&'a Pod> {
        self.observation.pod(&seat.pod)
    }

    pub fn successor_pod(&self, seat: &Seat) -> Option<&'a Pod> {
        self.observation.pod(&seat.successor.as_ref()?.pod)
    }

    /// The seats that make up the group's size. A Surge replacement is an extra until its predecessor retires.
    pub fn counted(&self) -> impl Iterator<Item = &Seat> {
        self.seats.iter().filter(|seat| !seat.is_retired() && seat.replaces.is_none())
    }

    pub fn size(&self) -> u32 {
        self.counted().count() as u32
    }

    pub fn replacement_of(&self, number: u32) -> Option<u32> {
        self.seats.iter().find(|seat| seat.replaces == Some(number)).map(|seat| seat.number)
    }

    pub fn revision(&self) -> &'a str {
        self.observation.revision.unwrap_or_default()
    }

    pub fn is_proved(&self) -> bool {
        self.good.as_deref() == self.observation.revision
    }

    /// The present revision has yet to prove itself, and an earlier one has.
    pub fn is_on_trial(&self) -> bool {
        self.good.is_some() && !self.is_proved()
    }

    pub fn runs_good_revision(&self, seat: &Seat) -> bool {
        self.pod(seat).is_some_and(|pod| self.good.as_ref() == Some(&pod.revision))
    }

    /// What the seat's next pod is made from: the last good revision, unless the rollout has chosen this seat.
    pub fn next_revision(&self, seat: &Seat) -> Fallback<'a> {
        let present = Fallback { revision: self.revision(), handover: self.observation.spec.handover() };
        let chosen = self.observation.forced || seat.revision.as_deref() == Some(present.revision);
        self.observation
            .fallback
            .filter(|good| !chosen && self.good.as_deref() == Some(good.revision))
            .unwrap_or(present)
    }

    pub fn is_outdated(&self, seat: &Seat) -> bool {
        let revision = match (self.pod(seat), &seat.revision) {
            (Some(pod), _) => &pod.revision,
            (None, Some(asked_for)) if seat.phase != Phase::Vacant => asked_for,
            (None, _) => self.next_revision(seat).revision,
        };
        !seat.is_retired() && revision != self.revision()
    }

    pub fn update(&mut self, number: u32, change: impl FnOnce(&mut Seat)) {
        if let Some(seat) = self.seats.iter_mut().find(|seat| seat.number == number) {
            change(seat);
        }
    }

    pub fn open(&mut self) -> &mut Seat {
        let seat = self.vacant(self.next_seat);
        self.next_seat = self.next_seat.saturating_add(1);
        self.seats.push_mut(seat)
    }

    /// Opens a seat for the present revision, whether or not that has proved itself.
    pub fn open_updated(&mut self) -> &mut Seat {
        let revision = self.revision();
        let seat = self.open();
        seat.revision = Some(revision.into());
        seat
    }

    /// Takes a seat out of the group's size. Its replacement, if it has one, takes its place.
    pub fn retire(&mut self, number: u32, phase: Phase) {
        let now = self.now;
        for seat in &mut self.seats {
            if seat.number == number {
                seat.enter(if seat.phase == Phase::Vacant { Phase::Left } else { phase }, now);
                seat.successor = None;
            }
            if seat.number == number || seat.replaces == Some(number) {
                seat.replaces = None;
            }
        }
    }

    /// Retires a seat without changing the group's size.
    pub fn reseat(&mut self, seat: &Seat, phase: Phase) {
        let needs_another = !seat.is_retired() && seat.replaces.is_none() && self.replacement_of(seat.number).is_none();
        self.retire(seat.number, phase);
        if needs_another {
            let due = self.next_pod_due(seat);
            let another = self.open();
            (another.since, another.revision) = (due, seat.revision.clone());
        }
    }

    /// Stops the seat's pod, to hand its id on. A Warm pod can start meanwhile.
    pub fn stop_holder(&mut self, number: u32) {
        let now = self.now;
        self.update(number, |seat| seat.enter(Phase::Stopping, now));
        self.withdraw_untried_successor(number);
        if let Some(seat) = self.seats.iter().find(|seat| seat.number == number && seat.successor.is_none()).cloned()
            && let Fallback { revision, handover: Handover::Warm } = self.next_revision(&seat)
        {
            self.name_successor(&seat, revision, now);
        }
    }

    /// One that was started ahead may take only the seat that the rollout chooses.
    fn withdraw_untried_successor(&mut self, number: u32) {
        let is_untried = |seat: &Seat| {
            let ahead = seat.successor.as_ref().is_some_and(|successor| successor.revision == self.revision());
            seat.number == number && ahead && self.next_revision(seat).revision != self.revision()
        };
        if self.seats.iter().any(is_untried) {
            self.update(number, Seat::withdraw_successor);
        }
    }

    pub fn name_successor(&mut self, seat: &Seat, revision: &str, due: Timestamp) {
        let successor = Successor { pod: self.next_pod(seat), revision: revision.into(), requested: false, since: due };
        self.update(seat.number, |seat| seat.successor = Some(successor));
    }

    /// Call only with proof that the seat's pod has exited or never was.
    pub fn hand_on(&mut self, seat: &Seat, dead_members: Vec<String>) {
        self.withdraw_untried_successor(seat.number);
        let latest = self.seats.iter().find(|latest| latest.number == seat.number).unwrap_or(seat).clone();
        let seat = &Seat { successor: latest.successor, withdrawn: latest.withdrawn, ..seat.clone() };
        let revision = seat.successor.as_ref().map(|successor| successor.revision.clone()).or(seat.revision.clone());
        let (pod, phase, since) = match self.successor_pod(seat).filter(|pod| pod.is_present()) {
            Some(successor) => (successor.name.clone(), Phase::Starting, self.now),
            None => (self.next_pod(seat), Phase::Vacant, self.next_pod_due(seat)),
        };
        let next = Seat { pod, phase, since, revision, successor: None, withdrawn: None, dead_members, ..seat.clone() };
        self.update(seat.number, |seat| *seat = next);
    }

    fn next_pod(&self, seat: &Seat) -> String {
        let seen = self.observation.pods.iter().filter(|pod| pod.seat == seat.number).map(|pod| &pod.name);
        let names =
            seen.chain([&seat.pod]).chain(&seat.withdrawn).chain(seat.successor.iter().map(|successor| &successor.pod));
        let turn = names.map(|name| Identity::turn_of(name)).max().unwrap_or(0);
        self.observation.identity.pod_name(seat.number, turn.saturating_add(1))
    }

    fn next_pod_due(&self, seat: &Seat) -> Timestamp {
        let failed = seat.phase == Phase::Starting && self.pod(seat).is_none_or(|pod| pod.deadline.is_none());
        if failed { self.retry_due(seat.since) } else { self.now }
    }

    pub fn retry_due(&self, last_try: Timestamp) -> Timestamp {
        last_try.checked_add(RETRY_AFTER).map_or(self.now, |due| due.max(self.now))
    }

    /// Makes the pods match the seats: those that are due, and none that no seat wants. While `old_pods_clash`, only a
    /// pod with a gate can be made.
    pub fn apply_to_pods(&mut self, old_pods_clash: bool) {
        // The garbage collector stops a deleted resource's pods, unless the user chose to keep them.
        if self.observation.deleted {
            return;
        }
        let holders = self.seats.iter().filter(|seat| seat.is_in_use()).map(|seat| &seat.pod);
        let successors = self.seats.iter().filter_map(|seat| Some(&seat.successor.as_ref()?.pod));
        let wanted: HashSet<_> = holders.chain(successors).collect();
        let ours = self.observation.pods.iter().filter(|pod| !pod.gone && pod.life != Life::Disowned);
        let unwanted = ours.filter(|pod| pod.deadline.is_none() && !wanted.contains(&pod.name));
        self.actions.extend(unwanted.map(|pod| Action::Stop { pod: pod.name.clone(), uid: pod.uid.clone() }));
        let (now, mut seats) = (self.now, std::mem::take(&mut self.seats));
        for seat in &mut seats {
            let Fallback { revision, handover } = self.next_revision(seat);
            let held = old_pods_clash && handover != Handover::Warm && revision == self.revision();
            if seat.phase == Phase::Vacant && seat.since <= now && !held {
                seat.enter(Phase::Starting, now);
                seat.revision = Some(revision.into());
                self.actions.push(Action::Create {
                    pod: seat.pod.clone(),
                    seat: seat.number,
                    revision: revision.into(),
                });
            }
            if let Some(successor) = seat.successor.as_mut().filter(|next| !next.requested && next.since <= now) {
                (successor.requested, successor.since) = (true, now);
                let Successor { pod, revision, .. } = successor.clone();
                self.actions.push(Action::Create { pod, seat: seat.number, revision });
            }
        }
        self.seats = seats;
    }
}
