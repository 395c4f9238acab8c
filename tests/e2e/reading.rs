//! Lag and members, in `inspect`, in status and in Prometheus.

use serde_json::{Value, json};

use crate::harness::broker::OwnBroker;
use crate::harness::command::{Run, program};
use crate::harness::objects::items;
use crate::harness::prometheus::Prometheus;
use crate::harness::{Client, Scene, ensure, eventually, operator};

fn agrees_with_kafkas_tool(protocol: &str, members: usize) {
    let scene = Scene::new("agree");
    let topic = scene.topic("orders", 4);
    topic.produce(10);
    let count = members.to_string();
    let consumer = scene.start_process(
        Client::Librdkafka,
        "consumer",
        &[
            ("EVENKEEL_TOPICS", &topic.name),
            ("EVENKEEL_GROUP_PROTOCOL", protocol),
            ("EVENKEEL_INSTANCE_ID", "static"),
            ("EVENKEEL_MEMBERS_PER_POD", &count),
            ("EVENKEEL_SESSION_TIMEOUT_MS", "300000"),
            // The members then stay in the group, but cannot get past the open transaction below.
            ("EVENKEEL_ISOLATION_LEVEL", "read_committed"),
        ],
    );
    scene.apply(json!({}));
    let prometheus = Prometheus::start(&scene);
    eventually("all is read", || {
        let shown = scene.inspect(&[]);
        let committed = items(&shown["partitions"]).filter(|partition| partition["commit"] == 10).count();
        ensure(committed == 4 && shown["state"] == "Stable" && items(&shown["members"]).count() == members, shown)
    });
    let _transaction = topic.open_transaction(7);

    let (offsets, mut listed, shown) = (scene.group.offsets(), scene.group.members(), scene.inspect(&[]));
    let ours = |fields: [&str; 5]| {
        items(&shown["partitions"]).map(|p| json!(fields.map(|field| &p[field]))).collect::<Value>()
    };
    let theirs: Value = offsets.iter().map(|o| json!([o.topic, o.partition, o.committed, o.end, o.lag])).collect();
    assert_eq!(ours(["topic", "partition", "commit", "end", "lag"]), theirs);
    listed.sort_by_key(|member| member.id.clone());
    let theirs = listed.iter().map(|member| {
        let partitions: Vec<_> = member.partitions.iter().map(|(_, partition)| partition).collect();
        let assignment = if partitions.is_empty() { json!({}) } else { json!({&topic.name: partitions}) };
        json!({"memberId": member.id, "instanceId": member.instance, "clientId": member.client, "host": member.host, "assignment": assignment})
    });
    assert_eq!(shown["members"], theirs.collect::<Value>());
    let lag: i64 = offsets.iter().filter_map(|partition| partition.lag).sum();
    let idle = listed.iter().filter(|member| member.partitions.is_empty()).count();
    assert_eq!((lag, listed.len(), idle), (28, members, members - 4));
    assert_eq!((&shown["lag"], &shown["idleMembers"]), (&json!(lag), &json!(idle)));

    let series =
        |name: &str| format!("evenkeel_group_{name}{{namespace=\"{0}\",name=\"{0}\",group=\"{0}\"}}", scene.name);
    let expected =
        [("lag_records", lag), ("topic_lag_records", lag), ("members", members as i64), ("idle_members", idle as i64)];
    for (name, value) in expected.into_iter().chain([("partitions", 4), ("desired_replicas", 4), ("replicas", 0)]) {
        eventually(&format!("Prometheus has {name}"), || {
            prometheus.value(&series(name)).and_then(|got| ensure(got == value as f64, got))
        });
    }
    scene.await_status(json!({"lag": lag, "members": members, "idleMembers": idle}));

    let counted = prometheus.value(&series("rebalances_total")).unwrap();
    let _another = scene.start_process(
        Client::Librdkafka,
        "another",
        &[("EVENKEEL_TOPICS", &topic.name), ("EVENKEEL_GROUP_PROTOCOL", protocol)],
    );
    eventually("the rebalance is counted", || {
        prometheus.value(&series("rebalances_total")).and_then(|got| ensure(got > counted, got))
    });
    assert!(prometheus.value(&series("rebalances_total")).unwrap() <= scene.group.rebalances() as f64);
    assert_eq!(prometheus.value("sum(evenkeel_leader)"), Ok(1.0));
    assert_eq!(prometheus.query("evenkeel_build_info")[0].labels["version"], env!("CARGO_PKG_VERSION"));
    let exposition = operator::get(&operator::leader(), "metrics");
    program("promtool", &["check", "metrics"]).try_with_input(&exposition).unwrap();

    scene.delete();
    eventually("a deleted group has no series", || prometheus.query(&series("members")).is_empty());
    consumer.kill();
}

#[test]
fn a_classic_group_agrees_with_kafkas_tool() {
    agrees_with_kafkas_tool("classic", 5);
}

#[test]
fn a_kip_848_group_of_seven_agrees_with_kafkas_tool() {
    agrees_with_kafkas_tool("consumer", 7);
}

#[test]
fn nobody_is_idle_while_a_classic_group_rebalances() {
    let scene = Scene::new("rebalancing");
    let topic = scene.topic("orders", 1);
    let start = |name| {
        let variables = [
            ("EVENKEEL_TOPICS", &*topic.name),
            ("EVENKEEL_INSTANCE_ID", name),
            ("EVENKEEL_SESSION_TIMEOUT_MS", "300000"),
        ];
        scene.start_process(Client::Librdkafka, name, &variables)
    };
    let first = start("first");
    eventually("the group is stable", || scene.inspect(&[])["state"] == "Stable");
    // The rebalance that the second member starts waits for the first, which is gone.
    first.kill();
    let _second = start("second");
    let shown = eventually("the group rebalances", || {
        Some(scene.inspect(&[])).filter(|shown| shown["state"] == "PreparingRebalance")
    });
    assert_eq!((items(&shown["members"]).count(), &shown["idleMembers"]), (2, &json!(0)));
    scene.apply(json!({"topics": [topic.name]}));
    scene.await_status(json!({"state": "PreparingRebalance", "members": 2, "idleMembers": 0}));
}

#[test]
fn an_empty_group_with_commits_has_lag_and_wakes() {
    let scene = Scene::new("empty");
    let topic = scene.topic("orders", 1);
    topic.produce(10);
    scene.group.commit(&topic, 0, 4);
    let shown = scene.inspect(&[]);
    assert_eq!((&shown["state"], &shown["lag"]), (&json!("Empty"), &json!(6)));
    scene.apply(json!({}));
    scene.await_status(json!({"lag": 6, "members": 0, "desiredReplicas": 1}));
    scene.patch(json!({"scaling": {"minReplicas": 0}, "template": scene.template(Client::Librdkafka, &[("EVENKEEL_TOPICS", &topic.name)])}));
    scene.await_status(json!({"lag": 0, "members": 1}));
}

#[test]
fn with_no_commit_latest_has_no_lag_until_the_end_moves() {
    let scene = Scene::new("latest");
    let topic = scene.topic("orders", 2);
    topic.produce(50);
    assert_eq!(scene.inspect(&["--topic", &topic.name, "--offset-reset", "latest"])["lag"], 0);
    scene.apply(json!({"topics": [topic.name], "consumer": {"offsetReset": "Latest"}}));
    scene.await_status(json!({"lag": 0, "partitions": 2}));
    topic.produce(3);
    scene.await_status(json!({"lag": 6}));
}

#[test]
fn with_no_commit_earliest_counts_from_the_start_of_the_log() {
    let scene = Scene::new("earliest");
    let topic = scene.topic("orders", 1);
    topic.produce(1000);
    topic.delete_records_before(0, 990);
    assert_eq!(scene.inspect(&["--topic", &topic.name, "--offset-reset", "EARLIEST"])["lag"], 10);
    scene.apply(json!({"topics": [topic.name], "consumer": {"offsetReset": "earliest"}}));
    scene.await_status(json!({"lag": 10}));
}

#[test]
fn records_behind_an_open_transaction_are_blocked_not_lag() {
    let scene = Scene::new("transaction");
    let topic = scene.topic("orders", 1);
    topic.produce(200);
    scene.group.commit(&topic, 0, 200);
    let _transaction = topic.open_transaction(1463);
    let shown = scene.inspect(&["--isolation-level", "read_committed"]);
    assert_eq!((&shown["lag"], &shown["blocked"]), (&json!(0), &json!(1463)));
    assert_eq!(scene.inspect(&["--isolation-level", "ReadUncommitted"])["lag"], 1463);
    scene.apply(json!({"consumer": {"isolationLevel": "read_committed"}}));
    scene.await_status(json!({"lag": 0, "partitions": 1}));
    let series =
        format!("evenkeel_group_blocked_records{{group=\"{0}\",name=\"{0}\",namespace=\"{0}\"}} 1463\n", scene.name);
    assert!(operator::get(&operator::leader(), "metrics").contains(&series));
}

/// A real broker cannot be made to move on between two reads, so `src/kafka` tests their order against a fake one.
#[test]
fn a_commit_ahead_of_the_end_is_no_negative_lag() {
    let scene = Scene::new("ahead");
    let topic = scene.topic("orders", 2);
    topic.produce(100);
    scene.group.commit(&topic, 0, 130);
    scene.group.commit(&topic, 1, 95);
    let shown = scene.inspect(&[]);
    assert_eq!((&shown["partitions"][0]["lag"], &shown["lag"]), (&json!(0), &json!(5)));
    scene.apply(json!({}));
    scene.await_status(json!({"lag": 5}));
}

fn an_older_broker_is_read_and_rolled(version: &str) {
    let broker = OwnBroker::start_version(version);
    let scene = Scene::on(&broker, "older");
    let topic = scene.topic("orders", 2);
    topic.produce(10);
    scene.group.commit(&topic, 0, 4);
    assert_eq!(scene.inspect(&["--offset-reset", "earliest"])["lag"], 16);
    scene.run_on(&topic, json!({"consumer": {"sessionTimeoutSeconds": 300}, "rollout": {"handover": "Cold"}}));
    scene.await_working(2, 2);
    let rebalances = scene.group.rebalances();
    scene.roll();
    scene.await_working(2, 2);
    assert!(rebalances > 0 && scene.group.rebalances() == rebalances, "{:#?}", scene.group.log_lines());
    scene.patch(json!({"scaling": {"maxReplicas": 1}}));
    scene.await_working(1, 2);
}

#[test]
fn kafka_2_8_is_read_and_rolled() {
    an_older_broker_is_read_and_rolled("2.8.2");
}

#[test]
fn kafka_3_9_is_read_and_rolled() {
    an_older_broker_is_read_and_rolled("3.9.1");
}
