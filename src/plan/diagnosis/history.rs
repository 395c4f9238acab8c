//! Follows the group from pass to pass, and keeps what status shows of it.

use std::collections::BTreeMap;

use super::advice::{self, Known};
use super::departures::{self, Dropouts};
use super::{causes::Rebalances, intent::Intent, restarts::Restarts, roster::Roster};
use crate::api::{Cause, Rebalance, Recommendation, Status};
use crate::group::flow::Meter;
use crate::plan::membership::{Membership, Shape};
use crate::plan::model::{Action, Note, Outcome, Reason, deadlines::IN_A_ROW, passed};
use crate::plan::seat::Seats;

const HISTORY: usize = 5;

/// Diagnosis's part of the planner's memory. Status takes the public fields when it is next written.
#[derive(Debug, Default)]
pub struct Diagnosis {
    pub history: Vec<Rebalance>,
    pub advice: Vec<Recommendation>,
    pub restart_seconds: Option<u32>,
    /// Since this operator began to lead.
    pub counts: BTreeMap<Cause, u64>,
    recalled: bool,
    roster: Roster,
    rebalances: Rebalances,
    dropouts: Dropouts,
    restarts: Restarts,
}

impl Diagnosis {
    /// Before the plan changes any seat.
    pub fn observe(
        &mut self,
        seats: &Seats,
        members: &Membership,
        meter: &mut Meter,
        intent: Option<&Intent>,
    ) -> Option<Note> {
        self.recall(seats.observation.status);
        self.restart_seconds = self.restarts.follow(seats, members).or(self.restart_seconds);
        let snapshot = members.fresh?;
        if self.roster.follow(seats, members, snapshot) {
            self.rebalances.follow(snapshot);
            self.dropouts.forget_moved(snapshot);
        }
        for entry in self.roster.take_departed(seats) {
            let departure = departures::judge(entry, seats, snapshot);
            self.dropouts.add(&departure, snapshot, meter);
            self.rebalances.add(departure);
        }
        let (cause, message) = self.rebalances.explain(seats, snapshot, &mut self.roster, intent)?;
        *self.counts.entry(cause).or_default() += 1;
        let is_loss = matches!(cause, Cause::SessionTimeout | Cause::DroppedOut);
        let reason = if is_loss { Reason::MemberLost } else { Reason::Rebalanced };
        let note = Note { reason, message: format!("{cause:?}: {message}") };
        // Or one rollout would push all else out of the history.
        let same = self.history.pop_if(|last| last.message == message && !passed(last.at, IN_A_ROW, snapshot.started));
        let count = same.map(|last| last.count.unwrap_or(1).saturating_add(1));
        self.history.push(Rebalance { at: snapshot.started, cause, message, count });
        self.history.drain(..self.history.len().saturating_sub(HISTORY));
        Some(note)
    }

    /// Returns the advice that is new.
    pub fn advise(&mut self, seats: &Seats, members: &Membership, shape: &Shape, is_resizing: bool) -> Vec<Note> {
        let Some(snapshot) = members.fresh else { return Vec::new() };
        let Self { history, advice, restart_seconds, roster, dropouts, .. } = &*self;
        let known = Known { history, advice, restart_seconds: *restart_seconds, roster, dropouts, is_resizing };
        let advice = advice::advise(&known, seats, shape, snapshot);
        let before = std::mem::replace(&mut self.advice, advice);
        let new = self.advice.iter().filter(|new| before.iter().all(|given| given.reason != new.reason));
        new.map(|new| Note { reason: Reason::Advice, message: new.message.clone() }).collect()
    }

    /// Whether a rebalance still awaits its cause.
    pub fn is_pending(&self) -> bool {
        self.rebalances.pending.is_some()
    }

    pub fn record(&mut self, action: &Action, outcome: &Outcome) {
        if let (Action::Remove { group: None, members, .. }, Outcome::Done | Outcome::Failed(_)) = (action, outcome) {
            for member in members {
                self.roster.present.entry(member.id.clone()).and_modify(|entry| entry.removed_by_us = true);
            }
        }
    }

    /// It may have been followed, and no backlog may come to show that.
    pub fn forget_measured_advice(&mut self) {
        self.advice.retain(|advice| advice.reason != advice::BATCH);
    }

    /// A workload's members cannot be traced to its pods, so all are taken to be in it.
    pub fn is_in_workload(&self) -> bool {
        self.roster.is_workloads
    }

    /// The name of the pod that a member is in.
    pub fn pod_of(&self, member_id: &str) -> Option<&str> {
        Some(&self.roster.present.get(member_id)?.process.as_ref()?.pod)
    }

    fn recall(&mut self, status: &Status) {
        if !std::mem::replace(&mut self.recalled, true) {
            (self.history, self.advice) = (status.rebalances.clone(), status.advice.clone());
            self.restart_seconds = status.restart_seconds;
        }
    }
}
