//! Why the group rebalanced, and which settings cost it something.
//!
//! A broker tells nobody why a member is gone. So each member is followed while it is there (`roster`), its end is
//! judged by what its pod and its commits showed (`departures`), and a rebalance is put down to what differs from the
//! last one (`causes`).

mod advice;
mod causes;
mod departures;
mod intent;
mod pace;
mod restarts;
mod roster;

use std::collections::BTreeMap;

use jiff::SignedDuration;

pub use self::advice::USUAL_SESSION_SECONDS;
use self::{causes::Rebalances, departures::Dropouts, intent::Intent, restarts::Restarts, roster::Roster};
use super::{
    action::{Reason, Step},
    census::Census,
    ledger::Ledger,
    observation::passed,
    shape::Shape,
};
use crate::{
    api::{Cause, Rebalance, Recommendation, Status},
    group::flow::Meter,
};

const HISTORY: usize = 5;
const IN_A_ROW: SignedDuration = SignedDuration::from_mins(10);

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
    pub fn observe(&mut self, ledger: &mut Ledger, census: &Census, shape: &Shape, meter: &mut Meter) {
        self.recall(ledger.observation.status);
        self.restart_seconds = self.restarts.follow(ledger, census).or(self.restart_seconds);
        let Some(reading) = census.fresh else { return };
        if self.roster.follow(ledger, census, reading) {
            self.rebalances.follow(reading);
            self.dropouts.forget_moved(reading);
        }
        for departure in self.roster.judge_departures(ledger, reading) {
            self.dropouts.add(&departure, reading, meter);
            self.rebalances.add(departure);
        }
        if let Some((cause, message)) = self.rebalances.explain(ledger, reading, &mut self.roster, self.intent.as_ref())
        {
            *self.counts.entry(cause).or_default() += 1;
            let reason = match cause {
                Cause::SessionTimeout | Cause::DroppedOut => Reason::MemberLost,
                _ => Reason::Rebalanced,
            };
            ledger.note(reason, format!("{cause:?}: {message}"));
            // Or one rollout would push all else out of the history.
            let same =
                self.history.pop_if(|last| last.message == message && !passed(last.at, IN_A_ROW, reading.started));
            let count = same.map(|last| last.count.unwrap_or(1).saturating_add(1));
            self.history.push(Rebalance { at: reading.started, cause, message, count });
            self.history.drain(..self.history.len().saturating_sub(HISTORY));
        }
        let advice = advice::advise(self, ledger, shape, reading);
        for new in advice.iter().filter(|new| self.advice.iter().all(|given| given.reason != new.reason)) {
            ledger.note(Reason::Advice, new.message.clone());
        }
        self.advice = advice;
    }

    /// After it: what the plan does explains the rebalances to come.
    pub fn expect(&mut self, ledger: &Ledger, census: &Census, shape: &Shape, resize: Option<Step>, finished: bool) {
        self.roster.mark_removed(&ledger.actions);
        let is_explained = !self.rebalances.is_pending();
        self.intent.take_if(|intent| intent.is_over(ledger, census, shape, finished && is_explained));
        let replacement = ledger.notes.iter().rev().find_map(|note| Intent::to_replace(note, ledger));
        let begun = replacement.or(resize.map(|step| Intent::to_resize(step, ledger)));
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
