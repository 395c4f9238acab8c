//! Kubernetes objects, as JSON with the few questions that tests ask of them.

use std::fs;
use std::path::PathBuf;

use serde_json::Value;

use super::command::{Run, lab};

pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// A condition of any object that has them.
pub fn condition<'a>(object: &'a Value, kind: &str) -> Option<&'a Value> {
    items(&object["status"]["conditions"]).find(|condition| condition["type"] == kind)
}

#[derive(Clone)]
pub struct Pod(pub Value);

impl Pod {
    pub fn name(&self) -> &str {
        text(&self.0["metadata"]["name"])
    }

    pub fn uid(&self) -> &str {
        text(&self.0["metadata"]["uid"])
    }

    pub fn is_terminating(&self) -> bool {
        !self.0["metadata"]["deletionTimestamp"].is_null()
    }

    pub fn is_ready(&self) -> bool {
        !self.is_terminating() && condition(&self.0, "Ready").is_some_and(|ready| ready["status"] == "True")
    }

    pub fn revision(&self) -> &str {
        text(&self.0["metadata"]["labels"]["kafka.evenkeel.dev/revision"])
    }

    pub fn seat(&self) -> &str {
        text(&self.0["metadata"]["labels"]["kafka.evenkeel.dev/seat"])
    }

    pub fn node(&self) -> &str {
        text(&self.0["spec"]["nodeName"])
    }

    pub fn has_go(&self) -> bool {
        self.0["metadata"]["annotations"]["kafka.evenkeel.dev/go"] == self.uid()
    }

    pub fn is_waiting(&self) -> bool {
        !self.is_terminating() && !self.has_go() && self.0["status"]["initContainerStatuses"][0]["ready"] == true
    }

    pub fn restarts(&self) -> u64 {
        items(&self.0["status"]["containerStatuses"]).filter_map(|status| status["restartCount"].as_u64()).sum()
    }

    /// A literal variable of the first container.
    pub fn variable(&self, name: &str) -> Option<&str> {
        items(&self.0["spec"]["containers"][0]["env"]).find(|variable| variable["name"] == name)?["value"].as_str()
    }

    /// The far port of each TCP connection that an operator's pod has open.
    pub fn connections(&self) -> Vec<u16> {
        let variable = format!("POD_NAME={}\0", self.name());
        let is_ours =
            |process: &PathBuf| fs::read_to_string(process.join("environ")).is_ok_and(|all| all.contains(&variable));
        let process = fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.path()).find(is_ours);
        let table = fs::read_to_string(process.expect("the pod runs").join("net/tcp")).unwrap();
        let rows = table.lines().map(|row| row.split_whitespace().collect::<Vec<_>>());
        rows.filter(|row| row[3] == "01")
            .filter_map(|row| u16::from_str_radix(row[2].split_once(':')?.1, 16).ok())
            .collect()
    }

    /// Signals the first container's process through the runtime, behind the kubelet's back.
    pub fn signal(&self, signal: &str) {
        self.signal_container(text(&self.0["spec"]["containers"][0]["name"]), signal);
    }

    pub fn signal_container(&self, name: &str, signal: &str) {
        let mut statuses =
            ["containerStatuses", "initContainerStatuses"].into_iter().flat_map(|kind| items(&self.0["status"][kind]));
        let status = statuses.find(|status| status["name"] == name);
        let id = text(&status.expect("the container has started")["containerID"]);
        lab(&["signal-container", id.trim_start_matches("containerd://"), signal]).run();
    }
}

impl std::fmt::Debug for Pod {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let phase = if self.is_terminating() { "Terminating" } else { text(&self.0["status"]["phase"]) };
        write!(out, "{} ({phase}, ready: {}, restarts: {})", self.name(), self.is_ready(), self.restarts())
    }
}

#[derive(Clone, Debug)]
pub struct Event {
    /// `Normal` or `Warning`.
    pub kind: String,
    pub reason: String,
    pub message: String,
}

impl From<&Value> for Event {
    fn from(event: &Value) -> Self {
        let field = |name| text(&event[name]).to_owned();
        Self { kind: field("type"), reason: field("reason"), message: field("message") }
    }
}
