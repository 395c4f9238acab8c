//! Evenkeel, KEDA and the cheapest schedule on the same loads.

use serde::Serialize;
use serde_json::json;

use super::{
    cheapest,
    group::{Group, Scaler},
    keda::{Keda, SYNC_PERIOD},
    work::{App, SHAPES, Shape, Work},
};
use crate::sim::seeds;

const WINDOWS: [usize; 6] = [30, 60, 120, 300, 600, 1800];

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Score {
    pub pod_seconds: usize,
    pub on_time: f64,
    pub resizes: usize,
    pub rebalances: u32,
}

/// Scores groups on one load.
pub struct Judge<'a> {
    work: &'a Work,
    counted: Vec<bool>,
    /// Nothing counts before this second.
    from: usize,
}

impl<'a> Judge<'a> {
    /// It leaves out the records that follow a jump too closely, and those that are late with a pod for each partition.
    pub fn fair(work: &'a Work) -> Self {
        let app = &work.app;
        let reaction = app.commit_interval + app.start_up + app.rebalance();
        let at_the_ceiling = Group::new(work, work.first_pods).play_with(&mut { app.partitions });
        let after_jump = |at: usize| work.jumps.iter().any(|jump| (*jump..jump + reaction).contains(&at));
        Self {
            work,
            from: 0,
            counted: at_the_ceiling.late.iter().enumerate().map(|(at, late)| *late == 0.0 && !after_jump(at)).collect(),
        }
    }

    pub fn strict(work: &'a Work) -> Self {
        Self { work, counted: vec![true; work.seconds.len()], from: 0 }
    }

    pub fn after(self, from: usize) -> Self {
        Self { from, ..self }
    }

    pub fn score(&self, group: &Group) -> Score {
        let counted = |until: usize| (self.from..until).filter(|at| self.counted.get(*at) == Some(&true));
        let total = |at: usize| self.work.ends[at].iter().sum::<i64>();
        let arrived: i64 =
            counted(self.work.seconds.len() - self.work.app.target).map(|at| total(at + 1) - total(at)).sum();
        let sizes = &group.sizes[self.from..];
        Score {
            pod_seconds: sizes.iter().sum(),
            on_time: 1.0 - counted(group.late.len()).map(|at| group.late[at]).sum::<f64>() / arrived.max(1) as f64,
            resizes: sizes.windows(2).filter(|pair| pair[0] != pair[1]).count(),
            rebalances: group.world.kafka.rebalances - group.rebalances[self.from],
        }
    }

    pub fn play(&self, scaler: &mut impl Scaler) -> Score {
        self.score(&Group::new(self.work, self.work.first_pods).play_with(scaler))
    }

    /// KEDA's cheapest setting that is as punctual as that, or else its most punctual.
    pub fn best_keda(&self, on_time: f64) -> (Keda, Score) {
        let thresholds =
            (-6..=14).rev().map(|step| (self.work.app.capacity * 2_f64.powf(f64::from(step) / 2.0)) as i64);
        let settings = thresholds.flat_map(|threshold| WINDOWS.map(|window| Keda::new(threshold.max(1), window)));
        let rank = |score: &Score| ((on_time - score.on_time).max(0.0), score.pod_seconds);
        let mut best: Option<(Keda, Score)> = None;
        'settings: for keda in settings.chain([Keda::default()]) {
            let (mut group, mut scaler) = (Group::new(self.work, self.work.first_pods), keda.clone());
            group.run_with(&mut scaler, self.from);
            while group.now < self.work.seconds.len() {
                group.run_with(&mut scaler, 200);
                // A score only gets worse as the run goes on.
                if best.as_ref().is_some_and(|(_, best)| rank(&self.score(&group)) >= rank(best)) {
                    continue 'settings;
                }
            }
            best = Some((keda, self.score(&group)));
        }
        best.unwrap()
    }
}

fn compare(shape: Shape, seed: u64) -> serde_json::Value {
    let work = Work::draw(shape, seed);
    let (judge, group) = (Judge::fair(&work), Group::with_target(&work, work.first_pods).play());
    let evenkeel = judge.score(&group);
    let (keda, best) = judge.best_keda(evenkeel.on_time);
    let rival = Group::new(&work, work.first_pods).play_with(&mut keda.clone());
    let every_ten = |series: &mut dyn Iterator<Item = f64>| series.step_by(10).map(f64::round).collect::<Vec<_>>();
    let trace = |group: &Group| {
        let pods = every_ten(&mut group.sizes.iter().map(|pods| *pods as f64));
        json!({"pods": pods, "lag": every_ten(&mut group.lags.iter().copied())})
    };
    let load = every_ten(&mut work.seconds.iter().map(|second| second.rate * work.app.partitions as f64 + second.hot));
    json!({
        "shape": shape, "seed": seed, "app": work.app, "first_pods": work.first_pods, "cheapest": cheapest::pod_seconds(&work),
        "evenkeel": evenkeel, "with_relays": judge.score(&Group::with_relays(&work, work.first_pods).play()), "keda_best": best, "keda_default": judge.play(&mut Keda::default()),
        "keda_setting": [keda.threshold, keda.window], "events": group.resizes(),
        "trace": {"load": load, "evenkeel": trace(&group), "keda_best": trace(&rival)},
    })
}

/// Writes a line of JSON to the file `RESULTS` for each shape and each of the `SEEDS`, a range such as `0..10`.
#[test]
#[ignore = "a benchmark: make bench-scaling"]
fn write_results() {
    let (file, seeds, shapes) =
        (std::env::var("RESULTS").expect("RESULTS is set"), seeds::chosen(), SHAPES.len() as u64);
    let line = |load: u64| format!("{}\n", compare(SHAPES[(load % shapes) as usize], load / shapes));
    let lines = seeds::play_all(seeds.start * shapes..seeds.end * shapes, line);
    std::fs::write(file, lines.into_iter().map(|(_, line)| line).collect::<String>()).unwrap();
}

pub fn step_load() -> Work {
    Work::stages(App::LAB, &[0], &[(120, 72.0), (420, 312.0), (480, 72.0)])
}

/// The figures are those of KEDA 2.20 under a real HPA, once each, on the same load.
#[test]
fn the_model_of_keda_costs_what_the_real_one_did() {
    let work = step_load();
    let measured =
        [(10, 300, 22_500), (120, 300, 9265), (250, 300, 9859), (120, 60, 7651), (180, 60, 7522), (250, 60, 8243)];
    let share_of_real = |(threshold, window, real): (i64, usize, u32)| {
        // KEDA oscillates, and a run's cost turns on when it happens to look.
        let run = |phase| {
            let mut keda = Keda::new(threshold, window);
            keda.phase = phase;
            Judge::strict(&work).play(&mut keda).pod_seconds
        };
        let mean = (0..SYNC_PERIOD).map(run).sum::<usize>() / SYNC_PERIOD;
        println!("lagThreshold {threshold}, window {window}: {real} measured, {mean} modelled");
        mean as f64 / f64::from(real)
    };
    let shares = measured.map(share_of_real);
    assert!(shares.iter().all(|share| (share - 1.0).abs() < 0.25), "{shares:?}");
}

#[test]
fn the_cheapest_schedule_lies_between_the_bare_work_and_a_steady_size_for_each_stage() {
    let work = step_load();
    let bare = work.seconds.iter().map(|second| 24.0 * second.rate / second.capacity).sum::<f64>();
    let cheapest = cheapest::pod_seconds(&work);
    assert!(bare - 30.0 < cheapest && cheapest < 4560.0, "{cheapest}");
}
