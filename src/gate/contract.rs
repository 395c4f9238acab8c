//! What the gate and the operator agree on. Running pods keep their gate through upgrades, so none of it may change.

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
/// Where the readiness probe asks.
pub const PORT_VARIABLE: &str = "GATE_PORT";

/// The `postStart` hook's argument: it returns once the pipes are in place.
pub const AWAIT_PIPES: &str = "await-pipes";
/// The `preStop` hook's argument.
pub const STOP: &str = "stop";
