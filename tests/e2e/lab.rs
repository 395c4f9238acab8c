//! The other tests trust the lab's consumers and the harness's readings. These check them with no ConsumerGroup involved.

use std::collections::BTreeSet;

use serde_json::json;

use crate::harness::broker::OwnBroker;
use crate::harness::command::Run;
use crate::harness::consumer::CRASH_FILE;
use crate::harness::journal::Happening;
use crate::harness::node::Node;
use crate::harness::prometheus::Prometheus;
use crate::harness::{Client, Scene, ensure, eventually};

fn await_owners(scene: &Scene, partitions: usize, members: usize) {
    eventually("every member has partitions", || {
        let journal = scene.journal();
        let owners = journal.owners();
        let distinct: BTreeSet<_> = owners.values().map(|owner| (&owner.pod, &owner.instance)).collect();
        ensure(owners.len() == partitions && distinct.len() == members, format!("{owners:?}"))
    });
}

fn both_clients_share_a_group(protocol: &str) {
    let scene = Scene::new(&format!("lab-{protocol}"));
    let topic = scene.topic("orders", 4);
    let producer = topic.produce_steadily(5);
    let shared = [("EVENKEEL_TOPICS", topic.name.as_str()), ("EVENKEEL_GROUP_PROTOCOL", protocol)];
    assert_eq!(scene.group.rebalances(), 0);

    let two_static = [("EVENKEEL_INSTANCE_ID", "seat"), ("EVENKEEL_MEMBERS_PER_POD", "2")];
    scene.start_pod(Client::Java, "java", &[shared, two_static].concat());
    await_owners(&scene, 4, 2);
    let before = scene.group.rebalances();
    assert!(before > 0, "{:#?}", scene.group.log_lines());

    scene.start_pod(Client::Librdkafka, "python", &shared);
    await_owners(&scene, 4, 3);
    assert!(scene.group.rebalances() > before, "{:#?}", scene.group.log_lines());

    eventually("both pods handle records", || {
        let journal = scene.journal();
        ["java", "python"].iter().all(|pod| journal.of(Happening::Record).any(|entry| entry.pod == *pod))
    });
    producer.finish();
    scene.assert_nothing_lost(&topic);
    eventually("Kafka's tool shows no lag", || scene.group.lag() == Some(0));

    let members = scene.group.members();
    let names: Vec<_> = members.iter().map(|member| (member.instance.as_deref(), member.client.as_str())).collect();
    assert_eq!(names, [(None, "python"), (Some("seat-0"), "java-0"), (Some("seat-1"), "java-1")]);
    assert_eq!(members.iter().map(|member| member.partitions.len()).sum::<usize>(), 4);

    scene.kubectl(&["delete", "pods", "--all"]).run();
    assert_eq!(scene.journal().of(Happening::Exited).count(), 3);
}

#[test]
fn both_clients_share_a_classic_group() {
    both_clients_share_a_group("classic");
}

#[test]
fn both_clients_share_a_kip_848_group() {
    both_clients_share_a_group("consumer");
}

#[test]
fn a_killed_or_crashed_pod_restarts_without_closing() {
    let scene = Scene::new("lab-kill");
    let topic = scene.topic("orders", 1);
    let pattern = scene.topic_name("ord.*");
    let variables = [("EVENKEEL_TOPIC_PATTERN", pattern.as_str()), ("LAB_CRASH_IF_FILE", CRASH_FILE)];
    scene.start_pod(Client::Librdkafka, "victim", &variables);
    topic.produce(3);
    scene.assert_nothing_lost(&topic);

    eventually("the pod is ready", || scene.pod("victim").is_ready());
    scene.pod("victim").signal("KILL");
    eventually("the consumer starts again", || scene.journal().of(Happening::Started).count() == 2);

    scene.set_crash_file(true);
    eventually("the consumer crashes", || {
        scene.pod("victim").0["status"]["containerStatuses"][0]["lastState"]["terminated"]["exitCode"] == 1
    });
    assert_eq!(scene.journal().of(Happening::Exited).count(), 0);
}

#[test]
fn a_restarted_broker_keeps_its_records_and_commits() {
    let broker = OwnBroker::start();
    let scene = Scene::on(&broker, "lab-outage");
    let topic = scene.topic("orders", 1);
    topic.produce(10);
    scene.group.commit(&topic, 0, 4);
    broker.stop();
    assert!(std::net::TcpStream::connect(broker.address()).is_err());
    broker.resume();

    topic.grow_to(2);
    topic.delete_records_before(0, 2);
    let transaction = topic.open_transaction(1);
    assert_eq!(topic.end_offsets(), [11, 1]);
    transaction.finish();

    let consumer = scene.start_process(Client::Java, "plain", &[("EVENKEEL_TOPICS", &topic.name)]);
    eventually("the records after the commit are read", || scene.journal().of(Happening::Record).count() == 8);
    assert!(consumer.stop().success());
    assert_eq!(scene.journal().unhandled(&topic, &[11, 1]), [(0, 0), (0, 1), (0, 2), (0, 3)]);
}

#[test]
fn pods_reach_services_by_name() {
    let scene = Scene::new("lab-dns");
    let connect = ["/bin/busybox", "nc", "-w", "10", "kubernetes.default", "443", "-e", "/bin/busybox", "true"];
    scene.kubectl(&["run", "probe", "--image=localhost/lab-pause:dev"]).run();
    eventually("the pod is ready", || scene.pod("probe").is_ready());
    scene.kubectl(&["exec", "probe", "--"]).args(connect).run();
}

#[test]
fn prometheus_scrapes_every_operator_pod() {
    let scene = Scene::new("lab-prometheus");
    let prometheus = Prometheus::start(&scene);
    eventually("both replicas are scraped", || {
        let up = prometheus.value("sum(up)")?;
        ensure(up == 2.0, format!("{:?}", prometheus.query("up")))
    });
}

#[test]
fn network_policies_filter_packets_for_as_long_as_they_are_enforced() {
    let server = Scene::new("lab-policy");
    let client = server.neighbour("lab-caller");
    let serve = "/bin/busybox httpd -p 8001; exec /bin/busybox httpd -f -p 8000";
    let pod = json!({"terminationGracePeriodSeconds": 0, "containers": [{
        "name": "app", "image": "localhost/lab-pause:dev", "command": ["/bin/busybox", "sh", "-c", serve],
        "ports": [{"name": "web", "containerPort": 8000}],
        "readinessProbe": {"tcpSocket": {"port": 8000}, "periodSeconds": 1},
    }]});
    let policy = |name, spec| server.apply_object("networking.k8s.io/v1", "NetworkPolicy", name, spec);
    let reaches = |from: &Scene, to: &Scene, port| {
        let address = to.pod("app").0["status"]["podIP"].as_str().unwrap().to_owned();
        let connect = ["/bin/busybox", "nc", "-w", "1", &address, port, "-e", "/bin/busybox", "true"];
        from.kubectl(&["exec", "app", "--"]).args(connect).try_run().is_ok()
    };
    policy("deny", json!({"podSelector": {}}));
    let enforced = server.enforce_policies();
    for scene in [&server, &client] {
        scene.apply_object("v1", "Pod", "app", pod.clone());
        eventually("the kubelet's probe passes", || scene.pod("app").is_ready());
    }
    eventually("another namespace is not isolated", || reaches(&server, &client, "8000"));
    assert!(!reaches(&client, &server, "8000"));

    let peer = json!({
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": client.name}},
        "podSelector": {"matchExpressions": [{"key": "friend", "operator": "Exists"}]},
    });
    policy("allow", json!({"podSelector": {}, "ingress": [{"from": [peer], "ports": [{"port": "web"}]}]}));
    assert!(!reaches(&client, &server, "8000"));
    client.kubectl(&["label", "pod", "app", "friend=yes"]).run();
    eventually("the selected pod gets in", || reaches(&client, &server, "8000"));
    assert!(!reaches(&client, &server, "8001"));

    drop(enforced);
    eventually("the filters are gone", || reaches(&client, &server, "8001"));
}

#[test]
fn a_node_has_the_size_that_was_asked_for() {
    let scene = Scene::alone("lab-small");
    let node = Node::with_cpu(9, 300);
    assert_eq!(scene.kubectl(&["get", "node", &node.name, "-ojson"]).json()["status"]["allocatable"]["cpu"], "300m");
}
