//! Whether the operator still does its work, for the liveness probe.
//!
//! A restarted operator forgets which pods it saw exit, so the probe fails only when a restart may help. It never fails
//! while the API server is unreachable.

use std::{collections::BTreeMap, sync::Mutex, time::Duration};

use tokio::time::Instant;

use crate::sync::lock;

/// This is several times the longest pause or back-off of a healthy operator.
const STUCK_AFTER: Duration = Duration::from_secs(180);
/// A watch that has not failed for this long has recovered, as it would have been tried again by then.
const RECOVERED_AFTER: Duration = Duration::from_secs(75);

#[derive(Default)]
pub struct Health(Mutex<State>);

#[derive(Default)]
struct State {
    /// The API server has answered every request for the Lease since this time.
    answered_since: Option<Instant>,
    /// The number of reconcile passes that are running.
    passes: u32,
    /// When a pass last ended, or when the first of the running passes began. It is `None` while no pass runs.
    progress: Option<Instant>,
    /// For each watch, the first and the last time of its current run of failures.
    failures: BTreeMap<&'static str, (Instant, Instant)>,
}

/// A pass that is under way.
pub struct Pass<'a>(&'a Health);

impl Health {
    pub fn api_server_answered(&self, answered: bool) {
        let mut state = lock(&self.0);
        state.answered_since = answered.then(|| state.answered_since.unwrap_or_else(Instant::now));
    }

    pub fn pass(&self) -> Pass<'_> {
        let mut state = lock(&self.0);
        state.passes += 1;
        state.progress.get_or_insert_with(Instant::now);
        Pass(self)
    }

    pub fn watch_failed(&self, watch: &'static str) {
        let (mut state, now) = (lock(&self.0), Instant::now());
        let earlier = state.failures.get(watch).filter(|(_, last)| last.elapsed() < RECOVERED_AFTER);
        let first = earlier.map_or(now, |(first, _)| *first);
        state.failures.insert(watch, (first, now));
    }

    pub fn fault(&self) -> Option<String> {
        let state = lock(&self.0);
        if state.answered_since.is_none_or(|since| since.elapsed() <= STUCK_AFTER) {
            return None;
        }
        for (watch, (first, last)) in &state.failures {
            if *last - *first > STUCK_AFTER && last.elapsed() < RECOVERED_AFTER {
                return Some(format!("the watch on {watch} has been failing for minutes"));
            }
        }
        let is_stuck = state.progress.is_some_and(|at| at.elapsed() > STUCK_AFTER);
        is_stuck.then(|| "no pass has ended for minutes".into())
    }
}

impl Drop for Pass<'_> {
    fn drop(&mut self) {
        let mut state = lock(&self.0.0);
        state.passes -= 1;
        state.progress = (state.passes > 0).then(Instant::now);
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::advance;

    use super::*;

    const HALF_A_MINUTE: Duration = Duration::from_secs(30);

    #[tokio::test(start_paused = true)]
    async fn it_fails_while_no_pass_ends_and_not_while_there_is_nothing_to_do() {
        let health = Health::default();
        health.api_server_answered(true);
        advance(2 * STUCK_AFTER).await;
        assert_eq!(health.fault(), None);
        let pass = health.pass();
        advance(2 * STUCK_AFTER).await;
        assert!(health.fault().unwrap().contains("no pass"));
        drop(pass);
        assert_eq!(health.fault(), None);
    }

    #[tokio::test(start_paused = true)]
    async fn it_fails_while_a_watch_does_unless_the_api_server_is_away() {
        for answers in [true, false] {
            let health = Health::default();
            for _ in 0..10 {
                health.api_server_answered(answers);
                health.watch_failed("pods");
                advance(HALF_A_MINUTE).await;
            }
            assert_eq!(health.fault().is_some(), answers);
            advance(RECOVERED_AFTER).await;
            assert_eq!(health.fault(), None);
        }
    }
}
