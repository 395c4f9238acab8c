//! A bad record, a reset of the offsets, and lag by partition, as an engineer on call meets them.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::{Value, json};

use crate::harness::command::{Run, program};
use crate::harness::journal::Happening;
use crate::harness::objects::items;
use crate::harness::prometheus::Prometheus;
use crate::harness::resource::{merged, processes};
use crate::harness::secured::{self, Port};
use crate::harness::stock_pods::now;
use crate::harness::topic::Topic;
use crate::harness::wait::within;
use crate::harness::{Client, Scene, ensure, eventually};
use crate::scaling::{create_workload, referring};

/// The deadline for a wait that includes the kubelet's back-off.
const LONG_WAIT: Duration = Duration::from_secs(300);

fn placed(scene: &Scene, pods: usize, variable: (&str, &str)) -> Value {
    let scaling = json!({"mode": "Manual", "targetLagSeconds": 30});
    merged(scene.with_variables(&[variable]), json!({"consumer": {"relay": {}}, "scaling": scaling, "replicas": pods}))
}

fn reset(scene: &Scene, flags: &[&str]) -> Result<String, String> {
    scene.evenkeel(&[&["offsets", "reset", &scene.name], flags].concat()).try_run()
}

fn export(scene: &Scene) -> String {
    scene.evenkeel(&["offsets", "export", &scene.name]).run()
}

fn rows(table: &str) -> Vec<String> {
    table.lines().skip(1).map(|line| Vec::from_iter(line.split_whitespace().skip(1)).join(" ")).collect()
}

fn times_handled(scene: &Scene, partition: u32, offset: i64) -> usize {
    scene
        .journal()
        .of(Happening::Record)
        .filter(|it| (it.partition, it.offset) == (Some(partition), Some(offset)))
        .count()
}

/// Returns the record once it is the only suspect.
#[track_caller]
fn await_named(scene: &Scene, partition: u32) -> Value {
    within(LONG_WAIT, "one partition is named", || {
        let record = scene.resource()["status"]["badRecords"][0].clone();
        let suspects: Vec<_> = items(&record["suspects"]).map(|it| &it["partition"]).collect();
        ensure(suspects == [partition], &record).map(|()| record.clone())
    })
}

/// Waits until each of these partitions has had a record handled that was written after this call.
#[track_caller]
fn await_read(scene: &Scene, topic: &Topic, partitions: impl IntoIterator<Item = u32>) {
    let (ends, wanted) = (topic.end_offsets(), BTreeSet::from_iter(partitions));
    within(LONG_WAIT, "the partitions are read", || {
        let journal = scene.journal();
        let records = journal.of(Happening::Record).filter_map(|it| it.partition.zip(it.offset));
        let read = BTreeSet::from_iter(records.filter(|(at, offset)| *offset >= ends[*at as usize]).map(|it| it.0));
        ensure(read == wanted, format!("{read:?}"))
    });
}

#[test]
fn a_record_that_crashes_the_app_is_named_isolated_and_skipped_with_the_command_that_status_gives() {
    const BAD: u32 = 3;
    let scene = Scene::new("bad-record");
    let topic = scene.topic("orders", 4);
    topic.produce(2);
    let producer = topic.produce_unevenly("2,2,2,0");
    scene.run_on(&topic, placed(&scene, 2, ("LAB_BAD_RECORD_FILE", "/journal/bad")));
    scene.await_working(2, 4);
    eventually("there is a placement", || scene.resource()["status"]["placement"]["members"].is_array());
    eventually("the good records are committed", || export(&scene).contains(&format!(",{BAD},2\n")));
    std::fs::write(scene.directory.join("bad"), format!("{BAD}/2")).unwrap();
    topic.produce(2);

    let record = await_named(&scene, BAD);
    assert!(
        record["cause"] == "Crash" && record["suspects"][0]["offset"] == 2 && record["pod"].is_string(),
        "{record}"
    );
    await_read(&scene, &topic, 0..BAD);
    let place = format!("{}/{BAD} at offset 2", topic.name);
    let message = scene.await_message("PartitionsRead", "False", "BadRecord", &place);
    eventually("an Event names it", || scene.events_for("BadRecord").iter().any(|event| event.contains(&place)));
    let doctor = scene.evenkeel(&["doctor", &scene.name]).output().unwrap();
    assert!(!doctor.status.success() && String::from_utf8_lossy(&doctor.stdout).contains(&place), "{doctor:?}");
    assert_eq!(times_handled(&scene, BAD, 3), 0, "a record was skipped unasked");

    let command: Vec<_> = message.rsplit_once(": evenkeel ").unwrap().1.split(' ').collect();
    assert_eq!(rows(&program(env!("CARGO_BIN_EXE_evenkeel"), &command).run()), ["3 2 3 1 0"]);
    scene.await_working(2, 4);
    eventually("nothing is suspect", || scene.resource()["status"]["badRecords"].is_null());
    producer.finish();
    let ends = topic.end_offsets();
    eventually("only that record is left out", || scene.journal().unhandled(&topic, &ends) == [(BAD, 2)]);
}

#[test]
fn long_a_record_that_hangs_the_app_frees_its_neighbours_until_it_passes() {
    let scene = Scene::new("hung-record");
    let topic = scene.topic("orders", 6);
    let producer = topic.produce_steadily(2);
    scene.run_on(&topic, placed(&scene, 2, ("LAB_POISON_FILE", "/journal/poison")));
    scene.await_working(2, 6);
    eventually("the app has committed many times", || times_handled(&scene, 4, 80) > 0);
    std::fs::write(scene.directory.join("poison"), "4").unwrap();
    assert_eq!(await_named(&scene, 4)["cause"], "Hang");
    await_read(&scene, &topic, [0, 1, 2, 3, 5]);

    std::fs::write(scene.directory.join("poison"), "").unwrap();
    await_read(&scene, &topic, 0..6);
    eventually("nothing is suspect", || scene.resource()["status"]["badRecords"].is_null());
    scene.await_working(2, 6);
    producer.finish();
    scene.assert_nothing_lost(&topic);
}

/// The group has read ten records of each of two partitions.
fn replays(scene: &Scene, topic: &Topic) {
    let at = |offsets: [i64; 2]| format!("{0},0,{1}\n{0},1,{2}\n", topic.name, offsets[0], offsets[1]);
    eventually("all is committed", || ensure(export(scene) == at([10, 10]), export(scene)));
    let one = format!("{}:1", topic.name);
    assert_eq!(rows(&reset(scene, &["--topic", &one, "--shift-by", "-4", "--execute"]).unwrap()), ["1 10 6 0 4"]);
    eventually("they are read again", || times_handled(scene, 1, 9) == 2 && export(scene) == at([10, 10]));
    assert_eq!([(0, 9), (1, 5), (1, 6)].map(|(partition, offset)| times_handled(scene, partition, offset)), [1, 1, 2]);
}

fn replays_with(changes: Value) {
    let scene = Scene::new("replay");
    let topic = scene.topic("orders", 2);
    topic.produce(10);
    scene.run_on(&topic, merged(json!({"consumer": {"offsetReset": "Earliest"}}), changes));
    replays(&scene, &topic);
}

#[test]
fn a_replay_under_kip_848_with_a_relay() {
    replays_with(json!({"consumer": {"protocol": "Consumer", "assignor": null, "relay": {}}}));
}

#[test]
fn long_a_replay_under_cold() {
    replays_with(json!({"rollout": {"handover": "Cold"}}));
}

#[test]
fn long_a_replay_under_surge() {
    replays_with(json!({"consumer": {"assignor": "Range"}, "rollout": {"handover": "Surge"}}));
}

#[test]
fn long_a_replay_wakes_a_sleeping_group() {
    let scene = Scene::new("replay-asleep");
    let topic = scene.topic("orders", 2);
    topic.produce(10);
    let scaling = json!({"minReplicas": 0, "sleep": {"afterSeconds": 10}});
    scene.run_on(&topic, json!({"consumer": {"offsetReset": "Earliest"}, "scaling": scaling}));
    scene.assert_nothing_lost(&topic);
    eventually("it sleeps", || scene.resource()["status"]["asleep"].is_object() && scene.pods().is_empty());
    replays(&scene, &topic);
}

#[test]
fn a_replay_of_a_workload() {
    let scene = Scene::new("replay-workload");
    let topic = scene.topic("orders", 2);
    topic.produce(10);
    create_workload(&scene, "Deployment", &topic);
    scene.apply(referring("apps/v1", "Deployment", &topic));
    replays(&scene, &topic);
}

#[test]
fn resets_by_time_and_from_a_file_run_once_and_wrong_ones_touch_no_pod() {
    let scene = Scene::new("reset");
    let topic = scene.topic("orders", 2);
    topic.produce(4);
    let time = jiff::Timestamp::from_millisecond(now()).unwrap().to_string();
    topic.produce(6);
    scene.run_on(&topic, json!({"consumer": {"offsetReset": "Earliest"}, "rollout": {"handover": "Warm"}}));
    let pods = scene.await_working(2, 2);
    let saved = eventually("all is committed", || Some(export(&scene)).filter(|it| it.matches(",10\n").count() == 2));
    let file = scene.directory.join("offsets.csv");

    assert_eq!(rows(&reset(&scene, &["--to-datetime", &time]).unwrap()), ["0 10 4 0 6", "1 10 4 0 6"]);
    assert_eq!(rows(&reset(&scene, &["--by-duration", "1h"]).unwrap()), ["0 10 0 0 10", "1 10 0 0 10"]);
    for (flags, why) in [
        (&["--to-offset", "11"][..], "out of range"),
        (&["--to-earliest", "--topic", "other"], "no topic \"other\""),
        (&["--to-datetime", "2026-03-01T12:00:00"], "has no time zone"),
    ] {
        let refusal = reset(&scene, &[flags, &["--execute"]].concat()).unwrap_err();
        assert!(refusal.contains(why), "{refusal}");
    }
    assert_eq!(processes(&scene.pods()), processes(&pods));

    reset(&scene, &["--to-datetime", &time, "--execute"]).unwrap();
    eventually("they are read again", || times_handled(&scene, 0, 9) == 2 && export(&scene) == saved);
    assert_eq!([3, 4].map(|offset| times_handled(&scene, 0, offset)), [1, 2]);
    let mut done = scene.kubectl(&["get", "offsetresets", "-ojson"]).json()["items"][0].take();
    assert_eq!(done["status"]["partitions"][1], json!({"topic": topic.name, "partition": 1, "from": 10, "to": 4}));

    // This is what a GitOps tool does with an object that someone has deleted.
    let name = done["metadata"]["name"].as_str().unwrap().to_owned();
    scene.kubectl(&["delete", "offsetreset", &name]).run();
    scene.apply_object("kafka.evenkeel.dev/v1alpha1", "OffsetReset", &name, done["spec"].take());
    eventually("the same reset is refused", || {
        let status = scene.kubectl(&["get", "offsetreset", &name, "-ojson"]).json()["status"].take();
        ensure(status["phase"] == "Refused", status)
    });

    std::fs::write(&file, saved.replace(",1,10", ",1,8").replace('\n', "\r\n")).unwrap();
    let changes = reset(&scene, &["--from-file", file.to_str().unwrap(), "--execute"]).unwrap();
    assert_eq!(rows(&changes), ["0 10 10 0 0", "1 10 8 0 2"]);
    eventually("they are read a third time", || times_handled(&scene, 1, 9) == 3);
    assert_eq!(times_handled(&scene, 0, 9), 2);
}

#[test]
fn a_reset_is_refused_for_a_missing_acl_and_for_a_stranger() {
    let scene = Scene::on(&secured::broker(), "reset-refused");
    let topic = scene.topic("orders", 1);
    topic.produce(10);
    scene.group.commit(&topic, 0, 4);
    scene.group.broker.client(&["set-password", &scene.name, "password"]).run();
    scene.secret("user", &[("username", &scene.name), ("password", "password")]);
    scene.allow_describing(&scene.name, &topic);
    scene.secret("ca", &[("ca.crt", &std::fs::read_to_string(secured::file("ca.crt")).unwrap())]);
    let sasl = json!({"mechanism": "scram-sha-512", "secretRef": {"name": "user"}});
    let kafka =
        json!({"bootstrapServers": Port::Login.address(), "tls": {"caSecretRef": {"name": "ca"}}, "sasl": sasl});
    scene.apply(json!({"topics": [topic.name], "kafka": kafka}));
    scene.await_status(json!({"lag": 6}));
    let await_refusal = |why: &str| {
        eventually(why, || {
            let answer = reset(&scene, &["--to-earliest"]);
            ensure(answer.as_ref().is_err_and(|refusal| refusal.contains(why)), format!("{answer:?}"))
        });
        assert!(reset(&scene, &["--to-earliest", "--execute"]).unwrap_err().contains(why));
    };
    await_refusal("Read ACL on the group");
    scene.allow(&scene.name, "read", "group", &scene.group.id);
    await_refusal(&format!("Read ACL on topic {}", topic.name));
    scene.allow(&scene.name, "read", "topic", &topic.name);
    eventually("it is allowed", || reset(&scene, &["--shift-by", "2", "--execute"]));
    scene.await_status(json!({"lag": 4}));
    let _stranger = scene.start_process(Client::Librdkafka, "laptop", &[("EVENKEEL_TOPICS", &topic.name)]);
    await_refusal("laptop");
}

#[test]
fn prometheus_has_each_partitions_lag_and_owner() {
    let scene = Scene::new("partition-lag");
    let (topic, prometheus) = (scene.topic("orders", 2), Prometheus::start(&scene));
    topic.produce(5);
    let poisonable = scene.with_variables(&[("LAB_POISON_FILE", "/journal/poison")]);
    scene.run_on(&topic, merged(poisonable, json!({"consumer": {"offsetReset": "Earliest"}})));
    scene.await_working(2, 2);
    scene.await_status(json!({"lag": 0}));
    std::fs::write(scene.directory.join("poison"), "1").unwrap();
    topic.produce(3);
    let series = |name: &str, partition| {
        format!(
            "evenkeel_partition_{name}{{name=\"{}\",topic=\"{}\",partition=\"{partition}\"}}",
            scene.name, topic.name
        )
    };
    eventually("each figure is right", || {
        let figures = [("lag_records", [0.0, 3.0]), ("committed_offset", [8.0, 5.0]), ("end_offset", [8.0, 8.0])];
        for (name, expected) in figures {
            let found = [prometheus.value(&series(name, 0))?, prometheus.value(&series(name, 1))?];
            ensure(found == expected, format!("{name}: {found:?}"))?;
        }
        let seconds = [prometheus.value(&series("lag_seconds", 0))?, prometheus.value(&series("lag_seconds", 1))?];
        ensure(seconds[0] == 0.0 && seconds[1] >= 5.0, format!("{seconds:?}"))
    });
    let owner = scene.journal().owners()[&(topic.name.clone(), 1)].pod.clone();
    assert_eq!(prometheus.query(&series("owner", 1))[0].labels["pod"], owner);
    let ready = format!("evenkeel_group_condition{{name=\"{}\",condition=\"KafkaReadable\"}}", scene.name);
    assert!(!prometheus.query(&ready)[0].labels["reason"].is_empty());
}
