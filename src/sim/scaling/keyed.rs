//! Loads whose keys are uneven, and the benchmark of placement on them.

use std::{f64::consts::TAU, path::Path};

use serde::Serialize;
use serde_json::{Value, json};

use super::{
    bench::Judge,
    group::Group,
    work::{App, Work},
};
use crate::sim::{chance::Chance, kafka::Flavour, seeds};

/// Every contender starts with the pods of an ideal packing, and gets this long to find its own size.
const WARM_UP: usize = 600;
const LENGTH: usize = WARM_UP + 3600;
/// Rates hold for this many seconds.
const STEP: usize = 10;
/// A partition that no member can keep up with is late under every autoscaler, so its rate is cut to this share.
const HOTTEST: f64 = 0.95;

#[derive(Clone, Copy, Debug, Serialize)]
enum Keys {
    Zipf,
    Azure,
    /// The first function has 63% of the load.
    AzureWithoutFirst,
    Tweets,
}

/// For each step, a weight for each partition.
type Weights = Vec<Vec<f64>>;

/// Now and then a key cools down and another takes its rank, while the whole load swings by a seventh.
fn zipf(partitions: usize, chance: &mut Chance) -> Weights {
    let (keys, exponent) = (chance.magnitude(200.0, 20_000.0) as usize, chance.between(0.7, 1.3));
    let (lifetime, fade) = (chance.between(1200.0, 3600.0), chance.between(60.0, 300.0));
    let (period, phase) = (chance.between(1800.0, 7200.0), chance.between(0.0, TAU));
    let mut steps = vec![vec![0.0; partitions]; LENGTH / STEP];
    for rank in 1..=keys {
        let mut any_partition = || chance.within(0..=partitions as i64 - 1) as usize;
        let (mut last, mut present) = (any_partition(), any_partition());
        let (weight, mut since) = ((rank as f64).powf(-exponent), f64::NEG_INFINITY);
        for (step, weights) in steps.iter_mut().enumerate() {
            let now = (step * STEP) as f64;
            if now - since > fade && chance.between(0.0, lifetime) < STEP as f64 {
                (last, present, since) = (present, chance.within(0..=partitions as i64 - 1) as usize, now);
            }
            let moved = ((now - since) / fade).min(1.0);
            weights[last] += weight * (1.0 - moved);
            weights[present] += weight * moved;
        }
    }
    for (step, weights) in steps.iter_mut().enumerate() {
        let level = 1.0 + (phase + TAU * (step * STEP) as f64 / period).sin() / 7.0;
        weights.iter_mut().for_each(|weight| *weight *= level);
    }
    steps
}

/// A stretch of a file whose rows are `seconds` apart and whose columns are keys, less the first `skipped` of them.
fn traced(file: &Path, seconds: usize, skipped: usize, partitions: usize, chance: &mut Chance) -> Weights {
    let text = std::fs::read_to_string(file).unwrap_or_else(|error| panic!("{}: {error}", file.display()));
    let rows: Vec<_> = text.lines().skip(1).collect();
    let first = chance.within(0..=(rows.len() - LENGTH.div_ceil(seconds)) as i64) as usize;
    let partition_of: Vec<_> = rows[0].split(',').map(|_| chance.within(0..=partitions as i64 - 1) as usize).collect();
    let step = |step: usize| {
        let mut weights = vec![0.0; partitions];
        for (count, partition) in rows[first + step * STEP / seconds].split(',').zip(&partition_of).skip(1 + skipped) {
            weights[*partition] += count.parse::<f64>().unwrap();
        }
        weights
    };
    (0..LENGTH / STEP).map(step).collect()
}

/// The pods that these shares of a member take, if each goes to the first pod with room, the largest first.
pub fn ideal_pods(shares: &[f64]) -> usize {
    let (mut falling, mut pods) = (shares.to_vec(), vec![0.0]);
    falling.sort_by(|one, other| other.total_cmp(one));
    for share in falling {
        match pods.iter_mut().find(|load| **load + share <= 1.0) {
            Some(load) => *load += share,
            None => pods.push(share),
        }
    }
    pods.len()
}

struct Keyed {
    work: Work,
    /// The share of a member that the hottest partition takes, as the median over time.
    fill: f64,
    /// The pod-seconds of an ideal packing, which knows every rate, leaves no room and moves partitions for free.
    ideal: usize,
}

fn draw(keys: Keys, seed: u64, traces: &Path) -> Keyed {
    let chance = &mut Chance::new(seed);
    let (app, fill) = (App::draw(12, &[Flavour::Eager, Flavour::Cooperative], chance), chance.between(0.3, 0.9));
    let (azure, tweets) = (traces.join("azure2019_500keys_1min.csv"), traces.join("nab_tweets_10keys_5min.csv"));
    let mut steps = match keys {
        Keys::Zipf => zipf(app.partitions, chance),
        Keys::Azure => traced(&azure, 60, 0, app.partitions, chance),
        Keys::AzureWithoutFirst => traced(&azure, 60, 1, app.partitions, chance),
        Keys::Tweets => traced(&tweets, 300, 0, app.partitions, chance),
    };
    let mut hottest: Vec<_> = steps.iter().map(|weights| weights.iter().copied().fold(0.0, f64::max)).collect();
    hottest.sort_by(f64::total_cmp);
    let scale = fill / hottest[hottest.len() / 2].max(f64::MIN_POSITIVE);
    steps.iter_mut().flatten().for_each(|weight| *weight = (*weight * scale).min(HOTTEST));
    let stages: Vec<_> =
        steps.iter().map(|shares| (STEP, shares.iter().map(|it| it * app.capacity).collect())).collect();
    Keyed {
        work: Work { first_pods: ideal_pods(&steps[0]), ..Work::keyed(app, &stages, chance) },
        fill,
        ideal: steps[WARM_UP / STEP..].iter().map(|shares| STEP * ideal_pods(shares)).sum(),
    }
}

fn compare(keys: Keys, seed: u64, traces: &Path) -> Value {
    let Keyed { work, fill, ideal } = draw(keys, seed, traces);
    let (judge, group) = (Judge::fair(&work).after(WARM_UP), Group::with_relays(&work, work.first_pods).play());
    let evenkeel = judge.score(&group);
    let (keda, best) = judge.best_keda(evenkeel.on_time);
    json!({
        "keys": keys, "seed": seed, "app": work.app, "fill": fill, "ideal": ideal,
        "evenkeel": evenkeel, "by_assignor": judge.score(&Group::with_target(&work, work.first_pods).play()),
        "keda_best": best, "keda_setting": [keda.threshold, keda.window],
    })
}

/// Writes a line of JSON to the file `RESULTS` for each of the `SEEDS`. If `TRACES` names the folder of the two traces,
/// half of the loads are from those.
#[test]
#[ignore = "a benchmark: make bench-scaling"]
fn write_keyed_loads() {
    use Keys::*;
    let (file, traces) =
        (std::env::var("RESULTS").expect("RESULTS is set"), std::env::var("TRACES").unwrap_or_default());
    let kinds = if traces.is_empty() { &[Zipf][..] } else { &[Zipf, Azure, Zipf, AzureWithoutFirst, Zipf, Tweets] };
    let line = |seed: u64| format!("{}\n", compare(kinds[seed as usize % kinds.len()], seed, traces.as_ref()));
    let lines = seeds::play_all(seeds::chosen(), line);
    std::fs::write(file, lines.into_iter().map(|(_, line)| line).collect::<String>()).unwrap();
}
