//! The lab's brokers.

use std::ops::Deref;
use std::process::Command;

use super::command::{Run, free_port, lab, lab_state, lab_variable};

#[derive(Clone, Debug)]
pub struct Broker {
    port: String,
}

impl Broker {
    /// The broker that all tests share.
    pub fn main() -> Self {
        let address = lab_variable("LAB_BROKER");
        Self { port: address.rsplit(':').next().expect("an address has a port").to_owned() }
    }

    pub fn at(port: u16) -> Self {
        Self { port: port.to_string() }
    }

    pub fn address(&self) -> String {
        let main = lab_variable("LAB_BROKER");
        format!("{}:{}", main.rsplit_once(':').expect("an address has a port").0, self.port)
    }

    pub fn log(&self) -> String {
        let log = std::fs::read(lab_state().join(format!("broker-{}.log", self.port))).unwrap_or_default();
        String::from_utf8_lossy(&log).into_owned()
    }

    /// A command of `lab/lab client`.
    pub fn client(&self, arguments: &[&str]) -> Command {
        lab(&[&["client", "--bootstrap-servers", &self.address()], arguments].concat())
    }
}

/// A broker that one test has to itself, removed when dropped.
pub struct OwnBroker(Broker);

impl OwnBroker {
    pub fn start() -> Self {
        let broker = Self::unstarted();
        broker.resume();
        broker
    }

    /// The version must have been fetched with `lab/lab install-kafka`.
    pub fn start_version(version: &str) -> Self {
        let broker = Self::unstarted();
        lab(&["broker", "start", &broker.port, version]).run();
        broker
    }

    /// An address at which nothing listens until [`Self::resume`].
    pub fn unstarted() -> Self {
        Self(Broker { port: free_port().to_string() })
    }

    pub fn stop(&self) {
        lab(&["broker", "stop", &self.port]).run();
    }

    /// Starts it with the data that it had.
    pub fn resume(&self) {
        lab(&["broker", "start", &self.port]).run();
    }
}

impl Deref for OwnBroker {
    type Target = Broker;
    fn deref(&self) -> &Broker {
        &self.0
    }
}

impl Drop for OwnBroker {
    fn drop(&mut self) {
        let _ = lab(&["broker", "remove", &self.port]).try_run();
    }
}
