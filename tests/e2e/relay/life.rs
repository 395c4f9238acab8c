//! A group with a relay, through all that happens to one.

use serde_json::{Value, json};

use crate::harness::command::Run;
use crate::harness::group::Group;
use crate::harness::objects::Pod;
use crate::harness::protocols::{cooperative, kip_848};
use crate::harness::resource::merged;
use crate::harness::stock_pods::StockPods;
use crate::harness::{Client, Scene, eventually, operator, stock};

/// With a session so long that only the operator can end a member in time.
fn relayed(changes: Value) -> Value {
    merged(json!({"consumer": merged(cooperative(), json!({"relay": {}, "sessionTimeoutSeconds": 300}))}), changes)
}

#[test]
fn aiokafka_rolls() {
    StockPods::new(stock::AIOKAFKA).assert_quiet_roll();
}

#[test]
fn a_seat_is_handed_on_when_its_consumer_closes_though_its_pod_runs_on() {
    let mut app = StockPods::new(stock::LIBRDKAFKA_KIP_848);
    let script = "/app/bin/python app.py librdkafka & trap 'kill $!' TERM; wait; wait; \
                  until [ -e /journal/exit ]; do /bin/busybox sleep 0.2; done";
    app.container()["command"] = json!(["/bin/busybox", "sh", "-c", script]);
    app.change(json!({"template": {"spec": {"terminationGracePeriodSeconds": 400}}}));
    let (scene, producer) = (&app.scene, app.topic.produce_steadily(5));
    scene.apply(app.spec.clone());
    let (old, rebalances) = app.await_quiet();
    scene.roll();
    eventually("two new pods have read", || {
        let journal = scene.journal().0;
        let has_read = |pod: &&Pod| !pod.is_terminating() && journal.iter().any(|entry| entry.pod == pod.name());
        scene.pods().iter().filter(has_read).filter(|pod| pod.revision() != old[0].revision()).count() == 2
    });
    for pod in old.iter().map(|pod| scene.pod(pod.name())) {
        assert!(pod.0["status"]["containerStatuses"][0]["state"]["running"].is_object(), "{pod:?}");
    }
    std::fs::write(scene.directory.join("exit"), "").unwrap();
    assert_eq!(app.await_quiet().1, rebalances, "{:#?}", scene.group.log_lines());
    producer.finish();
    scene.assert_nothing_lost(&app.topic);
    assert_eq!(scene.journal().repeats(), 0);
}

#[test]
fn it_grows_rolls_and_shrinks_with_an_additional_group() {
    let scene = Scene::new("relay-size");
    let (topic, retries) = (scene.topic("orders", 2), scene.topic("retries", 2));
    let other = Group { id: format!("{}-retry", scene.name), broker: scene.group.broker.clone() };
    let template = scene.with_variables(&[("LAB_ALSO_GROUP", &format!("{}:{}", other.id, retries.name))]);
    let settings = json!({"additionalGroups": [other.id], "scaling": {"maxReplicas": 1}});
    scene.run_on(&topic, relayed(merged(template, settings)));
    scene.await_working(1, 4);
    scene.patch(json!({"scaling": {"maxReplicas": 2}}));
    scene.await_working(2, 4);
    eventually("both pods are in the other group", || {
        other.members().iter().filter(|it| it.partitions.len() == 1 && it.instance.is_some()).count() == 2
    });
    let rebalances = [scene.group.rebalances(), other.rebalances()];
    scene.roll();
    scene.await_working(2, 4);
    assert_eq!([scene.group.rebalances(), other.rebalances()], rebalances);
    scene.patch(json!({"scaling": {"maxReplicas": 1}}));
    scene.await_working(1, 4);
    assert_eq!([scene.group.rebalances(), other.rebalances()], rebalances.map(|before| before + 1));
}

#[test]
fn a_killed_relay_or_app_costs_no_rebalance() {
    let app = StockPods::new(stock::LIBRDKAFKA_KIP_848);
    let (scene, producer) = (&app.scene, app.topic.produce_steadily(5));
    scene.apply(app.spec.clone());
    let (pods, rebalances) = app.await_quiet();
    pods[0].signal_container("evenkeel-relay", "KILL");
    pods[1].signal("KILL");
    eventually("both have restarted", || {
        let [first, second] = [0, 1].map(|at| scene.pod(pods[at].name()));
        first.0["status"]["initContainerStatuses"][0]["restartCount"] == 1 && second.restarts() == 1
    });
    let (after, count) = app.await_quiet();
    assert_eq!((after[0].uid(), after[0].restarts(), count), (pods[0].uid(), 0, rebalances));
    producer.finish();
    scene.assert_nothing_lost(&app.topic);
}

#[test]
fn an_app_that_goes_around_its_relay_is_seen_by_doctor() {
    let mut app = StockPods::new(stock::LIBRDKAFKA);
    app.set("KAFKA_BROKERS", &app.scene.group.broker.address());
    app.topic.produce(3);
    let scene = &app.scene;
    scene.apply(app.spec.clone());
    scene.await_condition("SettingsMatch", "False", "RelayBypassed");
    scene.assert_nothing_lost(&app.topic);
    let doctor = scene.evenkeel(&["doctor", &scene.name]).output().unwrap();
    let checks = String::from_utf8(doctor.stdout).unwrap();
    let is_about_it = |line: &str| line.starts_with("failed   Relay") && line.contains("$(EVENKEEL_BOOTSTRAP_SERVERS)");
    assert!(!doctor.status.success() && checks.lines().any(is_about_it), "{checks}");
}

#[test]
fn long_an_app_with_another_group_id_is_told_so_and_not_to_change_its_address() {
    let mut app = StockPods::new(stock::LIBRDKAFKA);
    let other = format!("{}-mistyped", app.scene.group.id);
    app.set("KAFKA_GROUP", &other);
    app.scene.apply(app.spec.clone());
    let message = app.scene.await_message("SettingsMatch", "False", "RelayUnused", &other);
    assert!(!message.contains("BOOTSTRAP_SERVERS"), "{message}");
}

#[test]
fn moving_onto_it_and_off_it_loses_nothing() {
    let scene = Scene::new("relay-move");
    let topic = scene.topic("orders", 2);
    scene.run_on(&topic, json!({"consumer": cooperative()}));
    let producer = topic.produce_steadily(5);
    scene.await_working(2, 2);
    let steps = [(json!({}), "Warm"), (Value::Null, "Warm"), (json!({}), "Cold"), (Value::Null, "Surge")];
    for (relay, handover) in steps {
        let rebalances = scene.group.rebalances();
        scene.patch(json!({"consumer": {"relay": relay}, "rollout": {"handover": handover}}));
        let pods = scene.await_working(2, 2);
        let has_relay = |pod: &Pod| pod.0["spec"]["initContainers"][0]["name"] == "evenkeel-relay";
        assert!(pods.iter().all(|pod| has_relay(pod) == relay.is_object()), "{pods:?}");
        // The relay takes over the gate's ids.
        assert!(handover != "Cold" || scene.group.rebalances() == rebalances, "{:#?}", scene.group.log_lines());
    }
    producer.finish();
    scene.assert_nothing_lost(&topic);
}

#[test]
fn a_dead_operator_costs_it_nothing_and_the_next_one_rolls_it() {
    let scene = Scene::alone("relay-alone");
    let topic = scene.topic("orders", 2);
    let template = scene.template(Client::Librdkafka, &[]);
    scene.run_on(&topic, json!({"consumer": merged(kip_848(), json!({"relay": {}})), "template": template}));
    let producer = topic.produce_steadily(5);
    let pods = scene.await_working(2, 2);
    let rebalances = scene.group.rebalances();
    let operators = operator::pods();
    operators.iter().for_each(|operator| operator.signal("STOP"));
    pods[0].signal_container("evenkeel-relay", "KILL");
    eventually("the relay has restarted", || {
        scene.pod(pods[0].name()).0["status"]["initContainerStatuses"][0]["restartCount"] == 1
    });
    scene.assert_nothing_lost(&topic);
    operators.iter().for_each(|operator| operator.signal("KILL"));
    operator::restart();
    scene.roll();
    scene.await_working(2, 2);
    producer.finish();
    scene.assert_nothing_lost(&topic);
    assert_eq!(scene.group.rebalances(), rebalances, "{:#?}", scene.group.log_lines());
    assert!(scene.evenkeel(&["doctor", &scene.name]).run().contains("ok       Relay"));
}
