//! Keeps a bad record from the pods that read the other partitions.
//!
//! Where the operator places them, the suspects get no owner, but for half of them, which one pod tries by itself. Whether that pod fails or reads on,
//! half of the suspects are cleared. The last one is tried again now and then, for as long as it fails.

use std::collections::BTreeSet;

use super::pods::replace;
use crate::api::{BadRecord, StopReason};
use crate::group::flow::timestamp;
use crate::plan::facts::{Facts, Layout, PodState, index};
use crate::plan::model::Pod;
use crate::plan::model::deadlines::{FIRST_RECORD_RETRY, LONGEST_RECORD_RETRY, RECENT_CRASH, UNREAD, passed};
use crate::plan::state::{Proposal, Seat};

/// From then on the kubelet's back-off is 40 s or more, and a new pod is quicker.
const LONG_BACKOFF_FROM_RESTARTS: u32 = 3;

/// In terms of the layout's units.
#[derive(Debug, Default)]
pub struct Isolation {
    /// All the suspects. Those that are not on trial get no owner.
    pub units: BTreeSet<usize>,
    pub on_trial: BTreeSet<usize>,
    /// The seat that tries them.
    pub seat: Option<u32>,
    /// A pod has just failed, or has just been given the partitions on trial and may be about to.
    pub has_recent_failure_or_trial: bool,
}

pub fn isolate<'a>(facts: &'a Facts) -> Isolation {
    let Facts { seats, suspects, partitions, .. } = facts;
    let (mut isolation, Ok(layout)) = (Isolation::default(), &facts.layout) else { return Isolation::default() };
    let describe = |record: &'a BadRecord| {
        let indexes: Vec<_> = record.suspects.iter().filter_map(|it| index(partitions.timelines, it)).collect();
        (record, layout.units_with(&indexes), indexes)
    };
    // A search comes before a retry, since it frees healthy partitions. Then each takes its turn.
    let mut records: Vec<_> = suspects.bad_records().map(describe).collect();
    records.sort_by_key(|(record, units, _)| (units.len() == 1, record.failed_at));
    for (record, units, indexes) in records {
        // A failure in a rollout would be held against its revision, but a rollout may stall.
        let is_overdue = seats.passed(record.failed_at, LONGEST_RECORD_RETRY);
        let may_try = !suspects.has_new_failure() && (!seats.any_is_outdated() || seats.is_paused() || is_overdue);
        if may_try && isolation.on_trial.is_empty() && is_due(facts, record, &indexes) {
            isolation.on_trial = units.iter().copied().take(units.len().div_ceil(2)).collect();
            isolation.seat = seat_for_trial(facts, record, &indexes);
        }
        isolation.units.extend(units);
        isolation.has_recent_failure_or_trial |= !seats.passed(record.failed_at, RECENT_CRASH);
    }
    isolation.has_recent_failure_or_trial |= has_only_begun(facts, layout, &isolation.on_trial);
    isolation
}

fn is_due(facts: &Facts, record: &BadRecord, suspects: &[usize]) -> bool {
    let (seats, timelines) = (&facts.seats, facts.partitions.timelines);
    // If the other partitions fail too, no record is to blame, and that shows sooner without a trial.
    let others_have_work =
        || timelines.all().any(|index| !suspects.contains(&index) && timelines.timeline(index).waiting_records() > 0);
    if !record.is_confirmed && others_have_work() && !seats.passed(record.failed_at, UNREAD) {
        return false;
    }
    let wait = |attempts: u32| (FIRST_RECORD_RETRY * (1 << (attempts - 1).min(8))).min(LONGEST_RECORD_RETRY);
    let has_new_revision = record.revision.as_deref() != Some(seats.revision()) && !seats.any_is_outdated();
    record.attempts == 0 || has_new_revision || seats.passed(record.failed_at, wait(record.attempts))
}

/// Another pod than the last, if there is one, since the fault may be that pod's own.
fn seat_for_trial(facts: &Facts, record: &BadRecord, suspects: &[usize]) -> Option<u32> {
    let rank = |seat: &&Seat| {
        let hung = facts
            .seats
            .pod(seat)
            .filter(|pod| hangs_on(facts, pod) == Some(1))
            .and_then(|pod| facts.suspects.hung(pod));
        let hangs_on_it = hung.is_some_and(|hung| hung.iter().any(|index| suspects.contains(index)));
        let is_working = matches!(facts.holder_state(seat), Some(PodState::Working { .. }));
        let restarts = facts.seats.pod(seat).map_or(0, |pod| pod.restarts);
        (!hangs_on_it, hung.is_some(), !is_working, Some(&seat.pod) == record.pod.as_ref(), restarts, seat.number)
    };
    facts.seats.counted().min_by_key(rank).map(|seat| seat.number)
}

/// How many units a pod that hangs holds.
fn hangs_on(facts: &Facts, pod: &Pod) -> Option<usize> {
    Some(facts.layout.as_ref().ok()?.units_with(facts.suspects.hung(pod)?).len())
}

fn has_only_begun(facts: &Facts, layout: &Layout, on_trial: &BTreeSet<usize>) -> bool {
    let indexes = on_trial.iter().flat_map(|unit| &layout.units[*unit].timelines);
    indexes.map(|index| facts.partitions.timelines.timeline(*index)).any(|timeline| {
        timeline.unowned_since.is_some() || !facts.seats.passed(timestamp(timeline.owned_since), RECENT_CRASH)
    })
}

/// A pod that hangs would hold up the rebalance that frees its other partitions. One that hangs on a single partition is
/// left to it, since the record may only be slow. The next pod gets a new id, or it would inherit the suspects.
pub fn replace_stopped_pods(facts: &Facts, isolation: &Isolation) -> Vec<Proposal> {
    let last_failure = facts.suspects.bad_records().map(|record| record.failed_at).max();
    let (Some(last_failure), false) = (last_failure, isolation.units.is_empty()) else { return Vec::new() };
    let is_isolated = |index: &usize| {
        facts.layout.as_ref().is_ok_and(|it| it.units_with(&[*index]).iter().any(|it| isolation.units.contains(it)))
    };
    let holders = facts.seats.holders().filter(|(seat, pod)| seat.is_in_use() && pod.is_present());
    let replacements = holders.filter_map(|(seat, pod)| {
        let is_explained = pod.last_exit.is_some_and(|exit| !passed(last_failure, UNREAD, exit));
        let why = if hangs_on(facts, pod) > Some(1) && facts.suspects.hung(pod)?.iter().any(is_isolated) {
            "it hangs on a record, and holds up its other partitions"
        } else if pod.is_crash_looping(facts.now) && pod.restarts >= LONG_BACKOFF_FROM_RESTARTS && is_explained {
            "it crashed on a record that is now isolated, and would wait long for its restart"
        } else {
            return None;
        };
        Some(replace(seat, StopReason::Rebalance, why))
    });
    replacements.flatten().collect()
}

/// Where nothing is placed, a bad record stays on one seat for as long as that seat's member stays in the group. The
/// kubelet's back-off would soon outlast the session, so a new pod takes the id.
pub fn replace_pods_that_keep_a_bad_record(facts: &Facts) -> Vec<Proposal> {
    let is_due = |(seat, pod): &(&Seat, &Pod)| {
        seat.is_in_use()
            && pod.is_present()
            && pod.has_crashed()
            && pod.restarts >= LONG_BACKOFF_FROM_RESTARTS
            && facts.members.of(seat).iter().any(|it| it.group.is_none() && facts.keeps_bad_record(seat, it.member))
    };
    let why = "it crashes on a record, which would go on to the other pods while it waits for its restart";
    facts.seats.holders().filter(is_due).flat_map(|(seat, _)| replace(seat, StopReason::Unhealthy, why)).collect()
}
