//! What the scheduler and a kubelet report of a pod. None gets an address, so that nothing calls its gate.

use jiff::SignedDuration;
use serde_json::{Value, json};

use super::cluster::Cluster;
use crate::api::GATE_CONTAINER;

fn container(name: &str, restarts: u32, state: Value) -> Value {
    json!([{"name": name, "image": "", "imageID": "", "ready": true, "restartCount": restarts, "state": state}])
}

impl Cluster {
    /// On a node whose clock is `ahead` by so many seconds.
    pub fn run_pod(&self, name: &str, ahead: i64) {
        let objects = &mut self.server().objects;
        let (bound, now) = (objects.now(), objects.now() + SignedDuration::from_secs(ahead));
        let condition = |kind, time| json!({"type": kind, "status": "True", "lastTransitionTime": time});
        let running = |name| container(name, 0, json!({"running": {"startedAt": now}}));
        let status = json!({
            "phase": "Running", "startTime": now,
            "conditions": [condition("PodScheduled", bound), condition("Ready", now)],
            "initContainerStatuses": running(GATE_CONTAINER), "containerStatuses": running("app"),
        });
        objects.patch("pods", name, json!({"spec": {"nodeName": "node"}, "status": status}));
    }

    pub fn crash_pod(&self, name: &str, code: i32, ahead: i64) {
        let objects = &mut self.server().objects;
        let mut app = container("app", 2, json!({"waiting": {"reason": "CrashLoopBackOff"}}));
        let ended = objects.now() + SignedDuration::from_secs(ahead);
        app[0]["lastState"] = json!({"terminated": {"exitCode": code, "finishedAt": ended}});
        objects.patch("pods", name, json!({"status": {"containerStatuses": app}}));
    }

    /// With proof of its exit.
    pub fn end_pod(&self, name: &str) {
        let objects = &mut self.server().objects;
        let app = container("app", 0, json!({"terminated": {"exitCode": 0}}));
        let status = json!({"phase": "Succeeded", "containerStatuses": app, "initContainerStatuses": null});
        objects.patch("pods", name, json!({"status": status}));
        objects.remove("pods", name);
    }
}
