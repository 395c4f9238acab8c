//! What a pod's gate or relay has reported to the operator.

use jiff::Timestamp;

/// What a pod's sidecar has told this operator.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Heard {
    /// When it proved that this pod is done with the seat's id: a gate by the app's exit, a relay by letting no more pass.
    pub closed: Option<Timestamp>,
    /// It answered while its pod waited for go, and has not since this time.
    pub silent: Option<Timestamp>,
    /// Since when every call to it has failed, and the port that was called.
    pub unreachable: Option<(Timestamp, u16)>,
    pub report: Option<RelayReport>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct RelayReport {
    pub has_members: bool,
    pub why_dynamic: Option<&'static str>,
    /// The latest, if it is recent.
    pub fault: Option<String>,
}

impl RelayReport {
    pub const NO_STATIC_MEMBERS: &str = "its group protocol has no static members";

    pub fn is_fine(&self) -> bool {
        self.has_members && self.why_dynamic.is_none()
    }
}
