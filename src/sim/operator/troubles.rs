//! What is wrong with the operator, or with its ways to the API server and to Kafka.

use crate::sim::time::Millis;

/// Each time is when that trouble ends.
#[derive(Default)]
pub struct Troubles {
    pub pod_watch_stalls: Millis,
    /// Its events are lost, and then it lists the pods again.
    pub pod_watch_is_broken: Millis,
    pub resource_watch_stalls: Millis,
    pub calls_fail: Millis,
    pub kafka_is_unreachable: Millis,
    pub snapshots_are_slow: Millis,
    pub snapshots_are_partial: Millis,
    /// It dies once so many more calls of passes that act have been sent.
    pub dies_after_calls: Option<u32>,
    /// When it last took the lead, or a call that it had given up on took effect.
    pub upset: Millis,
}
