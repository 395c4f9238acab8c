//! Older brokers, and a cluster that changes under the relay.

use std::slice::from_ref;

use serde_json::json;

use super::clients::assert_exactly_once_through_a_roll;
use super::trial::{PARTITIONS, Trial, now};
use crate::harness::broker::{Broker, OwnBroker};
use crate::harness::cluster::{Cluster, PORTS};
use crate::harness::command::{Process, Run, lab};
use crate::harness::{eventually, stock};

fn rolls_on(version: &str) {
    let broker = OwnBroker::start_version(version);
    for app in [stock::LIBRDKAFKA_COOPERATIVE, stock::KAFKAJS, stock::KAFKA_GO, stock::SARAMA] {
        Trial::new(app, from_ref(&broker)).assert_quiet_roll();
    }
    assert_exactly_once_through_a_roll(&broker);
}

#[test]
fn rolls_on_kafka_2_8() {
    rolls_on("2.8.2");
}

#[test]
fn rolls_on_kafka_3_9() {
    rolls_on("3.9.1");
}

/// The connections that processes other than relays have to this port, of those that hold `text` in their variables.
fn direct_connections(port: u16, text: &str) -> usize {
    let sockets = lab(&["run", "ss", "-tnpH", "dport", "=", &format!(":{port}")]).run();
    let pids = sockets
        .lines()
        .filter(|line| !line.contains("evenkeel"))
        .filter_map(|line| line.split("pid=").nth(1)?.split(',').next());
    pids.filter(|pid| std::fs::read_to_string(format!("/proc/{pid}/environ")).is_ok_and(|it| it.contains(text))).count()
}

#[test]
fn leaders_and_coordinators_move_and_a_broker_is_added() {
    let cluster = Cluster::start();
    let brokers = PORTS.map(Broker::at);
    let apps = [stock::LIBRDKAFKA_KIP_848, stock::FRANZ_GO, stock::JAVA];
    let trials = apps.map(|app| Trial::new(app, &brokers));
    let groups = trials.each_ref().map(|trial| (trial.topic.produce_steadily(10), trial.start_group()));
    let before = trials.each_ref().map(Trial::rebalances);

    // A producer and a share consumer are told of new leaders in their replies, with the address.
    let (bystander, first) = (trials[0].relay(9), &trials[0]);
    let marker = ("BEHIND_THE_RELAY", "1");
    let mut writer = lab(&[
        "client",
        "--bootstrap-servers",
        &bystander.address(),
        "produce-steadily",
        &first.second_topic.name,
        "20",
    ]);
    let writer = Process::announcing(writer.envs([marker]), "producing");
    let mut sharer =
        lab(&["other-group", "share", &bystander.address(), "sharing", &first.second_topic.name, &first.topic.name]);
    let _sharer = Process::logging_to(sharer.envs([marker]), &first.directory.join("sharer.log"));

    // Each broker stops in turn, so every leader and coordinator moves.
    for port in PORTS {
        cluster.order("stop", port, &[]);
        cluster.order("start", port, &[]);
        cluster.await_in_sync(&first.topic);
    }
    let added = OwnBroker::unstarted();
    let port: u16 = added.address().rsplit(':').next().unwrap().parse().unwrap();
    cluster.order("join", port, &[&PORTS[0].to_string()]);
    let topics = trials.iter().map(|trial| &trial.topic).chain([&first.second_topic]);
    let moves = topics
        .flat_map(|topic| (0..PARTITIONS).map(|it| json!({"topic": topic.name, "partition": it, "replicas": [port]})));
    let plan = first.directory.join("moves.json");
    std::fs::write(&plan, json!({"version": 1, "partitions": moves.collect::<Vec<_>>()}).to_string()).unwrap();
    let reassign =
        ["kafka-reassign-partitions", "--bootstrap-server", &bystander.address(), "--reassignment-json-file"];
    lab(&reassign).arg(&plan).arg("--execute").run();
    eventually("the partitions have moved", || {
        !lab(&reassign).arg(&plan).arg("--verify").run().contains("in progress")
    });

    for ((trial, (producer, old)), before) in trials.iter().zip(groups).zip(before) {
        old.iter().for_each(|pod| trial.await_reading(pod, now()));
        assert!(old[0].relay.log().contains(&format!("broker {port} at")));
        let new = trial.roll(old);
        trial.assert_no_rebalance_since(before, &new);
        producer.finish();
        trial.assert_nothing_lost(&trial.topic);
        assert_eq!(trial.journal().repeats(), 0);
    }
    let direct = |text| PORTS.into_iter().chain([port]).map(|port| direct_connections(port, text)).sum::<usize>();
    assert!(direct("") > 0, "the brokers' own connections do not show");
    assert_eq!(direct(marker.0), 0, "a client went around the relay");
    writer.finish();
}
