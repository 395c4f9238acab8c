//! A group, its next version, and what else happens around the rollout. Times are in seconds from the edit.

use std::ops::Range;

use crate::api::Handover;
use crate::sim::chance::Chance;
use crate::sim::kafka::{Flavour, Mishap};
use crate::sim::time::Seconds;

/// What is wrong with the new version. Its times count from a process's first record.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Flaw {
    /// If it blocks, its poll loop hangs. Otherwise only its worker does, and it still takes part in rebalances.
    Hangs {
        after: Seconds,
        blocks: bool,
    },
    /// It handles this share of what arrives for a pod.
    TooSlow(f64),
    /// Every process crashes after this time, also those that the kubelet restarts.
    Crashes(Seconds),
    /// A pod's first process crashes after this time, and each later one on its first record.
    CrashLoops(Seconds),
    MissingImage,
}

/// None of these is the new version's fault.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Trouble {
    None,
    /// Each process has this share of its speed in its first minute.
    SlowMinute(f64),
    /// The load is multiplied by this.
    Surge(f64),
    /// One partition gets this many times what a pod can handle.
    HotPartition(f64),
    /// A record that no version gets past. With no mishap, its reader still reads its other partitions.
    Poison(Option<Mishap>),
    /// Every pod has this share of its speed.
    SlowDatabase(f64),
    Outage,
}

#[derive(Clone, Debug)]
pub struct Setting {
    /// The row of the benchmark that it counts in.
    pub kind: &'static str,
    pub pods: usize,
    pub partitions: usize,
    pub flavour: Flavour,
    pub handover: Handover,
    pub relay: bool,
    pub recreate: bool,
    /// Records a second on each partition, and for each pod at most.
    pub rate: f64,
    pub capacity: f64,
    /// The longest that a process takes to start. The shortest is a third of it.
    pub start_up: Seconds,
    pub commit_interval: Seconds,
    /// If set, the app commits a partition each time that it has read so many records, and not by the clock.
    pub commit_size: Option<i64>,
    pub commits_on_revoke: bool,
    pub commits_in_background: bool,
    pub lag_target: Option<u32>,
    /// The group may scale to zero. No record arrives from well before the edit until this time.
    pub sleeps_until: Option<Seconds>,
    pub flaw: Option<Flaw>,
    /// The first pod of the new version does not show the flaw.
    pub spares_canary: bool,
    pub trouble: Trouble,
    pub trouble_lasts: Range<Seconds>,
    pub troubled_partition: usize,
    pub leader_changes: Option<Seconds>,
}

impl Setting {
    /// That of the lab's benchmark.
    pub const LAB: Self = Self {
        kind: "",
        pods: 8,
        partitions: 24,
        flavour: Flavour::Cooperative,
        handover: Handover::Warm,
        relay: false,
        recreate: false,
        rate: 5.0,
        capacity: 49.0,
        start_up: 15.0,
        commit_interval: 5.0,
        commit_size: None,
        commits_on_revoke: true,
        commits_in_background: false,
        lag_target: None,
        sleeps_until: None,
        flaw: None,
        spares_canary: false,
        trouble: Trouble::None,
        trouble_lasts: 0.0..0.0,
        troubled_partition: 0,
        leader_changes: None,
    };

    pub fn draw(seed: u64, is_bad: bool) -> Self {
        let chance = &mut Chance::new(2 * seed + u64::from(is_bad));
        let pods = chance.magnitude(1.5, 25.0) as usize;
        let partitions = (pods as f64 * chance.between(1.0, 5.0)) as usize;
        let (rate, begins) = (chance.magnitude(1.0, 300.0), chance.between(-60.0, 150.0));
        let handover = chance.pick(&[Handover::Warm, Handover::Warm, Handover::Cold, Handover::Surge]);
        let group = Self {
            pods,
            partitions,
            flavour: chance.pick(&[Flavour::Eager, Flavour::Cooperative, Flavour::Kip848]),
            handover,
            relay: handover == Handover::Warm && chance.percent(50),
            rate,
            capacity: rate * partitions.div_ceil(pods) as f64 / chance.between(0.2, 0.85),
            start_up: chance.magnitude(3.0, 30.0),
            commit_interval: chance.pick(&[1.0, 5.0, 5.0, 5.0, 10.0]),
            commits_in_background: chance.percent(50),
            lag_target: chance.pick(&[None, Some(15)]),
            trouble_lasts: begins..begins + chance.between(30.0, 300.0),
            troubled_partition: chance.within(0..=partitions as i64 - 1) as usize,
            leader_changes: chance.percent(20).then(|| chance.between(0.0, 90.0)),
            ..Self::LAB
        };
        if is_bad { group.with_bad_version(chance) } else { group.with_good_version(chance) }
    }

    fn with_bad_version(self, chance: &mut Chance) -> Self {
        let (blocks, late) = (chance.percent(60), chance.between(10.0, 300.0));
        let (hangs, hangs_late) = (Flaw::Hangs { after: 0.0, blocks }, Flaw::Hangs { after: late, blocks });
        let crashes = Flaw::Crashes(chance.between(0.0, 10.0));
        let crashes_late = chance.pick(&[Flaw::Crashes(late), Flaw::CrashLoops(late)]);
        let breaks = chance.pick(&[hangs, hangs_late, crashes, crashes_late]);
        let group = Self { spares_canary: self.pods > 1 && chance.percent(20), ..self };
        let with = |kind, flaw| Self { kind, flaw: Some(flaw), ..group.clone() };
        match chance.within(0..=11) {
            0 => with("hangs at once", hangs),
            1 | 2 => with("hangs within 5 minutes", hangs_late),
            3 => with("crashes at once", crashes),
            4 | 5 => with("crashes within 5 minutes", crashes_late),
            6 => with("too slow", Flaw::TooSlow(chance.between(0.1, 0.85))),
            7 => Self { rate: 1.0 / chance.magnitude(10.0, 300.0), ..with("on a quiet group", breaks) },
            8 => {
                let flaw = chance.pick(&[breaks, breaks, breaks, Flaw::MissingImage]);
                // A group that wakes with one pod has no other pod on which the flaw could show.
                Self { spares_canary: false, ..with("on a sleeping group", flaw).asleep(chance) }
            }
            9 => Self { recreate: true, ..with("under Recreate", breaks) },
            10 => Self { recreate: true, ..with("no image, under Recreate", Flaw::MissingImage) },
            _ => with("no image", Flaw::MissingImage),
        }
    }

    fn with_good_version(self, chance: &mut Chance) -> Self {
        let with = |kind, trouble| Self { kind, trouble, ..self.clone() };
        let poisoned = |kind, mishap, chance: &mut Chance| Self {
            trouble_lasts: chance.between(-60.0, 420.0)..Seconds::INFINITY,
            ..with(kind, Trouble::Poison(mishap))
        };
        // Nobody gives a sink a lag target that is shorter than the time between its commits.
        let sink = Self {
            lag_target: self.lag_target.map(|_| 900),
            commits_on_revoke: chance.percent(50),
            commits_in_background: false,
            ..self.clone()
        };
        match chance.within(0..=14) {
            0 => with("slow first minute", Trouble::SlowMinute(chance.between(0.05, 0.5))),
            1 => with("surge in load", Trouble::Surge(chance.between(2.0, 6.0))),
            2 => with("hot partition", Trouble::HotPartition(chance.between(0.8, 3.0))),
            3 => with("slow database", Trouble::SlowDatabase(chance.between(0.0, 0.5))),
            4 => with("Kafka outage", Trouble::Outage),
            5 => Self { kind: "quiet group", rate: chance.magnitude(0.001, 0.1), ..self },
            6 => Self { kind: "sleeping group", ..self }.asleep(chance),
            7 => Self { kind: "under Recreate", recreate: true, ..self },
            8 => poisoned("poison record, retried", None, chance),
            9 => poisoned("poison record, hangs", Some(chance.pick(&[Mishap::Stalls, Mishap::Blocks])), chance),
            10 => poisoned("poison record, crashes", Some(Mishap::Crashes), chance),
            11 | 12 => {
                Self { kind: "commits every 1 to 5 minutes", commit_interval: chance.between(60.0, 300.0), ..sink }
            }
            13 => Self {
                kind: "commits by size, busy and then a trickle",
                commit_size: Some((self.rate * chance.magnitude(3.0, 60.0)) as i64),
                trouble: Trouble::Surge(1.0 / chance.magnitude(10.0, 300.0)),
                trouble_lasts: chance.between(-300.0, 300.0)..Seconds::INFINITY,
                ..sink
            },
            _ => {
                let rate = chance.magnitude(0.1, 5.0).min(self.rate);
                let commit_size = Some((rate * chance.magnitude(120.0, 1800.0)) as i64);
                Self { kind: "commits by size, a trickle all along", rate, commit_size, ..sink }
            }
        }
    }

    fn asleep(self, chance: &mut Chance) -> Self {
        Self { sleeps_until: Some(chance.between(30.0, 900.0)), lag_target: Some(15), ..self }
    }

    pub fn trouble_at(&self, now: Seconds) -> Trouble {
        if self.trouble_lasts.contains(&now) { self.trouble } else { Trouble::None }
    }
}
