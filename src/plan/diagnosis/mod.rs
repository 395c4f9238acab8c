//! Why the group rebalanced, and which settings to change.
//!
//! A broker does not say why a member left. So `members` tracks each one and infers the reason from its pod and its
//! commits, `rebalances` counts the rebalances and finds their causes, and `advice` recommends settings.

mod advice;
mod members;
mod own_change;
mod rebalances;

use std::collections::BTreeMap;

use self::advice::{AdviceInputs, RestartTimer};
use self::members::{Dropouts, MemberTracker, explain_departure};
pub use self::own_change::OwnChange;
use self::rebalances::{Explained, Rebalances};
use crate::api::{Cause, Rebalance, Recommendation, Status};
use crate::group::snapshot::Snapshot;
use crate::plan::facts::Facts;
use crate::plan::model::deadlines::{LASTING_SAVING, REBALANCE_MERGE_WINDOW};
use crate::plan::model::{Action, Note, Outcome, Reason, Since, passed};

const HISTORY_LENGTH: usize = 5;

/// Diagnosis's part of the planner's memory. Status takes the public fields when it is next written.
#[derive(Debug, Default)]
pub struct Diagnosis {
    pub history: Vec<Rebalance>,
    pub advice: Vec<Recommendation>,
    pub restart_seconds: Option<u32>,
    /// The rebalances by cause, since this operator became the leader.
    pub counts: BTreeMap<Cause, u64>,
    restored: bool,
    tracker: MemberTracker,
    rebalances: Rebalances,
    dropouts: Dropouts,
    restarts: RestartTimer,
    member_count: Since<usize>,
    saving: Since<bool>,
}

impl Diagnosis {
    /// Follows the members. Call it before the plan changes any seat. It returns the Event for a rebalance that has ended,
    /// and the partitions whose owners keep dropping out.
    pub fn observe(&mut self, facts: &Facts, own_change: Option<&OwnChange>) -> (Option<Note>, Vec<(String, i32)>) {
        self.restore_from_status(facts.resource.status);
        self.restart_seconds = self.restarts.follow(&facts.seats, &facts.members).or(self.restart_seconds);
        let Some(snapshot) = facts.members.fresh else { return Default::default() };
        if self.tracker.follow(facts, snapshot) {
            self.rebalances.follow(snapshot);
            self.dropouts.forget_moved(snapshot);
        }
        let mut abandoned = Vec::new();
        for entry in self.tracker.take_departed(&facts.seats) {
            let departure = explain_departure(entry, facts, snapshot);
            abandoned.extend(self.dropouts.add(&departure, snapshot));
            self.rebalances.add(departure);
        }
        let explained = self.rebalances.explain(&facts.seats, snapshot, &mut self.tracker, own_change);
        (explained.map(|explained| self.add_to_history(explained, snapshot)), abandoned)
    }

    fn add_to_history(&mut self, Explained { cause, message, count }: Explained, snapshot: &Snapshot) -> Note {
        *self.counts.entry(cause).or_default() += u64::from(count);
        let is_loss = matches!(cause, Cause::SessionTimeout | Cause::DroppedOut);
        let reason = if is_loss { Reason::MemberLost } else { Reason::Rebalanced };
        let times = if count > 1 { format!(" (at least {count} rebalances)") } else { String::new() };
        let note = Note { reason, message: format!("{cause:?}: {message}{times}") };
        // Repeats share one entry, so that a rollout does not push everything else out of the history.
        let same = self
            .history
            .pop_if(|last| last.message == message && !passed(last.at, REBALANCE_MERGE_WINDOW, snapshot.started));
        let total = same.map_or(0, |last| last.count.unwrap_or(1)).saturating_add(count);
        let count = (total > 1).then_some(total);
        self.history.push(Rebalance { at: snapshot.started, cause, message, count });
        self.history.drain(..self.history.len().saturating_sub(HISTORY_LENGTH));
        note
    }

    /// Updates the advice, and returns an Event for each piece that is new.
    pub fn advise(&mut self, facts: &Facts, is_resizing: bool, pods_if_placed: Option<(u32, u32)>) -> Vec<Note> {
        let Facts { seats, members, shape, .. } = facts;
        let Some(snapshot) = members.fresh else { return Vec::new() };
        let member_count = Some(snapshot.members.len());
        let is_count_steady = self.member_count.steady_value(advice::STEADY_MEMBERS, member_count, seats.now).is_some();
        let is_saving = self.saving.steady_value(LASTING_SAVING, Some(pods_if_placed.is_some()), seats.now);
        let Self { history, advice, restart_seconds, tracker, dropouts, .. } = &*self;
        let inputs = AdviceInputs {
            history,
            advice,
            restart_seconds: *restart_seconds,
            tracker,
            dropouts,
            is_resizing,
            is_count_steady,
            members,
            timelines: facts.partitions.timelines,
        };
        let mut advice = advice::advise(&inputs, seats, shape, snapshot);
        // The advice comes and goes only with a saving that lasts.
        let given = self.advice.iter().find(|given| given.reason == advice::PLACEMENT);
        advice.extend(match (facts.layout.as_ref().err(), is_saving.and(pods_if_placed)) {
            (Some(why), Some(pods)) => advice::placement(*why, pods),
            (Some(_), None) if is_saving.is_none() => given.cloned(),
            _ => None,
        });
        let before = std::mem::replace(&mut self.advice, advice);
        let new = self.advice.iter().filter(|new| before.iter().all(|given| given.reason != new.reason));
        new.map(|new| Note { reason: Reason::Advice, message: new.message.clone() }).collect()
    }

    /// Whether a rebalance still awaits its cause.
    pub fn has_unexplained_rebalance(&self) -> bool {
        self.rebalances.pending.is_some()
    }

    pub fn record(&mut self, action: &Action, outcome: &Outcome) {
        if let (Action::Remove { group: None, members, .. }, Outcome::Done | Outcome::Failed(_)) = (action, outcome) {
            for member in members {
                self.tracker.present.entry(member.id.clone()).and_modify(|entry| entry.removed_by_us = true);
            }
        }
    }

    /// Drops the advice on the batch size after an edit. The user may have followed it, and only a backlog could show
    /// that.
    pub fn forget_measured_advice(&mut self) {
        self.advice.retain(|advice| advice.reason != advice::BATCH);
    }

    /// A workload's members cannot be traced to its pods, so all are taken to be in it.
    pub fn is_in_workload(&self) -> bool {
        self.tracker.is_in_workload
    }

    /// The name of the pod that a member is in.
    pub fn pod_of(&self, member_id: &str) -> Option<&str> {
        Some(&self.tracker.present.get(member_id)?.process.as_ref()?.pod)
    }

    fn restore_from_status(&mut self, status: &Status) {
        if !std::mem::replace(&mut self.restored, true) {
            (self.history, self.advice) = (status.rebalances.clone(), status.advice.clone());
            self.restart_seconds = status.restart_seconds;
        }
    }
}
