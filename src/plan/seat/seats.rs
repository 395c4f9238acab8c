//! The seats while a plan is being made. Outside this module they can only be read.

use jiff::{SignedDuration, Timestamp};

use crate::api::{Abort, Analysis, IdState, Identity, Phase, Seat};
use crate::plan::model::deadlines::{QUOTA_LAG, RETRY_POD, RETRY_QUOTA};
use crate::plan::model::{Calls, Fallback, Life, Note, Observation, Pod, passed};
use crate::plan::rollout::{Rollout, State};

/// What speaks against the revision, though not yet for long enough. It holds the rollout.
#[derive(Clone, Debug, PartialEq)]
pub struct Doubt {
    pub evidence: String,
    pub has_stalled_pod: bool,
}

pub struct Seats<'a> {
    pub observation: &'a Observation<'a>,
    pub calls: &'a Calls,
    pub now: Timestamp,
    pub(super) all: Vec<Seat>,
    pub(super) next_number: u32,
    pub(super) rollout: Rollout,
    pub(super) doubt: Option<Doubt>,
    pub(super) notes: Vec<Note>,
}

impl<'a> Seats<'a> {
    pub fn iter(&self) -> std::slice::Iter<'_, Seat> {
        self.all.iter()
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    pub fn get(&self, number: u32) -> Option<&Seat> {
        self.iter().find(|seat| seat.number == number)
    }

    pub fn next_number(&self) -> u32 {
        self.next_number
    }

    pub fn into_vec(self) -> Vec<Seat> {
        self.all
    }

    /// The Events that the policies have asked for.
    pub fn take_notes(&mut self) -> Vec<Note> {
        std::mem::take(&mut self.notes)
    }

    /// Topics that stay unassigned, and for which no rebalance is to be forced.
    pub fn excused(&self) -> Option<&[String]> {
        self.rollout.unassigned_topics.as_deref()
    }

    pub fn cold_because(&self) -> Option<&str> {
        self.rollout.cold_because.as_deref()
    }

    pub fn rollout(&self) -> &Rollout {
        &self.rollout
    }

    /// Set while the template's revision is being watched.
    pub fn analysis(&self) -> Option<&Analysis> {
        if self.observation.forced || self.observation.deleted { None } else { self.rollout.analysis() }
    }

    pub fn abort(&self) -> Option<&Abort> {
        self.rollout.failure()
    }

    pub fn doubt(&self) -> Option<&Doubt> {
        self.doubt.as_ref()
    }

    /// The revision has failed, and no rollback is under way.
    pub fn is_halted(&self) -> bool {
        self.abort().is_some_and(|abort| abort.revision == self.revision())
    }

    /// No further pod is to be replaced for a rollout.
    pub fn is_paused(&self) -> bool {
        self.observation.spec.rollout.paused || self.is_halted() || matches!(self.rollout.state, State::Resuming(..))
    }

    /// Its pod is of a revision that is being watched or rolled back, and has not been seen to keep up.
    pub fn is_on_trial(&self, seat: &Seat) -> bool {
        let watched =
            self.analysis().filter(|analysis| !analysis.passed.contains(&seat.number)).map(|_| self.revision());
        let revision = self.abort().filter(|_| !self.is_halted()).map(|abort| abort.revision.as_str()).or(watched);
        revision.is_some_and(|revision| self.pod(seat).is_some_and(|pod| pod.revision == revision))
    }

    pub fn passed(&self, since: Timestamp, duration: SignedDuration) -> bool {
        passed(since, duration, self.now)
    }

    pub fn pod(&self, seat: &Seat) -> Option<&'a Pod> {
        self.observation.pod(&seat.pod)
    }

    pub fn successor_pod(&self, seat: &Seat) -> Option<&'a Pod> {
        self.observation.pod(&seat.successor.as_ref()?.pod)
    }

    /// Its holder and its successor.
    pub fn pods(&self, seat: &Seat) -> impl Iterator<Item = &'a Pod> + use<'a> {
        self.pod(seat).into_iter().chain(self.successor_pod(seat))
    }

    /// Its pod is done with the id, and nothing waits for the pod's end. A pod that is yet to start may need its room.
    pub fn is_let_go(&self, seat: &Seat) -> bool {
        let has_room = |pod: &Pod| pod.is_present() && pod.crowding.is_none();
        let is_followed = || seat.phase == Phase::Terminating && self.successor_pod(seat).is_some_and(has_room);
        self.pod(seat).is_some_and(|pod| pod.heard.closed.is_some()) && (seat.is_retired() || is_followed())
    }

    /// Since when its node has not answered. Kubernetes cannot show that on a pod that waits for go, which is not Ready
    /// anyway. Its sidecar's silence does, and so do its neighbours.
    pub fn cut_off_since(&self, pod: &Pod) -> Option<Timestamp> {
        let is_waiting = pod.is_held_back() && pod.running_since().is_some();
        let neighbours = self.observation.pods.iter().take_while(|_| is_waiting).filter(|it| it.node == pod.node);
        let marked = neighbours.filter(|it| !it.gone && it.node.is_some()).filter_map(|it| it.cut_off);
        let signs = marked.chain(pod.cut_off).chain(pod.heard.silent.filter(|_| is_waiting));
        signs.min().filter(|since| *since <= self.now)
    }

    /// The pod that has the seat's claims now.
    pub fn volume_user(&self, seat: &Seat) -> Option<&'a Pod> {
        let volume = seat.volume?;
        self.observation.pods.iter().find(|pod| pod.uses_volume(volume))
    }

    /// A quota refuses the seat's next pod, but may only have yet to notice that the last one has exited.
    pub fn quota_lags(&self, seat: &Seat) -> bool {
        let exited = self.observation.pods.iter().filter(|pod| pod.seat == seat.number && pod.life == Life::Exited);
        self.calls.over_quota.is_some()
            && exited.filter_map(|pod| pod.last_exit).any(|exit| !self.passed(exit, QUOTA_LAG))
    }

    /// The seats that make up the group's size. A Surge replacement is an extra until its predecessor retires.
    pub fn counted(&self) -> impl Iterator<Item = &Seat> {
        self.iter().filter(|seat| !seat.is_retired() && seat.replaces.is_none())
    }

    pub fn size(&self) -> u32 {
        self.counted().count() as u32
    }

    pub fn replacement_of(&self, seat: &Seat) -> Option<&Seat> {
        self.iter().find(|other| other.replaces == Some(seat.number))
    }

    /// The template's.
    pub fn revision(&self) -> &'a str {
        self.observation.revision.unwrap_or_default()
    }

    /// The last revision that proved itself, as long as pods are made from it.
    pub fn stable(&self) -> Option<&str> {
        if matches!(self.rollout.state, State::AllAtOnce(_)) {
            None
        } else {
            self.rollout.last_proved(self.observation.revision)
        }
    }

    pub fn is_proved(&self) -> bool {
        self.stable() == self.observation.revision
    }

    /// The template's revision has yet to prove itself, and an earlier one has.
    pub fn needs_canary(&self) -> bool {
        self.stable().is_some() && !self.is_proved()
    }

    /// The template's revision has yet to prove itself, on a canary or on all pods at once.
    pub fn is_unproved(&self) -> bool {
        self.needs_canary() || matches!(self.rollout.state, State::AllAtOnce(_))
    }

    pub fn runs_stable(&self, seat: &Seat) -> bool {
        self.pod(seat).is_some_and(|pod| self.stable() == Some(&pod.revision))
    }

    /// What the seat's next pod is made from: the stable revision, unless the seat is a canary.
    pub fn next_revision(&self, seat: &Seat) -> Fallback<'a> {
        let present = Fallback { revision: self.revision(), handover: self.observation.spec.handover() };
        let chosen = self.observation.forced || (seat.canary && self.abort().is_none());
        self.observation.fallback.filter(|stable| !chosen && self.stable() == Some(stable.revision)).unwrap_or(present)
    }

    pub fn is_outdated(&self, seat: &Seat) -> bool {
        let revision = match (self.pod(seat), &seat.revision) {
            (Some(pod), _) => &pod.revision,
            (None, Some(asked_for)) if seat.phase != Phase::Pending => asked_for,
            (None, _) => self.next_revision(seat).revision,
        };
        !seat.is_retired() && revision != self.revision()
    }

    pub fn outdated(&self) -> impl Iterator<Item = &Seat> {
        self.iter().filter(|seat| self.is_outdated(seat))
    }

    pub fn updated(&self) -> impl Iterator<Item = &Seat> {
        self.iter().filter(|seat| !seat.is_retired() && !self.is_outdated(seat))
    }

    /// Outdated seats whose holder has not been told to stop, and has no Surge replacement.
    pub fn to_roll(&self) -> impl Iterator<Item = &Seat> {
        self.outdated()
            .filter(|seat| seat.is_in_use() && seat.replaces.is_none() && self.replacement_of(seat).is_none())
    }

    pub fn retry_due(&self, seat: &Seat, last_try: Timestamp) -> Timestamp {
        last_try
            .checked_add(if self.quota_lags(seat) { RETRY_QUOTA } else { RETRY_POD })
            .map_or(self.now, |due| due.max(self.now))
    }

    pub(super) fn next_seat(&self) -> Seat {
        let pod = self.observation.identity.pod_name(self.next_number, 1);
        Seat { id: IdState::Unused, ..Seat::new(self.next_number, pod, self.now) }
    }

    /// No name is used twice.
    pub(super) fn next_pod_name(&self, seat: &Seat) -> String {
        let seen = self.observation.pods.iter().filter(|pod| pod.seat == seat.number).map(|pod| &pod.name);
        let names = seen.chain([&seat.pod]).chain(&seat.withdrawn).chain(seat.successor.iter().map(|next| &next.pod));
        let turn = names.map(|name| Identity::turn_of(name)).max().unwrap_or(0);
        self.observation.identity.pod_name(seat.number, turn.saturating_add(1))
    }
}
