//! The gate in a Warm pod with no relay, and the folder that it shares with the app.

use serde_json::{Map, Value, json};

use super::sidecar::{self, Sidecar, SidecarInputs, variable};
use super::{list::list, resources, settings::Seated};
use crate::{api::GATE_CONTAINER, sidecar::launch::gate as contract};

const FOLDER: &str = "/var/run/evenkeel";
const VOLUME: &str = "evenkeel-id";

pub fn path_of(file: &str) -> String {
    format!("{FOLDER}/{file}")
}

pub fn share_folder(consumer: &mut Map<String, Value>) {
    let mount = json!({"name": VOLUME, "mountPath": FOLDER, "readOnly": true});
    list(consumer, "volumeMounts", |mounts| mounts.push(mount));
}

pub fn add(pod: &mut Map<String, Value>, consumer: &Value, inputs: &SidecarInputs, seated: &Seated) {
    let folder = json!({"name": VOLUME, "emptyDir": {"medium": "Memory", "sizeLimit": "1Mi"}});
    list(pod, "volumes", |volumes| volumes.push(folder));
    let (port, (go_file, go_mount)) = (sidecar::free_port(pod, None), sidecar::await_go(pod));
    let tiny = json!({"requests": {"cpu": "1m", "memory": "4Mi"}, "limits": {"memory": "32Mi"}});
    let tiny = resources::for_sidecar(tiny, "100m", consumer, inputs.limit_ranges);
    let gate = Sidecar {
        name: GATE_CONTAINER,
        command: &[sidecar::GATE_PROGRAM],
        await_start: contract::AWAIT_PIPES,
        port,
        ticket_hash: seated.ticket_hash,
        env: vec![
            variable(contract::FOLDER_VARIABLE, FOLDER),
            variable(contract::GO_FILE_VARIABLE, &go_file),
            sidecar::pod_uid(contract::POD_UID_VARIABLE),
            variable(contract::INSTANCE_ID_VARIABLE, seated.instance_id),
            variable(contract::PORT_VARIABLE, &port.to_string()),
            variable(contract::TICKET_HASH_VARIABLE, seated.ticket_hash),
        ],
        mounts: vec![json!({"name": VOLUME, "mountPath": FOLDER}), go_mount],
        resources: inputs.settings.gate_resources.as_ref().map_or(tiny, |it| json!(it)),
    };
    let gate = gate.container(pod, inputs);
    list(pod, "initContainers", |containers| containers.push(gate));
}
