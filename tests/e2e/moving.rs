//! From a Deployment with a ScaledObject to a ConsumerGroup and back, under load.

use serde_json::{Value, json};

use crate::harness::command::{Process, Run, helm};
use crate::harness::operator::{self, Redeployed};
use crate::harness::resource::{merged, processes};
use crate::harness::topic::Topic;
use crate::harness::{Client, Scene, ensure, eventually};

/// The consumers' session timeout. A partition that waited for a dead member would pause for this long.
const SESSION_SECONDS: i64 = 120;

struct Legacy {
    topic: Topic,
    load: Process,
    deployment: Value,
    scaled_object: Value,
}

impl Legacy {
    fn start(scene: &Scene, pods: usize, partitions: u32) -> Self {
        let (topic, brokers, session) =
            (scene.topic("orders", partitions), scene.group.broker.address(), format!("{SESSION_SECONDS}000"));
        let mut template = scene.template(
            Client::Librdkafka,
            &[
                ("EVENKEEL_BOOTSTRAP_SERVERS", &brokers),
                ("EVENKEEL_GROUP_ID", &scene.group.id),
                ("EVENKEEL_TOPICS", &topic.name),
                ("EVENKEEL_ASSIGNOR", "cooperative-sticky"),
                ("EVENKEEL_SESSION_TIMEOUT_MS", &session),
            ],
        );
        let (metadata, labels) = (json!({"name": scene.name}), json!({"app": "orders"}));
        template["metadata"] = json!({"labels": labels});
        let spec = json!({"replicas": pods, "selector": {"matchLabels": labels}, "template": template});
        let deployment = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": spec});
        let trigger = json!({"bootstrapServers": brokers, "consumerGroup": scene.group.id, "topic": topic.name, "lagThreshold": "50"});
        let spec = json!({"scaleTargetRef": metadata, "minReplicaCount": 1, "triggers": [{"type": "kafka", "metadata": trigger}]});
        let scaled_object =
            json!({"apiVersion": "keda.sh/v1alpha1", "kind": "ScaledObject", "metadata": metadata, "spec": spec});
        apply(scene, &deployment.to_string());
        await_readers(scene, pods, |_| true);
        Self { load: topic.produce_steadily(5), topic, deployment, scaled_object }
    }

    fn convert(&self, scene: &Scene, step: &str) {
        let live = scene.kubectl(&["get", "deployment", &scene.name, "--output=yaml"]).run();
        let input = format!("{live}---\n{}", self.scaled_object);
        apply(scene, &scene.evenkeel(&["convert", "--to", step, "-f", "-"]).try_with_input(&input).unwrap());
    }

    fn assert_unharmed(self, scene: &Scene) {
        self.load.finish();
        scene.assert_nothing_lost(&self.topic);
        let pause = scene.journal().longest_pause();
        println!("the longest pause was {pause} ms");
        assert!(pause < SESSION_SECONDS * 1000 / 4, "a partition was unread for {pause} ms");
    }
}

fn apply(scene: &Scene, manifest: &str) {
    scene.kubectl(&["apply", "--filename=-"]).try_with_input(manifest).unwrap();
}

#[track_caller]
fn await_readers(scene: &Scene, pods: usize, is_expected: impl Fn(&str) -> bool) {
    eventually(&format!("{pods} pods read"), || {
        let journal = scene.journal();
        let readers: std::collections::BTreeSet<_> = journal.owners().values().map(|it| it.pod.clone()).collect();
        ensure(readers.len() == pods && readers.iter().all(|pod| is_expected(pod)), format!("{readers:?}"))
    });
}

fn is_seated(pod: &str) -> bool {
    pod.rsplit_once("-p").is_some_and(|(_, turn)| turn.parse::<u8>().is_ok())
}

#[test]
fn a_deployment_is_observed_then_sized_then_replaced_and_comes_back() {
    let scene = Scene::new("steps");
    let legacy = Legacy::start(&scene, 3, 6);
    legacy.convert(&scene, "observe");
    scene.await_condition("Ready", "True", "Observing");
    let page = scene.evenkeel(&["status", &scene.name]).run();
    assert!(scene.journal().owners().values().all(|owner| page.contains(&owner.pod)), "{page}");
    assert!(scene.evenkeel(&["convert", &format!("deploy/{}", scene.name)]).run().contains("replicas: 3"));

    legacy.convert(&scene, "workload-ref");
    scene.await_condition("Ready", "True", "Sizing");
    assert_eq!(scene.events_for("ScaledDown"), [""; 0]);
    scene.patch(json!({"scaling": {"pausedReplicas": 2}}));
    scene.await_rebalance("Resize", "Deployment");
    await_readers(&scene, 2, |_| true);

    // The size stays pinned, since the lag of a rebalance may grow a group whose capacity is not yet known.
    legacy.convert(&scene, "template");
    scene.await_size(2);
    scene.kubectl(&["delete", "deployment", &scene.name]).run();
    await_readers(&scene, 2, is_seated);

    scene.patch(json!({"scaling": {"pausedReplicas": null, "paused": true}}));
    apply(&scene, &legacy.deployment.to_string());
    await_readers(&scene, 5, |_| true);
    scene.delete();
    await_readers(&scene, 3, |pod| !is_seated(pod));
    legacy.assert_unharmed(&scene);
}

#[test]
fn a_cutover_in_one_commit_starts_at_the_present_size() {
    let scene = Scene::new("cutover");
    let legacy = Legacy::start(&scene, 3, 3);
    legacy.convert(&scene, "template");
    scene.kubectl(&["delete", "deployment", &scene.name, "--wait=false"]).run();
    await_readers(&scene, 3, is_seated);
    assert!(scene.events_for("ScaledUp")[0].starts_with("From 0 to 3 pods"), "{:?}", scene.events());
    legacy.assert_unharmed(&scene);
}

#[test]
fn members_in_another_cluster_keep_their_share_until_they_leave() {
    let scene = Scene::new("two-clusters");
    let topic = scene.topic("orders", 3);
    let load = topic.produce_steadily(5);
    let variables = [
        ("EVENKEEL_TOPICS", &*topic.name),
        ("EVENKEEL_ASSIGNOR", "cooperative-sticky"),
        ("EVENKEEL_INSTANCE_ID", "far"),
    ];
    let far = scene.start_process(
        Client::Librdkafka,
        "far",
        &[&variables[..], &[("EVENKEEL_SESSION_TIMEOUT_MS", "10000")]].concat(),
    );
    await_readers(&scene, 1, |_| true);
    scene.run_on(&topic, json!({"rollout": {"handover": "Warm"}}));
    scene.await_size(2);
    await_readers(&scene, 3, |_| true);
    let seats = scene.journal().seats();
    scene.roll();
    scene.await_size(2);
    assert_eq!(scene.journal().seats(), seats);
    far.stop();
    scene.await_working(3, 3);
    assert_eq!(scene.events_for("MembersRemoved"), [""; 0]);
    load.finish();
    scene.assert_nothing_lost(&topic);
}

#[test]
fn new_values_and_an_uninstall_restart_no_consumer() {
    let scene = Scene::alone("uninstall");
    let release = |verb: &str, flags: &[&str]| {
        helm(&[verb, "evenkeel", "--namespace", operator::NAMESPACE, "--wait"]).args(flags).run()
    };
    let _restored = Redeployed;
    let topic = scene.topic("orders", 2);
    let load = topic.produce_steadily(5);
    scene.run_on(&topic, json!({"rollout": {"handover": "Warm"}}));
    let (pods, rebalances) = (processes(&scene.await_working(2, 2)), scene.group.rebalances());

    let values = json!({"podAnnotations": {"upgraded": "yes"}, "groupViewers": [], "statusViewers": [{"kind": "User", "name": "reader"}]});
    release("upgrade", &["charts/evenkeel", "--reuse-values", "--set-json", &values.to_string()]);
    operator::await_rollout();
    scene.await_status(json!({"operator": "evenkeel/evenkeel"}));
    assert_eq!(processes(&scene.await_size(2)), pods);
    scene.kubectl(&["create", "rolebinding", "reader", "--clusterrole=view", "--user=reader"]).run();
    eventually("a status viewer is answered", || {
        scene.evenkeel(&["status", &scene.name, "--as=reader", "-ojson"]).json()["notLive"].is_null()
    });

    crate::harness::command::kubectl(&["delete", "clusterrolebinding", "evenkeel"]).run();
    eventually("doctor finds the missing rights", || {
        String::from_utf8(scene.evenkeel(&["doctor", &scene.name]).output().unwrap().stdout)
            .unwrap()
            .contains("create pods")
    });

    release("uninstall", &[]);
    eventually("no operator runs", || operator::pods().is_empty());
    load.finish();
    topic.produce(5);
    scene.assert_nothing_lost(&topic);
    assert_eq!((processes(&scene.pods()), scene.group.rebalances()), (pods, rebalances));
}

/// The app adds to its group's id, as NestJS does, so its variables mislead.
#[test]
fn the_brokers_tell_doctor_and_convert_which_groups_a_deployment_is_in() {
    let scene = Scene::new("really-in");
    let (topic, address, real) =
        (scene.topic("orders", 2), scene.group.broker.address(), format!("{}-server", scene.name));
    let variables =
        [("EVENKEEL_BOOTSTRAP_SERVERS", &*address), ("KAFKA_GROUP_ID", &scene.name), ("EVENKEEL_TOPICS", &topic.name)];
    let labels = json!({"app": "app"});
    let mut template = merged(scene.template(Client::Librdkafka, &variables), json!({"metadata": {"labels": labels}}));
    let start = format!("import os; os.environ['EVENKEEL_GROUP_ID'] = '{real}'; import consumer; consumer.main()");
    let command = json!({"command": ["/app/bin/python", "-c", start], "workingDir": "/app"});
    template["spec"]["containers"][0] = merged(template["spec"]["containers"][0].take(), command);
    let spec = json!({"selector": {"matchLabels": labels}, "template": template});
    scene.apply_object("apps/v1", "Deployment", &scene.name, spec);
    eventually("it reads", || scene.journal().owners().len() == 2);
    let convert =
        |flags: &[&str]| scene.evenkeel(&[&["convert", &scene.name, "-ojson"], flags].concat()).json()["spec"].take();
    scene.apply(convert(&["--to", "observe"]));
    let found =
        format!("group \"{real}\": Classic protocol, assignor range, reading {}. Behind the relay, a roll", topic.name);
    eventually("doctor names the group", || {
        let output = scene.evenkeel(&["doctor", &scene.name]).output().unwrap();
        let text = String::from_utf8_lossy(&output.stdout);
        ensure(text.contains(&found) && text.contains("No pod is in the group") && !output.status.success(), text)
    });
    let converted = convert(&["--relay"]);
    assert_eq!(converted["groupId"], real);

    scene.kubectl(&["delete", "deployment", &scene.name]).run();
    scene.apply(merged(converted, json!({"groupId": scene.name, "consumer": {"relay": null}})));
    scene.await_message("PodsJoined", "False", "PodOutsideGroup", &format!("The brokers show the pods in \"{real}\""));
}
