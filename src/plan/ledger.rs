//! The seats while a plan is being made, with the actions and Events that their changes call for.

use jiff::{SignedDuration, Timestamp};

use super::{
    action::{Action, Note, Reason},
    observation::{Life, Observation, Pod},
    words::count,
};
use crate::api::{Identity, Phase, Seat};

/// Lost status takes the retired numbers with it, so numbering goes on well past those still in sight.
const SKIPPED_AFTER_REBUILD: u32 = 1000;
/// Keeps pods that fail at once from being made in a tight loop.
const RETRY_AFTER: SignedDuration = SignedDuration::from_secs(10);

pub struct Ledger<'a> {
    pub observation: &'a Observation<'a>,
    pub now: Timestamp,
    pub seats: Vec<Seat>,
    pub next_seat: u32,
    pub actions: Vec<Action>,
    pub notes: Vec<Note>,
}

impl<'a> Ledger<'a> {
    /// The stored seats, and one for each pod that they do not account for.
    pub fn load(observation: &'a Observation<'a>, now: Timestamp) -> Self {
        let status = observation.status;
        let (seats, next_seat) = (status.seats.clone(), status.next_seat.unwrap_or(0));
        let mut ledger = Self { observation, now, seats, next_seat, actions: Vec::new(), notes: Vec::new() };
        let status_lost = status.next_seat.is_none();
        for pod in observation.pods {
            if pod.is_present() || (status_lost && !pod.gone) {
                ledger.adopt(pod);
            }
        }
        let adopted = ledger.seats.len() - status.seats.len();
        if let Some(highest) = ledger.seats.iter().map(|seat| seat.number).max().filter(|n| *n >= ledger.next_seat) {
            ledger.next_seat = highest.saturating_add(SKIPPED_AFTER_REBUILD);
        }
        if adopted > 0 {
            ledger.note(
                Reason::SeatsRebuilt,
                format!("Rebuilt {} from the pods, as status lacked them", count(adopted, "seat")),
            );
        }
        ledger.recall_late_exits();
        ledger
    }

    /// A pod that was given up for lost may join again, and only later be seen to exit.
    fn recall_late_exits(&mut self) {
        let Observation { identity, pods, reading, .. } = self.observation;
        let ids = reading.iter().flat_map(|reading| &reading.members).filter_map(|member| member.instance_id.as_ref());
        for number in ids.filter_map(|id| identity.seat_of_instance(id)) {
            let mut holders = pods.iter().filter(|pod| pod.seat == number).peekable();
            let unseated = !self.seats.iter().any(|seat| seat.number == number);
            if unseated
                && let Some(pod) = holders.peek().copied()
                && holders.all(|pod| pod.life == Life::Exited)
            {
                self.seats.push(Seat { pod: pod.name.clone(), phase: Phase::Left, ..self.vacant(number) });
            }
        }
    }

    fn adopt(&mut self, pod: &Pod) {
        let seat = Seat { pod: pod.name.clone(), phase: Phase::Starting, ..self.vacant(pod.seat) };
        match self.seats.iter_mut().find(|known| known.number == pod.seat) {
            None => self.seats.push(seat),
            Some(known) if Identity::turn_of(&known.pod) < Identity::turn_of(&pod.name) => *known = seat,
            Some(known) if known.pod == pod.name && known.phase == Phase::Vacant => *known = seat,
            Some(_) => {}
        }
    }

    fn vacant(&self, number: u32) -> Seat {
        let pod = self.observation.identity.pod_name(number, 1);
        Seat { number, pod, phase: Phase::Vacant, since: self.now, replaces: None, dead_members: Vec::new() }
    }

    pub fn note(&mut self, reason: Reason, message: String) {
        self.notes.push(Note { reason, message });
    }

    pub fn pod(&self, seat: &Seat) -> Option<&'a Pod> {
        self.observation.pod(&seat.pod)
    }

    /// The seats that make up the group's size. A Surge successor is an extra until its predecessor retires.
    pub fn counted(&self) -> impl Iterator<Item = &Seat> {
        self.seats.iter().filter(|seat| !seat.is_retired() && seat.replaces.is_none())
    }

    pub fn size(&self) -> u32 {
        self.counted().count() as u32
    }

    pub fn successor_of(&self, number: u32) -> Option<u32> {
        self.seats.iter().find(|seat| seat.replaces == Some(number)).map(|seat| seat.number)
    }

    pub fn is_outdated(&self, seat: &Seat) -> bool {
        !seat.is_retired() && self.pod(seat).is_some_and(|pod| self.observation.is_outdated(pod))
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

    /// Takes a seat out of the group's size. Its successor, if it has one, takes its place.
    pub fn retire(&mut self, number: u32, phase: Phase) {
        let now = self.now;
        for seat in &mut self.seats {
            if seat.number == number {
                seat.enter(if seat.phase == Phase::Vacant { Phase::Left } else { phase }, now);
            }
            if seat.number == number || seat.replaces == Some(number) {
                seat.replaces = None;
            }
        }
    }

    /// Retires a seat without changing the group's size.
    pub fn reseat(&mut self, seat: &Seat, phase: Phase) {
        let needs_another = !seat.is_retired() && seat.replaces.is_none() && self.successor_of(seat.number).is_none();
        self.retire(seat.number, phase);
        if needs_another {
            let due = self.next_pod_due(seat);
            self.open().since = due;
        }
    }

    /// Call only with proof that the seat's pod has exited or never was.
    pub fn vacate(&mut self, seat: &Seat, dead_members: Vec<String>) {
        let pod = self.observation.identity.pod_name(seat.number, Identity::turn_of(&seat.pod).saturating_add(1));
        let vacant = Seat { pod, phase: Phase::Vacant, since: self.next_pod_due(seat), dead_members, ..seat.clone() };
        self.update(seat.number, |seat| *seat = vacant);
    }

    fn next_pod_due(&self, seat: &Seat) -> Timestamp {
        let failed = seat.phase == Phase::Starting && self.pod(seat).is_none_or(|pod| pod.deadline.is_none());
        seat.since.checked_add(RETRY_AFTER).ok().filter(|_| failed).map_or(self.now, |due| due.max(self.now))
    }

    /// Makes the pods match the seats: one for each vacant seat that is due, and none that no seat wants.
    pub fn apply_to_pods(&mut self) {
        // The garbage collector stops a deleted resource's pods, unless the user chose to keep them.
        if self.observation.deleted {
            return;
        }
        let is_wanted = |pod: &Pod| {
            self.seats.iter().any(|seat| seat.pod == pod.name && matches!(seat.phase, Phase::Starting | Phase::Held))
        };
        let ours = self.observation.pods.iter().filter(|pod| !pod.gone && pod.life != Life::Disowned);
        let unwanted = ours.filter(|pod| pod.deadline.is_none() && !is_wanted(pod));
        self.actions.extend(unwanted.map(|pod| Action::Stop { pod: pod.name.clone(), uid: pod.uid.clone() }));
        for seat in self.seats.iter_mut().filter(|seat| seat.phase == Phase::Vacant && seat.since <= self.now) {
            seat.enter(Phase::Starting, self.now);
            self.actions.push(Action::Create { pod: seat.pod.clone(), seat: seat.number });
        }
    }
}
