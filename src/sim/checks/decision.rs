//! One plan together with the world in which it was made, and the questions that several checks ask about them.

use crate::{
    api::{self, Identity, Phase, Seat, Status, Strategy},
    group::{names::Protocol, snapshot::Member},
    plan::{Action, Plan},
    sim::{
        app::Flaw,
        cluster::{
            pod::{Object, Pod, PodId, Process},
            resource::Resource,
        },
        kafka::Health,
        operator::snapshots::Taken,
        time::{Millis, SECOND},
        world::World,
    },
};

/// An older snapshot counts as missing.
const STALE_AFTER: Millis = 30 * SECOND;
/// A pod that is not at work at this age counts as down.
pub const STARTS_WITHIN: Millis = 60 * SECOND;

pub struct Decision<'a> {
    pub world: &'a World,
    /// The version that was planned on. The plan counts only if that is still the newest.
    pub resource: &'a Resource,
    pub stored: &'a Status,
    pub plan: &'a Plan,
    /// The pods that this plan stops and no earlier plan did.
    pub stops: Vec<(PodId, StopReason)>,
}

/// Why a pod may be stopped.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum StopReason {
    /// The pod does no work, or is an extra to the group's size.
    Spare,
    /// Nothing takes the place of its seat.
    Shrink,
    /// It cannot share the group with the present revision.
    Recreate,
    /// Only a rebalance gets a topic assigned whole.
    UnassignedTopic,
    OffsetReset,
    /// Its revision is not the present one. In a Surge, the seat that takes its place.
    Rollout(Option<u32>),
    None,
}

impl<'a> Decision<'a> {
    pub fn new(world: &'a World, stored: &'a Status, plan: &'a Plan) -> Self {
        let mut decision = Self { world, resource: &world.operator.resource, stored, plan, stops: Vec::new() };
        for action in &plan.actions {
            if let Action::Stop { uid, .. } = action
                && let Some(id) = uid.parse().ok().filter(|id| !world.checks.stopped.contains(id))
            {
                decision.stops.push((id, decision.reason(id)));
            }
        }
        decision
    }

    fn reason(&self, id: PodId) -> StopReason {
        let pod = self.pod(id);
        let (before, after) = (seat(&self.stored.seats, pod.seat), seat(&self.plan.seats, pod.seat));
        let is_extra = |seat: &Seat| seat.replaces.is_some() || seat.is_retired() || seat.pod != pod.name;
        let stays = |number| seat(&self.plan.seats, number).is_some_and(|seat| !seat.is_retired());
        let replacement = self.stored.seats.iter().find(|seat| seat.replaces == Some(pod.seat) && stays(seat.number));
        let keeps_seat = after.is_some_and(|seat| seat.phase == Phase::Terminating || seat.is_in_use());
        let opens_seats = counted(&self.plan.seats).any(|seat| self.is_new(seat));
        // A call that timed out made it, after its seat had gone on to another pod, or been given up and forgotten.
        let is_later =
            |it: &Pod| it.seat == pod.seat && Identity::pod_number(&it.name) > Identity::pod_number(&pod.name);
        let came_late = before.is_none()
            && (self.stored.next_seat.is_some_and(|next| pod.seat < next)
                || self.world.cluster.pods[..id].iter().any(is_later));
        let is_idle = !self.world.is_working(id) && (!self.world.is_consuming(id) || self.seems_down(id));
        // Allowed: the operator cannot know that a node which it cannot reach is about to come back.
        let is_lost = pod.was_out_of_reach && after.is_some_and(|seat| seat.reason == api::StopReason::Unresponsive);
        let reads_nothing = pod.app.flaw == Some(Flaw::NoProgress)
            && after.is_some_and(|seat| seat.reason == api::StopReason::Rebalance);
        if self.plan.reset.as_ref().is_some_and(|run| run.stage.keeps_group_empty()) {
            StopReason::OffsetReset
        } else if is_idle || is_lost || self.hangs(id) || reads_nothing || before.is_some_and(is_extra) || came_late {
            StopReason::Spare
        } else if !keeps_seat && replacement.is_none() && !opens_seats {
            StopReason::Shrink
        } else if !keeps_seat && replacement.is_none() && self.shows_unassigned_topic() {
            StopReason::UnassignedTopic
        } else if self.world.clashes(pod) {
            StopReason::Recreate
        } else if pod.app.revision != self.resource.app.revision {
            StopReason::Rollout(replacement.map(|seat| seat.number))
        } else {
            StopReason::None
        }
    }

    /// Allowed: the pod works, but what has reached the operator says that it is down. A lack of news is not enough,
    /// unless its revision has never worked or it has had time to start.
    fn seems_down(&self, id: PodId) -> bool {
        self.world.operator.cache.object(id).is_some_and(|seen| {
            // The operator counts from its request, which comes a moment before the pod.
            let is_late = self.world.now - seen.created + SECOND >= STARTS_WITHIN;
            self.is_given_up(id)
                || is_late
                || seen.marked.is_some()
                || seen.shows_trouble()
                || seen.status.gate.last_exit.is_some()
        })
    }

    fn hangs(&self, id: PodId) -> bool {
        self.pod(id).clients.iter().any(|client| self.world.kafka.clients[*client].health != Health::Working)
    }

    fn is_given_up(&self, id: PodId) -> bool {
        let revision = &self.pod(id).app.revision;
        *revision != self.resource.app.revision && self.plan.stable_revision.as_ref() != Some(revision)
    }

    fn shows_unassigned_topic(&self) -> bool {
        self.world.fresh_snapshot().is_some_and(|Taken { snapshot, .. }| {
            let is_assigned = |topic: &str| snapshot.members.iter().any(|member| member.assignment.contains_key(topic));
            let is_whole = |topic: &String| is_assigned(topic) && snapshot.unowned(topic) == 0;
            !snapshot.members.iter().flat_map(|member| &member.subscription).all(is_whole)
        })
    }

    pub fn pod(&self, id: PodId) -> &'a Pod {
        &self.world.cluster.pods[id]
    }

    /// The seat is neither in the stored status nor rebuilt from a pod.
    pub fn is_new(&self, opened: &Seat) -> bool {
        let has_pod = || self.world.operator.cache.objects().any(|(id, _)| self.pod(id).seat == opened.number);
        seat(&self.stored.seats, opened.number).is_none() && !has_pod()
    }

    /// This also counts the seats that the plan rebuilds.
    pub fn is_recreating(&self) -> bool {
        let is_seated = |pod: &&Pod| self.plan.seats.iter().any(|seat| seat.pod == pod.name);
        self.world.is_recreating()
            || self.world.cluster.pods.iter().filter(is_seated).any(|pod| self.world.clashes(pod))
    }

    /// The pod really does no work, and its revision has failed. Guarantee 2 lets it be stopped with no successor.
    pub fn has_failed(&self, id: PodId) -> bool {
        let (pod, Some(failure)) = (self.pod(id), self.resource.failure()) else { return false };
        let read = self.world.kafka.being_read();
        let reads = pod.clients.iter().any(|client| self.world.kafka.clients[*client].owned.overlaps(read));
        let is_broken = pod.app.flaw.is_some() || pod.actual.consumer.last_exit.is_some();
        let is_failing = !reads || (is_broken && failure.seats.contains(&pod.seat));
        pod.app.flaw == Some(Flaw::NoProgress) || (pod.app.revision == failure.revision && is_failing)
    }

    pub fn creates(&self, name: &str) -> bool {
        self.plan.actions.iter().any(|action| matches!(action, Action::Create { pod, .. } if pod == name))
    }

    pub fn says_go_to(&self, name: &str) -> bool {
        self.plan.actions.iter().any(|action| matches!(action, Action::Go { pod, .. } if pod == name))
    }

    pub fn is_stopped(&self, id: PodId) -> bool {
        self.stops.iter().any(|(stopped, _)| *stopped == id) || self.world.checks.stopped.contains(&id)
    }
}

pub fn seat(seats: &[Seat], number: u32) -> Option<&Seat> {
    seats.iter().find(|seat| seat.number == number)
}

/// The seats that make up the group's size.
pub fn counted(seats: &[Seat]) -> impl Iterator<Item = &Seat> {
    seats.iter().filter(|seat| !seat.is_retired() && seat.replaces.is_none())
}

impl World {
    pub(super) fn fresh_snapshot(&self) -> Option<&Taken> {
        let source = &self.operator.source;
        source.last.as_ref().filter(|taken| source.problem.is_none() && self.now - taken.started < STALE_AFTER)
    }

    /// Allowed: if no member can be traced to a pod, the operator can only count members. A stranger or a dead member
    /// then makes up for a pod that has not joined.
    pub(super) fn count_misleads(&self) -> bool {
        let is_seen_running = |id: PodId| {
            let runs = |seen: &Object| seen.status.consumer.running_since.is_some() && !seen.gone && !seen.collected;
            let is_its_seat = |seat: &Seat| seat.pod == self.cluster.pods[id].name && seat.phase != Phase::Lost;
            let holds_seat = self.resource.status.seats.iter().any(is_its_seat);
            holds_seat && self.operator.cache.object(id).is_some_and(runs)
        };
        let is_ours = |client: usize| {
            self.kafka.clients[client].alive && self.cluster.pod_of(client).is_some_and(is_seen_running)
        };
        let is_extra = |shown: &Member| !self.kafka.members.iter().any(|it| it.id() == shown.id && is_ours(it.client));
        let shown = || self.fresh_snapshot().into_iter().flat_map(|taken| &taken.snapshot.members);
        let has_seat =
            |shown: &Member| shown.instance_id.as_ref().is_some_and(|id| self.identity.seat_of_instance(id).is_some());
        (self.cluster.nat || shown().all(is_extra)) && shown().any(|shown| is_extra(shown) && !has_seat(shown))
    }

    /// Behind NAT, a dynamic member does not show whose it is.
    pub(super) fn is_untraced(&self, pod: &Pod) -> bool {
        self.cluster.nat && !pod.app.is_static()
    }

    /// An old pod runs and does no work, and the operator cannot tell it from the others.
    pub fn hides_broken_pod(&self) -> bool {
        let has_no_member = |pod: &Pod| pod.clients.iter().all(|client| self.kafka.member_of(*client).is_none());
        let is_broken =
            |pod: &Pod| has_no_member(pod) || (self.is_untraced(pod) && pod.app.flaw == Some(Flaw::NoProgress));
        let is_old = |pod: &Pod| pod.process.is_some() && pod.app.revision != self.resource.app.revision;
        self.cluster.nat && self.cluster.present().any(|(_, pod)| is_old(pod) && is_broken(pod))
    }

    fn is_consuming(&self, id: PodId) -> bool {
        let pod = &self.cluster.pods[id];
        let is_member = |client: &usize| self.kafka.clients[*client].alive && self.kafka.member_of(*client).is_some();
        pod.object.is_present() && !pod.ending && !pod.is_held_back() && pod.clients.iter().any(is_member)
    }

    /// The pod holds its seat and is in the group, and the operator has seen that.
    pub(super) fn is_working(&self, id: PodId) -> bool {
        let pod = &self.cluster.pods[id];
        let is_shown = |member: usize| {
            let id = self.kafka.members[member].id();
            self.fresh_snapshot().is_none_or(|taken| taken.snapshot.members.iter().any(|shown| shown.id == id))
        };
        let is_member =
            |client: &usize| self.kafka.clients[*client].alive && self.kafka.member_of(*client).is_some_and(is_shown);
        let seen = self.operator.cache.object(id).is_some_and(|object| {
            object.status.consumer.running_since == pod.actual.consumer.running_since
                && (object.go.is_some() || !pod.app.has_gate())
        });
        pod.object.is_present()
            && !pod.ending
            && pod.process == Some(Process::Consuming)
            && seen
            && pod.clients.iter().any(is_member)
    }

    pub(super) fn clashes(&self, pod: &Pod) -> bool {
        let (app, spec) = (&self.operator.resource.app, self.operator.resource.spec());
        let changes_assignor = self.kafka.protocol == Protocol::Classic && pod.app.assignor != app.assignor;
        pod.app.revision != app.revision && (spec.rollout.strategy == Strategy::Recreate || changes_assignor)
    }

    /// The operator sees old pods that must go before any new one can join.
    pub(super) fn is_recreating(&self) -> bool {
        let is_seated = |pod: &Pod| self.resource.status.seats.iter().any(|seat| seat.pod == pod.name);
        let mut pods = self.operator.cache.objects().map(|(id, object)| (&self.cluster.pods[id], object));
        pods.any(|(pod, object)| self.clashes(pod) && (!object.gone || is_seated(pod)))
    }
}
