//! Seats, each with a relay and an app, and the operator's part in handing them over.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, SystemTime};

use super::process::{Relay, UID};
use crate::harness::broker::Broker;
use crate::harness::command::{Process, lab, lab_state, random};
use crate::harness::group::Group;
use crate::harness::journal::Journal;
use crate::harness::objects::items;
use crate::harness::stock::Stock;
use crate::harness::topic::Topic;
use crate::harness::{ensure, eventually};

pub const PARTITIONS: u32 = 4;

pub struct Trial {
    pub app: Stock,
    pub group: String,
    pub topic: Topic,
    pub second_topic: Topic,
    pub directory: PathBuf,
    /// Each of them may be the coordinator.
    pub brokers: Vec<Broker>,
    /// For the relay.
    pub servers: String,
    pub relay_variables: Vec<(&'static str, String)>,
    pub app_variables: Vec<(&'static str, String)>,
    pods_made: AtomicU32,
}

pub struct Pod {
    pub name: String,
    pub seat: u32,
    pub app: Option<Process>,
    pub relay: Relay,
}

pub fn now() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap().as_millis() as i64
}

impl Trial {
    pub fn new(app: Stock, brokers: &[Broker]) -> Self {
        let group = format!("{}-{:06x}", app.argument.unwrap_or(app.image), random() % 0x100_0000);
        let directory = lab_state().join("scenes").join(&group);
        std::fs::create_dir_all(&directory).unwrap();
        let [topic, second_topic] =
            ["in", "second"].map(|it| Topic::create(&brokers[0], format!("{group}-{it}"), PARTITIONS));
        let app_variables = vec![("KAFKA_TOPIC", topic.name.clone()), ("KAFKA_SETTINGS", app.settings.into())];
        let servers = brokers.iter().map(Broker::address).collect::<Vec<_>>().join(",");
        let (brokers, relay_variables, pods_made) = (brokers.into(), Vec::new(), AtomicU32::new(0));
        Self { app, group, topic, second_topic, directory, brokers, servers, relay_variables, app_variables, pods_made }
    }

    pub fn relay(&self, seat: u32) -> Relay {
        let id = format!("seat-{seat}");
        let variables = self.relay_variables.iter().map(|(name, value)| (*name, value.as_str()));
        let variables: Vec<_> = [("RELAY_INSTANCE_ID", id.as_str())].into_iter().chain(variables).collect();
        Relay::start(&self.directory, &self.servers, &self.group, &variables)
    }

    pub fn start_pod(&self, seat: u32) -> Pod {
        let name = format!("pod-{seat}-{}", self.pods_made.fetch_add(1, Ordering::Relaxed));
        let mut pod = Pod { name, seat, app: None, relay: self.relay(seat) };
        self.start_app(&mut pod);
        pod
    }

    pub fn start_app(&self, pod: &mut Pod) {
        let mut app = lab(&["stock", self.app.image]);
        app.args(self.app.argument).env("HOSTNAME", &pod.name).env("JOURNAL", &self.directory);
        app.env("KAFKA_BROKERS", pod.relay.address()).env("KAFKA_GROUP", &self.group);
        app.env("KAFKA_SECOND_TOPIC", &self.second_topic.name).envs(self.app_variables.iter().cloned());
        // Kafka Streams locks a folder there, which in a pod would be its own.
        app.env("JAVA_TOOL_OPTIONS", format!("-Djava.io.tmpdir={}", pod.relay.folder.display()));
        pod.app = Some(Process::logging_to(&mut app, &self.directory.join(format!("{}.log", pod.name))));
    }

    pub fn await_held(&self, pod: &Pod) {
        eventually("all its consumers are held", || {
            let status = pod.relay.status();
            let held = items(&status["consumers"]).filter(|consumer| consumer["state"] == "Held").count();
            ensure(held == self.app.members && pod.relay.is_ready(), status)
        });
    }

    /// Two seats, which share the partitions.
    pub fn start_group(&self) -> [Pod; 2] {
        let pods = [1, 2].map(|seat| self.start_pod(seat));
        pods.iter().for_each(|pod| self.await_held(pod));
        pods.iter().for_each(|pod| pod.relay.go());
        pods.iter().for_each(|pod| self.await_reading(pod, now()));
        // A cooperative round, or Streams' own, may follow.
        eventually("the group has settled", || {
            let (before, since) = (self.rebalances(), now() + 4000);
            pods.iter().for_each(|pod| self.await_reading(pod, since));
            before > 0 && self.rebalances() == before
        });
        pods
    }

    pub fn journal(&self) -> Journal {
        Journal::read(&self.directory)
    }

    /// Of the first topic.
    pub fn partitions_read(&self, pod: &Pod, since: i64) -> BTreeSet<u32> {
        let entries = self.journal().0.into_iter().filter(|it| it.pod == pod.name && it.at >= since);
        entries.filter(|it| it.topic.as_ref() == Some(&self.topic.name)).filter_map(|it| it.partition).collect()
    }

    pub fn await_reading(&self, pod: &Pod, since: i64) {
        eventually("the pod reads its half", || self.partitions_read(pod, since).len() >= PARTITIONS as usize / 2);
    }

    pub fn rebalances(&self) -> usize {
        self.brokers.iter().map(|broker| Group { id: self.group.clone(), broker: broker.clone() }.rebalances()).sum()
    }

    /// The hook comes `late` after the app's signal.
    pub fn hand_over(&self, mut holder: Pod, successor: &Pod, late: Duration) {
        self.await_held(successor);
        assert!(self.partitions_read(successor, 0).is_empty());
        let (closed, app, ids) = (holder.relay.poll_closed(), holder.app.take(), instance_ids(&holder));
        let (signalled, (hooked, hook)) = (now(), mpsc::channel());
        let went = thread::scope(|scope| {
            let (relay, hooked) = (&holder.relay, hooked);
            // As the kubelet does, once the app has exited and the hook has returned.
            scope.spawn(move || {
                app.map(Process::stop);
                hook.recv().map(|()| relay.terminate())
            });
            thread::sleep(late);
            relay.stop();
            hooked.send(()).unwrap();
            assert_eq!(closed.answer(), Some((200, UID.into())));
            successor.relay.go();
            now()
        });
        assert_eq!(holder.relay.log().contains("has closed"), self.app.leaves_on_close);
        holder.relay.await_exit();
        self.await_reading(successor, went);
        eventually("it has the same ids", || ensure(instance_ids(successor) == ids, successor.relay.status()));
        let first = self.journal().0.into_iter().find(|entry| entry.pod == successor.name).unwrap().at;
        println!(
            "{}: closed {} ms after the signal, and read {} ms after go",
            self.group,
            went - signalled,
            first - went
        );
    }

    /// With the hook on time for one seat, and late for the other.
    pub fn roll(&self, [first, second]: [Pod; 2]) -> [Pod; 2] {
        [(first, 0), (second, 700)].map(|(holder, late)| {
            let successor = self.start_pod(holder.seat);
            self.hand_over(holder, &successor, Duration::from_millis(late));
            successor
        })
    }

    /// Once the group has had two heartbeats' time to start a rebalance.
    pub fn assert_no_rebalance_since(&self, before: usize, pods: &[Pod]) {
        let since = now() + 6000;
        pods.iter().for_each(|pod| self.await_reading(pod, since));
        let lines =
            || self.brokers.iter().flat_map(|it| Group { id: self.group.clone(), broker: it.clone() }.log_lines());
        assert_eq!(self.rebalances(), before, "{:#?}", lines().collect::<Vec<_>>());
    }

    pub fn assert_nothing_lost(&self, topic: &Topic) {
        let ends = topic.end_offsets();
        assert!(ends.iter().all(|end| *end > 0), "{ends:?}");
        eventually("every record is handled", || {
            let missing = self.journal().unhandled(topic, &ends);
            ensure(missing.is_empty(), format!("{:?}", &missing[..missing.len().min(10)]))
        });
    }

    pub fn assert_quiet_roll(&self) -> [Pod; 2] {
        let producer = self.topic.produce_steadily(10);
        let old = self.start_group();
        let before = self.rebalances();
        let new = self.roll(old);
        self.assert_no_rebalance_since(before, &new);
        producer.finish();
        self.assert_nothing_lost(&self.topic);
        assert_eq!(self.journal().repeats(), 0);
        new
    }
}

/// With each one's state.
pub fn instance_ids(pod: &Pod) -> BTreeMap<String, String> {
    let text = |value: &serde_json::Value| value.as_str().unwrap_or("none").to_owned();
    items(&pod.relay.status()["consumers"]).map(|it| (text(&it["instanceId"]), text(&it["state"]))).collect()
}

impl Drop for Trial {
    fn drop(&mut self) {
        let logs = self.directory.read_dir().unwrap().map(|file| file.unwrap().path());
        for log in logs.filter(|path| thread::panicking() && path.extension().is_some_and(|it| it == "log")) {
            let text = std::fs::read_to_string(&log).unwrap();
            let lines: Vec<_> = text.lines().collect();
            println!("--- {}\n{}", log.display(), lines[lines.len().saturating_sub(25)..].join("\n"));
        }
    }
}
