//! Sleep never costs a record. These apps start at the end of a partition that has no commit, and do not say so.

use std::time::Duration;

use serde_json::{Value, json};

use crate::harness::broker::OwnBroker;
use crate::harness::command::Run;
use crate::harness::objects::condition;
use crate::harness::resource::merged;
use crate::harness::secured::{self, Port};
use crate::harness::topic::Topic;
use crate::harness::wait::{throughout, within};
use crate::harness::{Client, Scene, ensure, eventually};

fn sleeper(scene: &Scene, client: Client, changes: Value) -> Value {
    let template = scene.template(client, &[("EVENKEEL_AUTO_OFFSET_RESET", "latest")]);
    let scaling = json!({"minReplicas": 0, "maxReplicas": 1, "sleep": {"afterSeconds": 5}});
    merged(json!({"template": template, "scaling": scaling}), changes)
}

fn run_on(scene: &Scene, client: Client, topic: &Topic) {
    scene.apply(sleeper(scene, client, json!({"topics": [topic.name]})));
}

#[track_caller]
fn await_sleep(scene: &Scene) {
    eventually("it sleeps", || {
        let status = scene.resource()["status"].take();
        ensure(status["asleep"].is_object() && status["members"] == 0 && scene.pods().is_empty(), status)
    });
}

fn a_new_group_on_an_empty_topic(client: Client) {
    let scene = Scene::new("sleep-new");
    let topic = scene.topic("orders", 2);
    run_on(&scene, client, &topic);
    await_sleep(&scene);
    topic.produce(5);
    scene.assert_nothing_lost(&topic);
}

fn empty_partitions_beside_committed_ones(client: Client) {
    let scene = Scene::new("sleep-beside");
    let topic = scene.topic("orders", 1);
    topic.produce(2);
    scene.group.commit(&topic, 0, 0);
    topic.grow_to(3);
    run_on(&scene, client, &topic);
    scene.assert_nothing_lost(&topic);
    await_sleep(&scene);
    topic.produce(5);
    scene.assert_nothing_lost(&topic);
}

fn partitions_added_during_sleep(client: Client) {
    let scene = Scene::new("sleep-grown");
    let topic = scene.topic("orders", 1);
    run_on(&scene, client, &topic);
    await_sleep(&scene);
    topic.grow_to(3);
    topic.produce(5);
    scene.assert_nothing_lost(&topic);
}

fn a_new_topic_that_matches_the_pattern(client: Client) {
    let scene = Scene::new("sleep-pattern");
    scene.topic("eu", 1);
    scene.apply(sleeper(&scene, client, json!({"topicPattern": scene.topic_name(".*")})));
    await_sleep(&scene);
    let topic = scene.topic("us", 2);
    topic.produce(5);
    scene.assert_nothing_lost(&topic);
}

/// Retention takes records that were too few to wake the group. Those that are left must still be read.
fn a_commit_below_the_start_of_the_log(client: Client) {
    let scene = Scene::new("sleep-expired");
    let topic = scene.topic("orders", 1);
    scene.group.commit(&topic, 0, 0);
    let changes = json!({"topics": [topic.name], "scaling": {"sleep": {"thresholdRecords": 10}}});
    scene.apply(sleeper(&scene, client, changes));
    await_sleep(&scene);
    topic.produce(8);
    topic.delete_records_before(0, 2);
    topic.produce(8);
    eventually("all that is left is handled", || {
        let unhandled = scene.journal().unhandled(&topic, &[16]);
        ensure(unhandled == [(0, 0), (0, 1)], format!("{unhandled:?}"))
    });
}

macro_rules! with_both_clients {
    ($($case:ident),+) => {$(
        mod $case {
            #[test]
            fn librdkafka_skips_nothing() {
                super::$case(super::Client::Librdkafka);
            }

            #[test]
            fn java_skips_nothing() {
                super::$case(super::Client::Java);
            }
        }
    )+};
}

with_both_clients!(
    a_new_group_on_an_empty_topic,
    empty_partitions_beside_committed_ones,
    partitions_added_during_sleep,
    a_new_topic_that_matches_the_pattern,
    a_commit_below_the_start_of_the_log
);

#[test]
fn a_share_group_skips_nothing() {
    let scene = Scene::new("sleep-share");
    let topic = scene.topic("orders", 1);
    scene.apply(sleeper(&scene, Client::Java, json!({"topics": [topic.name], "consumer": {"protocol": "Share"}})));
    for partitions in [2, 3] {
        await_sleep(&scene);
        topic.grow_to(partitions);
        topic.produce(5);
        scene.assert_nothing_lost(&topic);
    }
}

/// Only the app knows whether it wants the records that were there before it.
#[test]
fn records_with_no_commit_keep_one_pod_until_the_app_commits() {
    let scene = Scene::new("sleep-uncommitted");
    let topic = scene.topic("orders", 2);
    topic.produce(3);
    run_on(&scene, Client::Librdkafka, &topic);
    scene.await_message("AbleToScale", "False", "CommitsMissing", &topic.name);
    let pods = scene.await_size(1);
    scene.await_busy(&pods, 2);
    throughout(Duration::from_secs(10), "the pod stays", || !scene.pod(pods[0].name()).is_terminating());

    topic.produce(1);
    await_sleep(&scene);
    assert_eq!(scene.journal().unhandled(&topic, &[4, 4]), [(0, 0), (0, 1), (0, 2), (1, 0), (1, 1), (1, 2)]);
    assert_eq!(condition(&scene.resource(), "AbleToScale").unwrap()["status"], "True");
}

/// The broker is asked while the pod is a member, and must still tell which ACL is missing.
#[test]
fn long_one_pod_stays_until_the_operator_may_commit() {
    let scene = Scene::on(&secured::broker(), "sleep-acl");
    let (topic, open_port) = (scene.topic("orders", 1), scene.group.broker.address());
    scene.allow_describing("plain", &topic);
    scene.allow("plain", "read", "group", &scene.group.id);
    scene.secret("user", &[("username", "plain"), ("password", "plain-password")]);
    let sasl = json!({"mechanism": "Plain", "secretRef": {"name": "user"}});
    let variables = [("EVENKEEL_AUTO_OFFSET_RESET", "latest"), ("EVENKEEL_BOOTSTRAP_SERVERS", &open_port)];
    let changes = json!({
        "kafka": {"bootstrapServers": Port::LoginWithoutTls.address(), "sasl": sasl}, "topics": [topic.name],
        "template": scene.template(Client::Librdkafka, &variables), "scaling": {"minReplicas": 1, "sleep": null},
    });
    scene.apply(sleeper(&scene, Client::Librdkafka, changes));
    let pods = scene.await_size(1);
    scene.patch(json!({"scaling": {"minReplicas": 0, "sleep": {"afterSeconds": 5}}}));
    scene.await_message("AbleToScale", "False", "CommitsMissing", &format!("the Read ACL on topic {}", topic.name));
    assert!(!scene.pod(pods[0].name()).is_terminating());

    scene.allow("plain", "read", "topic", &topic.name);
    await_sleep(&scene);
    topic.produce(5);
    scene.assert_nothing_lost(&topic);
}

#[test]
fn a_sleeping_group_that_cannot_be_read_gets_one_pod() {
    let (scene, nowhere) = (Scene::new("sleep-unreadable"), OwnBroker::unstarted());
    let topic = scene.topic("orders", 2);
    run_on(&scene, Client::Librdkafka, &topic);
    await_sleep(&scene);
    scene.patch(json!({"kafka": {"bootstrapServers": nowhere.address()}}));
    throughout(Duration::from_secs(20), "a short outage wakes nothing", || scene.pods().is_empty());
    within(Duration::from_secs(40), "one pod runs", || scene.pods().len() == 1);
}

#[test]
fn resources_of_one_group_on_different_topics_are_both_sized_and_one_sleeps_and_wakes() {
    let scene = Scene::new("shared-group");
    let (errors, outcomes) = (scene.topic("errors", 1), scene.topic("outcomes", 4));
    let spec = |topic: &Topic, scaling: Value| {
        json!({
            "kafka": {"bootstrapServers": scene.group.broker.address()}, "groupId": scene.group.id,
            "topics": [topic.name], "consumer": {"offsetReset": "Earliest", "relay": {}},
            "scaling": merged(json!({"targetLagSeconds": 30, "maxReplicas": 2, "takeOver": true}), scaling),
            "template": scene.template(Client::Librdkafka, &[("LAB_WORK_MS", "100")]),
        })
    };
    errors.produce(1);
    scene.group.commit(&errors, 0, 0);
    scene.apply(spec(&errors, json!({"minReplicas": 0, "sleep": {"afterSeconds": 5}})));
    scene.apply_object("kafka.evenkeel.dev/v1alpha1", "ConsumerGroup", "outcomes", spec(&outcomes, json!({})));
    scene.assert_nothing_lost(&errors);

    // One pod handles 10 records a second, and 16 arrive.
    let _producer = outcomes.produce_steadily(4);
    eventually("the second resource has two pods", || {
        let status = scene.kubectl(&["get", "kcg", "outcomes", "--output=json"]).json()["status"].take();
        ensure(status["readyReplicas"] == 2, status)
    });
    eventually("the first sleeps", || scene.resource()["status"]["asleep"].is_object() && scene.pods().is_empty());
    errors.produce(3);
    scene.assert_nothing_lost(&errors);
}

#[test]
fn members_that_read_only_other_topics_take_no_room() {
    let scene = Scene::new("shared-capped");
    let (outcomes, other) = (scene.topic("outcomes", 4), scene.topic("other", 3));
    let start = |name| scene.start_process(Client::Librdkafka, name, &[("EVENKEEL_TOPICS", &other.name)]);
    let _others = ["first", "second", "third"].map(start);
    eventually("the others read", || scene.journal().owners().len() == 3);
    scene.apply(json!({
        "topics": [outcomes.name], "consumer": {"offsetReset": "Earliest", "relay": {}},
        "scaling": {"targetLagSeconds": 30, "maxReplicas": 2},
        "template": scene.template(Client::Librdkafka, &[("LAB_WORK_MS", "100")]),
    }));
    let _producer = outcomes.produce_steadily(4);
    scene.await_status(json!({"desiredReplicas": 2, "readyReplicas": 2}));
}
