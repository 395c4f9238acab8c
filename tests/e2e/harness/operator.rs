//! The operator that `lab/lab deploy` installed, which all tests share.

use super::command::{Run, kubectl};
use super::objects::{Pod, items};

pub const NAMESPACE: &str = "evenkeel";
const SELECTOR: &str = "--selector=app.kubernetes.io/name=evenkeel";

pub fn pods() -> Vec<Pod> {
    let list = kubectl(&["--namespace", NAMESPACE, "get", "pods", SELECTOR, "--output=json"]).json();
    items(&list["items"]).cloned().map(Pod).collect()
}

/// What the present pods have logged.
pub fn log() -> String {
    let mut logs = kubectl(&["--namespace", NAMESPACE, "logs", SELECTOR, "--tail=-1", "--ignore-errors"]);
    logs.try_run().unwrap_or_else(|error| error)
}

/// Replaces every pod, and returns once the old ones are gone and the new ones are ready.
pub fn restart() {
    kubectl(&["--namespace", NAMESPACE, "delete", "pods", SELECTOR]).run();
    kubectl(&["--namespace", NAMESPACE, "rollout", "status", "deployment/evenkeel", "--timeout=3m"]).run();
}
