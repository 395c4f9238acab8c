//! Every period in the relay's decisions.

use std::time::Duration;

use crate::relay::protocol::group::Classic;

/// The time since the relay started.
pub type Time = Duration;

/// A join waits unanswered for at most this long, so that it passes the instant that go comes. Clients give up on any
/// request after 30 s.
const LONGEST_HOLD: Duration = Duration::from_secs(20);
/// In a pod that is stopping, a waiting join would delay the app's exit, and an instant answer would have it spin.
pub const SHORTEST_HOLD: Duration = Duration::from_secs(1);
/// A leave waits this long for the `preStop` hook, which may trail the app's signal.
pub const LEAVE_GRACE: Duration = Duration::from_secs(3);
/// And this long just after the relay has restarted, since some clients recover by leaving, resting and joining anew.
pub const RECOVERY: Duration = Duration::from_secs(15);
/// A request whose answer was lost counts as in flight for this much longer.
pub const LOST_REQUEST: Duration = Duration::from_secs(2);
/// A held consumer counts as waiting for this long with no connection, as some clients open one for each join.
pub const RECONNECTING: Duration = Duration::from_millis(500);
/// Kafka's default, for the protocols in which only the broker knows it.
const BROKERS_SESSION: Duration = Duration::from_secs(45);

/// How long a join may wait. A client with short group timeouts may give up on a reply as soon.
pub fn hold(classic: Option<Classic>) -> Duration {
    let client_timeout = classic.map_or(LONGEST_HOLD, |it| it.session_timeout.min(it.rebalance_timeout) * 4 / 5);
    client_timeout.clamp(SHORTEST_HOLD, LONGEST_HOLD)
}

pub fn session(classic: Option<Classic>) -> Duration {
    classic.map_or(BROKERS_SESSION, |it| it.session_timeout)
}
