//! A group that stops reading is reported, and a revision is rolled back only when it is to blame.

use std::time::Duration;

use serde_json::{Value, json};

use crate::harness::command::{Process, Run};
use crate::harness::consumer::CRASH_FILE;
use crate::harness::journal::Happening;
use crate::harness::objects::{Pod, condition, items};
use crate::harness::resource::{merged, processes};
use crate::harness::topic::Topic;
use crate::harness::wait::within;
use crate::harness::{Scene, ensure, eventually, operator};
use crate::warm::warm;

/// The deadline for a wait that includes the operator's own timeouts and back-offs.
const LONG_WAIT: Duration = Duration::from_secs(420);
const RECORDS_PER_SECOND: u32 = 2;
/// Pods with this variable block on the partitions that [`poison`] lists.
const POISONABLE: (&str, &str) = ("LAB_POISON_FILE", "/journal/poison");

/// A group with one partition for each pod, under a light load.
struct Running {
    topic: Topic,
    producer: Process,
    pods: Vec<Pod>,
}

fn start(scene: &Scene, size: usize, changes: Value) -> Running {
    let topic = scene.topic("orders", size as u32);
    let producer = topic.produce_steadily(RECORDS_PER_SECOND);
    scene.run_on(&topic, merged(json!({"scaling": {"minReplicas": size, "maxReplicas": size}}), changes));
    Running { topic, producer, pods: scene.await_working(size, size) }
}

/// Waits for 20 seconds' worth of records on partition 0, in which the operator sees how often the app commits.
fn await_usual_commits(scene: &Scene) {
    let handled = || scene.journal().of(Happening::Record).filter(|entry| entry.partition == Some(0)).count();
    let wanted = handled() + 20 * RECORDS_PER_SECOND as usize;
    eventually("the app has committed many times", || handled() >= wanted);
}

/// `partitions` are numbers with spaces between them. An empty list lets the consumers go on.
fn poison(scene: &Scene, partitions: &str) {
    std::fs::write(scene.directory.join("poison"), partitions).unwrap();
}

/// The messages of doctor's failed checks with this name. Also asserts that its exit code agrees with its checks.
fn doctor_failures(scene: &Scene, name: &str) -> String {
    let output = scene.evenkeel(&["doctor", &scene.name, "-ojson"]).output().unwrap();
    let checks: Value = serde_json::from_slice(&output.stdout).unwrap();
    let failed: Vec<_> = items(&checks).filter(|check| check["result"] == "failed").collect();
    assert_eq!(output.status.code(), Some(i32::from(!failed.is_empty())), "{checks}");
    failed.iter().filter(|check| check["check"] == name).map(|check| check["message"].to_string()).collect()
}

/// Returns the reason for the abort.
#[track_caller]
fn await_abort(scene: &Scene) -> String {
    let reason = within(LONG_WAIT, "the revision is aborted", || {
        let status = scene.resource()["status"].take();
        status["rollout"]["abort"]["reason"].as_str().map(str::to_owned).ok_or(status.to_string())
    });
    scene.await_condition("Stalled", "True", "RolloutAborted");
    reason
}

/// Returns the status, after checking that it shows no abort.
#[track_caller]
fn status_without_abort(scene: &Scene) -> Value {
    let status = scene.resource()["status"].take();
    assert!(status["rollout"]["abort"].is_null(), "a good revision was aborted: {}", status["rollout"]);
    status
}

/// Waits until the new revision is stable and every pod runs it, and fails as soon as it is aborted.
#[track_caller]
fn await_rolled_out(scene: &Scene, old: &[Pod]) {
    within(LONG_WAIT, "the new revision is stable on every pod", || {
        let status = status_without_abort(scene);
        let is_new = status["revision"] != old[0].revision() && status["goodRevision"] == status["revision"];
        ensure(is_new && status["rollout"]["state"] == "Stable" && status["updatedReplicas"] == old.len(), status)
    });
    assert_eq!(scene.events_for("RolloutAborted"), Vec::<String>::new());
}

/// Waits until only pods of the first revision are left, and they have read everything.
#[track_caller]
fn await_rolled_back(scene: &Scene, Running { topic, producer, pods: old }: Running) {
    let pods = eventually("the stable revision is back", || {
        let pods = scene.pods();
        let is_stable = |pod: &Pod| pod.is_ready() && pod.revision() == old[0].revision();
        ensure(pods.len() == old.len() && pods.iter().all(is_stable), format!("{pods:?}")).map(|()| pods)
    });
    scene.await_busy(&pods, old.len());
    producer.finish();
    topic.produce(1);
    scene.assert_nothing_lost(&topic);
    scene.await_status(json!({"goodRevision": old[0].revision(), "lag": 0}));
}

#[test]
fn a_group_that_stops_reading_is_reported_and_recovers() {
    let scene = Scene::new("unread");
    let running = start(&scene, 2, scene.with_variables(&[POISONABLE]));
    let topic = &running.topic.name;
    let metric = |name: &str| operator::metric(&format!("evenkeel_{name}{{group=\"{}\"", scene.name));
    let rollout_status = || scene.evenkeel(&["rollout", "status", &scene.name, "--watch=false"]).try_run();
    await_usual_commits(&scene);
    assert_eq!(doctor_failures(&scene, "Partitions"), "");

    poison(&scene, "0 1");
    scene.await_message("PartitionsRead", "False", "PartitionsStuck", topic);
    scene.await_status(json!({"unread": {"count": 2}}));
    scene.await_condition("Ready", "False", "PartitionsStuck");
    eventually("a Warning names the topic", || {
        let events = scene.events();
        let warns = events
            .iter()
            .any(|it| it.kind == "Warning" && it.reason == "PartitionsUnread" && it.message.contains(topic));
        ensure(warns, format!("{events:?}"))
    });
    eventually("the metrics show it", || {
        metric("group_unread_partitions") == 2.0 && metric("partition_unread_seconds") > 0.0
    });
    let failures = doctor_failures(&scene, "Partitions");
    let page = scene.evenkeel(&["status", &scene.name]).run();
    for (partition, pod) in running.pods.iter().enumerate() {
        let partition = format!("{topic}/{partition}");
        assert!(failures.contains(&partition) && failures.contains(pod.name()), "{failures}");
        assert!(page.lines().any(|line| line.starts_with(&partition) && line.contains("Stuck")), "{page}");
    }
    assert!(rollout_status().unwrap_err().contains("is not complete"));

    poison(&scene, "");
    eventually("every partition is read again", || {
        let resource = scene.resource();
        let is_read = condition(&resource, "PartitionsRead").is_some_and(|it| it["status"] == "True");
        ensure(is_read && resource["status"]["unread"].is_null(), &resource["status"])
    });
    assert_eq!(processes(&scene.await_size(2)), processes(&running.pods));
    eventually("the metrics are clear", || {
        metric("group_unread_partitions") + metric("partition_unread_seconds") == 0.0
    });
    eventually("doctor passes", || scene.evenkeel(&["doctor", &scene.name]).try_run());
    eventually("rollout status passes", rollout_status);
}

#[test]
fn doctor_fails_and_names_the_pods_when_they_all_crash() {
    let scene = Scene::new("all-crash");
    let _running = start(&scene, 2, scene.with_variables(&[("LAB_CRASH_IF_FILE", CRASH_FILE)]));
    assert_eq!(doctor_failures(&scene, "Containers"), "");
    scene.set_crash_file(true);
    eventually("doctor names both pods", || {
        let (failures, pods) = (doctor_failures(&scene, "Containers"), scene.pods());
        let names_all = pods.len() == 2 && pods.iter().all(|pod| failures.contains(pod.name()));
        ensure(names_all && failures.contains("keeps crashing") && failures.contains("evenkeel logs"), &failures)
    });
}

#[test]
fn long_a_version_that_hangs_after_30_seconds_is_rolled_back() {
    let scene = Scene::new("hangs-late");
    let running = start(&scene, 2, warm(json!({})));
    await_usual_commits(&scene);
    // A hung consumer ignores SIGTERM, so a short grace period saves time.
    let grace = json!({"template": {"spec": {"terminationGracePeriodSeconds": 5}}});
    scene.patch(merged(scene.with_variables(&[("LAB_HANG_AFTER_SECONDS", "30")]), grace));
    assert_eq!(await_abort(&scene), "NoProgress");
    await_rolled_back(&scene, running);
}

#[test]
fn a_version_that_crashes_20_seconds_after_each_start_is_rolled_back() {
    let scene = Scene::new("crashes-late");
    let running = start(&scene, 2, warm(json!({})));
    scene.patch(scene.with_variables(&[("LAB_CRASH_AFTER_SECONDS", "20")]));
    assert_eq!(await_abort(&scene), "Crashing");
    await_rolled_back(&scene, running);
}

#[test]
fn a_broken_deploy_to_a_sleeping_group_is_rolled_back_when_it_wakes() {
    let scene = Scene::new("broken-asleep");
    let sleeps =
        json!({"consumer": {"offsetReset": "Earliest"}, "scaling": {"minReplicas": 0, "sleep": {"afterSeconds": 10}}});
    let Running { topic, producer, pods } = start(&scene, 1, sleeps);
    let stable = pods[0].revision();
    producer.finish();
    eventually("it sleeps", || {
        let status = scene.resource()["status"].take();
        ensure(status["asleep"].is_object() && status["members"] == 0 && scene.pods().is_empty(), status)
    });

    scene.patch(scene.with_variables(&[("LAB_CRASH", "1")]));
    eventually("the operator has seen the new revision", || scene.resource()["status"]["revision"] != stable);
    topic.produce(5);
    assert_eq!(await_abort(&scene), "Crashing");
    // The new revision exits before it joins, so only the stable one can handle these records.
    scene.assert_nothing_lost(&topic);
    scene.await_status(json!({"goodRevision": stable}));
}

#[test]
fn a_recreate_under_surge_to_an_image_that_cannot_be_pulled_is_rolled_back() {
    let scene = Scene::new("recreate-no-image");
    let running = start(&scene, 2, json!({"rollout": {"handover": "Surge", "strategy": "Recreate"}}));
    scene.patch(scene.with_image("localhost/missing:1"));
    await_abort(&scene);
    await_rolled_back(&scene, running);
}

#[test]
fn long_a_sink_that_commits_by_size_is_not_rolled_back_under_a_trickle() {
    const FILE: u32 = 80;
    let scene = Scene::new("sink");
    let topic = scene.topic("orders", 1);
    // By day it fills a file, and so commits, every two seconds.
    let day = topic.produce_steadily(FILE / 2);
    scene.run_on(&topic, warm(scene.with_variables(&[("LAB_COMMIT_EVERY_RECORDS", &FILE.to_string())])));
    let old = scene.await_working(1, 1);
    let await_offset = |what: &str, offset: i64| {
        within(LONG_WAIT, what, || {
            status_without_abort(&scene);
            scene.journal().of(Happening::Record).any(|entry| entry.offset >= Some(offset))
        });
    };
    await_offset("it has written ten more files", topic.end_offsets()[0] + i64::from(10 * FILE));
    day.finish();

    // Fill the last file, so that the next commit is 80 seconds of the trickle away.
    topic.produce(FILE - topic.end_offsets()[0] as u32 % FILE);
    let night_begins = topic.end_offsets()[0];
    await_offset("the last file is full", night_begins - 1);
    let _night = topic.produce_steadily(1);
    scene.roll();
    await_offset("it has written two files by night", night_begins + i64::from(2 * FILE));
    await_rolled_out(&scene, &old);
}

#[test]
fn long_a_poison_record_on_the_canary_does_not_abort_the_rollout() {
    let scene = Scene::new("poison");
    let Running { topic, producer, pods: old } = start(&scene, 3, warm(scene.with_variables(&[POISONABLE])));
    await_usual_commits(&scene);
    scene.roll();
    let partition = eventually("the canary has handled a record", || {
        let is_new = |name: &str| old.iter().all(|pod| pod.name() != name);
        scene.journal().of(Happening::Record).find(|entry| is_new(&entry.pod)).and_then(|entry| entry.partition)
    });
    poison(&scene, &partition.to_string());
    eventually("that partition alone is reported", || {
        let unread = status_without_abort(&scene)["unread"].take();
        ensure(unread["count"] == 1 && unread["partitions"][0]["partition"] == partition, unread)
    });
    within(LONG_WAIT, "the stable revision fails on it too", || {
        status_without_abort(&scene);
        !scene.events_for("RevisionCleared").is_empty()
    });

    poison(&scene, "");
    await_rolled_out(&scene, &old);
    producer.finish();
    scene.assert_nothing_lost(&topic);
}

#[test]
fn long_two_pods_that_drop_out_of_the_group_are_replaced_one_at_a_time() {
    let scene = Scene::new("two-drop-out");
    let running = start(&scene, 3, scene.with_variables(&[("LAB_MORTAL", "1")]));
    let (dropped, survivor) = running.pods.split_at(2);
    for pod in dropped {
        std::fs::write(scene.directory.join(format!("{}.die", pod.name())), "").unwrap();
    }
    scene.await_condition("PodsJoined", "False", "PodOutsideGroup");
    let remaining = || {
        let is_dropped = |pod: &&Pod| !pod.is_terminating() && dropped.iter().any(|it| it.uid() == pod.uid());
        scene.pods().iter().filter(is_dropped).count()
    };
    let left = within(LONG_WAIT, "one of them is replaced", || Some(remaining()).filter(|left| *left < 2));
    assert_eq!(left, 1, "both were stopped at once");
    within(LONG_WAIT, "the other is replaced", || remaining() == 0);
    assert!(processes(&scene.await_working(3, 3)).contains(&processes(survivor)[0]));
}
