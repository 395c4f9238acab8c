//! The sidecar in a pod: the container and the go file that gate and relay have in common, and the gate's own parts.

use serde_json::{Map, Value, json};

use super::{edit_list, inputs::PodInputs, resources};
use crate::api::{GATE_CONTAINER, GO_ANNOTATION, SEATED_CONDITION};
use crate::sidecar::{
    launch::{PUBLIC_KEY_VARIABLE, gate},
    protocol::Request,
};

/// The image holds every program, so the relay's hooks can run this one too.
pub const GATE_PROGRAM: &str = "/evenkeel-gate";
/// The gate shares it with the app.
const GATE_FOLDER: &str = "/var/run/evenkeel";
const GATE_VOLUME: &str = "evenkeel-id";
const GO_FOLDER: &str = "/var/run/evenkeel-go";
const GO_VOLUME: &str = "evenkeel-go";
const FIRST_PORT: u16 = 19_742;
const NOBODY: u32 = 65_532;
/// A derived start-up probe runs this often, since the pod cannot be Ready before it has passed.
const PROBE_PERIOD: u64 = 2;

/// The names by which Kafka and the operator know one pod.
pub struct PodNames<'a> {
    pub group_id: &'a str,
    pub pod: &'a str,
    pub is_ipv6: bool,
    pub instance_id: &'a str,
    pub additional_groups: &'a [String],
    pub ticket_hash: &'a str,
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
    pub fn container(self, pod: &Map<String, Value>, inputs: PodInputs) -> Value {
        let Self { name, command, await_start, port, ticket_hash, mut env, mounts, resources } = self;
        let hook = [command, &[await_start]].concat();
        // The hook is a command, because the call must come from inside the pod. `call-then` needs a command to run
        // afterwards, and the start hook returns at once by then.
        let stop = format!("{port}{}", Request::Stop.path(ticket_hash));
        let stop = [&[GATE_PROGRAM, gate::CALL_THEN, &stop], &hook[..]].concat();
        env.push(variable(PUBLIC_KEY_VARIABLE, &inputs.sidecars.key.public()));
        let mut container = json!({
            "name": name,
            "image": inputs.sidecar_image,
            "imagePullPolicy": "IfNotPresent",
            "command": command,
            "restartPolicy": "Always",
            "env": env,
            "volumeMounts": mounts,
            "lifecycle": {
                // Like a start-up probe, it keeps the app from starting too early, but without waiting for a period.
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
        // Pod Security's restricted level wants a seccomp profile on the pod or on each container, while OpenShift's
        // anyuid refuses any. So the sidecar gets one only if an app has one.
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

pub fn gate_file(file: &str) -> String {
    format!("{GATE_FOLDER}/{file}")
}

pub fn mount_gate_folder(consumer: &mut Map<String, Value>) {
    let mount = json!({"name": GATE_VOLUME, "mountPath": GATE_FOLDER, "readOnly": true});
    edit_list(consumer, "volumeMounts", |mounts| mounts.push(mount));
}

/// For a Warm pod with no relay.
pub fn add_gate(pod: &mut Map<String, Value>, consumer: &Value, inputs: PodInputs, names: &PodNames) {
    let folder = json!({"name": GATE_VOLUME, "emptyDir": {"medium": "Memory", "sizeLimit": "1Mi"}});
    edit_list(pod, "volumes", |volumes| volumes.push(folder));
    let (port, (go_file, go_mount)) = (free_port(pod, None), await_go(pod));
    let tiny = json!({"requests": {"cpu": "1m", "memory": "4Mi"}, "limits": {"memory": "32Mi"}});
    let tiny = resources::for_sidecar(tiny, "100m", consumer, inputs.limit_ranges);
    let sidecar = Sidecar {
        name: GATE_CONTAINER,
        command: &[GATE_PROGRAM],
        await_start: gate::AWAIT_PIPES,
        port,
        ticket_hash: names.ticket_hash,
        env: vec![
            variable(gate::FOLDER_VARIABLE, GATE_FOLDER),
            variable(gate::GO_FILE_VARIABLE, &go_file),
            pod_uid(gate::POD_UID_VARIABLE),
            variable(gate::INSTANCE_ID_VARIABLE, names.instance_id),
            variable(gate::PORT_VARIABLE, &port.to_string()),
            variable(gate::TICKET_HASH_VARIABLE, names.ticket_hash),
        ],
        mounts: vec![json!({"name": GATE_VOLUME, "mountPath": GATE_FOLDER}), go_mount],
        resources: inputs.sidecars.gate_resources.as_ref().map_or(tiny, |it| json!(it)),
    };
    let container = sidecar.container(pod, inputs);
    edit_list(pod, "initContainers", |containers| containers.push(container));
}

pub fn add_pull_secrets(pod: &mut Map<String, Value>, names: &[String]) {
    for name in names {
        edit_list(pod, "imagePullSecrets", |secrets| {
            if !secrets.iter().any(|secret| secret["name"] == *name) {
                secrets.push(json!({"name": name}));
            }
        });
    }
}

/// The control port of the sidecar that was just added.
pub fn port(pod: &Map<String, Value>) -> Option<u64> {
    pod.get("initContainers")?.as_array()?.last()?["readinessProbe"]["httpGet"]["port"].as_u64()
}

/// Dollar signs are escaped, since the kubelet would expand `$(…)` and `$$` in a group id or a pattern.
pub fn variable(name: &str, value: &str) -> Value {
    json!({"name": name, "value": value.replace('$', "$$")})
}

pub fn pod_uid(name: &str) -> Value {
    json!({"name": name, "valueFrom": {"fieldRef": {"fieldPath": "metadata.uid"}}})
}

/// Keeps the pod from being Ready before go. Returns the file that says go, and its mount.
pub fn await_go(pod: &mut Map<String, Value>) -> (String, Value) {
    let go = json!({"path": "go", "fieldRef": {"fieldPath": format!("metadata.annotations['{GO_ANNOTATION}']")}});
    edit_list(pod, "readinessGates", |gates| gates.push(json!({"conditionType": SEATED_CONDITION})));
    edit_list(pod, "volumes", |volumes| volumes.push(json!({"name": GO_VOLUME, "downwardAPI": {"items": [go]}})));
    (format!("{GO_FOLDER}/go"), json!({"name": GO_VOLUME, "mountPath": GO_FOLDER, "readOnly": true}))
}

/// Lengthens the app's start-up probe, or derives one, because an app that waits for go may not answer probes yet.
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

/// A port that no container declares, and that is not `taken`.
pub fn free_port(pod: &Map<String, Value>, taken: Option<u16>) -> u16 {
    let containers =
        ["containers", "initContainers"].into_iter().filter_map(|kind| pod.get(kind)?.as_array()).flatten();
    let declared: Vec<_> = containers.filter_map(|container| container["ports"].as_array()).flatten().collect();
    let is_free = |port: &u16| Some(*port) != taken && declared.iter().all(|used| used["containerPort"] != *port);
    (FIRST_PORT..u16::MAX).find(is_free).unwrap_or(FIRST_PORT)
}
