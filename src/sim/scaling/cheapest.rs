//! The cheapest schedule that knows the future, by dynamic programming over the busiest member's queue.
//!
//! It has the advantages of a load with no noise, a free choice of its first size, and records read in order.

use super::work::Work;
use crate::sim::kafka::Flavour;

const SLOT: usize = 10;
/// For each size, the cheapest way is kept for each of so many depths of queue.
const DEPTHS: usize = 12;

#[derive(Clone, Copy)]
struct Way {
    pod_seconds: f64,
    /// Records on each partition.
    queue: f64,
}

pub fn pod_seconds(work: &Work) -> f64 {
    let app = &work.app;
    let mut sizes: Vec<_> = (1..=app.partitions).collect();
    sizes.dedup_by_key(|pods| app.partitions.div_ceil(*pods));
    let backlog = work.ends[0][0] as f64;
    let mut ways: Vec<_> = sizes.iter().map(|pods| (*pods, Way { pod_seconds: 0.0, queue: backlog })).collect();
    let mut unavoidable = backlog;
    for slot in work.seconds.chunks(SLOT) {
        let drained = |queue: f64, share: f64| {
            slot.iter()
                .fold(queue, |queue, second| (queue + second.rate - (second.capacity - second.hot) / share).max(0.0))
        };
        unavoidable = drained(unavoidable, 1.0);
        // Under the other protocols, the partitions that stay are read meanwhile.
        let pause = if app.flavour == Flavour::Eager { app.rebalance() as f64 * slot[0].rate } else { 0.0 };
        let mut next = Vec::new();
        for &pods in &sizes {
            let share = app.partitions.div_ceil(pods) as f64;
            let in_time = app.target as f64 * slot[0].capacity / share;
            let mut best = [None::<Way>; DEPTHS + 1];
            for (from, way) in &ways {
                let queue = drained(way.queue + if *from == pods { 0.0 } else { pause }, share);
                let pod_seconds =
                    way.pod_seconds + (pods * slot.len() + pods.saturating_sub(*from) * app.start_up) as f64;
                let kept = &mut best[((queue / in_time * DEPTHS as f64) as usize).min(DEPTHS)];
                if queue <= in_time.max(unavoidable) && kept.is_none_or(|kept| pod_seconds < kept.pod_seconds) {
                    *kept = Some(Way { pod_seconds, queue });
                }
            }
            next.extend(best.into_iter().flatten().map(|way| (pods, way)));
        }
        ways = next;
    }
    ways.iter().map(|(_, way)| way.pod_seconds).reduce(f64::min).unwrap()
}
