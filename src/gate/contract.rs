//! What the gate and the operator agree on. Running pods keep their gate through upgrades, so none of it may change.

use sha2::{Digest, Sha256};

/// Holds the id alone.
pub const ID_FILE: &str = "id";
/// Holds `id=<the id>`, for Kafka's `FileConfigProvider`.
pub const PROPERTIES_FILE: &str = "id.properties";

/// The folder that the gate shares with the app.
pub const FOLDER_VARIABLE: &str = "GATE_FOLDER";
/// A file that the kubelet fills from the pod's annotation. It says go when it holds the pod's UID.
pub const GO_FILE_VARIABLE: &str = "GATE_GO_FILE";
pub const POD_UID_VARIABLE: &str = "GATE_POD_UID";
pub const INSTANCE_ID_VARIABLE: &str = "GATE_INSTANCE_ID";
/// Where the kubelet and the operator call. Any path but the two below is the readiness probe.
pub const PORT_VARIABLE: &str = "GATE_PORT";
/// The hash of the pod's ticket. Whoever can read the pod sees it, and still cannot say go.
pub const TICKET_HASH_VARIABLE: &str = "GATE_TICKET_HASH";

/// The `postStart` hook's argument: it returns once the pipes are in place.
pub const AWAIT_PIPES: &str = "await-pipes";
/// Followed by the ticket: the annotation says go, though the kubelet may not have passed it on yet.
pub const GO_PATH: &str = "/go/";
/// Followed by the ticket's hash: the `preStop` hook.
pub const STOP_PATH: &str = "/stop/";

pub fn hash(ticket: &str) -> String {
    format!("{:x}", Sha256::digest(ticket))
}
