//! The apps in `examples/`, each run from its own manifest. They need the images of `lab/lab build-examples`.

use std::collections::{BTreeMap, BTreeSet};

use regex::Regex;
use serde_json::{Value, json};

use crate::harness::command::{Process, Run, import_image, lab, repository};
use crate::harness::group::Group;
use crate::harness::objects::{Pod, items};
use crate::harness::resource::merged;
use crate::harness::topic::Topic;
use crate::harness::{Scene, ensure, eventually};

const PODS: usize = 2;
const PARTITIONS: u32 = 4;

/// An example on a topic of its own.
struct Trial {
    scene: Scene,
    topic: Topic,
    spec: Value,
}

impl Trial {
    fn new(example: &str, changes: Value) -> Self {
        let file = std::fs::read_to_string(repository().join(format!("examples/{example}/consumergroup.yaml")));
        let mut spec = serde_yaml::from_str::<Value>(&file.unwrap()).unwrap()["spec"].take();
        spec["template"]["spec"]["containers"][0]["image"] = import_image(&format!("example-{example}")).into();
        let scene = Scene::new(example);
        let topic = scene.topic("orders", PARTITIONS);
        // Only an app that starts from the earliest offset, as the manifests declare, sees these.
        topic.produce(3);
        let kafka = json!({"bootstrapServers": scene.group.broker.address()});
        let swapped = json!({"kafka": kafka, "groupId": scene.group.id, "topics": [topic.name], "scaling": {"maxReplicas": PODS}});
        Self { spec: merged(merged(spec, swapped), changes), scene, topic }
    }

    fn container(&mut self) -> &mut Value {
        &mut self.spec["template"]["spec"]["containers"][0]
    }

    /// Keeps the app's log, which would go with its pod.
    fn follow(&self, pod: &Pod) -> Process {
        let mut logs = self.scene.kubectl(&["logs", "--follow", "--container=app", pod.name()]);
        Process::logging_to(&mut logs, &self.scene.directory.join(format!("{}.log", pod.name())))
    }

    /// Each partition and offset that the pod logged with this verb.
    fn records(&self, pod: &Pod, verb: &str) -> Vec<(u32, i64)> {
        let log = std::fs::read_to_string(self.scene.directory.join(format!("{}.log", pod.name()))).unwrap();
        let line = Regex::new(&format!(r"{verb} topic={} partition=(\d+) offset=(\d+)\n", self.topic.name)).unwrap();
        line.captures_iter(&log).map(|found| (found[1].parse().unwrap(), found[2].parse().unwrap())).collect()
    }

    /// Waits until the pods share all the partitions out among them, by their logs and so past any cooperative round.
    fn await_reading(&self, pods: &[Pod], verb: &str) {
        eventually(&format!("every pod has {verb} its share"), || {
            let latest = |partition| {
                let last = |pod| self.records(pod, verb).into_iter().rfind(|record| record.0 == partition);
                pods.iter().filter_map(|pod| Some((last(pod)?, pod.name()))).max().map(|(_, pod)| pod)
            };
            let readers: Option<Vec<_>> = (0..PARTITIONS).map(latest).collect();
            let share = |pod: &Pod| readers.iter().flatten().filter(|&&reader| reader == pod.name()).count();
            ensure(pods.iter().all(|pod| share(pod) == PARTITIONS as usize / PODS), format!("{readers:?}"))
        });
    }

    fn assert_each_record_once(&self, pods: &[Pod], verb: &str) {
        let ends = (0..).zip(self.topic.end_offsets());
        let written: Vec<_> = ends.flat_map(|(partition, end)| (0..end).map(move |at| (partition, at))).collect();
        let repeated: Vec<_> = eventually(&format!("every record is {verb}"), || {
            let mut handlers = BTreeMap::<_, Vec<_>>::new();
            for pod in pods {
                for record in self.records(pod, verb) {
                    handlers.entry(record).or_default().push(pod.name());
                }
            }
            let missing: Vec<_> = written.iter().filter(|record| !handlers.contains_key(record)).take(10).collect();
            ensure(missing.is_empty(), format!("the first missing: {missing:?}"))?;
            Ok(handlers.into_iter().filter(|(_, pods)| pods.len() > 1).collect())
        });
        assert_eq!(repeated, [], "these records were handled again, by these pods");
    }

    /// The instance ids that the seats give to members which add these suffixes.
    fn instance_ids(&self, suffixes: &[&str]) -> BTreeSet<String> {
        let resource = self.scene.resource();
        let prefix = format!("{}-{}", self.scene.name, &resource["metadata"]["uid"].as_str().unwrap()[..5]);
        let seats = items(&resource["status"]["seats"]).map(|seat| format!("{prefix}-{}", seat["number"]));
        seats.flat_map(|seat| suffixes.iter().map(move |suffix| format!("{seat}{suffix}"))).collect()
    }

    /// Rolls under load. The app's listener in each group logs its records with the given verb.
    fn assert_quiet_roll(&self, groups: &[(&Group, &str)], suffixes: &[&str]) {
        let producer = self.topic.produce_steadily(5);
        self.scene.apply(self.spec.clone());
        let old = self.scene.await_size(PODS);
        let _old_logs: Vec<_> = old.iter().map(|pod| self.follow(pod)).collect();
        let settle = |&(group, verb): &(&Group, &str)| {
            self.await_reading(&old, verb);
            eventually("every member has its share", || {
                let members = group.members();
                let share = PARTITIONS as usize / (PODS * suffixes.len());
                let even = !members.is_empty() && members.iter().all(|member| member.partitions.len() == share);
                ensure(even, format!("{members:?}")).map(|()| (members, group.rebalances()))
            })
        };
        let before: Vec<_> = groups.iter().map(settle).collect();
        let ids = self.instance_ids(suffixes);
        assert_no_restarts(&self.scene.pods());

        self.scene.roll();
        let new = self.scene.await_size(PODS);
        assert!(new.iter().all(|pod| old.iter().all(|earlier| earlier.uid() != pod.uid())), "{new:?}");
        let _new_logs: Vec<_> = new.iter().map(|pod| self.follow(pod)).collect();
        groups.iter().for_each(|(_, verb)| self.await_reading(&new, verb));
        producer.finish();

        for (&(group, verb), (old_members, rebalances)) in groups.iter().zip(before) {
            self.assert_each_record_once(&[old.clone(), new.clone()].concat(), verb);
            let members = group.members();
            assert_eq!(members.iter().filter_map(|member| member.instance.clone()).collect::<BTreeSet<_>>(), ids);
            assert_eq!(members.len(), ids.len(), "{members:?}");
            for (member, earlier) in members.iter().zip(&old_members) {
                assert_eq!((&member.instance, &member.partitions), (&earlier.instance, &earlier.partitions));
            }
            assert!(rebalances > 0, "the broker's log shows no rebalance at all");
            assert_eq!(group.rebalances(), rebalances, "{:#?}", group.log_lines());
        }
        assert_no_restarts(&self.scene.pods());
    }
}

fn assert_no_restarts(pods: &[Pod]) {
    for pod in pods {
        let mut gates = items(&pod.0["status"]["initContainerStatuses"]);
        assert!(pod.restarts() == 0 && gates.all(|gate| gate["restartCount"] == 0), "{}", pod.0["status"]);
    }
}

/// Left alone, Java would take range under the classic protocol, and uniform under KIP-848.
fn assert_assignor(group: &Group, assignor: &str) {
    let address = group.broker.address();
    let describe = ["kafka-consumer-groups", "--bootstrap-server", &address, "--describe", "--state"];
    let state = lab(&describe).args(["--group", &group.id]).run();
    assert!(state.split_whitespace().any(|cell| cell == assignor), "{state}");
}

fn classic_roll(example: &str, suffix: &str) {
    let trial = Trial::new(example, json!({}));
    trial.assert_quiet_roll(&[(&trial.scene.group, "handled")], &[suffix]);
    assert_assignor(&trial.scene.group, "cooperative-sticky");
}

fn kip_848_roll(example: &str, suffix: &str) {
    let trial = Trial::new(example, json!({"consumer": {"protocol": "Consumer", "assignor": "Range"}}));
    trial.assert_quiet_roll(&[(&trial.scene.group, "handled")], &[suffix]);
    let log = trial.scene.group.log_lines();
    let assigned = |line: &String| line.contains("Computed a new target assignment") && line.contains("'range'");
    assert!(log.iter().any(assigned), "{log:#?}");
}

#[test]
fn spring_boot() {
    classic_roll("spring-boot", "-0");
}

fn older_spring_boot(version: &str) {
    let mut trial = Trial::new("spring-boot", json!({}));
    trial.container()["image"] = import_image(&format!("example-spring-boot-{version}")).into();
    trial.assert_quiet_roll(&[(&trial.scene.group, "handled")], &["-0"]);
}

#[test]
fn spring_boot_2_7() {
    older_spring_boot("2.7");
}

#[test]
fn spring_boot_3_3() {
    older_spring_boot("3.3");
}

#[test]
fn spring_boot_kip_848() {
    kip_848_roll("spring-boot", "-0");
}

#[test]
fn spring_boot_with_two_members_a_pod_and_a_second_group() {
    let mut trial = Trial::new("spring-boot", json!({"consumer": {"membersPerPod": 2}}));
    let audit = Group { id: format!("{}-audit", trial.scene.name), broker: trial.scene.group.broker.clone() };
    trial.spec["additionalGroups"] = json!([audit.id]);
    trial.container()["env"] = json!([{"name": "AUDIT_GROUP", "value": audit.id}]);
    trial.assert_quiet_roll(&[(&trial.scene.group, "handled"), (&audit, "audited")], &["-0", "-1"]);
}

#[test]
fn spring_boot_deleted_while_it_waits_exits_without_joining() {
    // With this grace period, the kubelet kills nothing before the test's deadline.
    let changes = json!({"scaling": {"maxReplicas": 1}, "template": {"spec": {"terminationGracePeriodSeconds": 400}}});
    let mut trial = Trial::new("spring-boot", changes);
    let unhooked = trial.spec.clone();
    // The hook keeps the holder running, and so its successor waiting.
    trial.container()["lifecycle"] = json!({"preStop": {"exec": {"command": ["/bin/busybox", "sleep", "400"]}}});
    let (scene, group) = (&trial.scene, &trial.scene.group);
    scene.apply(trial.spec.clone());
    let holder = scene.await_size(1).remove(0);
    let (members, rebalances) = (group.members(), group.rebalances());

    scene.apply(unhooked);
    eventually("the holder is told to stop", || scene.pod(holder.name()).is_terminating());
    let successor = scene.pods().into_iter().find(|pod| pod.uid() != holder.uid()).unwrap();
    scene.kubectl(&["delete", "pod", successor.name(), "--wait=false"]).run();
    eventually("the successor is gone", || scene.pods().iter().all(|pod| pod.uid() != successor.uid()));
    assert_eq!(group.members(), members, "the successor took the holder's place");

    let is_waiting =
        |pod: &Pod| pod.uid() != holder.uid() && pod.0["status"]["initContainerStatuses"][0]["ready"] == true;
    let heir = eventually("another successor waits", || scene.pods().into_iter().find(is_waiting));
    holder.signal("TERM");
    assert_eq!(scene.await_size(1)[0].uid(), heir.uid());
    assert_eq!(group.rebalances(), rebalances, "{:#?}", group.log_lines());
}

#[test]
fn quarkus() {
    classic_roll("quarkus", "");
}

#[test]
fn quarkus_kip_848() {
    kip_848_roll("quarkus", "");
}

#[test]
fn java() {
    classic_roll("java", "");
}

#[test]
fn python() {
    classic_roll("python", "");
}

#[test]
fn go() {
    classic_roll("go", "");
}
