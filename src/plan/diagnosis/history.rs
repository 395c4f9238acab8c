//! Follows the group from pass to pass, and keeps what status shows of it.

use std::collections::BTreeMap;

use super::{
    advice::{self, Known},
    causes::Rebalances,
    departures::{self, Dropouts},
    intent::Intent,
    restarts::Restarts,
    roster::Roster,
};
use crate::{
    api::{Cause, Rebalance, Recommendation, Status},
    group::flow::Meter,
    plan::{
        membership::{Membership, Shape},
        model::{Action, Reason, Step, deadlines::IN_A_ROW, passed},
        seat::{Proposal, Seats},
    },
};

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
    intent: Option<Intent>,
}

impl Diagnosis {
    /// Before the plan changes any seat.
    pub fn observe(&mut self, seats: &Seats, members: &Membership, shape: &Shape, meter: &mut Meter) -> Vec<Proposal> {
        let mut notes = Vec::new();
        self.recall(seats.observation.status);
        self.restart_seconds = self.restarts.follow(seats, members).or(self.restart_seconds);
        let Some(reading) = members.fresh else { return notes };
        if self.roster.follow(seats, members, reading) {
            self.rebalances.follow(reading);
            self.dropouts.forget_moved(reading);
        }
        for entry in self.roster.take_departed(seats) {
            let departure = departures::judge(entry, seats, reading);
            self.dropouts.add(&departure, reading, meter);
            self.rebalances.add(departure);
        }
        if let Some((cause, message)) = self.rebalances.explain(seats, reading, &mut self.roster, self.intent.as_ref())
        {
            *self.counts.entry(cause).or_default() += 1;
            let reason = match cause {
                Cause::SessionTimeout | Cause::DroppedOut => Reason::MemberLost,
                _ => Reason::Rebalanced,
            };
            notes.push(Proposal::Note(reason, format!("{cause:?}: {message}")));
            // Or one rollout would push all else out of the history.
            let same =
                self.history.pop_if(|last| last.message == message && !passed(last.at, IN_A_ROW, reading.started));
            let count = same.map(|last| last.count.unwrap_or(1).saturating_add(1));
            self.history.push(Rebalance { at: reading.started, cause, message, count });
            self.history.drain(..self.history.len().saturating_sub(HISTORY));
        }
        let Self { history, advice, restart_seconds, roster, dropouts, .. } = &*self;
        let advice = advice::advise(
            &Known { history, advice, restart_seconds: *restart_seconds, roster, dropouts },
            seats,
            shape,
            reading,
        );
        for new in advice.iter().filter(|new| self.advice.iter().all(|given| given.reason != new.reason)) {
            notes.push(Proposal::Note(Reason::Advice, new.message.clone()));
        }
        self.advice = advice;
        notes
    }

    /// After it: what the plan does explains the rebalances to come.
    pub fn expect(
        &mut self,
        seats: &Seats,
        members: &Membership,
        shape: &Shape,
        actions: &[Action],
        resize: Option<Step>,
        finished: bool,
    ) {
        self.roster.mark_removed(actions);
        let is_explained = !self.rebalances.is_pending();
        self.intent.take_if(|intent| intent.is_over(seats, members, shape, finished && is_explained));
        let replacement = seats.notes().iter().rev().find_map(|note| Intent::to_replace(note, seats));
        let begun = replacement.or(resize.map(|step| Intent::to_resize(step, seats)));
        self.intent = begun.or(self.intent.take());
    }

    /// It may have been followed, and no backlog may come to show that.
    pub fn forget_measured_advice(&mut self) {
        self.advice.retain(|advice| advice.reason != advice::BATCH);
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
