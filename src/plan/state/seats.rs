//! The seats and the rollout while a plan is being made, and the questions that policies ask of them.

use jiff::{SignedDuration, Timestamp};

use super::rollout::{Rollout, RolloutState};
use super::seat::Seat;
use crate::api::{Abort, Analysis, Identity, Phase, ResetStage, StopReason};
use crate::plan::model::deadlines::{QUOTA_LAG, RETRY_POD, RETRY_QUOTA};
use crate::plan::model::{Calls, Fallback, Note, Pod, Resource, UNCHECKED, passed};

/// What speaks against the revision, though not yet for long enough. The rollout waits meanwhile.
#[derive(Clone, Debug, PartialEq)]
pub struct Doubt {
    pub evidence: String,
    pub has_stalled_pod: bool,
}

pub struct Seats<'a> {
    pub resource: &'a Resource<'a>,
    pub calls: &'a Calls,
    pub now: Timestamp,
    pods: &'a [Pod],
    pub(super) all: Vec<Seat>,
    pub(super) next_number: u32,
    pub(super) rollout: Rollout,
    pub(super) reset: Option<ResetStage>,
    pub(super) doubt: Option<Doubt>,
    pub(super) notes: Vec<Note>,
    pub(super) announced: Option<(StopReason, String)>,
}

impl<'a> Seats<'a> {
    pub(super) fn new(
        resource: &'a Resource<'a>,
        pods: &'a [Pod],
        calls: &'a Calls,
        now: Timestamp,
        rollout: Rollout,
    ) -> Self {
        let (all, notes) = (Vec::new(), Vec::new());
        Self {
            resource,
            calls,
            now,
            pods,
            all,
            next_number: 0,
            rollout,
            reset: resource.status.reset.as_ref().map(|run| run.stage),
            doubt: None,
            notes,
            announced: None,
        }
    }

    pub fn passed(&self, since: Timestamp, duration: SignedDuration) -> bool {
        passed(since, duration, self.now)
    }

    /// The Events that the policies have asked for.
    pub fn take_notes(&mut self) -> Vec<Note> {
        std::mem::take(&mut self.notes)
    }

    /// The last replacement of a pod that a policy began in this pass.
    pub fn announced(&self) -> Option<&(StopReason, String)> {
        self.announced.as_ref()
    }

    // The seats.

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

    /// The seats that make up the group's size. A Surge replacement is an extra until its predecessor retires.
    pub fn counted(&self) -> impl Iterator<Item = &Seat> {
        self.iter().filter(|seat| !seat.is_retired() && seat.replaces().is_none())
    }

    pub fn size(&self) -> u32 {
        self.counted().count() as u32
    }

    pub fn replacement_of(&self, seat: &Seat) -> Option<&Seat> {
        self.iter().find(|other| other.replaces() == Some(seat.number))
    }

    // Their pods.

    /// All of the resource's pods, with a seat or without, including those that were deleted a short while ago.
    pub fn all_pods(&self) -> std::slice::Iter<'a, Pod> {
        self.pods.iter()
    }

    pub fn pod_named(&self, name: &str) -> Option<&'a Pod> {
        self.pods.get(self.pods.binary_search_by(|pod| pod.name.as_str().cmp(name)).ok()?)
    }

    pub fn pod(&self, seat: &Seat) -> Option<&'a Pod> {
        self.pod_named(&seat.pod)
    }

    pub fn successor_pod(&self, seat: &Seat) -> Option<&'a Pod> {
        self.pod_named(&seat.successor()?.pod)
    }

    /// Each seat with its holder.
    pub fn holders(&self) -> impl Iterator<Item = (&Seat, &'a Pod)> {
        self.iter().filter_map(|seat| Some((seat, self.pod(seat)?)))
    }

    /// Each seat with its holder, and again with its successor.
    pub fn holders_and_successors(&self) -> impl Iterator<Item = (&Seat, &'a Pod)> {
        self.iter()
            .flat_map(|seat| self.pod(seat).into_iter().chain(self.successor_pod(seat)).map(move |pod| (seat, pod)))
    }

    /// The pod that has the seat's claims now.
    pub fn volume_user(&self, seat: &Seat) -> Option<&'a Pod> {
        let volume = seat.volume?;
        self.all_pods().find(|pod| pod.uses_volume(volume))
    }

    /// A quota refuses the seat's next pod, but may only have yet to notice that the last one has exited.
    pub fn quota_lags(&self, seat: &Seat) -> bool {
        let exited = self.all_pods().filter(|pod| pod.seat == seat.number && pod.has_exited());
        self.calls.over_quota.is_some()
            && exited.filter_map(|pod| pod.last_exit).any(|exit| !self.passed(exit, QUOTA_LAG))
    }

    /// When a pod may be created again, after one that failed.
    pub fn retry_due(&self, seat: &Seat, last_try: Timestamp) -> Timestamp {
        let delay = if self.quota_lags(seat) { RETRY_QUOTA } else { RETRY_POD };
        last_try.checked_add(delay).map_or(self.now, |due| due.max(self.now))
    }

    pub(super) fn next_seat(&self) -> Seat {
        Seat::new(self.next_number, self.resource.identity.pod_name(self.next_number, 1), self.now)
    }

    /// No name is used twice.
    pub(super) fn next_pod_name(&self, seat: &Seat) -> String {
        let seen = self.all_pods().filter(|pod| pod.seat == seat.number).map(|pod| &pod.name);
        let names = seen.chain([&seat.pod]).chain(&seat.withdrawn).chain(seat.successor().map(|next| &next.pod));
        let pod_number = names.map(|name| Identity::pod_number(name)).max().unwrap_or(0);
        self.resource.identity.pod_name(seat.number, pod_number.saturating_add(1))
    }

    // A reset of the offsets.

    pub fn is_resetting(&self) -> bool {
        self.reset.is_some_and(|stage| !stage.is_over())
    }

    pub fn keep_group_empty(&self) -> bool {
        self.reset.is_some_and(ResetStage::keeps_group_empty)
    }

    /// Every pod that was told to stop has exited, has closed by its sidecar's report, or has been given up.
    pub fn have_all_closed(&self) -> bool {
        let has_closed = |seat: &Seat| self.pod(seat).is_some_and(|pod| pod.sidecar_state.closed.is_some());
        self.iter().all(|seat| !matches!(seat.phase(), Phase::Terminating | Phase::Retiring) || has_closed(seat))
    }

    // The rollout.

    pub fn rollout(&self) -> &Rollout {
        &self.rollout
    }

    /// The revision that the pods are to run.
    pub fn revision(&self) -> &'a str {
        self.resource.revision.unwrap_or_default()
    }

    /// The last revision that proved itself, as long as new pods are made from it.
    pub fn stable(&self) -> Option<&str> {
        match self.rollout.state {
            RolloutState::AllAtOnce(_) => None,
            _ => self.rollout.last_proved(self.resource.revision),
        }
    }

    pub fn is_proved(&self) -> bool {
        self.stable() == self.resource.revision
    }

    /// The template's revision has yet to prove itself on one seat, while the others keep the stable one.
    pub fn needs_canary(&self) -> bool {
        self.stable().is_some() && !self.is_proved()
    }

    /// The template's revision follows a stable one and has yet to prove itself, on a canary or on all pods at once.
    pub fn is_unproved(&self) -> bool {
        self.needs_canary() || matches!(self.rollout.state, RolloutState::AllAtOnce(_))
    }

    /// Set while the template's revision is being watched.
    pub fn analysis(&self) -> Option<&Analysis> {
        if self.resource.forced || self.resource.deleted { None } else { self.rollout.analysis() }
    }

    /// Why the template's revision is aborted, or is being rechecked.
    pub fn failure(&self) -> Option<&Abort> {
        self.rollout.failure()
    }

    pub fn doubt(&self) -> Option<&Doubt> {
        self.doubt.as_ref()
    }

    /// The revision has failed, and no rollback is under way.
    pub fn is_halted(&self) -> bool {
        self.failure().is_some_and(|failure| failure.revision == self.revision())
    }

    /// No further pod is to be replaced for a rollout.
    pub fn is_paused(&self) -> bool {
        self.resource.spec.rollout.paused
            || self.is_resetting()
            || self.is_halted()
            || matches!(self.rollout.state, RolloutState::Resuming(..))
    }

    /// Its pod's speed is not to be trusted: its revision is being rolled back, or is watched and the pod has yet to keep up.
    pub fn is_on_trial(&self, seat: &Seat) -> bool {
        let revision = match (self.failure(), self.analysis()) {
            (Some(failure), _) if !self.is_halted() => &failure.revision,
            (_, Some(analysis)) if !analysis.passed.contains(&seat.number) => self.revision(),
            _ => return false,
        };
        self.runs(seat, revision)
    }

    /// The API server has said that it would not admit a pod of the revision that the pods are to run.
    pub fn is_template_refused(&self) -> bool {
        self.resource.refusal.is_some_and(|refusal| refusal.reason != UNCHECKED)
    }

    pub fn runs(&self, seat: &Seat, revision: &str) -> bool {
        self.pod(seat).is_some_and(|pod| pod.revision == revision)
    }

    pub fn runs_stable(&self, seat: &Seat) -> bool {
        self.stable().is_some_and(|stable| self.runs(seat, stable))
    }

    /// What the seat's next pod is made from: the stable revision, unless the seat is a canary or the rollout is forced.
    pub fn next_revision(&self, seat: &Seat) -> Fallback<'a> {
        let tries_template =
            self.resource.forced || (seat.canary && self.failure().is_none() && !self.is_template_refused());
        match self.resource.fallback {
            Some(stable) if !tries_template && self.stable() == Some(stable.revision) => stable,
            _ => Fallback { revision: self.revision(), handover: self.resource.spec.handover() },
        }
    }

    pub fn is_outdated(&self, seat: &Seat) -> bool {
        let revision = match (self.pod(seat), &seat.revision) {
            (Some(pod), _) => &pod.revision,
            (None, Some(requested)) if seat.phase() != Phase::Pending => requested,
            (None, _) => self.next_revision(seat).revision,
        };
        !seat.is_retired() && revision != self.revision()
    }

    pub fn outdated(&self) -> impl Iterator<Item = &Seat> {
        self.iter().filter(|seat| self.is_outdated(seat))
    }

    pub fn any_is_outdated(&self) -> bool {
        self.outdated().next().is_some()
    }

    pub fn updated(&self) -> impl Iterator<Item = &Seat> {
        self.iter().filter(|seat| !seat.is_retired() && !self.is_outdated(seat))
    }

    /// Outdated seats whose holder has not been told to stop, and has no Surge replacement.
    pub fn to_roll(&self) -> impl Iterator<Item = &Seat> {
        self.outdated()
            .filter(|seat| seat.is_in_use() && seat.replaces().is_none() && self.replacement_of(seat).is_none())
    }

    /// Why an outdated pod is replaced, as the end of a sentence.
    pub fn why_outdated(&self) -> &'static str {
        match self.rollout.state {
            RolloutState::Rechecking(..) | RolloutState::Resuming(..) => "its revision may have failed",
            RolloutState::Aborted { .. } => "its revision has failed",
            _ => "the template changed",
        }
    }
}
