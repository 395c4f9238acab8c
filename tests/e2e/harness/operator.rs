//! The operator that `lab/lab deploy` installed, which all tests share.

use super::command::{Run, kubectl, lab};
use super::objects::{Pod, items};
use super::{ensure, eventually};

pub const NAMESPACE: &str = "evenkeel";
const SELECTOR: &str = "--selector=app.kubernetes.io/instance=evenkeel";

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
    await_rollout();
}

pub fn await_rollout() {
    eventually("two operators are ready, and no old one is left", || {
        let pods = pods();
        ensure(pods.len() == 2 && pods.iter().all(Pod::is_ready), format!("{pods:?}"))
    });
}

pub fn pod(name: &str) -> Pod {
    Pod(kubectl(&["--namespace", NAMESPACE, "get", "pod", name, "--output=json"]).json())
}

pub fn leader() -> Pod {
    eventually("an operator holds the lease", || {
        let lease = kubectl(&["--namespace", NAMESPACE, "get", "lease", "evenkeel", "--output=json"]).json();
        pods().into_iter().find(|pod| lease["spec"]["holderIdentity"] == pod.name())
    })
}

/// One of a replica's HTTP endpoints.
pub fn get(pod: &Pod, path: &str) -> String {
    kubectl(&["get", "--raw", &format!("/api/v1/namespaces/{NAMESPACE}/pods/{}:8080/proxy/{path}", pod.name())]).run()
}

/// The release with other values, until this is dropped. Only a test that runs alone may have one.
#[must_use]
pub struct Redeployed;

impl Redeployed {
    pub fn with(flags: &[&str]) -> Self {
        let redeployed = Self;
        lab(&["deploy"]).args(flags).run();
        await_rollout();
        redeployed
    }
}

impl Drop for Redeployed {
    fn drop(&mut self) {
        let _ = lab(&["deploy"]).try_run();
        await_rollout();
    }
}

/// The sum of the leader's series that start with this.
pub fn metric(start: &str) -> f64 {
    let text = get(&leader(), "metrics");
    text.lines()
        .filter(|line| line.starts_with(start))
        .filter_map(|line| line.rsplit(' ').next()?.parse::<f64>().ok())
        .sum()
}
