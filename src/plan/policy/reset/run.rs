//! Answers OffsetResets, and takes the group through one at a time.

use jiff::SignedDuration;

use super::offsets;
use crate::api::{
    Handover, IdState, OffsetChange, Problem, ResetPhase, ResetRun, ResetStage, ResetStatus, SpentReset, StopReason,
};
use crate::group::snapshot::StartCommit;
use crate::plan::facts::{Facts, PodState};
use crate::plan::model::deadlines::{NO_ROOM, RESET_COMMIT, RESET_PREPARATION, RETRY_COMMIT, STALE_SNAPSHOT};
use crate::plan::model::{Action, Note, Outcome, Reason, ResetAnswer, ResetRequest, Since, count, some_of};
use crate::plan::state::{Proposal, Seat, SeatEvent};

/// The group's status lists each reset until it expires.
const LATEST_EXPIRY: SignedDuration = SignedDuration::from_hours(24);
const MOST_SPENT: usize = 200;

#[derive(Default)]
pub struct ResetDecision {
    pub run: Option<ResetRun>,
    pub spent: Vec<SpentReset>,
    pub answers: Vec<ResetAnswer>,
    pub proposals: Vec<Proposal>,
    pub commit: Option<Action>,
    /// What a workloadRef is to be scaled to.
    pub workload_replicas: Option<u32>,
    pub notes: Vec<Note>,
}

/// `rival` is another autoscaler of the same pods. `waiting` is since when the present stage has only waited for Kafka.
pub fn follow(facts: &Facts, rival: Option<&Problem>, waiting: &mut Since<ResetStage>) -> ResetDecision {
    let (status, now) = (facts.resource.status, facts.now);
    let mut decision = ResetDecision { run: status.reset.as_deref().cloned(), ..ResetDecision::default() };
    decision.spent = status.spent_resets.iter().filter(|spent| spent.until > now).cloned().collect();
    let Some(requests) = facts.resource.resets else { return decision };
    let running = decision.run.as_ref().map(|run| run.uid.clone());
    let request = requests.iter().find(|request| Some(&request.uid) == running.as_ref());
    match decision.run.take() {
        Some(run) if facts.resource.freeze.is_none() => decision.advance(facts, run, request, waiting),
        run => (decision.run, *waiting) = (run, Since::default()),
    }
    for request in requests.iter().filter(|request| Some(&request.uid) != running.as_ref()) {
        match decision.admit(facts, request, rival) {
            Ok(()) => {}
            Err(why) if request.is_running => decision.answer(request, ResetPhase::Failed, why, &[]),
            Err(why) => decision.answer(request, ResetPhase::Refused, why, &[]),
        }
    }
    decision
}

impl ResetDecision {
    fn answer(&mut self, request: &ResetRequest, phase: ResetPhase, message: String, partitions: &[OffsetChange]) {
        let status = ResetStatus { phase, message, partitions: partitions.into() };
        self.answers.push(ResetAnswer { name: request.name.clone(), version: request.version.clone(), status });
    }

    /// Begins the reset, answers a dry run, or leaves it for a later pass.
    fn admit(&mut self, facts: &Facts, request: &ResetRequest, rival: Option<&Problem>) -> Result<(), String> {
        let (Facts { seats, members, resource, now, .. }, spec) = (facts, &request.spec);
        let (spent, expires) = (spec.spent(&request.name), spec.expires_at);
        let refuse_if = |is_so: bool, why: &str| if is_so { Err(why.to_owned()) } else { Ok(()) };
        refuse_if(
            request.is_running,
            "The ConsumerGroup's status has lost it. Check the offsets before you try again",
        )?;
        refuse_if(resource.deleted, "The ConsumerGroup was deleted")?;
        refuse_if(
            spec.consumer_group.uid.trim() != resource.uid,
            "spec.consumerGroup.uid is not the ConsumerGroup's, so it may have been meant for an earlier one",
        )?;
        refuse_if(expires <= *now, "spec.expiresAt has passed")?;
        refuse_if(expires.duration_since(*now) > LATEST_EXPIRY, "spec.expiresAt may be at most 24 hours ahead")?;
        refuse_if(
            self.spent.contains(&spent),
            "The same OffsetReset has run before. To repeat it, give it a new name",
        )?;
        spec.time(request.created)?;
        if let Some((None, problem)) = members.problem {
            return Err(format!("Cannot read the group: {}", problem.message));
        }
        let Some((snapshot, lookup)) =
            members.fresh.filter(|it| it.started >= request.seen).zip(request.lookup.as_ref())
        else {
            return refuse_if(seats.passed(request.seen, STALE_SNAPSHOT), "The brokers are too slow to answer");
        };
        let lookup = lookup.as_ref().map_err(|error| format!("Cannot look the offsets up: {error}"))?;
        let partitions = offsets::plan(request, snapshot, lookup)?;
        let rival = if resource.spec.workload_ref.is_some() { rival } else { None };
        let obstacle = (resource.freeze.or(rival).or(resource.refusal).map(|problem| problem.message.clone()))
            .or_else(|| self.run.as_ref().map(|run| format!("OffsetReset {} is still under way", run.name)))
            .or_else(|| (self.spent.len() >= MOST_SPENT).then(|| format!("{MOST_SPENT} resets have yet to expire")))
            .or_else(|| offsets::obstacle(facts, snapshot, lookup, &partitions));
        if spec.dry_run {
            let message = obstacle.map(|why| format!("The reset itself would be refused. {why}"));
            self.answer(request, ResetPhase::Planned, message.unwrap_or_default(), &partitions);
            return Ok(());
        }
        obstacle.map_or(Ok(()), Err)?;
        let (name, uid) = (request.name.clone(), request.uid.clone());
        let message = format!("OffsetReset {name} begins, for {}", count(partitions.len(), "partition"));
        self.notes.push(Note { reason: Reason::OffsetsReset, message });
        self.spent.push(spent);
        let (stage, since) = (ResetStage::Preparing, *now);
        self.run = Some(ResetRun { name, uid, stage, since, partitions, failure: None, workload_replicas: None });
        Ok(())
    }

    /// `request` is `None` once the OffsetReset has its last status, or has been deleted.
    fn advance(
        &mut self,
        facts: &Facts,
        mut run: ResetRun,
        request: Option<&ResetRequest>,
        waiting: &mut Since<ResetStage>,
    ) {
        let is_cancelled = request.is_none() || facts.resource.deleted;
        // The consumers may reach Kafka although the operator cannot, so they must not wait for it without end.
        let deadline = SignedDuration::from_secs(facts.resource.spec.rollout.progress_deadline_seconds.into());
        let timeout = if is_cancelled { 2 * RESET_COMMIT } else { deadline.max(2 * RESET_COMMIT) };
        let must_give_up = (!facts.members.group().is_readable() && facts.seats.passed(run.since, timeout))
            || (facts.resource.deleted && run.workload_replicas.is_some());
        let next = match (run.stage, request) {
            (ResetStage::Preparing | ResetStage::Stopping, _) if is_cancelled => Err("It was deleted".into()),
            (ResetStage::Preparing, Some(request)) => self.prepare(facts, &mut run, request),
            (ResetStage::Stopping, Some(request)) => self.stop(facts, &mut run, request, waiting),
            (ResetStage::Committing | ResetStage::Undoing, _) if must_give_up => {
                run.failure = Some("It was given up before Kafka showed what was committed. Check the offsets".into());
                Ok(ResetStage::Failed)
            }
            (ResetStage::Committing | ResetStage::Undoing, _) => self.commit(facts, &mut run, waiting),
            (stage, _) => Ok(stage),
        };
        let next = next.unwrap_or_else(|why| {
            run.failure = Some(format!("{why}. The group runs on from its old offsets"));
            ResetStage::Failed
        });
        if next != run.stage {
            (run.stage, run.since) = (next, facts.now);
            match next {
                ResetStage::Stopping => self.proposals.extend(stop_pods(facts)),
                ResetStage::Committing => self.commit = Some(commits(&run.partitions, |it| Some((it.from, it.to)))),
                ResetStage::Succeeded | ResetStage::Failed => {
                    let reason = if run.failure.is_some() { Reason::OffsetResetFailed } else { Reason::OffsetsReset };
                    self.notes.push(Note { reason, message: format!("OffsetReset {}: {}", run.name, outcome(&run)) });
                }
                _ => {}
            }
        }
        let replicas = facts.resource.workload.map(|workload| workload.replicas);
        let is_missing = facts.resource.refusal.is_some_and(|problem| problem.reason == "WorkloadMissing");
        self.workload_replicas = match run.workload_replicas {
            Some(_) if run.stage.keeps_group_empty() => Some(0),
            // A workload that cannot be read may still be at zero.
            earlier => earlier.filter(|earlier| *earlier > 0 && replicas.map_or(!is_missing, |now| now == 0)),
        };
        let is_done = run.stage.is_over() && self.workload_replicas.is_none();
        match request {
            None if is_done => return,
            Some(request) if is_done => {
                let phase = if run.stage == ResetStage::Succeeded { ResetPhase::Succeeded } else { ResetPhase::Failed };
                self.answer(request, phase, outcome(&run), &run.partitions);
            }
            Some(request) if !request.is_running => self.answer(request, ResetPhase::Running, String::new(), &[]),
            _ => {}
        }
        self.run = Some(run);
    }

    /// Under Warm the next pods start first, so the pause does not include the app's start.
    fn prepare(&mut self, facts: &Facts, run: &mut ResetRun, request: &ResetRequest) -> Result<ResetStage, String> {
        let Facts { seats, members, .. } = facts;
        // An app that ignores its id would not wait at the gate, and a successor with no room cannot start.
        let ignores_id = |seat: &Seat| members.has_joined(seat) && !members.uses_its_id(seats, seat);
        let is_warm = |seat: &&Seat| must_stop(facts, seat) && seats.next_revision(seat).handover == Handover::Warm;
        let is_late = seats.passed(run.since, RESET_PREPARATION);
        let mut is_ready = request.is_running;
        for seat in seats.iter().filter(is_warm).filter(|seat| !ignores_id(seat)) {
            let revision = seats.next_revision(seat).revision;
            if seat.successor().is_none_or(|successor| successor.revision != revision) {
                self.proposals.push(SeatEvent::StartSuccessor(revision.into(), seats.now).to(seat));
                is_ready = false;
                continue;
            }
            let has_no_room = seats.successor_pod(seat).is_none_or(|pod| pod.crowding.is_some());
            match facts.successor_state(seat) {
                Some(PodState::Waiting { .. }) => {}
                _ if has_no_room && seats.passed(run.since, NO_ROOM) => {}
                Some(state) if is_late && state.is_broken() && facts.is_up(seat) => {
                    return Err("The next pods cannot start, so no pod was stopped".into());
                }
                _ => is_ready &= is_late,
            }
        }
        if !is_ready || !members.group().is_readable() {
            let has_timed_out = seats.passed(run.since, 2 * RESET_PREPARATION);
            return if has_timed_out { Err("It could not begin, so no pod was stopped".into()) } else { Ok(run.stage) };
        }
        let workload = facts.resource.spec.workload_ref.as_ref().and(facts.resource.workload);
        run.workload_replicas = workload.map(|workload| workload.replicas);
        Ok(ResetStage::Stopping)
    }

    fn stop(
        &mut self,
        facts: &Facts,
        run: &mut ResetRun,
        request: &ResetRequest,
        waiting: &mut Since<ResetStage>,
    ) -> Result<ResetStage, String> {
        let Facts { seats, members, resource, .. } = facts;
        self.proposals.extend(stop_pods(facts));
        let workload_pods = run.workload_replicas.and(resource.workload).map_or(0, |it| it.replicas.max(it.pods));
        let have_closed = self.proposals.is_empty() && seats.have_all_closed() && workload_pods == 0;
        // A member that cannot be removed leaves when its session ends.
        let timeout = members.session_timeout() + RESET_COMMIT;
        let is_late = waiting.steady_value(timeout, have_closed.then_some(run.stage), seats.now).is_some();
        // Only a snapshot from after that shows the pods' last commits.
        let empty =
            members.fresh.filter(|it| it.members.is_empty() && waiting.start().is_some_and(|at| it.started > at));
        if let Some(partitions) = empty.and_then(|snapshot| offsets::settle(&request.spec, &run.partitions, snapshot)) {
            run.partitions = partitions;
            return Ok(ResetStage::Committing);
        }
        if is_late {
            return Err(match members.fresh.filter(|snapshot| !snapshot.members.is_empty()) {
                Some(snapshot) => {
                    format!("The group still has {}", some_of(snapshot.members.iter().map(|it| it.name())))
                }
                None => "The group's offsets cannot be read".into(),
            });
        }
        let deadline = SignedDuration::from_secs(resource.spec.rollout.progress_deadline_seconds.into());
        if seats.passed(run.since, deadline.max(timeout)) { Err("The pods did not stop".into()) } else { Ok(run.stage) }
    }

    /// Only a snapshot says what was written, since a call that fails may have had its effect.
    fn commit(
        &mut self,
        facts: &Facts,
        run: &mut ResetRun,
        waiting: &mut Since<ResetStage>,
    ) -> Result<ResetStage, String> {
        let Facts { seats, members, .. } = facts;
        let last_call = seats.calls.commits.get(&None).filter(|(at, _)| *at >= run.since);
        let is_late = waiting.steady_value(RESET_COMMIT, Some(run.stage), seats.now).is_some();
        let Some(snapshot) = members.fresh.filter(|it| it.started > last_call.map_or(run.since, |(at, _)| *at)) else {
            return Ok(run.stage);
        };
        let commit_of = |it: &OffsetChange| snapshot.partition(&it.topic, it.partition).and_then(|log| log.commit);
        let is_written = |it: &OffsetChange| commit_of(it) == Some(it.to);
        let is_to_undo = |it: &OffsetChange| is_written(it) && it.from.is_some_and(|from| from != it.to);
        let may_retry = last_call.is_none_or(|(at, _)| seats.passed(*at, RETRY_COMMIT));
        if run.stage == ResetStage::Undoing {
            let is_unknown = |it: &OffsetChange| {
                snapshot
                    .partition(&it.topic, it.partition)
                    .is_none_or(|log| log.commit.is_none() && log.error.is_some())
            };
            // A partition that had no commit cannot get none again.
            let has_changed = |it: &&OffsetChange| it.from != Some(it.to) && (is_written(it) || is_unknown(it));
            let changed: Vec<_> = run.partitions.iter().filter(has_changed).collect();
            let can_undo = changed.iter().any(|it| is_to_undo(it));
            let is_worth_waiting = can_undo || changed.iter().any(|it| is_unknown(it));
            let why = run.failure.clone().unwrap_or_default();
            if changed.is_empty() {
                return Err(why);
            } else if !is_worth_waiting || (is_late && (last_call.is_some() || !can_undo)) {
                let changed = some_of(changed.iter().map(|it| format!("{}/{}", it.topic, it.partition)));
                run.failure = Some(format!("{why}. The old offsets could not be put back on {changed}"));
                return Ok(ResetStage::Failed);
            } else if can_undo && may_retry {
                self.commit = Some(commits(&run.partitions, |it| is_to_undo(it).then_some((Some(it.to), it.from?))));
            }
            return Ok(run.stage);
        }
        if run.partitions.iter().all(is_written) {
            return Ok(ResetStage::Succeeded);
        }
        let why = match last_call {
            Some((_, Outcome::Refused(_, error))) => error,
            Some((_, Outcome::Failed(error))) if is_late => error,
            Some(_) if is_late => "another consumer has joined the group, or has committed",
            _ => {
                self.commit = may_retry.then(|| commits(&run.partitions, |it| Some((it.from, it.to))));
                return Ok(run.stage);
            }
        };
        run.failure = Some(format!("The offsets could not be committed: {why}"));
        Ok(ResetStage::Undoing)
    }
}

/// A pod that waits for go is in no group, and may stay.
fn must_stop(facts: &Facts, seat: &Seat) -> bool {
    let may_read = || seat.id == IdState::Given || facts.members.has_live_member(seat);
    seat.is_in_use() && facts.seats.pod(seat).is_some_and(|pod| !pod.is_held_back() || may_read())
}

fn stop_pods(facts: &Facts) -> Vec<Proposal> {
    let seats: Vec<_> = facts.seats.iter().filter(|seat| must_stop(facts, seat)).collect();
    let message = format!("Replacing {}, so that the offsets can be reset", count(seats.len(), "pod"));
    let announcement = (!seats.is_empty()).then_some(Proposal::Announce(StopReason::OffsetReset, message));
    seats.iter().map(|seat| SeatEvent::Replace(StopReason::OffsetReset).to(seat)).chain(announcement).collect()
}

/// `change` gives the commit that a partition must still have, and its new one.
fn commits(partitions: &[OffsetChange], change: impl Fn(&OffsetChange) -> Option<(Option<i64>, i64)>) -> Action {
    let commit = |it: &OffsetChange| {
        let (replaces, offset) = change(it)?;
        Some(StartCommit { topic: it.topic.clone(), partition: it.partition, offset, replaces })
    };
    Action::Commit { group: None, commits: partitions.iter().filter_map(commit).collect(), is_share_group: false }
}

fn outcome(run: &ResetRun) -> String {
    let shifts = || run.partitions.iter().filter_map(|it| Some(it.to.saturating_sub(it.from?)));
    let sum = |sign: i64| shifts().map(|shift| shift.saturating_mul(sign).max(0)).fold(0, i64::saturating_add);
    run.failure.clone().unwrap_or_else(|| {
        let partitions = count(run.partitions.len(), "partition");
        format!("Reset {partitions}, with {} skipped and {} to be read again", count(sum(1), "record"), sum(-1))
    })
}
