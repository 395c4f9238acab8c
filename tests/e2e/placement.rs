//! Partitions that are placed by their load, as the apps themselves tell of it.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use crate::harness::broker::Broker;
use crate::harness::cluster::{Cluster, PORTS};
use crate::harness::command::Run;
use crate::harness::journal::Happening;
use crate::harness::stock::{self, Stock};
use crate::harness::stock_pods::{StockPods, now};
use crate::harness::topic::Topic;
use crate::harness::{Client, Scene, ensure, eventually, protocols};

/// Longer than any client's heartbeat, by which a rebalance that is due has begun.
const QUIET_MILLIS: i64 = 6000;

/// Waits until each partition has had one reader for a while, and `holds` of the partitions that each pod reads.
#[track_caller]
fn await_shares(scene: &Scene, topic: &Topic, what: &str, holds: impl Fn(&[Vec<u32>]) -> bool) {
    let (partitions, began) = (topic.end_offsets().len(), now());
    eventually(what, || {
        let (journal, since, mut read) = (scene.journal(), now() - QUIET_MILLIS, BTreeMap::<_, BTreeSet<_>>::new());
        for entry in journal.of(Happening::Record).filter(|it| it.at >= since && it.topic.as_ref() == Some(&topic.name))
        {
            read.entry(&entry.pod).or_default().extend(entry.partition);
        }
        let mut shares: Vec<_> = read.into_values().map(Vec::from_iter).collect();
        shares.sort();
        let is_whole = shares.concat().len() == partitions && BTreeSet::from_iter(shares.concat()).len() == partitions;
        ensure(since >= began && is_whole && holds(&shares), format!("{shares:?}"))
    });
}

fn await_placement(scene: &Scene) {
    eventually("there is a placement", || scene.resource()["status"]["placement"]["members"].is_array());
}

/// An assignor gives each of two pods two partitions. By load, the hot one is alone.
fn places_rolls_and_hands_back(mut app: StockPods) {
    app.change(json!({"replicas": 1, "scaling": {"mode": "Manual", "targetLagSeconds": 30}}));
    let (scene, topic) = (&app.scene, &app.topic);
    let producer = topic.produce_unevenly("20,2");
    scene.apply(app.spec.clone());
    await_shares(scene, topic, "one pod reads all", |shares| shares.len() == 1);
    await_placement(scene);
    let is_placed = |shares: &[Vec<u32>]| shares == [vec![0], vec![1, 2, 3]];
    scene.patch(json!({"replicas": 2}));
    scene.await_size(2);
    await_shares(scene, topic, "the hot partition is alone", is_placed);

    let rebalances = scene.group.rebalances();
    scene.roll();
    scene.await_size(2);
    await_shares(scene, topic, "it still is", is_placed);
    assert_eq!(scene.group.rebalances(), rebalances, "{:#?}", scene.group.log_lines());

    scene.patch(json!({"scaling": {"placement": "ByAssignor"}}));
    eventually("the group rebalances", || scene.group.rebalances() > rebalances);
    await_shares(scene, topic, "the assignor decides", |shares| shares.iter().all(|it| it.len() == 2));
    producer.finish();
    scene.assert_nothing_lost(topic);
    assert!(scene.pods().iter().all(|pod| pod.restarts() == 0));
}

/// A member handles 49 records a second, so two that are hot cannot share one.
#[test]
fn a_partition_that_turns_hot_is_moved_and_status_shows_the_load() {
    let scene = Scene::new("placement");
    let topic = scene.topic("in", 6);
    let consumer = json!({"assignor": "CooperativeSticky", "relay": {}});
    let template = scene.template(Client::Librdkafka, &[("LAB_WORK_MS", "20")]);
    let scaling = json!({"mode": "Manual", "targetLagSeconds": 15});
    let producer = topic.produce_steadily(2);
    scene.run_on(&topic, json!({"consumer": consumer, "template": template, "scaling": scaling, "replicas": 2}));
    scene.await_working(2, 6);
    await_placement(&scene);
    producer.finish();

    let members = scene.group.members();
    let with_first = members.iter().find(|member| member.partitions[0].1 == 0).unwrap();
    let neighbour = with_first.partitions[1].1;
    let rates: Vec<_> = (0..6).map(|partition| if [0, neighbour].contains(&partition) { "33" } else { "2" }).collect();
    let producer = topic.produce_unevenly(&rates.join(","));
    let are_apart = |shares: &[Vec<u32>]| shares.len() == 2 && !shares[0].contains(&neighbour);
    await_shares(&scene, &topic, "the hot partitions are apart", are_apart);
    let events = scene.events_for("PartitionsMoved");
    assert!(events.iter().any(|event| event.contains("would miss the lag target")), "{events:?}");
    scene.await_rebalance("Placement", "Moving");
    let page = scene.evenkeel(&["status", &scene.name]).run();
    assert!(page.contains("Placed  by their load") && page.contains("LOAD") && page.contains("%  "), "{page}");
    producer.finish();
    scene.assert_nothing_lost(&topic);
}

#[test]
fn long_under_range_two_topics_keep_their_partners_on_pods_with_two_members() {
    let scene = Scene::new("placement-range");
    let (first, second) = (scene.topic("first", 8), scene.topic("second", 8));
    let producers = [first.produce_unevenly("30,2"), second.produce_steadily(1)];
    let mut consumer = protocols::eager();
    (consumer["relay"], consumer["membersPerPod"]) = (json!({}), json!(2));
    let scaling = json!({"mode": "Manual", "targetLagSeconds": 30});
    scene.run_on(
        &first,
        json!({"topics": [first.name, second.name], "consumer": consumer, "scaling": scaling, "replicas": 1}),
    );
    scene.await_working(1, 16);
    await_placement(&scene);
    scene.patch(json!({"replicas": 2}));
    scene.await_working(2, 16);
    let members = scene.group.members();
    let hot = [&first, &second].map(|topic| (topic.name.clone(), 0));
    assert!(members.len() == 4 && members.iter().any(|member| member.partitions == hot), "{members:#?}");
    for member in &members {
        let (of_first, of_second) = member.partitions.split_at(member.partitions.len() / 2);
        assert!(of_first.iter().map(|it| it.1).eq(of_second.iter().map(|it| it.1)), "{members:#?}");
    }
    producers.into_iter().for_each(|producer| producer.finish());
    [first, second].iter().for_each(|topic| scene.assert_nothing_lost(topic));
}

#[test]
fn three_brokers() {
    let _cluster = Cluster::start();
    places_rolls_and_hands_back(StockPods::on(&Broker::at(PORTS[0]), stock::LIBRDKAFKA_COOPERATIVE));
}

/// Every stock app: `make examples`.
mod examples {
    use super::*;

    const JAVA_COOPERATIVE: Stock = Stock {
        settings: "partition.assignment.strategy=org.apache.kafka.clients.consumer.CooperativeStickyAssignor",
        ..stock::JAVA
    };

    macro_rules! places {
        ($($name:ident = $app:expr),+ $(,)?) => {
            $(#[test] fn $name() { places_rolls_and_hands_back(StockPods::new($app)); })+
        };
    }

    places! {
        java_eager = stock::JAVA,
        java_cooperative = JAVA_COOPERATIVE,
        librdkafka_eager = stock::LIBRDKAFKA,
        librdkafka_cooperative = stock::LIBRDKAFKA_COOPERATIVE,
        aiokafka = stock::AIOKAFKA,
        kafkajs = stock::KAFKAJS,
        sarama = stock::SARAMA,
        franz_go = stock::FRANZ_GO,
        kafka_go = stock::KAFKA_GO,
    }

    /// Each pod has four members, and each of them subscribes to another topic.
    #[test]
    fn spring_boot_with_two_listeners_and_retry_topics() {
        let mut app = StockPods::new(stock::SPRING_BOOT);
        app.spec["consumer"] = json!({"framework": "SpringBoot", "relay": {}});
        places_rolls_and_hands_back(app);
    }
}
