//! The real planner, on seed after seed.

use std::{collections::BTreeMap, ops::Range, panic::catch_unwind};

use crate::plan::plan;
use crate::sim::world::run;
use crate::sim::{seeds, trace::recording};

const QUICK: Range<u64> = 0..300;
/// Of each kind.
const FAILURES_SHOWN: usize = 8;

/// The run's fingerprint, or why it failed.
fn outcome(seed: u64) -> Result<u64, String> {
    catch_unwind(|| run(seed, plan)).map_err(|_| "a panic")?.map_err(|failed| failed.to_string())
}

fn all_pass(seeds: Range<u64>) {
    let outcomes = seeds::play_all(seeds.clone(), outcome);
    let fingerprint = outcomes.iter().flat_map(|(_, outcome)| outcome).fold(0_u64, |sum, own| sum.wrapping_add(*own));
    let failures: Vec<_> = outcomes.into_iter().filter_map(|(seed, outcome)| Some((seed, outcome.err()?))).collect();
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
    println!("the seeds {seeds:?} passed, and their actions have the fingerprint {fingerprint:016x}");
}

#[test]
fn the_guarantees_hold_and_the_group_converges() {
    all_pass(QUICK);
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
    let seeds = seeds::chosen();
    if seeds.end > seeds.start + 1 {
        return all_pass(seeds);
    }
    let (outcome, story) = recording(|| outcome(seeds.start));
    println!("{story}");
    assert_eq!(outcome.err(), None);
}
