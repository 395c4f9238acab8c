//! The limits that keep a fleet of groups from overloading the API server: rates for the calls that can wait, and a
//! limit on how many calls are open at a time.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, Weak},
    time::Duration,
};

use tokio::{sync::Semaphore, time::Instant};

use crate::sync::lock;

/// A rate that all groups share. Callers are served in the order in which they first ask.
pub struct RateLimiter {
    interval: Duration,
    next_free: Mutex<Instant>,
}

/// The time at which a caller will be served, if it is waiting.
#[derive(Default)]
pub struct Reservation(Option<Instant>);

impl RateLimiter {
    pub fn per_second(calls: u32) -> Self {
        Self::every(Duration::from_secs(1) / calls)
    }

    pub fn every(interval: Duration) -> Self {
        Self { interval, next_free: Mutex::new(Instant::now()) }
    }

    /// Whether the caller may go ahead now. It reserves nothing, so it suits a caller that may not ask again.
    pub fn try_acquire(&self) -> bool {
        let (now, mut next_free) = (Instant::now(), lock(&self.next_free));
        let is_free = *next_free <= now;
        if is_free {
            *next_free = now + self.interval;
        }
        is_free
    }

    /// Whether the caller may go ahead now. If not, it has a reservation, and asks again with that.
    pub fn acquire(&self, reservation: &mut Reservation) -> bool {
        let now = Instant::now();
        reservation.0.get_or_insert_with(|| {
            let mut next_free = lock(&self.next_free);
            let reserved = now.max(*next_free);
            *next_free = reserved + self.interval;
            reserved
        });
        reservation.0.take_if(|reserved| *reserved <= now).is_some()
    }
}

impl Reservation {
    /// How long until its time, if that is still to come.
    pub fn wait(&self) -> Option<Duration> {
        self.0?.checked_duration_since(Instant::now())
    }
}

/// The rates for polling objects that are not watched. Retries have their own, since a large fleet's routine reads
/// always have a queue.
pub struct PollLimiter {
    routine: RateLimiter,
    retries: RateLimiter,
}

#[derive(Default)]
pub struct PollReservation {
    routine: Reservation,
    retry: Reservation,
}

impl Default for PollLimiter {
    fn default() -> Self {
        Self { routine: RateLimiter::per_second(12), retries: RateLimiter::per_second(5) }
    }
}

impl PollLimiter {
    pub fn acquire(&self, reservation: &mut PollReservation, is_retry: bool) -> bool {
        match is_retry {
            true => self.retries.acquire(&mut reservation.retry),
            false => self.routine.acquire(&mut reservation.routine),
        }
    }
}

// Without a limit on open calls, a fleet that starts or fails together would open a connection for each group. Each
// namespace has a share of the limit, since its own admission webhooks can make its calls slow.
const OPEN_CALLS_PER_NAMESPACE: usize = 16;
static OPEN_CALLS: Semaphore = Semaphore::const_new(16 * OPEN_CALLS_PER_NAMESPACE);
static SHARES: Mutex<BTreeMap<String, Weak<Semaphore>>> = Mutex::new(BTreeMap::new());

tokio::task_local! {
    static SHARE: Arc<Semaphore>;
}

/// Every call that `work` makes counts toward this namespace's share.
pub fn on_behalf_of<F: Future>(namespace: String, work: F) -> impl Future<Output = F::Output> {
    let mut shares = lock(&SHARES);
    let share = shares.get(&namespace).and_then(Weak::upgrade).unwrap_or_else(|| {
        let share = Arc::new(Semaphore::new(OPEN_CALLS_PER_NAMESPACE));
        shares.retain(|_, share| share.strong_count() > 0);
        shares.insert(namespace, Arc::downgrade(&share));
        share
    });
    SHARE.scope(share, Box::pin(work))
}

/// Makes the call once fewer than the limit are open.
pub async fn with_call_slot<F: Future>(call: F) -> F::Output {
    let share = SHARE.try_with(Arc::clone).ok();
    let _own = futures::future::OptionFuture::from(share.map(Semaphore::acquire_owned)).await;
    let _shared = OPEN_CALLS.acquire().await;
    call.await
}

#[cfg(test)]
mod tests {
    use futures::{FutureExt, future::join_all};

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn unused_time_does_not_add_up() {
        let limiter = RateLimiter::every(Duration::from_secs(30));
        for _ in 0..2 {
            tokio::time::advance(Duration::from_secs(300)).await;
            assert_eq!((0..10).filter(|_| limiter.try_acquire()).count(), 1);
        }
    }

    #[tokio::test(start_paused = true)]
    async fn callers_that_all_keep_asking_share_the_rate_evenly() {
        let limiter = RateLimiter::per_second(10);
        tokio::time::advance(Duration::from_secs(60)).await;
        let mut callers: Vec<_> = (0..200).map(|_| (Reservation::default(), 0)).collect();
        for _ in 0..600 {
            callers.iter_mut().for_each(|(reservation, served)| *served += u32::from(limiter.acquire(reservation)));
            tokio::time::advance(Duration::from_millis(100)).await;
        }
        assert_eq!(callers.iter().map(|(_, served)| served).sum::<u32>(), 600);
        assert!(callers.iter().all(|(_, served)| (2..=4).contains(served)));
    }

    #[tokio::test(start_paused = true)]
    async fn a_namespace_whose_calls_hang_holds_up_only_itself() {
        let hanging = join_all((0..1000).map(|_| with_call_slot(std::future::pending::<()>()).boxed()));
        let _slow = tokio::spawn(on_behalf_of("slow".into(), hanging));
        // Paused time moves on only once that task can do no more.
        tokio::time::sleep(std::time::Duration::from_secs(1)).await;
        let gets_through =
            |namespace: &str| on_behalf_of(namespace.into(), with_call_slot(async {})).now_or_never().is_some();
        assert_eq!((gets_through("slow"), gets_through("other")), (false, true));
    }
}
