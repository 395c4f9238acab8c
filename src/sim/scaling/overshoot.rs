//! How far one step in load takes a group past the size that it needs.

use super::{
    bench::Judge,
    group::Group,
    work::{Shape, Work},
};
use crate::sim::{chance::Chance, seeds};

const BEFORE: usize = 900;
const AFTER: usize = 600;
/// For the offsets to show the new rate.
const NOTICED_AFTER: usize = 10;

/// The useful counts by which the largest size passes the need. `None` if even one above the need, asked for as soon as
/// the step could be noticed, leaves records late.
fn excess(seed: u64) -> Option<usize> {
    let (app, chance) = (Work::draw(Shape::Steps, seed).app, &mut Chance::new(seed));
    // Of one member's capacity, on each partition.
    let high = chance.magnitude(0.05, 0.45);
    let low = high / chance.between(1.5, 6.0);
    let rate = |level: f64| level * app.capacity * app.partitions as f64;
    let work = Work::stages(app, &[0], &[(BEFORE, rate(low)), (AFTER, rate(high))]);
    let mut useful: Vec<_> = (1..=app.partitions).collect();
    useful.dedup_by_key(|pods| app.partitions.div_ceil(*pods));
    let need =
        |level: f64| useful.iter().position(|pods| app.partitions.div_ceil(*pods) as f64 * level <= 0.95).unwrap();

    let mut ideal = Group::new(&work, useful[need(low)]);
    ideal.run(BEFORE + NOTICED_AFTER);
    ideal.set_replicas(useful[(need(high) + 1).min(useful.len() - 1)]);
    (Judge::strict(&work).score(&ideal.play()).on_time == 1.0).then(|| {
        let group = Group::with_target(&work, 1).play();
        let largest = *group.sizes[BEFORE..].iter().max().unwrap();
        let excess = useful.iter().filter(|pods| **pods < largest).count().saturating_sub(need(high));
        if excess > 1 {
            println!("seed {seed} needs {} pods, of {app:?}", useful[need(high)]);
            group.resizes().iter().filter(|(at, _)| *at >= BEFORE).for_each(|(at, event)| println!("{at:>6} {event}"));
        }
        excess
    })
}

#[test]
fn a_step_takes_at_most_one_useful_count_too_many() {
    let excesses: Vec<_> = (5..10).filter_map(excess).collect();
    assert!(excesses.len() >= 3 && excesses.iter().all(|excess| *excess <= 1), "{excesses:?}");
}

/// For the `SEEDS`, a range such as `0..10`.
#[test]
#[ignore = "a benchmark: make bench-scaling"]
fn print_overshoot() {
    let played = seeds::play_all(seeds::chosen(), excess);
    let steps: Vec<_> = played.into_iter().filter_map(|(seed, excess)| Some((seed, excess?))).collect();
    let over: Vec<_> = steps.iter().filter(|(_, excess)| *excess > 1).collect();
    println!("{} of {} steps went more than one useful count past the need: {over:?}", over.len(), steps.len());
}
