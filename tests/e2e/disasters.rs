//! Faults on three real brokers, met by one group at rest and by another in a roll. `make disasters` runs them.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::json;

use crate::harness::broker::Broker;
use crate::harness::cluster::{Cluster, PORTS, PacketLoss};
use crate::harness::command::{Run, kubectl};
use crate::harness::journal::Happening;
use crate::harness::objects::Pod;
use crate::harness::topic::Topic;
use crate::harness::wait::throughout;
use crate::harness::{Client, Scene, ensure, eventually, operator};

const PODS: usize = 3;
/// Longer than a request's deadline, a lease, and the wait before a group shrinks.
const FAULT: Duration = Duration::from_secs(20);

struct Stage {
    resting: Scene,
    rolling: Scene,
    topic: Topic,
    cluster: Cluster,
    pods_at_rest: Vec<String>,
    rolls: usize,
}

fn uids(pods: &[Pod]) -> Vec<String> {
    pods.iter().filter(|pod| !pod.is_terminating()).map(|pod| pod.uid().to_owned()).collect()
}

impl Stage {
    fn new() -> Self {
        let resting = Scene::alone_on(&Broker::at(PORTS[0]), "resting");
        let (cluster, rolling) = (Cluster::start(), resting.neighbour("rolling"));
        let topic = resting.topic("orders", PODS as u32);
        topic.produce(1);
        for scene in [&resting, &rolling] {
            scene.run_on(
                &topic,
                json!({
                    "kafka": {"bootstrapServers": cluster.servers()},
                    "consumer": {"sessionTimeoutSeconds": 120, "offsetReset": "Earliest"},
                    "rollout": {"handover": "Warm", "batchSize": 1},
                    "template": scene.template(Client::Librdkafka, &[("LAB_STOP_SECONDS", "2")]),
                }),
            );
        }
        let pods_at_rest = uids(&resting.await_working(PODS, PODS));
        rolling.await_working(PODS, PODS);
        Self { resting, rolling, topic, cluster, pods_at_rest, rolls: 0 }
    }

    fn lasts(&self) {
        throughout(FAULT, "the group at rest keeps its pods", || uids(&self.resting.pods()) == self.pods_at_rest);
    }

    /// `fault` begins while a seat is being handed on, and returns once it is over.
    fn survives(&mut self, name: &str, fault: impl FnOnce(&Self)) {
        println!("--- {name}");
        self.cluster.await_in_sync(&self.topic);
        let producer = self.topic.produce_steadily(5);
        self.rolling.roll();
        self.rolls += 1;
        eventually("a holder is being stopped", || self.rolling.pods().iter().any(Pod::is_terminating));
        fault(self);
        self.rolling.await_working(PODS, PODS);
        assert_eq!(uids(&self.resting.await_working(PODS, PODS)), self.pods_at_rest);
        producer.finish();
        for (scene, rolls) in [(&self.resting, 0), (&self.rolling, self.rolls)] {
            scene.assert_nothing_lost(&self.topic);
            let journal = scene.journal();
            let started: BTreeSet<_> = journal.of(Happening::Started).map(|entry| &entry.pod).collect();
            assert_eq!(started.len(), PODS * (1 + rolls), "a pod was replaced for no reason: {started:?}");
        }
    }

    fn kill(&self, port: u16) {
        self.cluster.order("signal", port, &["KILL"]);
        self.lasts();
        self.cluster.order("start", port, &[]);
    }
}

#[test]
fn brokers_die_restart_stall_and_lose_packets() {
    let mut stage = Stage::new();
    stage.survives("the rolling group's coordinator is killed", |at| at.kill(at.cluster.coordinator(&at.rolling)));
    let leader = stage.cluster.await_in_sync(&stage.topic)[0];
    stage.survives("a leader is killed", |at| at.kill(leader));
    stage.survives("the cluster is rolled", |at| {
        for port in PORTS {
            at.cluster.order("stop", port, &[]);
            at.cluster.order("start", port, &[]);
            at.cluster.await_in_sync(&at.topic);
        }
    });
    stage.survives("a third of all packets are lost", |at| {
        let _loss = PacketLoss::of("--source 10.88.0.0/16 ! --in-interface lo --dport 9200:9204 --match statistic --mode random --probability 0.33");
        at.lasts();
    });
    stage.survives("the resting group's coordinator stalls", |at| {
        let port = at.cluster.coordinator(&at.resting);
        at.cluster.order("signal", port, &["STOP"]);
        at.lasts();
        at.cluster.order("signal", port, &["CONT"]);
    });
}

#[test]
fn the_operator_is_cut_off_killed_and_frozen() {
    let mut stage = Stage::new();
    let addresses: Vec<_> =
        operator::pods().iter().map(|pod| pod.0["status"]["podIP"].as_str().unwrap().to_owned()).collect();
    stage.survives("the API server is cut off", |at| {
        let _loss = PacketLoss::of(&format!("--source {} --dport 6443", addresses.join(",")));
        at.lasts();
    });
    assert!(operator::log().contains("lost the lease"), "the fault had no effect");
    stage.survives("the leader is killed", |at| {
        operator::leader().signal("KILL");
        at.lasts();
    });
    operator::await_rollout();
    stage.survives("all changes are frozen", |at| {
        let _freeze = Freeze::begin();
        at.rolling.await_condition("Reconciling", "True", "Frozen");
        let pods = uids(&at.rolling.pods());
        at.lasts();
        assert_eq!(uids(&at.rolling.pods()), pods);
    });
    // At rest, since with both replicas gone nobody would see a holder's exit.
    let _freeze = Freeze::begin();
    stage.resting.await_condition("AbleToScale", "False", "Frozen");
    stage.resting.patch(json!({"scaling": {"maxReplicas": 1}}));
    operator::restart();
    stage.lasts();
    assert_eq!(operator::metric("evenkeel_frozen"), 1.0);
}

struct Freeze;

impl Freeze {
    fn begin() -> Self {
        Self::annotate("=an incident");
        Self
    }

    fn annotate(how: &str) {
        let annotation = format!("kafka.evenkeel.dev/freeze{how}");
        kubectl(&["--namespace", operator::NAMESPACE, "annotate", "lease", "evenkeel", &annotation]).run();
    }
}

impl Drop for Freeze {
    fn drop(&mut self) {
        Self::annotate("-");
    }
}

#[test]
fn a_stalled_cluster_delays_no_other_and_costs_few_connections() {
    let stage = Stage::new();
    let bystander = stage.resting.neighbour_on(&Broker::main(), "bystander");
    let topic = bystander.topic("orders", 1);
    bystander.run_on(&topic, json!({"rollout": {"handover": "Cold"}}));
    bystander.await_working(1, 1);
    let leader = operator::leader();
    let connections = || leader.connections().iter().filter(|port| PORTS.contains(port)).count();
    assert!((1..=PORTS.len()).contains(&connections()));

    PORTS.iter().for_each(|port| stage.cluster.order("signal", *port, &["STOP"]));
    topic.grow_to(2);
    bystander.await_working(2, 2);
    stage.resting.await_condition("KafkaReadable", "False", "BrokerUnreachable");
    throughout(FAULT, "connections stay few", || ensure(connections() <= PORTS.len(), connections()));
    PORTS.iter().for_each(|port| stage.cluster.order("signal", *port, &["CONT"]));
    assert_eq!(uids(&stage.resting.await_working(PODS, PODS)), stage.pods_at_rest);
    assert!((1..=PORTS.len()).contains(&connections()));
}
