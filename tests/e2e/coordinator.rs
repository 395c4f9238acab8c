//! A real broker and librdkafka, on the scenarios that the simulated coordinator is held to.

#[path = "../../src/sim/tests/scenarios.rs"]
mod scenarios;

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use kafka_protocol::messages::leave_group_request::MemberIdentity;
use kafka_protocol::messages::{ConsumerGroupHeartbeatRequest, GroupId, LeaveGroupRequest, RequestHeader};
use kafka_protocol::protocol::{Encodable, Request, StrBytes};
use serde_json::Value;

use self::scenarios::{Flavour, Outcome, PARTITIONS, Scenario, Step, scenarios};
use crate::harness::command::Process;
use crate::harness::objects::items;
use crate::harness::topic::Topic;
use crate::harness::wait::throughout;
use crate::harness::{Client, Scene, ensure, eventually};

/// Longer than a heartbeat, so that a consumer has heard whatever there is to hear.
const HEARD: Duration = Duration::from_secs(6);
const RELEASED_EPOCH: i32 = -2;

struct Bench {
    processes: BTreeMap<&'static str, Process>,
    first_ids: BTreeMap<String, String>,
    topic: Topic,
    flavour: Flavour,
    scene: Scene,
}

impl Bench {
    fn start(&mut self, process: &'static str, flavour: Flavour, instance: &str, members: &str) {
        let (protocol, assignor) = match flavour {
            Flavour::Eager => ("classic", "range"),
            Flavour::Cooperative => ("classic", "cooperative-sticky"),
            Flavour::Kip848 => ("consumer", "uniform"),
        };
        let variables = [
            ("EVENKEEL_TOPICS", self.topic.name.as_str()),
            ("EVENKEEL_GROUP_PROTOCOL", protocol),
            ("EVENKEEL_ASSIGNOR", assignor),
            ("EVENKEEL_INSTANCE_ID", instance),
            ("EVENKEEL_MEMBERS_PER_POD", members),
        ];
        self.processes.insert(process, self.scene.start_process(Client::Librdkafka, process, &variables));
        // A process that is refused leaves no other trace, so the outcome could hold before it has even tried.
        eventually("the process starts", || self.scene.journal().0.iter().any(|entry| entry.pod == process));
    }

    fn take(&mut self, step: Step) {
        let flavour = self.flavour;
        match step {
            Step::Static(process, instance) => self.start(process, flavour, instance, "1"),
            Step::Dynamic(process) => self.start(process, flavour, "", "1"),
            Step::Pair(process) => self.start(process, flavour, process, "2"),
            Step::Misfit(process) if flavour == Flavour::Eager => self.start(process, Flavour::Cooperative, "", "1"),
            Step::Misfit(process) => self.start(process, Flavour::Eager, "", "1"),
            Step::Close(process) => assert!(self.processes.remove(process).unwrap().stop().success()),
            Step::Kill(process) => self.processes.remove(process).unwrap().kill(),
            Step::Remove(instances) => self.remove(instances, &member_ids(&self.scene.inspect(&[]))),
            Step::RemoveEarlier(instance) => self.remove(&[instance], &self.first_ids),
            Step::Release(instance) => {
                let request = ConsumerGroupHeartbeatRequest::default()
                    .with_group_id(GroupId(text(&self.scene.group.id)))
                    .with_member_id(text(&member_ids(&self.scene.inspect(&[]))[instance]))
                    .with_instance_id(Some(text(instance)))
                    .with_member_epoch(RELEASED_EPOCH);
                self.send(&request, 1);
            }
            Step::AwaitSession => {}
        }
    }

    fn remove(&self, instances: &[&str], ids: &BTreeMap<String, String>) {
        let member = |instance: &&str| {
            MemberIdentity::default().with_member_id(text(&ids[*instance])).with_group_instance_id(Some(text(instance)))
        };
        let request = LeaveGroupRequest::default().with_group_id(GroupId(text(&self.scene.group.id)));
        self.send(&request.with_members(instances.iter().map(member).collect()), 4);
    }

    /// Waits for the reply. What it says shows in the outcome.
    fn send<R: Request>(&self, request: &R, version: i16) {
        let mut body = Vec::new();
        let header = RequestHeader::default().with_request_api_key(R::KEY).with_request_api_version(version);
        header.encode(&mut body, R::header_version(version)).unwrap();
        request.encode(&mut body, version).unwrap();
        let mut broker = TcpStream::connect(self.scene.group.broker.address()).unwrap();
        broker.write_all(&[&(body.len() as u32).to_be_bytes(), &body[..]].concat()).unwrap();
        broker.read_exact(&mut [0; 4]).unwrap();
    }

    fn matches(&mut self, scenario: &Scenario, rebalances_before: usize) -> Result<(), String> {
        let (shown, journal) = (self.scene.inspect(&[]), self.scene.journal());
        let ids = member_ids(&shown);
        for (name, id) in &ids {
            self.first_ids.entry(name.clone()).or_insert(id.clone());
        }
        let owners = journal.owners();
        let owned = |process: &str| owners.values().filter(|owner| owner.pod == process).count();
        let running = self.processes.keys().filter(|process| !self.has_failed(process));
        let outcome = Outcome {
            state: shown["state"].as_str().unwrap().into(),
            members: ids.into_keys().collect(),
            processes: running.map(|process| (process.to_string(), owned(process))).collect(),
        };
        let rebalances = self.scene.group.rebalances() - rebalances_before;
        let as_expected = outcome == scenario.outcome && scenario.rebalances.contains(&rebalances);
        ensure(as_expected, format!("{outcome:?} after {rebalances} rebalances"))
    }

    /// The lab's consumer prints a traceback and exits on a fatal error.
    fn has_failed(&self, process: &str) -> bool {
        std::fs::read_to_string(self.scene.directory.join(format!("{process}.log"))).unwrap().contains("Traceback")
    }
}

fn text(text: &str) -> StrBytes {
    StrBytes::from_string(text.into())
}

/// By instance id, or else by client id.
fn member_ids(shown: &Value) -> BTreeMap<String, String> {
    let name = |member: &Value| member["instanceId"].as_str().or(member["clientId"].as_str()).unwrap().to_owned();
    items(&shown["members"]).map(|member| (name(member), member["memberId"].as_str().unwrap().into())).collect()
}

fn play(flavour: Flavour) {
    let scene = Scene::new("coordinator");
    let topic = scene.topic("orders", PARTITIONS);
    let mut bench = Bench { processes: BTreeMap::new(), first_ids: BTreeMap::new(), topic, flavour, scene };
    for scenario in scenarios(flavour) {
        let before = bench.scene.group.rebalances();
        scenario.steps.iter().for_each(|step| bench.take(*step));
        eventually(scenario.name, || bench.matches(&scenario, before));
        throughout(HEARD, scenario.name, || bench.matches(&scenario, before));
    }
}

#[test]
fn an_eager_group_behaves_as_simulated() {
    play(Flavour::Eager);
}

#[test]
fn a_cooperative_group_behaves_as_simulated() {
    play(Flavour::Cooperative);
}

#[test]
fn a_kip_848_group_behaves_as_simulated() {
    play(Flavour::Kip848);
}
