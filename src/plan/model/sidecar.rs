//! What a pod's gate or relay has reported to the operator.

use jiff::{SignedDuration, Timestamp};

use crate::sidecar::protocol::STEERING_SINCE;
use crate::sidecar::report::{self, ConsumerState, Report, WhyDynamic};

/// The most characters of a relay's error that a condition quotes.
const LONGEST_QUOTE: usize = 500;

/// What this operator has learnt by calling a pod's sidecar.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SidecarState {
    /// When the sidecar proved that the pod has stopped using the seat's id. A gate proves that the app has exited, and
    /// a relay that it lets no more group requests pass.
    pub closed: Option<Timestamp>,
    /// The sidecar answered while its pod waited for go, and has not answered since this time.
    pub silent: Option<Timestamp>,
    /// Since when every call to the sidecar has failed, and the port that was called.
    pub unreachable: Option<(Timestamp, u16)>,
    /// It has answered at some time, so nothing is known to stand between it and the operator.
    pub has_answered: bool,
    /// The latest one. It may be some seconds old, and a NetworkPolicy may keep it from ever coming.
    pub report: Option<RelayReport>,
}

/// What a relay sees of its app.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RelayReport {
    /// Those of the pod's own group and of its additional groups.
    pub consumers: Vec<RelayConsumer>,
    /// Whether the app has connected to the relay, which shows that it has the right address.
    pub has_connected: bool,
    /// A group that the app has joined through the relay, and that the resource does not name.
    pub other_group: Option<String>,
    /// Whether the app fetches with `isolation.level=read_committed`. `None` before its first fetch.
    pub reads_committed: Option<bool>,
    /// It takes a placement, and can start a rebalance. One of an earlier release cannot.
    pub can_be_steered: bool,
    /// The digest of the placement that it has.
    pub placement: Option<String>,
    /// The relay's latest error, if that is recent.
    pub fault: Option<String>,
}

/// One consumer, as of its last join. A relay of release 0.1.0 reports no member id, topics, assignors or timeouts.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RelayConsumer {
    pub group: String,
    /// Its join waits at the relay, so no broker knows it yet.
    pub awaits_go: bool,
    /// `None` until the broker has answered its join.
    pub member_id: Option<String>,
    /// The `group.instance.id` that the broker sees.
    pub instance_id: Option<String>,
    /// Why the relay cannot make it a static member although the pod has an id, as the end of a sentence.
    pub why_dynamic: Option<&'static str>,
    /// Sorted. `None` if the list is very long, or if the broker resolves a pattern for the consumer.
    pub topics: Option<Vec<String>>,
    /// Kafka's names, such as `cooperative-sticky`, with the preferred one first. Empty if the broker chooses.
    pub assignors: Vec<String>,
    /// `None` under KIP-848, where the broker sets it.
    pub session_timeout: Option<SignedDuration>,
    /// Most clients send their `max.poll.interval.ms` as this.
    pub rebalance_timeout: Option<SignedDuration>,
    pub has_rack: bool,
}

impl RelayReport {
    pub const NO_STATIC_MEMBERS: &str = "its group protocol has no static members";

    /// Whether the relay has passed any consumer's join on to a broker.
    pub fn has_members(&self) -> bool {
        self.consumers.iter().any(|consumer| !consumer.awaits_go)
    }

    pub fn why_dynamic(&self) -> Option<&'static str> {
        self.consumers.iter().find_map(|consumer| consumer.why_dynamic)
    }
}

impl From<Report> for RelayReport {
    fn from(report: Report) -> Self {
        Self {
            has_connected: report.has_connected || report.connections > 0 || !report.consumers.is_empty(),
            consumers: report.consumers.into_iter().map(RelayConsumer::from).collect(),
            other_group: report.other_group,
            reads_committed: report.reads_committed,
            can_be_steered: report.protocol >= STEERING_SINCE,
            placement: report.placement,
            fault: report.last_error.map(|fault| fault.chars().take(LONGEST_QUOTE).collect()),
        }
    }
}

impl From<report::Consumer> for RelayConsumer {
    fn from(consumer: report::Consumer) -> Self {
        let duration = |millis: u32| SignedDuration::from_millis(millis.into());
        Self {
            group: consumer.group,
            awaits_go: consumer.state == ConsumerState::Held,
            member_id: consumer.member_id,
            instance_id: consumer.instance_id.or(consumer.own_instance_id),
            why_dynamic: match consumer.reason {
                None | Some(WhyDynamic::NoSeatId) => None,
                Some(WhyDynamic::BrokerTooOld) => Some("the brokers are older than Kafka 2.4"),
                Some(WhyDynamic::ProtocolNotStatic) => Some(RelayReport::NO_STATIC_MEMBERS),
            },
            topics: consumer.topics,
            assignors: consumer.assignors,
            session_timeout: consumer.session_timeout_ms.map(duration),
            rebalance_timeout: consumer.rebalance_timeout_ms.map(duration),
            has_rack: consumer.has_rack,
        }
    }
}
