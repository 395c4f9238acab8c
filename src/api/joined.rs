//! The Kafka groups that some pods are in, as the brokers show them, and what will work for each.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::group::names::{Assignor, Protocol, STREAMS_ASSIGNOR};

/// The groups that the brokers show the pods in. It is there with podSelector, and if no pod joins this resource's group.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct JoinedGroups {
    /// How many pods were looked for.
    pub pods: u32,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub groups: Vec<JoinedGroup>,
    /// Why they could not be looked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct JoinedGroup {
    pub id: String,
    /// Classic, Consumer, Share or Streams. For a group that is not of consumers, its protocol type, such as connect.
    pub protocol: String,
    /// A classic group shows neither its assignor nor its topics while it rebalances.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub assignor: Option<String>,
    /// The first 20.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub topics: Vec<String>,
    /// Its members in these pods, and elsewhere.
    pub members: u32,
    pub other_members: u32,
}

impl JoinedGroup {
    pub fn consumer_protocol(&self) -> Option<Protocol> {
        self.protocol.parse().ok()
    }

    /// Whether a handover will cost no rebalance, if that is known.
    pub fn rolls_quietly(&self) -> Option<bool> {
        match (self.consumer_protocol()?, &self.assignor) {
            (Protocol::Classic, assignor) => assignor.as_deref().map(Assignor::keeps_assignment_across_pods),
            (protocol, _) => Some(protocol.has_static_members()),
        }
    }

    pub fn describe(&self) -> String {
        let (id, Some(protocol)) = (&self.id, self.consumer_protocol()) else {
            return format!(
                "The pods are in {:?}, a group of the type {:?}. It is left as it is",
                self.id, self.protocol
            );
        };
        let assignor = self.assignor.as_deref().unwrap_or_default();
        let handover = match (self.rolls_quietly(), protocol) {
            (None, _) => {
                return format!("The pods are in the group {id:?}, which was rebalancing. Ask again in a minute");
            }
            (Some(true), _) => "Behind the relay, a roll will take no rebalance",
            (_, Protocol::Classic) => "Its assignor is its own, so each new pod will take a rebalance",
            _ => "This protocol has no static members, so each new pod will take a rebalance",
        };
        let placement = match protocol {
            Protocol::Classic if assignor == STREAMS_ASSIGNOR => "cannot be placed, as Kafka Streams assigns tasks",
            Protocol::Classic if Assignor::shown_as(assignor).is_none() => "cannot be placed, for the same reason",
            Protocol::Classic if self.other_members > 0 => "cannot be placed while it has members outside these pods",
            Protocol::Classic => "can be placed by their load",
            _ => "cannot be placed, as the broker assigns them",
        };
        format!(
            "The pods are in the group {id:?}: {protocol} protocol, assignor {assignor}, reading {}. {handover}. Its partitions {placement}",
            self.topics.join(", ")
        )
    }
}
