//! What the gate and the relay have in common: a container from the operator's image, and the means to say go to it.

use std::sync::Arc;

use k8s_openapi::api::core::v1::{LimitRangeItem, ResourceRequirements};
use serde_json::{Map, Value, json};

use super::{key::OperatorKey, list::list};
use crate::api::{GO_ANNOTATION, SEATED_CONDITION};
use crate::sidecar::{
    launch::{PUBLIC_KEY_VARIABLE, gate::CALL_THEN},
    protocol::Request,
};

/// In the image of either sidecar.
pub const GATE_PROGRAM: &str = "/evenkeel-gate";
const GO_FOLDER: &str = "/var/run/evenkeel-go";
const GO_VOLUME: &str = "evenkeel-go";
const FIRST_PORT: u16 = 19_742;
const NOBODY: u32 = 65_532;
/// A derived start-up probe runs this often, since the pod cannot be Ready before it has passed.
const PROBE_PERIOD: u64 = 2;

pub struct SidecarSettings {
    pub image: String,
    pub gate_resources: Option<ResourceRequirements>,
    /// The names of Secrets in each pod's own namespace.
    pub pull_secrets: Vec<String>,
    pub key: Arc<OperatorKey>,
    /// Whether the cluster's first address family is IPv6, so that its pods may have no other.
    pub is_ipv6: bool,
}

/// What one pod's sidecar is made from.
pub struct SidecarInputs<'a> {
    pub settings: &'a SidecarSettings,
    pub image: &'a str,
    pub limit_ranges: &'a [LimitRangeItem],
}

pub struct Sidecar<'a> {
    pub name: &'a str,
    pub command: &'a [&'a str],
    /// The further argument with which the command returns once the app may start.
    pub await_start: &'a str,
    /// Where the kubelet and the operator call.
    pub port: u16,
    pub ticket_hash: &'a str,
    pub env: Vec<Value>,
    pub mounts: Vec<Value>,
    pub resources: Value,
}

impl Sidecar<'_> {
    pub fn container(self, pod: &Map<String, Value>, inputs: &SidecarInputs) -> Value {
        let Self { name, command, await_start, port, ticket_hash, mut env, mounts, resources } = self;
        let hook = [command, &[await_start]].concat();
        // A command, because the call must come from inside the pod. `hook` follows as a command that does nothing.
        let stop = format!("{port}{}", Request::Stop.path(ticket_hash));
        let stop = [&[GATE_PROGRAM, CALL_THEN, &stop], &hook[..]].concat();
        env.push(variable(PUBLIC_KEY_VARIABLE, &inputs.settings.key.public()));
        let mut container = json!({
            "name": name,
            "image": inputs.image,
            "imagePullPolicy": "IfNotPresent",
            "command": command,
            "restartPolicy": "Always",
            "env": env,
            "volumeMounts": mounts,
            "lifecycle": {
                // Like a start-up probe, it keeps the app from starting too early, but it costs no period.
                "postStart": {"exec": {"command": hook}},
                "preStop": {"exec": {"command": stop}},
            },
            "readinessProbe": {"httpGet": {"port": port}, "periodSeconds": 1, "timeoutSeconds": 5, "failureThreshold": 1},
            "resources": resources,
            "securityContext": {
                "runAsNonRoot": true,
                "allowPrivilegeEscalation": false,
                "readOnlyRootFilesystem": true,
                "capabilities": {"drop": ["ALL"]},
            },
        });
        // Pod Security's restricted level asks for one, of the pod or of each container. OpenShift's anyuid refuses any.
        let mut apps = pod.get("containers").and_then(Value::as_array).into_iter().flatten();
        if apps.any(|app| app["securityContext"]["seccompProfile"].is_object()) {
            container["securityContext"]["seccompProfile"] = json!({"type": "RuntimeDefault"});
        }
        // Otherwise the user is left open, as some platforms assign it.
        if pod.get("securityContext").is_some_and(|context| context["runAsUser"] == 0) {
            container["securityContext"]["runAsUser"] = NOBODY.into();
        }
        container
    }
}

pub fn add_pull_secrets(pod: &mut Map<String, Value>, names: &[String]) {
    for name in names {
        list(pod, "imagePullSecrets", |secrets| {
            if !secrets.iter().any(|secret| secret["name"] == *name) {
                secrets.push(json!({"name": name}));
            }
        });
    }
}

/// Of the sidecar that was just added.
pub fn port(pod: &Map<String, Value>) -> Option<u64> {
    pod.get("initContainers")?.as_array()?.last()?["readinessProbe"]["httpGet"]["port"].as_u64()
}

/// The kubelet would expand `$(…)` and `$$` in a group id or a pattern.
pub fn variable(name: &str, value: &str) -> Value {
    json!({"name": name, "value": value.replace('$', "$$")})
}

pub fn pod_uid(name: &str) -> Value {
    json!({"name": name, "valueFrom": {"fieldRef": {"fieldPath": "metadata.uid"}}})
}

/// Keeps the pod from being Ready before go. Returns the file that says go, and its mount.
pub fn await_go(pod: &mut Map<String, Value>) -> (String, Value) {
    let go = json!({"path": "go", "fieldRef": {"fieldPath": format!("metadata.annotations['{GO_ANNOTATION}']")}});
    list(pod, "readinessGates", |gates| gates.push(json!({"conditionType": SEATED_CONDITION})));
    list(pod, "volumes", |volumes| volumes.push(json!({"name": GO_VOLUME, "downwardAPI": {"items": [go]}})));
    (format!("{GO_FOLDER}/go"), json!({"name": GO_VOLUME, "mountPath": GO_FOLDER, "readOnly": true}))
}

/// An app that waits for go may not answer its probes yet.
pub fn allow_for_wait(container: &mut Map<String, Value>, longest_wait_seconds: u32) {
    let own = container.get("startupProbe");
    let Some(mut probe) = own.or(container.get("livenessProbe")).filter(|probe| probe.is_object()).cloned() else {
        return;
    };
    let setting = |name: &str, default| probe[name].as_u64().filter(|value| *value > 0).unwrap_or(default);
    let allowed = setting("periodSeconds", 10).saturating_mul(setting("failureThreshold", 3));
    let period = setting("periodSeconds", 10).min(if own.is_some() { u64::MAX } else { PROBE_PERIOD });
    let failures = allowed.saturating_add(longest_wait_seconds.into()).div_ceil(period).min(i32::MAX as u64);
    (probe["periodSeconds"], probe["failureThreshold"]) = (period.into(), failures.into());
    container.insert("startupProbe".into(), probe);
}

/// One that no container declares, other than `taken`.
pub fn free_port(pod: &Map<String, Value>, taken: Option<u16>) -> u16 {
    let containers =
        ["containers", "initContainers"].into_iter().filter_map(|kind| pod.get(kind)?.as_array()).flatten();
    let declared: Vec<_> = containers.filter_map(|container| container["ports"].as_array()).flatten().collect();
    let is_free = |port: &u16| Some(*port) != taken && declared.iter().all(|used| used["containerPort"] != *port);
    (FIRST_PORT..u16::MAX).find(is_free).unwrap_or(FIRST_PORT)
}
