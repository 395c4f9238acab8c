//! Each stock app: a roll, a long wait, and a relay that is killed.

use std::slice::from_ref;
use std::time::Duration;

use super::trial::{PARTITIONS, Trial, instance_ids, now};
use crate::harness::broker::Broker;
use crate::harness::command::{Process, Run, lab};
use crate::harness::objects::items;
use crate::harness::stock::{self, Stock};
use crate::harness::topic::Topic;
use crate::harness::wait::throughout;
use crate::harness::{ensure, eventually};

/// Past every client's request timeout, and so through several of the relay's own answers.
const LONG_WAIT: Duration = Duration::from_secs(50);

fn trial(app: Stock) -> Trial {
    Trial::new(app, &[Broker::main()])
}

fn outlasts_a_long_wait_and_a_killed_relay(app: Stock) {
    let trial = trial(app);
    let producer = trial.topic.produce_steadily(10);
    let [holder, other] = trial.start_group();
    let before = trial.rebalances();
    let successor = trial.start_pod(holder.seat);
    trial.await_held(&successor);
    throughout(LONG_WAIT, "the successor waits", || successor.relay.is_ready());
    trial.hand_over(holder, &successor, Duration::ZERO);
    assert_eq!(trial.journal().repeats(), 0);

    // One of the two leads the group.
    let mut pods = [successor, other];
    for pod in &mut pods {
        let ids = instance_ids(pod);
        pod.relay.kill();
        pod.relay.resume();
        trial.await_reading(pod, now() + 4000);
        assert_eq!(instance_ids(pod), ids);
    }
    trial.assert_no_rebalance_since(before, &pods);
    producer.finish();
    trial.assert_nothing_lost(&trial.topic);
}

macro_rules! for_each_app {
    ($($name:ident = $app:ident),+ $(,)?) => {
        mod rolls {
            $(#[test] fn $name() { super::trial(super::stock::$app).assert_quiet_roll(); })+
        }
        mod waits_and_restarts {
            $(#[test] fn $name() { super::outlasts_a_long_wait_and_a_killed_relay(super::stock::$app) })+
        }
    };
}

for_each_app! {
    java = JAVA,
    java_kip_848 = JAVA_KIP_848,
    streams = STREAMS,
    librdkafka_eager = LIBRDKAFKA,
    librdkafka_cooperative = LIBRDKAFKA_COOPERATIVE,
    librdkafka_kip_848 = LIBRDKAFKA_KIP_848,
    aiokafka = AIOKAFKA,
    kafkajs = KAFKAJS,
    sarama = SARAMA,
    franz_go = FRANZ_GO,
    kafka_go = KAFKA_GO,
}

#[test]
fn spring_boot_rolls_with_two_listeners_and_retry_topics() {
    let trial = trial(stock::SPRING_BOOT);
    let broker = Broker::main();
    // Spring would give them one partition each.
    let [retries, _] =
        ["retry", "dlt"].map(|it| Topic::create(&broker, format!("{}-{it}", trial.topic.name), PARTITIONS));
    let producer = trial.second_topic.produce_steadily(5);
    let _pods = trial.assert_quiet_roll();
    producer.finish();
    [&trial.second_topic, &retries].into_iter().for_each(|topic| trial.assert_nothing_lost(topic));
    assert_eq!(trial.journal().repeats(), 0);
}

pub fn assert_exactly_once_through_a_roll(broker: &Broker) {
    let trial = Trial::new(stock::TRANSACTIONS, from_ref(broker));
    let _pods = trial.assert_quiet_roll();
    trial.second_topic.await_each_position_of(&trial.topic);
}

#[test]
fn transactions_stay_exactly_once() {
    assert_exactly_once_through_a_roll(&Broker::main());
}

#[test]
fn a_killed_app_gets_its_partitions_back_and_so_does_its_successor() {
    for app in [stock::LIBRDKAFKA_COOPERATIVE, stock::LIBRDKAFKA_KIP_848] {
        let trial = trial(app);
        let producer = trial.topic.produce_steadily(10);
        let [mut holder, other] = trial.start_group();
        let before = trial.rebalances();
        holder.app = None;
        trial.start_app(&mut holder);
        trial.await_reading(&holder, now());

        let successor = trial.start_pod(holder.seat);
        trial.await_held(&successor);
        holder.app = None;
        let closed = holder.relay.poll_closed();
        holder.relay.terminate();
        assert_eq!(closed.answer().unwrap().0, 200);
        successor.relay.go();
        let pods = [successor, other];
        trial.assert_no_rebalance_since(before, &pods);
        producer.finish();
        trial.assert_nothing_lost(&trial.topic);
    }
}

#[test]
fn an_app_that_closes_in_mid_life_gives_up_its_partitions() {
    for app in [stock::LIBRDKAFKA, stock::LIBRDKAFKA_KIP_848] {
        let trial = trial(app);
        let _producer = trial.topic.produce_steadily(10);
        let [mut closing, other] = trial.start_group();
        let since = now();
        closing.app.take().unwrap().stop();
        eventually("the other reads them all", || trial.partitions_read(&other, since).len() == PARTITIONS as usize);
        let log = Broker::main().log();
        let mut lines = log.lines().filter(|line| line.contains(&trial.group) && line.contains("seat-1-"));
        assert!(lines.any(|line| line.contains("left")), "it was dropped, and did not leave");
    }
}

#[test]
fn an_apps_own_id_and_a_pattern_whose_topics_have_changed_cost_no_rebalance() {
    let mut trial = trial(Stock { leaves_on_close: false, ..stock::LIBRDKAFKA });
    let settings = "group.instance.id=the-same-everywhere\ntopic.metadata.refresh.interval.ms=1000";
    trial.app_variables =
        vec![("KAFKA_TOPIC", format!("^{}.*", trial.topic.name)), ("KAFKA_SETTINGS", settings.into())];
    let _producer = trial.topic.produce_steadily(10);
    let old = trial.start_group();
    let added = Topic::create(&Broker::main(), format!("{}-added", trial.topic.name), 2);
    added.produce(1);
    trial.assert_nothing_lost(&added);
    old.iter().for_each(|pod| trial.await_reading(pod, now() + 4000));
    let before = trial.rebalances();
    let new = trial.roll(old);
    trial.assert_no_rebalance_since(before, &new);
    assert_eq!(new[0].relay.status()["consumers"][0]["ownInstanceId"], "the-same-everywhere");
}

#[test]
fn share_and_streams_groups_wait_for_go_and_then_pass_as_dynamic() {
    for (kind, members) in [("share", 1), ("streams", 2)] {
        let trial = trial(Stock { members, ..stock::JAVA });
        let (relay, broker) = (trial.relay(1), Broker::main());
        let mut app =
            lab(&["other-group", kind, &relay.address(), &trial.group, &trial.topic.name, &trial.second_topic.name]);
        let _app = Process::logging_to(&mut app, &trial.directory.join("app.log"));
        eventually("it waits", || relay.is_ready());
        let is_known = || broker.log().contains(&format!("[GroupId {}]", trial.group));
        throughout(Duration::from_secs(25), "it is held", || relay.is_ready() && !is_known());
        relay.go();
        let _producer = trial.topic.produce_steadily(10);
        let tool = format!("kafka-{kind}-groups");
        eventually("it has made progress", || {
            let offsets = lab(&[&tool, "--bootstrap-server", &relay.address(), "--describe", "--group", &trial.group])
                .try_run()?;
            let offset = |line: &str| line.split_whitespace().nth(3)?.parse::<i64>().ok();
            ensure(offsets.lines().filter_map(offset).any(|offset| offset > 0), offsets)
        });
        let status = relay.status();
        assert_eq!(
            items(&status["consumers"]).filter(|it| it["reason"] == "ProtocolNotStatic").count(),
            members,
            "{status}"
        );
        assert!(status["lastError"].is_null(), "{status}");
    }
}
