//! Tells a lasting value from a passing one.

use jiff::{SignedDuration, Timestamp};

use super::deadlines::passed;

#[derive(Debug, Default)]
pub struct Steady<T>(Option<(T, Timestamp)>);

impl<T: Copy + PartialEq> Steady<T> {
    pub fn is_set(&self) -> bool {
        self.0.is_some()
    }

    pub fn since(&self) -> Option<Timestamp> {
        self.0.map(|(_, since)| since)
    }

    /// `value`, once it has been the same in every call for `duration`.
    pub fn after(&mut self, duration: SignedDuration, value: Option<T>, now: Timestamp) -> Option<T> {
        if self.0.map(|(held, _)| held) != value {
            self.0 = value.map(|value| (value, now));
        }
        self.0.filter(|(_, since)| passed(*since, duration, now)).map(|(value, _)| value)
    }
}
