//! The arguments, variables and files with which a pod starts its sidecar.

use std::{fs, path::Path, time::Duration};

/// The operator's Ed25519 public key, in base64.
pub const PUBLIC_KEY_VARIABLE: &str = "OPERATOR_PUBLIC_KEY";
/// The longest hold, in seconds. The pod's grace period is lengthened by it, so that the app keeps all of its own.
pub const LONGEST_HOLD_VARIABLE: &str = "HOLD_LONGEST_SECONDS";
const DEFAULT_LONGEST_HOLD: Duration = Duration::from_secs(60);
/// The URL of the app's own `httpGet` hook, with [`POD_HOST`] for the host. The kubelet is redirected there.
pub const OWN_HOOK_URL_VARIABLE: &str = "HOLD_THEN_GET";
pub const POD_HOST: &str = "pod";

/// Parses the value of [`LONGEST_HOLD_VARIABLE`].
pub fn longest_hold(seconds: Option<String>) -> Result<Duration, String> {
    let Some(text) = seconds else { return Ok(DEFAULT_LONGEST_HOLD) };
    let seconds: u32 = text.trim().parse().map_err(|fault| format!("{LONGEST_HOLD_VARIABLE} is {text:?}: {fault}"))?;
    Ok(Duration::from_secs(seconds.into()))
}

/// The kubelet fills the file from the pod's annotation. It must hold the pod's own UID, so that a copy of the pod, made
/// by a restore, does not inherit go.
pub fn says_go(go_file: &Path, pod_uid: &str) -> bool {
    fs::read_to_string(go_file).is_ok_and(|text| text == pod_uid)
}

pub mod gate {
    /// Holds the id alone.
    pub const ID_FILE: &str = "id";
    /// Holds `id=<the id>`, for Kafka's `FileConfigProvider`.
    pub const PROPERTIES_FILE: &str = "id.properties";

    /// The folder that the gate shares with the app.
    pub const FOLDER_VARIABLE: &str = "GATE_FOLDER";
    /// The file for [`super::says_go`].
    pub const GO_FILE_VARIABLE: &str = "GATE_GO_FILE";
    pub const POD_UID_VARIABLE: &str = "GATE_POD_UID";
    pub const INSTANCE_ID_VARIABLE: &str = "GATE_INSTANCE_ID";
    /// Where the kubelet and the operator call, on every address of the pod.
    pub const PORT_VARIABLE: &str = "GATE_PORT";
    /// The hash of the pod's ticket. Whoever can read the pod sees it, and still cannot say go.
    pub const TICKET_HASH_VARIABLE: &str = "GATE_TICKET_HASH";

    /// The argument for the `postStart` hook: the program returns once the pipes are in place.
    pub const AWAIT_PIPES: &str = "await-pipes";
    /// `copy-then PATH COMMAND...` copies the program to the path, and then runs the command.
    pub const COPY_THEN: &str = "copy-then";
    /// `call-then PORT/PATH COMMAND...` waits for the sidecar's answer to that request, and then runs the command.
    pub const CALL_THEN: &str = "call-then";
}

/// The relay is the pod's last native sidecar. It must have no liveness or start-up probe: the kubelet would run its
/// `preStop` hook before a restart, and a relay that has been told to stop never serves again.
pub mod relay {
    /// The relay's program, which lies beside `evenkeel`.
    pub const PROGRAM: &str = "evenkeel-relay";
    /// The argument with which `evenkeel` runs that program. Pods use it, because a group may be given the image of
    /// release 0.1.0, where the relay is part of `evenkeel`.
    pub const COMMAND: &str = "relay";
    /// A second argument, for the `postStart` hook: it returns once the relay listens, so that the app starts after that.
    pub const AWAIT_PORTS: &str = "await-ports";

    // An empty variable counts as unset.

    pub const POD_UID_VARIABLE: &str = "RELAY_POD_UID";
    /// The seat's id. A consumer's id is this, a hyphen and a suffix. Unset, as under Surge, no id is added.
    pub const INSTANCE_ID_VARIABLE: &str = "RELAY_INSTANCE_ID";
    pub const GROUP_ID_VARIABLE: &str = "RELAY_GROUP_ID";
    /// A JSON list of further groups that get the same treatment. JSON, since a group's id may hold any character.
    pub const ADDITIONAL_GROUPS_VARIABLE: &str = "RELAY_ADDITIONAL_GROUPS";
    /// The file for [`super::says_go`]. Unset, as under Cold and Surge, the pod has go from the start.
    pub const GO_FILE_VARIABLE: &str = "RELAY_GO_FILE";
    /// The hash of the pod's ticket. Whoever can read the pod sees it, and still cannot say go.
    pub const TICKET_HASH_VARIABLE: &str = "RELAY_TICKET_HASH";
    /// Where the kubelet and the operator call, on every address of the pod.
    pub const CONTROL_PORT_VARIABLE: &str = "RELAY_CONTROL_PORT";
    /// A folder that outlasts a restart of the relay's container. It need not outlast the pod.
    pub const STATE_FOLDER_VARIABLE: &str = "RELAY_STATE_FOLDER";
    /// A volume of its own would make `kubectl drain` refuse the pod.
    pub const DEFAULT_STATE_FOLDER: &str = "/dev/shm";

    /// The brokers to start from.
    pub const BOOTSTRAP_SERVERS_VARIABLE: &str = "RELAY_BOOTSTRAP_SERVERS";
    /// The app's bootstrap port, on [`HOST`]. Each broker gets the next free port above it.
    pub const PORT_VARIABLE: &str = "RELAY_PORT";
    pub const DEFAULT_PORT: u16 = 19_092;
    pub const HOST: &str = "127.0.0.1";
    /// The relay listens on `::1` too. In a pod with only IPv6, librdkafka reaches it by this name and not by [`HOST`],
    /// since the C library then resolves no IPv4 address. Not every client can parse an IPv6 address with a port.
    pub const HOST_WITH_IPV6: &str = "localhost";

    /// `true` turns TLS to the brokers on.
    pub const TLS_VARIABLE: &str = "RELAY_TLS";
    /// `false` accepts a certificate for any host name, if a trusted CA has signed it.
    pub const TLS_VERIFY_HOSTNAME_VARIABLE: &str = "RELAY_TLS_VERIFY_HOSTNAME";
    /// Unset, the public roots are trusted. This and the next three name PEM files, which are read again for each new
    /// connection. Each may list several paths with colons between them, of which the first that exists is taken.
    pub const TLS_CA_FILE_VARIABLE: &str = "RELAY_TLS_CA_FILE";
    pub const TLS_CERTIFICATE_FILE_VARIABLE: &str = "RELAY_TLS_CERTIFICATE_FILE";
    pub const TLS_KEY_FILE_VARIABLE: &str = "RELAY_TLS_KEY_FILE";
    /// The file need not exist if the key is not encrypted.
    pub const TLS_KEY_PASSWORD_FILE_VARIABLE: &str = "RELAY_TLS_KEY_PASSWORD_FILE";

    /// `AWS_MSK_IAM` has the relay log in, as the identity in its own `AWS_*` variables. Unset, the app's login passes.
    pub const SASL_MECHANISM_VARIABLE: &str = "RELAY_SASL_MECHANISM";
    /// Unset, it is the region in the brokers' host names.
    pub const AWS_REGION_VARIABLE: &str = "RELAY_AWS_REGION";
    /// A role for that identity to assume.
    pub const AWS_ROLE_ARN_VARIABLE: &str = "RELAY_AWS_ROLE_ARN";
}
