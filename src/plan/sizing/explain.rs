//! The messages and conditions that explain the autoscaler's choice.

use super::autoscaler::{Autoscaler, SizeReason};
use super::metrics::{Metrics, wait};
use super::{capacity::rounded, demand::Demand};
use crate::api::{Basis, Learned, Problem};
use crate::plan::model::{Condition, Note, Reason, count, some_of};

/// One sentence with the numbers behind a size. `is_late` says that records wait longer than the target.
pub fn reason(autoscaler: &Autoscaler, metrics: &Metrics, pods: u32, why: SizeReason, is_late: bool) -> String {
    let rate = rounded(metrics.flow.partitions.iter().map(|work| work.rate).sum());
    let Some(capacity) = autoscaler.learned.capacity else {
        return format!("{rate} records a second arrive, and no member has yet been seen to handle any");
    };
    let handles = match autoscaler.learned.basis {
        Some(Basis::Measured) => "handles",
        Some(Basis::Inherited) => "of an earlier revision handled",
        _ => "handles at least",
    };
    let size = count(pods, "pod");
    let consequence = match why {
        SizeReason::NoGain => format!("more than {size} brought no more throughput"),
        SizeReason::Trial => format!("trying {size}, in case a member can handle more"),
        SizeReason::TooFew => {
            format!("{} fell behind", count(autoscaler.learned.too_few.map_or(0, |few| few.pods), "pod"))
        }
        // While records are late, it is the backlog that keeps the pods, however few records arrive.
        SizeReason::Delay if !is_late => {
            format!(
                "the load needs fewer than {size}, and the scale-down delay is {} s",
                autoscaler.scale_down_delay(metrics)
            )
        }
        SizeReason::Backlog | SizeReason::Delay => {
            let backlog: f64 = metrics.flow.partitions.iter().map(|work| work.backlog).sum();
            let growing = if pods > metrics.current { ", more may arrive before new pods start," } else { "" };
            format!("{backlog:.0} records are waiting{growing} and the target is {} s", metrics.target)
        }
        SizeReason::Load | SizeReason::Unmeasured => describe_load(&autoscaler.learned, metrics, capacity, pods),
    };
    let slower = autoscaler
        .learned
        .slowdown()
        .map(|share| format!(" ({share:.2} of an earlier revision's)"))
        .unwrap_or_default();
    format!("{rate} records a second arrive and a member {handles} {capacity}{slower}; {consequence}")
}

/// What the busiest member has to do with so many pods.
fn describe_load(learned: &Learned, metrics: &Metrics, capacity: f64, pods: u32) -> String {
    let demand = Demand::ahead(metrics.flow, metrics.counts, capacity, metrics.target, 0.0, 0.0);
    if metrics.counts.is_packed() {
        let busy = match learned.basis {
            Some(Basis::Measured) => {
                format!(", and the busiest works {:.0}% of the time", demand.utilisation(pods) * 100.0)
            }
            _ => String::new(),
        };
        return format!("placed by their load, the partitions fit on {}{busy}", count(pods, "pod"));
    }
    let uneven = if demand.is_skewed(pods) { "the partitions are uneven, so " } else { "" };
    let others = match metrics.counts.others {
        0 => String::new(),
        others => format!(" and {} elsewhere", count(others, "member")),
    };
    let share = if metrics.counts.is_share_group() {
        "each member gets an equal share".into()
    } else {
        format!("the busiest has {}", count(metrics.counts.share(pods), "partition"))
    };
    // Only a measured capacity tells how busy a member is, and the figure leaves out the hot partitions.
    let utilisation = demand.utilisation(pods);
    let busy = if learned.basis != Some(Basis::Measured) || !demand.hot.is_empty() {
        String::new()
    } else if utilisation > 1.0 {
        " and may get more records than it can handle".into()
    } else {
        format!(" and works {:.0}% of the time", utilisation * 100.0)
    };
    format!("{uneven}with {}{others} {share}{busy}", count(pods, "pod"))
}

/// Whether any record waits longer than the target.
pub fn is_late(metrics: &Metrics, capacity: f64) -> bool {
    let unowned =
        metrics.flow.members.is_empty() && metrics.flow.partitions.iter().any(|work| work.age > metrics.target);
    unowned || metrics.flow.members.iter().any(|member| wait(member, capacity) > metrics.target)
}

pub fn slower(learned: &Learned) -> Option<Note> {
    let (share, now, before) = (learned.slowdown()?, learned.capacity?, learned.earlier_capacity?);
    let message = format!(
        "A member handles {now} records a second, {share:.2} of the {before} of an earlier revision. Sizing allows for that"
    );
    Some(Note { reason: Reason::RevisionSlower, message })
}

/// Whether records are read in time, and if not, why. The messages hold no figure that changes with each snapshot.
pub fn on_target(autoscaler: &Autoscaler, metrics: &Metrics, why: SizeReason) -> Condition {
    let names = |partitions: Vec<usize>| some_of(partitions.into_iter().map(|index| metrics.timelines.name(index)));
    let stuck = metrics.timelines.stuck();
    if !stuck.is_empty() {
        let cause = "The app has paused it, or fails on one record. More pods would not help";
        let message = format!("The commit of {} does not move, under a live owner. {cause}", names(stuck));
        return Condition::wrong("PartitionStuck", message);
    }
    let Some(capacity) = autoscaler.capacity() else {
        let idle = metrics.flow.partitions.iter().all(|work| work.backlog == 0.0);
        return if idle { Condition::Fine } else { Condition::Unknown };
    };
    if !is_late(metrics, capacity) {
        return Condition::Fine;
    }
    let late = format!("Records wait longer than {} s", metrics.target);
    let hot = Demand::ahead(metrics.flow, metrics.counts, capacity, metrics.target, 0.0, 0.0).hot;
    let (reason, cause) = if why == SizeReason::NoGain {
        let pods = count(autoscaler.learned.no_gain.map_or(metrics.current, |no_gain| no_gain.pods), "pod");
        let cause =
            format!(", and more than {pods} brought no more throughput. Look for what they share, such as a database");
        ("NoGainFromPods", cause)
    } else if !hot.is_empty() && 2 * hot.len() < metrics.flow.partitions.len() {
        ("PartitionSkew", format!(" on {}, which no single member can keep up with. Spread the keys", names(hot)))
    } else if metrics.current < metrics.counts.most() {
        ("CatchingUp", String::new())
    } else if metrics.counts.is_capped_by_user() {
        ("AtMaxReplicas", ". More pods would help: raise spec.scaling.maxReplicas".into())
    } else if metrics.counts.is_share_group() {
        (
            "AtGroupLimit",
            ", and the broker allows no more members. Raise its group.share.max.size, or speed up the app".into(),
        )
    } else {
        ("TooFewPartitions", ", and further pods would get no partition. Add partitions, or speed up the app".into())
    };
    Condition::wrong(reason, late + &cause)
}

pub fn target_too_fine(metrics: &Metrics) -> Option<Problem> {
    // Snapshots are 5 s apart, so an interval may seem that much longer.
    metrics.timelines.commit_interval().is_some_and(|interval| interval > metrics.target + 5.0).then(|| {
        let message = format!(
            "The members commit less often than every {} s, so their commits cannot show that \
             spec.scaling.targetLagSeconds is met, and a slowdown is seen late. Commit more often, or raise the target",
            metrics.target
        );
        Problem::new("TargetFinerThanCommits", message)
    })
}
