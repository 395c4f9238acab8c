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
/// Where the kubelet and the operator call. Any path but those below and in `hold` is the readiness probe.
pub const PORT_VARIABLE: &str = "GATE_PORT";
/// The hash of the pod's ticket. Whoever can read the pod sees it, and still cannot say go.
pub const TICKET_HASH_VARIABLE: &str = "GATE_TICKET_HASH";
/// The operator's Ed25519 public key, in base64. The relay reads the same variable.
pub const PUBLIC_KEY_VARIABLE: &str = "OPERATOR_PUBLIC_KEY";

/// On each of the operator's calls: [`SIGNATURE_PREFIX`], and the signature of [`signed_text`] in base64.
/// Sidecars of release 0.1.0 ignore it.
pub const SIGNATURE_HEADER: &str = "evenkeel-signature";
pub const SIGNATURE_PREFIX: &str = "v1 ";

/// The `postStart` hook's argument: it returns once the pipes are in place.
pub const AWAIT_PIPES: &str = "await-pipes";
/// Followed by the ticket: the annotation says go, though the kubelet may not have passed it on yet.
pub const GO_PATH: &str = "/go/";

// The next four, and the hold's two, get 403 unless they are signed or come from inside the pod.

/// Followed by the ticket's hash: the `preStop` hook.
pub const STOP_PATH: &str = "/stop/";
/// It has no effect, and shows whether the sidecar takes the caller's key.
pub const PING_PATH: &str = "/ping";
/// A relay answers with its status.
pub const STATUS_PATH: &str = "/status";

/// Followed by the ticket's hash: a long poll, which is answered at SIGTERM with the pod's UID, a space, and the
/// milliseconds since it heard of the stop. The kubelet sends that signal once the app has exited, or else when the grace
/// period ends. The first release's gate does not have this.
pub const CLOSED_PATH: &str = "/closed/";

// For hooks that are commands. Each argument is followed by one more, and then by a command to run.

/// With a path: the program first copies itself there.
pub const COPY_THEN: &str = "copy-then";
/// With a port and a path, as in `19742/hook/…`: it first waits for the answer to that.
pub const CALL_THEN: &str = "call-then";

/// With the UID in it, a signature is good for one pod only.
pub fn signed_text(pod_uid: &str, path: &str) -> String {
    format!("{pod_uid} {path}")
}

pub fn hash(ticket: &str) -> String {
    format!("{:x}", Sha256::digest(ticket))
}
