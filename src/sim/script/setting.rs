//! The group and the resource with which a run begins.

use serde_json::json;

use crate::api::{Handover, Mode, Spec};
use crate::group::names::{Assignor, Protocol};
use crate::sim::kafka::{Kafka, log::Log};
use crate::sim::{app::App, chance::Chance, cluster::Variant, cluster::resource::Resource, time::SECOND, trace::trace};

pub const MOST_PODS: i64 = 5;
/// Where partitions are placed, one of them has this many times the others' rate, and another takes over so often.
const HOT: i64 = 8;
const HOT_FOR_SECONDS: usize = 40;

pub fn setting(chance: &mut Chance, variant: Variant) -> (Kafka, Resource) {
    let (protocol, assignor) = chance.pick(&[
        (Protocol::Classic, Assignor::Range),
        (Protocol::Classic, Assignor::CooperativeSticky),
        (Protocol::Consumer, Assignor::Uniform),
    ]);
    let widths = [chance.pick(&[1, 3, 4, 6, 6, 12]), chance.pick(&[1, 2, 6])];
    let rate = chance.pick(&[0, 5, 5, 5, 5]);
    let mut app = App {
        handover: chance.pick(&[Handover::Warm, Handover::Warm, Handover::Cold, Handover::Surge]),
        relay: variant.relays && chance.percent(75),
        topics: chance.pick(&[1, 2]),
        threads: chance.pick(&[1, 1, 1, 2]),
        start_up: {
            let longest = chance.pick(&[SECOND, 4 * SECOND, 12 * SECOND]);
            longest / 3..=longest
        },
        shut_down: chance.pick(&[300, 2 * SECOND, 2 * SECOND, 9 * SECOND, 40 * SECOND]),
        ..App::new(assignor)
    };
    let mut log = Log::steady(widths, rate);
    if variant.places {
        let partitions = widths[0] + widths[1];
        let is_hot = move |second: usize, partition: usize| second / HOT_FOR_SECONDS % partitions == partition;
        log =
            Log::new(widths, Box::new(move |second, partition| rate * if is_hot(second, partition) { HOT } else { 1 }));
        // One member can carry it all, but a fault leaves a backlog for which partitions are moved.
        app.reading.speed = 2.0 * (5 * (partitions as i64 + HOT)) as f64;
    }
    let spec = json!({
        "consumer": {"protocol": protocol},
        "rollout": {"batchSize": chance.pick(&["25%", "50%", "100%"]), "minReadySeconds": chance.pick(&[0, 0, 0, 4])},
    });
    let mut resource = Resource::new(spec, app);
    resource.edit(|spec| {
        spec.scaling.mode = chance.pick(&[Mode::Auto, Mode::Manual]);
        if variant.places {
            (spec.scaling.mode, spec.scaling.target_lag_seconds) = (Mode::Manual, Some(10));
        }
        set_size(spec, chance.within(1..=MOST_PODS) as u32);
    });
    let spec = resource.spec();
    trace!(0, "{protocol}, partitions {widths:?} at {rate}/s, {:?}, {:?}", spec.scaling, spec.rollout);
    trace!(0, "{:?} replicas of {:?}", spec.replicas, resource.app);
    (Kafka::new(protocol, log), resource)
}

pub fn set_size(spec: &mut Spec, pods: u32) {
    match spec.scaling.mode {
        Mode::Auto | Mode::Floor => spec.scaling.max_replicas = Some(pods.max(1)),
        Mode::Manual => spec.replicas = Some(pods),
    }
}
