//! What the relay and the operator agree on. Running pods keep their relay through upgrades, so none of it may change,
//! though more may be added.
//!
//! The relay is the pod's last native sidecar. It must have no liveness or start-up probe: the kubelet would run its
//! `preStop` hook before a restart, and a pod that has been told to stop never takes that back.

/// The argument of `evenkeel` that runs the relay.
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
/// A file that the kubelet fills from the pod's annotation. It says go when it holds the pod's UID.
/// Unset, as under Cold and Surge, the pod has go from the start.
pub const GO_FILE_VARIABLE: &str = "RELAY_GO_FILE";
/// The hash of the pod's ticket. Whoever can read the pod sees it, and still cannot say go.
pub const TICKET_HASH_VARIABLE: &str = "RELAY_TICKET_HASH";
/// Where the kubelet and the operator call, on every address of the pod.
pub const CONTROL_PORT_VARIABLE: &str = "RELAY_CONTROL_PORT";
/// A folder that outlasts a restart of the relay's container, and no more is asked of it.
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

// Go, stop, ping and the hold are called as at the gate, and `calls` says who may call what.
// Any other path than these, or a wrong ticket or hash, gets 404.

/// 200 while a consumer of the own group waits for go, and for good after go. Otherwise 503.
pub const READY_PATH: &str = "/";

// At the gate's `CLOSED_PATH`, a 200 whose body is the pod's UID proves that no request of this pod that joins, keeps up
// or leaves a membership of the groups, or commits for them, is in flight or will ever pass again.
// It comes once the pod is stopping and all its consumers have left, or at SIGTERM. With no seat id it comes only at
// SIGTERM. Any other outcome, a closed connection too, proves nothing.
