//! A further node of the lab, for as long as this is kept. Only pods that ask for one run there.

use serde_json::{Value, json};

use super::command::{Run, kubectl, lab};

pub struct Node {
    number: String,
    pub name: String,
}

impl Node {
    /// Tests that may run together need different numbers, and must name their node to [`Self::preferred`].
    pub fn add(number: u8) -> Self {
        Self::start(number, None)
    }

    /// One on which the scheduler places only this much of CPU requests, so that a test can fill it.
    pub fn with_cpu(number: u8, millicores: u32) -> Self {
        Self::start(number, Some(millicores.to_string()))
    }

    fn start(number: u8, millicores: Option<String>) -> Self {
        let node = Self { number: number.to_string(), name: format!("lab-{number}") };
        lab(&["node", "add", &node.number]).args(millicores).run();
        node
    }

    /// Changes to a template, for pods that run here while they can, and otherwise on the first node.
    pub fn preferred(&self) -> Value {
        let named = |names: &[&str]| json!({"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": names}]});
        json!({"spec": {
            "tolerations": [{"key": "lab/further"}],
            "affinity": {
                "nodeAffinity": {
                    "requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [named(&["lab", &self.name])]},
                    "preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 100, "preference": named(&[&self.name])}],
                },
            },
        }})
    }

    pub fn drain(&self) {
        kubectl(&["drain", &self.name, "--delete-emptydir-data", "--timeout=3m"]).run();
    }

    /// From `all`, or only from the `api` server.
    pub fn cut(&self, from: &str) {
        lab(&["node", "cut", &self.number, from]).run();
    }

    pub fn mend(&self) {
        lab(&["node", "mend", &self.number]).run();
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        let _ = lab(&["node", "remove", &self.number]).try_run();
        let its_pods = format!("--field-selector=spec.nodeName={}", self.name);
        let _ = kubectl(&["delete", "pods", "--all-namespaces", &its_pods, "--force"]).try_run();
    }
}
