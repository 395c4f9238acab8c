//! Every stock app through a resize, a roll, a resize and a roll, while it is behind: `make examples`.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use crate::harness::journal::Happening;
use crate::harness::stock::{self, Stock};
use crate::harness::stock_pods::{StockPods, now};
use crate::harness::{Scene, ensure, eventually};

/// Longer than any client's heartbeat, by which a rebalance that is due has begun.
const QUIET_MILLIS: i64 = 6000;
/// A member handles 10 records a second, and four get more than that each.
const WORK_MS: &str = "100";
const RECORDS_PER_PARTITION_SECOND: u32 = 4;
const PARTITIONS: u32 = 12;

/// Waits until the pods have all worked for a while with no rebalance. Returns the count of rebalances so far.
fn settle(scene: &Scene, size: usize, has_worked: impl Fn(&str, i64) -> bool) -> usize {
    let pods = scene.await_size(size);
    assert!(pods.iter().all(|pod| pod.restarts() == 0), "{pods:?}");
    eventually("the group has settled", || {
        let (before, since) = (scene.group.rebalances(), now() + QUIET_MILLIS);
        eventually("each pod works", || now() > since && pods.iter().all(|pod| has_worked(pod.name(), since)));
        Some(before).filter(|before| *before == scene.group.rebalances())
    })
}

/// Returns the rebalances that each of the four steps took.
fn resize_and_roll(app: &mut StockPods, has_worked: impl Fn(&Scene, &str, i64) -> bool) -> Vec<usize> {
    app.topic.grow_to(PARTITIONS);
    app.topic.produce(20);
    let producer = app.topic.produce_steadily(RECORDS_PER_PARTITION_SECOND);
    app.set("KAFKA_WORK_MS", WORK_MS);
    app.change(json!({"replicas": 3, "scaling": {"mode": "Manual", "maxReplicas": 4}}));
    let scene = &app.scene;
    scene.apply(app.spec.clone());
    let mut counts = vec![settle(scene, 3, |pod, since| has_worked(scene, pod, since))];
    for size in [4, 3] {
        scene.patch(json!({"replicas": size}));
        counts.push(settle(scene, size, |pod, since| has_worked(scene, pod, since)));
        scene.roll();
        counts.push(settle(scene, size, |pod, since| has_worked(scene, pod, since)));
        assert_eq!(scene.events_for("RolloutAborted"), Vec::<String>::new());
    }
    producer.finish();
    let steps: Vec<_> = counts.windows(2).map(|pair| pair[1] - pair[0]).collect();
    println!("rebalances in a resize, a roll, a resize and a roll: {steps:?}; repeated: {}", scene.journal().repeats());
    steps
}

fn is_in_journal(scene: &Scene, pod: &str, since: i64) -> bool {
    scene.journal().0.iter().any(|entry| entry.pod == pod && entry.at >= since)
}

/// The backlog is never read to its end, so this looks for gaps below the last record that was handled.
fn assert_no_gaps(app: &StockPods) {
    let (journal, mut handled) = (app.scene.journal(), BTreeMap::<_, BTreeSet<_>>::new());
    for entry in journal.of(Happening::Record).filter(|entry| entry.topic.as_ref() == Some(&app.topic.name)) {
        handled.entry(entry.partition).or_default().extend(entry.offset);
    }
    let ends: i64 = app.topic.end_offsets().iter().sum();
    assert!(handled.values().map(BTreeSet::len).sum::<usize>() < ends as usize, "there was no backlog");
    for (partition, offsets) in handled {
        assert_eq!(offsets.last(), Some(&(offsets.len() as i64 - 1)), "partition {partition:?} has a gap");
    }
}

/// A cooperative group takes two rounds for a move, and KIP-848 computes an assignment for each change.
fn assert_quiet(app: &StockPods, steps: &[usize]) {
    assert!(matches!(steps, [1..=3, 0, 1..=3, 0]), "{steps:?}: {:#?}", app.scene.group.log_lines());
}

macro_rules! stays_quiet {
    ($($name:ident = $app:expr),+ $(,)?) => {
        $(#[test] fn $name() {
            let mut app = StockPods::new($app);
            let steps = resize_and_roll(&mut app, is_in_journal);
            assert_quiet(&app, &steps);
            assert_no_gaps(&app);
        })+
    };
}

stays_quiet! {
    java = Stock { settings: "max.poll.records=10", ..stock::JAVA },
    java_kip_848 = Stock { settings: "max.poll.records=10\ngroup.protocol=consumer", ..stock::JAVA },
    librdkafka_eager = stock::LIBRDKAFKA,
    librdkafka_cooperative = stock::LIBRDKAFKA_COOPERATIVE,
    librdkafka_kip_848 = stock::LIBRDKAFKA_KIP_848,
    aiokafka = stock::AIOKAFKA,
    kafkajs = stock::KAFKAJS,
    sarama = stock::SARAMA,
    franz_go = stock::FRANZ_GO,
    kafka_go = stock::KAFKA_GO,
    platformatic = stock::PLATFORMATIC,
}

#[test]
fn faust_gets_a_fresh_assignment_in_each_new_pod_and_status_says_so() {
    let mut app = StockPods::new(stock::FAUST);
    let steps = resize_and_roll(&mut app, is_in_journal);
    assert!(matches!(steps[..], [_, 1..=4, _, 1..=3]), "{steps:?}");
    app.scene.await_message("SettingsMatch", "False", "RelayCannotServe", "the assignor faust");
    assert_no_gaps(&app);
}

/// It has four tasks, so with four pods each successor waits with none.
#[test]
fn a_kafka_connect_sink_is_rolled_and_sized_to_its_tasks() {
    let mut app = StockPods::new(stock::CONNECT);
    resize_and_roll(&mut app, |_, _, _| true);
    let ends = app.topic.end_offsets();
    eventually("the sink has every record", || {
        let sink = std::fs::read_to_string(app.scene.directory.join("sink")).unwrap();
        let places = BTreeSet::from_iter(sink.lines().filter_map(|line| line.split_once(",partition=")).map(|it| it.1));
        ensure(places.len() as i64 == ends.iter().sum::<i64>(), format!("{} of {ends:?}", places.len()))
    });
    app.scene.patch(json!({"scaling": {"mode": "Auto", "maxReplicas": PARTITIONS}}));
    app.scene.await_status(json!({"connectTasks": 4, "desiredReplicas": 4}));
    app.scene.await_size(4);
}
