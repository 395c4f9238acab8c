//! Weighs what speaks against a revision's pods, and decides when its watch is over.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::failures::{Finding, NewPod, PodHistory};
use super::recheck::{self, StableAttempt};
use super::throughput::{MOST_LISTED, MemberSpeed, Peers};
use crate::api::{Abort, Analysis, Failure, OverdueCommit, Phase};
use crate::group::flow::{seconds, timestamp};
use crate::plan::facts::{Facts, GroupState, Partitions};
use crate::plan::model::deadlines::{self, LASTING_TROUBLE, LONGEST_QUIET_WATCH, RECENT_CRASH, WATCH};
use crate::plan::model::{Reason, Since};
use crate::plan::state::{Doubt, Proposal, RolloutEvent, RolloutState, Seat, Seats};

/// What earlier passes saw of the revision that is being watched.
#[derive(Debug, Default)]
pub struct Watch {
    /// By pod name.
    pods: BTreeMap<String, PodHistory>,
    readable: Since,
    rebalancing: Since,
    recheck: StableAttempt,
}

/// What the new pods show in one pass.
#[derive(Default)]
struct Evidence {
    findings: Vec<Finding>,
    /// How many of them stall or have crashed, and how many are seen to work.
    failing: usize,
    working: usize,
    /// How many of them have partitions, with or without records.
    owners: usize,
    /// The time of the latest commit or crash of each.
    last_commits: Vec<f64>,
    last_crash: Option<Timestamp>,
}

impl Watch {
    /// `is_excused` while the pods' failures have a known cause, and count as little as those in an outage of Kafka.
    pub fn follow(&mut self, facts: &Facts, is_excused: bool) -> Vec<Proposal> {
        let Facts { seats, members, partitions, .. } = facts;
        let is_readable = members.group().is_readable() && partitions.timelines.most_are_known() && !is_excused;
        let readable_since = self.readable.track(is_readable && !seats.is_paused(), seats.now);
        // A rebalance waits for a member on a lost node too, so that time is not held against a new pod.
        let has_lost_node = || {
            seats.iter().any(|seat| seat.phase() == Phase::Lost)
                || seats.holders().any(|(_, pod)| !pod.gone && facts.node_is_silent(pod))
        };
        self.rebalancing.track(members.group().state() == GroupState::Rebalancing && !has_lost_node(), seats.now);
        let Some(analysis) = seats.analysis() else {
            self.pods.clear();
            let is_dropped = seats.rollout().analysis().is_some();
            let ended = is_dropped.then_some(Proposal::Rollout(RolloutEvent::WatchEnded));
            return ended.into_iter().chain(recheck::follow(facts, &mut self.recheck, readable_since)).collect();
        };
        self.recheck = StableAttempt::default();
        let Some(readable_since) = readable_since else {
            // Whatever happens to the pods meanwhile is not held against them.
            self.pods.values_mut().for_each(PodHistory::restart_clocks);
            return Vec::new();
        };
        let mut analysis = analysis.clone();
        let timelines = partitions.timelines;
        analysis.stuck = partitions.excused().take(MOST_LISTED).map(|index| timelines.name(index)).collect();
        analysis
            .bad_records
            .retain(|it| timelines.find(&it.partition).is_some_and(|index| partitions.has_bad_record(index)));
        analysis.crashes_explained &= !analysis.bad_records.is_empty();
        let peers = Peers::study(facts, &mut analysis);
        let evidence = self.examine(facts, &peers, &mut analysis, readable_since);
        judge(facts, analysis, evidence)
    }

    fn examine(
        &mut self,
        facts: &Facts,
        peers: &Peers,
        analysis: &mut Analysis,
        readable_since: Timestamp,
    ) -> Evidence {
        let Facts { seats, members, partitions, .. } = facts;
        let (mut earlier, mut evidence) = (std::mem::take(&mut self.pods), Evidence::default());
        let (mut fast_enough, mut rebalance_blockers) = (Vec::new(), Vec::new());
        let pods = seats.holders_and_successors().filter(|(seat, pod)| !seat.is_retired() && pod.is_present());
        let pods: Vec<_> = pods.filter(|(_, pod)| !facts.resource.is_outdated(pod)).collect();
        let one_has_started = pods.iter().any(|(_, pod)| pod.running_since().is_some() || pod.last_exit.is_some());
        let crashes_count = !peers.an_old_one_crashed && !analysis.crashes_explained;
        let has_overdue_partition = partitions.timelines.all().any(|index| partitions.timelines.is_overdue(index));
        for (seat, pod) in pods {
            let history = self.pods.entry(pod.name.clone()).or_insert(earlier.remove(&pod.name).unwrap_or_default());
            let new = NewPod::new(facts, analysis, seat, pod);
            new.note_join(history);
            let has_crashed = new.count_crashes(history, readable_since) > 0 && crashes_count;
            if has_crashed {
                evidence.last_crash = evidence.last_crash.max(pod.last_exit);
            }
            if crashes_count {
                evidence.findings.extend(new.keeps_crashing(history, readable_since));
            }
            if !one_has_started {
                evidence.findings.extend(new.cannot_start(history));
            }
            if !new.is_holder() || pod.cut_off.is_some() {
                continue;
            }
            let speeds = MemberSpeed::all_of(facts, seat);
            new.note_speed(&speeds, history);
            let is_on_trial = seats.is_on_trial(seat) && !new.is_fast_enough(&speeds, history);
            if seats.is_on_trial(seat) && !is_on_trial {
                fast_enough.push(seat.number);
            }
            // A pod that has joined drops out again when a record hangs it, and that is judged as a stall.
            let may_have_hung = !analysis.bad_records.is_empty() || (history.joined.is_some() && has_overdue_partition);
            if is_on_trial && !peers.one_is_outside_group && !may_have_hung {
                evidence.findings.extend(new.stays_outside_group(history));
            }
            rebalance_blockers
                .extend(self.rebalancing.start().and_then(|since| new.may_block_rebalance(history, since)));

            let stall = own_stall(&new, peers, history);
            let last_commit =
                members.live(seat).filter_map(|own| partitions.timelines.last_commit(&own.member.id)).reduce(f64::max);
            evidence.last_commits.extend(last_commit);
            evidence.owners += usize::from(members.live(seat).any(|own| own.member.partition_count() > 0));
            if stall.is_some() || has_crashed {
                evidence.failing += 1;
            } else if last_commit.is_some_and(|at| seconds(seats.now) - at < RECENT_CRASH.as_secs_f64()) {
                evidence.working += 1;
            }
            let mut assigned = members.live(seat).flat_map(|own| partitions.timelines.assigned(own.member));
            let replays = assigned.any(|index| partitions.timelines.timeline(index).is_replaying());
            let judged = if is_on_trial && !replays { &speeds[..] } else { &[] };
            let slow = judged.iter().filter_map(|member| new.is_too_slow(member, peers, history));
            let finding = slow.chain(stall).max_by_key(|finding| finding.is_sure);
            evidence.findings.extend(once_it_lasts(finding, seats, partitions, history));
        }
        // A pod that had stalled before the rebalance began is the one that it waits for.
        if !evidence.findings.iter().any(|finding| finding.failure == Failure::NoProgress) && peers.old_stalled == 0 {
            evidence.failing += rebalance_blockers.len();
            evidence.findings.append(&mut rebalance_blockers);
        }
        analysis.passed.extend(fast_enough);
        let stalled =
            evidence.findings.iter().filter(|it| it.failure == Failure::NoProgress).filter_map(|it| seats.get(it.seat));
        let overdue =
            stalled.flat_map(|seat| members.live(seat)).flat_map(|it| partitions.overdue(it.member, seats.now));
        let describe = |index: usize| {
            let timeline = partitions.timelines.timeline(index);
            let since = timestamp(timeline.waiting_since.unwrap_or_default().max(timeline.owned_since));
            OverdueCommit { partition: partitions.timelines.name(index), offset: timeline.position, since }
        };
        analysis.overdue = overdue.take(MOST_LISTED).map(describe).collect();
        evidence
    }
}

/// A stall that the old pods share is not the revision's fault, and stays so after the last of them has gone. Nor is one on a
/// bad record.
fn own_stall(new: &NewPod, peers: &Peers, history: &mut PodHistory) -> Option<Finding> {
    let stall = new.has_stalled(history);
    if stall.is_none() || peers.old_stalled + peers.old_working > 0 {
        history.stalled_with_old_pods = stall.is_some() && peers.old_stalled >= peers.old_working;
    }
    history.stalled_on_bad_record = new.has_blocked_partition() || (history.stalled_on_bad_record && stall.is_some());
    if history.stalled_with_old_pods || history.stalled_on_bad_record { None } else { stall }
}

/// When something that the pods share recovers, they show it one by one, at their next commits.
fn once_it_lasts(
    finding: Option<Finding>,
    seats: &Seats,
    partitions: &Partitions,
    history: &mut PodHistory,
) -> Option<Finding> {
    let commit_wait =
        deadlines::seconds(partitions.timelines.commit_pattern().map_or(0, |pattern| pattern.wait_seconds));
    let has_lasted = history.doubted.has_lasted(LASTING_TROUBLE.max(commit_wait), finding.is_some(), seats.now);
    finding.map(|finding| Finding { is_sure: finding.is_sure && has_lasted, ..finding })
}

fn judge(facts: &Facts, mut analysis: Analysis, mut evidence: Evidence) -> Vec<Proposal> {
    let Facts { seats, members, partitions, .. } = facts;
    let is_watching = matches!(seats.rollout().state, RolloutState::Watching(_));
    let record_could_explain = |finding: &Finding| matches!(finding.failure, Failure::NoProgress | Failure::Crashing);
    let (failing, judged) = (evidence.failing, evidence.failing + evidence.working);
    let most_fail = failing > 1 && 2 * failing > judged;
    let can_recheck = recheck::is_possible(seats);
    // A few of many pods that stop on their records say nothing of the revision, and no rollout waits for them.
    let has_failing_pod = !evidence.findings.is_empty();
    if !seats.any_is_outdated() && 3 * failing < judged {
        evidence.findings.retain(|finding| !record_could_explain(finding));
    }
    let is_enough =
        |it: &&Finding| it.is_sure && (can_recheck || most_fail || it.never_worked || !record_could_explain(it));
    if let Some(finding) = evidence.findings.iter().find(is_enough) {
        let failure = Abort {
            revision: seats.revision().into(),
            reason: finding.failure,
            message: finding.evidence.clone(),
            seats: evidence.findings.iter().map(|finding| finding.seat).collect(),
            at: seats.now,
            spent_retry: seats.resource.retry.map(Into::into),
        };
        // One record stalls one member, but it can crash each pod in turn, or hold up a rebalance for all.
        let is_stable = members.group().is_at_rest();
        let stalled = evidence.findings.iter().filter(|it| it.failure == Failure::NoProgress);
        let nodes: Vec<_> = stalled.filter_map(|it| Some(&seats.pod(seats.get(it.seat)?)?.node)).collect();
        // A lost node stalls all its pods, while those on other nodes work.
        let node_could_explain = evidence.working > 0 && nodes.iter().all(|node| *node == nodes[0]);
        let most_stall = is_stable && nodes.len() > 1 && 2 * nodes.len() > evidence.owners && !node_could_explain;
        let has_read = !evidence.last_commits.is_empty() || members.group().has_lag();
        let is_holder = seats.get(finding.seat).is_some_and(|seat| !seats.is_outdated(seat));
        let needs_recheck = can_recheck && record_could_explain(finding) && !most_stall && has_read && is_holder;
        let mut proposals = vec![Proposal::Rollout(RolloutEvent::Analysed(analysis))];
        proposals.extend(if needs_recheck { recheck::begin(facts, failure, is_stable) } else { abort(failure) });
        return proposals;
    }

    // The watch begins with the first records. Some apps never commit, and some members cannot be traced to their pods.
    let has_had_records = |index: usize| {
        let timeline = partitions.timelines.timeline(index);
        timeline.is_stuck || timeline.moved_at > Some(timeline.owned_since)
    };
    let has_pods_at_work = || seats.size() > 0 && partitions.timelines.all().any(has_had_records);
    if is_watching && (!evidence.last_commits.is_empty() || has_pods_at_work()) {
        analysis.until.get_or_insert(seats.now + WATCH);
    }
    // A pod that has crashed once is watched until it would have crashed again.
    if let Some((until, crash)) = analysis.until.zip(evidence.last_crash) {
        analysis.until = Some(until.max(crash + WATCH + RECENT_CRASH));
    }
    let is_over = analysis.until.is_some_and(|until| {
        // On a quiet topic, only the next record shows whether the pods still read.
        let still_read = evidence.last_commits.iter().filter(|at| **at >= seconds(until)).count();
        let is_shown = !has_failing_pod && 2 * still_read > evidence.last_commits.len();
        is_shown || (evidence.findings.is_empty() && seats.passed(until, LONGEST_QUIET_WATCH))
    });
    let event = if is_over { RolloutEvent::WatchEnded } else { RolloutEvent::Analysed(analysis) };
    let has_stalled_pod = evidence.findings.iter().any(|finding| finding.failure == Failure::NoProgress);
    let doubt = evidence.findings.into_iter().next().map(|it| Doubt { evidence: it.evidence, has_stalled_pod });
    [Proposal::Rollout(event)].into_iter().chain(doubt.map(Proposal::Doubt)).collect()
}

fn abort(failure: Abort) -> Vec<Proposal> {
    let note = Proposal::Note(Reason::RolloutAborted, recheck::describe(&failure));
    vec![Proposal::Rollout(RolloutEvent::Failed(failure)), note]
}

/// Commits are timed only as finely as the group is read.
pub fn needs_frequent_snapshots(facts: &Facts) -> bool {
    let Facts { seats, members, partitions, .. } = facts;
    let is_young = |seat: &&Seat| seats.doubt().is_some() || !seats.passed(seat.since, WATCH);
    let mut on_trial =
        seats.iter().filter(|seat| seats.failure().is_none() && seats.is_on_trial(seat)).filter(is_young);
    on_trial.any(|seat| members.live(seat).any(|own| partitions.has_work(own.member)))
}
