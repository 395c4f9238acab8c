//! Every stock app, through the relay and without it: `make examples`.

use std::time::Duration;

use serde_json::json;

use crate::harness::eventually;
use crate::harness::objects::items;
use crate::harness::secured::{self, Port};
use crate::harness::stock::{self, Stock};
use crate::harness::stock_pods::{PARTITIONS, PODS, StockPods};
use crate::harness::wait::within;

macro_rules! rolls {
    ($($name:ident = $app:ident),+ $(,)?) => {
        $(#[test] fn $name() { StockPods::new(stock::$app).assert_quiet_roll(); })+
    };
}

rolls! {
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
fn an_app_that_takes_its_pods_name_as_its_id() {
    let mut app = StockPods::new(stock::LIBRDKAFKA);
    let name = json!({"name": "POD", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}});
    app.container()["env"].as_array_mut().unwrap().push(name);
    app.set("KAFKA_SETTINGS", "group.instance.id=$(POD)");
    app.assert_quiet_roll();
}

#[test]
fn transactions_stay_exactly_once() {
    let app = StockPods::new(stock::TRANSACTIONS);
    app.assert_quiet_roll();
    app.second_topic.await_each_position_of(&app.topic);
}

/// Its own setting leads nowhere, so it works only on what `framework` injects.
fn spring_boot(consumer: serde_json::Value) -> StockPods {
    let mut app = StockPods::new(stock::SPRING_BOOT);
    app.set("KAFKA_BROKERS", "127.0.0.1:1");
    app.spec["consumer"] = consumer;
    app
}

#[test]
fn spring_boot_with_two_listeners_and_retry_topics() {
    let app = spring_boot(json!({"framework": "SpringBoot", "relay": {}}));
    let producer = app.second_topic.produce_steadily(5);
    app.assert_quiet_roll();
    producer.finish();
    app.scene.assert_nothing_lost(&app.second_topic);
    let retries = format!("{}-retry", app.topic.name);
    assert!(app.scene.journal().0.iter().any(|entry| entry.topic.as_ref() == Some(&retries)));
    app.scene.await_status(json!({"membersPerPod": 4, "membersPerTopic": 1, "desiredReplicas": PODS}));
    app.scene.await_condition("MembersBusy", "True", "ListenersIdle");
}

#[test]
fn under_the_gate_two_listeners_fail_the_canary_and_their_id_is_named() {
    let mut app = spring_boot(json!({"framework": "SpringBoot"}));
    app.change(json!({"rollout": {"handover": "Surge"}}));
    let (scene, _producer) = (&app.scene, app.topic.produce_steadily(5));
    scene.apply(app.spec.clone());
    let (old, _) = app.await_quiet();
    scene.patch(json!({"rollout": {"handover": "Warm"}}));
    scene.await_message("Reconciling", "True", "RollingOut", &format!("share the id {}-", scene.name));
    assert_eq!(scene.resource()["status"]["goodRevision"], old[0].revision());
}

#[test]
fn spring_cloud_stream_takes_the_group_and_the_concurrency() {
    let mut app = StockPods::new(stock::SPRING_CLOUD_STREAM);
    app.spec["consumer"] = json!({"framework": "SpringCloudStream", "membersPerPod": 2});
    app.assert_quiet_roll();
    assert_eq!(app.scene.group.members().len(), 2 * PODS);
}

#[test]
fn spring_cloud_stream_takes_the_relays_address_over_its_binders() {
    let mut app = StockPods::new(stock::SPRING_CLOUD_STREAM);
    app.set("KAFKA_BROKERS", "127.0.0.1:1");
    app.spec["consumer"] = json!({"framework": "SpringCloudStream", "relay": {}});
    app.assert_quiet_roll();
}

#[test]
fn a_client_that_the_relay_cannot_serve_works_as_a_dynamic_member() {
    let mut app = StockPods::new(Stock { settings: "group.protocol=streams", ..stock::STREAMS });
    app.change(json!({"replicas": 1, "scaling": {"mode": "Manual"}}));
    app.topic.produce(3);
    app.scene.apply(app.spec.clone());
    app.scene.assert_nothing_lost(&app.topic);
    app.scene.await_message("SettingsMatch", "False", "RelayCannotServe", "no static members");
}

#[test]
fn kafkajs_with_no_relay_has_its_dead_member_removed_and_gets_no_advice_that_it_cannot_take() {
    let mut app = StockPods::new(stock::KAFKAJS);
    app.spec["consumer"] = json!({});
    let (scene, _producer) = (&app.scene, app.topic.produce_steadily(5));
    scene.apply(app.spec.clone());
    app.await_quiet();
    scene.roll();
    app.await_quiet().0[0].signal("KILL");
    eventually("its member is removed", || !scene.events_for("MembersRemoved").is_empty());
    app.await_quiet();
    let status = scene.resource()["status"].take();
    let rebalances: u64 = items(&status["rebalances"]).map(|it| it["count"].as_u64().unwrap_or(1)).sum();
    assert!(rebalances >= 3 && items(&status["advice"]).next().is_none(), "{status}");
}

#[test]
fn partitions_that_are_added_after_a_roll_come_to_be_read() {
    let app = StockPods::new(stock::KAFKAJS);
    app.assert_quiet_roll();
    app.topic.grow_to(PARTITIONS + 2);
    app.topic.produce(1);
    let ends = app.topic.end_offsets();
    within(Duration::from_secs(8 * 60), "they are read", || {
        app.scene.journal().unhandled(&app.topic, &ends).is_empty()
    });
}

/// The relay speaks TLS, and the app has these lines in its own settings file, where BROKERS is the brokers' TLS port.
/// Its first record fails, and comes again only if its producer reaches the retry topic.
fn spring_produces_with(settings: &str) {
    let mut app = StockPods::on(&secured::broker(), stock::SPRING_BOOT);
    let (brokers, ca) = (Port::Tls.address(), std::fs::read_to_string(secured::file("ca.crt")).unwrap());
    app.scene.secret("ca", &[("ca.crt", &ca)]);
    let trust = "spring.kafka.ssl.trust-store-type=PEM\nspring.kafka.ssl.trust-store-location=file:/journal/ca.crt";
    std::fs::write(app.scene.directory.join("ca.crt"), ca).unwrap();
    let settings = format!("{trust}\n{}", settings.replace("BROKERS", &brokers));
    std::fs::write(app.scene.directory.join("own.properties"), settings).unwrap();
    app.set("SPRING_CONFIG_IMPORT", "file:/journal/own.properties");
    app.set("KAFKA_BROKERS", "127.0.0.1:1");
    let relay = json!({"bootstrapServers": brokers, "tls": {"caSecretRef": {"name": "ca"}}});
    let consumer = json!({"framework": "SpringBoot", "relay": relay});
    app.change(json!({"groupId": app.scene.group.id, "consumer": consumer, "scaling": {"maxReplicas": 1}}));
    app.topic.produce(1);
    app.scene.apply(app.spec.clone());
    let retries = Some(format!("{}-retry", app.topic.name));
    eventually("a record is retried", || app.scene.journal().0.iter().any(|entry| entry.topic == retries));
}

#[test]
fn a_spring_producer_with_its_own_tls_address_keeps_its_protocol() {
    spring_produces_with("spring.kafka.security.protocol=SSL\nspring.kafka.producer.bootstrap-servers=BROKERS");
}

#[test]
fn a_spring_producer_on_the_common_address_goes_to_the_brokers_if_it_speaks_tls() {
    spring_produces_with("spring.kafka.properties.security.protocol=ssl");
    spring_produces_with("spring.kafka.properties.[security.protocol]=SSL");
}

#[test]
fn a_spring_producer_that_speaks_plaintext_goes_through_the_relay() {
    spring_produces_with("");
}
