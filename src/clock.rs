//! The operator's clock. It is steady, and follows the API server's, so that all replicas and all stored times agree.

use std::sync::{LazyLock, Mutex};

use jiff::{SignedDuration, Timestamp};
use tokio::time::Instant;

use crate::sync::lock;

/// The API server gives whole seconds.
const TOLERANCE: SignedDuration = SignedDuration::from_secs(2);

static ORIGIN: LazyLock<Mutex<(Instant, Timestamp)>> = LazyLock::new(|| Mutex::new((Instant::now(), Timestamp::now())));

pub fn now() -> Timestamp {
    let (instant, time) = *lock(&ORIGIN);
    time.checked_add(instant.elapsed()).unwrap_or(time)
}

/// The API server's clock showed `time` during a call that was `sent` by ours, and has just returned.
pub fn follow(time: Timestamp, sent: Timestamp) {
    if disagrees(time, sent, now()) {
        tracing::warn!(ours = %sent, theirs = %time, "this node's clock is off; going by the API server's");
        *lock(&ORIGIN) = (Instant::now(), time);
    }
}

fn disagrees(time: Timestamp, sent: Timestamp, returned: Timestamp) -> bool {
    sent.duration_since(time) > TOLERANCE || time.duration_since(returned) > TOLERANCE / 2
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_skew_is_told_from_rounding_and_from_a_slow_call() {
        let at = |millis| Timestamp::from_millisecond(millis).unwrap();
        let judged = |time, sent, returned| disagrees(at(time), at(sent), at(returned));
        assert!(!judged(100_000, 100_990, 101_010) && !judged(108_000, 100_000, 109_000));
        assert!(judged(280_000, 100_000, 100_020) && judged(100_000, 280_000, 280_020));
    }
}
