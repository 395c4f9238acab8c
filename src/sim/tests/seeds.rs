//! The real planner, on seed after seed.

use std::{
    collections::BTreeMap,
    ops::Range,
    panic::catch_unwind,
    sync::atomic::{AtomicU64, Ordering},
    thread,
};

use crate::{
    plan::plan,
    sim::{
        run::{run, run_as},
        trace::recording,
        variant::Variant,
    },
};

const QUICK: Range<u64> = 0..300;
/// Of each kind.
const FAILURES_SHOWN: usize = 8;

fn failure(seed: u64, fingerprint: &AtomicU64) -> Option<String> {
    match catch_unwind(|| run(seed, plan)) {
        Ok(outcome) => {
            outcome.map(|own| fingerprint.fetch_add(own, Ordering::Relaxed)).err().map(|failed| failed.to_string())
        }
        Err(_) => Some("a panic".into()),
    }
}

fn all_pass(seeds: Range<u64>) {
    let (next, fingerprint) = (AtomicU64::new(seeds.start), AtomicU64::new(0));
    let work = || {
        let mine = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed)).take_while(|seed| *seed < seeds.end);
        mine.filter_map(|seed| Some((seed, failure(seed, &fingerprint)?))).collect::<Vec<_>>()
    };
    let mut failures: Vec<_> = thread::scope(|scope| {
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let workers: Vec<_> = (0..cores).map(|_| scope.spawn(work)).collect();
        workers.into_iter().flat_map(|worker| worker.join().unwrap()).collect()
    });
    failures.sort();
    let mut kinds = BTreeMap::<String, Vec<_>>::new();
    for (seed, failure) in &failures {
        let words = failure.split(' ').filter(|word| word.chars().all(char::is_alphabetic));
        kinds.entry(words.collect()).or_default().push((seed, failure));
    }
    for alike in kinds.values() {
        let seeds: Vec<_> = alike.iter().take(FAILURES_SHOWN).map(|(seed, _)| seed).collect();
        println!("{} like seeds {seeds:?}: {}", alike.len(), alike[0].1);
    }
    if let Some((first, _)) = failures.first() {
        panic!("{} of the seeds {seeds:?} failed. To replay one with a trace: make sim SEEDS={first}", failures.len());
    }
    println!("the seeds {seeds:?} passed, and their actions have the fingerprint {:016x}", fingerprint.into_inner());
}

#[test]
fn the_invariants_hold_and_the_group_converges() {
    all_pass(QUICK);
}

/// Each once found a fault of its own. They tell other stories once the script changes.
#[test]
fn the_seeds_that_found_rare_faults_pass() {
    for seed in [
        70325, 76712, 136894, 153680, 156309, 169221, 175272, 179889, 250372, 267714, 276247, 308513, 364057, 562945,
        604155, 686491, 693679, 710694, 785858, 990410, 1066915, 1115957, 1180586,
    ] {
        assert_eq!(run_as(Variant::default(), seed, plan).err().map(|failed| failed.to_string()), None, "{seed}");
    }
    for seed in [1431811, 1433786, 1436903, 1438014, 1439293] {
        assert_eq!(run(seed, plan).err().map(|failed| failed.to_string()), None, "{seed}");
    }
}

#[test]
fn a_seed_replays_exactly() {
    let story = |seed| recording(|| run(seed, plan)).1;
    assert_eq!(story(1), story(1));
    assert_ne!(story(1), story(2));
}

/// `SEEDS` is a range such as `0..100000`, or one seed to replay with a trace.
#[test]
#[ignore = "takes minutes: make sim"]
fn chosen_seeds() {
    let seeds = std::env::var("SEEDS").expect("SEEDS is set");
    let number = |text: &str| text.parse().expect("SEEDS is a number, or a range such as 0..1000");
    if let Some((start, end)) = seeds.split_once("..") {
        assert!(number(start) < number(end), "SEEDS is an empty range");
        return all_pass(number(start)..number(end));
    }
    let (failure, story) = recording(|| failure(number(&seeds), &AtomicU64::new(0)));
    println!("{story}");
    assert_eq!(failure, None);
}
