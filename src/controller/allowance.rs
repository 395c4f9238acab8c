//! A rate that all groups share, for calls that can wait. They are served in the order in which they ask.

use std::{sync::Mutex, time::Duration};

use tokio::time::Instant;

use crate::sync::lock;

pub struct Allowance {
    each: Duration,
    next_free: Mutex<Instant>,
}

/// One caller's place in the queue, if it has one.
#[derive(Default)]
pub struct Place(Option<Instant>);

impl Allowance {
    pub fn per_second(calls: u32) -> Self {
        Self::every(Duration::from_secs(1) / calls)
    }

    pub fn every(each: Duration) -> Self {
        Self { each, next_free: Mutex::new(Instant::now()) }
    }

    /// For a caller that may not want its turn later, and so takes no place.
    pub fn grants_now(&self) -> bool {
        let (now, mut next_free) = (Instant::now(), lock(&self.next_free));
        let is_free = *next_free <= now;
        if is_free {
            *next_free = now + self.each;
        }
        is_free
    }

    /// Takes a place unless the caller has one, and uses it up once its time has come.
    pub fn grants(&self, place: &mut Place) -> bool {
        let now = Instant::now();
        place.0.get_or_insert_with(|| {
            let mut next_free = lock(&self.next_free);
            let turn = now.max(*next_free);
            *next_free = turn + self.each;
            turn
        });
        place.0.take_if(|turn| *turn <= now).is_some()
    }
}

impl Place {
    /// How long until its turn, if that is still to come.
    pub fn wait(&self) -> Option<Duration> {
        self.0?.checked_duration_since(Instant::now())
    }
}

/// For objects that are not watched. A retry has a queue of its own, since a fleet's routine reads never leave theirs empty.
pub struct Rereads {
    routine: Allowance,
    retries: Allowance,
}

#[derive(Default)]
pub struct Places {
    routine: Place,
    retry: Place,
}

impl Default for Rereads {
    fn default() -> Self {
        Self { routine: Allowance::per_second(12), retries: Allowance::per_second(5) }
    }
}

impl Rereads {
    pub fn grants(&self, places: &mut Places, failing: bool) -> bool {
        if failing { self.retries.grants(&mut places.retry) } else { self.routine.grants(&mut places.routine) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn unused_turns_do_not_add_up() {
        let allowance = Allowance::every(Duration::from_secs(30));
        for _ in 0..2 {
            tokio::time::advance(Duration::from_secs(300)).await;
            assert_eq!((0..10).filter(|_| allowance.grants_now()).count(), 1);
        }
    }

    #[tokio::test(start_paused = true)]
    async fn callers_that_all_keep_asking_share_the_rate_evenly() {
        let allowance = Allowance::per_second(10);
        tokio::time::advance(Duration::from_secs(60)).await;
        let mut callers: Vec<_> = (0..200).map(|_| (Place::default(), 0)).collect();
        for _ in 0..600 {
            callers.iter_mut().for_each(|(place, served)| *served += u32::from(allowance.grants(place)));
            tokio::time::advance(Duration::from_millis(100)).await;
        }
        assert_eq!(callers.iter().map(|(_, served)| served).sum::<u32>(), 600);
        assert!(callers.iter().all(|(_, served)| (2..=4).contains(served)));
    }
}
