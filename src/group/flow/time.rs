//! Time as a plain number, for arithmetic on rates.

use jiff::Timestamp;

/// A span, or a time since the Unix epoch.
pub type Seconds = f64;

pub fn seconds(time: Timestamp) -> Seconds {
    time.as_duration().as_secs_f64()
}

/// The reverse of [`seconds`], to a whole second.
pub fn timestamp(time: Seconds) -> Timestamp {
    Timestamp::from_second(time as i64).unwrap_or_default()
}
