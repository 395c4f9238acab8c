//! The simulated coordinator, on the scenarios that a real broker is held to as well.

use std::collections::BTreeMap;

use super::scenarios::{Flavour, Outcome, PARTITIONS, Step, scenarios};
use crate::{
    group::names::{Assignor, Protocol},
    sim::{
        kafka::{
            ClientId, Kafka, Member, Reading, SESSION, Settings,
            log::{Log, Partitions},
        },
        time::{Millis, SECOND},
    },
};

struct Bench {
    kafka: Kafka,
    assignor: Assignor,
    processes: BTreeMap<&'static str, Vec<ClientId>>,
    first_ids: BTreeMap<String, String>,
    now: Millis,
}

impl Bench {
    fn start(&mut self, process: &'static str, instance: Option<String>, assignor: Assignor) {
        let (name, host, subscription) = (process.into(), String::new(), Partitions::of_topics(1));
        let client =
            self.kafka.connect(Settings { instance, name, host, assignor, subscription, reading: Reading::PROMPT });
        self.processes.entry(process).or_default().push(client);
    }

    fn take(&mut self, step: Step) {
        let assignor = self.assignor;
        match step {
            Step::Static(process, instance) => self.start(process, Some(instance.into()), assignor),
            Step::Dynamic(process) => self.start(process, None, assignor),
            Step::Pair(process) => (0..2).for_each(|n| self.start(process, Some(format!("{process}-{n}")), assignor)),
            Step::Misfit(process) if assignor == Assignor::Range => {
                self.start(process, None, Assignor::CooperativeSticky);
            }
            Step::Misfit(process) => self.start(process, None, Assignor::Range),
            Step::Close(process) => self.processes[process].iter().for_each(|client| self.kafka.close(*client)),
            Step::Kill(process) => self.processes[process].iter().for_each(|client| self.kafka.kill(*client)),
            Step::Remove(names) => {
                let ids: Vec<_> = names.iter().map(|name| self.id_of(name)).collect();
                self.kafka.remove(ids.iter().map(String::as_str));
            }
            Step::RemoveEarlier(name) => self.kafka.remove([self.first_ids[name].as_str()]),
            Step::Release(name) => self.kafka.release(&self.id_of(name)),
            Step::AwaitSession => self.run(SESSION),
        }
    }

    fn name_of(&self, member: &Member) -> String {
        let settings = self.kafka.settings_of(member);
        settings.instance.as_ref().unwrap_or(&settings.name).clone()
    }

    fn id_of(&self, name: &str) -> String {
        self.kafka.members.iter().find(|member| self.name_of(member) == name).unwrap().id()
    }

    fn run(&mut self, duration: Millis) {
        self.now += duration;
        while let Some(due) = self.kafka.next_due().filter(|due| *due <= self.now) {
            self.kafka.advance(due);
        }
        self.kafka.advance(self.now);
        for member in &self.kafka.members {
            self.first_ids.entry(self.name_of(member)).or_insert(member.id());
        }
    }

    fn outcome(&self) -> Outcome {
        let mut members: Vec<_> = self.kafka.members.iter().map(|member| self.name_of(member)).collect();
        members.sort();
        let owned = |clients: &[ClientId]| clients.iter().map(|it| self.kafka.clients[*it].owned.count()).sum();
        let running = self.processes.iter().filter(|(_, clients)| self.kafka.clients[clients[0]].alive);
        let processes = running.map(|(name, clients)| (name.to_string(), owned(clients))).collect();
        Outcome { state: self.kafka.state().name().into(), members, processes }
    }
}

fn play(flavour: Flavour, protocol: Protocol, assignor: Assignor) {
    let kafka = Kafka::new(protocol, Log::steady([PARTITIONS as usize, 0], 1));
    let mut bench = Bench { kafka, assignor, processes: BTreeMap::new(), first_ids: BTreeMap::new(), now: 0 };
    for scenario in scenarios(flavour) {
        let before = bench.kafka.rebalances;
        scenario.steps.iter().for_each(|step| bench.take(*step));
        bench.run(16 * SECOND + 100);
        let rebalances = (bench.kafka.rebalances - before) as usize;
        assert_eq!(bench.outcome(), scenario.outcome, "{}", scenario.name);
        assert!(scenario.rebalances.contains(&rebalances), "{}: {rebalances} rebalances", scenario.name);
    }
}

#[test]
fn eager() {
    play(Flavour::Eager, Protocol::Classic, Assignor::Range);
}

#[test]
fn cooperative() {
    play(Flavour::Cooperative, Protocol::Classic, Assignor::CooperativeSticky);
}

#[test]
fn kip_848() {
    play(Flavour::Kip848, Protocol::Consumer, Assignor::Uniform);
}
