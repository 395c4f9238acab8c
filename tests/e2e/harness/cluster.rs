//! Three brokers of one cluster, and the faults that can befall them.

use super::broker::Broker;
use super::command::{Run, lab, program};
use super::objects::items;
use super::topic::Topic;
use super::{Scene, ensure, eventually};

pub const PORTS: [u16; 3] = [9200, 9202, 9204];

/// Removed when dropped. There is one at a time.
pub struct Cluster;

impl Cluster {
    pub fn start() -> Self {
        let cluster = Self;
        lab(&["broker", "start-cluster", &PORTS[0].to_string()]).run();
        cluster
    }

    pub fn servers(&self) -> String {
        PORTS.map(|port| Broker::at(port).address()).join(",")
    }

    /// `lab/lab broker VERB PORT …`
    pub fn order(&self, verb: &str, port: u16, more: &[&str]) {
        lab(&["broker", verb, &port.to_string()]).args(more).run();
    }

    fn ask(&self, arguments: &[&str]) -> Result<serde_json::Value, String> {
        let answer = lab(&["client", "--bootstrap-servers", &self.servers()]).args(arguments).try_run()?;
        serde_json::from_str(&answer).map_err(|error| error.to_string())
    }

    pub fn coordinator(&self, scene: &Scene) -> u16 {
        eventually("the group has a coordinator", || self.ask(&["coordinator", &scene.group.id])).as_u64().unwrap()
            as u16
    }

    /// Returns each partition's leader.
    pub fn await_in_sync(&self, topic: &Topic) -> Vec<u16> {
        eventually("every replica is in sync", || {
            let (leaders, commits) =
                (self.ask(&["leaders", &topic.name])?, self.ask(&["leaders", "__consumer_offsets"])?);
            ensure(items(&leaders).chain(items(&commits)).all(|partition| partition[1] == 3), &leaders)?;
            Ok(items(&leaders).filter_map(|partition| Some(partition[0].as_u64()? as u16)).collect())
        })
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        for port in PORTS {
            let _ = lab(&["broker", "remove", &port.to_string()]).try_run();
        }
    }
}

/// Drops packets that enter the lab's node, until this is dropped.
#[must_use]
pub struct PacketLoss(String);

impl PacketLoss {
    /// `matching` holds iptables' options.
    pub fn of(matching: &str) -> Self {
        let loss = Self(format!("INPUT --protocol tcp {matching} --jump DROP"));
        program("iptables", &["--wait", "--insert"]).args(loss.0.split(' ')).run();
        loss
    }
}

impl Drop for PacketLoss {
    fn drop(&mut self) {
        let _ = program("iptables", &["--wait", "--delete"]).args(self.0.split(' ')).try_run();
    }
}
