//! What a sidecar reports to the operator, as JSON.
//!
//! Running pods keep their sidecar through upgrades. So fields may be added, but none may change, and a field that an
//! older sidecar does not send has its default.

use serde::{Deserialize, Serialize};

#[derive(Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Report {
    /// The version of the protocol that the sidecar speaks. Release 0.1.0 sends none, which reads as 0.
    pub protocol: u32,
    /// The sidecar's release.
    pub version: String,
    pub go: bool,
    pub stopping: bool,

    // A gate does not see the app's traffic, so only a relay fills in the rest.
    /// Whether the relay has proved that no more group requests will pass.
    pub closed: bool,
    /// How many connections the app has open.
    pub connections: usize,
    /// Whether the app has connected at any time since the relay started.
    pub has_connected: bool,
    /// Every consumer of the pod's groups that is in the pod now.
    pub consumers: Vec<Consumer>,
    /// The last group that the app joined and that is not one of the pod's groups.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub other_group: Option<String>,
    /// Whether the app fetches with `isolation.level=read_committed` on any connection. `None` before its first fetch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reads_committed: Option<bool>,
    /// The digest of the placement that the relay would hand out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub placement: Option<String>,
    /// The latest error of a connection, if that is recent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_error: Option<String>,
}

/// The subscription, the assignors and the timeouts are those of the consumer's last join.
#[derive(Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Consumer {
    pub group: String,
    pub client_id: String,
    pub state: ConsumerState,
    /// Why it is a dynamic member.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<WhyDynamic>,
    /// `None` until the broker has answered its join.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub member_id: Option<String>,
    /// The `group.instance.id` that the relay gives it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instance_id: Option<String>,
    /// The `group.instance.id` that the app set itself. The broker sees it only if there is no `instance_id`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub own_instance_id: Option<String>,
    /// Sorted. `None` if the list is very long, or if the broker resolves a pattern for the consumer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub topics: Option<Vec<String>>,
    /// The preferred one comes first.
    pub assignors: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_timeout_ms: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rebalance_timeout_ms: Option<u32>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_rack: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize)]
pub enum ConsumerState {
    /// Its join waits for go.
    #[default]
    Held,
    /// It is a static member, with an id of the seat.
    Static,
    /// Its requests pass unchanged.
    Dynamic,
    /// It has closed in a pod that is stopping, and its id waits in the group for a successor.
    Left,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
pub enum WhyDynamic {
    /// The pod has no instance id, as under Surge.
    NoSeatId,
    BrokerTooOld,
    /// It is in a share group, or in a streams group of KIP-1071.
    ProtocolNotStatic,
}
