//! A bearer token, and when to renew one.

use std::time::Duration;

use tokio::time::Instant;

use crate::group::security::Hidden;

/// A token or a session is renewed when this share of its life has passed.
const RENEW_AT: f64 = 0.8;
const LONGEST_LIFE: Duration = Duration::from_secs(24 * 3600);

pub struct Token {
    pub value: Hidden,
    pub life: Duration,
}

pub fn renewal(life: Duration) -> Instant {
    Instant::now() + life.min(LONGEST_LIFE).mul_f64(RENEW_AT)
}
