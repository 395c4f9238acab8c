//! Whether a new pod is too slow.
//!
//! A pod speaks against its revision if it has never kept up since it took over, on partitions that its predecessor kept
//! up with, while its peers do. Its peers are the earlier revision's pods, and the new ones that have kept up.

use std::collections::BTreeSet;

use super::failures::{Finding, NewPod, PodHistory, has_crashed_recently};
use crate::api::{Analysis, Failure};
use crate::group::flow::{BEHIND, Seconds, Throughput, seconds};
use crate::plan::facts::Facts;
use crate::plan::model::deadlines::{KEPT_UP, WARM_UP};
use crate::plan::model::some_of;
use crate::plan::{sizing::rounded, state::Seat};

/// How long a member's next record has waited when it commits: below the first it keeps up, and from the second it lags.
const CURRENT: Seconds = 1.0;
const LAGGING: Seconds = 2.0;
/// A speed is lower than another if it is below this share of it, and far lower below the second.
const LOWER: f64 = 0.92;
const FAR_LOWER: f64 = 0.7;
/// A client may commit a record that its app then hangs on.
const FEW_RECORDS: f64 = 10.0;
/// Status names no more partitions than this in one list.
pub const MOST_LISTED: usize = 200;

/// How one member has kept up.
pub struct MemberSpeed<'a> {
    throughput: Throughput<'a>,
    is_stalled: bool,
    has_work: bool,
}

impl MemberSpeed<'_> {
    pub fn all_of<'a>(facts: &Facts<'a>, seat: &Seat) -> Vec<MemberSpeed<'a>> {
        let Facts { seats, members, partitions, .. } = facts;
        let speeds = members.live(seat).filter_map(|own| {
            let is_stalled = !partitions.overdue(own.member, seats.now).is_empty();
            Some(MemberSpeed {
                throughput: partitions.timelines.throughput(&own.member.id)?,
                is_stalled,
                has_work: partitions.has_work(own.member),
            })
        });
        speeds.collect()
    }

    fn wait(&self) -> Seconds {
        self.throughput.last_commit.map_or(0.0, |(_, wait)| wait)
    }

    fn falls_behind(&self) -> bool {
        let intervals = self.throughput.recent.zip(self.throughput.whole);
        self.wait() >= LAGGING && intervals.is_some_and(|(recent, whole)| recent.speed < whole.arrivals)
    }

    fn speed(&self) -> Option<f64> {
        if self.is_stalled { Some(0.0) } else { self.throughput.recent.map(|recent| recent.speed) }
    }
}

/// How the pods fare that are not being judged for their speed.
#[derive(Default)]
pub struct Peers {
    /// Of the members with work, in rising order.
    speeds: Vec<f64>,
    /// Of those that are stalled or fall behind.
    troubled_speeds: Vec<f64>,
    /// The old pods are gone, and many of them were behind by then.
    old_pods_were_behind: bool,
    pub one_is_outside_group: bool,
    pub an_old_one_crashed: bool,
    /// Of the earlier revision's members: how many are stalled, and how many commit.
    pub old_stalled: usize,
    pub old_working: usize,
}

impl Peers {
    /// Also brings up to date what the analysis stores of them.
    pub fn study(facts: &Facts, analysis: &mut Analysis) -> Self {
        let Facts { seats, members, partitions, .. } = facts;
        let (mut peers, timelines) = (Self::default(), partitions.timelines);
        let mut lagging = BTreeSet::from_iter(std::mem::take(&mut analysis.lagging));
        let seated = seats.iter().filter(|seat| seat.is_in_use()).filter_map(|seat| Some((seat, seats.pod(seat)?)));
        for (seat, pod) in seated.filter(|(_, pod)| pod.is_present()) {
            let is_old = pod.revision == analysis.previous_revision;
            if !is_old && (seats.is_outdated(seat) || seats.is_on_trial(seat)) {
                continue;
            }
            peers.one_is_outside_group |= members.outside_group.get(&pod.name).is_some();
            peers.an_old_one_crashed |= is_old && has_crashed_recently(seats, pod);
            for member in MemberSpeed::all_of(facts, seat) {
                peers.speeds.extend(member.speed());
                if member.is_stalled || member.falls_behind() {
                    peers.troubled_speeds.extend(member.speed());
                }
                if is_old {
                    peers.old_stalled += usize::from(member.is_stalled);
                    peers.old_working += usize::from(!member.is_stalled && member.throughput.last_commit.is_some());
                    if let Some(whole) = member.throughput.whole {
                        let most = analysis.records_per_second.get_or_insert(0.0);
                        *most = most.max(rounded(whole.least_speed));
                    }
                }
                // A partition may pass through an owner that has no time to show anything, so only a commit clears it.
                for name in member.throughput.partitions.iter().map(|index| timelines.name(*index)) {
                    if (member.is_stalled && is_old) || member.wait() >= LAGGING {
                        lagging.insert(name);
                    } else if member.throughput.last_commit.is_some() && !member.is_stalled {
                        lagging.remove(&name);
                    }
                }
            }
        }
        analysis.lagging = lagging.into_iter().take(MOST_LISTED).collect();
        peers.old_pods_were_behind =
            !seats.any_is_outdated() && 4 * analysis.lagging.len() >= timelines.all().len().min(MOST_LISTED);
        peers.speeds.sort_by(f64::total_cmp);
        peers
    }

    /// Whether a member that gets no further than this speed is alone in that.
    fn are_faster_than(&self, speed: f64) -> bool {
        let is_alike = |other: &f64| speed.min(*other) > FAR_LOWER * speed.max(*other);
        let few_are_troubled = self.troubled_speeds.is_empty() || 4 * self.troubled_speeds.len() < self.speeds.len();
        let median = self.speeds.get(self.speeds.len().saturating_sub(1) / 2);
        (few_are_troubled && !self.old_pods_were_behind && !self.troubled_speeds.iter().any(is_alike))
            || median.is_some_and(|median| speed < FAR_LOWER * median)
    }

    /// If none shows more, something that slows all pods may only have caught the busiest.
    fn may_be_as_slow(&self, speed: f64) -> bool {
        self.speeds.last().is_some_and(|fastest| speed >= LOWER * fastest)
    }
}

impl NewPod<'_> {
    pub fn note_speed(&self, members: &[MemberSpeed], history: &mut PodHistory) {
        let Some(joined) = history.joined else { return };
        history.has_worked |= members.iter().any(|member| member.throughput.handled >= FEW_RECORDS);
        let commits = members.iter().filter_map(|member| member.throughput.last_commit);
        let lasted = commits.map(|(at, _)| at - seconds(joined)).fold(0.0, f64::max);
        if history.has_worked && lasted > 0.0 && members.iter().all(|it| it.wait() < CURRENT && !it.is_stalled) {
            let speed = |it: &MemberSpeed| {
                it.throughput.whole.map_or(it.throughput.handled / lasted, |whole| whole.least_speed)
            };
            history.kept_up = (members.iter().map(speed).sum(), lasted);
        }
    }

    /// It has kept up for a while, is as fast as the earlier revision, or did keep up until something slowed it down.
    pub fn is_fast_enough(&self, members: &[MemberSpeed], history: &PodHistory) -> bool {
        let does_well = |member: &MemberSpeed| {
            let Throughput { last_commit, recent, whole, .. } = member.throughput;
            let enough = whole.map(|it| it.arrivals.min(self.analysis.records_per_second.unwrap_or(f64::INFINITY)));
            let is_fast = recent.zip(enough).is_some_and(|(recent, enough)| recent.least_speed >= enough);
            match last_commit.zip(history.joined) {
                Some(((at, wait), joined)) => {
                    at - seconds(joined) >= KEPT_UP.as_secs_f64() && !member.is_stalled && (wait < CURRENT || is_fast)
                }
                None => !member.has_work,
            }
        };
        // While old pods run, they tell whether a slowdown that came so soon is everyone's.
        let (earlier_speed, lasted) = history.kept_up;
        let has_shown_speed = lasted >= KEPT_UP.as_secs_f64() / 2.0 || !self.seats.any_is_outdated();
        let speed: Option<f64> = members.iter().map(MemberSpeed::speed).sum();
        let has_slowed = has_shown_speed && speed.is_some_and(|speed| speed < FAR_LOWER * earlier_speed);
        !has_crashed_recently(self.seats, self.pod)
            && members.iter().any(|member| member.throughput.handled >= FEW_RECORDS)
            && (has_slowed || members.iter().all(does_well))
    }

    pub fn is_too_slow(&self, member: &MemberSpeed, peers: &Peers, history: &PodHistory) -> Option<Finding> {
        let (recent, whole, before) =
            (member.throughput.recent?, member.throughput.whole?, self.analysis.records_per_second?);
        let has_warmed_up = recent.from >= seconds(history.joined?) + WARM_UP.as_secs_f64();
        let is_sure = has_warmed_up && recent.span >= Throughput::RECENT && member.wait() >= BEHIND;
        let speed = if is_sure { recent.most_speed } else { recent.speed };
        let is_slower = speed < before * if peers.may_be_as_slow(speed) { FAR_LOWER } else { LOWER };
        let names = || member.throughput.partitions.iter().map(|index| self.partitions.timelines.name(*index));
        if !member.falls_behind() || !is_slower || !peers.are_faster_than(speed) {
            return None;
        }
        if names().any(|name| self.analysis.lagging.contains(&name)) {
            return None;
        }
        let mut what = format!("falls behind on {}", some_of(names()));
        // A doubt is quoted in a condition, which must not change with each snapshot.
        if is_sure {
            let (speed, arrivals, wait) = (rounded(recent.speed), rounded(whole.arrivals), member.wait());
            what += &format!(": it handles {speed} records a second of {arrivals}, and they wait {wait:.0} s");
            what += &format!(". The earlier revision handled {before}");
        }
        Some(self.finding(history, Failure::TooSlow, is_sure, what))
    }
}
