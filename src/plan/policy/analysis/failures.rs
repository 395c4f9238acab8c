//! The ways in which one new pod fails outright: it does not start, does not join, crashes, or stops committing.

use jiff::{SignedDuration, Timestamp};

use crate::api::{Analysis, Failure};
use crate::group::flow::seconds;
use crate::group::snapshot::Member;
use crate::plan::facts::{Facts, Fault, Members, Partitions, PodState};
use crate::plan::model::deadlines::{
    self, BROKER_RETURN, CANNOT_START, FIRST_COMMIT, HUNG, OUTSIDE_THE_GROUP, RECENT_CRASH,
};
use crate::plan::model::{Pod, SidecarStart, Since, count, some_of};
use crate::plan::state::{Seat, Seats};

/// The kubelet restarts a container at once, and after its second crash so late that its partitions would be given away.
const CRASHES_ON_A_SEAT: u32 = 2;
/// A pod that has not shown that it can start may only have started before what it needs.
const CRASHES_AT_START: u32 = 4;

/// What earlier passes saw of a new pod.
#[derive(Debug, Default)]
pub struct PodHistory {
    /// Its crashes by the time that it had its seat's id or had joined.
    earlier_crashes: Option<u32>,
    pub joined: Option<Timestamp>,
    /// The rebalance that its own join began has ended.
    has_been_assigned: bool,
    /// It has committed more than the few records that a client may commit for an app that hangs.
    pub has_worked: bool,
    /// At how many records a second it has kept up, and for how many seconds.
    pub kept_up: (f64, f64),
    pub doubted: Since,
    /// The old pods stalled when it did.
    pub stalled_with_old_pods: bool,
    /// It stalled while it had a partition with a bad record. It stays stalled when that partition goes to another pod.
    pub stalled_on_bad_record: bool,
}

impl PodHistory {
    pub fn restart_clocks(&mut self) {
        (self.joined, self.doubted) = Default::default();
    }
}

/// What speaks against one pod.
pub struct Finding {
    pub seat: u32,
    pub failure: Failure,
    pub evidence: String,
    /// Otherwise it is a doubt, which only holds the rollout.
    pub is_sure: bool,
    /// The pod had not yet done any work.
    pub never_worked: bool,
}

pub fn has_crashed_recently(seats: &Seats, pod: &Pod) -> bool {
    pod.last_exit.is_some_and(|exit| !seats.passed(exit, RECENT_CRASH))
}

/// A holder or a successor of the revision that is being watched.
pub struct NewPod<'a> {
    pub seats: &'a Seats<'a>,
    pub members: &'a Members<'a>,
    pub partitions: &'a Partitions<'a>,
    pub analysis: &'a Analysis,
    pub seat: &'a Seat,
    pub pod: &'a Pod,
    state: PodState<'a>,
}

impl<'a> NewPod<'a> {
    pub fn new(facts: &'a Facts<'a>, analysis: &'a Analysis, seat: &'a Seat, pod: &'a Pod) -> Self {
        let Facts { seats, members, partitions, .. } = facts;
        Self { seats, members, partitions, analysis, seat, pod, state: facts.state_of(seat, pod) }
    }

    pub fn finding(&self, history: &PodHistory, failure: Failure, is_sure: bool, what: String) -> Finding {
        let evidence = format!("pod {} {what}", self.pod.name);
        Finding { seat: self.seat.number, failure, evidence, is_sure, never_worked: !history.has_worked }
    }

    pub fn is_holder(&self) -> bool {
        self.pod.name == self.seat.pod
    }

    fn has_members(&self) -> bool {
        self.is_holder() && self.members.live(self.seat).next().is_some()
    }

    pub fn note_join(&self, history: &mut PodHistory) {
        if self.has_members() {
            history.joined.get_or_insert(self.seats.now);
            history.has_been_assigned |= self.members.group().is_at_rest();
        }
    }

    /// Its seat has no other pod at work, and its image cannot be pulled or its container cannot be made.
    pub fn cannot_start(&self, history: &PodHistory) -> Option<Finding> {
        let PodState::Down(Fault::CannotStart(why)) = self.state else { return None };
        let has_broken_sidecar = self.pod.sidecar.as_ref().is_some_and(|it| it.start != SidecarStart::Started);
        if !self.is_holder() || self.seat.replaces().is_some() || (has_broken_sidecar && self.pod.node.is_some()) {
            return None;
        }
        // An autoscaler may take minutes to add a node.
        let (since, timeout) = match self.pod.scheduled {
            Some(since) => (since, CANNOT_START),
            None => (self.pod.created, self.progress_deadline()),
        };
        let what = format!("cannot start ({why})");
        self.seats
            .passed(since.max(self.seat.since), timeout)
            .then(|| self.finding(history, Failure::NotJoining, true, what))
    }

    fn progress_deadline(&self) -> SignedDuration {
        deadlines::seconds(self.seats.resource.spec.rollout.progress_deadline_seconds).max(OUTSIDE_THE_GROUP)
    }

    /// Only a gate shows that an app has finished starting. Any other gets until the progress deadline.
    pub fn stays_outside_group(&self, history: &PodHistory) -> Option<Finding> {
        let since = self.members.outside_group.get(&self.pod.name)?;
        let has_started = history.joined.is_some() || self.pod.has_go();
        let timeout = if has_started { OUTSIDE_THE_GROUP } else { self.progress_deadline() };
        let what = format!("has run for {} s outside the group", timeout.as_secs());
        self.seats
            .passed(since.max(self.seat.since), timeout)
            .then(|| self.finding(history, Failure::NotJoining, true, what))
    }

    /// How often it has crashed on its seat while Kafka could be read.
    pub fn count_crashes(&self, history: &mut PodHistory, readable_since: Timestamp) -> u32 {
        let crashes = self.crashes();
        let has_seat = self.pod.has_go() || history.joined.is_some();
        if has_seat && (history.earlier_crashes.is_none() || !self.crashed_by_itself(readable_since)) {
            history.earlier_crashes = Some(crashes);
        }
        history.earlier_crashes.map_or(0, |earlier| crashes.saturating_sub(earlier))
    }

    fn crashes(&self) -> u32 {
        self.pod.restarts + u32::from(self.pod.has_crashed())
    }

    fn crashed_by_itself(&self, readable_since: Timestamp) -> bool {
        self.pod.last_exit.is_some_and(|exit| exit.duration_since(readable_since) >= BROKER_RETURN)
    }

    pub fn keeps_crashing(&self, history: &PodHistory, readable_since: Timestamp) -> Option<Finding> {
        let limit = history.earlier_crashes.map_or(CRASHES_AT_START, |earlier| earlier + CRASHES_ON_A_SEAT);
        if self.crashes() < limit
            || !self.crashed_by_itself(readable_since)
            || !has_crashed_recently(self.seats, self.pod)
        {
            return None;
        }
        let code = self.pod.exit_code.map(|code| format!(", last with code {code}")).unwrap_or_default();
        let what = format!("has crashed {}{code}", count(self.crashes(), "time"));
        Some(self.finding(history, Failure::Crashing, true, what))
    }

    /// A record that stopped its last reader altogether may do the same to this one.
    fn is_blocked(&self, index: usize) -> bool {
        let was_lagging = || self.analysis.lagging.contains(&self.partitions.timelines.name(index));
        self.partitions.has_bad_record(index) || (self.partitions.is_excused(index) && was_lagging())
    }

    pub fn has_blocked_partition(&self) -> bool {
        let timelines = self.partitions.timelines;
        self.members
            .live(self.seat)
            .flat_map(|it| timelines.last_assigned(&it.member.id))
            .any(|index| self.is_blocked(*index))
    }

    /// One of its members commits nothing, although commits are overdue.
    pub fn has_stalled(&self, history: &PodHistory) -> Option<Finding> {
        let findings = self.members.live(self.seat).filter_map(|own| self.stall_of(own.member, history));
        findings.max_by_key(|finding| finding.is_sure)
    }

    fn stall_of(&self, member: &Member, history: &PodHistory) -> Option<Finding> {
        let (partitions, timelines) = (self.partitions, self.partitions.timelines);
        let mut overdue = partitions.overdue(member, self.seats.now);
        overdue.retain(|index| !partitions.is_excused(*index));
        if overdue.is_empty() {
            return None;
        }
        let last_commit = timelines.last_commit(&member.id);
        let longest_wait = overdue.iter().map(|index| timelines.owner_wait(*index)).fold(0.0, f64::max);
        let silence = last_commit.map_or(longest_wait, |at| longest_wait.min(seconds(self.seats.now) - at));
        let timeout = if last_commit.is_some() { HUNG } else { FIRST_COMMIT };
        let is_sure = overdue.iter().any(|index| timelines.is_stuck_with_owner(*index))
            && silence >= timeout.as_secs_f64().max(partitions.harmless_wait);
        // A doubt is quoted in a condition, which must not change with each snapshot.
        let time = if is_sure { format!(" for {silence:.0} s") } else { String::new() };
        let names = some_of(overdue.iter().map(|index| timelines.name(*index)));
        let what = format!("has committed nothing{time} while records wait on {names}");
        Some(self.finding(history, Failure::NoProgress, is_sure, what))
    }

    /// A member that hangs on a record does not answer a rebalance, which then waits for its poll interval.
    pub fn may_block_rebalance(&self, history: &PodHistory, rebalancing_since: Timestamp) -> Option<Finding> {
        let (timelines, since) = (self.partitions.timelines, rebalancing_since.max(history.joined?));
        let commits = self.members.live(self.seat).filter_map(|own| timelines.last_commit(&own.member.id));
        let silence = seconds(self.seats.now) - commits.fold(seconds(since), f64::max);
        let usual =
            timelines.commit_pattern().map_or(2.0 * FIRST_COMMIT.as_secs_f64(), |pattern| pattern.stuck_after());
        let timeout = usual.max(FIRST_COMMIT.as_secs_f64()).max(self.partitions.harmless_wait);
        let is_suspect = silence >= timeout
            && self.has_members()
            && (history.has_been_assigned || self.seat.replaces().is_none())
            && timelines.all().any(|index| timelines.timeline(index).waiting_records() > 0)
            // A stranger is as likely a cause as a pod that has been seen to work.
            && !(history.has_worked && self.members.has_strangers())
            && !timelines.all().any(|index| self.is_blocked(index));
        let what = format!("has committed nothing, and a rebalance has lasted {timeout:.0} s");
        is_suspect.then(|| self.finding(history, Failure::NoProgress, true, what))
    }
}
