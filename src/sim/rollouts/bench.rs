//! The tally over many rollouts, and the comparison with a Deployment.

use std::collections::BTreeMap;

use serde_json::json;

use super::play::{Outcome, play, roll_deployment};
use super::setting::Setting;
use crate::sim::kafka::Flavour;
use crate::sim::time::Seconds;
use crate::sim::{seeds, trace};

const SEEDS_SHOWN: usize = 12;
const PROMPT_RECOVERY: Seconds = 120.0;

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// Evenkeel's median time and unread time, as shares of a Deployment's.
pub fn against_deployment(setting: &Setting, runs: u64) -> [f64; 2] {
    let ours: (Vec<_>, Vec<_>) = (0..runs).map(|seed| play(setting, json!({}), seed).done.unwrap()).unzip();
    let theirs: (Vec<_>, Vec<_>) = (0..runs).map(|seed| roll_deployment(setting, seed)).unzip();
    [median(ours.0) / median(theirs.0), median(ours.1) / median(theirs.1)]
}

/// What the tally needs of one rollout.
struct Run {
    seed: u64,
    kind: &'static str,
    /// A bad version was not rolled back, or a good one was aborted.
    is_misjudged: bool,
    /// With 5 s commits: from most new pods stalling until the stable revision read again. It may be infinite.
    recovery: Option<Seconds>,
    false_alarm: bool,
    missed_alarm: bool,
}

impl Run {
    fn of(seed: u64, setting: &Setting, outcome: &Outcome) -> Self {
        let stalled = if setting.commit_interval == 5.0 { outcome.stalled } else { None };
        Self {
            seed,
            kind: setting.kind,
            is_misjudged: if setting.flaw.is_some() { outcome.recovered.is_none() } else { outcome.aborted.is_some() },
            recovery: stalled.map(|stalled| outcome.recovered.unwrap_or(Seconds::INFINITY) - stalled),
            false_alarm: outcome.false_alarm,
            missed_alarm: outcome.missed_alarm,
        }
    }
}

/// How many of the runs are of that sort, and the first seeds of those.
fn share(runs: &[&Run], is_counted: impl Fn(&Run) -> bool) -> String {
    let seeds: Vec<_> = runs.iter().filter(|run| is_counted(run)).map(|run| run.seed).collect();
    let percent = 100.0 * seeds.len() as f64 / runs.len() as f64;
    format!("{} of {} ({percent:.1}%) {:?}", seeds.len(), runs.len(), &seeds[..seeds.len().min(SEEDS_SHOWN)])
}

fn print_row(name: &str, verdict: &str, runs: &[&Run]) {
    println!("{name}: {verdict} {}", share(runs, |run| run.is_misjudged));
    let timed: Vec<_> = runs.iter().copied().filter(|run| run.recovery.is_some()).collect();
    if !timed.is_empty() {
        let median = median(timed.iter().filter_map(|run| run.recovery).collect());
        let late = share(&timed, |run| run.recovery > Some(PROMPT_RECOVERY));
        println!("    from stall to recovery: median {median:.0} s, over 2 minutes {late}");
    }
    if runs.iter().any(|run| run.false_alarm) {
        println!("    PartitionsRead False with nothing stuck: {}", share(runs, |run| run.false_alarm));
    }
    if runs.iter().any(|run| run.missed_alarm) {
        println!("    PartitionsRead not False after 5 minutes unread: {}", share(runs, |run| run.missed_alarm));
    }
}

/// Plays a good and a bad version for each of the `SEEDS`. `KIND` keeps the rows whose names hold that text. A single
/// seed prints its stories, and with `TRACE` set, all that happened in the world.
#[test]
#[ignore = "a benchmark: make bench-rollback"]
fn print_tally() {
    let (seeds, only) = (seeds::chosen(), std::env::var("KIND").unwrap_or_default());
    let is_single = seeds.end == seeds.start + 1;
    for (is_bad, sort, verdict) in [(true, "bad", "missed"), (false, "good", "aborted")] {
        let runs = seeds::play_all(seeds.clone(), |seed| {
            let setting = Setting::draw(seed, is_bad);
            if !format!("{sort}: {}", setting.kind).contains(&only) {
                return None;
            }
            let play = || play(&setting, json!({}), seed);
            let is_traced = is_single && std::env::var("TRACE").is_ok();
            let (outcome, trace) = if is_traced { trace::recording(play) } else { (play(), String::new()) };
            if is_single {
                println!("{trace}{setting:?}\n{}", outcome.story());
            }
            Some(Run::of(seed, &setting, &outcome))
        });
        let runs: Vec<_> = runs.iter().filter_map(|(_, run)| run.as_ref()).collect();
        let mut kinds = BTreeMap::<_, Vec<_>>::new();
        runs.iter().for_each(|run| kinds.entry(run.kind).or_default().push(*run));
        kinds.iter().for_each(|(kind, runs)| print_row(&format!("{sort}: {kind}"), verdict, runs));
        if kinds.len() > 1 {
            print_row(&format!("ALL {sort} versions"), verdict, &runs);
        }
    }
    if is_single || !only.is_empty() {
        return;
    }
    for (pods, flavour) in [8, 100].into_iter().flat_map(|pods| [(pods, Flavour::Eager), (pods, Flavour::Cooperative)])
    {
        let [time, unread] = against_deployment(&Setting { pods, partitions: 3 * pods, flavour, ..Setting::LAB }, 3);
        println!("{pods} pods, {flavour:?}: time {time:.2} and unread {unread:.2} of a Deployment's");
    }
}
