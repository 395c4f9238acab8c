//! Decides who reads which partitions, where the relays let the operator do that.
//!
//! A resize rebalances the group anyway, so each one is planned afresh. Otherwise the placement follows the assignment
//! that the group has, and the operator asks for a rebalance only when a member would miss the lag target.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use jiff::Timestamp;

use super::isolation::Isolation;
use crate::api::Phase;
use crate::group::placement::{Move, PlacedMember, Placement, read_partitions, write_partitions};
use crate::plan::facts::{Facts, Layout, NotPlaced, PodState, Unit};
use crate::plan::model::deadlines::{ABSENT_MEMBER, BETWEEN_MOVES, MOVE_TIMEOUT, STRANDED_IN_PLACEMENT};
use crate::plan::model::{Action, EncodedPlacement, Note, Pod, Reason, Since, SinceByPod, count, some_of};
use crate::plan::sizing::packing::{self, Packing};
use crate::plan::sizing::{Load, rounded};
use crate::plan::state::Seat;

const MOST_ATTEMPTS: u32 = 3;
/// No partition is taken from a member that works less than this share of its time.
const COMFORTABLE: f64 = 0.6;
/// A move must take this share of a member's capacity off it. One that leaves it overloaded must take more.
const LEAST_RELIEF: f64 = 0.04;
const LEAST_RELIEF_IF_OVERLOADED: f64 = 0.15;

/// What earlier passes saw.
#[derive(Debug, Default)]
pub struct Placer {
    /// The seats that have no member, by instance id.
    absent: SinceByPod,
    stranded: Since,
    /// Rebalances did not get those partitions an owner.
    stranded_for_good: bool,
    last_moving: Option<Timestamp>,
    /// A member is at risk, and no move can help it. Only then is a pod added that the load should not need.
    pub has_no_move: bool,
}

#[derive(Default)]
pub struct PlacementDecision {
    pub placement: Option<Placement>,
    pub action: Option<Action>,
    pub note: Option<Note>,
    /// Why the operator begins a move in this pass.
    pub move_begun: Option<String>,
    /// The group does not follow its placements, so the operator stops making them for a while.
    pub gives_up: bool,
}

impl From<Placement> for PlacementDecision {
    fn from(placement: Placement) -> Self {
        Self { placement: Some(placement), ..Self::default() }
    }
}

/// The members that the group is to have, and their load.
struct Roster<'a> {
    facts: &'a Facts<'a>,
    layout: &'a Layout,
    load: &'a Load,
    seats: Vec<&'a Seat>,
    members: Vec<packing::Member>,
    /// By member: where it is in the layout, unless it has yet to join.
    present: Vec<Option<usize>>,
    /// Their owners are the present ones, as far as those stay.
    units: Vec<packing::Unit>,
    empty_seats: Vec<String>,
    /// The layout's table, with a row for isolated units and a column for the members that try those.
    may_read: Vec<Vec<bool>>,
    /// Each isolated unit, and its member if it is on trial.
    isolated: BTreeMap<usize, Option<usize>>,
}

impl Placer {
    /// `sent` is the stored placement, which is the one that goes to the relays.
    pub fn place(
        &mut self,
        facts: &Facts,
        load: Option<&Load>,
        isolation: &Isolation,
        sent: &EncodedPlacement,
    ) -> PlacementDecision {
        let stored = facts.resource.status.placement.as_deref();
        let unchanged = || PlacementDecision { placement: stored.cloned(), ..PlacementDecision::default() };
        // A handover leaves a short backlog, as a move does, and neither says anything about the load.
        let is_replaced = |seat: &Seat| {
            let has_dead_member = || facts.members.of(seat).iter().any(|it| it.is_dead(seat));
            seat.phase() == Phase::Terminating || (seat.is_in_use() && has_dead_member())
        };
        if stored.is_some_and(|it| it.moving.is_some()) || facts.seats.iter().any(is_replaced) {
            self.last_moving = Some(facts.now);
        }
        let (layout, load) = match (&facts.layout, load) {
            (Err(NotPlaced::TurnedOff | NotPlaced::NoLagTarget), _) => return hand_back(facts, stored, sent),
            (Ok(layout), Some(load)) if layout.is_whole => (layout, load),
            (Ok(_) | Err(NotPlaced::NotKnownYet), _) => return unchanged(),
            (Err(_), _) if stored.is_some_and(needs_rebalance_to_end) => return hand_back(facts, stored, sent),
            (Err(_), _) => return PlacementDecision::default(),
        };
        let roster = self.roster(facts, layout, load).isolating(isolation);
        if let Some(decision) = roster.plan_isolation(stored) {
            return decision;
        }
        let is_stranded =
            |(at, unit): (usize, &Unit)| unit.owner.is_none() && unit.has_commit && !isolation.units.contains(&at);
        let has_stranded = facts.members.group().is_stable() && layout.units.iter().enumerate().any(is_stranded);
        let stays_stranded = self.stranded.has_lasted(STRANDED_IN_PLACEMENT, has_stranded, facts.now);
        self.stranded_for_good &= has_stranded || !facts.members.group().is_stable();
        self.has_no_move = !load.at_risk.is_empty() && (!roster.is_complete() || is_rolling(facts));
        if !roster.is_complete() {
            return roster.plan_resize(stored).unwrap_or_else(unchanged);
        }
        // Between a cooperative group's two rounds the placement must stay as it is, or the group would need a third.
        let is_current = facts.members.group().read_at() > Some(facts.seats.calls.last_action);
        if !facts.members.group().is_stable() || !is_current || (has_stranded && !stays_stranded) {
            return unchanged();
        }
        let planned = stored.and_then(|stored| roster.owners_in(stored));
        if let Some((stored, planned)) = stored.zip(planned.as_ref())
            && let Some(moving) = stored.moving
        {
            let is_followed =
                roster.units.iter().zip(planned).all(|(unit, to)| unit.owner.is_none() || unit.owner == *to)
                    && roster.is_isolated();
            if !is_followed || has_stranded {
                if let Some(decision) = continue_move(facts, stored, moving, sent) {
                    return decision;
                }
                self.stranded_for_good = is_followed;
                if !is_followed {
                    let last = needs_rebalance_to_end(stored).then(|| hand_back(facts, Some(stored), sent));
                    return PlacementDecision { gives_up: true, ..last.unwrap_or_default() };
                }
            }
        }
        if !roster.is_isolated() && !is_handing_over(facts) {
            return roster
                .move_to(&roster.owners(&roster.balanced()), "a pod has the partitions that are isolated".into());
        }
        let has_rested = self.last_moving.is_none_or(|at| facts.seats.passed(at, BETWEEN_MOVES));
        let is_stranded = has_stranded && !self.stranded_for_good;
        if !is_handing_over(facts) && (is_stranded || (has_rested && !is_rolling(facts))) {
            match roster.plan_move(is_stranded) {
                Some(decision) => return decision,
                None => self.has_no_move = !load.at_risk.is_empty(),
            }
        }
        let planned = planned.unwrap_or_default();
        let owner = |(at, unit): (usize, &packing::Unit)| {
            roster.isolated.get(&at).copied().unwrap_or_else(|| unit.owner.or_else(|| *planned.get(at)?))
        };
        let present: Vec<_> = roster.units.iter().enumerate().map(owner).collect();
        roster.placement(&present).into()
    }

    fn roster<'a>(&mut self, facts: &'a Facts<'a>, layout: &'a Layout, load: &'a Load) -> Roster<'a> {
        let id = |seat: &Seat| facts.resource.identity.instance_id(seat.number);
        let of_seat = |seat: &Seat| {
            let first = layout.members.partition_point(|member| member.seat < seat.number);
            first..layout.members.partition_point(|member| member.seat <= seat.number)
        };
        let absent: Vec<_> = facts.seats.iter().filter(|seat| of_seat(seat).is_empty()).map(id).collect();
        self.absent.track(&absent, facts.now);
        let (seats, members, present, units, empty_seats, isolated) = Default::default();
        let may_read = layout.may_read.clone();
        let mut roster =
            Roster { facts, layout, load, seats, members, present, units, empty_seats, may_read, isolated };
        let mut seats: Vec<_> = facts.seats.iter().collect();
        seats.sort_by_key(|seat| seat.number);
        for seat in seats {
            let is_down = || {
                let is_long_absent =
                    self.absent.get(&id(seat)).is_some_and(|since| facts.seats.passed(since, ABSENT_MEMBER));
                is_long_absent && !facts.holder_state(seat).is_some_and(PodState::is_waiting)
            };
            // A new pod's threads join one by one.
            let is_joining = seat.phase() == Phase::Starting && !facts.seats.passed(seat.since, ABSENT_MEMBER);
            let joined = of_seat(seat);
            let members: Vec<_> = if seat.is_retired() || seat.replaces().is_some() || is_down() {
                roster.empty_seats.push(id(seat));
                Vec::new()
            } else if joined.is_empty() || (is_joining && joined.len() < layout.new_pod.len()) {
                layout.new_pod.iter().map(|subscription| (*subscription, None)).collect()
            } else {
                joined.map(|at| (layout.members[at].subscription, Some(at))).collect()
            };
            for (subscription, at) in members {
                let speed = at.and_then(|at| load.speeds.get(at)).copied().unwrap_or(1.0);
                roster.members.push(packing::Member { speed, subscription });
                roster.seats.push(seat);
                roster.present.push(at);
            }
        }
        let stays: HashMap<_, _> =
            roster.present.iter().enumerate().filter_map(|(to, at)| Some(((*at)?, to))).collect();
        for (unit, load) in layout.units.iter().zip(&load.weights) {
            let owner = unit.owner.and_then(|owner| stays.get(&owner)).copied();
            roster.units.push(packing::Unit { load: *load, readers: unit.readers, owner });
        }
        roster
    }
}

impl Roster<'_> {
    /// The pod that tries the suspects gets nothing else, as long as other pods are there to read the rest.
    fn isolating(mut self, isolation: &Isolation) -> Self {
        let (trying, others): (Vec<_>, Vec<_>) =
            (0..self.members.len()).partition(|at| Some(self.seats[*at].number) == isolation.seat);
        let may_read = |member: &&usize, readers: usize| self.may_read[readers][self.members[**member].subscription];
        for unit in &isolation.units {
            let member = trying.iter().find(|member| may_read(member, self.units[*unit].readers));
            self.isolated.insert(*unit, if isolation.on_trial.contains(unit) { member.copied() } else { None });
        }
        let has_other_reader = |readers| others.iter().any(|at| self.present[*at].is_some() && may_read(&at, readers));
        let (rows, columns) = (self.may_read.len(), self.may_read.first().map_or(0, Vec::len));
        if (0..rows).all(has_other_reader) {
            trying.into_iter().for_each(|member| self.members[member].subscription = columns);
        }
        self.may_read.iter_mut().for_each(|row| row.push(false));
        self.may_read.push(vec![false; columns + 1]);
        self.isolated.keys().for_each(|unit| (self.units[*unit].readers, self.units[*unit].load) = (rows, 0.0));
        self
    }

    /// Each isolated unit has the owner that it should have, or none.
    fn is_isolated(&self) -> bool {
        self.isolated.iter().all(|(unit, member)| self.units[*unit].owner == *member)
    }

    fn isolated_partitions(&self) -> String {
        let units = self.isolated.keys().flat_map(|unit| self.layout.partitions(&self.layout.units[*unit]));
        write_partitions(units.collect::<BTreeSet<_>>())
    }

    /// A new placement, if other partitions are to be isolated or tried than in the stored one. It waits for nothing,
    /// since the next rebalance would otherwise take the record to another pod.
    fn plan_isolation(&self, stored: Option<&Placement>) -> Option<PlacementDecision> {
        let tries_the_same = || {
            let planned = stored.and_then(|stored| self.owners_in(stored));
            planned.is_some_and(|planned| self.isolated.iter().all(|(unit, member)| planned[*unit] == *member))
        };
        let isolates_the_same = stored.map_or("", |stored| &stored.isolated) == self.isolated_partitions();
        if isolates_the_same && (self.isolated.is_empty() || tries_the_same()) {
            return None;
        }
        let why = match self.isolated.values().flatten().next() {
            _ if self.isolated.is_empty() => "no partition is suspected of a bad record any more".into(),
            Some(member) => format!("pod {} tries partitions that may hold a bad record", self.seats[*member].pod),
            None => "a partition that may hold a bad record gets no owner".into(),
        };
        let mut decision = self.move_to(&self.owners(&self.balanced()), why);
        // Members are coming or going, so the group rebalances anyway.
        if !self.is_complete()
            && let Some(placement) = &mut decision.placement
        {
            placement.moving = None;
        }
        Some(decision)
    }

    fn owners(&self, packing: &Packing) -> Vec<Option<usize>> {
        let mut owners = packing.owners();
        self.isolated.iter().for_each(|(unit, member)| owners[*unit] = *member);
        owners
    }

    /// The group has these members, and no others.
    fn is_complete(&self) -> bool {
        self.present.len() == self.layout.members.len()
            && self.present.iter().all(Option::is_some)
            && !self.present.is_empty()
    }

    fn packing<'p>(&'p self, units: &'p [packing::Unit]) -> Packing<'p> {
        Packing::new(units, &self.members, &self.may_read)
    }

    fn balanced(&self) -> Packing<'_> {
        self.packing(&self.units).balance(COMFORTABLE)
    }

    /// The placement for the rebalance that is coming, unless the stored one will do.
    fn plan_resize(&self, stored: Option<&Placement>) -> Option<PlacementDecision> {
        let knows_seats = |stored: &&Placement| self.empty_seats.iter().all(|seat| stored.empty_seats.contains(seat));
        if let Some(planned) = stored.filter(knows_seats).and_then(|stored| self.owners_in(stored)) {
            if stored.is_some_and(|it| it.moving.is_some()) {
                return Some(self.placement(&planned).into());
            }
            // The load may shift while the new pods start.
            if !self.facts.members.settled || !self.facts.is_snapshot_new {
                return None;
            }
            let as_planned: Vec<_> =
                self.units.iter().zip(planned).map(|(unit, owner)| packing::Unit { owner, ..*unit }).collect();
            let (planned, best) = (self.packing(&as_planned), self.balanced());
            let is_better = self.busiest_shared(&planned) - self.busiest_shared(&best) >= LEAST_RELIEF;
            return is_better.then(|| self.placement(&self.owners(&best)).into());
        }
        let owners = self.owners(&self.balanced());
        let moved = self.units.iter().zip(&owners).filter(|(unit, owner)| unit.owner != **owner).count();
        let pods = self.seats.iter().map(|seat| seat.number).collect::<BTreeSet<_>>().len();
        let message = format!(
            "Placing the partitions on {} by their load: {moved} of {} move, and the busiest member gets {} records a second",
            count(pods, "pod"),
            self.units.len(),
            rounded((0..self.members.len()).map(|member| self.rate_of(member, &owners)).fold(0.0, f64::max))
        );
        let note = (moved > 0 && pods > 0).then_some(Note { reason: Reason::PartitionsMoved, message });
        Some(PlacementDecision { note, ..self.placement(&owners).into() })
    }

    /// The highest utilisation among the members that have more than one unit, since nothing can be done for the others.
    fn busiest_shared(&self, packing: &Packing) -> f64 {
        let mut counts = vec![0; self.members.len()];
        packing.owners().into_iter().flatten().for_each(|owner| counts[owner] += 1);
        (0..counts.len())
            .filter(|member| counts[*member] > 1)
            .map(|member| packing.utilisation(member))
            .fold(0.0, f64::max)
    }

    /// A move that is worth a rebalance of its own, if there is one.
    fn plan_move(&self, is_stranded: bool) -> Option<PlacementDecision> {
        let now: Vec<_> = self.units.iter().map(|unit| unit.owner).collect();
        let busy: BTreeSet<_> = now.iter().flatten().collect();
        let is_idle = |member: &usize| !busy.contains(member) && self.facts.is_up(self.seats[*member]);
        let idle: Vec<_> = (0..self.members.len()).filter(is_idle).collect();
        let is_at_risk = |member: &usize| {
            self.present[*member].is_some_and(|at| self.load.at_risk.contains(&self.layout.members[at].id))
        };
        let at_risk: Vec<_> = (0..self.members.len()).filter(is_at_risk).collect();
        if !is_stranded && idle.is_empty() && at_risk.is_empty() {
            return None;
        }
        let (before, after) = (self.packing(&self.units), self.balanced());
        let owners = self.owners(&after);
        let is_relieved = |member: &&usize| {
            let (before, after) = (before.utilisation(**member), after.utilisation(**member));
            before - after >= if after > 1.0 { LEAST_RELIEF_IF_OVERLOADED } else { LEAST_RELIEF }
        };
        let why = if let Some(&member) = at_risk.iter().find(is_relieved) {
            let (pod, speed) = (&self.seats[member].pod, self.members[member].speed);
            let (gets, handles) = (rounded(self.rate_of(member, &now)), rounded(self.load.capacity * speed));
            let slower = if speed < 1.0 { ", less than its peers" } else { "" };
            format!(
                "pod {pod} would miss the lag target. Its member gets {gets} records a second, and handles {handles}{slower}"
            )
        } else if let Some(&member) = idle.iter().find(|member| owners.contains(&Some(**member))) {
            format!("a member in pod {} has no partitions", self.seats[member].pod)
        } else if is_stranded {
            "no member has asked for the rebalance that gives them an owner".into()
        } else {
            return None;
        };
        Some(self.move_to(&owners, why))
    }

    fn move_to(&self, owners: &[Option<usize>], why: String) -> PlacementDecision {
        let moved =
            self.layout.units.iter().zip(self.units.iter().zip(owners)).filter(|(_, (now, to))| now.owner != **to);
        let names =
            moved.flat_map(|(unit, _)| self.layout.partitions(unit)).map(|(topic, number)| format!("{topic}/{number}"));
        let names = some_of(names);
        if names.is_empty() {
            return self.placement(owners).into();
        }
        let (message, moving) = (format!("Moving {names}: {why}"), Some(Move { since: self.facts.now, attempt: 1 }));
        PlacementDecision {
            move_begun: Some(message.clone()),
            note: Some(Note { reason: Reason::PartitionsMoved, message }),
            ..Placement { moving, ..self.placement(owners) }.into()
        }
    }

    fn rate_of(&self, member: usize, owners: &[Option<usize>]) -> f64 {
        self.load.rates.iter().zip(owners).filter(|(_, owner)| **owner == Some(member)).map(|(rate, _)| rate).sum()
    }

    fn placement(&self, owners: &[Option<usize>]) -> Placement {
        let mut lists = vec![(Vec::new(), Vec::new()); self.members.len()];
        for ((unit, now), next) in self.layout.units.iter().zip(&self.units).zip(owners) {
            if let Some(next) = next {
                lists[*next].0.extend(self.layout.partitions(unit));
            }
            if let Some(last) = now.owner.filter(|last| Some(*last) != *next) {
                lists[last].1.extend(self.layout.partitions(unit));
            }
        }
        let member = |(seat, (mut partitions, mut gives_up)): (&&Seat, (Vec<_>, Vec<_>))| {
            partitions.sort_unstable();
            gives_up.sort_unstable();
            PlacedMember {
                seat: self.facts.resource.identity.instance_id(seat.number),
                partitions: write_partitions(partitions),
                gives_up: write_partitions(gives_up),
            }
        };
        let members = self.seats.iter().zip(lists).map(member).collect();
        Placement { members, empty_seats: self.empty_seats.clone(), isolated: self.isolated_partitions(), moving: None }
    }

    /// By unit. `None` if that placement is for other members.
    fn owners_in(&self, placement: &Placement) -> Option<Vec<Option<usize>>> {
        let identity = self.facts.resource.identity;
        let seats = placement.members.iter().map(|member| identity.seat_of_instance(&member.seat));
        if !seats.eq(self.seats.iter().map(|seat| Some(seat.number))) {
            return None;
        }
        let members = placement.members.iter().enumerate();
        let owners: HashMap<_, _> = members
            .flat_map(|(at, it)| read_partitions(&it.partitions).map(move |partition| (partition, at)))
            .collect();
        Some(self.layout.units.iter().map(|unit| owners.get(&self.layout.partitions(unit).next()?).copied()).collect())
    }
}

/// Any member may come to lead the group, so the rebalance is asked for once every relay has the placement. `None` once
/// the last attempt has failed.
fn continue_move(
    facts: &Facts,
    stored: &Placement,
    moving: Move,
    sent: &EncodedPlacement,
) -> Option<PlacementDecision> {
    let seats = &facts.seats;
    let asked = seats.calls.rebalance.as_ref().filter(|(digest, _)| *digest == sent.digest).map(|(_, at)| *at);
    let pods: Vec<_> =
        seats.holders().filter(|(seat, _)| facts.members.has_live_member(seat)).map(|(_, pod)| pod).collect();
    let mut decision = PlacementDecision::from(stored.clone());
    if asked.is_none() && !is_handing_over(facts) && pods.iter().all(|pod| sent.has_reached(pod)) {
        // An app that hangs would not rejoin, so each attempt asks another pod.
        let pod = pods.get(moving.attempt as usize % pods.len().max(1));
        let ask = |pod: &&Pod| Action::Rebalance {
            pod: pod.name.clone(),
            uid: pod.uid.clone(),
            placement: sent.digest.clone(),
        };
        decision.action = pod.map(ask);
    } else if seats.passed(asked.unwrap_or(moving.since), MOVE_TIMEOUT) {
        // The new attempt changes the digest, so a relay that has restarted is sent the placement again.
        let moving =
            (moving.attempt < MOST_ATTEMPTS).then_some(Move { since: seats.now, attempt: moving.attempt + 1 })?;
        decision.placement = Some(Placement { moving: Some(moving), ..stored.clone() });
    }
    Some(decision)
}

/// When placing is turned off, one last rebalance lets the assignor even out the counts again.
fn hand_back(facts: &Facts, stored: Option<&Placement>, sent: &EncodedPlacement) -> PlacementDecision {
    let Some(stored) = stored else { return PlacementDecision::default() };
    let has_asked = facts.seats.calls.rebalance.as_ref().is_some_and(|(digest, _)| *digest == sent.digest);
    match stored.moving {
        _ if !stored.members.is_empty() => {
            let message =
                "Handing the partitions back to the group's assignor, since they are no longer placed".to_owned();
            PlacementDecision {
                move_begun: Some(message.clone()),
                note: Some(Note { reason: Reason::PartitionsMoved, message }),
                ..Placement { moving: Some(Move { since: facts.now, attempt: 1 }), ..Placement::default() }.into()
            }
        }
        Some(moving) if !has_asked => continue_move(facts, stored, moving, sent).unwrap_or_default(),
        _ => PlacementDecision::default(),
    }
}

/// Only a rebalance gives its isolated partitions an owner again. One with no members is being handed back.
fn needs_rebalance_to_end(placement: &Placement) -> bool {
    !placement.isolated.is_empty() || placement.members.is_empty()
}

/// A process whose first join falls into a rebalance loses its partitions.
fn is_handing_over(facts: &Facts) -> bool {
    let has_dead_member = |seat: &Seat| facts.members.of(seat).iter().any(|it| it.is_dead(seat));
    facts.seats.iter().any(|seat| seat.phase() == Phase::Terminating || has_dead_member(seat))
}

/// A rollout moves nothing, so that old and new pods can be compared on the same partitions.
fn is_rolling(facts: &Facts) -> bool {
    facts.seats.any_is_outdated() && !facts.seats.is_paused()
}
