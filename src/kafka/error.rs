//! Why Kafka could not be read or changed, in words for a status condition.

use std::{fmt::Display, sync::Arc};

use super::{
    address::Address,
    codec::{Api, Code},
};

const REMOVALS: [Api; 4] =
    [Api::LeaveGroup, Api::ConsumerGroupHeartbeat, Api::ShareGroupHeartbeat, Api::StreamsGroupHeartbeat];

/// Its text holds nothing that changes between attempts, so a lasting fault is written to status once.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{text}")]
pub struct Error {
    pub(super) kind: Kind,
    text: Arc<str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    BrokerUnreachable,
    BrokerTimedOut,
    Throttled,
    BadReply,
    TooLarge,
    OverBudget,
    UnsupportedBroker,
    InvalidCredentials,
    TlsFailed,
    TokenUnavailable,
    NotAuthenticated,
    NotAuthorized,
    CoordinatorUnavailable,
    PartitionUnavailable,
    InvalidGroup,
    UnsupportedGroup,
    RequestRefused,
}

impl Error {
    /// The kind of fault in CamelCase, for a condition's reason.
    pub fn reason(&self) -> &'static str {
        match self.kind {
            Kind::BrokerUnreachable | Kind::BrokerTimedOut => "BrokerUnreachable",
            Kind::Throttled => "Throttled",
            Kind::BadReply => "BadReply",
            Kind::TooLarge => "TooLarge",
            Kind::OverBudget => "OverBudget",
            Kind::UnsupportedBroker => "UnsupportedBroker",
            Kind::InvalidCredentials => "InvalidCredentials",
            Kind::TlsFailed => "TlsFailed",
            Kind::TokenUnavailable => "TokenUnavailable",
            Kind::NotAuthenticated => "NotAuthenticated",
            Kind::NotAuthorized => "NotAuthorized",
            Kind::CoordinatorUnavailable => "CoordinatorUnavailable",
            Kind::PartitionUnavailable => "PartitionUnavailable",
            Kind::InvalidGroup => "InvalidGroup",
            Kind::UnsupportedGroup => "UnsupportedGroup",
            Kind::RequestRefused => "RequestRefused",
        }
    }

    pub(super) fn new(kind: Kind, text: impl Into<Arc<str>>) -> Self {
        Self { kind, text: text.into() }
    }

    /// `stage` is DNS, TCP, TLS, SASL, ACL or a request's name.
    pub(super) fn at(kind: Kind, broker: &Address, stage: &str, cause: impl Display) -> Self {
        Self::of(kind, &format!("broker {broker}"), stage, cause)
    }

    pub(super) fn of(kind: Kind, peer: &str, stage: &str, cause: impl Display) -> Self {
        Self::new(kind, format!("{peer}: {stage}: {cause}"))
    }

    /// Explains where an address comes from that the user never gave, if nothing answers there.
    pub(super) fn at_advertised_address(self) -> Self {
        if !matches!(self.kind, Kind::BrokerUnreachable | Kind::BrokerTimedOut) {
            return self;
        }
        let origin = "A broker advertised this address, and clients must reach it as well as the bootstrap servers";
        Self::new(self.kind, format!("{}. {origin}", self.text))
    }

    pub(super) fn left_out(broker: &Address, api: Api) -> Self {
        Self::at(Kind::BadReply, broker, api.name(), "the reply leaves out something that was asked for")
    }

    pub(super) fn refused(broker: &Address, api: Api, code: Code) -> Self {
        let (kind, cause) = match code {
            Code::GROUP_AUTHORIZATION_FAILED if REMOVALS.contains(&api) => {
                (Kind::NotAuthorized, "removing a member needs the Read ACL on the group")
            }
            Code::GROUP_AUTHORIZATION_FAILED => (Kind::NotAuthorized, "the Describe ACL on the group is missing"),
            Code::TOPIC_AUTHORIZATION_FAILED => {
                (Kind::NotAuthorized, "the Describe ACL on one of the group's topics is missing")
            }
            Code::CLUSTER_AUTHORIZATION_FAILED => (Kind::NotAuthorized, "an ACL on the cluster is missing"),
            Code::COORDINATOR_LOAD_IN_PROGRESS | Code::COORDINATOR_NOT_AVAILABLE | Code::NOT_COORDINATOR => (
                Kind::CoordinatorUnavailable,
                "the group's coordinator is not ready; if this lasts, __consumer_offsets lacks a leader or enough brokers",
            ),
            Code::UNKNOWN_TOPIC_OR_PARTITION
            | Code::LEADER_NOT_AVAILABLE
            | Code::NOT_LEADER_OR_FOLLOWER
            | Code::REPLICA_NOT_AVAILABLE
            | Code::KAFKA_STORAGE_ERROR
            | Code::LISTENER_NOT_FOUND
            | Code::FENCED_LEADER_EPOCH
            | Code::UNKNOWN_LEADER_EPOCH
            | Code::OFFSET_NOT_AVAILABLE => (Kind::PartitionUnavailable, "the partition is moving or offline"),
            Code::REQUEST_TIMED_OUT => (Kind::BrokerTimedOut, "the broker is overloaded"),
            Code::UNSUPPORTED_VERSION => (Kind::UnsupportedBroker, "the broker is too old, or has this turned off"),
            Code::INVALID_GROUP_ID => (Kind::InvalidGroup, "the broker does not accept this group id"),
            _ => (Kind::RequestRefused, "the broker refused; its log may say why"),
        };
        Self::at(
            kind,
            broker,
            if kind == Kind::NotAuthorized { "ACL" } else { api.name() },
            format_args!("{cause} ({code})"),
        )
    }

    /// Whether every request to that broker would fail in this way, until someone changes a setting.
    pub(super) fn is_about_access(&self) -> bool {
        use Kind::*;
        matches!(self.kind, InvalidCredentials | TlsFailed | TokenUnavailable | NotAuthenticated)
    }

    /// Whether asking again in a moment, perhaps at another broker, may well succeed.
    pub fn is_transient(&self) -> bool {
        use Kind::*;
        matches!(self.kind, BrokerUnreachable | BrokerTimedOut | CoordinatorUnavailable | PartitionUnavailable)
    }
}

/// Shortens a server's message to one line for a condition, without the request ids that differ at each attempt.
pub fn quote(text: &str) -> String {
    let is_id =
        |word: &&str| word.matches('-').count() == 4 && word.chars().filter(char::is_ascii_hexdigit).count() == 32;
    let line = text.lines().next().unwrap_or_default();
    let words: Vec<_> =
        line.split(" Trace ID:").take(1).flat_map(str::split_whitespace).filter(|it| !is_id(it)).collect();
    words.join(" ").chars().filter(|c| !c.is_control()).take(300).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_servers_words_read_the_same_at_each_attempt() {
        assert_eq!(
            super::quote("[0a1b2c3d-0a1b-0a1b-0a1b-0a1b2c3d4e5f]: Access\u{7} denied\nat 12:00"),
            "Access denied"
        );
        assert_eq!(super::quote(&"x".repeat(5000)).len(), 300);
    }
}
