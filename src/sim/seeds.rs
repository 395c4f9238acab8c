//! Playing many seeds, on every core.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;

/// The variable `SEEDS`, which holds a range such as `0..10`, or one seed.
pub fn chosen() -> Range<u64> {
    let seeds = std::env::var("SEEDS").expect("SEEDS is set");
    let number = |text: &str| text.parse::<u64>().expect("SEEDS is a number, or a range such as 0..1000");
    let range = match seeds.split_once("..") {
        Some((start, end)) => number(start)..number(end),
        None => number(&seeds)..number(&seeds) + 1,
    };
    assert!(!range.is_empty(), "SEEDS is an empty range");
    range
}

/// The results are in the order of the seeds.
pub fn play_all<T: Send>(seeds: Range<u64>, play: impl Fn(u64) -> T + Sync) -> Vec<(u64, T)> {
    let next = AtomicU64::new(seeds.start);
    let work = || {
        let mine = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed)).take_while(|seed| *seed < seeds.end);
        mine.map(|seed| (seed, play(seed))).collect::<Vec<_>>()
    };
    let mut results: Vec<_> = thread::scope(|scope| {
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let workers: Vec<_> = (0..cores).map(|_| scope.spawn(work)).collect();
        workers.into_iter().flat_map(|worker| worker.join().unwrap()).collect()
    });
    results.sort_by_key(|(seed, _)| *seed);
    results
}
