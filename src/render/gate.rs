//! What a Warm pod has besides the user's template: the gate, its volumes, and probes that allow for the wait.

use base64::prelude::*;
use k8s_openapi::api::core::v1::ResourceRequirements;
use ring::hmac;
use serde_json::{Map, Value, json};

use super::list::list;
use crate::{
    api::{GATE_CONTAINER, GO_ANNOTATION, SEATED_CONDITION},
    gate_contract as contract,
};

const PROGRAM: &str = "/evenkeel-gate";
const FOLDER: &str = "/var/run/evenkeel";
const GO_FOLDER: &str = "/var/run/evenkeel-go";
const VOLUME: &str = "evenkeel-id";
const GO_VOLUME: &str = "evenkeel-go";
const FIRST_PORT: u16 = 19_742;
const NOBODY: u32 = 65_532;
/// A derived start-up probe runs this often, since the pod cannot be Ready before it has passed.
const PROBE_PERIOD: u64 = 2;

pub struct GateSettings {
    pub image: String,
    pub resources: Option<ResourceRequirements>,
    /// Known to this process alone.
    pub ticket_key: hmac::Key,
}

impl GateSettings {
    /// What lets the operator that made a pod say go to its gate directly.
    pub fn ticket(&self, owner_uid: &str, pod: &str) -> String {
        BASE64_URL_SAFE_NO_PAD.encode(hmac::sign(&self.ticket_key, format!("{owner_uid}/{pod}").as_bytes()))
    }
}

pub fn path_of(file: &str) -> String {
    format!("{FOLDER}/{file}")
}

pub fn prepare_consumer(container: &mut Map<String, Value>, longest_wait_seconds: u32) {
    list(container, "volumeMounts", |mounts| {
        mounts.push(json!({"name": VOLUME, "mountPath": FOLDER, "readOnly": true}))
    });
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

pub fn add_gate(
    pod: &mut Map<String, Value>,
    consumer: &Value,
    settings: &GateSettings,
    instance_id: &str,
    ticket: &str,
) {
    let (port, ticket_hash) = (free_port(pod), contract::hash(ticket));
    let mut gate = json!({
        "name": GATE_CONTAINER,
        "image": settings.image,
        "imagePullPolicy": "IfNotPresent",
        "command": [PROGRAM],
        "restartPolicy": "Always",
        "env": [
            {"name": contract::FOLDER_VARIABLE, "value": FOLDER},
            {"name": contract::GO_FILE_VARIABLE, "value": format!("{GO_FOLDER}/go")},
            {"name": contract::POD_UID_VARIABLE, "valueFrom": {"fieldRef": {"fieldPath": "metadata.uid"}}},
            {"name": contract::INSTANCE_ID_VARIABLE, "value": instance_id},
            {"name": contract::PORT_VARIABLE, "value": port.to_string()},
            {"name": contract::TICKET_HASH_VARIABLE, "value": ticket_hash},
        ],
        "volumeMounts": [{"name": VOLUME, "mountPath": FOLDER}, {"name": GO_VOLUME, "mountPath": GO_FOLDER, "readOnly": true}],
        "lifecycle": {
            // Like a start-up probe, it keeps the app from starting before the pipes exist, but it costs no period.
            "postStart": {"exec": {"command": [PROGRAM, contract::AWAIT_PIPES]}},
            "preStop": {"httpGet": {"port": port, "path": format!("{}{ticket_hash}", contract::STOP_PATH)}},
        },
        "readinessProbe": {"httpGet": {"port": port}, "periodSeconds": 1, "timeoutSeconds": 5, "failureThreshold": 1},
        "resources": settings.resources.as_ref().map_or_else(|| resources(&consumer["resources"]), |given| json!(given)),
        "securityContext": {
            "runAsNonRoot": true,
            "allowPrivilegeEscalation": false,
            "readOnlyRootFilesystem": true,
            "capabilities": {"drop": ["ALL"]},
            "seccompProfile": {"type": "RuntimeDefault"},
        },
    });
    // Otherwise the user is left open, as some platforms assign it.
    if pod.get("securityContext").is_some_and(|context| context["runAsUser"] == 0) {
        gate["securityContext"]["runAsUser"] = NOBODY.into();
    }
    let go = json!({"path": "go", "fieldRef": {"fieldPath": format!("metadata.annotations['{GO_ANNOTATION}']")}});
    list(pod, "initContainers", |containers| containers.push(gate));
    list(pod, "readinessGates", |gates| gates.push(json!({"conditionType": SEATED_CONDITION})));
    list(pod, "volumes", |volumes| {
        volumes.push(json!({"name": VOLUME, "emptyDir": {"medium": "Memory", "sizeLimit": "1Mi"}}));
        volumes.push(json!({"name": GO_VOLUME, "downwardAPI": {"items": [go]}}));
    });
}

fn free_port(pod: &Map<String, Value>) -> u16 {
    let containers =
        ["containers", "initContainers"].into_iter().filter_map(|kind| pod.get(kind)?.as_array()).flatten();
    let declared: Vec<_> = containers.filter_map(|container| container["ports"].as_array()).flatten().collect();
    (FIRST_PORT..u16::MAX).find(|port| declared.iter().all(|used| used["containerPort"] != *port)).unwrap_or(FIRST_PORT)
}

/// They follow the consumer's in kind, so that the pod keeps its quality of service and passes the same quotas.
fn resources(consumer: &Value) -> Value {
    let (requests, limits) = (&consumer["requests"], &consumer["limits"]);
    let mut resources = json!({"requests": {"cpu": "1m", "memory": "4Mi"}, "limits": {"memory": "32Mi"}});
    if !limits["cpu"].is_null() {
        resources["limits"]["cpu"] = "100m".into();
    }
    let at_limit = |name: &str| !limits[name].is_null() && (requests[name].is_null() || requests[name] == limits[name]);
    if at_limit("cpu") && at_limit("memory") {
        resources["requests"] = resources["limits"].clone();
    }
    resources
}
