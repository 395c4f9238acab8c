//! A rate that all groups share, for calls that can wait.

use std::{
    sync::{Mutex, PoisonError},
    time::Duration,
};

use tokio::time::Instant;

pub struct Allowance {
    each: Duration,
    /// When all that has been taken is paid for.
    paid: Mutex<Instant>,
}

impl Allowance {
    pub fn per_second(calls: u32) -> Self {
        Self { each: Duration::from_secs(1) / calls, paid: Mutex::new(Instant::now()) }
    }

    /// Up to a second's worth can be taken at once.
    pub fn take(&self) -> bool {
        let (mut paid, now) = (self.paid.lock().unwrap_or_else(PoisonError::into_inner), Instant::now());
        let next = now.max(*paid) + self.each;
        let fits = next <= now + Duration::from_secs(1);
        if fits {
            *paid = next;
        }
        fits
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn idle_time_saves_up_no_more_than_a_seconds_worth() {
        let allowance = Allowance::per_second(10);
        let taken = || (0..100).filter(|_| allowance.take()).count();
        tokio::time::advance(Duration::from_secs(60)).await;
        assert_eq!(taken(), 10);
        tokio::time::advance(Duration::from_millis(300)).await;
        assert_eq!(taken(), 3);
    }
}
